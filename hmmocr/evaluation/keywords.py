"""How well a ranking of lines finds keywords."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import regex

from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.evaluation.hypotheses import PageFinder
from hmmocr.evaluation.tables import Table
from hmmocr.evaluation.task import references
from hmmocr.files import PathLike, open_text
from hmmocr.formats.inputs import Data, kinds_of
from hmmocr.progress import log
from hmmocr.spotting.task import read_queries, spot
from hmmocr.text.terms import LETTER
from hmmocr.text.tokens import clean

if TYPE_CHECKING:
    from hmmocr.model import Model

_NUMBER = regex.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

Row = tuple[str, str, str, float]
"""A hit's query, image, line and score."""


@dataclass(frozen=True)
class SpottingRates:
    """In percent. A line is relevant if it has the keyword, in its case and with no letter beside it."""

    name: str
    map: float
    """The mean average precision of the keywords that occur."""
    global_ap: float
    """Of all hits in one ranking, which also tests that scores mean the same for every keyword."""
    by_query: dict[str, float] = field(repr=False)
    recall: list[float] = field(repr=False)
    precision: list[float] = field(repr=False)

    def plain(self) -> dict[str, Any]:
        return {"system": self.name, "map": self.map, "global_ap": self.global_ap, "queries": len(self.by_query)}


def evaluate_spotting(
    data: Data,
    keywords: PathLike | Iterable[str],
    *,
    model: "Model | PathLike | None" = None,
    hits: PathLike | None = None,
    name: str | None = None,
    regions: Collection[str] = (),
    on_error: ErrorHandler = stop,
    **indexing: Any,
) -> SpottingRates:
    """Of `hits`, which is an index or a TSV table from `spot`, or else of an index that `model` makes of `data`."""
    if model is not None and hits is not None:
        raise UsageError("Give either a model or hits to evaluate.")
    queries = list(
        dict.fromkeys(map(clean, read_queries(keywords) if isinstance(keywords, str | os.PathLike) else keywords))
    )
    whole = [page for page in references(data, on_error=on_error) if page.text]  # hits may lie in any region
    pages = [page.only(kinds_of(regions)) for page in whole]
    texts = {(number, line.id): line.text for number, page in enumerate(pages) for line in page.lines if line.text}
    patterns = {
        own: regex.compile(rf"(?<!{LETTER}|\p{{M}}){regex.escape(own)}(?!{LETTER}|\p{{M}})", regex.V1)
        for own in queries
    }
    relevant = {
        own: {key for key, text in texts.items() if own in text and patterns[own].search(text)} for own in queries
    }
    if not any(relevant.values()):
        raise InputError("None of the keywords is in the data's transcripts.")
    with TemporaryDirectory() as folder:
        if hits is None:
            from hmmocr.spotting.indexing import index  # scoring a table need not wait for Numba

            index(
                [own for own in pages if own.lines], Path(folder, "index"), model=model, on_error=on_error, **indexing
            )
        scores = _line_scores(_rows(Path(hits or Path(folder, "index")), queries), whole)
    marks = {
        own: [(score, key in relevant[own]) for key, score in scores[own].items() if key in texts] for own in queries
    }
    by_query = {own: _curve(marks[own], len(relevant[own]))[0] for own in queries if relevant[own]}
    pooled = _curve([mark for own in marks.values() for mark in own], sum(map(len, relevant.values())))
    named = name or hits or (model if isinstance(model, str | os.PathLike) else "model")
    return SpottingRates(str(named), fmean(by_query.values()), pooled[0], by_query, *pooled[1:])


def spotting_table(results: Sequence[SpottingRates]) -> Table:
    rows = [[own.name, f"{own.map:.2f}", f"{own.global_ap:.2f}", str(len(own.by_query))] for own in results]
    return Table(
        "Summary", [["system", "mAP", "global AP", "keywords that occur"], *rows], "Rates are percent, over lines."
    )


def _rows(path: Path, queries: list[str]) -> Iterator[Row]:
    if path.suffix.lower() != ".tsv":
        found = spot(path, queries, top=0, on_error=lambda error: log.warning(str(error)))
        yield from ((hit.query, hit.image, hit.line, hit.score) for hit in found)
        return
    with open_text(path) as file:
        header = [name.strip().lower() for name in next(file, "").split("\t")]
        if not {"query", "image", "score"} <= set(header):
            raise InputError(f"{path} must begin with the columns query, image and score, parted by tabs.")
        for number, text in enumerate(file, 2):
            row = defaultdict(str, zip(header, map(str.strip, text.split("\t")), strict=False))
            if any(row.values()) and not (row["query"] and row["image"] and _NUMBER.fullmatch(row["score"])):
                raise InputError(f"{path}, row {number} lacks a query, an image or a score such as 0.5.")
            if any(row.values()):
                yield clean(row["query"]), row["image"], row["line"], float(row["score"])


def _line_scores(rows: Iterable[Row], pages: Sequence[Page]) -> dict[str, dict[tuple[int, str], float]]:
    """Hits on other pages do not count, since an index may hold more than has a transcript."""
    finder, numbers = PageFinder(pages), dict[str, list[int]]()
    scores: dict[str, dict[tuple[int, str], float]] = defaultdict(dict)
    for query, image, line, score in rows:
        if image not in numbers:
            numbers[image] = finder.find(image, f'The hit in "{image}"')
        for number in numbers[image][:1]:
            if all(own.id != line for own in pages[number].lines):
                raise InputError(
                    f'{pages[number].label} has no line "{line}". Index the files that have the transcripts.'
                )
            scores[query][number, line] = max(score, scores[query].get((number, line), score))
    if numbers and not any(numbers.values()):
        raise InputError(f'No hit is in one of the data\'s images. One is in "{next(iter(numbers))}".')
    return scores


def _curve(marks: list[tuple[float, bool]], n_relevant: int) -> tuple[float, list[float], list[float]]:
    """The average precision, and recall and precision at each score. Hits that tie count together."""
    scores, are_right = np.array(sorted(marks, reverse=True)).reshape(-1, 2).T
    ends = np.flatnonzero(np.diff(scores, append=np.inf))
    found = are_right.cumsum()[ends]
    recall, precision = 100 * found / n_relevant, 100 * found / (ends + 1)
    return float(np.diff(recall, prepend=0) @ precision) / 100, recall.tolist(), precision.tolist()
