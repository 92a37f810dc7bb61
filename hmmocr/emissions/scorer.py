"""What the search asks of every kind of emission model."""

from collections.abc import Callable, Sequence

import numpy as np

from hmmocr.errors import UsageError

Scorer = Callable[[Sequence[np.ndarray]], list[np.ndarray]]
"""From lines of uint8 ink to float32 [frame, state] log likelihoods, up to a constant for each frame."""


def needs_cpu(device: str) -> None:
    if device != "cpu":
        raise UsageError(f"Handcrafted features are computed only on the device cpu, not on {device}.")
