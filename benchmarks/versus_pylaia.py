"""The hybrid system and PyLaia on one core, in one run. It uses the models that accuracy.py has trained.

python3.10 -m venv PYLAIA; PYLAIA/bin/pip install pylaia==1.1.2; python benchmarks/versus_pylaia.py PYLAIA/bin
"""

import json
import re
import sys
from pathlib import Path

from measuring import CACHE, HMMOCR, ROOT, SHARED, manifest, reading_ms, run, use_one_core

use_one_core()
import hmmocr

tools = Path(sys.argv[1])
pylaia = run(tools / "python", ROOT / "benchmarks/peers/pylaia_speed.py", SHARED / "data/washington", tools).output
help_s, forward_ms, epoch_s = (
    min(map(float, re.findall(rf"{name}.*?: ([\d.]+)", pylaia))) for name in ("--help", "forward", "epoch")
)
print(f"PyLaia at its best batch size: forward {forward_ms:.0f} ms a line, epoch {epoch_s:.0f} s, --help {help_s} s")
for path in sorted(CACHE.glob("*-cnn.hmmocr")):
    corpus = path.stem.removesuffix("-cnn")
    ms = reading_ms(path, corpus, repeats=3)
    print(f"{corpus}: {hmmocr.info(path)['emissions']['weights']} weights, {ms:.2f} ms a line", end="")
    epochs = json.loads(path.with_suffix(".json").read_text())["cpu_s"] / epoch_s
    print(f", {forward_ms / ms:.1f}×; trained in {epochs:.1f} PyLaia epochs" if "washington" in corpus else "")
line = hmmocr.read(manifest("washington1", "test"))[0].image
for path in sorted(CACHE.glob("washington1-*.hmmocr")):
    seconds = min(run(HMMOCR, "recognize", line, "-m", path).wall_s for _ in range(3))
    print(f"one line with {path.name}: {seconds:.2f} s, {seconds / help_s:.2f} of PyLaia's --help")
