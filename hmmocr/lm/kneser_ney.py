"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998), counted by sorting."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np

from hmmocr.lm.automaton import END_ID, START_ID, UNKNOWN_ID
from hmmocr.lm.ngram import RESERVED, NGram, from_levels, pair_keys, split_keys

FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])
BLOCK_TOKENS = 1 << 20


class _Level(NamedTuple):
    """The distinct n-grams of one order. `prefix` and `suffix` index the order below."""

    prefix: np.ndarray
    token: np.ndarray
    suffix: np.ndarray
    seen: np.ndarray


def estimate(
    sentences: Iterable[Iterable[str]], *, order: int, vocabulary: Iterable[str] = (), max_tokens: int | None = None
) -> NGram:
    """Estimate a model of the tokens in `sentences` and `vocabulary`. Order 0 makes all equally likely.

    Beyond the `max_tokens` most frequent, tokens count as `<unk>`.
    """
    text, ids = _number(sentences, vocabulary)
    if max_tokens is not None:
        text, ids = _keep_frequent(text, ids, max_tokens)
    levels = _count(text if order else text[:0], len(ids), order)
    del text
    prefixes, log_probs, log_backoffs = [], [], []
    below, first_below, first = np.array([1 / (len(ids) - 1)]), 0, 1
    for level, above in zip(levels, [*levels[1:], None], strict=True):
        below, backoff = _interpolate(level, _adjusted_counts(level, above), below)
        prefixes.append(first_below + level.prefix)
        log_probs.append(np.log(below).astype(np.float32))
        log_backoffs.append(np.log(backoff).astype(np.float32))
        first_below, first = first, first + len(below)
    log_probs[0][START_ID] = -np.inf
    tokens = [level.token for level in levels]
    return from_levels(ids, prefixes, tokens, log_probs, [*log_backoffs[1:], np.zeros(len(below))])


def _number(sentences: Iterable[Iterable[str]], vocabulary: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    given = {token: index for index, token in enumerate(dict.fromkeys([*RESERVED, *vocabulary]))}
    ids = defaultdict(count(len(given)).__next__, given)
    text = array("i")
    for sentence in sentences:
        text.append(START_ID)
        text.extend(map(ids.__getitem__, sentence))
        text.append(END_ID)
    return np.asarray(text), list(ids)


def _keep_frequent(text: np.ndarray, vocabulary: list[str], max_tokens: int) -> tuple[np.ndarray, list[str]]:
    counts = np.bincount(text, minlength=len(vocabulary))
    counts[: len(RESERVED)] = len(text)
    kept = np.sort(np.argsort(-counts, kind="stable")[: len(RESERVED) + max_tokens])
    renumbered = np.full(len(vocabulary), UNKNOWN_ID, np.int32)
    renumbered[kept] = np.arange(len(kept))
    return renumbered[text], [vocabulary[token] for token in kept]


def _count(text: np.ndarray, n_tokens: int, order: int) -> list[_Level]:
    root = np.zeros(n_tokens, np.int32)
    levels = [_Level(root, np.arange(n_tokens), root, np.bincount(text, minlength=n_tokens))]
    levels[0].seen[START_ID] = 0
    ending_here = text
    for _ in range(1, order):
        level, ending_here = _count_longer(text, ending_here)
        if not len(level.token):
            break
        levels.append(level)
    return levels


def _count_longer(text: np.ndarray, ending_here: np.ndarray) -> tuple[_Level, np.ndarray]:
    """From the n-gram that ends at each place, or -1, to the same for the next order.

    The text is sorted in blocks, since sorting takes many times its memory.
    """
    longer, n_listed = np.full(len(text), -1, np.int32), 0
    blocks = []
    for start in range(0, len(text) + 1, BLOCK_TOKENS):
        before, after = ending_here[:-1][start : start + BLOCK_TOKENS], text[1:][start : start + BLOCK_TOKENS]
        ends = start + 1 + np.flatnonzero((before >= 0) & (after != START_ID))
        keys, places = np.unique(pair_keys(ending_here[ends - 1], text[ends]), return_inverse=True)
        suffix = np.empty(len(keys), np.int32)
        suffix[places], longer[ends] = ending_here[ends], n_listed + places
        blocks.append((keys, suffix, np.bincount(places).astype(np.int32)))
        n_listed += len(keys)
    keys, suffixes, counts = map(np.concatenate, zip(*blocks, strict=True))
    del blocks
    keys, places = np.unique(keys, return_inverse=True)
    suffix = np.empty(len(keys), np.int32)
    suffix[places] = suffixes
    level = _Level(*split_keys(keys), suffix, np.bincount(places, counts).astype(np.int32))
    return level, np.append(places, -1).astype(np.int32)[longer]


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
