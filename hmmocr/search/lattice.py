"""What the beam search records."""

from typing import NamedTuple

import numpy as np


class Lattice(NamedTuple):
    """Arcs in the order of their ends. Each is one token, and continues the arc `previous` (or -1).

    The last arc ends the best path. The others are the alternatives that survived to their own end.
    """

    token: np.ndarray
    start_frame: np.ndarray
    end_frame: np.ndarray
    """Exclusive."""
    emission_score: np.ndarray
    """The HMM's log likelihood of the arc's frames, transitions included, before any weight."""
    lm_score: np.ndarray
    """The token's log probability, before any weight."""
    previous: np.ndarray

    def best_path(self) -> "Lattice":
        arcs, arc = [], len(self.token) - 1
        while arc >= 0:
            arcs.append(arc)
            arc = self.previous[arc]
        path = np.array(arcs[::-1], np.intp)
        return Lattice(*(column[path] for column in self))._replace(previous=np.arange(len(path)) - 1)
