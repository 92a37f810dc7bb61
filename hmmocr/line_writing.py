"""The writing on each line of a page, measured for one model."""

from typing import NamedTuple

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.image.cutting import Cut
from hmmocr.image.normalization import MAX_COLUMNS, Writing, find_writing
from hmmocr.image.width import WidthCues
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder
from hmmocr.progress import log


class Found(NamedTuple):
    cut: Cut
    writing: Writing
    size: tuple[int, int]
    """Of the page."""


class MeasuredPage(NamedTuple):
    page: Page
    found: list[Found | float]
    """For each line: its writing, or else the confidence that it has none."""


def measure_page(model: Model, finder: LineFinder, page: Page) -> MeasuredPage | InputError:
    try:
        page, cuts = finder.cut(page)
    except InputError as error:
        return error
    found: list[Found | float] = []
    for line, cut in zip(page.lines, cuts, strict=True):
        cut = cut and cut.facing(model.script.right_to_left)
        writing = cut and find_writing(cut.grey, model.settings.normalize)
        if cut is None:
            log.warning(f"{page.label_of(line)} is left empty: it has no polygon, baseline or box on the page.")
            found.append(0.0)
        elif writing is None:
            found.append(1.0)
        elif writing.n_columns(model.widths.guess(WidthCues.of(writing))) > MAX_COLUMNS:
            return InputError(f"{page.label_of(line)} is too long for one line. Cut it into shorter ones.")
        else:
            found.append(Found(cut, writing, page.size or (0, 0)))
    return MeasuredPage(page, found)
