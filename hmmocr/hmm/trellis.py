"""Viterbi and forward-backward on a `Graph`, in the log domain.

`scores[frame, column]` holds emission log likelihoods. Both algorithms are exact unless given a beam, which
drops the states that lie that far under a frame's best. A beam that loses every path is lifted.
"""

import math
from typing import NamedTuple

import numpy as np

from hmmocr.hmm.graph import Graph
from hmmocr.kernels import inlined, kernel, widened

MAX_TOKENS = 1000  # of a text to align, which needs memory in the square of its length
NEGLIGIBLE = -20.0  # the log of a share that lies far under the precision of float32 scores


class BestPath(NamedTuple):
    log_likelihood: float
    states: np.ndarray
    """[n_frames]. States of the graph, not columns."""


class Posteriors(NamedTuple):
    log_likelihood: float
    occupancy: np.ndarray
    """[n_frames, n_columns]. Each row sums to one."""
    arc_counts: np.ndarray
    """[n_arcs]. How often each arc is expected to be taken."""


def viterbi(graph: Graph, scores: np.ndarray, *, beam: float = math.inf) -> BestPath | None:
    """The best path through all frames, or None if the graph has no path of that length."""
    scores = _checked(graph, scores)
    states = np.empty(len(scores), np.int32)
    for width in dict.fromkeys([beam, math.inf]):
        if len(scores) and (total := _viterbi(graph, scores, width, states)) > -math.inf:
            return BestPath(total, states)
    return None


def forward_backward(graph: Graph, scores: np.ndarray, *, beam: float = math.inf) -> Posteriors | None:
    """The sum over all paths and their posteriors, or None if the graph has no path of that length."""
    scores = _checked(graph, scores)
    alpha, floors = np.empty((len(scores), len(graph.column))), np.empty(len(scores))
    for width in dict.fromkeys([beam, math.inf]):
        if len(scores) and (total := _forward(graph, scores, width, alpha, floors)) > -math.inf:
            out = Posteriors(total, np.zeros_like(scores), np.zeros(len(graph.target)))
            _backward(graph, scores, alpha, floors, math.exp(max(NEGLIGIBLE, -beam - 3)), out)
            return out
    return None


def forward_values(graph: Graph, scores: np.ndarray) -> np.ndarray:
    """[n_frames, n_states]: the log likelihood of the frames so far, for the paths that are in that state."""
    alpha = np.empty((len(scores), len(graph.column)))
    _forward(graph, _checked(graph, scores), math.inf, alpha, np.empty(len(scores)))
    return alpha


def _checked(graph: Graph, scores: np.ndarray) -> np.ndarray:
    if scores.ndim != 2 or scores.shape[1] <= graph.column.max():
        raise ValueError(f"Scores of shape {scores.shape} lack the graph's column {graph.column.max()}.")
    return np.ascontiguousarray(scores, np.float32)


@inlined
def log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + math.log(1 + math.exp(low - high)) if low > high + NEGLIGIBLE else high


@kernel
def _viterbi(graph: Graph, scores: np.ndarray, beam: float, path: np.ndarray) -> float:
    first_arc, targets, weights, columns, initial, final = graph
    n_frames, n_states = len(scores), len(columns)
    came_from = np.empty((n_frames, n_states), np.int32)
    arriving, reached = initial.copy(), np.empty(n_states)
    low, high, best = 0, n_states, 0.0  # the states that are alive: under a beam, a narrow band of a chain
    for frame in range(n_frames):
        if frame:
            start, end, low, high = low, high, n_states, 0
            for source in range(start, end):
                before = reached[source]
                if before > best - beam:
                    for arc in range(np.uint64(first_arc[source]), np.uint64(first_arc[source + 1])):
                        value, target = before + weights[arc], np.uint64(targets[arc])
                        low, high = min(low, widened(target)), max(high, widened(target) + 1)
                        if value > arriving[target]:
                            arriving[target], came_from[frame, target] = value, source
        best = -math.inf
        for state in range(np.uint64(low), np.uint64(high)):
            reached[state], arriving[state] = arriving[state] + scores[frame, np.uint64(columns[state])], -math.inf
            best = max(best, reached[state])
    total = -math.inf
    for last in range(low, high):
        if reached[last] + final[last] > total:
            total, path[-1] = reached[last] + final[last], last
    if total > -math.inf:
        for frame in range(n_frames - 1, 0, -1):
            path[frame - 1] = came_from[frame, path[frame]]
    return total


@kernel
def _forward(graph: Graph, scores: np.ndarray, beam: float, alpha: np.ndarray, floors: np.ndarray) -> float:
    """Fill `alpha`. A step into a frame counts only if, with its emission, it ends above that frame's floor."""
    first_arc, targets, weights, columns, initial, final = graph
    n_frames, n_states = alpha.shape
    emitted = np.empty(n_states)
    for state in range(n_states):
        alpha[0, state] = initial[state] + scores[0, columns[state]]
    for frame in range(1, n_frames):
        best = 0
        for state in range(n_states):
            alpha[frame, state], emitted[state] = -math.inf, scores[frame, columns[state]]
            best = state if alpha[frame - 1, state] > alpha[frame - 1, best] else best
        floor = -math.inf
        for onward in range(first_arc[best], first_arc[best + 1]):
            floor = max(floor, alpha[frame - 1, best] + weights[onward] + emitted[targets[onward]] - beam)
        for state in range(n_states):
            before = alpha[frame - 1, state]
            if before > -math.inf:
                for arc in range(np.uint64(first_arc[state]), np.uint64(first_arc[state + 1])):
                    target = np.uint64(targets[arc])
                    value = before + weights[arc] + emitted[target]
                    if value > floor:
                        alpha[frame, target] = log_add(alpha[frame, target], value)
        floors[frame] = floor
    total = -math.inf
    for state in range(n_states):
        total = log_add(total, alpha[-1, state] + final[state])
    return total


@kernel
def _backward(
    graph: Graph, scores: np.ndarray, alpha: np.ndarray, floors: np.ndarray, least: float, out: Posteriors
) -> None:
    """Hand each state's posterior back along its arcs, in proportion to what they brought it.

    Working on posteriors rather than on beta needs no logarithm, and skips the many states under `least`.
    """
    first_arc, targets, weights, columns, _, final = graph
    total, occupancy, arc_counts = out
    n_frames, n_states = alpha.shape
    posteriors = np.empty((2, n_states))
    for frame in range(n_frames - 1, -1, -1):
        now, after = frame % 2, 1 - frame % 2
        for state in range(n_states):
            here, posterior = alpha[frame, state], 0.0
            if frame == n_frames - 1:
                posterior = math.exp(here + final[state] - total)
            elif here > -math.inf:
                for arc in range(np.uint64(first_arc[state]), np.uint64(first_arc[state + 1])):
                    target = np.uint64(targets[arc])
                    if posteriors[after, target] > least:
                        value = here + weights[arc] + scores[frame + 1, columns[target]]
                        if value > floors[frame + 1]:
                            taken = posteriors[after, target] * math.exp(value - alpha[frame + 1, target])
                            arc_counts[arc] += taken
                            posterior += taken
            posteriors[now, state] = posterior
            if posterior > least:
                occupancy[frame, columns[state]] += posterior
