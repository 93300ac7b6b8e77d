"""Brings the secondary onto the reference's grid."""

from typing import Literal

from .. import _core
from .._arrays import Array, host_result_like
from .._options import Devices, with_options
from ._field import Field, tables_of
from ._images import image_parts, origin_of, require_on_grid, unlabelled


@with_options("Execution")
def resample(
    secondary: Array,
    field: Field,
    *,
    nodata: float | Literal["none"] | None = None,
    mask: Array | None = None,
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
) -> Array:
    """Move the secondary by a field, whose gaps are bridged, so that it lies on the reference.

    The result has the reference's shape, and is float32 or complex64. It is NaN where the secondary has no
    data within four pixels. An xarray gives one with the reference's coordinates.

    Args:
        secondary: The image that :func:`dense` was given, or another on its grid. It may be a stack, and an
            xarray may be a crop.
        field: Offsets on a regular grid.
        nodata: Samples of this value are left out. With "none", no fill is looked for.
        mask: The samples are left out where this is 0, NaN or False.
    """
    placement = field.placement
    axes, sizes = placement.coordinates, placement.reference_size
    require_on_grid(mask, secondary, "mask")
    if origin := origin_of(secondary, axes, sizes, "the secondary"):
        placement = placement._replace(origin_shift=(-origin[0], -origin[1]))
    moved = _core.resample_by_field(
        image_parts(secondary, mask, nodata), tables_of(field), placement, locals()
    )
    result = host_result_like(unlabelled(secondary), moved)
    if axes is None or origin is None:
        return result
    coords = {
        name: one for name, one in secondary.coords.items() if not set(one.dims) & set(secondary.dims[-2:])
    }
    for name, first, step, size in zip(axes.dims, axes.first, axes.step, sizes, strict=True):
        coords[name] = [first + step * index for index in range(size)]
    return type(secondary)(result, coords, (*secondary.dims[:-2], *axes.dims), secondary.name)
