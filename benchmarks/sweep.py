"""Every command, on one line or page, on a small collection and on ten times that: python benchmarks/sweep.py [WORD]

Each case runs as a process on one core, and then as its Python function in this process, which is warm. All figures go
to .cache/benchmarks/sweep.tsv. WORD picks the cases that have it.
"""

import contextlib
import io
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from urllib.parse import urljoin

from measuring import CACHE, HMMOCR, run, use_one_core

use_one_core()
import typer
from sweep_inputs import MODELS, SIZES, make_inputs

from hmmocr import model
from hmmocr.alignment import forcing
from hmmocr.cli.app import app
from hmmocr.spotting import filler

FORMATS = "text", "tsv", "jsonl", "alto", "page", "hocr", "svg", "pdf", "slf"
CASES = [
    "recognize lines.tsv",
    *(f"recognize lines.tsv -m ../{own}" for own in MODELS),
    "recognize lines.tsv -m ctc.npz --lm ../words.arpa",
    "recognize lines.tsv -m ../gmm -m ../cnn",
    "recognize lines.tsv -m ../cnn --lexicon ../words.txt",
    "recognize lines.tsv -m ../cnn --n-best 10",
    "recognize arabic.tsv -m ../arabic",
    "recognize letters.tsv -m ../letters",
    "recognize scans -o out/ --format alto",
    *(f"recognize layouts -o out/ --format {own}" for own in FORMATS),
    "recognize arabic.tsv -m ../arabic -o out.pdf",
    "align lines.tsv -m ../cnn",
    "align arabic.tsv -m ../arabic",
    "align lines.tsv -m ../cnn --text text.txt",
    "align layouts -o out/ --format page",
    "segment scans -o out/",
    "segment scans -o out/ --overlay out/pictures",
    *(f"convert layouts -o out/ --format {own}" for own in ("alto", "kraken", "pylaia")),
    "check layouts",
    "check lines.tsv -m ../cnn",
    "index lines.tsv -m ../cnn -o out.index",
    "index scans -o out.index",
    "spot made.index de que pour*",
    "spot made.index de que -o out.html",
    "spot lines.tsv de que --method filler -m ../cnn",
    "merge made.index -o out.index",
    "export made.index",
    "evaluate lines.tsv -m ../cnn",
    "evaluate lines.tsv --hypotheses readings.tsv --report out.html",
    "lm text.txt -o out.arpa",
    "synth text.txt -o out/",
    "info ../cnn",
    "train lines.tsv -o out.model --emissions gmm --distorted-copies 2",
    "train lines.tsv -o out.model --passes 2",
    "experiment plan.toml -o out/",
]
SERVERS = {"serve made.index": "hits?query=de", "review layouts -o out.review": "pages/0/image"}
command, inside = typer.main.get_command(app), 0.0


def timed(function):
    def counted(*arguments, **options):
        global inside
        start = time.process_time()
        try:
            return function(*arguments, **options)
        finally:
            inside += time.process_time() - start

    return counted


def clear():
    for name in filter(lambda own: own.startswith("out"), os.listdir()):
        (shutil.rmtree if os.path.isdir(name) else os.remove)(name)


def in_python(case):
    """CPU seconds, and the share of them outside the network and the search."""
    clear()
    before, start = inside, time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        command(case.split(), standalone_mode=False)
    return (seconds := time.process_time() - start), 1 - (inside - before) / seconds


def first_reply(case, route):
    """The seconds until a server has answered, and its peak MB."""
    clear()
    start, browser = time.perf_counter(), urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    with subprocess.Popen([HMMOCR, *case.split()], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            browser.open(urljoin(browser.open(server.stdout.readline().decode().strip()).url, route)).read()
            peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
            return time.perf_counter() - start, int(peak_kb) / 1024
        finally:
            server.terminate()


scorer_of = model._scorer
model._scorer, model.beam_search = lambda *own: timed(scorer_of(*own)), timed(model.beam_search)
forcing.viterbi, forcing.forward_backward = timed(forcing.viterbi), timed(forcing.forward_backward)
filler.FillerSpotter.ratios = timed(filler.FillerSpotter.ratios)
if not (folder := CACHE / "sweep").joinpath("tenfold/plan.toml").exists():
    shutil.rmtree(folder, ignore_errors=True)
    make_inputs(folder)
print("| command | one: s | in Python: ms | usual: s | tenfold: times as long, and in Python | MB | outside |")
with open(CACHE / "sweep.tsv", "a" if sys.argv[1:] else "w") as table:
    print("case\tsize\twall_s\tcpu_s\tpeak_mb\tpython_cpu_s\toutside", file=table)
    for case in (own for own in CASES if "".join(sys.argv[1:]) in own):
        rows = {}
        for size in SIZES[case.startswith(("train", "experiment")) :]:  # one line teaches nothing
            os.chdir(folder / size)
            if not rows:
                in_python(case)
            clear()
            rows[size] = *run(HMMOCR, *case.split(), allowed=(0, 1) if "check" in case else (0,))[:3], *in_python(case)
            print(case, size, *(f"{own:.3f}" for own in rows[size]), sep="\t", file=table, flush=True)
        usual, tenfold = rows["usual"], rows["tenfold"]
        one = f"{rows['one'][0]:.1f} | {1000 * rows['one'][3]:.0f}" if "one" in rows else "|"
        os.chdir(folder / "usual")  # again, since this machine's pace drifts
        python_ratio = tenfold[3] / statistics.fmean([usual[3], in_python(case)[0], in_python(case)[0]])
        growth = f"{tenfold[0] / usual[0]:.1f}, {python_ratio:.1f} | {usual[2]:.0f}, {tenfold[2]:.0f}"
        outside = "" if tenfold[4] == 1 or "one" not in rows else f"{tenfold[4]:.0%}"
        print(f"| `{case.replace('../', '')}` | {one} | {usual[0]:.1f} | {growth} | {outside} |", flush=True)
for case in (own for own in SERVERS if "".join(sys.argv[1:]) in own):
    one, usual, tenfold = (os.chdir(folder / size) or first_reply(case, SERVERS[case]) for size in SIZES)
    growth = f"{tenfold[0] / usual[0]:.1f} | {usual[1]:.0f}, {tenfold[1]:.0f}"
    print(f"| `{case}`, to its first reply | {one[0]:.1f} | | {usual[0]:.1f} | {growth} | |", flush=True)
