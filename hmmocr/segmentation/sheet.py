"""A page deskewed and scaled so that its lines lie a fixed distance apart. All other steps work on that."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from hmmocr.segmentation.filters import highest, lowest, mean

PITCH = 32  # rows from one line to the next
MAX_PIXELS = 16_000_000
SURVEY_SIDE = 1400
STRIP_COLUMNS = 40
LEAST_SKEW, MAX_SKEW, SKEW_STEP = map(math.radians, (0.5, 15, 0.2))  # less is not worth a turn
LEAST_PITCH = 6  # in the survey's pixels
PITCH_LOBES = 1.75, 3.8, 6.0  # the least, usual and most distance of lines, in half widths of one's profile


class Sheet(NamedTuple):
    grey: np.ndarray
    to_page: np.ndarray
    """[3, 2]: (x, y, 1) times this is the page's (x, y)."""

    def on_page(self, points: np.ndarray) -> np.ndarray:
        return points @ self.to_page[:2] + self.to_page[2]

    def on_sheet(self, points: np.ndarray) -> np.ndarray:
        return (points - self.to_page[2]) @ np.linalg.inv(self.to_page[:2])

    @property
    def pitch_px(self) -> float:
        return PITCH * math.hypot(*self.to_page[0])


def make_sheet(page: np.ndarray) -> Sheet:
    image = Image.fromarray(page)
    shrink = max(1, round(math.sqrt(page.size) / SURVEY_SIDE * 1.4))
    survey = image.reduce(shrink)
    profiles = _strip_profiles(np.asarray(survey))
    skew, pitch_px = _skew(profiles), _pitch(profiles) * shrink
    scale = min(PITCH / pitch_px, math.sqrt(MAX_PIXELS / page.size))
    size = np.maximum(1, np.round(np.array(image.size) * scale)).astype(int)
    source, box = (
        (survey, (0, 0, image.width / shrink, image.height / shrink)) if scale * shrink < 0.8 else (image, None)
    )
    scaled = source.resize((size[0], size[1]), Image.Resampling.BILINEAR, box, reducing_gap=1.5)
    turn = np.array([[math.cos(skew), math.sin(skew)], [-math.sin(skew), math.cos(skew)]])
    turned_size = np.round(size @ np.abs(turn)).astype(int)
    to_scaled = np.vstack([turn, size / 2 - turned_size / 2 @ turn])
    if skew:  # black, as around a scan, since the edge of a light surround would be taken for a stroke
        scaled = scaled.transform(
            tuple(turned_size), Image.Transform.AFFINE, to_scaled.T.ravel().tolist(), Image.Resampling.BILINEAR
        )
    return Sheet(np.asarray(scaled), to_scaled * (np.array(image.size) / size))


def _strip_profiles(grey: np.ndarray) -> np.ndarray:
    """[rows, strips]. How many upright strokes each row of a strip crosses. Rules add none, or the same to all."""
    paper = lowest(highest(grey, 6, 1), 6, 1)
    depth = (paper - grey) / (paper + np.float32(40))
    depth = (depth - 3 * np.median(depth[::5, ::5]) - 0.01).clip(0, 0.2)
    edges = np.abs(np.diff(depth, axis=1, prepend=np.float32(0)))
    profiles = np.add.reduceat(edges, np.arange(0, edges.shape[1], STRIP_COLUMNS), axis=1)
    return profiles - mean(profiles, max(8, max(grey.shape) // 16))


def _skew(profiles: np.ndarray) -> float:
    """The angle at which the strips' profiles add up to the sharpest."""
    (n_rows, n_strips), fine = profiles.shape, mean(profiles, 1) - mean(profiles, 12)
    spectra, size = np.fft.rfft(fine, 2 * n_rows, axis=0), 2 * n_rows
    angles = SKEW_STEP * np.arange(-round(MAX_SKEW / SKEW_STEP), round(MAX_SKEW / SKEW_STEP) + 1)
    sharpness = -1e-9 * np.abs(angles)
    for apart in range(1, min(n_strips, 9)):
        likeness = np.fft.irfft((spectra[:, :-apart].conj() * spectra[:, apart:]).sum(1), size)
        sharpness += np.interp(np.tan(angles) * apart * STRIP_COLUMNS, np.arange(size), likeness, period=size)
    skew = float(angles[sharpness.argmax()])
    return skew if abs(skew) > LEAST_SKEW else 0.0


def _pitch(profiles: np.ndarray) -> float:
    """From the profiles' autocorrelation: its first clear peak, unless the lines are too sparse for their size."""
    n_rows = len(profiles)
    likeness = np.fft.irfft((np.abs(np.fft.rfft(mean(profiles, 1), 2 * n_rows, axis=0)) ** 2).sum(1))[
        : max(3, n_rows * 2 // 3)
    ]
    if likeness[0] < 1e-3:
        return PITCH
    likeness /= likeness[0]
    rise = likeness - np.minimum.accumulate(likeness)
    lobe = max(1.0, float(np.argmax(likeness < 0.1)))
    is_peak = (rise == highest(rise, max(2, int(lobe)), 0)) & (rise >= max(0.2, 0.6 * rise.max())) & (likeness > 0.05)
    least, usual, most = (own * lobe for own in PITCH_LOBES)
    return max(LEAST_PITCH, float(np.clip(is_peak.argmax(), least, most)) if is_peak.any() else usual)
