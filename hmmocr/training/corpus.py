"""Transcribed lines, and how they become normalised ink with its units."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from hmmocr.errors import InputError
from hmmocr.hmm.topology import MARGIN_UNIT
from hmmocr.image.normalization import Placement, Writing, find_writing
from hmmocr.image.width import MAX_STRETCH, WidthCues, WidthModel
from hmmocr.parallel import Workers
from hmmocr.progress import log
from hmmocr.settings import Settings
from hmmocr.text.units import Units


class CheckedLine(NamedTuple):
    label: str
    tokens: list[str]
    cues: WidthCues
    grey: Callable[[], np.ndarray]
    """Fetched anew each time, since the scans of a corpus may not fit in memory."""
    image_print: int

    @property
    def text(self) -> str:
        return "".join(self.tokens)

    def writing(self, settings: Settings) -> Writing:
        writing = find_writing(self.grey(), settings.normalize)
        if writing is None:
            raise InputError(f"{self.label} changed during training.")
        return writing


class Sample(NamedTuple):
    label: str
    ink: np.ndarray
    units: np.ndarray
    """With a margin at each end."""
    held_back: bool
    """Whether the line must first serve for tuning."""
    source: Callable[[], tuple[Writing, Placement]]
    """Opens the image again."""


class LeftOut:
    """Names, once, each line that training does without."""

    def __init__(self) -> None:
        self.labels: set[str] = set()

    def add(self, label: str, reason: str, *, part: str = "training") -> None:
        if label not in self.labels:
            self.labels.add(label)
            log.warning(f"{label} is left out of {part}: {reason}.")


def make_samples(
    lines: Sequence[CheckedLine],
    held_back: Collection[int],
    all_units: Units,
    widths: WidthModel,
    settings: Settings,
    workers: Workers,
    left_out: LeftOut,
) -> list[Sample]:
    """Render each line at the width that its text asks for."""

    def render(index: int) -> Sample | None:
        line = lines[index]
        units = all_units.of(line.tokens)
        if widths.stretch(line.cues, units) > MAX_STRETCH and len(units) > 3:
            return None
        scale = widths.fit(line.cues, units) if "width" in settings.normalize else widths.guess(line.cues)
        ink, placement = line.writing(settings).render(scale)
        units = np.pad(units, 1, constant_values=MARGIN_UNIT)
        return Sample(line.label, ink, units, index in held_back, lambda: (line.writing(settings), placement))

    samples = workers.map(render, range(len(lines)))
    for line, sample in zip(lines, samples, strict=True):
        if sample is None:
            left_out.add(line.label, f"its image is too short for its {len(line.tokens)} characters")
    return [sample for sample in samples if sample is not None]
