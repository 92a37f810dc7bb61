"""The HMM instances that are alive in a beam search, and what each frame does to them.

Indices are unsigned where it counts, which spares Numba's tests for negative ones.
"""

from typing import NamedTuple

import numpy as np

from hmmocr.hmm.topology import NEXT, SKIP, STAY
from hmmocr.kernels import inlined, widened
from hmmocr.search.shapes import Shapes
from hmmocr.search.trace import NO_LINK, Trace

LOST = np.float32(-np.inf)
N_BUCKETS = 2048  # a power of two


class Pool(NamedTuple):
    """The live HMM instances, packed at the front. Those whose keys hash alike are chained."""

    first_in_bucket: np.ndarray
    next_in_bucket: np.ndarray
    key: np.ndarray  # [slot, 4], as in `States` but with a shape for the token
    value: np.ndarray  # [slot, HMM state]
    origin: np.ndarray  # [slot, HMM state]: the links that the path entered by
    top: np.ndarray  # the best of the slot's values
    lies_at: np.ndarray  # the row of `value` and `origin`, which move to the front only as they advance
    entry_value: np.ndarray  # the best way in at the coming frame
    entry_links: np.ndarray

    @classmethod
    def empty(cls, n_slots: int, longest: int) -> "Pool":
        return cls(
            first_in_bucket=np.full(N_BUCKETS, -1, np.int32),
            next_in_bucket=np.empty(n_slots, np.int32),
            key=np.empty((n_slots, 4), np.int32),
            value=np.empty((n_slots, longest), np.float32),
            origin=np.empty((n_slots, longest), np.int32),
            top=np.empty(n_slots, np.float32),
            lies_at=np.empty(n_slots, np.uint32),
            entry_value=np.empty(n_slots, np.float32),
            entry_links=np.empty(n_slots, np.int32),
        )


@inlined
def _bucket(key: np.ndarray, row: int) -> np.uint64:
    return np.uint64((key[row, 1] + 61 * key[row, 2] + 977 * key[row, 3]) & (N_BUCKETS - 1))


@inlined
def slot_of(pool: Pool, n_live: int, shape: int, key: np.ndarray, row: int) -> tuple[int, int]:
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
        pool.entry_value[slot], pool.entry_links[slot], pool.top[slot] = LOST, NO_LINK, LOST
        for part in range(4):
            pool.key[slot, part] = key[row, part] if part else shape
        for state in range(pool.value.shape[1]):
            pool.value[slot, state] = LOST
    return slot, n_live


@inlined
def advance(pool: Pool, n_live: int, hmms: Shapes, emitted: np.ndarray, best_before: np.float32) -> np.float32:
    """One Viterbi step inside every instance. Returns the best value."""
    best = LOST
    for slot in range(np.uint64(n_live)):
        shape, row = np.uint32(pool.key[slot, 0]), pool.lies_at[slot]
        first, top = np.uint64(hmms.first[shape]), LOST
        stepping, skipping, next_skipping, step_origin, skip_origin = LOST, LOST, LOST, np.int32(0), np.int32(0)
        for state in range(np.uint64(hmms.length[shape])):
            before, own_origin = pool.value[row, state] - best_before, pool.origin[row, state]
            staying = before + hmms.log_moves[first + state, STAY]
            value = larger(stepping, staying)
            origin = _if(skipping > value, skip_origin, _if(stepping > staying, step_origin, own_origin))
            value = larger(skipping, value) + emitted[first + state]
            pool.value[slot, state], pool.origin[slot, state], top = value, origin, larger(value, top)
            skipping, skip_origin = next_skipping, step_origin
            stepping, step_origin = before + hmms.log_moves[first + state, NEXT], own_origin
            next_skipping = before + hmms.log_moves[first + state, SKIP]
        pool.top[slot], best = top, larger(top, best)
    return best


@inlined
def larger(a: np.float32, b: np.float32) -> np.float32:
    """One instruction, where `max` also tests for NaN."""
    return a if a > b else b


@inlined
def _if(condition: bool | np.bool_, a: np.int32, b: np.int32) -> np.int32:
    """With no branch, which would often be guessed wrong."""
    return np.int32(b ^ ((a ^ b) & -np.int32(condition)))


@inlined
def prune(
    pool: Pool,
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
    n_kept = np.uint64(0)
    for slot in range(np.uint64(n_live)):
        pool.first_in_bucket[_bucket(pool.key, slot)] = -1
        entering, staying = pool.entry_value[slot], pool.value[slot, 0]
        pool.origin[slot, 0] = _if(entering > staying, pool.entry_links[slot], pool.origin[slot, 0])
        pool.value[slot, 0], pool.lies_at[n_kept] = larger(entering, staying), slot
        n_kept += np.uint64(larger(entering, pool.top[slot]) - best > -beam)
    for slot in range(n_kept):
        row = pool.lies_at[slot]
        for part in range(4):
            pool.key[slot, part] = pool.key[row, part]
        bucket, shape = _bucket(pool.key, slot), np.uint32(pool.key[slot, 0])
        pool.next_in_bucket[slot], pool.first_in_bucket[bucket] = pool.first_in_bucket[bucket], slot
        pool.entry_value[slot], pool.entry_links[slot] = LOST, NO_LINK
        first, length = np.uint64(hmms.first[shape]), hmms.length[shape]
        last, before = np.uint64(length - 1), np.uint64(max(length - 2, 0))
        stepping = pool.value[row, last] - best + hmms.log_moves[first + last, NEXT]
        skipping = pool.value[row, before] - best + hmms.log_moves[first + before, SKIP] if length > 1 else LOST
        leaving = larger(skipping, stepping)
        if leaving > -beam or frame == 0:  # the empty line is always there to end on
            for part in range(4):
                trace.key[n_exits, part] = pool.key[slot, part] if part else hmms.token[shape]
            trace.end_frame[n_exits], trace.value[n_exits] = frame + 1, offset + leaving
            trace.entered_by[n_exits] = _if(skipping > stepping, pool.origin[row, before], pool.origin[row, last])
            trace.ending[n_exits] = hmms.ending[shape]
            n_exits += 1
    return widened(n_kept), n_exits
