"""Adding pages to an index."""

import hashlib
import os
import time
import zipfile
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Frame, Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import READ_ERRORS, PathLike, check_output
from hmmocr.formats.database import FileNames
from hmmocr.formats.index_file import IndexFile, LineSpots, Source
from hmmocr.formats.inputs import Data, iter_pages
from hmmocr.image.loading import load_grey
from hmmocr.legibility import Legibility
from hmmocr.line_writing import finder_for
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.page_lines import page_batches
from hmmocr.parallel import Workers
from hmmocr.reading import BATCH_LINES, ReadPage, read_pages
from hmmocr.spotting.line_spots import Spotter
from hmmocr.transcription import transcribe

SAVE_SECONDS = 1.0  # each save rewrites pages all over the file, so lone lines are saved together
SAVE_PAGES = 2000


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
    spotter, finder, scorer = (
        Spotter(loaded.in_language(language)),
        finder_for(loaded, kind, regions),
        loaded.scorer(device),
    )
    if not Path(out).exists():
        named = FileNames(Path(out)).stored(Path(model)) if isinstance(model, str | os.PathLike) else None
        IndexFile.create(out, {"model": loaded.digest, "model_file": named, "alphabet": spotter.alphabet})
    waiting: list[tuple[Source, Page, list[LineSpots] | None]] = []
    sources: dict[int, Source] = {}
    n_unchanged, due, legibility = 0, time.monotonic() + SAVE_SECONDS, Legibility()

    def changed(file: IndexFile) -> Iterator[Page]:
        nonlocal n_unchanged
        for page in iter_pages(data, on_error):
            source, before = _source(page, file, f"{language} {finder.kind} {sorted(finder.regions)}")
            if before is None or source.digest != before.digest:
                sources[id(page)] = source
                yield page
                continue
            n_unchanged += 1
            if source != before:
                waiting.append((source, page, None))
                save(file, now=len(waiting) >= SAVE_PAGES)

    def save(file: IndexFile, *, now: bool) -> None:
        nonlocal due
        if waiting and (now or time.monotonic() > due):
            saved, waiting[:] = list(waiting), []
            file.store(saved)
            due = time.monotonic() + SAVE_SECONDS

    def sample(read: ReadPage) -> None:
        """Confidences cost time that an index can do without, so only its first lines get them."""
        for own in read.lines:
            if isinstance(own, tuple) and not legibility.has_judged:
                legibility.add(word.confidence or 0 for word in transcribe(spotter.model, *own, reject=True).words)

    def spot(pages: list[Page]) -> list[tuple[Source, ReadPage, list[LineSpots]] | InputError]:
        read = zip(
            [sources.pop(id(page)) for page in pages], read_pages(spotter.model, scorer, finder, pages), strict=True
        )
        return [own if isinstance(own, InputError) else (source, own, spotter.of_page(own)) for source, own in read]

    with IndexFile(out) as file:
        model_of(file, loaded)
    with IndexFile(out, writes=True) as file, Workers(jobs) as workers:
        try:
            for result in chain.from_iterable(workers.stream(spot, page_batches(changed(file), BATCH_LINES[device]))):
                if isinstance(result, InputError):
                    on_error(result)
                    continue
                waiting.append((result[0], result[1].page, result[2]))
                sample(result[1])
                save(file, now=False)
                yield from [True, *[False] * n_unchanged]
                n_unchanged = 0
        finally:
            save(file, now=True)
        legibility.finish()
        yield from [False] * n_unchanged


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


def _source(page: Page, file: IndexFile, options: str) -> tuple[Source, Source | None]:
    """A page's as it is, and as the index has it. An image is hashed only if its size or date is new."""
    outlines = f"{options} {[(line.id, line.polygon, line.baseline) for line in page.lines]} {page.regions}"
    if (stored := file.names.stored_image(page.image)) is None:
        digest = _digest(load_grey(page).tobytes())
        return Source(f"{digest}/", "", _digest(outlines.encode())), file.source(f"{digest}/")
    image = page.image.file if isinstance(page.image, Frame) else page.image
    assert isinstance(image, Path | zipfile.Path)
    place = "/".join([*stored["image"], str(stored["frame"][0] or "") if stored["frame"] else ""])
    before = file.source(place)
    try:
        state = os.stat(image if isinstance(image, Path) else str(image.root.filename))
        stamp = _digest(f"{state.st_size} {state.st_mtime_ns} {page.name} {page.group} {outlines}".encode())
        if before is not None and before.stamp == stamp:
            return before, before
        content = (
            _file_digest(image, state.st_mtime_ns) if isinstance(image, Path) else image.root.getinfo(image.at).CRC
        )
    except (*READ_ERRORS, KeyError, ValueError):  # reading will say what is wrong
        return Source(place, "", ""), None
    return Source(place, stamp, _digest(f"{content} {outlines}".encode())), before


@lru_cache(1)  # the pages of one PDF come in a row
def _file_digest(path: Path, modified_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
