"""Joining indexes that were made apart."""

from pathlib import Path
from typing import Any

from hmmocr.errors import InputError, UsageError
from hmmocr.files import PathLike, Paths, check_output, paths_of
from hmmocr.formats.database import FileNames
from hmmocr.formats.folders import listing
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.index_writer import IndexWriter
from hmmocr.progress import Progress, silent

SUFFIX = ".index"


def merge(indexes: Paths, out: PathLike, *, progress: Progress = silent) -> dict[str, int]:
    """Add `indexes`, or the folders that hold them, to `out`, which is made if it is not there. Returns its size.

    Of an image that several have, the last one's reading stays. If their models differ, `out` can only be searched.
    """
    check_output(out, paths_of(indexes))
    paths = [own for own in index_files(indexes) if not (Path(out).exists() and own.samefile(out))]
    if not paths:
        raise UsageError("Give the indexes to merge.")
    facts = [_facts(own, Path(out)) for own in paths]  # which also checks them all first
    if not Path(out).exists():
        IndexWriter.create(out, facts[0])
    with IndexWriter(out) as merged:
        for done, (path, own) in enumerate(zip(paths, facts, strict=True)):
            progress(f"Merging {path.name}", done / len(paths))
            if own["model"] != merged.facts["model"]:
                alphabet = list(dict.fromkeys([*merged.facts["alphabet"], *own["alphabet"]]))
                merged.set_facts({"model": "", "model_file": None, "alphabet": alphabet})
            with IndexFile(path) as file:
                merged.absorb(file)
        return merged.counts()


def index_files(indexes: Paths) -> list[Path]:
    """A folder stands for its files that end in `.index`."""
    files = []
    for path in map(Path, paths_of(indexes)):
        found = [path / own.name for own in listing(path).files if own.suffix == SUFFIX] if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} is a folder with no file that ends in {SUFFIX}.")
        files += found
    return files


def _facts(path: Path, out: Path) -> dict[str, Any]:
    with IndexFile(path) as file:
        named = file.facts["model_file"]
        return file.facts | {"model_file": named and FileNames(out).stored(file.names.file(named))}
