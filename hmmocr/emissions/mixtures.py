"""Diagonal Gaussian mixtures, one for each HMM state, and their likelihoods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmmocr.kernels import finite_kernel

BLOCK_FRAMES = 96  # at a time, so that their densities stay in the CPU's cache
STACKED = 32  # Gaussians in one product, which BLAS then does without copying them
NEGLIGIBLE = np.float32(-16)  # exp() of less would change no sum


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def coefficients(self) -> np.ndarray:
        """[n_gaussians, 2 d + 1]. Their product with `[x, x², 1]` is each weighted log density."""
        means, variances = self.means.astype(np.float64), self.variances.astype(np.float64)
        constant = np.log(self.weights) - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(1)
        return np.column_stack([means / variances, -0.5 / variances, constant]).astype(np.float32)


def expand(frames: np.ndarray) -> np.ndarray:
    """`[x, x², 1]` for each frame."""
    return np.concatenate([frames, frames * frames, np.ones((len(frames), 1), np.float32)], axis=1)


@dataclass(frozen=True, eq=False)
class Mixtures:
    first_gaussian: np.ndarray
    """[n_states + 1]"""
    gaussians: Mixture
    """Those of all states, end to end."""

    @classmethod
    def join(cls, mixtures: Sequence[Mixture]) -> "Mixtures":
        first = np.cumsum([0, *(len(mixture.weights) for mixture in mixtures)]).astype(np.int32)
        return cls(first, Mixture(*(np.concatenate(p, dtype=np.float32) for p in zip(*mixtures, strict=True))))

    def of_state(self, state: int) -> Mixture:
        own = slice(*self.first_gaussian[state : state + 2])
        return Mixture(*(part[own] for part in self.gaussians))

    def scores(self, frames: np.ndarray, states: np.ndarray | None = None) -> np.ndarray:
        """Log likelihoods [n_frames, n_states] of float32 frames, for all states or only for `states`."""
        first, coefficients = self.first_gaussian, self._coefficients
        if len(self.gaussians.weights) == len(first) - 1:  # one Gaussian each, so nothing to add up
            return expand(frames) @ coefficients[slice(len(first) - 1) if states is None else states].T
        if states is not None:
            sizes = first[states + 1] - first[states]
            starts, first = first[states], np.concatenate([[0], np.cumsum(sizes)], dtype=np.int32)
            coefficients = coefficients[_filled_up(np.repeat(starts - first[:-1], sizes) + np.arange(first[-1]))]
        stacks, expanded = coefficients.reshape(-1, STACKED, coefficients.shape[1]), expand(frames)
        out = np.empty((len(frames), len(first) - 1), np.float32)
        for start in range(0, len(frames), BLOCK_FRAMES):
            block = np.ascontiguousarray(expanded[start : start + BLOCK_FRAMES].T)
            peaks, sums = np.empty((2, len(first) - 1, block.shape[1]), np.float32)
            _add_up((stacks @ block).reshape(len(coefficients), -1), first, peaks, sums)
            out[start : start + BLOCK_FRAMES] = np.add(np.log(sums, out=sums), peaks, out=sums).T
        return out

    @cached_property
    def _coefficients(self) -> np.ndarray:
        return self.gaussians.coefficients()[_filled_up(np.arange(len(self.gaussians.weights)))]


def _filled_up(gaussians: np.ndarray) -> np.ndarray:
    """To whole stacks."""
    return np.append(gaussians, np.zeros(-len(gaussians) % STACKED, int))


@finite_kernel
def _add_up(log_densities: np.ndarray, first: np.ndarray, peaks: np.ndarray, sums: np.ndarray) -> None:
    """For each state and frame: the highest log density, and the sum of the densities relative to it."""
    for state in range(len(peaks)):
        peak, total = peaks[state], sums[state]
        peak[:], total[:] = np.float32(-1e30), 0
        for gaussian in range(first[state], first[state + 1]):
            row = log_densities[gaussian]
            for frame in range(len(peak)):
                peak[frame] = max(peak[frame], row[frame])
        for gaussian in range(first[state], first[state + 1]):
            row = log_densities[gaussian]
            for frame in range(len(peak)):
                total[frame] += _exp(max(row[frame] - peak[frame], NEGLIGIBLE))


@finite_kernel
def _exp(x: np.float32) -> np.float32:
    """From `NEGLIGIBLE` to 0, as the sixteenth power of a series. Unlike the library's, it vectorises."""
    y, power = x * np.float32(1 / 16), np.float32(1 / 120)
    for factor in np.float32(1 / 24), np.float32(1 / 6), np.float32(1 / 2), np.float32(1), np.float32(1):
        power = power * y + factor
    for _ in range(4):
        power *= power
    return power
