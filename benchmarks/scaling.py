"""Start-up, two cores against one, and memory against the number of lines. Run accuracy.py first.

python benchmarks/scaling.py, on an idle machine. Times are those of whole commands, by the wall clock.
"""

import sys
import tempfile
from pathlib import Path

from measuring import CACHE, HMMOCR, manifest, run, train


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
    for n_copies in 30, 100:
        many = repeated_test_lines(n_copies, work / "lines.tsv")
        many_mb = compare_cores(f"reading {many} lines, {kind}", read).peak_mb
        print(f"  peak memory on one core: {few_mb:.0f} MB for {few} lines, {many_mb:.0f} MB for {many}", flush=True)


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
