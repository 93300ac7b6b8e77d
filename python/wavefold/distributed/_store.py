"""Writes Dask arrays to a Zarr group that appears whole or not at all, and resumes where it was stopped.

The group grows in ``NAME.unfinished/JOB``. Zarr renames each chunk into place, so the chunks that exist are
the record of what is done. Tasks that outlive a stopped job can write only into that job's own folder.
"""

import contextlib
import dataclasses
import functools
import itertools
import math
import os
import re
import shutil
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import dask
import dask.array as da
import numpy as np
import zarr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize

from .._arrays import Array, on_host
from ..io.formats._ngff import array_settings, open_array
from ..offsets._field import ARRAYS
from ._graph import Box, places
from ._inputs import SharedPaths, files_in, stamp, zarr_paths
from ._keywords import identity
from ._matching import Matches
from ._offsets import Field

PathLike: TypeAlias = str | os.PathLike[str]
Result = TypeVar("Result", Field, Matches)

_CHUNK_SIDE, _MOST_CHUNK_VOXELS = 256, 2**24  # that viewers fetch quickly
_STAGE = "first_pass"
_JOBS_ENTRY = re.compile(r"[0-9a-f]{32}-[0-9a-f]{32}(\.replaces|\.replaced|\.format2)?")


class Stage(NamedTuple):
    """What all of a group's arrays depend on. It is stored first, so that a job can resume from it."""

    array: da.Array
    finish: Callable[[da.Array], tuple[Mapping[str, da.Array], Mapping[str, Any]]]
    """Gives the arrays, and further attributes, from the stored one."""


def _finished_field(lazy: Field, first_pass: da.Array) -> tuple[dict[str, da.Array], dict[str, Any]]:
    field = lazy._resume(first_pass).compute()
    return {name: da.from_array(getattr(field, name)) for name in ARRAYS}, {"settings": field.settings}


def _even(array: da.Array) -> da.Array:
    even = da.core.normalize_chunks(array.chunksize, array.shape)
    return array if array.chunks == even else array.rechunk(even)


def _stored_chunk(array: da.Array) -> tuple[int, ...]:
    """Choose chunks that no two blocks share: on a cut axis, their side divides the blocks'."""
    chunk: list[int] = []
    for size, block in zip(array.shape[::-1], array.chunksize[::-1], strict=True):
        room = _MOST_CHUNK_VOXELS // math.prod(chunk)
        sides = (*range(1, min(block, 16 * _CHUNK_SIDE)), block)
        fitting = (side for side in sides if side <= room and (block == size or block % side == 0))
        chunk.insert(0, min(fitting, key=lambda side: max(side / _CHUNK_SIDE, _CHUNK_SIDE / side)))
    return tuple(chunk)


def _make_target(
    group: zarr.Group, name: str, array: da.Array, axes: Sequence[str] | None, compress: bool
) -> "zarr.Array[Any]":
    settings = array_settings(group.metadata.zarr_format, axes, compress) | {"chunks": _stored_chunk(array)}
    target = group.require_array(name, shape=array.shape, dtype=array.dtype, **settings)
    return target.with_config({"write_empty_chunks": True})


