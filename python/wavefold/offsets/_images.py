"""Hands the images of a pair to the compiled module."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays import ANY_NUMBER, Array, on_host, shape_of, to_dlpack
from ..io._coordinates import Coordinates, coordinates_of


def unlabelled(array: Array | None) -> Array:
    """Give an xarray's own array, and any other as it is."""
    return array.data if hasattr(array, "coords") and array is not None else array


def origin_of(
    other: Array, here: Coordinates | None, size: Sequence[int], name: str
) -> tuple[float, ...] | None:
    """Give the pixel of an image with these coordinates at which another starts, if both have some."""
    there = coordinates_of(other)
    if here is None or there is None:
        return None
    if here.dims == there.dims[::-1]:
        raise ValueError(f"{name} has the axes {there.dims}, but needs {here.dims}")
    if here.crs and there.crs and here.crs != there.crs and not _core.is_same_crs(here.crs, there.crs):
        raise ValueError(
            f"{name} has another coordinate system; wavefold.workflows.offsets reprojects a secondary"
        )
    drifts = abs(np.subtract(there.step, here.step)) * np.minimum(size, other.shape[-2:])
    if any(drifts > 0.01 * np.abs(here.step) + here.rounding + there.rounding):
        needed, own = (" by ".join(f"{step:.9g}" for step in one.step) for one in (here, there))
        raise ValueError(f"the coordinates must have steps of {needed}, but those of {name} are {own}")
    return tuple(np.subtract(there.first, here.first) / here.step)


def require_on_grid(mask: Array | None, image: Array, name: str) -> None:
    """Refuse a mask whose coordinates are not its image's."""
    origin = (
        origin_of(mask, coordinates_of(image), shape_of(image)[-2:], name) if coordinates_of(mask) else None
    )
    if origin and max(map(abs, origin)) > 0.5:
        raise ValueError(
            f"{name} starts at row {origin[0]:g}, column {origin[1]:g} of its image, not at 0, 0"
        )


def coordinates_and_origin(
    reference: Array, secondary: Array, masks: Mapping[str, Any]
) -> tuple[Coordinates | None, tuple[float, ...]]:
    """Give the reference's coordinates, and by those the pixel at which the secondary starts."""
    for name, image in (
        ("reference_mask", reference),
        ("secondary_mask", secondary),
        ("stable_mask", reference),
    ):
        require_on_grid(masks.get(name), image, name)
    here = coordinates_of(reference)
    return here, origin_of(secondary, here, shape_of(reference)[-2:], "the secondary") or (0, 0)


def plain_mask(mask: Array | None) -> Array | None:
    """Give a mask without labels, and with 0 where it is itself masked."""
    mask = unlabelled(mask)
    return mask.filled(0) if isinstance(mask, np.ma.MaskedArray) else mask


def image_parts(
    image: Array, mask: Array | None, nodata: float | str | None, origin: tuple[float, ...] = (0, 0)
) -> tuple[Any, ...]:
    """Give an image with all that says where it has data."""
    image, mask = unlabelled(image), plain_mask(mask)
    if isinstance(image, np.ma.MaskedArray):
        shown = ~np.ma.getmaskarray(image)
        image, mask = image.data, shown if mask is None else np.where(shown, on_host(mask), 0)
    missing = None if nodata is None or nodata == "none" else float(nodata)
    return (
        to_dlpack(image, kinds=ANY_NUMBER),
        missing,
        None if mask is None else to_dlpack(mask),
        nodata != "none",
        origin,
    )


def window_keywords(shape: tuple[int, ...], given: Mapping[str, Any]) -> dict[str, Any]:
    """Bring the arrays among the keywords to the host, and check their axes against the grid's."""
    gross = on_host(given["gross_offset"])
    centers = None if given["centers"] is None else on_host(given["centers"])
    keywords = {**given, "gross_offset": gross, "centers": centers}
    if centers is not None and (given["start"] is not None or given["count"] is not None):
        raise ValueError("centers take the place of start and count")
    if gross.ndim > 2 and centers is None:
        needed = (*_core.grid_shape(shape, {**keywords, "destripe": False, "stable_mask": None}), 2)
        if gross.shape != needed:
            raise ValueError(f"gross_offset has the shape {gross.shape}, but the grid needs {needed}")
    return keywords
