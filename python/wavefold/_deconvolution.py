"""Convolution and Richardson-Lucy deconvolution."""

import warnings
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from . import _core
from ._arrays import Array, floats, gpu_of, integers, lend, lend_output, like, shape_of

ConvolutionBoundary: TypeAlias = Literal["mirror", "circular", "zero", "one"]
DeconvolutionBoundary: TypeAlias = Literal["free", "mirror", "circular"]
Acceleration: TypeAlias = Literal["auto", "heavy_ball", "biggs_andrews", "none"]
BackProjector: TypeAlias = Literal["matched", "wiener_butterworth"]
Start: TypeAlias = Literal["auto", "flat", "image"]
Progress: TypeAlias = Callable[[int, int], object]


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=3)


def _device_for(image: Array, device: str) -> str:
    return (gpu_of(image) or device) if device == "auto" else device


class _Plan:
    device: str
    """Where it runs: "cpu" or "cuda:N"."""
    path: str
    """The code that transforms: "avx512", "avx2" or "baseline" on the CPU, "fused" or "cufft" on a GPU."""
    padded_shape: tuple[int, ...]
    """The periodic grid that it works on."""

    def __init__(self, info: tuple[str, str, list[int]]) -> None:
        self.device, self.path, padded_shape = info
        self.padded_shape = tuple(padded_shape)


class Convolver(_Plan):
    """A reusable plan that convolves images of one shape; see :func:`convolve` for the arguments."""

    def __init__(
        self,
        shape: Sequence[int],
        kernel: Array,
        *,
        boundary: ConvolutionBoundary = "mirror",
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self._plan = _core.Convolver(integers(shape), lend(kernel), boundary, device, threads or 0, _warn)
        super().__init__(self._plan.info())

    def __call__(self, image: Array, *, out: Array | None = None) -> Array:
        """Convolve one image, into the contiguous float32 array ``out`` if it is given."""
        result = self._plan.run(lend(image), lend_output(out))
        return like(image, result) if out is None else out


class Deconvolver(_Plan):
    """A reusable plan that deconvolves images of one shape; see :func:`deconvolve` for the arguments."""

    iterations: int = 0
    """How many iterations the last call ran."""
    divergence: float | None = None
    """With a tolerance, the mean I-divergence in the last call's last iteration."""

    def __init__(
        self,
        shape: Sequence[int],
        psf: Array,
        *,
        iterations: int | None = None,
        boundary: DeconvolutionBoundary = "free",
        acceleration: Acceleration = "auto",
        back_projector: BackProjector = "matched",
        background: float = 0,
        tolerance: float = 0,
        total_variation: float = 0,
        voxel_size: Sequence[float] | None = None,
        start: Start = "auto",
        floor: float | None = None,
        wiener_alpha: float = 0.05,
        butterworth_beta: float | None = None,
        butterworth_order: int = 10,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        options = _core.DeconvolveOptions(
            iterations=iterations,
            boundary=boundary,
            acceleration=acceleration,
            back_projector=back_projector,
            wiener_alpha=wiener_alpha,
            butterworth_beta=butterworth_beta,
            butterworth_order=butterworth_order,
            start=start,
            background=background,
            tolerance=tolerance,
            total_variation=total_variation,
            voxel_size=floats(voxel_size),
            floor=floor,
        )
        self._plan = _core.Deconvolver(integers(shape), lend(psf), options, device, threads or 0, _warn)
        super().__init__(self._plan.info())

    def __call__(self, image: Array, *, out: Array | None = None, progress: Progress | None = None) -> Array:
        """Deconvolve one image, into the contiguous float32 array ``out`` if it is given."""
        result, self.iterations, self.divergence = self._plan.run(lend(image), lend_output(out), progress)
        return like(image, result) if out is None else out


def convolve(
    image: Array,
    kernel: Array,
    *,
    boundary: ConvolutionBoundary = "mirror",
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Convolve an image of 1 to 3 axes: ``out[i] = sum(kernel[j] * image[i + K // 2 - j])``.

    Args:
        image: Finite values.
        kernel: As many axes as the image, of any size. It is not normalised.
        boundary: What lies outside the image. "mirror" does not repeat the edge.
        device: "cpu", "cuda", "cuda:N", or "auto": the image's GPU, else any GPU, else the CPU.
        threads: By default every usable core.
    """
    device = _device_for(image, device)
    return Convolver(shape_of(image), kernel, boundary=boundary, device=device, threads=threads)(image)


def deconvolve(
    image: Array,
    psf: Array,
    *,
    iterations: int | None = None,
    boundary: DeconvolutionBoundary = "free",
    acceleration: Acceleration = "auto",
    back_projector: BackProjector = "matched",
    background: float = 0,
    tolerance: float = 0,
    total_variation: float = 0,
    voxel_size: Sequence[float] | None = None,
    start: Start = "auto",
    floor: float | None = None,
    wiener_alpha: float = 0.05,
    butterworth_beta: float | None = None,
    butterworth_order: int = 10,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Deconvolve an image of 1 to 3 axes by Richardson-Lucy.

    Args:
        image: Finite values; negative ones count as 0.
        psf: As many axes as the image, with its centre at ``K // 2``. It is scaled to sum 1.
        iterations: By default 25; 5 with "wiener_butterworth"; at most 250 with a tolerance.
        boundary: "free" estimates what lies outside the image, which avoids ripples at its edges.
        acceleration: "auto" is "heavy_ball", or "none" with "wiener_butterworth".
        back_projector: "wiener_butterworth" needs far fewer iterations, and amplifies noise more.
        background: The camera's offset, in the image's units.
        tolerance: Stop once an iteration changes the I-divergence by less than this fraction.
        total_variation: The regulariser's weight; 0.002 is usual.
        voxel_size: For total variation, which uses its ratios. By default voxels are cubes.
        start: The first estimate. "auto" is "flat", or "image" with "wiener_butterworth".
        floor: The estimate's least value. By default 1e-6, and less if the image's mean is under 1e-3.
        wiener_alpha: See :func:`wavefold.psf.wiener_butterworth`.
        butterworth_beta: Likewise.
        butterworth_order: Likewise.
        device: "cpu", "cuda", "cuda:N", or "auto": the image's GPU, else any GPU, else the CPU.
        threads: By default every usable core.
        progress: Called as ``progress(done, total)`` after each iteration. An exception cancels the job.
    """
    options = {name: value for name, value in locals().items() if name not in ("image", "psf", "progress")}
    options["device"] = _device_for(image, device)
    return Deconvolver(shape_of(image), psf, **options)(image, progress=progress)
