"""GMM emissions on projected window features, or on a network's features (tandem)."""

from dataclasses import dataclass
from typing import Any

from hmmocr.emissions.mixtures import Mixtures
from hmmocr.emissions.scorer import Scorer, needs_cpu
from hmmocr.features.extraction import extract
from hmmocr.features.projection import Projection
from hmmocr.nn.devices import open_device
from hmmocr.nn.network import Network, Runner


@dataclass(frozen=True, eq=False)
class GmmEmissions:
    features: str | Network
    """The name of a feature set, or a network with no head."""
    projection: Projection
    mixtures: Mixtures
    frames: str = "window"

    def scorer(self, device: str) -> Scorer:
        describe = feature_extractor(self.features, device, self.frames)
        return lambda inks: [self.mixtures.scores(self.projection.apply(own)) for own in describe(inks)]

    def summary(self) -> dict[str, Any]:
        n_gaussians, n_dimensions = self.mixtures.gaussians.means.shape
        source = {"features": self.features} if isinstance(self.features, str) else self.features.summary()
        return {**source, "dimensions": n_dimensions, "gaussians": n_gaussians}


def feature_extractor(features: str | Network, device: str, frames: str = "window") -> Scorer:
    """From lines of ink to their [frame, feature] matrices."""
    if not isinstance(features, str):
        return Runner(features, open_device(device))
    needs_cpu(device)
    return lambda inks: [extract(ink, features, frames) for ink in inks]
