"""Reading what any engine wrote, and finding the page that each part of it is about."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hmmocr.document import Line, Page
from hmmocr.errors import ErrorHandler, InputError
from hmmocr.files import open_text
from hmmocr.formats.corpora.pylaia import line_stem, table_texts
from hmmocr.formats.corpora.transcripts import TRANSCRIPT_SUFFIX
from hmmocr.formats.folders import IMAGE_SUFFIXES
from hmmocr.formats.inputs import Data, read

_CONFIDENCE = re.compile(r"[01]\.\d+")
_TEXT_ENDING = re.compile(r"(\.(pred|ocr|rec|hyp))?\.txt$", re.IGNORECASE)


class PageFinder:
    """A name belongs to the one image whose path ends most like it."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self.pages, self._by_key = pages, defaultdict[tuple[str, ...], list[int]](list)
        for index, page in enumerate(pages):
            endings = _endings(os.path.abspath(page.image) if isinstance(page.image, Path) else page.name)
            bare = (("bare", *own[:-1], Path(own[-1]).stem) for own in endings)
            for key in {*endings, *bare, ("", page.name), ("bare", page.stem)}:
                self._by_key[key].append(index)

    def find(self, name: str, label: str, *, stem: str = "") -> list[int]:
        """`stem` is that of a layout file, which names its image from a folder of its own."""
        endings = _endings(name) or [("",)]
        # Many corpora reuse file names from folder to folder, so a name that has a folder must match in it.
        keys = [("", name), *(own := endings[: max(1, len(endings) - 1)])]
        if Path(name).suffix.lower() not in IMAGE_SUFFIXES:
            keys += [("bare", *ending) for ending in own]
        keys += [("bare", stem), endings[-1]] * bool(stem)
        matches = next((self._by_key[key] for key in keys if key in self._by_key), [])
        if len({self.pages[index].name for index in matches}) > 1:
            raise InputError(f"{label} matches several images. Give more of its path.")
        return matches


def readings_for(pages: Sequence[Page], hypotheses: Data, on_error: ErrorHandler) -> list[Page | None]:
    """Each page's, from pages, a TSV or CSV table, ALTO or PAGE, text files, or one of PyLaia's tables."""
    finder, strays = PageFinder(pages), []
    guesses: list[Page | None] = [None] * len(pages)
    for guess in (given := _read_any(hypotheses, finder)):
        if guess.text is None and not guess.has_layout:
            raise InputError(f'{guess.label} has no text. Hypotheses are a table with "image" and "text".')
        matches = finder.find(guess.name, guess.label, stem=guess.stem if guess.source else "")
        free, ids = [index for index in matches if guesses[index] is None], [own.id for own in guess.lines if own.id]
        if (matches and not free) or len(set(ids)) < len(ids):
            raise InputError(f"{guess.label} is a second reading of the same {'line' if free else 'image'}.")
        if free:
            guesses[free[0]] = guess
        else:
            strays.append(guess)
    if strays:
        error = InputError(f"{len(strays)} of {len(given)} readings match no image, such as {strays[0].label}.")
        if len(strays) == len(given):
            raise error
        on_error(error)
    return guesses


def _read_any(source: Data, finder: PageFinder) -> list[Page]:
    if isinstance(source, str | os.PathLike):
        if (path := Path(source)).is_file() and path.suffix.lower() in (".txt", ""):
            return list(_of_one_file(path, finder))
        files = [own for own in sorted(path.rglob("[!.]*.txt")) if not own.name.endswith(TRANSCRIPT_SUFFIX)]
        if files and not any(path.rglob("*.xml")):
            names = (_TEXT_ENDING.sub("", own.relative_to(path).as_posix()) for own in files)
            return [_text_page(name, _rows(own), str(own)) for name, own in zip(names, files, strict=True)]
    return read(source)


def _of_one_file(path: Path, finder: PageFinder) -> Iterator[Page]:
    """A table whose rows begin with IDs, a row for each line of the data, or the text of its one page."""
    rows, pages = _rows(path), finder.pages
    fields = [(number, row.split()) for number, row in enumerate(rows, 1) if row.strip()]
    of_lines = {line_stem(page.stem, line): (page, line) for page in pages for line in page.lines if line.id}

    def line_of(id: str) -> tuple[Page, Line] | None:
        return of_lines.get(Path(id).stem)

    if 2 * sum(bool(line_of(own[0]) or finder.find(own[0], f"{path}, line {at}")) for at, own in fields) > len(fields):
        skipped = 1 + all(own[1:] and _CONFIDENCE.fullmatch(own[1]) for _, own in fields)
        on_pages: dict[str, Page] = {}
        for (number, (id, *_)), text in zip(fields, table_texts([own[skipped:] for _, own in fields]), strict=True):
            if (found := line_of(id)) is None:
                yield _text_page(id, [text], f"{path}, line {number}")
                continue
            page = on_pages.get(found[0].name) or Page(found[0].name, path, (), origin=str(path))
            on_pages[page.name] = replace(page, lines=(*page.lines, Line(text, id=found[1].id)))
        yield from on_pages.values()
    elif len(rows) == (n_lines := sum(len(page.lines) for page in pages)):
        texts = iter(rows)
        yield from (Page(own.name, path, tuple(Line(next(texts), id=line.id) for line in own.lines)) for own in pages)
    elif len(pages) == 1:
        yield _text_page(pages[0].name, rows, str(path))
    else:
        raise InputError(f"{path} has {len(rows)} rows for {n_lines} lines, and they do not begin with images' names.")


def _text_page(name: str, rows: list[str], origin: str) -> Page:
    return Page(name, Path(name), tuple(Line(row) for row in rows if row.strip()) or (Line(""),), origin=origin)


def _rows(path: Path) -> list[str]:
    with open_text(path) as file:
        return [row.rstrip("\n") for row in file]


def _endings(name: str) -> list[tuple[str, ...]]:
    """The tails of a path, longest first."""
    parts = Path(unicodedata.normalize("NFC", name).replace("\\", "/")).parts
    return [parts[start:] for start in range(len(parts))]
