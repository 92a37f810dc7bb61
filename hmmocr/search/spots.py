"""Every string that a lattice may hold between two word boundaries, with its posterior and its place.

This is lexicon-free probabilistic indexing (Vidal, Toselli and Puigcerver 2023). The probability of the paths
is poured through the lattice, and at each node is kept apart by the letters that the word has so far.
"""

from typing import NamedTuple

import numpy as np

from hmmocr.kernels import inlined, lean_kernel, widened
from hmmocr.lattice import Arcs, Lattice
from hmmocr.search.posteriors import arc_posteriors

GAP, LETTER, ALONE = range(3)  # the kinds of token; the last is a string by itself
NONE = -1
MAX_LETTERS = 60
FIRST_FLOOR = 1e-4  # the least probability that is poured on
FLOOR_MARGIN = 10  # since a string gathers its probability from many paths


class Strings(NamedTuple):
    """The likeliest first."""

    tokens: np.ndarray
    """End to end, with `NONE` after each string."""
    posterior: np.ndarray
    frames: np.ndarray
    """[n, 2]"""


class _Trie(NamedTuple):
    parent: np.ndarray
    token: np.ndarray
    first_child: np.ndarray
    sibling: np.ndarray
    last_flow: np.ndarray
    last_spot: np.ndarray


class _Flows(NamedTuple):
    """The probability that reaches a lattice node with a trie node's letters, or that ends a string."""

    string: np.ndarray
    before: np.ndarray
    """For a string's end: the one before it with the same letters."""
    sums: np.ndarray
    """[n, 3]: the probability, and its products with the first and last frames."""


def likely_strings(lattice: Lattice, kinds: np.ndarray, *, sharpness: float, least: float, most: int) -> Strings:
    """The `most` likeliest of those with a posterior of at least `least`. `kinds` has one for each token."""
    arcs, posteriors = lattice.arcs, arc_posteriors(lattice, sharpness)
    through = np.bincount(arcs.source, posteriors, len(lattice.frame))
    room, floor = 8 * len(posteriors) + 4000, FIRST_FLOOR
    while True:
        trie = _Trie(*np.empty((6, room), np.int32))
        flows, spots = (
            _Flows(np.empty(room, np.int32), np.empty(room, np.int32), np.empty((room, 3))) for _ in range(2)
        )
        first_flow = np.zeros(len(through) + 1, np.int32)
        n_spots = _pour(arcs, lattice.frame, posteriors, through, kinds, floor, trie, first_flow, flows, spots)
        if n_spots == NONE:
            room *= 4
            continue
        best = np.argsort(-spots.sums[:n_spots, 0], kind="stable")[:most]
        # An illegible line has a great many unlikely strings, and needs none of them to fill its list.
        enough = max(least, spots.sums[best[-1], 0] if len(best) == most else 0) / FLOOR_MARGIN
        if floor <= enough:
            break
        floor = max(enough, floor / 30)
    best = best[spots.sums[best, 0] >= least]
    tokens, sums = np.empty(len(best) * (MAX_LETTERS + 1), np.int32), spots.sums[best]
    n_tokens = _spell(trie, spots.string[best], tokens)
    return Strings(tokens[:n_tokens], sums[:, 0].clip(max=1), (sums[:, 1:] / sums[:, :1] + 0.5).astype(np.int32))


