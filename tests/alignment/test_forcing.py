from itertools import product

import numpy as np
from scipy.special import softmax

from hmmocr.alignment import forcing
from hmmocr.hmm.topology import chain_graph
from hmmocr.hmm.trellis import forward_backward


def test_the_posteriors_of_spellings_equal_enumeration(gmm, rng, monkeypatch):
    monkeypatch.setattr(forcing, "SOFTENING", 1.0)
    monkeypatch.setattr(forcing, "BEAM", np.inf)
    monkeypatch.setattr(forcing, "UNSEEN_PRIOR", 0.0)
    forcer, spelled = forcing.Forcer(gmm), [["a", "ot", "Ω"], ["t"], ["e", "et"]]
    words = [[forcing.Spelling(tuple(own), -rng.random()) for own in word] for word in spelled]
    values = rng.normal(size=(60, forcer.topology.n_states)).astype(np.float32)
    totals = []
    for chosen in product(*words):
        units = np.pad(forcer.units(" ".join("".join(own.tokens) for own in chosen)), 1)
        found = forward_backward(chain_graph(forcer.topology, units), values)
        totals.append(found.log_likelihood + sum(own.log_prior for own in chosen))
    joint, found = softmax(totals).reshape(3, 2), forcer.weigh(values, words)
    np.testing.assert_allclose(np.concatenate(found), [*joint.sum(1), 1, *joint.sum(0)], atol=1e-4)
