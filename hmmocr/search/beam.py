"""The beam search: character HMMs expanded on demand along an n-gram automaton.

There is one HMM instance for each live LM state. A path's value is
`HMM log likelihood / lm_weight + LM log probability + bonus * tokens`, so beams are in the LM's units
and mean the same for every kind of emission model.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmocr.hmm.topology import NEXT, SKIP, STAY, Topology
from hmmocr.kernels import inlined, lean_kernel
from hmmocr.lm.ngram import END_ID, ROOT, START_ID, Automaton
from hmmocr.search.lattice import Lattice

NO_UNIT = -1
LOST = np.float32(-np.inf)


@dataclass(frozen=True)
class SearchWeights:
    lm_weight: float
    bonus: float
    """Added for each token, in the LM's units."""
    beam: float
    max_instances: int = 1000


class _Pool(NamedTuple):
    """The live HMM instances, packed at the front."""

    slot_of_state: np.ndarray  # [LM nodes], -1 where not live
    lm_state: np.ndarray
    value: np.ndarray  # [slot, HMM state]
    origin: np.ndarray  # [slot, HMM state]: the exit that the path entered from
    entry_value: np.ndarray  # the best way in at the coming frame
    entry_origin: np.ndarray


class _Exits(NamedTuple):
    """Each time that a path left an HMM within the beam."""

    lm_state: np.ndarray
    end_frame: np.ndarray
    value: np.ndarray
    previous: np.ndarray


class _Scratch(NamedTuple):
    emitted: np.ndarray  # [HMM states]: the frame's weighted scores
    first_emitted: np.ndarray  # [tokens]: what entering each token adds in this frame, but for the LM
    seen_by: np.ndarray  # [tokens]: the last exit that had an arc for the token


def beam_search(
    scores: np.ndarray, topology: Topology, lm: Automaton, unit_of_token: np.ndarray, weights: SearchWeights
) -> Lattice | None:
    """Find the best line from `<s>` to `</s>`, or None if `scores[frame, state]` has too few frames for one.

    `unit_of_token` gives the HMM of each of the LM's tokens; those with `NO_UNIT` are never read.
    """
    if scores.shape[1] != topology.n_states:
        raise ValueError(f"There are {topology.n_states} states, but scores of shape {scores.shape}.")
    scores = np.ascontiguousarray(scores, np.float32)
    scale, bonus = np.float32(1 / weights.lm_weight), np.float32(weights.bonus)
    drawn = unit_of_token != NO_UNIT
    first = np.where(drawn, topology.first_state[unit_of_token], 0).astype(np.int32)
    length = np.where(drawn, topology.lengths[unit_of_token], 0).astype(np.int32)
    hmms = _TokenHmms(first, length, topology.log_moves * scale)
    n_slots, room = min(4 * weights.max_instances, len(lm.token)), 64 * len(scores) + 1
    while True:
        exits = _Exits(*(np.empty(room, kind) for kind in (np.int32, np.int32, np.float64, np.int32)))
        pool = _empty_pool(len(lm.token), n_slots, int(length.max()))
        scratch = _Scratch(scores[0].copy(), np.empty(len(first), np.float32), np.full(len(first), -1, np.int32))
        beam, limit = np.float32(weights.beam), weights.max_instances
        n_exits = _search(scores, scale, hmms, lm, bonus, beam, limit, pool, exits, scratch)
        if n_exits <= room:
            break
        room *= 4
    if not n_exits:
        return None
    lm_state, end_frame, value, previous = (column[:n_exits] for column in exits)
    lm_score = np.empty(n_exits, np.float32)
    _lm_scores(lm, lm_state, previous, lm_score)
    follows = previous >= 0
    gain = value - np.where(follows, value[previous] + bonus, 0)
    start_frame = np.where(follows, end_frame[previous], 0)
    return Lattice(lm.token[lm_state], start_frame, end_frame, (gain - lm_score) / scale, lm_score, previous)


class _TokenHmms(NamedTuple):
    first: np.ndarray
    length: np.ndarray
    log_moves: np.ndarray


def _empty_pool(n_lm_nodes: int, n_slots: int, longest: int) -> _Pool:
    return _Pool(
        slot_of_state=np.full(n_lm_nodes, -1, np.int32),
        lm_state=np.empty(n_slots, np.int32),
        value=np.empty((n_slots, longest), np.float32),
        origin=np.empty((n_slots, longest), np.int32),
        entry_value=np.empty(n_slots, np.float32),
        entry_origin=np.empty(n_slots, np.int32),
    )


