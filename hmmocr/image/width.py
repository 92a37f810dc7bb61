"""How far to stretch a line so that each letter takes its usual number of columns.

An HMM has a least length, so a narrow hand must be widened before it can be read. The width of a
letter is known from a line's text, and before that is guessed from its body height and its strokes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmocr.image.normalization import BOX_ROWS, Writing

PRIOR_STROKES = 8.0  # a word with this many strokes takes half of their evidence
PRIOR_UNITS = 2.0  # likewise for the letters of a text
MAX_STRETCH = 3.0


class WidthCues(NamedTuple):
    px_per_row: float
    inked_px: float
    n_strokes: float

    @classmethod
    def of(cls, writing: Writing) -> "WidthCues":
        measures = writing.measures
        px_per_row = measures.inked_px / BOX_ROWS if "stretch" in writing.steps else writing.px_per_row  # as if square
        return cls(px_per_row, measures.inked_px, measures.n_strokes)

    @property
    def log_stroke_period(self) -> float:
        return math.log(self.inked_px / self.n_strokes / self.px_per_row)


@dataclass(frozen=True, eq=False)
class WidthModel:
    unit_columns: np.ndarray
    """The usual width of each unit."""
    log_aspect: float
    """The usual log of columns per pixel over rows per pixel."""
    log_stroke_period: float
    stroke_exponent: float
    """How much of a line's unusual stroke period is an unusual letter width."""

    def guess(self, cues: WidthCues) -> float:
        """Columns per pixel, from the image alone."""
        trust = cues.n_strokes / (cues.n_strokes + PRIOR_STROKES)
        unusual = trust * (cues.log_stroke_period - self.log_stroke_period)
        return math.exp(self.log_aspect - self.stroke_exponent * unusual) / cues.px_per_row

    def fit(self, cues: WidthCues, units: np.ndarray) -> float:
        """Columns per pixel, given the line's text."""
        trust = len(units) / (len(units) + PRIOR_UNITS)
        return self.guess(cues) * min(MAX_STRETCH, max(1 / MAX_STRETCH, self.stretch(cues, units))) ** trust

    def stretch(self, cues: WidthCues, units: np.ndarray) -> float:
        """How many times wider this text usually is than the image suggests."""
        return float(self.unit_columns[units].sum()) / cues.inked_px / self.guess(cues)


def estimate_widths(
    cues: Sequence[WidthCues],
    texts: Sequence[np.ndarray],
    *,
    n_units: int,
    mean_columns: float,
    adapt: bool,
    usual: np.ndarray | None = None,
) -> WidthModel:
    """Learn from lines and their units. Without `adapt`, every line gets the same aspect ratio.

    `usual` are relative widths to expect of the units, which is all that is known of one that does not occur.
    """
    lengths = np.array([len(units) for units in texts])
    rows = np.array([line.inked_px / line.px_per_row for line in cues])
    relative = (rows / np.median(rows / lengths)).clip(lengths / 2, lengths * 2)
    # Ridge regression of the lines' widths on their letter counts, towards the usual widths.
    normal, moment = 10 * np.eye(n_units), 10 * (np.ones(n_units) if usual is None else usual)
    for units, width in zip(texts, relative, strict=True):
        used, counts = np.unique(units, return_counts=True)
        normal[np.ix_(used, used)] += np.outer(counts, counts) * (10 / len(units))
        moment[used] += counts * width * (10 / len(units))
    columns = np.linalg.solve(normal, moment).clip(0.3, 3)
    columns *= mean_columns / columns[np.concatenate(texts)].mean()
    log_aspect = np.log([columns[units].sum() for units in texts] / rows)
    period = np.array([line.log_stroke_period for line in cues])
    aspect_offset, period_offset = log_aspect - np.median(log_aspect), period - np.median(period)
    weights = lengths * (np.abs(aspect_offset) < math.log(MAX_STRETCH))
    exponent = -(weights @ (aspect_offset * period_offset)) / (weights @ period_offset**2 + 1)
    return WidthModel(
        columns.astype(np.float32),
        float(np.median(log_aspect)),
        float(np.median(period)),
        float(np.clip(exponent, 0, 1)) if adapt else 0.0,
    )
