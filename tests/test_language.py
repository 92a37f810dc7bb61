import json
import re
from dataclasses import replace

import numpy as np
import pytest

import hmmocr
from examples.make_lines import WORDS, draw_line, sentence
from hmmocr.hmm.topology import states_of
from hmmocr.image.normalization import find_writing
from hmmocr.lm.arpa import write_arpa
from hmmocr.lm.kneser_ney import estimate
from hmmocr.rejection import bits_of_neighbours
from hmmocr.search.grammar import LOG_ADDITION
from hmmocr.search.paths import best_path, text_of
from hmmocr.search.rescoring import KenlmRescorer


@pytest.fixture
def read(gmm, rng):
    return lambda text, **options: hmmocr.recognize(draw_line(text, rng), gmm, **options)[0].lines[0]


def arpa(folder, lines, order=3):
    write_arpa(estimate(lines, order=order), path := folder / f"{len(list(folder.iterdir()))}.arpa")
    return path


def test_a_closed_lexicon_takes_care_of_capitals_digits_and_punctuation(read):
    for text in "Bridge 1755 salt barley.", "salted bridge":
        assert read(text, lexicon=["bridge", "salt barley", "salted"]).text == text


def test_a_short_image_prefers_one_entry_and_a_line_does_not(gmm):
    def price_of_gap(n_frames):
        model = gmm.with_lexicon(["a", "of"])
        units = np.pad(model.units.of("a of"), 1)
        states = states_of(model.topology, units)
        scores = np.full((n_frames, model.topology.n_states), -500.0)
        scores[np.arange(n_frames), np.pad(states, (0, n_frames - len(states)), mode="edge")] = 0
        lattice = model.search(scores)
        assert text_of(lattice, best_path(lattice)) == "a of"
        return best_path(lattice).lm_score[1]

    assert price_of_gap(30) == pytest.approx(price_of_gap(200) + LOG_ADDITION, abs=0.1)


def test_a_model_knows_the_words_of_its_training_whatever_their_capitals_and_marks(gmm):
    assert [gmm.knows(word) for word in ("market", "(Market),", "1999", "marked")] == [True, True, True, False]


@pytest.mark.parametrize(
    ("texts", "inked_side", "bits"),
    [
        ("late .", -1, "."),
        ('" late', 0, '"'),
        ("late .", 0, ""),
        ("too late .", -1, ""),
        ("May 4", -1, ""),
        (".", 0, ""),
    ],
)
def test_only_a_cut_mark_beside_a_lone_word_is_taken_for_a_bit_of_its_neighbour(rng, texts, inked_side, bits):
    grey = np.array(draw_line("late", rng))
    grey[20:30, inked_side] = 0
    words = [hmmocr.Word(text, None, tuple(text), 1) for text in texts.split()]
    assert "".join(word.text for word in bits_of_neighbours(find_writing(grey, ["contrast"]), words)) == bits


def test_a_lexicon_forces_its_spelling_if_nothing_is_rejected(read):
    assert read("market", lexicon=["marked", "winter"], reject=False).text == "marked"


def test_a_word_outside_a_closed_lexicon_is_rejected_and_its_neighbours_stay_apart(read, caplog):
    line = read("the garden was", lexicon=["the", "was", "winter"], n_best=1)
    assert (line.text, [word.text for word in line.rejected]) == ("the was", ["garden"])
    assert line.words[0].box.x1 <= line.rejected[0].box.x0 and line.alternatives[0].text == line.text
    assert "rejected" in caplog.text


def test_an_open_vocabulary_spells_unknown_words_and_prefers_known_ones(read, tmp_path):
    lm = arpa(tmp_path, [["the", "márket", "was", "heavy"]] * 30)
    assert read("the market was seven dozen", lm=lm).text == "the márket was seven dozen"


def test_a_broken_word_goes_on_in_the_next_line_of_its_page(cnn, rng):
    # The corpus has no hyphen, so the full stop's HMM stands in for it.
    model = replace(cnn, alphabet={"-" if token == "." else token: n for token, n in cnn.alphabet.items()})
    model = replace(model, lm=replace(cnn.lm, vocabulary=tuple(own.replace(".", "-") for own in cnn.lm.vocabulary)))
    images = [draw_line(text, rng) for text in ("the har.", "bour was")]

    def texts(*groups):
        pages = [hmmocr.Page("", image, group=group) for image, group in zip(images, groups, strict=True)]
        return [page.text for page in hmmocr.recognize(pages, model, lexicon=["the", "harbour", "was"])]

    assert texts("1", "1") == ["the har-", "bour was"]
    assert texts("1", "2") == texts("", "") == ["the har-", "was"]


def test_entries_that_cannot_be_drawn_are_counted_and_shown(read, caplog, tmp_path):
    (tmp_path / "words.txt").write_bytes("\ufeffmarket \r\n\r\nwinter\r\nЖук\r\nmarket\r\n".encode())
    assert read("market", lexicon=tmp_path / "words.txt").text == "market"
    assert "1 of 3 entries" in caplog.text and "Жук" in caplog.text


