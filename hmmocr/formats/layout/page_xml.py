"""PAGE, versions 2013 to 2019."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np
from lxml import etree

from hmmocr import __version__
from hmmocr.document import Box, Glyph, Line, Page, Points, Region, Word
from hmmocr.formats.layout.alto import SCHEMA_LOCATION
from hmmocr.formats.layout.dialect import Dialect, around
from hmmocr.formats.layout.text_tags import remapped, tag_value
from hmmocr.formats.layout.xml import Element, Malformed, confidence, name_of, new_child, numbers, point_list, safe
from hmmocr.text.bidi import runs_right_to_left
from hmmocr.text.tokens import SPACE, clean

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
AFTER_TEXT = "TextStyle", "UserDefined", "Labels"
AFTER_WORDS = "TextEquiv", *AFTER_TEXT
AFTER_BASELINE = "Word", *AFTER_WORDS


class PageXml(Dialect):
    name, id_key = "page", "id"

    def __init__(self, root: Element) -> None:
        if (page := root.find("{*}Page")) is None:
            raise Malformed(root, "it has no Page element")
        self.page, self.is_new = page, False
        super().__init__(root)

    @classmethod
    def blank(cls, size: tuple[int, int]) -> "PageXml":
        location = {SCHEMA_LOCATION: f"{NAMESPACE} {NAMESPACE}/pagecontent.xsd"}
        root = etree.Element(f"{{{NAMESPACE}}}PcGts", location, {None: NAMESPACE})
        metadata, now = new_child(root, "Metadata"), datetime.now(UTC).isoformat(timespec="seconds")
        for tag, text in ("Creator", f"hmmocr {__version__}"), ("Created", now), ("LastChange", now):
            new_child(metadata, tag, text)
        new_child(root, "Page", imageFilename="", imageWidth=size[0], imageHeight=size[1])
        document = cls(root)
        document.is_new = True
        return document

    @property
    def image_name(self) -> str:
        return self.page.get("imageFilename", "")

    def name_image(self, name: str) -> None:
        self.page.set("imageFilename", safe(name))

    def size(self) -> np.ndarray:
        return numbers(self.page, "imageWidth", "imageHeight")

    def regions(self) -> list[Element]:
        order = self.page.find("{*}ReadingOrder")
        rank = {name: place for place, name in enumerate(() if order is None else _references(order))}
        regions = [
            own
            for own in self.page.iter("{*}*")
            if own.find("{*}TextLine") is not None
            or (name_of(own) in ("TextRegion", "TableCell") and own.find("{*}TextRegion") is None)
        ]

        def place(region: Element) -> int:
            return next(
                (rank[name] for name in map(self.id_of, [region, *region.iterancestors()]) if name in rank), len(rank)
            )

        return sorted(regions, key=place) if rank else _in_custom_order(regions)

    def lines(self, region: Element) -> list[Element]:
        return _in_custom_order(super().lines(region))

    def read_region(self, element: Element) -> Region:
        kind = tag_value(element.get("custom", ""), "structure", "type") or element.get("type", "")
        return Region(self.id_of(element), self._outline(element), kind)

    def read_line(self, element: Element) -> Line:
        parts = element.findall("{*}Word")
        words = [
            Word(*part[:2], tuple(filter(None, map(self._part, own.iterfind("{*}Glyph")))), part[2])
            for own in parts
            if (part := self._part(own))
        ]
        text = clean(_text(element)) or clean(SPACE.join(map(_text, parts)))
        return Line(
            text or None,
            confidence(_reading(element), "conf"),
            tuple(words) * ([word.text for word in words] == text.split()),
            id=self.id_of(element),
            baseline=self.baseline_in_px(_points(element.find("{*}Baseline"))),
            polygon=self._outline(element) or around([word.box for word in words]),
        )

    def add_region(self, region: Region) -> Element:
        custom = f"structure {{type:{re.sub('[{};]', '_', region.kind)};}}" if region.kind else None
        element = new_child(self.page, "TextRegion", id=self.ids.fresh(region.id), custom=custom)
        self.write_outline(element, (), region.polygon)
        return element

    def add_line(self, region: Element, id: str) -> Element:
        return new_child(region, "TextLine", id=self.ids.fresh(id), before=[*AFTER_WORDS, "CornerPts"])

    def write_outline(self, element: Element, baseline: Points, polygon: Points) -> None:
        for tag, points, later in (
            ("Coords", polygon, ("Baseline", *AFTER_BASELINE)),
            ("Baseline", baseline, AFTER_BASELINE),
        ):
            if points:
                child = element.findall(f"{{*}}{tag}") or [new_child(element, tag, before=later)]
                child[0].set("points", " ".join(f"{x},{y}" for x, y in self.in_units(points)))

    def has_polygon(self, element: Element) -> bool:
        return bool(self._outline(element))

    def write_text(self, element: Element, line: Line) -> None:
        for old in element.findall("{*}Word"):
            if any(own.get("custom") or name_of(own) == "TextStyle" for own in old.iter("{*}*")):
                self.dropped_tags.append(f'those of the word "{_text(old)}" in {self.id_of(element)}')
            self.ids.taken -= {self.id_of(own) for own in old.iter("{*}*")}
            element.remove(old)
        for number, word in enumerate(line.words, 1):
            own = self._add_part(element, "Word", f"{self.id_of(element)}_w{number}", word)
            for place, glyph in enumerate(word.glyphs, 1):
                self._add_part(own, "Glyph", f"{self.id_of(own)}_g{place}", glyph)
        if line.text is not None or _reading(element) is not None:
            self._set_text(element, line.text or "", line.confidence)
        if self.is_new and runs_right_to_left([line.text or ""]):
            element.set("readingDirection", "right-to-left")

    def finish(self, page: Page, changed_regions: Sequence[Element]) -> None:
        for region in changed_regions:
            if _text(region):
                self._set_text(region, "\n".join(map(_text, self.lines(region))), None)
        if self.is_new and (regions := self.page.findall("{*}TextRegion")):
            order = new_child(self.page, "ReadingOrder", before=["TextRegion"])
            group = new_child(order, "OrderedGroup", id=self.ids.fresh("_order"))
            for index, region in enumerate(regions):
                new_child(group, "RegionRefIndexed", index=index, regionRef=self.id_of(region))

    def _add_part(self, parent: Element, tag: str, id: str, part: Word | Glyph) -> Element:
        element = new_child(parent, tag, id=self.ids.fresh(id), before=AFTER_WORDS)
        self.write_outline(element, (), part.box.corners)
        self._set_text(element, part.text, part.confidence)
        return element

    def _set_text(self, element: Element, text: str, confidence: float | None) -> None:
        if (custom := element.get("custom")) and (old := _text(element)) != text:
            custom, dropped = remapped(custom, old, text)
            element.set("custom", custom)
            self.dropped_tags += [f"{name} in {self.id_of(element)}" for name in dropped]
        for reading in element.findall("{*}TextEquiv"):
            element.remove(reading)
        new_child(new_child(element, "TextEquiv", conf=confidence, before=AFTER_TEXT), "Unicode", text)

    def _part(self, element: Element) -> Glyph | None:
        text, outline = clean(_text(element)), self._outline(element)
        return Glyph(text, Box.around(outline), confidence(_reading(element), "conf")) if text and outline else None

    def _outline(self, element: Element) -> Points:
        return self.polygon_in_px(_points(element.find("{*}Coords")))


def _points(element: Element | None) -> np.ndarray:
    if element is not None and (points := element.findall("{*}Point")):
        return np.array([xy for own in points if len(xy := numbers(own, "x", "y")) == 2]).reshape(-1, 2)
    return point_list(element, "points")


def _reading(element: Element) -> Element | None:
    """Of several, the one with the lowest index is the text."""
    return min(element.iterfind("{*}TextEquiv"), key=_index, default=None)


def _text(element: Element) -> str:
    reading = _reading(element)
    parts = [] if reading is None else [*reading.iterfind("{*}Unicode"), *reading.iterfind("{*}PlainText")]
    return next(filter(None, ("".join(own.itertext("{*}*")) for own in parts)), "")


def _index(element: Element) -> float:
    return float(next(iter(numbers(element, "index")), 0))


def _references(group: Element) -> Iterator[str]:
    for child in sorted(group.iterfind("{*}*"), key=_index):
        yield from filter(None, [child.get("regionRef")])
        yield from _references(child)


def _in_custom_order(elements: list[Element]) -> list[Element]:
    places = [tag_value(own.get("custom", ""), "readingOrder", "index") for own in elements]
    if not all(map(str.isdecimal, places)) or len({own.getparent() for own in elements}) > 1:
        return elements
    return [elements[index] for index in sorted(range(len(places)), key=lambda index: int(places[index]))]
