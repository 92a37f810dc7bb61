"""Arabic lines and isolated Hebrew letters, with the defaults. The models are kept in .cache."""

from measuring import CACHE, OTHER_SCRIPTS, manifest, score, train

import hmmocr

print("| corpus | CER | WER | exactly right |")
for corpus in OTHER_SCRIPTS:
    if not (model := CACHE / f"{corpus}-cnn.hmmocr").exists():
        train(corpus, model, "--jobs", 1)
    readings = hmmocr.recognize(test := manifest(corpus, "test"), model)
    print(f"| {corpus} | {score(test, readings)} | {hmmocr.evaluate(test, hypotheses=readings).accuracy:.1f} |")
