import json
import shutil
from dataclasses import replace

import pytest
from lxml import etree
from PIL import Image

import hmmocr
from hmmocr import Line, Page
from tests.pages import alto, page_xml, save

MARKUP = '<b>&amp; "q\u0303" ]]> </script>'


@pytest.fixture(scope="module")
def reading(tmp_path_factory, scan, gmm):
    return hmmocr.recognize(save(tmp_path_factory.mktemp("scans"), {"My scan.PNG": scan[0]}), gmm)[0]


@pytest.mark.parametrize("form", ["alto", "page"])
def test_a_reading_comes_back_whole(tmp_path, reading, form):
    hmmocr.write(reading, tmp_path, format=form)
    (again,) = hmmocr.read(tmp_path / "My scan.xml")
    assert again.name.endswith("My scan.PNG") and again.regions == reading.regions and len(again.lines) == 9
    assert [replace(own, confidence=None) for own in again.lines] == [
        replace(own, confidence=None) for own in reading.lines
    ]


@pytest.mark.parametrize("form", ["alto", "page"])
def test_new_files_pass_the_schemas(tmp_path, reading, unseen, schema_errors, form):
    word = reading.lines[0].words[0]
    marked = word._replace(text="q\u0303", glyphs=(word.glyphs[0]._replace(text="q\u0303"),))
    odd = [
        replace(reading.lines[0], id="1 a", text=marked.text, words=(marked,)),
        Line(MARKUP, id="_page"),
        Line(id="x"),
    ]
    hmmocr.write(
        [
            reading,
            unseen[0],
            replace(reading, name="odd", lines=tuple(odd)),
            replace(reading, name="blank", lines=(), regions=()),
        ],
        tmp_path,
        format=form,
    )
    assert [schema_errors(path) for path in tmp_path.glob("*.xml")] == [[]] * 4


@pytest.mark.parametrize("folder", ["transkribus", "two-columns", "arabic-xml-only"])
def test_real_exports_gain_no_schema_error(tmp_path, shared, schema_errors, gmm, folder):
    pages = hmmocr.read(shared / "data/samples" / folder)[:2]
    written = pages if "only" in folder else hmmocr.recognize(pages, gmm)
    for form in "alto", "page":
        hmmocr.write(written, tmp_path / form, format=form)
        for page in pages:
            allowed = schema_errors(page.source.file) if form == page.source.dialect else []
            assert schema_errors(tmp_path / form / f"{page.stem}.xml") == allowed
            assert [own.id for own in hmmocr.read(tmp_path / form / f"{page.stem}.xml")[0].lines] == [
                own.id for own in page.lines
            ]


@pytest.mark.parametrize("spell", [alto, page_xml])
def test_writing_back_what_did_not_change_changes_nothing(tmp_path, scan, spell):
    xml = spell(scan[1]).replace("</Page>", '<v:Own xmlns:v="urn:vendor" a="1"/><!-- note --></Page>')
    hmmocr.convert(save(tmp_path / "in", {"scan.png": scan[0], "scan.xml": xml}), tmp_path / "out")
    before, after = (
        etree.canonicalize(from_file=str(tmp_path / own / "scan.xml"), with_comments=True, strip_text=True)
        for own in ("in", "out")
    )
    assert before == after


def test_new_text_moves_its_tags_or_reports_them(tmp_path, scan, caplog):
    drawn = [own._replace(text="to Wien xy") for own in scan[1][:3]]
    xml = page_xml(drawn, custom=" place {offset:3; length:4;} sic {offset:8; length:2;}")
    (page,) = hmmocr.read(save(tmp_path, {"scan.xml": xml}), regions="paragraph")
    hmmocr.write(
        replace(page, lines=(replace(page.lines[0], text="nach Wien"), page.lines[1])), tmp_path / "out", format="page"
    )
    tree = etree.parse(tmp_path / "out/scan.xml")
    customs = {own.get("id"): own.get("custom") for own in tree.iter("{*}TextLine")}
    assert customs["l2"] == "readingOrder {index:2;} place {offset:5; length:4;}" and "sic in l2" in caplog.text
    assert "sic" in customs["l1"] and "sic" in customs["l3"] and "2013-07-15" in tree.getroot().tag
    assert tree.findtext(".//{*}TextRegion/{*}TextEquiv/{*}Unicode") == "nach Wien\nto Wien xy"


def test_an_old_alto_gets_nothing_that_its_version_lacks(tmp_path, scan, gmm):
    save(tmp_path, {"scan.png": scan[0], "scan.xml": alto(scan[1], version=2, parts="box", scale=4, unit="inch1200")})
    (page,) = hmmocr.recognize(tmp_path, gmm)
    hmmocr.write(page, tmp_path / "out", format="alto")
    tree = etree.parse(tmp_path / "out/scan.xml")
    assert "ns-v2" in tree.getroot().tag and not [*tree.iter("{*}Glyph", "{*}Shape")]
    assert float(tree.find(".//{*}TextLine").get("BASELINE")) == pytest.approx(4 * scan[1][0].baseline[0][1], abs=20)
    assert [word.box for word in hmmocr.read(tmp_path / "out")[0].lines[0].words] == [
        word.box for word in page.lines[0].words
    ]


