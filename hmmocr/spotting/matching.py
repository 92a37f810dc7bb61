"""How likely it is that a line, or a line and the next, holds a query. Different words count as independent."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hmmocr.formats.index_lines import COST, END, NO_REST, START, LineSpots, probability_of
from hmmocr.spotting.queries import MISSED, Slot
from hmmocr.text.terms import is_word

SLACK_FRAMES = 3  # by which neighbours may overlap, since each has its own mean edges
MISSED_MARK = 0.005
NEGLIGIBLE = 1e-3


class Match(NamedTuple):
    probability: float
    spots: tuple[tuple[int, int], ...]
    """Each as the number of its line, and its place there."""


Lines = Callable[[int], LineSpots | None]
"""Gives the lines of one page by their numbers."""


def matches(slots: Sequence[Slot], lines: Lines, number: int, *, misread: bool) -> Iterator[Match]:
    """Those that begin in that line. With `misread`, a near miss counts for a little."""

    def extended(match: Match, slot: Slot) -> Match | None:
        best = max(_following(slot, lines, *match.spots[-1], misread), default=None)
        if not slot.is_word and (best is None or best.probability < MISSED_MARK):
            best = Match(MISSED_MARK, ())
        return best and Match(match.probability * best.probability, match.spots + best.spots)

    line, first = lines(number), next((place for place, slot in enumerate(slots) if slot.is_word), 0)
    for match in _places(slots[first], line, number, misread) if line else ():
        assert line is not None
        for slot in slots[:first]:  # marks before the first word
            start = line.numbers[START, match.spots[0][1]]
            before = [
                own.probability * clear_share(line, line.numbers[END, own.spots[0][1]], start)
                for own in _places(slot, line, number, misread)
                if line.numbers[START, own.spots[0][1]] < start
            ]
            match = match._replace(probability=match.probability * max([MISSED_MARK, *before]))
        for slot in slots[first + 1 :]:
            if (longer := extended(match, slot)) is None:
                break
            match = longer
        else:
            yield match


def clear_share(line: LineSpots, after: float, before: float) -> float:
    """The probability that no word lies between two frames."""
    starts, ends = line.numbers[START], line.numbers[END]
    inside = (starts >= after - SLACK_FRAMES) & (ends <= before + SLACK_FRAMES)
    inside &= (starts + ends > 2 * after) & (starts + ends < 2 * before)
    words = [spot for spot in inside.nonzero()[0].tolist() if is_word(line.terms[spot])]
    share = 1 - float(probability_of(line.numbers[COST, words]).sum()) if words else 1.0
    return share if share > NEGLIGIBLE else 0.0


def _following(slot: Slot, lines: Lines, number: int, spot: int, misread: bool) -> Iterator[Match]:
    """Marks between the words of a query do not matter, and a phrase may go on in the next line."""
    line = lines(number)
    assert line is not None
    start, end = line.numbers[START : END + 1, spot].tolist()
    for own in _places(slot, line, number, misread):
        next_start = line.numbers[START, own.spots[0][1]]
        if next_start >= max(start + 1, end - SLACK_FRAMES) and (share := clear_share(line, end, next_start)):
            yield own._replace(probability=own.probability * share)
    if slot.is_word and (is_last := clear_share(line, end, float("inf"))) and (after := lines(number + 1)):
        for own in _places(slot, after, number + 1, misread):
            if is_first := clear_share(after, 0, after.numbers[START, own.spots[0][1]]):
                yield own._replace(probability=own.probability * is_last * is_first)


def _places(slot: Slot, line: LineSpots, number: int, misread: bool) -> list[Match]:
    """Spots that overlap exclude each other, so their probabilities add up. Near misses set only a floor."""
    near, found = slot.near_keys if misread else (), []
    for spot, key in [own for own in enumerate(line.keys) if own[1] in slot.keys or own[1] in near]:
        cost, start, end, *_, rest = line.numbers[:, spot].tolist()
        weight = slot.weight(line.terms[spot], key) if key in slot.keys else 0
        if weight or key in near:
            found.append(((weight or MISSED) * probability_of(cost), start, end, spot, rest, not weight))
    places: list[tuple[list[float], int, int, tuple]] = []
    for probability, start, end, spot, rest, is_near in sorted(found, reverse=True):
        alike = (
            own for own in places if 2 * (min(end, own[2]) - max(start, own[1])) > min(end - start, own[2] - own[1])
        )
        if (place := next(alike, None)) is None:
            places.append(
                place := ([0.0, 0.0], start, end, ((number, spot), (number + 1, rest))[: 1 + (rest != NO_REST)])
            )
        place[0][is_near] += probability
    return [Match(max(min(1.0, exact), min(MISSED, missed)), spots) for (exact, missed), _, _, spots in places]
