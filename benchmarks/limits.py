"""Input at and past each limit, with 4 GB of address space: python benchmarks/limits.py"""

import contextlib
import gzip
import struct
import tempfile
import zipfile
import zlib
from pathlib import Path

import numpy as np
from measuring import HMMOCR, ROOT, run
from PIL import Image

PAGE, LINE = (
    Image.open(ROOT / "examples/page.jpg").convert("L"),
    Image.open(ROOT / "tests/stored/line.png").convert("L"),
)
ALTO = "<alto><Description><sourceImageInformation><fileName>page.png</fileName></sourceImageInformation></Description><Layout><Page>{}</Page></Layout></alto>"  # noqa: E501


def png_of_header(path, side):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(bytes(10**6))) + chunk(b"IEND", b""))


def long_line(path, n_copies):
    Image.fromarray(np.tile(np.asarray(LINE), n_copies)).save(path, compress_level=1)


def with_text(path, n_characters):
    LINE.save(path)
    path.with_suffix(".gt.txt").write_text("word " * (n_characters // 5))


def lines_of(path, n_lines, points="0 0 900 0 900 60 0 60"):
    line = f'<TextLine><Shape><Polygon POINTS="{points}"/></Shape></TextLine>'
    path.write_text(ALTO.format(f"<TextBlock>{line * n_lines}</TextBlock>"))


def endless(path, member):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.write(path.with_name("page.png"), "a.png")
        with packed.open(member, "w", force_zip64=True) as file:
            file.writelines([b"a" * 2**24] * 64)


def deep_folder(path):
    (bottom := path.joinpath(*"a" * 500)).mkdir(parents=True)
    LINE.save(bottom / "a.png")


def scaled(pixels):
    factor = (pixels / PAGE.width / PAGE.height) ** 0.5
    return PAGE.resize((int(PAGE.width * factor), int(PAGE.height * factor)))


CASES = [
    ("a page of 249 million pixels", "recognize", "a.jpg", lambda path: scaled(249e6).save(path)),
    ("one of 10 billion", "recognize", "b.png", lambda path: png_of_header(path, 100_000)),
    ("a line of 6,800 characters", "recognize --kind line", "c.png", lambda path: long_line(path, 200)),
    ("one of 68,000", "recognize --kind line", "d.png", lambda path: long_line(path, 2000)),
    ("a transcript of 100,000 characters", "train -o model", "e.png", lambda path: with_text(path, 10**5)),
    ("one of a gigabyte, in a ZIP file", "align", "f.zip", lambda path: endless(path, "a.gt.txt")),
    ("an XML file of a gigabyte, in a ZIP file", "recognize", "g.zip", lambda path: endless(path, "a.xml")),
    ("a page of 1,000 lines", "recognize", "h.xml", lambda path: lines_of(path, 1000)),
    ("one of 10,000 full lines", "recognize", "h.xml", lambda path: lines_of(path, 10**4)),
    ("one of 100,000", "recognize", "h.xml", lambda path: lines_of(path, 10**5)),
    (
        "a polygon of 500,000 points",
        "recognize",
        "i.xml",
        lambda path: lines_of(path, 1, "0 0 900 0 900 60 0 60 " * 125_000),
    ),
    (
        "XML 100,000 deep",
        "recognize",
        "j.xml",
        lambda path: path.write_text(ALTO.format("<a>" * 10**5 + "</a>" * 10**5)),
    ),
    ("folders 500 deep", "recognize", "k", deep_folder),
    ("a manifest's row of 100 MB", "recognize", "l.tsv", lambda path: path.write_text("image\n" + "a" * 10**8)),
    (
        "an ARPA line of a gigabyte, packed",
        "recognize page.png --lm",
        "m.gz",
        lambda path: path.write_bytes(gzip.compress(b"a" * 2**24) * 64),
    ),
    ("TOML 10,000 deep", "experiment", "n.toml", lambda path: path.write_text("a = " + "[" * 10**4)),
]

with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
    PAGE.save("page.png")
    run(HMMOCR, "recognize", "page.png")
    for title, command, file, make in CASES:
        make(Path(file))
        result = run("prlimit", f"--as={4 << 30}", HMMOCR, *command.split(), file, allowed=(0, 1, 2))
        print(f"| {title} | {result.wall_s:.1f} | {result.peak_mb:.0f} | {result.messages[-150:]!r} |", flush=True)
