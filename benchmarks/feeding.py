"""How many workers one command and one scheduler can feed: python benchmarks/feeding.py [INDEX]

A task only sleeps for a page's time, and returns the real result of a page. All else is the real command. Its CPU time
and the scheduler's are measured apart, since here they share two cores with the workers. Given a large index, it also
adds to a copy of that.
"""

import pickle
import shutil
import sqlite3
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import psutil
from measuring import CACHE, ROOT, SHARED, linked_scans

import hmmocr
from hmmocr import recognition
from hmmocr.spotting import indexing

PAGE_SECONDS, THREADS, RUN_SECONDS = 0.7, (16, 64, 128, 256), 10
MODEL, RESULTS = CACHE / "peraire-cnn.hmmocr", CACHE / "feeding.pickle"


@cache
def real_results():
    return pickle.loads(RESULTS.read_bytes())


def of_scan(page):
    return real_results()[page.image.resolve().name]


def read(reader, pages):
    time.sleep(PAGE_SECONDS * len(pages))
    return [replace(own, lines=(real := of_scan(own)[0]).lines, regions=real.regions, size=real.size) for own in pages]


def spot(spotter, finder, device, options, pages, asked):
    time.sleep(PAGE_SECONDS * len(pages))
    return [
        of_scan(own)[1]._replace(source=source, confidences=[]) for own, (source, _) in zip(pages, asked, strict=True)
    ]


def store_real_results():
    model, scans = hmmocr.load(MODEL), hmmocr.read(sorted(SHARED.glob("data/peraire/*/*.jpg")))
    asked = [(indexing.Source("", "", "known"), False)] * len(scans)
    arguments = indexing.Spotter(model), indexing.finder_for(model, "auto", ()), "cpu", ""
    spotted = (own for scan, one in zip(scans, asked, strict=True) for own in indexing._spot(*arguments, [scan], [one]))
    pages = hmmocr.recognize(scans, model)
    RESULTS.write_bytes(pickle.dumps({page.image.name: (page, own) for page, own in zip(pages, spotted, strict=True)}))


def measure(cluster, n_threads, command, out, **options):
    times, scheduler = [], psutil.Process(cluster.processes[0].pid)

    def note(step, done):
        times.append((time.perf_counter(), time.process_time(), sum(scheduler.cpu_times()[:2])))

    n_pages = int(min(n_threads / PAGE_SECONDS, 200 if command == "index" else 50) * RUN_SECONDS) + 3 * n_threads
    scans = linked_scans(cluster.folder / f"scans-{out}", n_pages)
    hmmocr.run(command, scans, cluster.folder / out, model=MODEL, scheduler=cluster.address, progress=note, **options)
    steady = times[n_threads : -n_threads or None]
    wall, ours, theirs = ((last - first) / (len(steady) - 1) for first, last in zip(steady[0], steady[-1], strict=True))
    busy = PAGE_SECONDS / wall
    print(f"| {out} | {1 / wall:.0f} | {busy:.0f} | {1000 * ours:.1f} | {1000 * theirs:.1f} |", flush=True)


if __name__ == "__main__":
    sys.path.append(str(ROOT))
    import feeding  # so that workers find its functions by name

    from tests.clusters import LoopbackCluster

    if not RESULTS.exists():
        store_real_results()
    recognition._Reader.read, indexing._spot = feeding.read, feeding.spot
    print("| run | pages a second | busy workers | the command's ms a page | the scheduler's |")
    for n_threads in THREADS:
        with (
            tempfile.TemporaryDirectory() as name,
            LoopbackCluster(Path(name), PYTHONPATH=str(ROOT / "benchmarks")) as dask,
        ):
            preload = "import feeding; feeding.recognition._Reader.read = feeding.read; feeding.real_results()"
            for _ in range(2):
                dask.add_worker("--nthreads", str(n_threads // 2), "--no-nanny", "--preload", preload)
            dask.wait_for(2)
            measure(dask, n_threads, "index", f"index-{n_threads}")
            if n_threads == 128 and sys.argv[1:]:
                grown = shutil.copy(sys.argv[1], dask.folder / "large-index-128")
                with sqlite3.connect(grown) as database:
                    database.execute(
                        "UPDATE facts SET value = ? WHERE name = 'model'", [f'"{hmmocr.load(MODEL).digest}"']
                    )
                database.close()
                measure(dask, n_threads, "index", grown.name)
            if n_threads <= 64:
                measure(dask, n_threads, "recognize", f"alto-{n_threads}", format="alto")
