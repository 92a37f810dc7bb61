import re
from collections import Counter

import numpy as np
import pytest

from hmmocr.search.beam import SearchWeights
from hmmocr.search.spots import ALONE, GAP, LETTER, likely_strings
from tests.search.cases import all_paths, random_case, search


@pytest.mark.parametrize("seed", range(8))
def test_a_string_s_posterior_is_its_expected_count_over_all_paths(seed):
    scores, topology, lm = random_case(seed, 9, alphabet="ab .", lengths=(1, 3))
    lattice = search(scores / 2, topology, lm, SearchWeights(1, 1, 4))
    paths, expected = all_paths(lattice), Counter()
    weights = np.exp([lattice.values[path].sum() for path in paths])
    for path, weight in zip(paths, weights / weights.sum(), strict=True):
        for string in re.findall(r"[ab]+|\.", "".join(lm.vocabulary[own] for own in lattice.arcs.token[path[1:-1]])):
            expected[string] += weight
    kinds = np.array([{"a": LETTER, "b": LETTER, ".": ALONE}.get(own, GAP) for own in lm.vocabulary], np.int8)
    strings, found = likely_strings(lattice, kinds, sharpness=1, least=1e-9, most=10**4), Counter()
    spelled = "".join((*lm.vocabulary, "\n")[own] for own in strings.tokens).split()
    for string, posterior in zip(spelled, strings.posterior, strict=True):
        found[string] += posterior
    for string in {own for own, posterior in zip(spelled, strings.posterior, strict=True) if posterior == 1}:
        assert expected.pop(string) > found.pop(string) - 1e-5  # two marks on one path may overlap, and be capped
    assert len(paths) > 1 and found == pytest.approx(expected, abs=1e-5)
