"""Words cut out of aligned lines and normalised by themselves.

A short word or a lone mark gives little to measure, so it comes out at another size and height than in its
line. A network that has seen such words reads word images too.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from hmmocr.hmm.topology import MARGIN_UNIT, Topology
from hmmocr.image.normalization import FRAME_COLUMNS, HEIGHT, Placement, Writing, find_writing
from hmmocr.image.width import WidthCues
from hmmocr.training.job import Job
from hmmocr.training.tape import Aligned

LONE_SHARE = 0.12  # of the lines' tokens
PAPER_FRAMES = 3  # added on each side, so that the neighbours on a tape are told from a line's


def lone_words(job: Job, lines: Sequence[Aligned], topology: Topology) -> list[Aligned]:
    """A random choice that favours short words."""
    spans = []
    for line, (sample, _) in enumerate(lines):
        gaps = np.flatnonzero((sample.units == job.space_unit) | (sample.units == MARGIN_UNIT))
        spans += [(line, *ends) for ends in pairwise(gaps) if len(gaps) > 2]
    rng = np.random.default_rng([job.settings.seed, sum(int(path.sum()) for _, path in lines)])
    lengths = np.array([after - before for _, before, after in spans], int)
    order = np.argsort(rng.exponential(lengths))
    chosen = defaultdict(list)
    for index in order[lengths[order].cumsum() <= LONE_SHARE * lengths.sum()]:
        line, before, after = spans[index]
        chosen[line].append((before, after, rng.random()))

    def cut_line(line: int) -> list[Aligned | None]:
        source = lines[line][0].source()
        return [_cut(job, lines[line], source, topology, *word) for word in chosen[line]]

    return list(filter(None, chain.from_iterable(job.workers.map(cut_line, list(chosen)))))


def _cut(
    job: Job, line: Aligned, source: tuple[Writing, Placement], topology: Topology, before: int, after: int, fit: float
) -> Aligned | None:
    """The word between two gaps. `fit` runs from the width of a first reading to that of a second."""
    (sample, path), (whole, placement) = line, source
    units, first_states = sample.units[before + 1 : after], np.cumsum([0, *topology.lengths[sample.units]])
    gaps = FRAME_COLUMNS * np.searchsorted(path, first_states[[before, before + 1, after, after + 1]]).reshape(2, 2)
    darkness = sample.ink.sum(0, dtype=np.int32)
    left, right = (start + darkness[start : end + 1].argmin() for start, end in gaps)
    grey, x0_px = whole.cut(placement, left, right + 1)
    if not grey.size or (writing := find_writing(grey, job.settings.normalize)) is None:
        return None
    cues = WidthCues.of(writing)
    ink, own = writing.render((1 - fit) * job.widths.guess(cues) + fit * job.widths.fit(cues, units))
    x_px, y_px = own.to_image(np.arange(1, ink.shape[1], FRAME_COLUMNS), HEIGHT / 2)
    frames = placement.to_column(x0_px + x_px, y_px).astype(int) // FRAME_COLUMNS
    n_states = first_states[after] - first_states[before + 1]
    if len(frames) < n_states / 2 + 2:
        return None
    states = (np.maximum.accumulate(path.take(frames, mode="clip")) - first_states[before + 1] + 1).clip(
        0, n_states + 1
    )
    return on_paper(
        (sample._replace(ink=ink, units=np.pad(units, 1, constant_values=MARGIN_UNIT)), states), n_states + 1
    )


def on_paper(item: Aligned, last_state: int | None = None) -> Aligned:
    (sample, path), columns = item, PAPER_FRAMES * FRAME_COLUMNS
    ink, longer = (
        np.zeros((HEIGHT, sample.ink.shape[1] + 2 * columns), np.uint8),
        np.zeros(len(path) + 2 * PAPER_FRAMES, int),
    )
    ink[:, columns:-columns], longer[PAPER_FRAMES:-PAPER_FRAMES], longer[-PAPER_FRAMES:] = (
        sample.ink,
        path,
        last_state or path[-1],
    )
    return sample._replace(ink=ink), longer
