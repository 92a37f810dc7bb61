"""What the search asks of every kind of emission model."""

from collections.abc import Callable, Sequence

import numpy as np

Scorer = Callable[[Sequence[np.ndarray]], list[np.ndarray]]
"""From lines of uint8 ink to float32 [frame, state] log likelihoods, up to a constant for each frame."""
