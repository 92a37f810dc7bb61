"""Make the outside English text from conda-forge's nltk_data: python benchmarks/english.py NLTK_DATA/corpora

.cache/benchmarks gets english.txt, for accuracy, and ten-million.txt, which adds other languages, for scaling.
Neither holds any of LOB.
"""

import re
import sys
from pathlib import Path

from measuring import CACHE

PROSE = "brown/c[a-r][0-9][0-9]", "gutenberg/[ace]*.txt", "gutenberg/b[ru]*.txt", "gutenberg/mel*.txt", "abc/*.txt"
MORE = (
    *("gutenberg/bible*.txt", "reuters/t*/*", "movie_reviews/*/*.txt"),
    *("state_union/*.txt", "inaugural/*.txt", "europarl_raw/english/*", "europarl_raw/[dfs]*/*"),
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
for name, patterns in ("english.txt", PROSE), ("ten-million.txt", PROSE + MORE):
    n_words = 0
    with open(CACHE / name, "w", encoding="utf-8") as file:
        for line in lines(patterns):
            if n_words < 10_000_000:
                file.write(line)
                n_words += len(line.split())
    print(f"{name}: {n_words} words")
