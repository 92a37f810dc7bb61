"""Editors often punctuate a text anew. A model that learnt their marks would print what the page does not have."""

from collections.abc import Iterable
from dataclasses import replace

import regex

from hmmocr.document import Page
from hmmocr.text.tokens import SPACE

LEAST_AGREEMENT, TELLING_MARKS, ENOUGH_MARKS = 1 / 3, 30, 100
_MARKS = r"[\p{Terminal_Punctuation}\p{Quotation_Mark}()\[\]·]"
_AT_END, _AT_EDGES = regex.compile(f"{_MARKS}*$"), regex.compile(f"^{_MARKS}+|{_MARKS}+$")


def is_editorial(aligned: Iterable[Page], read: Iterable[Page]) -> bool:
    """Whether a word that was read right, unprompted, seldom has the edition's marks after it."""
    pairs = []
    for pages in zip(aligned, read, strict=False):
        for ours, theirs in zip(*(page.lines for page in pages), strict=True):
            edited = dict(_parted(word.edition) for word in ours.words[:-1] if word.edition)
            seen = (_parted(word.text) for word in theirs.words)
            pairs += [(marks, edited[word]) for word, marks in seen if word in edited and (marks or edited[word])]
        if len(pairs) >= ENOUGH_MARKS:
            break
    return len(pairs) >= TELLING_MARKS and sum(ours == theirs for ours, theirs in pairs) < LEAST_AGREEMENT * len(pairs)


def _parted(word: str) -> tuple[str, str]:
    return _AT_EDGES.sub("", word).lower(), _AT_END.findall(word)[0]


def without_marks(page: Page) -> Page:
    texts = (SPACE.join(filter(None, (_AT_EDGES.sub("", own.text) for own in line.words))) for line in page.lines)
    return replace(page, lines=tuple(replace(line, text=text) for line, text in zip(page.lines, texts, strict=True)))
