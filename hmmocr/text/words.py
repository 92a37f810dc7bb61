"""Words, as word n-grams count them, and the kinds of token around them."""

import regex

from hmmocr.text.tokens import clean

HYPHENS = frozenset("-\u00ad\u2010\u2011¬=⸗⹀")
"""What transcribers write where a word is broken at the end of a line."""

_LETTERS = r"\p{L}\p{Co}"  # transcriptions of old hands keep special letters in the private use area
_WORD_OR_MARK = regex.compile(rf"[{_LETTERS}\p{{N}}](?:\S*[{_LETTERS}\p{{M}}\p{{N}}])?|(?! )\X")
_LETTER = regex.compile(f"[{_LETTERS}]")


def split_words(text: str) -> list[str]:
    """Each mark at a word's edge is a word of its own.

    >>> split_words('"Well-known, 1,755 didn\\'t."')
    ['"', 'Well-known', ',', '1,755', "didn't", '.', '"']
    """
    return _WORD_OR_MARK.findall(clean(text))


def has_letter(text: str) -> bool:
    return _LETTER.search(text) is not None


def broken_word(line: str) -> str | None:
    """The first half of the word that goes on in the next line, if there is one.

    >>> broken_word("by particu-"), broken_word("by far -"), broken_word("in 1755-")
    ('particu', None, None)
    """
    if line[-1:] in HYPHENS and has_letter(line[-2:-1]):
        return split_words(line[:-1])[-1]
    return None
