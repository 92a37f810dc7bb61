"""Forward-backward over a batch of score matrices, on the device where they lie."""

from types import ModuleType
from typing import Any

import numpy as np

from hmmocr.cuda import launch
from hmmocr.hmm.graph import Graph
from hmmocr.hmm.trellis import forward_backward

THREADS_PER_LINE = 512


class BatchTrellis:
    """Each line takes all of one graph, or a span of its states.

    A span is four state numbers: its first, the one before which paths start, the one from which they may end, and
    its end. One of more than `max_states` has no path.
    """

    def __init__(self, xp: ModuleType, graph: Graph, *, max_states: int | None = None, beam: float = np.inf) -> None:
        n_states = len(graph.column)
        self.xp, self.graph, self.beam, self.max_states = xp, graph, beam, max_states or n_states
        if xp is not np:
            self.packed = [xp.asarray(array) for array in _pack(graph)]
            self.whole = xp.asarray(np.array([0, n_states, 0, n_states], np.int32))

    def occupancies(self, scores: Any, spans: Any = None) -> tuple[Any, Any]:
        """Log likelihoods [lines] and posteriors of float32 `scores[line, frame, column]`. `spans` are int32.

        A line with no path gets -inf and zeros. A GPU has nothing to gain from the beam, and ignores it.
        """
        xp, (n_lines, n_frames, n_columns) = self.xp, scores.shape
        totals, occupancy = xp.full(n_lines, -np.inf, dtype="float64"), xp.zeros_like(scores)
        if xp is np:
            for line in range(n_lines):
                graph = self.graph if spans is None else _part(self.graph, *spans[line].tolist())
                fits = len(graph.column) <= self.max_states
                if fits and (found := forward_backward(graph, scores[line], beam=self.beam)):
                    totals[line], occupancy[line] = found.log_likelihood, found.occupancy
            return totals, occupancy
        spans = xp.tile(self.whole, n_lines) if spans is None else spans
        work = [xp.empty((n_lines, n, self.max_states), dtype="float64") for n in (n_frames, n_frames, 2)]
        launch(
            xp, "hmm/forward_backward.cu", "forward_backward", n_lines * THREADS_PER_LINE, spans, *self.packed,
            xp.ascontiguousarray(scores), n_frames, n_columns, self.max_states, *work, occupancy, totals,
            block=THREADS_PER_LINE,
        )  # fmt: skip
        return totals, occupancy


def _part(graph: Graph, start: int, starts_before: int, ends_from: int, end: int) -> Graph:
    states, arcs = np.arange(start, end), slice(graph.first_arc[start], graph.first_arc[end])
    inside = (graph.target[arcs] >= start) & (graph.target[arcs] < end)
    return Graph(
        first_arc=graph.first_arc[start : end + 1] - arcs.start,
        target=(graph.target[arcs] - start) * inside,
        weight=np.where(inside, graph.weight[arcs], -np.inf),
        column=graph.column[start:end],
        initial=np.where(states < starts_before, graph.initial[start:end], -np.inf),
        final=np.where(states >= ends_from, graph.final[start:end], -np.inf),
    )


def _pack(graph: Graph) -> list[np.ndarray]:
    """The kernel's graph arguments. It pulls along incoming arcs, so that no two threads write one sum."""
    by_target, weight = np.argsort(graph.target, kind="stable"), np.exp(graph.weight)
    first_in = np.bincount(graph.target + 1, minlength=len(graph.first_arc)).cumsum(dtype=np.int32)
    incoming = first_in, graph.source[by_target].astype(np.int32), weight[by_target]
    return [graph.first_arc, graph.target, weight, *incoming, graph.column, np.exp(graph.initial), np.exp(graph.final)]
