"""Reading pages."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from hmmocr.combination import Voter, combine
from hmmocr.document import Alternative, Line, Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import Paths
from hmmocr.formats.inputs import Data, iter_pages
from hmmocr.language import Entries
from hmmocr.lattice import Lattice
from hmmocr.legibility import Legibility
from hmmocr.line_writing import Found, finder_for
from hmmocr.loading import Models, load_all
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder, group_runs
from hmmocr.page_map import PageMap
from hmmocr.progress import log
from hmmocr.reading import Reading, ReadPage, read_pages
from hmmocr.reading_options import reading_model
from hmmocr.search.rescoring import KenlmRescorer
from hmmocr.text.words import broken_word
from hmmocr.transcription import transcribe, with_alternatives

MAX_N_BEST = 1000
N_BEST_WIDENINGS = (1.5, 2.25, 3.5)  # of the beam, while the lattice holds too few texts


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
    scheduler: str | None = None,
    on_error: ErrorHandler = stop,
) -> list[Page]:
    """Read every image in `data`, which is anything that `hmmocr.read` takes.

    Several models vote on each word.
    `lm` and `lexicon` are as in `Model.with_lm` and `Model.with_lexicon`; `lm` may also be a KenLM binary model.
    Lines are found on any image that is a page, or that `kind` calls one, and `regions` picks zone types.
    `n_best` fills each line's `alternatives`, and `lattices` its `lattice`. A bad item raises `InputError`, unless
    `on_error` takes the error and returns; the item is then left out. `scheduler` is the address of a Dask cluster.
    """
    pages = recognize_lazily(
        data, model, language=language, lm=lm, lexicon=lexicon, lm_weight=lm_weight, insertion_bonus=insertion_bonus,
        reject=reject, n_best=n_best, lattices=lattices, kind=kind, regions=regions, device=device, jobs=jobs,
        scheduler=scheduler, on_error=on_error,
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
    scheduler: str | None = None,
    on_error: ErrorHandler = stop,
) -> Iterator[Page]:
    """Like `recognize`, but yields each page in turn, in memory that does not grow with their number."""
    if n_best is not None and not 1 <= n_best <= MAX_N_BEST:
        raise UsageError(f"n_best must be from 1 to {MAX_N_BEST}, not {n_best}.")
    models = load_all(model)
    if models[1:] and (n_best or lattices):
        raise UsageError("Several models vote on one text, so they give no n-best lists and no lattices.")
    if isinstance(data, list | tuple) and not data:
        data = models[0].own_pages()
    readers = []
    for given in models:
        own, rescore = reading_model(given, language, lm, lexicon, reject, lm_weight, insertion_bonus)
        readers.append(_Reader(own, finder_for(own, kind, regions), device, rescore, reject, n_best, lattices))
        own.check_device(device, is_here=scheduler is None)
    read = partial(_read_by_vote, readers) if readers[1:] else readers[0].read
    by_group = any(own.model.languages or own.model.uses_words for own in readers)
    results = PageMap(jobs, on_error, scheduler, device)(read, iter_pages(data, on_error), by_group=by_group)
    return _with_warnings(page for _, page in results)


def _with_warnings(pages: Iterator[Page]) -> Iterator[Page]:
    n_rejected, legibility = 0, Legibility()
    for page in pages:
        n_rejected += sum(len(line.rejected) for line in page.lines)
        legibility.add(word.confidence or 0 for line in page.lines for word in line.words)
        yield page
    legibility.finish()
    if n_rejected:
        log.warning(f"Words that were rejected, and are not in the text: {n_rejected}. JSON Lines lists them.")


@dataclass(frozen=True, eq=False)
class _Reader:
    model: Model
    finder: LineFinder
    device: str
    rescorer: KenlmRescorer | None
    reject: bool
    n_best: int | None
    keeps_lattices: bool

    def read(self, pages: Sequence[Page]) -> Iterator[Page | InputError]:
        """The line before one may have ended in the middle of a word, also if each is an image of its own."""
        results = iter(self.lattices(pages))
        for run in group_runs(pages):
            before = ""
            for read in islice(results, len(run)):
                if isinstance(read, InputError):
                    before = ""
                    yield read
                    continue
                lines = []
                for line, own in zip(read.page.lines, read.lines, strict=True):
                    lines.append(line.with_reading(self._line(own, before)))
                    before = lines[-1].text or ""
                yield replace(read.page, lines=tuple(lines))

    def lattices(self, pages: Sequence[Page]) -> list[ReadPage | InputError]:
        return read_pages(self.model, self.model.scorer(self.device), self.finder, pages)

    def voters(self, read: ReadPage) -> list[Voter]:
        return [
            Voter.of(self._line(own), own[0].searcher, own[0].scores)
            if isinstance(own, tuple)
            else Voter(self._line(own))
            for own in read.lines
        ]

    def _line(self, read: tuple[Reading, Found] | float, text_before: str = "") -> Line:
        if not isinstance(read, tuple):
            return Line("", read, alternatives=(Alternative("", read),) if self.n_best else ())
        (reading, found), before = read, self.model.script.scanned(text_before) if self.model.uses_words else ""
        search = partial(reading.searcher.search, reading.scores, line_before=before if broken_word(before) else "")
        if (lattice := self._rescored(search() if broken_word(before) else reading.lattice)) is not reading.lattice:
            reading = reading.with_lattice(lattice)
        line = transcribe(self.model, reading, found, reject=self.reject)
        if self.n_best is not None:
            line = with_alternatives(line, self.model, lattice, self.n_best)
            for widening in N_BEST_WIDENINGS:
                if len(line.alternatives) < self.n_best:
                    line = with_alternatives(line, self.model, self._rescored(search(widening=widening)), self.n_best)
        if not self.keeps_lattices:
            return line
        labels = tuple(map(self.model.script.label, lattice.vocabulary))
        return replace(line, lattice=replace(lattice, vocabulary=labels))

    def _rescored(self, lattice: Lattice) -> Lattice:
        return lattice if self.rescorer is None else self.rescorer(lattice)


def _read_by_vote(readers: Sequence[_Reader], pages: Sequence[Page]) -> Iterator[Page | InputError]:
    """All read the lines that the first finds."""
    firsts = readers[0].lattices(pages)
    found = [own.page for own in firsts if isinstance(own, ReadPage) and own.lines]
    others = zip(*(replace(own, finder=LineFinder("line")).lattices(found) for own in readers[1:]), strict=True)
    for first in firsts:
        if isinstance(first, InputError) or not first.lines:
            yield first if isinstance(first, InputError) else first.page
            continue
        reads = [first, *next(others)]
        if errors := [own for own in reads if isinstance(own, InputError)]:
            yield errors[0]
            continue
        voters = [reader.voters(own) for reader, own in zip(readers, reads, strict=True) if isinstance(own, ReadPage)]
        lines = map(Line.with_reading, first.page.lines, map(combine, zip(*voters, strict=True)))
        yield replace(first.page, lines=tuple(lines))
