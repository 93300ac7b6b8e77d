"""Checks a job's arguments, and turns them into its name and its blocks' size."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import dask.array as da
from dask.tokenize import tokenize

from .. import _core
from .._arrays import Array, gpu_of, on_host
from ._workers import Job

_USUAL_BYTES = 2 * 10**9
_WORTH_A_TASK = 2**23  # voxels; fewer take not much longer than Dask's own work on a task
_FEWEST_BLOCKS = 64  # that a small job is still cut into, if its chunks are as small


def lazy(array: Array, name: str) -> da.Array:
    """Give any array as Dask's."""
    if dataclasses.is_dataclass(array):
        raise TypeError(f"{name} must be an array, such as an Image's data, not {type(array).__name__}")
    array = da.asarray(array)
    if any(math.isnan(size) for size in array.shape):
        raise ValueError(f"the shape of {name} is unknown; call compute_chunk_sizes() on it")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    return array


def identity(value: Any) -> Any:
    """Give what tells Dask arrays apart, alone or in lists. A name that users chose is not enough."""
    if isinstance(value, list | tuple):
        return [identity(one) for one in value]
    return (value.name, value.chunks, value.dtype) if isinstance(value, da.Array) else value


def keywords_of(
    namesake: Callable[..., Any], given: Mapping[str, Any], *, without: tuple[str, ...] = (), **more: Any
) -> dict[str, Any]:
    """Add the defaults of the single-machine function, and ``more``. Arrays on a GPU come to the host."""
    parameters = inspect.signature(namesake).parameters.values()
    keywords = {one.name: one.default for one in parameters if one.kind == one.KEYWORD_ONLY} | more
    for name in ("progress", *without):
        del keywords[name]
    if unknown := given.keys() - keywords.keys():
        raise TypeError(f"a job on Dask arrays takes no keyword {unknown.pop()!r}")
    keywords |= {name: on_host(value) if gpu_of(value) else value for name, value in given.items()}
    _core.task_limits(keywords)
    return keywords


def task_bytes(keywords: Mapping[str, Any], default: float = _USUAL_BYTES) -> float:
    """Give the memory that one task may take."""
    return min(filter(None, _core.task_limits({**keywords})[1:]), default=default)


def preferred_voxels(image: da.Array) -> int:
    """Give the size of a task where it does not change the result: about that of a chunk."""
    return max(int(math.prod(image.chunksize)), min(_WORTH_A_TASK, int(image.size) // _FEWEST_BLOCKS))


def allowance(keywords: Mapping[str, Any], voxels: float) -> _core.Allowance:
    """Say what the library may choose blocks from. Unless a limit is given, wide halos make them larger."""
    voxels = min(voxels, task_bytes(keywords) / _core.Allowance.bytes_per_voxel)
    return _core.Allowance(_core.task_limits({**keywords})[0], task_bytes(keywords, math.inf), voxels)


def job_for(kind: str, make_plan: Callable[..., Any], keywords: Mapping[str, Any], *inputs: Any) -> Job:
    """Name a job after all that it depends on, so that the same call gives the same name in any process."""
    name = f"{kind}-{tokenize(_core.version(), keywords, identity(inputs))}"
    return Job(name, keywords["device"], keywords["threads"], make_plan)
