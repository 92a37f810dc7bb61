"""An index in one SQLite file: each line's spots, and tables that lead from a term to the lines."""

import json
import math
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmmocr.document import Page
from hmmocr.errors import InputError, UsageError
from hmmocr.files import PathLike, replacing
from hmmocr.formats.database import DAMAGE, FileNames, Format, cause_of_damage, storable
from hmmocr.formats.index_lines import MOST_PLACES, LineSpots, StoredLine
from hmmocr.text.terms import sound_of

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
LISTED_COST = 74  # wildcards and spelling variants find a term once it has somewhere had a probability of 1%
CACHE_KB = 64_000
STEPS_A_LOOK = 20_000  # of SQLite's, between looks at the clock


class TooSlow(UsageError):
    def __init__(self) -> None:
        super().__init__("This search takes too long. Try a longer word, or fewer wildcards.")


class Places(NamedTuple):
    """Postings, with their edges counted in `WORD_PLACES` from the start of their lines."""

    line: np.ndarray
    cost: np.ndarray
    start: np.ndarray
    end: np.ndarray
    is_last: np.ndarray


class PageNames(NamedTuple):
    name: str
    """As the data spelled it."""
    path: str
    """Whole, with the member of a ZIP file or the page of a PDF file."""
    group: str
    size: Sequence[int]


class Source(NamedTuple):
    """Which page this is, and how to tell that it has changed."""

    place: str
    """The image's path from the index, a slash, and which part of that file it is."""
    stamp: str
    digest: str


def place_of(stored_image: dict[str, Any]) -> str:
    frame = stored_image["frame"]
    return storable("/".join([*stored_image["image"], str(frame[0] or "") if frame else ""]))


