"""Forward and backward through a network in training."""

import math
from typing import NamedTuple

import numpy as np

from hmmocr.nn.geometry import POINTWISE, patches_shape, seen_shape
from hmmocr.nn.network import convolve
from hmmocr.nn.parameters import NORM_EPSILON, Layout
from hmmocr.nn.steps import Array, Steps


class _Buffers(NamedTuple):
    patches: Array
    z: Array
    out: Array


class _Norm(NamedTuple):
    inverse_deviation: Array
    scale: Array
    shift: Array
    keep: Array


class Backprop:
    """Works on batches of one shape, in arrays that it keeps: fresh ones would cost a page fault each."""

    def __init__(
        self, layout: Layout, steps: Steps, parameters: Array, *, n_lines: int, n_columns: int, dropout: float
    ) -> None:
        self.layout, self.steps, xp, dtype = layout, steps, steps.xp, parameters.dtype
        self.gradient = xp.zeros_like(parameters)
        self.moments = xp.zeros((2, layout.n_channels), dtype=dtype)
        """Each channel's mean and variance in the last batch."""
        self.views, self.d_views = layout.views(parameters), layout.views(self.gradient)
        self.buffers: list[_Buffers] = []
        shape = n_lines, n_columns, layout.n_rows, 1
        for layer in layout.layers:
            *grid, size = patches_shape(shape, layer.window)
            shape = grid[0], grid[1], grid[2], layer.channels
            patches = None if layer.window == POINTWISE else xp.empty((*grid, size), dtype=dtype)
            self.buffers.append(_Buffers(patches, xp.empty(shape, dtype=dtype), xp.empty(shape, dtype=dtype)))
        self.scratch = xp.empty((2, max(own.z.size for own in self.buffers)), dtype=dtype)
        # Dropout masks are slices of one long random mask, which costs nothing at each step.
        kept = np.random.default_rng(0).random(2 * self.scratch.shape[1] + 1) >= dropout
        self.masks = xp.asarray((kept / (1 - dropout)).astype(dtype))

    def draw_mask_starts(self, rng: np.random.Generator) -> np.ndarray:
        return np.array([rng.integers(len(self.masks) - own.z.size) for own in self.buffers[:-1]], np.int64)

    def forward(self, x: Array, mask_starts: Array) -> Array:
        """Logits [lines, frames, outputs] of ink [lines, columns, rows]."""
        x = x[..., None]
        self.inputs, self.norms = [], []
        for index, layer in enumerate(self.layout.layers):
            own, buffers = self.views[index], self.buffers[index]
            self.inputs.append(x)
            z = convolve(self.steps, x, layer.window, own.weights, buffers.patches, buffers.z)
            if index == len(self.views) - 1:
                break
            mean, variance = self.steps.moments(z)
            self.moments[0, self.layout.channels(index)] = mean
            self.moments[1, self.layout.channels(index)] = variance
            inverse_deviation = (variance + NORM_EPSILON) ** -0.5
            scale = own.gain * inverse_deviation
            keep = (
                self.steps.section(self.masks, mask_starts[index], z.size).reshape(z.shape) if layer.dropout else None
            )
            norm = _Norm(inverse_deviation, scale, own.bias - mean * scale, keep)
            self.norms.append(norm)
            self.steps.activate(z, scale, norm.shift, keep, x if layer.residual else None, buffers.out)
            x = buffers.out
        z += own.bias
        return z.reshape(z.shape[0], z.shape[1], -1)

    def backward(self, d_logits: Array) -> None:
        """Fill `gradient`, from the gradient of the last forward pass's logits."""
        d_z = d_logits.reshape(self.buffers[-1].z.shape)
        self.d_views[-1].bias[...] = d_z.sum(axis=(0, 1, 2))
        for index in range(len(self.views) - 1, 0, -1):
            d_z = self._through_norm(index - 1, self._through_convolution(index, d_z))
        self._through_convolution(0, d_z)

    def _through_convolution(self, index: int, d_z: Array) -> Array:
        matmul, layer, x = self.steps.matmul, self.layout.layers[index], self.inputs[index]
        weights, patches = self.views[index].weights, self.buffers[index].patches
        d_rows = d_z.reshape(-1, weights.shape[1])
        rows = (x if patches is None else patches).reshape(-1, len(weights))
        matmul(rows.T, d_rows, self.d_views[index].weights)
        if index == 0:
            return None
        d_x = self._scratch(0, x.shape)  # after a residual layer, it already holds the output's gradient
        if patches is None:
            matmul(d_rows, weights.T, d_x.reshape(rows.shape))
            return d_x
        matmul(d_rows, weights.T, rows)
        if not layer.residual:
            d_x.fill(0)
        self.steps.fold(patches, layer.window, d_x.reshape(seen_shape(x.shape, layer.window)))
        return d_x

    def _through_norm(self, index: int, d_out: Array) -> Array:
        z, norm, own = self.buffers[index].z, self.norms[index], self.d_views[index]
        d_z, mean = self._scratch(1, z.shape), self.moments[0, self.layout.channels(index)]
        total, weighted = self.steps.deactivate(d_out, z, norm.scale, norm.shift, norm.keep, d_z)
        own.bias[...], own.gain[...] = total, (weighted - mean * total) * norm.inverse_deviation
        per_value = norm.scale * (z.shape[3] / z.size)
        z_factor = -per_value * own.gain * norm.inverse_deviation
        self.steps.mix(d_z, z, norm.scale, z_factor, -per_value * total - z_factor * mean)
        return d_z

    def _scratch(self, which: int, shape: tuple[int, ...]) -> Array:
        return self.scratch[which, : math.prod(shape)].reshape(shape)
