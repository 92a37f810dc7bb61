"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998), counted by sorting."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmmocr.lm.ngram import END_ID, RESERVED, START_ID, NGram, from_levels

FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


class _Level(NamedTuple):
    """The distinct n-grams of one order. `prefix` and `suffix` index the order below."""

    prefix: np.ndarray
    token: np.ndarray
    suffix: np.ndarray
    seen: np.ndarray


def estimate(sentences: Iterable[Sequence[str]], *, order: int, vocabulary: Iterable[str] = ()) -> NGram:
    """Estimate a model of the tokens in `sentences` and `vocabulary`. Order 0 makes all equally likely."""
    ids = {token: index for index, token in enumerate(dict.fromkeys([*RESERVED, *vocabulary]))}

    def numbered() -> Iterator[int]:
        for sentence in sentences:
            yield START_ID
            yield from (ids.setdefault(token, len(ids)) for token in sentence)
            yield END_ID

    text = np.fromiter(numbered(), np.int32)
    levels = _count(text if order else text[:0], len(ids), order)
    prefixes, log_probs, log_backoffs = [], [], []
    below, first_below, first = np.array([1 / (len(ids) - 1)]), 0, 1
    for level, above in zip(levels, [*levels[1:], None], strict=True):
        below, backoff = _interpolate(level, _adjusted_counts(level, above), below)
        prefixes.append(first_below + level.prefix)
        log_probs.append(np.log(below))
        log_backoffs.append(np.log(backoff))
        first_below, first = first, first + len(below)
    log_probs[0][START_ID] = -np.inf
    tokens = [level.token for level in levels]
    return from_levels(list(ids), prefixes, tokens, log_probs, [*log_backoffs[1:], np.zeros(len(below))])


def _count(text: np.ndarray, n_tokens: int, order: int) -> list[_Level]:
    root = np.zeros(n_tokens, np.int64)
    levels = [_Level(root, np.arange(n_tokens), root, np.bincount(text, minlength=n_tokens))]
    levels[0].seen[START_ID] = 0
    ending_here = text  # the n-gram of the last order that ends at each place, or -1
    for _ in range(1, order):
        ends = 1 + np.flatnonzero((ending_here[:-1] >= 0) & (text[1:] != START_ID))
        if not len(ends):
            break
        keys = ending_here[ends - 1].astype(np.int64) * n_tokens + text[ends]
        keys, example, inverse, count = np.unique(keys, True, True, True)
        levels.append(_Level(keys // n_tokens, keys % n_tokens, ending_here[ends[example]], count))
        ending_here = np.full(len(text), -1, np.int32)
        ending_here[ends] = inverse
    return levels


def _adjusted_counts(level: _Level, above: _Level | None) -> np.ndarray:
    """The number of distinct tokens seen before each n-gram, or its plain count if nothing can be."""
    if above is None:
        return level.seen
    n_before = np.bincount(above.suffix, minlength=len(level.seen))
    return np.where(n_before > 0, n_before, level.seen)


def _discounts(counts: np.ndarray) -> np.ndarray:
    """What is taken from counts of 0, 1, 2 and more."""
    n = np.bincount(counts.clip(max=5), minlength=6)[1:5]
    if not n[:3].all():
        return FALLBACK_DISCOUNTS
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    return np.concatenate([[0], discounts]) if (discounts > 0).all() else FALLBACK_DISCOUNTS


def _interpolate(level: _Level, counts: np.ndarray, below: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each n-gram, and the back-off weight of each history."""
    taken = _discounts(counts)[counts.clip(max=3)]
    totals = np.bincount(level.prefix, counts, len(below))
    backoff = np.where(totals > 0, np.bincount(level.prefix, taken, len(below)) / totals.clip(min=1), 1)
    own = (counts - taken) / totals.clip(min=1)[level.prefix]
    return own + backoff[level.prefix] * below[level.suffix], backoff
