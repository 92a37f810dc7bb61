"""The ridges of the profiles, cut into pieces at the gaps in their ink. A piece is about a word."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmocr.kernels import kernel
from hmmocr.segmentation.filters import runs_of
from hmmocr.segmentation.profiles import PITCH_CELLS, Profiles
from hmmocr.segmentation.sheet import PITCH

SMOOTHING_CELLS = 0.8 * PITCH_CELLS
FAINTEST_RIDGE = 0.12
MAX_STEP = 3  # rows, from one cell to the next
BODY_ROWS = np.arange(-(PITCH // 5), PITCH // 5 + 1)
BETWEEN_ROWS = np.array([sign * row for sign in (-1, 1) for row in range(PITCH * 3 // 8, PITCH * 5 // 8, 2)])
INKED = 0.08  # strokes a row
WORD_GAP = PITCH_CELLS // 2
LEAST_MASS = 0.7


class Track(NamedTuple):
    start: int
    """The first cell."""
    rows: np.ndarray
    """For each cell."""
    mass: float
    """In cells of usual writing. A letter has about three."""
    n_strokes: float
    texture: float
    """The strokes above and below it, as a share of its own. Pictures and the edges of a book have as many."""

    @property
    def end(self) -> int:
        return self.start + len(self.rows)

    def along(self, values: np.ndarray, rows_each: int = 1) -> np.ndarray:
        return values[self.rows.astype(int) // rows_each, np.arange(self.start, self.end)]


def find_pieces(profiles: Profiles, barriers: np.ndarray) -> list[Track]:
    ridges, labels = profiles.contrast.copy(), np.zeros(barriers.shape, np.int32)
    for _ in range(2):
        _smooth_between(ridges, barriers, np.exp(-1.5 / SMOOTHING_CELLS))
    _follow_ridges(ridges, barriers, labels)
    cells, rows = np.nonzero(labels.T)
    order = np.argsort(labels[rows, cells], kind="stable")
    cells, rows = cells[order], rows[order]
    body, between = (
        profiles.strokes[(rows + own[:, None]).clip(0, len(ridges) - 1), cells].mean(0)
        for own in (BODY_ROWS, BETWEEN_ROWS)
    )
    sums = np.pad(
        np.cumsum([profiles.contrast[rows, cells].clip(0), body, between], axis=1, dtype=float), ((0, 0), (1, 0))
    )
    pieces = []
    for start, end in _inked_spans(labels[rows, cells], body > INKED):
        mass, in_body, around = (sums[:, end] - sums[:, start]).tolist()
        if mass > LEAST_MASS:
            pieces.append(Track(int(cells[start]), rows[start:end].astype(float), mass, in_body, around / in_body))
    return pieces


def _inked_spans(labels: np.ndarray, is_inked: np.ndarray) -> Iterator[tuple[int, int]]:
    inked = np.flatnonzero(is_inked)
    goes_on = (np.diff(inked) <= WORD_GAP + 1) & (np.diff(labels[inked]) == 0)
    return ((inked[start], inked[end] + 1) for start, end in runs_of(goes_on).tolist())


@kernel
def _smooth_between(values: np.ndarray, barriers: np.ndarray, memory: float) -> None:
    """Along each row, to and fro, and never across a barrier."""
    last = values.shape[1] - 1
    for row in range(len(values)):
        for is_back in range(2):
            level = 0.0
            for step in range(last + 1):
                cell = last - step if is_back else step
                level = 0.0 if barriers[row, cell] else memory * level + (1 - memory) * values[row, cell]
                values[row, cell] = level


@kernel
def _follow_ridges(ridges: np.ndarray, barriers: np.ndarray, labels: np.ndarray) -> None:
    """A peak takes the label of the nearest one in the cell before it, unless another has."""
    n_labels, last_cell = 0, np.full(ridges.size // 2 + 2, -1, np.int32)
    for cell in range(ridges.shape[1]):
        for row in range(1, len(ridges) - 1):
            here = ridges[row, cell]
            if (
                here > FAINTEST_RIDGE
                and ridges[row - 1, cell] < here >= ridges[row + 1, cell]
                and not barriers[row, cell]
            ):
                label = 0
                for step in range(2 * MAX_STEP + 1 if cell else 0):
                    before = row + (step + 1) // 2 * (1 if step % 2 else -1)
                    if label == 0 and 0 <= before < len(ridges) and last_cell[labels[before, cell - 1]] == cell - 1:
                        label = labels[before, cell - 1]
                if label == 0:
                    n_labels += 1
                    label = n_labels
                labels[row, cell], last_cell[label] = label, cell
