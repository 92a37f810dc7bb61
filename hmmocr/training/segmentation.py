"""Where each unit of a line begins. Unlike a path of states, this outlives a change of topology."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmocr.hmm.lengths import bakis_lengths, quantile_lengths
from hmmocr.hmm.topology import MARGIN_UNIT, Topology, left_to_right, states_of
from hmmocr.settings import Settings

OLD_OCCURRENCES = 10


class Segmentation(NamedTuple):
    units: np.ndarray
    edges: np.ndarray
    """[len(units) + 1], in frames."""

    def even_path(self, topology: Topology) -> np.ndarray:
        """Each frame's place in the chain graph, with a unit's frames cut equally among its states."""
        widths, lengths = np.diff(self.edges), topology.lengths[self.units]
        place = np.repeat(np.arange(len(widths)), widths)
        share = (np.arange(len(place)) - self.edges[place] + 0.5) / widths[place]
        return (np.cumsum(lengths) - lengths)[place] + (share * lengths[place]).astype(int)

    def even_states(self, topology: Topology) -> np.ndarray:
        return states_of(topology, self.units)[self.even_path(topology)]


def flat_segmentation(units: np.ndarray, n_frames: int, unit_widths: np.ndarray, margin: int) -> Segmentation:
    """Cut the frames between the margins in proportion to the units' usual widths."""
    ends = np.cumsum([0, *unit_widths[units[1:-1]]])
    inner = margin + np.round(ends / ends[-1] * (n_frames - 2 * margin))
    return Segmentation(units, np.concatenate([[0], inner, [n_frames]]).astype(int))


def segmentation_of(path: np.ndarray, units: np.ndarray, topology: Topology) -> Segmentation:
    """From a path through the chain graph of `units`."""
    return Segmentation(units, np.searchsorted(path, np.cumsum([0, *topology.lengths[units]])))


def fit_topology(
    segmentations: Sequence[Segmentation], n_units: int, settings: Settings, *, old: Topology | None = None
) -> Topology:
    """Give each unit its number of states, and self-loops that match its mean width. Rare ones stay near `old`."""
    units = np.concatenate([segmentation.units for segmentation in segmentations])
    frames = np.concatenate([np.diff(segmentation.edges) for segmentation in segmentations])
    by_unit = np.split(frames[np.argsort(units, kind="stable")], np.cumsum(np.bincount(units, minlength=n_units))[:-1])
    # The usual width counts as one more occurrence, so that one misaligned rare letter does little harm.
    usual = np.full((n_units, 1), np.median(frames))
    if old is not None:
        usual = np.repeat(old.lengths[:, None] / settings.bakis_fraction, OLD_OCCURRENCES, axis=1)
    widths = list(map(np.append, by_unit, usual))
    if settings.lengths == "fixed":
        lengths = np.full(n_units, settings.states)
    elif settings.lengths == "bakis":
        lengths = bakis_lengths(widths, fraction=settings.bakis_fraction)
    else:
        lengths = quantile_lengths(widths, quantile=settings.quantile)
    lengths[MARGIN_UNIT] = 1
    stay = (1 - lengths / np.array([own.mean() for own in widths])).clip(0.1, 0.9)
    return left_to_right(lengths, log_skip=-settings.skip_cost, stay=np.repeat(stay, lengths))
