"""Choosing where the network runs."""

from hmmocr.errors import HmmocrError, UsageError
from hmmocr.nn.cpu_steps import CpuSteps
from hmmocr.nn.cuda_steps import CudaSteps
from hmmocr.nn.steps import Steps

CPU = CpuSteps()


def open_device(name: str) -> Steps:
    """The steps for "cpu" or "cuda". A device that cannot be used is an error, never a fallback."""
    if name == "cpu":
        return CPU
    if name != "cuda":
        raise UsageError(f"device must be cpu or cuda, not {name!r}.")
    try:
        import cupy
        from nvmath.bindings import cublas
    except ImportError as error:
        raise HmmocrError(
            f"The device cuda needs CuPy and nvmath, which did not load ({str(error).strip().splitlines()[0]}). "
            "Install hmmocr with the extra cuda12 or cuda13, whichever your NVIDIA driver supports."
        ) from None
    try:
        cupy.cuda.runtime.getDeviceCount()
        probe = cupy.ones((2, 2), dtype="float32")
        cupy.matmul(probe, probe).get()  # needs both the kernel compiler and cuBLAS
    except (RuntimeError, ImportError, OSError) as error:
        raise HmmocrError(f"The device cuda needs an NVIDIA GPU, its driver and CUDA's libraries: {error}") from None
    return CudaSteps(cupy, cublas)
