"""The best hits of a query, from as few lines as can hold them.

One word of the query leads. Its lines are visited from the likeliest down, until the next could not enter the list.
If all its words are frequent, two of them lead together.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import count, islice
from typing import Any

from hmmocr.document import Box
from hmmocr.formats.catalogue import Catalogue
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.index_lines import REST, X0, Y1, LineSpots, probability_of
from hmmocr.spotting.hits import Hit, IndexedPage
from hmmocr.spotting.matching import Match, matches
from hmmocr.spotting.neighbours import side_by_side
from hmmocr.spotting.queries import MISSED, Slot

FREQUENT, COUNTED = 500, 5000  # postings
GUESSES_A_HIT, ALL_HITS = 5, 1000  # near misses are not worth a long search
ALL_LINES = 0, 2**62
SURE = 0.999  # among hits that are surer, any will do


class Ranker:
    def __init__(self, file: IndexFile, within: set[int] | None = None, catalogue: Catalogue | None = None) -> None:
        self.file, self.within, self.catalogue = file, within, catalogue
        self.names_of = lru_cache(512)(file.page_names)
        self._line: Callable[[int], Any] = lru_cache(512)(file.line)
        self.span = (min(within), max(within)) if within else ALL_LINES

    def best(self, slots: Sequence[Slot], top: int, least: float) -> list[Match]:
        """All of them if `top` is 0. Near misses are looked for only if the list has room for them."""
        counts = list(map(self._frequency, slots)) if slots[1:] else [0]
        words = [place for place, own in enumerate(slots) if own.is_word] or [0]
        lead = min(words, key=counts.__getitem__)
        if counts[lead] >= FREQUENT:
            first = min(range(len(slots) - 1), key=lambda place: counts[place] + counts[place + 1])
            pair = (self.file.places(own.keys, own.form, self.span) for own in slots[first : first + 2])
            return self._search(slots, side_by_side(*pair), first > words[0], top, least, misread=False)
        search = partial(self._search, slots, may_begin_before=lead > words[0], top=top, least=least)
        found = search(self._promising(slots[lead], misread=False), misread=False)
        if least < MISSED and (not top or len(found) < top or found[-1][0] < MISSED) and slots[lead].near_keys:
            guesses = islice(self._promising(slots[lead], misread=True), GUESSES_A_HIT * (top or ALL_HITS))
            lines = heapq.merge(self._promising(slots[lead], misread=False), guesses, reverse=True)
            return search(lines, misread=True)
        return found

    def hit(self, query: str, match: Match) -> Hit:
        numbers = sorted({number for number, _ in match.spots})
        boxes = [self._box(number, [spot for own, spot in match.spots if own == number]) for number in numbers]
        page, line = self._line(numbers[0])
        names, score = self.names_of(page), float(f"{match.probability:.6g}")
        place, rest = IndexedPage(self.file.path, page), boxes[1] if boxes[1:] else None
        record = self.catalogue.of(names.path, names.group)[:2] if self.catalogue else (None, None)
        return Hit(query, names.name, score, boxes[0], line.id, line.text, line.box, place, rest, *record)

    def terms(self, match: Match) -> str:
        """A broken word's first spot already spells its rest."""
        spots = [(number, self._line(number)[1], spot) for number, spot in match.spots]
        rests = {(number + 1, line.numbers[REST, spot]) for number, line, spot in spots}
        return " ".join(line.terms[spot] for number, line, spot in spots if (number, spot) not in rests)

    def _box(self, number: int, spots: list[int]) -> Box:
        x0, y0, x1, y1 = self._line(number)[1].numbers[X0 : Y1 + 1, spots].tolist()
        return Box(min(x0), min(y0), max(x1), max(y1))

    def _frequency(self, slot: Slot) -> int:
        total = 0
        for key in slot.keys:
            if (total := total + self.file.frequency(key, COUNTED)) >= COUNTED:
                break
        return total

    def _search(
        self,
        slots: Sequence[Slot],
        lines: Iterable[tuple[float, int]],
        may_begin_before: bool,
        top: int,
        least: float,
        *,
        misread: bool,
    ) -> list[Match]:
        kept: list[tuple[float, int, Match]] = []
        seen, age = set(), count(0, -1)
        for promise, number in lines:
            if promise < least or (top and len(kept) == top and kept[0][0] >= SURE * promise):
                break
            for start in range(number - may_begin_before, number + 1):
                if start not in seen and (self.within is None or start in self.within):
                    seen.add(start)
                    for match in self._matches(slots, start, misread):
                        if match.probability >= least:
                            is_full = top and len(kept) == top
                            (heapq.heappushpop if is_full else heapq.heappush)(kept, (match[0], next(age), match))
        return [match for _, _, match in sorted(kept, reverse=True)]

    def _matches(self, slots: Sequence[Slot], start: int, misread: bool) -> Iterator[Match]:
        first = self._line(start)

        def of_same_page(number: int) -> LineSpots | None:
            row = self._line(number)
            return row[1] if row and row[0] == first[0] else None

        return matches(slots, of_same_page, start, misread=misread)

    def _promising(self, slot: Slot, *, misread: bool) -> Iterator[tuple[float, int]]:
        """Lines, by what their likeliest spot counts. A key's postings are opened only when their turn comes."""
        if misread:
            streams: list[tuple[str, int, float, int | None]] = [
                (key, cost, MISSED, None) for key, cost in self.file.least_costs(slot.near_keys)
            ]
        else:
            costs = self.file.least_costs(slot.keys) if slot.costs is None else slot.costs
            streams = [(key, cost, slot.keys[key], slot.form) for key, cost in costs if key in slot.keys]
        queue: list[tuple[float, int, int, Iterator[tuple[int, int]] | None]] = [
            (-weight * probability_of(cost), stream, 0, None) for stream, (_, cost, weight, _) in enumerate(streams)
        ]
        heapq.heapify(queue)
        while queue:
            promise, stream, number, rows = heapq.heappop(queue)
            key, _, weight, form = streams[stream]
            if rows is None:
                rows = self.file.postings(key, form, self.span)
            else:
                yield -promise, number
            if row := next(rows, None):
                heapq.heappush(queue, (-weight * probability_of(row[0]), stream, row[1], rows))
