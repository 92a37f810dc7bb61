"""Hybrid emissions: a network's state posteriors, divided by the states' priors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hmmocr.emissions.scorer import Scorer
from hmmocr.nn.devices import open_device
from hmmocr.nn.network import Network, Runner


@dataclass(frozen=True, eq=False)
class CnnEmissions:
    network: Network
    log_prior: np.ndarray
    """For each state, with its exponent applied."""

    def scorer(self, device: str) -> Scorer:
        # The softmax's denominator is the same for all states of a frame, so the logits will do.
        head = self.network.head
        divided = self.network._replace(head=head and head._replace(bias=head.bias - self.log_prior))
        return Runner(divided, open_device(device))

    def summary(self) -> dict[str, Any]:
        return self.network.summary()
