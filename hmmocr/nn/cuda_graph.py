"""Recording a function's work as a CUDA graph, and replaying it.

A training step is some hundreds of kernels of a few microseconds each, and Python needs longer than that to
launch one. A replay launches them all at once.
"""

import weakref
from collections.abc import Callable, Iterator
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from hmmocr.nn.steps import Array

WORKSPACE_BYTES = 32 << 20
ONE, ZERO = np.ones(1, np.float32), np.zeros(1, np.float32)


class Recorder:
    def __init__(self, xp: ModuleType, cublas: ModuleType) -> None:
        self.xp, self.cublas, self.is_recording = xp, cublas, False
        self.stream = xp.cuda.Stream(non_blocking=True)

    def replayed(self, function: Callable[..., Array]) -> Callable[..., Array]:
        """As `Steps.repeated`. Each call returns the same array, before the GPU has filled it."""
        recording: _Recording | None = None

        def replay(*arguments: Any) -> Array:
            nonlocal recording
            recording = recording or _Recording(self, function, arguments)
            for on_device, on_host in zip(_arrays(recording.arguments), _arrays(arguments), strict=True):
                on_device.set(on_host)
            recording.graph.launch()
            return recording.result

        return replay

    def matmul(self, a: Array, b: Array, out: Array) -> None:
        """CuPy's own product cannot be recorded. cuBLAS counts by columns, so it is asked for the transpose."""
        (b_turned, b_stride), (a_turned, a_stride) = (
            (0, own.shape[1]) if own.flags.c_contiguous else (1, own.shape[0]) for own in (b, a)
        )
        n_rows, n_columns = out.shape
        self.cublas.sgemm(
            self.handle, b_turned, a_turned, n_columns, n_rows, a.shape[1], ONE.ctypes.data,
            b.data.ptr, b_stride, a.data.ptr, a_stride, ZERO.ctypes.data, out.data.ptr, n_columns,
        )  # fmt: skip

    @cached_property
    def handle(self) -> int:
        cublas, self.workspace = self.cublas, self.xp.empty(WORKSPACE_BYTES, dtype="uint8")
        handle = cublas.create()
        weakref.finalize(self, cublas.destroy, handle).atexit = False
        cublas.set_stream(handle, self.stream.ptr)
        cublas.set_workspace(handle, self.workspace.data.ptr, WORKSPACE_BYTES)
        cublas.set_math_mode(handle, cublas.Math.TF32_TENSOR_OP_MATH)  # precise enough for gradients
        return handle


class _Recording:
    def __init__(self, recorder: Recorder, function: Callable[..., Array], arguments: tuple[Any, ...]) -> None:
        xp, stream = recorder.xp, recorder.stream
        self.arguments, self.handle = _on_device(xp, arguments), recorder.handle
        self.pool = xp.cuda.MemoryPool()  # the graph goes on using its temporaries, so nothing else may get them
        with stream, xp.cuda.using_allocator(self.pool.malloc):
            stream.begin_capture()
            recorder.is_recording = True
            try:
                self.result = function(*self.arguments)
            finally:
                recorder.is_recording = False
                self.graph = stream.end_capture()


def _on_device(xp: ModuleType, nested: Any) -> Any:
    if not isinstance(nested, tuple):
        return xp.asarray(nested)
    return getattr(nested, "_make", tuple)(_on_device(xp, part) for part in nested)


def _arrays(nested: Any) -> Iterator[Array]:
    if isinstance(nested, tuple):
        for part in nested:
            yield from _arrays(part)
    else:
        yield nested
