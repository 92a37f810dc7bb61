"""What words are worth on the test lines, and how honest the confidences are. Run accuracy.py and english.py first.

python benchmarks/language.py
"""

import logging

import numpy as np
from confidences import confidence_figures
from measuring import CACHE, CORPORA, SHARED, manifest, score

import hmmocr


def report(name, corpus, model):
    test = manifest(corpus, "test")
    readings = hmmocr.recognize(test, model)
    figures = f"{score(test, readings)} | {confidence_figures(hmmocr.read(test), readings)}"
    print(f"| {name} | {'yes' if model.uses_words else 'no'} | {figures} |", flush=True)


def share_right(words, model, **options):
    readings = hmmocr.recognize(words, model, **options)
    return f"{np.mean([own.text == word.text for own, word in zip(readings, words, strict=True)]):.1%}"


logging.disable(logging.WARNING)
print("| | words | CER | WER | ECE | AUROC |")
for corpus in CORPORA:
    model = hmmocr.load(CACHE / f"{corpus}-cnn.hmmocr")
    report(corpus, corpus, model)
    if model.uses_words:
        alone = hmmocr.train(start=model.with_language(model.lm, None), valid=manifest(corpus, "valid"))
        report(f"{corpus}, characters alone", corpus, alone)
iam = hmmocr.load(CACHE / "iam-cnn.hmmocr")
english = hmmocr.train(start=iam, lm_text=CACHE / "english.txt", valid=manifest("iam", "valid"))
report("iam, outside English", "iam", english)

words = hmmocr.read(SHARED / "data/iam/words-test.tsv")
lexicon = {word.text for word in words}  # the one place where test text reaches the search
print(f"{len(words)} words: {share_right(words, iam)} right with no lexicon")
for reject in True, False:
    print(f"  {share_right(words, iam, lexicon=lexicon, reject=reject)} with {len(lexicon)} entries, reject={reject}")
