"""Hybrid emissions: a network's state posteriors, divided by the states' priors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hmmocr.emissions.scorer import Scorer, needs_cpu
from hmmocr.features.extraction import FEATURE_SETS
from hmmocr.image.normalization import FRAME_COLUMNS
from hmmocr.nn.devices import open_device
from hmmocr.nn.network import Network, Runner


@dataclass(frozen=True, eq=False)
class CnnEmissions:
    network: Network
    log_prior: np.ndarray
    """For each state, with its exponent applied."""
    features: str = ""
    """The feature set that an MLP reads. A CNN reads the ink."""

    def scorer(self, device: str) -> Scorer:
        # The softmax's denominator is the same for all states of a frame, so the logits will do.
        head = self.network.head
        divided = self.network._replace(head=head and head._replace(bias=head.bias - self.log_prior))
        if not self.features:
            return Runner(divided, open_device(device))
        needs_cpu(device)
        run, describe = Runner(divided, open_device(device)), FEATURE_SETS[self.features].describe
        return lambda inks: run([describe(ink, FRAME_COLUMNS).T for ink in inks])

    def summary(self) -> dict[str, Any]:
        return self.network.summary()
