import socket
import sqlite3
import zipfile
from pathlib import Path

import pytest
from PIL import Image

import hmmocr
from hmmocr import page_map
from tests.clusters import LoopbackCluster
from tests.trees import files_in

pytest.importorskip("distributed")

PRELOAD = """
import os
from hmmocr import page_lines
from hmmocr.cluster import worker

from hmmocr.image.loading import load_grey

opened, may_read = vars(worker).setdefault('kept', (worker._function, os.access))  # this runs twice

def fatal(page):
    return os._exit(1) if "poison" in page.name else load_grey(page)

def counted(plugin):
    if isinstance(plugin.function, bytes):
        print(os.getpid(), file=open("openings.txt", "a"), flush=True)
    return opened(plugin)

page_lines.load_grey, worker._function = fatal, counted
os.access = lambda path, mode, **options: "unshared" not in str(path) and may_read(path, mode, **options)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, gmm):
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "preload.py").write_text(PRELOAD)
    with LoopbackCluster(folder, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="1") as cluster:
        for _ in range(2):
            cluster.add_worker("--preload", "preload.py")
        cluster.wait_for(2)
        yield cluster


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(page_map, "CLUSTER_BATCH_LINES", 1)
    monkeypatch.setitem(page_map.BATCH_LINES, "cpu", 2)


@pytest.mark.parametrize("command", ["recognize", "align", "edition", "segment"])
def test_it_writes_what_a_local_run_does(command, cluster, archive, unseen, scan, gmm, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(scan[0]).save(archive / "page.png")
    with zipfile.ZipFile("more.zip", "w") as packed:
        packed.write(archive / "vol1/0.png", "0.png")
    for page, image in zip(unseen, sorted(archive.glob("vol*/*.png")), strict=False):
        image.with_suffix(".gt.txt").write_text(page.text)
    Path("text.txt").write_text(" ".join(page.text for page in unseen[:6]))
    options = {} if command == "segment" else {"model": gmm} | ({"text": "text.txt"} if command == "edition" else {})
    command, told = command.replace("edition", "align"), []
    for out, scheduler in ("here", None), ("away", cluster.address):
        caplog.clear()
        counts = hmmocr.run(
            command, ["scans", "more.zip"], out, format="alto", scheduler=scheduler, on_error=id, **options
        )
        told.append((counts, sorted(own.replace(out, "") for own in caplog.messages)))
    assert told[0] == told[1] and counts.done >= 7 and files_in(Path("here")) == files_in(Path("away"))


def test_it_makes_the_same_index_and_opens_the_model_once_on_each_worker(cluster, unseen, gmm, tmp_path):
    (openings := cluster.folder / "openings.txt").write_text("")
    for name, scheduler in ("here", None), ("away", cluster.address):
        assert hmmocr.index(unseen, tmp_path / name, model=gmm, scheduler=scheduler) == (20, 0)
    for table in "pages", "lines", "postings":
        here, away = (sqlite3.connect(tmp_path / own).execute(f"SELECT * FROM {table}") for own in ("here", "away"))
        assert here.fetchall() == away.fetchall()
    assert len(workers := openings.read_text().split()) == len(set(workers)) == 2
    with cluster.client() as client:
        assert not any(
            "hmmocr" in own
            for own in client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
        )


def test_few_tasks_are_in_flight_and_a_killed_worker_loses_none(cluster, unseen, gmm):
    third, taken = cluster.add_worker("--no-nanny"), []
    cluster.wait_for(3)
    given = (taken.append(page) or page for page in unseen * 5)
    pages = hmmocr.recognize_lazily(given, gmm, scheduler=cluster.address)
    first = [next(pages)]
    assert len(taken) < 60
    cluster.kill(third)
    assert first + list(pages) == hmmocr.recognize(unseen * 5, gmm)


def test_a_path_that_workers_cannot_see_is_named(cluster, archive, gmm):
    with pytest.raises(hmmocr.HmmocrError, match=r"worker tcp://127.0.0.1:\d+ cannot see /.*unshared/vol1/"):
        hmmocr.recognize(archive.rename(archive.with_name("unshared")), gmm, scheduler=cluster.address, on_error=id)


def test_a_worker_of_another_version_is_named_even_if_it_comes_late(cluster, unseen, gmm):
    pages = hmmocr.recognize_lazily(unseen * 50, gmm, scheduler=cluster.address)
    next(pages)
    odd = cluster.add_worker("--no-nanny", "--preload", "import hmmocr; hmmocr.__version__ = '0.0.1'")
    cluster.wait_for(3)
    for attempt in pages, hmmocr.recognize_lazily(unseen, gmm, scheduler=cluster.address):
        with pytest.raises(hmmocr.HmmocrError, match=r"worker tcp://.* has hmmocr 0.0.1"):
            list(attempt)
    cluster.kill(odd)


def test_a_page_that_kills_its_worker_fails_alone(cluster, archive, gmm, tmp_path):
    (archive / "vol1/1.png").rename(archive / "vol1/poison.png")
    errors = []
    counts = hmmocr.run(
        "recognize", archive, tmp_path / "out", model=gmm, scheduler=cluster.address, on_error=errors.append
    )
    assert counts == (5, 0, 1) and 'poison.png" kills its worker' in str(errors[0])
    assert [own.stem for own in hmmocr.read(tmp_path / "out/failures.jsonl")] == ["poison"]


def test_a_scheduler_that_is_not_there_is_named(archive, gmm_path, run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = run("recognize", archive, "-m", gmm_path, "--scheduler", address)
    assert result.returncode == 1 and f"{address} cannot be reached" in result.stderr and not result.stdout


@pytest.mark.parametrize("address", ["127.0.0.1", "nonsense://127.0.0.1:1"])
def test_what_is_no_address_is_wrong_usage(address, archive, gmm):
    with pytest.raises(hmmocr.UsageError, match="no scheduler's address"):
        hmmocr.recognize(archive, gmm, scheduler=address)


def test_a_port_that_says_nothing_is_given_up(archive, gmm, monkeypatch):
    monkeypatch.setattr("hmmocr.cluster.client.CONNECT_SECONDS", 1.2)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(hmmocr.HmmocrError, match="no scheduler answers"),
    ):
        hmmocr.recognize(archive, gmm, scheduler=f"127.0.0.1:{silent.getsockname()[1]}")
