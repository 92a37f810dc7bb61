"""From a reading to a `Line`: words with boxes and confidences, what is rejected, and the alternatives."""

import math
from dataclasses import replace
from itertools import groupby, islice

import numpy as np

from hmmocr.document import Alternative, Box, Glyph, Line, Word
from hmmocr.features.extraction import FRAME_COLUMNS
from hmmocr.image.cutting import Cut
from hmmocr.image.ink_boxes import ink_boxes
from hmmocr.image.normalization import Writing
from hmmocr.lattice import Arcs, Lattice
from hmmocr.model import Model
from hmmocr.reading import Reading
from hmmocr.rejection import bits_of_neighbours, is_no_writing
from hmmocr.search.paths import best_paths
from hmmocr.text.tokens import SPACE

PATHS_AN_ALTERNATIVE = 20  # many paths differ only in spaces at the ends, or in rejected words


def transcribe(
    model: Model, reading: Reading, writing: Writing, cut: Cut, size: tuple[int, int], *, reject: bool
) -> Line:
    """Words and their glyphs are in logical order, and their boxes in the pixels of a page of this size."""
    path, evidence, tokens = reading.path, reading.evidence(model), reading.tokens
    if not len(evidence.words):  # there is ink, and none of it was read
        return Line("", 0.0)
    of_tokens, of_words, confidence = model.calibration.confidences(evidence)
    reject = reject and not model.classifies
    rejects_all = reject and is_no_writing(writing, len(tokens), of_words)
    is_rejected = (path.is_unlisted & model.grammar.is_closed | rejects_all).tolist()
    boxes, of_token = _boxes(reading, writing, cut, size), of_tokens.round(4).tolist()
    of_word = of_words.round(4)[np.searchsorted(evidence.words[:, 0], range(len(tokens)), "right") - 1].tolist()
    words: list[Word] = []
    rejected: list[Word] = []
    for is_gap, group in groupby(model.script.logical(tokens), lambda own: own.token == SPACE):
        if not is_gap:
            places, texts = zip(*group, strict=True)
            glyphs = tuple(
                Glyph(text, boxes[place], of_token[place]) for place, text in zip(places, texts, strict=True)
            )
            x0, y0, x1, y1 = zip(*(glyph.box for glyph in glyphs), strict=True)
            word = Word(
                "".join(texts), Box(min(x0), min(y0), max(x1), max(y1)), glyphs, min(of_word[own] for own in places)
            )
            (rejected if any(is_rejected[own] for own in places) else words).append(word)
    if rejected:
        confidence = 0.0
    elif reject and model.grammar.is_closed and (rejected := bits_of_neighbours(writing, words)):
        words = [word for word in words if word not in rejected]
        confidence = math.prod(word.confidence or 0 for word in words)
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
    return model.script.text([lattice.vocabulary[token] for token in path.token.tolist()])


def _boxes(reading: Reading, writing: Writing, cut: Cut, size: tuple[int, int]) -> dict[int, Box]:
    """By their place in the path, for all tokens but spaces."""
    path, inked = reading.path, [place for place, token in enumerate(reading.tokens) if token != SPACE]
    spans = reading.lattice.frame[np.array([path.source, path.target]).T[inked]] * FRAME_COLUMNS
    in_cut = ink_boxes(writing, reading.placement, spans)
    x, y = cut.to_page(in_cut[:, [0, 2, 0, 2]], in_cut[:, [1, 1, 3, 3]])
    corners = np.array([np.floor(x.min(1)), np.floor(y.min(1)), np.ceil(x.max(1)), np.ceil(y.max(1))]).T
    return dict(zip(inked, map(Box._make, corners.clip(0, size * 2).astype(int).tolist()), strict=True))
