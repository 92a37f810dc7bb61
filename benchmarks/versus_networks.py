"""The hybrid system, PyLaia and kraken on one core. It uses the models that accuracy.py and shipped.py have trained.

python3.10 -m venv PYLAIA; PYLAIA/bin/pip install pylaia==1.1.2
python -m venv KRAKEN; KRAKEN/bin/pip install kraken==7.1.1
python benchmarks/versus_networks.py PYLAIA/bin KRAKEN/bin
"""

import json
import re
import sys
from pathlib import Path

from measuring import CACHE, HMMOCR, ROOT, SHARED, manifest, reading_ms, run, use_one_core

use_one_core()
import hmmocr

MODELS = {
    "from scratch": CACHE / "washington1-cnn.hmmocr",
    "fine-tuned": CACHE / "washington1-tuned.hmmocr",
    "shipped": None,
}
line = hmmocr.read(manifest("washington1", "test"))[0].image

for peer, tools in zip(("pylaia", "kraken"), map(Path, sys.argv[1:]), strict=True):
    told = run(tools / "python", ROOT / f"benchmarks/peers/{peer}_speed.py", SHARED / "data/washington", tools).output
    help_s, forward_ms, epoch_s = (
        min(map(float, re.findall(rf"{name}.*?: ([\d.]+)", told))) for name in ("--help", "forward", "epoch")
    )
    print(
        f"{peer} at its best batch size: forward {forward_ms:.0f} ms a line, epoch {epoch_s:.0f} s, --help {help_s} s"
    )
    for name, path in MODELS.items():
        ms, model = reading_ms(path, "washington1"), ["-m", path] if path else []
        seconds = min(run(HMMOCR, "recognize", line, *model).wall_s for _ in range(3))
        print(f"  {name}: {ms:.2f} ms a line, {forward_ms / ms:.1f}×; a command for one line {seconds:.2f} s", end="")
        training_s = path and json.loads(path.with_suffix(".json").read_text())["cpu_s"]
        print(f"; trained in {training_s / epoch_s:.1f} epochs" if path else "", flush=True)
