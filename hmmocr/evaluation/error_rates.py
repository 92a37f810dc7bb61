"""Character and word error rates."""

from collections.abc import Iterable
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from hmmocr.text.tokens import clean


@dataclass(frozen=True)
class ErrorRates:
    """Rates are percentages of NFC code points and of words between spaces. Case and punctuation count."""

    cer: float
    wer: float
    accuracy: float
    """The lines, or single items, that are wholly right."""
    lines: int
    characters: int
    words: int
    missing: int
    """Lines with no hypothesis. All of their text counts as wrong."""


def error_rates(pairs: Iterable[tuple[str, str | None]]) -> ErrorRates:
    """Score (reference, hypothesis) pairs.

    >>> rates = error_rates([("to be", "to he"), ("or no", None)])
    >>> rates.cer, rates.wer, rates.missing
    (60.0, 75.0, 1)
    """
    lines = characters = words = missing = wrong_characters = wrong_words = right = 0
    for reference, hypothesis in pairs:
        truth, guess = clean(reference), clean(hypothesis or "")
        lines, missing = lines + 1, missing + (hypothesis is None)
        characters, words = characters + len(truth), words + len(truth.split())
        right += truth == guess
        wrong_characters += Levenshtein.distance(truth, guess)
        wrong_words += Levenshtein.distance(truth.split(), guess.split())
    cer, wer = 100 * wrong_characters / max(characters, 1), 100 * wrong_words / max(words, 1)
    return ErrorRates(cer, wer, 100 * right / max(lines, 1), lines, characters, words, missing)
