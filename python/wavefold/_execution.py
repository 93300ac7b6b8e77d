"""Where and how a job runs."""

import atexit
import functools
import numbers
import sys
import warnings
from collections.abc import Callable, Sequence
from types import FrameType
from typing import TypeAlias

from . import _core
from ._arrays import Array, gpu_of, integers

Devices: TypeAlias = str | Sequence[str]
Sizes: TypeAlias = int | Sequence[int]
Progress: TypeAlias = Callable[[int, int], object]


def _warn(message: str) -> None:
    """Point the warning at the first caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and (frame.f_globals.get("__package__") or "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def device_for(image: Array, device: Devices) -> Devices:
    """Let "auto" stand for the GPU that holds the image."""
    return (gpu_of(image) or device) if device == "auto" else device


def sizes(given: Sizes | None) -> list[int]:
    """Give a shape, or one size for all axes, as the module takes it."""
    return [int(given)] if isinstance(given, int | numbers.Integral) else integers(given)


def checked_bytes(limit: int | None, name: str) -> int:
    """Give a memory limit as the module takes it; None becomes 0."""
    if limit is not None and not limit >= 1:
        raise ValueError(f"{name} must be a positive number of bytes, not {limit}")
    return int(min(limit or 0, sys.maxsize))


@functools.lru_cache
def _unlimited(device: str) -> _core.Execution:
    """Keep the usual executions: making one is a noticeable share of a score on the GPU."""
    return _core.Execution(device, 0, 0, 0, [], _warn)


atexit.register(_unlimited.cache_clear)


def execution(
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
    gpu_memory_limit: int | None = None,
    block: Sizes | None = None,
) -> _core.Execution:
    """Gather the keywords that all jobs share."""
    if threads is memory_limit is gpu_memory_limit is block is None and isinstance(device, str):
        return _unlimited(device)
    return _core.Execution(
        device if isinstance(device, str) else ",".join(device),
        threads or 0,
        checked_bytes(memory_limit, "memory_limit"),
        checked_bytes(gpu_memory_limit, "gpu_memory_limit"),
        sizes(block),
        _warn,
    )
