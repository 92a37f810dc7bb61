"""The accuracy of spotting, with the models of accuracy.py: python benchmarks/spotting.py [SPLIT]"""

import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import CACHE, SHARED, manifest, run

import hmmocr
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.index_lines import COST, probability_of

LETTER = "[\\w\ue000-\uf8ff]"
FOLDS = [f"washington{fold}" for fold in range(1, 5)]


def scored(reference, queries, hits, folder):
    """mAP and global AP by the independent scorer."""
    (folder / "queries.txt").write_text("\n".join(queries), "utf-8")
    hmmocr.write_hits(hits, folder / "hits.tsv")
    command = sys.executable, SHARED / "score.py", "spotting", reference, folder / "queries.txt", folder / "hits.tsv"
    found = json.loads(run(*command).output)
    return found["map"], found["global_ap"]


def long_words(data):
    return {word for page in hmmocr.read(data) for word in re.findall(f"{LETTER}+", page.text) if len(word) > 3}


def holds(text, query):
    return re.search(f"(?<!{LETTER}){re.escape(query)}(?!{LETTER})", text) is not None


def calibration_error(index, truths):
    """In ten bins, of every term of four letters or more that the index gives at least 1%."""
    with IndexFile(index) as file:
        lines = map(file.line, range(1, file.counts()["lines"] + 1))
        scores, are_right = np.transpose([
            (probability_of(cost), holds(truths[file.page_name(page)], term))
            for page, line in lines
            for term, cost in zip(line.terms, line.numbers[COST], strict=True)
            if len(term) > 3 and probability_of(cost) >= 0.01
        ])  # fmt: skip
    return np.abs(np.bincount((10 * scores).astype(int), scores - are_right)).sum() / len(scores)


def by_example(index, model, words, truths):
    """Each word image is a query for its letters, and its own line is left out."""
    precisions = []
    for word in hmmocr.read(words):
        own, letters = Path(word.name).stem.rpartition("-")[0], re.sub(r"^\W+|\W+$", "", word.text) or word.text
        relevant = {name for name, text in truths.items() if Path(name).stem != own and holds(text, letters)}
        if relevant:
            hits = hmmocr.spot(index, like=word, top=0, model=model, on_error=lambda error: None)
            ranked = np.array(
                [name in relevant for name in dict.fromkeys(hit.image for hit in hits) if Path(name).stem != own]
            )
            precisions.append((ranked * ranked.cumsum() / np.arange(1, len(ranked) + 1)).sum() / len(relevant))
    return 100 * statistics.fmean(precisions), len(precisions)


def spotted(index, queries):
    return hmmocr.spot(index, queries, top=0, on_error=lambda error: None)


if __name__ == "__main__":
    split, rows = sys.argv[1] if sys.argv[1:] else "test", {}
    for corpus in *FOLDS, "parzival", "iam":
        with tempfile.TemporaryDirectory() as name:
            folder, test, model = Path(name), manifest(corpus, split), hmmocr.load(CACHE / f"{corpus}-cnn.hmmocr")
            hmmocr.index(test, index := folder / "index", model=model)
            truths, words, row = {page.name: page.text for page in hmmocr.read(test)}, sorted(long_words(test)), {}
            if (listed := test.with_name(test.name.replace(f"{split}.tsv", "keywords.txt"))).exists():
                keywords = listed.read_text("utf-8").split()
                row["keywords"] = scored(test, keywords, spotted(index, keywords), folder)
            hits = spotted(index, words)
            row["long words"] = scored(test, words, hits, folder)
            unseen = sorted(set(words) - long_words(manifest(corpus, "train")))
            row["unseen words"] = scored(test, unseen, hits, folder)
            row["calibration error"] = (calibration_error(index, truths),)
            read = hmmocr.recognize(test, model)
            in_text = [
                hits[0]._replace(query=word, image=page.name, score=1)
                for page in read
                for word in set(re.findall(f"{LETTER}+", page.text))
            ]
            row["long words in the transcript"] = scored(test, words, in_text, folder)
            if corpus in FOLDS:
                row["by example, and queries"] = by_example(index, model, test.with_name(f"words-{test.name}"), truths)
                for kind in "cnn", "gmm":
                    path = CACHE / f"{corpus}-{kind}.hmmocr"
                    filler = hmmocr.spot(
                        test, keywords, top=0, method="filler", model=path, on_error=lambda error: None
                    )
                    row[f"filler, {kind}"] = scored(test, keywords, filler, folder)
            rows[corpus] = row
        if corpus == FOLDS[-1]:
            rows["washington"] = {name: np.mean([rows[fold][name] for fold in FOLDS], axis=0) for name in row}
        for shown in [corpus, "washington"][: 1 + (corpus == FOLDS[-1])]:
            print(
                shown,
                *(f"{name}: {' '.join(f'{own:.3f}' for own in values)}" for name, values in rows[shown].items()),
                sep="\n  ",
                flush=True,
            )
