"""The writing on each line of a page, measured for one model."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmocr.document import Page
from hmmocr.emissions.ctc import CtcEmissions
from hmmocr.errors import InputError
from hmmocr.formats.inputs import kinds_of
from hmmocr.image.cutting import Cut
from hmmocr.image.normalization import MAX_COLUMNS, ScoredWriting, Writing, find_writing
from hmmocr.image.width import WidthCues
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder
from hmmocr.progress import log

MAX_PAGE_COLUMNS = 1_000_000  # the scores of all its lines are held at once


class Found(NamedTuple):
    cut: Cut
    writing: Writing
    size: tuple[int, int]
    """Of the page."""


class MeasuredPage(NamedTuple):
    page: Page
    found: list[Found | float]
    """For each line: its writing, or else the confidence that it has none."""


def finder_for(model: Model, kind: str, regions: Collection[str]) -> LineFinder:
    kind = "word" if kind == "auto" and model.classifies else kind
    return LineFinder(kind, kinds_of(regions), model.script.right_to_left)


def measure_page(model: Model, finder: LineFinder, page: Page) -> MeasuredPage | InputError:
    try:
        if isinstance(model.emissions, CtcEmissions):
            return _with_given_scores(model.emissions, finder, page)
        page, cuts = finder.cut(page)
    except InputError as error:
        return error
    found: list[Found | float] = []
    room = MAX_PAGE_COLUMNS
    for line, cut in zip(page.lines, cuts, strict=True):
        cut = cut and cut.facing(model.script.right_to_left)
        writing = cut and find_writing(cut.grey, model.settings.normalize)
        if cut is None:
            log.warning(f"{page.label_of(line)} is left empty: it has no polygon, baseline or box on the page.")
            found.append(0.0)
        elif writing is None:
            found.append(1.0)
        elif (n_columns := writing.n_columns(model.widths.guess(WidthCues.of(writing)))) > MAX_COLUMNS:
            return InputError(f"{page.label_of(line)} is too long for one line. Cut it into shorter ones.")
        elif (room := room - n_columns) < 0:
            return InputError(f"{page.label} has too much writing for one page. Cut it into smaller ones.")
        else:
            found.append(Found(cut, writing, page.size or (0, 0)))
    return MeasuredPage(page, found)


def _with_given_scores(emissions: CtcEmissions, finder: LineFinder, page: Page) -> MeasuredPage:
    """The image only gives the boxes. Where there is none, they are in frames."""
    page = page.only(finder.regions)
    scores = [emissions.of_line(page, line) for line in page.lines]
    if not page.has_layout and isinstance(page.image, Path) and not page.image.exists():
        page = replace(page, size=(max(1, len(scores[0]) - 2), 1))
        cuts: list[Cut | None] = [Cut(np.zeros((page.size or ())[::-1], np.uint8))]
    else:
        page, cuts = replace(finder, kind="line", regions=()).cut(page)
    size = page.size or (0, 0)
    found = (
        Found(cut, ScoredWriting.of(cut.grey, own), size) if cut else 0.0 for cut, own in zip(cuts, scores, strict=True)
    )
    return MeasuredPage(page, list(found))
