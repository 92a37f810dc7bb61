from collections import defaultdict

import numpy as np
import pytest

from hmmocr.search.beam import SearchWeights
from hmmocr.search.paths import best_path, best_paths
from hmmocr.search.posteriors import SHARPNESS, agreement, arc_posteriors
from tests.search.cases import all_paths, random_case, search


@pytest.fixture(params=range(8))
def lattice(request):
    scores, topology, lm = random_case(request.param, n_frames=9, alphabet="ab ", lengths=(1, 3))
    return search(scores / 3, topology, lm, SearchWeights(1.5, 0.5, 6))


def weighted_paths(lattice):
    paths = all_paths(lattice)
    assert len(paths) > 5
    odds = np.exp([SHARPNESS * lattice.values[path].sum() for path in paths])
    return list(zip(paths, odds / odds.sum(), strict=True))


def test_posteriors_equal_the_sum_over_paths(lattice):
    expected = np.zeros(len(lattice.values))
    for path, share in weighted_paths(lattice):
        expected[path] += share
    np.testing.assert_allclose(arc_posteriors(lattice), expected, atol=1e-7)


def test_the_best_paths_come_in_order_and_each_text_once(lattice):
    best = defaultdict(lambda: -np.inf)
    for path in all_paths(lattice):
        tokens = tuple(lattice.arcs.token[path[1:-1]])
        best[tokens] = max(best[tokens], lattice.values[path].sum())
    found = [(tuple(path.token), value) for path, value in best_paths(lattice)]
    assert found[0][0] == tuple(best_path(lattice).token) and len(found) == len(best)
    assert dict(found) == pytest.approx({tokens: value - max(best.values()) for tokens, value in best.items()})
    assert (np.diff([value for _, value in found]) < 1e-4).all()


def test_agreement_equals_the_sum_over_paths(lattice):
    arcs, frame, best, space = lattice.arcs, lattice.frame, best_path(lattice), lattice.vocabulary.index(" ")
    is_ink = np.pad(best.token != space, 1)
    words = np.flatnonzero(is_ink[1:] != is_ink[:-1]).reshape(-1, 2)
    middles = (frame[best.source] + frame[best.target] - 1) // 2
    of_tokens, of_words = np.zeros(len(middles)), np.zeros(len(words))
    for path, share in weighted_paths(lattice):
        of_tokens += share * (
            np.repeat(arcs.token[path], frame[arcs.target[path]] - frame[arcs.source[path]])[middles] == best.token
        )
        own = "".join(lattice.vocabulary[token] for token in arcs.token[path[1:-1]]).split()
        for index, (start, end) in enumerate(words):  # in so few frames, every place is near
            of_words[index] += share * own.count("".join(lattice.vocabulary[token] for token in best.token[start:end]))
    found = agreement(lattice, best, words, space)
    np.testing.assert_allclose(found[0], of_tokens, atol=1e-6)
    np.testing.assert_allclose(found[1], of_words.clip(max=1), atol=1e-6)
