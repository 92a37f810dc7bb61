"""Imitation pages, and the files that other programs would make of them."""

from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from PIL import Image

from examples.make_lines import draw_line, sentence
from hmmocr.document import Box

PITCH = 64


class Drawn(NamedTuple):
    text: str
    box: Box
    """Around the ink."""

    @property
    def outline(self):
        x0, y0, x1, y1 = self.box
        return Box(x0 - 6, y0 - 5, x1 + 6, y1 + 5).corners

    @property
    def baseline(self):
        y = round(0.25 * self.box.y0 + 0.75 * self.box.y1)
        return (self.box.x0, y), (self.box.x1, y)


def draw_column(canvas, rng, left, top, n_lines, *, width=None, n_words=5, pitch=PITCH):
    """Onto a uint8 array, with the lines stretched to one `width` if that is given."""
    drawn = []
    for row in range(n_lines):
        text = sentence(rng, n_words)
        grey = np.asarray(draw_line(text, rng), float)
        shade = (grey / np.median(grey)).clip(0, 1)
        inked = np.flatnonzero((shade < 0.7).any(0))
        shade = shade[:, inked[0] : inked[-1] + 1]
        size = width or round(shade.shape[1] * 72 / len(shade)), 72
        shade = np.asarray(Image.fromarray(shade.astype(np.float32)).resize(size, Image.Resampling.BILINEAR))
        y = top + row * pitch
        canvas[y : y + 72, left : left + size[0]] = canvas[y : y + 72, left : left + size[0]] * np.where(
            shade < 0.93, shade, 1
        )
        rows = np.flatnonzero((shade < 0.7).any(1))
        drawn.append(Drawn(text, Box(left, y + int(rows[0]), left + size[0], y + int(rows[-1]) + 1)))
    return drawn


def paper(width=1000, height=800):
    return np.full((height, width), 225, np.uint8)


def draw_page(seed=0, n_lines=9):
    canvas = paper()
    return canvas, draw_column(canvas, np.random.default_rng(seed), 80, 90, n_lines)


def alto(drawn, name="scan.png", size=(1000, 800), *, scale=1, unit="pixel", version=4, parts="polygon baseline box"):
    def spelled(points):
        return " ".join(f"{x * scale:g} {y * scale:g}" for x, y in points)

    lines = []
    for number, own in enumerate(drawn, 1):
        x0, y0, x1, y1 = (value * scale for value in Box.around(own.outline))
        box = f'HPOS="{x0:g}" VPOS="{y0:g}" WIDTH="{x1 - x0:g}" HEIGHT="{y1 - y0:g}"' * ("box" in parts)
        baseline = f'BASELINE="{spelled(own.baseline)}"' * ("baseline" in parts)
        shape = f'<Shape><Polygon POINTS="{spelled(own.outline)}"/></Shape>' * ("polygon" in parts)
        lines.append(
            f'<TextLine ID="l{number}" {box} {baseline}>{shape}<String CONTENT={quoteattr(own.text)} {box}/></TextLine>'
        )
    lines = "\n".join(lines)
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v{version}#">
<Description><MeasurementUnit>{unit}</MeasurementUnit>
<sourceImageInformation><fileName>{escape(name)}</fileName></sourceImageInformation></Description>
<Tags><OtherTag ID="t1" LABEL="MainZone"/></Tags>
<Layout><Page ID="p" PHYSICAL_IMG_NR="1" WIDTH="{size[0] * scale:g}" HEIGHT="{size[1] * scale:g}"><PrintSpace>
<TextBlock ID="main" TAGREFS="t1">
{lines}
</TextBlock></PrintSpace></Page></Layout></alto>"""


def page_xml(drawn, name="scan.png", size=(1000, 800), *, version="2013-07-15", custom=""):
    """The first line is a heading, in a region that comes last in the file and first in the reading order."""

    def spelled(points):
        return " ".join(f"{x},{y}" for x, y in points)

    heading, *body = (
        f'<TextLine id="l{number}" custom="readingOrder {{index:{number};}}{custom}">'
        f'<Coords points="{spelled(own.outline)}"/><Baseline points="{spelled(own.baseline)}"/>'
        f"<TextEquiv><Unicode>{escape(own.text)}</Unicode></TextEquiv></TextLine>\n"
        for number, own in enumerate(drawn, 1)
    )
    split = drawn[0].box.y1 + 8
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/{version}">
<Metadata><Creator>x</Creator><Created>2020-01-01T00:00:00</Created>
<LastChange>2020-01-01T00:00:00</LastChange></Metadata>
<Page imageFilename={quoteattr(name)} imageWidth="{size[0]}" imageHeight="{size[1]}">
<ReadingOrder><OrderedGroup id="o"><RegionRefIndexed index="1" regionRef="body"/>
<RegionRefIndexed index="0" regionRef="head"/></OrderedGroup></ReadingOrder>
<TextRegion id="body" type="paragraph"><Coords points="{spelled(Box(40, split, *size).corners)}"/>
{"".join(body)}<TextEquiv><Unicode>old text</Unicode></TextEquiv></TextRegion>
<TextRegion id="head" custom="structure {{type:heading;}}">
<Coords points="{spelled(Box(40, 40, size[0], split).corners)}"/>
{heading}</TextRegion>
<SeparatorRegion id="rule"><Coords points="0,0 5,5"/></SeparatorRegion>
</Page></PcGts>"""


def save(folder, files):
    """Arrays become images, and anything else text."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(folder / name)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
