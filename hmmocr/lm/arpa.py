"""ARPA files. In a character n-gram, the gap between words is spelled `<space>`."""

import codecs
import gzip
import io
import math
import re
import unicodedata
import zlib
from array import array
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmocr.errors import InputError
from hmmocr.files import PathLike, replacing
from hmmocr.lm.automaton import END_ID, START_ID
from hmmocr.lm.ngram import RESERVED, NGram, from_levels, pair_keys, split_keys
from hmmocr.text.tokens import END, SPACE, UNKNOWN

LN_10 = math.log(10)
NEVER = -99  # ARPA's log10 of zero
SPACE_NAME = "<space>"
OTHER_SPELLINGS = {SPACE_NAME: SPACE, "<SPACE>": SPACE, "<sp>": SPACE, "▁": SPACE, "<UNK>": UNKNOWN}
MAX_FILE_ORDER = 100
GZIP_MAGIC = b"\x1f\x8b"
BLOCK_NODES = MAX_LINE_BYTES = 1 << 16


class _Section(NamedTuple):
    tokens: array
    """Each n-gram's numbers, end to end."""
    log10_probs: array
    log10_backoffs: array
    line_numbers: array


def write_arpa(lm: NGram, path: PathLike) -> None:
    """A name that ends in `.gz` is compressed."""
    with replacing(path, binary=True) as file:
        packed = str(path).lower().endswith(".gz")
        with gzip.GzipFile("", "wb", 4, file, mtime=0) if packed else nullcontext(file) as stream:
            stream.writelines(block.encode() for block in _blocks(lm))


def _blocks(lm: NGram) -> Iterator[str]:
    words = [SPACE_NAME if token == SPACE else token for token in lm.vocabulary]
    yield "\\data\\\n" + "".join(f"ngram {n}={own.stop - own.start}\n" for n, own in enumerate(lm.levels, 1))
    histories = [""]
    for order, level in enumerate(lm.levels, 1):
        yield f"\n\\{order}-grams:\n"
        row, longer = "{:.7g}\t{}\t{:.7g}\n" if order < lm.order else "{:.7g}\t{}\n", []
        for start in range(level.start, level.stop, BLOCK_NODES):
            block = slice(start, min(start + BLOCK_NODES, level.stop))
            prefixes = (lm.prefix[block] - (level.start - len(histories))).tolist()
            names = [histories[h] + words[t] for h, t in zip(prefixes, lm.token[block].tolist(), strict=True)]
            probs, backoffs = (np.maximum(own[block] / LN_10, NEVER).tolist() for own in (lm.log_prob, lm.log_backoff))
            yield "".join(map(row.format, probs, names, backoffs))
            longer += [name + " " for name in names] if order < lm.order else []
        histories = longer
    yield "\n\\end\\\n"


def read_arpa(path: PathLike) -> NGram:
    try:
        with Path(path).open("rb") as file:
            lines = io.BufferedReader(gzip.GzipFile(fileobj=file)) if file.peek().startswith(GZIP_MAGIC) else file
            vocabulary, sections = _parse(iter(partial(lines.readline, MAX_LINE_BYTES), b""), path)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if END_ID not in sections[0].tokens:
        raise InputError(f"{path} has no unigram {END}, so no line could end.")
    for reserved in range(len(RESERVED)):  # if the file lists it too, the likelier is kept
        for column, value in zip(sections[0], (reserved, NEVER, 0, 0), strict=True):
            column.append(value)
    known_keys: list[np.ndarray] = []
    levels, first_below, first = [], 0, 1
    for order, section in enumerate(sections, 1):
        if not section.tokens:
            continue
        grams, log10_probs, log10_backoffs, line_numbers = map(np.asarray, section)
        *history, token = grams.reshape(-1, order).T
        prefix, is_lost = np.zeros(len(token), np.int32), np.full(len(token), order > len(known_keys) + 1)
        for keys, own in zip(known_keys, history, strict=False):
            wanted = pair_keys(prefix, own)
            prefix = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            is_lost |= keys[prefix] != wanted
        if is_lost.any():
            raise InputError(f"{path}, line {line_numbers[is_lost][0]}: this n-gram's history is not listed.")
        # Composing accents can make two n-grams one.
        by_prob = np.argsort(-log10_probs, kind="stable")
        keys, kept = np.unique(pair_keys(prefix, token)[by_prob], return_index=True)
        kept, (prefix, token) = by_prob[kept], split_keys(keys)
        levels.append((first_below + prefix, token, _natural(log10_probs[kept]), _natural(log10_backoffs[kept])))
        known_keys.append(keys)
        first_below, first = first, first + len(keys)
    lm = from_levels(vocabulary, *zip(*levels, strict=True))
    lm.log_prob[1 + START_ID] = -np.inf  # some tools write 0, but no line starts twice
    lm.log_backoff[lm.levels[-1]] *= len(levels) < len(sections)
    return lm


def _parse(lines: Iterable[bytes], path: PathLike) -> tuple[list[str], list[_Section]]:
    """Bytes are split, since other tools let words hold any space that is not ASCII."""
    vocabulary = {token: index for index, token in enumerate(RESERVED)}
    ids: dict[bytes, int] = {}
    declared: list[int] = []
    sections: list[_Section] = []
    numbered, order = enumerate(lines, 1), 0
    if not any(line.removeprefix(codecs.BOM_UTF8).strip() == b"\\data\\" for _, line in numbered):
        raise InputError(f"{path} is not an ARPA file: it has no line \\data\\.")
    for number, line in numbered:
        fields = line.split()
        try:
            if order and order < len(fields) <= order + 2:
                log10_prob, log10_backoff = float(fields[0]), float(fields[-1]) if len(fields) > order + 1 else 0
                if not (log10_prob <= 0 and log10_backoff < -NEVER):
                    raise ValueError
                if order == 1:
                    word = unicodedata.normalize("NFC", fields[1].decode())
                    ids[fields[1]] = vocabulary.setdefault(OTHER_SPELLINGS.get(word, word), len(vocabulary))
                section = sections[-1]
                section.tokens.extend(map(ids.__getitem__, fields[1 : order + 1]))
                section.log10_probs.append(log10_prob)
                section.log10_backoffs.append(log10_backoff)
                section.line_numbers.append(number)
            elif fields == [b"\\end\\"]:
                found = [len(section.line_numbers) for section in sections]
                if found != declared or not found:
                    raise InputError(f"{path}, line {number}: found {found} n-grams, but {declared} are declared.")
                return list(vocabulary), sections
            elif fields == [b"\\%d-grams:" % (order + 1)]:
                if order == MAX_FILE_ORDER:
                    raise InputError(f"{path}, line {number}: an n-gram may have the order {MAX_FILE_ORDER} at most.")
                sections.append(_Section(*(array(kind) for kind in "iffi")))
                order += 1
            elif not order and (count := re.fullmatch(rb"\s*ngram\s+%d\s*=\s*(\d+)\s*" % (len(declared) + 1), line)):
                declared.append(int(count[1]))
            elif fields:
                raise ValueError
        except KeyError:
            raise InputError(f"{path}, line {number}: a word of this n-gram is not among the unigrams.") from None
        except ValueError as error:
            problem = "is not UTF-8" if isinstance(error, UnicodeError) else "is not valid ARPA here"
            raise InputError(
                f"{path}, line {number}: {line.decode(errors='replace').strip()[:60]!r} {problem}."
            ) from None
    raise InputError(f"{path} is cut short: it has no line \\end\\.")


def _natural(log10: np.ndarray) -> np.ndarray:
    return np.where(log10 > NEVER, log10 * np.float32(LN_10), -np.inf)
