"""From a reading to a `Line`: words with boxes and confidences, what is rejected, and the alternatives."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from hmmocr.document import Alternative, Line, Word
from hmmocr.lattice import Arcs, Lattice
from hmmocr.line_writing import Found
from hmmocr.model import Model
from hmmocr.reading import Reading
from hmmocr.rejection import bits_of_neighbours, is_no_writing
from hmmocr.search.paths import best_paths
from hmmocr.text.tokens import SPACE
from hmmocr.word_boxes import placed_words

PATHS_AN_ALTERNATIVE = 20  # many paths differ only in spaces at the ends, or in rejected words


def transcribe(model: Model, reading: Reading, found: Found, *, reject: bool) -> Line:
    path, evidence, tokens, writing = reading.path, reading.evidence(model), reading.tokens, found.writing
    if not len(evidence.words):  # there is ink, and none of it was read
        return Line("", 0.0)
    of_tokens, of_words, confidence = model.calibration.confidences(evidence)
    reject = reject and not model.classifies
    rejects_all = reject and is_no_writing(writing, len(tokens), lambda: of_words)
    unlisted = set(np.flatnonzero(path.is_unlisted).tolist()) if model.grammar.is_closed else set()
    frames = reading.lattice.frame[np.column_stack([path.source, path.target])]
    words: list[Word] = []
    rejected: list[Word] = []
    for word, places in placed_words(model.script, tokens, frames, found, reading.placement, of_tokens, of_words):
        (rejected if rejects_all or not unlisted.isdisjoint(places) else words).append(word)
    if rejected:
        confidence = 0.0
    elif reject and model.grammar.is_closed and (rejected := bits_of_neighbours(writing, words)):
        words = [word for word in words if word not in rejected]
        confidence = math.prod(word.confidence or 0 for word in words)
    return Line(SPACE.join(word.text for word in words), round(confidence, 4), tuple(words), tuple(rejected))


def shows_no_writing(model: Model, reading: Reading, found: Found) -> bool:
    """Whether `transcribe` would reject it all."""
    if not reading.text:
        return True
    return not model.classifies and is_no_writing(
        found.writing, len(reading.path.token), lambda: model.calibration.confidences(reading.evidence(model))[1]
    )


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
