"""Which tokens may follow a path, and at what price: the automaton that the beam search expands.

The character n-gram predicts spaces, digits and punctuation, and where a word begins. A word is then either
*listed*, and spelled through the lexicon's tree at the price that the word n-gram asks, or *unlisted*. An open
lexicon hands unlisted words to the character n-gram. A closed one hands them to its threshold model, in which
any letter follows any other at one price.
"""

import math
from typing import NamedTuple

import numpy as np

from hmmocr.kernels import inlined, widened
from hmmocr.lm.automaton import END_ID, ROOT, START_ID, UNKNOWN_ID, Automaton, step
from hmmocr.lm.lexicon import Lexicon, PrefixTree, closed_lexicon, log_mass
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
LOG_UNLISTED_FORM = -3.0  # for a capital or a digit that a closed lexicon does not list
LOG_ADDITION = -4.0  # in the image of a word, for all that goes beyond one entry
LOG_NO_ENTRY = -1e4
WORD_TO_LINE_FRAMES = (50, 120)  # a short image is likely a word cut out of its line
MEMO_SIZE = 4096  # a power of two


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


class Memo(NamedTuple):
    """What one search remembers between its calls of `follow`."""

    seen_by: np.ndarray
    """For each token: the last caller that had an arc for it."""
    mass_key: np.ndarray
    log_mass: np.ndarray
    """A cache, by word state and node."""
    step_key: np.ndarray
    step_log_prob: np.ndarray
    step_state: np.ndarray
    """A cache, by character state and token."""

    @classmethod
    def empty(cls, n_tokens: int) -> "Memo":
        (mass_key, step_key), (log_masses, log_probs) = (
            np.full((2, MEMO_SIZE), -1),
            np.empty((2, MEMO_SIZE), np.float32),
        )
        return cls(
            np.full(n_tokens, -1, np.int32), mass_key, log_masses, step_key, log_probs, np.empty(MEMO_SIZE, np.int32)
        )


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


@inlined
def follow(
    grammar: Grammar,
    key: np.ndarray,
    gain: np.ndarray,
    best_gain: float,
    floor: float,
    memo: Memo,
    caller: int,
    out: States,
) -> int:
    """List the steps from a state whose log probability plus their token's `gain` exceeds `floor`.

    No two calls that share a `memo` have the same `caller`.
    """
    characters, words, node = widened(key[1]), widened(key[2]), widened(key[3])
    n_out = 0
    if node > BETWEEN:
        n_out = _leave_tree(grammar, memo, characters, words, node, gain, floor, out)
    elif node != BROKEN:
        n_out = _by_characters(grammar, characters, words, node, gain, best_gain, floor, memo.seen_by, caller, out)
    if node >= BETWEEN and grammar.log_listed > -math.inf:
        n_out = _down_tree(grammar, memo, characters, words, node, gain, floor, out, n_out)
    if grammar.is_closed and node != BROKEN and grammar.log_threshold + best_gain > floor:
        n_out = _by_threshold(grammar, node, gain, floor, out, n_out)
    return n_out


@inlined
def log_end(grammar: Grammar, characters: int, words: int, node: int) -> float:
    """The log probability that the line ends in this state."""
    log_prob, _ = step(grammar.characters, characters, END_ID)
    if grammar.space != NONE:
        log_prob = max(log_prob, LOG_CUT_SHARE + step(grammar.characters, characters, grammar.space)[0])
    if node <= BETWEEN:
        return log_prob + grammar.log_no_entry
    return log_prob + _end_entry(grammar, characters, words, node)[0] if grammar.tree.is_entry[node] else -math.inf


@inlined
def _by_characters(
    grammar: Grammar,
    characters: int,
    words: int,
    node: int,
    gain: np.ndarray,
    best_gain: float,
    floor: float,
    seen_by: np.ndarray,
    caller: int,
    out: States,
) -> int:
    lm, n_out, log_backoff = grammar.characters, 0, 0.0
    log_letter = 0.0 if node == UNLISTED else grammar.log_unlisted
    while log_backoff + best_gain > floor:
        for arc in range(np.uint64(lm.first_arc[characters]), np.uint64(lm.first_arc[characters + 1])):
            token, log_prob = np.uint64(lm.token[arc]), log_backoff + lm.log_prob[arc]
            if log_prob + gain[token] > floor and seen_by[token] != caller:
                if not grammar.is_letter[token]:
                    n_out = _add_mark(grammar, widened(token), lm.next_state[arc], words, node, log_prob, out, n_out)
                elif not grammar.is_closed and log_letter + log_prob + gain[token] > floor:
                    n_out = _add(
                        out, n_out, widened(token), lm.next_state[arc], AFTER_UNLISTED, UNLISTED, log_letter + log_prob
                    )
            seen_by[token] = caller  # a longer history has spoken for this token
        if characters == ROOT:
            break
        log_backoff, characters = log_backoff + lm.log_backoff[characters], widened(lm.shorter[characters])
    return n_out


@inlined
def _by_threshold(grammar: Grammar, node: int, gain: np.ndarray, floor: float, out: States, n_out: int) -> int:
    """A path may leave the tree at any letter. From a word's start, it would not stay in the beam until it won."""
    log_prob = grammar.log_threshold + (0.0 if node == UNLISTED else grammar.log_unlisted)
    for letter in grammar.letters:
        if log_prob + gain[letter] > floor:
            n_out = _add(out, n_out, letter, 1 + letter, AFTER_UNLISTED, UNLISTED, log_prob)
    return n_out


