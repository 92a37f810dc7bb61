"""From plain text to a folder of lines that training can use."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, Paths, replacing
from hmmocr.formats.destination import Destination
from hmmocr.formats.inputs import Data, sources_of
from hmmocr.formats.texts import text_lines
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, silent
from hmmocr.synthesis.typefaces import Typeface, open_typefaces
from hmmocr.synthesis.writing import write_line
from hmmocr.text.bidi import runs_right_to_left
from hmmocr.text.tokens import SPACE, clean

LINE_CHARACTERS = 60
MAX_WORD = 200
_OWN_NAME = re.compile(r"synth-\d{6,}(-[0-9a-f]{8})?\.png")


def synth(
    text: Data,
    out: PathLike,
    *,
    fonts: Paths = (),
    lines: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
) -> Path:
    """Write `text` in handwriting fonts, as line images in the folder `out`. Returns their manifest.

    Long lines are wrapped. `lines` is how many to write: the text is cut short, or repeated in other fonts.
    """
    if (lines is not None and lines < 1) or seed < 0:
        raise UsageError("lines must be at least 1, and seed at least 0.")
    sources, typefaces = list(sources_of(text)), open_typefaces(fonts)
    destination = Destination(sources, overwrite=overwrite)
    manifest = destination.checked(Path(out, "lines.tsv"))
    if manifest.exists() and not overwrite:
        raise UsageError(f"{manifest} exists. Choose another folder, or give --overwrite.")
    texts = list(islice(_drawable(_wrapped(text_lines(sources)), typefaces, on_error), lines))
    if not texts:
        raise InputError("No line can be written. Give --font a font with the text's letters.")
    texts = list(islice(cycle(texts), lines or len(texts)))

    def write(number: int) -> str:
        rng, own = np.random.default_rng([seed, number]), texts[number]
        typeface = next(typefaces[at] for at in rng.permutation(len(typefaces)) if typefaces[at].draws(own))
        image = write_line(own.split()[:: -1 if runs_right_to_left([own]) else 1], typeface, rng)
        # An earlier manifest stays true until it is replaced, since another text gets another name.
        with replacing(Path(out, name := f"synth-{number:06}-{zlib.crc32(own.encode()):08x}.png"), binary=True) as file:
            image.save(file, "PNG", compress_level=1)
        return f"{name}\t{own}\t{typeface.name}\n"

    stale = {own.name for own in Path(out).glob("synth-*.png") if _OWN_NAME.fullmatch(own.name)}
    with Workers(jobs) as workers, replacing(manifest) as file:
        file.write("image\ttext\tgroup\n")
        for done, row in enumerate(workers.each(write, range(len(texts)))):
            progress("Writing", done / len(texts))
            file.write(row)
            stale.discard(row.partition("\t")[0])
    for name in stale:
        Path(out, name).unlink(missing_ok=True)
    return manifest


def _wrapped(lines: Iterable[str]) -> Iterator[str]:
    """In parts of about equal length."""
    for line in filter(None, map(clean, lines)):
        length, start = math.ceil(len(line) / math.ceil(len(line) / LINE_CHARACTERS)), 0
        while start < len(line):
            end = line.find(SPACE, start + length) % (len(line) + 1)
            yield line[start:end]
            start = end + 1


def _drawable(texts: Iterable[str], typefaces: list[Typeface], on_error: ErrorHandler) -> Iterator[str]:
    for text in texts:
        if max(map(len, text.split())) > MAX_WORD:
            on_error(InputError(f'"{text[:40]}…" is left out: it has a word of over {MAX_WORD} characters.'))
        elif any(typeface.draws(text) for typeface in typefaces):
            yield text
        else:
            drawn = Counter({own: sum(typeface.draws(own) for typeface in typefaces) for own in text})
            rarest = " ".join(own for own, count in drawn.items() if count == min(drawn.values()))
            on_error(InputError(f'"{text}" is left out: no font has all its characters ({rarest}). Give --font one.'))
