"""Making an index: each line's spots, and tables that lead from a term to the lines."""

import json
import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hmmocr.document import Page
from hmmocr.files import PathLike, replacing
from hmmocr.formats.database import storable
from hmmocr.formats.index_file import FORMAT, IndexFile
from hmmocr.formats.index_lines import LineSpots, StoredLine
from hmmocr.text.terms import sound_of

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


class Source(NamedTuple):
    """Which page this is, and how to tell that it has changed."""

    place: str
    """The image's path from the index, a slash, and which part of that file it is."""
    stamp: str
    digest: str


def place_of(stored_image: dict[str, Any]) -> str:
    frame = stored_image["frame"]
    return storable("/".join([*stored_image["image"], str(frame[0] or "") if frame else ""]))


class IndexWriter(IndexFile):
    OPENING = ("PRAGMA journal_mode = WAL",)  # readers go on while it logs ahead
    FAULTS = (sqlite3.Error,)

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

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with suppress(sqlite3.OperationalError):  # someone is still searching
            self._sql("PRAGMA busy_timeout = 0")
            self._sql("PRAGMA main.journal_mode = DELETE")  # one plain file, which a read-only disk can hold
        super().__exit__(kind, error, trace)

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

    def absorb(self, other: IndexFile) -> None:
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
