"""Tokens are NFC grapheme clusters in reading order. The gap between words is the token " "."""

import unicodedata

import regex

SPACE = " "
START = "<s>"
END = "</s>"
UNKNOWN = "<unk>"

_INVISIBLE = regex.compile(r"[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")  # controls that exports and pasting leave
_CLUSTER = regex.compile(r" |\X")  # a space stays a token of its own, even before a combining mark


def clean(text: str) -> str:
    """Compose accents, drop control characters, and reduce white space to single spaces between words.

    >>> clean(" e\\u0301te\\u0301\\u00a0 1755\\n")
    'été 1755'
    """
    return SPACE.join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def tokenize(text: str) -> list[str]:
    """
    >>> tokenize("q\\u0303 e\\u0301") == ["q\\u0303", " ", "é"]
    True
    """
    return clusters(clean(text))


def clusters(text: str) -> list[str]:
    """The tokens of a text that is already clean."""
    return list(text) if text.isascii() else _CLUSTER.findall(text)


def look_alikes(token: str) -> list[str]:
    """The tokens whose model may stand in for this one's, best first.

    >>> look_alikes("É")
    ['É', 'E', 'é', 'e']
    """
    base = "".join(part for part in unicodedata.normalize("NFD", token) if not unicodedata.combining(part))
    return list(dict.fromkeys([token, base, token.swapcase(), base.swapcase()]))
