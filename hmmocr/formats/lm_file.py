"""Opening an LM file: telling its kind, and keeping what a large one was parsed to."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from hmmocr import __version__
from hmmocr.errors import HmmocrError, InputError
from hmmocr.files import PathLike
from hmmocr.formats.folders import content_digest
from hmmocr.formats.model_file import load_record, save_record
from hmmocr.lm.arpa import GZIP_MAGIC, read_arpa
from hmmocr.lm.lexicon import Lexicon, open_lexicon
from hmmocr.lm.ngram import NGram
from hmmocr.text.tokens import SPACE, clusters

KENLM_MAGIC = b"mmap lm "
CACHED_FROM_BYTES = 500_000
CACHED_FILES = 4


@dataclass(frozen=True)
class _Parsed:
    lm: NGram | Lexicon


class ModelLms(NamedTuple):
    lm: NGram
    lexicon: Lexicon | None
    weights: dict[str, float]


def lms_of_model(path: PathLike) -> list[NGram | Lexicon]:
    """Those that a model file searches with, if it is one."""
    if not _head(path)[8:].startswith(b'{"__metadata__"'):
        return []
    lm, lexicon, weights = load_record(ModelLms, path, is_part=True)
    if not (lm.is_sound() and (lexicon is None or lexicon.is_sound())):
        raise InputError(f"{path} is damaged: its LM does not hold together.")
    return [lm, lexicon] if lexicon and not lexicon.is_closed and weights.get("unlisted_share", 1) != 1 else [lm]


def is_kenlm_binary(path: PathLike) -> bool:
    return _head(path).startswith(KENLM_MAGIC)


def is_lm_file(path: PathLike) -> bool:
    head = _head(path)
    return Path(path).suffix.lower() == ".arpa" or head.startswith((GZIP_MAGIC, KENLM_MAGIC)) or b"\\data\\" in head


def is_of_words(lm: NGram) -> bool:
    return SPACE not in lm.ids and 2 * sum(len(clusters(token)) > 1 for token in lm.tokens) > len(lm.tokens)


def read_lm(path: PathLike) -> NGram | Lexicon:
    """An ARPA file's character n-gram, or its word n-gram as an open lexicon."""
    if is_kenlm_binary(path):
        raise InputError(f"{path} is a KenLM binary model, which can only rescore. Give the ARPA file that it is from.")
    if not os.path.isfile(path) or os.path.getsize(path) < CACHED_FROM_BYTES:
        return _parse(path)
    folder = user_cache_path("hmmocr")
    with suppress(OSError, InputError):
        cached = folder / f"{content_digest(Path(path))}-{__version__}.lm"
        os.utime(cached)
        return load_record(_Parsed, cached).lm
    lm = _parse(path)
    with suppress(OSError, HmmocrError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # an LM tells much of its text
        save_record(_Parsed(lm), cached)
        for old in sorted(folder.glob("*.lm"), key=os.path.getmtime)[:-CACHED_FILES]:
            old.unlink()
    return lm


def _parse(path: PathLike) -> NGram | Lexicon:
    lm = read_arpa(path)
    return open_lexicon(lm) if is_of_words(lm) else lm


def _head(path: PathLike) -> bytes:
    with suppress(OSError):
        if Path(path).is_file():  # a pipe can be read only once
            with open(path, "rb") as file:
                return file.read(1024)
    return b""
