"""Imaris's HDF5 files."""

from datetime import datetime
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ..._core import FileError
from ._stack import Box, Stack, modality_in, positive

_MICROMETERS = {"nm": 1e-3, "um": 1, "µm": 1, "mm": 1e3, "m": 1e6}


def _notes(group: Any) -> dict[str, str]:
    """Give a group's attributes, which are arrays of letters."""
    values = {} if group is None else group.attrs
    return {
        key: value
        if isinstance(value, str)
        else np.asarray(value).tobytes().decode(errors="replace").strip("\0 ")
        for key, value in values.items()
    }


def _interval(notes: dict[str, str], times: int) -> float | None:
    try:
        first, last = (datetime.fromisoformat(notes[f"TimePoint{number}"]) for number in (1, times))
    except (KeyError, ValueError):
        return None
    return (last - first).total_seconds() / max(times - 1, 1)


class Image(Stack):
    """The finest level of a file, without its padding."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        file = h5py.File(path, "r", locking=False)
        self._level = level = file["DataSet/ResolutionLevel 0"]
        first, image = level["TimePoint 0/Channel 0"], _notes(file.get("DataSetInfo/Image"))
        stated = {f"ImageSize{axis}": image[axis] for axis in "ZYX" if axis in image} | _notes(first)
        sizes = {axis: int(stated[f"ImageSize{axis}"]) for axis in "ZYX"}
        if any(size > stored for size, stored in zip(sizes.values(), first["Data"].shape, strict=True)):
            raise FileError(f"it states the shape {tuple(sizes.values())}, but stores {first['Data'].shape}")
        channels = len(level["TimePoint 0"])
        volumes = [
            [level.get(f"TimePoint {time}/Channel {channel}/Data") is not None for channel in range(channels)]
            for time in range(len(level))
        ]
        sizes |= {"T": self.whole_times([all(one) for one in volumes]), "C": channels}

        unit = _MICROMETERS.get(image.get("Unit") or "um", 0)
        spacing = {"T": _interval(_notes(file.get("DataSetInfo/TimeInfo")), sizes["T"])}
        for number, axis in enumerate("XYZ"):
            extent = float(image.get(f"ExtMax{number}", 0)) - float(image.get(f"ExtMin{number}", 0))
            spacing[axis] = abs(extent) * unit / sizes[axis]
        self.lay_out(
            sizes, first["Data"].dtype, spacing, dict(zip("ZYX", first["Data"].chunks or (), strict=False))
        )
        own = [_notes(file.get(f"DataSetInfo/Channel {channel}")) for channel in range(channels)]
        self.name_channels(
            [one.get("Name", "") for one in own],
            [
                {
                    "modality": modality_in((image | one).get("MicroscopeMode")),
                    "na": positive((image | one).get("NumericalAperture")),
                    "immersion_index": positive(one.get("RefractionIndexImmersion")),
                    "wavelength": positive(one.get("LSMEmissionWavelength", "").removesuffix("nm"), 1e-3),
                    "excitation": positive(one.get("LSMExcitationWavelength", "").removesuffix("nm"), 1e-3),
                }
                for one in own
            ],
        )

    def read_volume(self, time: int, channel: int, box: Box, out: NDArray[Any]) -> None:
        """Fill ``out`` from the volume's own array."""
        out[...] = self._level[f"TimePoint {time}/Channel {channel}/Data"][box["Z"], box["Y"], box["X"]]
