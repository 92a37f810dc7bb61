"""Tables with a column of images, as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from hmmocr.errors import InputError
from hmmocr.files import FilePath, open_text
from hmmocr.formats.folders import IMAGE_SUFFIXES

DELIMITERS = "\t;,"
HEADER_WITHIN_ROWS = 20
MAX_ROW = csv.field_size_limit()

_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


class Layout(NamedTuple):
    delimiter: str
    header_row: int
    """0 if there is none."""
    columns: list[str]


def find_layout(path: FilePath, columns: tuple[str, ...]) -> Layout:
    """`columns` are those that matter, in the order that they have if there is no header."""
    with open_text(path) as file:
        lines = list(islice(_lines(file, path), HEADER_WITHIN_ROWS))
    for number, line in enumerate(lines, 1):
        splits = [
            (delimiter, [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)])
            for delimiter in DELIMITERS
        ]
        for delimiter, cells in splits:
            if "image" in cells:
                if twice := [name for name in columns if cells.count(name) > 1]:
                    raise InputError(f'{path}, row {number}: two columns are called "{twice[0]}".')
                return Layout(delimiter, number, cells)
        # With no header, the delimiter is the one that ends the first image's name.
        for delimiter, cells in sorted(splits, key=lambda split: len(split[1][0])):
            if Path(cells[0]).suffix in IMAGE_SUFFIXES:
                if any(map(str.strip, lines[: number - 1])):
                    break
                n_columns = len(next(csv.reader([line], delimiter=delimiter)))
                if delimiter != "\t" and n_columns > 2:
                    break  # the third cell may be a group, or the rest of the text
                return Layout(delimiter, 0, list(columns[:n_columns]))
    raise InputError(f'{path} has no column "image". Its header must name the columns image and {columns[1]}.')


def table_rows(path: FilePath, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    quoting: Any = csv.QUOTE_MINIMAL if layout.delimiter != "\t" or _is_quoted(path) else csv.QUOTE_NONE
    with open_text(path) as file:
        body = islice(_lines(file, path), layout.header_row, None)
        spaced = layout.delimiter != "\t"
        reader = csv.reader(body, delimiter=layout.delimiter, quoting=quoting, skipinitialspace=spaced, strict=True)
        number = layout.header_row + 1
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells):
                    yield number, cells
                number = layout.header_row + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f'{path}, row {number}: {error}. In a quoted cell, write " as "".') from None


def _lines(file: IO[str], path: FilePath) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_ROW + 1), ""), 1):
        if len(line) > MAX_ROW:
            raise InputError(f"{path}, row {number} has over {MAX_ROW:,} characters.")
        yield line


def _is_quoted(path: FilePath) -> bool:
    """Whether a spreadsheet quoted this TSV file's cells. In any other, a `"` is a character."""
    n_for_commas, is_certain, has_other_use = 0, False, False
    with open_text(path) as file:
        for record in _records(_lines(file, path)):
            for index, cell in enumerate(record.rstrip("\n").split("\t")):
                if '"' not in cell:
                    has_other_use |= "," in cell
                elif not _QUOTED_CELL.fullmatch(cell):
                    return False
                elif index == 0 or '""' in cell[1:-1] or "\n" in cell:
                    is_certain = True
                else:
                    n_for_commas += "," in cell
    return is_certain or (n_for_commas > 1 and not has_other_use)


def _records(lines: Iterable[str]) -> Iterator[str]:
    """A line that names no image continues a quoted cell that the line before it left open."""
    record, is_open = "", False
    for line in lines:
        if not is_open or any(Path(cell.strip('" \n')).suffix.lower() in IMAGE_SUFFIXES for cell in line.split("\t")):
            yield record
            record, is_open = "", False
        record, is_open = record + line, is_open != (line.count('"') % 2 == 1)
    yield record
