"""The beam search: character HMMs expanded on demand along a `Grammar`, with one instance for each live state.

A path's value is `HMM log likelihood / lm_weight + LM log probability + bonus * tokens`, so beams are in the LM's
units and mean the same for every kind of emission model.
"""

import math
import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmocr.hmm.topology import NEXT, SKIP, STAY
from hmmocr.kernels import inlined, lean_kernel, widened
from hmmocr.lattice import Arcs as LatticeArcs
from hmmocr.lattice import Lattice
from hmmocr.lm.automaton import END_ID, START_ID
from hmmocr.search.grammar import Grammar, Memo, States, follow
from hmmocr.search.shapes import FREE, NO_SHAPE, Shapes
from hmmocr.search.trace import NO_LINK, Arcs, Trace, cut_arcs

LOST = np.float32(-np.inf)
N_BUCKETS = 2048  # a power of two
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


class _Pool(NamedTuple):
    """The live HMM instances, packed at the front. Those whose keys hash alike are chained."""

    first_in_bucket: np.ndarray
    next_in_bucket: np.ndarray
    key: np.ndarray  # [slot, 4], as in `States` but with a shape for the token
    value: np.ndarray  # [slot, HMM state]
    origin: np.ndarray  # [slot, HMM state]: the links that the path entered by
    entry_value: np.ndarray  # the best way in at the coming frame
    entry_links: np.ndarray

    @classmethod
    def empty(cls, n_slots: int, longest: int) -> "_Pool":
        return cls(
            first_in_bucket=np.full(N_BUCKETS, -1, np.int32),
            next_in_bucket=np.empty(n_slots, np.int32),
            key=np.empty((n_slots, 4), np.int32),
            value=np.empty((n_slots, longest), np.float32),
            origin=np.empty((n_slots, longest), np.int32),
            entry_value=np.empty(n_slots, np.float32),
            entry_links=np.empty(n_slots, np.int32),
        )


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
        pool = _Pool.empty(n_slots, int(hmms.length.max()))
        emitted, shape_gain, gain = (
            np.empty(size, np.float32) for size in (scores.shape[1], len(hmms.first), n_tokens)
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
    pool: _Pool,
    trace: Trace,
    scratch: _Scratch,
) -> tuple[int, int, float]:
    """Fill `trace`. Returns its exits (0 if room ran out) and links, and the last frame's best value.

    Values in the pool are relative to the frame before's best, so that float32 serves on any length of line.
    """
    emitted, shape_gain, gain, memo, steps = scratch
    scale, bonus, width = np.float32(limits.scale), np.float32(limits.bonus), limits.beam
    trace.end_frame[0], trace.value[0], trace.ending[0] = 0, 0, FREE
    n_live, n_exits, n_links, n_expanded, offset = 0, 1, 0, 0, 0.0
    for frame in range(len(scores)):
        for column in range(len(emitted)):
            emitted[column] = scores[frame, column] * scale
        best, best_gain = _advance(pool, n_live, hmms, emitted), LOST
        for shape in range(len(shape_gain)):
            token = hmms.token[shape]
            can_follow = hmms.length[shape] > 0 and (token > END_ID if frame else token == START_ID)
            shape_gain[shape] = emitted[hmms.first[shape]] + bonus if can_follow else LOST
            gain[token] = shape_gain[shape] if shape == token else max(gain[token], shape_gain[shape])
            best_gain = max(best_gain, gain[token])
        best_gap = -math.inf
        for exit in range(n_expanded, n_exits):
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
            for index in range(n_steps):
                for choice in range(2):
                    shape = hmms.following[trace.ending[exit], listed.key[index, 0], choice]
                    if shape == NO_SHAPE:
                        break
                    entering = value + listed.log_prob[index] + shape_gain[shape]
                    slot, n_live = _slot_of(pool, n_live, shape, listed.key, index)
                    if slot >= 0:
                        trace.source[n_links], trace.log_prob[n_links] = exit, listed.log_prob[index]
                        trace.next_link[n_links], pool.entry_links[slot] = pool.entry_links[slot], n_links
                        pool.entry_value[slot], best = max(pool.entry_value[slot], entering), max(best, entering)
                        n_links += 1
        if best == LOST:
            return n_exits, n_links, math.inf
        if n_exits + n_live > len(trace.value):
            return 0, 0, 0.0
        n_expanded, offset = n_exits, offset + float(best)
        n_live, n_exits = _prune(pool, n_live, hmms, best, np.float32(width), trace, n_exits, frame, offset)
        width = width * 0.9 if n_live > limits.max_instances else min(limits.beam, width * 1.1)
    return n_exits, n_links, offset


