"""Kill each writing command at random moments, and fill its disk: python -m tests.fuzzing.interrupt [ROUNDS] [NAME...]

Each starts on the results of an earlier run with other input. Afterwards every file must be the earlier one or the
new one, and a rerun must give what an unbroken run does. As root the disk is a small tmpfs; else files have a limit.
"""

import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from examples.make_lines import make_corpus
from tests.trees import files_in

ROOT = Path(__file__).parents[2]
COMMANDS = {  # {} is the earlier input, and then the new
    "train": "train {}.tsv -o out/m --emissions gmm",
    "network": "train {}.tsv -o out/m --from scratch --passes 4",
    "file": "recognize {}.tsv -m m -o out/r.jsonl",
    "folder": "recognize {}.tsv -m m -o out/ --format alto",
    "pdf": "recognize {}.tsv -m m -o out/r.pdf",
    "align": "align {}.tsv -m m -o out/ --format kraken",
    "segment": "segment {} -o out/ --overlay out/pictures",
    "convert": "convert {}.tsv -o out/ --format pylaia",
    "index": "index {}.tsv -m m -o out/i.index",
    "merge": "merge {}.index -o out/i.index",
    "export": "export {}.index -o out/w.jsonl",
    "spot": "spot {}.index the -o out/h.html",
    "lm": "lm {}.tsv -o out/l.arpa",
    "synth": "synth {}.tsv -o out/ --overwrite",
    "evaluate": "evaluate {}.tsv -m m -o out/e.md --report out/e.html",
}


def hmmocr(command, folder, **options):
    arguments = [sys.executable, "-m", "hmmocr", *command.split()]
    return subprocess.Popen(
        arguments, cwd=folder, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, **options
    )


def finished(command, folder):
    messages = (process := hmmocr(command, folder)).communicate()[1]
    assert process.returncode == 0, f"{command}: {messages}"


def results(out):
    """An index counts as a file for each page."""
    found = {}
    for path in out.glob("*.index"):
        with tempfile.TemporaryDirectory() as copy:  # opening it would mend it
            for own in out.glob(f"{path.name}*"):
                shutil.copy(own, copy)
            with closing(sqlite3.connect(Path(copy, path.name))) as database:
                assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
                found |= dict(database.execute("SELECT place, spots FROM pages JOIN lines ON page = pages.number"))
    ignored = ".index", ".hmmocr-done", ".checkpoint"
    return found | {name: own for name, own in files_in(out).items() if not any(part in name for part in ignored)}


@contextmanager
def small_disk(out, room):
    """Yields the options for a process that has so many more bytes to write."""
    if os.geteuid():
        yield {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
        return
    earlier = out.rename(out.with_name("moved"))
    out.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", out], check=True)
    try:
        shutil.copytree(earlier, out, dirs_exist_ok=True)
        subprocess.run(["mount", "-o", f"remount,size={shutil.disk_usage(out).used + room + 1}", out], check=True)
        yield {}
        shutil.rmtree(earlier)
        shutil.copytree(out, earlier)
    finally:
        subprocess.run(["umount", out], check=True)
    out.rmdir()
    earlier.rename(out)


def try_out(command, folder, rounds, rng):
    out, saved = folder / "out", folder / "saved"
    for own in out, saved:
        shutil.rmtree(own, ignore_errors=True)
    finished(command.format("test"), folder)
    shutil.copytree(out, saved)
    start, command = time.perf_counter(), command.format("train")
    finished(command, folder)
    seconds, old, new, n_stopped = time.perf_counter() - start, results(saved), results(out), 0
    growth = max(sum(map(len, files_in(out).values())) - sum(map(len, files_in(saved).values())), 9999)
    for is_kill in [True, False] * rounds:
        shutil.rmtree(out)
        shutil.copytree(saved, out)
        if is_kill:
            process = hmmocr(command, folder)
            time.sleep(seconds * rng.random() ** 0.3)  # most writing comes late
            process.kill()
            messages = process.communicate()[1]
        else:
            with small_disk(out, rng.randrange(growth)) as options:
                messages = (process := hmmocr(command, folder, **options)).communicate()[1]
            assert process.returncode in (0, 1), messages
        n_stopped, left = n_stopped + bool(process.returncode), results(out)
        assert "Traceback" not in messages and old.keys() <= left.keys(), messages
        assert all(own in (old.get(name), new.get(name)) for name, own in left.items() if not name.endswith(".part"))
        finished(command, folder)
        assert (again := results(out)) == new, [name for name in again | new if again.get(name) != new.get(name)]
    return n_stopped


def main(rounds=3, *names):
    with tempfile.TemporaryDirectory() as name:
        make_corpus(folder := Path(name), n_train=90, n_test=20)
        finished("train train.tsv -o m --emissions gmm", folder)
        for split, n_pages in ("test", 1), ("train", 8):
            finished(f"index {split}.tsv -m m -o {split}.index", folder)
            (folder / split).mkdir()
            for number in range(n_pages):
                shutil.copy(ROOT / "examples/page.jpg", folder / split / f"{number}.jpg")
        for own in names or COMMANDS:
            try:
                n_stopped = try_out(COMMANDS[own], folder, int(rounds), random.Random(own))
                print(f"{own}: {n_stopped} of {2 * int(rounds)} runs were stopped, and all were mended", flush=True)
            except AssertionError as error:
                print(f"{own}: FAILED: {error}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
