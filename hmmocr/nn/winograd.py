"""A convolution three columns wide in half the multiplications, for reading on a CPU.

It is F(4, 3) of Lavin and Gray, "Fast algorithms for convolutional neural networks" (2016), along the columns: a tile
of four outputs is a mix of six products, each of a mix of six inputs with a mix of the three weights.
"""

import numpy as np

from hmmocr.kernels import finite_kernel, inlined
from hmmocr.nn.geometry import Window, patches_shape, seen_shape
from hmmocr.nn.steps import Steps

INPUT_MIX = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ],
    np.float32,
)
WEIGHT_MIX = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
OUTPUT_MIX = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]], np.float32)
LEAST_OUTPUTS = 100  # of each channel; for fewer, fetching twice the weights costs more than is saved


def mixed_weights(window: Window, weights: np.ndarray) -> np.ndarray | None:
    """None for a layer of another shape."""
    if (window.columns, window.column_stride) != (3, 1):
        return None
    return np.tensordot(WEIGHT_MIX, weights.reshape(3, -1, weights.shape[1]), 1).astype(np.float32)


def convolve_line(steps: Steps, x: np.ndarray, window: Window, mixed: np.ndarray) -> np.ndarray:
    """`x` is one line. A dilated tile takes every so many columns, and the next tiles those between."""
    _, n_columns, n_rows, n_channels = seen_shape(x.shape, window)
    n_tiles, one_column = -(-n_columns // (4 * window.dilation)) * window.dilation, window._replace(columns=1)
    patches = tiles = np.empty((6, n_tiles, n_rows, n_channels), np.float32)
    _into_tiles(x.reshape(n_columns, -1), window.dilation, INPUT_MIX, tiles.reshape(6 * n_tiles, -1))
    if window.rows > 1:
        steps.unfold(tiles, one_column, patches := np.empty(patches_shape(tiles.shape, one_column), np.float32))
    products = patches.reshape(6, -1, patches.shape[3]) @ mixed
    z = np.empty((1, n_columns, patches.shape[2], mixed.shape[2]), np.float32)
    _from_tiles(products.reshape(6 * n_tiles, -1), window.dilation, OUTPUT_MIX, z.reshape(n_columns, -1))
    return z


@finite_kernel
def _into_tiles(x: np.ndarray, dilation: int, mix: np.ndarray, tiles: np.ndarray) -> None:
    n_tiles, rows, shares = len(tiles) // 6, np.empty(6, np.uint64), np.empty(6, np.float32)
    for tile in range(n_tiles):
        first = tile // dilation * 4 * dilation + tile % dilation
        for product in range(6):
            for tap in range(6):
                column = first + (tap - 1) * dilation
                is_inside = 0 <= column < len(x)
                rows[tap], shares[tap] = column * is_inside, mix[product, tap] * is_inside
            _mix_rows(x, rows, shares, tiles[product * n_tiles + tile])


@finite_kernel
def _from_tiles(products: np.ndarray, dilation: int, mix: np.ndarray, z: np.ndarray) -> None:
    n_tiles, rows = len(products) // 6, np.empty(6, np.uint64)
    for column in range(len(z)):
        for product in range(6):
            rows[product] = product * n_tiles + column // (4 * dilation) * dilation + column % dilation
        _mix_rows(products, rows, mix[column // dilation % 4], z[column])


@inlined
def _mix_rows(source: np.ndarray, rows: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    a, b, c, d, e, f = (
        source[rows[0]],
        source[rows[1]],
        source[rows[2]],
        source[rows[3]],
        source[rows[4]],
        source[rows[5]],
    )
    of_a, of_b, of_c, of_d, of_e, of_f = shares[0], shares[1], shares[2], shares[3], shares[4], shares[5]
    for at in range(len(out)):
        out[at] = of_a * a[at] + of_b * b[at] + of_c * c[at] + of_d * d[at] + of_e * e[at] + of_f * f[at]
