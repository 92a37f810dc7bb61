"""Train with the defaults, and score the test lines with score.py, with the LM and without it.

python benchmarks/accuracy.py gmm|cnn|tandem [CORPUS...]. Models and their training times are kept in .cache.
"""

import argparse
import json

from measuring import CACHE, CORPORA, manifest, score, train

import hmmocr
from hmmocr.lm.kneser_ney import estimate


def without_lm(model, corpus, jobs):
    """The same emissions with all characters equally likely, and the search tuned again."""
    model = model.with_language(estimate([], order=0, vocabulary=model.alphabet), None).with_weights(unlisted_share=1)
    return hmmocr.train(start=model, valid=manifest(corpus, "valid"), jobs=jobs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emissions")
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    print("| corpus | CER | WER | CER, no LM | WER, no LM | CPU s | peak MB |")
    for corpus in args.corpora:
        path = CACHE / f"{corpus}-{args.emissions}.hmmocr"
        if not path.exists():
            training = train(corpus, path, "--emissions", args.emissions, "--jobs", args.jobs)
            path.with_suffix(".json").write_text(json.dumps(training._asdict()))
        cost, model = json.loads(path.with_suffix(".json").read_text()), hmmocr.load(path)
        test, models = manifest(corpus, "test"), (model, without_lm(model, corpus, args.jobs))
        rates, plain = (score(test, hmmocr.recognize(test, own, jobs=args.jobs)) for own in models)
        print(f"| {corpus} | {rates} | {plain} | {cost['cpu_s']:.0f} | {cost['peak_mb']:.0f} |", flush=True)


if __name__ == "__main__":
    main()
