"""From a reading to a `Line`: words with boxes and confidences, what is rejected, and the alternatives."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from hmmocr.document import Alternative, Box, Glyph, Line, Word
from hmmocr.features.extraction import FRAME_COLUMNS
from hmmocr.image.normalization import HEIGHT, Writing
from hmmocr.lattice import Arcs, Lattice
from hmmocr.model import Model
from hmmocr.reading import Reading
from hmmocr.rejection import bits_of_neighbours, is_no_writing
from hmmocr.search.paths import best_paths, text_of
from hmmocr.text.tokens import SPACE

PATHS_AN_ALTERNATIVE = 20  # many paths differ only in spaces at the ends, or in rejected words


def transcribe(model: Model, reading: Reading, writing: Writing, *, reject: bool) -> Line:
    path, evidence = reading.path, reading.evidence(model)
    if not len(evidence.words):  # there is ink, and none of it was read
        return Line("", 0.0)
    of_tokens, of_words, confidence = model.calibration.confidences(evidence)
    texts = [model.lm.vocabulary[token] for token in path.token.tolist()]
    glyphs = list(map(Glyph, texts, _boxes(reading, writing.grey.shape), of_tokens.round(4).tolist()))
    rejects_all = reject and is_no_writing(writing, len(texts), of_words)
    is_rejected = (path.is_unlisted & model.grammar.is_closed | rejects_all).tolist()
    words: list[Word] = []
    rejected: list[Word] = []
    for (start, end), of_word in zip(evidence.words.tolist(), of_words.round(4).tolist(), strict=True):
        x0, y0, x1, y1 = zip(*(glyph.box for glyph in glyphs[start:end]), strict=True)
        word = Word(
            "".join(texts[start:end]), Box(min(x0), min(y0), max(x1), max(y1)), tuple(glyphs[start:end]), of_word
        )
        (rejected if any(is_rejected[start:end]) else words).append(word)
    if rejected:
        confidence = 0.0
    elif reject and model.grammar.is_closed and (rejected := bits_of_neighbours(writing, words)):
        words = [word for word in words if word not in rejected]
        confidence = math.prod(word.confidence for word in words)
    return Line(SPACE.join(word.text for word in words), round(confidence, 4), tuple(words), tuple(rejected))


def with_alternatives(line: Line, model: Model, lattice: Lattice, n_best: int) -> Line:
    """The line's own text comes first. The others share its confidence in proportion to their likelihood."""
    found = {line.text or "": 0.0}
    for path, value in islice(best_paths(lattice), PATHS_AN_ALTERNATIVE * n_best):
        if len(found) == n_best:
            break
        found.setdefault(_accepted_text(model, lattice, path), value)
    confidence, odds = line.confidence or 0.0, [math.exp(value) for value in found.values()]
    scale = min(confidence, (1 - confidence) / (sum(odds[1:]) or 1))
    confidences = [confidence, *(round(scale * own, 4) for own in odds[1:])]
    return replace(line, alternatives=tuple(map(Alternative, found, confidences)))


def _accepted_text(model: Model, lattice: Lattice, path: Arcs) -> str:
    if model.grammar.is_closed:
        word = (path.token == model.grammar.space).cumsum()
        path = path.take(~np.isin(word, word[path.is_unlisted]))
    return text_of(lattice, path)


def _boxes(reading: Reading, shape: tuple[int, ...]) -> list[Box]:
    path, (height, width) = reading.path, shape
    columns = reading.lattice.frame[np.array([path.source, path.target])] * FRAME_COLUMNS
    x, _ = reading.placement.to_image(columns, HEIGHT / 2)
    _, y = reading.placement.to_image(columns, np.array([[0], [HEIGHT]]))
    corners = np.array([x[0], y[0], x[1], y[1]]).T.round().clip(0, [width, height] * 2).astype(int)
    return list(map(Box._make, corners.tolist()))
