"""Which tokens may follow a path, and at what price: the automaton that the beam search expands.

The character n-gram predicts spaces, digits and punctuation, and where a word begins. A word is then either
*listed*, and spelled through the lexicon's tree at the price that the word n-gram asks, or *unlisted*. An open
lexicon hands unlisted words to the character n-gram. A closed one hands them to its threshold model, in which
any letter follows any other at one price.
"""

import math
from typing import NamedTuple

import numpy as np

from hmmocr.lm.automaton import ROOT, START_ID, UNKNOWN_ID, Automaton
from hmmocr.lm.lexicon import Lexicon, PrefixTree, closed_lexicon
from hmmocr.lm.ngram import RESERVED, NGram
from hmmocr.text.tokens import SPACE, tokenize
from hmmocr.text.words import HYPHENS, broken_word, has_letter, split_words

# Where a path stands, if not at a node of the tree.
BETWEEN = 0  # before a word: the tree's root
UNLISTED = -1
AFTER = -2  # in the marks after a closed lexicon's entry, where only a space leads to the next
BROKEN = -3  # after the hyphen that ends a line in the middle of an entry

AFTER_UNLISTED = 1 + UNKNOWN_ID  # the word state
NONE = -1
LOG_CUT_SHARE = math.log(0.03)  # of the spaces, since a line may begin or end where an LM's sentence does not
LOG_ADDITION = -4.0  # in the image of a word, for all that goes beyond one entry
LOG_NO_ENTRY = -1e4
WORD_TO_LINE_FRAMES = (50, 120)  # a short image is likely a word cut out of its line


class Grammar(NamedTuple):
    characters: Automaton
    words: Automaton
    summed_probs: np.ndarray
    tree: PrefixTree
    token_of_node: np.ndarray
    letter_prob: np.ndarray
    """For each character state: that a letter is next."""
    is_letter: np.ndarray
    """With no lexicon, no token counts as one."""
    is_hyphen: np.ndarray
    capital: np.ndarray
    word_of_mark: np.ndarray
    """What a token that is no letter adds to the word history, or `NONE`."""
    letters: np.ndarray
    marks: np.ndarray
    space: int
    is_closed: bool
    log_listed: float
    log_unlisted: float
    log_threshold: float
    """The threshold model's price of a letter."""
    log_addition: float = 0.0
    """The price of each capital, mark or space that is no part of an entry."""
    log_no_entry: float = 0.0
    """The price of ending outside an entry."""

    def for_frames(self, n_frames: int) -> "Grammar":
        """With a closed lexicon, the image of a word likely shows one entry and nothing else."""
        return self._replace(log_addition=LOG_ADDITION * _word_likeness(n_frames)) if self.is_closed else self

    def for_one_entry(self) -> "Grammar":
        """Only an image too short for every entry may be left empty."""
        return self._replace(log_addition=-math.inf, log_unlisted=-math.inf, log_no_entry=LOG_NO_ENTRY)


class States(NamedTuple):
    """A list of states, each with the price of the step to it."""

    key: np.ndarray
    """[n, 4]: the last token, the character state, the word state and the tree's node."""
    log_prob: np.ndarray

    @classmethod
    def empty(cls, size: int) -> "States":
        return cls(np.empty((size, 4), np.int32), np.empty(size, np.float32))


def make_grammar(lm: NGram, lexicon: Lexicon | None = None, unlisted_share: float = 1.0) -> Grammar:
    is_letter = np.array([False] * len(RESERVED) + [lexicon is not None and has_letter(own) for own in lm.tokens])
    letter_prob = np.empty(0, np.float32) if lexicon is None else _letter_probs(lm, is_letter)
    lexicon = lexicon or closed_lexicon([])
    letters, marks = (np.flatnonzero(kind).astype(np.int32) for kind in (is_letter, ~is_letter))

    def numbers(ids: dict[str, int], tokens: list[str] | tuple[str, ...]) -> np.ndarray:
        return np.array([ids.get(token, NONE) for token in tokens], np.int32)

    word_of_mark = numbers(lexicon.lm.ids, lm.vocabulary)
    word_of_mark[[token.isdigit() for token in lm.vocabulary]] = UNKNOWN_ID
    return Grammar(
        characters=lm.automaton,
        words=lexicon.lm.automaton,
        summed_probs=lexicon.summed_probs,
        tree=lexicon.tree,
        token_of_node=numbers(lm.ids, (*lexicon.symbols, ""))[lexicon.tree.symbol],
        letter_prob=letter_prob,
        is_letter=is_letter,
        is_hyphen=np.array([token in HYPHENS for token in lm.vocabulary]),
        capital=numbers(lm.ids, [own.title() if own.islower() else "" for own in lm.vocabulary]),
        word_of_mark=word_of_mark,
        letters=letters,
        marks=marks[len(RESERVED) :],
        space=lm.ids.get(SPACE, NONE),
        is_closed=lexicon.is_closed and bool(lexicon.symbols),
        log_listed=math.log1p(-unlisted_share) if unlisted_share < 1 else -math.inf,
        log_unlisted=math.log(unlisted_share) if unlisted_share else -math.inf,
        log_threshold=-math.log(len(letters) or 1),
    )


def _letter_probs(lm: NGram, is_letter: np.ndarray) -> np.ndarray:
    probs = np.bincount(lm.prefix[1:], (lm.own_probs() * is_letter[lm.token])[1:], len(lm.token))
    for level in lm.levels:
        probs[level] += np.exp(lm.log_backoff[level]) * probs[lm.automaton.shorter[level]]
    return probs.clip(1e-5, 1 - 1e-5).astype(np.float32)


def _word_likeness(n_frames: int) -> float:
    return float(np.interp(n_frames, WORD_TO_LINE_FRAMES, [1, 0]))


def start_states(lm: NGram, lexicon: Lexicon | None, n_frames: int, line_before: str = "") -> States:
    """Where a line may begin. If the line before it broke a word, that includes the middle of the word."""
    starts = [(1 + START_ID, 1 + START_ID if lexicon else ROOT, BETWEEN, 0.0)]
    if SPACE in lm.ids:
        starts.append((1 + lm.ids[SPACE], ROOT, BETWEEN, LOG_CUT_SHARE * (1 - _word_likeness(n_frames))))
    if lexicon is not None and (half := broken_word(line_before)):
        characters = lm.state_after(tokenize(line_before)[:-1])
        if not lexicon.is_closed:
            starts.append((characters, AFTER_UNLISTED, UNLISTED, -1.0))
        for node in filter(None, map(lexicon.node_of, dict.fromkeys([half, half[0].lower() + half[1:]]))):
            starts.append((characters, lexicon.lm.state_after(split_words(line_before)[:-2]), node, 0.0))
    keys = [(START_ID, *start[:3]) for start in starts]
    return States(np.array(keys, np.int32), np.array([start[3] for start in starts], np.float32))
