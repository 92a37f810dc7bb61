"""What wrong transcripts cost, and the memory for a very wide line. Run accuracy.py first.

python benchmarks/hard_input.py
"""

import tempfile
from pathlib import Path

import numpy as np
from measuring import CACHE, HMMOCR, manifest, run
from PIL import Image

import hmmocr

train, valid, test = (hmmocr.read(manifest("washington1", split)) for split in ("train", "valid", "test"))
clean = CACHE / "washington1-cnn.hmmocr"

with tempfile.TemporaryDirectory() as folder:
    wide = np.hstack([np.asarray(Image.open(page.image)) for page in test])
    for width in 1_500, 30_000, 120_000:
        Image.fromarray(wide[:, :width]).save(Path(folder, "wide.png"))
        reading = run(HMMOCR, "recognize", Path(folder, "wide.png"), "-m", clean)
        print(f"a line of {width} px: {len(reading.output)} characters, {reading.peak_mb:.0f} MB", flush=True)

texts = [page.text for page in train]
chosen = np.random.default_rng(0).choice(len(train), round(0.05 * len(train)), replace=False)
for target, source in zip(chosen, np.roll(chosen, 1), strict=True):
    texts[target] = train[source].text
swapped = hmmocr.train(zip(train, texts, strict=True), valid=valid, start="scratch")
before, after = (hmmocr.evaluate(test, model=model).cer for model in (clean, swapped))
print(f"test CER {before:.2f}, and {after:.2f} with {len(chosen)} transcripts swapped")
print(f"lines left out: {swapped.provenance['lines_left_out']}")
