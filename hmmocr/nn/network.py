"""A trained network, with batch norm folded into its weights, and its forward pass."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmmocr.nn.geometry import POINTWISE, Window, patches_shape, reach_columns, seen_shape
from hmmocr.nn.steps import Array, Steps
from hmmocr.nn.winograd import LEAST_OUTPUTS, convolve_line, mixed_weights

PIECE_COLUMNS = 1024  # a longer line is cut into overlapping pieces, which bounds the memory
DEVICE_BATCH_COLUMNS = 32_768


class Layer(NamedTuple):
    window: Window
    residual: bool
    weights: np.ndarray
    """[window columns × window rows × input channels, output channels]"""
    bias: np.ndarray


class Network(NamedTuple):
    layers: tuple[Layer, ...]
    """Each ends in a ReLU."""
    head: Layer | None
    """Linear. Without one, the output is the last layer's features."""

    def summary(self) -> dict[str, int]:
        layers = [layer for layer in (*self.layers, self.head) if layer]
        return {"layers": len(layers), "weights": sum(layer.weights.size + layer.bias.size for layer in layers)}


class _Piece(NamedTuple):
    line: int
    ink: np.ndarray
    kept: slice
    """The outputs that the cuts did not touch."""


class Runner:
    """A network on a device. A line's output does not depend on the lines that come with it."""

    def __init__(self, network: Network, steps: Steps) -> None:
        def moved(layer: Layer) -> Layer:
            return layer._replace(weights=steps.xp.asarray(layer.weights), bias=steps.xp.asarray(layer.bias))

        self.steps = steps
        self.layers, self.head = [moved(layer) for layer in network.layers], network.head and moved(network.head)
        self.ones = [steps.xp.ones_like(layer.bias) for layer in self.layers]
        self.mixed = [mixed_weights(own.window, own.weights) if steps.xp is np else None for own in network.layers]
        reach, self.stride = reach_columns([layer.window for layer in network.layers])
        self.overlap = math.ceil(reach / self.stride) * self.stride
        # A CPU is fastest on what fits its cache, and a GPU on as much as it can get.
        self.batch_columns = 0 if steps.xp is np else DEVICE_BATCH_COLUMNS

    def __call__(self, inks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Float32 [frames, outputs] for each [rows, columns]: uint8 ink, or float32 features."""
        pieces = [piece for line, ink in enumerate(inks) for piece in self._pieces(line, ink)]
        outputs: dict[int, np.ndarray] = {}
        waiting = sorted(range(len(pieces)), key=lambda index: -pieces[index].ink.shape[1])
        while waiting:
            size = max(1, self.batch_columns // pieces[waiting[0]].ink.shape[1])
            batch, waiting = waiting[:size], waiting[size:]
            outputs.update(zip(batch, self._forward([pieces[index].ink for index in batch]), strict=True))
        parts: list[list[np.ndarray]] = [[] for _ in inks]
        for index, piece in enumerate(pieces):
            parts[piece.line].append(outputs[index][piece.kept])
        return [own[0] if len(own) == 1 else np.concatenate(own) for own in parts]

    def _pieces(self, line: int, ink: np.ndarray) -> Iterator[_Piece]:
        n_columns = ink.shape[1] // self.stride * self.stride
        for start in range(0, n_columns, PIECE_COLUMNS):
            left, end = max(0, start - self.overlap), min(n_columns, start + PIECE_COLUMNS)
            kept = slice((start - left) // self.stride, (end - left) // self.stride)
            yield _Piece(line, ink[:, left : min(n_columns, end + self.overlap)], kept)

    def _forward(self, inks: Sequence[np.ndarray]) -> np.ndarray:
        xp, widths = self.steps.xp, [ink.shape[1] for ink in inks]
        padded = np.zeros((len(inks), len(inks[0]), max(widths), 1), inks[0].dtype)
        for row, ink in zip(padded, inks, strict=True):
            row[:, : ink.shape[1], 0] = ink
        x = xp.asarray(padded).transpose(0, 2, 1, 3).astype("float32", order="C") / (
            255 if padded.dtype == np.uint8 else 1
        )
        inside = None  # past its end, a short line must see zeros as it would alone
        if min(widths) < max(widths):
            inside = xp.asarray(np.arange(max(widths)) < np.array(widths)[:, None])[:, :, None, None]
        for layer, ones, mixed in zip(self.layers, self.ones, self.mixed, strict=True):
            if mixed is not None and math.prod(patches_shape(x.shape, layer.window)[:3]) >= LEAST_OUTPUTS:
                z = convolve_line(self.steps, x, layer.window, mixed)
            else:
                z = convolve(self.steps, x, layer.window, layer.weights)
            x, residual = xp.empty_like(z), x if layer.residual else None
            self.steps.activate(z, ones, layer.bias, None, residual, x)
            if inside is not None:
                x *= inside[:, :: max(widths) // x.shape[1]]
        if self.head is not None:
            x = convolve(self.steps, x, POINTWISE, self.head.weights)
            x += self.head.bias
        return self.steps.to_host(x.reshape(x.shape[0], x.shape[1], -1))


def convolve(steps: Steps, x: Array, window: Window, weights: Array, patches: Array = None, out: Array = None) -> Array:
    """Unfold `x` and multiply once. `patches` and `out` are arrays to use, if the caller keeps any."""
    xp, shape = steps.xp, patches_shape(x.shape, window)
    if window == POINTWISE:
        patches = x
    else:
        patches = xp.empty(shape, dtype=x.dtype) if patches is None else patches
        steps.unfold(x.reshape(seen_shape(x.shape, window)), window, patches)
    out = xp.empty((*shape[:3], weights.shape[1]), dtype=x.dtype) if out is None else out
    steps.matmul(patches.reshape(-1, shape[3]), weights, out.reshape(-1, weights.shape[1]))
    return out
