"""Fitting an outside LM or lexicon to a model's alphabet, and saying where it does not fit."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from hmmocr.errors import InputError, UsageError
from hmmocr.files import PathLike, open_text
from hmmocr.formats.lm_file import lms_of_model, read_lm
from hmmocr.lm.lexicon import Lexicon
from hmmocr.lm.ngram import RESERVED, NGram
from hmmocr.progress import log
from hmmocr.text.tokens import SPACE, clean, clusters, look_alikes
from hmmocr.text.words import has_letter

MIN_DRAWN_SHARE = 0.5
MAX_CAPITAL_GAP = 0.6  # between the shares of capitals in the LM and in the training text
MAX_ENTRY_LENGTH = 1000

Entries = PathLike | Iterable[str]
"""A file with an entry on each line, or the entries themselves."""

Alphabet = Mapping[str, int]
"""How often training saw each token."""


def read_lms(paths: Sequence[PathLike], alphabet: Alphabet) -> tuple[NGram | None, Lexicon | None]:
    """A character n-gram, a word n-gram, or one of each."""
    characters = words = None
    for path, lm in ((file, own) for file in paths for own in lms_of_model(file) or [read_lm(file)]):
        if (words if isinstance(lm, Lexicon) else characters) is not None:
            raise UsageError(f"{path} is a second LM of its kind. Join them with `hmmocr lm --interpolate`.")
        check_fit(lm, alphabet, str(path))
        if isinstance(lm, Lexicon):
            words = lm
        elif SPACE in alphabet and SPACE not in lm.ids:
            raise InputError(f"{path} has no token for the gap between words. Spell it <space>.")
        else:
            characters = lm.covering(alphabet)
    return characters, words


def check_fit(lm: NGram | Lexicon, alphabet: Alphabet, name: str) -> None:
    """Refuse an LM in another script or case than the model writes."""
    if isinstance(lm, Lexicon):
        counts = np.bincount(lm.tree.symbol[1:], (lm.tree.end_word - lm.tree.first_word)[1:])
        shares = dict(zip(lm.symbols, counts.tolist(), strict=True))
        if undrawn := _undrawn_entries(lm, alphabet):
            log.warning(_undrawn_message(name, undrawn, len(lm.entries), alphabet))
    else:
        shares = dict(zip(lm.tokens, np.exp(lm.log_prob[lm.levels[0]][len(RESERVED) :]).tolist(), strict=True))
    letters = {token: share for token, share in shares.items() if has_letter(token)} or shares
    drawn = sum(share for token, share in letters.items() if is_drawn(token, alphabet))
    if drawn <= MIN_DRAWN_SHARE * sum(letters.values()):
        usual = " ".join(sorted(letters, key=letters.__getitem__, reverse=True)[:5])
        raise InputError(f"{name} is in another script: the model cannot draw most of its letters ({usual}).")
    theirs, ours = _capital_share(letters), _capital_share(alphabet)
    if theirs is not None and ours is not None and abs(theirs - ours) > MAX_CAPITAL_GAP:
        raise InputError(
            f"{name} is in the wrong case: {theirs:.0%} of its letters are capitals, and {ours:.0%} of those that the "
            "model was trained on."
        )


def read_entries(source: Entries) -> tuple[list[str], str]:
    """The distinct entries, and a name for messages."""
    if isinstance(source, str | os.PathLike):
        with open_text(Path(source)) as file:
            name, lines = str(source), list(file)
    else:
        name, lines = "The lexicon", list(source)
    for number, line in enumerate(lines, 1):
        if "\t" in line.strip():
            raise InputError(f"{name}, line {number} has several columns. A lexicon has only an entry on each line.")
        if len(line) > MAX_ENTRY_LENGTH:
            raise InputError(f"{name}, line {number} has over {MAX_ENTRY_LENGTH} characters. Put each entry on a line.")
    entries = [entry for entry in dict.fromkeys(map(clean, lines)) if entry and entry not in RESERVED]
    if not entries:
        raise InputError(f"{name} has no entry.")
    return entries, name


def is_drawn(token: str, alphabet: Alphabet) -> bool:
    return any(like in alphabet for like in look_alikes(token))


def _undrawn_entries(lexicon: Lexicon, alphabet: Alphabet) -> list[str]:
    tree, vocabulary = lexicon.tree, lexicon.lm.vocabulary
    nodes = 1 + np.flatnonzero(~np.array([is_drawn(own, alphabet) for own in lexicon.symbols], bool)[tree.symbol[1:]])
    return [
        vocabulary[word] for word in sorted({w for n in nodes for w in range(tree.first_word[n], tree.end_word[n])})
    ]


def _undrawn_message(name: str, undrawn: list[str], n_entries: int, alphabet: Alphabet) -> str:
    counts = Counter(token for entry in undrawn for token in clusters(entry))
    letters = [token for token, _ in counts.most_common() if not is_drawn(token, alphabet)]
    return (
        f"{name}: {len(undrawn)} of {n_entries} entries have characters that the model cannot draw "
        f"({' '.join(letters[:20])}) and are never read, such as {', '.join(own[:40] for own in undrawn[:5])}."
    )


def _capital_share(counts: Mapping[str, float]) -> float | None:
    capitals, small = (
        sum(n for token, n in counts.items() if is_kind(token)) for is_kind in (str.isupper, str.islower)
    )
    return capitals / (capitals + small) if capitals + small else None
