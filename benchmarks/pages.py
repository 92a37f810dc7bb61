"""Lines found on bare pages against the true ones, and Peraire read from its lines and from its bare images.

python benchmarks/pages.py. It keeps the Peraire model in .cache, as accuracy.py does its own.
"""

import json
import sys
import tempfile
from collections import Counter

from line_matching import DATA, bare, f1, ink_of, match, true_pages
from measuring import CACHE, HMMOCR, SHARED, run

import hmmocr

SETS = (
    "washington-pages",
    "saintgall/ground_truth/line_location",
    "peraire/test",
    "samples/two-columns",
    "samples/transkribus",
)


def scored(task, data, model):
    with tempfile.TemporaryDirectory() as folder:
        hmmocr.write(hmmocr.recognize(data, model), folder, format="alto")
        return json.loads(run(sys.executable, SHARED / "score.py", task, DATA / "peraire/test", folder).output)


print("| pages | F1 | strict | right | missed | extra | short lines found | out of order |")
for name in SETS:
    counts = Counter()
    for page, truths in true_pages(name):
        counts.update(match(ink_of(page), truths, hmmocr.segment(bare(page))[0].lines)[0])
    cells = (
        f"{f1(counts):.3f} | {f1(counts, strict=True):.3f} | "
        + "{right} | {missed} | {extra} | {short_right} of {short} | {out_of_order}".format_map(counts)
    )
    print(f"| {name} | {cells} |", flush=True)

model = CACHE / "peraire-cnn.hmmocr"
if not model.exists():
    print(run(HMMOCR, "train", DATA / "peraire/train", "-o", model, "--from", "scratch", "--jobs", 1)[:3])
given, images = DATA / "peraire/test", sorted((DATA / "peraire/test").glob("*.jpg"))
for title, task, data in ("given lines", "text", given), ("given lines", "pages", given), ("bare", "pages", images):
    print(title, task, scored(task, data, model))
