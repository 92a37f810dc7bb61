"""Giving a trained model new language knowledge, with no change to its emissions."""

from dataclasses import replace

from hmmocr.errors import UsageError
from hmmocr.formats.texts import text_lines
from hmmocr.lm.kneser_ney import estimate
from hmmocr.model import Model
from hmmocr.progress import Progress, log, part
from hmmocr.settings import Settings
from hmmocr.training.fitting import Fitting
from hmmocr.training.language import Lms
from hmmocr.training.start import in_language_of
from hmmocr.training.tuning import TUNING_CHARACTERS, even_sample, tune, tuning_facts

SEARCH_SETTINGS = ("lm_order", "word_order", "lm_weight", "insertion_bonus", "beam")


def retuned_settings(model: Model, chosen: dict[str, object]) -> Settings:
    if fixed := [name for name in chosen if name not in SEARCH_SETTINGS]:
        raise UsageError(f"{fixed[0]} cannot change in a trained model. Only {', '.join(SEARCH_SETTINGS)} can.")
    return replace(model.settings, **chosen)  # type: ignore[arg-type]


def retune(model: Model, fitting: Fitting, progress: Progress) -> Model:
    check, valid, lm_text, lms, device = fitting.check, fitting.valid, fitting.lm_text, fitting.lms, fitting.device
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
    model = in_language_of(model, fitting.language, [line.text for line in lines] or text_lines(lm_text))
    if settings.lm_order == 0 and not model.classifies:
        model = model.with_language(estimate([], order=0, vocabulary=model.alphabet), None).with_weights(
            unlisted_share=1
        )
    if settings.word_order == 0 and not model.classifies:
        model = replace(model, lexicon=None).with_weights(unlisted_share=1)
    own = Lms(model.lm, model.words)
    if lm_text or lms:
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
    seen = model.seen.adding((line.image_print for line in lines), ())
    return replace(model, provenance=model.provenance | tuning_facts(rates, "validation lines"), seen=seen)
