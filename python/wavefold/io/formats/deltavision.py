"""DeltaVision's kind of MRC."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mrc
import mrc.lenses
import numpy as np
from numpy.typing import NDArray

from ..._core import FileError
from ._stack import IMMERSION_INDICES, Frames, positive, read_samples

_HEADER_BYTES = 1024


class Image(Frames):
    """The image of a file."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        with mrc.DVFile(path) as file:
            header, sizes, dtype, voxel = file.hdr, file.sizes, file.dtype, file.voxel_size
        self._path, self._offset = path.absolute(), _HEADER_BYTES + header.ext_hdr_len
        times, channels = max(header.nt, 1), max(header.nc, 1)
        if header.n_sections % (times * channels):
            raise FileError(
                f"its header has {header.n_sections} planes, which do not make whole stacks for "
                f"{times} time points and {channels} channels"
            )
        sizes = {**sizes, "T": times, "C": channels, "Z": header.n_sections // (times * channels)}
        self._counts = {axis: size for axis, size in sizes.items() if axis not in "YX"}
        # The header has float32, so 0.3 would be 0.300000012.
        spacing = {axis: float(str(np.float32(size))) for axis, size in zip("XYZ", voxel, strict=True)}
        self.lay_out_frames(sizes, "YX", dtype, spacing, series)
        lens = mrc.lenses.D.get(header.lens_num, {})
        objective = {
            "na": positive(lens.get("lensNA")),
            "immersion_index": IMMERSION_INDICES.get(str(lens.get("immersion")).lower()),
        }
        waves = [getattr(header, f"wave{channel + 1}", 0) for channel in range(sizes["C"])]
        self.name_channels([], [{**objective, "wavelength": positive(wave, 1e-3)} for wave in waves])

    def frame(self, index: Mapping[str, int]) -> NDArray[Any]:
        """Give one plane."""
        number = int(
            np.ravel_multi_index([index[axis] for axis in self._counts], tuple(self._counts.values()))
        )
        shape = self.shape[-2:]
        return read_samples(
            self._path,
            self._offset + number * math.prod(shape) * np.dtype(self.dtype).itemsize,
            shape,
            self.dtype,
        )
