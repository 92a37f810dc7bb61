"""A scan as a PDF file holds it."""

import zlib
from typing import NamedTuple

from PIL import ExifTags, Image

from hmmocr.document import Page
from hmmocr.formats.reports import jpeg
from hmmocr.image.loading import load_image, opened_header, read_header

USUAL_DPI, LEAST_DPI = 300, 100  # cameras say 72, whatever they show
QUALITY = 85
MOST_JPEG_SIDE = 65_500
SPACES = {"L": "/DeviceGray", "RGB": "/DeviceRGB"}
PRIVATE_MARKERS = {0xE1, *range(0xE3, 0xEE), 0xEF, 0xFE}  # EXIF, XMP, IPTC, comments and the like
START_OF_SCAN = 0xDA


class Picture(NamedTuple):
    size: tuple[int, int]
    dpi: float
    entries: str
    content: bytes


def picture_of(page: Page) -> Picture:
    """An upright JPEG file keeps its pixels and loses its metadata. Black and white stays exact."""
    dpi = own if (own := read_header(page).dpi or 0) >= LEAST_DPI else USUAL_DPI
    if (kept := _kept_jpeg(page)) is not None:
        size, mode, content = kept
        return Picture(size, dpi, f"/ColorSpace {SPACES[mode]} /BitsPerComponent 8 /Filter /DCTDecode", content)
    image, bits, coding = load_image(page), 8, "/FlateDecode"
    if image.mode == "L" and not any(image.histogram()[1:-1]):
        bits, content = 1, zlib.compress(image.convert("1", dither=Image.Dither.NONE).tobytes())
    elif max(image.size) > MOST_JPEG_SIDE:
        content = zlib.compress(image.tobytes())
    else:
        coding, content = "/DCTDecode", _without_metadata(jpeg(image, QUALITY))
    return Picture(
        image.size, dpi, f"/ColorSpace {SPACES[image.mode]} /BitsPerComponent {bits} /Filter {coding}", content
    )


def _kept_jpeg(page: Page) -> tuple[tuple[int, int], str, bytes] | None:
    if page.file is None or page.file.suffix.lower() not in (".jpg", ".jpeg"):
        return None
    with opened_header(page) as image:
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        if not (image.format == "JPEG" and image.mode in SPACES and is_upright):
            return None
        return image.size, image.mode, _without_metadata(page.file.read_bytes())


def _without_metadata(content: bytes) -> bytes:
    parts, at = [content[:2]], 2
    while content[at : at + 1] == b"\xff" and content[at + 1] not in (START_OF_SCAN, 0xFF):
        end = at + 2 + int.from_bytes(content[at + 2 : at + 4])
        parts += [content[at:end]] * (content[at + 1] not in PRIVATE_MARKERS)
        at = end
    return b"".join([*parts, content[at:]])
