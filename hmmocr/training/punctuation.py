"""Editors often punctuate a text anew. A model that learnt their marks would print what the page does not have."""

from collections.abc import Sequence
from dataclasses import replace

import regex

from hmmocr.document import Page
from hmmocr.text.tokens import SPACE

LEAST_AGREEMENT, TELLING_MARKS = 0.4, 30
_MARKS = r"[\p{Terminal_Punctuation}\p{Quotation_Mark}()\[\]·]"
_AT_END, _AT_EDGES = regex.compile(f"{_MARKS}*$"), regex.compile(f"^{_MARKS}+|{_MARKS}+$")


def is_editorial(aligned: Sequence[Page]) -> bool:
    """Whether the ink and the edition seldom have the same marks after a word."""
    words = (word for page in aligned for line in page.lines for word in line.words[:-1] if word.edition)
    pairs = [
        own for word in words if any(own := [_AT_END.findall(text)[0] for text in (word.text, word.edition or "")])
    ]
    return len(pairs) >= TELLING_MARKS and sum(ours == theirs for ours, theirs in pairs) < LEAST_AGREEMENT * len(pairs)


def without_marks(page: Page) -> Page:
    texts = (SPACE.join(filter(None, (_AT_EDGES.sub("", own.text) for own in line.words))) for line in page.lines)
    return replace(page, lines=tuple(replace(line, text=text) for line, text in zip(page.lines, texts, strict=True)))
