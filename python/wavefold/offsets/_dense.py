"""Matches a grid of windows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import ANY_NUMBER, Array, host_result_like, on_host, shape_of, to_dlpack
from .._options import Devices, Progress, Sizes, with_options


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
    """The correlation at the oversampled peak."""
    valid: Array
    """False for a window that is flat, not finite, masked or outside an image, or if refining fails."""
    at_border: Array
    """The peak lies on the edge of the search range, so the offset is unreliable."""
    corners: Array
    """Each window's first row and column in the reference."""
    centers: Array
    """Each window's centre in the reference."""
    window: Array
    """Each window's size, which ``max_window`` may have raised."""
    estimator: str


@with_options("OffsetOptions", "Execution")
def dense(
    reference: Array,
    secondary: Array,
    *,
    window: Sizes = 64,
    search: Sizes = 20,
    skip: Sizes = 64,
    gross_offset: ArrayLike = (0, 0),
    deramp: Literal["magnitude", "carrier", "none", "tops"] = "carrier",
    estimator: Literal["refined", "ampcor"] = "refined",
    nodata: float | Literal["none"] | None = None,
    reference_mask: Array | None = None,
    secondary_mask: Array | None = None,
    margin: int = 0,
    start: Sizes | None = None,
    count: Sizes | None = None,
    centers: ArrayLike | None = None,
    coarse_search: Sizes | None = None,
    max_window: int | None = None,
    prefilter: Literal["none", "high_pass", "wallis"] | None = None,
    prefilter_width: int = 11,
    deramp_axes: Literal["both", "rows", "columns"] = "both",
    raw_oversampling: int = 2,
    zoom: int = 4,
    surface_oversampling: int = 32,
    interpolation: Literal["fft", "sinc"] = "fft",
    snr_box: int = 21,
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
    gpu_memory_limit: int | None = None,
    progress: Progress | None = None,
) -> Field:
    """Match a grid of windows of the reference in the secondary, to a fraction of a pixel.

    Args:
        reference: A real or complex image. A NumPy masked array's mask is honoured.
        secondary: The image in which the windows are sought. It may have any size and scale.
        nodata: Samples of this value, which may be NaN, are left out. With "none", zeros count as data
            even where they look like fill.
        reference_mask: The reference's samples are left out where this is 0, NaN or False.
        secondary_mask: The secondary's samples are left out where this is 0, NaN or False.
        progress: Called as ``progress(done, total)``, counting windows. An exception cancels the job.
    """
    return match_windows(_core.dense_offsets, reference, secondary, locals())


def window_keywords(shape: tuple[int, ...], given: Mapping[str, Any]) -> dict[str, Any]:
    """Bring the arrays among the keywords to the host, and check their axes against the grid's."""
    gross = on_host(given["gross_offset"])
    centers = None if given["centers"] is None else on_host(given["centers"])
    keywords = {**given, "gross_offset": gross, "centers": centers}
    if centers is not None and (given["start"] is not None or given["count"] is not None):
        raise ValueError("centers take the place of start and count")
    if gross.ndim > 2 and centers is None:
        needed = (*_core.WindowLayout(shape, keywords).shape, 2)
        if gross.shape != needed:
            raise ValueError(f"gross_offset has the shape {gross.shape}, but the grid needs {needed}")
    return keywords


def _image_parts(image: Array, mask: Array | None, nodata: float | str | None) -> tuple[Any, ...]:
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
        nodata is None,
    )


def match_windows(
    match: Callable[..., Any], reference: Array, secondary: Array, given: Mapping[str, Any]
) -> Field:
    """Run one of the module's two ways of matching with the keywords of :func:`dense`."""
    keywords = window_keywords(shape_of(reference), given)
    shape, tables = match(
        _image_parts(reference, given["reference_mask"], given["nodata"]),
        _image_parts(secondary, given["secondary_mask"], given["nodata"]),
        keywords,
    )
    axes = shape if keywords["centers"] is None else keywords["centers"].shape[:-1]
    trailing: dict[int, tuple[int, ...]] = {1: (), 2: (2,), 4: (2, 2)}
    arrays = {
        name: host_result_like(reference, table.reshape((*axes, *trailing[table.shape[1]])))
        for name, table in tables.items()
    }
    return Field(**arrays, estimator=given["estimator"])
