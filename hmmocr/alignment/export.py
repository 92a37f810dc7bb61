"""Keeping what is sure of an alignment, as ground truth."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from hmmocr.document import Box, Line, Page
from hmmocr.errors import UsageError
from hmmocr.image.outlines import completed, has_area
from hmmocr.progress import log
from hmmocr.text.tokens import SPACE

MIN_CONFIDENCE = 0.5
WORD_PAPER = 0.15  # of a word's height, around its box


def sure_parts(
    pages: Iterable[Page], min_confidence: float = MIN_CONFIDENCE, *, unit: str = "lines", spelling: str = "page"
) -> Iterator[Page]:
    """The aligned pages with only their sure "lines", or with a line for each of their sure "words".

    `spelling` is "page" or "edition". The latter gives a broken word whole, on the line where it begins.
    """
    if unit not in ("lines", "words") or spelling not in ("page", "edition") or not 0 <= min_confidence <= 1:
        raise UsageError(
            "The unit is lines or words, the spelling is page or edition, and a confidence is from 0 to 1."
        )
    return _sure_parts(pages, min_confidence, unit, spelling)


def _sure_parts(pages: Iterable[Page], min_confidence: float, unit: str, spelling: str) -> Iterator[Page]:
    n_all = n_kept = 0
    for page in pages:
        lines = list(map(_as_edited, page.lines)) if spelling == "edition" else list(page.lines)
        if unit == "words":
            lines = list(completed([own for line in lines for own in _word_lines(line, page)], page.size))
        kept = tuple(
            own
            for own in lines
            if not min_confidence or (own.text and (own.is_accepted or (own.confidence or 0) >= min_confidence))
        )
        n_all, n_kept = n_all + len(lines), n_kept + len(kept)
        if kept or page.has_layout:
            yield replace(page, lines=kept, unplaced=() if min_confidence else page.unplaced)
    if n_kept < n_all:
        log.info(f"Kept {n_kept} of {n_all} {unit}, whose confidence is at least {min_confidence:g}.")


def _as_edited(line: Line) -> Line:
    if all(word.edition is None for word in line.words):
        return line
    words = tuple(word._replace(text=word.edition or word.text, glyphs=()) for word in line.words if not word.continues)
    return replace(line, text=SPACE.join(word.text for word in words), words=words)


def _word_lines(line: Line, page: Page) -> Iterator[Line]:
    width, height = page.size or (2**30, 2**30)
    for number, word in enumerate(line.words, 1):
        x0, y0, x1, y1 = word.box
        room = round(WORD_PAPER * (y1 - y0))
        box = Box(max(0, x0 - room), max(0, y0 - room), min(width, x1 + room), min(height, y1 + room))
        if has_area(box.corners):
            confidence = 1.0 if line.is_accepted else word.confidence
            yield Line(
                word.text,
                confidence,
                (word,),
                id=f"{line.id or 'line'}_{number}",
                region=line.region,
                polygon=box.corners,
            )
