"""Aligned lines laid end to end, from which training draws distorted windows of one size."""

from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple

import numpy as np

from hmmocr.hmm.batch_trellis import BatchTrellis
from hmmocr.hmm.topology import Topology, chain_graph, states_of
from hmmocr.image.distortion import Warp, distort, random_warp
from hmmocr.image.normalization import FRAME_COLUMNS
from hmmocr.nn.steps import Array
from hmmocr.training.corpus import Sample

WINDOW_COLUMNS = 128
WIDTH_SPREAD = 0.1  # the deviation of a window's log stretch
MASK_SHARE = 0.05
RARE_SHARE = 0.4
EDGE_TOLERANCE = 3  # the frames by which the alignment may be off where a window cuts the text

Aligned = tuple[Sample, np.ndarray]
"""With its path through its chain graph."""


class Windows(NamedTuple):
    warp: Warp
    states: Array
    """[windows, frames]. The aligned state of each frame."""
    spans: Array
    """[windows, 4]. Each window's text, within the tape's `transcript`."""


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
        ink = np.ascontiguousarray(whole.ink)
        self.xp, self.topology, self.ink, self.units = xp, topology, xp.asarray(ink), whole.units
        self.states = states_of(topology, self.units)[positions]
        """The HMM state of each frame."""
        self.places = np.repeat(np.arange(len(self.units)), topology.lengths[self.units])[positions]
        """Which of `units` each frame belongs to."""
        self.first_states = np.append(0, topology.lengths[self.units].cumsum())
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
        frames = warp.source_frames(FRAME_COLUMNS).clip(0, len(self.states) - 1)
        # A path may start and end within any unit near the window's edges.
        near = frames[:, [0, 0, -1, -1]] + [-EDGE_TOLERANCE, EDGE_TOLERANCE] * 2
        spans = self.first_states[self.places.take(near, mode="clip") + np.array([0, 1, 0, 1])]
        return Windows(warp, self.states[frames], np.ascontiguousarray(spans, np.int32))

    def ink_of(self, windows: Windows) -> Array:
        """[windows, columns, rows]"""
        return distort(self.ink, windows.warp, self.xp)

    def transcript(self, beam: float) -> BatchTrellis:
        """The graph of the whole text, of which each window takes a span."""
        graph, anywhere = chain_graph(self.topology, self.units), np.zeros(self.first_states[-1])
        # A frame advances by two states at most, and each edge adds its tolerance and two units.
        most = 2 * WINDOW_COLUMNS // FRAME_COLUMNS + 8 * EDGE_TOLERANCE + 4 * int(self.topology.lengths.max())
        return BatchTrellis(self.xp, graph._replace(initial=anywhere, final=anywhere), max_states=most, beam=beam)
