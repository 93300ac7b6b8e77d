"""Zeiss's LSM."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core import FileError
from ._stack import Frames, positive
from ._tiff import open_whole


class Image(Frames):
    """One position or tile of a file. A page holds all channels of one plane."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        file = open_whole(path, self)
        notes, stored = file.lsm_metadata, file.series[0]
        self._pages = stored.pages
        sizes = dict(zip(stored.axes, stored.shape, strict=True))
        axes = list(sizes)
        inner = next(
            count
            for count in range(2, len(axes) + 1)
            if math.prod(sizes[axis] for axis in axes[-count:]) == stored.keyframe.size
        )
        self._counts = {axis: sizes[axis] for axis in axes[:-inner]}
        self._frame_shape = [sizes[axis] for axis in axes[-inner:]]
        if (needed := math.prod(self._counts.values())) > len(self._pages):
            raise FileError(
                f"it is truncated: its header says {needed} planes, but it has {len(self._pages)}"
            )
        spacing = {axis: positive(notes.get(f"VoxelSize{axis}"), 1e6) for axis in "ZYX"}
        self.lay_out_frames(
            sizes, axes[-inner:], stored.dtype, {**spacing, "T": notes.get("TimeIntervall")}, series
        )
        self.name_channels(
            (notes.get("ChannelColors") or {}).get("ColorNames", []), [{"modality": "confocal"}]
        )

    def frame(self, index: Mapping[str, int]) -> NDArray[Any]:
        """Give one page."""
        number = np.ravel_multi_index(
            [0, *(index[axis] for axis in self._counts)], (1, *self._counts.values())
        )
        return np.reshape(self._pages[int(number)].asarray(), self._frame_shape)
