"""Finding what was read on a page in a long text: anchors of rare letter groups, then an edit alignment with jumps."""

import math
from functools import cached_property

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


class Text:
    """Each of its letters goes to one place at most."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes.copy()

    def match(self, read: np.ndarray) -> np.ndarray:
        """For each code that was read: the place of its partner in the text, or -1."""
        partners, waiting = np.full(len(read), -1, np.int32), [(0, len(read))]
        while waiting:
            start, end = waiting.pop()
            found = self._match_once(read[start:end])
            if len(paired := np.flatnonzero(found >= 0)):
                partners[start:end] = found
                self.codes[found[paired]] = USED
                ends = start + np.concatenate([[-1], paired, [end - start]])
                waiting += [(ends[at] + 1, ends[at + 1]) for at in np.flatnonzero(np.diff(ends) > LEAST_RETRIED)]
        return partners

    def _match_once(self, read: np.ndarray) -> np.ndarray:
        start, end = self._window(read)
        partners, gains = np.full(len(read), -1, np.int32), np.zeros(len(read), np.int32)
        stretch = np.zeros(len(read), np.int32)
        _align(
            read, self.codes[start:end], np.empty((len(read) + 1, end - start + 1), np.uint8), partners, gains, stretch
        )
        _drop_chance(partners, gains, stretch, end - start, ALONE * math.log(max(2, len(read) * len(self.codes))))
        return np.where(partners >= 0, partners + start, -1)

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


def _drop_chance(partners: np.ndarray, gains: np.ndarray, stretch: np.ndarray, n_text: int, least_best: float) -> None:
    """Unpair the stretches between jumps that unrelated texts would share too."""
    paired = np.flatnonzero(partners >= 0)
    kept = [
        (own, int(gains[own[0] : own[-1] + 1].sum()))
        for own in np.split(paired, np.flatnonzero(np.diff(stretch[paired])) + 1)
        if len(own)
    ]
    if kept and max(score for _, score in kept) < least_best:
        kept = []
    while kept:
        ends = [(-1, -1), *((own[-1], partners[own[-1]]) for own, _ in kept)]
        starts = [*((own[0], partners[own[0]]) for own, _ in kept), (len(partners), n_text)]
        rooms = [math.prod(np.subtract(starts[at + 1], ends[at]) - len(own) + 10.0) for at, (own, _) in enumerate(kept)]
        margins = [score - BESIDE * math.log(max(room, 2)) for (_, score), room in zip(kept, rooms, strict=True)]
        if min(margins) >= 0:
            break
        del kept[int(np.argmin(margins))]
    partners[np.setdiff1d(paired, np.concatenate([paired[:0], *(own for own, _ in kept)]))] = -1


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
