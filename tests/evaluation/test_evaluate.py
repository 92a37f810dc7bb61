import pytest

import hmmocr


@pytest.fixture
def score(tmp_path):
    (tmp_path / "truth.tsv").write_text("image\ttext\nx/a/1.png\tété à\nx/b/1.png\tto be\nx/b/2.png\t\n")

    def score(rows):
        (tmp_path / "out.tsv").write_text("image\ttext\n" + rows)
        return hmmocr.evaluate(tmp_path / "truth.tsv", hypotheses=tmp_path / "out.tsv")

    return score


def test_readings_match_by_name_in_any_order_and_unicode_form(score):
    rates = score("/elsewhere/b/1.png\tto  he\nx\\a\\1.png\te\u0301te\u0301 a\u0300\n")
    assert (rates.cer, rates.wer, rates.lines, rates.missing) == (10, 25, 2, 0)


def test_a_missing_reading_is_wrong_and_named(score, caplog):
    rates = score("x/a/1.png\tété à\n")
    assert (rates.cer, rates.missing) == (50, 1)
    assert '"x/b/1.png" has no reading' in caplog.text


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1.png\ta\n", "several images"),
        ("a/1.png\ta\nx/a/1.png\tb\n", "second reading"),
        ("9.png\ta\n", "match no image"),
        ("a/1.png\ta\nc/1.png\tb\n", "1 of 2 readings match no image"),
    ],
)
def test_readings_that_cannot_be_matched_are_refused(score, rows, cause):
    with pytest.raises(hmmocr.InputError, match=cause):
        score(rows)


def test_the_result_of_recognize_can_be_scored(gmm, unseen):
    assert hmmocr.evaluate(unseen, hypotheses=hmmocr.recognize(unseen, gmm)) == hmmocr.evaluate(unseen, model=gmm)
