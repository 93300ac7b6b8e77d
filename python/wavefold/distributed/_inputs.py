"""Finds the files that a job reads, and tells whether they have changed."""

import gc
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import dask.array as da
import zarr
from dask.tokenize import tokenize
from zarr.storage import FsspecStore, LocalStore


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


def zarr_folders(arrays: Iterable[da.Array]) -> set[Path]:
    """Give the Zarr arrays on a file system that these are computed from."""
    folders = set()
    for source in _zarr_arrays(arrays):
        if isinstance(source.store, LocalStore):
            folders.add(source.store.root.resolve() / source.path)
        elif isinstance(source.store, FsspecStore) and "file" in source.store.fs.protocol:
            folders.add(Path(source.store.path).resolve() / source.path)
    return folders


def files_in(folder: Path) -> Iterator[Path]:
    """Give the files at any depth."""
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in names)


def stamp(inputs: Iterable[Path]) -> str:
    """Sum up files and folders by their files' names, sizes and times."""
    files = sorted(file for one in inputs for file in (files_in(one) if one.is_dir() else [one]))
    states = ((file, file.stat()) for file in files)
    return str(tokenize("\n".join(f"{file} {state.st_size} {state.st_mtime_ns}" for file, state in states)))
