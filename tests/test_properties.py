"""What must hold for any input. The examples are the same in every run; HYPOTHESIS_PROFILE=long tries many more."""

import os
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from PIL import Image

import hmmocr
from hmmocr.document import Box, Glyph, Line, Page, Region, Word
from hmmocr.formats.index_lines import LineSpots
from hmmocr.formats.review_file import ReviewFile
from hmmocr.hmm.trellis import viterbi
from hmmocr.image.cutting import cut_line
from hmmocr.image.normalization import Placement
from hmmocr.lm.arpa import read_arpa, write_arpa
from hmmocr.lm.kneser_ney import estimate
from hmmocr.nn.devices import CPU
from hmmocr.nn.geometry import Window, seen_shape
from hmmocr.nn.network import convolve
from hmmocr.nn.winograd import convolve_line, mixed_weights
from hmmocr.search.beam import SearchWeights
from hmmocr.search.paths import best_path
from hmmocr.text.script import Script
from hmmocr.text.tokens import clean, clusters, tokenize
from tests.search.cases import expanded_graph, path_value, random_case, search

for name, n_examples in ("quick", 40), ("long", 1500):
    settings.register_profile(
        name, max_examples=n_examples, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

SIZE = 900, 600
seeds = st.integers(0, 2**32)
characters = st.sampled_from("\"'<>&=;,\\#") | st.characters(exclude_categories=["C", "Z"])
words = st.text(characters, min_size=1, max_size=6).map(clean).filter(lambda own: len(own.split()) == 1)
confidences = st.none() | st.integers(0, 10_000).map(lambda own: own / 10_000)
boxes = st.builds(
    lambda x, y, width, height: Box(x, y, x + width, y + height),
    *(st.integers(0, 500), st.integers(0, 400), st.integers(1, 300), st.integers(1, 150)),
)


@st.composite
def lines(draw):
    found = tuple(
        Word(text, draw(boxes), tuple(Glyph(own, draw(boxes), draw(confidences)) for own in text), draw(confidences))
        for text in draw(st.lists(words, min_size=1, max_size=3))
    )
    text, box = " ".join(own.text for own in found), draw(boxes)
    assume(clean(text) == text and all(clean(own) == own for own in text.replace(" ", "")))
    return Line(text, None, found, region="r", baseline=((box.x0, box.y1), (box.x1, box.y1)), polygon=box.corners)


@contextmanager
def page_on_disk(own_lines):
    with tempfile.TemporaryDirectory() as folder:
        Image.new("L", SIZE).save(image := Path(folder, "a b.png"))
        named = tuple(replace(own, id=f"l{number}") for number, own in enumerate(own_lines))
        yield Page(str(image), image, named, regions=(Region("r", Box(0, 0, *SIZE).corners, "Main"),), size=SIZE)


@given(st.lists(lines(), min_size=1, max_size=3), st.permutations(["alto", "page"]))
def test_layout_files_round_trip_also_through_each_other(own_lines, forms):
    with page_on_disk(own_lines) as page:
        again = page
        for form in forms:
            hmmocr.write(again, path := page.image.with_name(f"{form}.xml"), format=form)
            (again,) = hmmocr.read(path)
            assert (again.lines, again.regions, again.image) == (page.lines, page.regions, page.image)


@given(st.lists(lines(), min_size=1, max_size=3))
def test_tables_and_reviews_round_trip(own_lines):
    with page_on_disk(own_lines) as page:
        hmmocr.write(page, table := page.image.with_name("a.tsv"))
        assert [(own.id, own.text) for own in hmmocr.read(table)[0].lines] == [(own.id, own.text) for own in page.lines]
        assert ReviewFile.create(table.with_suffix(".review"), [page]).page(0)[0].unreviewed().lines == page.lines


@given(st.lists(st.lists(words, min_size=1, max_size=4).map(" ".join), min_size=1, max_size=5), st.integers(1, 5))
def test_arpa_round_trips(texts, order):
    assume("▁" not in "".join(texts))  # it is read as the space
    lm = estimate(tokens := list(map(tokenize, texts)), order=order)
    with tempfile.TemporaryDirectory() as folder:
        write_arpa(lm, path := Path(folder, "a.arpa"))
        again = read_arpa(path)
    assert again.is_sound()
    assert [again.score(own[::-1]) for own in tokens] == pytest.approx([lm.score(own[::-1]) for own in tokens], 1e-4)


@given(st.lists(words, max_size=9), boxes, seeds)
def test_the_spots_of_a_line_round_trip(terms, box, seed):
    numbers = np.random.default_rng(seed).integers(-(2**31), 2**31, (8, len(terms)))
    again = LineSpots.unpacked("id", "text", LineSpots("id", "text", box, terms, numbers).packed())
    assert again[:4] == ("id", "text", box, terms) and np.array_equal(again.numbers, numbers)


@given(st.floats(-1.5, 1.5), st.floats(0.2, 6), st.floats(0.2, 6), st.floats(5, 95), st.floats(0, 40))
def test_a_placement_inverts(slant, px_per_column, px_per_row, column, row):
    x_px = 30 + px_per_column * np.arange(101)
    placement = Placement(x_px, np.full(101, 80.0), px_per_row, slant, np.arange(0, 101, 2))
    assert placement.to_column(*placement.to_image(np.array([column]), row)) == pytest.approx(column)


@given(st.floats(-1.5, 1.5), st.integers(30, 260), st.floats(-0.8, 0.8), st.floats(0.1, 0.7), st.booleans())
def test_a_mark_in_a_cut_line_leads_back_to_its_place_on_the_page(angle, height, along, above, from_right):
    axes, centre = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]), np.array([400, 400])

    def on_page(*points):
        return tuple(map(tuple, (centre + np.array(points) * [250, height] @ axes).round().astype(int).tolist()))

    (x, y), page = on_page((along, -above))[0], np.full((800, 800), 230, np.uint8)
    page[y - 3 : y + 3, x - 3 : x + 3] = 0
    line = Line(baseline=on_page((-1, 0), (1, 0)), polygon=on_page((-1, -0.9), (1, -0.9), (1, 0.1), (-1, 0.1)))
    cut = cut_line(page, line).facing(from_right)
    rows, columns = np.nonzero(cut.grey < 115)
    assert np.mean(cut.to_page(columns + 0.5, rows + 0.5), axis=1) == pytest.approx([x, y], abs=1.5)


