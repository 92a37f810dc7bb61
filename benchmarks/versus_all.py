"""The ratios to all three peers in one run: python benchmarks/versus_all.py KALDI/bin PYLAIA/bin KRAKEN/bin"""

import subprocess
import sys

from measuring import ROOT

kaldi, pylaia, kraken = sys.argv[1:]
for script, *tools in ("kaldi", kaldi), ("networks", pylaia, kraken), ("kraken", kraken):
    subprocess.run([sys.executable, ROOT / f"benchmarks/versus_{script}.py", *tools], check=True)
