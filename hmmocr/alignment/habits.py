"""The regular differences between an edition's spelling and the page's, such as & for et, learnt from sure words."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cache

from rapidfuzz.distance import Levenshtein

from hmmocr.alignment.symbols import fold, is_mark
from hmmocr.text.tokens import clusters

BEFORE, START, END, AFTER = "\x01\x02\x03\x04"  # around a word's leading marks, its letters, and its trailing marks
BORDERS = dict.fromkeys(map(ord, BEFORE + START + END + AFTER))
MOST_WORDS, LONGEST_SOURCE = 30_000, 12
LEAST_SHARE, MOST_SHARE, MOST_VARIED = 0.03, 0.98, 4
# The log odds of a difference that was never seen: in case or marks, or else in letters.
SLIGHT, NEW, NEW_ADDED, NEW_OMITTED = -5.0, -9.0, -1.5, -0.3
LEAST_EXPANSIONS = 3
# Editions spell these out, and a model that is new to a hand seldom reads them unprompted.
USUAL_SIGNS, USUAL_SHARE = (("et", "&"), ("et" + END, "&" + END)), 0.45

Tokens = tuple[str, ...]
Change = tuple[str, str]


class Habits:
    def __init__(self, pairs: Iterable[tuple[Tokens, Tokens]] = (), signs: Container[str] = ()) -> None:
        """From words as the edition and as the page spell them. `signs` are the tokens that the model has."""
        sample = list(pairs)
        sample = sample[:: 1 + len(sample) // MOST_WORDS]
        counts = Counter(change for edited, written in sample for change in _changes(edited, written))
        text = "".join("".join(_parts(own)) for own, _ in sample)
        self.shares: dict[str, dict[str, float]] = defaultdict(dict)
        for (source, target), count in counts.items():
            if count > 1:  # one is the word itself, which must not vouch for its own reading
                self.shares[source][target] = min(MOST_SHARE, (count - 1) / max(count, text.count(source)))
        for source, sign in USUAL_SIGNS:
            self.shares[source][sign] = max(self.shares[source].get(sign, 0), USUAL_SHARE * (sign[0] in signs))
        self.expansions = _expansions(sample, counts)
        """Signs and whole words on the page that mostly stand for certain letters."""
        self.variants, self.log_odds = cache(self._variants), cache(self._log_odds)

    def _log_odds(self, edited: Tokens, written: Tokens) -> float:
        """Against the edition's own spelling."""
        total = 0.0
        for source, target in _changes(edited, written):
            bare = [own.translate(BORDERS) for own in (source, target)]
            is_slight = bare[0].casefold() == bare[1].casefold() or source[0] == BEFORE or source[-1] == AFTER
            unseen = SLIGHT if is_slight else NEW + NEW_OMITTED * len(bare[0]) + NEW_ADDED * len(bare[1])
            share = self.shares.get(source, {}).get(target)
            total += max(unseen, math.log(share / (1 - share))) if share else unseen
        return total

    def _variants(self, edited: Tokens) -> list[Tokens]:
        """The likeliest spelling on the page, and those that differ from it in one habit."""
        text = "".join(_parts(edited))
        spans = [
            (start, end)
            for start in range(len(text))
            for end in range(start + 1, min(len(text), start + LONGEST_SOURCE) + 1)
        ]
        found = [
            (share, *span, target)
            for span in spans
            for target, share in self.shares.get(text[slice(*span)], {}).items()
        ]
        found = sorted((own for own in found if own[0] >= LEAST_SHARE), reverse=True)[: 2 * MOST_VARIED]
        usual = [own for own in found if own[0] > 0.5]
        choices = [
            usual,
            *(
                [other for other in usual if other != own] if own in usual else [own, *usual]
                for own in found[:MOST_VARIED]
            ),
        ]
        return [tokens for own in choices if (tokens := _changed(text, own))]


def _expansions(pairs: list[tuple[Tokens, Tokens]], changes: Counter[Change]) -> dict[str, str]:
    on_page = Counter(token for _, own in pairs for token in own) + Counter("".join(own) for _, own in pairs if own[1:])
    meanings = Counter((_parts(edited)[1][:-1].lower(), "".join(own)) for edited, own in pairs if own[1:])
    for (source, target), count in changes.items():
        if len(sign := target.translate(BORDERS)) == 1 and not is_mark(sign):
            meanings[source.translate(BORDERS).lower(), sign] += count
    return {
        sign: full
        for (full, sign), count in meanings.items()
        if count >= max(LEAST_EXPANSIONS, on_page[sign] / 2) and full and _letters(sign) != _letters(full)
    }


def _letters(text: str) -> list[int]:
    return [code for token in text if not is_mark(token) for code in fold(token)]


def _changed(text: str, changes: list[tuple[float, int, int, str]]) -> Tokens:
    """Of changes that overlap, the first counts."""
    pieces, is_taken = list(text), [False] * len(text)
    for _, start, end, target in changes:
        if not any(is_taken[start:end]):
            pieces[start:end], is_taken[start:end] = [target] + [""] * (end - start - 1), [True] * (end - start)
    return tuple(clusters("".join(pieces).translate(BORDERS)))


def _parts(tokens: Tokens) -> tuple[str, str, str]:
    letters = [place for place, token in enumerate(tokens) if not is_mark(token)] or [0, -1]
    lead, core, trail = tokens[: letters[0]], tokens[letters[0] : letters[-1] + 1], tokens[letters[-1] + 1 :]
    return BEFORE + "".join(lead) + START, "".join(core) + END, "".join(trail) + AFTER


def _changes(edited: Tokens, written: Tokens) -> Iterator[Change]:
    """
    >>> list(_changes(tuple("Et,"), tuple("&")))
    [('Et\\x03', '&\\x03'), ('\\x03,\\x04', '\\x03\\x04')]
    """
    if edited == written:
        return
    (lead, source, trail), (own_lead, target, own_trail) = _parts(edited), _parts(written)
    if lead != own_lead:
        yield lead, own_lead
    start = own_start = 0
    for block in Levenshtein.opcodes(source, target).as_matching_blocks():
        if block.size and (block.a > start or block.b > own_start):
            before, after = (
                int(0 < start == block.a),
                int(block.a == len(source) - 1 or block.a == 0),
            )  # an addition needs a place
            yield source[start - before : block.a + after], target[own_start - before : block.b + after]
        start, own_start = block.a + block.size, block.b + block.size
    if trail != own_trail:
        yield END + trail, END + own_trail


def with_marks_of(tokens: Tokens, other: Tokens) -> Tokens:
    """One word's letters between another's punctuation."""
    (_, core, _), (lead, _, trail) = _parts(tokens), _parts(other)
    return tuple(clusters((lead + core + trail).translate(BORDERS)))
