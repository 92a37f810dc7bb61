"""The ink of a sheet, without its rules, borders and stains."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from hmmocr.segmentation.filters import blurred, highest, lowest, mean
from hmmocr.segmentation.sheet import PITCH

THICKEST_STROKE = PITCH // 5  # as a reach: what is wider than twice this is a blot or a border
UPRIGHT_RULE, LEVEL_RULE = PITCH * 5 // 4, PITCH * 3 // 2  # as reaches
DARK = 40  # added to the paper's grey, so that noise in a black border is no contrast
BLOCK = PITCH // 2
LEAST_DEPTH = 10  # of 255
FADED_SHARE, SHOWING_THROUGH = 0.4, 0.22  # of the page's ink: faded writing, and that of the other side
PAPER_SHARE, INK_SHARE = 0.25, 0.55  # of the depth of the ink nearby
BORDER_SHARE = 0.4  # of the usual grey of writing with its paper
SAUVOLA_K = 0.2


class Foreground(NamedTuple):
    ink: np.ndarray
    """uint8, from paper at 0 to full ink."""
    rules: np.ndarray
    """The upright ones, on the same scale as the page's usual ink."""
    strength: np.ndarray
    """For each block: how dark its darkest stroke is, as a share of the page's usual ink."""


def find_foreground(grey: np.ndarray, method: str) -> Foreground:
    paper = _closed(grey, THICKEST_STROKE)
    depth = _by_sauvola(grey, paper) if method == "sauvola" else _by_gaussians(grey, paper)
    upright, level = (
        highest(lowest(highest(depth, 1, 1 - axis), reach, axis), reach, axis)
        for axis, reach in enumerate([UPRIGHT_RULE, LEVEL_RULE])
    )
    depth -= np.minimum(depth, np.maximum(upright, level))
    peaks = _block_peaks(depth)
    shades = np.asarray(Image.fromarray(grey).reduce(BLOCK))
    noise = float(np.quantile(peaks[shades >= min(1, shades.max())], 0.2))  # what deskewing filled in has none
    usual = _weighted_median(peaks, (peaks - noise).clip(0) * (peaks > max(LEAST_DEPTH, 2 * noise)))
    if not usual:
        return Foreground(np.zeros_like(grey), np.zeros_like(grey), peaks * 0.0)
    near = blurred(blurred(highest(highest(peaks, 1, 0), 2, 1), 1.5, 0), 1.5, 1)
    full = near.clip(max(FADED_SHARE * usual, 2.5 * noise), None).clip(None, max(usual, 2.5 * noise))
    is_paper = mean(shades, 1) > BORDER_SHARE * _weighted_median(shades, peaks > usual / 2)
    is_written = highest(highest(peaks, 1, 0), 1, 1) > SHOWING_THROUGH * usual
    gain = Image.fromarray((lowest(is_paper, 1, 1) * is_written / full).astype(np.float32))
    share = depth * np.asarray(
        gain.resize(grey.shape[::-1], Image.Resampling.BILINEAR, (0, 0, grey.shape[1] / BLOCK, len(grey) / BLOCK))
    )
    ink = (
        ((share - np.float32(PAPER_SHARE)) * np.float32(255 / (INK_SHARE - PAPER_SHARE))).clip(0, 255).astype(np.uint8)
    )
    return Foreground(ink, (np.arange(256) * (255 / usual)).clip(0, 255).astype(np.uint8)[upright], peaks / usual)


def _by_gaussians(grey: np.ndarray, paper: np.ndarray) -> np.ndarray:
    """The difference of two Gaussians, as a share of the paper's grey. Borders are taken off first."""
    flat = Image.fromarray(((paper - grey) * (np.float32(255) / (paper + np.float32(DARK)))).astype(np.uint8))
    fine, coarse = (
        np.pad(np.asarray(flat), 1).astype(np.uint16),
        flat.reduce(4).filter(ImageFilter.GaussianBlur(PITCH / 12)),
    )
    for _ in range(2):  # half a pixel wide, down and then across
        fine = (fine[:-2] + 6 * fine[1:-1] + fine[2:]).T
    surround = np.asarray(coarse.resize(flat.size, Image.Resampling.BILINEAR, (0, 0, flat.width / 4, flat.height / 4)))
    return np.maximum(((fine + 32) >> 6).astype(np.uint8), surround) - surround


def _by_sauvola(grey: np.ndarray, paper: np.ndarray) -> np.ndarray:
    """Sauvola and Pietikäinen (2000), on a page whose contrast is stretched."""
    shade = (grey + np.float32(DARK)) / (paper + np.float32(DARK))
    darkest = min(0.85, float(np.quantile(shade[::3, ::3], 0.002)))
    shade = ((shade - darkest) / (1 - darkest)).clip(0, 1)
    usual, squares = (mean(mean(own, PITCH // 2, 0), PITCH // 2, 1) for own in (shade, shade * shade))
    deviation = np.sqrt((squares - usual * usual).clip(0))
    return (shade < usual * (1 + SAUVOLA_K * (deviation / 0.5 - 1))) * np.uint8(255)


def _closed(grey: np.ndarray, reach: int) -> np.ndarray:
    return lowest(lowest(highest(highest(grey, reach, 0), reach, 1), reach, 0), reach, 1)


def _block_peaks(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, [(0, -size % BLOCK) for size in values.shape], "edge")
    rows = padded.reshape(-1, BLOCK, padded.shape[1]).max(1)
    return rows.reshape(len(rows), -1, BLOCK).max(2)


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Of uint8 values; 0 if none has weight."""
    totals = np.bincount(values.ravel(), weights.ravel()).cumsum()
    return float(np.searchsorted(totals, totals[-1] / 2))
