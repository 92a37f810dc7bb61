"""From a network for reading back to one that can be trained."""

import numpy as np

from hmmocr.nn.devices import CPU
from hmmocr.nn.network import Network, convolve
from hmmocr.nn.parameters import NORM_EPSILON, Layout

WEIGHT_SIZE = 0.1  # batch norm undoes any scale, so this only says how far a step of AdamW moves a layer


def unfolded(network: Network, layout: Layout, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parameters and moments that `Layout.folded` turns into this network.

    Batch norm gets the moments of `sample[lines, columns, rows]`, so that training on its like starts from there.
    """
    flat, moments, x = np.zeros(layout.size, np.float32), np.ones((2, layout.n_channels), np.float32), sample[..., None]
    *hidden, head = layout.views(flat)
    for index, (layer, own) in enumerate(zip(network.layers, hidden, strict=True)):
        scale = WEIGHT_SIZE / np.sqrt(np.mean(layer.weights**2, axis=0)).clip(1e-6)
        z = convolve(CPU, x, layer.window, layer.weights)
        mean, variance = z.mean((0, 1, 2), np.float64), z.var((0, 1, 2), np.float64)
        own.weights[:], moments[:, layout.channels(index)] = layer.weights * scale, (mean * scale, variance * scale**2)
        own.gain[:], own.bias[:] = np.sqrt(variance * scale**2 + NORM_EPSILON) / scale, layer.bias + mean
        x = np.maximum(z + layer.bias, 0) + (x if layer.residual else 0)
    assert network.head is not None
    head.weights[:], head.gain[:], head.bias[:] = network.head.weights, 1, network.head.bias
    return flat, moments
