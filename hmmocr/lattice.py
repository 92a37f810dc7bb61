"""The readings of a line that the search kept, as a graph of tokens."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Arcs(NamedTuple):
    """Each is one token, and they are sorted by their target."""

    source: np.ndarray
    target: np.ndarray
    token: np.ndarray
    emission_score: np.ndarray
    """The HMM's log likelihood of the arc's frames, transitions included, before any weight."""
    lm_score: np.ndarray
    """A log probability. That of a listed word is spread over its letters and the token after it."""
    is_unlisted: np.ndarray
    """Whether the token is a letter of a word that the lexicon does not spell."""

    def take(self, arcs: np.ndarray) -> "Arcs":
        return Arcs(*(column[arcs] for column in self))


@dataclass(frozen=True, eq=False)
class Lattice:
    """Paths run from node 0 to the last node, and from `<s>` to `</s>`. An arc leads to a higher node."""

    arcs: Arcs
    frame: np.ndarray
    """For each node. It never falls."""
    vocabulary: tuple[str, ...]
    lm_weight: float
    bonus: float

    @classmethod
    def of(
        cls, arcs: Arcs, frame: np.ndarray, vocabulary: tuple[str, ...], lm_weight: float, bonus: float
    ) -> "Lattice":
        """Without the nodes that no arc touches."""
        is_used = np.zeros(len(frame), bool)
        is_used[arcs.source] = is_used[arcs.target] = True
        number = is_used.cumsum(dtype=np.int32) - 1
        arcs = Arcs(number[arcs.source], number[arcs.target], *(column.copy() for column in arcs[2:]))
        return cls(arcs, frame[is_used].astype(np.int32), vocabulary, lm_weight, bonus)

    @cached_property
    def values(self) -> np.ndarray:
        """What each arc adds to a path, in the LM's units."""
        return self.arcs.emission_score / self.lm_weight + self.arcs.lm_score + self.bonus
