"""An index in one SQLite file: each line's spots, and tables that lead from a term to the lines."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmmocr.document import Box, Page
from hmmocr.errors import InputError
from hmmocr.files import PathLike, replacing
from hmmocr.formats.database import FileNames, Format, storable
from hmmocr.text.terms import is_word, key_of, sound_of

FORMAT = Format("index", 0x686D6D69, 1)
SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE pages (
    number INTEGER PRIMARY KEY AUTOINCREMENT, place TEXT UNIQUE, stamp TEXT, digest TEXT, name TEXT, grouping TEXT,
    facts TEXT
);
CREATE TABLE lines (number INTEGER PRIMARY KEY AUTOINCREMENT, page INTEGER, id TEXT, text TEXT, spots BLOB);
CREATE INDEX lines_of_page ON lines (page);
CREATE TABLE postings (
    key TEXT, cost INTEGER, line INTEGER, form INTEGER, place INTEGER, PRIMARY KEY (key, cost, line, form, place)
) WITHOUT ROWID;
CREATE TABLE terms (number INTEGER PRIMARY KEY, key TEXT UNIQUE, sound TEXT, cost INTEGER);
CREATE INDEX terms_by_sound ON terms (sound);
CREATE VIRTUAL TABLE trigrams USING fts5(
    key, content='', detail=none, columnsize=0, tokenize='trigram case_sensitive 1'
);
"""
COST_STEPS = 16  # in a unit of log odds
LISTED_COST = 74  # wildcards and spelling variants find a term once it has somewhere had a probability of 1%
CACHE_KB = 64_000
COST, START, END, X0, Y0, X1, Y1, REST = range(8)
NO_REST = -1
WORD_PLACES, MOST_PLACES = 4, 4096


def cost_of(probability: np.ndarray | float) -> np.ndarray:
    """Minus the log odds, as a whole number."""
    return (COST_STEPS * np.log((1 + 1e-6 - probability) / (probability + 1e-12))).round()


def probability_of(cost: Any) -> Any:
    return 1 / (1 + np.e ** (cost / COST_STEPS))


def form_of(term: str, key: str) -> int:
    """Tells most of the terms that share a key apart, in one byte."""
    return 0 if term == key else 1 + zlib.crc32(term.encode()) % 127


class LineSpots(NamedTuple):
    """The terms that a line may hold."""

    id: str
    text: str
    box: Box
    terms: list[str]
    numbers: np.ndarray
    """[8, terms]: `COST`, frames, box, and for a broken word the spot in the next line that has its `REST`."""

    @property
    def keys(self) -> list[str]:
        return key_of("\n".join(self.terms)).split("\n") if self.terms else []

    def packed(self) -> bytes:
        numbers = np.concatenate([[len(self.terms), *self.box], self.numbers.ravel()]).astype("<i4")
        by_byte = numbers.view(np.uint8).reshape(-1, 4).T.tobytes()  # the high bytes are alike, and pack well
        return len(numbers).to_bytes(4, "little") + zlib.compress(by_byte + "\n".join(self.terms).encode(), 1)

    @classmethod
    def unpacked(cls, id: str, text: str, packed: bytes) -> "LineSpots":
        size, content = 4 * int.from_bytes(packed[:4], "little"), zlib.decompress(packed[4:])
        numbers = np.frombuffer(content, np.uint8, size).reshape(4, -1).T.copy().view("<i4").ravel()
        n_terms, *box = numbers[:5].tolist()
        return cls(id, text, Box(*box), content[size:].decode().split("\n")[:n_terms], numbers[5:].reshape(8, n_terms))

    def postings(self, line: int) -> list[tuple[str, int, int, int, int]]:
        """A place packs how many words lie before the spot, how many it spans, and whether it may be the last."""
        edges = self.numbers[START : END + 1]
        order = np.argsort(middles := edges.mean(0), kind="stable")
        words = (probability_of(self.numbers[COST]) * [is_word(own) for own in self.terms])[order]
        passed = np.append(0, (WORD_PLACES * words).cumsum().round()).astype(int)
        start, end = passed[middles[order].searchsorted(edges)]
        is_last = passed[-1] - end < WORD_PLACES
        places = start.clip(max=MOST_PLACES - 32) << 5 | (end - start).clip(0, 15) << 1 | is_last
        rows = zip(self.terms, self.keys, self.numbers[COST].tolist(), places.tolist(), strict=True)
        return [(key, cost, line, form_of(term, key), place) for term, key, cost, place in rows]


class Places(NamedTuple):
    """Postings, with their edges counted in `WORD_PLACES` from the start of their lines."""

    line: np.ndarray
    cost: np.ndarray
    start: np.ndarray
    end: np.ndarray
    is_last: np.ndarray