def _unwritten(
    array: da.Array, target: "zarr.Array[Any]", folder: Path
) -> Iterator[tuple[tuple[int, ...], Box]]:
    """Give the place and the box of each block that lacks a chunk. A crash can leave an empty one."""
    written = {file.relative_to(folder).as_posix() for file in files_in(folder) if file.stat().st_size}
    for place, box in zip(places(array.chunks), da.core.slices_from_chunks(array.chunks), strict=True):
        spans = zip(box, target.chunks, strict=True)
        chunks = itertools.product(
            *(range(span.start // side, -(-span.stop // side)) for span, side in spans)
        )
        if any(target.metadata.encode_chunk_key(chunk) not in written for chunk in chunks):
            yield place, box


def _write_block(target: "zarr.Array[Any]", box: Box, block: Array, shared: Iterable[SharedPaths]) -> Array:
    for paths in shared:
        paths.require_seen()
    target[box] = on_host(block)
    return np.ones(1, bool)


def _writing(
    array: da.Array, target: "zarr.Array[Any]", folder: Path, inputs: Iterable[Path]
) -> da.Array | None:
    """Give an array whose computation writes the blocks that are missing, and runs no others."""
    shared = (SharedPaths([folder]), SharedPaths(inputs))
    name, tasks = f"write-{uuid.uuid4().hex}", {}
    for number, (place, box) in enumerate(_unwritten(array, target, folder)):
        tasks[name, number] = Task(
            (name, number), _write_block, target, box, TaskRef((array.name, *place)), shared
        )
    if not tasks:
        return None
    return da.Array(HighLevelGraph.from_collections(name, tasks, [array]), name, ((1,) * len(tasks),), bool)


def _jobs_entries(unfinished: Path) -> list[Path]:
    """Give what jobs have put there. Anything else is the user's."""
    return [entry for entry in unfinished.glob("*") if _JOBS_ENTRY.fullmatch(entry.name)]


def _clear_for(job: str, unfinished: Path, overwrite: bool) -> None:
    """Refuse what this job cannot resume from. Format 1 had other defaults, so its jobs have other names."""
    settings, state = job.split("-")
    for other in (entry for entry in _jobs_entries(unfinished) if entry.is_dir()):
        if overwrite:
            shutil.rmtree(other)
        elif other.name != job and other.name.endswith(state) and not other.with_suffix(".format2").exists():
            message = f"{unfinished}: its blocks have an older release's defaults, so they are computed anew"
            warnings.warn(message, stacklevel=4)
        elif other.name != job:
            has_our_settings = other.name.startswith(settings)
            cause = "its input files have changed" if has_our_settings else "it had other settings or inputs"
            raise ValueError(f"{unfinished}: the job cannot resume, as {cause}; overwrite=True starts anew")


def write_group(
    path: PathLike,
    arrays: Mapping[str, da.Array],
    attributes: Mapping[str, Any],
    *,
    zarr_format: Literal[2, 3] = 3,
    axes: Sequence[str] | None = None,
    sources: Iterable[PathLike],
    compress: bool,
    overwrite: bool,
    stage: Stage | None = None,
) -> Path:
    """Compute the arrays together into a group, unless it holds them already, and give its full path."""
    if "://" in os.fspath(path):
        raise ValueError(f"{path}: the output must be a folder that all workers can write to, not a URL")
    output = Path(path).resolve()
    if isinstance(sources, str | os.PathLike):
        raise TypeError("sources must be a list of paths, not one path")
    named = zarr_paths(arrays.values()) | {Path(source).resolve() for source in sources}
    inputs = {one.resolve() for one in named}
    for one in inputs:
        if one.is_relative_to(output):
            raise ValueError(f"{path}: it is an input of the job, so it cannot be its output")
        if output.is_relative_to(one):
            raise ValueError(
                f"{path}: it lies in {one}, an input of the job; name that folder's files instead"
            )
    settings = tokenize(
        {name: identity(array) for name, array in arrays.items()}, attributes, zarr_format, compress
    )
    state = stamp(inputs)
    job = f"{settings}-{state}"
    unfinished = output.with_name(f"{output.name}.unfinished")
    folder, may_replace = unfinished / job, unfinished / f"{job}.replaces"
    if output.exists():
        if not any((output / name).is_file() for name in ("zarr.json", ".zgroup")):
            raise FileExistsError(f"{path}: it exists, and is not a Zarr group")
        if not (overwrite or (may_replace.exists() and folder.exists())):
            if zarr.open_group(output, mode="r").attrs.get("wavefold") == {"job": job}:
                warnings.warn(f"{path}: this job has written it before, so nothing is computed", stacklevel=3)
                return output
            raise FileExistsError(f"{path}: it holds the result of another job; overwrite=True replaces it")

    _clear_for(job, unfinished, overwrite)
    group = zarr.open_group(folder, mode="a", zarr_format=zarr_format)
    folder.with_suffix(".format2").touch()
    if output.exists():
        may_replace.touch()
    group.attrs.update({**attributes, "wavefold": {"job": job}})

    def write(members: Mapping[str, da.Array]) -> None:
        even = {name: _even(array) for name, array in members.items()}
        dask.compute(
            [
                _writing(array, _make_target(group, name, array, axes, compress), folder / name, named)
                for name, array in even.items()
            ]
        )

    if stage:
        write({_STAGE: stage.array})
        arrays, found = stage.finish(read_array(folder / _STAGE))
        group.attrs.update(found)
    write(arrays)
    if stage:
        shutil.rmtree(folder / _STAGE)

    if stamp(inputs) != state:
        raise ValueError(f"{path}: the job's input files changed while it ran; overwrite=True starts anew")
    for file in folder.rglob("*.partial"):  # of workers that were killed while they wrote
        file.unlink()
    if output.exists():
        output.rename(unfinished / f"{job}.replaced")
    folder.rename(output)
    for entry in _jobs_entries(unfinished):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    with contextlib.suppress(OSError):  # it holds something of the user's
        unfinished.rmdir()
    return output


def store(
    result: Result,
    path: PathLike,
    *,
    sources: Iterable[PathLike] = (),
    compress: bool = True,
    overwrite: bool = False,
) -> Result:
    """Compute offsets or matches into a Zarr group, and give them back as read from there.

    It resumes as :func:`write_ome_zarr` does, whose keywords these are.
    """
    if not isinstance(result, Field | Matches):
        raise TypeError("store takes offsets or matches; write_ome_zarr writes an array")
    members = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    members = {name: value for name, value in members.items() if not name.startswith("_")}
    stage = None
    if isinstance(result, Field):
        members = {name: members[name] for name in (*ARRAYS, "estimator")}
        stage = Stage(result._first_pass, functools.partial(_finished_field, result))
    arrays = {name: value for name, value in members.items() if isinstance(value, da.Array | np.ndarray)}
    notes = {name: value for name, value in members.items() if name not in arrays}
    lazy = {name: da.asarray(array) for name, array in arrays.items()}
    folder = write_group(
        path, lazy, notes, sources=sources, compress=compress, overwrite=overwrite, stage=stage
    )
    stored: dict[str, Any] = {
        name: read_array(folder / name) for name, array in arrays.items() if isinstance(array, da.Array)
    }
    if isinstance(result, Matches):
        stored["_used_float16"] = None
    if stage:
        stored["settings"] = zarr.open_group(folder, mode="r").attrs["settings"]
    return dataclasses.replace(result, **stored)


def _read_chunk(shared: SharedPaths, source: "zarr.Array[Any]", box: Box) -> Array:
    shared.require_seen()
    return source[box]


def read_array(folder: Path) -> da.Array:
    """Open a Zarr array with its own chunks. Dask caches by name, so a replacement gets another."""
    source = open_array(folder)
    version = stamp([folder / ("zarr.json" if source.metadata.zarr_format == 3 else ".zarray")])
    reader = functools.partial(_read_chunk, SharedPaths([folder]))
    return da.from_array(source, source.chunks, name=f"read-{version}", getitem=reader)
