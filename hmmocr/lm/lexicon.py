"""The words that the search knows: a prefix tree, and a word n-gram that looks ahead through it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from hmmocr.kernels import lean_kernel, widened
from hmmocr.lm.automaton import ROOT, Automaton, first_at_least
from hmmocr.lm.kneser_ney import estimate
from hmmocr.lm.mixing import interpolate
from hmmocr.lm.ngram import RESERVED, NGram
from hmmocr.soundness import is_array, lie_within
from hmmocr.text.tokens import clusters
from hmmocr.text.words import has_letter

UNLISTED_SHARE = 0.15  # of the words, for a word n-gram that has not been tuned
UNIFORM_SHARE = 0.3  # of a closed lexicon's probability, so that entries which the n-gram lacks can be read


class PrefixTree(NamedTuple):
    """Node 0 is the empty prefix. The words under a node have consecutive numbers in the n-gram."""

    first_child: np.ndarray
    """[n_nodes + 1]"""
    symbol: np.ndarray
    """The last token of the node's prefix."""
    first_word: np.ndarray
    end_word: np.ndarray
    is_entry: np.ndarray
    """Whether the prefix is all of `first_word`."""


@dataclass(frozen=True, eq=False)
class Lexicon:
    lm: NGram
    """The entries come first, in the order of their spellings. Its other words serve only as history."""
    symbols: tuple[str, ...]
    tree: PrefixTree
    is_closed: bool

    @property
    def entries(self) -> tuple[str, ...]:
        return self.lm.vocabulary[self.tree.first_word[0] : self.tree.end_word[0]]

    @cached_property
    def summed_probs(self) -> np.ndarray:
        """Running sums of the n-grams' own probabilities, for `log_mass`."""
        return np.concatenate([[0], self.lm.own_probs().cumsum()])

    def is_sound(self) -> bool:
        tree, n_nodes = self.tree, self.tree.symbol.size
        return (
            self.lm.is_sound()
            and n_nodes > 0
            and all(is_array(own, np.int32, n_nodes) for own in tree[1:4])
            and is_array(tree.first_child, np.int32, n_nodes + 1)
            and is_array(tree.is_entry, np.bool_, n_nodes)
            and lie_within(tree.first_child, 1, n_nodes)
            and lie_within(np.diff(tree.first_child), 0, len(self.symbols))
            and lie_within(tree.symbol, -1, len(self.symbols) - 1)
            and lie_within(np.append(tree.first_word, tree.end_word), 0, len(self.lm.vocabulary))
            and bool((tree.first_word + tree.is_entry <= tree.end_word).all())
            and len(set(self.symbols)) == len(self.symbols)
        )

    def node_of(self, prefix: str) -> int | None:
        tree, node = self.tree, 0
        for symbol in clusters(prefix):
            children = range(tree.first_child[node], tree.first_child[node + 1])
            if not (node := next((child for child in children if self.symbols[tree.symbol[child]] == symbol), 0)):
                return None
        return node


def open_lexicon(lm: NGram) -> Lexicon:
    """The n-gram's words, less its numbers and punctuation, which the character model predicts better."""
    return _lexicon(lm, filter(has_letter, lm.tokens), is_closed=False)


def closed_lexicon(entries: Sequence[str], lm: NGram | None = None) -> Lexicon:
    uniform = estimate([], order=0, vocabulary=entries)
    mixed = uniform if lm is None else interpolate([lm, uniform], [1 - UNIFORM_SHARE, UNIFORM_SHARE])
    return _lexicon(mixed, uniform.tokens, is_closed=True)


def _lexicon(lm: NGram, entries: Iterable[str], *, is_closed: bool) -> Lexicon:
    spellings = sorted(map(clusters, entries))
    symbols = {symbol: index for index, symbol in enumerate(dict.fromkeys(chain.from_iterable(spellings)))}
    text = np.fromiter(map(symbols.__getitem__, chain.from_iterable(spellings)), np.int32)
    tree = _grow_tree(text, np.fromiter(map(len, spellings), np.int64))
    order = dict.fromkeys(chain(map("".join, spellings), lm.tokens))
    return Lexicon(lm.reordered(list(order)), tuple(symbols), tree, is_closed)


def _grow_tree(text: np.ndarray, lengths: np.ndarray) -> PrefixTree:
    """Level by level, from sorted spellings that lie end to end."""
    words, starts = np.arange(len(lengths)), lengths.cumsum() - lengths
    nodes, n_nodes = np.zeros(len(words), np.int64), 1
    levels: list[tuple] = [([-1], [0], [0], [len(words)], [False])]
    for depth in range(lengths.max(initial=0)):
        words, nodes = words[lengths[words] > depth], nodes[lengths[words] > depth]
        symbol = text[starts[words] + depth]
        is_new = np.concatenate([[True], (nodes[1:] != nodes[:-1]) | (symbol[1:] != symbol[:-1])])
        first, last = words[is_new], words[np.roll(is_new, -1)]
        levels.append((nodes[is_new], symbol[is_new], first, last + 1, lengths[first] == depth + 1))
        nodes, n_nodes = n_nodes - 1 + is_new.cumsum(), n_nodes + len(first)
    parent, symbol, first, end, is_entry = (np.concatenate(own, dtype=np.int32) for own in zip(*levels, strict=True))
    first_child = np.searchsorted(parent, np.arange(n_nodes + 1)).astype(np.int32)
    return PrefixTree(first_child, symbol, first + len(RESERVED), end + len(RESERVED), is_entry.astype(bool))


@lean_kernel
def log_mass(lm: Automaton, summed_probs: np.ndarray, state: int, first_word: int, end_word: int) -> float:
    """The log probability that the word after this state is one of a range."""
    mass, log_backoff = 0.0, 0.0
    while state != ROOT:
        end = widened(lm.first_arc[state + 1])
        low = first_at_least(lm.token, widened(lm.first_arc[state]), end, first_word)
        if low < end and lm.token[low] < end_word:
            high = first_at_least(lm.token, low, min(end, low + end_word - first_word), end_word)
            mass += math.exp(log_backoff) * (summed_probs[high] - summed_probs[low])
        log_backoff, state = log_backoff + lm.log_backoff[state], lm.shorter[state]
    mass += math.exp(log_backoff) * (summed_probs[1 + end_word] - summed_probs[1 + first_word])
    return math.log(mass) if mass > 0 else -math.inf
