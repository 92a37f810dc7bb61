"""The joining forms of Arabic and its relatives. A form is a token with a joiner on each side where it connects."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import regex

JOINER, NON_JOINER = "\u200d", "\u200c"
_BOTH_WAYS = regex.compile(r"[\p{Joining_Type=D}\p{Joining_Type=C}]")
_BACK_ONLY = regex.compile(r"\p{Joining_Type=R}")


@cache
def joins(token: str) -> tuple[bool, bool]:
    """Whether the token can connect to the one before it, and to the one after it."""
    both_ways = bool(_BOTH_WAYS.match(token))
    return both_ways or bool(_BACK_ONLY.match(token)), both_ways and NON_JOINER not in token


def form(token: str, before: bool, after: bool) -> str:
    return JOINER * before + token + JOINER * after


def forms_of(tokens: Sequence[str]) -> list[str]:
    """
    >>> [own.replace(JOINER, "-") for own in forms_of("باب")] == ["ب-", "-ا", "ب"]
    True
    """
    links = [False, *(joins(a)[1] and joins(b)[0] for a, b in pairwise(tokens)), False]
    return list(map(form, tokens, links, links[1:]))
