"""The terms that an index holds and a query asks for, and the looser forms in which they are compared."""

import unicodedata

import regex

from hmmocr.text.words import HYPHENS

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTER = rf"[[\p{{L}}\p{{N}}\p{{Co}}]--[{_UNSPACED}]]"
"""A term is a run of these. Any other token, such as a mark or a Chinese character, is a term by itself."""

_LETTER, _WORD = regex.compile(LETTER, regex.V1), regex.compile(r"[\p{L}\p{N}\p{Co}]")
_ACCENT = regex.compile(r"[\p{Mn}&&[\p{Diacritic}\p{Inherited}]]|\u0640", regex.V1)
_MARKS = str.maketrans(dict.fromkeys("‘’ʼ", "'") | dict.fromkeys("“”„", '"') | dict.fromkeys(HYPHENS - {"="}, "-"))
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})
_LIGATURES |= {ord(chr(own).upper()): base.title() for own, base in _LIGATURES.items()}
_SOUNDS = str.maketrans("aeiouyjcqgzdbvw", ".......kkkstpff")


def joins_term(token: str) -> bool:
    return _LETTER.match(token.translate(_MARKS)) is not None


def is_word(term: str) -> bool:
    """As opposed to a mark."""
    return _WORD.match(term) is not None


def plain(text: str) -> str:
    """With the quotes and hyphens of a keyboard."""
    return text if text.isascii() else text.translate(_MARKS)


def without_accents(text: str) -> str:
    """
    >>> without_accents("Commiſsary Œuvre Müller")
    'Commissary Oeuvre Muller'
    """
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text)).translate(_LIGATURES)


def key_of(text: str) -> str:
    """What an index sorts by. A change here changes its format."""
    return without_accents(text.casefold()).lower()


def sound_of(key: str) -> str:
    """The same for most spellings of one name. A change here changes the index's format.

    >>> [sound_of(own) for own in ("meyer", "maier", "schmidt", "schmitt", "catherine", "katharine")]
    ['m.r', 'm.r', 'skm.t', 'skm.t', 'k.t.r.n', 'k.t.r.n']
    """
    sounds = key.replace("ph", "f").replace("tz", "z").replace("x", "ks").replace("h", "").translate(_SOUNDS)
    return "".join(own for own, before in zip(sounds, " " + sounds, strict=False) if own != before).rstrip(".")
