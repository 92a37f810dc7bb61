"""Memory, the first result and a restart, over links to Peraire's scans: python benchmarks/long_run.py [PAGES]"""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from measuring import CACHE, HMMOCR, linked_scans, run

N_PAGES = int(sys.argv[1]) if sys.argv[1:] else 2000


def watched(command, out, kill_at=None):
    """Seconds to the first new result, the memory in MB at each tenth of the pages, and the messages."""

    def n_written():
        return sum(1 for _ in out.rglob("*.xml"))

    process, start = subprocess.Popen(command, stderr=subprocess.PIPE, text=True), time.perf_counter()
    before, first, memory = n_written(), None, {}
    while process.poll() is None:
        time.sleep(1 if first else 0.05)
        if (count := n_written()) > before and process.poll() is None:
            first = first or time.perf_counter() - start
            with suppress(psutil.NoSuchProcess):
                family = [parent := psutil.Process(process.pid), *parent.children()]
                memory[10 * count // N_PAGES] = round(sum(own.memory_info().rss for own in family) / 1e6)
        if kill_at and count >= kill_at:
            process.kill()
    return first, memory, process.stderr.read(), time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    scans, out = linked_scans(Path(folder, "scans"), N_PAGES), Path(folder, "out")
    command = [HMMOCR, "recognize", scans, "-m", CACHE / "peraire-cnn.hmmocr", "-o", out, "--format", "alto"]
    print(run(*command, "--sample", 20).output)
    first, memory, _, seconds = watched(command, out, N_PAGES // 2)
    n_kept = sum(1 for _ in out.rglob("*.xml"))
    print(f"first result after {first:.2f} s; ten pages take {10 * seconds / n_kept:.2f} s; MB: {memory}", flush=True)
    first, memory, messages, more = watched(command, out)
    n_read = int(re.search(r"read: (\d+)", messages)[1])
    print(f"killed with {n_kept} written; the restart read {n_read}, {n_kept + n_read - N_PAGES} of them again")
    print(f"its first result after {first:.2f} s; MB: {memory}")
    size = sum(own.stat().st_size for own in out.rglob("*") if own.is_file())
    print(f"in all {seconds + more:.0f} s and {size / 1e6:.0f} MB; with nothing to do {run(*command).wall_s:.1f} s")
