"""Pages for a browser that need no other file."""

import base64
import io
from functools import cache
from typing import Any

import jinja2
from PIL import Image

from hmmocr.document import Box
from hmmocr.files import PathLike, replacing

STRIP_PX = 1400, 110  # the most that a line's image takes


def write_report(path: PathLike, template: str, **values: Any) -> None:
    with replacing(path) as file:
        file.writelines(_templates().get_template(template).generate(**values))


def strip_of(scan: Image.Image, box: Box) -> bytes:
    """A line, as JPEG."""
    strip = scan.crop((box.x0, box.y0, max(box.x1, box.x0 + 1), max(box.y1, box.y0 + 1)))
    strip.thumbnail(STRIP_PX)
    return jpeg(strip, 75)


def jpeg(image: Image.Image, quality: int) -> bytes:
    image.save(content := io.BytesIO(), "JPEG", quality=quality)
    return content.getvalue()


def data_url(content: bytes, kind: str = "image/jpeg") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("hmmocr.formats")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
