"""What a process holds after many calls."""

import ctypes
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from hardware import gpu_torch
from measure import Note, lopsided_psf, resident_bytes

import wavefold as wf

CALLS, THREADS = 1000, 4
# The resident size also grows with the heap's gaps, and both sizes vary with the plans that are cached.
SLACK = {"allocated bytes": 2 * 10**6, "resident bytes": 16 * 10**6, "GPU bytes": 16 * 10**6}
PSF = lopsided_psf(5)


def _call(device: str, seed: int) -> None:
    """Run a job of one of the fields, on a shape of its own."""
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, *rng.integers((8, 40, 40), (24, 96, 96))), np.float32)
    jobs: list[Callable[..., Any]] = [
        partial(wf.convolve, a, PSF),
        partial(wf.deconvolve, a, PSF, iterations=2),
        partial(wf.offsets.dense, a[0], a[0], window=len(a), search=3, skip=8),
        partial(wf.compare.fsc, a, b),
        partial(wf.compare.match_template, a, b[:5, :5, :5], rotations=np.eye(3)[None]),
        partial(wf.holography.propagate, a[0], 1e-3, pitch=5e-6, wavelength=5e-7),
    ]
    jobs[seed % len(jobs)](device=device)


def _allocated_bytes() -> int:
    """Give what malloc has handed out: the fields hblkhd and uordblks of its statistics."""

    class Statistics(ctypes.Structure):
        _fields_ = (("counts", ctypes.c_size_t * 10),)

    statistics = ctypes.CDLL(None).mallinfo2
    statistics.restype = Statistics
    counts = statistics().counts
    return int(counts[4] + counts[7])


def _held(device: str) -> dict[str, int]:
    held = {"threads": len(os.listdir("/proc/self/task")), "files": len(os.listdir("/proc/self/fd"))}
    held |= {"allocated bytes": _allocated_bytes(), "resident bytes": resident_bytes("VmRSS")}
    if device != "cpu":
        held["GPU bytes"] = -gpu_torch().cuda.mem_get_info(device)[0]
    return held


def leaks() -> Iterator[Note]:
    """The growth over a thousand calls from four threads, after a thousand that fill the caches."""
    for device in (one.name for one in wf.devices()):
        held = [_held(device)]  # loads PyTorch, which must not count
        with ThreadPoolExecutor(THREADS) as pool:
            # The library keeps as many threads as were ever busy at once, so let every caller use all cores.
            large = np.ones((128, 256, 256), np.float32)
            list(pool.map(lambda image: wf.deconvolve(image, PSF, device="cpu").size, [large] * THREADS))
            for first in (0, CALLS):
                list(pool.map(partial(_call, device), range(first, first + CALLS)))
                held.append(_held(device))
        growth = {name: held[2][name] - held[1][name] for name in held[0]}
        text = ", ".join(f"{amount:+} {name}" for name, amount in growth.items())
        yield Note(
            f"{CALLS} more calls on {device}: {text}",
            all(amount <= SLACK.get(name, 0) for name, amount in growth.items()),
        )
