"""The beam search: character HMMs expanded on demand along a `Grammar`, with one instance for each live state.

A path's value is `HMM log likelihood / lm_weight + LM log probability + bonus * tokens`, so beams are in the LM's
units and mean the same for every kind of emission model.
"""

import math
import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmocr.kernels import inlined, lean_kernel
from hmmocr.lattice import Arcs as LatticeArcs
from hmmocr.lattice import Lattice
from hmmocr.lm.automaton import END_ID, START_ID
from hmmocr.lm.rows import in_blocks
from hmmocr.search.following import Memo, follow
from hmmocr.search.grammar import Grammar, States
from hmmocr.search.pool import LOST, Pool, advance, larger, prune, slot_of
from hmmocr.search.shapes import FREE, NO_SHAPE, Shapes
from hmmocr.search.trace import Arcs, Trace, cut_arcs

USUAL_ROOM = 300_000  # enough for an illegible line; memory that is not touched costs nothing
WIDENINGS = (1, 1.6, 2.5)
CLOSED_BEAM = 1.8  # times that of characters, since no other spelling can make up for a lost entry
OPEN_BEAM = 0.9  # likewise; most words have two spellings in the search, of which one is enough
LEAST_OPEN_BEAM = 9.0  # a word n-gram asks much of a word's price at its first letters
GAP_BEAM = 0.4  # among the paths at one gap between open words, since each would search the next word anew
LOST_BEYOND = 25.0  # so far under the best path that cannot end, the best that can has lost its way


@dataclass(frozen=True)
class SearchWeights:
    lm_weight: float
    bonus: float
    """Added for each token, in the LM's units."""
    beam: float
    unlisted_share: float = 1.0
    """Of the words: those that the lexicon does not spell. At 1, the search uses characters only."""
    max_instances: int = 1000
    one_entry: bool = False
    """Whether an image shows one entry of the closed lexicon and nothing else."""


class _Scratch(NamedTuple):
    emitted: np.ndarray  # [HMM states]: the frame's weighted scores
    shape_gain: np.ndarray  # what entering each shape adds in this frame, but for the LM
    gain: np.ndarray  # the best of each token's
    memo: Memo
    steps: States


class _Usual(threading.local):
    """Each thread keeps one trace, since fresh memory would be faulted in for every line."""

    def __init__(self) -> None:
        self.trace = Trace.empty(USUAL_ROOM)


_usual = _Usual()


class _Limits(NamedTuple):
    scale: float
    bonus: float
    beam: float
    gap_beam: float
    max_instances: int


def beam_search(
    scores: np.ndarray,
    hmms: Shapes,
    grammar: Grammar,
    starts: States,
    weights: SearchWeights,
    vocabulary: tuple[str, ...],
) -> Lattice | None:
    """The lines from `<s>` to `</s>` that lie within the beam, or None if `scores[frame, state]` holds none.

    If every path that could end is lost on the way, the search runs again with a wider beam.
    """
    if scores.shape[1] != len(hmms.log_moves):
        raise ValueError(f"There are {len(hmms.log_moves)} states, but scores of shape {scores.shape}.")
    scores, scale = np.ascontiguousarray(scores, np.float32), 1 / weights.lm_weight
    hmms = hmms._replace(log_moves=hmms.log_moves * np.float32(scale))
    stay, leave, _ = hmms.log_moves[hmms.first[END_ID]]
    margin = scores[::-1, hmms.first[END_ID]].astype(np.float64) * scale + stay
    margin_from = np.append(margin.cumsum()[::-1] + (leave - stay), -np.inf)
    for widening in WIDENINGS:
        limits = _Limits(scale, float(weights.bonus), *_beams(grammar, weights.beam * widening), weights.max_instances)
        trace, n_exits, n_links, unended = _trace(scores, hmms, grammar, starts, limits)
        n_arcs, room = n_exits + n_links, 0
        while n_arcs > room:
            arcs, room = Arcs.empty(n_arcs), n_arcs
            n_arcs, best = cut_arcs(trace, grammar, margin_from, limits.bonus, limits.beam, np.empty(n_exits), arcs)
        if best > unended - LOST_BEYOND:
            break
    if not n_arcs:
        return None
    source, target, token, emitted, log_prob, is_unlisted = (column[:n_arcs][::-1] for column in arcs)
    found = LatticeArcs(source, target, token, emitted / scale, log_prob, is_unlisted)
    frames = np.append(trace.end_frame[:n_exits], len(scores))
    return Lattice.of(found, frames, vocabulary, weights.lm_weight, weights.bonus)


def _beams(grammar: Grammar, beam: float) -> tuple[float, float]:
    """For all paths, and for those at a gap."""
    if grammar.is_closed:
        return CLOSED_BEAM * beam, math.inf
    if grammar.log_listed > -math.inf:
        return max(OPEN_BEAM * beam, LEAST_OPEN_BEAM), GAP_BEAM * beam
    return float(beam), math.inf


