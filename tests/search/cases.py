import numpy as np

from hmmocr.hmm.topology import left_to_right
from hmmocr.lm.kneser_ney import estimate
from hmmocr.search.beam import beam_search
from hmmocr.search.grammar import make_grammar, start_states
from hmmocr.search.shapes import Shapes
from hmmocr.text.units import NO_UNIT, Units


def random_case(seed, n_frames, alphabet="abc", lengths=(1, 5)):
    rng = np.random.default_rng(seed)
    lengths = np.array([1, *rng.integers(*lengths, len(alphabet))])
    topology = left_to_right(lengths, log_skip=[-2, -np.inf][seed % 2], stay=rng.uniform(0.2, 0.8, lengths.sum()))
    lm = estimate([rng.choice(list(alphabet), 6) for _ in range(4)], order=seed % 5, vocabulary=alphabet)
    return 4 * rng.normal(size=(n_frames, topology.n_states)), topology, lm


def units_of(lm):
    return np.array([0, 0, NO_UNIT, *range(1, len(lm.tokens) + 1)], np.int32)


def search(scores, topology, lm, weights, lexicon=None, units=None):
    hmms = Shapes.of(topology, units or Units(lm.tokens), lm.vocabulary)
    grammar, starts = make_grammar(lm, lexicon, weights.unlisted_share), start_states(lm, lexicon, 1000)
    return beam_search(scores, hmms, grammar, starts, weights, lm.vocabulary)


def all_paths(lattice, node=0):
    """Each as a list of arcs."""
    if node == len(lattice.frame) - 1:
        return [[]]
    leaving = np.flatnonzero(lattice.arcs.source == node)
    return [[arc, *rest] for arc in leaving for rest in all_paths(lattice, lattice.arcs.target[arc])]


def step(lm, state, token):
    (log_prob,), (following,) = lm.steps([state], [token])
    return log_prob, following
