"""Make the shipped model: python models/recipe/make.py POOL

Each step keeps its result in .cache/latin, and the network's training resumes from its checkpoint.
"""

import logging
import math
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import languages
import lines
import sources

import hmmocr
from hmmocr.formats.model_file import load_record, save_record
from hmmocr.lm.ngram import NGram
from hmmocr.model import Language
from hmmocr.parallel import Workers
from hmmocr.progress import silent
from hmmocr.training.calibration import calibrate
from hmmocr.training.corpus import LeftOut
from hmmocr.training.inputs import InputCheck
from hmmocr.training.tuning import even_sample, rate_readings, read_lines, tune, tuning_facts

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache" / "latin"
TRAINING = {"network": "medium", "passes": 19, "learning_rate": 0.005, "weight_decay": 0.04, "dropout": 0.08}
# An unknown hand keeps many paths alive. A wider search reads the held-out hands no better, in twice the time.
SEARCH = {"unlisted_share": 1.0, "beam": 8.5, "max_instances": 250}
WIDER = 1.1  # a first reading of an unknown hand loses letters, and so makes its line too narrow
TUNING_CHARACTERS = 12_000


@dataclass
class Lms:
    mixture: NGram
    languages: tuple[Language, ...]


def manifest(name, rows):
    cells = [("image", "text", "group"), *rows]
    (path := CACHE / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in cells), "utf-8")
    return path


def with_languages(model, training, held_out):
    if not (path := CACHE / "languages.lms").exists():
        save_record(Lms(*languages.languages(CACHE, model.alphabet, training, held_out)), path)
    lms = load_record(Lms, path)
    return replace(model, lm=lms.mixture, languages=lms.languages, lexicon=None).with_weights(**SEARCH)


def tuned(model, training, held_out):
    """The search on the French hands, and the confidences on all."""
    widths = model.widths
    widths = replace(widths, unit_columns=widths.unit_columns * WIDER, log_aspect=widths.log_aspect + math.log(WIDER))
    model = replace(model, widths=widths)
    with Workers() as workers:
        check = InputCheck(model.settings, workers, LeftOut(), skip_bad=False, kind="line", regions=())
        french = check.lines([page for page in held_out if languages.language_of(page) == "fr"], silent)
        best, _ = tune(model.in_language("fr"), even_sample(french, TUNING_CHARACTERS), workers, "cpu", silent)
        model, unseen = replace(model, weights=best.weights), check.lines(held_out, silent)
        readings, learnt = read_lines(model, unseen, workers, "cpu"), check.lines(training, silent)
    facts = tuning_facts(rate_readings(unseen, readings), "lines of held-out hands") | {"name": "latin"}
    return replace(
        model,
        calibration=calibrate(model, readings, [line.tokens for line in unseen]),
        provenance=model.provenance | facts,
        seen=model.seen.adding((line.image_print for line in (*learnt, *unseen)), (line.text for line in learnt)),
    )


def main(pool):
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    CACHE.mkdir(parents=True, exist_ok=True)
    training, held_out = map(manifest, ("train.tsv", "held-out.tsv"), lines.pool_lines(Path(pool)))
    if not (synthetic := CACHE / "synthetic" / "lines.tsv").exists():
        (text := CACHE / "synthetic.txt").write_text("\n".join(lines.synthetic_texts(CACHE)), "utf-8")
        hmmocr.synth(text, synthetic.parent, fonts=sources.fonts(CACHE))
    if not (network := CACHE / "network.hmmocr").exists():
        options = {"start": "scratch", "kind": "line", "log": CACHE / "log.tsv", **TRAINING}
        hmmocr.train([training, synthetic], network, valid=held_out, **options)
    pages = hmmocr.read(training), hmmocr.read(held_out)
    model = tuned(with_languages(hmmocr.load(network), *pages), *pages)
    model.save(ROOT / "models" / "latin.hmmocr")
    print(model.provenance, model.weights)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
