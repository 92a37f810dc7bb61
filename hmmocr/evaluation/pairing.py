"""Which text of a reading stands for which line of the reference."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from hmmocr.document import Line, Page
from hmmocr.errors import ErrorHandler, InputError
from hmmocr.progress import log
from hmmocr.text.tokens import SPACE

MAP_SIDE = 800
OVERLAP = 0.4  # of the smaller line


class Pair(NamedTuple):
    page: Page
    lines: tuple[Line, ...]
    """Of the reference. None for a line that only the reading has."""
    truth: str
    guess: str | None


def pairs_of(page: Page, guess: Page | None, on_error: ErrorHandler) -> Iterator[Pair]:
    """By ID, or else by where the lines lie, or else as one text. Lines with no transcript are left out."""
    if guess is None:
        log.warning(f"{page.label} has no reading, so all of its text counts as wrong.")
        yield from (Pair(page, (line,), line.text, None) for line in page.lines if line.text)
        return
    texts, ids = {line.id: line.text or "" for line in guess.lines}, {line.id for line in page.lines}
    are_placed = all(line.polygon for line in (*page.lines, *guess.lines))
    # Another segmenter may number its own lines alike.
    if are_placed and {line.id: line.polygon for line in guess.lines}.items() - {
        (own.id, own.polygon) for own in page.lines
    }:
        yield from _by_place(page, guess)
    elif not ids.isdisjoint(texts) and len(texts) == len(guess.lines):
        if strays := sorted(own for own in texts.keys() - ids if texts[own]):
            on_error(InputError(f'{guess.label} has lines that the reference lacks, such as "{strays[0]}".'))
        for line in (own for own in page.lines if own.text):
            if line.id not in texts:
                log.warning(f"{page.label_of(line)} has no reading, so all of its text counts as wrong.")
            yield Pair(page, (line,), line.text or "", texts.get(line.id))
    else:
        yield Pair(page, page.lines, page.text or "", guess.text or "")


def _by_place(page: Page, guess: Page) -> Iterator[Pair]:
    """Lines that overlap are compared together, so a line that was split or joined costs at most a space."""
    parts = list(range(len(page.lines) + len(guess.lines)))
    for ours, theirs in _overlapping(page, guess):
        parts = [parts[ours] if own == parts[len(page.lines) + theirs] else own for own in parts]
    for part in dict.fromkeys(parts):
        lines = tuple(line for line, own in zip(page.lines, parts, strict=False) if own == part)
        read = [line.text or "" for line, own in zip(guess.lines, parts[len(page.lines) :], strict=True) if own == part]
        truth = SPACE.join(line.text or "" for line in lines).strip()
        if truth and not read:
            log.warning(f"{page.label_of(lines[0])} has no reading, so all of its text counts as wrong.")
        if truth or (any(read) and not lines):
            yield Pair(page, lines, truth, SPACE.join(read) if read else None)


def _overlapping(page: Page, guess: Page) -> set[tuple[int, int]]:
    """Each line with the one of the other page that covers most of it."""
    if not (page.lines and guess.lines):
        return set()
    extent = max(max(point) for line in page.lines for point in line.polygon)
    scale, resized = MAP_SIDE / max(extent, 1), page.size[0] / guess.size[0] if page.size and guess.size else 1
    ours, theirs = _map(page.lines, scale), _map(guess.lines, scale * resized)
    shape = len(page.lines) + 1, len(guess.lines) + 1
    shared = np.bincount(np.ravel_multi_index((ours, theirs), shape), minlength=np.prod(shape)).reshape(shape)
    of_ours, of_theirs = (shared / shared.sum(axis, keepdims=True).clip(1) for axis in (1, 0))
    found = [(row, int(shares.argmax()), shares.max()) for row, shares in enumerate(of_ours[1:, 1:])]
    found += [(int(shares.argmax()), column, shares.max()) for column, shares in enumerate(of_theirs[1:, 1:].T)]
    return {(row, column) for row, column, share in found if share >= OVERLAP}


def _map(lines: Sequence[Line], scale: float) -> np.ndarray:
    """Which line each pixel belongs to, counted from 1."""
    image = Image.new("I", (MAP_SIDE, MAP_SIDE))
    for number, line in enumerate(lines, 1):
        ImageDraw.Draw(image).polygon([(x * scale, y * scale) for x, y in (*line.polygon, *line.polygon[:1])], number)
    return np.asarray(image).ravel()