@inlined
def _down_tree(
    grammar: Grammar,
    memo: Memo,
    characters: int,
    words: int,
    node: int,
    gain: np.ndarray,
    floor: float,
    out: States,
    n_out: int,
) -> int:
    tree, log_here = grammar.tree, math.inf
    for child in range(tree.first_child[node], tree.first_child[node + 1]):
        token = grammar.token_of_node[child]
        capital = grammar.capital[token] if node == BETWEEN and token != NONE else NONE
        if token == NONE or (gain[token] <= floor and (capital == NONE or gain[capital] <= floor)):
            continue
        if log_here == math.inf:
            log_here = _remembered_mass(grammar, memo, words, node)
            if node == BETWEEN:
                log_here -= grammar.log_listed + math.log(grammar.letter_prob[characters])
        log_prob = _remembered_mass(grammar, memo, words, child) - log_here
        if log_prob + max(gain[token], gain[token if capital == NONE else capital]) > floor:
            log_small, following = _remembered_step(grammar, memo, characters, token)
            if log_prob + gain[token] > floor:
                n_out = _add(out, n_out, token, following, words, child, log_prob)
            if capital != NONE and log_prob + gain[capital] > floor:  # the characters know where capitals are usual
                log_capital, following = _remembered_step(grammar, memo, characters, capital)
                log_prob += LOG_UNLISTED_FORM * grammar.is_closed + grammar.log_addition
                log_prob -= math.log1p(math.exp(log_small - log_capital))
                if log_prob + gain[capital] > floor:
                    n_out = _add(out, n_out, capital, following, words, child, log_prob)
    return n_out


@inlined
def _leave_tree(
    grammar: Grammar, memo: Memo, characters: int, words: int, node: int, gain: np.ndarray, floor: float, out: States
) -> int:
    n_out, is_entry, log_entry, after_entry = 0, grammar.tree.is_entry[node], math.inf, words
    for mark in grammar.marks:
        if gain[mark] > floor and (is_entry or grammar.is_hyphen[mark]):
            log_prob, following = _remembered_step(grammar, memo, characters, mark)
            if grammar.is_hyphen[mark] and log_prob + gain[mark] > floor:
                n_out = _add(out, n_out, mark, following, ROOT, BROKEN, log_prob + grammar.log_addition)
            if is_entry:
                if log_entry == math.inf:
                    log_entry, after_entry = _end_entry(grammar, characters, words, node)
                if log_entry + log_prob + gain[mark] > floor:
                    n_out = _add_mark(
                        grammar, widened(mark), following, after_entry, node, log_entry + log_prob, out, n_out
                    )
    return n_out


@inlined
def _end_entry(grammar: Grammar, characters: int, words: int, node: int) -> tuple[float, int]:
    """What ending the word here adds to the price of the mark that follows, and the next word state."""
    log_prob, following = step(grammar.words, words, grammar.tree.first_word[node])
    return log_prob - _log_mass(grammar, words, node) - math.log1p(-grammar.letter_prob[characters]), following


@inlined
def _remembered_mass(grammar: Grammar, memo: Memo, words: int, node: int) -> float:
    key, place = words << 32 | node, np.uint64((node + 977 * words) & (MEMO_SIZE - 1))
    if memo.mass_key[place] != key:
        memo.mass_key[place], memo.log_mass[place] = key, _log_mass(grammar, words, node)
    return memo.log_mass[place]


@inlined
def _remembered_step(grammar: Grammar, memo: Memo, characters: int, token: int) -> tuple[float, int]:
    key, place = characters << 32 | token, np.uint64((token + 61 * characters) & (MEMO_SIZE - 1))
    if memo.step_key[place] != key:
        memo.step_key[place] = key
        memo.step_log_prob[place], memo.step_state[place] = step(grammar.characters, characters, token)
    return memo.step_log_prob[place], memo.step_state[place]


@inlined
def _log_mass(grammar: Grammar, words: int, node: int) -> float:
    first, end = widened(grammar.tree.first_word[node]), widened(grammar.tree.end_word[node])
    return log_mass(grammar.words, grammar.summed_probs, words, first, end)


@inlined
def _add_mark(
    grammar: Grammar, mark: int, characters: int, words: int, node: int, log_prob: float, out: States, n_out: int
) -> int:
    if grammar.word_of_mark[mark] != NONE and grammar.log_listed > -math.inf:
        _, words = step(grammar.words, words, grammar.word_of_mark[mark])
    if grammar.is_closed and grammar.word_of_mark[mark] == UNKNOWN_ID:
        log_prob += LOG_UNLISTED_FORM
    is_after = grammar.is_closed and node != BETWEEN and mark != grammar.space
    return _add(out, n_out, mark, characters, words, AFTER if is_after else BETWEEN, log_prob + grammar.log_addition)


@inlined
def _add(out: States, n_out: int, token: int, characters: int, words: int, node: int, log_prob: float) -> int:
    out.key[n_out, 0], out.key[n_out, 1], out.key[n_out, 2], out.key[n_out, 3] = token, characters, words, node
    out.log_prob[n_out] = log_prob
    return n_out + 1
