"""Giving a trained model new language knowledge, with no change to its emissions."""

from collections.abc import Sequence
from dataclasses import replace

from hmmocr.errors import UsageError
from hmmocr.files import PathLike
from hmmocr.formats.inputs import Data
from hmmocr.model import Model
from hmmocr.progress import Progress, log, part
from hmmocr.settings import Settings
from hmmocr.training.inputs import InputCheck
from hmmocr.training.language import Lms
from hmmocr.training.tuning import TUNING_CHARACTERS, even_sample, tune, tuning_facts

SEARCH_SETTINGS = ("lm_order", "word_order", "lm_weight", "insertion_bonus", "beam")


def retuned_settings(model: Model, chosen: dict[str, object]) -> Settings:
    if fixed := [name for name in chosen if name not in SEARCH_SETTINGS]:
        raise UsageError(f"{fixed[0]} cannot change in a trained model. Only {', '.join(SEARCH_SETTINGS)} can.")
    return replace(model.settings, **chosen)  # type: ignore[arg-type]


def retune(
    model: Model,
    valid: Data | None,
    lm_text: Sequence[PathLike],
    lms: Sequence[PathLike],
    check: InputCheck,
    device: str,
    progress: Progress,
) -> Model:
    settings, workers = model.settings, check.workers
    check.script = model.script
    if model.classifies and (lm_text or lms):
        raise UsageError(
            "A model that classifies takes no LM. Give `recognize` a lexicon to choose among other entries."
        )
    lines = [] if valid is None else check.lines(check.pages(valid), part(progress, 0, 0.05))
    progress("Estimating the LMs", 0.05)
    outside = check.outside(lm_text, lms, model.alphabet, model.spacing)
    check.finish(**({} if valid is None else {"validation": lines}))
    own = Lms(model.lm, model.words)
    if not model.classifies:
        model = model.with_language(*outside.joined(own, outside.weights(own, [line.text for line in lines])))
    model = model.with_weights(
        lm_weight=settings.lm_weight or model.weights.lm_weight,
        bonus=model.weights.bonus if settings.insertion_bonus is None else settings.insertion_bonus,
        beam=settings.beam,
        unlisted_share=outside.unlisted_share if lm_text or lms else model.weights.unlisted_share,
    )
    rates = None
    if lines:
        model, rates = tune(model, even_sample(lines, TUNING_CHARACTERS), workers, device, part(progress, 0.6, 1))
    else:
        log.info("With no validation lines, the search keeps its weights.")
    return replace(model, provenance=model.provenance | tuning_facts(rates, "validation lines"))
