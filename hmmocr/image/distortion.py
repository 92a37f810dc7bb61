"""Random elastic and affine distortions of normalised ink, which make more training data of the same text."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from hmmocr.cuda import launch
from hmmocr.image.normalization import HEIGHT
from hmmocr.kernels import finite_kernel

CELL = 8  # pixels between the points of a warp's grid
GRID_ROWS = HEIGHT // CELL + 1
# Standard deviations at strength 1.
JITTER_PX = 0.7  # of each grid point by itself
SLIDE_PX = 1.5  # along the line, which makes single letters narrow or wide
SHIFT_PX = 1.2  # up and down
LOG_PACE = 0.17  # over a few letters, as when a writer runs out of room
SHEAR = 0.2
LOG_HEIGHT = 0.12
PEN_WEIGHT = 1.2
LOG_FADING = 0.15


class Warp(NamedTuple):
    """For a batch of outputs: where in the source each point of a coarse grid takes its ink from."""

    start: np.ndarray
    """[n_outputs]. The source column that `x` counts from, since float32 cannot address a long source."""
    x: np.ndarray
    y: np.ndarray
    """[n_outputs, GRID_ROWS, grid columns]"""
    weight: np.ndarray
    """[n_outputs, n_columns]. Above 0 the pen is made heavier, and below it lighter."""
    shade: np.ndarray
    """[n_outputs, n_columns]. The ink is multiplied by this."""

    def source_frames(self, frame_columns: int) -> np.ndarray:
        """[n_outputs, n_frames]. The source frame under the middle of each output frame."""
        middles = np.arange(0, self.shade.shape[1], frame_columns) + (frame_columns - 1) / 2
        return self.source_columns(middles) // frame_columns

    def source_columns(self, columns: np.ndarray) -> np.ndarray:
        x = _between(self.x[:, GRID_ROWS // 2 - 1 : GRID_ROWS // 2 + 1].mean(1), columns / CELL)
        return self.start[:, None] + np.round(x).astype(int)


def random_warp(
    rng: np.random.Generator,
    starts: np.ndarray,
    steps: np.ndarray,
    *,
    n_columns: int,
    strength: float,
    mask_share: float = 0,
) -> Warp:
    """Outputs that begin at the source columns `starts` and advance, on average, by `steps` a column.

    About `mask_share` of the columns are blanked, in narrow strips.
    """
    n_outputs, grid, columns = len(starts), CELL * np.arange(n_columns // CELL + 2), np.arange(n_columns)

    def drift(deviation: float, span: int, at: np.ndarray = grid) -> np.ndarray:
        """Noise along the line that changes over about `span` columns."""
        knots = rng.normal(0, deviation * strength, (n_outputs, 1, grid[-1] // span + 2))
        return _between(knots, at / span)

    depth = (CELL * np.arange(GRID_ROWS) - (HEIGHT - 1) / 2)[:, None]
    x, y = rng.normal(0, JITTER_PX * strength, (2, n_outputs, GRID_ROWS, len(grid)))
    pace = CELL * steps[:, None, None] * np.exp(drift(LOG_PACE, 64))
    x += np.cumsum(pace, axis=2) - pace + drift(SLIDE_PX, 24) + drift(SHEAR, 80) * depth
    y += (HEIGHT - 1) / 2 + drift(SHIFT_PX, 48) + np.exp(drift(LOG_HEIGHT, 96)) * depth
    weight = drift(PEN_WEIGHT, 96, columns)[:, 0]
    shade = np.exp(-np.abs(drift(LOG_FADING, 48, columns)[:, 0]))
    shade *= (rng.random((n_outputs, n_columns // 3 + 1)) >= mask_share)[:, columns // 3]
    return Warp(starts.astype(np.int64), *(part.astype(np.float32, order="C") for part in (x, y, weight, shade)))


def distort(ink: Any, warp: Warp, xp: ModuleType = np) -> Any:
    """Float32 [n_outputs, n_columns, HEIGHT] from 0 to 1, out of uint8 `ink`. Beyond its edges lies paper.

    The ink and the warp lie on the device of `xp`.
    """
    out = xp.empty((*warp.shade.shape, HEIGHT), dtype="float32")
    if xp is np:
        _distort(ink, warp, out)
    else:
        sizes = out.size, ink.shape[1], *out.shape[1:], CELL, *warp.x.shape[1:]
        launch(xp, "image/distortion.cu", "distort", out.size, ink, *warp, out, *sizes)
    return out


def _between(knots: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Linear interpolation along the last axis."""
    index, share = at.astype("int64"), at - np.floor(at)
    return knots[..., index] * (1 - share) + knots[..., index + 1] * share


@finite_kernel
def _distort(ink: np.ndarray, warp: Warp, out: np.ndarray) -> None:
    one, unit = np.float32(1), np.uint64(1)
    grid_x, grid_y = np.empty(GRID_ROWS, np.float32), np.empty(GRID_ROWS, np.float32)
    for line in range(out.shape[0]):
        for column in range(out.shape[1]):
            cell, share = column // CELL, np.float32(column % CELL / CELL)
            for row in range(GRID_ROWS):
                grid_x[row] = warp.x[line, row, cell] * (one - share) + warp.x[line, row, cell + 1] * share
                grid_y[row] = warp.y[line, row, cell] * (one - share) + warp.y[line, row, cell + 1] * share
            weight, shade = warp.weight[line, column], warp.shade[line, column]
            for row in range(HEIGHT):
                above, down = row // CELL, np.float32(row % CELL / CELL)
                x = grid_x[above] * (one - down) + grid_x[above + 1] * down
                y = grid_y[above] * (one - down) + grid_y[above + 1] * down
                source, value = int(np.floor(x)) + warp.start[line], np.float32(0)
                if 0 <= source < ink.shape[1] - 1 and 0 <= y < HEIGHT - 1:
                    left, top, dx, dy = np.uint64(source), np.uint64(y), x - np.floor(x), y - np.floor(y)
                    upper = ink[top, left] * (one - dx) + ink[top, left + unit] * dx
                    lower = ink[top + unit, left] * (one - dx) + ink[top + unit, left + unit] * dx
                    value = (upper * (one - dy) + lower * dy) * np.float32(1 / 255)
                out[line, column, row] = min(max(value + weight * value * (one - value), np.float32(0)), one) * shade
