"""The steps of training GMM-HMMs. The recipes put them in order."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from hmmocr.emissions.gmm import GmmEmissions, feature_extractor
from hmmocr.emissions.mixtures import Mixtures
from hmmocr.errors import InputError
from hmmocr.features.extraction import FEATURE_SETS, frame_edges
from hmmocr.features.projection import Projection, Scatter, lda, pca
from hmmocr.hmm.topology import Topology
from hmmocr.image.distortion import distort, random_warp
from hmmocr.image.normalization import FRAME_COLUMNS
from hmmocr.nn.network import Network
from hmmocr.parallel import batched
from hmmocr.training.alignment import Alignment, Occupancy, align, reestimate_loops
from hmmocr.training.job import Job, OpticalModel
from hmmocr.training.mixture_fitting import fit_mixtures, join_occupancies
from hmmocr.training.segmentation import Segmentation, fit_topology

FRAMES_PER_GAUSSIAN = 20
SHARD_LINES = 16
UNUSED = Occupancy.of_path(np.empty(0))


class GmmTrainer:
    """Keeps the lines' alignment and a model that fits it. Held-back lines count once `use_all` is set."""

    topology: Topology
    projection: Projection
    mixtures: Mixtures
    frames: np.ndarray
    """The projected frames of all inks, end to end."""

    def __init__(self, job: Job, features: str | Network, segmentations: Sequence[Segmentation]) -> None:
        self.job, self.features, self.segmentations = job, features, list(segmentations)
        self.describe = feature_extractor(
            features, "cpu" if isinstance(features, str) else job.device, job.settings.frames
        )
        self.use_all = False
        # The lines come first, then their distorted copies, which borrow their alignment.
        self.inks = [sample.ink for sample in job.samples]
        self.copied_from: list[tuple[int, np.ndarray]] = []
        self.occupancies: list[Occupancy] = []
        self.too_short: list[str] = []

    def model(self) -> OpticalModel:
        return OpticalModel(
            self.topology, GmmEmissions(self.features, self.projection, self.mixtures, self.job.settings.frames)
        )

    def fit_lengths(self) -> None:
        """Choose each unit's number of states, and cut its frames equally among them."""
        self.topology = fit_topology(self.segmentations, len(self.job.widths.unit_columns), self.job.settings)
        self.occupancies = [Occupancy.of_path(cuts.even_states(self.topology)) for cuts in self.segmentations]

    def add_copies(self, n_copies: int) -> None:
        settings, n_lines = self.job.settings, len(self.job.samples)

        def copy(index: int) -> tuple[np.ndarray, np.ndarray]:
            rng, ink = np.random.default_rng([settings.seed, index]), self.inks[index % n_lines]
            step = np.exp(rng.normal(0, 0.08 * settings.distortion, 1))
            n_columns = max(2, int(ink.shape[1] / step[0]) // FRAME_COLUMNS) * FRAME_COLUMNS
            warp = random_warp(rng, np.zeros(1), step, n_columns=n_columns, strength=settings.distortion)
            copied = (distort(ink, warp)[0].T * 255 + 0.5).astype(np.uint8, order="C")
            edges, own_edges = (frame_edges(own, settings.frames) for own in (ink, copied))
            columns = warp.source_columns((own_edges[:-1] + own_edges[1:] - 1) / 2)[0]
            return copied, (np.searchsorted(edges, columns, "right") - 1).clip(0, len(edges) - 2).astype(np.int32)

        for index, (ink, sources) in enumerate(self.job.workers.map(copy, range(n_copies * n_lines))):
            self.inks.append(ink)
            self.copied_from.append((index % n_lines, sources))

    def project(self, method: str, n_dimensions: int) -> None:
        """Find a projection by "pca" or "lda", and start again from one Gaussian a state."""
        occupancies, workers = self._counted_occupancies(), self.job.workers
        shards = list(batched(range(len(self.inks)), SHARD_LINES))

        def described(shard: list[int]) -> list[np.ndarray]:
            return self.describe([self.inks[index] for index in shard])

        def scatter(shard: list[int]) -> Scatter:
            frames = [own[occupancies[index].frame] for index, own in zip(shard, described(shard), strict=True)]
            states = np.concatenate([occupancies[index].state for index in shard])
            return Scatter.of(np.concatenate(frames), states, self.topology.n_states)

        def fill(shard: list[int]) -> None:
            for index, own in zip(shard, described(shard), strict=True):
                self._frames_of(index)[:] = self.projection.apply(own)

        sums = reduce(Scatter.plus, workers.stream(scatter, shards))
        standardize = isinstance(self.features, str) and FEATURE_SETS[self.features].standardize
        self.projection = (
            lda(sums, n_dimensions) if method == "lda" else pca(sums, n_dimensions, standardize=standardize)
        )
        self.first_frames = np.cumsum(
            [0, *(len(frame_edges(ink, self.job.settings.frames)) - 1 for ink in self.inks)]
        ).tolist()
        self.frames = np.empty((self.first_frames[-1], len(self.projection.offset)), np.float32)
        list(workers.stream(fill, shards))
        self.fit(restart=True)

    def fit(self, max_gaussians: int = 1, *, restart: bool = False) -> None:
        """Re-estimate the mixtures, and split those that are smaller than `max_gaussians`."""
        self.mixtures = fit_mixtures(
            self.frames,
            join_occupancies(self._counted_occupancies(), self.first_frames[:-1]),
            self.job.workers,
            n_states=self.topology.n_states,
            start=None if restart else self.mixtures,
            max_gaussians=max_gaussians,
            frames_per_gaussian=FRAMES_PER_GAUSSIAN * len(self.inks) / len(self.job.samples),
        )

    def reestimate(self, *, soft: bool = False) -> None:
        """One pass of Viterbi training or, if `soft`, of Baum-Welch."""
        samples = self.job.samples

        def align_line(index: int) -> Alignment | None:
            scorer = partial(self.mixtures.scores, self._frames_of(index))
            return align(scorer, self.topology, samples[index].units, soft=soft)

        counted, n_frames, self.too_short = [], 0, []
        for index, alignment in enumerate(self.job.workers.each(align_line, range(len(samples)))):
            if alignment is None:
                self.too_short.append(samples[index].label)
                self.occupancies[index] = UNUSED
                continue
            self.occupancies[index] = alignment.occupancy
            self.segmentations[index] = alignment.segmentation or self.segmentations[index]
            if self.use_all or not samples[index].held_back:
                counted.append(alignment)
                n_frames += len(self._frames_of(index))
        if not counted:
            raise InputError("Every line has fewer frames than its states need. Ask for fewer states a letter.")
        self.topology = reestimate_loops(self.topology, counted)
        self.fit()
        loss = -sum(alignment.log_likelihood for alignment in counted) / n_frames
        self.job.report("baum-welch" if soft else "viterbi", loss, self.model)

    def _frames_of(self, index: int) -> np.ndarray:
        return self.frames[self.first_frames[index] : self.first_frames[index + 1]]

    def _counted_occupancies(self) -> list[Occupancy]:
        lines = [
            UNUSED if sample.held_back and not self.use_all else occupancy
            for sample, occupancy in zip(self.job.samples, self.occupancies, strict=True)
        ]
        return lines + [lines[line].warped(frames) for line, frames in self.copied_from]
