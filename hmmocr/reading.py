"""From measured writing to its lattice and best path."""

import math
from collections.abc import Sequence
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from hmmocr.document import Page
from hmmocr.emissions.scorer import Scorer
from hmmocr.errors import InputError
from hmmocr.features.extraction import frame_edges
from hmmocr.image.normalization import Placement, Writing
from hmmocr.image.width import WidthCues
from hmmocr.lattice import Arcs, Lattice
from hmmocr.line_writing import Found, measure_page
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder, group_runs
from hmmocr.search.confidence import Evidence
from hmmocr.search.paths import best_path, text_of

REREAD_BEYOND = math.log(1.15)  # a line whose reading implies so different a width is read again
FIRST_BEAM = 0.6  # of the usual, for a reading that only tells the language and the width


class Reading(NamedTuple):
    lattice: Lattice
    path: Arcs
    """Without the margins."""
    scores: np.ndarray
    placement: Placement
    searcher: Model
    """The model, in the language that it was read in."""

    @classmethod
    def of(cls, searcher: Model, scores: np.ndarray, placement: Placement, widening: float = 1) -> "Reading":
        lattice = searcher.search(scores, widening=widening)
        return cls(lattice, best_path(lattice), scores, placement, searcher)

    def with_lattice(self, lattice: Lattice) -> "Reading":
        return self._replace(lattice=lattice, path=best_path(lattice))

    @property
    def tokens(self) -> list[str]:
        return [self.lattice.vocabulary[token] for token in self.path.token.tolist()]

    @property
    def text(self) -> str:
        """In the order of the scan."""
        return text_of(self.lattice, self.path)

    def evidence(self, model: Model) -> Evidence:
        return Evidence.of(self.lattice, self.path, self.scores, model.alphabet, model.knows)


class ReadPage(NamedTuple):
    page: Page
    lines: list[tuple[Reading, Found] | float]
    """For each line: what was read, or else the confidence that it has no writing."""


def read_pages(model: Model, scorer: Scorer, finder: LineFinder, pages: Sequence[Page]) -> list[ReadPage | InputError]:
    measured = [measure_page(model, finder, page) for page in pages]
    good = [page for page in measured if not isinstance(page, InputError)]
    writings = [[own.writing for own in page.found if isinstance(own, Found)] for page in good]
    counts = map(len, writings)
    sizes = [sum(islice(counts, len(run))) for run in group_runs(own.page for own in good)]
    readings = iter(read_writings(model, scorer, list(chain.from_iterable(writings)), sizes))
    return [
        page
        if isinstance(page, InputError)
        else ReadPage(page.page, [(next(readings), own) if isinstance(own, Found) else own for own in page.found])
        for page in measured
    ]


def read_writings(
    model: Model, scorer: Scorer, writings: Sequence[Writing], page_sizes: Sequence[int] | None = None
) -> list[Reading]:
    """Read each line at the width that its image suggests, and again if the letters found suggest another.

    The first reading also tells the language of each page, whose numbers of lines are `page_sizes`.
    """
    cues = [WidthCues.of(writing) for writing in writings]
    guessed, widening = list(map(model.widths.guess, cues)), FIRST_BEAM if model.languages else 1
    readings = [Reading.of(model, *own, widening) for own in score_writings(model, scorer, writings, guessed)]
    searchers, refitted = [model] * len(writings), {}
    if model.languages:
        for start, end in pairwise(accumulate(page_sizes or [1] * len(writings), initial=0)):
            searchers[start:end] = [model.in_likeliest_language(own.tokens for own in readings[start:end])] * (
                end - start
            )
    for line, reading in enumerate(readings):
        if "width" in model.settings.normalize and len(reading.path.token):
            fitted = model.widths.fit(cues[line], model.units.of(reading.tokens))
            if abs(math.log(fitted / guessed[line])) > REREAD_BEYOND:
                refitted[line] = fitted
    again = score_writings(model, scorer, [writings[line] for line in refitted], list(refitted.values()))
    unsettled = {line: (own.scores, own.placement) for line, own in enumerate(readings) if model.languages}
    for line, (scores, placement) in (unsettled | dict(zip(refitted, again, strict=True))).items():
        readings[line] = Reading.of(searchers[line], scores, placement)
    return readings


def score_writings(
    model: Model, scorer: Scorer, writings: Sequence[Writing], scales: Sequence[float]
) -> list[tuple[np.ndarray, Placement]]:
    rendered = [writing.render(scale) for writing, scale in zip(writings, scales, strict=True)]
    if (frames := model.settings.frames) != "window":
        rendered = [(ink, placement._replace(frame_edges=frame_edges(ink, frames))) for ink, placement in rendered]
    return list(zip(scorer([ink for ink, _ in rendered]), (placement for _, placement in rendered), strict=True))
