"""The classical baseline: a keyword's HMM against a filler's (Fischer, Keller, Frinken and Bunke 2012).

The filler is a loop in which all letters are equally likely. It is run once from each end of the line. The
keyword's graph then begins and ends in one state each, which stands for all of the filler on that side.
"""

import math
from collections.abc import Sequence

import numpy as np

from hmmocr.hmm.graph import graph_from_arcs
from hmmocr.hmm.topology import MARGIN_UNIT, NEXT, chain_graph, loop_graph
from hmmocr.hmm.trellis import forward_backward, forward_values
from hmmocr.model import Model
from hmmocr.text.terms import joins_term

FLOOR = -1e4  # under the line's own log likelihood; a path so poor counts for nothing


class FillerSpotter:
    def __init__(self, model: Model) -> None:
        self.model, topology, n_units = model, model.topology, len(model.topology.lengths)
        gaps = [MARGIN_UNIT, *(unit for token, unit in model.units.of_token.items() if not joins_term(token))]
        self.gap_starts, self.gap_ends = topology.first_state[gaps], topology.first_state[np.add(gaps, 1)] - 1
        self.log_letter, edge = -math.log(n_units), np.where(np.arange(topology.n_states), -np.inf, 0.0)
        self.filler = filler = loop_graph(topology, np.ones((n_units, n_units)))._replace(initial=edge, final=edge)
        self.backwards = graph_from_arcs(
            filler.target, filler.source, filler.weight, column=filler.column, initial=edge, final=edge
        )

    def ratios(self, scores: np.ndarray, keywords: Sequence[np.ndarray]) -> list[tuple[float, int, int] | None]:
        """For each keyword's units: the log likelihood ratio for each of its frames, and where those lie."""
        scores = scores / np.float32(self.model.weights.lm_weight)
        scores -= scores.max(1, keepdims=True)
        ahead, behind = forward_values(self.filler, scores), forward_values(self.backwards, scores[::-1])[::-1]
        total, leaving = ahead[-1, 0], self.model.topology.log_moves[self.gap_ends, NEXT]
        until = np.logaddexp.reduce(ahead[:, self.gap_ends] + leaving, axis=1).clip(total + FLOOR)
        since = np.logaddexp.reduce(behind[:, self.gap_starts], axis=1).clip(total + FLOOR)
        sides = np.diff(until, prepend=0), -np.diff(since, append=0)
        scores = np.column_stack([scores, *sides]).astype(np.float32)
        return [self._ratio(scores, units, total) for units in keywords]

    def _ratio(self, scores: np.ndarray, units: np.ndarray, total: float) -> tuple[float, int, int] | None:
        chain = chain_graph(self.model.topology, units)
        n_states, n_columns = len(chain.column), scores.shape[1]
        before, after, states = n_states, n_states + 1, np.arange(n_states + 2)
        graph = graph_from_arcs(
            np.concatenate([chain.source, states[:-2], [before, before, after]]),
            np.concatenate([chain.target, np.full(n_states, after), [before, 0, after]]),
            np.concatenate([chain.weight, chain.final, [0, (len(units) + 1) * self.log_letter, 0]]),
            column=np.append(chain.column, [n_columns - 2, n_columns - 1]),
            initial=np.where(states == before, 0, -np.inf),
            final=np.where(states == after, 0, -np.inf),
        )
        graph, used = graph.compacted()
        if (found := forward_backward(graph, scores[:, used])) is None:
            return None
        start, rest = found.occupancy[:, -2:].sum(0).tolist()
        end = len(scores) - rest
        return min(0.0, found.log_likelihood - total) / (end - start), round(start), max(round(end), round(start) + 1)
