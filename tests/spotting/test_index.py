import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image

import hmmocr
from hmmocr.formats.index_file import IndexFile
from hmmocr.spotting import indexing


@pytest.fixture
def scans(tmp_path, unseen):
    (folder := tmp_path / "archive" / "scans").mkdir(parents=True)
    for page in unseen[:12]:
        shutil.copy(page.image, folder)
    return folder


def images_with(index, word):
    return {os.path.basename(hit.image) for hit in hmmocr.spot(index, word, threshold=0.5)}


def longest_word(page):
    return max(page.text.strip(".,").split(), key=len)


def test_a_hit_has_the_box_of_its_word_on_the_page(cnn, scan, tmp_path):
    hmmocr.index(scan[0], tmp_path / "index", model=cnn)
    line = hmmocr.recognize(scan[0], cnn)[0].lines[4]
    hits = hmmocr.spot(tmp_path / "index", line.words[1].text, threshold=0.5)
    assert any(hit.line == line.id and hit.box == pytest.approx(line.words[1].box, abs=9) for hit in hits)


def test_only_new_and_changed_pages_are_read_even_after_a_move(scans, gmm, unseen, tmp_path):
    index, word = scans.with_name("index"), longest_word(unseen[0])
    assert hmmocr.index(scans, index, model=gmm) == (12, 0) and "test-000.png" in images_with(index, word)
    other = next(page for page in unseen[12:] if word not in page.text)
    shutil.copy(other.image, scans / "test-000.png")
    shutil.copy(unseen[0].image, scans / "new.png")
    moved = shutil.copytree(scans.parent, tmp_path / "moved", copy_function=shutil.copy)
    shutil.rmtree(scans.parent)
    assert hmmocr.index(moved / "scans", moved / "index", model=gmm) == (2, 11)
    assert {"new.png", "test-000.png"} & images_with(moved / "index", word) == {"new.png"}
    assert sorted(own.name for own in moved.iterdir()) == ["index", "scans"]
    hmmocr.write_hits(hits := hmmocr.spot(moved / "index", word), tmp_path / "hits.html")
    assert (tmp_path / "hits.html").read_text().count("data:image/jpeg") == len(hits)


def test_another_model_a_newer_format_and_other_files_are_refused(scans, gmm, cnn, tmp_path):
    hmmocr.index(scans, index := tmp_path / "index", model=gmm)
    with pytest.raises(hmmocr.UsageError, match="another model"):
        hmmocr.index(scans, index, model=cnn)
    sqlite3.connect(index, isolation_level=None).execute("PRAGMA user_version = 99")
    with pytest.raises(hmmocr.InputError, match="upgrade"):
        hmmocr.spot(index, "the")
    (tmp_path / "notes").write_text("precious " * 99)
    with pytest.raises(hmmocr.InputError, match="notes"):
        hmmocr.index(scans, tmp_path / "notes", model=gmm)
    assert (tmp_path / "notes").read_text() == "precious " * 99


def test_it_can_be_searched_while_it_grows(scans, gmm, tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "SAVE_SECONDS", 0)
    index, counts = tmp_path / "index", []
    with ExitStack() as exits:

        def search(page, is_new):
            counts.append(len({hit.image for hit in hmmocr.spot(index, "*e*")}))
            readers.append(readers[0] if readers else exits.enter_context(IndexFile(index)))
            assert readers[0].counts()["lines"] == 1

        readers = []
        hmmocr.index(scans, index, model=gmm, jobs=1, on_page=search)
    assert counts == sorted(counts) and counts[0] < 3 < counts[-1]


DIE_IN_THE_FOURTH_SAVE = """
import os, signal
from hmmocr.cli.app import main
from hmmocr.formats.index_writer import IndexWriter
from hmmocr.spotting import indexing
indexing.SAVE_SECONDS, finish = 0, [IndexWriter._list_terms] * 3
IndexWriter._list_terms = lambda *own: finish.pop()(*own) if finish else os.kill(os.getpid(), signal.SIGKILL)
main()
"""


def test_a_kill_loses_only_the_page_in_hand(scans, gmm_path, tmp_path, run):
    arguments = "index", scans, "-o", tmp_path / "index"
    assert subprocess.run([sys.executable, "-c", DIE_IN_THE_FOURTH_SAVE, *arguments, "-m", gmm_path]).returncode == -9
    (scans / "broken.png").write_text("no image")
    result = run(*arguments)  # the index names its model
    assert result.returncode == 1 and "broken.png" in result.stderr and "read: 9. Unchanged: 3." in result.stderr


def test_an_example_and_the_filler_find_the_lines_with_the_word(cnn, unseen, tmp_path):
    word = max(hmmocr.align(unseen[0], cnn)[0].lines[0].words[:-1], key=lambda own: len(own.text))
    wanted = {page.name for page in unseen if word.text in page.text}
    hmmocr.index(unseen, tmp_path / "index", model=cnn)
    image = Image.open(unseen[0].image)
    example = image.crop((word.box.x0, 0, word.box.x1, image.height))
    for hits in (
        hmmocr.spot(tmp_path / "index", like=example, model=cnn, top=len(wanted)),
        hmmocr.spot(unseen, word.text, method="filler", model=cnn, top=len(wanted)),
    ):
        assert {hit.image for hit in hits} == wanted and all(0.5 < hit.score <= 1 for hit in hits)
        assert next(hit.box for hit in hits if hit.image == unseen[0].name) == pytest.approx(word.box, abs=14)


def test_odd_names_repeats_and_bad_arrays_do_not_stop_it(scans, gmm, unseen, tmp_path):
    odd, errors = (scans / "test-000.png").rename(scans / os.fsdecode(b"caf\xe9.png")), []
    data = [odd, unseen[1], unseen[1], np.zeros(3)]
    assert hmmocr.index(data, tmp_path / "index", model=gmm, on_error=errors.append).added == 3 and len(errors) == 1
    with IndexFile(tmp_path / "index") as file:
        assert file.counts()["lines"] == 2 and file.page(1).image == odd
