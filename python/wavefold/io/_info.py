"""What is known of an image besides its voxels."""

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field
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
    optics: Mapping[str, Any] = field(default_factory=dict)
    """Those that are known of ``modality``, ``na``, ``immersion_index``, ``wavelength`` (of the emission, or
    of a hologram's light), ``excitation`` and ``pinhole`` (in Airy units). Where channels differ a value is
    a list, with None for unknown."""
    nodata: float | None = None
    """The value of samples that hold no data."""
    georeference: Georeference | None = None
    cell: Cell | None = None
    series_count: int = 1
    """How many images its file holds."""
    channel_nodata: Sequence[float | None] = ()
    """Each channel's ``nodata``, if they differ."""
    has_mask: bool = False
    """Its file has a mask band or an alpha band, which opens with ``dataset=":mask"``."""
    radar_spacing: Sequence[float] = (0, 0)
    """The metres between pixels along the track and in range, or 0 where they are unknown."""


_OPTICS = ("modality", "na", "immersion_index", "wavelength", "excitation", "pinhole")


def _joined(channels: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    lists = {key: [channel.get(key) for channel in channels] for key in _OPTICS}
    return {
        key: values[0] if len(set(values)) == 1 else values for key, values in lists.items() if any(values)
    }


def _by_channel(optics: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    channels: list[dict[str, Any]] = [{} for _ in range(count if optics else 0)]
    for key, given in optics.items():
        if key not in _OPTICS:
            raise ValueError(f"optics has {key!r}, but its keys are {', '.join(_OPTICS)}")
        values = list(given) if np.ndim(given) else [given] * count
        if len(values) != count:
            raise ValueError(f"optics has {len(values)} values of {key}, but the image has {count} channels")
        for channel, value in zip(channels, values, strict=True):
            if value is not None:
                channel[key] = value if key == "modality" else _positive(value, key)
    return channels


def channel_count(info: ImageInfo) -> int:
    """Give the length of the axis C, or 1."""
    return int(
        dict(zip(info.axes.upper() or "TCZYX"[-len(info.shape) :], info.shape, strict=False)).get("C", 1)
    )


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
        optics=_joined(fields["optics"]),
        series_count=fields["series_count"],
        nodata=fields["nodata"],
        channel_nodata=tuple(fields["channel_nodata"]),
        has_mask=fields["has_mask"],
        radar_spacing=tuple(fields["radar_spacing"]),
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
        "optics": _by_channel(info.optics, channel_count(info)),
        "nodata": None if info.nodata is None else float(info.nodata),
    }
