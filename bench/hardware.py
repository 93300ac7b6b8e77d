"""The rates of this machine, measured in the run. A job's floor is its bytes or operations at these rates."""

import ctypes
import functools
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from measure import UnavailableError, load_peer, median_seconds

import wavefold as wf


def gpu_torch() -> Any:
    """Give PyTorch, if it and a GPU are there."""
    if reason := wf.cuda_unavailable_reason():
        raise UnavailableError(reason)
    try:
        import torch
    except ImportError as error:
        raise UnavailableError("PyTorch is not installed") from error
    return torch


def compiled(function: Callable[..., Any]) -> Any:
    """Fuse a function with torch.compile, anew for each shape."""
    return gpu_torch().compile(function, dynamic=False)


TORCH_PEERS: dict[str, Callable[[Any], Any]] = {
    "PyTorch": lambda function: function,
    "torch.compile": compiled,
}
"""What each peer does to a function of real tensors. torch.compile fuses no complex numbers."""


def finished(work: Callable[[], object]) -> Callable[[], object]:
    """Make ``work`` wait for the GPU."""
    return lambda: (work(), gpu_torch().cuda.synchronize())


@functools.cache
def gpu_bandwidth() -> float:
    """Give the bytes read and written per second by a copy on the GPU."""
    source = gpu_torch().rand(1 << 29, device="cuda")
    target = source.clone()
    copies = finished(lambda: [target.copy_(source) for _ in range(10)])
    return float(20 * source.nbytes / median_seconds(copies, 5))


@functools.cache
def bus_bandwidth() -> float:
    """Give the bytes per second from pinned memory to the GPU."""
    source = gpu_torch().zeros(1 << 26, pin_memory=True)
    target = source.cuda()
    return float(source.nbytes / median_seconds(finished(lambda: target.copy_(source)), 5))


@functools.cache
def gpu_flops() -> float:
    """Give the float32 operations per second of a matrix product, without tensor cores."""
    square = gpu_torch().rand(8192, 8192, device="cuda")
    return 2 * len(square) ** 3 / median_seconds(finished(lambda: square @ square), 3)


@functools.cache
def host_bandwidth(threads: int) -> float:
    """Give the bytes read and written per second by a copy on the host."""
    measure = load_peer("fftw").host_bandwidth
    measure.restype = ctypes.c_double
    return float(measure(threads))


@functools.cache
def core_flops() -> float:
    """Give the float32 operations per second of a matrix product on one core."""
    return float(
        subprocess.check_output([sys.executable, __file__], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    )


if __name__ == "__main__":
    matrix = np.ones((1024, 1024), np.float32)
    print(2 * len(matrix) ** 3 / median_seconds(lambda: matrix @ matrix, 9))
