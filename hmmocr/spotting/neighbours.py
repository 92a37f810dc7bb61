"""The lines in which two frequent terms stand side by side, from their postings alone."""

import numpy as np

from hmmocr.formats.index_file import Places
from hmmocr.formats.index_lines import MOST_PLACES, WORD_PLACES, probability_of


def side_by_side(first: Places, second: Places) -> list[tuple[float, int]]:
    """The product of both probabilities and the first's line, from the likeliest down. It may list too many."""
    order = np.argsort(keys := second.line * MOST_PLACES + second.start)
    ends = np.flatnonzero(first.is_last)
    sources = np.append(np.arange(len(first.line)), ends)
    # In the next line, the rest of a broken word may come first.
    lows = np.append(first.line * MOST_PLACES + first.end - WORD_PLACES // 2, (first.line[ends] + 1) * MOST_PLACES)
    widths = np.where(np.arange(len(lows)) < len(first.line), 3 * WORD_PLACES // 2, 2 * WORD_PLACES)
    starts, stops = np.searchsorted(keys[order], [lows, lows + widths])
    counts = stops - starts
    ours, theirs = (
        np.repeat(sources, counts),
        order[np.repeat(stops - counts.cumsum(), counts) + np.arange(counts.sum())],
    )
    promises = probability_of(first.cost[ours]) * probability_of(second.cost[theirs])
    best = np.argsort(-promises, kind="stable")
    return list(zip(promises[best].tolist(), first.line[ours[best]].tolist(), strict=True))
