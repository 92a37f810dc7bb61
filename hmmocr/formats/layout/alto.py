"""ALTO, versions 2 to 4."""

import re
from functools import cached_property
from typing import Any

from lxml import etree

from hmmocr.document import Box, Glyph, Line, Points, Region, Word
from hmmocr.formats.layout.dialect import Coordinates, Dialect, around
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
from hmmocr.text.tokens import SPACE, clean

NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"
SCHEMA = "http://www.loc.gov/standards/alto/v4/alto-4-2.xsd"
SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"
UNITS_PER_INCH = {"pixel": None, "mm10": 254.0, "inch1200": 1200.0}
BOX = "HPOS", "VPOS", "WIDTH", "HEIGHT"
TEXT_PARTS = "String", "SP", "HYP"
WORD_TAGS = "TAGREFS", "STYLEREFS", "STYLE", "SUBS_CONTENT", "LANG"


class Alto(Dialect):
    name, id_key = "alto", "ID"

    def __init__(self, root: Element) -> None:
        pages = root.findall("{*}Layout/{*}Page")
        if len(pages) != 1:
            raise Malformed(pages[1] if pages else root, f"it has {len(pages)} Page elements; export one file a page")
        self.page = pages[0]
        super().__init__(root)

    @classmethod
    def blank(cls, size: tuple[int, int]) -> "Alto":
        root = etree.Element(f"{{{NAMESPACE}}}alto", {SCHEMA_LOCATION: f"{NAMESPACE} {SCHEMA}"}, {None: NAMESPACE})
        new_child(new_child(root, "Description"), "MeasurementUnit", "pixel")
        page = new_child(
            new_child(root, "Layout"), "Page", ID="_page", PHYSICAL_IMG_NR=1, WIDTH=size[0], HEIGHT=size[1]
        )
        new_child(page, "PrintSpace", HPOS=0, VPOS=0, WIDTH=size[0], HEIGHT=size[1])
        return cls(root)

    @cached_property
    def version(self) -> tuple[int, int]:
        """Version 4 with no word on its release is taken for a recent one."""
        major = re.search(r"ns-v(\d)", self.root.tag)
        minor = re.search(
            r"alto-\d-(\d+)|\.(\d+)$", f"{self.root.get(SCHEMA_LOCATION)} {self.root.get('SCHEMAVERSION')}"
        )
        return int(major[1]) if major else 1, int(minor[1] or minor[2]) if minor else 2 * bool(
            major and major[1] == "4"
        )

    @property
    def image_name(self) -> str:
        return self.root.findtext("{*}Description/{*}sourceImageInformation/{*}fileName") or ""

    def name_image(self, name: str) -> None:
        if self.root.find("{*}Description") is None:
            new_child(
                new_child(self.root, "Description", before=["Styles", "Tags", "ReadingOrder", "Layout"]),
                "MeasurementUnit",
                "pixel",
            )
        element = self.root.findall("{*}Description")[0]
        for tag, later in (
            ("sourceImageInformation", ["OCRProcessing", "Processing"]),
            ("fileName", ["fileIdentifier", "documentIdentifier"]),
        ):
            element = (element.findall(f"{{*}}{tag}") or [new_child(element, tag, before=later)])[0]
        element.text = safe(name)

    def size(self) -> list[float]:
        return numbers(self.page, "WIDTH", "HEIGHT")

    def units_per_inch(self) -> float | None:
        element = self.root.find("{*}Description/{*}MeasurementUnit")
        if element is None:
            return None
        if (unit := (element.text or "pixel").strip().lower()) not in UNITS_PER_INCH:
            raise Malformed(element, f'"{unit}" is none of the units {", ".join(UNITS_PER_INCH)}')
        return UNITS_PER_INCH[unit]

    def regions(self) -> list[Element]:
        order = self.root.iterfind("{*}ReadingOrder//{*}ElementRef")
        rank = {name: place for place, name in enumerate(name for own in order for name in own.get("REF", "").split())}

        def place(block: Element) -> int:
            related = [block, *block.iterancestors(), *self.lines(block)] if rank else []
            return next((rank[name] for name in map(self.id_of, related) if name in rank), len(rank))

        return sorted(_chained(list(self.page.iter("{*}TextBlock"))), key=place)

    def read_region(self, element: Element) -> Region:
        labels = (self._labels.get(name) for name in element.get("TAGREFS", "").split())
        return Region(self.id_of(element), self._outline(element), next(filter(None, labels), element.get("TYPE", "")))

    def read_line(self, element: Element) -> Line:
        strings, hyphens = element.findall("{*}String"), element.findall("{*}HYP")
        texts = [own.get("CONTENT", "") for own in strings] or [""]
        texts[-1] += "".join(own.get("CONTENT", "") for own in hyphens)
        words = [word for own, text in zip(strings, map(clean, texts), strict=False) if (word := self._word(own, text))]
        text, polygon = clean(SPACE.join(texts)), self._outline(element) or around([word.box for word in words])
        if len(level := numbers(element, "BASELINE")) == 1:  # only a height, before version 4.2
            y = level[0] * self.px_per_unit[1]
            is_inside = polygon and (box := Box.around(polygon)).y0 < y <= box.y1
            baseline: Points = ((box.x0, round(y)), (box.x1, round(y))) if is_inside else ()
        else:
            baseline = self.baseline_in_px(point_list(element, "BASELINE"))
        is_split = [word.text for word in words] == text.split()
        return Line(
            text or None, None, tuple(words) * is_split, id=self.id_of(element), baseline=baseline, polygon=polygon
        )

    def add_region(self, region: Region) -> Element:
        size: dict[str, Any] = dict(zip(BOX, (0, 0, *map(int, self.size())), strict=False))
        space = self.page.findall("{*}PrintSpace") or [new_child(self.page, "PrintSpace", **size)]
        tag = self._tag(region.kind) if region.kind and self.version >= (2, 1) else None
        block = new_child(space[0], "TextBlock", ID=self.ids.fresh(region.id), TAGREFS=tag)
        self.write_outline(block, (), region.polygon)
        return block

    def add_line(self, region: Element, id: str) -> Element:
        return new_child(region, "TextLine", ID=self.ids.fresh(id))

    def write_outline(self, element: Element, baseline: Points, polygon: Points) -> None:
        if baseline:
            points = self.in_units(baseline)
            level = round(sum(y for _, y in points) / len(points))
            element.set("BASELINE", _spelled(points) if self.version >= (4, 2) else str(level))
        if polygon:
            element.attrib.update(zip(BOX, map(str, self._box(Box.around(polygon))), strict=True))
            for old in element.findall("{*}Shape"):
                element.remove(old)
            if self.version >= (3, 1) or name_of(element) == "TextBlock":
                shape = new_child(element, "Shape", before=[*TEXT_PARTS, "TextLine"])
                new_child(shape, "Polygon", POINTS=_spelled(self.in_units(polygon)))

    def has_polygon(self, element: Element) -> bool:
        return element.find("{*}Shape") is not None

    def write_text(self, element: Element, line: Line) -> None:
        tagged: dict[str, list[Element]] = {}
        for old in [own for own in element if name_of(own) in TEXT_PARTS]:
            if any(key in old.attrib for key in WORD_TAGS):
                tagged.setdefault(clean(old.get("CONTENT", "")), []).append(old)
            self.ids.taken -= {self.id_of(own) for own in old.iter("{*}*")}
            element.remove(old)
        box = {key: element.get(key) for key in BOX}
        words = (self._word_markup(own, f"{self.id_of(element)}_w{at}") for at, own in enumerate(line.words, 1))
        strings = new_children(element, "<SP/>".join(words))[::2]
        for string in strings or [new_child(element, "String", CONTENT=line.text or "", **box)]:
            if olds := tagged.get(string.get("CONTENT", "")):  # a word that stays keeps its tags
                old = olds.pop(0)
                string.attrib.update({key: old.attrib[key] for key in (*WORD_TAGS, "SUBS_TYPE") if key in old.attrib})
        self.dropped_tags += [f'those of "{text}" in {self.id_of(element)}' for text, left in tagged.items() if left]

    def _word_markup(self, word: Word, id: str) -> str:
        def attributes(id: str, text: str, box: Box, key: str, confidence: float | None) -> str:
            x, y, width, height = self._box(box)
            content = f'ID="{self.ids.fresh(id)}" CONTENT="{escaped(text)}"{optional(key, confidence)}'
            return f'{content} HPOS="{x}" VPOS="{y}" WIDTH="{width}" HEIGHT="{height}"'

        start = f"<String {attributes(id, word.text, word.box, 'WC', word.confidence)}>"
        # The schema allows one code point a glyph, so a combining mark repeats its letter's box.
        parts = [(own, glyph) for glyph in word.glyphs for own in glyph.text] if self.version >= (4, 0) else []
        glyphs = [
            f"<Glyph {attributes(f'{id}_g{number}', character, glyph.box, 'GC', glyph.confidence)}/>"
            for number, (character, glyph) in enumerate(parts, 1)
        ]
        return f"{start}{''.join(glyphs)}</String>"

    def _word(self, string: Element, text: str) -> Word | None:
        if not (text and (box := self.box_in_px(*_shapes(string)))):
            return None
        parts = [(own, self.box_in_px(*_shapes(own))) for own in string.iterchildren("{*}Glyph")]
        glyphs = (Glyph(own.get("CONTENT", ""), place, confidence(own, "GC")) for own, place in parts if place)
        return Word(text, box, tuple(glyphs), confidence(string, "WC"))

    def _outline(self, element: Element) -> Points:
        return self.polygon_in_px(*_shapes(element))

    def _box(self, box: Box) -> tuple[int, int, int, int]:
        (x0, y0), (x1, y1) = self.in_units([box[:2], box[2:]])
        return x0, y0, x1 - x0, y1 - y0

    @cached_property
    def _labels(self) -> dict[str, str]:
        return {self.id_of(tag): tag.get("LABEL", "") for tag in self.root.iterfind("{*}Tags/{*}*")}

    def _tag(self, label: str) -> str:
        if label not in self._labels.values():
            tags = self.root.findall("{*}Tags") or [new_child(self.root, "Tags", before=["ReadingOrder", "Layout"])]
            tag = new_child(
                tags[0], "OtherTag", ID=self.ids.fresh("_type"), LABEL=label, DESCRIPTION=f"block type {label}"
            )
            self._labels[self.id_of(tag)] = label
        return next(name for name, own in self._labels.items() if own == label)


def _shapes(element: Element) -> tuple[Coordinates, Coordinates]:
    """Its polygon, and the two corners of its box."""
    box, shape = numbers(element, *BOX), element.find("{*}Shape/{*}Polygon") if len(element) else None
    return point_list(shape, "POINTS"), [(box[0], box[1]), (box[0] + box[2], box[1] + box[3])] if len(box) == 4 else []


def _chained(blocks: list[Element]) -> list[Element]:
    """IDNEXT names the block that is read next. Each chain stands where its first block does."""
    waiting = dict(enumerate(blocks))
    places = {own.get("ID"): place for place, own in waiting.items() if own.get("ID")}
    followers, ordered = {places.get(own.get("IDNEXT")) for own in blocks}, []
    for first in sorted(waiting, key=followers.__contains__):
        place: int | None = first
        while place in waiting:
            ordered.append(block := waiting.pop(place))
            place = places.get(block.get("IDNEXT"))
    return ordered


def _spelled(points: Points) -> str:
    return " ".join(f"{x} {y}" for x, y in points)
