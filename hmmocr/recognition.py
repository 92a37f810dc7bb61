"""Reading lines."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hmmocr.document import Box, Glyph, Line, Page, Word
from hmmocr.emissions.scorer import Scorer
from hmmocr.errors import ErrorHandler, InputError, stop
from hmmocr.features.extraction import FRAME_COLUMNS
from hmmocr.files import PathLike
from hmmocr.formats.inputs import Data, iter_pages
from hmmocr.image.loading import load_grey
from hmmocr.image.normalization import HEIGHT, MAX_COLUMNS, Placement, Writing, find_writing
from hmmocr.image.width import WidthCues
from hmmocr.model import Model, load
from hmmocr.parallel import Workers
from hmmocr.search.beam import beam_search
from hmmocr.search.lattice import Lattice
from hmmocr.text.tokens import SPACE, clean

REREAD_BEYOND = math.log(1.15)  # a line whose reading implies so different a width is read again
BATCH_LINES = {"cpu": 4, "cuda": 64}


class Reading(NamedTuple):
    path: Lattice
    """The best path, without the margins."""
    scores: np.ndarray
    placement: Placement


def recognize(
    data: Data,
    model: Model | PathLike,
    *,
    lm: PathLike | None = None,
    device: str = "cpu",
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> list[Page]:
    """Read every image in `data`, which is anything that `hmmocr.read` takes.

    `lm` is an ARPA file to use in place of the model's own. A bad item raises `InputError`, unless
    `on_error` takes the error and returns; the item is then left out.
    """
    return list(recognize_lazily(data, model, lm=lm, device=device, jobs=jobs, on_error=on_error))


def recognize_lazily(
    data: Data,
    model: Model | PathLike,
    *,
    lm: PathLike | None = None,
    device: str = "cpu",
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> Iterator[Page]:
    """Like `recognize`, but yields each page in turn, in memory that does not grow with their number."""
    model = load(model) if lm is None else load(model).with_lm(lm)
    read_batch = partial(_read_pages, model, model.scorer(device))
    if device != "cpu" and jobs == 1:
        jobs = 2  # one thread searches while the other waits for the GPU

    def pages() -> Iterator[Page]:
        with Workers(jobs) as workers:
            for result in workers.stream_batches(read_batch, iter_pages(data, on_error), BATCH_LINES[device]):
                if isinstance(result, InputError):
                    on_error(result)
                else:
                    yield result

    return pages()


def read_writings(model: Model, scorer: Scorer, writings: Sequence[Writing]) -> list[Reading]:
    """Read each line at the width that its image suggests, and again if the letters found suggest another."""

    def read_at(scales: dict[int, float]) -> dict[int, Reading]:
        rendered = [writings[line].render(scale) for line, scale in scales.items()]
        scored = zip(scales, scorer([ink for ink, _ in rendered]), rendered, strict=True)
        return {line: Reading(best_path(model, scores), scores, place) for line, scores, (_, place) in scored}

    cues = [WidthCues.of(writing) for writing in writings]
    guessed = dict(enumerate(map(model.widths.guess, cues)))
    readings, refitted = read_at(guessed), {}
    for line, reading in readings.items():
        if "width" in model.settings.normalize and len(reading.path.token):
            fitted = model.widths.fit(cues[line], model.unit_of_token[reading.path.token])
            if abs(math.log(fitted / guessed[line])) > REREAD_BEYOND:
                refitted[line] = fitted
    return list((readings | read_at(refitted)).values())


def best_path(model: Model, scores: np.ndarray) -> Lattice:
    lattice = beam_search(scores, model.topology, model.lm.automaton, model.unit_of_token, model.weights)
    if lattice is None:  # the margins alone make a path, so only an LM can forbid all of them
        raise InputError("The language model allows no line at all.")
    return Lattice(*(column[1:-1] for column in lattice.best_path()))


def text_of(model: Model, path: Lattice) -> str:
    return clean("".join(model.lm.vocabulary[token] for token in path.token.tolist()))


def _read_pages(model: Model, scorer: Scorer, pages: Sequence[Page]) -> list[Page | InputError]:
    results: list[Page | InputError] = []
    writings = {}
    for index, page in enumerate(pages):
        try:
            if writing := find_writing(load_grey(page), model.settings.normalize):
                if writing.n_columns(model.widths.guess(WidthCues.of(writing))) > MAX_COLUMNS:
                    raise InputError(f"{page.label} is too long for one line. Cut it into shorter ones.")
                writings[index] = writing
            results.append(replace(page, lines=(Line("", 1.0),)))
        except InputError as error:
            results.append(error)
    for index, reading in zip(writings, read_writings(model, scorer, list(writings.values())), strict=True):
        words = _words(model, reading, writings[index].grey.shape)
        line = Line(text_of(model, reading.path), _confidence(model, reading), words)
        results[index] = replace(pages[index], lines=(line,))
    return results


def _confidence(model: Model, reading: Reading) -> float:
    """How near the path stays to each frame's best state, from 0 to 1. It ranks lines, but is not calibrated."""
    path = reading.path
    if not len(path.token):
        return 0.0
    best = reading.scores[path.start_frame[0] : path.end_frame[-1]].max(1)
    shortfall = (best.sum(dtype=np.float64) - path.emission_score.sum()) / len(best)
    return round(math.exp(-max(0.0, shortfall) / model.weights.lm_weight), 4)


def _words(model: Model, reading: Reading, shape: tuple[int, ...]) -> tuple[Word, ...]:
    path, (height, width) = reading.path, shape
    columns = np.array([path.start_frame, path.end_frame]) * FRAME_COLUMNS
    x, _ = reading.placement.to_image(columns, HEIGHT / 2)
    _, y = reading.placement.to_image(columns, np.array([[0], [HEIGHT]]))
    corners = np.array([x[0], y[0], x[1], y[1]]).T.round().clip(0, [width, height] * 2).astype(int)
    texts = (model.lm.vocabulary[token] for token in path.token.tolist())
    words = []
    for is_gap, run in groupby(map(Glyph, texts, map(Box._make, corners.tolist())), lambda g: g.text == SPACE):
        if not is_gap:
            glyphs = tuple(run)
            letters, boxes = zip(*glyphs, strict=True)
            x0, y0, x1, y1 = zip(*boxes, strict=True)
            words.append(Word("".join(letters), Box(min(x0), min(y0), max(x1), max(y1)), glyphs))
    return tuple(words)
