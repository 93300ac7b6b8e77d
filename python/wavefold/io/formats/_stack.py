"""What the microscopes' formats share: axes in the order TCZYX, series, and optics."""

import itertools
import math
import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._core import FileError
from .._extensions import Reader, Region

Box: TypeAlias = Mapping[str, slice]
"""A slice for each of T, C, Z, Y and X."""

AXES = "TCZYX"
IMMERSION_INDICES = {"oil": 1.515, "water": 1.333, "air": 1.0}
_MODALITY_WORDS = {
    "spinning_disk": ("spinningdisk", "sweptfield", "nipkow"),
    "two_photon": ("multiphoton", "twophoton"),
    "light_sheet": ("spim", "lightsheet"),
    "confocal": ("confocal", "laserscanning"),
    "widefield": ("widefield",),
}


def positive(value: Any, factor: float = 1) -> float | None:
    """Give a file's number times a factor, or None unless it is positive and finite."""
    try:
        number = float(value) * factor
    except (TypeError, ValueError):
        return None
    return float(f"{number:.12g}") if 0 < number < math.inf else None


def modality_in(text: str | None) -> str | None:
    """Give the modality that a maker's name for a mode stands for."""
    letters = "".join(filter(str.isalpha, (text or "").lower()))
    return next((name for name, words in _MODALITY_WORDS.items() if any(w in letters for w in words)), None)


def require_size(file: Path, needed: int) -> None:
    """Raise unless the file has so many bytes."""
    if (size := file.stat().st_size) < needed:
        raise FileError(f"{file.name} is truncated: it has {size} bytes, but needs {needed}")


