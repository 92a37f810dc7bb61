"""Opening an index, which is one SQLite file, and looking things up in it."""

import json
import math
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hmmocr.document import Page
from hmmocr.errors import InputError, UsageError
from hmmocr.files import PathLike
from hmmocr.formats.database import DAMAGE, FileNames, Format, cause_of_damage, storable
from hmmocr.formats.index_lines import MOST_PLACES, LineSpots
from hmmocr.text.terms import sound_of

FORMAT = Format("index", 0x686D6D69, 1)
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


class IndexFile:
    """Use it in a `with` block, and from one thread. It sees one state of the index, even while that grows."""

    OPENING: ClassVar[tuple[str, ...]] = "PRAGMA query_only = 1", "BEGIN"
    FAULTS: ClassVar[tuple[type[Exception], ...]] = DAMAGE
    """Those within the block that are the file's."""

    def __init__(self, path: PathLike, *, seconds: float = math.inf) -> None:
        """After `seconds`, whatever it is asked raises `TooSlow`."""
        self.path, self.names = Path(path), FileNames(Path(path))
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

    def __enter__(self) -> Self:
        try:
            with self._explaining():
                FORMAT.check(self._database, self.path)
                self._sql(f"PRAGMA cache_size = -{CACHE_KB}")
                for statement in self.OPENING:
                    self._sql(statement)
                self._check_facts()
        except BaseException:
            self._database.close()
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._database.close()
        if isinstance(error, self.FAULTS):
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
