"""What is odd in an alphabet: rare characters, and characters that a reader cannot tell apart."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping

RARE_BELOW = 5
# Each row looks alike in handwriting. Compatibility forms, such as ligatures and Arabic shapes, are found by rule.
_ALIKE = [
    "'’‘ʼ′´`׳", '"“”„″״', "-‐‑‒–—−\u00ad", ",‚", "·•∙⋅・", "°º˚", "~∼", "µμ", "ßβ", "يیى", "كک", "هہ",
    "aа", "cс", "eе", "iі", "jј", "oоο", "pр", "sѕ", "xх", "yу", "vν",
    "AАΑ", "BВΒ", "CС", "EЕΕ", "HНΗ", "IІΙ", "KКΚ", "MМΜ", "NΝ", "OОΟ", "PРΡ", "TТΤ", "XХΧ", "YΥ", "ZΖ",
]  # fmt: skip
_SKELETONS = str.maketrans({own: row[0] for row in _ALIKE for own in row})
_DISTINCT = "<super>", "<sub>"


def rare(alphabet: Mapping[str, int]) -> list[str]:
    return sorted((token for token, count in alphabet.items() if count < RARE_BELOW), key=alphabet.__getitem__)


def look_alike_groups(alphabet: Mapping[str, int]) -> list[list[str]]:
    """Each with its most frequent member first.

    >>> look_alike_groups({"'": 2, "’": 9, "a": 5, "s": 3, "ſ": 1})
    [['’', "'"]]
    """
    groups = defaultdict(list)
    for token in sorted(alphabet, key=lambda own: -alphabet[own]):
        is_form = (kind := unicodedata.decomposition(token[0])).startswith("<") and not kind.startswith(_DISTINCT)
        plain = unicodedata.normalize("NFKC", token.translate(_SKELETONS)) if is_form and token[0] != "ſ" else token
        groups[plain.translate(_SKELETONS)].append(token)
    return [group for group in groups.values() if len(group) > 1]


def described(token: str) -> str:
    """
    >>> described("é")
    'é (U+00E9)'
    """
    return f"{token if token.isprintable() else '?'} ({' '.join(f'U+{ord(own):04X}' for own in token)})"
