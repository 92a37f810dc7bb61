"""Sharing out the letters that were read among the words of an edition."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from hmmocr.alignment.matching import Text
from hmmocr.alignment.symbols import USED, Symbols, is_mark
from hmmocr.formats.editions import EditionWord
from hmmocr.text.script import Script
from hmmocr.text.words import HYPHENS

NO_WORD = -1
MOST_GUESSED = 2
LEAST_SHARE = 0.5  # of a word's letters, for it to take a part of a word that was read

Tokens = tuple[str, ...]


class Heard(NamedTuple):
    """A word as the model read it."""

    tokens: Tokens
    confidence: float


Lines = Sequence[Sequence[Heard]]


class Claim(NamedTuple):
    """The letters on one line that one of the edition's words takes, or a word that none takes."""

    heard: Heard
    word: int
    start: int
    """Which of that word's tokens it begins at."""
    follows_gap: bool
    """Whether the model saw one before it."""


class Pair(NamedTuple):
    """A word on a line, or the part of a broken word that is there."""

    heard: Heard
    words: tuple[int, ...] = ()
    """The edition's: none, one, or the halves of one that it breaks and the page does not."""
    text: str = ""
    spellings: tuple[Tokens, ...] = ()
    """The edition's, of this part: as written, and as edited if that differs."""
    likeness: float = 0
    is_whole: bool = True
    continues: bool = False


class _Link(NamedTuple):
    word: int
    place: int


