"""What each of a reviewer's actions does to a page."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hmmocr.alignment.lines import LineAligner
from hmmocr.alignment.task import align_measured
from hmmocr.document import Alternative, Box, Line, Page, Points, Region
from hmmocr.errors import InputError, UsageError
from hmmocr.formats.review_file import Conflict, ReviewFile
from hmmocr.hmm.trellis import MAX_TOKENS
from hmmocr.image.loading import load_grey
from hmmocr.image.outlines import has_area
from hmmocr.line_writing import measure_page
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder
from hmmocr.recognition import recognize
from hmmocr.review import outlines
from hmmocr.text.bidi import runs_right_to_left
from hmmocr.text.tokens import clean

N_ALTERNATIVES = 5


@dataclass(frozen=True)
class Edit:
    action: str
    page: int
    revision: int
    """Of the page, as the reviewer saw it."""
    lines: tuple[str, ...] = ()
    text: str = ""
    points: Points = ()
    word: int = 0
    side: str = "x0"


class Session:
    """With no model, texts and outlines can be edited, and nothing is aligned or read."""

    def __init__(self, file: ReviewFile, model: Model | None) -> None:
        self.file, self.model, self.lock = file, model, threading.Lock()
        self.aligner = None if model is None else LineAligner(model)
        self.grey = lru_cache(2)(lambda number: load_grey(file.page(number)[0]))

    def apply(self, edit: Edit) -> str:
        """Save the edit, and return the ID of the line that it leaves the reviewer on."""
        with self.lock:
            page, revision = self.file.page(edit.page)
            if revision != edit.revision:
                raise Conflict("This page was changed in another window.")
            old = [_line_of(page, id) for id in edit.lines]
            if edit.action in ("accept", "write", "edge") and len(old) == 1:
                new = [self._retold(edit, page, old[0])]
            elif page.has_layout:
                page, old, new = self._redrawn(edit, page, old)
            else:
                raise UsageError("This image is one line, so it has no outlines to change.")
            current = next((own.id for own in (*new, *old)), "")
            self.file.save(edit.page, revision, outlines.with_lines(page, old, new), current)
            return current

    def alternatives(self, number: int, id: str) -> Sequence[Alternative]:
        page = self.file.page(number)[0]
        return self._read(number, page, [_line_of(page, id)], N_ALTERNATIVES)[0].alternatives

    def _retold(self, edit: Edit, page: Page, line: Line) -> Line:
        if edit.action == "edge":
            return _with_edge(line, edit, page)
        if len(edit.text) > 10 * MAX_TOKENS:
            raise UsageError("That text is too long for one line.")
        if (text := clean(edit.text)) != (line.text or ""):
            (line,) = self._aligned(edit.page, page, [replace(line, text=text, words=(), confidence=None)])
        return replace(line, is_accepted=edit.action == "accept")

    def _redrawn(self, edit: Edit, page: Page, old: list[Line]) -> tuple[Page, list[Line], list[Line]]:
        n_placed, n_points = sum(bool(own.polygon) for own in old), len(edit.points)
        right_to_left = runs_right_to_left(
            [own.text or "" for own in old], bool(self.model and self.model.script.right_to_left)
        )
        match edit.action, n_placed if n_placed == len(old) else None, n_points:
            case "delete", _, _ if old:
                new = []
            case "move", 1, 2:
                new = [outlines.moved(page, old[0], edit.points)]
            case "add", 0, 2:
                page, line = outlines.added(page, edit.points)
                new = [line]
            case "split", 1, 1:
                new = outlines.split(page, old[0], edit.points[0][0], right_to_left=right_to_left)
            case "join", 2, _ if old[0] is not old[1]:
                new = [outlines.joined(old, right_to_left=right_to_left)]
            case "area", 0, 2:
                page, old, new = self._in_area(edit.page, page, Box.around(edit.points), right_to_left)
            case _:
                raise UsageError(f"The action {edit.action[:20]!r} does not go with these lines and points.")
        has_text = [own for own in new if own.text]
        done = [
            *self._aligned(edit.page, page, has_text),
            *self._read(edit.page, page, [own for own in new if not own.text]),
        ]
        return page, old, sorted(done, key=lambda line: [own.id for own in new].index(line.id))

    def _in_area(self, number: int, page: Page, box: Box, right_to_left: bool) -> tuple[Page, list[Line], list[Line]]:
        """Find the lines of a new region, in place of those in it that are not accepted."""
        box = Box(*np.clip(box, 0, (page.size or (2**30, 2**30)) * 2).tolist())
        if not has_area(box.corners):
            raise UsageError("That area is empty.")
        region = Region(outlines.fresh_id(page, "area"), box.corners, "MainZone")
        asked = replace(page, image=self.grey(number), regions=(region,))
        found = LineFinder(right_to_left=right_to_left, anew=True).cut(asked, with_images=False).page.lines
        kept = [Box.around(own.polygon) for own in page.lines if own.is_accepted and own.polygon]
        new = [replace(own, is_accepted=False) for own in found if not any(_lies_in(own, other) for other in kept)]
        old = [own for own in page.lines if not own.is_accepted and _lies_in(own, box)]
        return replace(page, regions=(*page.regions, region)), old, new

    def _aligned(self, number: int, page: Page, lines: list[Line]) -> list[Line]:
        if self.aligner is None or not lines:
            return lines
        measured = measure_page(self.aligner.model, LineFinder("line"), self._only(number, page, lines))
        if isinstance(measured, InputError):
            raise measured
        return list(align_measured(self.aligner, [measured])[0].lines)

    def _read(self, number: int, page: Page, lines: list[Line], n_best: int | None = None) -> list[Line]:
        if self.model is None or not lines:
            return lines
        return list(recognize(self._only(number, page, lines), self.model, kind="line", n_best=n_best, jobs=1)[0].lines)

    def _only(self, number: int, page: Page, lines: list[Line]) -> Page:
        return replace(page, image=self.grey(number), lines=tuple(replace(own, is_accepted=False) for own in lines))


def _line_of(page: Page, id: str) -> Line:
    if (line := next((own for own in page.lines if own.id == id), None)) is None:
        raise UsageError("That line is not on this page.")
    return line


def _lies_in(line: Line, box: Box) -> bool:
    x, y = np.mean(line.polygon or [(-1, -1)], axis=0)
    return bool(box.x0 <= x <= box.x1 and box.y0 <= y <= box.y1)


def _with_edge(line: Line, edit: Edit, page: Page) -> Line:
    """Move one side of a word. A neighbour that it reaches gives way, and letters stay within their words."""
    if not (0 <= edit.word < len(line.words) and edit.side in ("x0", "x1") and len(edit.points) == 1):
        raise UsageError("That word has no such edge.")
    own, is_left = line.words[edit.word].box, edit.side == "x0"
    beyond = [
        (at, word.box)
        for at, word in enumerate(line.words)
        if at != edit.word and (word.box.x0 + word.box.x1 < own.x0 + own.x1) == is_left
    ]
    at, near = min(
        beyond,
        key=lambda other: abs(other[1].x0 - own.x0),
        default=(None, Box(-2, 0, (page.size or [2**30])[0] + 2, 0)),
    )
    x = (
        min(max(edit.points[0][0], near.x0 + 2), own.x1 - 2)
        if is_left
        else max(min(edit.points[0][0], near.x1 - 2), own.x0 + 2)
    )
    boxes = {
        edit.word: own._replace(**{edit.side: x}),
        at: near._replace(x1=min(near.x1, x)) if is_left else near._replace(x0=max(near.x0, x)),
    }
    words = list(line.words)
    for place in boxes.keys() - {None}:
        assert place is not None
        x0, _, x1, _ = box = boxes[place]
        glyphs = (
            glyph._replace(box=glyph.box._replace(x0=min(max(glyph.box.x0, x0), x1), x1=min(max(glyph.box.x1, x0), x1)))
            for glyph in words[place].glyphs
        )
        words[place] = words[place]._replace(box=box, glyphs=tuple(glyphs))
    return replace(line, words=tuple(words))
