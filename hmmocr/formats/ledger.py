"""Which page each file in an output folder is of, and what it was made from.

Each folder of the tree has its own list, which only grows. So memory holds few of them, several runs can fill one
tree, and whatever a kill or a network disk loses is simply done again.
"""

import hashlib
import json
import os
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.files import FilePath, append_line
from hmmocr.formats.database import FileNames
from hmmocr.formats.destination import free_stem
from hmmocr.formats.failure_list import NAME as FAILURES
from hmmocr.formats.folders import on_disk

NAME = ".hmmocr-done"
OPEN_FOLDERS = 8
BEGUN = -1  # as a size


class Entry(NamedTuple):
    file: str
    page: str
    """The image's path from the folder, and after a line break whatever else tells the page."""
    stamp: str = ""
    command: str = ""
    """That made the file. Empty if it was only written, or took the place of its own input."""
    size: int = BEGUN


class _Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.names = path, FileNames(path / NAME)
        self.entries = {own.file.casefold(): own for own in _entries(path / NAME)}
        self.claimed, self.n_in_hand = {FAILURES}, 0

    def key(self, page: Page) -> str:
        image = self.names.stored_image(page.image)
        return "\n".join([*(image["image"] if image else [""]), page.stem])

    def is_free(self, name: str, key: str) -> bool:
        """The file of another image is kept while that image is there."""
        entry = self.entries.get(name.casefold())
        other = entry.page.partition("\n")[0] if entry and entry.page != key else ""
        return name.casefold() not in self.claimed and not (other and os.path.exists(self.names.folder / other))


class Claim(NamedTuple):
    folder: _Folder
    entry: Entry

    @property
    def path(self) -> Path:
        return self.folder.path / self.entry.file


class Ledger:
    def __init__(self, top: Path, suffix: str, command: str = "", recipe: str = "") -> None:
        """`recipe` stands for the model and the options. With no `command`, it only keeps existing lists true."""
        self.top, self.suffix, self.command, self.recipe = top, suffix, command, recipe
        self._folders: OrderedDict[str, _Folder] = OrderedDict()
        self._in_hand: dict[tuple[str, str], deque[Claim]] = defaultdict(deque)
        self._within = lru_cache(OPEN_FOLDERS)(self._folder_within)

    def claim(self, page: Page) -> Claim:
        """Its file, which is the same in every run."""
        folder = self._folder(page.place.folder)
        key = folder.key(page)
        name = free_stem(page, page.stem, lambda stem: folder.is_free(stem + self.suffix, key)) + self.suffix
        folder.claimed.add(name.casefold())
        is_in_place = page.source is not None and _is_same(page.source.file, folder.path / name)
        return Claim(folder, Entry(name, key, self.stamp(page), "" if is_in_place else self.command))

    def is_done(self, claim: Claim) -> bool:
        """Also if someone has since corrected the file."""
        old, new = claim.folder.entries.get(claim.entry.file.casefold()), claim.entry
        return bool(
            old and new.stamp and old[:3] == new[:3] and old.size != BEGUN and _size(claim.path) >= bool(old.size)
        )

    def hold(self, claim: Claim, page: Page) -> None:
        """Until the page's result comes."""
        claim.folder.n_in_hand += 1
        self._in_hand[page.place.folder, claim.entry.page].append(claim)

    def take(self, page: Page) -> Claim:
        """The claim that is held for it, or else a new one."""
        key = page.place.folder, self._folder(page.place.folder).key(page)
        if key not in self._in_hand:
            return self.claim(page)
        claim = self._in_hand[key].popleft()
        claim.folder.n_in_hand -= 1
        if not self._in_hand[key]:
            del self._in_hand[key]
        return claim

    def record(self, claim: Claim, *, is_whole: bool) -> None:
        entry = claim.entry._replace(size=_size(claim.path)) if is_whole else claim.entry
        if self.command or claim.folder.entries:
            append_line(claim.folder.path / NAME, json.dumps(entry))
            claim.folder.entries[entry.file.casefold()] = entry

    def made(self, path: FilePath) -> bool:
        """Whether the file is a result of this command, and so no input."""
        if not (self.command and isinstance(path, Path)) or (within := self._within(path.parent)) is None:
            return False
        entry = self._folder(within).entries.get(path.name.casefold())
        return entry is not None and entry.command == self.command

    def may_replace(self, claim: Claim) -> bool:
        """Whether its file is as this command left it, and is not now the input."""
        old, new = claim.folder.entries.get(claim.entry.file.casefold()), claim.entry
        return bool(old and new.command and old.command == new.command and old.size in (BEGUN, _size(claim.path)))

    def _folder_within(self, folder: Path) -> str | None:
        folder, top = folder.resolve(), self.top.resolve()
        return "/".join(folder.relative_to(top).parts) if folder.is_relative_to(top) else None

    def _folder(self, name: str) -> _Folder:
        if name not in self._folders:
            idle = [key for key, own in self._folders.items() if not own.n_in_hand] if self.command else []
            for key in idle[:-OPEN_FOLDERS]:
                del self._folders[key]
            self._folders[name] = _Folder(self.top / name)
        self._folders.move_to_end(name)
        return self._folders[name]

    def stamp(self, page: Page) -> str:
        with suppress(OSError, ValueError):  # reading will say what is wrong
            if self.command and page.file is not None:
                state = on_disk(page.file).stat()
                lines = [(own.id, own.text, own.polygon, own.baseline, own.is_accepted) for own in page.lines]
                facts = self.recipe, state.st_size, state.st_mtime_ns, page.group, lines
                return hashlib.sha256(
                    ascii(facts).encode() + (page.source.content if page.source else b"")
                ).hexdigest()[:20]
        return ""


def _entries(path: Path) -> Iterator[Entry]:
    try:
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError, RecursionError):
                    if list(map(type, entry := Entry(*json.loads(line)))) == [str, str, str, str, int]:
                        yield entry
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _size(path: Path) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else BEGUN


def _is_same(file: FilePath, other: Path) -> bool:
    return isinstance(file, Path) and other.exists() and file.exists() and file.samefile(other)
