from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import hmmocr
from hmmocr.synthesis.typefaces import OWN_FONTS

TEXTS = {
    "en": "we have not heard from them this week",
    "fr": "nous avons reçu votre lettre hier soir",
    "de": "wir haben deinen Brief gestern erhalten",
    "es": "hemos recibido su carta por la tarde",
    "it": "abbiamo ricevuto la sua lettera ieri",
    "la": "litteras tuas heri cum gaudio accepimus",
}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    (text := tmp_path_factory.mktemp("written") / "text.txt").write_text("\n".join(TEXTS.values()), "utf-8")
    return hmmocr.read(hmmocr.synth(text, text.parent / "lines", fonts=OWN_FONTS / "kalam.woff"))


def test_it_is_small_and_knows_its_languages():
    assert (Path(__file__).parents[1] / "models/latin.hmmocr").stat().st_size < 20e6
    assert hmmocr.info()["languages"] == list(TEXTS)


def test_each_page_is_read_in_its_own_language(written, caplog, monkeypatch):
    model, searched, search = hmmocr.load(), [], hmmocr.Model.search
    monkeypatch.setattr(hmmocr.Model, "search", lambda own, *a, **k: searched.append(own) or search(own, *a, **k))
    for code, page in zip(TEXTS, written, strict=True):
        for language, expected in ("auto", code), ("de", "de"):
            hmmocr.recognize(page, language=language)
            assert searched[-1] is model.in_language(expected)
    assert hmmocr.evaluate(written).cer < 8 and not caplog.text
    with pytest.raises(hmmocr.UsageError, match="en fr de"):
        hmmocr.recognize(written, language="xx")


def test_writing_that_it_cannot_read_gets_low_confidences_and_one_warning(written, caplog, tmp_path):
    mirrored = [ImageOps.mirror(Image.open(page.image)) for page in written]
    words = [word for page in hmmocr.recognize(mirrored) for word in page.lines[0].words]
    assert np.mean([own.confidence for own in words]) < 0.4 and caplog.text.count("`hmmocr train`") == 1
    hmmocr.index(mirrored, tmp_path / "index")
    assert caplog.text.count("`hmmocr train`") == 2
