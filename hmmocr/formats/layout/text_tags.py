"""PAGE's `custom` attribute, whose tags may hold offsets into the text: `abbrev {offset:4; length:2;}`."""

import re

from rapidfuzz.distance import Levenshtein

KEPT_SHARE = 0.5  # of a tagged stretch; if less is left, the tag speaks of something else
_TAG = re.compile(r"([^\s{}]+)\s*\{([^{}]*)\}")
_NUMBER = re.compile(r"\b(offset|length)\s*:\s*(\d{1,9})")


def tag_value(custom: str, name: str, key: str) -> str:
    """
    >>> tag_value("readingOrder {index:3;} structure {type:Main:a;}", "structure", "type")
    'Main:a'
    """
    found = (re.search(rf"\b{key}\s*:([^;]*)", body) for own, body in _TAG.findall(custom) if own == name)
    return next((own[1].strip() for own in found if own), "")


def remapped(custom: str, old: str, new: str) -> tuple[str, list[str]]:
    """The attribute for the new text, and the tags that have no place in it.

    >>> remapped("place {offset:3; length:4;} sic {offset:8; length:2;}", "to Wien xy", "nach Wien")
    ('place {offset:5; length:4;}', ['sic'])
    """
    dropped, places, is_same = [], [0] * (len(old) + 1), [False] * len(old)
    for block in Levenshtein.opcodes(old, new):
        for index in range(block.src_start, block.src_end):
            places[index] = min(block.dest_start + index - block.src_start, block.dest_end)
            is_same[index] = block.tag == "equal"
    places[-1] = len(new)

    def moved(tag: re.Match[str]) -> str:
        values = {key: int(value) for key, value in _NUMBER.findall(tag[2])}
        if "offset" not in values:
            return tag[0]
        start, end = values["offset"], values["offset"] + values.get("length", 0)
        if end > len(old) or sum(is_same[start:end]) < KEPT_SHARE * (end - start):
            dropped.append(tag[1])
            return ""
        new_end = min(places[end], places[end - 1] + 1) if end > start else places[start]
        values = {"offset": places[start], "length": new_end - places[start]}
        return _NUMBER.sub(lambda number: f"{number[1]}:{values[number[1]]}", tag[0])

    custom = _TAG.sub(moved, custom)
    return re.sub(r"\}\s+", "} ", custom).strip() if dropped else custom, dropped