def _trace(
    scores: np.ndarray, hmms: Shapes, grammar: Grammar, starts: States, limits: _Limits
) -> tuple[Trace, int, int, float]:
    n_tokens, n_slots = hmms.following.shape[1], 4 * limits.max_instances + len(starts.key)
    room = max(USUAL_ROOM, 128 * len(scores) + 2 * n_slots)
    while True:
        trace = _usual.trace if room == USUAL_ROOM else Trace.empty(room)
        pool = Pool.empty(n_slots, int(hmms.length.max()))
        emitted, shape_gain, gain = (
            np.full(size, LOST) for size in (scores.shape[1], len(hmms.first), in_blocks(n_tokens))
        )
        scratch = _Scratch(emitted, shape_gain, gain, Memo.empty(n_tokens), States.empty(4 * n_tokens))
        n_exits, n_links, best = _search(scores, hmms, grammar, starts, limits, pool, trace, scratch)
        if n_exits:
            return trace, n_exits, n_links, best
        room *= 4


@lean_kernel
def _search(
    scores: np.ndarray,
    hmms: Shapes,
    grammar: Grammar,
    starts: States,
    limits: _Limits,
    pool: Pool,
    trace: Trace,
    scratch: _Scratch,
) -> tuple[int, int, float]:
    """Fill `trace`. Returns its exits (0 if room ran out) and links, and the last frame's best value.

    Values in the pool are relative to the frame before's best, so that float32 serves on any length of line.
    """
    emitted, shape_gain, gain, memo, steps = scratch
    scale, bonus, width = np.float32(limits.scale), np.float32(limits.bonus), limits.beam
    trace.end_frame[0], trace.value[0], trace.ending[0] = 0, 0, FREE
    n_live, n_exits, n_links, n_expanded, offset, best = 0, 1, 0, 0, 0.0, np.float32(0)
    for frame in range(len(scores)):
        for column in range(len(emitted)):
            emitted[column] = scores[frame, column] * scale
        best = advance(pool, n_live, hmms, emitted, best)
        best_gain = _fill_gains(hmms, emitted, bonus, frame == 0, shape_gain, gain)
        best_gap = -math.inf
        for exit in range(n_expanded, n_exits if limits.gap_beam < math.inf else 0):
            if trace.key[exit, 0] == grammar.space:
                best_gap = max(best_gap, trace.value[exit])
        for exit in range(n_expanded, n_exits):
            value, listed, n_steps = np.float32(trace.value[exit] - offset), starts, len(starts.key)
            if exit:
                listed, floor = steps, float(best - width - value)
                is_gap = trace.key[exit, 0] == grammar.space
                if not best_gain > floor or (is_gap and trace.value[exit] < best_gap - limits.gap_beam):
                    continue
                n_steps = follow(grammar, trace.key[exit], gain, float(best_gain), floor, memo, exit, steps)
            if n_links + 2 * n_steps > len(trace.source):
                return 0, 0, 0.0
            for index in range(np.uint64(n_steps)):
                for choice in range(2):
                    shape = hmms.following[np.uint32(trace.ending[exit]), np.uint32(listed.key[index, 0]), choice]
                    if shape == NO_SHAPE:
                        break
                    entering = value + listed.log_prob[index] + shape_gain[np.uint32(shape)]
                    found, n_live = slot_of(pool, n_live, shape, listed.key, index)
                    if found >= 0:
                        slot, link = np.uint64(found), np.uint64(n_links)
                        trace.source[link], trace.log_prob[link] = exit, listed.log_prob[index]
                        trace.next_link[link], pool.entry_links[slot] = pool.entry_links[slot], link
                        pool.entry_value[slot] = larger(entering, pool.entry_value[slot])
                        best, n_links = larger(entering, best), n_links + 1
        if best == LOST:
            return n_exits, n_links, math.inf
        if n_exits + n_live > len(trace.value):
            return 0, 0, 0.0
        n_expanded, offset = n_exits, offset + float(best)
        n_live, n_exits = prune(pool, n_live, hmms, best, np.float32(width), trace, n_exits, frame, offset)
        width = width * 0.9 if n_live > limits.max_instances else min(limits.beam, width * 1.1)
    return n_exits, n_links, offset


@inlined
def _fill_gains(
    hmms: Shapes, emitted: np.ndarray, bonus: np.float32, is_start: bool, shape_gain: np.ndarray, gain: np.ndarray
) -> np.float32:
    """Returns the best."""
    best = gain[:] = LOST
    for shape in range(np.uint64(len(shape_gain))):
        token = np.uint32(hmms.token[shape])
        if hmms.length[shape] > 0 and (token == START_ID if is_start else token > END_ID):
            shape_gain[shape] = own = emitted[np.uint32(hmms.first[shape])] + bonus
            gain[token], best = larger(own, gain[token]), larger(own, best)
        else:
            shape_gain[shape] = LOST
    return best
