"""Adding pages to an index."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from copy import copy
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, check_output
from hmmocr.formats.database import FileNames
from hmmocr.formats.index_file import IndexFile, LineSpots, Source
from hmmocr.formats.inputs import Data, iter_pages
from hmmocr.legibility import Legibility
from hmmocr.line_writing import finder_for
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.page_lines import page_batches
from hmmocr.parallel import Workers
from hmmocr.reading import BATCH_LINES, ReadPage, read_pages
from hmmocr.spotting.line_spots import Spotter
from hmmocr.spotting.sources import source_of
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
    on_error: ErrorHandler = stop,
) -> Indexed:
    """Add the new and the changed pages of `data` to the index `out`, which is made if it is not there."""
    are_new = list(
        index_lazily(
            data,
            out,
            model=model,
            language=language,
            kind=kind,
            regions=regions,
            device=device,
            jobs=jobs,
            on_error=on_error,
        )
    )
    return Indexed(sum(are_new), are_new.count(False))


def index_lazily(
    data: Data,
    out: PathLike,
    *,
    model: Model | PathLike | None,
    language: str,
    kind: str,
    regions: Collection[str],
    device: str,
    jobs: int | None,
    on_error: ErrorHandler,
) -> Iterator[bool]:
    """Yields, for each page, whether it had to be read."""
    check_output(out)
    if model is None and Path(out).exists():
        with IndexFile(out) as file:
            model = model_of(file, None)
    loaded = load(model)
    spotter, finder = Spotter(loaded.in_language(language)), finder_for(loaded, kind, regions)
    scorer, legibility = loaded.scorer(device), Legibility()
    if not Path(out).exists():
        named = FileNames(Path(out)).stored(Path(model)) if isinstance(model, str | os.PathLike) else None
        IndexFile.create(out, {"model": loaded.digest, "model_file": named, "alphabet": spotter.alphabet})

    def spot(pages: list[Page]) -> list[tuple[Page, ReadPage | InputError, list[LineSpots]]]:
        read = zip(pages, read_pages(spotter.model, scorer, finder, pages), strict=True)
        return [(page, own, [] if isinstance(own, InputError) else spotter.of_page(own)) for page, own in read]

    with IndexFile(out) as file:
        model_of(file, loaded)
    with IndexFile(out, writes=True) as file, Workers(jobs) as workers, closing(_Additions(file)) as additions:
        pages = additions.changed(iter_pages(data, on_error), f"{language} {finder.kind} {sorted(finder.regions)}")
        batches = page_batches(pages, BATCH_LINES[device], by_group=bool(spotter.model.languages))
        for page, read, spots in chain.from_iterable(workers.stream(spot, batches)):
            source = additions.sources.pop(id(page))
            if isinstance(read, InputError):
                on_error(read)
                continue
            additions.add(source, read.page, spots)
            for own in read.lines:  # confidences take time, so only the first lines get them
                if isinstance(own, tuple) and not legibility.has_judged:
                    legibility.add(word.confidence or 0 for word in transcribe(spotter.model, *own, reject=True).words)
            yield from [True, *additions.skipped()]
        legibility.finish()
        yield from additions.skipped()


class _Additions:
    """The pages on their way into an index."""

    def __init__(self, file: IndexFile) -> None:
        self.file, self._n_skipped, self._due = file, 0, time.monotonic() + SAVE_SECONDS
        self.sources: dict[int, Source] = {}
        """By the `id` of each page that is being read."""
        self._waiting: list[tuple[Source, Page, list[LineSpots] | None]] = []

    def changed(self, pages: Iterable[Page], options: str) -> Iterator[Page]:
        for page in map(copy, pages):  # one that is given twice needs two ids
            source, before = source_of(page, self.file, options)
            if before is None or source.digest != before.digest:
                self.sources[id(page)] = source
                yield page
                continue
            self._n_skipped += 1
            if source != before:
                self.add(source, page, None)

    def skipped(self) -> list[bool]:
        """False for each page that was unchanged, since the last call."""
        n_skipped, self._n_skipped = self._n_skipped, 0
        return [False] * n_skipped

    def add(self, source: Source, page: Page, spots: list[LineSpots] | None) -> None:
        self._waiting.append((source, page, spots))
        if time.monotonic() > self._due:
            self.close()

    def close(self) -> None:
        """Save what is waiting."""
        waiting, self._waiting = self._waiting, []
        if waiting:
            self.file.store(waiting)
        self._due = time.monotonic() + SAVE_SECONDS


def model_of(file: IndexFile, model: Model | PathLike | None) -> Model:
    """The model that made an index: the one given, or the one that the index names."""
    if model is None and (named := file.facts["model_file"]):
        model = Path(str(file.names.file(named)))
        if not model.exists():
            raise InputError(f"{file.path} was made with the model {model}, which is not there now. Give it with -m.")
    if (loaded := load(model)).digest != file.facts["model"]:
        which = "".join(f", {own}" for own in file.facts["model_file"] or ())
        raise UsageError(f"{file.path} was made with another model{which}. Give that one, or make a new index.")
    return loaded
