"""Everything in a model around its emissions: the alphabet, the widths, the LMs and the tuned search."""

from dataclasses import replace

import numpy as np

from hmmocr import __version__
from hmmocr.errors import InputError
from hmmocr.evaluation.error_rates import ErrorRates
from hmmocr.image.width import estimate_widths
from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.lexicon import Lexicon, closed_lexicon
from hmmocr.lm.ngram import NGram
from hmmocr.model import Model
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, log, part, silent
from hmmocr.search.confidence import USUAL
from hmmocr.settings import Settings
from hmmocr.text.units import Units
from hmmocr.training.corpus import LeftOut, Sample, make_samples
from hmmocr.training.inputs import TrainingInputs, count_tokens, hold_back
from hmmocr.training.job import Job, OpticalModel
from hmmocr.training.language import Lms, estimate_lms
from hmmocr.training.recipes import RECIPES
from hmmocr.training.start import Start
from hmmocr.training.tuning import TUNING_CHARACTERS, even_sample, rate_readings, read_lines, tune, tuning_facts

LM_STRIDE = 4
WHOLE_COLUMNS = 12, 64  # an item that is learnt whole keeps its shape, within these widths


class ModelBuilder:
    def __init__(
        self, inputs: TrainingInputs, settings: Settings, workers: Workers, device: str, start: Start | None
    ) -> None:
        if inputs.script.classes and settings.columns_per_character == Settings.columns_per_character:
            natural = np.median([line.cues.inked_px / line.cues.px_per_row for line in inputs.lines])
            settings = replace(settings, columns_per_character=float(np.clip(round(natural), *WHOLE_COLUMNS)))
        self.inputs, self.settings, self.workers, self.device = inputs, settings, workers, device
        lines, self.recipe = inputs.lines, RECIPES[settings.emissions]
        self.start, self.counts = start, start.alphabet if start else count_tokens(lines)
        self.known = start.model if start and start.is_familiar else None
        self.units = Units(self.counts, inputs.script.forms)
        self.held_back = set() if inputs.valid or inputs.are_model_labelled else set(hold_back(lines))
        unseen = inputs.valid or [lines[index] for index in sorted(self.held_back)]
        self.tuning_lines = even_sample(unseen, TUNING_CHARACTERS)
        self.widths = estimate_widths(
            [line.cues for line in lines],
            [self.units.of(line.tokens) for line in lines],
            n_units=len(self.units),
            mean_columns=settings.columns_per_character,
            adapt="width" in settings.normalize,
            usual=start.inherited(start.model.widths.unit_columns / settings.columns_per_character, 1)
            if start
            else None,
        )
        own = self._own_lms(self.held_back)
        if unseen or not inputs.outside.mixed:
            self.lm_weights = inputs.outside.weights(own, [line.text for line in unseen])
        else:  # the network cannot spare lines, but an LM is soon estimated again
            spared = range(1, len(lines), LM_STRIDE)
            self.lm_weights = inputs.outside.weights(self._own_lms(set(spared)), [lines[own].text for own in spared])
        self.tuning_language = self._language(own)

    def samples(self, left_out: LeftOut) -> list[Sample]:
        lines, settings = self.inputs.lines, self.settings
        samples = make_samples(lines, self.held_back, self.units, self.widths, settings, self.workers, left_out)
        if all(sample.held_back for sample in samples):
            raise InputError("No line is left to train on.")
        return samples

    def validate(self, optical: OpticalModel) -> float | None:
        """The CER on the tuning lines with untuned weights, unless training has begun to use them."""
        return self._rate(self._model(optical)).cer if self.tuning_lines else None

    def _rate(self, model: Model) -> ErrorRates:
        return rate_readings(self.tuning_lines, read_lines(model, self.tuning_lines, self.workers, self.device))

    def build(self, job: Job, progress: Progress, *, tuning_share: float) -> Model:
        stages = self.recipe.run(job, part(progress, 0, 1 - tuning_share))
        optical = next(stages)
        if not self.held_back:
            optical = next(stages)
        model, rates = self._model(optical), None
        tuned_on = "held-back lines" if self.held_back else "validation lines"
        if self.tuning_lines:
            shown = silent if self.held_back else part(progress, 1 - tuning_share, 1)
            model, rates = tune(model, self.tuning_lines, self.workers, self.device, shown)
        elif not self.inputs.are_model_labelled:
            log.info("There are too few lines to tune the search on, so it keeps its weights.")
        if self.known is not None and rates is not None and (before := self._rate(self.known)).cer < rates.cer:
            log.warning(
                f"Training made the CER worse, {rates.cer:.2f}% against {before.cer:.2f}%, so the model stays as it "
                "was. Look for wrong transcripts with `hmmocr check -m`."
            )
            facts = tuning_facts(before, tuned_on) | {"lines": 0, "characters": 0, "lines_left_out": len(job.samples)}
            return replace(self.known, provenance=self.known.provenance | facts)
        if self.held_back:
            self.tuning_lines = []
            topology, emissions = next(stages)
            model = replace(model, topology=topology, emissions=emissions)
            model = model.with_language(*self._language(self._own_lms(set())))
        provenance = {
            "hmmocr": __version__,
            "lines": len(job.samples),
            "characters": sum(len(sample.units) - 2 for sample in job.samples),
            "lines_left_out": len(job.left_out.labels) + self.inputs.n_skipped,
            **tuning_facts(rates, tuned_on),
            "start": self.start and self.start.model.provenance.get("name", self.start.model.digest[:12]),
        }
        used = [*self.inputs.lines, *self.inputs.valid]
        texts = [line.text for line in self.inputs.lines] + self.inputs.more_transcripts
        return replace(
            model,
            provenance=provenance,
            seen=(self.start.model if self.start else model).seen.adding((own.image_print for own in used), texts),
        )

    def _model(self, optical: OpticalModel) -> Model:
        lm, lexicon = self.tuning_language
        weights = replace(self.recipe.weights(self.settings), unlisted_share=self.inputs.outside.unlisted_share)
        if self.settings.task == "classification":
            weights = replace(weights, unlisted_share=0.0, one_entry=True)
        calibration = self.known.calibration if self.known and self.inputs.are_model_labelled else USUAL
        spacing, script = self.inputs.spacing, self.inputs.script
        model = Model(
            self.settings, self.counts, spacing, self.widths, *optical, lm, lexicon, weights, calibration, {}, script
        )
        return model.with_language(lm, lexicon)

    def _language(self, own: Lms) -> tuple[NGram, Lexicon | None]:
        lm, lexicon = self.inputs.outside.joined(own, self.lm_weights)
        if self.settings.task != "classification":
            return lm, lexicon
        texts = [line.text for line in self.inputs.lines] + self.inputs.more_transcripts
        return lm, closed_lexicon(sorted(set(texts)), estimate(([text] for text in texts), order=1))

    def _own_lms(self, without: set[int]) -> Lms:
        own = [line.text for index, line in enumerate(self.inputs.lines) if index not in without]
        return estimate_lms(lambda: own + self.inputs.more_transcripts, self.settings, self.counts)
