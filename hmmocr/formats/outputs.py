"""From pages to text, TSV and JSON Lines."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Line, Page, Word
from hmmocr.errors import UsageError
from hmmocr.files import PathLike, check_output, replacing
from hmmocr.formats.inputs import TRANSCRIPT_SUFFIX
from hmmocr.formats.manifest import is_ground_truth
from hmmocr.formats.slf import slf_text
from hmmocr.progress import log
from hmmocr.text.tokens import clean


class Format(NamedTuple):
    suffix: str
    row: Callable[[Page, Line], str]
    header: str = ""


def _tsv_row(page: Page, line: Line) -> str:
    confidence = "" if line.confidence is None else f"{line.confidence:.4f}"
    name = page.name.translate(dict.fromkeys(b"\t\r\n", " "))
    return f"{name}\t{clean(line.text or '')}\t{confidence}"


def _ranked_rows(page: Page, line: Line) -> str:
    readings = [Line(*alternative) for alternative in line.alternatives] or [line]
    return "\n".join(f"{_tsv_row(page, reading)}\t{rank}" for rank, reading in enumerate(readings, 1))


def _json_row(page: Page, line: Line) -> str:
    def plain(words: tuple[Word, ...]) -> list[dict[str, object]]:
        return [word._asdict() | {"glyphs": [glyph._asdict() for glyph in word.glyphs]} for word in words]

    row: dict[str, object] = {"image": page.name, "text": line.text, "confidence": line.confidence}
    row |= {"words": plain(line.words), "rejected": plain(line.rejected)}
    if line.alternatives:
        row["alternatives"] = [alternative._asdict() for alternative in line.alternatives]
    return json.dumps(row, ensure_ascii=False)


FORMATS = {
    "text": Format(".txt", lambda page, line: line.text or ""),
    "tsv": Format(".tsv", _tsv_row, "image\ttext\tconfidence\n"),
    "jsonl": Format(".jsonl", _json_row),
    "slf": Format(".slf", slf_text),
}
RANKED_TSV = Format(".tsv", _ranked_rows, "image\ttext\tconfidence\trank\n")


def is_folder(out: PathLike) -> bool:
    path = Path(out)
    return path.is_dir() or str(out).endswith(("/", "\\")) or not (path.suffix or path.exists())


def choose_format(out: PathLike | None, name: str | None) -> Format:
    """The format of that name, or else the one that the output's extension asks for."""
    if name is not None:
        if name not in FORMATS:
            raise UsageError(f"format must be one of {', '.join(FORMATS)}, not {name!r}.")
        return FORMATS[name]
    if out is None or is_folder(out):
        return FORMATS["text"]
    by_suffix = {form.suffix: form for form in FORMATS.values()}
    if Path(out).suffix.lower() not in by_suffix:
        raise UsageError(f"{out} must end in one of {', '.join(by_suffix)}, unless a format is given.")
    return by_suffix[Path(out).suffix.lower()]


def check_results_path(out: PathLike | None, format: str | None, inputs: Sequence[PathLike]) -> None:
    """Refuse an output of no known format, or one that would replace an input."""
    choose_format(out, format)
    if out is not None and not is_folder(out):
        path = Path(out).resolve()
        in_folder = any(path.is_relative_to(Path(source).resolve()) for source in inputs)
        is_read = in_folder and (path.name.endswith(TRANSCRIPT_SUFFIX) or (path.is_file() and is_ground_truth(path)))
        check_output(out, [*inputs, *[out] * is_read])


def write(pages: Iterable[Page], out: PathLike | None = None, *, format: str | None = None) -> None:
    """Write pages as they come: to one file, to a folder with a file for each, or to standard output."""
    form, pages = choose_format(out, format), iter(pages)
    first = list(islice(pages, 1))
    if form is FORMATS["tsv"] and any(page.lines[0].alternatives for page in first):
        form = RANKED_TSV
    pages = chain(first, pages)
    if out is None or not is_folder(out):
        _write_file(pages, out, form)
        return
    taken: set[str] = set()
    for page in pages:
        stem = name = Path(page.name.replace("\\", "/")).stem
        for number in count(2):
            if name.casefold() not in taken:
                break
            name = f"{stem}-{number}"
        if name != stem:
            log.warning(f"{page.label} is written to {name}{form.suffix}, since another image has its name.")
        taken.add(name.casefold())
        _write_file([page], Path(out, name + form.suffix), form)


def _write_file(pages: Iterable[Page], out: PathLike | None, form: Format) -> None:
    with nullcontext(sys.stdout) if out is None else replacing(out) as file:
        file.write(form.header)
        for page in pages:
            file.writelines(f"{form.row(page, line)}\n" for line in page.lines)
