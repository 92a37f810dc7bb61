"""Writing pages in any format."""

import os
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Frame, Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, replacing
from hmmocr.formats import tables
from hmmocr.formats.destination import Destination, is_folder
from hmmocr.image.loading import load_image

SUFFIXES = {
    "text": ".txt", "tsv": ".tsv", "jsonl": ".jsonl", "slf": ".slf", "hocr": ".hocr", "svg": ".svg",
    "alto": ".xml", "page": ".xml", "xml": ".xml",
}  # fmt: skip
"""The format "xml" is the one that each page came in, or else ALTO."""
ONE_PAGE_A_FILE = "alto", "page", "xml", "svg"


def choose_format(out: PathLike | None, name: str | None, default: str = "text") -> str:
    """The format of that name, or else the one that the output's extension asks for."""
    if name is not None:
        if name not in SUFFIXES:
            raise UsageError(f"format must be one of {', '.join(SUFFIXES)}, not {name!r}.")
        return name
    if out is None or is_folder(out):
        return default
    by_suffix = {suffix: own for own, suffix in SUFFIXES.items()} | {".html": "hocr"}
    if Path(out).suffix.lower() not in by_suffix:
        raise UsageError(f"{out} must end in one of {', '.join(by_suffix)}, unless a format is given.")
    return by_suffix[Path(out).suffix.lower()]


def write(
    pages: Page | Iterable[Page],
    out: PathLike | None = None,
    *,
    format: str | None = None,
    overwrite: bool = False,
    inputs: Sequence[object] = (),
    on_error: ErrorHandler = stop,
) -> None:
    """Write pages as they come: to one file, to a folder with a file for each, or to standard output.

    Unless told to `overwrite`, it replaces no page's own file, no ground truth beside one, and none of `inputs`.
    """
    form, destination = choose_format(out, format), Destination(inputs, overwrite=overwrite)
    pages = iter([pages] if isinstance(pages, Page) else pages)
    if out is not None and is_folder(out):
        for page in pages:
            path = Path(out, destination.stem(page) + SUFFIXES[form])
            try:
                _Output(form, destination.checked(path, page), destination).write([page])
            except InputError as error:
                on_error(error)
        return
    file = None if out is None else destination.checked(out)
    first = list(islice(pages, 2 if form in ONE_PAGE_A_FILE else 1))
    if len(first) > 1:
        raise UsageError("A file of this format holds one page, and there are several. Give a folder as the output.")
    if file is not None and first:
        destination.checked(file, first[0])
    _Output(form, file, destination).write(chain(first, pages))


class _Output(NamedTuple):
    format: str
    path: Path | None
    destination: Destination

    def write(self, pages: Iterable[Page]) -> None:
        with nullcontext(sys.stdout) if self.path is None else replacing(self.path) as file:
            file.writelines(self._parts(pages))

    def _parts(self, pages: Iterable[Page]) -> Iterator[str]:
        if self.format == "tsv":
            return tables.tsv_rows(pages, may_wait=self.path is not None)
        if self.format in ("text", "jsonl"):
            return (tables.text_rows if self.format == "text" else tables.json_rows)(pages)
        if self.format == "slf":
            from hmmocr.formats.slf import slf_text  # only this format needs the search's kernels

            return (f"{slf_text(page, line)}\n" for page in pages for line in page.lines)
        from hmmocr.formats import views

        named = ((page, self._image_name(page)) for page in pages)
        if self.format == "hocr":
            return views.hocr_pages(named)
        spell: Callable[[Page, str], str] = views.svg_text if self.format == "svg" else self._layout_text
        return (spell(*own) for own in named)

    def _layout_text(self, page: Page, image_name: str) -> str:
        from hmmocr.formats.layout.reading import DIALECTS
        from hmmocr.formats.layout.writing import layout_text

        name = self.format if self.format != "xml" else page.source.dialect if page.source else "alto"
        return layout_text(page, next(own for own in DIALECTS.values() if own.name == name), image_name)

    def _image_name(self, page: Page) -> str:
        """An image that is no file of its own is saved beside the output, so that other programs can open it."""
        file = page.image.file if isinstance(page.image, Frame) and not page.image.follows_exif else page.image
        if isinstance(file, Path):
            is_link = self.format == "svg" and self.path is not None
            return Path(os.path.relpath(file, (self.path or file).parent)).as_posix() if is_link else file.name
        if self.path is None or self.path.is_char_device() or (isinstance(file, zipfile.Path) and not file.exists()):
            return Path(page.name).name
        wanted = Path(file.name) if isinstance(file, zipfile.Path) else Path(f"{page.stem}.png")
        name = self.destination.stem(page, wanted.stem, of_image=True) + wanted.suffix
        with replacing(self.destination.checked(self.path.with_name(name), page), binary=True) as copy:
            if isinstance(file, zipfile.Path):
                copy.write(file.read_bytes())
            else:
                load_image(page).save(copy, "PNG", compress_level=1)
        return name
