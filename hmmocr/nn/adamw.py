"""The rates of AdamW (Loshchilov and Hutter 2019). `Steps.adamw` applies them."""

import numpy as np

from hmmocr.nn.steps import AdamRates

BETA1, BETA2, EPSILON = 0.9, 0.99, 1e-8


def adamw_rates(*, step: int, rate: float, decay: float, gradient_scale: float = 1.0) -> np.ndarray:
    """`step` counts from 1."""
    correction = (1 - BETA2**step) ** 0.5
    step_size = rate * correction / (1 - BETA1**step)
    rates = AdamRates(gradient_scale, BETA1, BETA2, step_size, EPSILON * correction, 1 - rate * decay)
    return np.array(rates, np.float32)
