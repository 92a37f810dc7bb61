"""One system on one fold with one seed. What it makes is kept under a digest of all that it depends on."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hmmocr import __version__
from hmmocr.document import Page
from hmmocr.errors import UsageError, stop
from hmmocr.evaluation.hypotheses import readings_for
from hmmocr.evaluation.leaks import leaks
from hmmocr.evaluation.pairing import Pair
from hmmocr.evaluation.task import paired
from hmmocr.experiments.plan import SETTINGS
from hmmocr.experiments.splits import Split
from hmmocr.files import READ_ERRORS, open_text, replacing
from hmmocr.formats.folders import content_digest
from hmmocr.formats.outputs import write
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.progress import Progress
from hmmocr.reading_options import reading_model
from hmmocr.recognition import recognize
from hmmocr.training.task import train

TRAINING_KEYS = "lm_text", "lm", "time_limit", "kind", "skip_bad", *SETTINGS


class Run(NamedTuple):
    pairs: list[Pair]
    facts: dict[str, Any]


@dataclass
class Runner:
    """For the systems of one fold and seed, in their order."""

    folder: Path
    split: Split
    fold: int
    seed: int
    device: str
    jobs: int | None
    done: dict[str, tuple[Path, dict[str, Any]]] = field(default_factory=dict)

    def run(self, name: str, options: dict[str, Any], progress: Progress) -> Run:
        options = options | {
            key: [self._for_fold(name, own)] for key, own in options.items() if key in ("hypotheses", "posteriors")
        }
        members = [self._member(name, own) for own in options.get("combine") or filter(None, [options.get("retune")])]
        depends_on = __version__, self.seed, self.device, self._data_digests
        described = {
            key: list(map(_file_stamp, own)) if _are_files(own) else own
            for key, own in sorted(options.items())
            if key not in ("combine", "retune")
        }
        place = self.folder / _digest([*depends_on, described, "combine" in options, [own.name for own, _ in members]])
        if not (place / "run.json").exists():
            facts = self._make(place, options, members, progress)
            with replacing(place / "run.json") as file:
                json.dump({"system": name, "fold": self.fold + 1, "seed": self.seed, **facts}, file, indent=1)
        with open_text(place / "run.json") as file:
            self.done[name] = place, json.load(file)
        readings = options.get("hypotheses", [place / "readings.tsv"])[0]
        return Run(paired(self.split.test, readings_for(self.split.test, readings, stop)), self.done[name][1])

    @cached_property
    def _data_digests(self) -> list[str]:
        return [_digest(map(_stamp, own or ())) for own in self.split]

    def _make(
        self, place: Path, options: dict[str, Any], members: list[tuple[Path, dict[str, Any]]], progress: Progress
    ) -> dict[str, Any]:
        if "hypotheses" in options:
            return {"pretraining": "unknown", "lm": "unknown", "outside": [], "models": [], "warnings": []}
        started, split = time.process_time(), self.split
        readers: list[dict[str, Any]] = [own for _, facts in members for own in facts["models"]]
        keywords = {key: own for key, own in options.items() if key in TRAINING_KEYS}
        shared: dict[str, Any] = {"valid": split.valid, "device": self.device, "jobs": self.jobs, "progress": progress}
        facts: dict[str, Any] = {
            key: " + ".join(dict.fromkeys(own[key] for _, own in members)) for key in ("pretraining", "lm")
        }
        facts["outside"] = [name for _, own in members for name in own["outside"]]
        facts["outside"] += [own.name for key in ("lm_text", "lm") for own in options.get(key, ())]
        if "posteriors" in options:
            weights = {key: options.get(key) for key in ("lm_weight", "insertion_bonus")}
            readers = [
                {
                    "file": self._stored(options["posteriors"][0]),
                    "lm": list(map(self._stored, options.get("lm", ()))),
                    **weights,
                }
            ]
            facts |= {"pretraining": "unknown", "lm": _names(options.get("lm")) or "none"}
        elif "retune" in options:
            train((), place / "model.hmmocr", start=self.folder / readers[0]["file"], **shared, **keywords)
        elif "combine" not in options:
            start = options.get("from", "scratch")
            facts["pretraining"] = (
                {"scratch": "none", "shipped": "shipped"}[start] if isinstance(start, str) else _names(start)
            )
            start = None if start == "shipped" else start if start == "scratch" else start[0]
            train(split.train, place / "model.hmmocr", start=start, seed=self.seed, **shared, **keywords)
        seconds = time.process_time() - started + sum(own["training_s"] or 0 for _, own in members)
        if (place / "model.hmmocr").exists():
            readers = [{"file": self._stored(place / "model.hmmocr")}]
            facts["lm"] = _lm_of(load(place / "model.hmmocr"), facts)
        if "lexicon" in options:
            readers = [own | {"lexicon": self._stored(options["lexicon"][0])} for own in readers]
            facts["lm"] += f", closed to {_names(options['lexicon'])}"
        models, reading = self._opened(readers)
        reading |= {"kind": options.get("kind", "auto"), "device": self.device, "jobs": self.jobs}
        write(recognize(split.test, models, **reading), place / "readings.tsv")
        return facts | {
            "training_s": None if "posteriors" in options else seconds,
            "models": readers,
            "warnings": [warning for own in models for warning in leaks(own, split.test)],
        }

    def _stored(self, path: Path) -> str:
        return os.path.relpath(path.resolve(), self.folder.resolve())

    def _opened(self, readers: list[dict[str, Any]]) -> tuple[list[Model], dict[str, Any]]:
        """Each with the LM, the lexicon and the weights of its own system. Only a lone one can be rescored."""
        models, folder = [], self.folder.resolve()
        for own in readers:
            lms, lexicon = [(folder / name).resolve() for name in own.get("lm", ())], own.get("lexicon")
            weights: dict[str, Any] = {key: own.get(key) for key in ("lm_weight", "insertion_bonus")}
            given = load((folder / own["file"]).resolve())
            model, rescorer = reading_model(given, lm=lms, lexicon=lexicon and (folder / lexicon).resolve(), **weights)
            if rescorer and readers[1:]:
                raise UsageError(f"{lms[0]} is a KenLM binary model, which cannot vote. Use its ARPA.")
            models.append(model)
        return models, {"lm": lms} if rescorer else {}

    def _member(self, name: str, member: str) -> tuple[Path, dict[str, Any]]:
        if not self.done[member][1]["models"]:
            raise UsageError(f'"{name}" cannot use "{member}", which has readings and no model.')
        return self.done[member]

    def _for_fold(self, name: str, files: list[Path]) -> Path:
        if len(files) <= self.fold:
            raise UsageError(f'"{name}" needs a file for each fold, and has {len(files)}.')
        return files[self.fold]


def _lm_of(model: Model, facts: dict[str, Any]) -> str:
    if model.classifies:
        return "the training labels"
    if model.lm.order < 2 and not model.uses_words:
        return "none"
    kinds = f"characters {model.lm.order}" + (
        f", words {model.words.order}" if model.words and model.uses_words else ""
    )
    texts = "training text", "the start's" * (facts["pretraining"] != "none"), *dict.fromkeys(facts["outside"])
    return f"{kinds} ({', '.join(filter(None, texts))})"


def _names(files: list[Path] | None) -> str:
    return ", ".join(own.name for own in files or ())


def _are_files(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(own, Path) for own in value)


def _file_stamp(path: Path) -> list[tuple[str, int, int]]:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [(own.name, (state := own.stat()).st_size, state.st_mtime_ns) for own in files]


def _stamp(page: Page) -> object:
    content = None
    with suppress(*READ_ERRORS, KeyError):  # reading will say what is wrong
        content = page.file and content_digest(page.file)
    return page.stem, content, [(line.text, line.polygon, line.baseline) for line in page.lines]


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:12]