def read_samples(file: Path, offset: int, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    """Read raw samples. A memory map would count as the job's memory, and crash if the file shrank."""
    return np.fromfile(file, dtype, math.prod(shape), offset=offset).reshape(shape)


def span(part: slice) -> range:
    """Give the indices of a box's slice."""
    return range(part.start, part.stop)


class Stack(Reader):
    """An image with the axes of TCZYX that are longer than 1, and with Y and X always."""

    series_count = 1
    warnings: Sequence[str] = ()

    def lay_out(
        self,
        sizes: Mapping[str, int],
        dtype: DTypeLike,
        spacing: Mapping[str, float | None],
        chunks: Mapping[str, int],
    ) -> None:
        """Set the shape and the calibration. ``spacing`` is in µm, and for T in seconds."""
        self.axes = "".join(axis for axis in AXES if sizes.get(axis, 1) != 1 or axis in "YX")
        self.shape = tuple(int(sizes.get(axis, 1)) for axis in self.axes)
        self.dtype = np.dtype(dtype)
        self.chunks = [chunks.get(axis, 1) for axis in self.axes]
        self.voxel_size = [positive(spacing.get(axis)) for axis in "ZYX" if axis in self.axes]
        self.frame_interval = positive(spacing.get("T")) if "T" in self.axes else None

    def name_channels(self, names: Sequence[str], optics: Sequence[Mapping[str, Any]] = ()) -> None:
        """Take what is known of each channel, if there is one entry for each."""
        count = dict(zip(self.axes, self.shape, strict=True)).get("C", 1)
        self.channel_names = list(names) if len(names) == count and any(names) else []
        keys = {key for channel in optics for key in channel}
        lists = {key: [channel.get(key) for channel in optics] for key in keys}
        self.optics = {
            key: values if len(values) == count else values[0]
            for key, values in lists.items()
            if len(values) == count or len(set(values)) == 1
        }

    def choose_series(self, count: int, series: int) -> None:
        """Note how many there are, and raise unless this is one."""
        self.series_count = count
        if series >= count:
            raise FileError(f"it has no series {series}, as it holds {count} image{'s' * (count != 1)}")

    def whole_times(self, is_whole: Sequence[bool]) -> int:
        """Give how many time points to keep: a stopped acquisition leaves its last ones unfinished."""
        count = sum(is_whole)
        if count == 0 or not all(is_whole[:count]):
            raise FileError(f"some planes of its time point {list(is_whole).index(False)} are missing")
        if count < len(is_whole):
            self.warnings = [
                *self.warnings,
                f"only its first {count} of {len(is_whole)} time points are whole, and are read",
            ]
        return count

    def read(self, region: Region) -> NDArray[Any]:
        """Give the values of a box."""
        box = dict.fromkeys(AXES, slice(0, 1)) | dict(zip(self.axes, region, strict=True))
        values = np.empty([len(span(box[axis])) for axis in AXES], self.dtype)
        for (i, time), (j, channel) in itertools.product(
            enumerate(span(box["T"])), enumerate(span(box["C"]))
        ):
            self.read_volume(time, channel, box, values[i, j])
        return values.reshape([len(span(part)) for part in region])

    @abstractmethod
    def read_volume(self, time: int, channel: int, box: Box, out: NDArray[Any]) -> None:
        """Fill ``out``, whose axes are ZYX."""


class Frames(Stack):
    """An image that is stored as frames, which are decoded whole."""

    def lay_out_frames(
        self,
        sizes: Mapping[str, int],
        frame_axes: Sequence[str],
        dtype: DTypeLike,
        spacing: Mapping[str, float | None],
        series: int,
    ) -> None:
        """Take the stored axes. Spectral ones and a pixel's samples (S) join C, and others are series."""
        self._frame_axes = list(frame_axes)
        self._channel_sizes = {axis: size for axis, size in sizes.items() if axis in ("C", "S", "λ", "Λ")}
        others = {axis: size for axis, size in sizes.items() if axis not in (*AXES, *self._channel_sizes)}
        self.choose_series(math.prod(others.values()), series)
        self._series_index = _unravel(series, others)
        self._outer_axes = [axis for axis in sizes if axis not in frame_axes]
        self._last: tuple[dict[str, int], NDArray[Any]] | None = None
        chunks = {axis: sizes[axis] for axis in frame_axes if axis in "ZYX"}
        self.lay_out({**sizes, "C": math.prod(self._channel_sizes.values())}, dtype, spacing, chunks)

    @abstractmethod
    def frame(self, index: Mapping[str, int]) -> NDArray[Any]:
        """Give the frame at these places on the other stored axes."""

    def read_volume(self, time: int, channel: int, box: Box, out: NDArray[Any]) -> None:
        """Fill ``out`` frame by frame."""
        inner = [axis for axis in self._frame_axes if axis in "ZYX"]
        outer = [axis for axis in "ZYX" if axis not in inner]
        fixed = {"T": time, **self._series_index, **_unravel(channel, self._channel_sizes)}
        for place in itertools.product(*(span(box[axis]) for axis in outer)):
            index = fixed | dict(zip(outer, place, strict=True))
            key = {axis: index[axis] for axis in self._outer_axes}
            if self._last is None or self._last[0] != key:
                self._last = key, self.frame(key)
            part = self._last[1][
                tuple(box[axis] if axis in inner else index[axis] for axis in self._frame_axes)
            ]
            target = tuple(slice(None) if axis in inner else index[axis] - box[axis].start for axis in "ZYX")
            out[target] = part.transpose([inner.index(axis) for axis in "ZYX" if axis in inner])


class Chunked(Stack):
    """An image in one array that can be sliced, with its axes in any order."""

    def lay_out_array(
        self,
        array: Any,
        letters: str,
        dtype: DTypeLike,
        spacing: Mapping[str, float | None],
        chunks: Sequence[int] | None,
    ) -> None:
        """Take the array, with one of TCZYX for each axis."""
        self._array, self._letters = array, letters
        sizes = dict(zip(letters, array.shape, strict=True))
        self.lay_out(sizes, dtype, spacing, dict(zip(letters, chunks or (), strict=False)))

    def read_volume(self, time: int, channel: int, box: Box, out: NDArray[Any]) -> None:
        """Fill ``out`` from one slice of the array."""
        index = {**box, "T": time, "C": channel}
        inner = [axis for axis in self._letters if axis in "ZYX"]
        part = np.asarray(self._array[tuple(index[axis] for axis in self._letters)])
        out[...] = part.transpose([inner.index(axis) for axis in "ZYX" if axis in inner]).reshape(out.shape)


class Unnamed(Reader):
    """An array that does not name its axes."""

    def __init__(
        self,
        array: Any,
        dtype: DTypeLike,
        chunks: Sequence[int] | None,
        files: Sequence[os.PathLike[str]] = (),
    ) -> None:
        self._array, self.shape, self.dtype, self.chunks = array, tuple(array.shape), dtype, chunks
        self.files = [Path(file) for file in files]

    def read(self, region: Region) -> NDArray[Any]:
        """Give the values of a box."""
        return np.asarray(self._array[region]).view(self.dtype)


def _unravel(number: int, sizes: Mapping[str, int]) -> dict[str, int]:
    return dict(zip(sizes, map(int, np.unravel_index(number, tuple(sizes.values()))), strict=True))
