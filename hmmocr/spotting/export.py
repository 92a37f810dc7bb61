"""An index as JSON Lines, for another search engine."""

from collections.abc import Iterator
from itertools import groupby

from hmmocr.errors import UsageError
from hmmocr.files import PathLike, Paths, check_output, output_file
from hmmocr.formats.catalogue import Catalogue
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.index_lines import COST, X0, Y1, probability_of
from hmmocr.formats.tables import json_line
from hmmocr.settings import EXPORT_THRESHOLD
from hmmocr.spotting.merging import index_files
from hmmocr.text.terms import is_word


def export_index(
    index: Paths, out: PathLike | None = None, *, threshold: float = EXPORT_THRESHOLD, catalogue: PathLike | None = None
) -> None:
    """A row for each word that a line holds with a probability of at least `threshold`."""
    if not 0 <= threshold <= 1:
        raise UsageError("threshold must be from 0 to 1.")
    paths, records = index_files(index), None if catalogue is None else Catalogue(catalogue)
    if out is not None:
        check_output(out, [*paths, catalogue])
    with output_file(out) as rows:
        for path in paths:
            with IndexFile(path) as file:
                rows.writelines(_rows(file, threshold, records))


def _rows(file: IndexFile, threshold: float, catalogue: Catalogue | None) -> Iterator[str]:
    for number, lines in groupby(file.all_lines(), lambda own: own[0]):
        names = file.page_names(number)
        record = catalogue and catalogue.of(names.path, names.group)
        known = {"shelfmark": record.shelfmark, "link": record.link} if record else {}
        for _, line in lines:
            probabilities, boxes = probability_of(line.numbers[COST]).tolist(), line.numbers[X0 : Y1 + 1].T.tolist()
            for word, probability, box in zip(line.terms, probabilities, boxes, strict=True):
                if probability >= threshold and is_word(word):
                    row = {"word": word, "probability": float(f"{probability:.4g}"), "page": names.name, "box": box}
                    yield json_line(row | {"line": line.id} | known)
