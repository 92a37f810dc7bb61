"""Several systems' readings of the same lines, side by side."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from hmmocr.evaluation import breakdown
from hmmocr.evaluation.bootstrap import RESAMPLES, Estimate, estimate
from hmmocr.evaluation.error_rates import (
    CHARACTERS,
    LINES,
    N_COUNTS,
    RIGHT,
    WORDS,
    WRONG_CHARACTERS,
    WRONG_WORDS,
    ErrorRates,
    Normalization,
    counts_of,
)
from hmmocr.evaluation.pairing import Pair

LEAST_GROUPS = 5
RATES = {"cer": [WRONG_CHARACTERS, CHARACTERS], "wer": [WRONG_WORDS, WORDS], "accuracy": [RIGHT, LINES]}


@dataclass(frozen=True, eq=False)
class System:
    name: str
    pairs: Sequence[Pair] = field(repr=False)
    normalization: Normalization
    warnings: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    """More columns for its row."""

    @cached_property
    def texts(self) -> list[tuple[str, str | None]]:
        return [(self.normalization(own.truth), own.guess and self.normalization(own.guess)) for own in self.pairs]

    @cached_property
    def counts(self) -> np.ndarray:
        return counts_of(self.texts)

    @cached_property
    def rates(self) -> ErrorRates:
        return ErrorRates.of(self.counts)

    @cached_property
    def confusions(self) -> Counter[tuple[str, str]]:
        return breakdown.confusions(self.texts)

    @property
    def by_character(self) -> dict[str, breakdown.Share]:
        return breakdown.by_character(self.texts, self.confusions)

    @property
    def by_group(self) -> dict[str, ErrorRates]:
        """By writer or page, where the data tells."""
        return {name: ErrorRates.of(own[None]) for name, own in self.summed(_named_group).items() if name}

    def summed(self, group_of: Callable[[Pair], Any]) -> dict[Any, np.ndarray]:
        sums: dict[Hashable, np.ndarray] = {}
        for pair, counts in zip(self.pairs, self.counts, strict=True):
            sums[group_of(pair)] = sums.get(group_of(pair), 0) + counts
        return sums


@dataclass(frozen=True, eq=False)
class Comparison:
    systems: Sequence[System]
    knows: Callable[[str], bool] | None = field(default=None, repr=False)
    """Whether a normalised word is in the vocabulary."""
    seed: int = 0

    @property
    def best(self) -> System:
        return min(self.systems, key=lambda own: own.rates.cer)

    @cached_property
    def names(self) -> list[str]:
        """Without the folder that all share."""
        folders = zip(*(own.name.rstrip("/").split("/")[:-1] for own in self.systems if "/" in own.name), strict=False)
        shared = "".join(f"{own[0]}/" for own in takewhile(lambda own: len(set(own)) == 1, folders))
        return [own.name.removeprefix(shared) for own in self.systems]

    @property
    def method(self) -> str:
        unit = "groups" if self._by_groups else f"lines, since there are fewer than {LEAST_GROUPS} groups"
        tests = " p is from a paired test of the CER against the best." * (len(self.systems) > 1)
        bootstrap = f"Intervals are 95%, from {RESAMPLES} resamples of the {len(self._grouped[0])} {unit}."
        return f"Rates are percent. {self.systems[0].normalization}. {bootstrap}{tests}"

    def interval(self, system: System, rate: str) -> Estimate:
        return estimate(self._counts(system, rate), seed=self.seed)

    def difference(self, system: System, other: System, rate: str = "cer") -> Estimate:
        return estimate(self._counts(system, rate), self._counts(other, rate), seed=self.seed)

    def by_vocabulary(self, system: System) -> dict[str, breakdown.Share]:
        return breakdown.by_vocabulary(system.texts, self.knows) if self.knows else {}

    def plain(self, system: System) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "system": system.name,
            **system.facts,
            **vars(system.rates),
            "normalization": vars(system.normalization),
            "intervals": {rate: self.interval(system, rate)[1:3] for rate in RATES},
            "differences": {
                other.name: {rate: self.difference(system, other, rate)._asdict() for rate in ("cer", "wer")}
                for other in self.systems
                if other is not system
            },
            "by_group": {
                name: {"cer": own.cer, "wer": own.wer, "lines": own.lines} for name, own in system.by_group.items()
            },
            "by_character": {name: own._asdict() for name, own in system.by_character.items()},
            "by_vocabulary": {name: own._asdict() for name, own in self.by_vocabulary(system).items()},
            "warnings": list(system.warnings),
        }

    def _counts(self, system: System, rate: str) -> np.ndarray:
        return self._grouped[self.systems.index(system)][:, RATES[rate]]

    @cached_property
    def _by_groups(self) -> bool:
        return len({_group(pair) for own in self.systems for pair in own.pairs}) >= LEAST_GROUPS

    @cached_property
    def _grouped(self) -> list[np.ndarray]:
        sums = [own.summed(_group if self._by_groups else _line) for own in self.systems]
        groups = dict.fromkeys(group for own in sums for group in own)
        return [
            np.array([own.get(group, np.zeros(N_COUNTS)) for group in groups]).reshape(-1, N_COUNTS) for own in sums
        ]


def _named_group(pair: Pair) -> str:
    return pair.page.group or (pair.page.stem if pair.page.has_layout else "")


def _group(pair: Pair) -> Hashable:
    return _named_group(pair) or _line(pair)


def _line(pair: Pair) -> Hashable:
    return pair.page.origin, pair.page.name, pair.lines[0].id if pair.lines else ""
