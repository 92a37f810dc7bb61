"""Checking transcribed lines, and turning them into normalised ink with its units."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError
from hmmocr.hmm.topology import MARGIN_UNIT
from hmmocr.image.loading import load_grey
from hmmocr.image.normalization import Placement, Writing, find_writing
from hmmocr.image.width import MAX_STRETCH, WidthCues, WidthModel
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, log
from hmmocr.settings import Settings
from hmmocr.text.tokens import runs_right_to_left, tokenize

MAX_TOKENS = 1000  # alignment needs memory in the square of a line's length


class CheckedLine(NamedTuple):
    page: Page
    tokens: list[str]
    cues: WidthCues

    @property
    def text(self) -> str:
        return "".join(self.tokens)

    def units(self, unit_of: dict[str, int]) -> np.ndarray:
        return np.array([unit_of[token] for token in self.tokens], np.int32)

    def writing(self, settings: Settings) -> Writing:
        """Measured anew each time, since the scans of a corpus may not fit in memory."""
        writing = find_writing(load_grey(self.page), settings.normalize)
        if writing is None:
            raise InputError(f"{self.page.label} changed during training.")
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


def check_lines(
    pages: Sequence[Page],
    settings: Settings,
    workers: Workers,
    *,
    on_error: ErrorHandler,
    left_out: LeftOut,
    progress: Progress,
) -> list[CheckedLine]:
    """Open every image, and return the lines that have both writing and text."""

    def check(page: Page) -> CheckedLine | InputError | str:
        try:
            writing = find_writing(load_grey(page), settings.normalize)
        except InputError as error:
            return error
        if page.text is None:
            where = 'the manifest\'s column "text"' if page.origin else "a .gt.txt file beside the image"
            return InputError(f"{page.label} has no transcript. Put it in {where}.")
        tokens = tokenize(page.text)
        if len(tokens) > MAX_TOKENS:
            return InputError(f"{page.label} has {len(tokens)} characters, and a line may have {MAX_TOKENS}.")
        if runs_right_to_left(tokens):
            return InputError(f"{page.label} runs right to left, and only left-to-right lines can be learnt.")
        if writing is None:
            return "its image is blank"
        return CheckedLine(page, tokens, WidthCues.of(writing)) if tokens else "its text is empty"

    lines = []
    for done, (page, result) in enumerate(zip(pages, workers.each(check, pages), strict=True)):
        progress("Checking the lines", done / len(pages))
        if isinstance(result, InputError):
            on_error(result)
        elif isinstance(result, str):
            left_out.add(page.label, result)
        else:
            lines.append(result)
    return lines


def make_samples(
    lines: Sequence[CheckedLine],
    held_back: Collection[int],
    unit_of: dict[str, int],
    widths: WidthModel,
    settings: Settings,
    workers: Workers,
    left_out: LeftOut,
) -> list[Sample]:
    """Render each line at the width that its text asks for."""

    def render(index: int) -> Sample | None:
        line = lines[index]
        units = line.units(unit_of)
        if widths.stretch(line.cues, units) > MAX_STRETCH and len(units) > 3:
            return None
        scale = widths.fit(line.cues, units) if "width" in settings.normalize else widths.guess(line.cues)
        ink, placement = line.writing(settings).render(scale)
        units = np.pad(units, 1, constant_values=MARGIN_UNIT)
        return Sample(line.page.label, ink, units, index in held_back, lambda: (line.writing(settings), placement))

    samples = workers.map(render, range(len(lines)))
    for line, sample in zip(lines, samples, strict=True):
        if sample is None:
            left_out.add(line.page.label, f"its image is too short for its {len(line.tokens)} characters")
    return [sample for sample in samples if sample is not None]
