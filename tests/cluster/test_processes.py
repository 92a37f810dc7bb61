import os
import subprocess
import sys
import threading
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

import hmmocr
from hmmocr import page_map
from hmmocr.cluster import processes
from hmmocr.errors import stop
from hmmocr.page_map import PageMap
from tests.trees import files_in

SCRIPT = """
import sys, hmmocr
from hmmocr.cluster import processes

processes.THREADED_SECONDS = 0
print("started")
pages = hmmocr.recognize_lazily(hmmocr.read(sys.argv[1]) * 50, sys.argv[2], jobs=2)
print(next(pages).text, flush=True)
input()
"""


@pytest.fixture(autouse=True)
def long_job(monkeypatch):
    monkeypatch.setattr(processes, "THREADED_SECONDS", 0)
    monkeypatch.setitem(page_map.BATCH_LINES, "cpu", 2)


def process_ids(pages, burden=None):
    print("as a library may")
    return [os._exit(1) if "poison" in page.name else os.getpid() for page in pages]


def only_in(process, pages):
    if os.getpid() != process:
        raise hmmocr.HmmocrError("The GPU serves one process.")
    return process_ids(pages)


def places(work, pages, on_error=stop):
    return [own for _, own in PageMap(2, on_error)(work, pages)]


@pytest.mark.parametrize("command", ["recognize", "align"])
def test_they_write_and_say_what_one_thread_does(command, archive, unseen, gmm, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    Path("random.py").write_text("raise SystemExit")
    Image.new("L", (90, 30), 255).save(archive / "blank.png")
    (archive / "broken.png").write_text("no image")
    with zipfile.ZipFile("more.zip", "w") as packed:
        packed.write(archive / "vol1/0.png", "0.png")
    for page, image in zip(unseen, sorted(archive.glob("vol*/*.png")), strict=False):
        image.with_suffix(".gt.txt").write_text(page.text)
    told, answers, opened = [], [], processes.opened_result
    monkeypatch.setattr(processes, "opened_result", lambda parcel: answers.append(parcel) or opened(parcel))
    for jobs in 1, 2:
        caplog.clear()
        counts = hmmocr.run(
            command, ["scans", "more.zip"], f"{jobs}/", model=gmm, format="alto", jobs=jobs, on_error=id
        )
        told.append((counts, sorted(own.replace(f"{jobs}/", "") for own in caplog.messages)))
    assert told[0] == told[1] and counts == (8, 0, 1) and files_in(Path("1")) == files_in(Path("2"))
    assert len(answers) == 5


def test_a_short_job_stays_in_the_threads(unseen, monkeypatch):
    monkeypatch.setattr(processes, "THREADED_SECONDS", 16)
    assert set(places(process_ids, unseen)) == {os.getpid()}


def test_a_page_that_kills_its_process_fails_alone_and_none_is_left_running(archive):
    (archive / "vol1/1.png").rename(archive / "vol1/poison.png")
    ids = places(process_ids, hmmocr.read(archive), (errors := []).append)
    assert len(ids) == 5 and len(errors) == 1 and 'poison.png" kills its worker' in str(errors[0])
    assert not any(map(psutil.pid_exists, ids))


@pytest.mark.parametrize(
    "work",
    [
        partial(process_ids, burden=threading.Lock()),
        partial(process_ids, burden=np.zeros(2000)),
        partial(only_in, os.getpid()),
    ],
)
def test_work_that_cannot_leave_is_done_here(work, unseen, monkeypatch):
    monkeypatch.setattr(processes, "MAX_FUNCTION_BYTES", 10_000)
    assert places(work, unseen) == [os.getpid()] * 20


def test_images_in_memory_are_not_copied(gmm):
    images = [np.full((30, 90), 255, np.uint8) for _ in range(6)]
    assert all(page.image is own for page, own in zip(hmmocr.recognize(images, gmm, jobs=2), images, strict=True))


def test_a_script_runs_once_and_its_processes_end_when_it_is_killed(corpus, gmm_path, unseen, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    text = hmmocr.recognize(unseen[0], gmm_path)[0].text
    command = [sys.executable, script, corpus / "test.tsv", gmm_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        said = parent.stdout.readline(), parent.stdout.readline()
        children = [own for own in psutil.Process(parent.pid).children() if processes.__name__ in own.cmdline()]
        parent.kill()
    assert said == ("started\n", text + "\n")
    assert len(children) == 2 and not psutil.wait_procs(children, 30)[1]
