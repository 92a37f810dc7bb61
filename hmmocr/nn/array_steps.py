"""The network's memory-bound steps in array form, for any module that works like NumPy."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

from hmmocr.nn.geometry import Window

Array = Any  # of NumPy or of CuPy


class AdamRates(NamedTuple):
    """The numbers of one AdamW step, with the bias corrections worked in."""

    gradient_scale: float
    beta1: float
    beta2: float
    step_size: float
    epsilon: float
    shrink: float


class ArraySteps:
    """Results go to arrays that the caller owns. `z` is a convolution's output, with channels last."""

    def __init__(self, xp: ModuleType) -> None:
        self.xp = xp

    def to_host(self, array: Array) -> Array:
        return array.get() if hasattr(array, "get") else array

    def unfold(self, x: Array, window: Window, patches: Array) -> None:
        """Copy out the patch of `x` that each output sees."""
        padded, inside = self._padded(x, window)
        padded[inside] = x
        for in_patches, in_padded in _taps(patches.shape, x.shape[3], window):
            patches[in_patches] = padded[in_padded]

    def fold(self, patches: Array, window: Window, x: Array) -> None:
        """The transpose of `unfold`: add each patch back onto `x`."""
        padded, inside = self._padded(x, window)
        for in_patches, in_padded in _taps(patches.shape, x.shape[3], window):
            padded[in_padded] += patches[in_patches]
        x += padded[inside]

    def moments(self, z: Array) -> tuple[Array, Array]:
        """Each channel's mean and variance."""
        return z.mean(axis=(0, 1, 2)), z.var(axis=(0, 1, 2))

    def activate(self, z: Array, scale: Array, shift: Array, keep: Array, residual: Array, out: Array) -> None:
        """`relu(z scale + shift) keep + residual`. `keep` and `residual` may be None, and `out` may be `z`."""
        self.xp.maximum(z * scale + shift, 0, out=out)
        if keep is not None:
            out *= keep
        if residual is not None:
            out += residual

    def deactivate(
        self, d_out: Array, z: Array, scale: Array, shift: Array, keep: Array, d_normed: Array
    ) -> tuple[Array, Array]:
        """The gradient before ReLU and dropout. Returns each channel's sums of it, and of it times `z`."""
        self.xp.multiply(d_out, z * scale + shift > 0, out=d_normed)
        if keep is not None:
            d_normed *= keep
        return d_normed.sum(axis=(0, 1, 2)), (d_normed * z).sum(axis=(0, 1, 2))

    def mix(self, d: Array, z: Array, d_factor: Array, z_factor: Array, constant: Array) -> None:
        """`d = d d_factor + z z_factor + constant`, with factors for each channel."""
        d *= d_factor
        d += z * z_factor + constant

    def adamw(self, weights: Array, gradient: Array, mean: Array, square: Array, rates: AdamRates) -> None:
        scaled = gradient * rates.gradient_scale
        mean += (1 - rates.beta1) * (scaled - mean)
        square += (1 - rates.beta2) * (scaled * scaled - square)
        weights *= rates.shrink
        weights -= rates.step_size * mean / (self.xp.sqrt(square) + rates.epsilon)

    def _padded(self, x: Array, window: Window) -> tuple[Array, tuple[slice, ...]]:
        n_lines, n_columns, n_rows, n_channels = x.shape
        wider, taller = window.dilation * (window.columns - 1), window.rows - 1
        left, top = window.dilation * ((window.columns - 1) // 2), taller // 2
        padded = self.xp.zeros((n_lines, n_columns + wider, n_rows + taller, n_channels), dtype=x.dtype)
        return padded, (slice(None), slice(left, left + n_columns), slice(top, top + n_rows))


def _taps(shape: tuple[int, ...], n_channels: int, window: Window) -> Iterator[tuple[Any, Any]]:
    """For each place in the window: its index into the patches, and into the padded input."""
    for tap in range(window.columns * window.rows):
        left, top = tap // window.rows * window.dilation, tap % window.rows
        columns = slice(left, left + shape[1] * window.column_stride, window.column_stride)
        rows = slice(top, top + shape[2] * window.row_stride, window.row_stride)
        yield (..., slice(tap * n_channels, (tap + 1) * n_channels)), (slice(None), columns, rows)