@pytest.mark.parametrize(
    ("entries", "cause"),
    [([" "], "no entry"), (["the\t12"], "line 1 has several columns"), (["שלום"], "another script")],
)
def test_a_lexicon_that_cannot_serve_is_refused(read, entries, cause):
    with pytest.raises(hmmocr.InputError, match=cause):
        read("the", lexicon=entries)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ([["THE", "MARKET"]], "wrong case"),
        (["THE MARKET"], "wrong case"),
        ([["שלום", "עולם"]], "another script"),
        (["שלום עולם"], "another script"),
        (["the|market"], "gap between words"),
    ],
)
def test_an_lm_that_cannot_serve_is_refused(read, tmp_path, text, cause):
    with pytest.raises(hmmocr.InputError, match=cause):
        read("the", lm=arpa(tmp_path, text))


@pytest.mark.parametrize("split", [list, str.split])
def test_kenlm_rescores_the_lattice(gmm, rng, tmp_path, split):
    pytest.importorskip("kenlm")
    usual = [split(sentence(rng).replace("market", "marked")) for _ in range(300)]
    plain = replace(gmm, lm=estimate([], order=0, vocabulary=gmm.alphabet)).with_weights(lm_weight=20, bonus=3, beam=12)
    lattice = hmmocr.recognize(draw_line("the market was.", rng), plain, lattices=True)[0].lines[0].lattice
    rescored = KenlmRescorer(arpa(tmp_path, usual), gmm.lm)(lattice)  # kenlm opens ARPA as it does binary files
    assert [text_of(own, best_path(own)).split()[:2] for own in (lattice, rescored)] == [
        ["the", "market"],
        ["the", "marked"],
    ]
    with pytest.raises(hmmocr.InputError, match="case or script"):
        KenlmRescorer(arpa(tmp_path, [split("THE SHIP WAS SENT")]), gmm.lm)


def test_a_damaged_kenlm_binary_is_named(read, tmp_path):
    (tmp_path / "lm.bin").write_bytes(b"mmap lm http://kheafield.com/code format version 5\n\0")
    with pytest.raises(hmmocr.HmmocrError, match=r"lm\.bin is a KenLM binary model"):
        read("the", lm=tmp_path / "lm.bin")


def test_a_model_takes_new_text_without_training(run, gmm_path, gmm, corpus, tmp_path, rng):
    (tmp_path / "more.txt").write_text("the brigade was sent .\n" * 5)
    out = tmp_path / "new.hmmocr"
    done = run(
        "train", "--from", gmm_path, "--lm-text", tmp_path / "more.txt", "--valid", corpus / "test.tsv", "-o", out
    )
    assert done.returncode == 0 and "validation lines: CER" in done.stderr
    model = hmmocr.load(out)
    assert model.uses_words and {"brigade", *WORDS[:9]} <= set(model.lexicon.entries)
    assert model.lm.score("was sent.") > model.lm.score("was sent .")  # spaced as the transcripts are
    np.testing.assert_array_equal(model.emissions.mixtures.gaussians.means, gmm.emissions.mixtures.gaussians.means)
    with pytest.raises(hmmocr.UsageError, match="mixtures cannot change"):
        hmmocr.train(start=gmm, mixtures=2)


def test_n_best_lists_and_lattices_through_the_command(run, gmm_path, corpus, unseen, tmp_path):
    test, out = corpus / "test.tsv", tmp_path / "out.tsv"
    assert run("recognize", test, "-m", gmm_path, "--n-best", 4, "-o", out).returncode == 0
    header, *rows = (row.split("\t") for row in out.read_text().splitlines())
    assert header[3:] == ["rank"] and [row[3] for row in rows[:5]] == list("12341")
    assert len({row[1] for row in rows[:4]}) == 4 and sum(float(row[2]) for row in rows[:4]) < 1.001
    assert hmmocr.evaluate(test, hypotheses=out) == hmmocr.evaluate(test, model=gmm_path)
    row = json.loads(run("recognize", unseen[0].image, "-m", gmm_path, "--n-best", 2, "--format", "jsonl").stdout)
    assert row["alternatives"][0]["text"] == row["text"] and 0.5 < row["words"][0]["glyphs"][0]["confidence"] <= 1
    assert run("recognize", test, "-m", gmm_path, "--n-best", 2, "--format", "text").returncode == 2

    slf = run("recognize", unseen[0].image, "-m", gmm_path, "--format", "slf").stdout
    scale, penalty, n_nodes, n_links = map(
        float, re.search(r"lmscale=(\S+) wdpenalty=(\S+)\nN=(\d+) L=(\d+)", slf).groups()
    )
    links, best = re.findall(r"^J=\d+ S=(\d+) E=(\d+) W=(\S+) a=(\S+) l=(\S+)", slf, re.MULTILINE), {"0": (0, "")}
    for start, end, word, acoustic, lm in links:
        total = best[start][0] + float(acoustic) + scale * float(lm) + penalty
        best[end] = max(best.get(end, (-np.inf,)), (total, best[start][1] + word.replace("<space>", " ")))
    assert (len(best), len(links)) == (n_nodes, n_links) and best[end][1] == f"<s>{row['text']}</s>"
    both = run("recognize", unseen[0].image, unseen[1].image, "-m", gmm_path, "--format", "slf").stdout
    assert "\n.\n" not in slf and both.startswith(f"{slf}.\nVERSION=1.0\n") and both.count("\n.\n") == 1
