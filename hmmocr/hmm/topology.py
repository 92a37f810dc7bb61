"""Left-to-right HMMs, one for each unit of writing."""

from typing import NamedTuple

import numpy as np

from hmmocr.hmm.graph import Graph, graph_from_arcs
from hmmocr.kernels import lean_kernel

STAY, NEXT, SKIP = range(3)
MARGIN_UNIT = 0  # the paper at each end of a line; it has one state


class Topology(NamedTuple):
    """The states of all units, numbered in one row. A state's number is its column in the score matrix."""

    first_state: np.ndarray
    """[n_units + 1]"""
    log_moves: np.ndarray
    """[n_states, 3]. Staying, moving on, and skipping a state. A move just past the last state leaves."""

    @property
    def lengths(self) -> np.ndarray:
        return self.first_state[1:] - self.first_state[:-1]

    @property
    def n_states(self) -> int:
        return len(self.log_moves)

    @property
    def unit_of_state(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


class CtcTopology(Topology):
    """A unit is a label's state and a blank's. The blank may be skipped, unless the same label follows."""

    @classmethod
    def of(cls, n_labels: int) -> "CtcTopology":
        log_moves = np.zeros((1 + 2 * n_labels, 3), np.float32)
        log_moves[::2, SKIP] = -np.inf
        return cls(np.append(0, np.arange(1, len(log_moves) + 1, 2)).astype(np.int32), log_moves)


def left_to_right(lengths: np.ndarray, *, log_skip: float, stay: float | np.ndarray = 0.5) -> Topology:
    """Units with these numbers of states.

    A state skips with log probability `log_skip`, except a unit's last one: every unit is entered at its
    first state. `stay` is the self-loop's share of the remaining probability.
    """
    first_state = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    log_moves = np.full((first_state[-1], 3), float(log_skip))
    log_moves[first_state[1:] - 1, SKIP] = -np.inf
    log_rest = np.log1p(-np.exp(log_moves[:, SKIP]))
    log_moves[:, STAY], log_moves[:, NEXT] = log_rest + np.log(stay), log_rest + np.log1p(-stay)
    return Topology(first_state, log_moves.astype(np.float32))


def states_of(topology: Topology, units: np.ndarray) -> np.ndarray:
    """The states of these units, end to end."""
    lengths = topology.lengths[units]
    starts = np.cumsum(lengths) - lengths
    return np.repeat(topology.first_state[units] - starts, lengths) + np.arange(lengths.sum())


def chain_graph(topology: Topology, units: np.ndarray) -> Graph:
    """The graph of one transcript. An arc's target less its source is the kind of its move."""
    n_states = int(topology.lengths[units].sum())
    first_arc, column = np.zeros(n_states + 1, np.int32), np.empty(n_states, np.int32)
    target, weight = np.empty(3 * n_states, np.int32), np.empty(3 * n_states)
    initial, final = np.full((2, n_states), -np.inf)
    initial[0], graph = 0, Graph(first_arc, target, weight, column, initial, final)
    _fill_chain(topology.first_state, topology.log_moves, units.astype(np.int32), graph)
    if isinstance(topology, CtcTopology):
        starts, is_label = topology.lengths[units].cumsum()[:-1] - 2, topology.lengths[units[:-1]] == 2
        weight[first_arc[starts[is_label & (units[:-1] == units[1:])]] + SKIP] = -np.inf
        # A last blank and the margin after it would count one path several times.
        weight[first_arc[starts[is_label & (units[1:] == MARGIN_UNIT)]] + NEXT] = -np.inf
    return Graph(first_arc, target[: first_arc[-1]], weight[: first_arc[-1]], column, initial, final)


@lean_kernel
def _fill_chain(first_state: np.ndarray, log_moves: np.ndarray, units: np.ndarray, graph: Graph) -> None:
    state = n_arcs = 0
    for unit in units:
        for column in range(first_state[unit], first_state[unit + 1]):
            for move in range(SKIP + 1):
                if state + move == len(graph.column):
                    graph.final[state] = log_moves[column, move]
                elif state + move < len(graph.column) and log_moves[column, move] > -np.inf:
                    graph.target[n_arcs], graph.weight[n_arcs] = state + move, log_moves[column, move]
                    n_arcs += 1
            graph.column[state], graph.first_arc[state + 1] = column, n_arcs
            state += 1


def bigram_counts(units: np.ndarray, n_units: int) -> np.ndarray:
    return np.bincount(units[:-1] * n_units + units[1:], minlength=n_units**2).reshape(n_units, n_units)


def loop_graph(topology: Topology, counts: np.ndarray) -> Graph:
    """Any stretch of any text that has only the bigrams in `counts[unit, next unit]`, weighted by them."""
    first_state = topology.first_state
    source = np.repeat(np.arange(topology.n_states), 3)
    target = source + np.tile([STAY, NEXT, SKIP], topology.n_states)
    weight, unit = topology.log_moves.ravel(), topology.unit_of_state[source]
    inner, leaving = target < first_state[unit + 1], np.flatnonzero(target == first_state[unit + 1])
    move, follower = np.nonzero(counts[unit[leaving]])
    move = leaving[move]
    log_bigram = np.log(counts[unit[move], follower] / counts.sum(1)[unit[move]])
    anywhere = np.zeros(topology.n_states)
    return graph_from_arcs(
        np.concatenate([source[inner], source[move]]),
        np.concatenate([target[inner], first_state[follower]]),
        np.concatenate([weight[inner], weight[move] + log_bigram]),
        column=np.arange(topology.n_states),
        initial=anywhere,
        final=anywhere,
    )
