"""Safe XML, and the numbers and names in it."""

import math
import re
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, TypeAlias
from xml.sax.saxutils import escape

from lxml import etree

from hmmocr.errors import InputError
from hmmocr.files import READ_ERRORS, FilePath, cause_of

Element: TypeAlias = etree._Element
MAX_BYTES, HEAD_BYTES = 200_000_000, 1024
MOST_SUM = 1e15  # of an attribute's numbers, so that no product of them overflows
_SAFE = {"resolve_entities": False, "no_network": True, "load_dtd": False}
_PARTINGS, _FRACTION = str.maketrans(",;()[]", " " * 6), re.compile(r"\d*\.?\d+(?:[eE]-\d{1,3})?")
_ID = re.compile(r"[^\W\d][\w.-]*")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Malformed(Exception):
    def __init__(self, element: Element, problem: str) -> None:
        super().__init__(f"line {element.sourceline}: {problem}")


def read_bytes(path: FilePath) -> bytes:
    with _opened(path) as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes, which is the limit for XML.")
    return content


def parse(content: bytes, name: object) -> Element:
    with _well_formed(name):
        return _without_entities(etree.fromstring(content, etree.XMLParser(**_SAFE)), name)


def parse_head(path: FilePath, roots: Container[str]) -> Element:
    """Only as far as the element Page, or as the root if that is none of `roots`."""
    parser = etree.XMLPullParser(["start"], **_SAFE)
    with _well_formed(path), _opened(path) as file:
        for _ in range(0, MAX_BYTES, HEAD_BYTES):
            if not (content := file.read(HEAD_BYTES)):
                break
            parser.feed(content)
            for _, element in parser.read_events():
                root = element.getroottree().getroot()
                if name_of(element) == "Page" or name_of(root) not in roots:
                    return _without_entities(root, path)
        return _without_entities(parser.close(), path)


@contextmanager
def _opened(path: FilePath) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            yield file
    except READ_ERRORS as error:
        raise InputError(f"{path} cannot be read: {cause_of(error)}.") from None


@contextmanager
def _well_formed(name: object) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", (line \d+, column \d+|use XML_PARSE_HUGE).*", "", error.msg or "", flags=re.S).strip()
        raise InputError(f"{name}, line {error.lineno or 1}: this is not well-formed XML: {cause}.") from None


def _without_entities(root: Element, name: object) -> Element:
    declared = root.getroottree().docinfo.internalDTD
    if (declared is not None and declared.entities()) or any(True for _ in root.iter(etree.Entity)):
        raise InputError(f"{name} uses XML entities, which are not read. Save it without them.")
    return root


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def new_child(
    parent: Element, tag: str, text: str | None = None, *, before: Collection[str] = (), **values: object
) -> Element:
    """In its parent's namespace, and ahead of the first child of the kinds `before`. None leaves a value out."""
    child = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag))
    for key, value in values.items():
        if value is not None:
            child.set(key, safe(str(value)))
    child.text = text and safe(text)
    if (follower := _first_of(parent[:-1], before) if before else None) is not None:
        follower.addprevious(child)
    return child


def new_children(parent: Element, markup: str, *, before: Collection[str] = ()) -> list[Element]:
    """The same for the many words and glyphs, which the parser makes ten times as fast."""
    children = list(etree.fromstring(f'<_ xmlns="{escaped(etree.QName(parent).namespace or "")}">{markup}</_>'))
    follower = _first_of(parent, before)
    for child in children:
        parent.append(child) if follower is None else follower.addprevious(child)
    return children


def _first_of(elements: Iterable[Element], kinds: Collection[str]) -> Element | None:
    return next((own for own in elements if name_of(own) in kinds), None)


@lru_cache(4096)
def escaped(text: str) -> str:
    """For markup, within an attribute or not."""
    return escape(safe(text), {'"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"})


def optional(key: str, value: float | None) -> str:
    """An attribute, for markup."""
    return "" if value is None else f' {key}="{value}"'


def safe(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def numbers(element: Element, *keys: str) -> list[float]:
    """All the numbers in these attributes, however they are parted."""
    try:
        values = list(map(float, " ".join([element.get(key, "") for key in keys]).translate(_PARTINGS).split()))
    except ValueError:
        values = [math.nan]
    if not sum(map(abs, values)) < MOST_SUM:
        raise Malformed(element, f"{' or '.join(keys)} of {name_of(element)} holds something that is no number")
    return values


def point_list(element: Element | None, key: str) -> list[tuple[float, float]]:
    values = [] if element is None else numbers(element, key)
    if element is not None and len(values) % 2:
        raise Malformed(element, f"{key} of {name_of(element)} has an odd count of numbers")
    return list(zip(values[::2], values[1::2], strict=True))


def confidence(element: Element | None, key: str) -> float | None:
    """Some engines write a percentage."""
    found = _FRACTION.fullmatch("" if element is None else element.get(key, ""))
    return None if found is None else min(1.0, float(found[0]) / (100 if float(found[0]) > 1 else 1))


class Ids:
    """The IDs of one document."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)

    def fresh(self, wanted: str) -> str:
        """As close to `wanted` as is valid and free."""
        stem = name = wanted if _ID.fullmatch(wanted) else re.sub(r"^(?![^\W\d])", "_", re.sub(r"[^\w.-]", "_", wanted))
        number = 1
        while name in self.taken:
            number += 1
            name = f"{stem}_{number}"
        self.taken.add(name)
        return name
