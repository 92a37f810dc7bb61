"""Words cut out of aligned lines and normalised by themselves.

A short word or a lone mark gives little to measure, so it comes out at another size and height than in its
line. A network that has seen such words reads word images too.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from hmmocr.features.extraction import FRAME_COLUMNS
from hmmocr.hmm.topology import MARGIN_UNIT, Topology
from hmmocr.image.normalization import HEIGHT, find_writing
from hmmocr.image.width import WidthCues
from hmmocr.training.corpus import Sample
from hmmocr.training.job import Job

LONE_SHARE = 0.15  # of the lines' frames
PAPER_FRAMES = 3  # added on each side, so that the neighbours on a tape are told from a line's


def lone_words(
    job: Job, samples: Sequence[Sample], paths: Sequence[np.ndarray], topology: Topology, rng: np.random.Generator
) -> Iterator[tuple[Sample, np.ndarray]]:
    """A random choice that favours short words, each with its path."""
    spans = []
    for line, sample in enumerate(samples):
        gaps = np.flatnonzero((sample.units == job.space_unit) | (sample.units == MARGIN_UNIT))
        spans += [(line, *ends) for ends in pairwise(gaps) if len(gaps) > 2]
    lengths = np.array([after - before for _, before, after in spans])
    n_frames = LONE_SHARE * sum(map(len, paths))
    for index in np.argsort(rng.exponential(lengths)):
        line, before, after = spans[index]
        if n_frames > 0 and (word := _cut(job, samples[line], paths[line], before, after, topology, rng)):
            n_frames -= len(word[1])
            yield word


def _cut(
    job: Job, line: Sample, path: np.ndarray, before: int, after: int, topology: Topology, rng: np.random.Generator
) -> tuple[Sample, np.ndarray] | None:
    """The word between two gaps of a line."""
    units, first_states = line.units[before + 1 : after], np.cumsum([0, *topology.lengths[line.units]])
    edges = FRAME_COLUMNS * np.searchsorted(path, first_states[[before, before + 1, after, after + 1]])
    darkness = line.ink.sum(0, dtype=np.int32)
    left, right = (start + darkness[start : end + 1].argmin() for start, end in edges.reshape(2, 2))
    paper = np.pad(255 - line.ink[:, left : right + 1], ((0, 0), (1, 1)), constant_values=255)
    if not len(units) or (writing := find_writing(paper, job.settings.normalize)) is None:
        return None
    cues = WidthCues.of(writing)
    guessed, fitted = job.widths.guess(cues), job.widths.fit(cues, units)  # a first reading's width, and a second's
    ink, placement = writing.render(guessed + rng.random() * (fitted - guessed))
    x_px, _ = placement.to_image(np.arange(1, ink.shape[1], FRAME_COLUMNS), HEIGHT / 2)
    n_states = first_states[after] - first_states[before + 1]
    states = path.take((left - 1 + x_px).astype(int) // FRAME_COLUMNS, mode="clip") - first_states[before + 1] + 1
    if len(states) < n_states / 2 + 2:
        return None
    states = np.pad(states.clip(0, n_states + 1), PAPER_FRAMES, constant_values=(0, n_states + 1))
    ink = np.pad(ink, ((0, 0), (PAPER_FRAMES * FRAME_COLUMNS,) * 2))
    return line._replace(ink=ink, units=np.pad(units, 1, constant_values=MARGIN_UNIT)), states
