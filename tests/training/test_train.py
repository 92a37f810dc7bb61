import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

import hmmocr
from examples.make_lines import draw_line
from hmmocr.training.inputs import hold_back

QUICK = {
    "gmm": {"emissions": "gmm", "distorted_copies": 1, "baum_welch_passes": 1},
    "cnn": {"passes": 1},
    "tandem": {"emissions": "tandem", "passes": 1, "distorted_copies": 0},
}


@pytest.mark.parametrize("kind", QUICK)
def test_the_same_seed_gives_the_same_file_on_any_number_of_cores(lines, tmp_path, kind):
    for name, seed, jobs in ("a", 1, 1), ("b", 1, 3), ("c", 2, 3):
        model = hmmocr.train(lines[:12], tmp_path / name, seed=seed, jobs=jobs, **QUICK[kind])
        (tmp_path / f"{name}.scores").write_bytes(model.scorer("cpu")([np.eye(40, dtype=np.uint8)])[0].tobytes())
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert (tmp_path / "a.scores").read_bytes() != (tmp_path / "c.scores").read_bytes()


@pytest.mark.parametrize("kind", QUICK)
@pytest.mark.parametrize("n_lines", [0, 2])
def test_a_few_odd_lines_train_a_sound_model(lines, tmp_path, rng, caplog, kind, n_lines):
    blank, word = Image.new("L", (200, 40), 255), draw_line("cafe", rng)
    data = [(word, "café"), (blank, ""), (blank, "lost"), (word, ""), (word, "cafe\u0301"), (draw_line("Q", rng), "Q")]
    model = hmmocr.train([*data, *lines[:n_lines]], tmp_path / "model", **QUICK[kind])
    assert {"é", "Q"} <= set(model.alphabet) and "e\u0301" not in model.alphabet
    assert not any(np.isnan(array).any() for array in safetensors.numpy.load_file(tmp_path / "model").values())
    assert all(f'"image {number}" is left out' in caplog.text for number in (2, 3, 4))
    assert model.provenance["lines_left_out"] == caplog.text.count("left out")
    assert 0 <= hmmocr.recognize(word, model)[0].lines[0].confidence <= 1


def test_five_lines_are_learnt(lines):
    assert hmmocr.evaluate(lines[:5], model=hmmocr.train(lines[:5], emissions="gmm")).cer < 10


def test_a_text_far_too_long_for_its_image_is_left_out(lines, rng, caplog):
    model = hmmocr.train([*lines[:10], (draw_line("to", rng), "a long way from here to there")], **QUICK["gmm"])
    assert "too short for its 29 characters" in caplog.text and model.provenance["lines_left_out"] == 1


def test_all_problems_are_listed_at_once_and_skip_bad_goes_on(lines, tmp_path, caplog):
    (tmp_path / "broken.png").write_text("x")
    good = "".join(f"{page.image}\t{page.text}\n" for page in lines[:5])
    (tmp_path / "train.tsv").write_text(f"image\ttext\nmissing.png\ta\n{good}broken.png\tb\n")
    (tmp_path / "valid.tsv").write_text(f"image\ttext\n{good}gone.png\tc\n")
    arguments = {"data": [tmp_path / "train.tsv", lines[0].image], "valid": tmp_path / "valid.tsv", **QUICK["gmm"]}
    expected = [
        'train.tsv, row 2: "missing.png"',
        'row 8: "broken.png"',
        'valid.tsv, row 7: "gone.png"',
        "no transcript",
    ]
    with pytest.raises(hmmocr.InputError) as raised:
        hmmocr.train(**arguments)
    assert all(part in str(raised.value) for part in expected)
    assert hmmocr.train(**arguments, skip_bad=True).provenance["lines_left_out"] == 4
    assert all(part in caplog.text for part in expected)


@pytest.mark.parametrize(("beam", "tries_words"), [(7, False), (10, True)])
def test_a_narrow_beam_keeps_the_fast_search_of_characters(gmm, unseen, monkeypatch, beam, tries_words):
    search, used_words = hmmocr.Model.search, []

    def watched(model, scores, **options):
        used_words.append(model.uses_words)
        return search(model, scores, **options)

    monkeypatch.setattr(hmmocr.Model, "search", watched)
    hmmocr.train(start=gmm, valid=unseen[:3], beam=beam)
    assert any(used_words) == tries_words


def test_validation_text_stays_out_of_the_lm_and_lm_text_goes_in(lines, tmp_path, rng):
    (tmp_path / "more.txt").write_text("the straße\n")
    valid = [(draw_line("the ship", rng), "the shiþ")]
    model = hmmocr.train(lines[:10], valid=valid, lm_text=tmp_path / "more.txt", lm_weight=7, **QUICK["gmm"])
    assert "ß" in model.lm.vocabulary and "þ" not in model.lm.vocabulary
    assert model.weights.lm_weight == 7 and model.provenance["tuned_on"] == "validation lines"


def test_tuning_mends_bad_starting_weights(lines, unseen, monkeypatch):
    from hmmocr.training.recipes import RECIPES

    monkeypatch.setitem(RECIPES, "gmm", RECIPES["gmm"]._replace(lm_weight=30, bonus=-3))
    tuned = hmmocr.train(lines[:30], valid=unseen, **QUICK["gmm"])
    fixed = hmmocr.train(lines[:30], valid=unseen, lm_weight=30, insertion_bonus=-3, **QUICK["gmm"])
    assert tuned.provenance["tuning"]["cer"] < fixed.provenance["tuning"]["cer"] / 2


def test_holding_back_takes_no_rare_letter_away():
    class Line:
        def __init__(self, text):
            self.tokens = list(text)

    chosen = hold_back([Line("abc " * 10 + "Z" * (index == 15)) for index in range(100)])
    assert chosen == [5, *range(25, 100, 10)]


def test_a_bad_output_is_refused_before_training(corpus, tmp_path):
    with pytest.raises(hmmocr.UsageError, match="also an input"):
        hmmocr.train(corpus / "train.tsv", corpus / "train.tsv")
    with pytest.raises(hmmocr.UsageError, match="is a folder"):
        hmmocr.train("not read yet.tsv", tmp_path)


def test_a_text_past_the_limit_is_refused(lines):
    with pytest.raises(hmmocr.InputError, match="may have 1000"):
        hmmocr.train([(lines[0].image, "a" * 1001)])
