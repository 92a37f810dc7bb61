"""Files of each released format. Never write them again: add new ones for a new format."""

from pathlib import Path

import pytest

import hmmocr

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(
    ("name", "confidence", "vocabulary"),
    [
        ("format1-gmm", 0.9573, "open"),
        ("format1-cnn", 0.9851, "unused"),
    ],
)
def test_a_stored_model_opens_whole_and_reads_as_it_did(name, confidence, vocabulary):
    model = hmmocr.load(STORED / f"{name}.hmmocr")
    (line,) = hmmocr.recognize(STORED / "line.png", model)[0].lines
    assert (line.text, line.confidence) == ("the captain sold 40 dozen in July", pytest.approx(confidence, abs=0.003))
    assert [word.box.x0 for word in line.words] == pytest.approx([26, 95, 242, 334, 395, 516, 560], abs=7)
    info = hmmocr.info(model)
    assert (info["training"]["lines"], info["words"]["entries"], info["words"]["vocabulary"]) == (90, 60, vocabulary)
