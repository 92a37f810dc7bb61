"""Opening the images of transcribed pages, and finding what is wrong with their lines."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from hmmocr.document import Line, Page
from hmmocr.errors import InputError
from hmmocr.hmm.trellis import MAX_TOKENS
from hmmocr.image.cutting import Cut
from hmmocr.image.loading import load_grey
from hmmocr.image.normalization import find_writing
from hmmocr.image.width import WidthCues
from hmmocr.page_lines import LONG_TEXT, LineFinder
from hmmocr.seen import image_print
from hmmocr.settings import Settings
from hmmocr.text.script import Script
from hmmocr.training.corpus import CheckedLine


class Unused(NamedTuple):
    """A line or a page that teaches nothing, and harms nothing."""

    label: str
    reason: str


Finding = CheckedLine | Unused | InputError


class Spool:
    """Keeps cut lines in a temporary file, since decoding a page again for each would take far longer."""

    def __init__(self) -> None:
        self.lock = threading.Lock()

    def keep(self, grey: np.ndarray) -> Callable[[], np.ndarray]:
        with self.lock:
            start, shape = self._file.seek(0, 2), grey.shape
            self._file.write(grey.tobytes())

        def fetch() -> np.ndarray:
            with self.lock:
                self._file.seek(start)
                return np.frombuffer(self._file.read(shape[0] * shape[1]), np.uint8).reshape(shape)

        return fetch

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the lines)
        weakref.finalize(self, file.close)
        return file


@dataclass(frozen=True)
class LineCheck:
    settings: Settings
    script: Script
    kind: str = "auto"
    keeps: Callable[[np.ndarray], Callable[[], np.ndarray]] | None = None
    """What to do with each line's image, in place of spooling it or opening it again."""
    spool: Spool = field(default_factory=Spool)

    def __call__(self, page: Page) -> list[Finding]:
        try:
            return list(self._of_page(page) if page.has_layout else self._of_image(page))
        except InputError as error:
            return [error]

    def _of_page(self, page: Page) -> Iterator[Finding]:
        if not page.text:
            yield Unused(page.label, "none of its lines has a text" if page.lines else "it has no lines")
            return
        for line, cut in zip(page.lines, LineFinder().cut(page).cuts, strict=True):
            if cut is None:
                yield Unused(page.label_of(line), "it has no polygon, baseline or box on the page")
            else:
                grey = cut.facing(self.script.right_to_left).grey
                yield self._of_line(page, line, grey, (self.keeps or self.spool.keep)(grey))

    def _of_image(self, page: Page) -> Iterator[Finding]:
        def load() -> np.ndarray:
            return Cut(load_grey(page)).facing(self.script.right_to_left).grey

        may_be_page = page.text is None or len(page.text) > LONG_TEXT or self.kind == "page"
        if may_be_page and LineFinder(self.kind).cut(page, with_images=False).page.has_layout:
            if page.text:
                raise InputError(f"{page.label} is a page, and training needs each line's text: give ALTO or PAGE.")
            yield Unused(page.label, "it is a page with no ALTO or PAGE file")
        elif page.text is None:
            where = 'the manifest\'s column "text"' if page.origin else "a .gt.txt file beside the image"
            raise InputError(f"{page.label} has no transcript. Put it in {where}.")
        else:
            grey = load()
            yield self._of_line(page, page.lines[0], grey, self.keeps(grey) if self.keeps else load)

    def _of_line(self, page: Page, line: Line, grey: np.ndarray, fetch: Callable[[], np.ndarray]) -> Finding:
        label, tokens = page.label_of(line), self.script.tokens((line.text or "")[: 10 * MAX_TOKENS])
        if len(tokens) > MAX_TOKENS:
            return InputError(f"{label} has {len(line.text or '')} characters, and a line may have {MAX_TOKENS}.")
        if (writing := find_writing(grey, self.settings.normalize)) is None:
            return Unused(label, "its image is blank")
        return (
            CheckedLine(label, tokens, WidthCues.of(writing), fetch, image_print(grey))
            if tokens
            else Unused(label, "its text is empty")
        )
