"""How every CUDA kernel is compiled and launched. Its source lies in a .cu file beside the module that uses it."""

from functools import cache
from importlib.resources import files
from types import ModuleType
from typing import Any

import numpy as np

BLOCK_THREADS = 256
PRELUDE = """
#define KERNEL extern "C" __global__ void
#define FOR_EACH(index, count) \\
    for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < (count); index += gridDim.x * blockDim.x)
"""


def cuda_source(path: str) -> str:
    return PRELUDE + files("hmmocr").joinpath(path).read_text(encoding="utf-8")


def launch(xp: ModuleType, path: str, name: str, n_threads: int, *arguments: Any, block: int = BLOCK_THREADS) -> None:
    """Arrays must be contiguous. Python integers are passed as int, and None as a null pointer."""
    typed = (np.intp(0) if own is None else np.int32(own) if isinstance(own, int) else own for own in arguments)
    _kernel(xp, path, name)((-(-n_threads // block),), (block,), tuple(typed))


@cache
def _kernel(xp: ModuleType, path: str, name: str) -> Any:
    return xp.RawKernel(cuda_source(path), name)
