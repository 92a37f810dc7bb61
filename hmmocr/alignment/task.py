"""Aligning pages with their lines' own texts, or with an edition."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from hmmocr.alignment.lines import LineAligner, Scored
from hmmocr.alignment.pairing import Heard
from hmmocr.alignment.tolerant import Editions, HeardPage, Pairing
from hmmocr.document import Line, Page
from hmmocr.errors import ErrorHandler, InputError, stop
from hmmocr.files import PathLike
from hmmocr.formats.inputs import Data, iter_pages, kinds_of
from hmmocr.hmm.trellis import MAX_TOKENS
from hmmocr.line_writing import Found, MeasuredPage, measure_page
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.page_lines import LONG_TEXT, LineFinder, page_batches
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, log, silent
from hmmocr.reading import BATCH_LINES
from hmmocr.recognition import recognize_lazily
from hmmocr.text.tokens import SPACE


def align(
    data: Data,
    model: Model | PathLike | None = None,
    *,
    text: PathLike | None = None,
    kind: str = "auto",
    regions: Collection[str] = (),
    device: str = "cpu",
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
) -> list[Page]:
    """Give words and glyphs their boxes, from each line's own text or from the edition `text`: a file or a folder.

    With `text`, a word's `text` is the page's spelling and its `edition` the edition's, and a page lists what is
    `unplaced`. Lines that were accepted in review stay as they are.
    """
    pages = align_lazily(
        data,
        model,
        text=text,
        kind=kind,
        regions=regions,
        device=device,
        jobs=jobs,
        on_error=on_error,
        progress=progress,
    )
    return list(pages)


def align_lazily(
    data: Data,
    model: Model | PathLike | None = None,
    *,
    text: PathLike | None = None,
    kind: str = "auto",
    regions: Collection[str] = (),
    device: str = "cpu",
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
) -> Iterator[Page]:
    """Like `align`, but yields each page in turn. With an edition, the first comes only when all are done."""
    model = load(model)
    finder = LineFinder(kind, kinds_of(regions), model.script.right_to_left)
    job = _Job(LineAligner(model, model.scorer(device)), finder, device, jobs, on_error, progress)
    editions = None if text is None else Editions(Path(text), model.script)
    pages = iter_pages(data, on_error)
    return job.with_own_texts(pages) if editions is None else job.with_editions(pages, editions)


def align_measured(aligner: LineAligner, pages: Sequence[MeasuredPage]) -> list[Page]:
    """Each line with its own text."""
    tokenize = aligner.model.script.tokens
    tokens = [[tokenize((line.text or "")[: 10 * MAX_TOKENS]) for line in own.page.lines] for own in pages]
    aligned = []
    for (page, _), texts, scored in zip(pages, tokens, _score(aligner, pages, tokens), strict=True):
        lines = []
        for line, own, scores in zip(page.lines, texts, scored, strict=True):
            found = aligner.with_text(scores, own) if scores and own else None
            if found is None and not line.is_accepted:
                reason = (
                    "it has no text" if not own else "its text is too long for it" if scores else "it shows no writing"
                )
                log.warning(f"{page.label_of(line)} is not aligned: {reason}.")
            lines.append(line.with_reading(replace(found or Line(confidence=0.0), text=line.text)))
        aligned.append(replace(page, lines=tuple(lines), is_aligned=True))
    return aligned


def _score(
    aligner: LineAligner, pages: Sequence[MeasuredPage], tokens: Sequence[Sequence[Sequence[str]]]
) -> list[list[Scored | None]]:
    wanted = [
        [
            (found, own) if isinstance(found, Found) and own and not line.is_accepted else None
            for line, found, own in zip(page.page.lines, page.found, texts, strict=True)
        ]
        for page, texts in zip(pages, tokens, strict=True)
    ]
    scored = iter(aligner.score([own for page in wanted for own in page if own]))
    return [[own and next(scored) for own in page] for page in wanted]


@dataclass(frozen=True)
class _Job:
    aligner: LineAligner
    finder: LineFinder
    device: str
    jobs: int | None
    on_error: ErrorHandler
    progress: Progress

    def with_own_texts(self, pages: Iterable[Page]) -> Iterator[Page]:
        def measure(page: Page) -> MeasuredPage | InputError:
            is_line = self.finder.kind == "auto" and 0 < len(page.text or "") <= LONG_TEXT
            measured = measure_page(
                self.aligner.model, replace(self.finder, kind="line") if is_line else self.finder, page
            )
            if isinstance(measured, MeasuredPage) and measured.page.has_layout and not page.has_layout:
                return InputError(f"{page.label} is a page whose lines have no texts. Give its text with --text.")
            return measured

        def run(batch: list[Page]) -> list[Page | InputError]:
            measured = list(map(measure, batch))
            aligned = iter(align_measured(self.aligner, [own for own in measured if isinstance(own, MeasuredPage)]))
            return [own if isinstance(own, InputError) else next(aligned) for own in measured]

        with Workers(self.jobs) as workers:
            for result in chain.from_iterable(workers.stream(run, page_batches(pages, BATCH_LINES[self.device]))):
                if isinstance(result, InputError):
                    self.on_error(result)
                else:
                    yield result

    def with_editions(self, given: Iterable[Page], editions: Editions) -> Iterator[Page]:
        pages, heard = self._read(list(given))
        self.progress("Finding the pages in the text", 0.45)
        pairing, placed = (
            Pairing(pages, heard, editions, self.aligner.model.alphabet, self.on_error),
            [set[int]() for _ in pages],
        )
        numbers = {id(page): number for number, page in enumerate(pages)}

        def run(batch: list[Page]) -> list[Page]:
            return self._choose([(numbers[id(page)], page) for page in batch], pairing, placed)

        done: list[Page] = []
        with Workers(self.jobs) as workers:
            for batch in workers.stream(run, page_batches(pages, BATCH_LINES[self.device])):
                done += batch
                self.progress("Aligning", 0.5 + len(done) / len(pages) / 2)
        unplaced = pairing.unplaced(placed)
        if n_words := sum(len(passage.split()) for page in unplaced for passage in page):
            log.warning(f"Words of the text that found no place: {n_words}. TSV and JSON Lines list them.")
        return (replace(page, is_aligned=True, unplaced=tuple(own)) for page, own in zip(done, unplaced, strict=True))

    def _read(self, given: list[Page]) -> tuple[list[Page], list[HeardPage]]:
        """The pages with their lines, and the words that the model or a reviewer sees on each."""
        model, finder, pages, heard = self.aligner.model, self.finder, [], []
        readings = recognize_lazily(
            given,
            model,
            reject=False,
            kind=finder.kind,
            regions=finder.regions,
            device=self.device,
            jobs=self.jobs,
            on_error=self.on_error,
        )
        for page in readings:
            words = [
                [(own, 1.0) for own in (line.text or "").split()]
                if line.is_accepted
                else [(own.text, own.confidence or 0.0) for own in line.words]
                for line in page.lines
            ]
            heard.append([[Heard(tuple(model.script.tokens(text)), sure) for text, sure in line] for line in words])
            pages.append(
                replace(page, lines=tuple(line if line.is_accepted else replace(line, words=()) for line in page.lines))
            )
            self.progress("Reading", 0.45 * len(pages) / max(len(given), len(pages)))
        return pages, heard

    def _choose(self, batch: list[tuple[int, Page]], pairing: Pairing, placed: list[set[int]]) -> list[Page]:
        measured = [
            measure_page(self.aligner.model, LineFinder("line"), page) if page.lines else MeasuredPage(page, [])
            for _, page in batch
        ]
        usable = [
            own if isinstance(own, MeasuredPage) else MeasuredPage(page, [0.0] * len(page.lines))
            for own, (_, page) in zip(measured, batch, strict=True)
        ]
        tokens = [
            [[token for pair in line for token in (SPACE, *pair.heard.tokens)][1:] for line in pairing.pairs[number]]
            for number, _ in batch
        ]
        done = []
        for (number, page), scored in zip(batch, _score(self.aligner, usable, tokens), strict=True):
            lines = []
            for line, pairs, scores in zip(page.lines, pairing.pairs[number], scored, strict=True):
                choices = list(map(pairing.choice, pairs))
                found = scores and self.aligner.with_choices(scores, choices)
                texts = (
                    [own.editions[at] for own, at in zip(choices, found[1], strict=True)]
                    if found
                    else [line.is_accepted] * len(pairs)
                )
                placed[number].update(
                    word for pair, text in zip(pairs, texts, strict=True) if text for word in pair.words
                )
                lines.append(line.with_reading(found[0] if found else Line(line.text, 0.0)))
            done.append(replace(page, lines=tuple(lines)))
        return done
