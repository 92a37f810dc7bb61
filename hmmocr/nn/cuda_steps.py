"""The network's steps on a GPU."""

from collections.abc import Callable
from functools import partial
from types import ModuleType

import numpy as np

from hmmocr.cuda import launch
from hmmocr.nn.cuda_graph import Recorder
from hmmocr.nn.geometry import Window
from hmmocr.nn.steps import Array, Steps

LANE_VALUES, MOST_LANES = 8, 1024  # of one channel; more lanes would queue for its sum


class CudaSteps(Steps):
    def __init__(self, xp: ModuleType, cublas: ModuleType) -> None:
        super().__init__(xp)
        self.recorder, self.launch = Recorder(xp, cublas), partial(launch, xp, "nn/cuda_steps.cu")

    def to_host(self, array: Array) -> Array:
        # Page-locked memory is copied to several times as fast, and its pool spares the page faults.
        memory = self.xp.cuda.alloc_pinned_memory(array.nbytes)
        return array.get(out=np.frombuffer(memory, array.dtype, array.size).reshape(array.shape))

    def repeated(self, function: Callable[..., Array]) -> Callable[..., Array]:
        return self.recorder.replayed(function)

    def matmul(self, a: Array, b: Array, out: Array) -> None:
        (self.recorder.matmul if self.recorder.is_recording else super().matmul)(a, b, out)

    def section(self, values: Array, start: Array, size: int) -> Array:
        out = self.xp.empty(size, dtype="float32")
        self.launch("section", size, values, start, out, size)
        return out

    def unfold(self, x: Array, window: Window, patches: Array) -> None:
        self._move_patches(x, window, patches, back=False)

    def fold(self, patches: Array, window: Window, x: Array) -> None:
        self._move_patches(x, window, patches, back=True)

    def moments(self, z: Array) -> tuple[Array, Array]:
        mean, mean_square = self._channel_sums("moments", z, z)
        return mean, self.xp.maximum(mean_square - mean * mean, 0)

    def activate(self, z: Array, scale: Array, shift: Array, keep: Array, residual: Array, out: Array) -> None:
        self.launch("activate", z.size, z, scale, shift, keep, residual, out, z.size, z.shape[3])

    def deactivate(
        self, d_out: Array, z: Array, scale: Array, shift: Array, keep: Array, d_normed: Array
    ) -> tuple[Array, Array]:
        return self._channel_sums("deactivate", z, d_out, z, scale, shift, keep, d_normed)

    def mix(self, d: Array, z: Array, d_factor: Array, z_factor: Array, constant: Array) -> None:
        self.launch("mix", z.size, d, z, d_factor, z_factor, constant, z.size, z.shape[3])

    def adamw(self, weights: Array, gradient: Array, mean: Array, square: Array, rates: Array) -> None:
        self.launch("adamw", weights.size, weights, gradient, mean, square, rates, weights.size)

    def _move_patches(self, x: Array, window: Window, patches: Array, *, back: bool) -> None:
        width = 1 if x.shape[3] % 4 or x.data.ptr % 16 else 4
        size = (x if back else patches).size // width
        self.launch("move_patches", size, x, patches, back, width, size, *x.shape[1:3], x.shape[3] // width, *window)

    def _channel_sums(self, kernel: str, z: Array, *arrays: Array) -> tuple[Array, Array]:
        n_channels = z.shape[3]
        sums = self.xp.zeros((2, n_channels), dtype="float32")
        n_lanes = n_channels * min(MOST_LANES, z.size // n_channels // LANE_VALUES + 1)
        self.launch(kernel, n_lanes, *arrays, sums, z.size, n_channels, n_lanes)
        return sums[0], sums[1]
