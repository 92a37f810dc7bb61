"""The best paths through a lattice."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np

from hmmocr.kernels import lean_kernel
from hmmocr.lattice import Arcs, Lattice
from hmmocr.text.tokens import clean

TIE = 1e-6  # favours the longer of two equal prefixes, whatever rounding does


def best_path(lattice: Lattice) -> Arcs:
    """Without the margins."""
    path = np.empty(len(lattice.frame), np.int32)
    length = _best_path(lattice.arcs, lattice.values, np.empty(len(path)), np.empty_like(path), path)
    return lattice.arcs.take(path[1 : length - 1])


def text_of(lattice: Lattice, path: Arcs) -> str:
    return clean("".join(lattice.vocabulary[token] for token in path.token.tolist()))


def best_paths(lattice: Lattice) -> Iterator[tuple[Arcs, float]]:
    """The best path of each sequence of tokens, best first, with how far its value lies under the first's.

    It is A* over prefixes. A prefix holds all the nodes that it reaches, so its many alignments count once.
    """
    arcs, onward = lattice.arcs, np.empty(len(lattice.frame))
    _best_path(arcs, lattice.values, onward, *np.empty((2, len(onward)), np.int32))
    leaving = defaultdict(list)
    for arc, (source, *rest) in enumerate(zip(*(own.tolist() for own in (*arcs[:3], lattice.values)), strict=True)):
        leaving[source].append((arc, *rest))
    ahead, last, age = onward.tolist(), len(onward) - 1, count()
    queue: list[tuple[float, int, int, dict[int, tuple[float, tuple]]]] = [(0, 0, 0, {0: (0.0, ())})]
    while queue:
        _, _, length, reached = heapq.heappop(queue)
        if last in reached:
            (value, trail), path = reached[last], []
            while trail:
                trail, arc = trail
                path.append(arc)
            yield arcs.take(np.array(path[-2:0:-1], np.intp)), min(0.0, value - ahead[0])
            continue
        by_token: dict[int, dict[int, tuple[float, tuple]]] = defaultdict(dict)
        for node, (value, trail) in reached.items():
            for arc, target, token, gain in leaving[node]:
                if value + gain > by_token[token].get(target, (-math.inf,))[0]:
                    by_token[token][target] = value + gain, (trail, arc)
        for nodes in filter(None, by_token.values()):
            promise = max(value + ahead[node] for node, (value, _) in nodes.items())
            heapq.heappush(queue, (-promise - TIE * length, next(age), length + 1, nodes))


@lean_kernel
def _best_path(arcs: Arcs, values: np.ndarray, onward: np.ndarray, best_arc: np.ndarray, path: np.ndarray) -> int:
    """Fill in each node's best value from there to the end, and the best path. Returns its length."""
    for node in range(len(onward)):
        onward[node] = 0 if node == len(onward) - 1 else -math.inf
    for arc in range(len(values) - 1, -1, -1):
        if values[arc] + onward[arcs.target[arc]] > onward[arcs.source[arc]]:
            onward[arcs.source[arc]], best_arc[arcs.source[arc]] = values[arc] + onward[arcs.target[arc]], arc
    node, length = 0, 0
    while node != len(onward) - 1:
        path[length], node, length = best_arc[node], arcs.target[best_arc[node]], length + 1
    return length
