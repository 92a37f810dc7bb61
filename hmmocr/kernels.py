"""How every Numba kernel is compiled."""

import atexit
import gc
import inspect
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from hmmocr.parallel import available_cores, start_module
from hmmocr.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

AHEAD = "hmmocr.compiling_ahead"


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        # Numba's cache notices edits only to a kernel's own file, so the name carries those to the others.
        function.__qualname__ += _digest_of_imported_kernels(function)
        compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        with suppress(RuntimeError):  # no folder is writable: compile afresh in each process
            compiled.enable_caching()
        # Or a kernel would compile it again for each constant that it passes.
        template = compiled.get_call_template
        compiled.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
        return compiled

    return decorate


def _digest_of_imported_kernels(function: Callable[..., Any]) -> str:
    kernels = (value.py_func for value in function.__globals__.values() if numba.extending.is_jitted(value))
    imported = [kernel for kernel in kernels if kernel.__module__ != function.__module__]
    marks = "".join(f"{kernel.__qualname__}{_digest_of_file(inspect.getfile(kernel))}" for kernel in imported)
    return marks and f"_{zlib.crc32(marks.encode()):x}"


@cache
def _digest_of_file(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


class _Compiling(event.Listener):
    """Says once that it happens, and spares it the garbage collector, which would take a tenth of its time."""

    has_spoken, outermost = False, None

    def on_start(self, started: Any) -> None:
        if self.outermost is None and started.data["dispatcher"].py_func.__module__.startswith("hmmocr."):
            self.outermost, self.was_collecting = started.data["dispatcher"], gc.isenabled()
            gc.disable()
            if not self.has_spoken:
                self.has_spoken = True
                log.info("Compiling kernels for this machine, which takes 10 to 30 seconds. Later runs start at once.")
                if self.outermost.stats.cache_path:
                    _compile_search_meanwhile()

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self.outermost:
            self.outermost = None
            if self.was_collecting:
                gc.enable()


def _compile_search_meanwhile() -> None:
    """It is half of what reading compiles, and is needed last. Another core puts it into the cache."""
    if "hmmocr.search.beam" in sys.modules and AHEAD not in sys.orig_argv and available_cores() > 1:
        with suppress(OSError):
            ahead = start_module(AHEAD)
            atexit.register(ahead.wait)
            atexit.register(ahead.kill)  # which runs first


event.register("numba:compile", _Compiling())

kernel = _compiler()
inlined = _compiler(forceinline=True, no_cpython_wrapper=True, _nrt=False)
"""A step that only kernels call, and that cannot allocate. LLVM inlines it, many times faster than Numba would."""
helper = _compiler(no_cpython_wrapper=True)
"""Only kernels call it, which spares compiling the way in from Python."""
lean_kernel = _compiler(_nrt=False)
"""Counts no references, which inlined steps on tuples of arrays would do in their loops. It cannot allocate."""
finite_kernel = _compiler(fastmath=True)
"""May reorder arithmetic so that loops vectorise. It must never meet an infinity or a NaN."""

widened = cast(Callable[[Any], int], numba.int64)
"""A kernel is compiled once for each type of its arguments, so narrow integers are passed through this."""
