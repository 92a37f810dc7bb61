"""The kernels that walk a `Grammar`: the steps from a state, and the price of ending in it."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hmmocr.kernels import inlined, widened
from hmmocr.lm.automaton import END_ID, ROOT, UNKNOWN_ID, step
from hmmocr.lm.lexicon import log_mass
from hmmocr.lm.rows import BLOCK, Rows, above, row_of
from hmmocr.search.grammar import AFTER, AFTER_UNLISTED, BETWEEN, BROKEN, LOG_CUT_SHARE, NONE, UNLISTED, Grammar, States

LOG_UNLISTED_FORM = -3.0  # for a capital or a digit that a closed lexicon does not list
FEW_ARCS = 4  # so many are tested sooner than a row is filled
MEMO_SIZE = 4096  # a power of two


class Memo(NamedTuple):
    """What one search remembers between its calls of `follow`."""

    rows: Rows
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
            Rows.empty(n_tokens),
            np.full(n_tokens, -1, np.int32),
            mass_key,
            log_masses,
            step_key,
            log_probs,
            np.empty(MEMO_SIZE, np.int32),
        )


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
        n_out = _by_characters(grammar, characters, words, node, gain, best_gain, floor, memo, caller, out)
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
    memo: Memo,
    caller: int,
    out: States,
) -> int:
    """Long histories have few arcs, and seldom come again. Short ones have many, and are worth a row in the cache."""
    lm, rows, n_out, log_backoff = grammar.characters, memo.rows, 0, 0.0
    while characters != ROOT and lm.first_arc[characters + 1] - lm.first_arc[characters] <= FEW_ARCS:
        for arc in range(np.uint64(lm.first_arc[characters]), np.uint64(lm.first_arc[characters + 1])):
            token, log_prob = np.uint64(lm.token[arc]), log_backoff + lm.log_prob[arc]
            room = log_prob + gain[token] - floor
            if room > 0 and memo.seen_by[token] != caller:
                n_out = _add_token(grammar, widened(token), lm.next_state[arc], words, node, log_prob, room, out, n_out)
            memo.seen_by[token] = caller  # a longer history has spoken for this token
        log_backoff, characters = log_backoff + lm.log_backoff[characters], widened(lm.shorter[characters])
        if not log_backoff + best_gain > floor:
            return n_out
    row = row_of(lm, rows, characters)
    for block in range(np.uint64(0), np.uint64(len(gain)), np.uint64(BLOCK)):
        bits = above(rows, row, block, gain, np.float32(floor - log_backoff))
        while bits:
            token, bits = block + np.uint64(trailing_zeros(bits)), np.uint32(bits & (bits - np.uint32(1)))
            if memo.seen_by[token] != caller:
                log_prob, following = log_backoff + rows.log_prob[row, token], rows.next_state[row, token]
                room = log_prob + gain[token] - floor
                n_out = _add_token(grammar, widened(token), following, words, node, log_prob, room, out, n_out)
    return n_out


@inlined
def _add_token(
    grammar: Grammar,
    token: int,
    characters: int,
    words: int,
    node: int,
    log_prob: float,
    room: float,
    out: States,
    n_out: int,
) -> int:
    """`room` is how much more the step may cost."""
    if not grammar.is_letter[token]:
        return _add_mark(grammar, token, characters, words, node, log_prob, out, n_out)
    log_letter = 0.0 if node == UNLISTED else grammar.log_unlisted
    if grammar.is_closed or not log_letter + room > 0:
        return n_out
    return _add(out, n_out, token, characters, AFTER_UNLISTED, UNLISTED, log_letter + log_prob)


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
    for place in range(np.uint64(tree.first_child[node]), np.uint64(tree.first_child[node + 1])):
        child, token = widened(place), grammar.token_of_node[place]
        if token == NONE:
            continue
        capital = grammar.capital[np.uint32(token)] if node == BETWEEN else NONE
        best_gain = max(gain[np.uint32(token)], gain[np.uint32(token if capital == NONE else capital)])
        if best_gain <= floor:
            continue
        if log_here == math.inf:
            log_here = _remembered_mass(grammar, memo, words, node)
            if node == BETWEEN:
                log_here -= grammar.log_listed + math.log(grammar.letter_prob[characters])
        log_prob = _remembered_mass(grammar, memo, words, child) - log_here
        if log_prob + best_gain > floor:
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
        if (is_entry or grammar.is_hyphen[np.uint32(mark)]) and gain[np.uint32(mark)] > floor:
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
    at = np.uint64(n_out)
    out.key[at, 0], out.key[at, 1], out.key[at, 2], out.key[at, 3] = token, characters, words, node
    out.log_prob[at] = log_prob
    return n_out + 1
