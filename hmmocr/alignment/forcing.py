"""Forcing a text through a line's scores, and choosing among spellings by them. Values are in the LM's units."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmocr.hmm.graph import Graph, graph_from_arcs
from hmmocr.hmm.topology import MARGIN_UNIT, NEXT, Topology, chain_graph, left_to_right
from hmmocr.hmm.trellis import forward_backward, viterbi
from hmmocr.model import Model
from hmmocr.text.tokens import SPACE
from hmmocr.text.units import NO_UNIT

UNSEEN_STATES = 3
UNSEEN_COST = 2.5  # a frame, against the best state: what stands in for a letter that the model never saw
UNSEEN_PRIOR = -3.0  # for each such letter, against the other spellings of its word
BEAM = 60.0
SOFTENING = 0.7  # frames are not independent, so posteriors from their plain product are too sure


class Spelling(NamedTuple):
    tokens: tuple[str, ...]
    log_prior: float


class Forced(NamedTuple):
    edges: np.ndarray
    """[tokens + 1]: the frames at which they begin, and the last one's end."""
    values: np.ndarray
    """For each frame: how far the path lies under the best state."""


class Forcer:
    def __init__(self, model: Model) -> None:
        self.model, own = model, model.topology
        unseen = left_to_right(np.array([UNSEEN_STATES]), log_skip=-2)
        moves = np.vstack([own.log_moves, unseen.log_moves]) / np.float32(model.weights.lm_weight)
        self.topology = type(own)(np.append(own.first_state, len(moves)), moves)

    def units(self, tokens: Sequence[str]) -> np.ndarray:
        units = self.model.units.of(tokens)
        return np.where(units == NO_UNIT, len(self.model.units), units)

    def n_unseen(self, spelling: Spelling) -> int:
        """Those that borrow another letter's HMM count too."""
        return sum(token not in self.model.units.of_token for token in spelling.tokens)

    def relative(self, scores: np.ndarray) -> np.ndarray:
        """With the columns of the unseen letter."""
        values = np.full((len(scores), self.topology.n_states), -UNSEEN_COST, np.float32)
        values[:, :-UNSEEN_STATES] = (scores - scores.max(1, keepdims=True)) / np.float32(self.model.weights.lm_weight)
        return values

    def force(self, values: np.ndarray, tokens: Sequence[str]) -> Forced | None:
        """None if the line has too few frames."""
        units = np.pad(self.units(tokens), 1, constant_values=MARGIN_UNIT)
        graph = chain_graph(self.topology, units)
        if (best := viterbi(graph, values, beam=BEAM + 0.05 * len(values))) is None:
            return None
        columns, moves = graph.column[best.states], np.diff(best.states, append=best.states[-1] + NEXT)
        edges = np.searchsorted(best.states, self.topology.lengths[units].cumsum()[:-1])
        return Forced(edges, values[np.arange(len(values)), columns] + self.topology.log_moves[columns, moves])

    def weigh(self, values: np.ndarray, words: Sequence[Sequence[Spelling]]) -> list[np.ndarray] | None:
        """The posterior of each spelling of each word of a line."""
        if all(len(spellings) == 1 for spellings in words):
            return [np.ones(1)] * len(words)
        margin, gap = [(np.array([MARGIN_UNIT]), 0.0)], [(self.units([SPACE]), 0.0)]
        slots = [slot for own in words for slot in (gap, list(map(self._priced, own)))]
        graph, firsts = _choice_graph(self.topology, [margin, *slots[1:], margin])
        graph = graph._replace(weight=graph.weight * SOFTENING)
        if (found := forward_backward(graph, values * np.float32(SOFTENING), beam=BEAM / 2)) is None:
            return None
        entered = np.bincount(graph.target, found.arc_counts * (graph.target != graph.source), len(graph.column))
        return [entered[own] for own in firsts[1::2]]

    def _priced(self, spelling: Spelling) -> tuple[np.ndarray, float]:
        return self.units(spelling.tokens), spelling.log_prior + UNSEEN_PRIOR * self.n_unseen(spelling)


def _choice_graph(
    topology: Topology, slots: Sequence[Sequence[tuple[np.ndarray, float]]]
) -> tuple[Graph, list[np.ndarray]]:
    """One choice of units, at its price, from each slot in turn. Also returns the choices' first states."""
    units, priors = zip(*(choice for slot in slots for choice in slot), strict=True)
    chain = chain_graph(topology, np.concatenate(units))
    bounds = np.append(0, topology.lengths[np.concatenate(units)].cumsum()[np.cumsum([len(own) for own in units]) - 1])
    first_choice = np.cumsum([0, *map(len, slots)])
    source = chain.source
    choice = np.searchsorted(bounds, source, "right") - 1
    is_inner, leaving = chain.target < bounds[choice + 1], np.flatnonzero(chain.target == bounds[choice + 1])
    next_slot = np.searchsorted(first_choice, choice[leaving], "right")
    n_next = np.diff(first_choice)[next_slot]
    entered = np.repeat(first_choice[next_slot] - (n_next.cumsum() - n_next), n_next) + np.arange(n_next.sum())
    leaving = np.repeat(leaving, n_next)
    graph = graph_from_arcs(
        np.concatenate([source[is_inner], source[leaving]]),
        np.concatenate([chain.target[is_inner], bounds[entered]]),
        np.concatenate([chain.weight[is_inner], chain.weight[leaving] + np.array(priors)[entered]]),
        column=chain.column,
        initial=chain.initial,
        final=np.where(np.arange(len(chain.final)) >= bounds[-2], chain.final, -math.inf),
    )
    return graph, np.split(bounds[:-1], first_choice[1:-1])
