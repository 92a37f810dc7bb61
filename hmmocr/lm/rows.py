"""A cache of all that may follow a state of an automaton, with the back-off done."""

from typing import NamedTuple

import numpy as np

from hmmocr.kernels import inlined, widened
from hmmocr.lm.automaton import ROOT, Automaton

MOST_ROWS, MOST_CELLS = 256, 1 << 16  # powers of two
BLOCK = 32  # so many tokens are tested at once


class Rows(NamedTuple):
    """A state has one place, which it shares with others."""

    state: np.ndarray
    log_prob: np.ndarray
    """[place, token], in whole blocks, as is `next_state`."""
    next_state: np.ndarray

    @classmethod
    def empty(cls, n_tokens: int) -> "Rows":
        shape = int(np.clip(MOST_CELLS >> n_tokens.bit_length(), 16, MOST_ROWS)), in_blocks(n_tokens)
        return cls(np.full(shape[0], -1, np.int32), np.empty(shape, np.float32), np.empty(shape, np.int32))


def in_blocks(n_tokens: int) -> int:
    return -(-n_tokens // BLOCK) * BLOCK


@inlined
def above(rows: Rows, place: np.uint64, block: int, gain: np.ndarray, floor: np.float32) -> np.uint32:
    """A bit for each token from `block` on whose log probability plus its gain exceeds `floor`."""
    bits = np.uint32(0)
    for bit in range(np.uint64(BLOCK)):
        bits |= np.uint32(np.uint32(rows.log_prob[place, block + bit] + gain[block + bit] > floor) << np.uint32(bit))
    return bits


@inlined
def row_of(lm: Automaton, rows: Rows, state: int) -> np.uint64:
    """The place of this state's row, until the next call. Its values do not depend on what was cached."""
    while rows.state[_place(rows, state)] != state:
        missing = state
        while missing != ROOT and rows.state[_place(rows, widened(lm.shorter[missing]))] != lm.shorter[missing]:
            missing = widened(lm.shorter[missing])
        _fill(lm, rows, missing)
    return _place(rows, state)


@inlined
def _place(rows: Rows, state: int) -> np.uint64:
    return np.uint64((state * 40503 >> 8) & (len(rows.state) - 1))


@inlined
def _fill(lm: Automaton, rows: Rows, state: int) -> None:
    place = _place(rows, state)
    if state == ROOT:
        rows.log_prob[place] = -np.inf
    else:
        shorter, log_backoff = _place(rows, widened(lm.shorter[state])), lm.log_backoff[state]
        for token in range(np.uint64(rows.log_prob.shape[1])):
            rows.log_prob[place, token] = rows.log_prob[shorter, token] + log_backoff
        for token in range(np.uint64(rows.log_prob.shape[1])):
            rows.next_state[place, token] = rows.next_state[shorter, token]
    for arc in range(np.uint64(lm.first_arc[state]), np.uint64(lm.first_arc[state + 1])):
        own = np.uint64(lm.token[arc])
        rows.log_prob[place, own], rows.next_state[place, own] = lm.log_prob[arc], lm.next_state[arc]
    rows.state[place] = state
