"""A file of text for each image: `.gt.txt` beside it, or IFN/ENIT's `.tru`."""

import re

from hmmocr.document import Line, Page
from hmmocr.errors import InputError
from hmmocr.files import FilePath, open_text
from hmmocr.formats.folders import parent_of, present
from hmmocr.text.tokens import clean

TRANSCRIPT_SUFFIX = ".gt.txt"
MAX_CHARACTERS = 1_000_000


def transcript_names(image: FilePath) -> list[str]:
    """Where the text of `0001.bin.png` may be: `0001.bin.png.gt.txt`, `0001.bin.gt.txt` or `0001.gt.txt`."""
    stems = [image.name, image.stem, re.sub(r"\.(bin|nrm|raw)$", "", image.stem)]
    return [stem + suffix for stem in dict.fromkeys(stems) for suffix in (TRANSCRIPT_SUFFIX, ".gt.TXT", ".GT.TXT")]


def find_transcript(image: FilePath) -> FilePath | None:
    folder, truth = parent_of(image), f"{image.stem}.tru"
    for home, names in (folder, [*transcript_names(image), truth]), (parent_of(folder), [f"tru/{truth}"]):
        if found := present(home, names):
            return home / found[0]
    return None


def transcribed(image: FilePath, transcript: FilePath) -> Page:
    if transcript.suffix != ".tru":
        return Page(str(image), image, (Line(clean(_text_of(transcript, "utf-8-sig"))),))
    label = re.search(r"^LBL:.*?\bAW1:([^;\n]*)", _text_of(transcript, "cp1256"), re.M)
    if label is None:
        raise InputError(f'{transcript} has no row "LBL:" with a field "AW1:".')
    return Page(str(image), image, (Line(clean(label[1])),), group=image.stem.partition("_")[0])


def _text_of(path: FilePath, encoding: str) -> str:
    with open_text(path, encoding) as file:
        if len(text := file.read(MAX_CHARACTERS + 1)) > MAX_CHARACTERS:
            raise InputError(f"{path} has over {MAX_CHARACTERS:,} characters, which is too many for one image's text.")
        return text
