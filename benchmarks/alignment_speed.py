"""Exact alignment beside Kaldi and hmmlearn, and what an edition costs, in one run on one core.

python benchmarks/alignment_speed.py KALDI/bin. It needs the models of accuracy.py.
"""

import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from measuring import CACHE, HMMOCR, ROOT, SHARED, manifest, median_s, run, use_one_core

use_one_core()
import numpy as np
from hmmlearn.hmm import GaussianHMM

import hmmocr
from hmmocr import exchange
from hmmocr.alignment.forcing import BEAM, Forcer
from hmmocr.emissions.mixtures import Mixture, Mixtures
from hmmocr.hmm.topology import chain_graph
from hmmocr.hmm.trellis import viterbi


def ready_features(model):
    pages = hmmocr.read(manifest("washington1", "train"))
    return [(exchange.frames(model, own)[:-1].astype(np.float32), model.script.tokens(own.text)) for own in pages]


def versus_kaldi(model, lines, work):
    """Both align the training lines, from features to the frames of each letter."""
    recipe = ROOT / "benchmarks/peers/kaldi_gmm.py", SHARED / "data/washington", sys.argv[1], work
    kaldi = run(sys.executable, *recipe, "--scales", 0.07, "--beams", 8).output
    kaldi_ms = sum(map(float, re.findall(r"(?:transcript graphs|alignment, beam 10): ([\d.]+) ms", kaldi)))
    forcer, scores = Forcer(model), model.emissions.mixtures.scores
    seconds = median_s(lambda: [forcer.force(forcer.relative(scores(frames)), text) for frames, text in lines])
    our_ms = 1000 * seconds / len(lines)
    print(f"Kaldi {kaldi_ms:.2f} ms a line, hmmocr {our_ms:.2f}: {kaldi_ms / our_ms:.1f}×", flush=True)


def versus_hmmlearn(model, lines):
    """With the heaviest Gaussian of each state. Building the models is timed on our side only."""
    mixtures = map(model.emissions.mixtures.of_state, range(model.topology.n_states))
    single = Mixtures.join(
        [Mixture(np.ones(1), *(part[[own.weights.argmax()]] for part in own[1:])) for own in mixtures]
    )
    model, peers = replace(model, emissions=replace(model.emissions, mixtures=single)), []
    for frames, tokens in lines:
        full = exchange.to_hmmlearn(model, "".join(tokens))
        peer = GaussianHMM(full.n_components, covariance_type="diag")
        peer.startprob_, peer.transmat_, peer.means_ = full.startprob_, full.transmat_, full.means_[:, 0]
        peer.covars_ = full.covars_[:, 0]
        peers.append((peer, np.pad(frames.astype(float), ((0, 1), (0, 0)), constant_values=exchange.END_MARKER)))

    def path(frames, tokens):
        graph, used = chain_graph(model.topology, model.units.of(tokens)).compacted()
        return viterbi(graph, single.scores(frames, used), beam=BEAM * model.weights.lm_weight).states

    def ours():
        return [path(*line) for line in lines]

    def theirs():
        return [peer.decode(frames)[1][:-1] for peer, frames in peers]

    agreement = np.mean(np.concatenate(ours()) == np.concatenate(theirs()))
    peer_ms, our_ms = (1000 * median_s(own, 9) / len(lines) for own in (theirs, ours))
    print(f"hmmlearn {peer_ms:.1f} ms a line, hmmocr {our_ms:.2f}: {peer_ms / our_ms:.0f}×, {agreement:.2%} alike")


def edition_costs(work):
    """Whole commands, against one text: that of the whole book."""
    model, text = CACHE / "saintgall-cnn.hmmocr", work / "book.txt"
    text.write_text(" ".join(path.read_text() for path in sorted((SHARED / "data/saintgall/edition").iterdir())))
    lines = [own for split in ("train", "valid", "test") for own in hmmocr.read(manifest("saintgall", split))]
    groups = sorted({own.group for own in lines})
    for n_pages in len(groups) // 10, len(groups):
        rows = [f"{own.image}\t{own.group}" for group in groups[:n_pages] for own in lines if own.group == group]
        (data := work / "lines.tsv").write_text("\n".join(["image\tgroup", *rows]))
        read, aligned = (
            run(HMMOCR, *own, data, "-m", model, "-j1") for own in (["recognize"], ["align", "--text", text])
        )
        print(f"{n_pages} pages: read {read.cpu_s:.1f} s, aligned {aligned.cpu_s:.1f} s in {aligned.peak_mb:.0f} MB")


with tempfile.TemporaryDirectory() as scratch:
    gmm = hmmocr.load(CACHE / "washington1-gmm.hmmocr")
    features = ready_features(gmm)
    versus_hmmlearn(gmm, features[:30])
    edition_costs(Path(scratch))
    versus_kaldi(gmm, features, scratch)
