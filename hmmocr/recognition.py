"""Reading pages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hmmocr.document import Alternative, Line, Page
from hmmocr.emissions.scorer import Scorer
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, Paths, paths_of
from hmmocr.formats.inputs import Data, iter_pages
from hmmocr.formats.lm_file import is_kenlm_binary
from hmmocr.image.loading import load_grey
from hmmocr.image.normalization import MAX_COLUMNS, Writing, find_writing
from hmmocr.image.width import WidthCues
from hmmocr.language import Entries
from hmmocr.lattice import Lattice
from hmmocr.model import Model, load
from hmmocr.parallel import Workers
from hmmocr.progress import log
from hmmocr.reading import BATCH_LINES, Reading, read_writings
from hmmocr.search.rescoring import KenlmRescorer
from hmmocr.text.words import broken_word
from hmmocr.transcription import transcribe, with_alternatives

MAX_N_BEST = 1000
N_BEST_WIDENINGS = (1.5, 2.25, 3.5)  # of the beam, while the lattice holds too few texts


def recognize(
    data: Data,
    model: Model | PathLike,
    *,
    lm: Paths = (),
    lexicon: Entries | None = None,
    reject: bool = True,
    n_best: int | None = None,
    lattices: bool = False,
    device: str = "cpu",
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> list[Page]:
    """Read every image in `data`, which is anything that `hmmocr.read` takes.

    `lm` and `lexicon` are as in `Model.with_lm` and `Model.with_lexicon`; `lm` may also be a KenLM binary model.
    `n_best` fills each line's `alternatives`, and `lattices` its `lattice`. A bad item raises `InputError`, unless
    `on_error` takes the error and returns; the item is then left out.
    """
    pages = recognize_lazily(
        data, model, lm=lm, lexicon=lexicon, reject=reject, n_best=n_best, lattices=lattices,
        device=device, jobs=jobs, on_error=on_error,
    )  # fmt: skip
    return list(pages)


def recognize_lazily(
    data: Data,
    model: Model | PathLike,
    *,
    lm: Paths = (),
    lexicon: Entries | None = None,
    reject: bool = True,
    n_best: int | None = None,
    lattices: bool = False,
    device: str = "cpu",
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> Iterator[Page]:
    """Like `recognize`, but yields each page in turn, in memory that does not grow with their number."""
    if n_best is not None and not 1 <= n_best <= MAX_N_BEST:
        raise UsageError(f"n_best must be from 1 to {MAX_N_BEST}, not {n_best}.")
    model, rescore = _with_language(load(model), paths_of(lm), lexicon, reject)
    reader = _Reader(model, model.scorer(device), rescore, reject, n_best, lattices)
    if device != "cpu" and jobs == 1:
        jobs = 2  # one thread searches while the other waits for the GPU

    def pages() -> Iterator[Page]:
        before, n_rejected = None, 0
        with Workers(jobs) as workers:
            for result in workers.stream_batches(reader.read, iter_pages(data, on_error), BATCH_LINES[device]):
                if isinstance(result, InputError):
                    before = None
                    on_error(result)
                else:
                    before = reader.in_context(result, before)
                    n_rejected += len(before.lines[0].rejected)
                    yield before
        if n_rejected:
            log.warning(f"Words that were rejected, and are not in the text: {n_rejected}. JSON Lines lists them.")

    return pages()


def _with_language(
    model: Model, lms: list[PathLike], lexicon: Entries | None, reject: bool
) -> tuple[Model, Callable[[Lattice], Lattice]]:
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
    read: tuple[Reading, Writing] | None = None


@dataclass(frozen=True)
class _Reader:
    model: Model
    scorer: Scorer
    rescore: Callable[[Lattice], Lattice]
    reject: bool
    n_best: int | None
    keeps_lattices: bool

    def read(self, pages: Sequence[Page]) -> list[_Result | InputError]:
        model, writings = self.model, {}
        results: list[_Result | InputError] = []
        for index, page in enumerate(pages):
            try:
                if writing := find_writing(load_grey(page), model.settings.normalize):
                    if writing.n_columns(model.widths.guess(WidthCues.of(writing))) > MAX_COLUMNS:
                        raise InputError(f"{page.label} is too long for one line. Cut it into shorter ones.")
                    writings[index] = writing
                results.append(_Result(replace(page, lines=(self._blank(),))))
            except InputError as error:
                results.append(error)
        readings = read_writings(model, self.scorer, list(writings.values()))
        for (index, writing), reading in zip(writings.items(), readings, strict=True):
            results[index] = _Result(replace(pages[index], lines=(self._line(reading, writing),)), (reading, writing))
        return results

    def in_context(self, result: _Result, before: Page | None) -> Page:
        """Search again if the line before, on the same page, ended in the middle of a word."""
        page, read = result
        line_before = before.text or "" if before and page.group and before.group == page.group else ""
        if read is None or not (self.model.uses_words and broken_word(line_before)):
            return page
        reading, writing = read
        reading = reading.with_lattice(self.model.search(reading.scores, line_before=line_before))
        return replace(page, lines=(self._line(reading, writing, line_before),))

    def _blank(self) -> Line:
        return Line("", 1.0, alternatives=(Alternative("", 1.0),) if self.n_best else ())

    def _line(self, reading: Reading, writing: Writing, line_before: str = "") -> Line:
        if (lattice := self.rescore(reading.lattice)) is not reading.lattice:
            reading = reading.with_lattice(lattice)
        line = transcribe(self.model, reading, writing, reject=self.reject)
        if self.n_best is not None:
            line = with_alternatives(line, self.model, lattice, self.n_best)
            for widening in N_BEST_WIDENINGS:
                if len(line.alternatives) < self.n_best:
                    wider = self.model.search(reading.scores, line_before=line_before, widening=widening)
                    line = with_alternatives(line, self.model, self.rescore(wider), self.n_best)
        return replace(line, lattice=lattice) if self.keeps_lattices else line
