import numpy as np
import pytest

from hmmocr.hmm.graph import graph_from_arcs
from hmmocr.hmm.topology import chain_graph, left_to_right
from hmmocr.hmm.trellis import viterbi
from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.ngram import END_ID, START_ID
from hmmocr.search.beam import NO_UNIT, SearchWeights, beam_search

UNITS = np.array([0, 0, NO_UNIT, 1, 2, 3], np.int32)  # of <s>, </s>, <unk>, a, b and c


def random_case(seed, n_frames):
    rng = np.random.default_rng(seed)
    lengths = np.array([1, *rng.integers(1, 5, 3)])
    topology = left_to_right(lengths, log_skip=[-2, -np.inf][seed % 2], stay=rng.uniform(0.2, 0.8, lengths.sum()))
    lm = estimate([rng.choice(list("abc"), 6) for _ in range(4)], order=seed % 5, vocabulary="abc")
    return 4 * rng.normal(size=(n_frames, topology.n_states)), topology, lm


def expanded_graph(topology, lm, weights):
    """The whole search space, with an HMM for each LM state, and the token of each of its states."""
    lm_states = [state for state in np.unique(lm.automaton.next_state[1:]) if UNITS[lm.token[state]] != NO_UNIT]
    lm_states = [state for state in lm_states if lm.token[state] != END_ID or state == 1 + END_ID]
    hmms = [chain_graph(topology, UNITS[lm.token[[state]]]) for state in lm_states]
    first = dict(zip(lm_states, np.cumsum([0, *(len(hmm.column) for hmm in hmms)]), strict=False))
    arcs, final = [], []
    for state, hmm in zip(lm_states, hmms, strict=True):
        arcs += zip(first[state] + hmm.source, first[state] + hmm.target, hmm.weight, strict=True)
        final += list(hmm.final if state == 1 + END_ID else np.full(len(hmm.final), -np.inf))
        for token in [] if state == 1 + END_ID else [END_ID, 3, 4, 5]:
            log_prob, following = lm.step(state, token)
            target = first[1 + END_ID if token == END_ID else following]
            cost = weights.lm_weight * (log_prob + weights.bonus)
            arcs += [(first[state] + own, target, leave + cost) for own, leave in enumerate(hmm.final)]
    column = np.concatenate([hmm.column for hmm in hmms])
    initial = np.where(np.arange(len(column)) == first[1 + START_ID], 0, -np.inf)
    return graph_from_arcs(
        *map(np.array, zip(*arcs, strict=True)), column=column, initial=initial, final=np.array(final)
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_wide_beam_equals_exact_viterbi(seed):
    scores, topology, lm = random_case(seed, n_frames=2 + 3 * seed)
    weights = SearchWeights(lm_weight=0.5 + seed / 8, bonus=seed % 3 - 1, beam=1e4)
    path = beam_search(scores, topology, lm.automaton, UNITS, weights).best_path()
    bonuses = weights.bonus * (len(path.token) - 1)
    value = path.emission_score.sum() + weights.lm_weight * (path.lm_score.sum() + bonuses)
    assert value == pytest.approx(viterbi(expanded_graph(topology, lm, weights), scores).log_likelihood, abs=1e-3)
    assert path.lm_score.sum() == pytest.approx(lm.score(lm.vocabulary[t] for t in path.token[1:-1]), abs=1e-4)
    assert [0, *path.end_frame] == [*path.start_frame, len(scores)]
    for token, start, end, emission, _, _ in zip(*path, strict=True):
        alone = viterbi(chain_graph(topology, UNITS[[token]]), scores[start:end])
        assert emission == pytest.approx(alone.log_likelihood, abs=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_the_narrowest_search_still_ends(seed):
    scores, topology, lm = random_case(seed, n_frames=80)
    path = beam_search(scores, topology, lm.automaton, UNITS, SearchWeights(1, 0, 0.1, max_instances=1)).best_path()
    assert (path.token[0], path.token[-1], path.end_frame[-1]) == (START_ID, END_ID, 80)


def test_a_token_with_no_unit_is_never_read():
    scores, topology, lm = random_case(3, n_frames=200)
    units = np.array([0, 0, NO_UNIT, 1, NO_UNIT, 3], np.int32)
    lattice = beam_search(scores, topology, lm.automaton, units, SearchWeights(1, 0, 50))
    assert set(lattice.token) == {START_ID, END_ID, 3, 5}


def test_one_frame_holds_no_line():
    scores, topology, lm = random_case(0, n_frames=1)
    assert beam_search(scores, topology, lm.automaton, UNITS, SearchWeights(1, 0, 10)) is None
