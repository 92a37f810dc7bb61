"""From the image of a page to its regions and lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from hmmocr.document import Box, Line, Region
from hmmocr.image.outlines import has_area, points_of
from hmmocr.segmentation.foreground import find_foreground
from hmmocr.segmentation.gutters import find_barriers
from hmmocr.segmentation.kinds import shows_page
from hmmocr.segmentation.order import text_areas
from hmmocr.segmentation.profiles import CELL, Profiles
from hmmocr.segmentation.ridges import Track
from hmmocr.segmentation.seams import outlines
from hmmocr.segmentation.sheet import Sheet, make_sheet
from hmmocr.segmentation.tracks import find_tracks

MAIN, MARGIN = "MainZone", "MarginTextZone"
WITHOUT_TEXT = (
    "GraphicZone",
    "DropCapitalZone",
    "DamageZone",
    "DigitizationArtefactZone",
    "MusicZone",
    "SealZone",
    "StampZone",
    "Illustration",
)


class Segmented(NamedTuple):
    regions: tuple[Region, ...]
    lines: tuple[Line, ...]
    is_page: bool
    """Rather than one line or word."""


def segment_page(
    page: np.ndarray,
    given: Sequence[Region] | None = None,
    *,
    right_to_left: bool = False,
    foreground: str = "dog",
    of_any_kind: bool = False,
) -> Segmented:
    """`page` is uint8, with dark writing. Of `given` regions, those for pictures stay empty unless `of_any_kind`."""
    sheet, size = make_sheet(page), (page.shape[1], page.shape[0])
    ink, rules, strength = find_foreground(sheet.grey, foreground)
    profiles = Profiles.of(ink)
    barriers = find_barriers(profiles, rules)
    if given is None:
        tracks = find_tracks(profiles, barriers, strength)
        main, margins = text_areas(tracks, right_to_left=right_to_left)
        areas = [
            (Region(f"area{number + 1}", (), MAIN if number < len(main) else MARGIN), own)
            for number, own in enumerate(main + margins)
        ]
    else:
        given = [own._replace(polygon=own.polygon or Box(0, 0, *size).corners) for own in given]
        owner = _owners(
            sheet, [own if of_any_kind or not own.is_of(WITHOUT_TEXT) else Region("") for own in given], barriers.shape
        )
        barriers |= (owner < 0) | (owner != np.roll(owner, 1, axis=1))
        tracks = find_tracks(profiles, barriers, strength)
        homes = np.array([owner[int(own.rows[len(own.rows) // 2]), (own.start + own.end) // 2] for own in tracks])
        areas = [
            (own, _in_order(tracks, np.flatnonzero(homes == number), right_to_left)) for number, own in enumerate(given)
        ]
    shapes = [
        [points_of(sheet.on_page(part), size) for part in own] for own in outlines(tracks, ink, profiles, barriers)
    ]
    regions, lines = [], []
    for region, numbers in areas:
        kept = [shapes[own] for own in numbers if has_area(shapes[own][1]) and len(shapes[own][0]) > 1]
        lines += [
            Line(id=f"{region.id}_line{place}", region=region.id, baseline=own[0], polygon=own[1])
            for place, own in enumerate(kept, 1)
        ]
        if given is not None:
            regions.append(region)
        elif kept:
            regions.append(region._replace(polygon=Box.around(point for own in kept for point in own[1]).corners))
    return Segmented(tuple(regions), tuple(lines), shows_page(lines, size, sheet.pitch_px))


def _owners(sheet: Sheet, regions: Sequence[Region], shape: tuple[int, ...]) -> np.ndarray:
    """[rows, cells]: the number of the smallest region there, or -1."""
    canvas = Image.new("I", (shape[1], shape[0]), -1)
    drawn = {
        number: sheet.on_sheet(np.array(own.polygon)) / [CELL, 1] for number, own in enumerate(regions) if own.polygon
    }
    for number in sorted(drawn, key=lambda own: -np.ptp(drawn[own], axis=0).prod()):
        ImageDraw.Draw(canvas).polygon(drawn[number].ravel().tolist(), number)
    return np.asarray(canvas)


def _in_order(tracks: list[Track], numbers: np.ndarray, right_to_left: bool) -> list[int]:
    main, margins = text_areas([tracks[own] for own in numbers], right_to_left=right_to_left)
    return [int(numbers[own]) for area in main + margins for own in area]
