"""From pages that were read, and their edition, to the spellings that each line's words may have."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from hmmocr.alignment.forcing import Spelling
from hmmocr.alignment.habits import Habits, with_marks_of
from hmmocr.alignment.lines import Choice
from hmmocr.alignment.pairing import Edition, Heard, Pair
from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.formats.editions import SUFFIXES, read_edition
from hmmocr.formats.folders import listing
from hmmocr.formats.image_finder import loose
from hmmocr.progress import log
from hmmocr.text.script import Script
from hmmocr.text.tokens import SPACE

MOST_TOKENS = 2500  # that are matched at once
SURE_READING = 0.7
LEAST_LIKENESS = 0.45  # a word that the page spells less like the edition's is another word
LIKELY_MISREAD = 0.5  # unless the model is less sure of it than this: then its place between its neighbours counts
DOUBT_WEIGHT = 6.0  # of the log of its confidence, against a reading that no text or habit explains
ONLY_ON_PAGE = 0.5  # what is left of the confidence in a word that no text vouches for

HeardPage = list[list[Heard]]


class Editions:
    """One text for all pages, or a folder with one for each."""

    def __init__(self, path: Path, script: Script) -> None:
        self.path, self.is_folder = path, path.is_dir()
        files = (
            [Path(str(own)) for own in listing(path).files if own.suffix.lower() in SUFFIXES]
            if self.is_folder
            else [path]
        )
        self.files: dict[str, Path] = {}
        for file in files:
            if (other := self.files.setdefault(loose(file.stem.removesuffix(".gt")), file)) != file:
                raise InputError(f"{other} and {file.name} are texts for the same page. Keep one.")
        if not files:
            raise InputError(f"{path} holds no text: no {', '.join(SUFFIXES)} file.")
        self.open = cache(lambda file: Edition(read_edition(file), script))
        if not self.is_folder:
            self.open(path)  # a bad file is named before the long work

    def file_of(self, page: Page) -> Path | None:
        if not self.is_folder:
            return self.path
        names = page.stem, Path(page.name).name, page.group, Path(page.group).stem
        return next((self.files[key] for key in map(loose, names) if key in self.files), None)


class Pairing:
    """Of all pages with their editions."""

    def __init__(
        self,
        pages: Sequence[Page],
        heard: Sequence[HeardPage],
        editions: Editions,
        signs: Container[str],
        on_error: Callable[[InputError], None],
    ) -> None:
        self.editions: list[Edition | None] = []
        opened: dict[Path | None, Edition | None] = {None: None}
        for page, file in zip(pages, files := list(map(editions.file_of, pages)), strict=True):
            if file is None:
                log.warning(f"{page.label} has no text in {editions.path}, so none is placed on it.")
            elif file not in opened:
                try:
                    opened[file] = editions.open(file)
                except InputError as error:
                    opened[file] = None
                    on_error(error)
            self.editions.append(opened[file])
        if unused := sorted(set(editions.files.values()) - set(files)):
            log.warning(f"Texts that belong to no page: {len(unused)}, such as {unused[0]}.")
        self.habits = Habits()
        for _ in range(2):  # signs such as & match their letters once they are known
            self.pairs = self._pair(pages, heard)
            sure = (
                own
                for page in self.pairs
                for line in page
                for own in line
                if own.words and own.is_whole and own.heard.confidence > SURE_READING
            )
            self.habits = Habits(((own.spellings[0], own.heard.tokens) for own in sure), signs)
            if not self.habits.expansions:
                break

    def choice(self, pair: Pair) -> Choice:
        heard, confidence = pair.heard
        if not pair.spellings:
            return Choice([Spelling(heard, 0)], [ONLY_ON_PAGE * confidence], [pair.text], pair.continues)
        given = [own for own in pair.spellings if SPACE not in own]
        given += [tuple(map(str.lower, own)) for own in given if heard[0].lower() == heard[0]]
        variants = [own for each in given for own in (each, *self.habits.variants(each), with_marks_of(each, heard))]
        spellings, trust, texts = [], [], []
        for tokens in dict.fromkeys([*filter(None, variants), heard]):
            log_odds = max(self.habits.log_odds(own, tokens) for own in pair.spellings)
            doubt = 0 if tokens in variants else DOUBT_WEIGHT * math.log(max(confidence, 1e-3))
            spellings.append(Spelling(tokens, log_odds + doubt))
            is_placed = tokens in variants or pair.likeness >= LEAST_LIKENESS or confidence < LIKELY_MISREAD
            texts.append(pair.text * is_placed)
            if tokens in variants:
                trust.append(1.0 if tokens == heard else 0.9)
            else:  # only the model says so
                trust.append(confidence * (pair.likeness if is_placed else ONLY_ON_PAGE))
        return Choice(spellings, trust, texts, pair.continues)

    def unplaced(self, placed: Sequence[set[int]]) -> list[list[str]]:
        """For each page, the passages that found no place. One goes to the page that has the word before it."""
        passages: list[list[str]] = [[] for _ in placed]
        homes: dict[int, tuple[Edition, int, np.ndarray]] = {}
        for number, (edition, words) in enumerate(zip(self.editions, placed, strict=True)):
            if edition is not None:
                if id(edition) not in homes:
                    homes[id(edition)] = edition, number, np.full(len(edition.words), -1)
                homes[id(edition)][2][list(words)] = number
        for edition, home, pages in homes.values():
            for number, run in groupby(zip(pages.tolist(), edition.words, strict=True), lambda own: own[0]):
                if number < 0:
                    passages[home].append(SPACE.join(word.text for _, word in run))
                home = number if number >= 0 else home
        return passages

    def _pair(self, pages: Sequence[Page], heard: Sequence[HeardPage]) -> list[list[list[Pair]]]:
        pairs: list[list[list[Pair]]] = [[[Pair(word) for word in line] for line in page] for page in heard]
        runs = defaultdict(list)
        for edition, lines in self._runs(pages, heard):
            runs[edition].append(lines)
        for edition, places in runs.items():
            edition.restart()
            words = [[heard[page][line] for page, line in lines] for lines in places]
            claims = edition.claim(words, self.habits.expansions)
            for (page, line), own in zip(chain(*places), chain(*claims), strict=True):
                pairs[page][line] = edition.pairs(own)
        return pairs

    def _runs(
        self, pages: Sequence[Page], heard: Sequence[HeardPage]
    ) -> Iterator[tuple[Edition, list[tuple[int, int]]]]:
        """Lines that likely follow one another in the text: those of a page, or of a group."""

        def key(number: int) -> tuple[Edition | None, str | int]:
            return self.editions[number], number if pages[number].has_layout else pages[number].group

        for (edition, _), numbers in groupby(range(len(pages)), key):
            lines = [(page, line) for page in numbers for line in range(len(heard[page]))]
            ends = np.cumsum([sum(len(word.tokens) + 1 for word in heard[page][line]) for page, line in lines])
            if edition is not None and lines:
                part_of = (ends - 1).clip(0) * (ends[-1] // MOST_TOKENS + 1) // max(1, ends[-1])
                for _, part in groupby(zip(part_of.tolist(), lines, strict=True), lambda own: own[0]):
                    yield edition, [line for _, line in part]
