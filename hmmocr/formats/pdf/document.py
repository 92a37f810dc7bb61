"""The objects of a PDF file, which is written a page at a time so that memory does not grow with its length."""

import zlib
from collections.abc import Iterable, Iterator

from hmmocr import __version__
from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError
from hmmocr.formats.pdf.font import ASCENT, CHARACTER_WIDTH, DESCENT, Codes, blank_font
from hmmocr.formats.pdf.pictures import Picture, picture_of
from hmmocr.formats.pdf.text_layer import text_layer
from hmmocr.parallel import Workers

CATALOG, PAGES, FONT = 1, 2, 3
MOST_POINTS = 14_400  # of a side, in most viewers


def pdf_parts(pages: Iterable[Page], on_error: ErrorHandler) -> Iterator[bytes]:
    file, codes, kids = _File(), Codes(), []
    yield file.header
    with Workers() as workers:
        for page, picture in workers.stream(_with_picture, pages):
            if isinstance(picture, InputError):
                on_error(picture.at(page.place))
            else:
                yield from _page_objects(file, picture, text_layer(page, picture.size, codes))
                kids.append(f"{file.last} 0 R")
    if not kids:
        raise InputError("No page could be put into the PDF file.")
    yield from _font_objects(file, codes)
    yield file.object(f"/Type /Pages /Count {len(kids)} /Kids [{' '.join(kids)}]", number=PAGES)
    yield file.object(f"/Type /Catalog /Pages {PAGES} 0 R", number=CATALOG)
    yield file.object(f"/Producer (hmmocr {__version__})")
    yield file.trailer()


def _with_picture(page: Page) -> tuple[Page, Picture | InputError]:
    try:
        return page, picture_of(page)
    except InputError as error:
        return page, error


class _File:
    header = b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n"

    def __init__(self) -> None:
        self.size, self.last, self.offsets = len(self.header), FONT, dict[int, int]()

    def object(self, entries: str, stream: bytes | None = None, *, number: int | None = None) -> bytes:
        if number is None:
            number = self.last = self.last + 1
        length = "" if stream is None else f" /Length {len(stream)}"
        body = b"" if stream is None else b"stream\n" + stream + b"\nendstream\n"
        content = f"{number} 0 obj\n<< {entries}{length} >>\n".encode() + body + b"endobj\n"
        self.offsets[number], self.size = self.size, self.size + len(content)
        return content

    def packed(self, stream: bytes, entries: str = "") -> bytes:
        return self.object(f"{entries}/Filter /FlateDecode", zlib.compress(stream))

    def trailer(self) -> bytes:
        """The last object describes the file. The table of objects is a stream, whose offsets may pass 10 GB."""
        start, info = self.size, self.last
        rows = b"".join(b"\1" + own.to_bytes(6) for own in [*(own for _, own in sorted(self.offsets.items())), start])
        entries = f"/Type /XRef /Size {info + 2} /W [1 6 0] /Root {CATALOG} 0 R /Info {info} 0 R "
        return self.packed(bytes(7) + rows, entries) + f"startxref\n{start}\n%%EOF\n".encode()


def _page_objects(file: _File, picture: Picture, text: str) -> Iterator[bytes]:
    (width, height), scale = picture.size, min(72 / picture.dpi, MOST_POINTS / max(picture.size))
    yield file.object(f"/Subtype /Image /Width {width} /Height {height} {picture.entries}", picture.content)
    yield file.packed(f"{scale:.6f} 0 0 {scale:.6f} 0 0 cm q {width} 0 0 {height} 0 0 cm /Scan Do Q\n{text}".encode())
    yield file.object(
        f"/Type /Page /Parent {PAGES} 0 R /MediaBox [0 0 {width * scale:.3f} {height * scale:.3f}] "
        f"/Resources << /XObject << /Scan {file.last - 1} 0 R >> /Font << /Blank {FONT} 0 R >> >> "
        f"/Contents {file.last} 0 R"
    )


def _font_objects(file: _File, codes: Codes) -> Iterator[bytes]:
    yield file.packed(blank_font(), f"/Length1 {len(blank_font())} ")
    yield file.object(
        f"/Type /FontDescriptor /FontName /Blank /Flags 5 /FontBBox [0 {DESCENT} {CHARACTER_WIDTH} {ASCENT}] "
        f"/ItalicAngle 0 /Ascent {ASCENT} /Descent {DESCENT} /CapHeight {ASCENT} /StemV 80 "
        f"/FontFile2 {file.last} 0 R"
    )
    yield file.packed(b"\0\1" * (len(codes) + 1))
    yield file.object(
        "/Type /Font /Subtype /CIDFontType2 /BaseFont /Blank "
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> "
        f"/FontDescriptor {file.last - 1} 0 R /DW {CHARACTER_WIDTH} /CIDToGIDMap {file.last} 0 R"
    )
    yield file.packed(codes.to_unicode().encode())
    yield file.object(
        "/Type /Font /Subtype /Type0 /BaseFont /Blank /Encoding /Identity-H "
        f"/DescendantFonts [{file.last - 1} 0 R] /ToUnicode {file.last} 0 R",
        number=FONT,
    )
