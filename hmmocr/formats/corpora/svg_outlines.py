"""IAM-HistDB's SVG files: a closed path for each line or word of a page."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hmmocr.document import Line, Page
from hmmocr.errors import InputError
from hmmocr.files import FilePath
from hmmocr.formats.folders import parent_of
from hmmocr.formats.image_finder import ImageFinder
from hmmocr.formats.layout.xml import Malformed, numbers, parse, point_list, read_bytes
from hmmocr.image.loading import read_header
from hmmocr.image.outlines import completed, has_area, points_of

LEAST_VIEW = 1e-6


def read_outlines(path: FilePath, finder: ImageFinder, text_of: Callable[[str], str | None]) -> Page:
    root, in_corpus = (
        parse(read_bytes(path), path),
        parent_of(parent_of(parent_of(path))) / "data/page_images" / path.name,
    )
    image = finder.find(path).image or finder.find(in_corpus).image
    if image is None:
        raise InputError(f"{path} has no image of its name beside it, nor in data/page_images.")
    page = Page(str(image), image, (), path.stem, str(path))
    size, lines = read_header(page).size, []
    try:
        view = numbers(root, "viewBox")
        scale = np.array(size) / view[2:] if len(view) == 4 and min(view[2:]) > LEAST_VIEW else 1
        for number, outline in enumerate(root.iter("{*}path"), 1):
            if re.search("[^MLZz\\d\\s.,-]", outline.get("d", "")):
                raise Malformed(outline, "a path may have only straight lines, in absolute coordinates")
            outline.set("d", re.sub("[MLZz]", " ", outline.get("d", "")))
            polygon, id = (
                points_of(np.array(point_list(outline, "d")).reshape(-1, 2) * scale, size),
                outline.get("id") or f"line{number}",
            )
            lines.append(Line(text_of(id), id=id, polygon=polygon * has_area(polygon)))
    except Malformed as error:
        raise InputError(f"{path}, {error}.") from None
    if not lines:
        raise InputError(f"{path} has no path, so it outlines no line.")
    return replace(page, lines=completed(lines, size), size=size)
