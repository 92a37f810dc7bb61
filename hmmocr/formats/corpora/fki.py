"""The layouts of IAM and of IAM-HistDB: tables of IDs and texts, in a folder beside that of the images."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from hmmocr.document import Line, Page
from hmmocr.errors import InputError
from hmmocr.files import FilePath, Version, open_text
from hmmocr.formats.corpora.spellings import spelled_out, symbol_table
from hmmocr.formats.folders import identity, is_image, listing, on_disk, parent_of, present
from hmmocr.progress import log
from hmmocr.text.tokens import clean

# Each table, and the folders that its images may be in. The first that is there stands for the corpus.
TABLES = {
    "ascii/lines.txt": ["lines"],
    "ascii/words.txt": ["words"],
    "lines.txt": ["lines"],
    "words.txt": ["words"],
    "ground_truth/transcription.txt": ["data/line_images_normalized", "data/line_images"],
    "ground_truth/word_labels.txt": ["data/word_images_normalized", "data/word_images"],
}
IAM_TEXT_FIELD = 8
MAX_DEPTH = 4  # from an image up to the corpus
_IAM_ROW = re.compile(r"\S+ (ok|err?) ")


class Entry(NamedTuple):
    id: str
    text: str
    origin: str
    image: FilePath | None


class Corpus:
    def __init__(self, root: FilePath, tables: dict[str, FilePath]) -> None:
        """`tables` has the folder of each one's images."""
        self.root, self.tables = root, tables
        self._entries: dict[str, dict[str, Entry]] = {}

    @classmethod
    def at(cls, root: FilePath) -> "Corpus | None":
        pairs = [(table, root / own) for table in present(root, TABLES) for own in TABLES[table]]
        tables = {table: folder for table, folder in reversed(pairs) if folder.is_dir() and _is_table(root, table)}
        return cls(root, dict(reversed(tables.items()))) if tables else None

    def pages(self, path: FilePath) -> Iterator[Page] | None:
        """Those that a path in the corpus stands for: its root, a table, a list of IDs, or images. Else None."""
        inside = identity(path).rstrip("/")
        for table in self.tables:
            if inside in (identity(self.root).rstrip("/"), identity(self.root / table)):
                return self._pages(self.entries(table).values())
        for table, folder in self.tables.items():
            if f"{inside}/".startswith(f"{identity(folder).rstrip('/')}/"):
                entries, images = self._texts(table), [path] if is_image(path) else _images_under(path)
                return (self._page(entries.get(own.stem, Entry("", "", "", None)), own) for own in images)
        if path.suffix == ".txt" and (listed := self._listed(path)):
            return self._pages(listed)
        return None

    def entries(self, table: str) -> dict[str, Entry]:
        if table not in self._entries:
            images = {image.stem: image for image in _images_under(self.tables[table])}
            self._entries[table] = {id: own._replace(image=images.get(id)) for id, own in self._texts(table).items()}
        return self._entries[table]

    def _texts(self, table: str) -> dict[str, Entry]:
        return _read_table(self.root, table, Version.of(on_disk(self.root / table)))

    def text_of(self, id: str) -> str | None:
        return next((own[id].text for own in map(self._texts, self.tables) if id in own), None)

    def _listed(self, path: FilePath) -> list[Entry]:
        """A split names lines or words, or whole pages."""
        wanted = {fields[0]: origin for origin, fields in _rows(path)}
        for table in self.tables:
            found = [(own, wanted.keys() & _prefixes(own.id)) for own in self.entries(table).values()]
            if used := set().union(*(names for _, names in found)):
                unknown = [Entry(name, "", origin, None) for name, origin in wanted.items() if name not in used]
                return [own for own, names in found if names] + unknown
        return []

    def _pages(self, entries: Iterable[Entry]) -> Iterator[Page]:
        lacking = []
        for entry in entries:
            if entry.image is None:
                lacking.append(entry)
            else:
                yield self._page(entry, entry.image)
        if lacking:  # many hold only a part of a corpus
            names = ", ".join(entry.id for entry in lacking[:5]) + ", …" * (len(lacking) > 5)
            log.warning(f"{lacking[0].origin}: entries with no image, which are left out: {len(lacking)} ({names}).")

    def _page(self, entry: Entry, image: FilePath) -> Page:
        form = "-".join(entry.id.split("-")[: 1 if entry.id[:1].isdigit() else 2])
        return Page(str(image), image, (Line(entry.text or None),), self._writers.get(form, form), entry.origin)

    @cached_property
    def _writers(self) -> dict[str, str]:
        tables = [self.root / own for own in present(self.root, ("ascii/forms.txt", "forms.txt"))]
        return {fields[0]: fields[1] for table in tables for _, fields in _rows(table) if fields[1:]}


class CorpusFinder:
    def __init__(self) -> None:
        self._found: dict[str, Corpus | None] = {}

    def around(self, folder: FilePath, depth: int = MAX_DEPTH) -> Corpus | None:
        """The corpus that is this folder, or that holds it."""
        if str(folder) not in self._found:
            with suppress(OSError):
                self._found[str(folder)] = Corpus.at(folder)
        return self._found.get(str(folder)) or (self.around(parent_of(folder), depth - 1) if depth > 1 else None)


@lru_cache(2)  # for a caller who names its images one at a time
def _read_table(root: FilePath, table: str, version: Version) -> dict[str, Entry]:
    rows, is_iam, entries = list(_rows(root / table)), not table.startswith("ground_truth"), {}
    symbols = {} if is_iam else symbol_table(root, (fields[1] for _, fields in rows if fields[1:]))
    for origin, fields in rows:
        if len(fields) < (IAM_TEXT_FIELD + 1 if is_iam else 2):
            raise InputError(f"{origin} has too few fields.")
        text = " ".join(fields[IAM_TEXT_FIELD:]).replace("|", " ") if is_iam else spelled_out(fields[1], symbols)
        entries[fields[0]] = Entry(fields[0], clean(text), origin, None)
    return entries


def _is_table(root: FilePath, table: str) -> bool:
    """Other programs have a `lines.txt` too."""
    first = next(_rows(root / table), None)
    return first is not None and (table.startswith("ground_truth") or bool(_IAM_ROW.match(" ".join(first[1]))))


def _rows(path: FilePath) -> Iterator[tuple[str, list[str]]]:
    with open_text(path) as file:
        for number, row in enumerate(file, 1):
            if row.strip() and not row.startswith("#"):
                yield f"{path}, line {number}", row.split()


def _images_under(folder: FilePath, depth: int = MAX_DEPTH) -> Iterator[FilePath]:
    folders, files = listing(folder)
    yield from filter(is_image, files)
    for own in folders if depth else ():
        yield from _images_under(own, depth - 1)


def _prefixes(id: str) -> set[str]:
    """
    >>> sorted(_prefixes("d-006a-001"))
    ['d', 'd-006', 'd-006a', 'd-006a-001']
    """
    return {id, *(id[: found.start()] for found in re.finditer(r"[-_]|(?<=\d)[a-z]", id))}
