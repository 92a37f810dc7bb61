"""The shapes of layers. Activations are [lines, columns, rows, channels]."""

from collections.abc import Sequence
from typing import NamedTuple


class Window(NamedTuple):
    """What a convolution looks at. It is centred, and sees zeros past the edges."""

    columns: int = 1
    rows: int = 1
    column_stride: int = 1
    row_stride: int = 1
    dilation: int = 1
    """Of the columns."""


class LayerShape(NamedTuple):
    """Convolution, batch norm, ReLU, dropout and, if `residual`, the input added.

    A layer whose window has one row takes all rows of its input as channels.
    """

    window: Window
    channels: int
    residual: bool = False
    dropout: bool = False


POINTWISE = Window()


def line_reader(channels: Sequence[int], hidden: int, dilations: Sequence[int]) -> tuple[LayerShape, ...]:
    """Four 2-D layers that halve the width and take 40 rows to 5, then residual layers along the line."""
    windows = Window(6, 6, 2, 2), Window(3, 3, 1, 2), Window(3, 3), Window(3, 3, 1, 2)
    return (
        *(LayerShape(window, count) for window, count in zip(windows, channels, strict=True)),
        LayerShape(POINTWISE, hidden, dropout=True),
        *(LayerShape(Window(3, dilation=step), hidden, residual=True, dropout=True) for step in dilations),
    )


def perceptron(n_frames: int, hidden: Sequence[int]) -> tuple[LayerShape, ...]:
    """On the features of so many frames."""
    windows = Window(n_frames), *[POINTWISE] * (len(hidden) - 1)
    return tuple(LayerShape(window, count, dropout=True) for window, count in zip(windows, hidden, strict=True))


def seen_shape(shape: Sequence[int], window: Window) -> tuple[int, ...]:
    """An input's shape as a layer with this window sees it."""
    n_lines, n_columns, n_rows, n_channels = shape
    return (n_lines, n_columns, 1, n_rows * n_channels) if window.rows == 1 else tuple(shape)


def patches_shape(shape: Sequence[int], window: Window) -> tuple[int, ...]:
    """[lines, columns, rows, inputs to each output] of a convolution over an input of this shape."""
    n_lines, n_columns, n_rows, n_channels = seen_shape(shape, window)
    size = window.columns * window.rows * n_channels
    return n_lines, n_columns // window.column_stride, n_rows // window.row_stride, size


def reach_columns(windows: Sequence[Window]) -> tuple[int, int]:
    """How many input columns an output sees to either side, at most, and how many lie between outputs."""
    reach, stride = 0, 1
    for window in windows:
        reach += stride * window.dilation * (window.columns // 2)
        stride *= window.column_stride
    return reach, stride
