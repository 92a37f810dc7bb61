"""Text folded for matching: one number a letter, whatever its case and accents."""

import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import regex

from hmmocr.text.words import HYPHENS

GAP, BREAK, MARK, USED = range(4)  # between words; the same at a line's end; punctuation; what a page has taken
_MARK = regex.compile(r"""[\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}.,;:!?'"·/*…،؛؟]""")


def is_mark(token: str) -> bool:
    return token in HYPHENS or _MARK.match(token) is not None


@cache
def fold(token: str) -> tuple[int, ...]:
    """
    >>> fold("É") == fold("e"), fold("ſ") == fold("S"), fold("ﬁ") == fold("f") + fold("i"), fold("!") == (MARK,)
    (True, True, True, True)
    """
    if token == " " or is_mark(token):
        return (GAP if token == " " else MARK,)
    letters = [
        own for own in unicodedata.normalize("NFKD", token).casefold() if unicodedata.category(own)[0] not in "MC"
    ]
    return tuple(max(ord(own), USED + 1) for own in letters or token[0])


class Symbols(NamedTuple):
    """Words end to end, each followed by a gap."""

    codes: np.ndarray
    word: np.ndarray
    token: np.ndarray
    """For each code: its word, and its token within that, or -1 for the gap."""

    @classmethod
    def of(
        cls, words: Iterable[tuple[tuple[str, ...], bool]], expansions: Mapping[str, str] | None = None
    ) -> "Symbols":
        """From each word's tokens, and whether a line ends after it."""

        @cache
        def rows(tokens: tuple[str, ...], ends_line: bool) -> np.ndarray:
            known = expansions or {}
            full = [known[word]] if (word := "".join(tokens)) in known else [known.get(own, [own]) for own in tokens]
            pairs = [(code, place) for place, parts in enumerate(full) for part in parts for code in fold(part)]
            return np.array([*pairs, (BREAK if ends_line else GAP, -1)], np.int32)

        parts = [rows(*word) for word in words]
        codes, places = np.concatenate([np.empty((0, 2), np.int32), *parts]).T.copy()
        return cls(codes, np.repeat(np.arange(len(parts), dtype=np.int32), [len(own) for own in parts]), places)
