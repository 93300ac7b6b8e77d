"""A field of offsets, and what can be made of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._arrays import Array, host_result_like, on_host
from .._options import with_options
from ..io._coordinates import Coordinates

ARRAYS: dict[str, tuple[type, tuple[int, ...]]] = {
    **dict.fromkeys(("offsets", "raw_offsets"), (np.float32, (2,))),
    "covariance": (np.float32, (2, 2)),
    **dict.fromkeys(("gross", "corners", "centers", "window"), (np.int32, (2,))),
    **dict.fromkeys(("snr", "peak", "false_match"), (np.float32, ())),
    **dict.fromkeys(("valid", "at_border"), (bool, ())),
    "reason": (np.uint8, ()),
}
"""The arrays of a field: each one's type, and its axes after the grid's."""


class Placement(NamedTuple):
    """How a field lies on its images."""

    shape: tuple[int, int]
    """The grid's rows and columns. Scattered centres form one column."""
    reference_size: tuple[int, int]
    skip: tuple[int, int] | None
    """None for scattered centres."""
    origin_shift: tuple[float, float]
    """Where the reference's first pixel lies in the secondary, by their coordinates."""
    coordinates: Coordinates | None
    """The reference's, if it is an xarray."""


@dataclass(frozen=True, eq=False)
class Field:
    """The result of :func:`dense`. Every array starts with the grid's axes."""

    offsets: Array
    """The whole displacement, the gross offset included. It is NaN where a window is not valid."""
    gross: Array
    """The whole-pixel offset around which each window was sought."""
    snr: Array
    """The squared peak of the coarse correlation over the mean square around it; 0 without data."""
    covariance: Array
    """A 2x2 matrix in square pixels. It is 99 times the identity where it is unknown."""
    peak: Array
    """The correlation at the refined peak."""
    valid: Array
    """The match can be trusted. With ``ampcor`` or without ``validate``, it only says that there is one."""
    at_border: Array
    """The peak lies on the edge of the search range, so the offset is unreliable."""
    corners: Array
    """Each window's first row and column in the reference."""
    centers: Array
    """Each window's centre in the reference."""
    window: Array
    """Each window's size, which ``max_window`` may have raised."""
    estimator: str
    raw_offsets: Array
    """What was found, whatever the verdict, and before any correction by stable ground."""
    false_match: Array
    """The chance that unrelated images give such a peak, and as many neighbours that agree."""
    reason: Array
    """0 valid, 1 no_data, 2 at_border, 3 not_refined, 4 weak or 5 ambiguous."""
    settings: Mapping[str, Any]
    """What the defaults chose, and what the stable ground showed."""
    placement: Placement

    @with_options("VelocityOptions")
    def to_xarray(
        self,
        *,
        time_span: float | str | None = None,
        pixel_size: float | str | Sequence[float | str] | None = None,
        distances: Literal["ground", "map"] = "ground",
    ) -> Any:
        """Give the bands of the files as an ``xarray.Dataset``, on the coordinates of the windows' middles.

        Args:
            time_span: The days from the reference to the secondary, or a text such as "36h". It adds
                velocities in metres a day.
        """
        import xarray

        given = self.placement.coordinates
        axes = given or Coordinates(("y", "x"), (0, 0), (1, 1), ("pixel", "pixel"), "")
        options = {"time_span": time_span, "pixel_size": pixel_size, "distances": distances}
        bands = _core.offset_bands(tables_of(self), self.placement, given and given.georeference(), options)
        corners, windows = (
            on_host(one).reshape(*self.placement.shape, 2) for one in (self.corners, self.window)
        )
        middles = axes.first + (corners + (windows - 1) / 2) * axes.step
        is_regular = self.placement.skip is not None
        dims = axes.dims if is_regular else ("point", "point_column")[: len(self.snr.shape)]
        shape = self.placement.shape if is_regular else tuple(self.snr.shape)
        coords: dict[str, Any] = {}
        for axis, (name, unit) in enumerate(zip(axes.dims, axes.units, strict=True)):
            along = (
                (name, np.median(middles[..., axis], 1 - axis))
                if is_regular
                else (dims, middles[..., axis].reshape(shape))
            )
            coords[name] = (*along, {"units": unit} if unit else {})
        if axes.crs:
            coords["spatial_ref"] = ((), 0, {"crs_wkt": axes.crs, "spatial_ref": axes.crs})
        variables = {}
        for name, unit, flags, values in bands:
            attrs: dict[str, Any] = {"grid_mapping": "spatial_ref"} if axes.crs else {}
            if flags:
                attrs |= {
                    "flag_values": np.arange(len(flags), dtype=np.int8),
                    "flag_meanings": " ".join(flags),
                }
            elif unit:
                attrs["units"] = unit
            variables[name] = (dims, np.asarray(values, np.int8 if flags else None).reshape(shape), attrs)
        return xarray.Dataset(variables, coords, {"Conventions": "CF-1.8", "estimator": self.estimator})


def tables_of(field: Field) -> dict[str, Any]:
    """Give the arrays as the module reads them."""
    return {name: np.ascontiguousarray(on_host(getattr(field, name)), float) for name in ARRAYS}


def arrays_of(tables: Mapping[str, Any], axes: Sequence[int], model: Array = None) -> dict[str, Array]:
    """Give the module's tables the grid's axes, as the kind of array that ``model`` is."""
    return {
        name: host_result_like(model, tables[name].reshape((*axes, *more)))
        for name, (_, more) in ARRAYS.items()
    }
