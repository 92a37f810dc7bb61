"""How a model's tokens stand for text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import regex

from hmmocr.text.bidi import Placed, logical_order, scan_order
from hmmocr.text.joining import forms_of
from hmmocr.text.tokens import clean, tokenize

MIN_FORM_COUNT = 5
FIRST_CLASS = 0xF0000  # in a private use plane
_DIRECTION_MARK = regex.compile(r"\p{Bidi_Control}")


@dataclass(frozen=True)
class Script:
    right_to_left: bool = False
    """Such a line is mirrored, so that every search runs from left to right."""
    forms: tuple[str, ...] = ()
    """The joining forms that have an HMM of their own. A token's usual form and its rare ones share the token's."""
    classes: tuple[str, ...] = ()
    """The labels of items that are learnt whole, as one token each."""

    def tokens(self, text: str) -> list[str]:
        """As the search meets them."""
        if (number := self._class_numbers.get(clean(text))) is not None:
            return [chr(FIRST_CLASS + number)]
        tokens = tokenize(text)
        if text.isascii() and not self.right_to_left:
            return tokens
        scanned = [own.token for own in scan_order(tokens, from_right=self.right_to_left)]
        return tokenize(_DIRECTION_MARK.sub("", "".join(scanned))) if _DIRECTION_MARK.search(text) else scanned

    def scanned(self, text: str) -> str:
        return "".join(self.tokens(text))

    def logical(self, tokens: Sequence[str]) -> list[Placed]:
        """The inverse of `tokens`."""
        if self.classes:
            return [Placed(index, self.label(token)) for index, token in enumerate(tokens)]
        return logical_order(tokens, from_right=self.right_to_left)

    def text(self, tokens: Sequence[str]) -> str:
        return clean("".join(own.token for own in self.logical(tokens)))

    def label(self, token: str) -> str:
        number = ord(token[0]) - FIRST_CLASS
        return self.classes[number] if 0 <= number < len(self.classes) else token

    def with_forms(self, lines: Iterable[Sequence[str]]) -> "Script":
        if not self.right_to_left:
            return self
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for tokens in lines:
            for token, form in zip(tokens, forms_of(tokens), strict=True):
                counts[token][form] += 1
        forms = (form for own in counts.values() for form, count in own.most_common()[1:] if count >= MIN_FORM_COUNT)
        return replace(self, forms=tuple(sorted(forms)))

    @cached_property
    def _class_numbers(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.classes)}
