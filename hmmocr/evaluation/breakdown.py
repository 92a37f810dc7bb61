"""Where the errors are: in which characters, and in known or unknown words."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from hmmocr.text.words import has_letter, split_words

Texts = Sequence[tuple[str, str | None]]


class Share(NamedTuple):
    wrong: int
    of: int

    @property
    def percent(self) -> float:
        return 100 * self.wrong / max(self.of, 1)


def confusions(texts: Texts) -> Counter[tuple[str, str]]:
    """Each written character with the one read in its place. Either may be nothing."""
    return Counter(
        (truth[at] * (kind != "insert") if at < len(truth) else "", guess[to] if kind != "delete" else "")
        for truth, guess in ((truth, guess or "") for truth, guess in texts)
        for kind, at, to in ((own.tag, own.src_pos, own.dest_pos) for own in Levenshtein.editops(truth, guess))
    )


def by_character(texts: Texts, confused: Counter[tuple[str, str]]) -> dict[str, Share]:
    """How often each was lost or misread, those with most errors first."""
    written, wrong = Counter(own for truth, _ in texts for own in truth), Counter[str]()
    for (truth, _), count in confused.items():
        wrong[truth] += count
    return {own: Share(wrong[own], written[own]) for own in sorted(written, key=lambda own: (-wrong[own], own))}


def by_vocabulary(texts: Texts, knows: Callable[[str], bool]) -> dict[str, Share]:
    """Of the reference's words, without the marks beside them."""
    counts: Counter[tuple[bool, bool]] = Counter()
    for truth, guess in texts:
        words, read = ([own for own in split_words(text or "") if has_letter(own)] for text in (truth, guess))
        for step in Levenshtein.opcodes(words, read):
            counts.update((knows(word), step.tag == "equal") for word in words[step.src_start : step.src_end])
    kinds = ("in vocabulary", True), ("out of vocabulary", False)
    return {name: Share(counts[own, False], counts[own, False] + counts[own, True]) for name, own in kinds}


def differences(truth: str, guess: str) -> Iterator[tuple[bool, str, str]]:
    """Both texts in pieces, each with whether the two are the same."""
    for step in Levenshtein.opcodes(truth, guess):
        yield step.tag == "equal", truth[step.src_start : step.src_end], guess[step.dest_start : step.dest_end]
