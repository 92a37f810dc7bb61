"""The terms that a line may hold, and the form in which an index stores them."""

import zlib
from typing import Any, NamedTuple

import numpy as np

from hmmocr.document import Box
from hmmocr.text.terms import is_word, key_of

COST_STEPS = 16  # in a unit of log odds
COST, START, END, X0, Y0, X1, Y1, REST = range(8)
NO_REST = -1
MAX_BYTES = 1 << 24  # far more than the longest line's
WORD_PLACES, MOST_PLACES = 4, 4096


def cost_of(probability: np.ndarray | float) -> np.ndarray:
    """Minus the log odds, as a whole number."""
    return (COST_STEPS * np.log((1 + 1e-6 - probability) / (probability + 1e-12))).round()


def probability_of(cost: Any) -> Any:
    return 1 / (1 + np.e ** (cost / COST_STEPS))


def form_of(term: str, key: str) -> int:
    """Tells most of the terms that share a key apart, in one byte."""
    return 0 if term == key else 1 + zlib.crc32(term.encode()) % 127


class StoredLine(NamedTuple):
    """Workers prepare it, so that the one writer has only to insert."""

    id: str
    text: str
    packed: bytes
    postings: list[tuple[str, int, int, int]]


class LineSpots(NamedTuple):
    """The terms that a line may hold."""

    id: str
    text: str
    box: Box
    terms: list[str]
    numbers: np.ndarray
    """[8, terms]: `COST`, frames, box, and for a broken word the spot in the next line that has its `REST`."""

    @property
    def keys(self) -> list[str]:
        return key_of("\n".join(self.terms)).split("\n") if self.terms else []

    def packed(self) -> bytes:
        numbers = np.concatenate([[len(self.terms), *self.box], self.numbers.ravel()]).astype("<i4")
        by_byte = numbers.view(np.uint8).reshape(-1, 4).T.tobytes()  # the high bytes are alike, and pack well
        return len(numbers).to_bytes(4, "little") + zlib.compress(by_byte + "\n".join(self.terms).encode(), 1)

    @classmethod
    def unpacked(cls, id: str, text: str, packed: bytes) -> "LineSpots":
        size, content = 4 * int.from_bytes(packed[:4], "little"), zlib.decompressobj().decompress(packed[4:], MAX_BYTES)
        numbers = np.frombuffer(content, np.uint8, size).reshape(4, -1).T.copy().view("<i4").ravel()
        n_terms, *box = numbers[:5].tolist()
        return cls(
            str(id),
            str(text),
            Box(*box),
            content[size:].decode().split("\n")[:n_terms],
            numbers[5:].reshape(8, n_terms),
        )

    def stored(self) -> StoredLine:
        return StoredLine(self.id, self.text, self.packed(), self.postings())

    def postings(self) -> list[tuple[str, int, int, int]]:
        """Key, cost, form and place. A place packs the words before the spot, its span, and whether it may be last."""
        edges = self.numbers[START : END + 1]
        order = np.argsort(middles := edges.mean(0), kind="stable")
        words = (probability_of(self.numbers[COST]) * [is_word(own) for own in self.terms])[order]
        passed = np.append(0, (WORD_PLACES * words).cumsum().round()).astype(int)
        start, end = passed[middles[order].searchsorted(edges)]
        is_last = passed[-1] - end < WORD_PLACES
        places = start.clip(max=MOST_PLACES - 32) << 5 | (end - start).clip(0, 15) << 1 | is_last
        rows = zip(self.terms, self.keys, self.numbers[COST].tolist(), places.tolist(), strict=True)
        return [(key, cost, form_of(term, key), place) for term, key, cost, place in rows]
