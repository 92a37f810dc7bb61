"""From measured writing to its lattice and best path."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmocr.emissions.scorer import Scorer
from hmmocr.image.normalization import Placement, Writing
from hmmocr.image.width import WidthCues
from hmmocr.lattice import Arcs, Lattice
from hmmocr.model import Model
from hmmocr.search.confidence import Evidence
from hmmocr.search.paths import best_path, text_of

REREAD_BEYOND = math.log(1.15)  # a line whose reading implies so different a width is read again
BATCH_LINES = {"cpu": 4, "cuda": 64}


class Reading(NamedTuple):
    lattice: Lattice
    path: Arcs
    """Without the margins."""
    scores: np.ndarray
    placement: Placement

    @classmethod
    def of(cls, lattice: Lattice, scores: np.ndarray, placement: Placement) -> "Reading":
        return cls(lattice, best_path(lattice), scores, placement)

    def with_lattice(self, lattice: Lattice) -> "Reading":
        return Reading.of(lattice, self.scores, self.placement)

    @property
    def tokens(self) -> list[str]:
        return [self.lattice.vocabulary[token] for token in self.path.token.tolist()]

    @property
    def text(self) -> str:
        """In the order of the scan."""
        return text_of(self.lattice, self.path)

    def evidence(self, model: Model) -> Evidence:
        return Evidence.of(self.lattice, self.path, self.scores, model.alphabet, model.knows)


def read_writings(model: Model, scorer: Scorer, writings: Sequence[Writing]) -> list[Reading]:
    """Read each line at the width that its image suggests, and again if the letters found suggest another."""

    def read_at(scales: dict[int, float]) -> dict[int, Reading]:
        rendered = [writings[line].render(scale) for line, scale in scales.items()]
        scored = zip(scales, scorer([ink for ink, _ in rendered]), rendered, strict=True)
        return {line: Reading.of(model.search(scores), scores, place) for line, scores, (_, place) in scored}

    cues = [WidthCues.of(writing) for writing in writings]
    guessed = dict(enumerate(map(model.widths.guess, cues)))
    readings, refitted = read_at(guessed), {}
    for line, reading in readings.items():
        if "width" in model.settings.normalize and len(reading.path.token):
            fitted = model.widths.fit(cues[line], model.units.of(reading.tokens))
            if abs(math.log(fitted / guessed[line])) > REREAD_BEYOND:
                refitted[line] = fitted
    return list((readings | read_at(refitted)).values())
