import numpy as np

from hmmocr.hmm.graph import graph_from_arcs
from hmmocr.hmm.topology import chain_graph, left_to_right
from hmmocr.hmm.trellis import viterbi
from hmmocr.lm.automaton import END_ID, START_ID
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


UNITS = np.array([0, 0, NO_UNIT, 1, 2, 3], np.int32)  # of <s>, </s>, <unk>, a, b and c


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
            log_prob, following = step(lm, state, token)
            target = first[1 + END_ID if token == END_ID else following]
            cost = weights.lm_weight * (log_prob + weights.bonus)
            arcs += [(first[state] + own, target, leave + cost) for own, leave in enumerate(hmm.final)]
    column = np.concatenate([hmm.column for hmm in hmms])
    initial = np.where(np.arange(len(column)) == first[1 + START_ID], 0, -np.inf)
    return graph_from_arcs(
        *map(np.array, zip(*arcs, strict=True)), column=column, initial=initial, final=np.array(final)
    )


def path_value(tokens, scores, topology, lm, weights):
    """Of the best alignment of one text, in the units of `expanded_graph`."""
    units = UNITS[[START_ID, *(lm.ids[own] for own in tokens), END_ID]]
    price = weights.lm_weight * (lm.score(tokens) + weights.bonus * (len(tokens) + 1))
    return viterbi(chain_graph(topology, units), scores).log_likelihood + price
