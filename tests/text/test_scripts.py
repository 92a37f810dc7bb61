"""Right-to-left text, drawn with Latin letters standing in for its shapes."""

import numpy as np
import pytest
from bidi import algorithm, get_display

import hmmocr
from examples.make_lines import draw_line
from hmmocr.text.bidi import runs_right_to_left
from hmmocr.text.joining import JOINER, forms_of
from hmmocr.text.script import Script

ARABIC = "ابتدرسعلمنو"
STAND_INS = "پچژگڤڨٹڈڑںھ"
JOINING = str.maketrans(ARABIC, STAND_INS)
SHAPES = str.maketrans(ARABIC + STAND_INS + "()", "abtdrsehmnwABTDRSEHMNW)(")
MIXED = [
    "שלום 1,25 עולם.",
    "עיר (12) של abc def, טוב",
    "عدد (33 سنة) [ب]",
    "שָׁלוֹם ٣٤ x",
    "see שם טוב (now) 12.",
    "a\u0303 12",
    "ab אב ) גד ) cde",
    "שלום עולם é é",
]


@pytest.mark.parametrize("text", MIXED)
@pytest.mark.parametrize("right_to_left", [False, True])
def test_the_order_of_the_scan_inverts(text, right_to_left):
    script = Script(right_to_left)
    assert script.text(script.tokens(text)) == hmmocr.read([("a.png", text)])[0].text


def test_any_text_comes_back_as_one_that_looks_the_same(rng):
    script = Script(True)
    for _ in range(300):
        text = " ".join(rng.choice(["אב", "גד.", "(הו)", "12", "3,4", "xy", "بت"], 5)) + " אבגדהוזחטיכל"
        assert script.tokens(script.text(script.tokens(text))) == script.tokens(text), text


def test_only_the_runs_against_the_scan_are_reversed():
    assert Script(True).scanned("אב 12 (גד) xyz\u200f") == "אב 21 (גד) zyx"


def test_a_run_against_the_scan_is_whole_at_the_end_of_a_line():
    assert Script(True).scanned("שנת 1755") == "שנת 5571" and Script(True).scanned("1755") == "5571"
    assert Script(False).scanned("the name שלום") == "the name םולש"


def test_the_order_is_that_of_an_independent_bidirectional_algorithm(rng):
    for _ in range(2000):
        text = " ".join("".join(rng.choice(list("אبaéд1٣ ,.-%+€"), rng.integers(1, 9))).split())
        base = "LR"[runs_right_to_left([text])]
        assert Script(False).scanned(text) == algorithm.get_display(text, base_dir=base), text


def test_a_non_joiner_and_marks_decide_the_forms():
    forms = forms_of(Script(True).tokens("بّب\u200cبا ب"))
    assert [own.replace(JOINER, "-") for own in forms] == ["بّ-", "-ب\u200c", "ب-", "-ا", " ", "ب"]


def drawn(text, rng):
    """A letter that joins the next is a capital."""
    shaped = "".join(own.strip(JOINER).translate(JOINING if own.endswith(JOINER) else {}) for own in forms_of(text))
    return draw_line(get_display(shaped, base_dir="R").translate(SHAPES), rng)


@pytest.fixture(scope="module")
def arabic():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list(ARABIC), rng.integers(2, 6))) for _ in range(40)]
    texts = [
        " ".join([*rng.choice(words, 3), rng.choice(["1755", "(40)", "96"]), rng.choice(words)]) for _ in range(100)
    ]
    pairs = [(drawn(text, rng), text) for text in texts]
    return hmmocr.train(pairs[:85], emissions="gmm", distorted_copies=1), pairs[85:], words


def test_arabic_is_learnt_with_its_forms_and_read_in_logical_order(arabic, tmp_path):
    model, unseen, words = arabic
    model.save(tmp_path / "model")
    info = hmmocr.info(tmp_path / "model")
    assert info["direction"] == "right-to-left" and info["joining_forms"] > 10
    assert hmmocr.evaluate(unseen, model=tmp_path / "model").cer < 3
    assert hmmocr.evaluate(unseen, model=model, lexicon=[*words, "1755", "40", "96"]).cer < 3


def test_words_run_leftwards_and_the_digits_of_a_number_rightwards(arabic):
    model, unseen, _ = arabic
    right = [
        page.lines[0]
        for page, (_, text) in zip(hmmocr.recognize(unseen, model, n_best=2), unseen, strict=True)
        if page.text == text
    ]
    assert len(right) > 8
    for line in right:
        assert (np.diff([word.box.x0 for word in line.words]) < 0).all() and line.alternatives[0].text == line.text
        digits = [glyph.box.x0 for glyph in line.words[3].glyphs if glyph.text.isdigit()]
        assert digits == sorted(digits) and line.words[0].glyphs[0].box.x0 > line.words[0].glyphs[-1].box.x0
