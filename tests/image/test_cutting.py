from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

import hmmocr
from hmmocr import Line, Page
from hmmocr.image.cutting import PAPER, cut_line
from hmmocr.image.outlines import points_of


def lines_of(drawn, move=lambda points: points):
    def placed(points):
        points = np.array(points, float)
        dense = np.vstack([np.linspace(a, b, 12) for a, b in pairwise(points)])
        return points_of(move(dense))

    return tuple(
        Line(own.text, id=f"l{n}", baseline=placed(own.baseline), polygon=placed([*own.outline, own.outline[0]]))
        for n, own in enumerate(drawn)
    )


def turned(scan, degrees):
    image = Image.fromarray(scan[0]).rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=225)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(
        image
    ), lambda points: (points - [500, 400]) @ [[cos, -sin], [sin, cos]] + np.array(image.size) / 2


def curved(scan):
    drop = np.round(35 * np.sin(np.arange(1000) / 130)).astype(int)
    pixels = np.stack([np.roll(column, by) for column, by in zip(scan[0].T, drop, strict=True)], axis=1)
    return pixels, lambda points: points + np.outer(drop[points[:, 0].astype(int)], [0, 1])


PAGES = {
    "plain": lambda scan: (scan[0], lambda points: points),
    "slanted": lambda scan: turned(scan, 24),
    "on its side": lambda scan: turned(scan, 90),
    "upside down": lambda scan: turned(scan, 180),
    "curved": curved,
    "large": lambda scan: (np.kron(scan[0], np.ones((5, 5), np.uint8)), lambda points: 5 * points),
    "in shadow": lambda scan: ((scan[0] * np.linspace(0.4, 1.1, 1000)).astype(np.uint8), lambda points: points),
    "negative": lambda scan: (255 - scan[0], lambda points: points),
}


@pytest.mark.parametrize("name", PAGES)
def test_lines_are_read_and_their_boxes_cover_their_ink(scan, cnn, name):
    pixels, move = PAGES[name](scan)
    page = Page(name, pixels, lines_of(scan[1], move))
    (reading,) = hmmocr.recognize(page, cnn)
    assert hmmocr.evaluate(page, hypotheses=reading).cer < 3
    covered = np.zeros(pixels.shape, bool)
    for x0, y0, x1, y1 in (word.box for line in reading.lines for word in line.words):
        covered[y0:y1, x0:x1] = True
    x, y = move(np.argwhere(scan[0] < 140)[:, ::-1] + 0.5).astype(int).T
    assert covered[y, x].mean() > 0.99 and covered.mean() < 0.3


def test_what_lies_outside_the_polygon_is_paper():
    page = np.zeros((60, 100), np.uint8)
    page[20:40, :50] = page[10:50, 50:] = 200
    line = Line(
        baseline=((0, 35), (100, 35)),
        polygon=((0, 20), (50, 20), (50, 10), (100, 10), (100, 50), (50, 50), (50, 40), (0, 40)),
    )
    assert (cut_line(page, line).grey == PAPER).all()


def test_neither_the_order_of_corners_nor_that_of_the_baseline_matters(scan):
    pixels, (own, *_) = scan
    a, b, c, d = own.outline
    plain = cut_line(pixels, Line(baseline=own.baseline, polygon=own.outline)).grey
    for baseline, polygon in (
        (own.baseline[::-1], own.outline),
        (own.baseline, (a, b, d, c)),
        (own.baseline, (a, d, b, c)),
    ):
        assert np.array_equal(cut_line(pixels, Line(baseline=baseline, polygon=polygon)).grey, plain)
