"""Pages to look at in a browser: hOCR and SVG."""

from collections.abc import Iterable, Iterator
from html import escape
from urllib.parse import quote

from hmmocr import __version__
from hmmocr.document import Box, Line, Page, Points, Word
from hmmocr.formats.layout.writing import NOWHERE, laid_out
from hmmocr.formats.layout.xml import safe
from hmmocr.text.bidi import runs_right_to_left

HOCR_START = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title>hOCR</title>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
<meta name="ocr-system" content="hmmocr {__version__}"/>
<meta name="ocr-capabilities" content="ocr_page ocr_carea ocr_line ocrx_word ocrp_dir ocrp_wconf"/>
<style>.ocr_line {{ display: block }}</style>
</head>
<body>
"""
HOCR_END = "</body>\n</html>\n"
COLOURS = "#d1495b", "#00798c", "#c77d00"  # neighbouring lines differ
_NOT_IN_A_PROPERTY = str.maketrans({own: quote(own) for own in ';"\\'})  # hOCR has no escapes, but takes a URL


def hocr_pages(pages: Iterable[tuple[Page, str]]) -> Iterator[str]:
    """Of pages with their images' names."""
    yield HOCR_START
    for number, (bare, image_name) in enumerate(pages):
        page, quoted = laid_out(bare), image_name.translate(_NOT_IN_A_PROPERTY)
        title = f'image "{quoted}"; bbox 0 0 {_spelled(page.size or ())}'
        yield f'<div class="ocr_page" id="page{number + 1}" title="{_text(title)}">\n'
        for region in page.regions:
            yield f'<div class="ocr_carea" title="bbox {_spelled(Box.around(region.polygon or NOWHERE))}">\n'
            prefix = f"page{number + 1}_" * bool(number)
            yield from (_hocr_line(line, prefix) for line in page.lines if line.region == region.id)
            yield "</div>\n"
        yield "</div>\n"
    yield HOCR_END


def svg_text(page: Page, image_name: str) -> str:
    """The scan under its regions, lines, baselines and words. Pointing at one shows its text."""
    page = laid_out(page)
    width, height = page.size or (0, 0)
    style = f'fill="none" stroke-width="{max(width, height) / 900:.1f}"'
    rows = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {style}>',
        f'<image href="{quote(image_name, errors="replace")}" width="{width}" height="{height}"/>',
        *(f'<polygon points="{_points(own.polygon)}" stroke="#555" stroke-dasharray="8"/>' for own in page.regions),
    ]
    for number, line in enumerate(page.lines):
        colour = COLOURS[number % len(COLOURS)]
        rows.append(
            f'<g id="{_text(line.id)}" stroke="{colour}" pointer-events="all"><title>{_text(line.text or "")}</title>'
        )
        rows.append(f'<polygon points="{_points(line.polygon)}" fill="{colour}" fill-opacity="0.1"/>')
        rows.append(f'<polyline points="{_points(line.baseline)}"/>')
        for word in line.words:
            sure = "" if word.confidence is None else f" ({word.confidence:.0%})"
            title = f"<title>{_text(word.text)}{sure}</title>"
            rows.append(f'<polygon points="{_points(word.box.corners)}" opacity="0.5">{title}</polygon>')
        rows.append("</g>")
    return "\n".join([*rows, "</svg>\n"])


def _hocr_line(line: Line, id_prefix: str) -> str:
    box = Box.around(line.polygon or NOWHERE)
    title = f"bbox {_spelled(box)}"
    if line.baseline:
        (x0, y0), (x1, y1) = line.baseline[0], line.baseline[-1]
        slope = (y1 - y0) / (x1 - x0) if x1 != x0 else 0
        title += f"; baseline {slope:.4f} {y0 + slope * (box.x0 - x0) - box.y1:.0f}"
    direction = "rtl" if runs_right_to_left([line.text or ""]) else "ltr"
    content = " ".join(map(_hocr_word, line.words)) or _text(line.text or "")
    return (
        f'<span class="ocr_line" id="{_text(id_prefix + line.id)}" dir="{direction}" title="{title}">{content}</span>\n'
    )


def _hocr_word(word: Word) -> str:
    title = f"bbox {_spelled(word.box)}"
    if word.confidence is not None:
        title += f"; x_wconf {100 * word.confidence:.0f}"
    if word.glyphs:
        title += f"; x_bboxes {' '.join(_spelled(glyph.box) for glyph in word.glyphs)}"
    if word.glyphs and all(glyph.confidence is not None for glyph in word.glyphs):
        title += f"; x_confs {' '.join(f'{100 * (glyph.confidence or 0):.1f}' for glyph in word.glyphs)}"
    return f'<span class="ocrx_word" title="{title}">{_text(word.text)}</span>'


def _text(text: str) -> str:
    return escape(safe(text))


def _spelled(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers))


def _points(points: Points) -> str:
    return " ".join(f"{x},{y}" for x, y in points)
