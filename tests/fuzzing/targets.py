"""Each target hands bytes to one of our parsers, and then uses what it gave. Only an `HmmocrError` may come out."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import safetensors
import safetensors.numpy
from PIL import Image

import hmmocr
from hmmocr.formats.catalogue import Catalogue
from hmmocr.formats.editions import read_edition
from hmmocr.formats.model_file import _checksum
from hmmocr.formats.posteriors import Posteriors
from hmmocr.lm.arpa import read_arpa, write_arpa

STORED = Path(__file__).parents[1] / "stored"
ALTO = b"""<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Description><MeasurementUnit>pixel</MeasurementUnit>
<sourceImageInformation><fileName>a.png</fileName></sourceImageInformation></Description><Layout>
<Page WIDTH="200" HEIGHT="60"><PrintSpace><TextBlock ID="b" IDNEXT="c"><TextLine ID="l" BASELINE="5 40 190 41" HPOS="5"
VPOS="9" WIDTH="180" HEIGHT="40"><Shape><Polygon POINTS="5 9 190 9 190 50 5 50"/></Shape><String CONTENT="to" HPOS="5"
VPOS="9" WIDTH="80" HEIGHT="40" WC="0.5"/>
<HYP CONTENT="-"/></TextLine></TextBlock></PrintSpace></Page></Layout></alto>"""
PAGE = b"""<PcGts><Page imageFilename="a.png" imageWidth="200" imageHeight="60"><ReadingOrder><OrderedGroup>
<RegionRefIndexed index="0" regionRef="r"/></OrderedGroup></ReadingOrder>
<TextRegion id="r" custom="structure {type:a;}">
<Coords points="0,0 200,0 200,60"/><TextLine id="l" custom="readingOrder {index:0;} sic {offset:0; length:2;}">
<Baseline points="5,40 190,41"/><Word id="w"><Coords points="5,9 90,50"/><TextEquiv><Unicode>to</Unicode></TextEquiv>
</Word><TextEquiv conf="1"><Unicode>to</Unicode></TextEquiv></TextLine></TextRegion></Page></PcGts>"""
ARPA = b"""\\data\\\nngram 1=4\nngram 2=2\n\n\\1-grams:\n-99 <s> -0.3\n-0.5 </s>\n-0.4 a -0.2\n-1 <space> -1\n
\\2-grams:\n-0.1 <s> a\n-0.2 a </s>\n\n\\end\\\n"""
ODD_VALUES = [None, True, -1, 0, 1, 3, 10**30, 1e-300, float("nan"), "", "x", "\ud800", "lm.token", [], [[]], ["a"], {}]


def with_images(folder, name, content, *images):
    for path in (folder / own for own in (name, *images)):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".png" and not path.exists():
            Image.open(STORED / "line.png").resize((200, 60)).save(path)
    (folder / name).write_bytes(content)
    return folder / name


def read_and_write(path, folder):
    pages = hmmocr.read(path, on_error=id)
    for form in "jsonl", "tsv", "hocr":
        hmmocr.write(pages, "/dev/null", format=form)
    return pages


def arpa(content, folder):
    lm = read_arpa(with_images(folder, "a.arpa", content))
    assert lm.is_sound()
    lm.score(lm.tokens)
    write_arpa(lm, "/dev/null")


def manifest(content, folder):
    read_and_write(with_images(folder, "a.csv", content, "a.png"), folder)


def catalogue(content, folder):
    Catalogue(with_images(folder, "a.csv", content)).of("/b/a.png")


def failures(content, folder):
    read_and_write(with_images(folder, "a.jsonl", content, "a.png"), folder)


def iam(content, folder):
    read_and_write(with_images(folder, "ascii/lines.txt", content, "lines/a01/a01-00.png").parents[1], folder)


def histdb(content, folder):
    table = with_images(folder, "ground_truth/transcription.txt", content, "data/line_images/1-01.png")
    (folder / "symbols.txt").write_bytes(content)
    read_and_write(table.parents[1], folder)


def pylaia(content, folder):
    read_and_write(with_images(folder, "train.txt", content, "images/a.png"), folder)


def transcripts(content, folder):
    for name in "a.gt.txt", "b.tru":
        with_images(folder, name, content, "a.png", "b.png")
    read_and_write(folder, folder)


def outlines(content, folder):
    read_and_write(with_images(folder, "a.svg", content, "a.png"), folder)


def layout(content, folder):
    for page in read_and_write(with_images(folder, "a.xml", content, "a.png").parent, folder):
        for form in "alto", "page", "pdf":
            hmmocr.write(
                hmmocr.recognize(page, STORED / "format1-gmm.hmmocr", on_error=no_fault), "/dev/null", format=form
            )


def edition(content, folder):
    read_edition(with_images(folder, "a.xml", content))


def posteriors(content, folder):
    (folder / "syms.txt").write_text("<ctc>\na\n")
    found = Posteriors(with_images(folder, "a.ark", content))
    list(map(found.log_probs, found.names))


def no_fault(error):
    assert "a fault in hmmocr" not in str(error), error.__cause__


@cache
def stored_model(name):
    with safetensors.safe_open(STORED / name, "numpy") as file:
        return file.metadata()["hmmocr"], safetensors.numpy.load_file(STORED / name)


def changed(value, choices):
    """The bytes pick a path into a JSON value, and what to put there."""
    if isinstance(value, dict | list) and value and (choice := next(choices, 0)):
        key = (list(value) if isinstance(value, dict) else range(len(value)))[choice % len(value)]
        if choice > 245:
            del value[key]
        else:
            value[key] = changed(value[key], choices)
        return value
    return ODD_VALUES[next(choices, 0) % len(ODD_VALUES)]


def model(content, folder):
    """The checksum is made to fit, or it would stop every change."""
    choices = iter(content)
    text, tensors = stored_model(sorted(own.name for own in STORED.glob("*.hmmocr"))[next(choices, 0) % 4])
    header, tensors = json.loads(text), dict(tensors)
    if (kind := next(choices, 0)) < 128:
        header["content"] = changed(header["content"], choices)
    else:
        name, how = sorted(tensors)[next(choices, 0) % len(tensors)], kind % 4
        tensor = tensors[name].copy()
        tensor.flat[int.from_bytes(content[3:5]) % tensor.size] = int.from_bytes(
            content[5:7], signed=True
        ) % 2**15 - 99 * (tensor.dtype.kind != "u")
        tensors[name] = [tensor, tensor[1:], tensor.astype("f8"), tensor.ravel()[:0]][how]
    header["crc32"] = _checksum(header["content"], tensors)
    safetensors.numpy.save_file(tensors, folder / "m", {"hmmocr": json.dumps(header)})
    json.dumps(hmmocr.info(folder / "m"))
    pages = hmmocr.recognize(
        with_images(folder, "a.gt.txt", b"the", "a.png").with_name("a.png"), folder / "m", on_error=no_fault
    )
    hmmocr.write(pages, "/dev/null", format="jsonl")


def index(content, folder):
    choices = iter(content)
    shutil.copy(STORED / "format1.index", path := folder / "i")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        table = ["facts", "pages", "lines", "postings", "terms"][next(choices, 0) % 5]
        columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
        column = columns[next(choices, 0) % len(columns)]
        olds = [row[0] for row in database.execute(f"SELECT {column} FROM {table}")]
        new = old = olds[next(choices, 0) % len(olds)]
        if isinstance(old, bytes):
            new = old[: next(choices, 0)] + content[4:] + old[len(content) :]
        elif column in ("value", "facts"):
            new = json.dumps(changed(json.loads(old), choices))
        else:
            new = [-1, 2**62, 7, 0.5, "x", content, None][next(choices, 0) % (3 if column == "number" else 7)]
        database.execute(f"UPDATE OR IGNORE {table} SET {column} = ? WHERE {column} = ?", [new, old])
    hits = hmmocr.spot(path, ["sold 40", "*ptain", "captain", "the"], on_error=id)
    hmmocr.write_hits(hits, "/dev/null", format="jsonl")
    hmmocr.write_hits(hits[:1], "/dev/null", format="html")
    hmmocr.export_index(path, "/dev/null")
    (folder / "merged").unlink(missing_ok=True)
    hmmocr.merge(path, folder / "merged")


SEEDS = {
    arpa: [ARPA],
    manifest: [
        b'image\ttext\tgroup\na.png\t"a ""b"""\tc\n',
        b"title\nimage;confidence;rank;line\na.png;1;1;l\n",
        b"a.png,b",
    ],
    catalogue: [b"image,shelfmark,link,canvas,width\na.png,MS 1,https://example.org,,100\n"],
    failures: [b'{"file": "a.png", "page": "1", "folder": "b", "member": "c"}\n{"file": "a.png"}'],
    iam: [b"# notes\na01-00 ok 154 19 408 746 1661 89 A|MOVE\n"],
    histdb: [b"1-01 t-o|s_pt-xy\nxy U+E000\n"],
    pylaia: [b"a t o <space> b\nimages/a.png to\n"],
    transcripts: [b"LBL: ZIP:1000;AW1:to;\n"],
    outlines: [b'<svg viewBox="0 0 200 60"><path id="a" d="M 1 2 L 190 2 L 190 50 Z"/></svg>'],
    layout: [ALTO, PAGE],
    edition: [b'<TEI><p>a<lb break="no"/>b <choice><abbr>c</abbr><expan>cd</expan></choice> <ex>e</ex></p></TEI>'],
    posteriors: [b"a [\n0.5 0.5\n1 0 ]\n", b"a \0BFM \x04\1\0\0\0\x04\2\0\0\0" + bytes(8)],
    model: [bytes([own, 0, 9, 2, 0, 3]) for own in range(4)] + [bytes([0, 128, 20, 1, 2, 3, 4])],
    index: [bytes([own, 1, 0, 1, 0, 3]) for own in range(5)],
}
