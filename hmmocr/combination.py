"""Several readings of a line vote on its words, in the manner of ROVER (Fiscus 1997).

The readings are aligned, and cut where all have the same word. In each passage between, a voter gives every
reading on offer its log odds against the voter's own, by forcing it through the voter's scores.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from hmmocr.document import Line, Word
from hmmocr.hmm.topology import MARGIN_UNIT, chain_graph
from hmmocr.hmm.trellis import MAX_TOKENS, viterbi
from hmmocr.model import Model
from hmmocr.text.tokens import SPACE
from hmmocr.text.units import NO_UNIT

BEAM = 40.0

Words = tuple[Word, ...]


class Voter(NamedTuple):
    line: Line
    value: Callable[[str], float] = lambda text: math.nan
    """Of any text for that line, in the LM's units; or NaN if it cannot tell."""
    knows_more: bool = False
    """Whether it read with a word n-gram, which `value` leaves out."""

    @classmethod
    def of(cls, line: Line, model: Model, scores: np.ndarray) -> "Voter":
        @cache
        def value(text: str) -> float:
            tokens, weights = model.script.tokens(text), model.weights
            if len(tokens) > MAX_TOKENS or NO_UNIT in (units := model.units.of(tokens)):
                return math.nan
            graph = chain_graph(model.topology, np.pad(units, 1, constant_values=MARGIN_UNIT))
            if (best := viterbi(graph, scores, beam=BEAM * weights.lm_weight)) is None:
                return math.nan
            return best.log_likelihood / weights.lm_weight + model.lm.score(tokens) + weights.bonus * len(tokens)

        return cls(line, value, model.uses_words)

    @property
    def trust(self) -> float:
        return fmean([own.confidence or 0 for own in self.line.words] or [0])


def combine(voters: Sequence[Voter]) -> Line:
    voters = sorted(voters, key=lambda own: -own.trust)
    passages = list(_passages([own.line.words for own in voters]))
    texts, words = [_text(own[0]) for own in passages], list[Word]()
    for place, offered in enumerate(passages):

        def in_line(passage: Words, place: int = place) -> str:
            return SPACE.join(filter(None, [*texts[:place], _text(passage), *texts[place + 1 :]]))

        odds = np.array([_log_odds(voter, own, offered, in_line) for voter, own in zip(voters, offered, strict=True)])
        chosen = offered[int(np.argmax([own.trust for own in voters] @ odds))]
        texts[place] = _text(chosen)
        words += [word._replace(confidence=_confidence(word, offered)) for word in chosen]
    if not words:
        return voters[0].line
    confidence = round(math.prod(own.confidence or 0 for own in words), 4)
    return Line(_text(words), confidence, tuple(words), voters[0].line.rejected)


def _passages(readings: Sequence[Words]) -> Iterator[list[Words]]:
    """Each reading's words, in stretches that stand for the same ink."""
    first, cuts = [own.text for own in readings[0]], []
    for words in readings:
        own_cuts = {0: 0, len(first): len(words)}
        for step in Levenshtein.opcodes(first, [own.text for own in words]):
            if step.tag == "equal" or (step.tag == "replace" and len(first) == len(words)):
                ends = range(step.src_start, step.src_end + 1), range(step.dest_start, step.dest_end + 1)
                own_cuts = dict(zip(*ends, strict=True)) | own_cuts
        cuts.append(own_cuts)
    shared = [at for at in range(1, len(first)) if all(at in own for own in cuts)]
    for start, end in zip([None, *shared], [*shared, None], strict=True):
        yield [words[start and own[start] : end and own[end]] for words, own in zip(readings, cuts, strict=True)]


def _log_odds(voter: Voter, own: Words, offered: Sequence[Words], in_line: Callable[[Words], str]) -> list[float]:
    confidence = min(0.999, math.prod(word.confidence or 0 for word in own) if own else 0.5)
    by_confidence = -math.log1p(confidence / (1 - confidence))

    def of(other: Words) -> float:
        if _text(other) == _text(own):
            return 0.0
        if math.isnan(odds := voter.value(in_line(other)) - voter.value(in_line(own))):
            return by_confidence
        return min(odds, by_confidence) if voter.knows_more else odds

    return list(map(of, offered))


def _confidence(word: Word, offered: Sequence[Words]) -> float:
    """The mean of the voters'. One that reads otherwise gives it half of its doubt."""

    def by(words: Words) -> float:
        same = [own.confidence or 0 for own in words if own.text == word.text]
        return max(same) if same else (1 - min((own.confidence or 0 for own in words), default=0.5)) / 2

    return round(fmean(map(by, offered)), 4)


def _text(words: Sequence[Word]) -> str:
    return SPACE.join(own.text for own in words)
