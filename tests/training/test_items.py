import json

import numpy as np
import pytest

import hmmocr
from examples.make_lines import WORDS, draw_line
from tests.pages import save

LETTERS = "aekmsT"


def letter(shown, rng):
    image = draw_line(shown, rng)
    return np.asarray(image)[5:-5, 15 : image.width - 20]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Named by numbers, as many such corpora are."""
    rng, splits = np.random.default_rng(0), {"train": 24, "test": 5}
    names = [
        (f"{split}/{8 + number}/{n}.png", own)
        for split, count in splits.items()
        for number, own in enumerate(LETTERS)
        for n in range(count)
    ]
    return save(tmp_path_factory.mktemp("letters"), {name: letter(own, rng) for name, own in names})


@pytest.mark.parametrize("options", [("--emissions", "gmm"), ("--passes", 20)])
def test_a_folder_a_class_is_classified_with_no_flag(folders, tmp_path, run, options):
    assert "one of 6 classes" in run("train", folders / "train", "-o", tmp_path / "model", *options).stderr
    assert json.loads(run("evaluate", folders / "test", "-m", tmp_path / "model", "--json").stdout)["accuracy"] > 90
    odd = [draw_line("a line of many words", np.random.default_rng(0)), np.eye(60) < 1]
    labels = [str(8 + number) for number in range(6)]
    for page in hmmocr.recognize(odd, tmp_path / "model", n_best=3):
        assert {own.text for own in page.lines[0].alternatives} <= set(labels) and page.text in labels
    assert sorted(hmmocr.info(tmp_path / "model")["alphabet"]) == sorted(labels)


def test_a_model_of_resized_images_reads_any_proportions(rng):
    def items(count, size):
        images = [(draw_line(own, rng), own) for own in LETTERS * count]
        return [(image.resize(size), own) for image, own in images]

    model = hmmocr.train(items(20, (48, 48)), emissions="gmm")
    assert hmmocr.evaluate(items(4, (150, 50)), model=model).accuracy > 90


def test_many_names_are_spelled_and_one_is_always_chosen(rng):
    names = [*WORDS[20:48], "London 40", "1755"]
    model = hmmocr.train([(draw_line(own, rng), own) for own in names * 5], emissions="gmm", distorted_copies=2)
    assert (
        "L" in model.alphabet
        and hmmocr.evaluate([(draw_line(own, rng), own) for own in names], model=model).accuracy > 90
    )
    assert hmmocr.recognize(draw_line("market garden,", rng), model)[0].text in names
    assert hmmocr.recognize(draw_line("garner", rng), model, lexicon=["garner", "marker"])[0].text == "garner"


def test_the_task_can_be_overridden(folders):
    assert (
        hmmocr.info(hmmocr.train(folders / "train", emissions="gmm", task="transcription"))["task"] == "transcription"
    )


def test_units_can_be_asked_for(rng):
    items = [(draw_line(own, rng), own) for own in ["London", "Bergen", "March"] * 5]
    whole, spelled = (hmmocr.train(items, emissions="gmm", units=own) for own in ("words", "letters"))
    assert hmmocr.info(whole)["alphabet"] == ["Bergen", "London", "March"] and "L" in spelled.alphabet
    assert hmmocr.recognize(draw_line("March", rng), whole)[0].text == "March"
