"""ARPA files of character n-grams. The gap between words is spelled `<space>`."""

import math
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from hmmocr.errors import InputError
from hmmocr.files import PathLike, open_text, replacing
from hmmocr.lm.ngram import END_ID, RESERVED, ROOT, START_ID, UNKNOWN_ID, NGram, from_levels
from hmmocr.text.tokens import SPACE, UNKNOWN

LN_10 = math.log(10)
NEVER = -99  # ARPA's log10 of zero
SPACE_NAME = "<space>"
OTHER_SPELLINGS = {SPACE_NAME: SPACE, "<sp>": SPACE, "▁": SPACE, "<UNK>": UNKNOWN}

_Entries = dict[tuple[str, ...], tuple[float, float, int]]  # log probability, log back-off, line number


def write_arpa(lm: NGram, path: PathLike) -> None:
    words = [SPACE_NAME if token == SPACE else token for token in lm.vocabulary]
    log10_prob, log10_backoff = (np.maximum(logs / LN_10, NEVER) for logs in (lm.log_prob, lm.log_backoff))
    names = [""]
    with replacing(path) as file:
        file.write("\\data\\\n")
        for order, level in enumerate(lm.levels, 1):
            file.write(f"ngram {order}={level.stop - level.start}\n")
        for order, level in enumerate(lm.levels, 1):
            file.write(f"\n\\{order}-grams:\n")
            for node in range(level.start, level.stop):
                names.append(f"{names[lm.prefix[node]]} {words[lm.token[node]]}".lstrip(" "))
                backoff = f"\t{log10_backoff[node]:.7g}" if order < lm.order else ""
                file.write(f"{log10_prob[node]:.7g}\t{names[node]}{backoff}\n")
        file.write("\n\\end\\\n")


def read_arpa(path: PathLike) -> NGram:
    with open_text(Path(path)) as file:
        sections = _parse(file, path)
    vocabulary = list(dict.fromkeys([*RESERVED, *(token for (token,) in sections[0])]))
    ids = {token: index for index, token in enumerate(vocabulary)}
    if (vocabulary[END_ID],) not in sections[0]:
        raise InputError(f"{path} has no unigram {vocabulary[END_ID]}, so no line could end.")
    for token_id in START_ID, UNKNOWN_ID:
        sections[0].setdefault((vocabulary[token_id],), (-math.inf, 0, 0))
    nodes: dict[tuple[str, ...], int] = {(): ROOT}
    levels = []
    for entries in filter(None, sections):
        rows = []
        for gram, (log_prob, log_backoff, number) in entries.items():
            if gram[:-1] not in nodes or gram[-1] not in ids:
                raise InputError(f"{path}, line {number}: this n-gram's history or last token is not listed.")
            rows.append((nodes[gram[:-1]], ids[gram[-1]], log_prob, log_backoff, gram))
        *columns, grams = zip(*sorted(rows), strict=True)
        nodes.update({gram: node for node, gram in enumerate(grams, len(nodes))})
        levels.append([np.array(column) for column in columns])
    lm = from_levels(vocabulary, *zip(*levels, strict=True))
    lm.log_prob[1 + START_ID] = -np.inf  # some tools write 0, but no line starts twice
    return lm


def _parse(lines: Iterable[str], path: PathLike) -> list[_Entries]:
    declared: list[int] = []
    sections: list[_Entries] = []
    numbered = ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())
    if not any(line == "\\data\\" for _, line in numbered):
        raise InputError(f"{path} is not an ARPA file: it has no line \\data\\.")
    for number, line in numbered:
        if line == "\\end\\":
            found = [len(entries) for entries in sections]
            if found != declared or not found:
                raise InputError(f"{path}, line {number}: found {found} n-grams, but {declared} are declared.")
            return sections
        if line == f"\\{len(sections) + 1}-grams:":
            sections.append({})
        elif not sections and (count := re.fullmatch(r"ngram\s+\d+\s*=\s*(\d+)", line)):
            declared.append(int(count[1]))
        else:
            try:
                gram, log_prob, log_backoff = _entry(line, len(sections))
                sections[-1][gram] = log_prob, log_backoff, number
            except (ValueError, IndexError):
                raise InputError(f"{path}, line {number}: {line[:60]!r} is not valid ARPA here.") from None
    raise InputError(f"{path} is cut short: it has no line \\end\\.")


def _entry(line: str, order: int) -> tuple[tuple[str, ...], float, float]:
    fields = unicodedata.normalize("NFC", line).split()
    log10_prob, log10_backoff = float(fields[0]), float(" ".join(fields[order + 1 :]) or 0)
    if len(fields) <= order or not (log10_prob <= 0 and log10_backoff < -NEVER):
        raise ValueError(line)
    gram = tuple(OTHER_SPELLINGS.get(word, word) for word in fields[1 : order + 1])
    return gram, _natural(log10_prob), _natural(log10_backoff)


def _natural(log10: float) -> float:
    return log10 * LN_10 if log10 > NEVER else -math.inf
