import json
from pathlib import Path

import pytest

import hmmocr
from hmmocr import Line, Page

PAGES = [Page(name, Path(name), (Line(text, 0.5),)) for name, text in [("a/1.png", 'say "é"'), ("b/1.jpg", "")]]


def test_the_extension_picks_the_format(tmp_path):
    for suffix in "tsv", "txt", "jsonl":
        hmmocr.write(PAGES, tmp_path / f"out.{suffix}")
    assert (
        tmp_path / "out.tsv"
    ).read_text() == 'image\ttext\tconfidence\na/1.png\tsay "é"\t0.5000\nb/1.jpg\t\t0.5000\n'
    assert (tmp_path / "out.txt").read_text() == 'say "é"\n\n'
    assert [json.loads(row)["text"] for row in (tmp_path / "out.jsonl").read_text().splitlines()] == ['say "é"', ""]
    with pytest.raises(hmmocr.UsageError, match="must end in"):
        hmmocr.write(PAGES, tmp_path / "out.docx")


def test_images_with_one_stem_do_not_overwrite_each_other(tmp_path):
    hmmocr.write(PAGES, tmp_path / "out")
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {
        "1.txt": 'say "é"\n',
        "1-2.txt": "\n",
    }
