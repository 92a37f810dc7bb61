"""From a page to ALTO or PAGE. A page that came from that dialect is written into its own document."""

from collections.abc import Sequence
from dataclasses import replace

from lxml import etree

from hmmocr.document import Box, Line, Page, Region
from hmmocr.formats.layout.dialect import Dialect, around
from hmmocr.formats.layout.xml import Element, parse
from hmmocr.image.loading import read_header
from hmmocr.image.outlines import completed
from hmmocr.progress import log

NOWHERE = Box(0, 0, 0, 0).corners


def laid_out(page: Page) -> Page:
    """With a size, and with an ID and a region for every line. One that is all of its image gets its outline."""
    outlines = [point for own in page.lines for point in own.polygon] + [
        point for own in page.regions for point in own.polygon
    ]
    size = page.size or (Box.around(outlines)[2:] if page.source and outlines else read_header(page).size)
    lines: Sequence[Line] = page.lines
    if not page.has_layout:
        lines = [replace(lines[0], id="line1", polygon=Box(0, 0, *size).corners)]
    regions = {region.id: region for region in page.regions}
    lines = [
        replace(own, id=own.id or f"line{number}", region=own.region or "area1")
        for number, own in enumerate(completed(lines, size), 1)
    ]
    for name in dict.fromkeys([*regions, *(line.region for line in lines)]):
        if not (region := regions.get(name, Region(name))).polygon:
            regions[name] = region._replace(
                polygon=around([Box.around(own.polygon) for own in lines if own.region == name and own.polygon])
            )
    return replace(page, lines=tuple(lines), regions=tuple(regions.values()), size=size)


def layout_text(page: Page, dialect: type[Dialect], image_name: str) -> str:
    page = laid_out(page)
    assert page.size is not None
    source = page.source if page.source and page.source.dialect == dialect.name else None
    document = dialect.blank(page.size) if source is None else dialect(parse(source.content, source.file))
    if source is not None:
        document.px_per_unit, document.size_px = source.px_per_unit, page.size
    document.name_image(image_name)
    regions = {document.id_of(own): own for own in document.regions()}
    changed = []
    for region in page.regions:
        if region.id not in regions:
            regions[region.id] = document.add_region(region._replace(polygon=region.polygon or NOWHERE))
        if _write_lines(document, regions[region.id], [own for own in page.lines if own.region == region.id]):
            changed.append(regions[region.id])
    document.finish(page, changed)
    if dropped := document.dropped_tags:
        log.warning(f"{page.label} loses tags that have no place in the new text: {', '.join(dropped)}.")
    etree.indent(document.root, "  ")
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n{etree.tostring(document.root.getroottree(), encoding="unicode")}\n'
    )


def _write_lines(document: Dialect, region: Element, lines: Sequence[Line]) -> bool:
    """Change only what differs. Returns whether any text did."""
    elements = {document.id_of(own): own for own in document.lines(region)}
    gone = elements.keys() - {line.id for line in lines}
    has_changed = bool(gone)
    for name in gone:
        document.ids.taken -= {document.id_of(own) for own in elements[name].iter("{*}*")}
        region.remove(elements[name])
    for line in lines:
        old = document.read_line(elements[line.id]) if line.id in elements else None
        element = document.add_line(region, line.id) if old is None else elements[line.id]
        document.write_outline(
            element,
            () if old and old.baseline == line.baseline else line.baseline,
            ()
            if old and old.polygon == line.polygon and document.has_polygon(element)
            else line.polygon or (() if old else NOWHERE),
        )
        if old is None or (old.text, old.words, old.confidence) != (line.text, line.words, line.confidence):
            document.write_text(element, line)
            has_changed = True
    return has_changed
