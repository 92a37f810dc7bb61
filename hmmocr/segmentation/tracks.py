"""The centre lines of writing: pieces joined across their gaps, less what is no writing."""

import numpy as np

from hmmocr.segmentation.filters import highest, mean
from hmmocr.segmentation.foreground import BLOCK
from hmmocr.segmentation.profiles import CELL, PITCH_CELLS, Profiles
from hmmocr.segmentation.ridges import Track, find_pieces
from hmmocr.segmentation.sheet import PITCH

CLOSEST_LINES = 0.55 * PITCH
MAX_DROP = 0.45 * PITCH  # from one piece to the next
NOTE_GAP, OPEN_GAP, WIDEST_GAP = (round(PITCH_CELLS * own) for own in (0.75, 1.6, 8))
"""Gaps that part a note in the margin from its line; any two lines; and even those amid a block of text."""
OPEN_WORD_GAPS = 1.5
MARGIN_SHARE = 0.3
NOTE_CELLS = PITCH_CELLS * 3 // 2
BAND, SUPPORT_LINES = PITCH // 4, 4
IN_MARGIN, IN_BLOCK = 0.12, 0.3  # support
SURE_MASS, SURE_TEXTURE = 2.0, 0.6
LEAST_MASS, LEAST_MASS_APART = 4.0, 9.0
DARKNESS, STROKES, STROKES_APART = (0.45, 0.65, 0.85), (7, 4, 1.8), (30, 8, 3)  # fainter ink needs more strokes
LEAST_DENSITY_APART, MOST_TEXTURE_APART = 0.35, 0.45
EDGE_CELLS, FRAGMENT_CELLS = PITCH_CELLS * 3 // 4, PITCH_CELLS * 5 // 2  # of a facing page, which the image cuts off


