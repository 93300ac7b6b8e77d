"""Hands the images of a pair to the compiled module."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core
from .._arrays import ANY_NUMBER, Array, on_host, to_dlpack
from ..io._coordinates import Coordinates, coordinates_of


def unlabelled(array: Array | None) -> Array:
    """Give an xarray's own array, and any other as it is."""
    return array.data if hasattr(array, "coords") and array is not None else array


def coordinates_and_origin(
    reference: Array, secondary: Array
) -> tuple[Coordinates | None, tuple[float, ...]]:
    """Give the reference's coordinates, and by those the pixel at which the secondary starts."""
    here, there = coordinates_of(reference), coordinates_of(secondary)
    if here is None or there is None:
        return here, (0, 0)
    if here.dims == there.dims[::-1]:
        raise ValueError(f"the reference's axes are {here.dims}, but the secondary's are {there.dims}")
    if here.crs and there.crs and here.crs != there.crs and not _core.is_same_crs(here.crs, there.crs):
        raise ValueError(
            "the images have different coordinate systems; wavefold.workflows.offsets reprojects one"
        )
    drifts = abs(np.divide(there.step, here.step) - 1) * np.minimum(
        reference.shape[-2:], secondary.shape[-2:]
    )
    if drifts.max() > 0.01:
        steps = (" by ".join(f"{step:.9g}" for step in one.step) for one in (here, there))
        raise ValueError(
            "the reference's coordinates have steps of {}, but the secondary's {}".format(*steps)
        )
    return here, tuple(np.subtract(there.first, here.first) / here.step)


def image_parts(
    image: Array, mask: Array | None, nodata: float | str | None, origin: tuple[float, ...] = (0, 0)
) -> tuple[Any, ...]:
    """Give an image with all that says where it has data."""
    image, mask = unlabelled(image), unlabelled(mask)
    if isinstance(mask, np.ma.MaskedArray):
        mask = mask.filled(0)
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
