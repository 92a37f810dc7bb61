"""The CTC baseline's test CER as its training goes on, alone and with hmmocr's LM, beside hmmocr's; and their vote.

Run tables.py and shipped.py first. The weights of the LM are tuned on the validation lines.
It draws docs/training-time.svg.
"""

import json
import logging
from itertools import product

from measuring import CACHE, ROOT, manifest

import hmmocr
from hmmocr.evaluation.plots import curves_plot

logging.disable(logging.WARNING)
valid, test = manifest("washington1", "valid"), manifest("washington1", "test")
runs = {(own := json.loads(path.read_text()))["system"]: own for path in CACHE.glob("lines/runs/*/run.json")}
models = {name: CACHE / "lines/runs" / own["models"][0] for name, own in runs.items()}
ours = [
    (runs[name]["training_s"], hmmocr.evaluate(test, model=models[name]).cer)
    for name in ("GMM", "CNN, 6 passes", "CNN, 20 passes", "CNN")
]
alone, helped = [], []
for path in sorted(CACHE.glob("ctc/test-*s.npz")):
    tuning, network = (
        hmmocr.load(own).with_lm(models["CNN"]) for own in (path.with_name(path.name.replace("test", "valid")), path)
    )
    choices = [{"lm_weight": weight, "bonus": bonus} for weight, bonus in product((0.4, 0.6, 0.9), (0, 0.75, 1.5))]
    best = min(choices, key=lambda own: hmmocr.evaluate(valid, model=tuning.with_weights(**own)).cer)
    seconds, network = int(path.stem[5:-1]), network.with_weights(**best)
    alone.append((seconds, hmmocr.evaluate(test, model=path).cer))
    helped.append((seconds, hmmocr.evaluate(test, model=network).cer))
curves = {"hmmocr": ours, "CNN-BLSTM-CTC": alone, "CNN-BLSTM-CTC with our LM": helped}
for name, points in curves.items():
    print(name, *(f"{seconds:.0f} s: {cer:.2f}" for seconds, cer in points), sep=" | ")
labels = {"xlabel": "CPU seconds of training", "ylabel": "test CER, %", "xscale": "log", "ylim": (0, 16)}
plot = curves_plot({name: list(zip(*points, strict=True)) for name, points in curves.items()}, marker="o", **labels)
(ROOT / "docs/training-time.svg").write_bytes(plot)
members = models | {"CTC": network, "fine-tuned": CACHE / "washington1-tuned.hmmocr"}
votes = ("CNN", "MLP", "CTC"), ("CNN", "MLP", "tandem"), ("fine-tuned", "CNN", "MLP"), ("MLP", "tandem", "CTC")
for names in votes:
    rates = hmmocr.evaluate(test, model=[members[name] for name in names])
    print(f"{' + '.join(names)}: CER {rates.cer:.2f}, WER {rates.wer:.2f}")