@pytest.mark.parametrize("form", ["alto", "page", "hocr", "svg"])
def test_markup_in_texts_and_names_stays_text(tmp_path, reading, form):
    page = replace(
        reading, image=tmp_path / 'a"<&.png', lines=(replace(reading.lines[0], text=MARKUP + "\uffff", words=()),)
    )
    hmmocr.write(page, tmp_path / "out.x", format=form)
    root = etree.parse(tmp_path / "out.x").getroot()
    assert MARKUP in "".join(root.xpath("//text() | //@CONTENT")) and not [*root.iter("{*}b")]


def test_hocr_has_only_the_properties_that_its_elements_may_have(tmp_path, reading):
    hmmocr.write(replace(reading, image=tmp_path / 'a; bbox "1".png'), tmp_path / "out.hocr")
    names = {
        (own.get("class"), *(part.split()[0] for part in own.get("title").split(";")))
        for own in etree.parse(tmp_path / "out.hocr").xpath("//*[@title]")
    }
    assert names == {
        ("ocr_page", "image", "bbox"),
        ("ocr_carea", "bbox"),
        ("ocr_line", "bbox", "baseline"),
        ("ocrx_word", "bbox", "x_wconf", "x_bboxes", "x_confs"),
    }


def test_hocr_and_json_lines_hold_lines_words_and_glyphs(tmp_path, reading):
    hmmocr.write([reading, reading], tmp_path / "out.html")
    hmmocr.write(reading, tmp_path / "out.jsonl")
    root, line = etree.parse(tmp_path / "out.html").getroot(), reading.lines[0]
    spans, (word, *_) = root.xpath("//*[@class='ocr_line']"), root.xpath("//*[@class='ocrx_word']")
    assert ["".join(own.itertext()) for own in spans] == [own.text for own in reading.lines] * 2
    assert len(set(root.xpath("//@id"))) == len(root.xpath("//@id"))
    assert word.get("title").startswith("bbox {} {} {} {}; x_wconf".format(*line.words[0].box))
    row = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (row["line"], row["region_type"], row["baseline"]) == (
        line.id,
        "MainZone",
        [list(own) for own in line.baseline],
    )


def test_a_table_with_any_page_has_the_column_line(tmp_path, reading, unseen, capsys):
    hmmocr.write([unseen[0], reading], tmp_path / "file.tsv")
    hmmocr.write([unseen[0], reading], format="tsv")
    (tmp_path / "stream.tsv").write_text(capsys.readouterr().out)
    rows = [row.split("\t") for row in (tmp_path / "file.tsv").read_text().splitlines()]
    assert rows[0] == ["image", "text", "confidence", "line"] and [row[3] for row in rows[1:3]] == ["", "area1_line1"]
    for name in "file.tsv", "stream.tsv":
        assert hmmocr.evaluate([unseen[0], reading], hypotheses=tmp_path / name).accuracy == 100


def test_an_image_that_is_no_file_is_saved_beside_its_page(tmp_path, scan):
    Image.fromarray(scan[0]).save(tmp_path / "book.pdf")
    folder = save(
        tmp_path / "in",
        {
            f"{own}/{name}": content
            for own in "ab"
            for name, content in [("scan.png", scan[0]), ("scan.xml", alto(scan[1]))]
        },
    )
    hmmocr.convert([tmp_path / "book.pdf", shutil.make_archive(folder, "zip", folder)], tmp_path / "out")
    paths = sorted((tmp_path / "out").rglob("*.xml"))
    images = [own.with_name(etree.parse(own).findtext(".//{*}fileName")) for own in paths]
    assert [own.relative_to(tmp_path / "out").as_posix() for own in images] == [
        "a/scan.png",
        "b/scan.png",
        "book-0001.png",
    ]
    assert all(Image.open(own).size == (1000, 800) for own in images)


def test_ground_truth_is_replaced_only_on_request(tmp_path, scan, gmm_path, run):
    save(tmp_path, {"scan.png": scan[0], "scan.xml": (xml := alto(scan[1]))})
    for data, out in (tmp_path, tmp_path), (tmp_path / "scan.png", tmp_path), (tmp_path, tmp_path / "scan.xml"):
        result = run("segment", data, "-o", out)
        assert result.returncode == 2 and "--overwrite" in result.stderr and (tmp_path / "scan.xml").read_text() == xml
    assert run("recognize", tmp_path, "-m", gmm_path, "-o", tmp_path, "--format", "alto", "--overwrite").returncode == 0
    assert hmmocr.read(tmp_path)[0].lines[0].words


def test_one_xml_file_takes_one_page(tmp_path, reading):
    with pytest.raises(hmmocr.UsageError, match="Give a folder"):
        hmmocr.write([reading, Page("b", reading.image)], tmp_path / "out.xml")
    assert not list(tmp_path.iterdir())
