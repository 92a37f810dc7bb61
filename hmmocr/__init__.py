"""Handwriting recognition with hidden Markov models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hmmocr.alignment.export import sure_parts
    from hmmocr.alignment.task import align, align_lazily
    from hmmocr.checking.task import check
    from hmmocr.conversion.task import convert, segment, segment_lazily
    from hmmocr.ctc_model import load_posteriors
    from hmmocr.description import info
    from hmmocr.document import Alternative, Glyph, Line, Page, Region, Word
    from hmmocr.errors import HmmocrError, InputError, UsageError
    from hmmocr.evaluation.keywords import evaluate_spotting
    from hmmocr.evaluation.report import write_comparison
    from hmmocr.evaluation.task import compare, evaluate
    from hmmocr.experiments.task import experiment
    from hmmocr.formats.inputs import read
    from hmmocr.formats.outputs import write
    from hmmocr.loading import load
    from hmmocr.model import Model
    from hmmocr.recognition import recognize, recognize_lazily
    from hmmocr.runs.sampling import sample
    from hmmocr.runs.task import run
    from hmmocr.spotting.export import export_index
    from hmmocr.spotting.hits import Hit, write_hits
    from hmmocr.spotting.indexing import index
    from hmmocr.spotting.merging import merge
    from hmmocr.spotting.task import spot
    from hmmocr.synthesis.task import synth
    from hmmocr.training.lm_task import estimate_lm
    from hmmocr.training.task import train

__version__ = "0.4.0"

# Imported on first use, so that `hmmocr --help` waits for neither NumPy nor Numba.
_HOMES = {
    "alignment.export": ("sure_parts",),
    "alignment.task": ("align", "align_lazily"),
    "checking.task": ("check",),
    "conversion.task": ("convert", "segment", "segment_lazily"),
    "ctc_model": ("load_posteriors",),
    "description": ("info",),
    "document": ("Alternative", "Glyph", "Line", "Page", "Region", "Word"),
    "errors": ("HmmocrError", "InputError", "UsageError"),
    "evaluation.keywords": ("evaluate_spotting",),
    "evaluation.report": ("write_comparison",),
    "evaluation.task": ("compare", "evaluate"),
    "experiments.task": ("experiment",),
    "formats.inputs": ("read",),
    "formats.outputs": ("write",),
    "loading": ("load",),
    "model": ("Model",),
    "recognition": ("recognize", "recognize_lazily"),
    "runs.sampling": ("sample",),
    "runs.task": ("run",),
    "spotting.export": ("export_index",),
    "spotting.merging": ("merge",),
    "spotting.hits": ("Hit", "write_hits"),
    "spotting.indexing": ("index",),
    "spotting.task": ("spot",),
    "synthesis.task": ("synth",),
    "training.lm_task": ("estimate_lm",),
    "training.task": ("train",),
}
__all__ = [
    "Alternative",
    "Glyph",
    "Hit",
    "HmmocrError",
    "InputError",
    "Line",
    "Model",
    "Page",
    "Region",
    "UsageError",
    "Word",
    "align",
    "align_lazily",
    "check",
    "compare",
    "convert",
    "estimate_lm",
    "evaluate",
    "evaluate_spotting",
    "experiment",
    "export_index",
    "index",
    "info",
    "load",
    "load_posteriors",
    "merge",
    "read",
    "recognize",
    "recognize_lazily",
    "run",
    "sample",
    "segment",
    "segment_lazily",
    "spot",
    "sure_parts",
    "synth",
    "train",
    "write",
    "write_comparison",
    "write_hits",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"hmmocr.{module}"), name)
    raise AttributeError(f"module 'hmmocr' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
