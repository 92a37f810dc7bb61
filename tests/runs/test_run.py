import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from PIL import Image

import hmmocr
from hmmocr import recognition
from hmmocr.formats import file_reader, folders, walking
from tests.trees import files_in

NAMES = [f"vol{volume}/{page}" for volume in (1, 2) for page in range(3)]


@pytest.fixture
def read(archive, gmm, tmp_path):
    def read(data=archive, out=tmp_path / "out", **options):
        return hmmocr.run("recognize", data, out, **{"model": gmm, "on_error": lambda error: None} | options)

    return read


def test_the_tree_is_kept(read, archive, unseen, gmm, tmp_path):
    assert read() == (6, 0, 0)
    texts = [f"{page.text}\n".encode() for page in hmmocr.recognize(unseen[:6], gmm)]
    assert files_in(tmp_path / "out", "*.txt") == dict(zip([f"{own}.txt" for own in NAMES], texts, strict=True))
    assert read([archive / "vol1", archive / "vol2"]) == (0, 6, 0)


def test_a_rerun_does_only_what_changed(read, archive, gmm, tmp_path):
    read()
    assert read(jobs=1, regions=[], lm=None) == (0, 6, 0)
    shutil.copy(archive / "vol1/1.png", archive / "vol1/0.png")
    (tmp_path / "out/vol2/0.txt").unlink()
    (tmp_path / "out/vol2/1.txt").write_text("corrected")
    assert read() == (2, 4, 0)
    assert (tmp_path / "out/vol1/0.txt").read_text() == (tmp_path / "out/vol1/1.txt").read_text()
    assert (tmp_path / "out/vol2/1.txt").read_text() == "corrected"
    assert read(insertion_bonus=1.5) == read(model=gmm.with_weights(beam=5)) == read(format="tsv") == (6, 0, 0)
    (words := tmp_path / "words.txt").write_text("the")
    assert (read(lexicon=words), read(lexicon=words)) == ((6, 0, 0), (0, 6, 0))
    words.write_text("and")
    assert read(lexicon=words) == (6, 0, 0)


def test_a_file_that_something_else_wrote_is_not_done(read, archive, tmp_path):
    read()
    hmmocr.write(hmmocr.read(archive)[0], tmp_path / "out", format="text")
    assert read() == (1, 5, 0)


def test_two_images_of_one_name_keep_their_files_in_any_order(read, archive, tmp_path):
    first, second = archive / "vol1/0.png", archive / "vol2/0.png"
    read([first, second])
    before = files_in(tmp_path / "out", "*.txt")
    assert read([second], insertion_bonus=1e-9) == (1, 0, 0) and read([second, first]) == (1, 1, 0)
    assert files_in(tmp_path / "out", "*.txt") == before and before["0.txt"] != before["0-2.txt"]


@pytest.mark.parametrize("within", ["", "results"])
@pytest.mark.parametrize("form", ["alto", "pdf"])
def test_results_among_the_scans_are_no_input(read, archive, within, form):
    assert read(out=archive / within, format=form) == (6, 0, 0)
    assert read(out=archive / within, format=form) == (0, 6, 0)
    assert read(out=archive / within, format=form, insertion_bonus=1) == (6, 0, 0)


def test_results_are_read_again_in_place_only_on_request(read, archive, tmp_path):
    read(archive / "vol1", out := archive / "alto", format="alto")
    shutil.rmtree(archive / "vol2")
    with pytest.raises(hmmocr.UsageError, match="also an input"):
        read(list(out.glob("*.xml")), out, format="alto")
    assert read(out, out, format="alto", overwrite=True) == (3, 0, 0)


def test_a_corrected_result_among_the_scans_is_never_replaced_unasked(read, archive):
    read(out=archive, format="alto")
    own = archive / "vol1/0.xml"
    own.write_text(own.read_text() + "<!-- corrected -->")
    with pytest.raises(hmmocr.UsageError, match="--overwrite"):
        read(out=archive, format="alto", insertion_bonus=1)


def test_failures_are_listed_and_can_be_fed_back(read, archive, tmp_path, monkeypatch):
    good, listed = (archive / "vol2/1.png").read_bytes(), tmp_path / "out/failures.jsonl"
    (archive / "vol2/1.png").write_text("no image")
    (archive / "vol1/torn.xml").write_text("<alto><Layout>")
    assert read() == (5, 0, 2)
    assert [json.loads(row)["file"] for row in listed.read_text().splitlines()] == [
        "../scans/vol1/torn.xml",
        "../scans/vol2/1.png",
    ]
    (archive / "vol2/1.png").write_bytes(good)
    monkeypatch.chdir(tmp_path / "out")
    assert read("failures.jsonl") == (1, 0, 1) and (tmp_path / "out/vol2/1.txt").exists()
    assert "torn.xml" in listed.read_text() and "1.png" not in listed.read_text()
    (archive / "vol1/torn.xml").unlink()
    assert read() == (0, 6, 0) and not listed.exists()


