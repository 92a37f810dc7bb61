"""Sharing out the letters that were read among the words of an edition."""

from collections import defaultdict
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


class Edition:
    def __init__(self, words: Sequence[EditionWord], script: Script) -> None:
        self.words = words
        self.tokens = cache(lambda text: tuple(script.tokens(text)))
        self.symbols = Symbols.of((self.tokens(own.as_written), own.ends_line) for own in words)
        self.n_letters = np.bincount(self.symbols.word, self.symbols.codes > USED, len(words)).tolist()
        self.restart()

    def restart(self) -> None:
        self.text, self.taken = Text(self.symbols.codes), set[int]()

    def pair(self, lines: Sequence[Sequence[Heard]], expansions: Mapping[str, str]) -> list[list[Pair]]:
        """For the lines of one page, or as many."""
        heard = [
            (number, word, place == len(line) - 1)
            for number, line in enumerate(lines)
            for place, word in enumerate(line)
        ]
        read = Symbols.of(((word.tokens, is_last) for _, word, is_last in heard), expansions)
        partners = self.text.match(read.codes)
        paired = np.flatnonzero((partners >= 0) & (read.token >= 0))
        is_same = (read.codes[paired] == self.symbols.codes[partners[paired]]) & (read.codes[paired] > USED)
        owners = self.symbols.word[partners[paired]]
        n_same: dict[int, int] = defaultdict(int)
        links: dict[tuple[int, int], _Link] = {}
        for word, token, owner, place, same in zip(
            *(
                own.tolist()
                for own in (
                    read.word[paired],
                    read.token[paired],
                    owners,
                    self.symbols.token[partners[paired]],
                    is_same,
                )
            ),
            strict=True,
        ):
            n_same[owner] += same
            old = links.get((word, token), _Link(owner, place, 0))
            links[word, token] = old._replace(n_same=old.n_same + same)
        settled = [
            self._settled(
                [links.get((index, place), _Link(NO_WORD, 0, 0)) for place in range(len(word.tokens))], n_same
            )
            for index, (_, word, _) in enumerate(heard)
        ]
        self._fill_gaps(settled)
        letters: list[list[_Letter]] = [[] for _ in lines]
        for index, ((number, word, _), own) in enumerate(zip(heard, settled, strict=True)):
            letters[number] += map(_Letter, word.tokens, [index] * len(own), own)
        groups = [[list(own) for _, own in groupby(line, _Letter.key)] for line in letters]
        parts: dict[int, list[list[_Letter]]] = defaultdict(list)
        for group in (own for line in groups for own in line):
            parts[group[0].link.word].append(group)
        return [
            list(self._unbroken([self._pair(own, parts, [heard[each.heard][1] for each in own]) for own in line], line))
            for line in groups
        ]

    def _settled(self, links: list["_Link"], n_same: dict[int, int]) -> list["_Link"]:
        """Within one word that was read: stray claims lapse, and unclaimed letters go to their neighbour."""
        claims = list(dict.fromkeys(own.word for own in links if own.word != NO_WORD))
        if len(claims) > 1:
            firm = [word for word in claims if n_same[word] >= max(1, LEAST_SHARE * self.n_letters[word])]
            claims = firm or [max(claims, key=n_same.__getitem__)]
        last = next((own for own in links if own.word in claims), None)
        if last is None:
            return links
        settled = []
        for own in links:
            last = own if own.word in claims else last._replace(n_same=0)
            settled.append(last)
        return settled

    def _fill_gaps(self, words: list[list["_Link"]]) -> None:
        """Between two pairs, as many words left on each side are tried as pairs too: a numeral, say, and its name."""
        paired = [place for place, own in enumerate(words) if own and own[0].word != NO_WORD]
        self.taken.update(link.word for place in paired for link in words[place])
        for before, after in pairwise(paired):
            skipped = range(words[before][-1].word + 1, words[after][0].word)
            if len(skipped) == after - before - 1 <= MOST_GUESSED and self.taken.isdisjoint(skipped):
                for place, word in enumerate(skipped, before + 1):
                    words[place] = [_Link(word, 0, 0)] * len(words[place])

    def _pair(self, letters: list["_Letter"], parts: dict[int, list[list["_Letter"]]], words: list[Heard]) -> Pair:
        heard, number = (
            Heard(tuple(own.token for own in letters), min(own.confidence for own in words)),
            letters[0].link.word,
        )
        if number == NO_WORD:
            return Pair(heard)
        word, siblings = self.words[number], parts[number]
        spellings = tuple(dict.fromkeys(map(self.tokens, (word.as_written, word.text))))
        place = next(place for place, own in enumerate(siblings) if own is letters)
        if len(siblings) > 1:
            cuts = [0, *(own[0].link.place for own in siblings[1:]), len(spellings[0])]
            part = spellings[0][cuts[place] : cuts[place + 1]]
            spellings = (part + heard.tokens[-1:] * (heard.tokens[-1] in HYPHENS),) if part else ()
        whole = [own for part in siblings for own in part]
        n_read = sum(not is_mark(own.token) for own in whole)
        n_same = sum(own.link.n_same for own in whole)
        likeness = (
            min(1.0, n_same / max(1, n_read)) * min(1.0, 3 * n_same / max(1, self.n_letters[number])) if n_read else 1.0
        )
        return Pair(heard, (number,), word.text, spellings, likeness, len(siblings) == 1, place > 0)

    def _unbroken(self, pairs: list[Pair], groups: list[list["_Letter"]]) -> Iterator[Pair]:
        """Join the halves of a word that only the edition breaks."""
        held: Pair | None = None
        for place, pair in enumerate(pairs):
            if held is not None:
                heard = Heard(held.heard.tokens + pair.heard.tokens, pair.heard.confidence)
                text = held.text[:-1] + pair.text
                pair = Pair(
                    heard, held.words + pair.words, text, (self.tokens(text),), min(held.likeness, pair.likeness)
                )
            is_half = pair.words and self.words[pair.words[-1]].ends_line and pair.text[-1] in HYPHENS
            goes_on = (
                place + 1 < len(pairs)
                and pairs[place + 1].words
                and groups[place + 1][0].heard == groups[place][-1].heard
            )
            held = pair if is_half and goes_on and pair.heard.tokens[-1] not in HYPHENS else None
            if held is None:
                yield pair


class _Link(NamedTuple):
    word: int
    place: int
    """Of the partner, within its word."""
    n_same: int


class _Letter(NamedTuple):
    token: str
    heard: int
    link: _Link

    def key(self) -> tuple[int, int]:
        return self.link.word, self.heard if self.link.word == NO_WORD else 0
