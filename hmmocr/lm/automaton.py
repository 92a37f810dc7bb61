"""An n-gram model as a back-off automaton in sorted arrays, and the kernels that walk it."""

from typing import NamedTuple

import numpy as np

from hmmocr.kernels import inlined, lean_kernel, widened

START_ID, END_ID, UNKNOWN_ID = range(3)
ROOT = 0


class Automaton(NamedTuple):
    """Node 0 is the empty history. Any other node is an n-gram: both a history, and the arc from its prefix.

    Nodes are sorted by prefix and then by token, so node 1 + t is the unigram of token t.
    """

    first_arc: np.ndarray
    """[n_nodes + 1]. The n-grams that extend node h are the nodes `first_arc[h]:first_arc[h + 1]`."""
    token: np.ndarray
    log_prob: np.ndarray
    log_backoff: np.ndarray
    shorter: np.ndarray
    """The history to back off to: the longest suffix that is a node."""
    next_state: np.ndarray
    """The history after the arc: its longest suffix that bears on what follows."""


@inlined
def first_at_least(values: np.ndarray, low: int, high: int, wanted: int) -> int:
    """Binary search in `values[low:high]`."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[np.uint64(middle)] < wanted else (low, middle)
    return low


@inlined
def find_arc(lm: Automaton, state: int, token: int) -> tuple[float, int]:
    """The longest n-gram of this token after this state, and the log weight of backing off to it."""
    log_backoff = 0.0
    while state != ROOT:
        end = lm.first_arc[state + 1]
        arc = first_at_least(lm.token, widened(lm.first_arc[state]), widened(end), token)
        if arc < end and lm.token[arc] == token:
            return log_backoff, arc
        log_backoff, state = log_backoff + lm.log_backoff[state], lm.shorter[state]
    return log_backoff, 1 + token


@lean_kernel
def step(lm: Automaton, state: int, token: int) -> tuple[float, int]:
    """The log probability of a token after a state, and the next state."""
    log_backoff, arc = find_arc(lm, widened(state), widened(token))
    return log_backoff + lm.log_prob[arc], widened(lm.next_state[arc])


@lean_kernel
def link(lm: Automaton, prefix: np.ndarray) -> None:
    """Fill `shorter` and `next_state`."""
    for node in range(len(prefix)):
        lm.shorter[node], lm.next_state[node] = ROOT, node
        if prefix[node] > ROOT:
            _, lm.shorter[node] = find_arc(lm, widened(lm.shorter[prefix[node]]), widened(lm.token[node]))
            if lm.first_arc[node] == lm.first_arc[node + 1] and lm.log_backoff[node] == 0:
                lm.next_state[node] = lm.next_state[lm.shorter[node]]


@lean_kernel
def step_each(lm: Automaton, states: np.ndarray, tokens: np.ndarray, log_probs: np.ndarray) -> None:
    """Move each of `states` on by its token, in place."""
    for index in range(len(states)):
        log_probs[index], states[index] = step(lm, states[index], tokens[index])


@lean_kernel
def walk(lm: Automaton, state: int, tokens: np.ndarray, log_probs: np.ndarray) -> int:
    """Score a running text, and return the last state. A line starts afresh after each `</s>`."""
    for index in range(len(tokens)):
        log_probs[index], state = step(lm, state, tokens[index])
        if tokens[index] == END_ID:
            state = 1 + START_ID
    return state
