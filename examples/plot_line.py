"""Plot a line with its features and its path through the HMM states: python examples/plot_line.py

It uses hmmocr's inner modules, which may change from one version to the next.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import hmmocr
from hmmocr.features.gradients import gradient_histograms
from hmmocr.hmm.topology import MARGIN_UNIT, chain_graph
from hmmocr.hmm.trellis import viterbi
from hmmocr.image.normalization import FRAME_COLUMNS
from hmmocr.image.width import WidthCues
from hmmocr.line_writing import measure_page
from hmmocr.page_lines import LineFinder

HERE, LINE = Path(__file__).parent, 1
model, tokens = hmmocr.load(), list((HERE / "page.txt").read_text().splitlines()[LINE])
writing = measure_page(model, LineFinder(), hmmocr.read(HERE / "page.jpg")[0]).found[LINE].writing
ink, _ = writing.render(model.widths.fit(WidthCues.of(writing), model.units.of(tokens)))
(scores,) = model.scorer("cpu")([ink])
units = np.pad(model.units.of(tokens), 1, constant_values=MARGIN_UNIT)
graph = chain_graph(model.topology, units)
path = viterbi(graph, scores).states
edges = np.searchsorted(path, model.topology.lengths[units].cumsum()[:-1])

figure = Figure((12, 6), layout="constrained")
above, middle, below = figure.subplots(3, sharex=True, height_ratios=[1, 1.5, 3])
shared = {"aspect": "auto", "cmap": "Greys", "extent": (0, len(scores), 0, 1)}
above.imshow(ink, **shared)
above.vlines(edges, 0, 1, "#a3301f", lw=0.5)
above.secondary_xaxis("top").set_ticks((edges[:-1] + edges[1:]) / 2, tokens)
middle.imshow(gradient_histograms(ink, FRAME_COLUMNS).T, **shared)
relative = (scores - scores.max(1, keepdims=True))[:, graph.column].T
below.imshow(relative, **shared | {"extent": (0, len(scores), 0, len(relative))}, origin="lower", vmin=-8)
below.plot(np.arange(len(path)) + 0.5, path + 0.5, "#a3301f")
above.set(ylabel="ink", yticks=[])
middle.set(ylabel="gradients", yticks=[])
below.set(ylabel="states of the text, and their scores", xlabel="frame")
figure.savefig("line.png")
