"""Writes OME-Zarr with a pyramid."""

import dataclasses
import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from .._extensions import Region, Writer
from .._info import ImageInfo
from ._ngff import AXIS_TYPES, ZARR_FORMATS, Level, array_settings, attributes_of
from ._stack import AXES

_SMALLEST_SIDE = _CHUNK_SIDE = 256
_CHUNK_VOXELS = 2**18
_COLORS = ("00FF00", "FF00FF", "00FFFF", "FFFF00", "FF0000", "0000FF")


def _halved(values: NDArray[Any], axes: list[int]) -> NDArray[Any]:
    """Give the means of pairs along some axes."""
    means = values.astype(np.result_type(values.dtype, np.float32), copy=False) * 0.5 ** len(axes)
    for axis in axes:
        before = (slice(None),) * axis
        means = means[(*before, slice(0, None, 2))] + means[(*before, slice(1, None, 2))]
    return np.asarray(means if values.dtype.kind in "fc" else np.rint(means), values.dtype)


class Pyramid(Writer):
    """Stores the image as it comes, and makes the coarser levels from it at the end."""

    def __init__(self, path: Path, info: ImageInfo, levels: int | None, version: str) -> None:
        self._info, self._most_levels, self._version = info, levels or math.inf, version
        self._axes = "".join(axis for axis in AXES if axis in info.axes or axis == "Y")
        self._group = zarr.open_group(path, mode="w-", zarr_format=ZARR_FORMATS[version])
        sizes = dict(zip(info.axes, info.shape, strict=True))
        self._array = self._create("0", [sizes.get(axis, 1) for axis in self._axes])
        self._ranges = np.tile([np.inf, -np.inf], (sizes.get("C", 1), 1))

    def _create(self, name: str, shape: list[int]) -> "zarr.Array[Any]":
        rows, columns = (min(size, _CHUNK_SIDE) for size in shape[-2:])
        sides = {"Z": 1 << (_CHUNK_VOXELS // (rows * columns)).bit_length() - 1, "Y": rows, "X": columns}
        chunks = tuple(min(sides.get(axis, 1), size) for axis, size in zip(self._axes, shape, strict=True))
        settings = array_settings(ZARR_FORMATS[self._version], list(self._axes.lower()))
        array = self._group.create_array(
            name, shape=tuple(shape), dtype=self._info.dtype, chunks=chunks, fill_value=0, **settings
        )
        return array.with_config({"write_empty_chunks": True})  # that saves a pass over each chunk

    def write(self, region: Region, values: NDArray[Any]) -> None:
        """Store a box of the finest level."""
        axes = self._info.axes
        box = dict(zip(axes, region, strict=True))
        ordered = values.transpose([axes.index(axis) for axis in self._axes if axis in axes])
        self._array[tuple(box.get(axis, 0) for axis in self._axes)] = ordered
        if values.dtype.kind != "c":
            known = self._ranges[box["C"].start if "C" in box else 0]
            known[:] = np.fmin(known[0], values.min()), np.fmax(known[1], values.max())

    def close(self) -> None:
        """Add the pyramid and the metadata."""
        info, array = self._info, self._array
        known = dict(zip((axis for axis in "ZYX" if axis in info.axes), info.voxel_size or (), strict=False))
        known["T"] = info.frame_interval
        levels = [
            Level(
                "0",
                axes=tuple(self._axes.lower()),
                types=tuple(AXIS_TYPES[axis] for axis in self._axes.lower()),
                units=tuple(
                    ("second" if axis == "T" else "micrometer") if known.get(axis) else None
                    for axis in self._axes
                ),
                scale=tuple(known.get(axis) or 1.0 for axis in self._axes),
                translation=(0.0,) * len(self._axes),
            )
        ]
        while len(levels) < self._most_levels and max(array.shape[-2:]) > _SMALLEST_SIDE:
            last = levels[-1]
            space = [
                axis for axis, kind in enumerate(last.types) if kind == "space" and array.shape[axis] > 1
            ]
            space = [
                axis for axis in space if last.units[axis] == last.units[space[-1]] or axis >= array.ndim - 2
            ]
            finest = min(last.scale[axis] for axis in space)
            axes = [axis for axis in space if last.scale[axis] < 2 * finest]
            scale = tuple(step * (2 if axis in axes else 1) for axis, step in enumerate(last.scale))
            translation = tuple(
                (step - first) / 2 for step, first in zip(scale, levels[0].scale, strict=True)
            )
            levels.append(
                dataclasses.replace(last, path=str(len(levels)), scale=scale, translation=translation)
            )
            array = self._reduce(array, axes, levels[-1].path)
        optics = {"wavefold": {"optics": dict(info.optics)}} if info.optics else {}
        self._group.attrs.update(attributes_of(levels, self._omero(), self._version) | optics)

    def _reduce(self, finer: "zarr.Array[Any]", axes: list[int], name: str) -> "zarr.Array[Any]":
        """Make the next level, a few chunks at a time. An odd last sample is dropped."""
        factors = [2 if axis in axes else 1 for axis in range(finer.ndim)]
        coarser = self._create(
            name, [size // factor for size, factor in zip(finer.shape, factors, strict=True)]
        )
        block = (*coarser.chunks[:-2], *(2 * side for side in coarser.chunks[-2:]))
        spans = (
            [slice(first, min(first + side, size)) for first in range(0, size, side)]
            for size, side in zip(coarser.shape, block, strict=True)
        )
        for box in itertools.product(*spans):
            source = tuple(
                slice(factor * part.start, factor * part.stop)
                for part, factor in zip(box, factors, strict=True)
            )
            coarser[box] = _halved(np.asarray(finer[source]), axes)
        return coarser

    def _omero(self) -> dict[str, Any]:
        """Give the channels' names, and the colours and ranges that viewers start with."""
        names = self._info.channel_names or [""] * len(self._ranges)
        ranges = np.where(np.isfinite(self._ranges), self._ranges, (0, 1)).tolist()
        return {
            "channels": [
                {
                    **({"label": name} if name else {}),
                    "active": True,
                    "color": _COLORS[number % len(_COLORS)] if len(names) > 1 else "FFFFFF",
                    "window": {"min": low, "max": high, "start": low, "end": high},
                }
                for number, (name, (low, high)) in enumerate(zip(names, ranges, strict=True))
            ]
        }