class Edition:
    """All pages make their claims first, since a word may be broken between any two."""

    def __init__(self, words: Sequence[EditionWord], script: Script) -> None:
        self.words = words
        self.tokens = cache(lambda text: tuple(script.tokens(text)))
        self.symbols = Symbols.of((self.tokens(own.as_written), own.ends_line) for own in words)
        self.n_letters = np.bincount(self.symbols.word, self.symbols.codes > USED, len(words)).tolist()
        self.restart()

    def restart(self) -> None:
        self.text, self.n_same = Text(self.symbols.codes), Counter[int]()
        self.claims: dict[int, list[Claim]] = defaultdict(list)

    def claim(self, runs: Sequence[Lines], expansions: Mapping[str, str]) -> list[list[list[Claim]]]:
        """A run is lines that follow one another."""
        reads = [Symbols.of(_words(lines), expansions) for lines in runs]
        found = self.text.match([own.codes for own in reads])
        return [self._claim(lines, self._links(read, own)) for lines, read, own in zip(runs, reads, found, strict=True)]

    def _claim(self, lines: Lines, links: dict[tuple[int, int], _Link]) -> list[list[Claim]]:
        words = _words(lines)
        settled = [
            self._settled([links.get((index, at)) for at in range(len(own))]) for index, (own, _) in enumerate(words)
        ]
        self._fill_gaps(settled)
        in_turn = iter(settled)
        claims = [list(_claims([(word, next(in_turn)) for word in line])) for line in lines]
        for claim in (own for line in claims for own in line if own.word != NO_WORD):
            self.claims[claim.word].append(claim)
        return claims

    def pairs(self, line: Sequence[Claim]) -> list[Pair]:
        pairs: list[Pair] = []
        for claim in line:
            pair = self._pair(claim)
            if pairs and pair.words and not claim.follows_gap and self._is_first_half(half := pairs[-1]):
                heard, text = (
                    Heard(half.heard.tokens + pair.heard.tokens, pair.heard.confidence),
                    half.text[:-1] + pair.text,
                )
                pairs[-1] = Pair(
                    heard, half.words + pair.words, text, (self.tokens(text),), min(half.likeness, pair.likeness)
                )
            else:
                pairs.append(pair)
        return pairs

    def _links(self, read: Symbols, partners: np.ndarray) -> dict[tuple[int, int], _Link]:
        """By the word and the token that were read."""
        ours = np.flatnonzero((partners >= 0) & (read.token >= 0))[::-1]  # so that a sign keeps its first letter's
        theirs, symbols = partners[ours], self.symbols
        is_same = (read.codes[ours] == symbols.codes[theirs]) & (read.codes[ours] > USED)
        self.n_same.update(symbols.word[theirs[is_same]].tolist())
        links = map(_Link, symbols.word[theirs].tolist(), symbols.token[theirs].tolist())
        return dict(zip(zip(read.word[ours].tolist(), read.token[ours].tolist(), strict=True), links, strict=True))

    def _settled(self, links: list[_Link | None]) -> list[_Link]:
        """Within one word that was read: stray claims lapse, and unclaimed letters go to their neighbour."""
        words = list(dict.fromkeys(own.word for own in links if own))
        if len(words) > 1:
            firm = [word for word in words if self.n_same[word] >= max(1, LEAST_SHARE * self.n_letters[word])]
            words = firm or [max(words, key=self.n_same.__getitem__)]
        last = next((own for own in links if own and own.word in words), _Link(NO_WORD, 0))
        return [last := own if own and own.word in words else last for own in links]

    def _fill_gaps(self, words: list[list[_Link]]) -> None:
        """Between two pairs, as many words left on each side are tried as pairs too: a numeral, say, and its name."""
        paired = [place for place, own in enumerate(words) if own and own[0].word != NO_WORD]
        taken = {link.word for place in paired for link in words[place]}
        for before, after in pairwise(paired):
            skipped = range(words[before][-1].word + 1, words[after][0].word)
            fits = len(skipped) == after - before - 1 <= MOST_GUESSED
            if fits and not any(word in taken or word in self.claims for word in skipped):
                for place, word in enumerate(skipped, before + 1):
                    words[place] = [_Link(word, 0)] * len(words[place])

    def _pair(self, claim: Claim) -> Pair:
        if claim.word == NO_WORD:
            return Pair(claim.heard)
        word, parts = self.words[claim.word], sorted(self.claims[claim.word], key=lambda own: own.start)
        spellings = tuple(dict.fromkeys(map(self.tokens, (word.as_written, word.text))))
        place, last = next(place for place, own in enumerate(parts) if own is claim), claim.heard.tokens[-1]
        if len(parts) > 1:
            cuts = [0, *(own.start for own in parts[1:]), len(spellings[0])]
            part = spellings[0][cuts[place] : cuts[place + 1]]
            spellings = (part + (last,) * (last in HYPHENS and part[-1] not in HYPHENS),) if part else ()
        n_read, n_same = sum(not is_mark(token) for own in parts for token in own.heard.tokens), self.n_same[claim.word]
        # An abbreviation has a third of its word's letters at least, and no others.
        likeness = min(1, n_same / max(1, n_read)) * min(1, 3 * n_same / max(1, self.n_letters[claim.word]))
        likeness = likeness if n_read or self.n_letters[claim.word] else 1
        return Pair(claim.heard, (claim.word,), word.text, spellings, likeness, len(parts) == 1, place > 0)

    def _is_first_half(self, pair: Pair) -> bool:
        """Of a word that only the edition breaks."""
        is_broken = bool(pair.words) and self.words[pair.words[-1]].ends_line and pair.text[-1] in HYPHENS
        return is_broken and pair.heard.tokens[-1] not in HYPHENS


def _words(lines: Lines) -> list[tuple[Tokens, bool]]:
    """With whether each ends its line."""
    return [(word.tokens, place == len(line) - 1) for line in lines for place, word in enumerate(line)]


def _claims(line: list[tuple[Heard, list[_Link]]]) -> Iterator[Claim]:
    """The edition's words decide where the gaps are."""
    letters = [(link, number, at) for number, (_, links) in enumerate(line) for at, link in enumerate(links)]
    for _, group in groupby(letters, lambda own: (own[0].word, own[1] * (own[0].word == NO_WORD))):
        links, numbers, places = zip(*group, strict=True)
        tokens = tuple(line[number][0].tokens[at] for number, at in zip(numbers, places, strict=True))
        heard = Heard(tokens, min(line[number][0].confidence for number in numbers))
        yield Claim(heard, links[0].word, links[0].place, places[0] == 0)
