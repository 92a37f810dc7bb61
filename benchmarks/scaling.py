"""Start-up, two cores against one, and memory against the number of lines. Run accuracy.py first.

python benchmarks/scaling.py, on an idle machine. Times are those of whole commands, by the wall clock.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measuring import CACHE, HMMOCR, manifest, run, steady_ms, train

import hmmocr


def repeated_test_lines(n_copies, path):
    source = manifest("washington1", "test")
    header, *rows = source.read_text(encoding="utf-8").splitlines(keepends=True)
    path.write_text(header + "".join(f"{source.parent}/{row}" for row in rows) * n_copies, encoding="utf-8")
    return len(rows) * n_copies


def compare_cores(name, command):
    one, two = command(1), command(2)
    print(f"{name}: {one.wall_s:.1f} s on one core, {two.wall_s:.1f} s on two: {one.wall_s / two.wall_s:.2f}×")
    return one


def measure_reading(kind, work):
    def read(jobs):
        model = CACHE / f"washington1-{kind}.hmmocr"
        return run(HMMOCR, "recognize", work / "lines.tsv", "-m", model, "-o", work / "out.tsv", "--jobs", jobs)

    few, few_mb = repeated_test_lines(3, work / "lines.tsv"), read(1).peak_mb
    many = repeated_test_lines(30, work / "lines.tsv")
    many_mb = compare_cores(f"reading {many} lines, {kind}", read).peak_mb
    print(f"  peak memory on one core: {few_mb:.0f} MB for {few} lines, {many_mb:.0f} MB for {many}")
    steady = partial(steady_ms, CACHE / f"washington1-{kind}.hmmocr", hmmocr.read(manifest("washington1", "test")))
    ways = (1, False), (2, False), (2, True)
    one, threads, processes = np.median([[steady(jobs=n, in_processes=own) for n, own in ways] for _ in range(7)], 0)
    print(f"  under way, ms a line: {one:.2f} on one core, {threads:.2f} in threads, {processes:.2f} in processes")


help_s, numpy_s = (
    min(run(*command).wall_s for _ in range(10))
    for command in ([HMMOCR, "--help"], [sys.executable, "-c", "import numpy"])
)
print(f"--help: {help_s:.3f} s, {help_s / numpy_s:.2f}× importing NumPy")
with tempfile.TemporaryDirectory() as folder:
    model = Path(folder, "model.hmmocr")
    measure_reading("gmm", Path(folder))
    measure_reading("cnn", Path(folder))
    for corpus, *options in [
        ("washington1", "--emissions", "gmm"),
        ("iam", "--emissions", "gmm"),
        ("washington1", "--passes", 15),
    ]:
        compare_cores(f"training {corpus} {options}", lambda jobs: train(corpus, model, "--jobs", jobs, *options))  # noqa: B023
