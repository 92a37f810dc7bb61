import re
import shutil
import subprocess

import numpy as np
import pypdfium2
import pytest
from lxml import etree
from PIL import Image

import hmmocr
from hmmocr.document import Box, Line, Page, Word
from hmmocr.image.loading import load_grey

POINTS = 72 / 300


def output_of(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def page_with(text, *, from_right=False):
    boxes = [Box(50 + 200 * at, 100 + 4 * at, 220 + 200 * at, 160 + 6 * at) for at in range(len(text.split()))]
    words = tuple(Word(own, box, (), 1) for own, box in zip(text.split(), boxes[:: 1 - 2 * from_right], strict=True))
    line = Line(text, words=words, id="a", polygon=Box(40, 90, 1100, 200).corners)
    return Page("scan", np.full((300, 1200), 200, np.uint8), (line,))


@pytest.mark.parametrize(
    ("text", "from_right"),
    [("Grüße (aus) Łódź \\1755", False), ("ذهب الولد إلى المدرسة", True), ("שלום עולם", True), ("北京 𠀀ꝑ q̃ue", False)],
)
def test_readers_find_each_word_inside_its_box(text, from_right, tmp_path):
    hmmocr.write([page := page_with(text, from_right=from_right)] * 2, path := tmp_path / "out.pdf")
    found = etree.fromstring(output_of("pdftotext", "-bbox", "-f", "2", path, "-").encode()).findall(".//{*}word")
    boxes = {own.text: [float(own.get(key)) / POINTS for key in ("xMin", "yMin", "xMax", "yMax")] for own in found}
    assert len(boxes) == len(page.lines[0].words)
    for word in page.lines[0].words:
        x0, y0, x1, y1 = np.round(
            boxes[word.text[::-1] if from_right else word.text]
        )  # it lists what lies leftmost first
        assert word.box.x0 == x0 < x1 == word.box.x1 and word.box.y0 <= y0 < y1 <= word.box.y1
    assert re.sub("[\u202a-\u202e]", "", output_of("pdftotext", path, "-")).split() == text.split() * 2
    assert pypdfium2.PdfDocument(path)[0].get_textpage().get_text_range().split() == text.split()
    assert "No syntax or stream encoding errors" in output_of("qpdf", "--check", path)


def test_a_line_with_only_its_text_is_searchable(unseen, tmp_path):
    hmmocr.convert(unseen[0], tmp_path / "out.pdf")
    assert output_of("pdftotext", tmp_path / "out.pdf", "-").split() == unseen[0].text.split()


@pytest.mark.parametrize(("name", "orientation"), [("a.jpg", 1), ("a.jpg", 6), ("a.png", 1), ("bits.tif", 1)])
def test_the_scan_looks_as_it_did_and_tells_nothing_of_its_camera(name, orientation, scan, gmm, tmp_path):
    image, exif = Image.fromarray(np.rot90(scan[0], orientation == 6)), Image.Exif()
    exif.update({0x0112: orientation, 0x013B: "A. Private Person"})
    (image.point(lambda value: 255 * (value > 128), "1") if "bits" in name else image).save(tmp_path / name, exif=exif)
    (page,) = hmmocr.recognize(tmp_path / name, gmm)
    hmmocr.write(page, tmp_path / "out.pdf")
    difference = np.abs(load_grey(hmmocr.read(tmp_path / "out.pdf")[0]).astype(int) - load_grey(page)).mean()
    assert difference < (0.1 if name != "a.png" and orientation == 1 else 4)
    assert b"Private" not in (tmp_path / "out.pdf").read_bytes()
    assert page.lines[2].text in output_of("pdftotext", tmp_path / "out.pdf", "-")


def test_a_missing_scan_fails_alone_and_a_scan_is_never_replaced(tmp_path):
    errors, gone = [], Page("gone.png", tmp_path / "gone.png")
    hmmocr.write([gone, page_with("a b")], tmp_path / "out.pdf", on_error=errors.append)
    assert len(errors) == len(pypdfium2.PdfDocument(tmp_path / "out.pdf")) == 1
    with pytest.raises(hmmocr.UsageError, match="also an input"):
        hmmocr.write(hmmocr.read(tmp_path / "out.pdf"), tmp_path / "out.pdf")
