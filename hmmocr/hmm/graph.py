"""The explicit graph that training and exact search run on."""

from typing import NamedTuple

import numpy as np


class Graph(NamedTuple):
    """Emitting states, with their outgoing arcs in CSR form. All weights are natural logarithms."""

    first_arc: np.ndarray
    """[n_states + 1]. The arcs that leave state s are `first_arc[s]:first_arc[s + 1]`."""
    target: np.ndarray
    """[n_arcs]"""
    weight: np.ndarray
    """[n_arcs]"""
    column: np.ndarray
    """[n_states]. The column of the score matrix that the state emits with."""
    initial: np.ndarray
    """[n_states]. -inf where no path may start."""
    final: np.ndarray
    """[n_states]. -inf where no path may end."""

    @property
    def source(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.column)), np.diff(self.first_arc))

    def compacted(self) -> tuple["Graph", np.ndarray]:
        """For a score matrix with only the columns that it uses, which are returned too."""
        (used,) = np.bincount(self.column).nonzero()
        return self._replace(column=used.searchsorted(self.column).astype(np.int32)), used


def graph_from_arcs(
    source: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    *,
    column: np.ndarray,
    initial: np.ndarray,
    final: np.ndarray,
) -> Graph:
    """Build a graph from arcs in any order. Those of weight -inf are left out."""
    allowed = np.flatnonzero(weight > -np.inf)
    order = allowed[np.argsort(source[allowed], kind="stable")]
    return Graph(
        first_arc=np.searchsorted(source[order], np.arange(len(column) + 1)).astype(np.int32),
        target=target[order].astype(np.int32),
        weight=weight[order].astype(np.float64),
        column=column.astype(np.int32),
        initial=initial.astype(np.float64),
        final=final.astype(np.float64),
    )