@lean_kernel
def _pour(
    arcs: Arcs,
    frame: np.ndarray,
    posteriors: np.ndarray,
    through: np.ndarray,
    kinds: np.ndarray,
    least: float,
    trie: _Trie,
    first_flow: np.ndarray,
    flows: _Flows,
    spots: _Flows,
) -> int:
    """Returns the number of spots, or `NONE` if room ran out."""
    trie.first_child[0], trie.last_flow[0] = NONE, NONE
    n_strings, n_flows, n_spots, node = 1, 0, 0, 0
    for arc in range(len(posteriors)):
        source, token, posterior = widened(arcs.source[arc]), widened(arcs.token[arc]), posteriors[arc]
        while node < arcs.target[arc]:
            node += 1
            first_flow[node] = n_flows
        if posterior < least:
            continue
        if max(n_strings, n_flows, n_spots) + first_flow[source + 1] - first_flow[source] + 2 > len(trie.token):
            return NONE
        for flow in range(first_flow[source], first_flow[source + 1]):
            string, mass = widened(flows.string[flow]), flows.sums[flow, 0] * posterior / through[source]
            if mass >= least:
                start = flows.sums[flow, 1] / flows.sums[flow, 0] if string else float(frame[source])
                if kinds[token] == LETTER:
                    string, n_strings = _child(trie, n_strings, string, token)
                    n_flows = _add_flow(trie, flows, n_flows, first_flow[node], string, mass, start)
                elif string:
                    n_spots = _add_spot(trie, spots, n_spots, string, mass, start, float(frame[source]))
        if kinds[token] != LETTER:
            n_flows = _add_flow(trie, flows, n_flows, first_flow[node], 0, posterior, 0.0)
        if kinds[token] == ALONE:
            string, n_strings = _child(trie, n_strings, 0, token)
            n_spots = _add_spot(trie, spots, n_spots, string, posterior, float(frame[source]), float(frame[node]))
    return n_spots


@inlined
def _child(trie: _Trie, n_strings: int, parent: int, token: int) -> tuple[int, int]:
    child = widened(trie.first_child[parent])
    while child != NONE and trie.token[child] != token:
        child = widened(trie.sibling[child])
    if child == NONE:
        child, n_strings = n_strings, n_strings + 1
        trie.parent[child], trie.token[child], trie.sibling[child] = parent, token, trie.first_child[parent]
        trie.first_child[parent], trie.first_child[child] = child, NONE
        trie.last_flow[child], trie.last_spot[child] = NONE, NONE
    return child, n_strings


@inlined
def _add_flow(trie: _Trie, flows: _Flows, n_flows: int, first: int, string: int, mass: float, start: float) -> int:
    flow = widened(trie.last_flow[string])
    if flow < first:
        flow, n_flows = n_flows, n_flows + 1
        trie.last_flow[string], flows.string[flow], flows.sums[flow, 0], flows.sums[flow, 1] = flow, string, 0, 0
    flows.sums[flow, 0] += mass
    flows.sums[flow, 1] += mass * start
    return n_flows


@inlined
def _add_spot(trie: _Trie, spots: _Flows, n_spots: int, string: int, mass: float, start: float, end: float) -> int:
    """It joins an earlier one of the same letters that it overlaps."""
    sums, spot = spots.sums, widened(trie.last_spot[string])
    while spot != NONE and min(end, sums[spot, 2] / sums[spot, 0]) <= max(start, sums[spot, 1] / sums[spot, 0]) + 0.5:
        spot = widened(spots.before[spot]) if start < sums[spot, 1] / sums[spot, 0] else NONE
    if spot == NONE:
        spot, n_spots = n_spots, n_spots + 1
        spots.string[spot], spots.before[spot], trie.last_spot[string] = string, trie.last_spot[string], spot
        sums[spot, 0], sums[spot, 1], sums[spot, 2] = 0, 0, 0
    sums[spot, 0] += mass
    sums[spot, 1] += mass * start
    sums[spot, 2] += mass * end
    return n_spots


@lean_kernel
def _spell(trie: _Trie, strings: np.ndarray, tokens: np.ndarray) -> int:
    """Of a longer string, only the last `MAX_LETTERS`."""
    end = 0
    for last in strings:
        length, string = 0, widened(last)
        while string and length < MAX_LETTERS:
            length, string = length + 1, widened(trie.parent[string])
        string = widened(last)
        for place in range(end + length - 1, end - 1, -1):
            tokens[place], string = trie.token[string], widened(trie.parent[string])
        tokens[end + length], end = NONE, end + length + 1
    return end
