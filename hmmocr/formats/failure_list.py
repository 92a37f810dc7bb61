"""The pages that a run could not do, as JSON Lines. The list is input in its turn, and stands for those pages."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, Self

from hmmocr.document import Place
from hmmocr.errors import InputError
from hmmocr.files import FilePath, append_line, open_text, replacing
from hmmocr.formats.database import FileNames
from hmmocr.formats.folders import on_disk
from hmmocr.progress import log

SUFFIX, NAME = ".jsonl", "failures.jsonl"

_Key = tuple[str, str, str]


class FailureList:
    """Use it in a `with` block. What an earlier run listed stays until it succeeds, or its file is gone."""

    def __init__(self, path: Path) -> None:
        self.path, self.names = path, FileNames(path)
        self._earlier = {_key(row): row for row in _rows(path)} if path.exists() else {}
        self._new: dict[_Key, dict[str, Any]] = {}
        self._mended: set[_Key] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if not (self._earlier or self._new):
            return
        listed = {_key(row): row for row in _rows(self.path)} if self.path.exists() else {}  # other runs add to it too
        left = [
            row
            for key, row in listed.items()
            if key in self._new or (key not in self._mended and os.path.lexists(self.names.folder / key[0]))
        ]
        if not left:
            self.path.unlink(missing_ok=True)
            return
        with replacing(self.path) as file:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in left)
        log.warning(f"{self.path} lists what failed: {len(left)}. Give it as DATA to try those again.")

    def add(self, error: InputError) -> None:
        if error.place and error.place.file and os.path.lexists(on_disk(error.place.file)):
            row = self._row(error.place) | {"error": str(error)}
            self._new[_key(row)] = row
            append_line(self.path, json.dumps(row, ensure_ascii=False))

    def mended(self, place: Place) -> None:
        if self._earlier and place.file:
            file, member, part = _key(self._row(place))
            wholes = ((str(own), "", "") for own in (file, *PurePosixPath(file).parents))
            self._mended |= self._earlier.keys() & {(file, member, part), (file, member, ""), *wholes}

    def _row(self, place: Place) -> dict[str, Any]:
        assert place.file is not None
        file, *member = self.names.stored(place.file)
        row = {"file": file, "member": "".join(member), "page": place.part, "folder": place.folder}
        return {name: value for name, value in row.items() if value}


def failed_parts(path: Path) -> dict[tuple[FilePath, str], set[str]]:
    """For each file and its folder in the output: its pages that failed, or "" for all."""
    names, parts = FileNames(path), defaultdict(set)
    for row in _rows(path):
        file = names.file([row["file"], *filter(None, [row.get("member")])])
        file = Path(os.path.relpath(file)) if isinstance(file, Path) and not path.is_absolute() else file
        parts[file, row.get("folder", "")].add(row.get("page", ""))
    return parts


def _key(row: dict[str, Any]) -> _Key:
    return row["file"], row.get("member", ""), row.get("page", "")


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                begun = line.startswith('{"file"'[: len(line.strip())])
                if begun and not line.rstrip(", \n").endswith("}"):  # blank, or cut short by a kill
                    continue
                row = None
            if not (isinstance(row, dict) and row.get("file") and all(isinstance(own, str) for own in row.values())):
                raise InputError(f"{path}, line {number} is no row of a list of failures.")
            folder = PurePosixPath(row.get("folder", "").replace("\\", "/"))
            if folder.is_absolute() or ".." in folder.parts or "\0" in "".join(row.values()):
                raise InputError(f"{path}, line {number} names a folder that lies outside the output.")
            yield row
