"""Any image as 8-bit grey."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from hmmocr.document import ImageSource, Page
from hmmocr.errors import InputError

MAX_PIXELS = 80_000_000

# Our own limit is lower than Pillow's, and gives a message that names the file.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def load_grey(page: Page) -> np.ndarray:
    """The page's image as uint8 [row, column], upright, with what is transparent as paper."""
    try:
        return _grey(page.image)
    except FileNotFoundError:
        hint = " Image paths are relative to the manifest." if page.origin else ""
        raise InputError(f"{page.label} does not exist.{hint}") from None
    except UnidentifiedImageError:
        raise InputError(f"{page.label} is not an image in a known format.") from None
    except (OSError, ValueError, SyntaxError, TypeError, EOFError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"{page.label} cannot be read: {cause}.") from None


def _grey(source: ImageSource) -> np.ndarray:
    if isinstance(source, Path):
        with Image.open(source) as image:
            _check_size(image.width, image.height)
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise ValueError("it holds several images; save each line as a file of its own")
            ImageOps.exif_transpose(image, in_place=True)
            return _flatten(image)
    if isinstance(source, np.ndarray):
        if source.ndim not in (2, 3):
            raise ValueError(f"an array of shape {source.shape} is no image")
        _check_size(source.shape[1], source.shape[0])
        pixels = source if source.dtype == np.uint8 else _to_bytes(source)
        return _flatten(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))
    _check_size(source.width, source.height)
    return _flatten(ImageOps.exif_transpose(source))


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"it has {width} × {height} pixels, and a line may have 1 to {MAX_PIXELS:,}")


def _flatten(image: Image.Image) -> np.ndarray:
    if image.mode == "F" or image.mode.startswith("I"):
        return _to_bytes(np.asarray(image))
    if not image.has_transparency_data:
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA"), np.float32), -1, 0)
    # Around a masked line, white would pass for the paper and the real paper for ink.
    opaque = grey[alpha > 127]
    is_masked_scan = opaque.size and np.median(opaque) > (np.percentile(opaque, 1) + opaque.max()) / 2 + 8
    paper = np.median(opaque) if is_masked_scan else 255
    return np.round(paper + (grey - paper) * alpha / 255).astype(np.uint8)


def _to_bytes(pixels: np.ndarray) -> np.ndarray:
    """Scale so that the brightest value is 255, since a type's range says little about what a scan uses."""
    values = pixels.astype(np.float32)
    if not np.isfinite(values).all():
        raise ValueError("some pixels are not finite numbers")
    values -= min(values.min(), 0)
    return np.round(values * (255 / (values.max() or 1))).astype(np.uint8)
