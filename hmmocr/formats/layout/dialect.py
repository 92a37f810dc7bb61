"""What ALTO and PAGE have in common: regions that hold lines, on a page that may be in other units than its image."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import ClassVar

from hmmocr.document import Box, Line, Page, Points, Region
from hmmocr.formats.layout.xml import Element, Ids
from hmmocr.image.outlines import MOST_PX, has_area

Coordinates = Sequence[tuple[float, float]]
"""In a document's units."""


class Dialect(ABC):
    """One document, which can be read and changed. Every region and line gets an ID of its own."""

    name: ClassVar[str]
    id_key: ClassVar[str]
    page: Element

    def __init__(self, root: Element) -> None:
        self.root, self.px_per_unit = root, (1.0, 1.0)
        self.size_px: tuple[int, int] | None = None
        self.dropped_tags: list[str] = []
        self.ids = Ids(own.get(self.id_key, "") for own in root.iter("{*}*"))
        seen = {""}
        for number, element in enumerate(
            (own for region in self.regions() for own in (region, *self.lines(region))), 1
        ):
            if (own := element.get(self.id_key, "")) in seen:
                element.set(self.id_key, own := self.ids.fresh(own or f"item_{number}"))
            seen.add(own)

    @classmethod
    @abstractmethod
    def blank(cls, size: tuple[int, int]) -> "Dialect": ...

    @property
    @abstractmethod
    def image_name(self) -> str: ...

    @abstractmethod
    def name_image(self, name: str) -> None: ...

    @abstractmethod
    def size(self) -> list[float]:
        """Width and height in the document's units, as far as it gives them."""

    def units_per_inch(self) -> float | None:
        """None for pixels."""
        return None

    @abstractmethod
    def regions(self) -> list[Element]:
        """In reading order."""

    def lines(self, region: Element) -> list[Element]:
        return region.findall("{*}TextLine")

    @abstractmethod
    def read_region(self, element: Element) -> Region: ...

    @abstractmethod
    def read_line(self, element: Element) -> Line: ...

    @abstractmethod
    def add_region(self, region: Region) -> Element: ...

    @abstractmethod
    def add_line(self, region: Element, id: str) -> Element: ...

    @abstractmethod
    def write_outline(self, element: Element, baseline: Points, polygon: Points) -> None:
        """Whichever of the two is not empty."""

    @abstractmethod
    def has_polygon(self, element: Element) -> bool: ...

    @abstractmethod
    def write_text(self, element: Element, line: Line) -> None: ...

    def finish(self, page: Page, changed_regions: Sequence[Element]) -> None:  # noqa: B027 (optional)
        """Bring what sums up the lines into line with them."""

    def id_of(self, element: Element) -> str:
        return element.get(self.id_key, "")

    def all_lines(self) -> Iterator[tuple[Element, Element]]:
        return ((region, line) for region in self.regions() for line in self.lines(region))

    def in_px(self, points: Coordinates) -> Points:
        """Rounded, within the page, and without repeats."""
        (x_px, y_px), (width, height) = self.px_per_unit, self.size_px or (MOST_PX, MOST_PX)
        whole = [(round(min(max(x * x_px, 0), width)), round(min(max(y * y_px, 0), height))) for x, y in points]
        return tuple([own for own, _ in groupby(whole)])

    def polygon_in_px(self, *candidates: Coordinates) -> Points:
        """The first that has an area. Two points are a box."""
        for points in map(self.in_px, filter(None, candidates)):
            if has_area(polygon := Box.around(points).corners if len(points) == 2 else points):
                return polygon
        return ()

    def box_in_px(self, *candidates: Coordinates) -> Box | None:
        """Around the first that has an area."""
        for x, y in (zip(*own, strict=True) for own in candidates if own):
            corners = self.in_px([(min(x), min(y)), (max(x), max(y))])
            if (box := Box(*corners[0], *corners[-1])).x1 > box.x0 and box.y1 > box.y0:
                return box
        return None

    def baseline_in_px(self, points: Coordinates) -> Points:
        return baseline if len(set(baseline := self.in_px(points))) > 1 else ()

    def in_units(self, points: Sequence[tuple[int, int]]) -> Points:
        x_px, y_px = self.px_per_unit
        return tuple([(round(x / x_px) if x > 0 else 0, round(y / y_px) if y > 0 else 0) for x, y in points])


def around(parts: Sequence[Box]) -> Points:
    return Box.around(corner for box in parts for corner in box.corners).corners if parts else ()
