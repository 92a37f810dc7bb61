"""Keeping what is sure of an alignment, as ground truth."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hmmocr.conversion.line_sets import LINE_SETS
from hmmocr.conversion.task import write_cut_lines
from hmmocr.document import Box, Line, Page
from hmmocr.errors import ErrorHandler, UsageError
from hmmocr.files import PathLike
from hmmocr.formats.destination import Destination
from hmmocr.formats.outputs import choose_format, write
from hmmocr.image.outlines import completed, has_area
from hmmocr.page_lines import LineFinder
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


def write_aligned(
    pages: Iterable[Page],
    out: PathLike | None,
    *,
    format: str | None,
    min_confidence: float | None,
    unit: str,
    spelling: str,
    overwrite: bool,
    inputs: Sequence[object],
    jobs: int | None,
    on_error: ErrorHandler,
) -> None:
    """In any format of `write`, or as a line set, which is for training and so has only what is sure."""
    is_set = format in LINE_SETS
    least = MIN_CONFIDENCE * is_set if min_confidence is None else min_confidence
    kept = sure_parts(pages, least, unit=unit, spelling=spelling)
    if is_set:
        kept = (page.unreviewed() for page in kept if page.lines)
        write_cut_lines(kept, LineFinder("line"), out, format, Destination(inputs, overwrite=overwrite), jobs, on_error)
    else:
        write(
            kept, out, format=choose_format(out, format, "tsv"), overwrite=overwrite, inputs=inputs, on_error=on_error
        )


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
