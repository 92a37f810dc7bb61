"""What a large word n-gram costs to estimate, to load and to search with. Run accuracy.py and english.py first.

python benchmarks/versus_kenlm.py, with the kenlm extra.
"""

import logging
import os
import tempfile
import time
from pathlib import Path

from measuring import CACHE, HMMOCR, manifest, median_s, run, score, use_one_core

use_one_core()
import kenlm
import numpy as np

import hmmocr
from hmmocr.image.loading import load_grey
from hmmocr.image.normalization import find_writing
from hmmocr.reading import read_writings


def measure_estimation(work):
    lines = (CACHE / "ten-million.txt").read_text(encoding="utf-8").splitlines(keepends=True)
    (work / "tenth.txt").write_text("".join(lines[::10]), encoding="utf-8")
    for unit in "words", "characters":
        small, large = (
            run(HMMOCR, "lm", text, "--unit", unit, "-o", work / "lm.arpa")
            for text in (work / "tenth.txt", CACHE / "ten-million.txt")
        )
        print(f"{unit}: {large.cpu_s:.1f} s, {large.peak_mb:.0f} MB; {large.cpu_s / small.cpu_s:.1f}× a tenth of it")


def measure_loading(model, arpa):
    def load():
        return model.with_lm(arpa).grammar

    quiet, start = kenlm.Config(), time.process_time()
    quiet.show_progress, quiet.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    load()
    first_s = time.process_time() - start
    ours, theirs = median_s(load), median_s(lambda: kenlm.Model(str(arpa), quiet))
    print(f"loading: {first_s:.1f} s, then {ours:.2f} s; kenlm {theirs:.2f} s")


def measure_search(model, arpa):
    test = manifest("iam", "test")
    writings = [find_writing(load_grey(page), model.settings.normalize) for page in hmmocr.read(test)]
    scores = [own.scores for writing in writings for own in read_writings(model, model.scorer("cpu"), [writing])]
    models = {"characters": model.with_weights(unlisted_share=1), "words": model.with_lm(arpa)}

    def search_s(own):
        return median_s(lambda: [own.search(line) for line in scores], 1)

    seconds = np.median([list(map(search_s, models.values())) for _ in range(7)], 0)  # in turn, since the pace drifts
    for (name, own), ms in zip(models.items(), 1000 * seconds / len(scores), strict=True):
        print(f"search with {name}: {ms:.2f} ms a line; CER | WER: {score(test, hmmocr.recognize(test, own))}")


logging.disable(logging.WARNING)
with tempfile.TemporaryDirectory() as folder:
    os.environ["XDG_CACHE_HOME"] = folder
    iam, path = hmmocr.load(CACHE / "iam-cnn.hmmocr"), Path(folder, "words.arpa")
    measure_estimation(Path(folder))
    print("n-grams:", hmmocr.estimate_lm(CACHE / "english.txt", path, unit="words", max_tokens=50_000).ngrams)
    measure_loading(iam, path)
    measure_search(iam, path)
