"""Dense offsets between Dask arrays."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _core, offsets
from .._arrays import Array, on_host
from .._options import warn
from ..offsets._dense import match_windows, window_keywords
from ._graph import Box, Graph, even_chunks, member, places
from ._keywords import job_for, keywords_of, lazy, preferred_voxels, task_bytes
from ._workers import Job, Share

_BYTES_PER_PIXEL = 64  # of both images, their masks and their prepared copies
_MEMBERS: dict[str, tuple[type, tuple[int, ...]]] = {
    "offsets": (np.float32, (2,)),
    "covariance": (np.float32, (2, 2)),
    **dict.fromkeys(("gross", "corners", "centers", "window"), (np.int32, (2,))),
    **dict.fromkeys(("snr", "peak"), (np.float32, ())),
    **dict.fromkeys(("valid", "at_border"), (bool, ())),
}
"""The arrays of a field: each one's type, and its axes after the grid's."""


def warn_of_failures(valid: Array, at_border: Array) -> None:
    """Make the checks that need all of a field's windows."""
    on_border = int(at_border.sum())
    _core.warn_of_failures(int(valid.sum()) - on_border, on_border)


@dataclass(frozen=True, eq=False)
class Field(offsets.Field):
    """A :class:`wavefold.offsets.Field` of Dask arrays."""

    def compute(self, **options: Any) -> offsets.Field:
        """Match the windows once, and bring all arrays into this process."""
        (arrays,) = dask.compute({name: getattr(self, name) for name in _MEMBERS}, **options)
        warn_of_failures(arrays["valid"], arrays["at_border"])
        return offsets.Field(**arrays, estimator=self.estimator)


@dataclass(frozen=True, eq=False)
class _Part:
    """A block of windows, placed in the regions of both images that are read for it."""

    regions: tuple[Box, Box]
    placing: Mapping[str, Any]
    """The keywords that say where its windows lie."""
    kept: Box


