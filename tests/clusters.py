"""A real scheduler and its workers on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress


class LoopbackCluster:
    def __init__(self, folder, **settings):
        self.folder, self.processes, self.environment = folder, [], os.environ | settings
        file = folder / "scheduler.json"
        self.start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file)
        while not (file.exists() and file.stat().st_size):
            assert self.processes[0].poll() is None
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]

    def start(self, *arguments, before=(), **settings):
        command = [*before, sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        environment = self.environment | settings
        process = subprocess.Popen(
            command, cwd=self.folder, env=environment, stderr=subprocess.DEVNULL, start_new_session=True
        )
        self.processes.append(process)
        return process

    def add_worker(self, *options, **settings):
        threads = () if "--nthreads" in options else ("--nthreads", "1")
        return self.start("worker", self.address, *threads, "--dashboard-address", "127.0.0.1:0", *options, **settings)

    def client(self):
        import distributed

        return distributed.Client(self.address, set_as_default=False)

    def wait_for(self, n_workers):
        with self.client() as client:
            deadline = time.monotonic() + 120
            while len(client.nthreads()) != n_workers:
                assert time.monotonic() < deadline
                time.sleep(0.1)

    def kill(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            self.kill(process)
