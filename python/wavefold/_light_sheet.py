"""Light-sheet microscopy: several views of one specimen, and oblique stacks."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, affine_rows, host_result_like, integers, lend, like
from ._execution import Devices, Progress, Sizes, execution

Mode: TypeAlias = Literal["independent", "efficient_bayesian", "optimization_1", "optimization_2"]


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
    block: Sizes | None = None,
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
    gpu_memory_limit: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Deconvolve several views of one specimen into one image (Preibisch et al., 2014).

    Args:
        views: On one grid (see :func:`register_view`), with 0 where a view has no data.
        psfs: One for each view, on that grid.
        weights: One array for each view; by default 1 wherever it has data. They are normalised here.
        iterations: Each visits every view in turn.
        mode: How a view's back projector takes the other PSFs into account; later ones converge faster.
        tikhonov: The regulariser's weight.
        osem: Multiplies the weights: a number, or the least or mean count of overlapping views.
        start: The blurred weighted mean of the views, a constant, or an image.
        outside: The ratio that the second convolution sees outside the image.
        block: Forces blocks of at most this shape, halos included. The result is the same.
        device: "cpu", "cuda", "cuda:N", or "auto": the first view's GPU, else any GPU, else the CPU.
            A list of them shares the blocks, if there are any.
        threads: By default every usable core.
        memory_limit: Bytes of host memory besides the arrays and the result; by default what is free.
        gpu_memory_limit: Bytes on each GPU; by default what is free.
        progress: Called as ``progress(done, total)`` after each view. An exception cancels the job.
    """
    views = list(views)
    result = _core.deconvolve_multiview(
        [lend(view) for view in views],
        [lend(psf) for psf in psfs],
        [] if weights is None else [lend(weight) for weight in weights],
        iterations,
        mode,
        tikhonov,
        osem if isinstance(osem, str) else float(osem),
        start if isinstance(start, str) else lend(start),
        outside,
        execution(device, threads, memory_limit, gpu_memory_limit, block),
        progress,
    )
    return like(views[0], result)


def register_view(
    raw: Array,
    affine: ArrayLike,
    shape: Sequence[int],
    *,
    origin: Sequence[int] = (0, 0, 0),
    blend_border: float = -8,
    blend_range: float = 12,
    threads: int | None = None,
) -> tuple[Array, Array]:
    """Sample a raw view trilinearly on the common grid, on the CPU, and give it with its blending weights.

    Args:
        raw: A volume.
        affine: A 3x4 or 4x4 matrix that maps the view's (z, y, x, 1) to the common grid.
        shape: Of the result.
        origin: Where the result starts on the common grid.
        blend_border: How far inside the view's faces its weight reaches 0, in voxels of the result.
        blend_range: The distance over which the weight rises to 1.
        threads: By default every usable core.
    """
    box = (integers(origin), integers(shape))
    voxels, weights = _core.register_view(
        lend(raw), affine_rows(affine), *box, blend_border, blend_range, threads or 0
    )
    return host_result_like(raw, voxels), host_result_like(raw, weights)


def shear_of(step: float, angle: float, pixel: float) -> float:
    """Give ``step * cos(angle) / pixel``, for an angle in degrees. The step's sign is the instrument's."""
    return _core.shear_of(step, angle, pixel)


def deskew(
    stack: Array,
    shear: float,
    *,
    fill: float = 0,
    rotate: bool = False,
    angle: float = 31.5,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Shift plane z along x by ``shear * (z - nz / 2)`` pixels, on a grid wide enough for all.

    Args:
        stack: A raw volume (z, y, x). The result's planes are ``step * sin(angle)`` apart.
        shear: See :func:`shear_of`.
        fill: The value where there is no data, such as the camera's offset.
        rotate: Level the coverslip too, on the CPU. The voxels are then cubes of one pixel.
        angle: Between the sheet and the coverslip, in degrees; used to rotate.
        device: "auto" is where the stack lives.
        threads: By default every usable core.
    """
    return like(stack, _core.deskew(lend(stack), shear, fill, rotate, angle, execution(device, threads)))