class _Grid:
    """All windows, as rows and columns."""

    def __init__(self, shapes: tuple[tuple[int, ...], ...], keywords: Mapping[str, Any]) -> None:
        keywords = window_keywords(shapes[0], keywords)
        layout = _core.WindowLayout(shapes[0], keywords)
        if layout.doubt:
            warn(layout.doubt)
        gross, centers = keywords["gross_offset"].astype(np.int32), keywords["centers"]
        self.shape, self._start = tuple(layout.shape), layout.start
        self.axes = self.shape if centers is None else centers.shape[:-1]
        if gross.ndim > 1 and gross.size not in (2, 2 * math.prod(self.shape)):
            raise ValueError(
                f"gross_offset has the shape {gross.shape}, but the grid needs {(*self.axes, 2)}"
            )
        self._images = shapes
        self._gross = gross if gross.ndim <= 1 else gross.reshape(*self.shape, 2)
        self._centers = None if centers is None else centers.astype(np.int32).reshape(*self.shape, 2)
        self._window, self._skip = np.array(layout.window), np.array(layout.skip)
        # Each doubling of a failed window is decided by one more ring of neighbours.
        self._rings = max(0, int(layout.max_window // self._window.max()).bit_length() - 1)
        self._reach = layout.reach + self._window * (2**self._rings - 1) // 2 + 1

    def cut(self, block: list[int], pixels: int) -> _core.BlockGrid:
        """Make blocks of windows that read about this shape, or else so many pixels."""
        steps = self._skip
        if self._centers is not None:
            jumps = (abs(np.diff(self._centers, axis=axis)).max(axis=-1) for axis in (0, 1))
            steps = np.array([max(1, jump.mean()) if jump.size else 1 for jump in jumps])
        halo = self._window + 2 * self._reach + 2 * self._rings * steps
        if len(block) > 2:
            raise ValueError(f"block must be a size or a pair of sizes, not {block}")
        size = np.array(block) if block else np.maximum(math.isqrt(pixels), 2 * halo)
        if any(size < halo):
            raise ValueError(
                f"a block must be at least {np.ceil(halo).astype(int).tolist()} for one window, not {block}"
            )
        counts = ((size - halo) // steps + 1).astype(int) + 2 * self._rings
        return _core.BlockGrid(self.shape, counts.tolist(), [2 * self._rings + 1] * 2)

    def _region(self, image: int, low: NDArray[Any], high: NDArray[Any]) -> tuple[NDArray[Any], Box]:
        """Give the origin and the box that corners between two need. It is never empty."""
        size = np.array(self._images[image])
        first = np.clip(low - self._reach, 0, size - 1)
        end = np.clip(high + self._window + self._reach, first + 1, size)
        return first, tuple(map(slice, first.tolist(), end.tolist()))

    def part(self, core: Box, window: Box) -> _Part:
        """Place a block, whose ``window`` has the rings around its ``core``."""
        box = tuple(
            slice(max(span.start, 0), min(span.stop, size))
            for span, size in zip(window, self.shape, strict=True)
        )
        if self._centers is None:
            corners = np.moveaxis(np.mgrid[box], 0, -1) * self._skip + self._start
        else:
            corners = self._centers[box] - self._window // 2
        gross = self._gross if self._gross.ndim <= 1 else self._gross[box]
        (here, first), (there, second) = (
            self._region(image, at.min(axis=(0, 1)), at.max(axis=(0, 1)))
            for image, at in enumerate((corners, corners + gross))
        )
        placing = {"gross_offset": gross - (there - here), "centers": None, "start": None, "count": None}
        if self._centers is None:
            placing |= {"start": (corners[0, 0] - here).tolist(), "count": corners.shape[:2]}
        else:
            placing["centers"] = self._centers[box] - here
        kept = (
            slice(own.start - read.start, own.stop - read.start) for own, read in zip(core, box, strict=True)
        )
        return _Part((first, second), placing, tuple(kept))


def _worker_keywords(keywords: Mapping[str, Any], share: Share) -> dict[str, Any]:
    return {**keywords, **share._asdict()}


def _match_part(job: Job, part: _Part, reference: Array, secondary: Array, *masks: Array) -> dict[str, Array]:
    with job.plan() as shared:
        keywords = {**shared, **part.placing, "reference_mask": masks[0], "secondary_mask": masks[1]}
        field = match_windows(_core.dense_offsets_part, reference, secondary, keywords)
    arrays = {name: on_host(getattr(field, name))[part.kept].copy() for name in _MEMBERS}
    here, there = (np.array([span.start for span in region], np.int32) for region in part.regions)
    for name, shift in (
        ("corners", here),
        ("centers", here),
        ("gross", there - here),
        ("offsets", there - here),
    ):
        arrays[name] += shift
    return arrays


def _with_mask(image: Array, mask: Array | None, name: str) -> tuple[da.Array, da.Array | None]:
    """Give both as plain arrays, as joining chunks would drop the masks of NumPy's masked ones."""
    image = lazy(image, f"the {name}")
    if image.ndim != 2:
        raise ValueError(f"the {name} must be an image with two axes, but its shape is {image.shape}")
    if mask is not None:
        mask = lazy(mask, f"the {name}'s mask")
        if mask.shape != image.shape:
            raise ValueError(f"the {name}'s shape is {image.shape}, but its mask's is {mask.shape}")
        if np.ma.isMaskedArray(mask._meta):
            mask = da.ma.filled(mask, 0)
    if not np.ma.isMaskedArray(image._meta):
        return image, mask
    shown = ~da.ma.getmaskarray(image)
    return da.ma.getdata(image), shown if mask is None else da.where(shown, mask, 0)


def dense_offsets(reference: Array, secondary: Array, **keywords: Any) -> Field:
    """Match windows between Dask arrays, with the result of :func:`wavefold.offsets.dense` up to rounding.

    The masks may be Dask arrays too. With ``coarse_search`` each block finds its own gross offsets, so the
    result agrees only within its error.
    """
    reference, reference_mask = _with_mask(reference, keywords.pop("reference_mask", None), "reference")
    secondary, secondary_mask = _with_mask(secondary, keywords.pop("secondary_mask", None), "secondary")
    images, masks = (reference, secondary), (reference_mask, secondary_mask)
    keywords = keywords_of(offsets.dense, keywords, block=None)
    grid = _Grid(tuple(image.shape for image in images), keywords)
    blocks = grid.cut(
        _core.task_limits(keywords)[0],
        min(preferred_voxels(images[0]), int(task_bytes(keywords) / _BYTES_PER_PIXEL)),
    )
    shared = {
        name: value for name, value in keywords.items() if name not in ("block", "centers", "gross_offset")
    }
    job = job_for("offsets", partial(_worker_keywords, shared), keywords, images, masks)

    graph, chunks = Graph(job.name), even_chunks(grid.shape, blocks.largest_core())
    for number, place in enumerate(places(chunks)):
        part = grid.part(blocks.core(number), blocks.window(number))
        reads = zip((*images, *masks), part.regions * 2, strict=True)
        graph.add_block(
            place,
            _match_part,
            job,
            part,
            *(None if one is None else graph.read(one, box) for one, box in reads),
        )
    found = graph.array(chunks, object)
    arrays = {
        name: member(found, name, (*chunks, *((size,) for size in more)), dtype).reshape(*grid.axes, *more)
        for name, (dtype, more) in _MEMBERS.items()
    }
    return Field(**arrays, estimator=keywords["estimator"])
