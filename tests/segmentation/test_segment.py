import numpy as np
import pytest
from PIL import Image

import hmmocr
from hmmocr.document import Box
from tests.pages import PITCH, draw_column, page_xml, paper, save


def assert_found(page, drawn):
    """One line for each, in order, from end to end."""
    assert len(page.lines) == len(drawn)
    for line, own in zip(page.lines, drawn, strict=True):
        box = Box.around(line.polygon)
        assert (box.x0, box.x1) == pytest.approx((own.box.x0, own.box.x1), abs=PITCH), own
        assert own.box.y0 < np.mean(line.baseline, axis=0)[1] < own.box.y1 + 6, own


def bordered(pixels):
    pixels = pixels.copy()
    pixels[:30] = pixels[-45:] = pixels[:, :35] = pixels[:, -25:] = 15
    return pixels


def squared(pixels):
    lines = (np.arange(800)[:, None] % 32 == 0) | (np.arange(1000) % 32 == 0)
    return (pixels * np.where(lines, 0.78, 1)).astype(np.uint8)


LOOKS = {
    "plain": lambda pixels: pixels,
    "dark borders": bordered,
    "squared paper": squared,
    "faded": lambda pixels: (200 - (225 - pixels.astype(int)) // 6).astype(np.uint8),
    "in shadow": lambda pixels: (pixels * np.linspace(0.45, 1.1, 1000)).astype(np.uint8),
    "negative": lambda pixels: 255 - pixels,
    "binary": lambda pixels: pixels > 160,
    "showing through": lambda pixels: (pixels * (0.85 + 0.15 * np.roll(pixels[:, ::-1], 30, 0) / 225)).astype(np.uint8),
}


@pytest.mark.parametrize("name", LOOKS)
def test_lines_are_found_whatever_the_paper(scan, name):
    assert_found(hmmocr.segment(LOOKS[name](scan[0]))[0], scan[1])


def test_sauvola_finds_them_too(scan):
    assert_found(hmmocr.segment(bordered(scan[0]), foreground="sauvola")[0], scan[1])


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (-9, 1), (4, 0.5), (1, 4)])
def test_a_bare_page_is_read_at_any_skew_and_size(scan, cnn, degrees, scale):
    image = Image.fromarray(scan[0]).resize((round(1000 * scale), round(800 * scale)), Image.Resampling.BICUBIC)
    image = image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=225)
    assert hmmocr.evaluate([(image, " ".join(own.text for own in scan[1]))], model=cnn).cer < 4


@pytest.mark.parametrize(("gap", "divider"), [(70, None), (26, 3), (200, 90)], ids=["gutter", "rule", "double page"])
def test_no_line_crosses_from_one_column_to_the_next(rng, gap, divider):
    pixels = paper(1400 + gap, 1100)
    left, right = (draw_column(pixels, rng, x, 90, 14, width=620) for x in (80, 700 + gap))
    if divider:
        pixels[40:-40, 700 + (gap - divider) // 2 : 700 + (gap + divider) // 2] = 50
    (page,) = hmmocr.segment(pixels)
    assert_found(page, left + right)
    assert [region.kind for region in page.regions] == ["MainZone"] * 2
    assert_found(hmmocr.segment(pixels, right_to_left=True)[0], right + left)


def test_a_heading_over_two_columns_is_one_line_and_comes_first(rng):
    pixels = paper(1480, 1000)
    heading = draw_column(pixels, rng, 330, 60, 1, width=800, n_words=6)
    columns = [own for x in (80, 780) for own in draw_column(pixels, rng, x, 160, 11, width=620)]
    assert_found(hmmocr.segment(pixels)[0], heading + columns)


def test_the_cells_of_a_ruled_table_are_lines_of_their_own(rng):
    pixels = paper(1100, 800)
    cells = [own for x in (70, 400, 730) for own in draw_column(pixels, rng, x, 80, 7, width=290, n_words=2, pitch=86)]
    pixels[74:680:86, 50:1040] = pixels[75:680:86, 50:1040] = pixels[74:678, 50:1050:330] = pixels[
        74:678, 51:1050:330
    ] = 40
    assert_found(hmmocr.segment(pixels)[0], cells)


@pytest.mark.parametrize("n_lines", [1, 2, 3])
def test_a_page_may_have_few_lines(rng, n_lines):
    drawn = draw_column(pixels := paper(1000, 1400), rng, 100, 300, n_lines)
    assert_found(hmmocr.segment(pixels)[0], drawn)


@pytest.mark.parametrize("name", ["plain", "dark borders", "squared paper", "in shadow", "negative"])
def test_a_blank_page_has_no_lines(rng, gmm, name):
    pixels = LOOKS[name]((paper() + rng.normal(0, 3, (800, 1000))).astype(np.uint8))
    assert hmmocr.recognize(pixels, gmm)[0].lines == ()


def test_pages_lines_and_words_are_told_apart_unless_told(scan, unseen):
    pixels, drawn = scan
    x0, y0, x1, y1 = drawn[3].box
    loose = pixels[y0 - 35 : y1 + 35, x0 - 20 : x1 + 20]
    large = [
        np.kron(own, np.ones((4, 4), np.uint8))
        for own in (loose, loose[:, :170], pixels[y0 - 9 : y1 + 9, x0 : x0 + 120])
    ]
    assert not any(page.has_layout for page in hmmocr.segment([*unseen, loose, *large]))
    paragraph = pixels[drawn[0].box.y0 - 20 : drawn[2].box.y1 + 12]
    assert len(hmmocr.segment(paragraph)[0].lines) == 3
    assert (
        not hmmocr.segment(pixels, kind="line")[0].has_layout and hmmocr.segment(unseen[0], kind="page")[0].has_layout
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1), (3, 5), (500, 500)])
def test_any_shape_of_noise_can_be_called_a_page(rng, shape):
    (page,) = hmmocr.segment(rng.integers(256, size=shape, dtype=np.uint8), kind="page")
    assert page.has_layout and len(page.lines) < 40


def test_given_regions_are_kept_and_picked_from(tmp_path, scan, run):
    save(tmp_path, {"scan.png": scan[0], "scan.xml": page_xml(scan[1])})
    result = run(
        "segment",
        tmp_path / "scan.xml",
        "-o",
        tmp_path / "out",
        "--regions",
        "paragraph",
        "--overlay",
        tmp_path / "seen",
    )
    (page,) = hmmocr.read(tmp_path / "out")
    assert (
        result.returncode == 0
        and page.source.dialect == "page"
        and [own.id for own in page.regions] == ["head", "body"]
    )
    assert_found(page, scan[1])
    assert [own.text for own in page.lines] == [scan[1][0].text] + [None] * 8
    red, green, _ = np.asarray(Image.open(tmp_path / "seen/scan.overlay.png")).T
    assert (red != green).mean() > 0.1
