"""The call that Fiji makes."""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np
from hardware import bus_bandwidth, gpu_bandwidth, gpu_torch
from measure import (
    BUILD,
    Timing,
    centered_at_origin,
    lopsided_psf,
    median_seconds,
    random_counts,
    relative_difference,
)

SWEEPS = 18  # reads and writes of the whole block on the GPU, the transfers' included


def _time_block(shape: tuple[int, ...]) -> Timing:
    torch, library = gpu_torch(), ctypes.CDLL(str(BUILD / "lib" / "libFourierConvolutionCUDALib.so"))
    image, kernel = random_counts(shape).astype(np.float32), lopsided_psf(31)
    block, expected = image.copy(), np.empty_like(image)
    sizes = [(ctypes.c_int * 3)(*array.shape) for array in (image, kernel)]
    transfer = torch.fft.rfftn(torch.from_numpy(centered_at_origin(kernel, shape)).cuda())

    def call() -> None:
        library.convolution3DfftCUDAInPlace(block.ctypes, sizes[0], kernel.ctypes, sizes[1], 0)

    def peer() -> Any:
        spectrum = torch.fft.rfftn(torch.from_numpy(image).cuda()).mul_(transfer)
        return torch.from_numpy(expected).copy_(torch.fft.irfftn(spectrum, shape))

    peer_seconds = median_seconds(peer, 5)
    call()
    difference, seconds = relative_difference(block, expected), median_seconds(call, 15)
    library.wavefold_clear_cache()
    floor = image.nbytes * (SWEEPS / gpu_bandwidth() + 2 / bus_bandwidth())
    return Timing("x".join(map(str, shape)), seconds, "PyTorch", peer_seconds, difference, floor)


def fiji_call() -> Iterator[Timing]:
    """`convolution3DfftCUDAInPlace` with a 31^3 kernel on ordinary host memory, repeated."""
    yield from map(_time_block, ((512, 512, 512), (256, 256, 256), (331, 457, 603)))
