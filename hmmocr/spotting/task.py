"""Answering queries."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, Paths, open_text, paths_of
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.inputs import Data, read
from hmmocr.spotting.hits import Hit
from hmmocr.spotting.matching import Match
from hmmocr.spotting.queries import Looseness, parse
from hmmocr.spotting.ranking import Ranker

if TYPE_CHECKING:
    from hmmocr.model import Model

TOP = 100


def spot(
    index: Data,
    queries: str | Iterable[str] = (),
    *,
    like: Data = (),
    top: int = TOP,
    threshold: float = 0.0,
    ignore_case: bool = False,
    ignore_accents: bool = False,
    fuzzy: bool = False,
    within: Paths = (),
    method: str = "index",
    model: "Model | PathLike | None" = None,
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> list[Hit]:
    """The `top` best hits of each query, or all if `top` is 0, with scores of at least `threshold`.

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

        if examples or paths_of(within) or looseness != Looseness():
            raise UsageError("The filler method takes only plain words, and no option that widens or narrows them.")
        return filler_hits(index, queries, load(model), top=top, least=threshold, jobs=jobs, on_error=on_error)
    if method != "index" or not isinstance(index, str | os.PathLike):
        raise UsageError("Give the method index with an index's file, or the method filler with images.")
    hits = []
    with IndexFile(index) as file:
        ranker = Ranker(file, _lines_within(file, paths_of(within)))
        askers = [(query, partial(_typed, query, ranker, looseness)) for query in queries]
        if examples:
            from hmmocr.spotting.example import ExampleReader

            reader = ExampleReader(file, model)
            askers += [(page.name, partial(reader.matches, page, ranker)) for page in examples]
        for name, ask in askers:
            try:
                hits += [ranker.hit(name, match) for match in ask(top, threshold)]
            except InputError as error:
                on_error(error)
    return hits


def read_queries(path: PathLike) -> list[str]:
    """One on each line. Blank lines do not count."""
    with open_text(Path(path)) as file:
        queries = [line.strip() for line in file if line.strip()]
    if not queries:
        raise InputError(f"{path} has no query.")
    return queries


def _typed(query: str, ranker: Ranker, looseness: Looseness, top: int, least: float) -> list[Match]:
    return ranker.best(parse(query, ranker.file, looseness), top, least)


def _lines_within(file: IndexFile, parts: list[PathLike]) -> set[int] | None:
    lines: set[int] = set()
    for part in map(str, parts):
        if not (own := file.lines_within(part)):
            raise InputError(f'{file.path} has no line in a folder, a file or a group "{part}".')
        lines.update(own)
    return lines or None
