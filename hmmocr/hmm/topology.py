"""Left-to-right HMMs, one for each unit of writing."""

from typing import NamedTuple

import numpy as np

from hmmocr.hmm.graph import Graph, graph_from_arcs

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
        return np.diff(self.first_state)

    @property
    def n_states(self) -> int:
        return len(self.log_moves)

    @property
    def unit_of_state(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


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
    column = states_of(topology, units)
    n_states = len(column)
    source = np.repeat(np.arange(n_states), 3)
    target = source + np.tile([STAY, NEXT, SKIP], n_states)
    weight = topology.log_moves[column].ravel()
    initial, final = np.full((2, n_states), -np.inf)
    initial[0] = 0
    final[source[target == n_states]] = weight[target == n_states]
    weight = np.where(target < n_states, weight, -np.inf)
    return graph_from_arcs(source, target, weight, column=column, initial=initial, final=final)


def loop_graph(topology: Topology, units: np.ndarray) -> Graph:
    """Any stretch of any text that has only the unit bigrams of `units`, weighted by their frequencies."""
    n_units, first_state = len(topology.lengths), topology.first_state
    counts = np.bincount(units[:-1] * n_units + units[1:], minlength=n_units**2).reshape(n_units, n_units)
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
