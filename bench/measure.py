"""What the benchmark's jobs share: results, timing, inputs and checks."""

import ctypes
import importlib
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

import wavefold as wf

PLAIN_CIRCULAR: dict[str, Any] = {"boundary": "circular", "acceleration": "none"}


BUILD = Path(wf.__file__).parents[2]
"""The build folder of the wavefold package in use."""


class UnavailableError(Exception):
    """The job cannot run on this machine."""


@dataclass
class Timing:
    """One row of the table."""

    case: str
    seconds: float
    peer: str = ""
    peer_seconds: float = 0
    difference: float | None = None
    """Relative L2 between the two results; None if the peer has another method, or there is no peer."""
    floor: float = 0
    """The least time that the hardware allows for the bytes or operations of our method."""


@dataclass
class Note:
    """A finding that is not a race against a peer."""

    text: str
    passed: bool = True


def shape_text(shape: tuple[int, ...]) -> str:
    """Give "3x4x5"."""
    return "x".join(map(str, shape))


def load_peer(name: str) -> ctypes.CDLL:
    """Open a peer that was built beside the wavefold package in use."""
    path = BUILD / "bench" / f"lib{name}_peer.so"
    if not path.exists():
        raise UnavailableError(f"{path} has not been built")
    return ctypes.CDLL(str(path))


def peer_module(name: str) -> ModuleType:
    """Import a peer that need not be installed."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UnavailableError(str(error)) from error


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """Time ``work`` after one run to warm up. Its result is freed outside the timing."""
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
        del result
    return statistics.median(seconds[1:])


def iteration_seconds(plan: wf.Deconvolver, image: Any) -> tuple[Any, list[float]]:
    """Run a plan, and time its iterations. The first two and the last differ, and are left out."""
    stamps: list[float] = []
    result = plan(image, progress=lambda *_: stamps.append(time.perf_counter()))
    return result, np.diff(stamps)[1:-1].tolist()


def resident_bytes(key: str) -> int:
    """Give this process's "VmRSS", or its peak "VmHWM"."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(key))


def random_counts(shape: tuple[int, ...]) -> NDArray[np.uint16]:
    """Make a camera's counts."""
    return np.random.default_rng(0).integers(100, 4000, shape, dtype=np.uint16)


def lopsided_psf(side: int) -> NDArray[np.float32]:
    """Make a widefield PSF with noise, so that nothing can gain from its symmetry."""
    optics: dict[str, Any] = {"wavelength": 0.52, "na": 1.2, "immersion_index": 1.33}
    psf = wf.psf.gibson_lanni((side,) * 3, voxel_size=(0.2, 0.08, 0.08), **optics)
    psf *= np.random.default_rng(1).uniform(0.9, 1.1, psf.shape)
    psf /= psf.sum(dtype=float)
    return psf


def centered_at_origin(psf: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Place a PSF on a periodic grid with its centre at index 0."""
    placed = np.zeros(shape, np.float32)
    placed[np.ix_(*[(np.arange(k) - k // 2) % n for k, n in zip(psf.shape, shape, strict=True)])] = psf
    return placed


def relative_difference(result: NDArray[np.float32], expected: NDArray[np.float32]) -> float:
    """Give the L2 norm of the difference over that of the expected array."""
    return float(
        np.sqrt(np.square(result - expected).sum(dtype=float) / np.square(expected).sum(dtype=float))
    )
