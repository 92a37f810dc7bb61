"""Finding the image that a file means, though it was renamed or moved."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.files import FilePath
from hmmocr.formats.folders import IMAGE_SUFFIXES, Listing, beside, is_image, listing, parent_of
from hmmocr.image.loading import read_header

_ENDING = re.compile(f"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})$")


class Found(NamedTuple):
    image: FilePath | None
    copies: Sequence[FilePath] = ()
    """Others of that name, such as thumbnails."""


class ImageFinder:
    """Looks beside the file, then in the folders below it, one folder up, and in that folder's other folders."""

    def __init__(self) -> None:
        self._listings: dict[str, Listing] = {}
        self._indexes: dict[str, dict[str, list[FilePath]]] = {}
        self._used: set[str] = set()

    def find(self, file: FilePath, recorded: str = "", size: tuple[float, float] | None = None) -> Found:
        """By the name that `file` records or by its own. The size that it declares settles a doubt."""
        name = PureWindowsPath(recorded.strip()).name
        stems = [loose(stem) for stem in _stems(file.name)]
        exact: list[FilePath] = []
        with suppress(OSError, ValueError):
            exact = [own for own in [beside(file, recorded.strip())] if name and is_image(own) and own.is_file()]
        by_record = self._search(file, [loose(name)], stems) if name else []
        by_record = exact + [own for own in by_record if not exact or own.name != name]
        is_at_home = bool(by_record) and parent_of(by_record[0]) == parent_of(file)
        by_stem = self._search(file, stems, stems, 1 if is_at_home else None)
        if by_record and by_stem and not any(loose(name).startswith(stem) for stem in stems):
            fits = [[own for own in found if _size(own) == size] for found in (by_record, by_stem)]
            if bool(fits[0]) == bool(fits[1]):
                raise InputError(
                    f'{file} names the image "{name}", but is itself named after "{by_stem[0].name}". Both are there, '
                    "so correct one of the names."
                )
            by_record = fits[0]
        found = by_record or by_stem
        if len(found) > 1:
            found = sorted(found, key=lambda own: (own.name != name, _size(own) != size, -_size(own)[0]))
        return Found(found[0], found[1:]) if found else Found(None)

    def forget_unused(self) -> None:
        """Drop the folders that were not asked about since the last call."""
        self._listings = {key: own for key, own in self._listings.items() if key in self._used}
        self._indexes = {key: own for key, own in self._indexes.items() if key in self._used}
        self._used = set()

    def listing(self, folder: FilePath) -> Listing:
        self._used.add(str(folder))
        if str(folder) not in self._listings:
            try:
                self._listings[str(folder)] = listing(folder)
            except InputError:
                self._listings[str(folder)] = Listing([], [])
        return self._listings[str(folder)]

    def _search(
        self, file: FilePath, keys: Sequence[str], own_stems: Sequence[str], n_places: int | None = None
    ) -> list[FilePath]:
        for is_home, folders in islice(self._places(file), n_places):
            # A folder with a layout file of the same name is another volume, and the image there is that file's.
            free = [own for own in folders if is_home or f"{own_stems[0]}{file.suffix.lower()}" not in self._index(own)]
            for key in filter(None, keys):
                if found := [image for folder in free for image in self._index(folder).get(key, ())]:
                    return found
        return []

    def _places(self, file: FilePath) -> Iterator[tuple[bool, list[FilePath]]]:
        home = parent_of(file)
        yield True, [home]
        yield False, self.listing(home).folders
        yield True, [parent_of(home)]
        yield False, [own for own in self.listing(parent_of(home)).folders if own.name != home.name]

    def _index(self, folder: FilePath) -> dict[str, list[FilePath]]:
        self._used.add(str(folder))
        if str(folder) not in self._indexes:
            index = self._indexes[str(folder)] = defaultdict(list)
            for path in self.listing(folder).files:
                index[loose(path.name) if is_image(path) else loose(path.stem) + path.suffix.lower()].append(path)
        return self._indexes[str(folder)]


def loose(name: str) -> str:
    """What is left of a file's name without its case, spaces, Unicode form and image extension.

    >>> loose("Bre\\u0301f%201.JPG") == loose("bréf_1.tif")
    True
    """
    return re.sub(r"[\s_]+", "", _ENDING.sub("", unicodedata.normalize("NFKC", unquote(name)).strip().casefold()))


def _stems(name: str) -> list[str]:
    """
    >>> _stems("f.12.alto.xml")
    ['f.12.alto', 'f.12']
    """
    stem = name.rpartition(".")[0]
    return list(dict.fromkeys([stem, re.sub(r"(?<=.)[._-](alto|page)$|(?<=.)\.[a-z]{3,}$", "", stem, flags=re.I)]))


def _size(image: FilePath) -> tuple[int, int]:
    try:
        return read_header(Page("", image)).size
    except InputError:
        return 0, 0