@lean_kernel
def _search(
    scores: np.ndarray,
    scale: np.float32,
    hmms: _TokenHmms,
    lm: Automaton,
    bonus: np.float32,
    beam: np.float32,
    max_instances: int,
    pool: _Pool,
    exits: _Exits,
    scratch: _Scratch,
) -> int:
    """Fill `exits` and return their number: 0 if no path ends, and more than fit if room ran out.

    Values in the pool are relative to the last frame's best, so that float32 serves on any length of line.
    """
    n_frames, n_tokens = len(scores), len(hmms.first)
    emitted, first_emitted, seen_by = scratch
    n_live = _enter(pool, 0, 1 + START_ID, np.float32(0), -1)
    n_exits, n_expanded, offset, width = 0, 0, 0.0, beam
    # The line may end after any exit. This one path is kept outside the beam, so that some path always ends.
    end_value, end_origin, end_column = -math.inf, -1, hmms.first[END_ID]
    for frame in range(n_frames):
        for column in range(len(emitted)):
            emitted[column] = scores[frame, column] * scale
        best = _advance(pool, n_live, hmms, lm, emitted)
        best_first = LOST
        for token in range(n_tokens):
            can_follow = hmms.length[token] > 0 and token > END_ID
            first_emitted[token] = emitted[hmms.first[token]] + bonus if can_follow else LOST
            best_first = max(best_first, first_emitted[token])
        end_value += hmms.log_moves[end_column, STAY]
        for exit in range(n_expanded, n_exits):
            state, value = exits.lm_state[exit], np.float32(exits.value[exit] - offset)
            ending = exits.value[exit] + bonus
            if ending > end_value:
                ending += _log_prob(lm, state, END_ID)
                if ending > end_value:
                    end_value, end_origin = ending, exit
            while value + best_first > best - width:
                for arc in range(lm.first_arc[state], lm.first_arc[state + 1]):
                    token = lm.token[arc]
                    entering = value + lm.log_prob[arc] + first_emitted[token]
                    if entering > best - width and seen_by[token] != exit:
                        n_live = _enter(pool, n_live, lm.next_state[arc], entering, exit)
                        best = max(best, entering)
                    seen_by[token] = exit  # a longer history has spoken for this token
                if state == ROOT:
                    break
                value, state = value + lm.log_backoff[state], lm.shorter[state]
        if frame == 0:
            best = pool.entry_value[0] = emitted[hmms.first[START_ID]]
        end_value += emitted[end_column]
        n_expanded, offset = n_exits, offset + float(best)
        if n_exits + n_live >= len(exits.value):
            return len(exits.value) + 1
        n_live, n_exits = _prune(pool, n_live, hmms, lm, best, width, exits, n_exits, frame, offset)
        width = width * np.float32(0.9) if n_live > max_instances else min(beam, width * np.float32(1.1))
    if end_value == -math.inf:
        return 0
    exits.lm_state[n_expanded], exits.end_frame[n_expanded] = 1 + END_ID, n_frames
    exits.value[n_expanded] = end_value + hmms.log_moves[end_column, NEXT]
    exits.previous[n_expanded] = end_origin
    return n_expanded + 1


@inlined
def _enter(pool: _Pool, n_live: int, lm_state: int, value: np.float32, origin: int) -> int:
    """Offer a path, its first emission added, to the first HMM state of an instance."""
    slot = pool.slot_of_state[lm_state]
    if slot < 0 and n_live < len(pool.lm_state):
        slot = pool.slot_of_state[lm_state] = n_live
        pool.lm_state[slot], pool.entry_value[slot] = lm_state, LOST
        for state in range(pool.value.shape[1]):
            pool.value[slot, state] = LOST
        n_live += 1
    if slot >= 0 and value > pool.entry_value[slot]:
        pool.entry_value[slot], pool.entry_origin[slot] = value, origin
    return n_live


@inlined
def _advance(pool: _Pool, n_live: int, hmms: _TokenHmms, lm: Automaton, emitted: np.ndarray) -> np.float32:
    """One Viterbi step inside every instance. Returns the best value."""
    best = LOST
    for slot in range(n_live):
        token = lm.token[pool.lm_state[slot]]
        first = hmms.first[token]
        for state in range(hmms.length[token] - 1, -1, -1):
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
    hmms: _TokenHmms,
    lm: Automaton,
    best: np.float32,
    beam: np.float32,
    exits: _Exits,
    n_exits: int,
    frame: int,
    offset: float,
) -> tuple[int, int]:
    """Take in the entries, drop the instances outside the beam, and record the exits of the others."""
    n_kept = 0
    for slot in range(n_live):
        lm_state = pool.lm_state[slot]
        first, length = hmms.first[lm.token[lm_state]], hmms.length[lm.token[lm_state]]
        if pool.entry_value[slot] > pool.value[slot, 0]:
            pool.value[slot, 0], pool.origin[slot, 0] = pool.entry_value[slot], pool.entry_origin[slot]
        top = LOST
        for state in range(length):
            value = pool.value[slot, state] - best
            pool.value[n_kept, state], pool.origin[n_kept, state] = value, pool.origin[slot, state]
            top = max(top, value)
        if not top > -beam:
            pool.slot_of_state[lm_state] = -1
            continue
        pool.slot_of_state[lm_state], pool.lm_state[n_kept], pool.entry_value[n_kept] = n_kept, lm_state, LOST
        leaving, origin = LOST, -1
        for move in range(NEXT, SKIP + 1):
            if length >= move:
                moved = pool.value[n_kept, length - move] + hmms.log_moves[first + length - move, move]
                if moved > leaving:
                    leaving, origin = moved, pool.origin[n_kept, length - move]
        if leaving > -beam or frame == 0:  # the empty line is always there to end on
            exits.lm_state[n_exits], exits.end_frame[n_exits] = lm_state, frame + 1
            exits.value[n_exits], exits.previous[n_exits] = offset + leaving, origin
            n_exits += 1
        n_kept += 1
    return n_kept, n_exits


@inlined
def _log_prob(lm: Automaton, state: int, token: int) -> float:
    log_backoff = 0.0
    while state != ROOT:
        low, high = lm.first_arc[state], lm.first_arc[state + 1]
        while low < high:
            middle = (low + high) >> 1
            if lm.token[middle] == token:
                return log_backoff + lm.log_prob[middle]
            low, high = (middle + 1, high) if lm.token[middle] < token else (low, middle)
        log_backoff, state = log_backoff + lm.log_backoff[state], lm.shorter[state]
    return log_backoff + lm.log_prob[1 + token]


@lean_kernel
def _lm_scores(lm: Automaton, lm_state: np.ndarray, previous: np.ndarray, out: np.ndarray) -> None:
    for arc in range(len(out)):
        before = previous[arc]
        out[arc] = _log_prob(lm, lm_state[before], lm.token[lm_state[arc]]) if before >= 0 else 0.0
