"""Pages as rows: text, TSV and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

from hmmocr.document import Page, Word
from hmmocr.text.tokens import clean

WORD_COLUMNS = "image", "word", "x0", "x1", "y0", "y1", "confidence", "spelling"
SPOOLED_BYTES = 1 << 20
_ENCODER, _NO_BREAKS = json.JSONEncoder(ensure_ascii=False), dict.fromkeys(b"\t\r\n", " ")


def json_line(value: object) -> str:
    return _ENCODER.encode(value) + "\n"


def tsv_cell(text: str) -> str:
    return text.translate(_NO_BREAKS)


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
                ranks = ["rank"] * any(line.alternatives for line in page.lines)
                columns = [*WORD_COLUMNS] if page.is_aligned else ["image", "text", "confidence", *ranks]
                if not (may_wait or page.has_layout):
                    yield "\t".join(columns) + "\n"
            if page.has_layout and "line" not in columns:
                columns.append("line")
                yield "\t".join(columns) + "\n"
                waiting.seek(0)
                yield from (f"{row[:-1]}\t\n" for row in waiting)
            name = {"image": tsv_cell(page.name)}
            cells = (_word_cells if "word" in columns else _line_cells)(page)
            rows = ("\t".join((own | name).get(column, "") for column in columns) + "\n" for own in cells)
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
        rows = [word._asdict() | {"glyphs": [glyph._asdict() for glyph in word.glyphs]} for word in words]
        return [row if row["edition"] is not None else dict(list(row.items())[:4]) for row in rows]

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
            yield json_line(row)
        if page.unplaced:
            yield json_line({"image": page.name, "unplaced": page.unplaced})


def _line_cells(page: Page) -> Iterator[dict[str, str]]:
    for line in page.lines:
        for rank, (text, confidence) in enumerate(line.alternatives or [(line.text or "", line.confidence)], 1):
            yield {"text": clean(text), "confidence": _spelled(confidence), "rank": str(rank), "line": clean(line.id)}


def _word_cells(page: Page) -> Iterator[dict[str, str]]:
    """A word with no place has no box."""
    for line in page.lines:
        for word in line.words:
            own = {
                "word": word.text if word.edition is None else word.edition,
                "spelling": word.text,
                "line": clean(line.id),
            }
            yield (
                own
                | {"confidence": _spelled(word.confidence)}
                | {key: str(at) for key, at in word.box._asdict().items()}
            )
        if not line.words:
            yield from (
                {"word": own, "confidence": _spelled(0), "line": clean(line.id)} for own in (line.text or "").split()
            )
    yield from ({"word": own, "confidence": _spelled(0)} for passage in page.unplaced for own in passage.split())


def _spelled(confidence: float | None) -> str:
    return "" if confidence is None else f"{confidence:.4f}"
