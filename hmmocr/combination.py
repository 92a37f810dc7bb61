"""Several readings of a line vote on each character, in the manner of ROVER (Fiscus 1997)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from hmmocr.document import Box, Glyph, Line, Word
from hmmocr.text.tokens import SPACE

RIVALS = 3  # the wrong readings that a character plausibly has
SUREST = 0.999
NOTHING = ""


class _Vote(NamedTuple):
    token: str
    confidence: float
    glyph: Glyph | None = None


def combine(lines: Sequence[Line]) -> Line:
    """The surest reading is the frame to which the others are aligned."""
    lines = sorted(lines, key=lambda line: -fmean([own.confidence or 0 for own in line.words] or [0]))
    if all(line.text == lines[0].text for line in lines):
        return lines[0]
    voters = [_votes(line) for line in lines]
    places: dict[tuple[int, int], dict[int, _Vote]] = defaultdict(dict)
    for voter, votes in enumerate(voters):
        for place, vote in zip(_places(voters[0], votes), votes, strict=True):
            places[place][voter] = vote
    chosen, n_passed = [], [0] * len(voters)
    for _, cast in sorted(places.items()):
        # Who has no character here votes for none, as surely as it reads the characters beside.
        beside = (
            [own.confidence for own in votes[max(0, n - 1) : n + 1]] for votes, n in zip(voters, n_passed, strict=True)
        )
        chosen.append(
            _winner([cast.get(voter) or _Vote(NOTHING, min(own, default=0.5)) for voter, own in enumerate(beside)])
        )
        n_passed = [n + (voter in cast) for voter, n in enumerate(n_passed)]
    kept = (vote for vote in chosen if vote.token != NOTHING)
    words = [
        _word([own.glyph._replace(confidence=own.confidence) for own in group if own.glyph], lines)
        for is_gap, group in groupby(kept, lambda vote: vote.token == SPACE)
        if not is_gap
    ]
    confidence = math.prod(own.confidence or 0 for own in words) if words else 0.0
    return Line(SPACE.join(own.text for own in words), round(confidence, 4), tuple(words), lines[0].rejected)


def _votes(line: Line) -> list[_Vote]:
    votes: list[_Vote] = []
    for word in line.words:
        own = [_Vote(glyph.text, glyph.confidence or 0, glyph) for glyph in word.glyphs]
        votes += [_Vote(SPACE, (votes[-1].confidence + own[0].confidence) / 2), *own] if votes else own
    return votes


def _places(frame: list[_Vote], votes: list[_Vote]) -> list[tuple[int, int]]:
    """At one of the frame's characters, or so many before it."""
    places = []
    for step in Levenshtein.opcodes([own.token for own in frame], [own.token for own in votes]):
        for offset in range(n_tokens := step.dest_end - step.dest_start):
            places.append((step.src_start, offset - n_tokens) if step.tag == "insert" else (step.src_start + offset, 0))
    return places


def _winner(votes: list[_Vote]) -> _Vote:
    """Each vote adds its log odds against one rival."""
    odds: dict[str, float] = defaultdict(float)
    for token, confidence, _ in votes:
        odds[token] += math.log1p(RIVALS * confidence / (1 - min(confidence, SUREST)))
    best = max(votes, key=lambda vote: (odds[vote.token], vote.confidence))
    return best._replace(confidence=_shared([(own.token == best.token, own.confidence) for own in votes]))


def _word(glyphs: list[Glyph], lines: Sequence[Line]) -> Word:
    text, box = "".join(own.text for own in glyphs), Box.around(point for own in glyphs for point in own.box.corners)
    nearest = (
        min(line.words, key=lambda own: abs(own.box.x0 - box.x0) + abs(own.box.x1 - box.x1))
        for line in lines
        if line.words
    )
    return Word(text, box, tuple(glyphs), _shared([(own.text == text, own.confidence or 0) for own in nearest]))


def _shared(votes: list[tuple[bool, float]]) -> float:
    """The mean of what the voters give it. One that reads otherwise gives it half of its doubt."""
    return round(fmean(confidence if agrees else (1 - confidence) / 2 for agrees, confidence in votes), 4)
