"""Matches a grid of windows."""

from typing import Literal

from numpy.typing import ArrayLike

from .. import _core
from .._arrays import Array, shape_of
from .._options import Devices, Progress, Sizes, with_options
from ._field import Field, Placement, arrays_of
from ._images import coordinates_and_origin, image_parts, plain_mask, unlabelled, window_keywords


@with_options("OffsetOptions", "Execution")
def dense(
    reference: Array,
    secondary: Array,
    *,
    window: Sizes = 64,
    search: Sizes = 20,
    skip: Sizes = 64,
    gross_offset: ArrayLike = (0, 0),
    deramp: Literal["magnitude", "carrier", "none", "tops", "auto"] = "auto",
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
    validate: bool = True,
    deform: int = 0,
    stack: bool = False,
    stable_mask: Array | None = None,
    destripe: bool = False,
    prefilter: Literal["none", "high_pass", "wallis", "auto"] | None = "auto",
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
        reference: A real or complex image. A NumPy masked array's mask is honoured, and so are the
            coordinates of an xarray.
        secondary: The image in which the windows are sought. It may have any size and scale.
        nodata: Samples of this value are left out, besides NaN and any fill that is found. With "none", no
            fill is looked for.
        reference_mask: The reference's samples are left out where this is 0, NaN or False.
        secondary_mask: The secondary's samples are left out where this is 0, NaN or False.
        progress: Called as ``progress(done, total)``, counting windows. An exception cancels the job.
    """
    keywords = window_keywords(shape_of(reference), locals())
    coordinates, origin = coordinates_and_origin(reference, secondary, keywords)
    tables, settings, parts = _core.dense_offsets(
        image_parts(reference, reference_mask, nodata),
        image_parts(secondary, secondary_mask, nodata, origin),
        {**keywords, "stable_mask": plain_mask(stable_mask)},
    )
    placement = Placement._make((*parts, coordinates))
    axes = placement.shape if centers is None else keywords["centers"].shape[:-1]
    arrays = arrays_of(tables, axes, unlabelled(reference))
    return Field(**arrays, estimator=estimator, settings=settings, placement=placement)