@inlined
def _bucket(key: np.ndarray, row: int) -> np.uint64:
    return np.uint64((key[row, 1] + 61 * key[row, 2] + 977 * key[row, 3]) & (N_BUCKETS - 1))


@inlined
def _slot_of(pool: _Pool, n_live: int, shape: int, key: np.ndarray, row: int) -> tuple[int, int]:
    """Find or make the instance of a state; -1 if the pool is full. Also returns the new `n_live`."""
    bucket = _bucket(key, row)
    slot = widened(pool.first_in_bucket[bucket])
    while slot >= 0 and not (
        pool.key[slot, 1] == key[row, 1]
        and pool.key[slot, 2] == key[row, 2]
        and pool.key[slot, 3] == key[row, 3]
        and pool.key[slot, 0] == shape
    ):
        slot = widened(pool.next_in_bucket[slot])
    if slot < 0 and n_live < len(pool.key):
        slot, n_live = n_live, n_live + 1
        pool.next_in_bucket[slot], pool.first_in_bucket[bucket] = pool.first_in_bucket[bucket], slot
        pool.entry_value[slot], pool.entry_links[slot] = LOST, NO_LINK
        for part in range(4):
            pool.key[slot, part] = key[row, part] if part else shape
        for state in range(pool.value.shape[1]):
            pool.value[slot, state] = LOST
    return slot, n_live


@inlined
def _advance(pool: _Pool, n_live: int, hmms: Shapes, emitted: np.ndarray) -> np.float32:
    """One Viterbi step inside every instance. Returns the best value."""
    best = LOST
    for slot in range(n_live):
        shape = pool.key[slot, 0]
        first = hmms.first[shape]
        for state in range(hmms.length[shape] - 1, -1, -1):
            value = pool.value[slot, state] + hmms.log_moves[first + state, STAY]
            origin = pool.origin[slot, state]
            for move in range(NEXT, SKIP + 1):
                if state >= move:
                    moved = pool.value[slot, state - move] + hmms.log_moves[first + state - move, move]
                    origin = pool.origin[slot, state - move] if moved > value else origin
                    value = max(value, moved)
            value += emitted[first + state]
            pool.value[slot, state], pool.origin[slot, state] = value, origin
            best = max(best, value)
    return best


@inlined
def _prune(
    pool: _Pool,
    n_live: int,
    hmms: Shapes,
    best: np.float32,
    beam: np.float32,
    trace: Trace,
    n_exits: int,
    frame: int,
    offset: float,
) -> tuple[int, int]:
    """Take in the entries, drop the instances outside the beam, and record the exits of the others."""
    for slot in range(n_live):
        pool.first_in_bucket[_bucket(pool.key, slot)] = -1
    n_kept = 0
    for slot in range(n_live):
        first, length = hmms.first[pool.key[slot, 0]], hmms.length[pool.key[slot, 0]]
        if pool.entry_value[slot] > pool.value[slot, 0]:
            pool.value[slot, 0], pool.origin[slot, 0] = pool.entry_value[slot], pool.entry_links[slot]
        top = LOST
        for state in range(length):
            value = pool.value[slot, state] - best
            pool.value[n_kept, state], pool.origin[n_kept, state] = value, pool.origin[slot, state]
            top = max(top, value)
        if not top > -beam:
            continue
        for part in range(4):
            pool.key[n_kept, part] = pool.key[slot, part]
        bucket = _bucket(pool.key, n_kept)
        pool.next_in_bucket[n_kept], pool.first_in_bucket[bucket] = pool.first_in_bucket[bucket], n_kept
        pool.entry_value[n_kept], pool.entry_links[n_kept] = LOST, NO_LINK
        leaving, origin = LOST, -1
        for move in range(NEXT, SKIP + 1):
            if length >= move:
                moved = pool.value[n_kept, length - move] + hmms.log_moves[first + length - move, move]
                if moved > leaving:
                    leaving, origin = moved, pool.origin[n_kept, length - move]
        if leaving > -beam or frame == 0:  # the empty line is always there to end on
            shape = pool.key[n_kept, 0]
            for part in range(4):
                trace.key[n_exits, part] = pool.key[n_kept, part] if part else hmms.token[shape]
            trace.end_frame[n_exits], trace.value[n_exits] = frame + 1, offset + leaving
            trace.entered_by[n_exits], trace.ending[n_exits] = origin, hmms.ending[shape]
            n_exits += 1
        n_kept += 1
    return n_kept, n_exits
