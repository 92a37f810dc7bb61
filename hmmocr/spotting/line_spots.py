"""From the readings of a page to the terms that its lines may hold."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np

from hmmocr.document import Box, Line
from hmmocr.formats.index_lines import COST, END, NO_REST, REST, START, LineSpots, cost_of, probability_of
from hmmocr.image.ink_boxes import lone_boxes
from hmmocr.line_writing import Found
from hmmocr.lm.ngram import RESERVED
from hmmocr.model import Model
from hmmocr.reading import Reading, ReadPage
from hmmocr.search.spots import ALONE, GAP, LETTER, likely_strings
from hmmocr.spotting.matching import clear_share
from hmmocr.text.bidi import runs_right_to_left
from hmmocr.text.terms import is_word, joins_term, plain
from hmmocr.text.tokens import SPACE, clusters
from hmmocr.transcription import shows_no_writing
from hmmocr.word_boxes import on_page

SHARPNESS = 0.8
LEAST_POSTERIOR = 1e-5
FRAMES_A_SPOT, LEAST_SPOTS = 4, 30  # which keeps some sixty of a line
LEAST_BEAM = 8.5
UNMARKED_BREAK = 0.03  # the chance that a word goes on in the next line with no hyphen to say so
HALVES, LEAST_BROKEN = 4, 1e-3


class Spotter:
    def __init__(self, model: Model) -> None:
        # A word n-gram narrows the search at each gap, and would lose the very names that people look for.
        share = model.weights.unlisted_share if model.classifies else 1.0
        self.model = model.with_weights(unlisted_share=share, beam=max(model.weights.beam, LEAST_BEAM))
        labels = list(map(model.script.label, model.lm.tokens))
        self.alphabet = [
            plain(label) for label, token in zip(labels, model.lm.tokens, strict=True) if model.draws(token)
        ]
        kinds = (GAP if own == SPACE else LETTER if joins_term(own) else ALONE for own in labels)
        self._kinds = np.array([*[GAP] * len(RESERVED), *kinds], np.int8)
        self._may_turn = not model.script.classes and any(runs_right_to_left([own]) for own in labels)
        self._spellings = np.array([*RESERVED, *labels, "\n"], object)

    def of_page(self, read: ReadPage) -> list[LineSpots]:
        lines = [
            self._of_line(line, read.page.box_of(line), own)
            for line, own in zip(read.page.lines, read.lines, strict=True)
        ]
        return [*(_with_broken_words(*pair) for pair in pairwise(lines)), *lines[-1:]]

    def _of_line(self, line: Line, box: Box, read: tuple[Reading, Found] | float) -> LineSpots:
        if not isinstance(read, tuple) or shows_no_writing(self.model, *read):
            return LineSpots(line.id, "", box, [], np.empty((8, 0), int))
        (reading, found), script = read, self.model.script
        most = max(LEAST_SPOTS, len(reading.scores) // FRAMES_A_SPOT)
        strings = likely_strings(reading.lattice, self._kinds, sharpness=SHARPNESS, least=LEAST_POSTERIOR, most=most)
        terms = plain("".join(self._spellings[strings.tokens])).split("\n")[:-1]
        if self._may_turn:
            terms = [script.text(clusters(term)) for term in terms]
        boxes = on_page(lone_boxes(found.writing, reading.placement, strings.frames), found)
        numbers = np.vstack([cost_of(strings.posterior), strings.frames.T, boxes.T, np.full(len(terms), NO_REST)])
        return LineSpots(line.id, script.text(reading.tokens), box, terms, numbers.astype(int))


def _with_broken_words(line: LineSpots, after: LineSpots) -> LineSpots:
    hyphens = [spot for spot, term in enumerate(line.terms) if term in "-="]
    terms, columns = [], [line.numbers]
    for (head, p_head), (rest, p_rest) in product(_at_edge(line, last=True), _at_edge(after, last=False)):
        marks = [spot for spot in hyphens if line.numbers[END, spot] > line.numbers[END, head]]
        probability = p_head * p_rest * min(1, UNMARKED_BREAK + probability_of(line.numbers[COST, marks]).sum())
        if probability >= LEAST_BROKEN:
            terms.append(line.terms[head] + after.terms[rest])
            columns.append(np.array([cost_of(probability), *line.numbers[START:REST, head], rest]))
    numbers = np.column_stack(columns).astype(int)
    return line._replace(terms=line.terms + terms, numbers=numbers)


def _at_edge(line: LineSpots, *, last: bool) -> Sequence[tuple[int, float]]:
    """The spots that are likeliest to be a line's first or last word, and how likely."""
    found = []
    for spot, (term, (cost, start, end)) in enumerate(zip(line.terms, line.numbers[:3].T.tolist(), strict=True)):
        if probability_of(cost) < 10 * LEAST_BROKEN:
            break
        if is_word(term) and not term.isdigit():
            found.append((spot, probability_of(cost) * clear_share(line, *((end, np.inf) if last else (0, start)))))
    return sorted(found, key=lambda own: -own[1])[:HALVES]
