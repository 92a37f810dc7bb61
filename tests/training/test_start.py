from dataclasses import replace

import numpy as np
import pytest

import hmmocr
from examples.make_lines import draw_line
from hmmocr.nn.devices import CPU
from hmmocr.nn.network import Runner
from hmmocr.nn.parameters import Layout
from hmmocr.nn.unfolding import unfolded
from hmmocr.training.plan import NETWORKS
from hmmocr.training.punctuation import is_editorial, without_marks


def untranscribed(pages):
    return [replace(page, lines=(hmmocr.Line(),)) for page in pages]


def test_a_network_is_the_same_once_it_is_unfolded(cnn, rng):
    network, ink = cnn.emissions.network, rng.integers(256, size=(40, 64), dtype=np.uint8)
    layout = Layout(NETWORKS["small"], n_rows=40, n_outputs=cnn.topology.n_states)
    again = layout.folded(*unfolded(network, layout, rng.random((2, 32, 40), np.float32)))
    assert Runner(again, CPU)([ink])[0] == pytest.approx(Runner(network, CPU)([ink])[0], abs=0.01)


def test_training_starts_from_the_shipped_model_adds_letters_and_keeps_the_others(lines, rng):
    def recoded(pages):
        return [(page.image, page.text.replace("r", "ꝛ")) for page in pages]

    model = hmmocr.train(recoded(lines[:14]), passes=12)
    assert model.provenance["start"] == "latin" and {"ꝛ", "Z", "é"} < set(model.alphabet) and not model.languages
    assert hmmocr.evaluate(recoded(lines[14:24]), model=model).cer < 3
    english = hmmocr.load().in_language("en").lm  # the lines' own text is too regular to allow new words
    (page,) = hmmocr.recognize(draw_line("Sarah said 38 to Frank", rng), model.with_language(english, None))
    assert "Frank" in page.text  # the lines have no F


def test_a_new_script_keeps_only_the_hidden_layers(cnn, lines):
    greek = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπϙρστθωςχυζ")
    pages = [(page.image, page.text.translate(greek)) for page in lines[:40]]
    model = hmmocr.train(pages[:30], start=cnn, passes=20)
    assert "a" not in model.alphabet and hmmocr.evaluate(pages[30:], model=model).cer < 10


def test_training_that_harms_gives_back_its_start(cnn, lines, unseen, caplog):
    wrong = [(page.image, page.text.replace("e", "o").replace("t", "l")) for page in lines[:10]]
    model = hmmocr.train(wrong, start=cnn, valid=unseen, passes=20)
    assert model.digest == cnn.digest and "stays as it was" in caplog.text


@pytest.mark.parametrize(
    "options",
    [
        {"network": "small"},
        {"normalize": "none"},
        {"columns_per_character": 8},
        {"start": "gmm"},
        {"start": "cnn", "emissions": "gmm"},
    ],
)
def test_options_that_contradict_the_start_are_refused(options, request):
    start = {"start": request.getfixturevalue(options["start"])} if "start" in options else {}
    with pytest.raises(hmmocr.UsageError, match="--from scratch"):
        hmmocr.train("unread.tsv", **options | start)


@pytest.mark.parametrize("has_edition", [True, False])
def test_a_model_learns_from_lines_with_no_transcripts(cnn, lines, unseen, tmp_path, has_edition):
    (tmp_path / "edition.txt").write_text(" ".join(page.text for page in lines[:20]))
    options = {"text": tmp_path / "edition.txt"} if has_edition else {"adapt": True}
    model = hmmocr.train(untranscribed(lines[:20]), start=cnn, passes=10, **options)
    assert model.provenance["model_labelled_lines"] >= 12 and model.provenance["tuning"] is None
    assert model.digest != cnn.digest and hmmocr.evaluate(unseen, model=model).cer < 3
    with pytest.raises(hmmocr.InputError, match="Every image has a transcript"):
        hmmocr.train(lines[:2], start=cnn, **options)


@pytest.mark.parametrize(("in_edition", "is_dropped"), [("Yes,", False), ("Yes;", True), ("Yes", True), (None, False)])
def test_marks_that_the_edition_and_the_ink_do_not_share_are_not_learnt(in_edition, is_dropped):
    words = [hmmocr.Word(text, (0, 0, 1, 1), (), 1, in_edition) for text in ["Yes,"] * 40 + ["(l'eau)", "&", "to-"]]
    page = hmmocr.Page("page", None, (hmmocr.Line("", 1, tuple(words)),))
    assert is_editorial([page], [page]) == is_dropped and without_marks(page).text.endswith("Yes l'eau & to-")


def test_a_gpu_starts_from_the_same_network(cuda, lines, unseen):
    model = hmmocr.train(lines[:4], device="cuda", passes=1, mmi_share=0.05, learning_rate=1e-5)
    assert hmmocr.evaluate(unseen[:8], model=model).cer < 10
