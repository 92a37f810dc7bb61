"""Adding pages to an index."""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, check_output
from hmmocr.formats.database import FileNames
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.index_lines import StoredLine
from hmmocr.formats.index_writer import IndexWriter, Source
from hmmocr.formats.inputs import Data, iter_pages
from hmmocr.legibility import Legibility
from hmmocr.line_writing import finder_for
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder
from hmmocr.page_map import PageMap
from hmmocr.reading import read_pages
from hmmocr.spotting.line_spots import Spotter
from hmmocr.spotting.sources import source_of, with_digest
from hmmocr.transcription import transcribe

SAVE_SECONDS = 1.0  # each save rewrites pages all over the file, so lone lines are saved together


class Indexed(NamedTuple):
    """How many pages or images were read, and how many were in the index as they are."""

    added: int
    unchanged: int


def index(
    data: Data,
    out: PathLike,
    *,
    model: Model | PathLike | None = None,
    language: str = "auto",
    kind: str = "auto",
    regions: Collection[str] = (),
    device: str = "cpu",
    jobs: int | None = None,
    scheduler: str | None = None,
    on_error: ErrorHandler = stop,
    on_page: Callable[[Page, bool], None] = lambda page, is_new: None,
) -> Indexed:
    """Add the new and the changed pages of `data` to the index `out`, which is made if it is not there.

    `on_page` sees each page that is in it, and whether that had to be read.
    """
    check_output(out)
    if Path(out).exists():
        with IndexFile(out) as file:
            model = model_of(file, model)
    loaded, legibility = load(model), Legibility()
    spotter, finder = Spotter(loaded.in_language(language)), finder_for(loaded, kind, regions)
    spotter.model.check_device(device, is_here=scheduler is None)
    if not Path(out).exists():
        named = FileNames(Path(out)).stored(Path(model)) if isinstance(model, str | os.PathLike) else None
        IndexWriter.create(out, {"model": loaded.digest, "model_file": named, "alphabet": spotter.alphabet})
    options = f"{language} {finder.kind} {sorted(finder.regions)}"
    with IndexWriter(out) as file, closing(Additions(file, on_page)) as additions:
        results = PageMap(jobs, on_error, scheduler, device)(
            partial(_spot, spotter, finder, device, options),
            additions.changed(iter_pages(data, on_error), options),
            by_group=bool(spotter.model.languages),
            beside=lambda page: (additions.sources.pop(id(page)), not legibility.has_judged),
        )
        for page, (source, size, lines, confidences) in results:
            additions.add(source, replace(page, size=size), lines)
            legibility.add(confidences)
    legibility.finish()
    return Indexed(additions.counts[True], additions.counts[False])


class Spotted(NamedTuple):
    source: Source
    size: tuple[int, int] | None
    lines: list[StoredLine]
    confidences: list[float]


def _spot(
    spotter: Spotter, finder: LineFinder, device: str, options: str, pages: list[Page], asked: list[tuple[Source, bool]]
) -> Iterator[Spotted | InputError]:
    """Confidences take time, so only the first pages are asked for them."""
    sources = [with_digest(source, page, options) for page, (source, _) in zip(pages, asked, strict=True)]
    results = read_pages(model := spotter.model, model.scorer(device), finder, pages)
    for source, (_, is_judged), read in zip(sources, asked, results, strict=True):
        if isinstance(read, InputError):
            yield read
            continue
        judged = (transcribe(model, *own, reject=True) for own in read.lines if is_judged and isinstance(own, tuple))
        confidences = [word.confidence or 0 for line in judged for word in line.words]
        yield Spotted(source, read.page.size, [own.stored() for own in spotter.of_page(read)], confidences)


class Additions:
    """The pages on their way into an index."""

    def __init__(self, file: IndexWriter, on_page: Callable[[Page, bool], None]) -> None:
        self.file, self.on_page, self.counts = file, on_page, Counter[bool]()
        self._due = time.monotonic() + SAVE_SECONDS
        self.sources: dict[int, Source] = {}
        """By the `id` of each page that is about to be read."""
        self._waiting: list[tuple[Source, Page, list[StoredLine] | None]] = []

    def changed(self, pages: Iterable[Page], options: str) -> Iterator[Page]:
        for page in map(copy, pages):  # one that is given twice needs two ids
            source, before = source_of(page, self.file, options)
            if before is None or not source.digest or source.digest != before.digest:
                self.sources[id(page)] = source
                yield page
            elif source != before:
                self.add(source, page, None)
            else:
                self._count(page, is_new=False)

    def add(self, source: Source, page: Page, lines: list[StoredLine] | None) -> None:
        self._waiting.append((source, page, lines))
        if time.monotonic() > self._due:
            self.close()
        self._count(page, is_new=lines is not None)

    def _count(self, page: Page, *, is_new: bool) -> None:
        self.counts[is_new] += 1
        self.on_page(page, is_new)

    def close(self) -> None:
        """Save what is waiting."""
        waiting, self._waiting = self._waiting, []
        if waiting:
            self.file.store(waiting)
        self._due = time.monotonic() + SAVE_SECONDS


def model_of(file: IndexFile, model: Model | PathLike | None) -> Model:
    """The model that made an index: the one given, or the one that the index names."""
    if not file.facts["model"]:
        raise UsageError(f"{file.path} was merged from indexes of several models, and so has none of its own.")
    if model is None and (named := file.facts["model_file"]):
        model = Path(str(file.names.file(named)))
        if not model.exists():
            raise InputError(f"{file.path} was made with the model {model}, which is not there now. Give it with -m.")
    if (loaded := load(model)).digest != file.facts["model"]:
        which = "".join(f", {own}" for own in file.facts["model_file"] or ())
        raise UsageError(f"{file.path} was made with another model{which}. Give that one, or make a new index.")
    return loaded
