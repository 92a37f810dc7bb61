"""New text spliced from the letters of aligned lines.

A network that sees few lines many times learns their words by heart. Spliced text shows it each letter beside
other neighbours, and the rare letters more often.
"""

from collections.abc import Sequence

import numpy as np

from hmmocr.hmm.topology import MARGIN_UNIT, Topology
from hmmocr.image.normalization import FRAME_COLUMNS
from hmmocr.training.tape import Aligned, end_to_end

PIECE_UNITS = 2.5  # on average


def splice(lines: Sequence[Aligned], topology: Topology, share: float, rng: np.random.Generator) -> Aligned:
    """One long line of random pieces, with about `share` times the units of `lines`."""
    whole, path = end_to_end(lines, topology)
    units, first_states = whole.units, np.cumsum([0, *topology.lengths[whole.units]])
    weights = 1 / np.sqrt(np.bincount(units) + 20)[units]
    lengths = rng.geometric(1 / PIECE_UNITS, int(share * len(units) / PIECE_UNITS))
    starts = rng.choice(len(units), len(lengths), p=weights / weights.sum()) - rng.integers(lengths)
    chosen = _ranges(starts, lengths) % len(units)
    chosen = np.pad(chosen[units[chosen] != MARGIN_UNIT], 1)  # the first unit is a margin

    first_frames = np.searchsorted(path, first_states)
    n_frames, n_states = np.diff(first_frames)[chosen], np.diff(first_states)[chosen]
    frames = _ranges(first_frames[chosen], n_frames)
    moved_by = n_states.cumsum() - n_states - first_states[chosen]
    ink = whole.ink.reshape(len(whole.ink), -1, FRAME_COLUMNS)[:, frames].reshape(len(whole.ink), -1)
    return whole._replace(ink=ink, units=units[chosen]), path[frames] + np.repeat(moved_by, n_frames)


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """
    >>> _ranges(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
