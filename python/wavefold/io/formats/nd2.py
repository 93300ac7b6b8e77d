"""Nikon's ND2."""

import io
import math
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nd2
import numpy as np
from numpy.typing import NDArray

from ._stack import Frames, modality_in, positive


class _Unmapped(io.BufferedReader):
    """A file that the library cannot map into memory, where its pages would count against a job's limit."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


def _optics_of(channel: Any) -> dict[str, Any]:
    scope = channel.microscope
    modality = modality_in(" ".join(scope.modalityFlags)) or "widefield"
    na, wavelength = (
        positive(scope.objectiveNumericalAperture),
        positive(channel.channel.emissionLambdaNm, 1e-3),
    )
    # A scanner's zoom is that of its scan, and does not magnify the pinhole.
    zoom = (positive(scope.zoomMagnification) or 1) if modality == "spinning_disk" else 1
    magnification = positive(scope.objectiveMagnification, zoom)
    has_pinhole = modality in ("confocal", "spinning_disk")
    return {
        "modality": modality,
        "na": na,
        "immersion_index": positive(scope.immersionRefractiveIndex),
        "wavelength": wavelength,
        "excitation": positive(channel.channel.excitationLambdaNm, 1e-3),
        "pinhole": positive(scope.pinholeDiameterUm, na / (1.22 * wavelength * magnification))
        if has_pinhole and na and wavelength and magnification
        else None,
    }


class Image(Frames):
    """One position of a file."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        handle = _Unmapped(io.FileIO(path))
        weakref.finalize(self, handle.close)
        self._file = file = nd2.ND2File(handle)
        sizes = {"Y": 1, "X": 1, **file.sizes}
        sizes = {
            axis: sizes[axis] for axis in (*(a for a in sizes if a not in "CYXS"), *"CYXS") if axis in sizes
        }
        frame_axes = [axis for axis in "CYXS" if axis in sizes]
        self._loops = {axis: size for axis, size in sizes.items() if axis not in frame_axes}
        self._frame_shape = [sizes[axis] for axis in frame_axes]
        # The library gives zeros for a frame that was never recorded.
        recorded = np.arange(math.prod(self._loops.values())) < file.attributes.sequenceCount
        by_loop = recorded.reshape(tuple(self._loops.values()))
        is_whole = by_loop.all(tuple(place for place, axis in enumerate(self._loops) if axis != "T"))
        sizes["T"] = self.whole_times(np.atleast_1d(is_whole).tolist())

        channels = [] if file.is_legacy else file.metadata.channels or []
        spacing: dict[str, float | None] = {"T": self._interval(sizes["T"])}
        if channels:
            volume = channels[0].volume
            calibration = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
            spacing |= {axis: size for axis, size, is_calibrated in calibration if is_calibrated}
        self.lay_out_frames(sizes, frame_axes, file.dtype, spacing, series)
        self.name_channels([one.channel.name for one in channels], [_optics_of(one) for one in channels])

    def _number_of(self, index: Mapping[str, int]) -> int:
        return int(
            np.ravel_multi_index(
                [index.get(axis, 0) for axis in self._loops] or [0], tuple(self._loops.values()) or (1,)
            )
        )

    def _interval(self, times: int) -> float | None:
        if times < 2 or self._file.is_legacy:
            return None
        first, last = (self._file.frame_metadata(self._number_of({"T": time})) for time in (0, times - 1))
        start, end = (getattr(one, "channels", None) for one in (first, last))
        return (
            (end[0].time.relativeTimeMs - start[0].time.relativeTimeMs) / 1e3 / (times - 1)
            if start and end
            else None
        )

    def frame(self, index: Mapping[str, int]) -> NDArray[Any]:
        """Give all channels of one plane."""
        return self._file.read_frame(self._number_of(index)).reshape(self._frame_shape)