class IndexFile:
    """Use it in a `with` block, and from one thread."""

    def __init__(self, path: PathLike, *, writes: bool = False, seconds: float = math.inf) -> None:
        """After `seconds`, whatever it is asked raises `TooSlow`."""
        self.path, self.names, self.writes = Path(path), FileNames(Path(path)), writes
        self._deadline = time.monotonic() + seconds
        if not self.path.is_file():
            raise InputError(f"The index {path} {'is not a file' if self.path.exists() else 'does not exist'}.")
        with self._explaining():
            self._database = sqlite3.connect(self.path.absolute(), timeout=60, isolation_level=None)
        if seconds < math.inf:
            self._database.set_progress_handler(self._is_late, STEPS_A_LOOK)

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def _sql(self, statement: str, values: Sequence[Any] = ()) -> sqlite3.Cursor:
        if self._is_late():
            raise TooSlow
        return self._database.execute(statement, values)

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
        try:
            with self._explaining():
                FORMAT.check(self._database, self.path)
                self._sql(f"PRAGMA cache_size = -{CACHE_KB}")
                # Readers go on while a writer logs ahead, and each sees one state of the index.
                for statement in ("PRAGMA journal_mode = WAL",) if self.writes else ("PRAGMA query_only = 1", "BEGIN"):
                    self._sql(statement)
                self._check_facts()
        except BaseException:
            self._database.close()
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self.writes:
            with suppress(sqlite3.OperationalError):  # someone is still searching
                self._sql("PRAGMA busy_timeout = 0")
                self._sql("PRAGMA main.journal_mode = DELETE")  # one plain file, which a read-only disk can hold
        self._database.close()
        if isinstance(error, sqlite3.Error if self.writes else DAMAGE):
            with self._explaining():
                raise error

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            if self._is_late():
                raise TooSlow from None
            raise InputError(f"The index {self.path} cannot be used: {cause_of_damage(error)}.") from error

    def _check_facts(self) -> None:
        model, file, alphabet = (self.facts[name] for name in ("model", "model_file", "alphabet"))
        if not (
            isinstance(file or [], list) and all(isinstance(own, str) for own in (model, *(file or ()), *alphabet))
        ):
            raise ValueError("its facts")

    @cached_property
    def facts(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._sql("SELECT name, value FROM facts")}

    def counts(self) -> dict[str, int]:
        return {table: self._sql(f"SELECT count(*) FROM {table}").fetchone()[0] for table in ("pages", "lines")}

    def source(self, place: str) -> Source | None:
        row = self._sql("SELECT place, stamp, digest FROM pages WHERE place = ?", [place]).fetchone()
        return row and Source(*row)

    def store(self, pages: Sequence[tuple[Source, Page, list[StoredLine] | None]]) -> None:
        """All or none, each in place of what its source had. A page with no spots has only a new stamp or name."""
        with self._explaining(), self._database:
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
                    line = self._sql("INSERT INTO lines VALUES (NULL, ?, ?, ?, ?)", (number, *own[:3])).lastrowid
                    postings += [(key, cost, line, form, place) for key, cost, form, place in own.postings]
            self._database.executemany("INSERT OR IGNORE INTO postings VALUES (?, ?, ?, ?, ?)", postings)
            self._list_terms(own[:2] for own in postings if own[1] <= LISTED_COST)

    def _forget(self, place: str) -> None:
        for (page,) in self._sql("DELETE FROM pages WHERE place = ? RETURNING number", [place]).fetchall():
            for line, spots in self._sql("DELETE FROM lines WHERE page = ? RETURNING number, spots", [page]).fetchall():
                rows = [(*own[:2], line) for own in LineSpots.unpacked("", "", spots).postings()]
                self._database.executemany("DELETE FROM postings WHERE (key, cost, line) = (?, ?, ?)", rows)

    def absorb(self, other: "IndexFile") -> None:
        """Copy all of its pages in one transaction, each in place of what its image had here."""
        self._sql("ATTACH ? AS other", [os.fsencode(other.path.absolute())])
        with self._explaining(), self._database:
            self._sql("BEGIN")
            self._sql("CREATE TEMP TABLE copied (theirs INTEGER PRIMARY KEY, ours INTEGER)")
            for number, place, *same, facts in self._sql("SELECT * FROM other.pages ORDER BY number"):
                if "image" in (stored := json.loads(facts)):
                    stored["image"][0] = self.names.stored(Path(str(other.names.file(stored["image"][:1]))))[0]
                    place = place_of(stored)
                self._forget(place)
                values = place, *same, json.dumps(stored)
                added = self._sql("INSERT INTO main.pages VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
                self._sql("INSERT INTO copied VALUES (?, ?)", [number, added.lastrowid])
            (shift,) = self._sql(
                "SELECT coalesce(max(seq), 0) FROM main.sqlite_sequence WHERE name = 'lines'"
            ).fetchone()
            self._sql(
                """INSERT INTO main.lines SELECT number + ?, ours, id, text, spots
                FROM other.lines CROSS JOIN copied ON page = theirs ORDER BY number""",
                [shift],
            )
            self._sql("INSERT INTO main.postings SELECT key, cost, line + ?, form, place FROM other.postings", [shift])
            rows = self._sql("SELECT key, cost FROM other.terms")
            while terms := rows.fetchmany(10_000):
                self._list_terms(terms)
            self._sql("DROP TABLE copied")
        self._sql("DETACH other")

    def set_facts(self, facts: dict[str, Any]) -> None:
        rows = [(name, json.dumps(own)) for name, own in facts.items()]
        self._sql(
            "REPLACE INTO facts VALUES " + ", ".join(["(?, ?)"] * len(rows)), [own for row in rows for own in row]
        )
        self.facts = self.facts | facts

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

    def page_names(self, number: int) -> PageNames:
        name, group, facts = self._sql("SELECT name, grouping, facts FROM pages WHERE number = ?", [number]).fetchone()
        stored = json.loads(facts)
        file, *member = stored.get("image", [""])
        path = "/".join([os.path.normpath(self.names.folder / file), *member]) if file else name
        frame = stored.get("frame")
        path += f"#page={frame[0] + 1}" if frame and frame[1] else ""
        return PageNames(str(name), path, str(group), stored["size"])

    def all_lines(self) -> Iterator[tuple[int, LineSpots]]:
        for page, *row in self._sql("SELECT page, id, text, spots FROM lines ORDER BY number"):
            yield page, LineSpots.unpacked(*row)

    def line_numbers(self, start: int, most: int) -> list[int]:
        query = "SELECT number FROM lines INDEXED BY lines_of_page ORDER BY page, number LIMIT ? OFFSET ?"
        return [row[0] for row in self._sql(query, (most, start))]

    def page(self, number: int) -> Page:
        """Its image and size, without its lines."""
        row = self._sql("SELECT name, grouping, facts FROM pages WHERE number = ?", [number]).fetchone()
        if row is None or "image" not in (facts := json.loads(row[2])):
            raise InputError(f"The index {self.path} knows no image file for page {row[0] if row else number}.")
        width, height = map(int, facts["size"])
        return Page(row[0], self.names.image(facts), group=row[1], origin=str(self.path), size=(width, height))

    def lines_within(self, part: str, *, by_name: bool = False) -> list[int]:
        """Of a folder or a file, given by its path or by its last names, or of a group."""
        path = Path(part).resolve() if not by_name and os.path.isdir(part) else Path(part)
        if by_name or not os.path.exists(path):
            pages, values = "instr('/' || place, ?) OR grouping = ?", [f"/{path.as_posix()}/", part]
        elif self.names.folder.is_relative_to(path):
            pages, values = "place NOT GLOB ?", ["../" * (1 + len(self.names.folder.parts) - len(path.parts)) + "*"]
        else:
            pages, values = "place >= ?1 || '/' AND place < ?1 || '0'", self.names.stored(path)
        query = f"SELECT number FROM lines WHERE page IN (SELECT number FROM pages WHERE {pages})"
        return [row[0] for row in self._sql(query, list(map(storable, values)))]