def test_a_list_stands_only_for_the_rows_and_members_that_failed(read, archive, tmp_path):
    (archive / "vol1/rows.tsv").write_text("image\ttext\n0.png\ta\nlate.png\tb\n")
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as packed:
        packed.write(archive / "vol2/0.png", "in/good.png")
        packed.writestr("in/bad.png", "no image")
    assert read([archive, tmp_path / "more.zip"]) == (5, 0, 2)
    pages = hmmocr.read(tmp_path / "out/failures.jsonl")
    assert [(own.stem, own.text, own.place.folder) for own in pages] == [
        ("late", "b", "scans/vol1"),
        ("bad", None, "more/in"),
    ]


def test_the_failures_never_replace_the_file_that_has_the_rest(read, archive, tmp_path):
    (archive / "bad.png").write_text("no image")
    read(out=tmp_path / "all.tsv")
    with pytest.raises(hmmocr.UsageError, match="replace all the others"):
        read(tmp_path / "all.tsv.failures.jsonl", tmp_path / "all.tsv")


@pytest.mark.parametrize("row", ['{"file": "a.png", "folder": "../.."}', '{"image": "a.png"}', "[]", '{"file": "a"},'])
def test_another_table_is_no_list_of_failures(tmp_path, row):
    (tmp_path / "list.jsonl").write_text(row)
    with pytest.raises(hmmocr.InputError, match="line 1"):
        hmmocr.read(tmp_path / "list.jsonl")


def test_a_page_that_meets_a_fault_fails_alone(read, monkeypatch):
    read_pages, errors = recognition.read_pages, []

    def faulty(model, scorer, finder, pages):
        if any(own.name.endswith("vol1/1.png") for own in pages):
            raise MemoryError
        return read_pages(model, scorer, finder, pages)

    monkeypatch.setattr(recognition, "read_pages", faulty)
    assert read(on_error=errors.append) == (5, 0, 1) and 'vol1/1.png" was not done: there is too' in str(errors[0])


DIE_IN_THE_FOURTH_WRITE = """
import os, signal
from hmmocr.cli.app import main
syncs = [os.fsync] * 3
os.fsync = lambda file: syncs.pop()(file) if syncs else os.kill(os.getpid(), signal.SIGKILL)
main()
"""


def test_a_killed_run_goes_on_where_it_was(archive, gmm_path, tmp_path, run, read):
    arguments = "recognize", archive, "-m", gmm_path, "-o", tmp_path / "killed"
    assert subprocess.run([sys.executable, "-c", DIE_IN_THE_FOURTH_WRITE, *arguments]).returncode == -9
    assert "read: 3. Unchanged: 3." in run(*arguments).stderr and read() == (6, 0, 0)
    assert files_in(tmp_path / "killed").keys() == files_in(tmp_path / "out").keys()
    assert files_in(tmp_path / "killed", "*.txt") == files_in(tmp_path / "out", "*.txt")


def test_an_edition_is_aligned_with_all_pages_or_none(archive, unseen, gmm, tmp_path):
    (text := tmp_path / "text.txt").write_text(" ".join(page.text for page in unseen[:6]))
    counts = []
    for _ in range(2):
        counts += [hmmocr.run("align", archive, tmp_path / "out", model=gmm, text=text) for _ in range(2)]
        os.utime(archive / "vol1/0.png", (0, 0))
    assert counts == [(6, 0, 0), (0, 6, 0)] * 2


@pytest.mark.parametrize("layouts", [None, "", "page/"])
def test_the_first_page_does_not_wait_for_the_whole_walk(tmp_path, scan, layouts, monkeypatch):
    Image.fromarray(scan[0][:99, :99]).save(image := tmp_path / "scan.png")
    for volume in range(30):
        (folder := tmp_path / f"top/{volume}").mkdir(parents=True)
        for name in "ab":
            (folder / f"{name}.png").symlink_to(image)
            if layouts is not None:
                hmmocr.write(hmmocr.read(folder / f"{name}.png"), folder / f"{layouts}{name}.xml")
    listed = []
    monkeypatch.setattr(file_reader, "LOOK_AHEAD", 3)
    monkeypatch.setattr(walking, "listing", lambda folder: listed.append(folder) or folders.listing(folder))
    pages = hmmocr.segment_lazily(tmp_path / "top", kind="line", jobs=1)
    first = next(pages)
    assert len(listed) < 16
    assert [(own.place.folder, own.stem, bool(own.source)) for own in (first, *pages)] == [
        (str(volume), name, layouts is not None) for volume in range(30) for name in "ab"
    ]


def test_images_wait_for_the_layouts_in_the_folder_beside_them(tmp_path, archive, monkeypatch):
    hmmocr.write(hmmocr.read(archive / "vol1"), archive / "xml", format="alto")
    shutil.rmtree(archive / "vol2")
    monkeypatch.setattr(file_reader, "LOOK_AHEAD", 1)
    assert [(bool(own.source), own.place.folder) for own in hmmocr.read(archive)] == [(True, "")] * 3
