"""The baselines' input: the same normalised ink and the same distortions that hmmocr's own networks get."""

import numpy as np

import hmmocr
from hmmocr.image.distortion import distort, random_warp
from hmmocr.image.loading import load_grey
from hmmocr.image.normalization import HEIGHT, find_writing
from hmmocr.image.width import WidthCues
from hmmocr.training.tape import MASK_SHARE, WIDTH_SPREAD


def inks_of(data, model):
    """The pages, and each one's uint8 ink at the width that the model guesses from the image."""
    pages, inks = hmmocr.read(data), []
    for page in pages:
        writing = find_writing(load_grey(page), model.settings.normalize)
        inks.append(
            writing.render(model.widths.guess(WidthCues.of(writing)))[0]
            if writing
            else np.zeros((HEIGHT, 16), np.uint8)
        )
    return pages, inks


def distorted(ink, rng, strength=1.0):
    """Float32 [rows, columns], from 0 to 1."""
    step = np.exp(rng.normal(0, WIDTH_SPREAD * strength, 1)).clip(0.6, 1.5)
    n_columns = max(8, int(ink.shape[1] / step[0] * 1.05) + 4)
    warp = random_warp(
        rng, np.array([-2]), step, n_columns=n_columns, strength=strength, mask_share=MASK_SHARE * strength
    )
    return distort(ink, warp)[0].T


def padded(inks, width=None):
    """[n, 1, rows, columns]"""
    batch = np.zeros((len(inks), 1, HEIGHT, width or max(ink.shape[1] for ink in inks)), np.float32)
    for row, ink in zip(batch, inks, strict=True):
        row[0, :, : ink.shape[1]] = ink[:, : batch.shape[3]]
    return batch
