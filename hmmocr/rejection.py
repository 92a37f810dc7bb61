"""Telling ink that is no writing.

Against the threshold model, noise fits no worse than a hand that the model has not seen, whose text must not be
lost. So a poor fit rejects a line only if its ink also has a shape that writing seldom has.
"""

import numpy as np

from hmmocr.image.normalization import Writing

RULE_BODIES = 25  # of ink for each letter read; writing has about one
FILLED_SHARE, THIN_FILLED_SHARE = 0.75, 0.5  # of the image's height; the bodies of letters take about 0.3
THIN_STROKES = 16  # in the body's height; writing has about seven
LINE_ASPECT = 5  # a word that is cropped to its ink fills its height too
UNREAD_STROKES = 7  # for each letter read; writing has under two
POOR_CONFIDENCE = 0.5


def is_no_writing(writing: Writing, n_tokens: int, word_confidence: np.ndarray) -> bool:
    measures, (height, width) = writing.measures, writing.grey.shape
    is_rule = measures.inked_px > RULE_BODIES * measures.body_px * n_tokens
    is_texture = (width > LINE_ASPECT * height and measures.body_px > FILLED_SHARE * height) or (
        measures.body_px > max(THIN_FILLED_SHARE * height, THIN_STROKES * measures.stroke_px)
    )
    fits_poorly = word_confidence.mean() < POOR_CONFIDENCE or measures.n_strokes > UNREAD_STROKES * n_tokens
    return bool(is_rule or (is_texture and fits_poorly))
