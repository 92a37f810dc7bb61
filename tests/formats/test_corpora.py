import numpy as np
import pytest
from PIL import Image

import hmmocr
from tests.pages import alto, save

LINE, ITEM = np.full((30, 400), 255, np.uint8), np.full((30, 30), 255, np.uint8)


def texts(data):
    return [(page.stem, page.text) for page in hmmocr.read(data)]


def test_iam_by_its_root_its_tables_its_folders_and_its_splits(tmp_path, caplog):
    save(
        tmp_path,
        {
            "ascii/lines.txt": "# a comment\na01-000u-00 ok 1 2 3 4 5 6 A|M Ps|#\n"
            "b02-001-00 err 1 2 3 4 5 6 so|.\nc03-000-00 ok 1 2 3 4 5 6 gone\n",
            "ascii/words.txt": "a01-000u-00-00 ok 154 408 768 27 51 AT A\n",
            "ascii/forms.txt": "a01-000u 017 2 prt 7 5 52 36\n",
            "lines/a01/a01-000u/a01-000u-00.png": LINE,
            "lines/b02/b02-001/b02-001-00.png": LINE,
            "words/a01/a01-000u/a01-000u-00-00.png": ITEM,
            "splits/test.txt": "b02-001\n",
        },
    )
    first, second, word = ("a01-000u-00", "A M Ps #"), ("b02-001-00", "so ."), ("a01-000u-00-00", "A")
    assert texts(tmp_path) == texts(tmp_path / "ascii/lines.txt") == texts(tmp_path / "lines") == [first, second]
    assert texts(tmp_path / "ascii/words.txt") == texts(tmp_path / "words") == [word]
    assert texts(tmp_path / "splits/test.txt") == texts(tmp_path / "lines/b02/b02-001/b02-001-00.png") == [second]
    assert hmmocr.read(tmp_path)[0].group == "017" and "c03-000-00" in caplog.text


def test_iam_histdb_with_its_codes_and_its_svg(tmp_path):
    svg = '<svg viewBox="0 0 200 15"><path id="270-01" d="M 5.0 2 L 90 2 L 90 12 L 5 12 Z"/></svg>'
    files = {"ground_truth/transcription.txt": "270-01 s_2-s_7th-s_pt|m-i-s_s-s|et-zz1 labels|here\n"}
    files |= {"data/line_images_normalized/270-01.png": LINE, "data/page_images/270.png": LINE}
    save(tmp_path, files | {"ground_truth/line_location/270.svg": svg, "sets/train.txt": "270\n"})
    assert texts(tmp_path) == texts(tmp_path / "sets/train.txt") == [("270-01", "27th. miſs &\ue000")]
    (line,) = hmmocr.read(tmp_path / "ground_truth/line_location")[0].lines
    assert (line.text, line.polygon) == ("27th. miſs &\ue000", ((10, 4), (180, 4), (180, 24), (10, 24)))


@pytest.mark.parametrize(("corpus", "split"), [("washington", "sets/cv2/valid.txt"), ("parzival", "sets1/test.txt")])
def test_the_original_layouts_give_the_texts_of_their_manifests(shared, corpus, split):
    manifest = "cv2-valid.tsv" if corpus == "washington" else "test.tsv"
    assert sorted(texts(shared / "data" / corpus / split)) == sorted(texts(shared / "data" / corpus / manifest))


def test_ifn_enit_in_its_code_page(tmp_path):
    truth = "COM: x\r\nLBL: ZIP:1273;AW1:سيدي حسين 2;AW2:seB|yaM;QUA:YB1\r\nCHA: 9\r\n".encode("cp1256")
    save(tmp_path, {"set_a/tif/ae07_001.tif": LINE, "set_a/bmp/ae07_001.bmp": LINE, "set_a/tru/ae07_001.tru": truth})
    assert texts(tmp_path) == texts(tmp_path / "set_a/tif") == [("ae07_001", "سيدي حسين 2")]


@pytest.mark.parametrize("rows", ["a t o <space> b e\nsub/b 7\n", "\ufeffa.png\tto be\r\n\r\nsub/b 7"])
def test_pylaias_tables(tmp_path, rows):
    files = {
        "train.txt": rows,
        "ids.txt": "a\n",
        "syms.txt": "<ctc> 0\na 1\n",
        "images/a.png": LINE,
        "images/sub/b.jpg": LINE,
    }
    assert texts(save(tmp_path, files) / "train.txt") == [("a", "to be"), ("b", "7")]
    assert texts(tmp_path) == [("a", "to be"), ("b", "7")]


def test_folders_of_small_images_are_classes_and_those_of_pages_or_lines_are_not(tmp_path, scan):
    for name, image in ("items", ITEM), ("lines", LINE), ("pages", scan[0]):
        save(tmp_path / name, {"a\u030a/1.png": image, "Karl Erik/1.png": image})
    assert [page.text for page in hmmocr.read(tmp_path / "items")] == ["Karl Erik", "å"]
    assert [page.text for page in hmmocr.read([tmp_path / "lines", tmp_path / "pages"])] == [None] * 4


@pytest.mark.parametrize("engine", ["pylaia", "kraken"])
def test_a_line_set_holds_what_its_page_does(tmp_path, scan, cnn, engine):
    hmmocr.convert(
        save(tmp_path / "in", {"f. 1.png": scan[0], "f. 1.xml": alto(scan[1])}), out := tmp_path / "out", format=engine
    )
    own = out / "lines.txt" if engine == "pylaia" else sorted(out.glob("*.png"))
    assert texts(own) == texts(out) == [(f"f__1_l{number}", line.text) for number, line in enumerate(scan[1], 1)]
    assert hmmocr.evaluate(own, model=cnn).cer < 3
    if engine == "pylaia":
        symbols = [row.split()[0] for row in (out / "syms.txt").read_text().splitlines()]
        assert {Image.open(path).height for path in (out / "images").iterdir()} == {128} and symbols[0] == "<ctc>"
        assert {token for row in own.read_text().splitlines() for token in row.split()[1:]} <= set(symbols)
