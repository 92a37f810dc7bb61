"""Grouping lines into text areas, in reading order."""

import numpy as np

from hmmocr.segmentation.profiles import PITCH_CELLS
from hmmocr.segmentation.ridges import Track
from hmmocr.segmentation.sheet import PITCH

MARGIN_WIDTH = 0.35  # of the widest area
LEAST_COLUMN_LINES = 3
OVERHANG = PITCH_CELLS // 2  # by which a line may reach past the edge of its column


def text_areas(tracks: list[Track], *, right_to_left: bool) -> tuple[list[list[int]], list[list[int]]]:
    """The main areas and those in the margins, each as the numbers of its lines."""
    spans = np.array([(own.start, own.end, own.rows.mean()) for own in tracks]).reshape(-1, 3)
    if right_to_left:
        spans[:, :2] = -spans[:, 1::-1]
    areas = _split(spans, np.arange(len(tracks)))
    widths = [np.ptp(spans[area, :2]) for area in areas]
    sizes = [(spans[area, 1] - spans[area, 0]).sum() for area in areas]
    is_margin = [
        width < MARGIN_WIDTH * max(widths) and size < max(sizes) / 12 for width, size in zip(widths, sizes, strict=True)
    ]
    main, margins = (
        [area.tolist() for area, own in zip(areas, is_margin, strict=True) if own == wanted] for wanted in (False, True)
    )
    return main, margins


def _split(spans: np.ndarray, lines: np.ndarray) -> list[np.ndarray]:
    """At the best gap between columns. The lines that cross it part the others into bands, as headings do."""
    if not len(lines):
        return []
    lines = lines[np.argsort(spans[lines, 2], kind="stable")]
    start, end, _ = spans[lines].T
    gap = _best_gap(spans[lines])
    if gap is None:
        return [_by_rows(spans, lines)]
    is_left, crosses = (start + end) / 2 < gap, (start < gap - OVERHANG) & (end > gap + OVERHANG)
    areas: list[np.ndarray] = []
    is_open = False
    for band in np.split(np.arange(len(lines)), np.flatnonzero(np.diff(crosses)) + 1):
        sides = [lines[band[is_left[band] == side]] for side in (True, False)]
        if not crosses[band[0]] and min(map(len, sides)) >= (LEAST_COLUMN_LINES if crosses.any() else 1):
            areas += _split(spans, sides[0]) + _split(spans, sides[1])
            is_open = False
        else:
            areas.append(_by_rows(spans, np.concatenate([areas.pop(), lines[band]]) if is_open else lines[band]))
            is_open = True
    return areas


def _best_gap(spans: np.ndarray) -> float | None:
    """Where most lines have a neighbour on the other side, and fewest cross."""
    start, end, row = spans.T
    best, best_score = None, 0.0
    for gap in np.unique(start)[1:] - 0.5:
        crosses = (start < gap - OVERHANG) & (end > gap + OVERHANG)
        left, right = (row[~crosses & (((start + end) / 2 < gap) == side)] for side in (True, False))
        if len(left) and len(right):
            n_beside = min(_count_near(left, right), _count_near(right, left))
            score = n_beside - crosses.sum() / 4 if crosses.any() else n_beside + 0.5 * bool(n_beside)
            if score > best_score and (n_beside >= LEAST_COLUMN_LINES or not crosses.any()):
                best, best_score = float(gap), score
    return best


def _count_near(rows: np.ndarray, others: np.ndarray) -> int:
    """Both are sorted."""
    return int((np.searchsorted(others, rows + PITCH) > np.searchsorted(others, rows - PITCH)).sum())


def _by_rows(spans: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """From the top, and along the row where lines stand side by side."""
    lines = lines[np.argsort(spans[lines, 2], kind="stable")]
    rows = np.append(0, np.diff(spans[lines, 2]) > 0.4 * PITCH).cumsum()
    return lines[np.lexsort((spans[lines, 0], rows))]
