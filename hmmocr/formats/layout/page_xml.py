"""PAGE, versions 2013 to 2019."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from lxml import etree

from hmmocr import __version__
from hmmocr.document import Glyph, Line, Page, Points, Region, Word
from hmmocr.formats.layout.alto import SCHEMA_LOCATION
from hmmocr.formats.layout.dialect import Coordinates, Dialect, around
from hmmocr.formats.layout.text_tags import remapped, tag_value
from hmmocr.formats.layout.xml import (
    Element,
    Malformed,
    confidence,
    escaped,
    name_of,
    new_child,
    new_children,
    numbers,
    optional,
    point_list,
    safe,
)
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

    def size(self) -> list[float]:
        return numbers(self.page, "imageWidth", "imageHeight")

    def regions(self) -> list[Element]:
        order = self.page.find("{*}ReadingOrder")
        rank = {name: place for place, name in enumerate(() if order is None else _references(order))}
        holders = {own.getparent() for own in self.page.iter("{*}TextLine")}
        kinds = {"{*}TextRegion", "{*}TableCell", *(own.tag for own in holders)}
        regions = [
            own
            for own in self.page.iter(*kinds)
            if own in holders or (name_of(own) in ("TextRegion", "TableCell") and own.find("{*}TextRegion") is None)
        ]

        def place(region: Element) -> int:
            return next(
                (rank[name] for name in map(self.id_of, [region, *region.iterancestors()]) if name in rank), len(rank)
            )

        return sorted(regions, key=place) if rank else _in_custom_order(regions)

    def lines(self, region: Element) -> list[Element]:
        lines = _in_custom_order(super().lines(region))
        return sorted(lines, key=_index) if all("index" in own.attrib for own in lines) else lines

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
        words = (self._markup("Word", f"{self.id_of(element)}_w{at}", own) for at, own in enumerate(line.words, 1))
        new_children(element, "".join(words), before=AFTER_WORDS)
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

    def _markup(self, tag: str, wanted_id: str, part: Word | Glyph) -> str:
        id, ((x0, y0), (x1, y1)) = self.ids.fresh(wanted_id), self.in_units([part.box[:2], part.box[2:]])
        glyphs = enumerate(part.glyphs, 1) if isinstance(part, Word) else ()
        inner = "".join([self._markup("Glyph", f"{id}_g{place}", own) for place, own in glyphs])
        text = f"<TextEquiv{optional('conf', part.confidence)}><Unicode>{escaped(part.text)}</Unicode></TextEquiv>"
        return f'<{tag} id="{id}"><Coords points="{x0},{y0} {x1},{y0} {x1},{y1} {x0},{y1}"/>{inner}{text}</{tag}>'

    def _set_text(self, element: Element, text: str, confidence: float | None) -> None:
        if (custom := element.get("custom")) and (old := _text(element)) != text:
            custom, dropped = remapped(custom, old, text)
            element.set("custom", custom)
            self.dropped_tags += [f"{name} in {self.id_of(element)}" for name in dropped]
        for reading in element.findall("{*}TextEquiv"):
            element.remove(reading)
        new_child(new_child(element, "TextEquiv", conf=confidence, before=AFTER_TEXT), "Unicode", text)

    def _part(self, element: Element) -> Glyph | None:
        text, box = clean(_text(element)), self.box_in_px(_points(next(element.iterchildren("{*}Coords"), None)))
        return Glyph(text, box, confidence(_reading(element), "conf")) if text and box else None

    def _outline(self, element: Element) -> Points:
        return self.polygon_in_px(_points(element.find("{*}Coords")))


def _points(element: Element | None) -> Coordinates:
    if element is not None and len(element) and (points := element.findall("{*}Point")):
        return [(xy[0], xy[1]) for own in points if len(xy := numbers(own, "x", "y")) == 2]
    return point_list(element, "points")


def _reading(element: Element) -> Element | None:
    """Of several, the one with the lowest index is the text."""
    readings = list(element.iterchildren("{*}TextEquiv"))
    return min(readings, key=_index) if readings[1:] else next(iter(readings), None)


def _text(element: Element) -> str:
    reading = _reading(element)
    parts = [] if reading is None else [*reading.iterchildren("{*}Unicode"), *reading.iterchildren("{*}PlainText")]
    return next(filter(None, ("".join(own.itertext("{*}*")) for own in parts)), "")


def _index(element: Element) -> float:
    return float(next(iter(numbers(element, "index")), 0))


def _references(group: Element) -> Iterator[str]:
    for child in sorted(group.iterfind("{*}*"), key=_index):
        yield from filter(None, [child.get("regionRef")])
        yield from _references(child)


def _in_custom_order(elements: list[Element]) -> list[Element]:
    places = [tag_value(own.get("custom", ""), "readingOrder", "index") for own in elements]
    if not all(own.isdecimal() and len(own) < 10 for own in places) or len({own.getparent() for own in elements}) > 1:
        return elements
    return [elements[index] for index in sorted(range(len(places)), key=lambda index: int(places[index]))]
