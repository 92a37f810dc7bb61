"""One run of training, from pages with texts to a tuned model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hmmocr.document import Page
from hmmocr.errors import UsageError
from hmmocr.files import PathLike
from hmmocr.formats.inputs import Data
from hmmocr.model import Model
from hmmocr.progress import Progress, log, part
from hmmocr.text.tokens import SPACE
from hmmocr.training.builder import ModelBuilder
from hmmocr.training.history import history_writer
from hmmocr.training.inputs import InputCheck, count_tokens, read_inputs
from hmmocr.training.job import Job
from hmmocr.training.language import Lms
from hmmocr.training.start import Start, in_language_of
from hmmocr.training.time_limit import TimeLimit


@dataclass(frozen=True)
class Fitting:
    check: InputCheck
    choices: Mapping[str, Any]
    """The settings that the user gave."""
    is_start_chosen: bool
    language: str
    valid: Data | None
    lm_text: Sequence[PathLike]
    lms: Sequence[PathLike]
    limit: TimeLimit | None
    history: PathLike | None
    device: str
    checkpoint: Path | None
    effort: float = 1.0
    """The share of the usual passes."""
    are_model_labelled: bool = False

    def fit(self, start: Model | None, pages: list[Page], progress: Progress) -> Model:
        check, limit, share = self.check, self.limit, 0.1 if self.check.settings.emissions == "gmm" else 0.005
        inputs = read_inputs(pages, self.valid, self.lm_text, self.lms, check, part(progress, 0, share))
        inputs, settings, origin = inputs._replace(are_model_labelled=self.are_model_labelled), check.settings, None
        if start is not None and inputs.script.classes:
            if self.is_start_chosen:
                raise UsageError("Items that are learnt whole need a new model. Give --from scratch.")
            log.info("Items that are learnt whole need a new model, so training starts from scratch.")
            settings = replace(settings, network=self.choices.get("network", "auto"))
        elif start is not None:
            start = in_language_of(start, self.language, (line.text for line in inputs.lines))
            origin = Start.of(start, count_tokens(inputs.lines), inputs.script)
            settings = origin.tuned(settings, self.choices)
            if origin.is_familiar and settings.lm_order:
                words = start.words if start.uses_words and not start.grammar.is_closed else None
                inputs = inputs._replace(outside=inputs.outside.adding(Lms(start.lm, words)))
        affordable = limit.affordable(inputs, check.workers.jobs) if limit else inputs
        builder = ModelBuilder(affordable, settings, check.workers, self.device, origin)
        job = Job(
            samples=builder.samples(check.left_out),
            widths=builder.widths,
            space_unit=builder.units.of_token.get(SPACE),
            settings=builder.settings,
            workers=check.workers,
            left_out=check.left_out,
            report=history_writer(self.history, builder.validate),
            device=self.device,
            deadline=limit.network_deadline(settings) if limit else None,
            checkpoint=self.checkpoint,
            start=origin,
            effort=self.effort,
        )
        return builder.build(job, part(progress, share, 1), tuning_share=2 * share)
