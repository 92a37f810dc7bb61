"""Reading pages."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from hmmocr.combination import Voter, combine
from hmmocr.ctc_model import CtcModel, pages_of
from hmmocr.document import Alternative, Line, Page
from hmmocr.emissions.scorer import Scorer
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, Paths, paths_of
from hmmocr.formats.inputs import Data, iter_pages, sources_of
from hmmocr.formats.lm_file import is_kenlm_binary
from hmmocr.language import Entries
from hmmocr.lattice import Lattice
from hmmocr.legibility import Legibility
from hmmocr.line_writing import Found, finder_for
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder, page_batches
from hmmocr.parallel import Workers
from hmmocr.progress import log
from hmmocr.reading import BATCH_LINES, Reading, ReadPage, read_pages
from hmmocr.search.rescoring import KenlmRescorer
from hmmocr.settings import Settings
from hmmocr.text.words import broken_word
from hmmocr.transcription import transcribe, with_alternatives

MAX_N_BEST = 1000
N_BEST_WIDENINGS = (1.5, 2.25, 3.5)  # of the beam, while the lattice holds too few texts

Models = Model | PathLike | Sequence[Model | PathLike] | None
"""None is the shipped model."""


def recognize(
    data: Data,
    model: Models = None,
    *,
    language: str = "auto",
    lm: Paths = (),
    lexicon: Entries | None = None,
    lm_weight: float | None = None,
    insertion_bonus: float | None = None,
    reject: bool = True,
    n_best: int | None = None,
    lattices: bool = False,
    kind: str = "auto",
    regions: Collection[str] = (),
    device: str = "cpu",
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> list[Page]:
    """Read every image in `data`, which is anything that `hmmocr.read` takes.

    Several models vote on each word.
    `lm` and `lexicon` are as in `Model.with_lm` and `Model.with_lexicon`; `lm` may also be a KenLM binary model.
    Lines are found on any image that is a page, or that `kind` calls one, and `regions` picks zone types.
    `n_best` fills each line's `alternatives`, and `lattices` its `lattice`. A bad item raises `InputError`, unless
    `on_error` takes the error and returns; the item is then left out.
    """
    pages = recognize_lazily(
        data, model, language=language, lm=lm, lexicon=lexicon, lm_weight=lm_weight, insertion_bonus=insertion_bonus,
        reject=reject, n_best=n_best, lattices=lattices, kind=kind, regions=regions, device=device, jobs=jobs,
        on_error=on_error,
    )  # fmt: skip
    return list(pages)


def recognize_lazily(
    data: Data,
    model: Models = None,
    *,
    language: str = "auto",
    lm: Paths = (),
    lexicon: Entries | None = None,
    lm_weight: float | None = None,
    insertion_bonus: float | None = None,
    reject: bool = True,
    n_best: int | None = None,
    lattices: bool = False,
    kind: str = "auto",
    regions: Collection[str] = (),
    device: str = "cpu",
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> Iterator[Page]:
    """Like `recognize`, but yields each page in turn, in memory that does not grow with their number."""
    if n_best is not None and not 1 <= n_best <= MAX_N_BEST:
        raise UsageError(f"n_best must be from 1 to {MAX_N_BEST}, not {n_best}.")
    models = load_all(model)
    if models[1:] and (n_best or lattices):
        raise UsageError("Several models vote on one text, so they give no n-best lists and no lattices.")
    if isinstance(models[0], CtcModel) and not (data := list(sources_of(data))):
        data = pages_of(models[0])
    Settings(lm_weight=lm_weight, insertion_bonus=insertion_bonus)  # checks their ranges
    weights = {name: own for name, own in (("lm_weight", lm_weight), ("bonus", insertion_bonus)) if own is not None}
    readers = []
    for own in models:
        own, rescore = with_language(own.in_language(language), lm, lexicon, reject)
        own = own.with_weights(**weights) if weights else own
        readers.append(
            _Reader(own, finder_for(own, kind, regions), own.scorer(device), rescore, reject, n_best, lattices)
        )
    reader, read = readers[0], partial(_read_by_vote, readers) if readers[1:] else readers[0].read
    if device != "cpu" and jobs == 1:
        jobs = 2  # one thread searches while the other waits for the GPU

    def pages() -> Iterator[Page]:
        before, n_rejected, legibility = None, 0, Legibility()
        with Workers(jobs) as workers:
            batches = page_batches(
                iter_pages(data, on_error), BATCH_LINES[device], by_group=bool(reader.model.languages)
            )
            for result in chain.from_iterable(workers.stream(read, batches)):
                if isinstance(result, InputError):
                    before = None
                    on_error(result)
                else:
                    before = reader.in_context(result, before)
                    n_rejected += sum(len(line.rejected) for line in before.lines)
                    legibility.add(word.confidence or 0 for line in before.lines for word in line.words)
                    yield before
        legibility.finish()
        if n_rejected:
            log.warning(f"Words that were rejected, and are not in the text: {n_rejected}. JSON Lines lists them.")

    return pages()


def load_all(models: Models) -> list[Model]:
    return list(map(load, models or [None])) if isinstance(models, list | tuple) else [load(models)]  # type: ignore[arg-type]


def with_language(
    model: Model, lm: Paths, lexicon: Entries | None, reject: bool
) -> tuple[Model, Callable[[Lattice], Lattice]]:
    """Also returns what rescores its lattices."""
    lms = paths_of(lm)
    if binary := next(filter(is_kenlm_binary, lms), None):
        if len(lms) > 1 or lexicon is not None:
            raise UsageError(f"{binary} is a KenLM binary model, which goes with no other LM or lexicon. Use its ARPA.")
        model = model.with_weights(unlisted_share=1.0)
        return model, KenlmRescorer(binary, model.lm)
    if lms:
        model = model.with_lm(lms)
    if lexicon is not None:
        model = model.with_lexicon(lexicon)
    if model.grammar.is_closed and not reject:
        model = model.with_weights(unlisted_share=0)
    return model, lambda lattice: lattice


class _Result(NamedTuple):
    page: Page
    read: dict[int, tuple[Reading, Found]]
    """By the lines' places, if the line before one may matter."""


