"""A stand-in for CuPy on the CPU. Like CuPy, it refuses to mix host and device arrays.

Where the real package is installed, every name and keyword that is used must exist there too.
Raw kernels are compiled as C++ and run on a few real threads.
"""

import ctypes
import inspect
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

try:
    import cupy as real
except ImportError:
    real = None

cuda = SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=lambda: 1))
downloads = []
"""The size of each array that was copied to the host."""


def _unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(value, tuple | list):
        return type(value)(map(_unwrap, value))
    return value._data if isinstance(value, ndarray) else value


def _wrap(value):
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


@cache
def check_against_real(name, keywords, *, method):
    if real is None:
        return
    target = getattr(real.ndarray if method else real, name)
    for keyword in keywords:
        try:
            signature = str(inspect.signature(target))
        except ValueError:  # compiled functions give theirs in the docstring
            signature = target.__doc__.splitlines()[0]
        assert re.search(rf"\b{keyword}[=:]", signature), f"cupy's {name} has no keyword {keyword}"


def _on_device(function, name, *, method=False):
    def call(*arguments, **keywords):
        check_against_real(name, tuple(keywords), method=method)
        return _wrap(function(*_unwrap(arguments), **{key: _unwrap(own) for key, own in keywords.items()}))

    return call


class ndarray:
    __array_ufunc__ = None

    def __init__(self, data):
        self._data = data

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def get(self):
        downloads.append(self._data.size)
        return self._data.copy()

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        check_against_real(name, (), method=True)
        value = getattr(self._data, name)
        return _on_device(value, name, method=True) if callable(value) else _wrap(value)

    def __iter__(self):
        return map(_wrap, self._data)


_ARITHMETIC = ["add", "sub", "mul", "truediv", "pow", "and"]
_OPERATORS = ["neg", "matmul", "lt", "le", "gt", "ge", "len", "float", "bool", "getitem", "setitem"]
for _name in _OPERATORS + [kind + name for name in _ARITHMETIC for kind in ("", "r", "i")]:
    setattr(ndarray, f"__{_name}__", _on_device(getattr(np.ndarray, f"__{_name}__"), f"__{_name}__", method=True))


def asarray(array):
    return array if isinstance(array, ndarray) else ndarray(np.array(array))


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return _on_device(getattr(np, name), name)


_HARNESS = """
#include <atomic>
#include <barrier>
#include <math.h>
#include <thread>
#include <vector>
#define __device__
#define __global__
struct Index { int x; };
static thread_local Index threadIdx, blockIdx, blockDim{2};
static thread_local std::barrier<>* block;
static void __syncthreads() { block->arrive_and_wait(); }
static void atomicAdd(float* at, float value) { std::atomic_ref<float>(*at) += value; }
SOURCE
extern "C" void launch(int n_blocks, PARAMETERS) {
    std::barrier<> barrier(blockDim.x);
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < blockDim.x; thread++)
        threads.emplace_back([&, thread] {
            block = &barrier, threadIdx.x = thread;
            for (blockIdx.x = 0; blockIdx.x < n_blocks; blockIdx.x++) CALL;
        });
}
"""


class RawKernel:
    def __init__(self, source, name):
        if not shutil.which("g++"):
            pytest.skip("running a CUDA kernel on the CPU needs g++")
        parameters = re.sub(r"//.*", "", re.search(rf"void {name}\((.*?)\)\s*\{{", source, re.S)[1])
        self.parameters = re.findall(r"(int|float|double)(\*?) (\w+)", parameters)
        call = f"{name}({', '.join(own for _, _, own in self.parameters)})"
        code = _HARNESS.replace("PARAMETERS", parameters).replace("CALL", call).replace("SOURCE", source)
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "kernel.so")
            flags = ["-std=c++20", "-O1", "-shared", "-fPIC", "-pthread", "-xc++"]
            subprocess.run(["g++", *flags, "-", "-o", library], input=code, text=True, check=True)
            self.launch = ctypes.CDLL(str(library)).launch

    def __call__(self, grid, block, arguments):
        passed = []
        for (kind, is_pointer, name), value in zip(self.parameters, _unwrap(arguments), strict=True):
            assert value.dtype == {"int": np.int32, "float": np.float32, "double": np.float64}[kind], name
            assert value.flags.c_contiguous and isinstance(value, np.ndarray) == bool(is_pointer), name
            passed.append(ctypes.c_void_p(value.ctypes.data) if is_pointer else int(value))
        self.launch(grid[0], *passed)
