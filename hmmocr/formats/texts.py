"""The lines of text in plain files, or in transcribed data."""

import os
from collections.abc import Iterator
from pathlib import Path

from hmmocr.errors import InputError, stop
from hmmocr.files import open_text
from hmmocr.formats.folders import visible
from hmmocr.formats.inputs import Data, is_transcribed_data, iter_pages, sources_of


def text_lines(data: Data) -> Iterator[str]:
    """Lazily, and without the blank ones. A folder with no image and no manifest stands for its `.txt` files."""
    for source in sources_of(data):
        if isinstance(source, str | os.PathLike) and not is_transcribed_data(Path(source)):
            lines = _plain_lines(Path(source))
        else:
            lines = (line.text or "" for page in iter_pages([source], stop) for line in page.lines)
        is_empty = True
        for line in filter(str.strip, lines):
            is_empty = False
            yield line
        if is_empty and isinstance(source, str | os.PathLike):
            raise InputError(f"{source} holds no text.")


def _plain_lines(path: Path) -> Iterator[str]:
    if path.is_dir():
        for child in (path / name for name in visible(os.listdir(path))):
            if (child.is_dir() and not child.is_symlink()) or child.suffix.lower() == ".txt":
                yield from _plain_lines(child)
        return
    with open_text(path) as file:
        yield from file
