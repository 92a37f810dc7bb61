"""Alignment with exact texts and with editions, the lines that are exported, and finding wrong transcripts.

python benchmarks/alignment.py [valid]. It needs the CNNs of Saint Gall and Washington fold 1 from accuracy.py. With
"valid", Saint Gall's and Washington's validation lines stand in for the test lines, for tuning.
"""

import json
import logging
import random
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from measuring import CACHE, SHARED, manifest, run
from rapidfuzz.distance import Levenshtein

import hmmocr
from hmmocr.document import Box

SPLIT, DATA = (*sys.argv, "test")[1], SHARED / "data"
EDITION = DATA / "saintgall/edition"
logging.getLogger("hmmocr").setLevel(logging.ERROR)


def scored(pages, scratch):
    """By score.py, which takes the corpus's test.tsv for the reference."""
    shutil.copytree(DATA / "saintgall/ground_truth", scratch / "ground_truth", dirs_exist_ok=True)
    shutil.copyfile(manifest("saintgall", SPLIT), scratch / "test.tsv")
    hmmocr.write(pages, scratch / "words.tsv")
    return json.loads(run(sys.executable, SHARED / "score.py", "alignment", scratch, scratch / "words.tsv").output)


def spoiled(text, foreign, rng):
    """With a tenth of the sentences removed and as many put in. Also returns the share of the words that survive."""
    sentences = re.split(r"(?<=[.?!]) ", text)
    gone = set(rng.sample(range(len(sentences)), len(sentences) // 10))
    kept = [own for place, own in enumerate(sentences) if place not in gone]
    share = len(" ".join(kept).split()) / len(text.split())
    for own in rng.sample(foreign, len(gone)):
        kept.insert(rng.randrange(len(kept)), own)
    return " ".join(kept), share


def saint_gall(scratch):
    model, lines = hmmocr.load(CACHE / "saintgall-cnn.hmmocr"), hmmocr.read(manifest("saintgall", SPLIT))
    texts = {path.stem: path.read_text().strip() for path in sorted(EDITION.iterdir())}
    own = list(dict.fromkeys(page.group for page in lines))
    volume, others = (
        " ".join(text for name, text in texts.items() if (name in own) == wanted) for wanted in (True, False)
    )

    def aligned(text):
        (scratch / "text.txt").write_text(text)
        return hmmocr.align(lines, model, text=scratch / "text.txt")

    print("exact", scored(hmmocr.align(lines, model), scratch), flush=True)
    print("a text for each page", scored(by_page := hmmocr.align(lines, model, text=EDITION), scratch), flush=True)
    truths, kept = {page.name: page.text for page in lines}, list(hmmocr.sure_parts(by_page))
    for name, pages in ("exported", kept), ("all lines", by_page):
        cer = sum(Levenshtein.distance(truths[own.name], own.text) for own in pages) / sum(
            len(truths[own.name]) for own in pages
        )
        print(f"{name}: {len(pages)} of {len(lines)}, CER {100 * cer:.2f}")
    print("one text", scored(aligned(volume), scratch), flush=True)
    text, share = spoiled(volume, re.split(r"(?<=[.?!]) ", others), random.Random(0))
    rates = scored(aligned(text), scratch)
    print("spoiled", rates, f"recall of the surviving words {rates['recall'] / share:.2f}", flush=True)
    n_sure = sum(
        bool(word.edition) and word.confidence > 0.5 for page in aligned(others) for word in page.lines[0].words
    )
    print(f"the book's other pages: {n_sure} of {len(others.split())} words are placed with confidence above 0.5")


def washington_pages(model):
    folder, names = DATA / "washington-pages", range(305, 310) if SPLIT == "test" else range(300, 305)
    n_right = n_words = 0
    for page in hmmocr.align([folder / f"images/{name}.jpg" for name in names], model, text=folder / "text"):
        places = defaultdict(list)
        for word in (word for line in page.lines for word in line.words):
            places[word.edition].append(word.box)
        outlines = hmmocr.read(folder / f"locations/{page.stem}.svg")[0].lines
        rows = (list(own) for _, own in groupby(outlines, lambda own: own.id.rsplit("-", 1)[0]))
        for line, row in zip((folder / f"text/{page.stem}.txt").read_text().splitlines(), rows, strict=True):
            n_words += len(texts := line.split())  # one that has no polygon counts as wrong
            for outline in row:
                x0, y0, x1, y1 = Box.around(outline.polygon)
                text = texts[int(outline.id.rsplit("-", 1)[1]) - 1]
                near = [box for box in places[text] if y0 < (box.y0 + box.y1) / 2 < y1]
                n_right += any(min(x1, b.x1) - max(x0, b.x0) >= (max(x1, b.x1) - min(x0, b.x0)) / 2 for b in near)
    print(f"bare Washington pages: {100 * n_right / n_words:.1f}% of {n_words} words", flush=True)


def wrong_words(model):
    lines = hmmocr.read(manifest("washington1", SPLIT))
    vocabulary, n_found, n_pointed, n_changed = [word for page in lines for word in page.text.split()], 0, 0, 0
    for rng in map(random.Random, range(10)):
        pages, changed = list(lines), {}
        for index in rng.sample(range(len(lines)), round(0.05 * len(lines))):
            words = lines[index].text.split()
            place = rng.randrange(len(words))
            words[place] = changed[lines[index].label] = rng.choice([own for own in vocabulary if own != words[place]])
            pages[index] = replace(lines[index], lines=(hmmocr.Line(" ".join(words)),))
        worst = hmmocr.check(pages, model=model).suspects[: len(lines) // 10]
        n_found += sum(own.line in changed for own in worst)
        n_pointed, n_changed = (
            n_pointed + sum(changed.get(own.line) == own.word for own in worst),
            n_changed + len(changed),
        )
    print(f"of {n_changed} changed lines, {n_found} are in the worst tenth, and {n_pointed} point at the word")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        saint_gall(Path(temporary))
    washington_pages(washington := hmmocr.load(CACHE / "washington1-cnn.hmmocr"))
    wrong_words(washington)