class _Support:
    """How full of writing the lines above and below each place are: near 1 within a block, and 0 in a margin."""

    def __init__(self, pieces: list[Track], shape: tuple[int, ...]) -> None:
        reach, own = SUPPORT_LINES * PITCH // BAND, PITCH // 2 // BAND
        written = np.zeros((shape[0] // BAND + 1, shape[1]), np.float32)
        for piece in filter(_is_sure, pieces):
            written[piece.rows.astype(int) // BAND, np.arange(piece.start, piece.end)] = min(
                1, piece.mass / LEAST_MASS_APART
            )
        sums = np.pad(highest(written, 2, 1), ((reach + own + 1, reach + own), (0, 0))).cumsum(0) / SUPPORT_LINES
        self.above = sums[reach : reach + len(written)] - sums[: len(written)]
        self.below = sums[2 * (reach + own) + 1 :] - sums[reach + 2 * own + 1 : reach + 2 * own + 1 + len(written)]
        self.around = (self.above + self.below) / 2
        self.column = mean(self.around, 2 * reach)

    def of(self, track: Track) -> float:
        return float(track.along(self.around, BAND).mean())


def find_tracks(profiles: Profiles, barriers: np.ndarray, strength: np.ndarray) -> list[Track]:
    pieces = sorted(_without_shadows(find_pieces(profiles, barriers)), key=lambda own: own.start)
    support, tracks = _Support(pieces, barriers.shape), []
    for chain in _chains(pieces, barriers, support):
        anchors = [place for place, own in enumerate(chain) if _is_sure(own) or support.of(own) > 2 * IN_BLOCK]
        if anchors:
            tracks.append(_through(_with_near_ends(chain, anchors[0], anchors[-1] + 1)))
    return [own for own in _without_shadows(tracks) if _is_writing(own, support, strength)]


def _is_sure(piece: Track) -> bool:
    return piece.mass > SURE_MASS and piece.texture < SURE_TEXTURE


def _with_near_ends(chain: list[Track], start: int, end: int) -> list[Track]:
    """A doubtful piece at either end belongs to the line if it is as close as a word would be."""
    start -= (
        start > 0 and chain[start].start - chain[start - 1].end <= NOTE_GAP and chain[start - 1].texture < SURE_TEXTURE
    )
    end += end < len(chain) and chain[end].start - chain[end - 1].end <= NOTE_GAP and chain[end].texture < SURE_TEXTURE
    return chain[start:end]


def _is_writing(track: Track, support: _Support, strength: np.ndarray) -> bool:
    """What stands apart from other lines needs more to show for itself, and more still if it is short."""
    n_cells, around = support.around.shape[1], support.of(track)
    to_edge = min(track.start, 2 * (n_cells - track.end))
    if len(track.rows) < FRAGMENT_CELLS < n_cells / 3 and to_edge < (
        EDGE_CELLS if around > IN_MARGIN else EDGE_CELLS // 3
    ):
        return False
    peaks = strength[track.rows.astype(int) // BLOCK, np.arange(track.start, track.end) * CELL // BLOCK]
    darkness = np.sort(peaks)[len(peaks) * 7 // 10]
    if track.mass < LEAST_MASS or track.n_strokes < np.interp(
        darkness, DARKNESS, STROKES if around > IN_BLOCK else STROKES_APART
    ):
        return False
    is_dense = track.mass > LEAST_DENSITY_APART * min(len(track.rows), 10 * PITCH_CELLS)
    return around > IN_BLOCK or (is_dense and track.texture < MOST_TEXTURE_APART)


def _without_shadows(tracks: list[Track]) -> list[Track]:
    """Drop the ridges that the loops and flourishes of a stronger line make beside it."""
    kept: list[Track] = []
    by_row: dict[int, list[Track]] = {}
    for track in sorted(tracks, key=lambda own: -own.mass):
        bands = range(int(track.rows.min()) // PITCH, int(track.rows.max()) // PITCH + 1)
        is_near = np.zeros(len(track.rows), bool)
        for other in {
            id(own): own for band in range(bands.start - 1, bands.stop + 1) for own in by_row.get(band, ())
        }.values():
            start, end = max(track.start, other.start), min(track.end, other.end)
            if start < end:
                own = slice(start - track.start, end - track.start)
                is_near[own] |= (
                    np.abs(track.rows[own] - other.rows[start - other.start : end - other.start]) < CLOSEST_LINES
                )
        if is_near.mean() < 0.5:
            kept.append(track)
            for band in bands:
                by_row.setdefault(band, []).append(track)
    return kept


def _chains(pieces: list[Track], barriers: np.ndarray, support: _Support) -> list[list[Track]]:
    """The closest links are made first. `pieces` are sorted by their starts."""
    following: dict[int, int] = {}
    followers: set[int] = set()
    links = sorted(_candidate_links(pieces))
    nearest = {left: pieces[right].start - pieces[left].end for _, left, right in reversed(links)}
    open_gap = np.clip(OPEN_WORD_GAPS * np.median([*nearest.values(), NOTE_GAP]), NOTE_GAP, OPEN_GAP)
    for _, left, right in links:
        if left not in following and right not in followers:
            row, gap = (
                int(pieces[left].rows[-1] + pieces[right].rows[0]) // 2,
                slice(pieces[left].end - 1, pieces[right].start + 1),
            )
            if not barriers[row, gap].any() and _may_join(pieces[left], pieces[right], support, open_gap):
                following[left] = right
                followers.add(right)
    chains = [[first] for first in range(len(pieces)) if first not in followers]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return [[pieces[own] for own in chain] for chain in chains]


def _may_join(left: Track, right: Track, support: _Support, open_gap: float) -> bool:
    gap, row = right.start - left.end, int(left.rows[-1] + right.rows[0]) // 2 // BAND
    outside, inside = (
        support.column[row, max(0, left.end - NOTE_GAP)],
        support.column[row, right.start : right.end].max(),
    )
    if outside < MARGIN_SHARE * inside and (len(left.rows) > NOTE_CELLS or gap > NOTE_GAP):
        return False  # a note before the straight edge of a column
    if gap <= NOTE_GAP:
        return True
    low, high = sorted([support.of(left), support.of(right)])
    is_in_corner = (
        support.above[row, right.start] < IN_BLOCK
        and support.around[row, right.end + OPEN_GAP :].max(initial=0) < IN_MARGIN
    )
    if (low < IN_MARGIN and high > 2 * IN_MARGIN) or (is_in_corner and len(right.rows) < NOTE_CELLS):
        return False  # a note in the margin, or the page's number
    above, below = (side[row, left.end : right.start].mean() for side in (support.above, support.below))
    # A letter's last line often holds two things, such as a greeting and a date.
    return gap <= (OPEN_GAP if below > IN_BLOCK else open_gap) or min(above, below) > IN_MARGIN


def _candidate_links(pieces: list[Track]) -> list[tuple[float, int, int]]:
    starts, ends = np.array([(own.start, own.end) for own in pieces]).reshape(-1, 2).T
    first_rows, links = np.array([own.rows[: 2 * PITCH_CELLS].mean() for own in pieces]), []
    for index, left in enumerate(pieces):
        near = np.arange(
            *np.searchsorted(starts, [max(left.start + 1, left.end - PITCH_CELLS), left.end + WIDEST_GAP + 1])
        )
        drops = np.abs(first_rows[near] - left.rows[-2 * PITCH_CELLS :].mean())
        fits = (drops < MAX_DROP) & (ends[near] > left.end)
        costs = (starts[near] - left.end).clip(0) + drops
        links += [(cost, index, other) for cost, other in zip(costs[fits].tolist(), near[fits].tolist(), strict=True)]
    return links


def _through(pieces: list[Track]) -> Track:
    cells, firsts = np.unique(np.concatenate([np.arange(own.start, own.end) for own in pieces]), return_index=True)
    rows = np.interp(np.arange(cells[0], cells[-1] + 1), cells, np.concatenate([own.rows for own in pieces])[firsts])
    mass = sum(own.mass for own in pieces)
    return Track(
        int(cells[0]),
        mean(rows, PITCH_CELLS),
        mass,
        sum(own.n_strokes for own in pieces),
        sum(own.mass * own.texture for own in pieces) / mass,
    )
