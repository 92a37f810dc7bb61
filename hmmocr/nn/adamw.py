"""AdamW (Loshchilov and Hutter 2019) on a flat array of parameters."""

from typing import NamedTuple

from hmmocr.nn.array_steps import AdamRates, Array, ArraySteps

BETA1, BETA2, EPSILON = 0.9, 0.99, 1e-8


class Moments(NamedTuple):
    mean: Array
    square: Array


def adamw_step(
    steps: ArraySteps,
    parameters: Array,
    gradient: Array,
    moments: Moments,
    *,
    step: int,
    rate: float,
    decay: float,
    gradient_scale: float = 1.0,
) -> None:
    """Update `parameters` and `moments` in place. `step` counts from 1."""
    correction = (1 - BETA2**step) ** 0.5
    step_size = rate * correction / (1 - BETA1**step)
    rates = AdamRates(gradient_scale, BETA1, BETA2, step_size, EPSILON * correction, 1 - rate * decay)
    steps.adamw(parameters, gradient, moments.mean, moments.square, rates)
