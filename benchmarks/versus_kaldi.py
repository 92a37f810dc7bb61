"""The GMM system and Kaldi on Washington fold 1, in one run on one core.

micromamba create -p KALDI -c conda-forge 'kaldi=*=cpu*'; python benchmarks/versus_kaldi.py KALDI/bin
"""

import re
import sys
import tempfile
from pathlib import Path

from measuring import ROOT, SHARED, manifest, reading_ms, run, train, use_one_core

use_one_core()
import hmmocr

with tempfile.TemporaryDirectory() as work:
    recipe = ROOT / "benchmarks/peers/kaldi_gmm.py", SHARED / "data/washington", sys.argv[1], work
    # 0.07 is the best of the recipe's acoustic scales on the validation lines.
    kaldi = run(sys.executable, *recipe, "--scales", 0.07, "--beams", 8).output
    kaldi_s = sum(map(float, re.findall(r"passes: ([\d.]+) s", kaldi)))
    kaldi_cer, kaldi_ms = map(float, re.search(r"test-gmm-decode.*CER ([\d.]+),.* ([\d.]+) ms", kaldi).groups())
    model = Path(work, "model.hmmocr")
    train("washington1", model, "--emissions", "gmm")
    our_ms = reading_ms(model, "washington1", repeats=15)
    our_s = train("washington1", model, "--emissions", "gmm").cpu_s  # again, now that the kernels are compiled
    our_cer = hmmocr.evaluate(manifest("washington1", "test"), model=model).cer
print(f"CER: Kaldi {kaldi_cer:.1f}, hmmocr {our_cer:.1f}")
print(f"reading: Kaldi's decoder {kaldi_ms:.1f} ms a line, hmmocr {our_ms:.2f}: {kaldi_ms / our_ms:.1f}×")
print(f"training: Kaldi {kaldi_s:.1f} s, hmmocr {our_s:.1f}: {kaldi_s / our_s:.1f}×")
