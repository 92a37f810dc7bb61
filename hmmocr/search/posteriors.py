"""How much of a lattice's probability agrees with each part of one path."""

import math

import numpy as np

from hmmocr.hmm.trellis import log_add
from hmmocr.kernels import inlined, kernel, lean_kernel, widened
from hmmocr.lattice import Arcs, Lattice
from hmmocr.lm.automaton import END_ID, first_at_least

SHARPNESS = 0.8  # of path values; neighbouring frames are not the independent evidence that HMMs take them for
NEAR_FRAMES = 8  # tokens whose ends lie so close may be the same piece of writing


def arc_posteriors(lattice: Lattice, sharpness: float = SHARPNESS) -> np.ndarray:
    """By forward-backward."""
    return _arc_posteriors(lattice.arcs, sharpness * lattice.values, len(lattice.frame))


def agreement(lattice: Lattice, path: Arcs, words: np.ndarray, space: int) -> tuple[np.ndarray, np.ndarray]:
    """The posterior of each token of `path` at its middle frame, and of each word with a gap at both ends.

    `words` is [n_words, 2]: where each begins and ends in the path.
    """
    of_tokens, of_words = np.zeros(len(path.token)), np.zeros(len(words))
    posteriors = arc_posteriors(lattice)
    middles = (lattice.frame[path.source] + lattice.frame[path.target] - 1) // 2
    _token_posteriors(lattice.arcs, lattice.frame, posteriors, path.token, middles, of_tokens)
    is_gap, scratch = (lattice.arcs.token == space) | (lattice.arcs.token <= END_ID), np.zeros((4, len(lattice.frame)))
    _word_posteriors(lattice.arcs, lattice.frame, posteriors, path, words, is_gap, scratch, of_words)
    return of_tokens.clip(0, 1), of_words.clip(0, 1)


@kernel
def _arc_posteriors(arcs: Arcs, values: np.ndarray, n_nodes: int) -> np.ndarray:
    alpha, through = np.full(n_nodes, -math.inf), np.zeros(n_nodes)
    alpha[0], through[-1] = 0, 1
    for arc in range(len(values)):
        alpha[arcs.target[arc]] = log_add(alpha[arcs.target[arc]], alpha[arcs.source[arc]] + values[arc])
    posteriors = np.zeros(len(values))
    for arc in range(len(values) - 1, -1, -1):
        source, target = arcs.source[arc], arcs.target[arc]
        if alpha[source] > -math.inf:
            posteriors[arc] = through[target] * math.exp(alpha[source] + values[arc] - alpha[target])
            through[source] += posteriors[arc]
    return posteriors


@lean_kernel
def _token_posteriors(
    arcs: Arcs, frame: np.ndarray, posteriors: np.ndarray, tokens: np.ndarray, middles: np.ndarray, out: np.ndarray
) -> None:
    for arc in range(len(posteriors)):
        place = first_at_least(middles, 0, len(middles), widened(frame[arcs.source[arc]]))
        while place < len(middles) and middles[place] < frame[arcs.target[arc]]:
            out[place] += posteriors[arc] * (arcs.token[arc] == tokens[place])
            place += 1


@lean_kernel
def _word_posteriors(
    arcs: Arcs,
    frame: np.ndarray,
    posteriors: np.ndarray,
    path: Arcs,
    words: np.ndarray,
    is_gap: np.ndarray,
    zeros: np.ndarray,
    out: np.ndarray,
) -> None:
    """Pour the posterior of the gaps before a word through the arcs that spell it, and on into a gap."""
    through, into_gap, arriving = zeros[2], zeros[3], zeros  # the first two rows take turns
    for arc in range(len(posteriors)):
        through[arcs.source[arc]] += posteriors[arc]
        into_gap[arcs.source[arc]] += posteriors[arc] * is_gap[arc]
    for word in range(len(words)):
        first, end = words[word, 0], words[word, 1]
        near_before = 0, 0
        for place in range(first - 1, end):
            at = frame[path.source[first]] if place < first else frame[path.target[place]]
            near = _arcs_near(arcs, frame, at)
            now, before = arriving[place & 1], arriving[~place & 1]
            for arc in range(*near):
                source, token = arcs.source[arc], arcs.token[arc]
                if place < first:
                    now[arcs.target[arc]] += posteriors[arc] * is_gap[arc]
                elif token == path.token[place] and before[source] > 0:
                    now[arcs.target[arc]] += before[source] / through[source] * posteriors[arc]
            for arc in range(*near_before):
                before[arcs.target[arc]] = 0
            near_before = near
        for arc in range(*near_before):
            node, last = arcs.target[arc], arriving[(end - 1) & 1]
            if last[node] > 0:
                out[word] += last[node] / through[node] * into_gap[node]
                last[node] = 0


@inlined
def _arcs_near(arcs: Arcs, frame: np.ndarray, at: int) -> tuple[int, int]:
    """The range of the arcs that end near a frame."""
    low = first_at_least(frame, 0, len(frame), at - NEAR_FRAMES)
    high = first_at_least(frame, low, len(frame), at + NEAR_FRAMES + 1)
    return first_at_least(arcs.target, 0, len(arcs.target), low), first_at_least(arcs.target, 0, len(arcs.target), high)
