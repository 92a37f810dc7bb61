"""Intervals and paired tests for rates, by a bootstrap over groups.

Each resample is divided by its own standard error (the symmetric bootstrap-t of Hall 1988). Plain percentiles
give intervals that are too narrow for the handful of pages or writers that a test set has.
"""

from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
LEVEL = 0.95
BLOCK = 1 << 20  # resamples × groups at a time


class Estimate(NamedTuple):
    """In percent."""

    value: float
    low: float
    high: float
    p: float
    """Of so large a value, if the truth were 0."""


def estimate(rate: np.ndarray, minus: np.ndarray | None = None, *, seed: int = 0) -> Estimate:
    """Of a rate, or of the difference of two. Each is [groups, 2]: the errors, and what they are counted against."""
    rates, n_groups = [rate] if minus is None else [rate, minus], len(rate)

    def value_and_error(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, pull = np.zeros(len(weights)), np.zeros(weights.shape)
        for sign, own in zip((100, -100), rates, strict=False):
            errors, sizes = (weights @ own).T
            ratio = errors / sizes.clip(1)
            value += sign * ratio
            pull += sign * (own[:, 0] - ratio[:, None] * own[:, 1]) / sizes.clip(1)[:, None]
        return value, np.sqrt((weights * pull**2).sum(1))

    (value,), (error,) = value_and_error(np.ones((1, n_groups)))
    if error < 1e-9:  # one group, or all alike
        return Estimate(float(value), float(value), float(value), float(n_groups < 2 or abs(value) < 1e-9))
    rng, block, sizes = np.random.default_rng(seed), max(1, min(RESAMPLES, BLOCK // n_groups)), []
    for _ in range(0, RESAMPLES, block):
        values, errors = value_and_error(
            rng.multinomial(n_groups, np.full(n_groups, 1 / n_groups), block).astype(float)
        )
        sizes.append(np.abs(values - value) / errors.clip(error / 3))  # a resample of few groups may be one group
    size = np.concatenate(sizes)
    reach, p = error * np.quantile(size, LEVEL), (1 + (size >= abs(value) / error).sum()) / (1 + len(size))
    low = value - reach if minus is not None else max(0, value - reach)
    return Estimate(float(value), float(low), float(value + reach), float(p))