@given(st.lists(st.sampled_from(["אב", "بيت", "ab", "12", "٣٤", "(", ")", ",", "-", "é"]), max_size=8), st.booleans())
def test_logical_and_visual_order_invert(parts, from_right):
    """Texts that look alike on the page cannot be told apart, so it is the look that must come back."""
    script, text = Script(from_right), " ".join(parts)
    again = script.text(script.tokens(text))
    assert script.tokens(again) == script.tokens(text) and len(clusters(again)) == len(clusters(text))


@given(st.lists(st.sampled_from(["אב", "بيت", "(אב)", "אב,"]), min_size=1, max_size=5), st.sampled_from(["ab", "12"]))
def test_a_right_to_left_text_with_one_other_word_comes_back_as_it_was(parts, other):
    text, script = " ".join([*parts, other, *parts]), Script(right_to_left=True)
    assert script.text(script.tokens(text)) == text


@given(seeds, st.integers(2, 30), st.floats(0.3, 10), st.floats(-2, 2))
def test_the_beam_search_equals_the_exact_search(seed, n_frames, lm_weight, bonus):
    scores, topology, lm = random_case(seed, n_frames)
    weights = SearchWeights(lm_weight, bonus, beam=1e4)
    lattice = search(scores, topology, lm, weights)
    tokens = [lm.vocabulary[own] for own in best_path(lattice).token]
    exact = viterbi(expanded_graph(topology, lm, weights), scores).log_likelihood
    assert path_value(tokens, scores, topology, lm, weights) == pytest.approx(exact, abs=2e-3)


@given(seeds, st.integers(1, 40), st.integers(1, 6), st.sampled_from([(1, 1), (3, 1), (3, 2)]))
def test_winograds_convolution_equals_the_plain_one(seed, n_columns, dilation, rows):
    rng, window = np.random.default_rng(seed), Window(3, rows[0], 1, rows[1], dilation)
    x = rng.normal(size=(1, n_columns, 4, 5)).astype(np.float32)
    weights = rng.normal(size=(3 * window.rows * seen_shape(x.shape, window)[3], 7)).astype(np.float32)
    fast = convolve_line(CPU, x, window, mixed_weights(window, weights))
    np.testing.assert_allclose(fast, convolve(CPU, x, window, weights), atol=2e-4)


@pytest.fixture(scope="module")
def alone(unseen, scan, gmm):
    pages = [replace(own, group="") for own in unseen[:8]] + [Page("page", scan[0], (Line("a"),))]
    tasks = [
        lambda pages, **options: hmmocr.recognize(pages, gmm, **options),
        lambda pages, **options: hmmocr.recognize(pages, **options),
        lambda pages, **options: hmmocr.align(pages, gmm, **options),
    ]
    return pages, {task: [task(page, jobs=1)[0] for page in pages] for task in tasks}


@settings(max_examples=settings().max_examples // 8)
@given(st.lists(st.integers(0, 8), min_size=1, max_size=12), st.integers(1, 4))
def test_a_result_depends_on_neither_the_batch_nor_its_order_nor_the_cores(alone, chosen, jobs):
    pages, results = alone
    for task, wanted in results.items():
        assert task([pages[own] for own in chosen], jobs=jobs) == [wanted[own] for own in chosen]
