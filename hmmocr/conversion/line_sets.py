"""An image for each line, with its text as PyLaia or kraken takes it, and a manifest for hmmocr."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from hmmocr.files import replacing
from hmmocr.formats.corpora.pylaia import SPACE_NAME, line_stem, table_row
from hmmocr.formats.corpora.transcripts import TRANSCRIPT_SUFFIX
from hmmocr.formats.destination import Destination
from hmmocr.page_lines import CutPage
from hmmocr.progress import log
from hmmocr.text.tokens import SPACE, clean

LINE_SETS = "pylaia", "kraken"
PYLAIA_HEIGHT = 128  # its network takes one height


class _Saved(NamedTuple):
    image: Path
    """Within the output folder."""
    text: str | None
    group: str


def write_line_set(pages: Iterable[CutPage], folder: Path, engine: str, destination: Destination) -> None:
    def save(name: str | Path, rows: Iterable[str]) -> None:
        with replacing(destination.checked(folder / name)) as file:
            file.writelines(f"{row}\n" for row in rows)

    destination.checked(folder / "lines.tsv")
    lines = []
    for line in _save_images(pages, folder, engine, destination):
        lines.append(line)
        if engine == "kraken" and line.text:
            save(line.image.stem + TRANSCRIPT_SUFFIX, [line.text])
    transcribed = [line for line in lines if line.text]
    if transcribed and len(transcribed) < len(lines):
        log.warning(f"Lines that have no text, and so get only an image: {len(lines) - len(transcribed)}.")
    save(
        "lines.tsv",
        ["image\ttext\tgroup", *(f"{own.image.as_posix()}\t{own.text or ''}\t{own.group}" for own in lines)],
    )
    if engine == "pylaia":
        symbols = [
            "<ctc>",
            *sorted({own for line in transcribed for own in line.text or ""} - {SPACE}),
            "<unk>",
            SPACE_NAME,
        ]
        save("lines.txt", (table_row(line.image.stem, line.text or "") for line in transcribed))
        save("ids.txt", (line.image.stem for line in lines))
        save("syms.txt", (f"{symbol} {number}" for number, symbol in enumerate(symbols)))


def _save_images(pages: Iterable[CutPage], folder: Path, engine: str, destination: Destination) -> Iterator[_Saved]:
    for page, cuts in pages:
        for line, cut in zip(page.lines, cuts, strict=True):
            if cut is None:
                log.warning(f"{page.label_of(line)} is left out: it has no polygon, baseline or box on the page.")
                continue
            image, name = Image.fromarray(cut.grey), Path(f"{destination.stem(page, line_stem(page.stem, line))}.png")
            if engine == "pylaia":
                width, name = max(1, round(image.width * PYLAIA_HEIGHT / image.height)), "images" / name
                image = image.resize((width, PYLAIA_HEIGHT), Image.Resampling.BICUBIC)
            with replacing(destination.checked(folder / name, page), binary=True) as file:
                image.save(file, "PNG", compress_level=3)
            yield _Saved(name, line.text, clean(page.stem if page.has_layout else page.group))
