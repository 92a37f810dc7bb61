import itertools
import struct
from pathlib import Path

import numpy as np
import pytest

import hmmocr
from hmmocr.hmm.topology import chain_graph
from hmmocr.hmm.trellis import forward_backward
from hmmocr.search.paths import best_paths, text_of
from tests.posteriors import matrices_of, save_posteriors


def page(name="x"):
    return hmmocr.Page(name, Path(name))


@pytest.fixture
def noise(tmp_path):
    """A model of six random frames, and the log probability of each of their labellings, by its text."""
    logits = 2 * np.random.default_rng(0).normal(size=(6, 3))
    np.savez(tmp_path / "noise.npz", symbols=["a", "<blank>", "b"], x=logits)
    log_probs, by_text = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True), {}
    for labels in itertools.product(range(3), repeat=6):
        text = "".join("a_b"[label] for label, _ in itertools.groupby(labels)).replace("_", "")
        by_text.setdefault(text, []).append(log_probs[range(6), labels].sum())
    model = hmmocr.load(tmp_path / "noise.npz")
    return model, model.emissions.of_line(page(), hmmocr.Line()), by_text


def test_a_text_s_graph_gives_the_ctc_likelihood(noise):
    model, scores, by_text = noise
    for text in filter(None, by_text):
        graph = chain_graph(model.topology, np.pad(model.units.of(text), 1))
        assert forward_backward(graph, scores).log_likelihood == pytest.approx(
            np.logaddexp.reduce(by_text[text]), abs=1e-4
        )
    assert forward_backward(chain_graph(model.topology, np.pad(model.units.of("aaaa"), 1)), scores) is None


def test_the_search_ranks_texts_by_their_best_labelling(noise):
    model, scores, by_text = noise
    lattice = model.search(scores, widening=9)
    found = [text_of(lattice, path) for path, _ in itertools.islice(best_paths(lattice), 3)]
    assert found == sorted(by_text, key=lambda text: -max(by_text[text]))[:3]


@pytest.mark.parametrize("form", ["probabilities", "log", "logits", "binary", "text"])
def test_every_form_of_posteriors_reads_alike(tmp_path, form, run):
    symbols, matrices = matrices_of({"one": "all {c6e4}at", "two": "été"})
    logs = {name: np.log(own + 1e-6) for name, own in matrices.items()}
    (tmp_path / "names").write_text("".join(f"{own.replace(' ', '<space>')} {at}\n" for at, own in enumerate(symbols)))
    path = tmp_path / ("out.ark" if form in ("binary", "text") else "out.npz")
    if form == "binary":
        heads = {
            name: b"%s \0BFM " % name.encode() + struct.pack("<bibi", 4, len(own), 4, len(symbols))
            for name, own in logs.items()
        }
        path.write_bytes(b"".join(heads[name] + own.tobytes() for name, own in logs.items()))
    elif form == "text":
        path.write_text(
            "".join(
                f"{name} [\n" + "\n".join(" ".join(map(str, row)) for row in own) + " ]\n" for name, own in logs.items()
            )
        )
    else:
        np.savez(
            path, **{"probabilities": matrices, "log": logs}.get(form) or {name: own + 30 for name, own in logs.items()}
        )
    pages = hmmocr.recognize([], hmmocr.load_posteriors(path, tmp_path / "names"))
    assert [(own.name, own.text) for own in pages] == [("one", "all cat"), ("two", "été")]
    if form == "binary":
        assert run("recognize", path, "--symbols", tmp_path / "names").stdout == "all cat\nété\n"


def test_an_lm_or_another_model_s_decides_where_the_network_doubts(tmp_path, gmm_path):
    path = save_posteriors(tmp_path / "out.npz", {"x": "the {b6l4}etter"})
    (tmp_path / "text.txt").write_text("the letter\na letter was sent\n" * 3)
    hmmocr.estimate_lm(tmp_path / "text.txt", tmp_path / "words.arpa", unit="words")
    assert hmmocr.recognize([], path)[0].text == "the better"
    path = save_posteriors(path, {"x": "the {b6l4}etter"}, "acdinosw")
    for options in {"lm": tmp_path / "words.arpa"}, {"lm": gmm_path}, {"lexicon": ["the", "letter"]}:
        assert hmmocr.recognize([], path, **options)[0].text == "the letter"


def test_posteriors_align_a_text_on_its_image(tmp_path, unseen):
    path = save_posteriors(tmp_path / "out.npz", {unseen[0].stem: unseen[0].text})
    (aligned,) = hmmocr.align(unseen[:1], path)
    words = aligned.lines[0].words
    assert [own.text for own in words] == unseen[0].text.split() and min(own.confidence for own in words) > 0.9
    assert words[0].box.x1 <= words[1].box.x1 < words[-1].box.x1 > 0.7 * aligned.size[0]
    with pytest.raises(hmmocr.InputError, match=r"test-001.* is not in"):
        hmmocr.align(unseen[1:2], path)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"symbols": ["<ctc>", "a"], "x": np.zeros((4, 3))}, "there are 2 symbols"),
        ({"symbols": ["a", "b"], "x": np.zeros((4, 2))}, "no blank"),
        ({"symbols": ["<ctc>", "a"], "x": np.full((4, 2), 0.9)}, "do not sum to 1"),
        ({"symbols": ["<ctc>", "a"], "x": np.full((4, 2), np.nan)}, "not numbers"),
        ({"symbols": ["<ctc>", "a"], "x": np.array([{}])}, "cannot be read"),
        ({"x": np.zeros((4, 2))}, "--symbols"),
    ],
)
def test_bad_posteriors_are_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "out.npz", **arrays)
    with pytest.raises(hmmocr.InputError, match=cause):
        hmmocr.load(tmp_path / "out.npz")