class Source(NamedTuple):
    """Which page this is, and how to tell that it has changed."""

    place: str
    """The image's path from the index, a slash, and which part of that file it is."""
    stamp: str
    digest: str


class IndexFile:
    """Use it in a `with` block, and from one thread."""

    def __init__(self, path: PathLike, *, writes: bool = False) -> None:
        self.path, self.names, self.writes = Path(path), FileNames(Path(path)), writes
        if not self.path.is_file():
            raise InputError(f"The index {path} {'is not a file' if self.path.exists() else 'does not exist'}.")
        with self._explaining():
            self._database = sqlite3.connect(self.path.absolute(), timeout=60, isolation_level=None)
            self._sql = self._database.execute

    @classmethod
    def create(cls, path: PathLike, facts: dict[str, Any]) -> None:
        database = sqlite3.connect(":memory:", isolation_level=None)
        database.executescript(FORMAT.pragmas + SCHEMA)
        database.executemany(
            "INSERT INTO facts VALUES (?, ?)", [(name, json.dumps(own)) for name, own in facts.items()]
        )
        with replacing(path, binary=True) as file:
            file.write(database.serialize())
        database.close()

    def __enter__(self) -> "IndexFile":
        with self._explaining():
            FORMAT.check(self._database, self.path)
            self._sql(f"PRAGMA cache_size = -{CACHE_KB}")
            # Readers go on while a writer logs ahead, and each sees one state of the index.
            for statement in ("PRAGMA journal_mode = WAL",) if self.writes else ("PRAGMA query_only = 1", "BEGIN"):
                self._sql(statement)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self.writes:
            with suppress(sqlite3.OperationalError):  # someone is still searching
                self._sql("PRAGMA busy_timeout = 0")
                self._sql("PRAGMA journal_mode = DELETE")  # one plain file, which a read-only disk can hold
        self._database.close()
        if isinstance(error, sqlite3.Error | zlib.error):
            with self._explaining():
                raise error

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, zlib.error) as error:
            raise InputError(f"The index {self.path} cannot be used: {error}.") from None

    @cached_property
    def facts(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._sql("SELECT name, value FROM facts")}

    def counts(self) -> dict[str, int]:
        return {table: self._sql(f"SELECT count(*) FROM {table}").fetchone()[0] for table in ("pages", "lines")}

    def source(self, place: str) -> Source | None:
        row = self._sql("SELECT place, stamp, digest FROM pages WHERE place = ?", [place]).fetchone()
        return row and Source(*row)

    def store(self, pages: Sequence[tuple[Source, Page, list[LineSpots] | None]]) -> None:
        """All or none, each in place of what its source had. A page with no spots has only a new stamp or name."""
        with self._database:
            self._sql("BEGIN IMMEDIATE")
            postings = []
            for source, page, lines in {own[0].place: own for own in pages}.values():
                if lines is None:
                    row = source.stamp, storable(page.name), storable(page.group), source.place
                    self._sql("UPDATE pages SET stamp = ?, name = ?, grouping = ? WHERE place = ?", row)
                    continue
                self._forget(source.place)
                facts = json.dumps({"size": page.size, **(self.names.stored_image(page.image) or {})})
                values = *source, storable(page.name), storable(page.group), facts
                number = self._sql("INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
                for own in lines:
                    added = self._sql("INSERT INTO lines VALUES (NULL, ?, ?, ?, ?)", (number, *own[:2], own.packed()))
                    postings += own.postings(added.lastrowid or 0)
            self._database.executemany("INSERT OR IGNORE INTO postings VALUES (?, ?, ?, ?, ?)", postings)
            self._list_terms(own[:2] for own in postings if own[1] <= LISTED_COST)

    def _forget(self, place: str) -> None:
        for (page,) in self._sql("DELETE FROM pages WHERE place = ? RETURNING number", [place]).fetchall():
            for line, spots in self._sql("DELETE FROM lines WHERE page = ? RETURNING number, spots", [page]).fetchall():
                rows = [own[:3] for own in LineSpots.unpacked("", "", spots).postings(line)]
                self._database.executemany("DELETE FROM postings WHERE (key, cost, line) = (?, ?, ?)", rows)

    def _list_terms(self, costs: Iterable[tuple[str, int]]) -> None:
        (last,) = self._sql("SELECT coalesce(max(number), 0) FROM terms").fetchone()
        self._database.executemany(
            "INSERT INTO terms VALUES (NULL, ?1, ?2, ?3) ON CONFLICT (key) DO UPDATE SET cost = ?3 WHERE cost > ?3",
            [(key, sound_of(key), cost) for key, cost in dict(sorted(costs, reverse=True)).items()],
        )
        self._sql("INSERT INTO trigrams (rowid, key) SELECT number, key FROM terms WHERE number > ?", [last])

    def least_costs(self, keys: Iterable[str]) -> list[tuple[str, int]]:
        """Of those that are in the index."""
        query = "SELECT value, (SELECT min(cost) FROM postings WHERE postings.key = value) FROM json_each(?)"
        return [row for row in self._sql(query, [json.dumps(sorted(keys))]) if row[1] is not None]

    def postings(self, key: str, form: int | None, lines: tuple[int, int]) -> Iterator[tuple[int, int]]:
        """Costs and lines, the likeliest first."""
        query = (
            "SELECT cost, line FROM postings WHERE key = ?1 AND (form = ?2 OR ?2 IS NULL) AND line BETWEEN ?3 AND ?4"
        )
        return self._sql(query + " ORDER BY cost", (key, form, *lines))

    def places(self, keys: Iterable[str], form: int | None, lines: tuple[int, int]) -> Places:
        """All at once, which is many times faster than row by row."""
        query = """SELECT group_concat((line << 28) | ((cost + 512) << 18) | place) FROM postings
            WHERE key IN (SELECT value FROM json_each(?1)) AND (form = ?2 OR ?2 IS NULL) AND line BETWEEN ?3 AND ?4"""
        (text,) = self._sql(query, (json.dumps(list(keys)), form, *lines)).fetchone()
        packed = np.fromstring(text, np.int64, sep=",") if text else np.empty(0, np.int64)
        start = packed >> 5 & (MOST_PLACES - 1)
        return Places(packed >> 28, (packed >> 18 & 1023) - 512, start, start + (packed >> 1 & 15), packed & 1)

    def frequency(self, key: str, most: int) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM postings WHERE key = ? LIMIT ?)"
        return self._sql(query, (key, most)).fetchone()[0]

    def keys_like(self, pattern: str, most: int) -> list[tuple[str, int]]:
        """With their least costs. The pattern has only letters, `*` and `?`."""
        pieces = pattern.replace("?", "*").split("*")
        trigrams = " ".join(f'"{own[at : at + 3]}"' for own in pieces for at in range(len(own) - 2))
        if len(pieces[0]) > 1 or not trigrams:
            among, values = "key GLOB ?", [pattern]
        else:
            among, values = "+key GLOB ? AND number IN (SELECT rowid FROM trigrams(?))", [pattern, trigrams]
        return self._sql(f"SELECT key, cost FROM terms WHERE {among} ORDER BY cost LIMIT ?", [*values, most]).fetchall()

    def keys_sounding(self, key: str) -> list[str]:
        return [row[0] for row in self._sql("SELECT key FROM terms WHERE sound = ?", [sound_of(key)])]

    def line(self, number: int) -> tuple[int, LineSpots] | None:
        """With the number of its page."""
        row = self._sql("SELECT page, id, text, spots FROM lines WHERE number = ?", [number]).fetchone()
        return row and (row[0], LineSpots.unpacked(*row[1:]))

    def page_name(self, number: int) -> str:
        return self._sql("SELECT name FROM pages WHERE number = ?", [number]).fetchone()[0]

    def page(self, number: int) -> Page:
        """Its image and size, without its lines."""
        row = self._sql("SELECT name, grouping, facts FROM pages WHERE number = ?", [number]).fetchone()
        if row is None or "image" not in (facts := json.loads(row[2])):
            raise InputError(f"The index {self.path} knows no image file for page {row[0] if row else number}.")
        return Page(row[0], self.names.image(facts), group=row[1], origin=str(self.path), size=tuple(facts["size"]))

    def lines_within(self, part: str) -> list[int]:
        """Of a folder or a file, given by its path or by its last names, or of a group."""
        path = Path(part).resolve() if Path(part).is_dir() else Path(part)
        if not path.exists():
            pages, values = "instr('/' || place, ?) OR grouping = ?", [f"/{path.as_posix()}/", part]
        elif self.names.folder.is_relative_to(path):
            pages, values = "place NOT GLOB ?", ["../" * (1 + len(self.names.folder.parts) - len(path.parts)) + "*"]
        else:
            pages, values = "place >= ?1 || '/' AND place < ?1 || '0'", self.names.stored(path)
        query = f"SELECT number FROM lines WHERE page IN (SELECT number FROM pages WHERE {pages})"
        return [row[0] for row in self._sql(query, list(map(storable, values)))]
