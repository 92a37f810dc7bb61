"""What the benchmarks share: where the corpora are, and how a process or a function is timed."""

import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("HMMOCR_SHARED", ROOT.parent / "shared"))
CACHE = ROOT / ".cache" / "benchmarks"
HMMOCR = Path(sys.executable).with_name("hmmocr")
CORPORA = {
    **{f"washington{fold}": f"washington/cv{fold}-" for fold in range(1, 5)},
    **{name: f"{name}/" for name in ("saintgall", "parzival", "iam")},
}
OTHER_SCRIPTS = {name: f"{name}/" for name in ("khatt", "hhd")}


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str
    messages: str


def manifest(corpus, split):
    return SHARED / "data" / f"{(CORPORA | OTHER_SCRIPTS)[corpus]}{split}.tsv"


def use_one_core():
    """For this process and its children. Call it before NumPy is imported."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OMP_NUM_THREADS"] = "1"


def run(*command, allowed=(0,)):
    """Through GNU time, since a child of this process would report this process's memory as its own."""
    with tempfile.NamedTemporaryFile("r") as usage:
        start, timed = time.perf_counter(), ["time", "-q", "-o", usage.name, "-f", "%U %S %M", *map(str, command)]
        process = subprocess.run(timed, capture_output=True, text=True, errors="replace")
        wall_s, (user_s, system_s, peak_kb) = time.perf_counter() - start, map(float, usage.read().split())
    if process.returncode not in allowed:
        sys.exit(f"{command} failed:\n{process.stderr}")
    return Run(wall_s, user_s + system_s, peak_kb / 1024, process.stdout, process.stderr)


def train(corpus, model, *options):
    valid = ["--valid", path] if (path := manifest(corpus, "valid")).exists() else []
    return run(HMMOCR, "train", manifest(corpus, "train"), *valid, "-o", model, "--from", "scratch", *options)


def score(test, readings):
    """CER and WER by the independent scorer, as two cells of a table."""
    import hmmocr

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) if test.is_dir() else Path(folder, "readings.tsv")
        hmmocr.write(readings, out, format="alto" if test.is_dir() else None)
        rates = json.loads(run(sys.executable, SHARED / "score.py", "text", test, out).output)
    return f"{rates['cer']:.2f} | {rates['wer']:.1f}"


def median_s(function, repeats=5, device="cpu"):
    """CPU time, or the wall clock on a GPU, after one call that warms the caches."""
    function()
    times, clock = [], time.process_time if device == "cpu" else time.perf_counter
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return statistics.median(times)


def reading_ms(model, corpus, repeats=5):
    """CPU time a test line, from the manifest and the image files to text."""
    import hmmocr

    model, test = hmmocr.load(model), manifest(corpus, "test")
    return 1000 * median_s(lambda: hmmocr.recognize(test, model, jobs=1), repeats) / len(hmmocr.read(test))


def linked_scans(folder, n_pages):
    """Volumes of 100 links to Peraire's 75 scans."""
    scans = sorted(SHARED.glob("data/peraire/*/*.jpg"))
    for number in range(n_pages):
        (link := folder / f"volume{number // 100}" / f"{number % 100:03}.jpg").parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(scans[number % len(scans)])
    return folder


def steady_ms(model, pages, *, in_processes, seconds=3, **options):
    """The wall clock for a line of a long job, once it is under way."""
    import hmmocr
    from hmmocr.cluster import processes

    times = []
    with mock.patch.object(processes, "THREADED_SECONDS", 0 if in_processes else math.inf):
        for _ in hmmocr.recognize_lazily(itertools.cycle(pages), model, **options):
            times.append(time.perf_counter())
            if times[-1] - times[0] > seconds:
                break
    steady = times[len(times) // 3 :]
    return 1000 * (steady[-1] - steady[0]) / (len(steady) - 1)
