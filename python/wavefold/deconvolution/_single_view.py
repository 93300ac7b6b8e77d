"""Convolution and Richardson-Lucy deconvolution."""

import inspect
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from .. import _core
from .._arrays import (
    Array,
    device_for,
    integers,
    like,
    measured_voxels,
    on_host,
    optional_dlpack,
    output_dlpack,
    shape_of,
    to_dlpack,
)
from .._options import Devices, Progress, Sizes, with_options
from ..psf import skew
from ._light_sheet import SkewAxis, deskew

ConvolutionBoundary: TypeAlias = Literal["mirror", "circular", "zero", "one"]
DeconvolutionBoundary: TypeAlias = Literal["free", "mirror", "circular"]
Acceleration: TypeAlias = Literal["auto", "heavy_ball", "biggs_andrews", "none"]
BackProjector: TypeAlias = Literal["matched", "wiener_butterworth"]
Defects: TypeAlias = Literal["auto", "none"]
Start: TypeAlias = Literal["auto", "flat", "image"]
Tiles: TypeAlias = Literal["never", "auto", "always"]


class _Plan:
    device: str
    """Where it runs: "cpu" or "cuda:N"."""
    path: str
    """The code that transforms: "avx512", "avx2" or "baseline" on the CPU, "fused" or "cufft" on a GPU."""
    padded_shape: tuple[int, ...]
    """The periodic grid that it works on."""
    blocks: int
    """How many blocks a convolution is cut into."""
    block: tuple[int, ...] | None
    """The largest block's shape, halos included, if there are several blocks."""

    def __init__(self, info: _core.PlanInfo) -> None:
        self.device, self.path, self.blocks = info.device, info.path, info.blocks
        self.padded_shape, self.block = tuple(info.padded_shape), tuple(info.block) or None


@with_options("ConvolveOptions", "Execution")
class Convolver(_Plan):
    """A reusable plan that convolves images of one shape, as :func:`convolve` does.

    Args:
        shape: The shape of the images.
        kernel: The kernel, with as many axes as the images. It is not normalised.
    """

    def __init__(
        self,
        shape: Sequence[int],
        kernel: Array,
        *,
        boundary: ConvolutionBoundary = "mirror",
        block: Sizes | None = None,
        device: Devices = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
        gpu_memory_limit: int | None = None,
    ) -> None:
        self._plan = _core.Convolver(integers(shape), to_dlpack(kernel), locals())
        super().__init__(self._plan.info())

    def __call__(self, image: Array, *, out: Array | None = None, progress: Progress | None = None) -> Array:
        """Convolve one image, into the contiguous float32 array ``out`` if it is given."""
        result = self._plan.run(to_dlpack(image), output_dlpack(out), locals())
        return like(image, result) if out is None else out


@with_options("DeconvolveOptions", "Execution")
class Deconvolver(_Plan):
    """A reusable plan that deconvolves images of one shape, as :func:`deconvolve` does.

    Args:
        shape: The shape of the images.
        psf: The PSF, with as many axes as the images and its centre at ``K // 2``.
    """

    iterations: int = 0
    """How many iterations the last call ran."""
    divergence: float | None = None
    """With a tolerance, the mean I-divergence in the last call's last iteration."""
    defects: dict[str, float] | None = None
    """The last call's counts of ``zero_fill``, ``outliers`` and ``saturated`` voxels, and its ``lift``."""
    precision: Literal["float16", "float32"] = "float32"
    """How the last call stored its spectra."""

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
        mask: Array | None = None,
        defects: Defects = "auto",
        saturation: float | None = None,
        prepare_psf: bool | Literal["auto"] = "auto",
        psf_planes: Sequence[float] | None = None,
        precision: Literal["auto", "float32"] = "auto",
        block: Sizes | None = None,
        device: Devices = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
        gpu_memory_limit: int | None = None,
    ) -> None:
        self._plan = _core.Deconvolver(integers(shape), to_dlpack(psf), locals())
        self._mask = mask
        super().__init__(self._plan.info())

    def __call__(
        self,
        image: Array,
        *,
        out: Array | None = None,
        mask: Array | None = None,
        progress: Progress | None = None,
    ) -> Array:
        """Deconvolve one image, into the contiguous float32 array ``out`` if it is given.

        A ``mask`` takes the place of the plan's.
        """
        plain, mask = measured_voxels(image, self._mask if mask is None else mask)
        result, self.iterations, self.divergence, found, used_float16 = self._plan.run(
            to_dlpack(plain),
            output_dlpack(out),
            None if mask is self._mask else optional_dlpack(mask),
            locals(),
        )
        self.precision = "float16" if used_float16 else "float32"
        self.defects = dict(zip(("zero_fill", "outliers", "saturated", "lift"), found, strict=True))
        return like(image, result) if out is None else out


