"""From tokens with their frames to words with their boxes, in logical order and in the page's pixels."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from hmmocr.document import Box, Glyph, Word
from hmmocr.image.ink_boxes import ink_boxes
from hmmocr.image.normalization import Placement
from hmmocr.line_writing import Found
from hmmocr.text.script import Script
from hmmocr.text.tokens import SPACE

# A line has some forty of each, and the classes' own constructors run in Python.
_box, _glyph = partial(tuple.__new__, Box), partial(tuple.__new__, Glyph)


def placed_words(
    script: Script,
    tokens: Sequence[str],
    frames: np.ndarray,
    found: Found,
    placement: Placement,
    token_confidences: np.ndarray,
    word_confidences: np.ndarray,
) -> Iterator[tuple[Word, tuple[int, ...]]]:
    """Each word with its tokens' places. Everything given is in the order of the scan; `frames` is [tokens, 2]."""
    is_ink = np.array([token != SPACE for token in tokens])
    boxes = dict(zip(np.flatnonzero(is_ink).tolist(), _boxes(frames[is_ink], found, placement), strict=True))
    word_of = (is_ink != np.append(False, is_ink[:-1])).cumsum() // 2
    of_token, of_word = (
        token_confidences.round(4).tolist(),
        word_confidences.round(4).take(word_of, mode="clip").tolist(),
    )
    for is_gap, group in groupby(script.logical(tokens), lambda own: own.token == SPACE):
        if not is_gap:
            places, texts = zip(*group, strict=True)
            own = [boxes[place] for place in places]
            glyphs = tuple(map(_glyph, zip(texts, own, [of_token[place] for place in places], strict=True)))
            x0, y0, x1, y1 = zip(*own, strict=True)
            yield Word("".join(texts), Box(min(x0), min(y0), max(x1), max(y1)), glyphs, of_word[places[0]]), places


def _boxes(frames: np.ndarray, found: Found, placement: Placement) -> Iterator[Box]:
    corners = on_page(ink_boxes(found.writing, placement, frames), found)
    return map(_box, corners.tolist())


def on_page(corners: np.ndarray, found: Found) -> np.ndarray:
    """Boxes in a line's image, as whole pixels of its page."""
    if found.cut.is_mirrored or found.cut.axes is not None:
        x, y = found.cut.to_page(corners[:, [0, 2, 0, 2]], corners[:, [1, 1, 3, 3]])
        corners = np.array([np.floor(x.min(1)), np.floor(y.min(1)), np.ceil(x.max(1)), np.ceil(y.max(1))]).T
    return corners.clip(0, found.size * 2).astype(int)
