import numpy as np
import pytest
from PIL import Image

from examples.make_lines import draw_line
from hmmocr.image.distortion import distort, random_warp
from hmmocr.image.normalization import BODY_ROWS, HEIGHT, find_writing, thicken
from hmmocr.settings import STEPS


def comb(body=20, slope=0.0, slant=0.0, n_strokes=60):
    """Strokes 3 px wide and 12 px apart. Every fifth is an ascender."""
    y, x = np.mgrid[:240, : 12 * n_strokes + 120] + 0.5
    rise = 120 + slope * (x - x.mean()) - y
    upright = x - 60 - slant * rise
    top = np.where(upright // 12 % 5 == 0, 1.5, 0.5) * body
    ink = (upright % 12 < 3) & (upright >= 0) & (upright < 12 * n_strokes) & (rise > -body / 2) & (rise < top)
    return np.where(ink, 40, 220).astype(np.uint8)


@pytest.mark.parametrize(("body", "slope", "slant"), [(20, 0, 0), (30, 0.08, 0), (16, -0.05, 0.7), (24, 0, -0.4)])
def test_body_height_slope_and_slant_are_found(body, slope, slant):
    found = find_writing(comb(body, slope, slant), STEPS).measures
    assert found.body_px == pytest.approx(body, rel=0.15)
    assert np.polyfit(found.knots_x, found.knots_y, 1)[0] == pytest.approx(slope, abs=0.01)
    assert found.slant == pytest.approx(slant, abs=0.08)
    assert found.stroke_px == pytest.approx(3, rel=0.2)


def test_a_word_without_ascenders_gets_the_size_of_its_line():
    line, word = (find_writing(grey, STEPS).measures for grey in (comb(), comb()[:, 70:118]))
    assert word.body_px == pytest.approx(line.body_px, rel=0.12)


@pytest.mark.parametrize("step", STEPS[:4] + STEPS[5:])
def test_each_step_can_be_switched_off(step):
    grey = comb(slope=0.05, slant=0.5)
    with_it, without = (find_writing(grey, steps).render(1)[0] for steps in (STEPS, set(STEPS) - {step}))
    assert not np.array_equal(with_it, without)


def test_the_placement_leads_back_to_the_ink():
    grey = comb(body=30, slope=0.06, slant=0.6)
    ink, placement = find_writing(grey, STEPS[:5]).render(1.3)
    rows, columns = np.nonzero(ink > 240)
    x, y = placement.to_image(columns + 0.5, rows + 0.5)
    assert len(rows) > 500 and (grey[y.astype(int), x.astype(int)] == 40).all()
    body = ink[int(HEIGHT / 2 - BODY_ROWS / 3) : int(HEIGHT / 2 + BODY_ROWS / 3)]
    assert body.mean() == pytest.approx(255 / 4, rel=0.1)


def test_margins_contrast_and_polarity_do_not_change_the_ink():
    grey = comb(slant=0.3)
    ink = find_writing(grey, STEPS[:5]).render(1)[0]
    for other in np.pad(grey, ((90, 10), (7, 200)), constant_values=220), grey // 3 + 100, 255 - grey:
        np.testing.assert_allclose(find_writing(other, STEPS[:5]).render(1)[0].astype(int), ink, atol=2)


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (255, 0), (255, 4), (0, 4), (230, 2), (210, 12), (128, 25)])
def test_bare_paper_has_no_writing(rng, level, noise):
    assert find_writing(rng.normal(level, noise, (60, 500)).clip(0, 255).astype(np.uint8), STEPS) is None


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (1, 900), (900, 1), (3, 3), (50, 50)])
def test_odd_shapes_render(rng, shape):
    grey = np.where(rng.random(shape) < 0.2, 0, 255).astype(np.uint8)
    grey.flat[0], grey.flat[-1] = 0, 255
    ink, placement = find_writing(grey, STEPS).render(1)
    assert len(ink) == HEIGHT and ink.any() and np.isfinite(placement.y_px).all()


def test_resolution_does_not_change_the_measures(rng):
    image = draw_line("the quick brown fox", rng)
    larger = image.resize((5 * image.width, 5 * image.height), Image.Resampling.BICUBIC)
    small, large = (find_writing(np.asarray(each), STEPS).measures for each in (image, larger))
    assert large.body_px == pytest.approx(5 * small.body_px, rel=0.08)
    assert large.n_strokes == pytest.approx(small.n_strokes, rel=0.08)


def test_strokes_thicken_by_the_asked_width():
    ink = np.tile(np.array([0, 0, 255, 255, 255, 0, 0], np.uint8), (5, 1))
    assert [round(thicken(ink, by)[2].sum() / 255, 1) for by in (-1, 0, 1.5)] == [2, 3, 4.5]


def test_a_warp_of_no_strength_copies_and_says_from_where(rng):
    ink = rng.integers(256, size=(HEIGHT, 300), dtype=np.uint8)
    warp = random_warp(rng, np.array([10, 100]), np.ones(2), n_columns=64, strength=0)
    np.testing.assert_allclose(distort(ink, warp)[1].T[:-1] * 255, ink[:-1, 100:164], atol=1e-3)
    assert (np.abs(warp.source_frames(2)[1] - np.arange(50, 82)) <= 0).all()


def test_a_warp_is_the_same_on_cuda(cuda, rng):
    ink = np.pad(rng.integers(256, size=(HEIGHT - 4, 300), dtype=np.uint8), 2)
    warp = random_warp(rng, np.array([-20, 90, 270]), np.array([1, 0.8, 1.2]), n_columns=64, strength=1, mask_share=0.1)
    found = distort(cuda.xp.asarray(ink), warp._make(map(cuda.xp.asarray, warp)), cuda.xp).get()
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, distort(ink, warp), atol=1e-3)
