import itertools

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM

from hmmocr.hmm.batch_trellis import BatchTrellis
from hmmocr.hmm.graph import graph_from_arcs
from hmmocr.hmm.topology import bigram_counts, chain_graph, left_to_right, loop_graph
from hmmocr.hmm.trellis import forward_backward, viterbi


def dense_graph(log_moves, column, initial, final):
    source, target = np.indices(log_moves.shape).reshape(2, -1)
    return graph_from_arcs(source, target, log_moves.ravel(), column=column, initial=initial, final=final)


def random_graph(rng, n_states=4):
    def sparse(*shape):
        return np.where(rng.random(shape) < 0.6, rng.normal(size=shape), -np.inf)

    moves = sparse(n_states, n_states)
    return dense_graph(moves, rng.integers(3, size=n_states), sparse(n_states), sparse(n_states)), moves


@pytest.mark.parametrize("seed", range(30))
def test_both_algorithms_equal_the_enumeration_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    (graph, moves), n_frames = random_graph(rng), 1 + seed % 5
    scores = rng.normal(size=(n_frames, 3)).astype(np.float32)
    paths = np.array(list(itertools.product(range(4), repeat=n_frames)))
    values = graph.initial[paths[:, 0]] + moves[paths[:, :-1], paths[:, 1:]].sum(1) + graph.final[paths[:, -1]]
    values += scores[np.arange(n_frames), graph.column[paths]].sum(1)
    best, posteriors = viterbi(graph, scores), forward_backward(graph, scores)
    if values.max() == -np.inf:
        assert best is None and posteriors is None
        return
    assert best.log_likelihood == pytest.approx(values.max(), abs=1e-5)
    assert best.states.tolist() == paths[values.argmax()].tolist()
    assert posteriors.log_likelihood == pytest.approx(np.logaddexp.reduce(values), abs=1e-5)
    occupancy, counts = np.zeros((n_frames, 3)), np.zeros((4, 4))
    for path, share in zip(paths, np.exp(values - np.logaddexp.reduce(values)), strict=True):
        occupancy[np.arange(n_frames), graph.column[path]] += share
        np.add.at(counts, (path[:-1], path[1:]), share)
    np.testing.assert_allclose(posteriors.occupancy, occupancy, atol=1e-5)
    np.testing.assert_allclose(posteriors.arc_counts, counts[graph.source, graph.target], atol=1e-5)


def test_both_algorithms_equal_hmmlearn(rng):
    peer = GaussianHMM(6)
    peer.startprob_, peer.transmat_ = rng.dirichlet(np.ones(6)), rng.dirichlet(np.ones(6), 6)
    peer.means_, peer.covars_ = rng.normal(size=(6, 3)), rng.uniform(0.5, 2, (6, 3))
    frames, _ = peer.sample(400, random_state=0)
    graph = dense_graph(np.log(peer.transmat_), np.arange(6), np.log(peer.startprob_), np.zeros(6))
    scores = peer._compute_log_likelihood(frames)
    (best, states), (total, occupancy) = peer.decode(frames), peer.score_samples(frames)
    assert viterbi(graph, scores).log_likelihood == pytest.approx(best, abs=1e-3)
    assert viterbi(graph, scores).states.tolist() == states.tolist()
    assert forward_backward(graph, scores).log_likelihood == pytest.approx(total, abs=1e-3)
    np.testing.assert_allclose(forward_backward(graph, scores).occupancy, occupancy, atol=1e-5)


def test_a_path_far_under_each_frames_best_is_found_even_when_a_beam_loses_it():
    graph = chain_graph(left_to_right(np.array([3]), log_skip=-np.inf), np.array([0]))
    scores = np.tile([0.0, -2000, -2000], (5, 1))
    for beam in np.inf, 5.0:
        assert viterbi(graph, scores, beam=beam).states.tolist() == [0, 0, 0, 1, 2]
        occupancy = forward_backward(graph, scores, beam=beam).occupancy
        np.testing.assert_allclose(occupancy, np.eye(3)[[0, 0, 0, 1, 2]], atol=1e-6)


def test_a_beam_changes_the_posteriors_little(rng):
    graph = loop_graph(left_to_right(np.array([1, 3, 2, 4]), log_skip=-3), bigram_counts(rng.integers(4, size=50), 4))
    scores = 4 * rng.normal(size=(60, 10))
    pruned, exact = forward_backward(graph, scores, beam=15.0), forward_backward(graph, scores)
    np.testing.assert_allclose(pruned.occupancy, exact.occupancy, atol=0.01)


def test_a_chain_needs_as_many_frames_as_its_skips_allow():
    graph = chain_graph(left_to_right(np.array([4, 3]), log_skip=-2), np.array([0, 1]))
    assert viterbi(graph, np.zeros((3, 7))) is None
    assert viterbi(graph, np.zeros((4, 7))).states.tolist() == [0, 2, 4, 6]


def test_a_loop_has_only_the_seen_bigrams_and_its_states_sum_to_one():
    graph = loop_graph(left_to_right(np.array([1, 2, 1]), log_skip=-2), bigram_counts(np.array([0, 1, 1, 2, 0]), 3))
    np.testing.assert_allclose(np.bincount(graph.source, np.exp(graph.weight)), 1, atol=1e-6)
    assert set(graph.target[graph.source == 0]) == {0, 1}


def test_scores_that_lack_a_column_are_refused():
    with pytest.raises(ValueError, match="lack"):
        viterbi(chain_graph(left_to_right(np.array([3]), log_skip=-2), np.array([0])), np.zeros((5, 2)))


def assert_same_on_cuda(cuda, graph, scores, spans=None, **options):
    xp, expected = cuda.xp, BatchTrellis(np, graph, **options).occupancies(scores, spans)
    found = BatchTrellis(xp, graph, **options).occupancies(
        xp.asarray(scores), spans if spans is None else xp.asarray(spans)
    )
    for own, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(own.get(), wanted, atol=1e-4)
    return expected


@pytest.mark.parametrize("n_states", [3, 7, 14])
def test_the_cuda_kernel_equals_the_cpu(cuda, rng, n_states):
    scores = (3 * rng.normal(size=(12, 200, 3)) - 40).astype(np.float32)
    totals = [assert_same_on_cuda(cuda, random_graph(rng, n_states)[0], scores)[0] for _ in range(4)]
    assert np.isfinite(totals).any()


def test_a_span_is_the_graph_of_its_own_units(cuda, rng):
    topology, scores = left_to_right(np.array([3]), log_skip=-2), rng.normal(size=(4, 20, 3)).astype(np.float32)
    graph = chain_graph(topology, np.zeros(800, int))._replace(initial=np.zeros(2400), final=np.zeros(2400))
    spans = np.array([[6, 9, 15, 18], [0, 3, 90, 93], [0, 2100, 0, 2100], [0, 2400, 0, 2400]], np.int32)
    totals, occupancy = assert_same_on_cuda(cuda, graph, scores, spans, max_states=2100)
    edge = np.where(np.arange(12) < 3, 0, -np.inf)
    own = chain_graph(topology, np.zeros(4, int))._replace(initial=edge, final=edge[::-1].copy())
    np.testing.assert_allclose(occupancy[0], forward_backward(own, scores[0]).occupancy, atol=1e-6)
    assert np.isfinite(totals).tolist() == [True, False, True, False]
