"""From what the user types to the terms that answer it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, partial

import regex
from rapidfuzz.distance import Levenshtein

from hmmocr.errors import InputError
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.index_lines import form_of
from hmmocr.progress import log
from hmmocr.text.terms import LETTER, is_word, key_of, plain, without_accents
from hmmocr.text.tokens import clean, clusters

MAX_CHARACTERS, MAX_TERMS = 300, 20
MAX_KEYS = 20_000
MISSED = 1e-3  # the chance that a word is there when only one that differs by a letter was seen
MOST_MISREAD = 40
LEAST_MISREAD, LEAST_VARIED = 3, 4  # letters; a shorter word is one letter away from too many others

_WRITTEN = rf"(?:(?={LETTER})\X)"
_TERM = regex.compile(rf"\\([*?])|([*?]*{_WRITTEN}(?:{_WRITTEN}|\*|\?+(?={_WRITTEN}|\*))*)|((?! )\X)", regex.V1)


@dataclass(frozen=True)
class Looseness:
    ignore_case: bool = False
    ignore_accents: bool = False
    fuzzy: bool = False
    """Takes in the other two."""

    def folded(self, text: str) -> str:
        if self.fuzzy or (self.ignore_case and self.ignore_accents):
            return key_of(text)
        return text.casefold() if self.ignore_case else without_accents(text) if self.ignore_accents else text


@dataclass
class Slot:
    """One word or mark of a query."""

    keys: Mapping[str, float]
    """Those of the terms that it stands for, each with the most that such a term counts."""
    weight: Callable[[str, str], float]
    """Of a term with one of those keys."""
    is_word: bool = True
    form: int | None = None
    """If only one term counts."""
    costs: list[tuple[str, int]] | None = None
    """The least of each key, if known."""
    near: Callable[[], Iterable[str]] = field(default=tuple)
    """The keys that it may have been misread as."""

    @cached_property
    def near_keys(self) -> frozenset[str]:
        return frozenset(self.near())


def parse(query: str, file: IndexFile, looseness: Looseness) -> list[Slot]:
    r"""In a word, `*` is any letters and `?` is one, but for a `?` that ends it. `\*` and `\?` are the marks."""
    terms = _TERM.findall(text := plain(check_query(query)))
    if len(terms) > MAX_TERMS:
        raise InputError(f'"{text[:40]}…" is too long: a query may have {MAX_TERMS} words and marks.')
    written = "".join(escaped + word.replace("*", "").replace("?", "") + mark for escaped, word, mark in terms)
    _check_letters(text, written, file.facts["alphabet"], looseness)
    letters = letters_of(file)
    return [
        _pattern(word, file, looseness)
        if "*" in word or "?" in word
        else _term(escaped + word + mark, file, looseness, letters if word else [])
        for escaped, word, mark in terms
    ]


def wildcard_words(query: str) -> list[str]:
    return [word for _, word, _ in _TERM.findall(plain(query)) if "*" in word or "?" in word]


def check_query(query: str) -> str:
    if len(query) > MAX_CHARACTERS:
        raise InputError(f'"{query[:40]}…" is too long: a query may have {MAX_CHARACTERS} characters.')
    if not (text := clean(query.encode(errors="replace").decode())):
        raise InputError("A query is empty.")
    return text


def letters_of(file: IndexFile) -> list[str]:
    """Those that its keys are made of."""
    return sorted(set(key_of("".join(own for own in file.facts["alphabet"] if is_word(own)))))


def weighted(terms: Mapping[str, float], letters: list[str]) -> Slot:
    """For a word that is itself uncertain."""
    keys = {key_of(term): weight for term, weight in sorted(terms.items(), key=lambda own: own[1])}
    likeliest = max(keys, key=keys.__getitem__, default="")
    return Slot(keys, lambda term, key: terms.get(term, 0), near=partial(_misreadings, likeliest, letters))


def _check_letters(query: str, written: str, alphabet: list[str], looseness: Looseness) -> None:
    def lacking(folded: Callable[[str], str]) -> list[str]:
        known = set(clusters(folded(" ".join(alphabet))))
        return [own for own in dict.fromkeys(clusters(written)) if not known.issuperset(clusters(folded(own)))]

    if unknown := lacking(looseness.folded):
        advice = "Put ? or * in its place." if lacking(key_of) else "Try --ignore-case and --ignore-accents."
        raise InputError(f'"{query}" cannot be found: the index\'s model does not know {" ".join(unknown)}. {advice}')


def _term(term: str, file: IndexFile, looseness: Looseness, letters: list[str]) -> Slot:
    key, folded = key_of(term), looseness.folded(term)
    if looseness.fuzzy and letters and not key.isdigit():
        most = 1 + (len(key) >= 5) + (len(key) >= 8)
        alike = [own for own in file.keys_sounding(key) if Levenshtein.distance(own, key) <= most]
        variants = dict.fromkeys([key, *alike, *(_edits(key, letters) if len(key) >= LEAST_VARIED else ())], 1.0)
        return Slot(variants, lambda term, key: 1.0)
    return Slot(
        {key: 1.0},
        lambda other, key: float(looseness.folded(other) == folded),
        is_word(term),
        form_of(term, key) if looseness == Looseness() else None,
        near=partial(_misreadings, key, letters),
    )


def _pattern(pattern: str, file: IndexFile, looseness: Looseness) -> Slot:
    costs, folded = file.keys_like(key_of(pattern).replace("?", "*"), MAX_KEYS), looseness.folded(pattern)
    if len(costs) == MAX_KEYS:
        log.warning(f'"{pattern}" fits over {MAX_KEYS} terms. Only the likeliest so many are searched.')
    keys = {key: 1.0 for key, _ in costs if is_word(key)}
    return Slot(keys, lambda term, key: float(fnmatchcase(looseness.folded(term), folded)), costs=costs)


def _misreadings(key: str, letters: list[str]) -> list[str]:
    return [key, *_edits(key, letters)] if LEAST_MISREAD <= len(key) <= MOST_MISREAD and letters else []


def _edits(key: str, letters: list[str]) -> Iterable[str]:
    for at in range(len(key) + 1):
        head, tail = key[:at], key[at:]
        yield head + tail[1:]
        yield from (head + letter + rest for letter in letters for rest in (tail, tail[1:]))
