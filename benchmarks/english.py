"""Make the outside English text from conda-forge's nltk_data: python benchmarks/english.py NLTK_DATA/corpora

.cache/benchmarks gets english.txt, for accuracy, and english-10m.txt, for scaling. Neither holds any of LOB.
"""

import re
import sys
from pathlib import Path

from measuring import CACHE

PROSE = "brown/c[a-r][0-9][0-9]", "gutenberg/[ace]*.txt", "gutenberg/b[ru]*.txt", "gutenberg/mel*.txt", "abc/*.txt"
MORE = (
    *("gutenberg/bible*.txt", "reuters/t*/*", "movie_reviews/*/*.txt"),
    *("state_union/*.txt", "inaugural/*.txt", "europarl_raw/english/*"),
)


def lines(patterns):
    for pattern in patterns:
        for path in sorted(Path(sys.argv[1]).glob(pattern)):
            text = path.read_text("latin-1")
            if path.parent.name == "brown":
                text = re.sub(r"/[^/\s]+(?=\s|$)", "", text)  # its part-of-speech tags
            for line in re.sub("``|''", '"', text).replace("--", " - ").splitlines():
                if words := line.split():
                    yield " ".join(words) + "\n"


CACHE.mkdir(parents=True, exist_ok=True)
for name, patterns in ("english.txt", PROSE), ("english-10m.txt", PROSE + MORE):
    text = "".join(lines(patterns))
    (CACHE / name).write_text(text, encoding="utf-8")
    print(f"{name}: {len(text.split())} words")
