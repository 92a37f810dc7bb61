"""PyLaia's text tables: on each row an image's ID, and its text as words or as characters with `<space>`."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath

from hmmocr.document import Line, Page
from hmmocr.errors import InputError
from hmmocr.files import FilePath, open_text
from hmmocr.formats.folders import beside, is_image, parent_of
from hmmocr.formats.image_finder import ImageFinder
from hmmocr.text.tokens import SPACE, clean, clusters

SPACE_NAME = "<space>"
SAMPLED_ROWS = 5
MAX_STEM = 60  # characters, of up to four bytes each


class PylaiaTable:
    def __init__(self, path: FilePath, finder: ImageFinder) -> None:
        self.path, self.finder = path, finder
        self._by_stem: dict[str, dict[str, FilePath]] = {}

    def is_one(self) -> bool:
        """Whether a text file in a folder is such a table, rather than a list of IDs, of symbols, or notes."""
        try:
            if any(id == "<ctc>" for _, id, _ in islice(self._rows(), 1)):
                return False
            return any(
                tokens and self._image(id, self._folders()) for _, id, tokens in islice(self._rows(), SAMPLED_ROWS)
            )
        except InputError:
            return False

    def pages(self) -> Iterator[Page]:
        rows, folders = list(self._rows()), self._folders()
        # Splits often have a folder each and the same IDs, so the folder that serves most rows is asked first.
        folders.sort(
            key=lambda own: (
                -sum(bool(self._image(id, [own])) for _, id, _ in rows[:50]),
                own.name not in self.path.stem,
            )
        )
        if not any(self._image(id, folders) for _, id, _ in rows):
            raise InputError(
                f"{self.path} is no table of images and texts: none of its rows begins with an image's name."
            )
        has_text = any(tokens for *_, tokens in rows)
        for (number, id, _), text in zip(rows, table_texts([tokens for *_, tokens in rows]), strict=True):
            image = self._image(id, folders) or beside(self.path, id)
            yield Page(str(image), image, (Line(text if has_text else None),), origin=f"{self.path}, line {number}")

    def _rows(self) -> Iterator[tuple[int, str, list[str]]]:
        with open_text(self.path) as file:
            yield from (
                (number, fields[0], fields[1:]) for number, row in enumerate(file, 1) if (fields := row.split())
            )

    def _folders(self) -> list[FilePath]:
        home = parent_of(self.path)
        near = [*self.finder.listing(home).folders, *self.finder.listing(parent_of(home)).folders]
        below = [
            own
            for folder in near
            if folder.name.lower().startswith(("im", "lines"))
            for own in self.finder.listing(folder).folders
        ]
        return [home, *near, parent_of(home), *below]

    def _image(self, id: str, folders: list[FilePath]) -> FilePath | None:
        name = PurePosixPath(id.replace("\\", "/"))
        for folder in folders:
            own = folder / str(name.parent) if name.parent.name else folder
            if str(own) not in self._by_stem:
                images = filter(is_image, self.finder.listing(own).files)
                self._by_stem[str(own)] = {key: image for image in images for key in (image.stem, image.name)}
            if image := self._by_stem[str(own)].get(name.name):
                return image
        return None


def table_texts(rows: list[list[str]]) -> list[str]:
    """From the fields after each ID, which are words throughout, or characters throughout."""
    is_spelled = any(SPACE_NAME in row for row in rows) or all(
        len(clusters(own)) == 1 or own[0] + own[-1] == "<>" for row in rows for own in row
    )
    joint = "" if is_spelled else SPACE
    return [clean(joint.join(SPACE if own == SPACE_NAME else own for own in row)) for row in rows]


def line_stem(page_stem: str, line: Line) -> str:
    """PyLaia's tables part at spaces, and kraken takes everything after a dot for the extension."""
    return re.sub(r"[^\w-]", "_", f"{page_stem[-MAX_STEM:]}_{line.id[-MAX_STEM:]}" if line.id else page_stem)


def table_row(id: str, text: str) -> str:
    """
    >>> table_row("a1", "to be")
    'a1 t o <space> b e'
    """
    return SPACE.join([id, *(SPACE_NAME if own == SPACE else own for own in text)])
