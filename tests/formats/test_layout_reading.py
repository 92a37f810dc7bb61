import io
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

import hmmocr
from hmmocr.image.loading import load_grey
from tests.pages import alto, page_xml, save


def assert_same(page, scan, tolerance=1):
    pixels, drawn = scan
    assert [(line.id, line.text) for line in page.lines] == [(f"l{n}", own.text) for n, own in enumerate(drawn, 1)]
    for line, own in zip(page.lines, drawn, strict=True):
        np.testing.assert_allclose(line.polygon, own.outline, atol=tolerance)
        np.testing.assert_allclose(line.baseline, own.baseline, atol=tolerance)
    assert np.abs(load_grey(page).astype(int) - pixels).mean() < 2


SAVED = {
    "alto": alto,
    "alto 2": lambda drawn: alto(drawn, version=2),
    "mm10": lambda drawn: alto(drawn, scale=254 / 300, unit="mm10"),
    "inch1200": lambda drawn: alto(drawn, scale=4, unit="inch1200"),
    "another size, with fractions": lambda drawn: alto(drawn, scale=0.37),
    "commas": lambda drawn: alto(drawn).replace('POINTS="74 ', 'POINTS="74,'),
    "utf-16": lambda drawn: alto(drawn).replace("UTF-8", "UTF-16").encode("utf-16"),
    "bom and crlf": lambda drawn: "\ufeff" + alto(drawn).replace("\n", "\r\n"),
    "prefix": lambda drawn: (
        alto(drawn).replace("<", "<a:").replace("<a:/", "</a:").replace("<a:?", "<?").replace("xmlns", "xmlns:a")
    ),
    "page 2013": page_xml,
    "page 2019": lambda drawn: page_xml(drawn, version="2019-07-15"),
    "page with spaces": lambda drawn: page_xml(drawn).replace('points="74,', 'points="74 '),
    "stale name": lambda drawn: page_xml(drawn, "IMG_0042.jpg"),
    "no name": lambda drawn: alto(drawn, ""),
    "windows path": lambda drawn: alto(drawn, "C:\\Users\\x\\SCAN.TIF"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_page_reads_the_same_however_it_was_saved(tmp_path, scan, name):
    (page,) = hmmocr.read(save(tmp_path, {"scan.png": scan[0], "scan.xml": SAVED[name](scan[1])}))
    assert_same(page, scan)


@pytest.mark.parametrize(
    ("xml", "image", "recorded"),
    [
        ("page/p.xml", "Brief é.png", "Brief é.png"),
        ("alto/p.xml", "images/Brief é.png", "Brief é.png"),
        ("p.xml", "images/Brief é.png", "Brief é.png"),
        ("p.xml", "brief_É.PNG", "Brief é.jpg"),
        ("p.xml", unicodedata.normalize("NFD", "Brief é.png"), "Brief%20é.png"),
        ("page/p.alto.xml", "p.tif", "gone.jpg"),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_the_image_is_found_and_the_page_counts_once(tmp_path, scan, xml, image, recorded, packed):
    others = {"mets.xml": "<mets/>", "metadata.xml": "<broken", ".DS_Store": "", "__MACOSX/._p.xml": "\0"}
    folder = save(tmp_path / "export", {image: scan[0], xml: alto(scan[1], recorded), **others})
    (page,) = hmmocr.read(shutil.make_archive(folder, "zip", tmp_path, "export") if packed else folder)
    assert_same(page, scan)


def test_of_two_files_for_one_image_the_fuller_is_used_and_named(tmp_path, scan, caplog):
    pixels, drawn = scan
    files = {
        "scan.png": pixels,
        "alto/scan.xml": alto(drawn),
        "page/scan.xml": page_xml(drawn),
        "old.xml": alto(drawn[:2]),
    }
    (page,) = hmmocr.read(save(tmp_path, files))
    assert page.source.dialect == "page" and "page/scan.xml is used" in caplog.text and "old.xml" in caplog.text
    assert len(hmmocr.read([tmp_path / "alto", tmp_path / "page", tmp_path / "page/scan.xml"])) == 1


def test_a_thumbnail_is_neither_the_image_nor_a_page(tmp_path, scan):
    files = {"a_thumbs/scan.png": scan[0][::8, ::8], "b_full/scan.png": scan[0], "xml/scan.xml": alto(scan[1])}
    (page,) = hmmocr.read(save(tmp_path, files))
    assert_same(page, scan)


def test_another_volumes_image_is_never_borrowed(tmp_path, scan, gmm):
    save(tmp_path, {"v1/scan.xml": alto(scan[1]), "v2/scan.xml": alto(scan[1]), "v2/scan.png": scan[0]})
    errors = []
    assert len(hmmocr.recognize(tmp_path, gmm, on_error=errors.append)) == 1
    assert "v1/scan.xml" in str(errors[0]) and "does not exist" in str(errors[0])


def test_names_that_point_at_two_images_are_ambiguous(tmp_path, scan):
    save(tmp_path, {"1.png": scan[0], "2.png": scan[0], "1.xml": alto(scan[1], "2.png")})
    with pytest.raises(hmmocr.InputError, match="correct one of the names"):
        hmmocr.read(tmp_path / "1.xml")


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_exif_is_followed_if_the_file_was_made_that_way(tmp_path, scan, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(scan[0])).save(
        tmp_path / f"scan.{suffix}", exif=exif, **{"quality": 95} if suffix == "jpg" else {}
    )
    assert_same(hmmocr.read(save(tmp_path, {"scan.xml": alto(scan[1])}))[0], scan)


def test_exif_is_ignored_if_the_file_ignored_it(tmp_path, scan):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(scan[0]).save(tmp_path / "scan.jpg", exif=exif, quality=95)
    assert_same(hmmocr.read(save(tmp_path, {"scan.xml": alto(scan[1])}))[0], scan)


@pytest.mark.parametrize("parts", ["polygon", "baseline", "box"])
def test_any_one_kind_of_outline_is_enough_to_read_by(tmp_path, scan, cnn, parts):
    save(tmp_path, {"scan.png": scan[0], "scan.xml": alto(scan[1], parts=parts)})
    assert all(line.polygon and line.baseline for line in hmmocr.read(tmp_path)[0].lines)
    assert hmmocr.evaluate(tmp_path, model=cnn).cer < 3


def test_a_line_with_no_place_or_no_text_is_kept_and_named(tmp_path, scan, gmm, caplog):
    xml = alto(scan[1]).replace("</TextBlock>", '<TextLine><String CONTENT="lost"/></TextLine></TextBlock>')
    save(tmp_path, {"scan.png": scan[0], "scan.xml": xml.replace(f'"{scan[1][0].text}"', '""')})
    (page,) = hmmocr.recognize(tmp_path, gmm)
    assert len(page.lines) == 10 and page.lines[0].text and (page.lines[-1].text, page.lines[-1].confidence) == ("", 0)
    assert f'line "{page.lines[-1].id}" is left empty' in caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda xml: xml.replace("</TextLine>", "", 1), r"line \d+: this is not well-formed"),
        (lambda xml: xml.replace('POINTS="74', 'POINTS="x', 1), "line 8: POINTS"),
        (lambda xml: xml.replace('POINTS="74', 'POINTS="', 1), "line 8: .*odd count"),
        (lambda xml: xml.replace("pixel", "furlong"), "line 3: .*furlong"),
        (lambda xml: "", "not well-formed"),
        (
            lambda xml: xml.replace("<alto ", '<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]><alto ').replace(
                "pixel", "&e;"
            ),
            "entities",
        ),
        (
            lambda xml: xml.replace("<alto ", '<!DOCTYPE a [<!ENTITY e "x">]><alto ').replace(
                'CONTENT="', 'CONTENT="&e;'
            ),
            "entities",
        ),
    ],
)
def test_a_broken_file_is_named_and_the_others_are_read(tmp_path, scan, change, cause):
    files = {"a.png": scan[0], "a.xml": change(alto(scan[1], "a.png")), "scan.png": scan[0], "scan.xml": alto(scan[1])}
    errors = []
    (page,) = hmmocr.read(save(tmp_path, files | {"secret.txt": "pixel"}), on_error=errors.append)
    (error,) = errors
    assert page.stem == "scan" and pytest.RaisesExc(match=f"a.xml.*{cause}").matches(error), error


def test_regions_are_picked_by_their_type(tmp_path, scan):
    save(tmp_path, {"scan.xml": page_xml(scan[1])})
    assert [
        len(hmmocr.read(tmp_path, regions=own)[0].lines) for own in ("Heading", ["paragraph"], "heading,paragraph")
    ] == [1, 8, 9]


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.pdf", "L", {"resolution": 150, "quality": 95}),
        ("a.tif", "L", {"compression": "tiff_lzw"}),
        ("a.tif", "1", {"compression": "group4"}),
        ("a.tif", "I;16", {}),
    ],
)
def test_a_file_of_several_pages_gives_each_at_its_own_resolution(tmp_path, scan, name, mode, options):
    sides = [np.where(own > 150, 255, 0).astype(np.uint8) for own in (scan[0], scan[0][:700, ::-1])]
    first, second = (
        Image.fromarray(own * np.uint16(200)) if mode == "I;16" else Image.fromarray(own).convert(mode) for own in sides
    )
    first.save(tmp_path / name, save_all=True, append_images=[second], **options)
    pages = hmmocr.read(tmp_path)
    assert [page.stem for page in pages] == ["a-0001", "a-0002"] and pages[1].name.endswith("#page=2")
    for page, side in zip(pages, sides, strict=True):
        assert np.abs(load_grey(page).astype(int) - side).mean() < 2


