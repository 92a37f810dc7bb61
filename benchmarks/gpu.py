"""Train and read with --device cuda, and time scoring beside one core of the same machine.

python benchmarks/gpu.py [CORPUS...]. Training is the whole command by the wall clock, with its kernels compiled before.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from measuring import CORPORA, manifest, median_s, score, train

import hmmocr
from hmmocr.image.loading import load_grey
from hmmocr.image.normalization import find_writing
from hmmocr.image.width import WidthCues
from hmmocr.page_map import BATCH_LINES
from hmmocr.parallel import Workers, batched


def scoring_ms(model, pages, device):
    writings = [find_writing(load_grey(page), model.settings.normalize) for page in pages]
    inks = [writing.render(model.widths.guess(WidthCues.of(writing)))[0] for writing in writings]
    batches, scorer = list(batched(inks, BATCH_LINES[device])), model.scorer(device)
    with Workers(1):
        return 1000 * median_s(lambda: [len(scorer(batch)) for batch in batches], 3, device) / len(inks)


def measure(corpus, path):
    training, test = train(corpus, path, "--device", "cuda"), manifest(corpus, "test")
    model, pages = hmmocr.load(path), hmmocr.read(test)
    read = partial(hmmocr.recognize, model=model, device="cuda")
    readings = read(pages)
    differ = sum(
        ours.text != theirs.text for ours, theirs in zip(readings, hmmocr.recognize(pages, model), strict=True)
    )
    many = pages * -(-700 // len(pages))
    times = [scoring_ms(model, pages[:192], device) for device in ("cpu", "cuda")]
    times.append(1000 * median_s(lambda: read(many), 1, "cuda") / len(many))
    cells = " | ".join(f"{own:.3g}" for own in times)
    print(f"| {corpus} | {score(test, readings)} | {training.wall_s:.1f} | {cells} | {differ} |", flush=True)


print("| corpus | CER | WER | training s | scoring ms, one core | GPU | reading ms | lines unlike the CPU |")
with tempfile.TemporaryDirectory() as folder:
    train("washington1", Path(folder, "warm-up"), "--device", "cuda", "--passes", 10)
    for name in sys.argv[1:] or CORPORA:
        measure(name, Path(folder, name))
