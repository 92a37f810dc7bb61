"""Forward-backward over a batch of score matrices, on the device where they lie."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from types import ModuleType
from typing import Any

import numpy as np

from hmmocr.hmm.graph import Graph
from hmmocr.hmm.trellis import forward_backward

THREADS_PER_LINE = 256


class GraphBatch:
    """One graph for each line, or a single graph for all."""

    def __init__(self, xp: ModuleType, graphs: Sequence[Graph], *, beam: float = np.inf) -> None:
        self.xp, self.graphs, self.beam = xp, graphs, beam
        if xp is not np:
            self.packed = [xp.asarray(array) for array in _pack(graphs)]

    def occupancies(self, scores: Any) -> tuple[Any, Any]:
        """Log likelihoods [lines] and posteriors of float32 `scores[line, frame, column]`.

        A line with no path gets -inf and zeros. A GPU has nothing to gain from the beam, and ignores it.
        """
        xp, (n_lines, n_frames, n_columns) = self.xp, scores.shape
        totals, occupancy = xp.full(n_lines, -np.inf, dtype="float64"), xp.zeros_like(scores)
        graph_of_line = np.arange(n_lines, dtype=np.int32) % len(self.graphs)
        if xp is np:
            for line, graph in enumerate(graph_of_line):
                if found := forward_backward(self.graphs[graph], scores[line], beam=self.beam):
                    totals[line], occupancy[line] = found.log_likelihood, found.occupancy
            return totals, occupancy
        max_states = max(len(graph.column) for graph in self.graphs)
        alpha, posterior = (xp.empty((n_lines, n, max_states), dtype="float64") for n in (n_frames, 2))
        sizes = map(np.int32, (n_frames, n_columns, max_states))
        inputs = xp.asarray(graph_of_line), *self.packed, xp.ascontiguousarray(scores), *sizes
        _kernel(xp)((n_lines,), (THREADS_PER_LINE,), (*inputs, alpha, posterior, occupancy, totals))
        return totals, occupancy


def kernel_source() -> str:
    return files("hmmocr.hmm").joinpath("forward_backward.cu").read_text(encoding="utf-8")


@cache
def _kernel(xp: ModuleType) -> Any:
    return xp.RawKernel(kernel_source(), "forward_backward")


def _pack(graphs: Sequence[Graph]) -> list[np.ndarray]:
    """The kernel's graph arguments. It pulls along incoming arcs, so that no two threads write one sum."""
    rows = []
    for graph in graphs:
        by_target = np.argsort(graph.target, kind="stable")
        first_in = np.searchsorted(graph.target[by_target], np.arange(len(graph.first_arc))).astype(np.int32)
        incoming = first_in, graph.source[by_target].astype(np.int32), graph.weight[by_target]
        rows.append((graph.first_arc, graph.target, graph.weight, *incoming, graph.column, graph.initial, graph.final))
    sizes = [(0, 0), *((len(graph.column), len(graph.target)) for graph in graphs)]
    first_state, first_arc = np.cumsum(sizes, axis=0, dtype=np.int32).T.copy()
    return [first_state, first_arc, *map(np.concatenate, zip(*rows, strict=True))]
