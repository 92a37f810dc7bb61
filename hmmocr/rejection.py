"""Telling ink that is no writing, or that belongs to a word outside the image.

Against the threshold model, noise fits no worse than a hand that the model has not seen, whose text must not be
lost. So a poor fit rejects a line only if its ink also has a shape that writing seldom has.
"""

from collections.abc import Callable, Sequence

import numpy as np

from hmmocr.document import Word
from hmmocr.image.normalization import Writing
from hmmocr.text.words import has_letter

RULE_BODIES = 25  # of ink for each letter read; writing has about one
FILLED_SHARE, THIN_FILLED_SHARE = 0.75, 0.5  # of the image's height; the bodies of letters take about 0.3
THIN_STROKES = 16  # in the body's height; writing has about seven
LINE_ASPECT = 5  # a word that is cropped to its ink fills its height too
UNREAD_STROKES = 7  # for each letter read; writing has under two
POOR_CONFIDENCE = 0.5
CUT_INK = 100  # of 255, at the side of the image


def is_no_writing(writing: Writing, n_tokens: int, word_confidences: Callable[[], np.ndarray]) -> bool:
    measures, (height, width) = writing.measures, writing.grey.shape
    is_rule = measures.inked_px > RULE_BODIES * measures.body_px * n_tokens
    is_texture = (width > LINE_ASPECT * height and measures.body_px > FILLED_SHARE * height) or (
        measures.body_px > max(THIN_FILLED_SHARE * height, THIN_STROKES * measures.stroke_px)
    )
    is_unread = measures.n_strokes > UNREAD_STROKES * n_tokens
    return bool(is_rule or (is_texture and (is_unread or word_confidences().mean() < POOR_CONFIDENCE)))


def bits_of_neighbours(writing: Writing, words: Sequence[Word]) -> list[Word]:
    """The box around one word often cuts into the next, and the bit inside reads as a mark that stands apart."""
    if sum(has_letter(word.text) for word in words) != 1:
        return []
    is_cut = writing.ink_of_grey[writing.grey[:, [0, -1]]].max(0) > CUT_INK
    return [words[end] for end in (0, -1) if is_cut[end] and len(words[end].glyphs) == 1 and not _is_text(words[end])]


def _is_text(word: Word) -> bool:
    return has_letter(word.text) or word.text.isdigit()
