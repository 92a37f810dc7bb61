"""Handwriting recognition with hidden Markov models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hmmocr.alignment.export import sure_parts
    from hmmocr.alignment.task import align, align_lazily
    from hmmocr.checking.task import check
    from hmmocr.conversion.task import convert, segment, segment_lazily
    from hmmocr.document import Alternative, Glyph, Line, Page, Region, Word
    from hmmocr.errors import HmmocrError, InputError, UsageError
    from hmmocr.evaluation.task import evaluate
    from hmmocr.formats.inputs import read
    from hmmocr.formats.outputs import write
    from hmmocr.model import Model, info, load
    from hmmocr.recognition import recognize, recognize_lazily
    from hmmocr.training.lm_task import estimate_lm
    from hmmocr.training.task import train

__version__ = "0.2.0"

# Imported on first use, so that `hmmocr --help` waits for neither NumPy nor Numba.
_HOMES = {
    "alignment.export": ("sure_parts",),
    "alignment.task": ("align", "align_lazily"),
    "checking.task": ("check",),
    "conversion.task": ("convert", "segment", "segment_lazily"),
    "document": ("Alternative", "Glyph", "Line", "Page", "Region", "Word"),
    "errors": ("HmmocrError", "InputError", "UsageError"),
    "evaluation.task": ("evaluate",),
    "formats.inputs": ("read",),
    "formats.outputs": ("write",),
    "model": ("Model", "info", "load"),
    "recognition": ("recognize", "recognize_lazily"),
    "training.lm_task": ("estimate_lm",),
    "training.task": ("train",),
}
__all__ = [
    "Alternative",
    "Glyph",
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
    "convert",
    "estimate_lm",
    "evaluate",
    "info",
    "load",
    "read",
    "recognize",
    "recognize_lazily",
    "segment",
    "segment_lazily",
    "sure_parts",
    "train",
    "write",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"hmmocr.{module}"), name)
    raise AttributeError(f"module 'hmmocr' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
