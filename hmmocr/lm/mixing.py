"""Linear interpolation of n-gram models into one back-off model."""

from collections.abc import Sequence

import numpy as np

from hmmocr.lm.automaton import END_ID, ROOT, UNKNOWN_ID
from hmmocr.lm.ngram import NGram, from_levels, pair_keys, split_keys

EM_STEPS = 50


def interpolate(models: Sequence[NGram], weights: Sequence[float]) -> NGram:
    """Exact for every n-gram that any model lists; the others back off. A model gives nothing to tokens it lacks."""
    vocabulary = tuple(dict.fromkeys(token for model in models for token in model.vocabulary))
    ids = {token: index for index, token in enumerate(vocabulary)}
    shared_ids = [np.array([ids[token] for token in model.vocabulary]) for model in models]
    own_ids = [np.array([model.ids.get(token, UNKNOWN_ID) for token in vocabulary]) for model in models]
    shared_nodes = [np.zeros(len(model.token), np.int32) for model in models]
    states, first_below, first = np.full((len(models), 1), ROOT), 0, 1
    levels = []
    for depth in range(max(model.order for model in models)):
        listed = [
            (nodes[level], pair_keys(nodes[model.prefix[level]], shared[model.token[level]]))
            for model, nodes, shared in zip(models, shared_nodes, shared_ids, strict=True)
            for level in model.levels[depth : depth + 1]
        ]
        keys, places = np.unique(np.concatenate([own for _, own in listed]), return_inverse=True)
        for nodes, _ in listed:
            nodes[:], places = first + places[: len(nodes)], places[len(nodes) :]
        prefix, token = split_keys(keys)
        probs, states = np.zeros(len(keys)), states[:, prefix - first_below]
        for model, weight, own, state in zip(models, weights, own_ids, states, strict=True):
            log_probs, state[:] = model.steps(state, own[token])
            probs += weight * np.exp(log_probs) * ((own[token] != UNKNOWN_ID) | (token == UNKNOWN_ID))
        with np.errstate(divide="ignore"):
            levels.append((prefix, token, np.log(probs), np.zeros(len(keys), np.float32)))
        first_below, first = first, first + len(keys)
    mixed = from_levels(vocabulary, *zip(*levels, strict=True))
    mixed.normalize()
    return mixed


def best_weights(models: Sequence[NGram], lines: Sequence[Sequence[str]]) -> list[float]:
    """The weights that make held-out lines likeliest, by EM. Each model starts with one token to its credit."""
    texts = [model.encode(lines) for model in models]
    probs = np.array([np.exp(m.log_probs(text)) * (text != UNKNOWN_ID) for m, text in zip(models, texts, strict=True)])
    probs = probs[:, probs.any(0)]
    weights = np.full(len(models), 1 / len(models))
    for _ in range(EM_STEPS):
        weights = 1 + weights * (probs / (weights @ probs)).sum(1)
        weights /= weights.sum()
    return weights.tolist()


def perplexity(model: NGram, lines: Sequence[Sequence[str]]) -> tuple[float, float]:
    """That of the known tokens and the lines' ends, and the share of the tokens that are unknown."""
    text = model.encode(lines)
    known = text != UNKNOWN_ID
    return float(np.exp(-model.log_probs(text)[known].mean())), float((~known).sum() / (text != END_ID).sum())
