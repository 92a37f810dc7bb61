"""Fingerprints of the lines that a model was trained and tuned on, by which a test set can be checked."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hmmocr.text.terms import key_of


class Seen(NamedTuple):
    images: np.ndarray
    texts: np.ndarray

    @classmethod
    def nothing(cls) -> "Seen":
        return cls(np.empty(0, np.uint32), np.empty(0, np.uint32))

    def adding(self, images: Iterable[int], texts: Iterable[str]) -> "Seen":
        new = np.fromiter(images, np.uint32), np.fromiter(map(text_print, texts), np.uint32)
        return Seen(*map(np.union1d, self, new))


def image_print(grey: np.ndarray) -> int:
    return zlib.crc32(grey.tobytes())


def text_print(text: str) -> int:
    """Of the letters alone."""
    return zlib.crc32("".join(filter(str.isalnum, key_of(text))).encode(errors="replace"))
