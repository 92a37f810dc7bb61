"""A review in one SQLite file: pages, their lines as they stand, and what undoing needs."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from hmmocr.document import Box, Glyph, LayoutSource, Line, Page, Region, Word
from hmmocr.errors import HmmocrError, InputError, UsageError
from hmmocr.files import drafting
from hmmocr.formats.database import FileNames, Format

SUFFIX = ".review"
FORMAT = Format("review", 0x686D6D72, 1)
UNDO_STEPS = 500
SCHEMA = """
CREATE TABLE pages (number INTEGER PRIMARY KEY, revision INTEGER, facts TEXT, regions TEXT, source BLOB);
CREATE TABLE lines (
    page INTEGER, place INTEGER, id TEXT, confidence REAL, accepted INTEGER, content TEXT, PRIMARY KEY (page, place)
);
CREATE INDEX queue ON lines (accepted, confidence, page, place);
CREATE TABLE edits (number INTEGER PRIMARY KEY AUTOINCREMENT, page INTEGER, line TEXT, lines TEXT, regions TEXT);
"""


class Conflict(HmmocrError):
    """The edit was made to an older state than the file's."""


class Waiting(NamedTuple):
    page: int
    line: str
    confidence: float
    text: str


class ReviewFile:
    """Every change is one transaction, and is on the disk when its method returns."""

    def __init__(self, path: Path) -> None:
        self.path, self.names = path, FileNames(path)
        with self._transaction() as database:
            FORMAT.check(database, path)

    @classmethod
    def create(cls, path: Path, pages: Iterable[Page]) -> "ReviewFile":
        names = FileNames(path)
        with drafting(path) as draft, _connected(draft, path) as database:
            database.executescript(f"PRAGMA journal_mode = MEMORY; {FORMAT.pragmas} {SCHEMA}")
            for number, page in enumerate(pages):
                row = number, json.dumps(_facts(page, names)), page.source and page.source.content
                database.execute("INSERT INTO pages VALUES (?, 0, ?, '', ?)", row)
                _store(database, number, [_plain(line) for line in page.lines], json.dumps(page.regions))
        return cls(path)

    def pages(self) -> Iterator[Page]:
        return (self.page(number)[0] for number in range(self.counts()["pages"]))

    def page(self, number: int) -> tuple[Page, int]:
        """With its revision."""
        with self._transaction() as database:
            row = database.execute(
                "SELECT revision, facts, regions, source FROM pages WHERE number = ?", [number]
            ).fetchone()
            lines = _lines(database, number)
        if row is None:
            raise UsageError(f"There is no page {number}.")
        revision, facts, regions, content = row[0], json.loads(row[1]), json.loads(row[2]), row[3]
        image = self.names.image(facts)
        source = content and LayoutSource(
            self.names.file(facts["source"]), facts["dialect"], content, tuple(facts["scale"])
        )
        regions = tuple(Region(id, _points(polygon), kind) for id, polygon, kind in regions)
        size = facts["size"] and tuple(facts["size"])
        return Page(
            facts["name"], image, tuple(map(_line, lines)), facts["group"], str(self.path), regions, size, source
        ), revision

    def counts(self) -> dict[str, int]:
        """And the number of the edit that can be undone, or 0."""
        queries = {
            "pages": "SELECT count(*) FROM pages",
            "lines": "SELECT count(*) FROM lines",
            "left": "SELECT count(*) FROM lines WHERE accepted = 0",
            "last_edit": "SELECT coalesce(max(number), 0) FROM edits",
        }
        with self._transaction() as database:
            return {name: database.execute(query).fetchone()[0] for name, query in queries.items()}

    def waiting(self, limit: int) -> list[Waiting]:
        """The least sure first."""
        query = "SELECT page, id, confidence, content FROM lines WHERE accepted = 0 ORDER BY 3, page, place LIMIT ?"
        with self._transaction() as database:
            return [
                Waiting(row[0], row[1], row[2], json.loads(row[3])["text"] or "")
                for row in database.execute(query, [limit])
            ]

    def save(self, number: int, revision: int, page: Page, line: str) -> None:
        """In place of that revision. `line` is where the reviewer was."""
        with self._transaction("IMMEDIATE") as database:
            stored, regions = database.execute(
                "SELECT revision, regions FROM pages WHERE number = ?", [number]
            ).fetchone()
            if stored != revision:
                raise Conflict("This page was changed in another window.")
            before = number, line, json.dumps(_lines(database, number)), regions
            database.execute("INSERT INTO edits (page, line, lines, regions) VALUES (?, ?, ?, ?)", before)
            database.execute(
                "DELETE FROM edits WHERE number IN (SELECT number FROM edits ORDER BY number DESC LIMIT -1 OFFSET ?)",
                [UNDO_STEPS],
            )
            _store(database, number, [_plain(own) for own in page.lines], json.dumps(page.regions))

    def undo(self, edit: int) -> tuple[int, str]:
        """Take back that edit, if it is the last. Returns its page and line."""
        with self._transaction("IMMEDIATE") as database:
            row = database.execute(
                "SELECT number, page, line, lines, regions FROM edits ORDER BY number DESC LIMIT 1"
            ).fetchone()
            if row is None or row[0] != edit:
                raise Conflict("The last edit was made in another window.")
            database.execute("DELETE FROM edits WHERE number = ?", [edit])
            _store(database, row[1], json.loads(row[3]), row[4])
        return row[1], row[2]

    @contextmanager
    def _transaction(self, kind: str = "") -> Iterator[sqlite3.Connection]:
        with _connected(self.path, self.path) as database:
            database.execute(f"BEGIN {kind}")
            yield database


