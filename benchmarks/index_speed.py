"""What an index costs, and how fast it answers: python benchmarks/index_speed.py

It indexes 20,000 real lines with the shipped model, and then writes the rows of a million directly: 49 more
copies, in which each rare term gets an ending of its own, so that the vocabulary keeps growing. That takes 4 GB.
"""

import json
import random
import re
import shutil
import sqlite3
import statistics
import string
import sys
import tempfile
import time
from pathlib import Path

from measuring import CACHE, SHARED, manifest, median_s, reading_ms, run

import hmmocr
from hmmocr.formats.index_lines import LineSpots
from hmmocr.text.terms import sound_of

LINES, COPIES = 20_000, 50


def real_lines():
    corpora = [
        manifest(corpus, split)
        for corpus in ("iam", "washington1", "saintgall", "parzival")
        for split in ("train", "valid", "test")
    ]
    return hmmocr.read([*corpora[:6], *sorted(SHARED.glob("data/pool/*/lines.tsv")), *corpora[6:]])[:LINES]


def multiply(source, target):
    shutil.copy(source, draft := target.with_suffix(".part"))
    sql = (database := sqlite3.connect(draft)).execute
    for pragma in "journal_mode = OFF", "synchronous = OFF", "cache_size = -2000000", "temp_store = MEMORY":
        sql(f"PRAGMA {pragma}")
    database.create_function("sound_of", 1, sound_of)
    sql("ATTACH ? AS base", [str(source)])
    endings = [a + b for a in "bdklmnrstv" for b in "aeiou"][1:COPIES]
    sql("CREATE TEMP TABLE copies (shift INTEGER, ending TEXT)")
    database.executemany("INSERT INTO copies VALUES (?, ?)", [(LINES * n, own) for n, own in enumerate(endings, 1)])
    sql("CREATE TEMP TABLE rare (key TEXT PRIMARY KEY) WITHOUT ROWID")
    sql("INSERT INTO rare SELECT key FROM postings GROUP BY key HAVING count(*) = 1 AND form = 0 AND length(key) > 3")
    rare = {key for (key,) in sql("SELECT key FROM rare")}
    sql("""INSERT OR IGNORE INTO postings SELECT key || iif(key IN rare, ending, ''), cost, line + shift, form, place
           FROM base.postings CROSS JOIN copies""")
    sql("""INSERT OR IGNORE INTO terms SELECT NULL, key || ending, sound_of(key || ending), cost
           FROM base.terms CROSS JOIN copies WHERE key IN rare""")
    sql(
        """INSERT INTO trigrams (rowid, key) SELECT number, key FROM terms
           WHERE number > (SELECT max(number) FROM base.terms)"""
    )
    sql("""INSERT INTO pages SELECT number + shift, ending || '/' || place, stamp, digest, name, grouping, facts
           FROM copies CROSS JOIN base.pages""")
    lines = [(*row[:2], LineSpots.unpacked(*row[2:])) for row in sql("SELECT * FROM base.lines")]
    marked = ["\n".join(term + "\0" * (term in rare) for term in line.terms) for _, _, line in lines]
    for shift, ending in sql("SELECT * FROM copies").fetchall():
        rows = (
            (
                number + shift,
                page + shift,
                *line[:2],
                line._replace(terms=terms.replace("\0", ending).splitlines()).packed(),
            )
            for (number, page, line), terms in zip(lines, marked, strict=True)
        )
        database.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?)", rows)
    database.commit()
    database.close()
    draft.rename(target)


def time_queries(index):
    """The median and the worst in ms of CPU time. Each query opens the index anew, and is asked once."""
    rng, texts = (
        random.Random(0),
        [re.findall("[A-Za-z]+", page.text) for page in hmmocr.read(manifest("iam", "train"))],
    )
    running = [word for words in texts for word in words]
    distinct = [word for word in sorted(set(running)) if len(word) > 4]
    kinds = {
        "running words": (rng.sample(running, 60), {}),
        "distinct words": (rng.sample(distinct, 60), {}),
        "absent words": (["".join(rng.choices(string.ascii_lowercase, k=8)) for _ in range(60)], {}),
        "any case and accents": (rng.sample(distinct, 60), {"ignore_case": True, "ignore_accents": True}),
        "phrases": ([" ".join(words[1:3]) for words in rng.sample([own for own in texts if own[2:]], 60)], {}),
        "prefixes": ([word[:4] + "*" for word in rng.sample(distinct, 60)], {}),
        "endings": (["*" + word[-4:] for word in rng.sample(distinct, 60)], {}),
        "fuzzy": (rng.sample(distinct, 60), {"fuzzy": True}),
    }
    hmmocr.spot(index, "a")
    for kind, (queries, options) in kinds.items():
        times = []
        for query in queries:
            start = time.process_time()
            hmmocr.spot(index, query, **options)
            times.append(1000 * (time.process_time() - start))
        print(json.dumps({kind: [round(statistics.median(times), 1), round(max(times))]}), flush=True)
    print(next(row for row in Path("/proc/self/status").read_text().splitlines() if row.startswith("VmHWM")))


def small_costs(corpus, kind):
    model, test = hmmocr.load(CACHE / f"{corpus}-{kind}.hmmocr"), manifest(corpus, "test")

    def index_anew():
        with tempfile.TemporaryDirectory() as folder:
            hmmocr.index(test, Path(folder, "index"), model=model, jobs=1)
            sizes.append(Path(folder, "index").stat().st_size)

    sizes, n_lines = [], len(hmmocr.read(test))
    indexing, reading = 1000 * median_s(index_anew, 3) / n_lines, reading_ms(model, corpus, 3)
    print(
        f"{corpus} {kind}: indexing {indexing:.2f} ms, reading {reading:.2f} ms, {sizes[0] / n_lines:.0f} bytes a line"
    )


if sys.argv[1:]:
    sys.exit(time_queries(sys.argv[1]))
for own in ("washington1", "cnn"), ("washington1", "gmm"):
    small_costs(*own)
real, million, model = CACHE / "real.index", CACHE / "million.index", hmmocr.load()
if not real.exists():
    lines, start = real_lines(), time.process_time()
    hmmocr.index(lines, real, model=model, kind="line", jobs=1)
    indexing = 1000 * (time.process_time() - start) / LINES
    reading = 1000 * median_s(lambda: hmmocr.recognize(lines[::40], model, kind="line", jobs=1), 1) / (LINES / 40)
    print(f"{LINES} lines: indexing {indexing:.2f} ms, reading {reading:.2f} ms", flush=True)
if not million.exists():
    multiply(real, million)
for index, n_lines in (real, LINES), (million, LINES * COPIES):
    timed = run(sys.executable, __file__, index)
    print(f"{n_lines} lines, {index.stat().st_size / n_lines:.0f} bytes each\n{timed.output}")
