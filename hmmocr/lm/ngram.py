"""An n-gram model as a back-off automaton in sorted arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmmocr.text.tokens import END, START, UNKNOWN

RESERVED = (START, END, UNKNOWN)
START_ID, END_ID, UNKNOWN_ID = range(3)
ROOT = 0
MAX_ORDER = 12


class Automaton(NamedTuple):
    """Node 0 is the empty history. Any other node is an n-gram: both a history, and the arc from its prefix.

    Nodes are sorted by prefix and then by token, so node 1 + t is the unigram of token t.
    """

    first_arc: np.ndarray
    """[n_nodes + 1]. The n-grams that extend node h are the nodes `first_arc[h]:first_arc[h + 1]`."""
    token: np.ndarray
    log_prob: np.ndarray
    log_backoff: np.ndarray
    shorter: np.ndarray
    """The history to back off to: the longest suffix that is a node."""
    next_state: np.ndarray
    """The history after the arc. It is never the root, so a state tells which token led to it."""


@dataclass(frozen=True, eq=False)
class NGram:
    """The arrays have one entry a node, as in `Automaton`. Logarithms are natural."""

    vocabulary: tuple[str, ...]
    """Begins with `RESERVED`."""
    prefix: np.ndarray
    token: np.ndarray
    log_prob: np.ndarray
    log_backoff: np.ndarray

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes of each order, from the unigrams up."""
        levels, start = [], 1
        while start < len(self.prefix):
            levels.append(slice(start, int(np.searchsorted(self.prefix, start))))
            start = levels[-1].stop
        return levels

    @property
    def order(self) -> int:
        return len(self.levels)

    @cached_property
    def automaton(self) -> Automaton:
        n_nodes = len(self.prefix)
        first_arc = np.searchsorted(self.prefix, np.arange(n_nodes + 1)).astype(np.int32)
        shorter, next_state = np.zeros(n_nodes, np.int32), np.arange(n_nodes, dtype=np.int32)
        is_history = (np.diff(first_arc) > 0) | (self.log_backoff != 0)
        for level in self.levels[1:]:
            history, found = self.prefix[level].copy(), shorter[level]
            while len(lost := np.flatnonzero(found <= ROOT)):  # more than once only in a pruned model
                history[lost] = shorter[history[lost]]
                found[lost] = self._find(history[lost], self.token[level][lost])
            next_state[level] = np.where(is_history[level], next_state[level], next_state[found])
        return Automaton(first_arc, self.token, self.log_prob, self.log_backoff, shorter, next_state)

    def step(self, state: int, token: int) -> tuple[float, int]:
        """The log probability of a token after a state, and the next state."""
        lm, log_backoff = self.automaton, 0.0
        while (arc := int(self._find(np.array(state), np.array(token)))) < 0:
            log_backoff, state = log_backoff + float(lm.log_backoff[state]), lm.shorter[state]
        return log_backoff + float(lm.log_prob[arc]), int(lm.next_state[arc])

    def score(self, tokens: Iterable[str]) -> float:
        """The log probability of a whole line, its end included."""
        ids = {token: index for index, token in enumerate(self.vocabulary)}
        total, state = 0.0, 1 + START_ID
        for token in (*tokens, END):
            log_prob, state = self.step(state, ids.get(token, UNKNOWN_ID))
            total += log_prob
        return total

    def covering(self, tokens: Sequence[str]) -> "NGram":
        """The same model, in which those of `tokens` that it lacks share the unigram mass of `<unk>`."""
        known = set(self.vocabulary)
        new = [token for token in tokens if token not in known]
        if not new:
            return self
        size, at = len(self.vocabulary), self.levels[0].stop
        log_prob = self.log_prob.copy()
        log_prob[1 + UNKNOWN_ID] -= np.log(len(new) + 1)
        return NGram(
            (*self.vocabulary, *new),
            np.insert(np.where(self.prefix < at, self.prefix, self.prefix + len(new)), at, [ROOT] * len(new)),
            np.insert(self.token, at, range(size, size + len(new))),
            np.insert(log_prob, at, [log_prob[1 + UNKNOWN_ID]] * len(new)),
            np.insert(self.log_backoff, at, [0] * len(new)),
        )

    @cached_property
    def _keys(self) -> np.ndarray:
        return self.prefix.astype(np.int64) * len(self.vocabulary) + self.token

    def _find(self, history: np.ndarray, token: np.ndarray) -> np.ndarray:
        """The node that extends each history by its token, or -1."""
        keys = history.astype(np.int64) * len(self.vocabulary) + token
        nodes = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[nodes] == keys, nodes, -1)


def from_levels(
    vocabulary: Sequence[str],
    prefix: Sequence[np.ndarray],
    token: Sequence[np.ndarray],
    log_prob: Sequence[np.ndarray],
    log_backoff: Sequence[np.ndarray],
) -> NGram:
    """Join the sorted n-grams of each order under a root."""
    return NGram(
        tuple(vocabulary),
        np.concatenate([[-1], *prefix]).astype(np.int32),
        np.concatenate([[0], *token]).astype(np.int32),
        np.concatenate([[0], *log_prob]).astype(np.float32),
        np.concatenate([[0], *log_backoff]).astype(np.float32),
    )
