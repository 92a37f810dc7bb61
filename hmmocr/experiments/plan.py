"""What an experiment's TOML file asks for."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any

from hmmocr.errors import UsageError
from hmmocr.settings import Settings, check_names, read_toml

TOP_KEYS = "data", "folds", "splits", "seeds", "settings", "grid", "systems", "evaluation"
SPLIT_KEYS = "train", "valid", "test"
EVALUATION_KEYS = "ignore_case", "ignore_punctuation", "unicode"
FILE_KEYS = "from", "lm_text", "lm", "lexicon", "hypotheses", "posteriors"
SYSTEM_KEYS = "name", "combine", "retune", "time_limit", "kind", "skip_bad", *FILE_KEYS
SETTINGS = [own.name for own in fields(Settings) if own.name != "seed"]
MAX_RUNS = 10_000
BUILT_IN_STARTS = "scratch", "shipped"


@dataclass(frozen=True)
class Plan:
    data: list[Path]
    n_folds: int
    splits: list[dict[str, list[Path]]]
    """In place of `data`."""
    seeds: list[int]
    systems: dict[str, dict[str, Any]]
    """The options of each, by name. Files are lists of paths."""
    evaluation: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Plan":
        given = _table(read_toml(path), TOP_KEYS, str(path))
        splits = [_table(own, SPLIT_KEYS, f"{path}, [[splits]]") for own in _listed(given.get("splits", []))]
        if bool(splits) == ("data" in given) or any({"train", "test"} - own.keys() for own in splits):
            raise UsageError(f"{path} needs either data, to cut into folds, or [[splits]] with train and test.")
        n_folds, seeds = given.get("folds", 4), _listed(given.get("seeds", 0))
        if not (isinstance(n_folds, int) and n_folds >= 2 and seeds):
            raise UsageError(f"{path}: folds must be a whole number of at least 2, and seeds must not be empty.")
        systems: dict[str, dict[str, Any]] = {}
        for name, options in _systems(given, path):
            others = [*_listed(options.get("combine", [])), *_listed(options.get("retune", []))]
            if name in systems or any(own not in systems for own in others):
                raise UsageError(f'{path}: "{name}" is named twice, or uses a system that does not come before it.')
            if len(systems) * len(seeds) * (len(splits) or n_folds) >= MAX_RUNS:
                raise UsageError(f"{path} asks for over {MAX_RUNS} runs.")
            for seed in seeds:
                Settings(seed=seed, **{key: own for key, own in options.items() if key in SETTINGS})
            systems[name] = options | {
                key: _paths(own, path)
                for key, own in options.items()
                if key in FILE_KEYS and own not in BUILT_IN_STARTS
            }
        splits = [{key: _paths(own, path) for key, own in split.items()} for split in splits]
        evaluation = _table(given.get("evaluation", {}), EVALUATION_KEYS, f"{path}, [evaluation]")
        return cls(_paths(given.get("data", []), path), n_folds, splits, seeds, systems, evaluation)


def _systems(given: dict[str, Any], path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each point of the grid, and then those that are listed."""
    keys = *SYSTEM_KEYS, *SETTINGS
    shared, grid = (_table(given.get(own, {}), keys, f"{path}, [{own}]") for own in ("settings", "grid"))
    listed = [_table(own, keys, f"{path}, [[systems]]") for own in _listed(given.get("systems", []))]
    points = (dict(zip(grid, own, strict=True)) for own in product(*map(_listed, grid.values())))
    for part in (points if grid or not listed else ()), listed:
        for own in part:
            name = str(own.pop("name", "") or ", ".join(f"{key} {value}" for key, value in own.items()) or "defaults")
            is_trained = own.keys().isdisjoint(("combine", "retune", "hypotheses", "posteriors"))
            yield name, (shared if is_trained else {}) | own


def _table(table: Any, keys: tuple[str, ...], where: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise UsageError(f"{where} must be a table of keys and values.")
    named = {key.replace("-", "_"): own for key, own in table.items()}
    check_names(named, keys, f"{where}: ")
    return named


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _paths(value: Any, toml: Path) -> list[Path]:
    paths = [toml.parent / str(own) for own in _listed(value)]
    if missing := [own for own in paths if not own.exists()]:
        raise UsageError(f"{toml}: {missing[0]} does not exist. Paths are relative to this file.")
    return paths
