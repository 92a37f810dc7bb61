"""A line's outline: above and below it, the seam that cuts the least ink (Arvanitopoulos and Süsstrunk 2014)."""

from typing import NamedTuple

import numpy as np

from hmmocr.kernels import kernel
from hmmocr.segmentation.filters import mean
from hmmocr.segmentation.profiles import CELL, Profiles
from hmmocr.segmentation.ridges import Track
from hmmocr.segmentation.sheet import PITCH

FURTHEST = PITCH  # from the centre line
NEAREST = PITCH // 5
USUAL_SHARES = 0.42, 0.3  # of the way to the line above, and to the one below: ascenders outnumber descenders
PULL = 0.5  # towards that, against the cost of cutting full ink
TURN = 0.02
END_CELLS = 4  # for a stop or a hyphen, which has no upright stroke
BODY_LEVEL = 0.6  # of the profile's peak, where the bodies of letters end


class Outline(NamedTuple):
    baseline: np.ndarray
    polygon: np.ndarray


def outlines(tracks: list[Track], ink: np.ndarray, profiles: Profiles, barriers: np.ndarray) -> list[Outline]:
    tracks = [_extended(own, barriers) for own in tracks]
    centres = np.zeros(barriers.shape, bool)
    for track in tracks:
        centres[track.rows.astype(int), np.arange(track.start, track.end)] = True
    cost = mean(ink, 1) / np.float32(255)
    found = []
    for track in tracks:
        x = np.arange(track.start * CELL, min(track.end * CELL, ink.shape[1]))
        centre, seams = track.rows.astype(np.int64)[x // CELL - track.start], np.empty((2, len(x)), np.int64)
        for side, seam in enumerate(seams):
            _carve(cost, centres, x[0], centre, 2 * side - 1, USUAL_SHARES[side], seam)
        top, bottom = (_simplified(np.column_stack([x + (x == x[-1]), seam + side])) for side, seam in enumerate(seams))
        knots = np.linspace(0, len(x) - 1, max(2, len(x) // (2 * PITCH))).astype(int)
        baseline = np.column_stack([x[knots], track.rows[knots // CELL] + _body_depth(track, profiles)])
        found.append(Outline(baseline, np.vstack([top, bottom[::-1]])))
    return found


def _extended(track: Track, barriers: np.ndarray) -> Track:
    before = barriers[int(track.rows[0]), : track.start][::-1][: END_CELLS // 2]
    after = barriers[int(track.rows[-1]), track.end : track.end + END_CELLS]
    left, right = (int(np.append(own, True).argmax()) for own in (before, after))
    return track._replace(start=track.start - left, rows=np.pad(track.rows, (left, right), "edge"))


def _body_depth(track: Track, profiles: Profiles) -> float:
    rows = (track.rows.astype(int) + np.arange(PITCH // 2)[:, None]).clip(0, len(profiles.strokes) - 1)
    profile = profiles.strokes[rows, np.arange(track.start, track.end)].sum(1)
    return float(np.append(profile < BODY_LEVEL * profile[:3].max(), True).argmax()) + 0.5


def _simplified(path: np.ndarray) -> np.ndarray:
    """Every few points, less those on a straight stretch."""
    path = np.vstack([path[:-1:3], path[-1:]])
    return path[np.concatenate([[True], np.diff(path[:, 1], 2) != 0, [True]])] if len(path) > 2 else path


@kernel
def _carve(
    cost: np.ndarray, centres: np.ndarray, left: int, centre: np.ndarray, direction: int, share: float, seam: np.ndarray
) -> None:
    """Dynamic programming over the distance from the centre line, which stops short of the next one."""
    totals, came_from = np.zeros((2, FURTHEST + 2)), np.zeros((len(seam), FURTHEST + 1), np.int64)
    totals[:, :NEAREST], totals[:, -1] = np.inf, np.inf
    for index in range(len(seam)):
        room, x = 2 * NEAREST, left + index
        while room < 1.15 * PITCH:
            row = centre[index] + direction * room
            if 0 <= row < len(cost) and centres[row, x // CELL]:
                break
            room += 1
        now, before = totals[index % 2], totals[1 - index % 2]
        for away in range(NEAREST, FURTHEST + 1):
            best = away
            for other in (away - 1, away + 1):
                best = other if before[other] + TURN < before[best] + TURN * (best != away) else best
            row = centre[index] + direction * away
            here = cost[row, x] if 0 <= row < len(cost) else 0.0
            here += PULL * ((away - share * room) / PITCH) ** 2 + (away > room - NEAREST)
            now[away], came_from[index, away] = before[best] + TURN * (best != away) + here, best
    away, last = NEAREST, totals[(len(seam) - 1) % 2]
    for other in range(NEAREST, FURTHEST + 1):
        away = other if last[other] < last[away] else away
    for index in range(len(seam) - 1, -1, -1):
        seam[index] = centre[index] + direction * away
        away = came_from[index, away]
