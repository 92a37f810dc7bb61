"""Compare a model with a CTC network, with and without the same LM.

python examples/compare_with_baseline.py TEST MODEL POSTERIORS

POSTERIORS is an .npz file with a matrix for each image and an array "symbols", or PyLaia's .ark beside its syms.txt.
"""

import sys

import hmmocr

test, model, posteriors = sys.argv[1:] if len(sys.argv) == 4 else sys.exit(__doc__)
baseline = hmmocr.load_posteriors(posteriors)
comparison = hmmocr.compare(test, models={"hmmocr": model, "CTC": baseline, "CTC with our LM": baseline.with_lm(model)})
for system in comparison.systems:
    cer = comparison.interval(system, "cer")
    print(f"{system.name:16} CER {cer.value:5.2f}, from {cer.low:.2f} to {cer.high:.2f}")
hmmocr.write_comparison(comparison, "report.html")
