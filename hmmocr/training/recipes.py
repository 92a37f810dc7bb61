"""The order of the steps for each kind of emissions.

A recipe yields two models: one that has not seen the held-back lines, to tune on them, and the final one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hmmocr.features.extraction import frame_edges
from hmmocr.image.normalization import FRAME_COLUMNS, MARGIN_COLUMNS
from hmmocr.progress import Progress, part
from hmmocr.search.beam import SearchWeights
from hmmocr.settings import Settings
from hmmocr.training.gmm import GmmTrainer
from hmmocr.training.hybrid import N_STAGES, HybridTrainer
from hmmocr.training.job import Job, OpticalModel
from hmmocr.training.realignment import align_samples
from hmmocr.training.segmentation import Segmentation, flat_segmentation, segmentation_of

FLAT_START_DIMENSIONS = 24
FLAT_START_PASSES = 4
WANTED_FRAMES = 400_000  # distorted copies fill a small corpus up to this
MAX_COPIES = 8
HELD_BACK_STAGES = 15  # the network's last stages use the held-back lines too
GRAPHEME_FRAMES = 2  # about so many of a window's frames
BOOTSTRAP_SHARE = 0.02  # of a network's training time


class _Step(NamedTuple):
    name: str
    cost: float
    """Roughly, in passes over the lines."""
    run: Callable[[], None]


def gmm_recipe(job: Job, progress: Progress) -> Iterator[OpticalModel]:
    trainer = GmmTrainer(job, job.settings.features, _equal_cuts(job))
    yield from _grow_mixtures(trainer, _flat_start(trainer), progress)


def cnn_recipe(job: Job, progress: Progress) -> Iterator[OpticalModel]:
    trainer = _hybrid_trainer(job, HELD_BACK_STAGES, progress)
    trainer.run(HELD_BACK_STAGES, shown := part(progress, BOOTSTRAP_SHARE, 1))
    assert trainer.blind is not None
    yield OpticalModel(trainer.topology, trainer.blind)
    trainer.run(N_STAGES, shown)
    yield trainer.model()


def tandem_recipe(job: Job, progress: Progress) -> Iterator[OpticalModel]:
    hybrid = _hybrid_trainer(job, N_STAGES + 1, progress)
    hybrid.run(N_STAGES, part(progress, BOOTSTRAP_SHARE, 0.92))
    features = hybrid.learner.network()._replace(head=None)
    trainer = GmmTrainer(job, features, hybrid.segmentations(otherwise=_equal_cuts(job)))
    yield from _grow_mixtures(trainer, _fit_lengths(trainer), part(progress, 0.92, 1))


class Recipe(NamedTuple):
    run: Callable[[Job, Progress], Iterator[OpticalModel]]
    lm_weight: float
    bonus: float
    """Where tuning starts."""

    def weights(self, settings: Settings) -> SearchWeights:
        bonus = self.bonus if settings.insertion_bonus is None else settings.insertion_bonus
        usual = self.lm_weight / (GRAPHEME_FRAMES if settings.frames == "graphemes" else 1)
        return SearchWeights(settings.lm_weight or usual, bonus, settings.beam)


RECIPES = {
    "gmm": Recipe(gmm_recipe, 5.0, 1.5),
    "cnn": Recipe(cnn_recipe, 1.5, 1.5),
    "mlp": Recipe(cnn_recipe, 1.5, 1.5),
    "tandem": Recipe(tandem_recipe, 8.0, 0.75),
}


def _equal_cuts(job: Job) -> list[Segmentation]:
    frames = job.settings.frames
    margin = MARGIN_COLUMNS // FRAME_COLUMNS if frames == "window" else 1
    return [
        flat_segmentation(sample.units, len(frame_edges(sample.ink, frames)) - 1, job.widths.unit_columns, margin)
        for sample in job.samples
    ]


def _flat_start(trainer: GmmTrainer) -> list[_Step]:
    return [
        _Step("Flat start", 0.1, trainer.fit_lengths),
        _Step("Flat start", 2, partial(trainer.project, "pca", FLAT_START_DIMENSIONS)),
        *[_Step("Flat start", 1, trainer.reestimate)] * FLAT_START_PASSES,
        *_fit_lengths(trainer),
    ]


def _fit_lengths(trainer: GmmTrainer) -> list[_Step]:
    name, settings = "Fitting the letters' lengths", trainer.job.settings
    return [
        _Step(name, 0.1, trainer.fit_lengths),
        _Step(name, 2, partial(trainer.project, settings.projection, settings.dimensions)),
        _Step(name, 1, trainer.reestimate),
        _Step(name, 0.5, partial(trainer.fit, min(2, settings.mixtures))),
        _Step(name, 1.5, trainer.reestimate),
    ]


def _grow_mixtures(trainer: GmmTrainer, first: list[_Step], progress: Progress) -> Iterator[OpticalModel]:
    job, settings = trainer.job, trainer.job.settings
    n_copies = settings.distorted_copies
    if n_copies is None:
        n_frames = sum(sample.ink.shape[1] for sample in job.samples) // FRAME_COLUMNS
        n_copies = min(MAX_COPIES, max(0, round(WANTED_FRAMES / n_frames) - 1))
    steps = [
        *first,
        _Step("Distorting the lines", 0.5 * n_copies, partial(trainer.add_copies, n_copies)),
        _Step("Projecting", 1.5 * (1 + n_copies), partial(trainer.project, settings.projection, settings.dimensions)),
        _Step("Growing the mixtures", 1 + n_copies, partial(trainer.fit, settings.mixtures)),
        *[_Step("Viterbi training", 3, trainer.reestimate)] * settings.viterbi_passes,
        *[_Step("Baum-Welch", 4, partial(trainer.reestimate, soft=True))] * settings.baum_welch_passes,
    ]
    _run(steps, progress)
    for label in trainer.too_short:
        job.left_out.add(label, "the image has too few frames for its states")
    yield trainer.model()
    if any(sample.held_back for sample in job.samples):
        trainer.use_all = True
        trainer.fit(settings.mixtures)
        trainer.fit()
    yield trainer.model()


def _hybrid_trainer(job: Job, all_lines_from: int, progress: Progress) -> HybridTrainer:
    def bootstrap() -> list[Segmentation]:
        settings = Settings(emissions="gmm", features=job.settings.features)
        trainer = GmmTrainer(replace(job, settings=settings), settings.features, _equal_cuts(job))
        _run(_flat_start(trainer), part(progress, 0, BOOTSTRAP_SHARE))
        return trainer.segmentations

    def aligned_by_start() -> list[Segmentation]:
        assert job.start is not None
        topology = job.start.topology(job.settings)
        aligned = align_samples(job, OpticalModel(topology, job.start.emissions(topology)))
        return [
            cuts if path is None else segmentation_of(path, cuts.units, topology)
            for (path, _), cuts in zip(aligned, _equal_cuts(job), strict=True)
        ]

    first_cuts = aligned_by_start if job.start and job.start.is_familiar else bootstrap
    return HybridTrainer(job, first_cuts, all_lines_from=all_lines_from)


def _run(steps: Sequence[_Step], progress: Progress) -> None:
    total, done = sum(step.cost for step in steps), 0.0
    for step in steps:
        progress(step.name, done / total)
        step.run()
        done += step.cost
