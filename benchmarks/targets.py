"""Three costs that users meet: python benchmarks/targets.py. It needs the inputs of sweep.py.

Page files to ALTO against reading their cut lines; the Python API line by line against a batch; and the first run.
"""

import os
import tempfile
import time

from measuring import CACHE, HMMOCR, ROOT, SHARED, median_s, run, use_one_core

CORES = os.sched_getaffinity(0)
use_one_core()
import numpy as np

import hmmocr
from hmmocr.image.loading import load_grey
from hmmocr.page_lines import LineFinder
from hmmocr.progress import muted

SWEEP = CACHE / "sweep"
MODELS = {"gmm": SWEEP / "gmm", "cnn": SWEEP / "cnn", "shipped": None}


def to_alto(data, model):
    def whole():
        with tempfile.TemporaryDirectory() as out:
            hmmocr.run("recognize", data, out, model=model, format="alto", jobs=1)

    pages = hmmocr.read(data)
    lines = [cut.grey for page in pages for cut in LineFinder().cut(page).cuts if cut]
    reading = median_s(lambda: hmmocr.recognize(lines, model, kind="line", jobs=1), 1)
    return (median_s(whole, 1) - median_s(lambda: list(map(load_grey, pages)), 1)) / reading


def line_by_line(function, items, model, **options):
    """The least of five turns each, in alternation."""
    times = np.empty((5, 2))
    for row in times:
        for column, batches in enumerate(([[own] for own in items], [items])):
            start = time.process_time()
            for batch in batches:
                function(batch, model, **options)
            row[column] = time.process_time() - start
    return times[:, 0].min() / times[:, 1].min()


with muted():
    for name, model in MODELS.items():
        sets = "peraire/test", "samples/transkribus", "samples/two-columns"
        print(f"to ALTO, {name}:", *(f"{own} {to_alto(SHARED / 'data' / own, model):.2f}" for own in sets), flush=True)
    pages = hmmocr.read(SWEEP / "usual/lines.tsv")
    files, arrays = [own.file for own in pages], list(map(load_grey, pages))
    for name, model in MODELS.items():
        ratios = {
            "files": line_by_line(hmmocr.recognize, files, model),
            "arrays": line_by_line(hmmocr.recognize, arrays, model),
            "with an LM": line_by_line(hmmocr.recognize, arrays, model, lm=SWEEP / "words.arpa"),
            "align": line_by_line(hmmocr.align, pages, model),
        }
        print(f"line by line, {name}:", *(f"{key} {own:.2f}" for key, own in ratios.items()), flush=True)
os.sched_setaffinity(0, CORES)
with tempfile.TemporaryDirectory() as folder:
    for arguments in (
        ["recognize", ROOT / "examples/page.jpg"],
        ["index", ROOT / "examples/page.jpg", "-o", f"{folder}/index"],
        ["train", SWEEP / "usual/lines.tsv", "-o", f"{folder}/model", "--passes", 1],
    ):
        os.environ["NUMBA_CACHE_DIR"], seconds = f"{folder}/cache-{arguments[0]}", []
        for _ in range(2):
            seconds.append(run(HMMOCR, *arguments).wall_s)
            for name in {"index", "model"} & set(os.listdir(folder)):
                os.remove(f"{folder}/{name}")
        pace_ms = 1000 * median_s(lambda: sum(own * own for own in range(10**6)))  # a shared machine's pace drifts
        longer = f"{seconds[0] - seconds[1]:.1f} s longer than the second"
        print(f"the first {arguments[0]} takes {longer}, and a Python loop {pace_ms:.0f} ms", flush=True)
