import gzip
import math

import numpy as np
import pytest

import hmmocr
from hmmocr.formats import lm_file
from hmmocr.lm import kneser_ney
from hmmocr.lm.arpa import read_arpa, write_arpa
from hmmocr.lm.automaton import END_ID, START_ID
from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.lexicon import log_mass, open_lexicon
from hmmocr.lm.mixing import best_weights, interpolate
from hmmocr.lm.ngram import NGram
from hmmocr.lm.pruning import prune


def sentences(seed, n=300, words=("a", "an", "and", "the", "then", "ship", "shy", "é", "éa", ",", "7")):
    rng = np.random.default_rng(seed)
    follows = np.random.default_rng(seed // 10).dirichlet(np.full(len(words), 0.3), len(words))
    lines = []
    for _ in range(n):
        line = [rng.integers(len(words))]
        while rng.random() < 0.85:
            line.append(rng.choice(len(words), p=follows[line[-1]]))
        lines.append([words[word] for word in line])
    return lines


def distributions(lm):
    states, tokens = np.mgrid[: len(lm.token), : len(lm.vocabulary)]
    return np.exp(lm.steps(states.ravel(), tokens.ravel())[0]).reshape(states.shape)


MODELS = {
    "plain": lambda: estimate(sentences(0), order=4),
    "with <unk>": lambda: estimate(sentences(0), order=3, max_tokens=6),
    "pruned": lambda: prune(estimate(sentences(0), order=4), 3e-4),
    "mixed": lambda: interpolate(
        [estimate(sentences(0), order=2), estimate(sentences(10, words="axy"), order=3)], [0.7, 0.3]
    ),
}


@pytest.fixture(params=MODELS)
def lm(request):
    return MODELS[request.param]()


def test_every_distribution_sums_to_one(lm):
    np.testing.assert_allclose(distributions(lm).sum(1), 1, atol=1e-4)


def test_scores_equal_kenlm(lm, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    write_arpa(lm, tmp_path / "lm.arpa")
    theirs, read = kenlm.Model(str(tmp_path / "lm.arpa")), read_arpa(tmp_path / "lm.arpa")
    for line in [*sentences(11, 50), ["the", "unheard", "of", "ship"], []]:
        expected = [score for score, _, _ in theirs.full_scores(" ".join(line))]
        for ours in lm, read, open_lexicon(read).lm:
            np.testing.assert_allclose(ours.log_probs(ours.encode([line])) / math.log(10), expected, atol=1e-4)


def test_look_ahead_is_the_sum_over_the_words_with_that_prefix(lm):
    lexicon = open_lexicon(lm)
    probs, tree = distributions(lexicon.lm), lexicon.tree
    for prefix in "", "a", "an", "th", "é":
        if (node := lexicon.node_of(prefix)) is not None:
            words = [lexicon.lm.ids[word] for word in lm.tokens if word.startswith(prefix) and word.isalpha()]
            span = int(tree.first_word[node]), int(tree.end_word[node])
            found = [log_mass(lexicon.lm.automaton, lexicon.summed_probs, state, *span) for state in range(len(probs))]
            np.testing.assert_allclose(np.exp(found), probs[:, words].sum(1), rtol=1e-4)
            assert tree.is_entry[node] == (prefix in lm.tokens)


def test_counting_in_blocks_changes_nothing(monkeypatch):
    whole = estimate(sentences(0), order=4)
    monkeypatch.setattr(kneser_ney, "BLOCK_TOKENS", 7)
    np.testing.assert_array_equal(estimate(sentences(0), order=4).log_prob, whole.log_prob)


def test_pruning_drops_exactly_the_ngrams_whose_loss_costs_less_than_the_threshold():
    whole, threshold = estimate(sentences(0), order=2), 1e-3
    probs, expected = distributions(whole)[:, 1:], []
    for node in range(whole.levels[1].start, len(whole.token)):
        columns = whole.prefix, whole.token, whole.log_prob, whole.log_backoff
        without, history = NGram(whole.vocabulary, *(np.delete(own, node) for own in columns)), whole.prefix[node]
        without.normalize()
        lost = probs[history] @ np.log(probs[history] / distributions(without)[history, 1:])
        if lost * np.exp(whole.log_prob[max(history, 1 + END_ID)]) >= np.log1p(threshold):
            expected.append(node)
    pruned = prune(whole, threshold)
    assert 10 < len(expected) < len(whole.token[whole.levels[1]]) - 10
    np.testing.assert_array_equal(pruned.log_prob[pruned.levels[1]], whole.log_prob[expected])


def test_interpolation_is_linear_and_its_weights_are_recovered():
    models = [estimate(sentences(seed, 2000), order=2) for seed in (0, 10)]
    mixed = interpolate(models, [0.25, 0.75])
    first = [math.exp(own.steps([1 + START_ID], [own.ids["the"]])[0][0]) for own in (*models, mixed)]
    assert first[2] == pytest.approx(0.25 * first[0] + 0.75 * first[1])
    assert best_weights(models, sentences(1, 200) + sentences(11, 800)) == pytest.approx([0.2, 0.8], abs=0.05)


def test_the_task_reads_text_data_and_arpa_and_reports(corpus, tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/a.txt").write_text("\ufeffThe ship, the ship.\r\n\r\n", encoding="utf-8")
    (tmp_path / "held.txt").write_text("the ship sank here\n")
    packed = tmp_path / "a.arpa.gz"
    report = hmmocr.estimate_lm(tmp_path / "texts", packed, unit="words", order=2, valid=tmp_path / "held.txt")
    assert (report.ngrams, report.oov_percent) == ([8, 7], 50) and gzip.decompress(packed.read_bytes())[
        :6
    ] == b"\\data\\"
    again = hmmocr.estimate_lm(packed, valid=tmp_path / "held.txt")
    assert again.unit == "words" and again.perplexity == pytest.approx(report.perplexity, rel=1e-3)
    mixed = hmmocr.estimate_lm([packed, corpus / "train.tsv"], valid=corpus / "test.tsv")
    assert mixed.weights[1] > 0.9 and mixed.oov_percent < 5
    with pytest.raises(hmmocr.UsageError, match="held-out"):
        hmmocr.estimate_lm([packed, corpus / "train.tsv"])
    with pytest.raises(hmmocr.InputError, match="model of words, not of characters"):
        hmmocr.estimate_lm(packed, unit="characters")
    with pytest.raises(hmmocr.UsageError, match="also an input"):
        hmmocr.estimate_lm(tmp_path / "held.txt", tmp_path / "held.txt")


def test_a_parsed_file_is_reused_only_while_it_is_the_same(tmp_path, monkeypatch):
    path, parsed = tmp_path / "lm.arpa", []
    monkeypatch.setattr(lm_file, "CACHED_FROM_BYTES", 0)
    monkeypatch.setattr(lm_file, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(lm_file, "read_arpa", lambda path: parsed.append(path) or read_arpa(path))
    for seed in range(6):
        write_arpa(lm := estimate(sentences(seed), order=2), path)
        for _ in range(2):
            assert lm_file.read_lm(path).lm.score(["the", "ship"]) == pytest.approx(lm.score(["the", "ship"]))
    cached = list((tmp_path / "cache").iterdir())
    assert len(parsed) == 6 and len(cached) == lm_file.CACHED_FILES
    for file in cached:
        file.write_bytes(b"damaged")
    assert lm_file.read_lm(path).entries
