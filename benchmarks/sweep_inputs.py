"""The inputs of sweep.py, each in three sizes. Ten times a collection is ten links to each of its files."""

import shutil
from pathlib import Path

import numpy as np
from measuring import HMMOCR, SHARED, manifest, run

import hmmocr

SIZES = "one", "usual", "tenfold"
N_LINES = 60
MODELS = {
    "gmm": "--emissions gmm",
    "graphemes": "--emissions gmm --frames graphemes",
    "cnn": "--passes 8",
    "mlp": "--emissions mlp --passes 30",
    "tandem": "--emissions tandem --passes 20",
}


def make_inputs(folder):
    """Models learn from other lines of the hand that they then read."""
    pool = hmmocr.read(SHARED / "data/pool/lectaurep-bronod/lines.tsv")
    lines, training = pool[:N_LINES], pool[N_LINES:]
    pages = hmmocr.read(SHARED / "data/samples/transkribus")[:2]
    letters = hmmocr.read(manifest("hhd", "test"))
    scripts = {"lines": lines, "arabic": hmmocr.read(manifest("khatt", "test")), "letters": letters[::4]}
    write_manifest(folder / "training.tsv", training, 1)
    for name, options in MODELS.items():
        run(HMMOCR, "train", folder / "training.tsv", "-o", folder / name, *options.split())
    for name, corpus in ("arabic", "khatt"), ("letters", "hhd"):
        run(HMMOCR, "train", manifest(corpus, "train"), "-o", folder / name, "--emissions", "gmm")
    run(HMMOCR, "lm", folder / "training.tsv", "-o", folder / "words.arpa", "--unit", "words")
    (folder / "words.txt").write_text("\n".join({word for page in pool for word in page.text.split()}))
    for size, n_items, n_copies in zip(SIZES, (1, None, None), (1, 1, 10), strict=True):
        for name, own in scripts.items():
            write_manifest(
                folder / size / f"{name}.tsv", own[: n_items or (300 if name == "letters" else N_LINES)], n_copies
            )
        for page, copy in ((page, copy) for page in pages[:n_items] for copy in range(n_copies)):
            link(folder / size / f"scans/{copy}/{page.file.name}", page.file)
            link(folder / size / f"layouts/{copy}/{page.file.name}", page.file)
            shutil.copy(page.source.file, folder / size / f"layouts/{copy}")
        make_derived(folder, folder / size)


def make_derived(folder, own):
    lines, symbols = (
        hmmocr.read(own / "lines.tsv"),
        ["<ctc>", *sorted(set((folder / "words.txt").read_text()) - {"\n"}), " "],
    )
    (own / "text.txt").write_text("\n".join(page.text for page in lines))
    run(HMMOCR, "index", own / "lines.tsv", "-m", folder / "cnn", "-o", own / "made.index")
    run(HMMOCR, "recognize", own / "lines.tsv", "-m", folder / "gmm", "-o", own / "readings.tsv")
    rng, matrices = np.random.default_rng(0), {}
    for page in lines:  # a network that is fairly sure of the text
        columns = [column for own in page.text for column in (symbols.index(own), 0, 0)]
        matrices[page.name] = (
            rng.normal(size=(len(columns), len(symbols))) + 9 * np.eye(len(symbols))[columns]
        ).astype("f4")
    np.savez(own / "ctc.npz", symbols=symbols, **matrices)
    parts = (
        'train = "lines.tsv"',
        'test = "../one/lines.tsv"',
        "[[systems]]",
        'emissions = "gmm"',
        "distorted_copies = 2",
    )
    (own / "plan.toml").write_text("\n".join(["[[splits]]", *parts]))


def write_manifest(path, pages, n_copies):
    rows = ["image\ttext\tgroup"]
    for copy in range(n_copies):
        for number, page in enumerate(pages):
            link(path.parent / (name := f"{path.stem}/{copy}-{number}{page.file.suffix}"), page.file)
            rows.append(f"{name}\t{page.text}\t{page.group and f'{copy}-{page.group}'}")
    path.write_text("\n".join(rows))


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).symlink_to(target.absolute())