@dataclass(frozen=True)
class _Reader:
    model: Model
    finder: LineFinder
    scorer: Scorer
    rescore: Callable[[Lattice], Lattice]
    reject: bool
    n_best: int | None
    keeps_lattices: bool

    def read(self, pages: Sequence[Page]) -> list[_Result | InputError]:
        read = read_pages(self.model, self.scorer, self.finder, pages)
        return [own if isinstance(own, InputError) else self._result(own) for own in read]

    def in_context(self, result: _Result, before: Page | None) -> Page:
        """Search a line again if the one before it, on the same page, ended in the middle of a word."""
        page, read = result
        is_next = before and page.group and before.group == page.group and not page.has_layout
        lines = [before.lines[-1] if is_next and before and before.lines else Line(), *page.lines]
        for place, (reading, found) in read.items():
            if broken_word(line_before := self.model.script.scanned(lines[place].text or "")):
                again = reading.with_lattice(self.model.search(reading.scores, line_before=line_before))
                lines[place + 1] = lines[place + 1].with_reading(self._line(again, found, line_before))
        return replace(page, lines=tuple(lines[1:]))

    def voters(self, read: ReadPage) -> list[Voter]:
        return [
            Voter.of(self._line(*own), self.model, own[0].scores) if isinstance(own, tuple) else Voter(self._blank(own))
            for own in read.lines
        ]

    def _result(self, read: ReadPage) -> _Result:
        texts = (self._line(*own) if isinstance(own, tuple) else self._blank(own) for own in read.lines)
        page = replace(read.page, lines=tuple(map(Line.with_reading, read.page.lines, texts)))
        kept = {place: own for place, own in enumerate(read.lines) if isinstance(own, tuple) and self.model.uses_words}
        return _Result(page, kept)

    def _blank(self, confidence: float) -> Line:
        return Line("", confidence, alternatives=(Alternative("", confidence),) if self.n_best else ())

    def _line(self, reading: Reading, found: Found, line_before: str = "") -> Line:
        if (lattice := self.rescore(reading.lattice)) is not reading.lattice:
            reading = reading.with_lattice(lattice)
        line = transcribe(self.model, reading, found, reject=self.reject)
        if self.n_best is not None:
            line = with_alternatives(line, self.model, lattice, self.n_best)
            for widening in N_BEST_WIDENINGS:
                if len(line.alternatives) < self.n_best:
                    wider = self.model.search(reading.scores, line_before=line_before, widening=widening)
                    line = with_alternatives(line, self.model, self.rescore(wider), self.n_best)
        if not self.keeps_lattices:
            return line
        return replace(
            line, lattice=replace(lattice, vocabulary=tuple(map(self.model.script.label, lattice.vocabulary)))
        )


def _read_by_vote(readers: Sequence[_Reader], pages: Sequence[Page]) -> list[_Result | InputError]:
    """All read the lines that the first finds."""

    def voted(first: ReadPage) -> _Result | InputError:
        voters = [readers[0].voters(first)]
        for reader in readers[1:] if first.lines else ():
            (read,) = read_pages(reader.model, reader.scorer, LineFinder("line"), [first.page])
            if isinstance(read, InputError):
                return read
            voters.append(reader.voters(read))
        lines = map(Line.with_reading, first.page.lines, map(combine, zip(*voters, strict=True)))
        return _Result(replace(first.page, lines=tuple(lines)), {})

    found = read_pages(readers[0].model, readers[0].scorer, readers[0].finder, pages)
    return [own if isinstance(own, InputError) else voted(own) for own in found]