def test_jpeg_2000_is_an_image(tmp_path, scan):
    assert np.array_equal(load_grey(hmmocr.read(save(tmp_path, {"a.jp2": scan[0]}))[0]), scan[0])


@pytest.mark.parametrize("name", ["a.pdf", "a.zip", "a.tif"])
def test_a_damaged_container_is_named(tmp_path, name):
    with pytest.raises(hmmocr.InputError, match=name):
        hmmocr.read(save(tmp_path, {name: "%PDF-1.4 and no more"}) / name)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(("side", "cause"), [(15_000, "truncated"), (17_000, "250,000,000")])
def test_an_image_past_the_limit_is_refused_before_it_is_decoded(tmp_path, side, cause):
    Image.new("1", (side, side)).save(file := io.BytesIO(), "PNG", compress_level=1)
    with pytest.raises(hmmocr.InputError, match=cause):
        load_grey(hmmocr.read(save(tmp_path, {"a.png": file.getvalue()[:200]}))[0])


def test_alto_blocks_follow_idnext_and_page_lines_their_index(tmp_path):
    blocks = "".join(
        f'<TextBlock ID="{id}" IDNEXT="{after}"><TextLine ID="l{id}"/></TextBlock>'
        for id, after in ("ba", "cb", "ax", "dd")
    )
    (tmp_path / "chained.xml").write_text(f"<alto><Layout><Page>{blocks}</Page></Layout></alto>")
    lines = "".join(f'<TextLine id="l{own}" index="{own}"/>' for own in (10, 9, 0))
    (tmp_path / "indexed.xml").write_text(f"<PcGts><Page><TextRegion>{lines}</TextRegion></Page></PcGts>")
    assert [[own.id[1:] for own in page.lines] for page in hmmocr.read(tmp_path)] == [list("cbad"), ["0", "9", "10"]]
