"""Estimating, interpolating, pruning and testing n-gram files."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hmmocr.errors import InputError, UsageError
from hmmocr.files import PathLike, check_output
from hmmocr.formats.inputs import Data, sources_of
from hmmocr.formats.lm_file import is_lm_file, read_lm
from hmmocr.formats.texts import text_lines
from hmmocr.lm import mixing, pruning
from hmmocr.lm.arpa import write_arpa
from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.lexicon import Lexicon
from hmmocr.lm.ngram import MAX_ORDER, NGram
from hmmocr.progress import Progress, silent
from hmmocr.settings import Settings
from hmmocr.text.tokens import tokenize
from hmmocr.text.words import split_words

UNITS: dict[str, tuple[Callable[[str], list[str]], int]] = {
    "characters": (tokenize, Settings.lm_order),
    "words": (split_words, Settings.word_order),
}


@dataclass(frozen=True)
class LmReport:
    unit: str
    ngrams: list[int]
    """Of each order."""
    weights: list[float] | None
    """Of an interpolation: the ARPA files' in their order, then the texts'."""
    perplexity: float | None
    """On the held-out text's known tokens and line ends."""
    oov_percent: float | None


def estimate_lm(
    sources: Data,
    out: PathLike | None = None,
    *,
    unit: str | None = None,
    order: int | None = None,
    max_tokens: int | None = None,
    prune: float | None = None,
    interpolate: bool = False,
    valid: Data | None = None,
    progress: Progress = silent,
) -> LmReport:
    """Make one n-gram of plain text, transcribed data and ARPA files. The keywords are the options of `hmmocr lm`."""
    given, held_out = list(sources_of(sources)), None if valid is None else list(sources_of(valid))
    _check_options(unit, order, max_tokens, prune)
    if out is not None:
        check_output(out, [*given, *(held_out or ())])
    files: list[Any] = [source for source in given if isinstance(source, str | os.PathLike) and is_lm_file(source)]
    texts = [source for source in given if not any(source is file for file in files)]
    parts = [[text] for text in texts] if interpolate else [texts] * bool(texts)
    if not given or (len(files) + len(parts) > 1 and held_out is None):
        raise UsageError(
            "Interpolation tunes its weights on held-out text. Give --valid." if given else "Give a source."
        )
    if not texts and (order or max_tokens):
        raise UsageError("An order or a number of tokens applies to text, and only ARPA files are given.")
    lines = list(text_lines(held_out or ()))
    models: list[NGram] = []
    for path in files:
        progress(f"Reading {path}", len(models) / (len(given) + 1))
        lm = read_lm(path)
        own = "words" if isinstance(lm, Lexicon) else "characters"
        if own != (unit := unit or own):
            raise InputError(f"{path} is a model of {own}, not of {unit}.")
        models.append(lm.lm if isinstance(lm, Lexicon) else lm)
    split, usual_order = UNITS[unit := unit or "characters"]
    for text in parts:
        progress("Counting", len(models) / (len(given) + 1))
        models.append(estimate(map(split, text_lines(text)), order=order or usual_order, max_tokens=max_tokens))
    tokens, lm, weights = [split(line) for line in lines], models[0], None
    if len(models) > 1:
        weights = mixing.best_weights(models, tokens)
        lm = mixing.interpolate(models, weights)
    if prune:
        lm = pruning.prune(lm, prune)
    if out is not None:
        progress(f"Writing {out}", len(given) / (len(given) + 1))
        write_arpa(lm, out)
    perplexity, oov = mixing.perplexity(lm, tokens) if any(tokens) else (None, None)
    return LmReport(
        unit,
        [level.stop - level.start for level in lm.levels],
        weights and [round(weight, 4) for weight in weights],
        perplexity and round(perplexity, 3),
        oov and round(100 * oov, 3),
    )


def _check_options(unit: str | None, order: int | None, max_tokens: int | None, prune: float | None) -> None:
    if unit is not None and unit not in UNITS:
        raise UsageError(f"unit must be {' or '.join(UNITS)}, not {unit!r}.")
    for name, value, low, high in (
        ("order", order, 1, MAX_ORDER),
        ("max_tokens", max_tokens, 1, 10**9),
        ("prune", prune, 0, 1),
    ):
        if value is not None and not low <= value <= high:
            raise UsageError(f"{name} must be from {low} to {high}, not {value!r}.")
