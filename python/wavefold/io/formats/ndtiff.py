"""Micro-Manager's NDTiff: TIFF files, and an index that says where each plane lies."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from numpy.typing import NDArray

from ..._core import FileError
from ._stack import Frames, positive, read_samples, require_size

_LETTERS = {"time": "T", "channel": "C", "z": "Z"}
_GREY_8, _RGB = 0, 2


class _Plane(NamedTuple):
    axes: dict[str, Any]
    file: str
    offset: int
    width: int
    height: int
    pixel_type: int
    compression: int
    notes_offset: int
    notes_bytes: int
    notes_compression: int


class Image(Frames):
    """One position of a dataset, which is named by its folder or by any of its TIFF files."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        folder = path.absolute() if path.is_dir() else path.absolute().parent
        self._folder = folder / "Full resolution" if (folder / "Full resolution").is_dir() else folder
        index = self._folder / "NDTiff.index"
        if not index.is_file():
            raise FileError("it is NDTiff, whose axes are in NDTiff.index, but that file is not beside it")
        every = [_Plane(*entry) for entry in tifffile.read_ndtiff_index(index)]
        if not every:
            raise FileError("its NDTiff.index lists no plane")
        names = {plane.file for plane in every}
        if any(Path(name).name != name for name in names) or not (path.is_dir() or path.name in names):
            raise FileError("its NDTiff.index lists other files than those of its folder")
        self.files = [index, *(self._folder / name for name in sorted(names))]
        for name, last in {plane.file: plane for plane in sorted(every, key=lambda one: one.offset)}.items():
            require_size(self._folder / name, last.notes_offset + last.notes_bytes)

        def place_of(plane: _Plane) -> tuple[Any, ...]:
            return tuple(sorted((key, value) for key, value in plane.axes.items() if key not in _LETTERS))

        places = list(dict.fromkeys(map(place_of, every)))
        self.choose_series(len(places), series)
        planes = [plane for plane in every if place_of(plane) == places[series]]
        if (
            len({(one.width, one.height, one.pixel_type, one.compression) for one in planes}) > 1
            or planes[0].compression
        ):
            raise FileError("its planes are compressed, or differ in size or type")
        ranks = {letter: _ranks(planes, key) for key, letter in _LETTERS.items()}
        self._planes = {
            tuple(ranks[letter][one.axes.get(key, 0)] for key, letter in _LETTERS.items()): one
            for one in planes
        }
        sizes = {letter: len(rank) for letter, rank in ranks.items()}
        counts = Counter(time for time, _, _ in self._planes)
        sizes["T"] = self.whole_times([counts[time] == sizes["C"] * sizes["Z"] for time in range(sizes["T"])])

        first = planes[0]
        frame = {"Y": first.height, "X": first.width} | ({"S": 3} if first.pixel_type == _RGB else {})
        self._frame_shape = tuple(frame.values())
        with open(self._folder / first.file, "rb") as file:
            order = "<" if file.read(2) == b"II" else ">"
        dtype = np.dtype("u1" if first.pixel_type in (_GREY_8, _RGB) else f"{order}u2")
        require_size(self._folder / first.file, first.offset + math.prod(self._frame_shape) * dtype.itemsize)
        self.lay_out_frames(sizes | frame, list(frame), dtype, self._spacing(sizes), 0)
        self.series_count = len(places)
        self.name_channels([str(name) for name in ranks["C"]] if "channel" in first.axes else [])

    def _spacing(self, sizes: Mapping[str, int]) -> dict[str, float | None]:
        def step(key: str, last: tuple[int, ...], factor: float) -> float | None:
            start, end = (self._notes(place).get(key) for place in ((0, 0, 0), last))
            if start is None or end is None or not any(last):
                return None
            return abs(float(end) - float(start)) * factor / max(last)

        notes = self._notes((0, 0, 0))
        pixel = positive(notes.get("PixelSize_um", notes.get("PixelSizeUm")))
        return {
            "T": step("ElapsedTime-ms", (sizes["T"] - 1, 0, 0), 1e-3),
            "Z": step("ZPosition_um_Intended", (0, 0, sizes["Z"] - 1), 1),
            "Y": pixel,
            "X": pixel,
        }

    def _notes(self, place: tuple[int, ...]) -> dict[str, Any]:
        plane = self._planes[place]
        text = read_samples(
            self._folder / plane.file, plane.notes_offset, [plane.notes_bytes], "u1"
        ).tobytes()
        return dict(json.loads(text.decode(errors="replace").rstrip("\0") or "{}"))

    def frame(self, index: Mapping[str, int]) -> NDArray[Any]:
        """Give one plane."""
        plane = self._planes[index["T"], index["C"], index["Z"]]
        return read_samples(self._folder / plane.file, plane.offset, self._frame_shape, self.dtype)


def _ranks(planes: list[_Plane], key: str) -> dict[Any, int]:
    """Give the place of each value on an axis. Numbers count by value, and names in the order stored."""
    values = list(dict.fromkeys(plane.axes.get(key, 0) for plane in planes))
    if all(isinstance(value, int) for value in values):
        values.sort()
        if key != "channel" and len(set(np.diff(values))) > 1:
            raise FileError(f"its axis {key} has gaps, so planes are missing")
    return {value: rank for rank, value in enumerate(values)}
