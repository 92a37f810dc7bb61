"""How well found lines match true ones: one to one, when each holds 75% of the other's ink."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
from measuring import SHARED
from PIL import Image, ImageDraw
from scipy.ndimage import uniform_filter

import hmmocr
from hmmocr.image.loading import load_grey

SHARE, SHORT = 0.75, 10
DATA = SHARED / "data"


def true_pages(name):
    """Each page with its lines, as their lengths in characters and their polygons."""
    if name != "washington-pages":
        return [
            (page, [(len(own.text or ""), [own.polygon]) for own in page.lines]) for page in hmmocr.read(DATA / name)
        ]
    lengths, pages = {page.stem: len(page.text) for page in hmmocr.read(DATA / "washington")}, []
    for page in hmmocr.read(sorted((DATA / name / "locations").glob("*.svg"))):
        words = defaultdict(list)
        for word in page.lines:
            words[word.id.rpartition("-")[0]].append(word.polygon)
        pages.append((page, [(lengths.get(line, 0), polygons) for line, polygons in words.items()]))
    return pages


def bare(page):
    return replace(page, lines=(hmmocr.Line(),), regions=(), source=None)


def ink_of(page):
    """By a rule of its own: darker than the surroundings by a share of the page's strongest contrast."""
    grey = load_grey(page).astype(np.float32)
    depth = uniform_filter(grey, max(grey.shape) // 40) - grey
    middle = depth[len(depth) // 6 : -len(depth) // 6, depth.shape[1] // 4 : -depth.shape[1] // 6]
    return depth > 0.4 * np.quantile(middle, 0.99)


def ink_within(ink, polygons):
    points = np.array([point for polygon in polygons for point in polygon] or [(0, 0)])
    (x0, y0), (x1, y1) = points.min(0), points.max(0)
    mask = Image.new("1", (x1 - x0, y1 - y0))
    for polygon in filter(None, polygons):
        ImageDraw.Draw(mask).polygon([(x - x0, y - y0) for x, y in polygon], 1)
    y, x = np.nonzero(np.asarray(mask) & ink[y0:y1, x0:x1]) if x1 > x0 and y1 > y0 else np.empty((2, 0), int)
    return (y + y0) * ink.shape[1] + x + x0


def match(ink, truths, found):
    """Counts, and the lines that went wrong. A found line that lies mostly in short true ones counts with those."""
    theirs, ours = [ink_within(ink, own) for _, own in truths], [ink_within(ink, [own.polygon]) for own in found]
    shared, marked = np.zeros((len(theirs), len(ours))), np.zeros(ink.size, bool)
    for row, own in zip(shared, theirs, strict=True):
        marked[own] = True
        row[:] = [marked[other].sum() for other in ours]
        marked[own] = False
    sizes = [np.array([max(1, len(own)) for own in side]) for side in (theirs, ours)]
    pairs = dict(np.argwhere((shared >= SHARE * sizes[0][:, None]) & (shared >= SHARE * sizes[1])).tolist())
    pairs = {true: own for own, true in {own: true for true, own in pairs.items()}.items()}
    is_short = np.array([length <= SHORT for length, _ in truths])
    missed = [true for true in np.flatnonzero(~is_short) if true not in pairs]
    extra = [
        own for own in range(len(ours)) if own not in pairs.values() and shared[is_short, own].sum() < sizes[1][own] / 2
    ]
    order = [pairs[true] for true in sorted(pairs) if not is_short[true]]
    counts = Counter(right=len(order), missed=len(missed), extra=len(extra), short=int(is_short.sum()))
    widths = np.array([[np.ptp([x for own in polygons for x, _ in own] or [0]), length] for length, polygons in truths])
    short_px = SHORT * widths[~is_short, 0].sum() / widths[~is_short, 1].sum()
    counts["short_extra"] = sum(int(np.ptp([x for x, _ in found[own].polygon]) <= short_px) for own in extra)
    counts.update(short_right=len(pairs) - len(order), out_of_order=sum(a > b for a, b in pairwise(order)))
    return counts, missed, extra


def f1(counts, *, strict=False):
    """Unless `strict`, a found line no wider than ten of the page's characters is a short line too."""
    extra = counts["extra"] - (0 if strict else counts["short_extra"])
    return 2 * counts["right"] / (2 * counts["right"] + counts["missed"] + extra)
