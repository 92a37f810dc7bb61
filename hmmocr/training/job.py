"""What every stage of training works with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hmmocr.hmm.topology import Topology
from hmmocr.image.width import WidthModel
from hmmocr.model import Emissions
from hmmocr.parallel import Workers
from hmmocr.settings import Settings
from hmmocr.training.corpus import LeftOut, Sample
from hmmocr.training.start import Start


class OpticalModel(NamedTuple):
    topology: Topology
    emissions: Emissions


Report = Callable[[str, float, Callable[[], OpticalModel]], None]
"""Receives the name of a stage, its loss a frame, and a way to get the model as it stands."""


@dataclass(frozen=True)
class Job:
    samples: Sequence[Sample]
    widths: WidthModel
    space_unit: int | None
    settings: Settings
    workers: Workers
    left_out: LeftOut
    report: Report = lambda stage, loss, model: None
    device: str = "cpu"
    deadline: float | None = None
    """When the network must be done, by `time.monotonic`."""
    checkpoint: Path | None = None
    start: Start | None = None
    effort: float = 1.0
    """The share of the usual passes."""
