"""The shipped model as it is, and what training makes of it: python benchmarks/shipped.py [CASE...]

The cases are plain, washington, thirty, peraire, edition, adapt and pages. Models are kept in .cache.
"""

import json
import logging
import re
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from confidences import confidence_figures
from measuring import CACHE, ROOT, SHARED, manifest, score

import hmmocr

DATA = SHARED / "data"
logging.getLogger("hmmocr").setLevel(logging.ERROR)


def trained(name, data, **options):
    if not (path := CACHE / f"{name}-tuned.hmmocr").exists():
        started = time.process_time()
        hmmocr.train(data, path, jobs=1, **options)
        path.with_suffix(".json").write_text(json.dumps({"cpu_s": time.process_time() - started}))
    print(f"{name}: {json.loads(path.with_suffix('.json').read_text())['cpu_s']:.0f} CPU s", end=", ")
    return hmmocr.load(path)


def report(test, model=None):
    """CER and WER, the words' calibration error and AUROC, and the CPU time a line."""
    pages, started = hmmocr.read(test), time.process_time()
    readings = hmmocr.recognize(pages, model, jobs=1)
    ms = 1000 * (time.process_time() - started) / sum(len(page.lines) for page in pages)
    print(
        f"{'/'.join(test.parts[-2:])} | {score(test, readings)} | {confidence_figures(pages, readings)} | {ms:.0f} ms",
        flush=True,
    )


def bare(data):
    return [
        replace(page, lines=tuple(own.with_reading(hmmocr.Line()) for own in page.lines)) for page in hmmocr.read(data)
    ]


def plain():
    held_out = ROOT / ".cache/latin/held-out.tsv"
    for test in (
        held_out,
        DATA / "peraire/test",
        *(manifest(own, "test") for own in ("iam", "washington1", "saintgall")),
    ):
        report(test)


def washington():
    for corpus in (f"washington{fold}" for fold in range(1, 5)):
        report(manifest(corpus, "test"), trained(corpus, manifest(corpus, "train"), valid=manifest(corpus, "valid")))


def thirty():
    report(
        manifest("washington1", "test"), model := trained("thirty", hmmocr.read(manifest("washington1", "train"))[:30])
    )
    return model


def peraire():
    report(DATA / "peraire/test", trained("peraire", DATA / "peraire/train"))


def edition():
    report(
        manifest("saintgall", "test"),
        trained("edition", bare(manifest("saintgall", "train")), text=DATA / "saintgall/edition"),
    )


def adapt():
    report(DATA / "peraire/test", trained("adapt", bare(DATA / "peraire/train"), adapt=True))


def pages():
    """Fold 1's test pages, bare. A hit is right if it lies on a word image of that text."""
    texts, truths = {own.stem: own.text for own in hmmocr.read(DATA / "washington/words-cv1-test.tsv")}, {}
    for name in sorted({own[:3] for own in texts}):
        (page,) = hmmocr.read(DATA / f"washington-pages/locations/{name}.svg")
        truths[name] = [(texts.get(own.id, ""), page.box_of(own)) for own in page.lines]
    scans = [path for path in sorted((DATA / "washington-pages/images").iterdir()) if path.stem in truths]
    keywords = sorted({own.strip(".,:") for own in (DATA / "washington/cv1-keywords.txt").read_text().split()})
    for name, model in ("shipped", None), ("after 30 lines", thirty()):
        with tempfile.TemporaryDirectory() as folder:
            hmmocr.index(scans, Path(folder, "index"), model=model)
            hits = hmmocr.spot(Path(folder, "index"), keywords, top=0, on_error=print)
        precisions, marks = [], []
        for keyword in keywords:
            left = {
                (page, box)
                for page, words in truths.items()
                for text, box in words
                if keyword in re.split(r"[^\w&]", text)
            }
            n_relevant, are_right = len(left), []
            for hit in (own for own in hits if own.query == keyword and own.rest is None):
                x, y = (hit.box.x0 + hit.box.x1) / 2, (hit.box.y0 + hit.box.y1) / 2
                under = {
                    (page, b)
                    for page, b in left
                    if page == Path(hit.image).stem and b.x0 < x < b.x1 and b.y0 < y < b.y1
                }
                left -= under
                are_right.append(bool(under))
                marks.append((hit.score, bool(under)))
            if n_relevant:
                precisions.append(
                    np.sum(are_right * np.cumsum(are_right) / np.arange(1, len(are_right) + 1)) / n_relevant
                )
        scores, are_right = np.transpose([own for own in marks if own[0] >= 0.01])
        error = np.abs(np.bincount((10 * scores).astype(int).clip(max=9), scores - are_right)).sum() / len(scores)
        print(
            f"{name}: mAP {100 * np.mean(precisions):.1f} of {len(precisions)} keywords, calibration error {error:.3f}"
        )


CASES = {own.__name__: own for own in (plain, washington, thirty, peraire, edition, adapt, pages)}
for case in sys.argv[1:] or CASES:
    CASES[case]()
