"""Where transcribers put spaces around punctuation, and bringing other text into line with that."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import regex

from hmmocr.text.tokens import SPACE, clean

HABIT = 0.7  # the share of a mark's occurrences that makes a convention
MIN_OCCURRENCES = 3
_MARK = regex.compile(r"\p{P}")


class Spacing(NamedTuple):
    """Each field is a string of marks."""

    space_before: str = ""
    space_after: str = ""
    no_space_before: str = ""
    no_space_after: str = ""

    @classmethod
    def of(cls, lines: Iterable[Sequence[str]]) -> "Spacing":
        counts: Counter[tuple[str, int, bool]] = Counter()
        for line in lines:
            for place in (place for place, token in enumerate(line) if _MARK.fullmatch(token)):
                for side in -1, 1:
                    if 0 <= place + side < len(line):
                        counts[line[place], side, line[place + side] == SPACE] += 1

        def marks(side: int, spaced: bool) -> str:
            seen = {mark: n for (mark, *kind), n in counts.items() if kind == [side, spaced] and n >= MIN_OCCURRENCES}
            return "".join(sorted(m for m, n in seen.items() if n >= HABIT * (n + counts[m, side, not spaced])))

        return cls(marks(-1, True), marks(1, True), marks(-1, False), marks(1, False))

    def respacer(self) -> Callable[[str], str]:
        """Only marks at the edges of words move.

        >>> Spacing.of(["so , a ( b ) ."] * 3).respacer()("Yes, 1,755 (or so).")
        'Yes , 1,755 ( or so ) .'
        >>> Spacing.of(["so, a (b)."] * 3).respacer()("Yes , 1,755 ( or so ) .")
        'Yes, 1,755 (or so).'
        """
        before, after, not_before, not_after = (f"[{regex.escape(own)}]" if own else "(?!)" for own in self)
        part = regex.compile(rf"(?<=\S)(?={before}\p{{P}}{{0,4}}(?!\S))|(?<=(?<!\S)\p{{P}}{{0,4}}{after})(?=\S)")
        join = regex.compile(rf" (?={not_before}(?!\S))|(?<=(?<!\S){not_after}) ")
        return lambda line: join.sub("", part.sub(SPACE, clean(line)))
