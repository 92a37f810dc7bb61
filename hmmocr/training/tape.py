"""Aligned lines laid end to end, from which training draws distorted windows of one size."""

from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple

import numpy as np

from hmmocr.features.extraction import FRAME_COLUMNS
from hmmocr.hmm.graph import Graph
from hmmocr.hmm.topology import Topology, chain_graph, states_of
from hmmocr.image.distortion import distort, distort_arrays, random_warp
from hmmocr.nn.array_steps import Array
from hmmocr.training.corpus import Sample

WINDOW_COLUMNS = 128
WIDTH_SPREAD = 0.1  # the deviation of a window's log stretch
MASK_SHARE = 0.05
RARE_SHARE = 0.4
EDGE_TOLERANCE = 3  # the frames by which the alignment may be off where a window cuts the text

Aligned = tuple[Sample, np.ndarray]
"""With its path through its chain graph."""


class Windows(NamedTuple):
    ink: Array
    """[windows, columns, rows], on the device."""
    frames: np.ndarray
    """[windows, frames]. Where on the tape each frame comes from."""


def end_to_end(lines: Sequence[Aligned], topology: Topology) -> Aligned:
    samples, paths = zip(*lines, strict=True)
    ink, units = np.hstack([sample.ink for sample in samples]), np.hstack([sample.units for sample in samples])
    starts = np.cumsum([0, *(topology.lengths[sample.units].sum() for sample in samples[:-1])])
    path = np.concatenate([start + path for start, path in zip(starts, paths, strict=True)])
    return samples[0]._replace(ink=ink, units=units), path


class Tape:
    def __init__(self, lines: Sequence[Aligned], topology: Topology, xp: ModuleType) -> None:
        repeats = -(-4 * WINDOW_COLUMNS // sum(sample.ink.shape[1] for sample, _ in lines))
        whole, positions = end_to_end(list(lines) * repeats, topology)
        self.xp, self.topology, self.ink, self.units = xp, topology, xp.asarray(whole.ink), whole.units
        self.states = states_of(topology, self.units)[positions]
        """The HMM state of each frame."""
        self.places = np.repeat(np.arange(len(self.units)), topology.lengths[self.units])[positions]
        """Which of `units` each frame belongs to."""
        # Some windows are drawn around a letter, the rarer the likelier, so that capitals and digits are learnt.
        self.unit_columns = FRAME_COLUMNS * np.searchsorted(self.places, np.arange(len(self.units)))
        self.rarity = np.cumsum(1 / (np.bincount(self.units) + 20)[self.units])

    def draw(self, rng: np.random.Generator, n_windows: int, strength: float) -> Windows:
        steps = np.exp(rng.normal(0, WIDTH_SPREAD * strength, n_windows)).clip(0.6, 1.5)
        starts = rng.integers(-8, self.ink.shape[1] - (steps * WINDOW_COLUMNS).astype(int) + 8)
        letters = np.searchsorted(self.rarity, rng.random(n_windows) * self.rarity[-1])
        around = self.unit_columns[letters] - (rng.uniform(0.1, 0.9, n_windows) * steps * WINDOW_COLUMNS).astype(int)
        starts = np.where(rng.random(n_windows) < RARE_SHARE, around, starts)
        warp = random_warp(
            rng, starts, steps, n_columns=WINDOW_COLUMNS, strength=strength, mask_share=MASK_SHARE * strength
        )
        ink = distort(self.ink, warp) if self.xp is np else distort_arrays(self.xp, self.ink, warp)
        return Windows(ink, warp.source_frames(FRAME_COLUMNS).clip(0, len(self.states) - 1))

    def transcript_graph(self, frames: np.ndarray) -> Graph:
        """The graph of a window's text. A path may start and end within any unit near the window's edges."""
        near = np.add.outer([frames[0], frames[-1]], [-EDGE_TOLERANCE, EDGE_TOLERANCE])
        (first, last_start), (first_end, last) = self.places.take(near, mode="clip")
        units = self.units[first : last + 1]
        place = np.repeat(np.arange(first, last + 1), self.topology.lengths[units])
        return chain_graph(self.topology, units)._replace(
            initial=np.where(place <= last_start, 0, -np.inf), final=np.where(place >= first_end, 0, -np.inf)
        )
