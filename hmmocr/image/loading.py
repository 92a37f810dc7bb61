"""Any image, upright and as 8-bit grey or colour."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from hmmocr.document import Frame, ImageSource, Page
from hmmocr.errors import InputError
from hmmocr.files import READ_ERRORS, FilePath, cause_of
from hmmocr.image import pdf

MAX_PIXELS = 250_000_000
MAX_ZIPPED_BYTES = 2**31
PAGED_SUFFIXES = ".tif", ".tiff", ".pdf"
TURNED_ORIENTATIONS = 5, 6, 7, 8
SUBFILE_TYPE, PREVIEW_OR_MASK = 254, 0b101

# Pillow warns past its own limit, and refuses past twice that. Ours gives a message that names the file.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)


class Header(NamedTuple):
    size: tuple[int, int]
    """Once upright."""
    is_turned: bool = False
    """Whether EXIF swaps the stored width and height."""
    dpi: float | None = None


def load_image(page: Page, mode: str | None = None) -> Image.Image:
    """In the mode L or RGB, with what is transparent as paper. A JPEG file decodes faster to the `mode` L."""
    with _naming(page):
        source = page.image
        if isinstance(source, np.ndarray):
            if source.ndim not in (2, 3):
                raise ValueError(f"an array of shape {source.shape} is no image")
            _check_size(source.shape[1], source.shape[0])
            pixels = source if source.dtype == np.uint8 else _to_bytes(source)
            return _flatten(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))
        if isinstance(source, Image.Image):
            _check_size(*source.size)
            return _flatten(ImageOps.exif_transpose(source))
        frame = _frame(source)
        if _is_pdf(frame.file):
            _check_size(*pdf.page_size(_readable(frame.file), frame.number)[0])
            return _flatten(pdf.render(_readable(frame.file), frame.number))
        with _opened(source) as image:
            _check_size(*image.size)
            if mode and image.mode == "RGB":
                image.draft(mode, image.size)
            image.load()
            if frame.follows_exif:
                ImageOps.exif_transpose(image, in_place=True)
            return _flatten(image)


def load_grey(page: Page) -> np.ndarray:
    """As uint8 [row, column]."""
    image = load_image(page, "L")
    return np.asarray(image if image.mode == "L" else image.convert("L"))


def read_header(page: Page) -> Header:
    """Without decoding a file."""
    if isinstance(page.image, Image.Image | np.ndarray):
        return Header(load_image(page).size)
    with _naming(page):
        frame = _frame(page.image)
        if _is_pdf(frame.file):
            size, dpi = pdf.page_size(_readable(frame.file), frame.number)
            return Header(size, dpi=dpi)
        with _opened(page.image) as image:
            # Pillow turns a TIFF by itself, and would decode a PNG to look for EXIF at its end.
            has_exif = frame.follows_exif and image.format != "TIFF" and "exif" in image.info
            is_turned = has_exif and image.getexif().get(ExifTags.Base.Orientation) in TURNED_ORIENTATIONS
            width, height = image.size[:: -1 if is_turned else 1]
            return Header((width, height), is_turned, float(image.info.get("dpi", [0])[0]) or None)


@contextmanager
def opened_header(page: Page) -> Iterator[Image.Image]:
    """Of an image that is a file, and no PDF."""
    assert not isinstance(page.image, Image.Image | np.ndarray)
    with _naming(page), _opened(page.image) as image:
        yield image


def frames_of(file: FilePath) -> list[ImageSource]:
    """The pages of a TIFF or PDF file. Any other image, and a TIFF of one page, stands for itself."""
    if file.suffix.lower() not in PAGED_SUFFIXES:
        return [file]
    with _naming(Page(str(file), file)):
        if _is_pdf(file):
            return [Frame(file, number) for number in range(pdf.count_pages(_readable(file)))]
        with Image.open(_readable(file)) as image:
            numbers = _page_numbers(image)
    return [file] if len(numbers) == 1 else [Frame(file, number) for number in numbers]


@contextmanager
def _naming(page: Page) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        hint = " Image paths are relative to the manifest." if ", row " in page.origin else ""
        if page.source is not None:
            hint = " Put it beside the XML file, one folder up, or in a folder beside that file's."
        raise InputError(f"{page.label} does not exist.{hint}") from None
    except UnidentifiedImageError:
        raise InputError(f"{page.label} is not an image in a known format.") from None
    except Image.DecompressionBombError:
        raise InputError(f"{page.label} cannot be read: an image may have {MAX_PIXELS:,} pixels.") from None
    except (*READ_ERRORS, ValueError, SyntaxError, TypeError) as error:
        raise InputError(f"{page.label} cannot be read: {cause_of(error)}.") from None


@contextmanager
def _opened(source: FilePath | Frame) -> Iterator[Image.Image]:
    file = _readable(_frame(source).file)  # given a name, Pillow would map the file, and garble a turned TIFF
    with file.open("rb") if isinstance(file, Path) else file as stream, Image.open(stream) as image:
        if isinstance(source, Frame):
            image.seek(source.number)
        elif image.format != "MPO" and getattr(image, "is_animated", False):
            first, *others = _page_numbers(image)
            if others:
                raise ValueError("it holds several images; save each as a file of its own")
            image.seek(first)
        yield image


def _page_numbers(image: Image.Image) -> list[int]:
    kinds = [getattr(frame, "tag_v2", {}).get(SUBFILE_TYPE, 0) for frame in ImageSequence.Iterator(image)]
    return [number for number, kind in enumerate(kinds) if not kind & PREVIEW_OR_MASK] or [0]


def _frame(source: FilePath | Frame) -> Frame:
    return source if isinstance(source, Frame) else Frame(source)


def _is_pdf(file: FilePath) -> bool:
    return file.suffix.lower() == ".pdf"


def _readable(file: FilePath) -> Path | IO[bytes]:
    return file if isinstance(file, Path) else io.BytesIO(_unzipped(file.root, file.at))


@lru_cache(1)  # decoders seek, which packed bytes cannot, and the pages of one file come in a row
def _unzipped(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.NameToInfo:
        raise FileNotFoundError(name)
    if archive.getinfo(name).file_size > MAX_ZIPPED_BYTES:
        raise ValueError("it is over 2 GB; unpack the ZIP file first")
    return archive.read(name)


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"it has {width} × {height} pixels, and an image may have 1 to {MAX_PIXELS:,}")


def _flatten(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        return Image.fromarray(_to_bytes(np.asarray(image)))
    if not image.has_transparency_data:
        return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")
    colour = image.convert("RGBA")
    shades, alpha = colour.convert("L"), colour.getchannel("A")
    # Around a masked line, white would pass for the paper and the real paper for ink.
    counts = np.cumsum(shades.histogram(alpha.point(lambda value: 255 * (value > 127))))
    darkest, usual, lightest = np.searchsorted(counts, counts[-1] * np.array([0.01, 0.5, 1])).tolist()
    is_masked_scan = counts[-1] and usual > (darkest + lightest) / 2 + 8
    ground = Image.new("RGB", image.size, (usual if is_masked_scan else 255,) * 3)
    return Image.composite(colour.convert("RGB"), ground, alpha)


def _to_bytes(pixels: np.ndarray) -> np.ndarray:
    """Scale so that the brightest value is 255, since a type's range says little about what a scan uses."""
    values = pixels.astype(np.float32)
    if not np.isfinite(values).all():
        raise ValueError("some pixels are not finite numbers")
    values -= min(values.min(), 0)
    values *= 255 / (values.max() or 1)
    return values.round(out=values).astype(np.uint8)
