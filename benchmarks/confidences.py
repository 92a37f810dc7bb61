"""How honest the confidences of words are."""

import numpy as np
from scipy.stats import mannwhitneyu

from hmmocr.training.calibration import matched

N_BINS = 10


def confidence_figures(truths, readings):
    """The expected calibration error over bins of equal width, and the AUROC, of the words that were read."""
    lines = (zip(read.lines, true.lines, strict=True) for read, true in zip(readings, truths, strict=True))
    pairs = [(read.words, true) for page in lines for read, true in page if true.text]
    is_right = np.concatenate([matched([word.text for word in own], truth.text.split()) for own, truth in pairs])
    confidence = np.array([word.confidence for own, _ in pairs for word in own])
    gaps = np.bincount((confidence * N_BINS).astype(int).clip(max=N_BINS - 1), confidence - is_right)
    wins = mannwhitneyu(confidence[is_right], confidence[~is_right]).statistic
    return f"{np.abs(gaps).sum() / len(confidence):.3f} | {wins / is_right.sum() / (~is_right).sum():.3f}"
