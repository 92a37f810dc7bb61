"""A network in training keeps all its numbers in flat arrays, so that sums and updates are single steps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmocr.nn.geometry import POINTWISE, LayerShape, patches_shape
from hmmocr.nn.network import Layer, Network
from hmmocr.nn.steps import Array

NORM_EPSILON = 1e-5


class LayerViews(NamedTuple):
    weights: Array
    gain: Array
    """Of batch norm. The head's is unused."""
    bias: Array


class Layout:
    """Where each layer's numbers lie in a flat array: all weights first, then the gains, then the biases."""

    def __init__(self, layers: Sequence[LayerShape], *, n_rows: int, n_outputs: int) -> None:
        self.layers, self.n_rows = (*layers, LayerShape(POINTWISE, n_outputs)), n_rows
        self.shapes: list[tuple[int, int]] = []
        for layer in self.layers:
            n_channels = self.shapes[-1][1] if self.shapes else 1
            _, _, n_rows, n_inputs = patches_shape((1, 1, n_rows, n_channels), layer.window)
            self.shapes.append((n_inputs, layer.channels))
        self.first_weight = np.cumsum([0, *map(math.prod, self.shapes)]).tolist()
        self.first_channel = np.cumsum([0, *(layer.channels for layer in self.layers)]).tolist()
        self.n_weights, self.n_channels = self.first_weight[-1], self.first_channel[-1]
        self.size = self.n_weights + 2 * self.n_channels

    def channels(self, layer: int) -> slice:
        return slice(self.first_channel[layer], self.first_channel[layer + 1])

    def views(self, flat: Array) -> list[LayerViews]:
        gains, biases = flat[self.n_weights :].reshape(2, -1)
        return [
            LayerViews(
                flat[self.first_weight[index] : self.first_weight[index + 1]].reshape(shape),
                gains[self.channels(index)],
                biases[self.channels(index)],
            )
            for index, shape in enumerate(self.shapes)
        ]

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        flat = np.zeros(self.size, np.float32)
        for layer, own in zip(self.layers, self.views(flat), strict=True):
            own.weights[:] = rng.normal(0, len(own.weights) ** -0.5, own.weights.shape)
            own.gain[:] = 0.5 if layer.residual else 1
        return flat

    def folded(self, flat: np.ndarray, moments: np.ndarray) -> Network:
        """The network for reading, given each channel's mean and variance as [2, n_channels]."""
        *hidden, head = self.views(flat)
        layers = []
        for index, (shape, own) in enumerate(zip(self.layers, hidden, strict=False)):
            mean, variance = moments[:, self.channels(index)]
            scale = own.gain / np.sqrt(variance + NORM_EPSILON)
            layers.append(Layer(shape.window, shape.residual, own.weights * scale, own.bias - mean * scale))
        return Network(tuple(layers), Layer(POINTWISE, False, head.weights.copy(), head.bias.copy()))
