"""Segmenting pages on one core, beside `kraken segment -bl`, and beside cutting and reading their lines.

python benchmarks/versus_kraken.py KRAKEN_BIN. It needs the Peraire model of pages.py. Start-up is left out on both
sides: kraken's is taken as what one page costs beyond its share of several.
"""

import sys
import tempfile
from pathlib import Path

from measuring import CACHE, SHARED, median_s, run, use_one_core

use_one_core()
from line_matching import bare

import hmmocr
from hmmocr.page_lines import LineFinder

SETS = "peraire/test", "samples/two-columns", "samples/transkribus", "saintgall/ground_truth/line_location"


def kraken_s(images, folder):
    pairs = [part for number, image in enumerate(images) for part in ("-i", image, Path(folder, f"{number}.xml"))]
    return run(Path(sys.argv[1], "kraken"), "-d", "cpu", "-a", *pairs, "segment", "-bl").cpu_s


def ours_ms(pages, model):
    """Segmenting and cutting both include decoding the image."""
    lines = [cut.grey for page in pages for cut in LineFinder().cut(page).cuts if cut]
    tasks = (
        lambda: hmmocr.segment(list(map(bare, pages)), jobs=1),
        lambda: [LineFinder().cut(page) for page in pages],
        lambda: hmmocr.recognize(lines, model, kind="line", jobs=1),
    )
    return [1000 * median_s(task, 3) / len(pages) for task in tasks]


model, times = hmmocr.load(CACHE / "peraire-cnn.hmmocr"), {}
print("| pages | segmenting, ms | cutting | reading the lines |")
for name in SETS:
    times[name] = ours_ms(hmmocr.read(SHARED / "data" / name), model)
    print(f"| {name} |", *(f"{own:.0f} |" for own in times[name]), flush=True)
with tempfile.TemporaryDirectory() as scratch:
    scans = [page.image for page in hmmocr.read(SHARED / "data" / SETS[0])]
    first, again = kraken_s(scans[:1], scratch), kraken_s([scans[0], *scans], scratch)
print(f"kraken on {SETS[0]}: {1000 * (again - first) / len(scans):.0f} ms a page")
