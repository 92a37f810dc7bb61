"""Invisible text that lies within the boxes of a page's words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from hmmocr.document import Box, Line, Page
from hmmocr.formats.layout.writing import laid_out
from hmmocr.formats.pdf.font import ASCENT, CHARACTER_WIDTH, DESCENT, Codes
from hmmocr.text.bidi import runs_right_to_left, scan_order
from hmmocr.text.tokens import SPACE

BAND = 0.5  # of the usual word's height
LEAST_GAP = 0.25  # of the text's height; viewers join words that lie closer


def text_layer(page: Page, size: tuple[int, int], codes: Codes) -> str:
    """In pixels from the bottom left. Characters stand in the order of the page, which viewers expect and undo."""
    rows = []
    for line in laid_out(replace(page, size=size)).lines:
        for text, (x0, y0, x1, y1) in _placed(line):
            characters = [own.token for own in scan_order(list(text), from_right=False)]
            across, up = 1000 * (x1 - x0) / len(characters) / CHARACTER_WIDTH, 1000 * (y1 - y0) / (ASCENT - DESCENT)
            baseline, shown = size[1] - y0 - ASCENT * up / 1000, "".join(codes[own] for own in characters)
            rows.append(f"{across:.3f} 0 0 {up:.2f} {x0:.2f} {baseline:.2f} Tm <{shown}> Tj")
    return "\n".join(["BT 3 Tr /Blank 1 Tf", *rows, "ET"]) if rows else ""


def _placed(line: Line) -> Iterator[tuple[str, tuple[float, float, float, float]]]:
    """From left to right, in one band as far as their boxes allow, so that a viewer takes them for one line."""
    words = sorted([(own.text, own.box) for own in line.words if own.text] or _spread(line), key=lambda own: own[1].x0)
    if not words:
        return
    height = max(1, BAND * median(box.y1 - box.y0 for _, box in words))
    top = median((box.y0 + box.y1 - height) / 2 for _, box in words)
    for (text, box), after in zip(words, [*(box for _, box in words[1:]), None], strict=True):
        own_height = max(1, min(height, box.y1 - box.y0))
        top = max(box.y0, min(top, box.y1 - own_height))
        room = box.x1 if after is None else min(box.x1, after.x0 - LEAST_GAP * height)
        x1 = max(room, box.x0 + max(1, (box.x1 - box.x0) / 3))
        yield text, (box.x0, top, x1, top + own_height)
        if after is not None and after.x0 > x1:
            yield SPACE, (x1, top, after.x0, top + own_height)


def _spread(line: Line) -> Sequence[tuple[str, Box]]:
    """The words of a line that has only its text, by their lengths."""
    if not (line.text and line.polygon):
        return []
    box, at, words = Box.around(line.polygon), 0, []
    is_turned, step = runs_right_to_left([line.text]), (box.x1 - box.x0) / len(line.text)
    for text in line.text.split(SPACE):
        start = len(line.text) - at - len(text) if is_turned else at
        words.append(
            (text, box._replace(x0=round(box.x0 + start * step), x1=round(box.x0 + (start + len(text)) * step)))
        )
        at += len(text) + 1
    return [own for own in words if own[0]]
