"""Fonts, sized alike, and the characters that each can draw."""

import threading
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from hmmocr.errors import InputError
from hmmocr.files import Paths, cause_of, paths_of

OWN_FONTS = Path(__file__).with_name("fonts")
SUFFIXES = {".ttf", ".otf", ".woff", ".woff2"}
BODY_PX, LETTER_PX = 22, 25
BODY_SHARE = 0.5  # of the em, in a font with no Latin letters to measure
NO_CHARACTER = "\U0010ffff"


class Typeface:
    def __init__(self, path: Path) -> None:
        self.name, self._lock, self._has = path.stem, threading.Lock(), {" ": True}
        try:
            self._font = ImageFont.truetype(path, 100)
        except OSError as error:
            raise InputError(f"{path} is not a font that can be read: {cause_of(error)}.") from None
        self._missing = self._shape(NO_CHARACTER)
        heights = sorted(-self._font.getbbox(own, anchor="ls")[1] for own in "acemnorsu" if self.draws(own))
        body_share = heights[len(heights) // 2] / 100 if heights else BODY_SHARE
        self._sized = ImageFont.truetype(path, BODY_PX / max(body_share, 0.15))
        sample = "handwritten lines"
        letter_px = self._sized.getlength(sample) / len(sample) if self.draws(sample) else LETTER_PX
        self.widening = (LETTER_PX / letter_px) ** 0.7
        """Makes a condensed or a sprawling font more like a hand."""

    def draws(self, text: str) -> bool:
        with self._lock:
            for character in set(text) - self._has.keys():
                shape = self._shape(character)
                self._has[character] = shape != self._missing and any(shape[1])
            return all(map(self._has.get, text))

    def ink(self, word: str) -> tuple[Image.Image, int]:
        """The word, white on black, and the row of its baseline."""
        with self._lock:  # FreeType's faces are not for two threads
            left, top, right, bottom = map(int, self._sized.getbbox(word, anchor="ls"))
            image = Image.new("L", (right - left + 2, bottom - top + 2))
            ImageDraw.Draw(image).text((1 - left, 1 - top), word, fill=255, font=self._sized, anchor="ls")
        return image, 1 - top

    def _shape(self, character: str) -> tuple[tuple[int, int], bytes]:
        mask = self._font.getmask(character)
        return mask.size, bytes(mask)


def open_typefaces(fonts: Paths) -> list[Typeface]:
    """From font files and folders of them, or else those that come with hmmocr."""
    files = []
    for path in map(Path, paths_of(fonts) or [OWN_FONTS]):
        found = sorted(own for own in path.rglob("*") if own.suffix.lower() in SUFFIXES) if path.is_dir() else [path]
        if not found or not path.exists():
            raise InputError(f"{path} is no font file, and no folder with one ({' '.join(sorted(SUFFIXES))}).")
        files += found
    return list(map(Typeface, files))
