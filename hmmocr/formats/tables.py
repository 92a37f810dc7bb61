"""Pages as rows: text, TSV and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

from hmmocr.document import Line, Page, Word
from hmmocr.text.tokens import clean

SPOOLED_BYTES = 1 << 20


def text_rows(pages: Iterable[Page]) -> Iterator[str]:
    return (f"{line.text or ''}\n" for page in pages for line in page.lines)


def tsv_rows(pages: Iterable[Page], *, may_wait: bool) -> Iterator[str]:
    """Only a table with pages has the column "line". Unless it `may_wait` to learn that, it repeats its header."""
    columns: list[str] = []
    with SpooledTemporaryFile(
        SPOOLED_BYTES, "w+", encoding="utf-8", errors="backslashreplace", newline="\n"
    ) as waiting:
        for page in pages:
            if not columns:
                columns = ["image", "text", "confidence", *["rank"] * any(line.alternatives for line in page.lines)]
                if not (may_wait or page.has_layout):
                    yield "\t".join(columns) + "\n"
            if page.has_layout and "line" not in columns:
                columns.append("line")
                yield "\t".join(columns) + "\n"
                waiting.seek(0)
                yield from (f"{row[:-1]}\t\n" for row in waiting)
            rows = (row for line in page.lines for row in _tsv_rows(page, line, columns))
            if may_wait and "line" not in columns:
                waiting.writelines(rows)
            else:
                yield from rows
        if not columns or (may_wait and "line" not in columns):
            yield "\t".join(columns or ["image", "text", "confidence"]) + "\n"
            waiting.seek(0)
            yield from waiting


def json_rows(pages: Iterable[Page]) -> Iterator[str]:
    def plain(words: tuple[Word, ...]) -> list[dict[str, object]]:
        return [word._asdict() | {"glyphs": [glyph._asdict() for glyph in word.glyphs]} for word in words]

    for page in pages:
        kinds = {region.id: region.kind for region in page.regions}
        for line in page.lines:
            row: dict[str, object] = {"image": page.name, "text": line.text, "confidence": line.confidence}
            if line.id:
                row |= {"line": line.id, "region": line.region, "region_type": kinds.get(line.region, "")}
                row |= {"baseline": line.baseline, "polygon": line.polygon}
            row |= {"words": plain(line.words), "rejected": plain(line.rejected)}
            if line.alternatives:
                row["alternatives"] = [alternative._asdict() for alternative in line.alternatives]
            yield json.dumps(row, ensure_ascii=False) + "\n"


def _tsv_rows(page: Page, line: Line, columns: list[str]) -> Iterator[str]:
    name = page.name.translate(dict.fromkeys(b"\t\r\n", " "))
    for rank, (text, confidence) in enumerate(line.alternatives or [(line.text or "", line.confidence)], 1):
        cells = {"image": name, "text": clean(text), "rank": str(rank), "line": clean(line.id)}
        cells["confidence"] = "" if confidence is None else f"{confidence:.4f}"
        yield "\t".join(cells[column] for column in columns) + "\n"