@with_options("ConvolveOptions", "Execution")
def convolve(
    image: Array,
    kernel: Array,
    *,
    boundary: ConvolutionBoundary = "mirror",
    block: Sizes | None = None,
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
    gpu_memory_limit: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Convolve an image of 1 to 3 axes: ``out[i] = sum(kernel[j] * image[i + K // 2 - j])``.

    Args:
        image: The image, whose values must be finite.
        kernel: The kernel, of any size, with as many axes as the image. It is not normalised.
        progress: Called as ``progress(done, total)`` as blocks finish. An exception cancels the job.
    """
    options = {name: value for name, value in locals().items() if name not in ("image", "kernel", "progress")}
    options["device"] = device_for(image, device)
    return Convolver(shape_of(image), kernel, **options)(image, progress=progress)


@with_options("DeconvolveOptions", "TileOptions", "Execution", "DeskewOptions")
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
    mask: Array | None = None,
    defects: Defects = "auto",
    saturation: float | None = None,
    prepare_psf: bool | Literal["auto"] = "auto",
    psf_planes: Sequence[float] | None = None,
    precision: Literal["auto", "float32"] = "auto",
    block: Sizes | None = None,
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
    gpu_memory_limit: int | None = None,
    tiles: Tiles = "never",
    overlap: Sizes | None = None,
    shear: float | None = None,
    skew_axis: SkewAxis = "x",
    progress: Progress | None = None,
) -> Array:
    """Deconvolve an image of 1 to 3 axes by Richardson-Lucy.

    Args:
        image: The image. Its values must be finite, unless they are masked; a masked array's mask counts.
        psf: The PSF, with as many axes as the image and its centre at ``K // 2``. It is scaled to sum 1.
        shear: With a shear, the image is taken as a raw light-sheet stack and the PSF as upright, and the
            result is deskewed as :func:`deskew` does.
        progress: Called as ``progress(done, total)`` after each iteration or tile. An exception cancels
            the job.
    """
    image, mask = measured_voxels(image, mask)
    if shear is not None:
        psf, prepare_psf = _skewed(psf, locals()), False
    result = like(image, _core.deconvolve(to_dlpack(image), to_dlpack(psf), locals()))
    if shear is None:
        return result
    is_one_device = isinstance(device, str) and "," not in device
    return deskew(
        result, shear, skew_axis=skew_axis, device=str(device) if is_one_device else "cpu", threads=threads
    )


def _skewed(psf: Array, keywords: dict[str, Any]) -> Array:
    """Give an upright PSF, or one for each plane, as the raw stack sees it. A bead is cleaned up first."""

    def one(upright: Array) -> Array:
        usable = np.asarray(_core.usable_psf(to_dlpack(upright), keywords))
        return skew(usable, keywords["shear"], skew_axis=keywords["skew_axis"])

    if keywords["psf_planes"] is None:
        return one(psf)
    each = [one(upright) for upright in on_host(psf)]
    reach = np.max([taps.shape for taps in each], axis=0) // 2
    return np.array([np.pad(taps, (reach - np.array(taps.shape) // 2)[:, None]) for taps in each])


def choose_iterations(image: Array, psf: Array, **keywords: Any) -> int:
    """Give the count of iterations that :func:`deconvolve` chooses from the data, with the same keywords.

    It is the count that best predicts a fifth of the voxels, which are hidden from a trial on a sample.
    """
    keywords = inspect.signature(deconvolve).bind(image, psf, **keywords).kwargs
    image, keywords["mask"] = measured_voxels(image, keywords.get("mask"))
    if keywords.get("shear") is not None:
        psf = _skewed(psf, {"skew_axis": "x", "psf_planes": None} | keywords)
        keywords["prepare_psf"] = False
    return _core.choose_iterations(to_dlpack(image), to_dlpack(psf), keywords)
