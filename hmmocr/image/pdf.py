"""The pages of a PDF file as images, at the resolution of the scan on each."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from PIL import Image

USUAL_DPI = 300  # for a page that holds no scan
SCAN_SHARE = 0.25  # of the page's area
_pdfium = threading.Lock()  # it allows one caller at a time


def count_pages(file: Path | IO[bytes]) -> int:
    with _opened(file) as document:
        return len(document)


def page_size(file: Path | IO[bytes], number: int) -> tuple[tuple[int, int], float]:
    """In pixels, and the dots an inch."""
    with _opened(file) as document:
        page = document[number]
        scale, (width, height) = _scale(page), page.get_size()
        return (math.ceil(width * scale), math.ceil(height * scale)), 72 * scale


def render(file: Path | IO[bytes], number: int) -> Image.Image:
    with _opened(file) as document:
        page = document[number]
        with closing(page.render(scale=_scale(page), rev_byteorder=True)) as bitmap:
            return bitmap.to_pil().copy()


def _scale(page: Any) -> float:
    """Pixels a point. It is a hair short, so that rounding up gives the scan's own size."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    scales = []
    for image in page.get_objects([FPDF_PAGEOBJ_IMAGE], max_depth=1):
        left, bottom, right, top = image.get_bounds()
        if (area := (right - left) * (top - bottom)) > SCAN_SHARE * math.prod(page.get_size()):
            scales.append(math.sqrt(math.prod(image.get_px_size()) / area))
    return max(scales, default=USUAL_DPI / 72) * (1 - 1e-6)


@contextmanager
def _opened(file: Path | IO[bytes]) -> Iterator[Any]:
    import pypdfium2

    try:
        with _pdfium, closing(pypdfium2.PdfDocument(file)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        raise ValueError(str(error)) from None
