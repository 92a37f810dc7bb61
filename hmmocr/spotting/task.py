"""Answering queries."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, cast

from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, Paths, open_text, paths_of
from hmmocr.formats.catalogue import Catalogue
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.inputs import Data, read, sources_of
from hmmocr.progress import log
from hmmocr.settings import TOP_HITS
from hmmocr.spotting.hits import Hit
from hmmocr.spotting.matching import Match
from hmmocr.spotting.merging import index_files
from hmmocr.spotting.queries import Looseness, parse
from hmmocr.spotting.ranking import Ranker

if TYPE_CHECKING:
    from hmmocr.model import Model


def spot(
    index: Data,
    queries: str | Iterable[str] = (),
    *,
    like: Data = (),
    top: int = TOP_HITS,
    threshold: float = 0.0,
    ignore_case: bool = False,
    ignore_accents: bool = False,
    fuzzy: bool = False,
    within: Paths = (),
    catalogue: PathLike | None = None,
    method: str = "index",
    model: "Model | PathLike | None" = None,
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> list[Hit]:
    """The `top` best hits of each query, or all if `top` is 0, with scores of at least `threshold`.

    `index` is a file, a folder of them or a list. `catalogue` is a table of shelfmarks and links.
    `like` holds images of words to look for, and `within` folders, files or groups to look in. The method
    "filler" is the classical baseline, which takes the images in place of the index. A bad query raises
    `InputError`, unless `on_error` takes the error and returns.
    """
    queries = [queries] if isinstance(queries, str) else list(dict.fromkeys(queries))
    examples, looseness = read(like, on_error=on_error), Looseness(ignore_case, ignore_accents, fuzzy)
    if top < 0 or not 0 <= threshold <= 1:
        raise UsageError("top must be at least 0, and threshold from 0 to 1.")
    if method == "filler":
        from hmmocr.loading import load  # a typed query need not wait for Numba
        from hmmocr.spotting.baseline import filler_hits

        if examples or paths_of(within) or catalogue or looseness != Looseness():
            raise UsageError("The filler method takes only plain words, and no option that widens or narrows them.")
        return filler_hits(index, queries, load(model), top=top, least=threshold, jobs=jobs, on_error=on_error)
    sources = list(sources_of(index))
    if method != "index" or not (sources and all(isinstance(own, str | os.PathLike) for own in sources)):
        raise UsageError("Give the method index with an index's file, or the method filler with images.")
    records, asked = None if catalogue is None else Catalogue(catalogue), list[str | Page]([*queries, *examples])
    hits, errors, n_searched = [list[Hit]() for _ in asked], [list[InputError]() for _ in asked], 0
    paths, unmet = index_files(cast(Paths, sources)), set(parts := list(map(str, paths_of(within))))
    for path in paths:
        with IndexFile(path) as file:
            lines = {part: file.lines_within(part) for part in parts}
            unmet -= {part for part, own in lines.items() if own}
            if parts and not any(lines.values()):
                continue
            ranker, n_searched = Ranker(file, set().union(*lines.values()) or None, records), n_searched + 1
            ask = _asker(ranker, looseness, model, with_examples=bool(examples))
            for own, own_hits, own_errors in zip(asked, hits, errors, strict=True):
                try:
                    name = own if isinstance(own, str) else own.name
                    own_hits += [ranker.hit(name, match) for match in ask(own, top, threshold)]
                except InputError as error:
                    own_errors.append(error)
    if unmet:
        raise InputError(f'{sources[0]} has no line in a folder, a file or a group "{min(unmet)}".')
    for own_errors in errors:
        if len(own_errors) == n_searched:  # another index's model may know its letters
            on_error(own_errors[0])
    found = [hit for own in hits for hit in sorted(own, key=lambda hit: -hit.score)[: top or None]]
    if records and found and not any(hit.shelfmark or hit.link for hit in found):
        log.warning(f'{catalogue} has a row for none of the hits\' images, such as "{found[0].image}".')
    return found


def read_queries(path: PathLike) -> list[str]:
    """One on each line. Blank lines do not count."""
    with open_text(Path(path)) as file:
        queries = [line.strip() for line in file if line.strip()]
    if not queries:
        raise InputError(f"{path} has no query.")
    return queries


def _asker(
    ranker: Ranker, looseness: Looseness, model: "Model | PathLike | None", *, with_examples: bool
) -> Callable[[str | Page, int, float], list[Match]]:
    if with_examples:
        from hmmocr.spotting.example import ExampleReader

        reader = ExampleReader(ranker.file, model)

    def ask(query: str | Page, top: int, least: float) -> list[Match]:
        if isinstance(query, Page):
            return reader.matches(query, ranker, top, least)
        return ranker.best(parse(query, ranker.file, looseness), top, least)

    return ask
