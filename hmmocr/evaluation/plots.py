"""Plots, as SVG."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hmmocr.evaluation.comparison import Comparison

# Text stays text, for the browser's fonts to draw, and the same plot gives the same file.
STYLE: Any = {
    "svg.fonttype": "none", "svg.hashsalt": "hmmocr", "text.parse_math": False, "font.size": 10,
    "axes.spines.top": False, "axes.spines.right": False, "axes.grid": True, "grid.alpha": 0.25, "axes.axisbelow": True,
}  # fmt: skip
RUBRIC = "#a3301f"


@rc_context(STYLE)
def rates_plot(comparison: Comparison) -> bytes:
    figure = Figure((8, 1 + 0.35 * len(comparison.systems)), layout="constrained")
    for axes, rate in zip(figure.subplots(1, 2, sharey=True), ("cer", "wer"), strict=True):
        value, low, high, _ = np.transpose([comparison.interval(own, rate) for own in comparison.systems])
        axes.errorbar(value, range(len(value)), xerr=[value - low, high - value], fmt="o", color=RUBRIC, capsize=3)
        axes.set_yticks(range(len(value)), [name[-40:] for name in comparison.names])
        axes.set(xlabel=f"{rate.upper()}, %", xlim=(0, None), ylim=(len(value) - 0.5, -0.5))
    return _svg(figure)


@rc_context(STYLE)
def curves_plot(curves: Mapping[str, Sequence[Sequence[float]]], *, marker: str = "", **labels: object) -> bytes:
    """Each curve is its x and its y. `labels` are properties of the axes."""
    figure = Figure((7, 4), layout="constrained")
    axes: Axes = figure.subplots()
    lines = [axes.plot(x, y, marker=marker)[0] for x, y in curves.values()]
    axes.set(**labels)
    axes.legend(lines, [name[-40:] for name in curves], frameon=False)
    return _svg(figure)


def _svg(figure: Figure) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support|constrained_layout")
        figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return content.getvalue()
