"""Everything in a model around its emissions: the alphabet, the widths, the LM and the tuned search."""

from dataclasses import replace
from functools import cached_property

from hmmocr import __version__
from hmmocr.errors import InputError
from hmmocr.image.width import estimate_widths
from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.ngram import NGram
from hmmocr.model import Model
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, log, part, silent
from hmmocr.settings import Settings
from hmmocr.training.corpus import LeftOut, Sample, make_samples
from hmmocr.training.inputs import TrainingInputs, alphabet_of, hold_back
from hmmocr.training.job import Job, OpticalModel
from hmmocr.training.recipes import RECIPES
from hmmocr.training.tuning import TUNING_CHARACTERS, even_sample, rate_paths, read_lines, tune


class ModelBuilder:
    def __init__(self, inputs: TrainingInputs, settings: Settings, workers: Workers, device: str) -> None:
        self.inputs, self.settings, self.workers, self.device = inputs, settings, workers, device
        lines, self.recipe = inputs.lines, RECIPES[settings.emissions]
        self.alphabet = alphabet_of(lines)
        self.unit_of = {token: unit for unit, token in enumerate(self.alphabet)}
        self.held_back = set() if inputs.valid else set(hold_back(lines))
        unseen = inputs.valid or [lines[index] for index in sorted(self.held_back)]
        self.tuning_lines = even_sample(unseen, TUNING_CHARACTERS)
        self.widths = estimate_widths(
            [line.cues for line in lines],
            [line.units(self.unit_of) for line in lines],
            n_units=len(self.alphabet),
            mean_columns=settings.columns_per_character,
            adapt="width" in settings.normalize,
        )

    def samples(self, left_out: LeftOut) -> list[Sample]:
        lines, settings = self.inputs.lines, self.settings
        samples = make_samples(lines, self.held_back, self.unit_of, self.widths, settings, self.workers, left_out)
        if all(sample.held_back for sample in samples):
            raise InputError("No line is left to train on.")
        return samples

    def validate(self, optical: OpticalModel) -> float | None:
        """The CER on the tuning lines with untuned weights, unless training has begun to use them."""
        if not self.tuning_lines:
            return None
        model = self._model(optical)
        readings = read_lines(model, self.tuning_lines, self.workers, self.device)
        return rate_paths(model, self.tuning_lines, (reading.path for reading in readings)).cer

    def build(self, job: Job, progress: Progress, *, tuning_share: float) -> Model:
        stages = self.recipe.run(job, part(progress, 0, 1 - tuning_share))
        optical = next(stages)
        if not self.held_back:
            optical = next(stages)
        model, rates = self._model(optical), None
        if self.tuning_lines:
            shown = silent if self.held_back else part(progress, 1 - tuning_share, 1)
            weights, rates = tune(model, self.tuning_lines, self.workers, self.device, shown)
            model = replace(model, weights=weights)
        else:
            log.info("There are too few lines to tune the search on, so it keeps its default weights.")
        if self.held_back:
            self.tuning_lines = []
            topology, emissions = next(stages)
            model = replace(model, topology=topology, emissions=emissions, lm=self._estimate_lm(set()))
        provenance = {
            "hmmocr": __version__,
            "lines": len(job.samples),
            "characters": sum(len(sample.units) - 2 for sample in job.samples),
            "lines_left_out": len(job.left_out.labels) + self.inputs.n_skipped,
            "tuned_on": rates and ("held-back lines" if self.held_back else "validation lines"),
            "tuning": rates and {"lines": rates.lines, "cer": round(rates.cer, 2), "wer": round(rates.wer, 2)},
        }
        return replace(model, provenance=provenance)

    def _model(self, optical: OpticalModel) -> Model:
        weights = self.recipe.weights(self.settings)
        return Model(self.settings, self.alphabet, self.widths, *optical, self._tuning_lm, weights, {})

    @cached_property
    def _tuning_lm(self) -> NGram:
        return self._estimate_lm(self.held_back)

    def _estimate_lm(self, without: set[int]) -> NGram:
        if self.inputs.lm is not None:
            return self.inputs.lm
        own = [line.tokens for index, line in enumerate(self.inputs.lines) if index not in without]
        return estimate(own + self.inputs.lm_sentences, order=self.settings.lm_order, vocabulary=self.alphabet[1:])
