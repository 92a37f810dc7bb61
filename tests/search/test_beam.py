import numpy as np
import pytest

from hmmocr.hmm.topology import chain_graph, left_to_right
from hmmocr.hmm.trellis import viterbi
from hmmocr.lm.automaton import END_ID, START_ID
from hmmocr.lm.kneser_ney import estimate
from hmmocr.search.beam import SearchWeights
from hmmocr.search.paths import best_path, text_of
from hmmocr.text.units import Units
from tests.search.cases import UNITS, expanded_graph, random_case, search


@pytest.mark.parametrize("seed", range(20))
def test_a_wide_beam_equals_exact_viterbi(seed):
    scores, topology, lm = random_case(seed, n_frames=2 + 3 * seed)
    weights = SearchWeights(lm_weight=0.5 + seed / 8, bonus=seed % 3 - 1, beam=1e4)
    lattice = search(scores, topology, lm, weights)
    path = best_path(lattice)
    exact = viterbi(expanded_graph(topology, lm, weights), scores).log_likelihood
    own = viterbi(chain_graph(topology, UNITS[[START_ID, *path.token, END_ID]]), scores).log_likelihood
    lm_score = lm.score(text_of(lattice, path))
    assert own + weights.lm_weight * (lm_score + weights.bonus * (len(path.token) + 1)) == pytest.approx(
        exact, abs=1e-3
    )
    assert path.lm_score == pytest.approx(lm.log_probs(path.token), abs=1e-4)
    for source, target, token, emission, _, _ in zip(*lattice.arcs.take(slice(None, None, 29)), strict=True):
        alone = viterbi(chain_graph(topology, UNITS[[token]]), scores[lattice.frame[source] : lattice.frame[target]])
        assert emission == pytest.approx(alone.log_likelihood, abs=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_the_narrowest_search_still_ends(seed):
    lattice = search(*random_case(seed, n_frames=80), SearchWeights(1, 0, 0.1, max_instances=1))
    assert (lattice.arcs.token[0], lattice.arcs.token[-1], lattice.frame[-1]) == (START_ID, END_ID, 80)


def test_a_token_with_no_unit_is_never_read():
    units = Units("a?c")
    lattice = search(*random_case(3, n_frames=200), SearchWeights(1, 0, 50), units=units)
    assert set(lattice.arcs.token) == {START_ID, END_ID, 3, 5}


def test_one_frame_holds_no_line():
    assert search(*random_case(0, n_frames=1), SearchWeights(1, 0, 10)) is None


@pytest.mark.parametrize("order", [1, 2, 4])
def test_a_large_alphabet_pays_the_prices_of_its_lm(order):
    """There are more tokens than one block holds, and more histories than the cache of rows does."""
    rng, alphabet = np.random.default_rng(order), [chr(0x4E00 + own) for own in range(70)]
    lm = estimate(rng.choice(alphabet, (300, 40), p=rng.dirichlet(np.ones(70))), order=order, vocabulary=alphabet)
    units, shown = Units(lm.tokens), rng.choice(alphabet, 400).tolist()
    scores = rng.normal(size=(402, 71))
    scores[range(402), [0, *(1 + lm.tokens.index(own) for own in shown), 0]] += 30
    topology = left_to_right(np.ones(71, int), log_skip=-np.inf, stay=np.full(71, 1e-9))
    lattice = search(scores, topology, lm, SearchWeights(1, 0, 36), units=units)
    path = best_path(lattice)
    assert text_of(lattice, path) == "".join(shown)
    assert path.lm_score == pytest.approx(lm.log_probs(path.token), abs=1e-4)
