"""A back-off n-gram model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from hmmocr.lm.automaton import END_ID, ROOT, START_ID, UNKNOWN_ID, Automaton, link, step_each, walk
from hmmocr.soundness import are_logs, is_array, lie_within
from hmmocr.text.tokens import END, START, UNKNOWN

RESERVED = (START, END, UNKNOWN)
MAX_ORDER = 12


@dataclass(frozen=True, eq=False)
class NGram:
    """The arrays have one entry a node, as in `Automaton`. Logarithms are natural."""

    vocabulary: tuple[str, ...]
    """Begins with `RESERVED`."""
    prefix: np.ndarray
    token: np.ndarray
    log_prob: np.ndarray
    log_backoff: np.ndarray

    @property
    def tokens(self) -> tuple[str, ...]:
        """The vocabulary without `RESERVED`."""
        return self.vocabulary[len(RESERVED) :]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.vocabulary)}

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes of each order, from the unigrams up."""
        starts = [1]
        while starts[-1] < len(self.prefix):
            starts.append(int(np.searchsorted(self.prefix, np.int32(starts[-1]))))
        return [slice(*ends) for ends in pairwise(starts)]

    @property
    def order(self) -> int:
        return len(self.levels)

    @cached_property
    def automaton(self) -> Automaton:
        n_nodes = len(self.prefix)
        first_arc = np.bincount(self.prefix + 1, minlength=n_nodes + 1).cumsum(dtype=np.int32)
        lm = Automaton(first_arc, self.token, self.log_prob, self.log_backoff, *np.empty((2, n_nodes), np.int32))
        link(lm, self.prefix)
        return lm

    def is_sound(self) -> bool:
        n_nodes, n_tokens = self.prefix.size, len(self.vocabulary)
        return (
            self.vocabulary[: len(RESERVED)] == RESERVED
            and all(self.vocabulary)
            and all(is_array(own, np.int32, n_nodes) for own in (self.prefix, self.token))
            and are_logs(self.log_prob, n_nodes)
            and are_logs(self.log_backoff, n_nodes)
            and self.prefix[: n_tokens + 1].tolist() == [-1] + [ROOT] * n_tokens
            and np.array_equal(self.token[1 : n_tokens + 1], np.arange(n_tokens))
            and lie_within(self.token, 0, n_tokens - 1)
            and bool(
                (self.prefix < np.arange(n_nodes)).all() and (np.diff(pair_keys(self.prefix, self.token)) > 0).all()
            )
        )

    def steps(self, states: np.ndarray, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log probability of each token after its state, and the next states."""
        states, log_probs = np.array(states, np.int32), np.empty(len(states))
        step_each(self.automaton, states, np.ascontiguousarray(tokens, np.int32), log_probs)
        return log_probs, states

    def shorter_log_probs(self, nodes: slice) -> np.ndarray:
        """What the tokens of these n-grams would get without the oldest token of their history."""
        return self.steps(self.automaton.shorter[self.prefix[nodes]], self.token[nodes])[0]

    def own_probs(self) -> np.ndarray:
        """What each n-gram adds to the probability that backing off would give it."""
        own, longer = np.exp(self.log_prob, dtype=np.float64), slice(self.levels[0].stop, None)
        own[longer] -= np.exp(self.log_backoff[self.prefix[longer]] + self.shorter_log_probs(longer))
        return own

    def encode(self, lines: Iterable[Iterable[str]]) -> np.ndarray:
        """The tokens' numbers, with `</s>` after each line."""
        return np.fromiter((self.ids.get(token, UNKNOWN_ID) for line in lines for token in (*line, END)), np.int32)

    def log_probs(self, text: np.ndarray) -> np.ndarray:
        """For each token of an encoded text."""
        log_probs = np.empty(len(text))
        walk(self.automaton, 1 + START_ID, text, log_probs)
        return log_probs

    def score(self, tokens: Iterable[str]) -> float:
        """The log probability of a whole line, its end included."""
        return float(self.log_probs(self.encode([tokens])).sum())

    def state_after(self, tokens: Sequence[str]) -> int:
        """The history of these tokens, with nothing known before them."""
        text = self.encode([tokens])
        return walk(self.automaton, ROOT, text[text != END_ID], np.empty(len(tokens)))

    def covering(self, tokens: Iterable[str]) -> "NGram":
        """The same model, in which those of `tokens` that it lacks share the unigram mass of `<unk>`."""
        new = [token for token in dict.fromkeys(tokens) if token not in self.ids]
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

    def reordered(self, tokens: Sequence[str]) -> "NGram":
        """The same model, with its tokens numbered in this order."""
        if tuple(tokens) == self.tokens:
            return self
        vocabulary = (*RESERVED, *tokens)
        token = np.argsort([self.ids[token] for token in vocabulary]).astype(np.int32)[self.token]
        prefix, order, moved_to = self.prefix.copy(), *np.zeros((2, len(token)), np.int32)
        for level in self.levels:
            prefix[level] = moved_to[prefix[level]]
            order[level] = level.start + np.argsort(pair_keys(prefix[level], token[level]))
            moved_to[order[level]] = np.arange(level.start, level.stop)
        return NGram(vocabulary, *(column[order] for column in (prefix, token, self.log_prob, self.log_backoff)))

    def normalize(self) -> None:
        """Set the back-off weights, in place, so that each history's probabilities sum to one."""
        self.log_backoff[:] = 0
        for histories, level in pairwise(self.levels):
            history, n_histories = self.prefix[level] - histories.start, histories.stop - histories.start
            left, left_below = (
                (1 - np.bincount(history, np.exp(log_probs, dtype=np.float64), n_histories)).clip(min=1e-7)
                for log_probs in (self.log_prob[level], self.shorter_log_probs(level))
            )
            self.log_backoff[histories] = np.log(left / left_below)


def pair_keys(prefix: np.ndarray, token: np.ndarray) -> np.ndarray:
    """Numbers that sort as the nodes do."""
    return prefix.astype(np.int64) << 32 | token


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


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
        np.concatenate([[-1], *prefix], dtype=np.int32),
        np.concatenate([[0], *token], dtype=np.int32),
        np.concatenate([[0], *log_prob], dtype=np.float32),
        np.concatenate([[0], *log_backoff], dtype=np.float32),
    )
