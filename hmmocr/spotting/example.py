"""A query that is an image: the terms that the model thinks it may show."""

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.files import PathLike
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.index_lines import COST, END, START, probability_of
from hmmocr.line_writing import finder_for
from hmmocr.model import Model
from hmmocr.reading import read_pages
from hmmocr.spotting.indexing import model_of
from hmmocr.spotting.line_spots import Spotter
from hmmocr.spotting.matching import Match
from hmmocr.spotting.queries import MAX_TERMS, Slot, letters_of, weighted
from hmmocr.spotting.ranking import Ranker
from hmmocr.text.terms import is_word

COVERED = 0.6  # of a word's frames, by another reading of that word
SPECK = 0.25  # of the longest word's frames; less, at an edge, is likely a bit of a neighbour


class ExampleReader:
    def __init__(self, file: IndexFile, model: Model | PathLike | None) -> None:
        self.spotter = Spotter(model_of(file, model))

    def matches(self, page: Page, ranker: Ranker, top: int, least: float) -> list[Match]:
        """A score is the probability that both images show the same text."""
        found = [
            own
            for slots in _queries(page, self.spotter, letters_of(ranker.file))
            for own in ranker.best(slots, top, least)
        ]
        by_start = {match.spots[0]: match for match in sorted(found)}
        return sorted(by_start.values(), key=lambda own: -own.probability)[: top or None]


def _queries(page: Page, spotter: Spotter, letters: list[str]) -> list[list[Slot]]:
    """As the words that it seems to show and, if those are several, as one."""
    model = spotter.model
    (read,) = read_pages(model, model.scorer("cpu"), finder_for(model, "word", ()), [page])
    if isinstance(read, InputError):
        raise read
    spots = [
        (term, probability_of(cost), start, end)
        for line in spotter.of_page(read)[:1]
        for term, (cost, start, end) in zip(line.terms, line.numbers[[COST, START, END]].T.tolist(), strict=True)
    ]
    spots = [spot for spot in spots if is_word(spot[0])] or spots
    if not spots:
        raise InputError(f"{page.label} shows no writing that the model can read.")
    words: list[tuple[int, int]] = []
    for _, probability, start, end in spots:
        if (probability > 0.1 or not words) and all(min(end, b) - max(start, a) < 2 for a, b in words):
            words.append((start, end))
    if len(words) > MAX_TERMS:
        raise InputError(f"{page.label} shows over {MAX_TERMS} words. Crop it to what you look for.")
    words.sort()
    for edge in 0, -1:
        if words[edge][1] - words[edge][0] < SPECK * max(end - start for start, end in words):
            del words[edge]

    def slot(first: int, last: int) -> Slot:
        shared = {
            term: probability
            for term, probability, start, end in reversed(spots)
            if min(end, last) - max(start, first) > COVERED * max(last - first, end - start)
        }
        return weighted(shared, letters)

    whole = [[slot(words[0][0], words[-1][1])]] if words[1:] else []
    return [[slot(*word) for word in words], *whole]
