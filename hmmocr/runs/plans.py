"""What `recognize`, `align` and `segment` each do to pages on their way to a file."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hmmocr.conversion.line_sets import LINE_SETS
from hmmocr.conversion.task import segment_lazily
from hmmocr.document import Page
from hmmocr.errors import UsageError
from hmmocr.files import PathLike, paths_of
from hmmocr.formats.folders import content_digest
from hmmocr.formats.inputs import kinds_of
from hmmocr.formats.outputs import choose_format
from hmmocr.progress import Progress

if TYPE_CHECKING:
    from hmmocr.model import Model

NEUTRAL = "data", "device", "jobs", "scheduler", "on_error", "progress"  # options that change no result


class Plan(NamedTuple):
    form: str
    results: Callable[..., Iterator[Page]]
    """Of pages, with the keyword `on_error`."""
    options: dict[str, Any]
    """All that decide the results, but for the models."""
    models: list["Model"]
    files: list[PathLike]
    """That it reads besides pages and models."""
    is_joint: bool = False
    """Whether each page's result depends on all the others."""

    def recipe(self) -> str:
        named = {name: own or None if isinstance(own, list | tuple) else own for name, own in self.options.items()}
        named["regions"] = sorted(kinds_of(named["regions"]))
        facts = (
            self.form,
            sorted(named.items()),
            [own.fingerprint for own in self.models],
            list(map(_digest, self.files)),
        )
        return hashlib.sha256(ascii(facts).encode()).hexdigest()


def recognizing(
    out: PathLike | None, format: str | None, progress: Progress, model: Any = None, **options: Any
) -> Plan:
    from hmmocr.loading import load_all  # segmenting need not wait for the search
    from hmmocr.recognition import recognize_lazily

    form = choose_format(out, format, "text" if options.get("n_best") is None else "tsv")
    if options.get("n_best") is not None and form not in ("tsv", "jsonl"):
        raise UsageError("--n-best needs the format tsv or jsonl.")
    options, models = options | {"lattices": form == "slf", "lm": paths_of(options.get("lm"))}, load_all(model)
    if is_listed := not isinstance(lexicon := options.get("lexicon"), str | os.PathLike | None):
        options["lexicon"] = list(lexicon)
    deciding = _deciding(recognize_lazily, options, "lm", *["lexicon"] * (not is_listed))
    files = [*options["lm"], *paths_of(None if is_listed else lexicon)]
    return Plan(form, partial(recognize_lazily, model=models, **options), deciding, models, files)


def aligning(
    out: PathLike | None,
    format: str | None,
    progress: Progress,
    model: Any = None,
    min_confidence: float | None = None,
    unit: str = "lines",
    spelling: str = "page",
    **options: Any,
) -> Plan:
    """A line set is for training, and so has only what is sure."""
    from hmmocr.alignment.export import MIN_CONFIDENCE, sure_parts
    from hmmocr.alignment.task import align_lazily
    from hmmocr.loading import load

    least = MIN_CONFIDENCE * (format in LINE_SETS) if min_confidence is None else min_confidence
    kept: dict[str, Any] = {"min_confidence": least, "unit": unit, "spelling": spelling}
    sure_parts((), **kept)  # checks them before the long work
    form, loaded = format if format in LINE_SETS else choose_format(out, format, "tsv"), load(model)

    def results(pages: Iterable[Page], **handlers: Any) -> Iterator[Page]:
        yield from sure_parts(align_lazily(pages, loaded, progress=progress, **options, **handlers), **kept)

    texts = paths_of(options.get("text"))
    return Plan(str(form), results, _deciding(align_lazily, options, "text") | kept, [loaded], texts, bool(texts))


def segmenting(out: PathLike | None, format: str | None, progress: Progress, **options: Any) -> Plan:
    deciding = _deciding(segment_lazily, options) | {"overlay": str(options.get("overlay"))}
    return Plan(choose_format(out, format, "xml"), partial(segment_lazily, **options), deciding, [], [])


def _deciding(function: Callable[..., Any], options: dict[str, Any], *files: str) -> dict[str, Any]:
    """With the defaults, so that it is the same however they were given."""
    (arguments := signature(function).bind_partial(**options)).apply_defaults()
    return {name: own for name, own in arguments.arguments.items() if name not in (*NEUTRAL, "model", *files)}


def _digest(path: PathLike) -> object:
    """What cannot be read twice, such as a pipe, is taken to have changed."""
    if Path(path).is_dir():
        return [(own.name, _digest(own)) for own in sorted(Path(path).glob("[!.]*")) if own.is_file()]
    if not (Path(path).is_file() and os.access(path, os.R_OK)):
        return os.urandom(8)
    return content_digest(Path(path))
