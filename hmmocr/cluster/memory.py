"""The allocator of a process that only works for us."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
THRESHOLDS = {M_TRIM_THRESHOLD: 64 << 20, M_MMAP_THRESHOLD: 32 << 20}  # the most that glibc picks itself


def keep_freed_memory() -> None:
    """glibc hands freed arrays back, at once under Dask, and faulting them in again costs up to a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        for setting, size in THRESHOLDS.items():
            ctypes.CDLL(None).mallopt(setting, size)
