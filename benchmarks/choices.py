"""What each step of normalisation, feature set and length rule is worth: the GMM's validation CER.

python benchmarks/choices.py. It trains on Washington fold 1, a quarter of IAM, and a ninth of the pool.
"""

import logging

from measuring import SHARED, manifest

import hmmocr
from hmmocr.settings import STEPS, Settings

DEFAULT_STEPS = set(Settings().normalize)
CHOICES = {
    "defaults": {},
    **{f"{'no' if step in DEFAULT_STEPS else 'with'} {step}": {"normalize": DEFAULT_STEPS ^ {step}} for step in STEPS},
    "pixels, PCA": {"features": "pixels", "projection": "pca"},
    "geometric": {"features": "geometric"},
    "fixed lengths": {"lengths": "fixed"},
    "quantile lengths": {"lengths": "quantile"},
    "2 Baum-Welch passes": {"viterbi_passes": 0, "baum_welch_passes": 2},
}

logging.disable(logging.WARNING)
pool = hmmocr.read(SHARED / "data" / "pool")
corpora = [
    (manifest("washington1", "train"), manifest("washington1", "valid")),
    (hmmocr.read(manifest("iam", "train"))[::4], manifest("iam", "valid")),
    (pool[::9], pool[4::45]),
]
print("| | Washington | IAM | pool |")
for name, settings in CHOICES.items():
    models = (hmmocr.train(train, valid=valid, emissions="gmm", **settings) for train, valid in corpora)
    print(f"| {name} |", *(f"{model.provenance['tuning']['cer']:.1f} |" for model in models), flush=True)
