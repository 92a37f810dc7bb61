"""Cutting data into folds, such that no writer or page is on two sides."""

import json
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.evaluation.task import references
from hmmocr.experiments.plan import Plan
from hmmocr.files import open_text, replacing
from hmmocr.formats.inputs import read

VALID_SHARE = 0.12  # of what is not tested on


class Split(NamedTuple):
    train: list[Page]
    valid: list[Page] | None
    test: list[Page]


def splits_of(plan: Plan, saved: Path) -> list[Split]:
    """Folds are saved as lists of groups, and used again as long as they fit the data."""
    if plan.splits:
        return [
            Split(read(own["train"]), read(own["valid"]) if "valid" in own else None, references(own["test"]))
            for own in plan.splits
        ]
    pages = [page for page in references(plan.data) if page.text]
    sizes = Counter(_group(page) for page in pages for _ in page.lines)
    if len(sizes) < plan.n_folds:
        raise InputError(f"The data has {len(sizes)} groups, too few for {plan.n_folds} folds.")
    if not saved.exists():
        with replacing(saved) as file:
            json.dump(_folds(sizes, plan.n_folds), file, ensure_ascii=False, indent=1)
    try:
        with open_text(saved) as file:
            folds = [[set(fold[name]) for name in Split._fields] for fold in json.load(file)]
    except (ValueError, LookupError, TypeError):
        folds = []
    if len(folds) != plan.n_folds or any(
        Counter(own for side in fold for own in side) != Counter(set(sizes)) for fold in folds
    ):
        raise InputError(
            f"{saved} does not have {plan.n_folds} folds of the data's groups. Delete it to cut them anew."
        )
    sides = ([[page for page in pages if _group(page) in groups] for groups in fold] for fold in folds)
    return [Split(train, valid or None, test) for train, valid, test in sides]


def _group(page: Page) -> str:
    return page.group or page.name


def _folds(sizes: Counter[str], n_folds: int) -> list[dict[str, list[str]]]:
    groups, tests = sorted(sizes), [list[str]() for _ in range(n_folds)]
    random.Random(0).shuffle(groups)
    totals = [0] * n_folds
    for group in sorted(groups, key=lambda own: -sizes[own]):
        tests[fold := totals.index(min(totals))].append(group)
        totals[fold] += sizes[group]
    folds = []
    for test, total in zip(tests, totals, strict=True):
        sides: dict[str, list[str]] = {"train": [], "valid": [], "test": sorted(test)}
        room, tested = VALID_SHARE * (sizes.total() - total), set(test)
        for group in (own for own in groups if own not in tested):
            sides["valid" if sizes[group] <= room else "train"].append(group)
            room -= sizes[group] * (sizes[group] <= room)
        folds.append(sides)
    return folds
