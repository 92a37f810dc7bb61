"""Between the logical order of files and the order in which a line's tokens lie on the page."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import regex

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}]")
_LEFT_TO_RIGHT = regex.compile(r"[\p{Bidi_Class=L}\p{Bidi_Class=EN}\p{Bidi_Class=AN}]")
_MIRRORED = str.maketrans("()[]{}<>«»‹›⟨⟩⟦⟧", ")(][}{><»«›‹⟩⟨⟧⟦")
# The library gives back text and no positions, so each token is numbered with three tag characters, which the
# algorithm carries along and otherwise ignores. A reversed token shows them backwards.
_TAGS = 0xE0020, 0xE0040, 0xE0060
_NEUTRAL = "*"


class Placed(NamedTuple):
    origin: int
    """The token's place in the order that it came from."""
    token: str


_placed = partial(tuple.__new__, Placed)  # the class's own constructor runs in Python


def runs_right_to_left(texts: Iterable[str], otherwise: bool = False) -> bool:
    """Whether most letters are of a right-to-left script.

    >>> runs_right_to_left(["שלום 12"]), runs_right_to_left(["the שם"]), runs_right_to_left(["12"], True)
    (True, False, True)
    """
    directions = Counter(map(unicodedata.bidirectional, "".join(texts)))
    lead = directions["R"] + directions["AL"] - directions["L"]
    return lead > 0 if lead else otherwise


def scan_order(tokens: Sequence[str], *, from_right: bool, pairs_brackets: bool = True) -> list[Placed]:
    """Tokens as a scan from one side meets them. A bracket in a run against the scan has its partner's shape.

    >>> "".join(own.token for own in scan_order("א (12) ab", from_right=False)) == "(12) א ab"
    True
    """
    text = "".join(tokens)
    if not (_LEFT_TO_RIGHT if from_right else _RIGHT_TO_LEFT).search(text):
        return list(map(_placed, enumerate(tokens)))
    seen = tokens if pairs_brackets else [own if own == own.translate(_MIRRORED) else _NEUTRAL for own in tokens]
    shown = _shown(seen, runs_right_to_left([text], from_right))
    return [
        Placed(index, tokens[index] if is_reversed == from_right else tokens[index].translate(_MIRRORED))
        for index, is_reversed in (shown[::-1] if from_right else shown)
    ]


def logical_order(tokens: Sequence[str], *, from_right: bool) -> list[Placed]:
    """The inverse. Where several texts look alike on the page, it gives one of them."""
    again = scan_order(tokens, from_right=from_right)
    if [origin for origin, _ in again] == list(range(len(again))):
        return again
    for candidate in _logical_candidates(tokens, from_right):
        if [own.token for own in scan_order([own.token for own in candidate], from_right=from_right)] == list(tokens):
            return candidate
    return again


def _logical_candidates(tokens: Sequence[str], from_right: bool) -> Iterator[list[Placed]]:
    """What a number belongs to depends on the letter before it, so the line is tried from back ends."""
    mirrored = [token.translate(_MIRRORED) for token in tokens[::-1]]
    for pairs_brackets in True, False:  # two lone brackets may look like a pair once one is mirrored
        turned = scan_order(mirrored, from_right=not from_right, pairs_brackets=pairs_brackets)
        back = [Placed(len(tokens) - 1 - index, token) for index, token in turned]
        ends = back, scan_order(tokens, from_right=from_right, pairs_brackets=pairs_brackets)
        yield from ends[:: 1 if from_right else -1]


def _shown(tokens: Sequence[str], right_to_left: bool) -> list[tuple[int, bool]]:
    """From left to right by the Unicode bidirectional algorithm: each token's index, and whether its run is RTL."""
    from bidi import get_display

    high, middle, low = _TAGS
    tagged = "".join(
        f"{_carrier(token)}{chr(high + index // 1024)}{chr(middle + index // 32 % 32)}{chr(low + index % 32)}"
        for index, token in enumerate(tokens)
    )
    # Tags at the very end would count as white space, and leave their token's run.
    displayed = str(get_display(tagged + _NEUTRAL, base_dir="LR"[right_to_left]))
    tags = [ord(own) for own in displayed if high <= ord(own) < low + 32]
    shown = []
    for start in range(0, len(tags), 3):
        first, second, third = sorted(tags[start : start + 3])
        shown.append((1024 * (first - high) + 32 * (second - middle) + third - low, tags[start] >= low))
    return shown


def _carrier(token: str) -> str:
    return _NEUTRAL if unicodedata.bidirectional(token[0]) in ("BN", "B") else token[0]
