"""The E step: which frames of a transcribed line belong to which states."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hmmocr.hmm.topology import NEXT, SKIP, STAY, Topology, chain_graph, left_to_right
from hmmocr.hmm.trellis import forward_backward, viterbi
from hmmocr.training.segmentation import Segmentation, segmentation_of

MIN_OCCUPANCY = 1e-4

StateScorer = Callable[[np.ndarray], np.ndarray]
"""Gives one line's scores for only the states asked for."""


class Occupancy(NamedTuple):
    """The entries of a sparse [frame, state] matrix, sorted by frame."""

    frame: np.ndarray
    state: np.ndarray
    weight: np.ndarray

    @classmethod
    def of_path(cls, states: np.ndarray) -> "Occupancy":
        frames = np.arange(len(states), dtype=np.int32)
        return cls(frames, states.astype(np.int32), np.ones(len(states), np.float32))

    def warped(self, source_frames: np.ndarray) -> "Occupancy":
        """That of a copy of the line whose frames come from these."""
        starts, ends = np.searchsorted(self.frame, [source_frames, source_frames + 1])
        frames = np.repeat(np.arange(len(starts), dtype=np.int32), ends - starts)
        entries = np.arange(len(frames)) + (ends - np.cumsum(ends - starts))[frames]
        return Occupancy(frames, self.state[entries], self.weight[entries])


class Alignment(NamedTuple):
    log_likelihood: float
    occupancy: Occupancy
    moves: np.ndarray
    """[n_states, 3]. How often each state stayed, moved on and skipped."""
    segmentation: Segmentation | None
    """Only a best path has one."""


def align(scorer: StateScorer, topology: Topology, units: np.ndarray, *, soft: bool) -> Alignment | None:
    """Align a line by Viterbi or, if `soft`, by forward-backward. None if it has too few frames."""
    graph, used = chain_graph(topology, units).compacted()
    states, scores = used[graph.column], scorer(used)
    if soft:
        if (posteriors := forward_backward(graph, scores)) is None:
            return None
        frames, kept = np.nonzero(posteriors.occupancy > MIN_OCCUPANCY)
        occupancy = Occupancy(frames.astype(np.int32), used[kept], posteriors.occupancy[frames, kept])
        source = graph.source
        moves = _count_moves(topology, states[source], graph.target - source, posteriors.arc_counts)
        return Alignment(posteriors.log_likelihood, occupancy, moves, None)
    if (best := viterbi(graph, scores)) is None:
        return None
    path = best.states
    moves = _count_moves(topology, states[path[:-1]], np.diff(path), np.ones(len(path) - 1))
    return Alignment(
        best.log_likelihood, Occupancy.of_path(states[path]), moves, segmentation_of(path, units, topology)
    )


def reestimate_loops(topology: Topology, alignments: Sequence[Alignment], *, prior: float = 1) -> Topology:
    """New self-loop probabilities. Skips keep their cost, since cheap ones would undo the units' lengths."""
    moves = sum(alignment.moves for alignment in alignments) + np.full((1, 3), float(prior))
    moves[0, NEXT] += len(alignments)  # leaving the last margin is no arc of a line's graph
    stay = moves[:, STAY] / (moves[:, STAY] + moves[:, NEXT])
    return left_to_right(topology.lengths, log_skip=float(topology.log_moves[:, SKIP].max()), stay=stay)


def _count_moves(topology: Topology, states: np.ndarray, moves: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.bincount(3 * states + moves, counts, 3 * topology.n_states).reshape(-1, 3).astype(np.float32)
