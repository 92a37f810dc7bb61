"""What the network asks of a device: its memory-bound steps, each fused into one pass, and matrix products."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from hmmocr.nn.geometry import Window

Array = Any  # of NumPy or of CuPy


class AdamRates(NamedTuple):
    """The numbers of one AdamW step, with the bias corrections worked in. Kernels take them as one array."""

    gradient_scale: float
    beta1: float
    beta2: float
    step_size: float
    epsilon: float
    shrink: float


class Steps(ABC):
    """Results go to arrays that the caller owns. `z` is a convolution's output, with channels last."""

    def __init__(self, xp: ModuleType) -> None:
        self.xp = xp

    def to_host(self, array: Array) -> Array:
        return array

    def repeated(self, function: Callable[..., Array]) -> Callable[..., Array]:
        """Prepare a function for many calls with host arrays of fixed shapes, or tuples of them.

        It receives them on the device, and must take from them all that differs from call to call.
        """
        return function

    def matmul(self, a: Array, b: Array, out: Array) -> None:
        self.xp.matmul(a, b, out=out)

    def section(self, values: Array, start: Array, size: int) -> Array:
        return values[start : start + size]

    @abstractmethod
    def unfold(self, x: Array, window: Window, patches: Array) -> None:
        """Copy out the patch of `x` that each output sees."""

    @abstractmethod
    def fold(self, patches: Array, window: Window, x: Array) -> None:
        """The transpose of `unfold`: add each patch back onto `x`."""

    @abstractmethod
    def moments(self, z: Array) -> tuple[Array, Array]:
        """Each channel's mean and variance."""

    @abstractmethod
    def activate(self, z: Array, scale: Array, shift: Array, keep: Array, residual: Array, out: Array) -> None:
        """`relu(z scale + shift) keep + residual`. `keep` and `residual` may be None, and `out` may be `z`."""

    @abstractmethod
    def deactivate(
        self, d_out: Array, z: Array, scale: Array, shift: Array, keep: Array, d_normed: Array
    ) -> tuple[Array, Array]:
        """The gradient before ReLU and dropout. Returns each channel's sums of it, and of it times `z`."""

    @abstractmethod
    def mix(self, d: Array, z: Array, d_factor: Array, z_factor: Array, constant: Array) -> None:
        """`d = d d_factor + z z_factor + constant`, with factors for each channel."""

    @abstractmethod
    def adamw(self, weights: Array, gradient: Array, mean: Array, square: Array, rates: Array) -> None:
        """Update the weights and the gradient's two running moments in place."""