@contextmanager
def _connected(file: Path, name: Path) -> Iterator[sqlite3.Connection]:
    """It commits at the end of the block."""
    try:
        with (
            closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", uri=True, timeout=30)) as database,
            database,
        ):
            database.execute("PRAGMA synchronous = EXTRA")
            yield database
    except sqlite3.Error as error:
        raise InputError(f"The review {name} cannot be used: {error}.") from None


def _facts(page: Page, names: FileNames) -> dict[str, Any]:
    if (image := names.stored_image(page.image)) is None:
        raise UsageError(f"{page.label} is no file, and a review must be able to open its images again.")
    facts = {"name": page.name, "group": page.group, "size": page.size, **image}
    if source := page.source:
        facts |= {"source": names.stored(source.file), "dialect": source.dialect, "scale": source.px_per_unit}
    return facts


def _store(database: sqlite3.Connection, number: int, lines: list[dict[str, Any]], regions: str) -> None:
    database.execute("UPDATE pages SET revision = revision + 1, regions = ? WHERE number = ?", [regions, number])
    database.execute("DELETE FROM lines WHERE page = ?", [number])
    rows = (
        (number, place, own["id"], own["confidence"] or 0, own["is_accepted"], json.dumps(own))
        for place, own in enumerate(lines)
    )
    database.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?)", rows)


def _lines(database: sqlite3.Connection, number: int) -> list[dict[str, Any]]:
    return [
        json.loads(row[0])
        for row in database.execute("SELECT content FROM lines WHERE page = ? ORDER BY place", [number])
    ]


def _plain(line: Line) -> dict[str, Any]:
    names = "id", "text", "confidence", "words", "region", "baseline", "polygon"
    return {name: getattr(line, name) for name in names} | {"is_accepted": bool(line.is_accepted)}


def _line(plain: dict[str, Any]) -> Line:
    words = tuple(
        Word(text, Box(*box), tuple(Glyph(own[0], Box(*own[1]), own[2]) for own in glyphs), *rest)
        for text, box, glyphs, *rest in plain["words"]
    )
    return replace(Line(**plain), words=words, baseline=_points(plain["baseline"]), polygon=_points(plain["polygon"]))


def _points(plain: list[list[int]]) -> tuple[tuple[int, int], ...]:
    return tuple((x, y) for x, y in plain)
