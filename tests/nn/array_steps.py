"""The network's steps in plain NumPy of any precision: the reference for both devices' kernels."""

import numpy as np

from hmmocr.nn.steps import AdamRates, Steps


class ArraySteps(Steps):
    def __init__(self):
        super().__init__(np)

    def unfold(self, x, window, patches):
        padded, inside = self._padded(x, window)
        padded[inside] = x
        for in_patches, in_padded in _taps(patches.shape, x.shape[3], window):
            patches[in_patches] = padded[in_padded]

    def fold(self, patches, window, x):
        padded, inside = self._padded(x, window)
        for in_patches, in_padded in _taps(patches.shape, x.shape[3], window):
            padded[in_padded] += patches[in_patches]
        x += padded[inside]

    def moments(self, z):
        return z.mean(axis=(0, 1, 2)), z.var(axis=(0, 1, 2))

    def activate(self, z, scale, shift, keep, residual, out):
        np.maximum(z * scale + shift, 0, out=out)
        if keep is not None:
            out *= keep
        if residual is not None:
            out += residual

    def deactivate(self, d_out, z, scale, shift, keep, d_normed):
        np.multiply(d_out, z * scale + shift > 0, out=d_normed)
        if keep is not None:
            d_normed *= keep
        return d_normed.sum(axis=(0, 1, 2)), (d_normed * z).sum(axis=(0, 1, 2))

    def mix(self, d, z, d_factor, z_factor, constant):
        d *= d_factor
        d += z * z_factor + constant

    def adamw(self, weights, gradient, mean, square, rates):
        rates = AdamRates(*rates)
        scaled = gradient * rates.gradient_scale
        mean += (1 - rates.beta1) * (scaled - mean)
        square += (1 - rates.beta2) * (scaled * scaled - square)
        weights *= rates.shrink
        weights -= rates.step_size * mean / (np.sqrt(square) + rates.epsilon)

    def _padded(self, x, window):
        n_lines, n_columns, n_rows, n_channels = x.shape
        wider, taller = window.dilation * (window.columns - 1), window.rows - 1
        left, top = window.dilation * ((window.columns - 1) // 2), taller // 2
        padded = np.zeros((n_lines, n_columns + wider, n_rows + taller, n_channels), dtype=x.dtype)
        return padded, (slice(None), slice(left, left + n_columns), slice(top, top + n_rows))


def _taps(shape, n_channels, window):
    """For each place in the window: its index into the patches, and into the padded input."""
    for tap in range(window.columns * window.rows):
        left, top = tap // window.rows * window.dilation, tap % window.rows
        columns = slice(left, left + shape[1] * window.column_stride, window.column_stride)
        rows = slice(top, top + shape[2] * window.row_stride, window.row_stride)
        yield (..., slice(tap * n_channels, (tap + 1) * n_channels)), (slice(None), columns, rows)
