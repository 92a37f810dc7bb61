"""The tables of classical systems: python benchmarks/tables.py [PLAN...]. Run english.py and baselines/ctc.py first."""

import sys
from collections import Counter

from measuring import CACHE, ROOT, manifest

import hmmocr
from hmmocr.text.words import has_letter, split_words

OUTSIDE_WORDS = 30_000

if not (lexicon := CACHE / "washington1-words.txt").exists():
    outside = Counter(split_words((CACHE / "english.txt").read_text("utf-8"))).most_common(OUTSIDE_WORDS)
    own = [word for page in hmmocr.read(manifest("washington1", "train")) for word in split_words(page.text)]
    lexicon.write_text("\n".join(filter(has_letter, [*own, *dict(outside)])), "utf-8")
for name in sys.argv[1:] or ("words", "lines"):
    hmmocr.experiment(ROOT / f"benchmarks/experiments/{name}.toml", CACHE / name, jobs=1)
    print((CACHE / name / "results.md").read_text("utf-8"))
