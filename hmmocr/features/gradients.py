"""Histograms of gradient directions."""

from functools import cache

import numpy as np

from hmmocr.kernels import finite_kernel

N_DIRECTIONS = 8

N_CELLS = 8
CELL_BLUR = 0.5  # a standard deviation, in cells


def gradient_histograms(ink: np.ndarray, step: int) -> np.ndarray:
    """[n_frames, 64]: the root of the gradient's strength in 8 directions, blurred into 8 cells a column."""
    height, n_columns = ink.shape
    planes = np.empty((height, N_DIRECTIONS, n_columns), np.float32)
    padded = np.zeros((height + 2, n_columns + 2), np.uint8)
    padded[1:-1, 1:-1] = ink
    _directions(padded, planes)
    cells = (_pooling(height) @ planes.reshape(height, -1)).reshape(-1, n_columns)
    out = np.empty((n_columns // step, len(cells)), np.float32)
    _blur_columns(np.ascontiguousarray(cells.T), step, out)
    return out


@cache
def _pooling(height: int) -> np.ndarray:
    cell_rows = height / N_CELLS
    offsets = (np.arange(height) + 0.5) / cell_rows - (np.arange(N_CELLS)[:, None] + 0.5)
    return (np.exp(-0.5 * (offsets / CELL_BLUR) ** 2).round(4) / cell_rows).astype(np.float32)


@finite_kernel
def _directions(padded: np.ndarray, planes: np.ndarray) -> None:
    """Split each Sobel gradient between the axis and the diagonal that it lies between."""
    zero, unit, root_two = np.float32(0), np.float32(1 / (4 * 255)), np.float32(2**0.5)
    dx, dy = np.empty(planes.shape[2], np.float32), np.empty(planes.shape[2], np.float32)
    for row in range(planes.shape[0]):
        above, here, below = padded[row], padded[row + 1], padded[row + 2]
        for x in range(len(dx)):
            falling = np.float32(below[x + 2]) - np.float32(above[x])
            rising = np.float32(above[x + 2]) - np.float32(below[x])
            across, down = np.float32(here[x + 2]) - here[x], np.float32(below[x + 1]) - above[x + 1]
            dx[x], dy[x] = (falling + rising + across + across) * unit, (falling - rising + down + down) * unit
        for turn in range(4):
            axis, diagonal = planes[row, 2 * turn], planes[row, 2 * turn + 1]
            for x in range(len(dx)):
                axis[x] = max(zero, dx[x] - abs(dy[x]))
                diagonal[x] = root_two * max(zero, min(dx[x], dy[x]))
                dx[x], dy[x] = dy[x], -dx[x]


@finite_kernel
def _blur_columns(cells: np.ndarray, step: int, out: np.ndarray) -> None:
    reach = step + 1
    for frame in range(len(out)):
        middle, total = frame * step + (step - 1) / 2, out[frame]
        total[:] = 0
        for column in range(max(0, frame * step - reach), min(len(cells), (frame + 1) * step + reach)):
            weight = np.float32(max(0.0, 1 - abs(column - middle) / 2.5) / 2.5)
            for index in range(len(total)):
                total[index] += weight * cells[column, index]
        for index in range(len(total)):
            total[index] = np.sqrt(total[index])
