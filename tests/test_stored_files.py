"""Files of each released format. Never write them again: add new ones for a new format."""

import shutil
from pathlib import Path

import pytest

import hmmocr
from hmmocr.formats.review_file import ReviewFile

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(
    ("name", "confidence", "vocabulary"),
    [
        ("format1-gmm", 0.9573, "open"),
        ("format1-cnn", 0.9851, "unused"),
        ("format2-gmm", 0.9996, "unused"),
        ("format3-graphemes", 0.7585, "unused"),
    ],
)
def test_a_stored_model_opens_whole_and_reads_as_it_did(name, confidence, vocabulary):
    model = hmmocr.load(STORED / f"{name}.hmmocr")
    (line,) = hmmocr.recognize(STORED / "line.png", model)[0].lines
    assert (line.text, line.confidence) == ("the captain sold 40 dozen in July", pytest.approx(confidence, abs=0.003))
    assert [word.box.x0 for word in line.words] == pytest.approx([26, 95, 242, 334, 395, 516, 560], abs=7)
    info = hmmocr.info(model)
    assert (info["training"]["lines"], info["words"]["entries"], info["words"]["vocabulary"]) == (90, 60, vocabulary)


def test_a_stored_review_opens_whole_and_can_be_undone(tmp_path):
    for name in "format1.review", "line.png":
        shutil.copy(STORED / name, tmp_path)
    (page,) = hmmocr.read(review := tmp_path / "format1.review")
    assert (page.image, page.text) == (tmp_path / "line.png", "the captain sold 40 dozen in June")
    last = page.lines[0].words[-1]
    assert page.lines[0].is_accepted and (last.box, last.glyphs[0].box) == ((559, 23, 642, 59), (559, 26, 583, 54))
    ReviewFile(review).undo(1)
    assert hmmocr.read(review)[0].text.endswith("July")


def test_a_stored_index_answers_and_grows_with_its_model(tmp_path):
    for name in "format1.index", "format2-gmm.hmmocr", "line.png":
        shutil.copy(STORED / name, tmp_path)
    index = tmp_path / "format1.index"
    for query, options in ("sold 40", {}), ("*ptain", {}), ("Captayn", {"fuzzy": True}):
        (hit,) = hmmocr.spot(index, query, threshold=0.9, **options)
        assert (hit.image, hit.text) == ("line.png", "the captain sold 40 dozen in July")
    assert hit.box == (92, 21, 234, 60) and hit.page.opened().image == tmp_path / "line.png"
    shutil.copy(STORED / "line.png", tmp_path / "again.png")
    assert hmmocr.index([tmp_path / "line.png", tmp_path / "again.png"], index) == (1, 1)
    assert len(hmmocr.spot(index, "captain", threshold=0.9)) == 2
