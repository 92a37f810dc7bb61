import itertools
import math
from functools import cache

import numpy as np
import pytest

from hmmocr.hmm.topology import chain_graph
from hmmocr.hmm.trellis import viterbi
from hmmocr.lm.automaton import END_ID, ROOT, START_ID, UNKNOWN_ID
from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.lexicon import closed_lexicon, open_lexicon
from hmmocr.search import beam
from hmmocr.search.beam import SearchWeights
from hmmocr.search.grammar import LOG_CUT_SHARE
from hmmocr.search.paths import best_path, text_of
from tests.search.cases import random_case, search, step, units_of

WORDS = ["a", "ab", "ba", "abb", "b.a", "b b"]


def plain_log_prob(lm, lexicon, unlisted_share):
    """The grammar's definition for whole words, with no tree and no look-ahead."""
    words, letters = lexicon.lm, [lm.ids["a"], lm.ids["b"]]

    def log(value):
        return math.log(value) if value else -math.inf

    @cache
    def letter_prob(state):
        return sum(math.exp(step(lm, state, letter)[0]) for letter in letters)

    def spelled(state, text):
        total = 0
        for token in text:
            log_prob, state = step(lm, state, lm.ids[token])
            total += log_prob
        return total, state

    @cache
    def rest(text, state, history, may_begin):
        if not text:
            return max(step(lm, state, END_ID)[0], LOG_CUT_SHARE + spelled(state, " ")[0])
        if not text[0].isalpha():
            log_prob, state = spelled(state, text[0])
            history = step(words, history, words.ids["."])[1] if text[0] == "." else history
            return log_prob + rest(text[1:], state, history, may_begin or text[0] == " " or not lexicon.is_closed)
        if not may_begin:
            return -math.inf
        run = "".join(itertools.takewhile(str.isalpha, text))
        log_prob, after = spelled(state, run)
        options = [log(unlisted_share) + log_prob + rest(text[len(run) :], after, 1 + UNKNOWN_ID, False)]
        total = sum(math.exp(step(words, history, words.ids[entry])[0]) for entry in WORDS)
        for entry in WORDS:
            if text.startswith(entry) and not text[len(entry) :][:1].isalpha():
                after, (log_prob, following) = spelled(state, entry)[1], step(words, history, words.ids[entry])
                log_prob += log((1 - unlisted_share) * letter_prob(state) / total / (1 - letter_prob(after)))
                options.append(log_prob + rest(text[len(entry) :], after, following, False))
        return max(options)

    return lambda text: max(
        rest(text, 1 + START_ID, 1 + START_ID, True), LOG_CUT_SHARE + rest(text, 1 + lm.ids[" "], ROOT, True)
    )


@pytest.mark.parametrize("is_closed", [False, True])
@pytest.mark.parametrize("seed", range(1, 16, 2))
def test_a_wide_beam_finds_the_best_of_all_texts(seed, is_closed):
    scores, topology, lm = random_case(seed, n_frames=12, alphabet="ab .", lengths=(2, 3))  # five tokens fit
    rng = np.random.default_rng(seed)
    words = estimate([rng.choice([*WORDS, "."], 4) for _ in range(6)], order=3, vocabulary=[*WORDS, "."])
    lexicon = closed_lexicon(WORDS, words) if is_closed else open_lexicon(words)
    weights = SearchWeights(
        lm_weight=2, bonus=1.5, beam=1e3, unlisted_share=0 if is_closed else 0.1, max_instances=9999
    )
    log_prob, values = plain_log_prob(lm, lexicon, weights.unlisted_share), {}
    for text in ("".join(own) for length in range(6) for own in itertools.product("ab .", repeat=length)):
        units = units_of(lm)[[START_ID, *lm.encode([text])]]
        seen = viterbi(chain_graph(topology, units), scores).log_likelihood
        values[text] = seen / weights.lm_weight + log_prob(text) + weights.bonus * len(units)
    lattice = search(scores, topology, lm, weights, lexicon)
    onward = np.append(np.full(len(lattice.frame) - 1, -np.inf), 0)
    for source, target, value in zip(*(own[::-1] for own in (*lattice.arcs[:2], lattice.values)), strict=True):
        onward[source] = max(onward[source], value + onward[target])
    assert onward[0] == pytest.approx(max(values.values()), abs=1e-3)
    assert "".join(lm.vocabulary[token] for token in best_path(lattice).token) == max(values, key=values.get)


def test_a_beam_that_loses_every_path_is_widened(monkeypatch):
    _, topology, lm = random_case(1, n_frames=1, alphabet="abc", lengths=(1, 2))
    scores = np.full((22, 4), -30.0)
    scores[[0, -1], 0] = scores[1:3, 1] = scores[3:-1, 3] = 0
    scores[1:3, 2] = -4  # "bc" starts worse than the entry that is far too long
    lexicon, weights = (
        closed_lexicon(["a" + "c" * 40, "bc"]),
        SearchWeights(1, 0, 6 / beam.CLOSED_BEAM, unlisted_share=0),
    )

    def read():
        lattice = search(scores, topology, lm, weights, lexicon)
        return text_of(lattice, best_path(lattice))

    assert read() == "bc"
    monkeypatch.setattr(beam, "WIDENINGS", [1])
    assert read() != "bc"
