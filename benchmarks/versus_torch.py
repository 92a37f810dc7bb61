"""A training step and a line's forward pass, here and in eager PyTorch with the same network, on one core.

python benchmarks/versus_torch.py PYTHON_WITH_TORCH [cuda]. PyTorch gets its better memory layout, fused AdamW, and
folded batch norm for reading. Its step is given its batch; ours also draws and distorts one. On a GPU, lines go 64 at a
time from the host and back, and PyTorch may use TF32 throughout.
"""

import json
import sys

from measuring import ROOT, median_s, run, use_one_core

use_one_core()
import numpy as np

from hmmocr.hmm.topology import left_to_right
from hmmocr.nn.devices import open_device
from hmmocr.nn.network import Runner
from hmmocr.parallel import Workers
from hmmocr.settings import Settings
from hmmocr.training.corpus import Sample
from hmmocr.training.learner import Learner
from hmmocr.training.objectives import cross_entropy
from hmmocr.training.plan import LEAST_FRAMES, make_plan
from hmmocr.training.tape import WINDOW_COLUMNS, Tape

DEVICE = (*sys.argv, "cpu")[2]
N_STATES, LINE_COLUMNS, N_LINES = 320, 480, 1 if DEVICE == "cpu" else 64
steps = open_device(DEVICE)
rng = np.random.default_rng(0)
ink = rng.integers(256, size=(40, LINE_COLUMNS), dtype=np.uint8)
topology = left_to_right(np.array([N_STATES]), log_skip=-4)
tape = Tape([(Sample("", ink, np.array([0]), False, None), np.arange(LINE_COLUMNS // 2))], topology, steps.xp)


def objective(logits, windows):
    return cross_entropy(steps.xp, logits, windows.states)


def compare(size, peak):
    plan = make_plan(10**7, Settings(), network=size, device=DEVICE)
    learner = Learner(plan, N_STATES, Settings(), steps)
    learner.begin(tape, objective, Workers(1))
    step_s = median_s(lambda: learner.learn(1e-3), 30, DEVICE)
    runner = Runner(learner.network(), steps)
    line_s = median_s(lambda: runner([ink] * N_LINES), 100, DEVICE) / N_LINES
    shapes, buffers = learner.layout.shapes, learner.shards[0].buffers
    column_flop = sum(2 * shape[0] * own.z[0].size for shape, own in zip(shapes, buffers, strict=True)) / WINDOW_COLUMNS
    n_windows = plan.n_shards * plan.shard_windows
    job = {"shapes": shapes, "layers": plan.layers, "windows": n_windows}
    job |= {"window_columns": WINDOW_COLUMNS, "line_columns": LINE_COLUMNS, "lines": N_LINES, "device": DEVICE}
    theirs = json.loads(run(sys.argv[1], ROOT / "benchmarks/peers/torch_network.py", json.dumps(job)).output)
    flops = 3 * column_flop * WINDOW_COLUMNS * n_windows, column_flop * LINE_COLUMNS
    for name, ours_s, torch_s, flop in zip(("step", "line"), (step_s, line_s), theirs, flops, strict=True):
        print(f"| {size} | {name} | {1e3 * ours_s:.3g} | {1e3 * torch_s:.3g} | {flop / ours_s / peak:.0%} |")


square = steps.xp.asarray(rng.random((2048 if DEVICE == "cpu" else 8192,) * 2, np.float32))
sgemm_peak = 2 * len(square) ** 3 / median_s(lambda: float((square @ square)[0, 0]), 5, DEVICE)
print(f"sgemm: {sgemm_peak / 1e9:.0f} GFLOP/s\n| network | | hmmocr ms | PyTorch ms | share of sgemm |")
for network in LEAST_FRAMES:
    compare(network, sgemm_peak)
