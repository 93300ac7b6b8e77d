"""Finds the files that a job reads, and tells whether they have changed."""

import gc
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import dask.array as da
import zarr
from dask.tokenize import tokenize
from zarr.storage import FsspecStore, LocalStore, ZipStore


def _zarr_arrays(arrays: Iterable[da.Array]) -> Iterator["zarr.Array[Any]"]:
    """Search whole graphs, as Dask's optimisers move a source into the tasks that read it."""
    nodes: list[Any] = [array.dask for array in arrays]
    seen = set()
    while nodes:
        node = nodes.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, zarr.Array):
            yield node
        elif isinstance(node, dict | list | tuple) or type(node).__module__.startswith("dask."):
            nodes += gc.get_referents(node)


def zarr_paths(arrays: Iterable[da.Array]) -> set[Path]:
    """Give the Zarr arrays on a file system that these are computed from, as their stores name them."""
    paths = set()
    for source in _zarr_arrays(arrays):
        if isinstance(source.store, LocalStore):
            paths.add(source.store.root / source.path)
        elif isinstance(source.store, FsspecStore) and "file" in source.store.fs.protocol:
            paths.add(Path(source.store.path, source.path))
        elif isinstance(source.store, ZipStore):
            paths.add(source.store.path)
    return paths


class SharedPaths:
    """Paths that workers must see as the client does. Zarr would read a missing array as zeros."""

    def __init__(self, paths: Iterable[Path]) -> None:
        one_of_each_kind = {(path.stat().st_dev, path.is_absolute()): path for path in paths}
        self._in_full = {path: path.resolve() for path in one_of_each_kind.values()}

    def require_seen(self) -> None:
        """Raise unless this process sees them."""
        for path, full in self._in_full.items():
            if not (path.exists() and full.exists() and path.samefile(full)):
                advice = "all must, under this name" if path.is_absolute() else f"it may if opened as {full}"
                raise FileNotFoundError(f"{path}: a worker does not see it, but {advice}")


def files_in(folder: Path) -> Iterator[Path]:
    """Give the files at any depth, also behind links."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders.sort()
        yield from (Path(parent, name) for name in names)


def stamp(inputs: Iterable[Path]) -> str:
    """Sum up files and folders by their files' names, sizes and times."""
    files = sorted(file for one in inputs for file in (files_in(one) if one.is_dir() else [one]))
    states = ((file, file.stat()) for file in files)
    return str(tokenize("\n".join(f"{file} {state.st_size} {state.st_mtime_ns}" for file, state in states)))
