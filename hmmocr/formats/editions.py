"""The words of an edition, from plain text, TEI or DOCX, without headers, notes or apparatus."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import regex

from hmmocr.errors import InputError
from hmmocr.files import open_text
from hmmocr.formats.folders import open_zip
from hmmocr.formats.layout.xml import Element, name_of, parse, read_bytes
from hmmocr.text.tokens import clean

SUFFIXES = ".txt", ".xml", ".tei", ".docx"
NO_TEXT = {
    "teiHeader",
    "front",
    "back",
    "note",
    "rdg",
    "rdgGrp",
    "wit",
    "witDetail",
    "fw",
    "figDesc",
    "desc",
    "facsimile",
    "standOff",
}
ON_PAGE = {"abbr", "orig", "sic", "am", "del", "surplus"}
EDITED = {"expan", "reg", "corr", "ex", "supplied"}
BLOCKS = {
    "p",
    "ab",
    "l",
    "lg",
    "head",
    "div",
    "item",
    "cell",
    "row",
    "opener",
    "closer",
    "dateline",
    "salute",
    "signed",
}
BREAKS = {"lb", "pb", "cb"}
DOCX_NO_TEXT = {"del", "moveFrom", "Fallback", "pPr", "rt"}
_GLUE = "\0"  # a break in the middle of a word


class EditionWord(NamedTuple):
    text: str
    as_written: str
    """Where the edition also gives the page's own spelling, that; else the same."""
    ends_line: bool


def read_edition(path: Path) -> list[EditionWord]:
    if path.suffix.lower() == ".docx":
        pieces = ((own, own) for own in _docx(parse(read_bytes(open_zip(path) / "word/document.xml"), path)))
        return _words(pieces)
    if path.suffix.lower() in (".xml", ".tei"):
        root = parse(read_bytes(path), path)
        if not name_of(root).lower().startswith("tei"):
            raise InputError(f"{path} is not TEI: its root element is {name_of(root)}.")
        return _words(_tei(root))
    with open_text(path) as file:
        return _words((line, line) for line in file)


def edition_lines(path: Path) -> Iterator[str]:
    """Of a file, or of the files in a folder, as the pages would spell them."""
    files = [own for own in sorted(path.rglob("[!.~]*")) if own.suffix.lower() in SUFFIXES] if path.is_dir() else [path]
    for words in map(read_edition, files):
        yield from "".join(own.as_written + " \n"[own.ends_line] for own in words).splitlines()


def _words(pieces: Iterator[tuple[str, str]]) -> list[EditionWord]:
    """From stretches of text as edited and as written. Where the two differ, they stay within one word."""
    words, edited, written, is_glued = [], "", "", False

    def close(ends_line: bool) -> None:
        nonlocal edited, written
        if clean(edited + written):
            words.append(EditionWord(clean(edited) or clean(written), clean(written) or clean(edited), ends_line))
        elif ends_line and words:
            words[-1] = words[-1]._replace(ends_line=True)
        edited = written = ""

    held = ""  # white space, which a break within a word may yet cancel
    for own, other in pieces:
        for part in regex.findall(r"\s+|\S+", own) if own == other else [None]:
            if part == _GLUE:
                held, is_glued = "", True
            elif part is not None and part.isspace():
                held += part * (not is_glued)
            else:
                if held:
                    close("\n" in held)
                held, is_glued = "", False
                edited, written = edited + (own if part is None else part), written + (other if part is None else part)
    close(True)
    return words


def _tei(element: Element) -> Iterator[tuple[str, str]]:
    name = name_of(element)
    if not name or name in NO_TEXT:
        return
    if name in BREAKS:
        yield (_GLUE, _GLUE) if element.get("break") == "no" else ("\n", "\n")
    elif name == "choice":
        readings = {
            name_of(own): "".join(edited or written for edited, written in _inside(own))
            for own in element
            if name_of(own)
        }
        first = next(iter(readings.values()), "")
        edited, written = (
            next((text for own, text in readings.items() if own in kind), first) for kind in (EDITED, ON_PAGE)
        )
        yield edited, written
    elif name in ("ex", "supplied", "am"):
        text = "".join(own for own, _ in _inside(element))
        yield (text, text) if " " in text.strip() else ("", text) if name == "am" else (text, "")
    else:
        border = [("\n", "\n")] * (name in BLOCKS)
        yield from (*border, *_inside(element), *border)


def _inside(element: Element) -> Iterator[tuple[str, str]]:
    """The line ends of the XML itself are no hints."""
    is_bare = name_of(element) in ("app", "subst")  # white space between its children is only layout
    for child in [None, *element]:
        if child is not None:
            yield from _tei(child)
        text = (element.text if child is None else child.tail) or ""
        if text.strip() or not is_bare:
            yield (text.replace("\n", " "),) * 2


def _docx(element: Element) -> Iterator[str]:
    name = name_of(element)
    if name not in DOCX_NO_TEXT:
        yield {"t": element.text or "", "tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}.get(name, "")
        for child in element:
            yield from _docx(child)
        yield "\n" * (name == "p")
