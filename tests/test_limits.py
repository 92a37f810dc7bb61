import zipfile

import numpy as np
import pytest

import hmmocr
from hmmocr import line_writing, page_lines
from hmmocr.lm.arpa import read_arpa

LINE = '<TextLine HPOS="0" VPOS="0" WIDTH="9" HEIGHT="9"/>'


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "many.xml",
            f"<alto><Layout><Page><TextBlock>{LINE * 10_001}</TextBlock></Page></Layout></alto>",
            "10,000 lines",
        ),
        ("deep.xml", "<alto>" + "<a>" * 300 + "</a>" * 300 + "</alto>", "depth in document: 256"),
        ("wide.tsv", "image\n" + "a" * 200_000, "row 2 has over 131,072"),
    ],
    ids=["lines", "nesting", "row"],
)
def test_a_file_past_a_limit_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(hmmocr.InputError, match=cause):
        hmmocr.read(tmp_path / name)


def test_a_packed_transcript_is_not_read_to_its_end(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("a.png", "")
        packed.writestr("a.gt.txt", b"a" * 2_000_000 + b"\xff")
    with pytest.raises(hmmocr.InputError, match="over 1,000,000 characters"):
        hmmocr.read(tmp_path / "a.zip")


def test_folders_have_a_greatest_depth(tmp_path):
    tmp_path.joinpath(*"a" * 102).mkdir(parents=True)
    with pytest.raises(hmmocr.InputError, match="100 folders deep"):
        hmmocr.read(tmp_path)


def test_an_arpa_file_declares_its_orders_in_turn(tmp_path):
    (tmp_path / "a").write_text("\\data\\\nngram 2=1\n\\1-grams:\n0 </s>\n\\end\\\n")
    with pytest.raises(hmmocr.InputError, match="line 2"):
        read_arpa(tmp_path / "a")


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [(page_lines, "MAX_PIXELS", "overlap"), (line_writing, "MAX_PAGE_COLUMNS", "too much")],
)
def test_a_page_may_hold_only_so_much(module, limit, cause, scan, gmm, monkeypatch):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(hmmocr.InputError, match=cause):
        hmmocr.recognize(np.array(scan[0]), gmm)
