"""Writing pages in any format."""

import os
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Frame, Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, output_file, replacing
from hmmocr.formats import tables
from hmmocr.formats.destination import Destination, is_folder
from hmmocr.formats.ledger import Claim, Ledger
from hmmocr.image.loading import load_image

SUFFIXES = {
    "text": ".txt", "tsv": ".tsv", "jsonl": ".jsonl", "slf": ".slf", "hocr": ".hocr", "svg": ".svg",
    "pdf": ".pdf", "alto": ".xml", "page": ".xml", "xml": ".xml",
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
        for _ in write_each(pages, Ledger(Path(out), SUFFIXES[form]), form, destination, on_error):
            pass
        return
    if out is None and form == "pdf" and sys.stdout.isatty():
        raise UsageError("A PDF file needs an output: give -o.")
    file = None if out is None else destination.checked(out)
    first = list(islice(pages, 2 if form in ONE_PAGE_A_FILE else 1))
    if len(first) > 1:
        raise UsageError("A file of this format holds one page, and there are several. Give a folder as the output.")
    if file is not None and first:
        destination.checked(file, first[0])

    def copy_path(page: Page, name: Path) -> Path:
        assert file is not None
        return destination.checked(file.with_name(destination.stem(page, name.stem) + name.suffix), page)

    _Output(form, file, copy_path, on_error).write(chain(first, pages))


def write_each(
    pages: Iterable[Page], ledger: Ledger, form: str, destination: Destination, on_error: ErrorHandler
) -> Iterator[Page]:
    """A file for each page, in the tree of the input. Yields those that are written."""

    def begun(claim: Claim, page: Page) -> Path:
        if not ledger.may_replace(claim):
            destination.checked(claim.path, page)
        ledger.record(claim, is_whole=False)
        return claim.path

    def copy_path(claim: Claim, page: Page, name: Path) -> Path:
        stem = name.stem if claim.path.stem == page.stem else claim.path.stem
        return begun(claim._replace(entry=claim.entry._replace(file=stem + name.suffix)), page)

    for page in pages:
        claim = ledger.take(page)
        try:
            _Output(form, begun(claim, page), partial(copy_path, claim), stop).write([page])
        except InputError as error:
            on_error(error.at(page.place))
        else:
            ledger.record(claim, is_whole=True)
            yield page


class _Output(NamedTuple):
    format: str
    path: Path | None
    copy_path: Callable[[Page, Path], Path]
    """Where a page's image of that name is saved, if it is no file of its own."""
    on_error: ErrorHandler

    def write(self, pages: Iterable[Page]) -> None:
        if self.format == "pdf":
            from hmmocr.formats.pdf.document import pdf_parts

            with output_file(self.path, binary=True) as binary:
                binary.writelines(pdf_parts(pages, self.on_error))
            return
        with output_file(self.path) as file:
            file.writelines(self._parts(pages))

    def _parts(self, pages: Iterable[Page]) -> Iterator[str]:
        if self.format == "tsv":
            return tables.tsv_rows(pages, may_wait=self.path is not None)
        if self.format in ("text", "jsonl"):
            return (tables.text_rows if self.format == "text" else tables.json_rows)(pages)
        if self.format == "slf":
            from hmmocr.formats.slf import slf_texts  # only this format needs the search's kernels

            return slf_texts(pages)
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
        path = self.copy_path(page, Path(file.name if isinstance(file, zipfile.Path) else f"{page.stem}.png"))
        with replacing(path, binary=True) as copy:
            if isinstance(file, zipfile.Path):
                copy.write(file.read_bytes())
            else:
                load_image(page).save(copy, "PNG", compress_level=1)
        return path.name
