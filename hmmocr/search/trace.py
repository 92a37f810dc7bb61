"""What the beam search leaves behind, and the lattice that is cut from it."""

import math
from typing import NamedTuple

import numpy as np

from hmmocr.kernels import inlined, lean_kernel, widened
from hmmocr.lm.automaton import END_ID
from hmmocr.search.following import log_end
from hmmocr.search.grammar import UNLISTED, Grammar

NO_LINK = -1


class Trace(NamedTuple):
    """An exit is a path that left an HMM within the beam. A link is an exit's step into the next HMM.

    Exit 0 is the start of the line. The links that entered one HMM in one frame form a list.
    """

    key: np.ndarray
    """[exits, 4], as in `States`."""
    ending: np.ndarray
    """Whether the exit's shape joins the next."""
    end_frame: np.ndarray
    value: np.ndarray
    entered_by: np.ndarray
    """The head of the exit's list of links."""
    source: np.ndarray
    """For each link, its exit."""
    log_prob: np.ndarray
    next_link: np.ndarray

    @classmethod
    def empty(cls, room: int) -> "Trace":
        kinds = np.int32, np.int32, np.float64, np.int32, np.int32, np.float32, np.int32
        return cls(np.empty((room, 4), np.int32), *(np.empty(room, kind) for kind in kinds))


class Arcs(NamedTuple):
    """Between exits. Values are in the LM's units."""

    source: np.ndarray
    target: np.ndarray
    token: np.ndarray
    emission_value: np.ndarray
    log_prob: np.ndarray
    is_unlisted: np.ndarray

    @classmethod
    def empty(cls, room: int) -> "Arcs":
        kinds = np.int32, np.int32, np.int32, np.float64, np.float64, np.bool_
        return cls(*(np.empty(room, kind) for kind in kinds))


@lean_kernel
def cut_arcs(
    trace: Trace, grammar: Grammar, margin_from: np.ndarray, bonus: float, beam: float, onward: np.ndarray, out: Arcs
) -> tuple[int, float]:
    """List, from the last to the first, the arcs of the whole paths that lie within the beam of the best.

    Any exit may end the line, with the margin's HMM on the frames left, which is worth `margin_from[frame]`.
    `onward` has a place for each exit, and the line's end is the exit after the last. Returns the number of arcs,
    which may be more than fit, and the best path's value.
    """
    n_exits, n_arcs, best = len(onward), 0, -math.inf
    for exit in range(n_exits - 1, 0, -1):
        onward[exit] = margin_from[trace.end_frame[exit]] + bonus
        if trace.value[exit] + onward[exit] > best - beam:
            key = trace.key[exit]
            onward[exit] += log_end(grammar, widened(key[1]), widened(key[2]), widened(key[3]))
            best = max(best, trace.value[exit] + onward[exit])
    onward[0] = -math.inf
    for exit in range(n_exits - 1, 0, -1):
        if trace.value[exit] + onward[exit] > best - beam:
            margin = margin_from[trace.end_frame[exit]]
            n_arcs = _add(out, n_arcs, exit, n_exits, END_ID, margin, onward[exit] - margin - bonus, False)
    for exit in range(n_exits - 1, 0, -1):
        if not trace.value[exit] + onward[exit] > best - beam:
            continue
        entered, link = -math.inf, trace.entered_by[exit]
        while link != NO_LINK:
            entered, link = max(entered, trace.value[trace.source[link]] + trace.log_prob[link]), trace.next_link[link]
        emitted, link = trace.value[exit] - entered - bonus, trace.entered_by[exit]
        while link != NO_LINK:
            source, log_prob = trace.source[link], np.float64(trace.log_prob[link])
            through = log_prob + bonus + emitted + onward[exit]
            if trace.value[source] + through > best - beam:
                onward[source] = max(onward[source], through)
                is_unlisted = trace.key[exit, 3] == UNLISTED
                n_arcs = _add(
                    out, n_arcs, widened(source), exit, widened(trace.key[exit, 0]), emitted, log_prob, is_unlisted
                )
            link = trace.next_link[link]
    return n_arcs, best


@inlined
def _add(
    out: Arcs, at: int, source: int, target: int, token: int, emitted: float, log_prob: float, is_unlisted: bool
) -> int:
    if at < len(out.source):
        out.source[at], out.target[at], out.token[at] = source, target, token
        out.emission_value[at], out.log_prob[at], out.is_unlisted[at] = emitted, log_prob, is_unlisted
    return at + 1
