"""What is known of an image besides its voxels."""

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Georeference(NamedTuple):
    """Where an image lies on the ground. Positions count from the outer corner of its first pixel."""

    crs: str
    """The coordinate system, as well-known text."""
    transform: tuple[float, ...] = (0, 1, 0, 0, 0, 1)
    """GDAL's six numbers: x = t[0] + column t[1] + row t[2], and y = t[3] + column t[4] + row t[5]."""
    control_points: tuple[tuple[float, ...], ...] = ()
    """Each is (row, column, x, y, z). If there are any, they take the transform's place."""
    meters_per_unit: float = 0
    """The length of a unit of x and y, or 0 if they are not lengths."""


class Cell(NamedTuple):
    """Where a cryo-EM map lies."""

    start: tuple[int, ...] = (0, 0, 0)
    """The first voxel's index as (z, y, x), which counts if the origin is 0."""
    origin: tuple[float, ...] = (0, 0, 0)
    """The first voxel's position as (z, y, x)."""
    angles: tuple[float, ...] = (90, 90, 90)
    """The cell's angles alpha, beta and gamma, in degrees."""


@dataclass(frozen=True, eq=False)
class ImageInfo:
    """An image's shape, type and metadata."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    axes: str = ""
    """One of the letters T, C, Z, Y and X for each axis."""
    voxel_size: Sequence[float | None] | None = None
    """The size along each of Z, Y and X that the image has, in that order. None stands for unknown."""
    frame_interval: float | None = None
    """The seconds between time points."""
    channel_names: Sequence[str] = ()
    wavelengths: Sequence[float] = ()
    """The wavelength of each of a hologram's channels."""
    nodata: float | None = None
    """The value of samples that hold no data."""
    georeference: Georeference | None = None
    cell: Cell | None = None


def _spatial(axes: str) -> list[int]:
    return [place for place, axis in enumerate("ZYX") if axis in axes.upper()]


def info_from(fields: Mapping[str, Any]) -> ImageInfo:
    """Read the compiled module's description."""
    sizes = tuple(fields["voxel_size"][place] or None for place in _spatial(fields["axes"]))
    georeference, cell = fields["georeference"], fields["cell"]
    if georeference is not None:
        crs, transform, points, unit = georeference
        georeference = Georeference(crs, tuple(transform), tuple(map(tuple, points)), unit)
    return ImageInfo(
        shape=tuple(fields["shape"]),
        dtype=np.dtype(fields["dtype"]),
        axes=fields["axes"],
        voxel_size=sizes if any(sizes) else None,
        frame_interval=fields["frame_interval"] or None,
        channel_names=tuple(fields["channel_names"]),
        wavelengths=tuple(fields["wavelengths"]),
        nodata=fields["nodata"],
        georeference=georeference,
        cell=None if cell is None else Cell(*map(tuple, cell)),
    )


def _positive(value: float | None, name: str) -> float:
    if isinstance(value, str) or (value is not None and not 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a positive number without a unit, or None, not {value!r}")
    return float(value or 0)


def fields_of(info: ImageInfo) -> dict[str, Any]:
    """Give the description that the compiled module reads."""
    voxel_size = [0.0] * 3
    if info.voxel_size is not None:
        places = _spatial(info.axes or "ZYX"[-len(info.shape) :])
        if not isinstance(info.voxel_size, Sized) or len(info.voxel_size) != len(places):
            letters = "".join("ZYX"[place] for place in places)
            raise ValueError(f"voxel_size needs one size for each of {letters}, not {info.voxel_size}")
        for place, size in zip(places, info.voxel_size, strict=True):
            voxel_size[place] = _positive(size, "each voxel_size")
    return {
        **vars(info),
        "shape": [int(size) for size in info.shape],
        "dtype": info.dtype.name,
        "axes": info.axes.upper(),
        "voxel_size": voxel_size,
        "frame_interval": _positive(info.frame_interval, "frame_interval"),
        "wavelengths": [_positive(one, "each wavelength") for one in info.wavelengths],
        "nodata": None if info.nodata is None else float(info.nodata),
    }
