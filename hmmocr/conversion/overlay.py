"""A picture of a page's regions and lines, numbered in reading order."""

from PIL import Image, ImageColor, ImageDraw, ImageFont

from hmmocr.document import Page
from hmmocr.formats.layout.writing import laid_out
from hmmocr.formats.views import COLOURS
from hmmocr.image.loading import load_image

MAX_SIDE = 2000


def draw_overlay(page: Page) -> Image.Image:
    page, image = laid_out(page), load_image(page)
    shrink = -(-max(image.size) // MAX_SIDE)
    picture = image.reduce(shrink).convert("RGB")
    pen, font = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(max(10, max(picture.size) // 90))
    for region in page.regions:
        if region.polygon:
            pen.polygon([(x / shrink, y / shrink) for x, y in region.polygon], outline="#555", width=2)
    for number, line in enumerate(page.lines):
        if line.polygon:
            colour, (polygon, baseline) = (
                COLOURS[number % len(COLOURS)],
                ([(x / shrink, y / shrink) for x, y in points] for points in (line.polygon, line.baseline)),
            )
            pen.polygon(polygon, (*ImageColor.getrgb(colour), 45), colour)
            pen.line(baseline, colour, 2)
            pen.text(baseline[0], str(number + 1), colour, font, "rs", stroke_width=2, stroke_fill="white")
    return picture
