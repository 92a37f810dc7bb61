"""Changing which lines a page has, and where they lie. A line that changes is no longer accepted."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from hmmocr.document import Box, Line, Page, Points, Region
from hmmocr.errors import UsageError
from hmmocr.image.outlines import completed, envelope, has_area, points_of
from hmmocr.text.tokens import SPACE

SHORTEST_PX = 4


def moved(page: Page, line: Line, ends: Points) -> Line:
    """With its baseline's ends at these points, and its outline carried along."""
    (start, end), old = _checked(ends, page), np.array([line.baseline[0], line.baseline[-1]]) @ [1, 1j]
    along, new_along = old[1] - old[0], complex(*(end - start))

    def carried(points: Points) -> Points:
        own = (np.array(points) @ [1, 1j] - old[0]) * abs(along) / along
        own = (own.real * abs(new_along / along) + 1j * own.imag) * new_along / abs(new_along) + complex(*start)
        return points_of(np.column_stack([own.real, own.imag]), page.size)

    return _valid(replace(line, baseline=carried(line.baseline), polygon=carried(line.polygon)))


def added(page: Page, ends: Points) -> tuple[Page, Line]:
    """The page, with a region for it if need be, and a new line on that baseline."""
    baseline = points_of(_checked(ends, page)[:: 1 if ends[0][0] <= ends[-1][0] else -1])
    placed = [own for own in page.lines if own.polygon]
    middle = np.mean(baseline, axis=0)
    nearest = min(
        placed, key=lambda own: np.abs((np.mean(own.polygon, axis=0) - middle) * [0.3, 1]).sum(), default=None
    )
    if nearest is None and not page.regions:
        page = replace(page, regions=(Region("area1", (), "MainZone"),))
    line = Line(id=fresh_id(page, "line"), region=nearest.region if nearest else page.regions[0].id, baseline=baseline)
    return page, _valid(completed([*placed, line], page.size)[-1])


def split(page: Page, line: Line, x: int, *, right_to_left: bool) -> list[Line]:
    """In reading order. Each part keeps the words that lie in it."""
    box = Box.around(line.polygon)
    if not box.x0 + SHORTEST_PX <= x <= box.x1 - SHORTEST_PX:
        raise UsageError("Split a line between its ends.")
    parts: list[Line] = []
    for left, right in [(box.x0, x), (x, box.x1)][:: -1 if right_to_left else 1]:
        words = [word.text for word in line.words if left <= (word.box.x0 + word.box.x1) / 2 < right]
        name = fresh_id(page, f"{line.id}_") if parts else line.id
        parts.append(_spanning([line], left, right, replace(line, id=name, text=SPACE.join(words) or None)))
    return parts


def joined(lines: Sequence[Line], *, right_to_left: bool) -> Line:
    lines = sorted(lines, key=lambda own: min(own.polygon), reverse=right_to_left)
    box = Box.around(point for own in lines for point in own.polygon)
    text = SPACE.join(own.text for own in lines if own.text) or None
    return _spanning(lines, box.x0, box.x1, replace(lines[0], text=text))


def with_lines(page: Page, old: Sequence[Line], new: Sequence[Line]) -> Page:
    """The new lines take the place of the first old one, or else go below those of their region that lie higher."""
    gone = {own.id for own in old}
    place = next((at for at, own in enumerate(page.lines) if own.id in gone), None)
    if place is None and new:
        near = [at for at, own in enumerate(page.lines) if own.region == new[0].region and own.baseline]
        higher = [at + 1 for at in near if np.mean(page.lines[at].baseline, 0)[1] < np.mean(new[0].baseline, 0)[1]]
        place = max(higher, default=min(near, default=len(page.lines)))
    before, after = ([own for own in part if own.id not in gone] for part in (page.lines[:place], page.lines[place:]))
    return replace(page, lines=(*before, *new, *after))


def fresh_id(page: Page, stem: str) -> str:
    taken = {own.id for own in page.lines} | {own.id for own in page.regions}
    return next(name for number in count(1) if (name := f"{stem}{number}") not in taken)


def _spanning(lines: Sequence[Line], left: int, right: int, like: Line) -> Line:
    """What those lines cover between two columns."""
    x, ends = np.arange(left, right), np.array([[np.inf], [-np.inf]]).repeat(right - left, axis=1)
    for own in lines:
        box = Box.around(own.polygon)
        inside = (x >= box.x0) & (x < box.x1)
        top, bottom = envelope(np.array(own.polygon, float) - [left, 0], len(x))[:, inside]
        ends[:, inside] = np.minimum(ends[0, inside], top), np.maximum(ends[1, inside], bottom)
    knots, known = np.linspace(left, right, max(2, (right - left) // 8)), np.isfinite(ends[0])
    top, bottom = (np.column_stack([knots, np.interp(knots, x[known], own[known])]) for own in ends)
    along = np.array(sorted(point for own in lines for point in own.baseline), float).T
    stops = np.array([left, *along[0, (along[0] > left) & (along[0] < right)], right])
    baseline = points_of(np.column_stack([stops, np.interp(stops, *along)]))
    return _valid(replace(like, baseline=baseline, polygon=points_of(np.vstack([top, bottom[::-1]]))))


def _checked(ends: Points, page: Page) -> np.ndarray:
    inside = np.array([ends[0], ends[-1]]).clip(0, page.size)
    if np.abs(inside[1] - inside[0]).max() < SHORTEST_PX:
        raise UsageError("That line would be too short.")
    return inside


def _valid(line: Line) -> Line:
    if not has_area(line.polygon) or len(set(line.baseline)) < 2:
        raise UsageError("That line would lie outside the page.")
    return replace(line, words=(), confidence=None, is_accepted=False)
