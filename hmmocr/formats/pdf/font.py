"""A font with one empty glyph, which stands for any character of any script."""

import io
from functools import cache

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from hmmocr.parallel import batched

# Of 1000. Viewers measure gaps in font sizes, so a low glyph keeps the wide gaps of handwriting within a line.
CHARACTER_WIDTH, ASCENT, DESCENT = 500, 320, -80
MOST_CODES = 0xFFFF


class Codes(dict[str, str]):
    """Each character's code in the font, in hexadecimal. One that is new gets the next."""

    def __missing__(self, character: str) -> str:
        is_known = len(self) < MOST_CODES - 1 and not "\ud800" <= character <= "\udfff"
        if not is_known and character != "\ufffd":
            return self["\ufffd"]
        return self.setdefault(character, f"{len(self) + 1:04X}")

    def to_unicode(self) -> str:
        blocks = batched((f"<{code}> <{own.encode('utf-16-be').hex()}>\n" for own, code in self.items()), 100)
        return (
            "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n"
            "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def\n"
            "/CMapName /Adobe-Identity-UCS def\n/CMapType 2 def\n"
            "1 begincodespacerange\n<0000> <FFFF>\nendcodespacerange\n"
            + "".join(f"{len(own)} beginbfchar\n{''.join(own)}endbfchar\n" for own in blocks)
            + "endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n"
        )


@cache
def blank_font() -> bytes:
    """Its glyph is a diagonal with no area, since some viewers drop text that has no extent."""
    builder, pen, names = FontBuilder(1000), TTGlyphPen(None), [".notdef", "blank"]
    pen.moveTo((0, DESCENT))
    pen.lineTo((CHARACTER_WIDTH, ASCENT))
    pen.closePath()
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({})
    builder.setupGlyf(dict.fromkeys(names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (CHARACTER_WIDTH, 0)))
    builder.setupHorizontalHeader(ascent=ASCENT, descent=DESCENT)
    builder.setupNameTable({"familyName": "Blank", "styleName": "Regular", "psName": "Blank"})
    builder.setupPost()
    builder.updateHead(created=0x7C259DC0, modified=0x7C259DC0)  # 1970, so that files repeat
    builder.save(content := io.BytesIO())
    return content.getvalue()
