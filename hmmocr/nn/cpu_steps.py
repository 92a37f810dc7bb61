"""The network's steps on the CPU.

The kernels treat all rows and channels of a column as one vector, which is long enough for SIMD.
"""

import numpy as np

from hmmocr.kernels import finite_kernel, helper, inlined, kernel
from hmmocr.nn.geometry import Window
from hmmocr.nn.steps import Array, Steps

_NOTHING = np.empty((0, 0), np.float32)


class CpuSteps(Steps):
    def __init__(self) -> None:
        super().__init__(np)

    def unfold(self, x: Array, window: Window, patches: Array) -> None:
        _move_patches(x, window, patches, False)

    def fold(self, patches: Array, window: Window, x: Array) -> None:
        _move_patches(x, window, patches, True)

    def moments(self, z: Array) -> tuple[Array, Array]:
        mean, variance = np.empty((2, z.shape[3]), np.float32)
        _moments(_columns(z), mean, variance)
        return mean, variance

    def activate(self, z: Array, scale: Array, shift: Array, keep: Array, residual: Array, out: Array) -> None:
        _activate(_columns(z), scale, shift, _columns(keep), _columns(residual), _columns(out))

    def deactivate(
        self, d_out: Array, z: Array, scale: Array, shift: Array, keep: Array, d_normed: Array
    ) -> tuple[Array, Array]:
        sums = np.empty((2, len(scale)), np.float32)
        _deactivate(_columns(d_out), _columns(z), scale, shift, _columns(keep), _columns(d_normed), sums)
        return sums[0], sums[1]

    def mix(self, d: Array, z: Array, d_factor: Array, z_factor: Array, constant: Array) -> None:
        _mix(_columns(d), _columns(z), d_factor, z_factor, constant)

    def adamw(self, weights: Array, gradient: Array, mean: Array, square: Array, rates: Array) -> None:
        _adamw(weights, gradient, mean, square, rates)


def _columns(array: Array) -> np.ndarray:
    return _NOTHING if array is None else array.reshape(array.shape[0] * array.shape[1], -1)


@finite_kernel
def _move_patches(x: np.ndarray, window: Window, patches: np.ndarray, back: bool) -> None:
    n_lines, n_columns, n_rows, n_channels = x.shape
    flat_x, flat_patches = x.reshape(-1), patches.reshape(-1)
    run, at = window.rows * n_channels, 0  # the rows of a window's column lie together in both arrays
    for line in range(n_lines):
        for column in range(patches.shape[1]):
            left = column * window.column_stride - window.dilation * ((window.columns - 1) // 2)
            for row in range(patches.shape[2]):
                top = row * window.row_stride - (window.rows - 1) // 2
                skipped, end = max(0, -top) * n_channels, min(window.rows, n_rows - top) * n_channels
                for tap in range(window.columns):
                    source = left + tap * window.dilation
                    count = end - skipped if 0 <= source < n_columns else 0
                    start = ((line * n_columns + source) * n_rows + top) * n_channels + skipped
                    if back:
                        _add(flat_patches, at + skipped, flat_x, start, count)
                    else:
                        if count < run:
                            for index in range(np.uint64(at), np.uint64(at + run)):
                                flat_patches[index] = 0
                        _copy(flat_x, start, flat_patches, at + skipped, count)
                    at += run


@inlined
def _copy(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    for index in range(count):
        target[np.uint64(at + index)] = source[np.uint64(start + index)]


@inlined
def _add(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    for index in range(count):
        target[np.uint64(at + index)] += source[np.uint64(start + index)]


@helper
def _tiled(values: np.ndarray, size: int) -> np.ndarray:
    out = np.empty(size, np.float32)
    for index in range(size):
        out[index] = values[index % len(values)]
    return out


@helper
def _channel_sum(sums: np.ndarray, channel: int, n_channels: int) -> float:
    total = 0.0
    for index in range(channel, len(sums), n_channels):
        total += sums[index]
    return total


@finite_kernel
def _moments(z: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> None:
    sums, squares = np.zeros(z.shape[1]), np.zeros(z.shape[1])
    for column in range(len(z)):
        for index in range(z.shape[1]):
            value = np.float64(z[column, index])
            sums[index] += value
            squares[index] += value * value
    count = z.size / len(mean)
    for channel in range(len(mean)):
        average = _channel_sum(sums, channel, len(mean)) / count
        mean[channel] = average
        variance[channel] = max(0.0, _channel_sum(squares, channel, len(mean)) / count - average * average)


@kernel  # not fastmath: a NaN must come through, so that training can notice it
def _activate(
    z: np.ndarray, scale: np.ndarray, shift: np.ndarray, keep: np.ndarray, residual: np.ndarray, out: np.ndarray
) -> None:
    size, zero = z.shape[1], np.float32(0)
    scales, shifts = _tiled(scale, size), _tiled(shift, size)
    for column in range(len(z)):
        for index in range(size):
            value = z[column, index] * scales[index] + shifts[index]
            out[column, index] = zero if value < 0 else value
        if len(keep):
            for index in range(size):
                out[column, index] *= keep[column, index]
        if len(residual):
            for index in range(size):
                out[column, index] += residual[column, index]


@kernel
def _deactivate(
    d_out: np.ndarray,
    z: np.ndarray,
    scale: np.ndarray,
    shift: np.ndarray,
    keep: np.ndarray,
    d_normed: np.ndarray,
    sums: np.ndarray,
) -> None:
    size, zero = z.shape[1], np.float32(0)
    scales, shifts = _tiled(scale, size), _tiled(shift, size)
    plain, weighted = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for column in range(len(z)):
        for index in range(size):
            value = d_out[column, index]
            d_normed[column, index] = value if z[column, index] * scales[index] + shifts[index] > 0 else zero
        if len(keep):
            for index in range(size):
                d_normed[column, index] *= keep[column, index]
        for index in range(size):
            plain[index] += d_normed[column, index]
            weighted[index] += d_normed[column, index] * z[column, index]
    for channel in range(len(scale)):
        sums[0, channel] = _channel_sum(plain, channel, len(scale))
        sums[1, channel] = _channel_sum(weighted, channel, len(scale))


@kernel
def _mix(d: np.ndarray, z: np.ndarray, d_factor: np.ndarray, z_factor: np.ndarray, constant: np.ndarray) -> None:
    size = z.shape[1]
    of_d, of_z, constants = _tiled(d_factor, size), _tiled(z_factor, size), _tiled(constant, size)
    for column in range(len(z)):
        for index in range(size):
            d[column, index] = d[column, index] * of_d[index] + z[column, index] * of_z[index] + constants[index]


@kernel
def _adamw(weights: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rates: np.ndarray) -> None:
    gradient_scale, beta1, beta2, step_size, epsilon, shrink = rates
    one = np.float32(1)
    for index in range(len(weights)):
        scaled = gradient[index] * gradient_scale
        mean[index] += (one - beta1) * (scaled - mean[index])
        square[index] += (one - beta2) * (scaled * scaled - square[index])
        weights[index] = weights[index] * shrink - step_size * mean[index] / (np.sqrt(square[index]) + epsilon)
