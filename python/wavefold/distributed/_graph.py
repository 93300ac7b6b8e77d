"""Builds Dask's graphs: tasks that read boxes of chunked arrays, and arrays of their results."""

import bisect
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
import zarr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef
from dask.tokenize import tokenize
from numpy.typing import DTypeLike

from .._arrays import Array
from ._inputs import SharedPaths, zarr_paths

Box: TypeAlias = tuple[slice, ...]
Chunks: TypeAlias = tuple[tuple[int, ...], ...]

_MOST_REREADING = 8  # the chunks that a box touches, over the box


def zarr_behind(graph: HighLevelGraph, name: str) -> "zarr.Array[Any] | None":
    """Give the Zarr array that a layer reads as it is, if it is one that ``from_zarr`` made."""
    key = f"original-{name}"
    source = graph.layers.get(key, {}).get(key)
    return source if isinstance(source, zarr.Array) else None


def even_chunks(shape: Sequence[int], core: Sequence[int]) -> Chunks:
    """Cut the last axes into cores, and those before them into single items."""
    sizes = (1,) * (len(shape) - len(core)) + tuple(core)
    return tuple(da.core.normalize_chunks(sizes, tuple(shape)))


def _pieces(span: slice, borders: Sequence[int]) -> Iterator[tuple[int, slice]]:
    """Give the chunks that a span crosses, with its part of each. Beyond its ends the axis repeats."""
    position = span.start
    while position < span.stop:
        inside = position % borders[-1]
        chunk = bisect.bisect(borders, inside) - 1
        length = min(span.stop - position, borders[chunk + 1] - inside)
        yield chunk, slice(inside - borders[chunk], inside - borders[chunk] + length)
        position += length


def _joined(shared: SharedPaths, counts: tuple[int, ...], *pieces: Array) -> Array:
    """Join pieces in C order, an axis at a time, as CuPy has no ``block``."""
    shared.require_seen()
    pieces = tuple(piece() if isinstance(piece, partial) else piece for piece in pieces)
    for axis, count in reversed(list(enumerate(counts))):
        if count > 1:
            pieces = tuple(
                np.concatenate(pieces[at : at + count], axis) for at in range(0, len(pieces), count)
            )
    return pieces[0]


def _called(read: Callable[[], Array]) -> Array:
    return read()


def _task(key: tuple[Any, ...], function: Callable[..., Any], arguments: Sequence[Any]) -> Task:
    return Task(key, function, *(List(*one) if isinstance(one, list) else one for one in arguments))


class Graph:
    """The tasks of one job."""

    def __init__(self, name: str) -> None:
        self._name, self._token = name, tokenize(name)
        self._tasks: dict[Any, Task] = {}
        self._inputs: dict[str, da.Array] = {}
        self._shared: dict[str, SharedPaths] = {}

    def read(self, array: da.Array, box: Box) -> Task:
        """Give a task's argument that becomes a box of an array, from however many chunks."""
        return Task(None, _called, self.reader(array, box))

    def reader(self, array: da.Array, box: Box) -> Task:
        """Give a task's argument that becomes a function which gives that box.

        A box of a Zarr array is read by that function, so that no chunk waits in memory for its neighbours.
        """
        self._inputs[array.name] = array
        if array.name not in self._shared:
            self._shared[array.name] = SharedPaths(zarr_paths([array]))
        source = zarr_behind(array.dask, array.name)
        lengths = [span.stop - span.start for span in box]
        if source is not None:
            sides = zip(array.shape, lengths, source.chunks, strict=True)
            if math.prod(min(size, n + chunk - 1) / n for size, n, chunk in sides) > _MOST_REREADING:
                source = None
        chunks = array.chunks if source is None else [(size,) for size in array.shape]
        along = [
            list(_pieces(span, [0, *itertools.accumulate(sizes)]))
            for span, sizes in zip(box, chunks, strict=True)
        ]
        pieces: list[Task | TaskRef] = []
        for piece in itertools.product(*along):
            chunk, part = zip(*piece, strict=True)
            if source is None:  # cut where the chunk lies, so that only the part travels
                pieces.append(self.add("part", da.chunk.getitem, TaskRef((array.name, *chunk)), part))
            else:
                pieces.append(Task(None, partial, operator.getitem, source, part))
        return Task(None, partial, _joined, self._shared[array.name], tuple(map(len, along)), *pieces)

    def value(self, scalar: da.Array) -> TaskRef:
        """Give a task's argument that becomes the value of an array without axes."""
        self._inputs[scalar.name] = scalar
        return TaskRef((scalar.name,))

    def add(self, kind: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        """Add a task that others depend on. A list among its arguments may hold boxes."""
        # Not kind-NAME, which is what Dask calls such a task once it is fused with its block's.
        key = (f"{kind}-{self._token}", len(self._tasks))
        self._tasks[key] = _task(key, function, arguments)
        return TaskRef(key)

    def add_block(self, place: tuple[int, ...], function: Callable[..., Any], *arguments: Any) -> None:
        """Add the task that makes one chunk of the result."""
        key = (self._name, *place)
        self._tasks[key] = _task(key, function, arguments)

    def array(self, chunks: Chunks, dtype: DTypeLike, like: da.Array | None = None) -> da.Array:
        """Give the result."""
        graph = HighLevelGraph.from_collections(self._name, self._tasks, list(self._inputs.values()))
        return da.Array(graph, self._name, chunks, dtype=dtype, meta=None if like is None else like._meta)


def places(chunks: Chunks) -> Iterator[tuple[int, ...]]:
    """Count through the blocks in C order, as the library does."""
    return itertools.product(*(range(len(sizes)) for sizes in chunks))


def member(
    blocks: da.Array, name: str, chunks: Chunks, dtype: DTypeLike, like: da.Array | None = None
) -> da.Array:
    """Make an array of one entry of blocks that are dictionaries. Further axes have one chunk each."""
    label, tasks = f"{name}-{blocks.name}", {}
    for place in places(chunks):
        key = (label, *place)
        tasks[key] = Task(key, operator.getitem, TaskRef((blocks.name, *place[: blocks.ndim])), name)
    graph = HighLevelGraph.from_collections(label, tasks, [blocks])
    return da.Array(graph, label, chunks, dtype=dtype, meta=None if like is None else like._meta)
