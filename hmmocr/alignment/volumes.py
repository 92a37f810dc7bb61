"""Aligning pages with an edition: read them all, find them in the text, and let the ink choose the spellings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from hmmocr.alignment.lines import Choice, LineAligner
from hmmocr.alignment.pairing import Heard
from hmmocr.alignment.tolerant import Editions, HeardPage, Pairing
from hmmocr.document import Line, Page
from hmmocr.line_writing import MeasuredPage, measure_page
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder
from hmmocr.page_map import PageMap
from hmmocr.progress import Progress, log, part
from hmmocr.recognition import recognize_lazily
from hmmocr.text.tokens import SPACE


class _Offer(NamedTuple):
    """For one line."""

    heard: list[str]
    choices: list[Choice]


def with_editions(
    given: list[Page],
    editions: Editions,
    aligner: LineAligner,
    finder: LineFinder,
    page_map: PageMap,
    progress: Progress,
) -> Iterator[Page]:
    pages, heard = _read(given, aligner.model, finder, page_map, part(progress, 0, 0.45))
    progress("Finding the pages in the text", 0.45)
    pairing = Pairing(pages, heard, editions, aligner.model.alphabet, page_map.on_error)
    numbers, placed = {id(page): number for number, page in enumerate(pages)}, [set[int]() for _ in pages]

    def offers(page: Page) -> list[_Offer]:
        return [
            _Offer(
                [token for pair in pairs for token in (SPACE, *pair.heard.tokens)][1:], list(map(pairing.choice, pairs))
            )
            for pairs in pairing.pairs[numbers[id(page)]]
        ]

    done: dict[int, Page] = {}
    for page, (aligned, are_placed) in page_map(partial(_choose, aligner), pages, beside=offers):
        number = numbers[id(page)]
        pairs = zip(chain(*pairing.pairs[number]), are_placed, strict=True)
        done[number], placed[number] = aligned, {word for pair, is_placed in pairs if is_placed for word in pair.words}
        progress("Aligning", 0.5 + len(done) / len(pages) / 2)
    unplaced = pairing.unplaced(placed)
    if n_words := sum(len(passage.split()) for page in unplaced for passage in page):
        log.warning(f"Words of the text that found no place: {n_words}. TSV and JSON Lines list them.")
    return (replace(page, is_aligned=True, unplaced=tuple(unplaced[number])) for number, page in done.items())


def _read(
    given: list[Page], model: Model, finder: LineFinder, page_map: PageMap, progress: Progress
) -> tuple[list[Page], list[HeardPage]]:
    """The pages with their lines, and the words that the model or a reviewer sees on each."""
    pages, heard = [], []
    for page in recognize_lazily(
        given, model, reject=False, kind=finder.kind, regions=finder.regions, **vars(page_map)
    ):
        words = [
            [(own, 1.0) for own in (line.text or "").split()]
            if line.is_accepted
            else [(own.text, own.confidence or 0.0) for own in line.words]
            for line in page.lines
        ]
        heard.append([[Heard(tuple(model.script.tokens(text)), sure) for text, sure in line] for line in words])
        pages.append(
            replace(page, lines=tuple(own if own.is_accepted else replace(own, words=()) for own in page.lines))
        )
        progress("Reading", len(pages) / max(len(given), len(pages)))
    return pages, heard


def _choose(aligner: LineAligner, pages: list[Page], offers: list[list[_Offer]]) -> Iterator[tuple[Page, list[bool]]]:
    """Each page, and for each of its words whether the edition's is placed on it."""
    measured = [measure_page(aligner.model, LineFinder("line"), page) if page.lines else None for page in pages]
    usable = [
        own if isinstance(own, MeasuredPage) else MeasuredPage(page, [0.0] * len(page.lines))
        for own, page in zip(measured, pages, strict=True)
    ]
    scored = aligner.score_pages(usable, [[own.heard for own in page] for page in offers])
    for page, of_lines, page_scores in zip(pages, offers, scored, strict=True):
        lines, are_placed = [], list[bool]()
        for line, (_, choices), scores in zip(page.lines, of_lines, page_scores, strict=True):
            if found := scores and aligner.with_choices(scores, choices):
                are_placed += [bool(own.editions[at]) for own, at in zip(choices, found[1], strict=True)]
            else:
                are_placed += [bool(line.is_accepted)] * len(choices)
            lines.append(line.with_reading(found[0] if found else Line(line.text, 0.0)))
        yield replace(page, lines=tuple(lines)), are_placed
