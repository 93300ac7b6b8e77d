"""Reads the evenly spaced coordinates of an xarray as a map."""

from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array
from ._info import Georeference

_EASTWARD = ("x", "lon", "longitude", "easting")
_METRES = {"": 1, "km": 1000, "kilometre": 1000, "kilometer": 1000} | dict.fromkeys(
    ("m", "metre", "meter", "metres", "meters"), 1
)


class Coordinates(NamedTuple):
    """Those of the last two axes."""

    dims: tuple[str, ...]
    first: tuple[float, ...]
    step: tuple[float, ...]
    units: tuple[str, ...]
    crs: str
    rounding: tuple[float, ...] = (0, 0)
    """How far a coordinate may be out, as its type holds no more."""

    def georeference(self) -> Georeference:
        """Give the same as a file would state it."""
        top, left = (first - step / 2 for first, step in zip(self.first, self.step, strict=True))
        down, across = self.step
        is_turned = self.dims[0].lower() in _EASTWARD
        transform = (top, 0, down, left, across, 0) if is_turned else (left, across, 0, top, 0, down)
        is_angle = self.crs.startswith("GEOG") or any(name.lower().startswith("lat") for name in self.dims)
        unit = 0 if is_angle else _METRES.get(self.units[1].lower(), 0)
        return Georeference(self.crs, transform, meters_per_unit=unit)


def _rounding_of(values: Any) -> float:
    return 2 * float(np.spacing(abs(values).max())) if values.dtype.kind == "f" else 0


def _step_of(values: Any, name: str) -> float:
    step = (float(values[-1]) - float(values[0])) / (len(values) - 1)
    misses = abs(values - (float(values[0]) + step * np.arange(len(values))))
    if step == 0 or not misses.max() <= 0.01 * abs(step) + _rounding_of(values):
        steps = np.diff(values.astype(float))
        raise ValueError(
            f"the coordinates of {name} must be evenly spaced, "
            f"but their steps are {steps.min():g} to {steps.max():g}"
        )
    return step


def coordinates_of(array: Array) -> Coordinates | None:
    """Give None for an array that has no numbers as coordinates on both axes."""
    dims, coords = tuple(getattr(array, "dims", ()))[-2:], getattr(array, "coords", {})
    axes = [coords[name] for name in dims if name in coords]
    if len(axes) < 2 or any(axis.dtype.kind not in "iuf" or axis.size < 2 for axis in axes):
        return None
    systems = (one.attrs.get(key) for one in coords.values() for key in ("crs_wkt", "spatial_ref"))
    return Coordinates(
        tuple(map(str, dims)),
        tuple(float(axis[0]) for axis in axes),
        tuple(_step_of(np.asarray(axis), str(axis.name)) for axis in axes),
        tuple(str(axis.attrs.get("units", "")) for axis in axes),
        next((str(text) for text in systems if text), ""),
        tuple(_rounding_of(np.asarray(axis)) for axis in axes),
    )
