"""How every Numba kernel is compiled.

A kernel calls only kernels of its own file, because Numba's cache does not notice edits to other files.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # no folder is writable: compile afresh in each process
            compiled.enable_caching()
        return compiled

    return decorate


kernel = _compiler()
inlined = _compiler(inline="always")
lean_kernel = _compiler(_nrt=False)
"""Counts no references, which inlined steps on tuples of arrays would do in their loops. It cannot allocate."""
finite_kernel = _compiler(fastmath=True)
"""May reorder arithmetic so that loops vectorise. It must never meet an infinity or a NaN."""
