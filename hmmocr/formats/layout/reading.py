"""From an ALTO or PAGE file to a page, in the pixels of its image."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import PureWindowsPath

import numpy as np

from hmmocr.document import Frame, LayoutSource, Page
from hmmocr.errors import InputError
from hmmocr.files import FilePath
from hmmocr.formats.folders import beside
from hmmocr.formats.image_finder import Found, ImageFinder
from hmmocr.formats.layout.alto import Alto
from hmmocr.formats.layout.dialect import Dialect
from hmmocr.formats.layout.page_xml import PageXml
from hmmocr.formats.layout.xml import Malformed, name_of, parse, parse_head, read_bytes
from hmmocr.image.loading import Header, read_header
from hmmocr.image.outlines import completed

DIALECTS: dict[str, type[Dialect]] = {"alto": Alto, "PcGts": PageXml}
ASPECT_TOLERANCE = 0.03
MAX_LINES = 10_000


class NoLayout(InputError):
    """The file is XML of another kind."""


def is_layout(path: FilePath) -> bool:
    try:
        return name_of(parse_head(path, ())) in DIALECTS
    except InputError:
        return False


class LayoutFile:
    def __init__(self, path: FilePath, finder: ImageFinder, *, only_head: bool = False) -> None:
        """The head is enough to find the image."""
        self.path, self.content = path, b"" if only_head else read_bytes(path)
        root = parse_head(path, DIALECTS) if only_head else parse(self.content, path)
        if name_of(root) not in DIALECTS:
            raise NoLayout(f"{path} is neither ALTO nor PAGE: its root element is {name_of(root)}.")
        if next(islice(root.iter("{*}TextLine"), MAX_LINES, None), None) is not None:
            raise InputError(f"{path} has over {MAX_LINES:,} lines, which is the limit for a page.")
        try:
            self.document = DIALECTS[name_of(root)](root)
            size = self.document.size()
        except Malformed as error:
            raise InputError(f"{path}, {error}.") from None
        self.declared = np.array(size) if len(size) == 2 and min(size) > 0 else None
        declared = None if self.declared is None else (size[0], size[1])
        self.found: Found = finder.find(path, self.document.image_name, declared)

    def page(self) -> Page:
        try:
            return self._page()
        except Malformed as error:
            raise InputError(f"{self.path}, {error}.") from None

    def _page(self) -> Page:
        document, image = self.document, self.found.image
        recorded = PureWindowsPath(document.image_name.strip()).name or self.path.stem
        page = Page(str(image or recorded), image or beside(self.path, recorded), (), str(self.path), str(self.path))
        header = None
        with suppress(InputError):  # the text is of use without the image, and whatever needs that will name it
            header = read_header(page)
        if header is not None and image is not None and self._is_on_its_side(header):
            if not header.is_turned:
                raise InputError(f"{self.path} describes a page that lies across its image {image}. Turn the image.")
            page, header = (
                replace(page, image=Frame(image, follows_exif=False)),
                header._replace(size=header.size[::-1]),
            )
        x_px, y_px = self._px_per_unit(header).tolist()
        document.px_per_unit = x_px, y_px
        if header is not None:
            document.size_px = header.size
        elif self.declared is not None:
            document.size_px = round(self.declared[0]), round(self.declared[1])
        lines = [
            replace(document.read_line(own), region=document.id_of(region)) for region, own in document.all_lines()
        ]
        return replace(
            page,
            lines=completed(lines, document.size_px),
            regions=tuple(map(document.read_region, document.regions())),
            size=document.size_px,
            source=LayoutSource(self.path, document.name, self.content, (x_px, y_px)),
        )

    def _is_on_its_side(self, header: Header) -> bool:
        if self.declared is None:
            return False
        ours, theirs = np.log(header.size[0] / header.size[1]), np.log(self.declared[0] / self.declared[1])
        return bool(abs(ours + theirs) < ASPECT_TOLERANCE < abs(ours - theirs))

    def _px_per_unit(self, header: Header | None) -> np.ndarray:
        units_per_inch = self.document.units_per_inch()
        if header is not None and self.declared is not None:
            return np.array(header.size) / self.declared
        if header is None or units_per_inch is None:
            return np.ones(2)
        if header.dpi is None:
            raise InputError(f"{self.path} is not in pixels, and has no page size; nor has its image a resolution.")
        return np.full(2, header.dpi / units_per_inch)
