"""Two one-core Dask workers beside a local run, and with one of them killed: python benchmarks/on_cluster.py [PAGES]"""

import sys
import tempfile
import threading
from pathlib import Path

from measuring import CACHE, HMMOCR, ROOT, linked_scans, run

sys.path.append(str(ROOT))
from tests.clusters import LoopbackCluster
from tests.trees import files_in

N_PAGES = int(sys.argv[1]) if sys.argv[1:] else 150

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    scans = linked_scans(folder / "scans", N_PAGES)

    def read(out, *options):
        model = CACHE / "peraire-cnn.hmmocr"
        seconds = run(HMMOCR, "recognize", scans, "-m", model, "-o", folder / out, "--format", "alto", *options).wall_s
        is_same = files_in(folder / out) == files_in(folder / "local")
        print(f"{out}: {seconds:.1f} s, the same files: {is_same}", flush=True)
        return seconds

    local = read("local", "--jobs", 2)
    with LoopbackCluster(folder) as cluster:
        workers = [cluster.add_worker(before=["taskset", "-c", str(core)]) for core in range(2)]
        cluster.wait_for(2)
        print(f"{local / read('cluster', '--scheduler', cluster.address):.0%} of the local speed")
        threading.Timer(local / 2, cluster.kill, workers[:1]).start()
        read("killed", "--scheduler", cluster.address)
