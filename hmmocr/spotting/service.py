"""An index as a server offers it: within limits, and telling nothing of the machine that it is on."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from rapidfuzz.fuzz import partial_ratio_alignment

from hmmocr.document import Page
from hmmocr.errors import InputError, UsageError
from hmmocr.formats.catalogue import Catalogue, Record
from hmmocr.formats.index_file import IndexFile
from hmmocr.image.loading import load_image
from hmmocr.spotting.hits import Hit, IndexedPage
from hmmocr.spotting.queries import Looseness, check_query, parse, wildcard_words
from hmmocr.spotting.ranking import Ranker
from hmmocr.text.terms import is_word

PUBLIC_SECONDS = 3.0
LEAST_LETTERS, MOST_WILDCARDS = 2, 4  # of a word with a wildcard; of a query


class NotFound(UsageError):
    pass


class Served(NamedTuple):
    hit: Hit
    page: int
    width: int
    record: Record
    match: str
    """The terms that were found."""

    @property
    def before(self) -> str:
        return self._around[0]

    @property
    def after(self) -> str:
        return self._around[1]

    @property
    def _around(self) -> tuple[str, str]:
        """The line's best reading on both sides of the words that are most like the match."""
        text = self.hit.text
        found = partial_ratio_alignment(self.match, text) if len(text) > len(self.match) else None
        if found is None:
            return "", ""
        end = text.find(" ", max(found.dest_start, found.dest_end - 1))
        return text[: text.rfind(" ", 0, found.dest_start + 1) + 1], text[end:] if end >= 0 else ""


class Service:
    """Safe to call from several threads. Only a public one has limits."""

    def __init__(self, index: Path, catalogue: Catalogue | None, *, is_public: bool) -> None:
        self.index, self.catalogue, self.is_public = index, catalogue, is_public

    def counts(self) -> dict[str, int]:
        with IndexFile(self.index) as file:
            return file.counts()

    def hits(self, query: str, looseness: Looseness, top: int, least: float = 0, within: str = "") -> list[Served]:
        with self._ranker(within) as ranker:
            try:
                self._check_breadth(check_query(query))
                slots = parse(query, ranker.file, looseness)
            except InputError as error:
                raise UsageError(str(error)) from None
            matches = ranker.best(slots, top, least)
            return [self._served(ranker, ranker.hit(query, own), ranker.terms(own)) for own in matches]

    def lines(self, start: int, n_lines: int, within: str = "") -> list[Served]:
        """Each as a hit that is all of its line."""
        with self._ranker(within) as ranker:
            numbers = (
                ranker.file.line_numbers(start, n_lines) if ranker.within is None else sorted(ranker.within)[start:]
            )
            served = []
            for page, line in filter(None, map(ranker.file.line, islice(numbers, n_lines))):
                name, place = ranker.names_of(page).name, IndexedPage(self.index, page)
                hit = Hit("", name, 1, line.box, line.id, line.text, line.box, place)
                served.append(self._served(ranker, hit, line.text))
            return served

    def size(self, number: int) -> tuple[int, int] | None:
        return self._page(number).size

    def scan(self, number: int) -> Image.Image:
        page = self._page(number)
        if (image := load_image(page)).size != page.size:
            raise InputError(f"{page.label} is not the image that was indexed.")
        return image

    def _page(self, number: int) -> Page:
        with IndexFile(self.index) as file:
            try:
                return file.page(number)
            except InputError:
                raise NotFound(f"Page {number} has no image.") from None

    @contextmanager
    def _ranker(self, within: str) -> Iterator[Ranker]:
        with IndexFile(self.index, seconds=PUBLIC_SECONDS if self.is_public else math.inf) as file:
            lines = set(file.lines_within(within, by_name=True)) if within and not _is_outside(within) else set()
            if within and not lines:
                raise NotFound("The index has no such folder, file or group.")
            yield Ranker(file, lines or None, self.catalogue)

    def _check_breadth(self, query: str) -> None:
        if not self.is_public:
            return
        patterns = wildcard_words(query)
        if sum(own.count("*") + own.count("?") for own in patterns) > MOST_WILDCARDS:
            raise UsageError(f"A query may have {MOST_WILDCARDS} wildcards.")
        if any(sum(map(is_word, own)) < LEAST_LETTERS for own in patterns):
            raise UsageError(f"A word with a wildcard needs at least {LEAST_LETTERS} letters.")

    def _served(self, ranker: Ranker, hit: Hit, match: str) -> Served:
        assert isinstance(hit.page, IndexedPage)
        names = ranker.names_of(number := hit.page.number)
        record = self.catalogue.of(names.path, names.group) if self.catalogue else Record()
        if self.is_public and _is_outside(hit.image):
            hit = hit._replace(image="/".join(re.split(r"[/\\]", hit.image)[-2:]))
        return Served(hit, number, names.size[0], record, match)


def _is_outside(name: str) -> bool:
    return re.match(r"[/\\]|\.\.|\w:", name) is not None
