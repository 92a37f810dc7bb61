"""Spotting by the filler method, straight from the images."""

import heapq
import math
from collections.abc import Iterator, Sequence

import numpy as np

from hmmocr.document import Box, Page
from hmmocr.errors import ErrorHandler, InputError
from hmmocr.formats.inputs import Data, iter_pages
from hmmocr.image.ink_boxes import lone_boxes
from hmmocr.line_writing import finder_for
from hmmocr.model import Model
from hmmocr.page_map import PageMap
from hmmocr.reading import ReadPage, read_pages
from hmmocr.spotting.filler import FillerSpotter
from hmmocr.spotting.hits import Hit
from hmmocr.spotting.queries import check_query
from hmmocr.word_boxes import on_page


def filler_hits(
    data: Data,
    queries: Sequence[str],
    model: Model,
    *,
    top: int,
    least: float,
    jobs: int | None,
    on_error: ErrorHandler,
) -> list[Hit]:
    """A line has one hit for each query. Its score is the likelihood ratio a frame, and no probability."""
    keywords = {}
    for query in queries:
        try:
            text = check_query(query)
            if unknown := [own for own in model.script.tokens(text) if not model.draws(own)]:
                raise InputError(f'"{query}" cannot be found: the model does not know {" ".join(unknown)}.')
            keywords[query] = model.units.of(model.script.tokens(text))
        except InputError as error:
            on_error(error)
    spotter, finder, scorer = FillerSpotter(model), finder_for(model, "auto", ()), model.scorer("cpu")

    def of_page(read: ReadPage) -> Iterator[Hit]:
        for line, own in zip(read.page.lines, read.lines, strict=True):
            if isinstance(own, tuple):
                (reading, found), ratios = own, spotter.ratios(own[0].scores, list(keywords.values()))
                fits = {query: ratio for query, ratio in zip(keywords, ratios, strict=True) if ratio}
                spans = np.array([ratio[1:] for ratio in fits.values()], int).reshape(-1, 2)
                boxes = on_page(lone_boxes(found.writing, reading.placement, spans), found).tolist()
                text, around = model.script.text(reading.tokens), read.page.box_of(line)
                for (query, ratio), box in zip(fits.items(), boxes, strict=True):
                    yield Hit(query, read.page.name, math.exp(ratio[0]), Box(*box), line.id, text, around, read.page)

    def of_batch(pages: list[Page]) -> list[list[Hit] | InputError]:
        return [
            own if isinstance(own, InputError) else list(of_page(own))
            for own in read_pages(model, scorer, finder, pages)
        ]

    best: dict[str, list[Hit]] = {query: [] for query in keywords}
    for _, hits in PageMap(jobs, on_error)(of_batch, iter_pages(data, on_error)):
        for hit in (own for own in hits if own.score >= least):
            best[hit.query].append(hit)
            if top and len(best[hit.query]) > 2 * top:
                best[hit.query] = heapq.nlargest(top, best[hit.query], key=lambda own: own.score)
    return [hit for hits in best.values() for hit in sorted(hits, key=lambda own: -own.score)[: top or None]]
