"""Entropy pruning (Stolcke 1998)."""

import numpy as np

from hmmocr.lm.automaton import END_ID, START_ID
from hmmocr.lm.ngram import NGram


def prune(lm: NGram, threshold: float) -> NGram:
    """Drop each n-gram whose loss alone would raise the perplexity by less than this share. Unigrams stay."""
    history_prob = np.exp(lm.log_prob, dtype=np.float64)
    history_prob[1 + START_ID] = history_prob[1 + END_ID]
    kept = np.ones(len(lm.token), bool)
    for level in lm.levels[1:]:
        before = history_prob[lm.prefix[level]]
        kept[level] = before * _entropy_lost(lm, level) >= np.log1p(threshold)
        history_prob[level] *= before
    for level in lm.levels[:0:-1]:
        kept[lm.prefix[level][kept[level]]] = True
    prefix = (kept.cumsum(dtype=np.int32) - 1)[lm.prefix[kept]]
    prefix[0] = -1
    pruned = NGram(lm.vocabulary, prefix, lm.token[kept], lm.log_prob[kept], np.zeros(len(prefix), np.float32))
    pruned.normalize()
    return pruned


def _entropy_lost(lm: NGram, level: slice) -> np.ndarray:
    """Given its history, the relative entropy between the model with and without each n-gram."""
    history, log_prob, log_shorter = lm.prefix[level], lm.log_prob[level], lm.shorter_log_probs(level)
    prob, shorter = np.exp(log_prob, dtype=np.float64), np.exp(log_shorter)
    left, left_below = ((1 - np.bincount(history, own)).clip(min=1e-9)[history] for own in (prob, shorter))
    log_backoff = np.log((left + prob) / (left_below + shorter))
    with np.errstate(invalid="ignore"):  # a forbidden n-gram stays forbidden
        lost = prob * (log_prob - log_shorter - log_backoff) + left * (np.log(left / left_below) - log_backoff)
    return np.nan_to_num(lost, nan=np.inf)
