"""Opens files as layers, one for each channel, which remember where they came from."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import dask.array as da
import numpy as np

from .. import io
from .._arrays import Array

LayerData: TypeAlias = tuple[Array, dict[str, Any], str]

_COLORS = ("green", "magenta", "cyan", "yellow", "red", "blue")
_ANGSTROMS_PER_MICROMETER = 1e4


@dataclass(frozen=True, eq=False)
class Origin:
    """The file behind a layer."""

    path: Path
    image: io.Image
    channel: int | None
    data: Array
    """What the layer was given. One that has other data no longer shows the file."""

    @property
    def axes(self) -> str:
        """The layer's own."""
        return self.image.axes.replace("C", "")

    @property
    def optics(self) -> dict[str, Any]:
        """The channel's own."""
        each = self.image.optics.items()
        own = {key: value[self.channel or 0] if isinstance(value, list) else value for key, value in each}
        return {key: value for key, value in own.items() if value is not None}


def placement(axes: str, voxel_size: Any, unit: str = "um") -> dict[str, Any]:
    """Give a layer's scale and units from the sizes of its axes of space, in µm. Time counts frames."""
    sizes = dict(zip((axis for axis in "ZYX" if axis in axes), voxel_size or (), strict=False))
    factor = _ANGSTROMS_PER_MICROMETER if unit == "angstrom" else 1
    return {
        "scale": [factor * sizes[axis] if sizes.get(axis) else 1 for axis in axes],
        "units": [unit if sizes.get(axis) else "pixel" for axis in axes],
    }


def layers_of(path: str | os.PathLike[str]) -> list[LayerData]:
    """Open a file, of which only the planes that are shown are read. Complex samples show their modulus."""
    image = io.open(path)
    chunks = [size if axis in "YX" else 1 for axis, size in zip(image.axes, image.shape, strict=True)]
    data = da.from_array(image, chunks, name=False, fancy=False)
    data = abs(data) if image.dtype.kind == "c" else data
    channels = list(da.moveaxis(data, image.axes.index("C"), 0)) if "C" in image.axes else [data]
    layers = []
    for number, channel in enumerate(channels):
        origin = Origin(Path(path), image, number if len(channels) > 1 else None, channel)
        settings = {"name": origin.path.name, "metadata": {"wavefold": origin}, "rgb": False}
        settings |= placement(origin.axes, image.voxel_size, "angstrom" if image.cell else "um")
        middle = np.asarray(channel[tuple(size // 2 for size in channel.shape[:-2])], np.float32)
        if (known := middle[np.isfinite(middle)]).size and known.min() < known.max():
            settings["contrast_limits"] = (
                float(known.min()),
                float(known.max()),
            )  # a first plane is often dark
        if len(channels) > 1:
            label = (image.channel_names[number] if image.channel_names else "") or f"channel {number}"
            colormap = _COLORS[number % len(_COLORS)]
            settings |= {"name": f"{origin.path.name}, {label}", "colormap": colormap, "blending": "additive"}
        layers.append((channel, settings, "image"))
    return layers


def reader_for(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """Take single files and folders. One that cannot be read gives an error when it is opened."""
    return None if isinstance(path, list) else layers_of
