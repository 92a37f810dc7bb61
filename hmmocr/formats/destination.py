"""Where output goes, without one file replacing another or an input."""

import os
from collections.abc import Callable, Sequence
from itertools import chain, count
from pathlib import Path

from hmmocr.document import Page
from hmmocr.errors import UsageError
from hmmocr.files import PathLike, check_output
from hmmocr.formats.corpora.transcripts import TRANSCRIPT_SUFFIX
from hmmocr.formats.folders import is_image
from hmmocr.formats.manifest import is_ground_truth
from hmmocr.progress import log


def is_folder(out: PathLike) -> bool:
    path = Path(out)
    return path.is_dir() or str(out).endswith(("/", "\\")) or not (path.suffix or path.exists())


def free_stem(page: Page, wanted: str, is_free: Callable[[str], bool]) -> str:
    name = next(filter(is_free, chain([wanted], (f"{wanted}-{number}" for number in count(2)))))
    if name != wanted:
        log.warning(f"{page.label} is written as {name}, since another page has its name.")
    return name


class Destination:
    def __init__(self, inputs: Sequence[object] = (), *, overwrite: bool = False) -> None:
        paths = [Path(own).resolve() for own in inputs if isinstance(own, str | os.PathLike)]
        self.files, self.folders = set(paths), [own for own in paths if own.is_dir()]
        self.overwrite = overwrite
        self.stems: set[str] = set()

    def stem(self, page: Page, wanted: str) -> str:
        """One that no other page has, even where case does not tell names apart."""
        name = free_stem(page, wanted, lambda own: own.casefold() not in self.stems)
        self.stems.add(name.casefold())
        return name

    def checked(self, out: PathLike, page: Page | None = None) -> Path:
        check_output(path := Path(out))
        if not self.overwrite and path.is_file() and self._is_input(path.resolve(), page):
            raise UsageError(f"{path} is also an input, or lies among it. Choose another output, or give --overwrite.")
        return path

    def _is_input(self, path: Path, page: Page | None) -> bool:
        files = (page.file, page.source and page.source.file) if page else ()
        own = [file.resolve() for file in files if isinstance(file, Path)]
        if path in self.files or path in own:
            return True
        is_near = any(path.parent == file.parent for file in own) or any(map(path.is_relative_to, self.folders))
        is_data = path.name.lower().endswith((TRANSCRIPT_SUFFIX, ".xml", ".pdf")) or is_image(path)
        return is_near and (is_data or (path.suffix.lower() in (".tsv", ".csv") and is_ground_truth(path)))
