"""A stand-in for CuPy on the CPU. Like CuPy, it refuses to mix host and device arrays.

Where the real package is installed, every name and keyword that is used must exist there too.
Raw kernels are compiled as C++ and run on the CPU. A graph replays the calls that were captured, on the same
arrays and with the same Python numbers.
"""

import ctypes
import inspect
import itertools
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

try:
    import cupy as real
    from nvmath.bindings import cublas as real_cublas
except ImportError:
    real = None

captures = []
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


def _enqueue(work):
    work()
    if captures:
        captures[-1].append(work)


def _on_device(function, name, *, method=False):
    def call(*arguments, **keywords):
        check_against_real(name, tuple(keywords), method=method)
        assert not (captures and name in ("matmul", "__matmul__", "__float__", "__bool__")), f"{name} in a capture"
        arguments, keywords = _unwrap(arguments), {key: _unwrap(own) for key, own in keywords.items()}
        if name == "__getitem__" and isinstance(arguments[1], int):  # CuPy gives a view of one number too
            arguments = arguments[0], (arguments[1], ...)
        result = _wrap(function(*arguments, **keywords))
        if captures and not name.startswith("empty"):
            target = result._data if isinstance(result, ndarray) else np.empty((), object)
            captures[-1].append(lambda: np.copyto(target, function(*arguments, **keywords)))
        elif captures:
            captures[-1].append(lambda: result)  # keeps its memory, as the graph's pool does
        return result

    return call


class ndarray:
    __array_ufunc__ = None

    def __init__(self, data):
        self._data = data

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def get(self, out=None):
        assert not captures
        downloads.append(self._data.size)
        out = np.empty_like(self._data) if out is None else out
        out[...] = self._data
        return out

    def set(self, array):
        assert not captures and (array.dtype, array.shape) == (self.dtype, self.shape)
        self._data[...] = array

    @property
    def data(self):
        return SimpleNamespace(ptr=self._data.ctypes.data)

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
    assert isinstance(array, ndarray) or not captures, "a copy from the host in a capture"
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
#define __shared__ static
struct Index { int x; };
static thread_local Index threadIdx, blockIdx, blockDim, gridDim;
static thread_local std::barrier<>* block;
static void __syncthreads() { block->arrive_and_wait(); }
static void atomicAdd(float* at, float value) { std::atomic_ref<float>(*at) += value; }
static void atomicMax(int* at, int value) {
    std::atomic_ref<int> own(*at);
    for (int seen = own; seen < value && !own.compare_exchange_weak(seen, value);) {}
}
template <class Call> void run(int n_blocks, int n_threads, Call call) {
    std::barrier<> barrier(n_threads);
    auto work = [&](int thread) {
        block = &barrier, threadIdx.x = thread, blockDim.x = n_threads, gridDim.x = n_blocks;
        for (blockIdx.x = 0; blockIdx.x < n_blocks; blockIdx.x++) call(), __syncthreads();
    };
    std::vector<std::jthread> others;
    for (int thread = 1; thread < n_threads; thread++) others.emplace_back(work, thread);
    work(0);
}
"""
_TYPES = {"int": "int32", "long long": "int64", "unsigned char": "uint8", "float": "float32", "double": "float64"}


@cache
def _compiled(source):
    if not shutil.which("g++"):
        pytest.skip("running a CUDA kernel on the CPU needs g++")
    code, kernels = _HARNESS + source, {}
    for name, parameters in re.findall(r"KERNEL (\w+)\((.*?)\)\s*\{", source, re.S):
        kernels[name] = re.findall(rf"({'|'.join(_TYPES)})(\*?) (?:__restrict__ )?(\w+)", parameters)
        call = f"{name}({', '.join(own for _, _, own in kernels[name])})"
        code += f"KERNEL run_{name}(int g, int b, {parameters}) {{ run(g, b, [&] {{ {call}; }}); }}"
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-std=c++20", "-O2", "-shared", "-fPIC", "-pthread", "-xc++"]
        subprocess.run(["g++", *flags, "-", "-o", Path(folder, "kernel.so")], input=code, text=True, check=True)
        return ctypes.CDLL(str(Path(folder, "kernel.so"))), kernels


class RawKernel:
    def __init__(self, source, name):
        library, kernels = _compiled(source)
        self.run, self.parameters, self.has_blocks = library[f"run_{name}"], kernels[name], "__syncthreads" in source

    def __call__(self, grid, block, arguments):
        passed = []
        for (kind, is_pointer, name), value in zip(self.parameters, _unwrap(arguments), strict=True):
            if is_pointer and isinstance(value, np.intp) and not value:
                passed.append(None)
                continue
            assert value.dtype == _TYPES[kind], name
            assert value.flags.c_contiguous and isinstance(value, np.ndarray) == bool(is_pointer), name
            passed.append(value.ctypes.data_as(ctypes.c_void_p) if is_pointer else int(value))
        _enqueue(lambda: self.run(*((grid[0], 2) if self.has_blocks else (1, 1)), *passed))


class Stream(nullcontext):
    """Unlike CUDA's, a capture also does the work, so the first launch has none left."""

    ptr = 0

    def __init__(self, non_blocking):
        super().__init__()

    def begin_capture(self):
        captures.append([])

    def end_capture(self):
        work, launches = captures.pop(), itertools.count()
        return SimpleNamespace(launch=lambda: next(launches) and [own() for own in work])


def _sgemm(handle, a_turned, b_turned, m, n, k, alpha, a, a_stride, b, b_stride, beta, c, c_stride):
    def matrix(pointer, stride, n_rows, n_columns, turned=False):
        if turned:
            return matrix(pointer, stride, n_columns, n_rows).T
        assert stride >= n_rows
        return np.ctypeslib.as_array(ctypes.cast(pointer, ctypes.POINTER(ctypes.c_float)), (n_columns, stride)).T[
            :n_rows
        ]

    assert (matrix(alpha, 1, 1, 1), matrix(beta, 1, 1, 1)) == (1, 0)
    a, b, c = matrix(a, a_stride, m, k, a_turned), matrix(b, b_stride, k, n, b_turned), matrix(c, c_stride, m, n)
    _enqueue(lambda: np.matmul(b.T, a.T, out=c.T))


def _nothing(*arguments):
    return None


cuda = SimpleNamespace(
    runtime=SimpleNamespace(getDeviceCount=lambda: 1),
    Stream=Stream,
    MemoryPool=lambda: SimpleNamespace(malloc=None),
    using_allocator=nullcontext,
    alloc_pinned_memory=bytearray,
)
cublas = SimpleNamespace(
    sgemm=_sgemm,
    Math=SimpleNamespace(TF32_TENSOR_OP_MATH=3),
    **dict.fromkeys(["create", "destroy", "set_stream", "set_workspace", "set_math_mode"], _nothing),
)


def stand_in(monkeypatch):
    if real is not None:
        for own, theirs in (cuda, real.cuda), (cublas, real_cublas), (cublas.Math, real_cublas.Math):
            assert all(hasattr(theirs, name) for name in vars(own))
    monkeypatch.setitem(sys.modules, "cupy", sys.modules[__name__])
    monkeypatch.setitem(sys.modules, "nvmath.bindings", SimpleNamespace(cublas=cublas))
