"""Finding what was read on a page in a long text: anchors of rare letter groups, then an edit alignment with jumps."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmmocr.alignment.symbols import BREAK, GAP, MARK, USED
from hmmocr.kernels import inlined, kernel

ANCHOR_LETTERS, MOST_OCCURRENCES = 5, 30
DIAGONAL_BIN = 128
LEAST_RETRIED = 24  # codes that found no place, and so are looked for by themselves
# Scores. Leaving out the text's letters is cheap, since scribes abbreviate.
SAME, OTHER, SAME_GAP, SAME_BREAK, SAME_MARK = 4, -4, 2, 6, 1
ADDED, ADDED_GAP, OMITTED, OMITTED_MORE, JUMP, MID_WORD = -4, -3, -3, -1, -20, -8
# A stretch must score this many times the log of the room that chance had to make it: alone, or beside others.
ALONE, BESIDE = 6.0, 3.6
PAIRED, SKIPPED, OMITTING, JUMPING = range(4)
NEVER = -(2**28)


class _Stretch(NamedTuple):
    """Paired codes between two jumps: their places in what was read, and in the text."""

    ours: np.ndarray
    theirs: np.ndarray
    score: int


class Text:
    """Each of its letters goes to one place at most."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes.copy()

    def match(self, reads: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each code that was read: the place of its partner in the text, or -1."""
        results = [np.full(len(read), -1, np.int32) for read in reads]
        waiting = list(zip(reads, results, strict=True))
        while waiting:
            # A short stretch waits for all long ones, or it could take a common phrase from the page that has it.
            short = []
            for read, partners in waiting:
                for stretch in self._stretches(read):
                    if stretch.score >= self._least_alone(read):
                        self._take(stretch, partners)
                    else:
                        short.append((stretch, partners))
            for stretch, partners in short:
                self._take(stretch, partners)
            waiting = [(read[gap], partners[gap]) for read, partners in waiting for gap in _long_gaps(partners)]
        return results

    def _take(self, stretch: _Stretch, partners: np.ndarray) -> None:
        if not (self.codes[stretch.theirs] == USED).any():
            partners[stretch.ours], self.codes[stretch.theirs] = stretch.theirs, USED

    def _least_alone(self, read: np.ndarray) -> float:
        return ALONE * math.log(max(2, len(read) * len(self.codes)))

    def _stretches(self, read: np.ndarray) -> list[_Stretch]:
        start, end = self._window(read)
        partners, (gains, numbers) = np.full(len(read), -1, np.int32), np.zeros((2, len(read)), np.int32)
        trail = np.empty((len(read) + 1, end - start + 1), np.uint8)
        _align(read, self.codes[start:end], trail, partners, gains, numbers)
        paired = np.flatnonzero(partners >= 0)
        found = [
            _Stretch(own, partners[own] + start, int(gains[own[0] : own[-1] + 1].sum()))
            for own in np.split(paired, np.flatnonzero(np.diff(numbers[paired])) + 1)
            if len(own)
        ]
        is_here = any(own.score >= self._least_alone(read) for own in found)
        return _beyond_chance(found, (-1, start - 1), (len(read), end)) if is_here else []

    def _window(self, read: np.ndarray) -> tuple[int, int]:
        """Around the diagonal with most anchors, and those near it."""
        if len(self.codes) < 2 * len(read) + 4 * DIAGONAL_BIN:
            return 0, len(self.codes)
        (keys, places), (wanted, at) = self._index, _letter_groups(read)
        low, high = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, "right")
        counts = np.where(high - low <= MOST_OCCURRENCES, high - low, 0)
        hits = places[np.repeat(low - (counts.cumsum() - counts), counts) + np.arange(counts.sum())]
        is_free = self.codes[hits] != USED
        bins, which = np.unique(((hits - np.repeat(at, counts)) // DIAGONAL_BIN)[is_free], return_inverse=True)
        if not len(bins):
            return 0, 0
        votes = np.bincount(which, 1 / np.repeat(counts, counts)[is_free])
        near = bins[
            (np.abs(bins - bins[votes.argmax()]) <= len(read) // DIAGONAL_BIN + 1) & (votes >= votes.max() / 10)
        ]
        return max(0, (near[0] - 1) * DIAGONAL_BIN), min(len(self.codes), (near[-1] + 2) * DIAGONAL_BIN + len(read))

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        keys, places = _letter_groups(self.codes)
        order = np.argsort(keys)
        return keys[order], places[order]


def _letter_groups(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places = np.flatnonzero(codes > USED).astype(np.int32)
    keys = np.zeros(max(0, len(places) - ANCHOR_LETTERS + 1), np.int64)
    for shift in range(ANCHOR_LETTERS):
        keys = keys * 4099 + codes[places[shift : shift + len(keys)]]
    return keys, places[: len(keys)]


def _long_gaps(partners: np.ndarray) -> list[slice]:
    """None if nothing is paired, since a second search would fail as the first did."""
    ends = np.concatenate([[-1], np.flatnonzero(partners >= 0), [len(partners)]])
    return [slice(ends[at] + 1, ends[at + 1]) for at in np.flatnonzero(np.diff(ends) > LEAST_RETRIED) if len(ends) > 2]


def _beyond_chance(stretches: list[_Stretch], before: tuple[int, int], after: tuple[int, int]) -> list[_Stretch]:
    """Without those that unrelated texts would share too, in the room between their neighbours."""
    while stretches:
        ends = [before, *((own.ours[-1], own.theirs[-1]) for own in stretches)]
        starts = [*((own.ours[0], own.theirs[0]) for own in stretches), after]
        margins = [
            own.score - BESIDE * math.log(max(2, math.prod(np.subtract(start, end) - len(own.ours) + 10.0)))
            for own, start, end in zip(stretches, starts[1:], ends, strict=False)
        ]
        if min(margins) >= 0:
            break
        del stretches[int(np.argmin(margins))]
    return stretches


@inlined
def _pair_score(read: int, text: int) -> int:
    if read > USED and text > USED:
        return SAME if read == text else OTHER
    if read <= BREAK and text <= BREAK:
        return SAME_BREAK if read == BREAK and text == BREAK else SAME_GAP
    return SAME_MARK if read == MARK and text == MARK else NEVER


@inlined
def _added_score(read: int) -> int:
    return ADDED if read > USED else ADDED_GAP if read == GAP else 0


@kernel
def _align(
    read: np.ndarray, text: np.ndarray, trail: np.ndarray, partners: np.ndarray, gains: np.ndarray, stretch: np.ndarray
) -> None:
    """Gotoh's recurrence, with a state that jumps over any amount of both sides at one price.

    `trail` holds the move into the best path in its low bits, whether an omission goes on in the next, and then
    where the jump came from: from above, from the left, or from here.
    """
    n_text = len(text)
    best, jumped = np.zeros(n_text + 1, np.int32), np.zeros(n_text + 1, np.int32)
    within = np.zeros(n_text + 1, np.int32)  # the price of a jump that begins or ends here
    for at in range(1, n_text):
        within[at] = MID_WORD if text[at - 1] > USED and text[at] > USED else 0
    trail[0], trail[:, 0] = JUMPING, JUMPING
    top, top_row, top_at = 0, 0, 0
    for row in range(1, len(read) + 1):
        code, diagonal, omitting = read[row - 1], best[0], NEVER
        added = _added_score(code)
        for at in range(1, n_text + 1):
            opening, going_on = (0, 0) if text[at - 1] == MARK else (OMITTED, OMITTED_MORE)
            goes_on = omitting + going_on > best[at - 1] + opening
            omitting = omitting + going_on if goes_on else best[at - 1] + opening
            value, move = diagonal + _pair_score(code, text[at - 1]), PAIRED
            if best[at] + added > value:
                value, move = best[at] + added, SKIPPED
            if omitting > value:
                value, move = omitting, OMITTING
            jump, origin = (jumped[at], 0) if jumped[at] >= jumped[at - 1] else (jumped[at - 1], 1)
            if value + JUMP + within[at] > jump:
                jump, origin = value + JUMP + within[at], 2
            elif jump + within[at] > value:
                value, move = jump + within[at], JUMPING
            diagonal, best[at], jumped[at] = best[at], value, jump
            trail[row, at] = move | goes_on << 2 | origin << 3
            if value > top:
                top, top_row, top_at = value, row, at
    row, at, state, n_stretches = top_row, top_at, PAIRED, 0
    while row and at:
        step = trail[row, at]
        state = step & 3 if state == PAIRED else state
        if state == PAIRED:
            partners[row - 1], stretch[row - 1] = at - 1, n_stretches
            gains[row - 1] += _pair_score(read[row - 1], text[at - 1])
            row, at = row - 1, at - 1
        elif state == SKIPPED:
            gains[row - 1] += _added_score(read[row - 1])
            row, state = row - 1, PAIRED
        elif state == OMITTING:
            gains[row - 1] += 0 if text[at - 1] == MARK else OMITTED_MORE if step & 4 else OMITTED
            at, state = at - 1, OMITTING if step & 4 else PAIRED
        elif step >> 3 == 2:
            state, n_stretches = PAIRED, n_stretches + 1
        else:
            row, at = row - (step >> 3 == 0), at - (step >> 3 == 1)
