"""From a page to the images of its lines, which are found first if it has none."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Frame, Page
from hmmocr.errors import InputError, UsageError
from hmmocr.image.cutting import Cut, cut_line
from hmmocr.image.loading import MAX_PIXELS, load_grey
from hmmocr.image.polarity import with_dark_writing
from hmmocr.parallel import batched
from hmmocr.progress import log
from hmmocr.segmentation.kinds import may_be_page

KINDS = "auto", "page", "line", "word"
FOREGROUNDS = "dog", "sauvola"
LONG_TEXT = 150  # characters, which may well be a page's
PAGE_LINES, PAGE_BYTES = 30, 200_000  # about what a page has, and what few lines have


class CutPage(NamedTuple):
    page: Page
    cuts: list[Cut | None]
    """For each line. None if its file gives it no place."""


@dataclass(frozen=True)
class LineFinder:
    kind: str = "auto"
    """What an image with no layout file shows."""
    regions: Collection[str] = ()
    right_to_left: bool = False
    foreground: str = "dog"
    anew: bool = False
    """Whether to find lines even where a file gives them."""

    def __post_init__(self) -> None:
        for name, value, choices in ("kind", self.kind, KINDS), ("foreground", self.foreground, FOREGROUNDS):
            if value not in choices:
                raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

    def cut(self, page: Page, *, with_images: bool = True) -> CutPage:
        if not (with_images or self.anew) and page.has_layout and page.lines:
            return CutPage(self._chosen(page), [])
        grey = load_grey(page)
        page = replace(page, size=(grey.shape[1], grey.shape[0]))
        if not page.has_layout and self.kind != "page":
            whole = CutPage(page, [Cut(grey)])
            if self.kind != "auto" or not may_be_page(grey):
                return whole
        scan = with_dark_writing(grey)
        if self.anew or not (page.has_layout and page.lines):
            from hmmocr.segmentation.pages import segment_page  # reading lines need not load it

            given = self._chosen(page).regions if page.regions else None
            found = segment_page(
                scan,
                given,
                right_to_left=self.right_to_left,
                foreground=self.foreground,
                of_any_kind=bool(self.regions),
            )
            if not page.has_layout and self.kind == "auto" and not found.is_page:
                return whole
            page = replace(page, lines=found.lines, regions=found.regions)
        page = self._chosen(page)
        cuts, n_pixels = [], 0
        for line in page.lines if with_images else ():
            cuts.append(cut := cut_line(scan, line) if line.polygon else None)
            if (n_pixels := n_pixels + (cut.grey.size if cut else 0)) > MAX_PIXELS:
                raise InputError(f"{page.label} has lines of over {MAX_PIXELS:,} pixels in all. Do they overlap?")
        return CutPage(page, cuts)

    def _chosen(self, page: Page) -> Page:
        chosen = page.only(self.regions)
        if page.regions and not chosen.regions:
            kinds = ", ".join(sorted({own.kind or "(none)" for own in page.regions}))
            log.warning(f"{page.label} has no region of the type {' or '.join(self.regions)}. It has: {kinds}.")
        return chosen


def page_batches(pages: Iterable[Page], n_lines: int, *, by_group: bool = False) -> Iterator[list[Page]]:
    """Batches of about this many lines, as far as one can tell without opening the images."""
    batch, total = list[Page](), 0
    for run in group_runs(pages) if by_group else ([page] for page in pages):
        batch += run
        total += sum(map(_likely_lines, run))
        if total >= n_lines:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def group_runs(pages: Iterable[Page]) -> Iterator[list[Page]]:
    """Images that follow one another in one group count as a page, up to a page's number of lines."""
    for group, run in groupby(pages, lambda page: "" if page.has_layout else page.group):
        yield from batched(run, PAGE_LINES if group else 1)


def _likely_lines(page: Page) -> int:
    if page.has_layout or isinstance(page.image, Frame):
        return max(len(page.lines), PAGE_LINES)
    with suppress(OSError, ValueError):
        if isinstance(page.image, Path) and os.path.getsize(page.image) > PAGE_BYTES:
            return PAGE_LINES
    return 1
