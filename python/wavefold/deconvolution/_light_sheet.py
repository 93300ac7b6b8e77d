"""Light-sheet microscopy: several views of one specimen, and oblique stacks."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from .. import _core
from .._arrays import Array, affine_rows, integers, like, to_dlpack
from .._options import Devices, Progress, Sizes, with_options

Mode: TypeAlias = Literal["independent", "efficient_bayesian", "optimization_1", "optimization_2"]
SkewAxis: TypeAlias = Literal["x", "y"]


@with_options("MultiviewOptions", "Execution")
def deconvolve_multiview(
    views: Sequence[Array] | Array,
    psfs: Sequence[Array] | Array,
    *,
    weights: Sequence[Array] | Array | None = None,
    iterations: int = 10,
    mode: Mode = "optimization_1",
    tikhonov: float = 0.006,
    osem: float | Literal["min", "mean"] = 1,
    start: Literal["fused", "average"] | Array = "fused",
    outside: Literal["one", "mirror"] = "one",
    background: float | Sequence[float] | None = None,
    gains: Literal["auto"] | float | Sequence[float] = "auto",
    defects: Literal["auto", "none"] = "auto",
    precision: Literal["auto", "float32"] = "auto",
    prepare_psf: bool | Literal["auto"] = "auto",
    block: Sizes | None = None,
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
    gpu_memory_limit: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Deconvolve several views of one specimen into one image (Preibisch et al., 2014).

    Args:
        views: The views on one grid (see :func:`register_view`). A 0 is data, unless it is fill or its
            weight is 0.
        psfs: One PSF for each view, on the views' grid.
        weights: One array of weights for each view, which need not be normalised. By default a view
            weighs 1 wherever it has data.
        progress: Called as ``progress(done, total)`` after each view. An exception cancels the job.
    """
    views = list(views)
    result = _core.deconvolve_multiview(
        [to_dlpack(view) for view in views],
        [to_dlpack(psf) for psf in psfs],
        [] if weights is None else [to_dlpack(weight) for weight in weights],
        locals(),
    )
    return like(views[0], result)


@with_options("Blending", "Execution")
def register_view(
    raw: Array,
    affine: ArrayLike,
    shape: Sequence[int],
    *,
    origin: Sequence[int] = (0, 0, 0),
    blend_border: float = -8,
    blend_range: float = 12,
    device: str = "auto",
    threads: int | None = None,
) -> tuple[Array, Array]:
    """Sample a raw view trilinearly on the common grid, and give it with its weights.

    Args:
        raw: The view's volume, as it was recorded.
        affine: A 3x4 or 4x4 matrix that maps the view's (z, y, x, 1) to the common grid.
        shape: The shape of the result.
        origin: Where the result starts on the common grid.
        device: Where a view on the host is sampled: "cpu", "cuda", "cuda:N", or "auto", which takes a GPU for
            a large one. A GPU without room for it is not used.
    """
    voxels, weights = _core.register_view(
        to_dlpack(raw), affine_rows(affine), integers(origin), integers(shape), locals()
    )
    return like(raw, voxels), like(raw, weights)


def shear_of(step: float, angle: float, pixel: float) -> float:
    """Give ``step * cos(angle) / pixel``, for an angle in degrees. The step's sign is the instrument's."""
    return _core.shear_of(step, angle, pixel)


@with_options("DeskewOptions", "Execution")
def deskew(
    stack: Array,
    shear: float,
    *,
    fill: float = 0,
    rotate: bool = False,
    angle: float = 31.5,
    skew_axis: SkewAxis = "x",
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Shift plane z along x, or y, by ``shear * (z - nz / 2)`` pixels, on a grid wide enough for all.

    Args:
        stack: A raw volume (z, y, x). The result's planes are ``step * sin(angle)`` apart.
        shear: How many pixels the specimen moves from one plane to the next; :func:`shear_of` gives it.
        device: Where the job runs: "cpu", "cuda", "cuda:N", or "auto", which is where the stack lives,
            but a GPU for rotating a large one.
    """
    return like(stack, _core.deskew(to_dlpack(stack), locals()))
