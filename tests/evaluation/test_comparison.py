import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

import hmmocr
from hmmocr.document import Box
from hmmocr.evaluation.bootstrap import estimate
from hmmocr.evaluation.error_rates import error_rates
from tests.pages import Drawn, alto, paper, save

TRUTHS = {"a1": "To be, or not", "a2": "that is 1 question"}


@pytest.fixture
def truth(tmp_path):
    rows = "".join(f"lines/{name}.png\t{text}\tw{name}\n" for name, text in TRUTHS.items())
    (tmp_path / "truth.tsv").write_text("image\ttext\tgroup\n" + rows)
    return tmp_path / "truth.tsv"


def test_error_rates_equal_those_of_jiwer(rng):
    jiwer = pytest.importorskip("jiwer")
    truths, guesses = (
        [" ".join(rng.choice(["a", "é", "ab", "b,"], rng.integers(1, 9))) for _ in range(50)] for _ in "tg"
    )
    rates = error_rates(zip(truths, guesses, strict=True))
    assert (rates.cer, rates.wer) == pytest.approx((100 * jiwer.cer(truths, guesses), 100 * jiwer.wer(truths, guesses)))


@pytest.mark.parametrize("n_groups", [6, 30])
def test_the_interval_covers_the_truth_and_the_test_keeps_its_level(n_groups, rng):
    covered = refused = 0
    for seed in range(300):
        sizes, hardness = rng.integers(500, 2000, n_groups), rng.beta(6, 54, n_groups)
        one, other = (np.column_stack([rng.binomial(sizes, hardness), sizes]) for _ in range(2))
        interval = estimate(one, seed=seed)
        covered, refused = (
            covered + (interval.low <= 10 <= interval.high),
            refused + (estimate(one, other, seed=seed).p < 0.05),
        )
    assert 0.92 <= covered / 300 <= 0.98 and refused / 300 < 0.08
    assert estimate(one + np.array([40, 0]), other).p < 0.05


@pytest.mark.parametrize(
    "files",
    [
        {
            "out.txt": "a1 T o <space> h e , <space> o r <space> n o t\n"
            "a2 t h a t <space> i s <space> 1 <space> q u e s t i o n\n"
        },
        {"out.txt": "lines/a2.png 0.91 that is 1 question\r\nlines/a1.png 0.50 To he, or not\r\n"},
        {"out.txt": "\ufeffTo he, or not\nthat is 1 question"},
        {"out/a1.txt": "To he, or not\n", "out/a2.pred.txt": "that is 1 question", "out/a1.gt.txt": "To be, or not"},
    ],
)
def test_other_engines_outputs_are_matched(truth, files):
    for name, text in files.items():
        (truth.parent / name).parent.mkdir(exist_ok=True)
        (truth.parent / name).write_bytes(text.encode())
    rates = hmmocr.evaluate(truth, hypotheses=truth.parent / next(iter(files)).split("/")[0])
    assert (rates.cer, rates.wer, rates.accuracy, rates.word_f1) == (pytest.approx(100 / 31), 12.5, 50, 87.5)


def test_lines_of_another_segmenter_are_matched_by_their_place(tmp_path):
    def page(name, *lines):
        drawn = [Drawn(text, Box(x0, 100 * row, x1, 100 * row + 50)) for text, row, x0, x1 in lines]
        return save(tmp_path / name, {"scan.png": paper(), "scan.xml": alto(drawn)})

    truth = page("truth", ("one two", 1, 50, 900), ("three", 2, 50, 400), ("four", 2, 500, 900), ("lost", 3, 50, 900))
    read = page("read", ("three four", 2, 55, 890), ("xx", 5, 50, 900), ("one", 1, 50, 400), ("two", 1, 450, 900))
    rates = hmmocr.evaluate(truth, hypotheses=read)
    assert (rates.cer, rates.missing) == (pytest.approx(100 * 6 / 21), 1)


def test_normalisation_is_applied_and_printed_in_every_format(truth, run):
    (out := truth.with_name("a_b&<i>.txt")).write_text("to be or not\nthat is ¹ riddle\n")
    options = "evaluate", truth, "--hypotheses", out, "--ignore-case", "--ignore-punctuation", "--unicode", "NFKC"
    facts = json.loads(run(*options, "--json", "--vocabulary", truth).stdout)
    assert facts["wer"] == 12.5 and facts["by_group"]["wa1"]["cer"] == 0 and facts["by_character"]["q"]["wrong"] == 1
    assert facts["by_vocabulary"]["in vocabulary"] == {"wrong": 1, "of": 7}
    for form, name in ("table", "a_b&<i>"), ("markdown", r"a\_b\&\<i>"), ("latex", r"a\_b\&\textless{}i"):
        shown = run(*options, "--format", form, "--details").stdout
        assert name in shown and "12.50" in shown and "NFKC; case is ignored; punctuation is ignored" in shown


