"""Fetching the fonts and the texts from their packages. This needs npm, micromamba and apt-get."""

import html
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

FONT_VERSION = "5.3.0"
BOOKS = "austen-*", "bryant-*", "burgess-*", "carroll-*", "chesterton-*", "edgeworth-*"
TEXTS = {
    "en": (
        *(f"gutenberg/{book}" for book in BOOKS),
        *("state_union/19[4-7]*", "inaugural/1[78]*", "europarl_raw/english/*", "genesis/english-web.txt"),
    ),
    "fr": ("europarl_raw/french/*", "genesis/french.txt"),
    "de": ("europarl_raw/german/*", "genesis/german.txt"),
    "es": ("europarl_raw/spanish/*",),
    "it": ("europarl_raw/italian/*",),
    "la": ("udhr2/lat.txt", "udhr2/lat_1.txt"),
}
LATIN_1 = "gutenberg", "state_union", "inaugural", "genesis"
PLAIN_MARKS = str.maketrans({"’": "'", "‘": "'", "`": "'", "“": '"', "”": '"', "„": '"', "–": "-", "—": "-"})


def fonts(cache):
    """Fontsource's builds of the fonts in fonts.txt."""
    (folder := cache / "fonts").mkdir(parents=True, exist_ok=True)
    for name in Path(__file__).with_name("fonts.txt").read_text().split():
        if not (font := folder / f"{name}.woff").exists():
            with tempfile.TemporaryDirectory() as work:
                subprocess.run(["npm", "pack", "--silent", f"@fontsource/{name}@{FONT_VERSION}"], cwd=work, check=True)
                with tarfile.open(next(Path(work).iterdir())) as package:
                    font.write_bytes(package.extractfile(f"package/files/{name}-latin-400-normal.woff").read())
    return folder


def paragraphs(cache, language):
    """With the spaces around marks that people write, and not those of a tokeniser."""
    corpora = cache / "nltk/lib/nltk_data/corpora"
    if not corpora.exists():
        subprocess.run(["micromamba", "create", "-yp", cache / "nltk", "-c", "conda-forge", "nltk_data"], check=True)
    found = _cicero(cache) if language == "la" else []
    for path in (path for pattern in TEXTS[language] for path in sorted(corpora.glob(pattern))):
        text = html.unescape(path.read_text("latin-1" if path.parent.name in LATIN_1 else "utf-8"))
        if path.parent.name == "gutenberg":
            text = re.sub(r"(?<=\S)\n(?=\S)", " ", text).replace("_", "")
        elif "europarl_raw" in path.parts:
            text = re.sub(r" (?=[,.;:!?)»])|(?<=[(¿¡«\']) |(?<=\w) (?=\'\s)", "", text.translate(PLAIN_MARKS))
            text = re.sub(r'" ([^"\n]*) "', r'"\1"', text)
        found += text.translate(PLAIN_MARKS).replace("--", " - ").splitlines()
    return [" ".join(words) for words in map(str.split, found) if words]


def _cicero(cache):
    """De finibus, as TeX Live's lipsum has it."""
    if not (folder := cache / "tex").exists():
        subprocess.run(["apt-get", "download", "texlive-latex-extra"], cwd=cache, check=True)
        subprocess.run(["dpkg-deb", "-x", next(cache.glob("texlive-latex-extra*.deb")), folder], check=True)
    text = next(folder.rglob("cicero.ltd.tex")).read_text("utf-8")
    return [re.sub(r"\\\w+|[{}%]", "", own) for own in re.findall(r"\\NewLipsumPar\{%.*?\n(.*?)\}", text, re.DOTALL)]
