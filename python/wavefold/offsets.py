"""Dense offsets: where each window of one image reappears in another.

Pairs are (row, column), in pixels. A feature at p in the reference lies at p + offset in the secondary.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, host_result_like, lend, on_host, shape_of
from ._execution import Devices, Progress, Sizes, execution, sizes
from ._windows import windows_of

__all__ = ["Field", "Filtered", "covariance", "dense", "reject_outliers", "snr"]


@dataclass(frozen=True, eq=False)
class Field:
    """The result of :func:`dense`. Every array starts with the grid's axes."""

    offsets: Array
    """The whole displacement, the gross offset included. It is NaN where a window is not valid."""
    gross: Array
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
    centers: Array
    window: Array
    """The size that was used."""
    estimator: str


@dataclass(frozen=True, eq=False)
class Filtered:
    """The result of :func:`reject_outliers`."""

    offsets: Array
    """Outliers are NaN, or filled."""
    outliers: Array
    filled: Array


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
    nodata: float | None = None,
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
        secondary: Another, of any size and scale.
        window: The windows' size: one number, or (rows, columns), as for the other sizes.
        search: Half the range of offsets that is tried, around the gross offset.
        skip: The step between windows.
        gross_offset: Whole pixels: one pair, or an array with a pair for each window.
        deramp: For complex images. "carrier" centres each chip's spectrum, "tops" also follows a carrier
            that drifts along the rows, and "magnitude" drops the phase, which biases the offsets.
        estimator: "refined" is unbiased and has a calibrated covariance. "ampcor" is ISCE's.
        nodata: Samples of this value, which may be NaN, are left out.
        reference_mask: Samples are left out where it is 0, NaN or False.
        secondary_mask: The same for the secondary.
        margin: Keeps the grid this far from the edges.
        start: The first window's corner.
        count: The number of windows.
        centers: In place of the grid: an array of (row, column) pairs, whose other axes the results get.
        coarse_search: Half the range of a sparse first pass that finds each window's gross offset.
        max_window: Failures and outliers are tried again at twice the size, up to this.
        prefilter: Removes the local mean, and for "wallis" divides by the local standard deviation.
        prefilter_width: Of the box that "local" means; odd.
        deramp_axes: The axes that are deramped.
        raw_oversampling: Of the chips.
        zoom: Half the range that is searched again, oversampled.
        surface_oversampling: Of that correlation surface.
        interpolation: How it is oversampled.
        snr_box: The lags around the peak that count as noise.
        device: "cpu", "cuda", "cuda:N", or "auto": the reference's GPU, else any GPU, else the CPU.
            A list of them shares the work.
        threads: By default every usable core.
        memory_limit: Bytes of host memory besides the arrays and the result; by default what is free.
        gpu_memory_limit: Bytes on each GPU; by default what is free.
        progress: Called as ``progress(done, total)`` in windows. An exception cancels the job.
    """
    options, _, points = windows_of(shape_of(reference), locals())

    def parts(image: Array, mask: Array | None) -> tuple[Any, float | None, Any]:
        if isinstance(mask, np.ma.MaskedArray):
            mask = mask.filled(0)
        if isinstance(image, np.ma.MaskedArray):
            shown = ~np.ma.getmaskarray(image)
            image, mask = image.data, shown if mask is None else np.where(shown, on_host(mask), 0)
        missing = None if nodata is None else float(nodata)
        return lend(image, kinds="biufc"), missing, None if mask is None else lend(mask)

    shape, tables = _core.dense_offsets(
        parts(reference, reference_mask),
        parts(secondary, secondary_mask),
        options,
        execution(device, threads, memory_limit, gpu_memory_limit),
        progress,
    )
    axes = shape if points is None else points.shape[:-1]
    trailing: dict[int, tuple[int, ...]] = {1: (), 2: (2,), 4: (2, 2)}
    arrays = {
        name: host_result_like(reference, table.reshape((*axes, *trailing[table.shape[1]])))
        for name, table in tables.items()
    }
    return Field(**arrays, estimator=estimator)


def _stacked(surfaces: Array) -> tuple[Any, tuple[int, ...]]:
    """Give the surfaces with one leading axis, and the leading axes that they had."""
    shape = shape_of(surfaces)
    if len(shape) < 2:
        raise ValueError(f"surfaces need at least two axes, but their shape is {shape}")
    array = surfaces if hasattr(surfaces, "reshape") else np.asarray(surfaces)
    return lend(array.reshape((math.prod(shape[:-2]), *shape[-2:]))), shape[:-2]


def snr(surfaces: Array, *, box: int = 21, device: str = "auto", threads: int | None = None) -> Array:
    """Give each surface's squared peak over the mean square of the other values in a box around it.

    The last two axes are the lags. A surface that is not finite gives 0.
    """
    stack, axes = _stacked(surfaces)
    return host_result_like(surfaces, _core.surface_snr(stack, box, execution(device, threads)).reshape(axes))


def covariance(
    surfaces: Array, template_size: Sizes, *, device: str = "auto", threads: int | None = None
) -> Array:
    """Give the classic 2x2 covariance of each surface's peak, in square pixels.

    The last two axes are the lags. ``template_size`` is the template's number of pixels, or its shape.
    A peak on the border or without curvature gives 99 times the identity.
    """
    stack, axes = _stacked(surfaces)
    table = _core.surface_covariance(stack, math.prod(sizes(template_size)), execution(device, threads))
    return host_result_like(surfaces, table.reshape((*axes, 2, 2)))


def reject_outliers(
    offsets: Field | Array, *, threshold: float = 2, noise: float = 0.1, radius: int = 1, fill: bool = False
) -> Filtered:
    """Apply the normalised-median test (Westerweel and Scarano, 2005). The input is not changed.

    With m the median of a cell's neighbours and r their median distance from it, u is an outlier if
    ``|u - m| / (r + noise) > threshold`` on either axis. A cell with fewer than three neighbours is kept.

    Args:
        offsets: A field, or an array of shape (rows, columns, 2) with NaN where there is no offset.
            Infinite offsets, and a field's peaks on the search border, are always rejected.
        threshold: See above.
        noise: In pixels.
        radius: The neighbours are a square of ``2 * radius + 1`` cells.
        fill: Replaces outliers by the median of their neighbours. Cells that had no offset stay NaN.
    """
    given = offsets.offsets if isinstance(offsets, Field) else offsets
    values = np.ascontiguousarray(on_host(given), np.float32)
    if isinstance(offsets, Field):
        values = np.where(on_host(offsets.at_border)[..., None], np.float32(np.inf), values)
    if values.ndim != 3 or values.shape[2] != 2:
        raise ValueError(f"offsets must have the shape (rows, columns, 2), not {values.shape}")
    kept, flags = _core.reject_outliers(
        values.reshape(-1, 2), values.shape[:2], threshold, noise, radius, fill
    )
    outliers, filled = flags.T.reshape(2, *values.shape[:2]).copy()
    return Filtered(*(host_result_like(given, one) for one in (kept.reshape(values.shape), outliers, filled)))
