"""Error rates over code points and over words between spaces."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from hmmocr.errors import UsageError
from hmmocr.text.tokens import clean

FORMS = "NFC", "NFD", "NFKC", "NFKD"
WRONG_CHARACTERS, CHARACTERS, WRONG_WORDS, WORDS, READ_WORDS, SHARED_WORDS, RIGHT, LINES, MISSING = range(N_COUNTS := 9)
_PUNCTUATION = regex.compile(r"\p{P}")


@dataclass(frozen=True)
class Normalization:
    """What is done to both texts before they are compared. White space is always reduced to single spaces."""

    ignore_case: bool = False
    ignore_punctuation: bool = False
    unicode: str = "NFC"

    def __post_init__(self) -> None:
        if self.unicode.upper() not in FORMS:
            raise UsageError(f"unicode must be one of {', '.join(FORMS)}, not {self.unicode!r}.")

    def __call__(self, text: str) -> str:
        text = unicodedata.normalize(self.unicode.upper(), clean(text).lower() if self.ignore_case else clean(text))  # type: ignore[arg-type]
        return " ".join((_PUNCTUATION.sub("", text) if self.ignore_punctuation else text).split())

    def __str__(self) -> str:
        case, marks = ("is ignored" if own else "counts" for own in (self.ignore_case, self.ignore_punctuation))
        return f"Unicode {self.unicode.upper()}; case {case}; punctuation {marks}"


@dataclass(frozen=True)
class ErrorRates:
    """Rates are in percent."""

    cer: float
    wer: float
    accuracy: float
    """The lines that are wholly right."""
    lines: int
    characters: int
    words: int
    missing: int
    """Lines with no hypothesis. All of their text counts as wrong."""
    word_precision: float
    word_recall: float
    word_f1: float
    """Of each line's words, in any order."""

    @classmethod
    def of(cls, counts: np.ndarray) -> "ErrorRates":
        """From the `counts_of` each pair."""
        totals = counts.sum(0).tolist()

        def percent(part: int, whole: int) -> float:
            return 100 * totals[part] / max(totals[whole], 1)

        return cls(
            percent(WRONG_CHARACTERS, CHARACTERS), percent(WRONG_WORDS, WORDS), percent(RIGHT, LINES),
            totals[LINES], totals[CHARACTERS], totals[WORDS], totals[MISSING],
            percent(SHARED_WORDS, READ_WORDS), percent(SHARED_WORDS, WORDS),
            200 * totals[SHARED_WORDS] / max(totals[READ_WORDS] + totals[WORDS], 1),
        )  # fmt: skip


def counts_of(pairs: Iterable[tuple[str, str | None]]) -> np.ndarray:
    """[pairs, N_COUNTS], for references and hypotheses that are normalised."""
    rows = []
    for truth, hypothesis in pairs:
        guess, words = hypothesis or "", truth.split()
        read, is_line = guess.split(), bool(truth)
        rows.append((
            Levenshtein.distance(truth, guess), len(truth), Levenshtein.distance(words, read), len(words), len(read),
            (Counter(words) & Counter(read)).total(), is_line and truth == guess, is_line, hypothesis is None,
        ))  # fmt: skip
    return np.array(rows, np.int64).reshape(-1, N_COUNTS)


def error_rates(pairs: Iterable[tuple[str, str | None]]) -> ErrorRates:
    """Score (reference, hypothesis) pairs.

    >>> rates = error_rates([("to be", "to he"), ("or no", None)])
    >>> rates.cer, rates.wer, rates.missing
    (60.0, 75.0, 1)
    """
    return ErrorRates.of(counts_of((clean(truth), guess and clean(guess)) for truth, guess in pairs))
