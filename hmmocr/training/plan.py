"""How large a network to train, for how long, and at what rate."""

from typing import NamedTuple

import numpy as np

from hmmocr.image.normalization import FRAME_COLUMNS
from hmmocr.nn.geometry import LayerShape, line_reader, perceptron
from hmmocr.settings import Settings
from hmmocr.training.tape import WINDOW_COLUMNS

NETWORKS = {
    "small": line_reader((16, 32, 32, 48), 128, (1, 2, 3, 4)),
    "medium": line_reader((16, 32, 48, 64), 160, (1, 2, 3, 4, 1)),
    "large": line_reader((24, 48, 64, 80), 224, (1, 2, 3, 4, 2, 1)),
    "mlp": perceptron(11, (256, 256)),
}
LEAST_FRAMES = {"small": 0, "medium": 600_000, "large": 3_000_000}  # of data; a line has about 220
N_SHARDS = {"small": 2, "medium": 4, "large": 8, "mlp": 2}
SHARD_WINDOWS = 6
GPU_WINDOWS, GPU_LEAST_STEPS = 96, 1000  # a GPU takes a larger step in about the same time
LINE_PASSES, ITEM_PASSES, MAX_PASSES = 100, 200, 300  # the first two for 70,000 frames
FINE_SHARE, MAX_FINE_PASSES = 0.35, 50  # of those, from a trained network
SPLICED_PASSES, SPLICED_SHARE = (25, 100), 0.6  # from none to the full share, as the lines are seen more often
WARM_UP = 0.04
FRAMES_PER_CORE_SECOND = 800  # the data that a second of one core can train a network on, all passes included


class Plan(NamedTuple):
    network: str
    n_shards: int
    shard_windows: int
    n_steps: int
    spliced_share: float
    """Of the real text."""

    @property
    def layers(self) -> tuple[LayerShape, ...]:
        return NETWORKS[self.network]

    @property
    def step_frames(self) -> int:
        return self.n_shards * self.shard_windows * WINDOW_COLUMNS // FRAME_COLUMNS


def make_plan(
    n_frames: int,
    settings: Settings,
    *,
    network: str,
    device: str = "cpu",
    core_seconds: float | None = None,
    effort: float = 1.0,
    has_start: bool = False,
) -> Plan:
    """More data gets a larger network and more steps, but fewer passes. Little time counts as little data."""
    usable = n_frames if core_seconds is None else min(n_frames, core_seconds * FRAMES_PER_CORE_SECOND)
    size = "mlp" if settings.emissions == "mlp" else network
    if size == "auto":
        size = _size_for(usable)
    usual = ITEM_PASSES if settings.task == "classification" else LINE_PASSES
    passes = settings.passes or min(MAX_PASSES, max(12, usual * (n_frames / 70_000) ** -0.57))
    spliced_share = float(np.interp(passes, SPLICED_PASSES, [0, SPLICED_SHARE]))
    if has_start and not settings.passes:
        passes = min(MAX_FINE_PASSES, FINE_SHARE * passes)
    passes *= effort
    plan = Plan(size, N_SHARDS[_size_for(n_frames) if has_start else size], SHARD_WINDOWS, 0, spliced_share)
    if device != "cpu":
        n_windows = plan.n_shards * SHARD_WINDOWS
        factor = np.clip(passes * n_frames // (plan.step_frames * GPU_LEAST_STEPS), 1, max(1, GPU_WINDOWS // n_windows))
        plan = plan._replace(n_shards=1, shard_windows=int(factor) * n_windows)
    return plan._replace(n_steps=max(20, round(passes * n_frames / plan.step_frames)))


def _size_for(n_frames: float) -> str:
    return [name for name, least in LEAST_FRAMES.items() if n_frames >= least or not least][-1]


def rate_factor(done: float) -> float:
    """One cycle: up in a straight line, then down to nothing."""
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