def test_the_report_shows_the_worst_lines_with_their_differences(unseen, tmp_path):
    wrong = [replace(page, lines=(hmmocr.Line(page.text + "<b>" * (at == 3)),)) for at, page in enumerate(unseen)]
    comparison = hmmocr.compare(unseen, hypotheses={"$right$": unseen, "<wrong>": wrong})
    hmmocr.write_comparison(comparison, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<del>&lt;b&gt;</del>" in page and "<wrong>" not in page and "nothing → &lt; (1)" in page
    assert (page.count("data:image/jpeg"), page.count("data:image/svg")) == (1, 1)


def test_nothing_to_count_divides_by_nothing(truth):
    truth.write_text("image\ttext\na.png\t...\n")
    comparison = hmmocr.compare(truth, hypotheses=[[("a.png", "")]], ignore_punctuation=True)
    assert comparison.plain(comparison.best)["intervals"]["cer"] == (0, 0)


def test_test_lines_that_a_model_has_met_are_named(gmm, lines, unseen, tmp_path):
    def warnings(pages, **options):
        return " ".join(hmmocr.compare(pages, models=[gmm], **options).best.warnings)

    mirrored = ImageOps.mirror(Image.open(lines[0].image))  # with a training line's very greys
    assert not warnings([*unseen, (mirrored, "other")])
    assert "2 of the 22 test lines are images that it was trained" in warnings([*unseen, *lines[:2]])
    longest = max(lines, key=lambda page: len(page.text)).text
    assert "1 of the 1 test lines have the text" in warnings([(unseen[0].image, longest.upper())])
    (tmp_path / "text.txt").write_text(text := "we sent the captain seven dozen candle from Bergen")
    hmmocr.estimate_lm(tmp_path / "text.txt", tmp_path / "lm.arpa", unit="words")
    assert "in the text of its LM" in warnings([(unseen[0].image, text)], lm=tmp_path / "lm.arpa")


def test_spotting_is_scored_from_hits_or_from_a_model(truth, run, gmm, unseen):
    (hits := truth.with_name("hits.tsv")).write_text(
        "query\timage\tscore\nbe\tlines/a2.png\t0.9\nbe\tlines/a1.png\t0.5\nis\tlines/a2.png\t0.7\nno\tlines/a1.png\t0.8\n"
    )
    (keywords := truth.with_name("keywords")).write_text("be\nis\nno\n")
    options = "--keywords", keywords, "--hypotheses", hits, "--report", truth.with_name("report.html"), "--json"
    facts = json.loads(run("evaluate", truth, *options).stdout)
    assert (facts["map"], facts["global_ap"], facts["queries"]) == (75, pytest.approx(100 * (1 / 3 + 2 / 4) / 2), 2)
    assert "data:image/svg" in truth.with_name("report.html").read_text()
    assert hmmocr.evaluate_spotting(unseen, ["the", "captain", "harbour", "sold"], model=gmm).map > 90


def test_keywords_count_only_in_the_regions_that_are_asked_for(tmp_path):
    lines = tuple(hmmocr.Line("the fort", id=own, region=own) for own in "ab")
    page = hmmocr.Page("p.png", tmp_path / "p.png", lines, regions=tuple(hmmocr.Region(own, kind=own) for own in "ab"))
    (hits := tmp_path / "hits.tsv").write_text("query\timage\tscore\tline\nfort\tp.png\t0.9\ta\nfort\tp.png\t1\tc\n")
    with pytest.raises(hmmocr.InputError, match='no line "c"'):
        hmmocr.evaluate_spotting(page, ["fort"], hits=hits)
    hits.write_text(hits.read_text().replace("\t1\tc", "\t0.1\tb"))
    assert hmmocr.evaluate_spotting(page, ["fort"], hits=hits, regions="b").map == 100
    hits.write_text(hits.read_text().replace("\t0.1\tb", "\t0.1\ta"))
    assert [hmmocr.evaluate_spotting(page, ["fort"], hits=hits, regions=own).map for own in ((), "a")] == [50, 100]


def test_a_misspelt_option_is_refused(unseen):
    with pytest.raises(hmmocr.UsageError, match="ignore_cas is no option"):
        hmmocr.evaluate(unseen, hypotheses=unseen, ignore_cas=True)
