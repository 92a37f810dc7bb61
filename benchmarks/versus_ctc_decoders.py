"""Decoding the CTC baseline's posteriors with one word 3-gram, beside pyctcdecode and flashlight-text.

Run baselines/ctc.py and english.py first, and this in the baselines' environment, with kenlm and both decoders.
Each decoder's weights are tuned on the validation lines. Times are from matrices in memory to text, on one core.
"""

import logging
from itertools import product

from measuring import CACHE, manifest, median_s, use_one_core

use_one_core()
import numpy as np
import torch
from flashlight.lib.text import decoder as flashlight
from flashlight.lib.text.decoder.kenlm import KenLM
from flashlight.lib.text.dictionary import Dictionary
from pyctcdecode import build_ctcdecoder

import hmmocr
from hmmocr.evaluation.error_rates import error_rates
from hmmocr.hmm.topology import chain_graph
from hmmocr.hmm.trellis import forward_backward
from hmmocr.lm.arpa import read_arpa, write_arpa
from hmmocr.lm.kneser_ney import estimate
from hmmocr.search.paths import best_path, text_of

logging.disable(logging.WARNING)
ARPA, OUTSIDE_LINES, TUNING_STRIDE = CACHE / "ctc-words.arpa", 40_000, 3
FILES = {split: max((CACHE / "ctc").glob(f"{split}-*.npz")) for split in ("valid", "test")}
PAGES = {split: hmmocr.read(manifest("washington1", split)) for split in FILES}
PAGES["valid"] = PAGES["valid"][::TUNING_STRIDE]
SYMBOLS = np.load(FILES["test"])["symbols"].tolist()
MATRICES = {split: [np.load(FILES[split])[page.stem] for page in PAGES[split]] for split in FILES}


def make_lm():
    """Of words between spaces, marks included, which is what the peers look up."""
    outside = (CACHE / "english.txt").read_text().splitlines()[::7][:OUTSIDE_LINES]
    lines = [page.text for page in hmmocr.read(manifest("washington1", "train"))] * 20 + outside
    write_arpa(estimate((line.split() for line in lines if set(line) <= set(SYMBOLS)), order=3), ARPA)


def ours():
    models = {split: hmmocr.load(file).with_lm(ARPA) for split, file in FILES.items()}
    scores = {split: [models[split].emissions.of_line(own, own.lines[0]) for own in PAGES[split]] for split in FILES}
    for weight, bonus in product((0.3, 0.45, 0.6), (0, 0.75, 1.5)):
        model = models["test"].with_weights(lm_weight=weight, bonus=bonus)
        yield (
            (weight, bonus),
            lambda split, model=model: [text_of(own, best_path(own)) for own in map(model.search, scores[split])],
        )


def by_pyctcdecode():
    decoder = build_ctcdecoder(["", *SYMBOLS[1:]], str(ARPA))
    for alpha, beta, unknown in product((0.2, 0.4), (0.0, 1.5), (-10.0, -2.0)):

        def decode(split, weights=(alpha, beta, unknown)):
            decoder.reset_params(*weights)
            return [decoder.decode(own) for own in MATRICES[split]]

        yield (alpha, beta, unknown), decode


def by_flashlight():
    """Its lexicon decoder, with torchaudio's default beams."""
    words, space = [*read_arpa(ARPA).tokens, "<unk>"], SYMBOLS.index(" ")
    lm, trie = KenLM(str(ARPA), Dictionary(words)), flashlight.Trie(len(SYMBOLS), space)
    for number, word in enumerate(words[:-1]):
        trie.insert([*map(SYMBOLS.index, word), space], number, lm.score(lm.start(False), number)[1])
    trie.smear(flashlight.SmearingMode.MAX)
    last = np.where(np.arange(len(SYMBOLS)) == space, 0, -20).astype(np.float32)  # so that the last word ends
    for weight, word_score in product((0.5, 1, 2), (-1, 1)):
        options = flashlight.LexiconDecoderOptions(
            50, len(SYMBOLS), 50, weight, word_score, -np.inf, 0, False, flashlight.CriterionType.CTC
        )
        decoder = flashlight.LexiconDecoder(options, trie, lm, space, 0, len(words) - 1, [], False)

        def decode(split, decoder=decoder):
            ended = (np.vstack([own, last]) for own in MATRICES[split])
            best = [decoder.decode(own.ctypes.data, *own.shape)[0] for own in ended]
            return [" ".join(words[word] for word in own.words if word >= 0) for own in best]

        yield (weight, word_score), decode


def rates(split, decode):
    return error_rates(zip((page.text for page in PAGES[split]), decode(split), strict=True))


def likelihood_gap():
    model, gaps = hmmocr.load(FILES["test"]), []
    for page, matrix in zip(PAGES["test"], MATRICES["test"], strict=True):
        if set(page.text) <= set(SYMBOLS):
            graph = chain_graph(model.topology, np.pad(model.units.of(page.text), 1))
            labels = torch.tensor([SYMBOLS.index(own) for own in page.text])
            loss = torch.nn.functional.ctc_loss(
                torch.from_numpy(matrix).double(), labels, [len(matrix)], [len(labels)], reduction="sum"
            )
            gaps.append(
                abs(forward_backward(graph, model.emissions.of_line(page, page.lines[0])).log_likelihood + loss.item())
            )
    return f"The log likelihoods of {len(gaps)} transcripts differ from PyTorch's by at most {max(gaps):.1e}."


make_lm()
print(likelihood_gap(), "| decoder | weights | CER | WER | ms a line |", sep="\n")
for name, candidates in ("hmmocr", ours), ("pyctcdecode", by_pyctcdecode), ("flashlight-text", by_flashlight):
    weights, decode = min(candidates(), key=lambda own: rates("valid", own[1]).wer)
    tested, ms = rates("test", decode), 1000 * median_s(lambda: decode("test"), 1) / len(PAGES["test"])  # noqa: B023
    print(f"| {name} | {weights} | {tested.cer:.2f} | {tested.wer:.2f} | {ms:.2f} |", flush=True)
