"""The schedule of a hybrid network: frame cross-entropy with realignment, then lattice-free MMI."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from hmmocr.emissions.cnn import CnnEmissions
from hmmocr.errors import HmmocrError, InputError
from hmmocr.formats.model_file import save_record
from hmmocr.hmm.batch_trellis import BatchTrellis
from hmmocr.hmm.topology import bigram_counts, loop_graph
from hmmocr.image.normalization import FRAME_COLUMNS
from hmmocr.nn.devices import open_device
from hmmocr.nn.steps import Array
from hmmocr.progress import RESUMING, Progress, log
from hmmocr.training.checkpoint import Checkpoint, fingerprint, resumable
from hmmocr.training.job import Job, OpticalModel
from hmmocr.training.learner import Learner
from hmmocr.training.lone_words import lone_words, on_paper
from hmmocr.training.objectives import cross_entropy, mutual_information
from hmmocr.training.plan import make_plan, rate_factor
from hmmocr.training.realignment import align_samples, with_new_letters
from hmmocr.training.segmentation import Segmentation, fit_topology, segmentation_of
from hmmocr.training.splicing import splice
from hmmocr.training.tape import Aligned, Tape, Windows

N_STAGES = 20  # each ends with a checkpoint
REALIGN_BEFORE = frozenset({2, 6, 12})
PRIOR_EXPONENT = 0.8
MMI_SMOOTHING = 0.1
MISTAKEN = 0.2  # the posterior at which a letter that the lines lack is taken for one of theirs
MMI_BEAM = 10.0
TRANSCRIPT_BEAM = 30.0
HOPELESS_AGREEMENT = 0.5  # of the median line's
MAX_ROLLBACKS = 4
SAMPLED_WINDOWS = 48


class HybridTrainer:
    """Held-back lines count from the stage `all_lines_from` on."""

    def __init__(self, job: Job, bootstrap: Callable[[], Sequence[Segmentation]], *, all_lines_from: int) -> None:
        """Resume from the job's checkpoint, or else start from the alignment that `bootstrap` makes."""
        self.job, self.all_lines_from, self.steps = job, all_lines_from, open_device(job.device)
        self.fingerprint = fingerprint(job)
        self.first_frames = np.cumsum([sample.ink.shape[1] // FRAME_COLUMNS for sample in job.samples])
        checkpoint = resumable(job.checkpoint, self.fingerprint)
        if checkpoint is None:
            segmentations, old = (
                bootstrap(),
                job.start.topology(job.settings) if job.start and self.knows_letters else None,
            )
            self.topology = fit_topology(segmentations, len(job.widths.unit_columns), job.settings, old=old)
            self.paths = [cuts.even_path(self.topology) for cuts in segmentations]
        else:
            self.topology = checkpoint.topology
        seconds = None if job.deadline is None or job.device != "cpu" else job.deadline - time.monotonic()
        self.plan = make_plan(
            int(self.first_frames[-1]),
            job.settings,
            core_seconds=None if seconds is None else seconds * job.workers.jobs,
            network=checkpoint.network if checkpoint else job.settings.network,
            device=job.device,
            effort=job.effort,
            has_start=job.start is not None,
        )
        self.learner = Learner(self.plan, self.topology.n_states, job.settings, self.steps)
        self.done, self.rate_scale, self.has_resumed = 0.0, 1.0, checkpoint is not None
        self.blind: CnnEmissions | None = None
        """The network as it was before it saw the held-back lines, so that they can tune the search."""
        self.lone_words: list[Aligned] = []
        self.lesson: tuple[Tape, BatchTrellis, BatchTrellis] | None = None
        if checkpoint is None:
            self._choose_lines()
            self._estimate_prior()
            self._inherit()
            self.last_good = self._checkpoint()
        else:
            self._restore(checkpoint)

    @property
    def stage(self) -> int:
        return round(self.done * N_STAGES)

    @property
    def classifies(self) -> bool:
        return self.job.settings.task == "classification"

    @property
    def knows_letters(self) -> bool:
        return self.job.start is not None and self.job.start.is_familiar

    def model(self) -> OpticalModel:
        return OpticalModel(self.topology, self._emissions())

    def _emissions(self) -> CnnEmissions:
        return CnnEmissions(self.learner.network(), self.log_prior, self.learner.features)

    def segmentations(self, otherwise: Sequence[Segmentation]) -> list[Segmentation]:
        return [
            cuts if path[0] < 0 else segmentation_of(path, cuts.units, self.topology)
            for path, cuts in zip(self.paths, otherwise, strict=True)
        ]

    def run(self, until_stage: int, progress: Progress) -> None:
        if self.has_resumed:
            progress(RESUMING, self.done)
            self.has_resumed = False
        while (stage := self.stage) < until_stage:
            if stage in REALIGN_BEFORE and self._has_time_to_realign():
                progress("Realigning", self.done)
                self.realign()
            if stage == self.all_lines_from and any(sample.held_back for sample in self.job.samples):
                self._choose_lines()
            is_mmi = stage >= (1 - self.job.settings.mmi_share) * N_STAGES
            loss = self._train_until((stage + 1) / N_STAGES, is_mmi, progress)
            if not math.isfinite(loss):
                self._roll_back()
                continue
            if self.stage == self.all_lines_from:
                self.blind = self._emissions()
            self.last_good = self._checkpoint()
            if self.job.checkpoint is not None:
                save_record(self.last_good, self.job.checkpoint)
            self.job.report("mmi" if is_mmi else "cross-entropy", loss, self.model)

    def realign(self) -> None:
        """Align every line with the network, and leave out those whose text it sees nothing of."""
        samples, results = self.job.samples, align_samples(self.job, self.model())
        # Classes that look alike would pass for wrong labels.
        least = HOPELESS_AGREEMENT * (not self.classifies) * np.median([agreement for _, agreement in results])
        for index, (sample, (path, agreement)) in enumerate(zip(samples, results, strict=True)):
            if path is None or agreement < least:
                reason = "has too few frames for its states" if path is None else "does not seem to show its text"
                self.job.left_out.add(sample.label, f"the image {reason}", part="some passes")
                path = np.full_like(self.paths[index], -1)
            self.paths[index] = path
        self._choose_lines()
        if self.done <= 1 - self.job.settings.mmi_share:  # MMI learns against the priors that it started with
            self._estimate_prior()

    def _inherit(self) -> None:
        if (start := self.job.start) is None:
            return
        emissions, tape = start.emissions(self.topology), Tape(self.lines, self.topology, np)
        if self.knows_letters:
            self._align_with(emissions)
            if start.is_new.any():
                emissions = with_new_letters(emissions, start.is_new, self.topology, self.lines)
                self._align_with(emissions)
            self.log_prior = emissions.log_prior
        windows = tape.draw(
            np.random.default_rng(self.job.settings.seed), SAMPLED_WINDOWS, self.job.settings.distortion
        )
        self.learner.start_from(emissions.network, tape.ink_of(windows))

    def _align_with(self, emissions: CnnEmissions) -> None:
        aligned = align_samples(self.job, OpticalModel(self.topology, emissions))
        self.paths = [before if path is None else path for before, (path, _) in zip(self.paths, aligned, strict=True)]
        self._choose_lines()

    def _train_until(self, end: float, is_mmi: bool, progress: Progress) -> float:
        xp, deadline = self.steps.xp, self.job.deadline
        if self.lesson is None or self.plan.spliced_share or self.classifies:
            tape = self._tape()
            loop = loop_graph(self.topology, bigram_counts(tape.units, len(self.topology.lengths)))
            any_text = BatchTrellis(xp, loop, beam=MMI_BEAM)
            self.lesson = tape, tape.transcript(TRANSCRIPT_BEAM), any_text
        (tape, transcript, any_text), log_prior = self.lesson, xp.asarray(self.log_prior)
        occurs = np.isin(self.topology.unit_of_state, tape.units)
        least = xp.asarray(np.where(occurs, -np.inf, MMI_SMOOTHING * MISTAKEN).astype(np.float32))

        def objective(logits: Array, windows: Windows) -> tuple[Array, Array]:
            if not is_mmi:
                return cross_entropy(xp, logits, windows.states)
            loss, gradient = mutual_information(
                xp, logits, log_prior, transcript, windows.spans, any_text, smoothing=MMI_SMOOTHING
            )
            # AdamW would blow up the slight push against a letter that never occurs, until it is forgotten.
            return loss, gradient * (gradient > least) if self.knows_letters else gradient

        self.learner.begin(tape, objective, self.job.workers)
        losses, stride = [], 1 / self.plan.n_steps
        while self.done < end:
            progress("MMI" if is_mmi else "Cross-entropy", self.done)
            rate = self.job.settings.learning_rate * self.rate_scale * rate_factor(min(1, self.done + stride / 2))
            started = time.monotonic()
            losses.append(self.learner.learn(rate))
            if not math.isfinite(losses[-1]):
                return math.nan
            # Under a deadline, a step covers at least the share of the schedule that it took of the time.
            share = 0 if deadline is None else (time.monotonic() - started) / max(deadline - started, 1e-9)
            self.done = min(end, self.done + max(stride, share * (1 - self.done)))
        return float(np.mean(losses))

    def _has_time_to_realign(self) -> bool:
        """A network that has not yet seen every line aligns no better than the GMM did."""
        return self.learner.step * self.plan.step_frames >= self.first_frames[-1] and self.learner.step >= 50

    def _choose_lines(self) -> None:
        use_all = self.stage >= self.all_lines_from
        samples = self.job.samples
        used = [i for i, path in enumerate(self.paths) if path[0] >= 0 and (use_all or not samples[i].held_back)]
        if not used:
            raise InputError("Every line has fewer frames than its states need. Ask for fewer states a letter.")
        self.lines, self.lesson = [(samples[i], self.paths[i]) for i in used], None
        # A GPU would wait longer for fresh words than it trains, and a large corpus has enough in one draw.
        is_settled = self.job.device != "cpu" and not self.plan.spliced_share and self.stage != min(REALIGN_BEFORE)
        if not is_settled or (not self.lone_words and self.stage):
            self.lone_words = [] if self.classifies else lone_words(self.job, self.lines, self.topology)

    def _tape(self) -> Tape:
        """The GMM's cuts are too rough to splice at."""
        shown, rng = [*self.lines, *self.lone_words], np.random.default_rng([self.job.settings.seed, self.stage])
        if self.classifies:  # items come sorted by class, and their neighbours on the tape must not tell it
            shown = [on_paper(shown[index]) for index in rng.permutation(len(shown))]
        elif self.plan.spliced_share and (self.knows_letters or self.stage > min(REALIGN_BEFORE)):
            shown.append(splice(self.lines, self.topology, self.plan.spliced_share, rng))
        return Tape(shown, self.topology, self.steps.xp)

    def _estimate_prior(self) -> None:
        counts = np.bincount(self._tape().states, minlength=self.topology.n_states) + 5.0
        self.log_prior = (PRIOR_EXPONENT * np.log(counts / counts.sum())).astype(np.float32)

    def _checkpoint(self) -> Checkpoint:
        learner = self.learner
        arrays = learner.parameters, learner.averaged, learner.adam_moments, learner.norm_moments
        parameters, averaged, adam_moments, norm_moments = (self.steps.to_host(array).copy() for array in arrays)
        paths = np.concatenate(self.paths, dtype=np.int32)
        return Checkpoint(
            self.fingerprint, self.plan.network, self.topology, paths, self.log_prior,
            parameters, averaged, adam_moments, norm_moments, learner.step, self.done, self.rate_scale,
            self.blind, tuple(sorted(self.job.left_out.labels)),
        )  # fmt: skip

    def _restore(self, checkpoint: Checkpoint) -> None:
        learner, xp = self.learner, self.steps.xp
        learner.parameters[...] = xp.asarray(checkpoint.parameters)
        learner.averaged[...] = xp.asarray(checkpoint.averaged)
        learner.adam_moments[...] = xp.asarray(checkpoint.adam_moments)
        learner.norm_moments[...] = xp.asarray(checkpoint.norm_moments)
        learner.step, self.done, self.rate_scale = checkpoint.step, checkpoint.done, checkpoint.rate_scale
        self.paths, self.log_prior = np.split(checkpoint.paths, self.first_frames[:-1]), checkpoint.log_prior
        self.last_good, self.blind = checkpoint, checkpoint.blind
        self.job.left_out.labels.update(checkpoint.left_out)
        self._choose_lines()

    def _roll_back(self) -> None:
        rate_scale = self.rate_scale / 2
        if rate_scale < 2**-MAX_ROLLBACKS:
            raise HmmocrError("Training diverged: the loss keeps turning NaN. Try a lower learning rate.")
        log.warning("The loss turned NaN. Going back to the last good weights, at half the learning rate.")
        self._restore(self.last_good)
        self.rate_scale = rate_scale
