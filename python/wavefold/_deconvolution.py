"""Convolution and Richardson-Lucy deconvolution."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

from . import _core
from ._arrays import Array, floats, integers, lend, lend_output, like, shape_of
from ._execution import Devices, Progress, Sizes, device_for, execution, sizes
from ._light_sheet import deskew
from .psf import skew

ConvolutionBoundary: TypeAlias = Literal["mirror", "circular", "zero", "one"]
DeconvolutionBoundary: TypeAlias = Literal["free", "mirror", "circular"]
Acceleration: TypeAlias = Literal["auto", "heavy_ball", "biggs_andrews", "none"]
BackProjector: TypeAlias = Literal["matched", "wiener_butterworth"]
Start: TypeAlias = Literal["auto", "flat", "image"]
Tiles: TypeAlias = Literal["never", "auto", "always"]


METHOD_KEYWORDS = (
    *("iterations", "boundary", "acceleration", "back_projector", "background", "tolerance", "start"),
    *("total_variation", "voxel_size", "floor", "wiener_alpha", "butterworth_beta", "butterworth_order"),
)


def method_options(given: Mapping[str, Any]) -> _core.DeconvolveOptions:
    """Gather the keywords of :func:`deconvolve` that describe the iteration."""
    method = {name: given[name] for name in METHOD_KEYWORDS}
    return _core.DeconvolveOptions(**{**method, "voxel_size": floats(given["voxel_size"])})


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
    """Their largest shape, halos included, if there are several."""

    def __init__(self, info: _core.PlanInfo) -> None:
        self.device, self.path, self.blocks = info.device, info.path, info.blocks
        self.padded_shape, self.block = tuple(info.padded_shape), tuple(info.block) or None


class Convolver(_Plan):
    """A reusable plan that convolves images of one shape; see :func:`convolve` for the arguments."""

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
        how = execution(device, threads, memory_limit, gpu_memory_limit, block)
        self._plan = _core.Convolver(integers(shape), lend(kernel), boundary, how)
        super().__init__(self._plan.info())

    def __call__(self, image: Array, *, out: Array | None = None, progress: Progress | None = None) -> Array:
        """Convolve one image, into the contiguous float32 array ``out`` if it is given."""
        result = self._plan.run(lend(image), lend_output(out), progress)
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
        block: Sizes | None = None,
        device: Devices = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
        gpu_memory_limit: int | None = None,
    ) -> None:
        options = method_options(locals())
        how = execution(device, threads, memory_limit, gpu_memory_limit, block)
        self._plan = _core.Deconvolver(integers(shape), lend(psf), options, how)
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
    block: Sizes | None = None,
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
    gpu_memory_limit: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Convolve an image of 1 to 3 axes: ``out[i] = sum(kernel[j] * image[i + K // 2 - j])``.

    Args:
        image: Finite values.
        kernel: As many axes as the image, of any size. It is not normalised.
        boundary: What lies outside the image. "mirror" does not repeat the edge.
        block: Forces blocks of at most this shape, halos included. The result is the same.
        device: "cpu", "cuda", "cuda:N", or "auto": the image's GPU, else any GPU, else the CPU.
            A list of them shares the blocks.
        threads: By default every usable core.
        memory_limit: Bytes of host memory besides the image and the result; by default what is free.
        gpu_memory_limit: Bytes on each GPU; by default what is free.
        progress: Called as ``progress(done, total)`` as blocks finish. An exception cancels the job.
    """
    options = {name: value for name, value in locals().items() if name not in ("image", "kernel", "progress")}
    options["device"] = device_for(image, device)
    return Convolver(shape_of(image), kernel, **options)(image, progress=progress)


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
    block: Sizes | None = None,
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
    gpu_memory_limit: int | None = None,
    tiles: Tiles = "never",
    overlap: Sizes | None = None,
    shear: float | None = None,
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
        block: Forces each convolution into blocks of at most this shape, with the same result.
            With tiles, it is their largest shape.
        device: "cpu", "cuda", "cuda:N", or "auto": the image's GPU, else any GPU, else the CPU.
            A list of them shares the blocks or tiles, if there are any.
        threads: By default every usable core.
        memory_limit: Bytes of host memory besides the image and the result; by default what is free.
        gpu_memory_limit: Bytes on each GPU; by default what is free.
        tiles: Independent overlapping tiles need little memory, and give an approximate result with a
            warning. "auto" uses them only if the exact iteration does not fit.
        overlap: How far a tile reaches beyond what is kept of it; by default 1.5 PSF widths.
        shear: Takes the image as a raw light-sheet stack and the PSF as upright, and returns the result
            deskewed; see :func:`deskew`.
        progress: Called as ``progress(done, total)`` after each iteration or tile. An exception cancels
            the job.
    """
    given = locals().copy()
    method = {name: given[name] for name in METHOD_KEYWORDS}
    how = {name: given[name] for name in ("block", "threads", "memory_limit", "gpu_memory_limit")}
    how["device"] = device_for(image, device)
    if tiles not in get_args(Tiles):
        raise ValueError(f'tiles must be never, auto or always, not "{tiles}"')
    if shear is not None:
        psf = skew(psf, shear)

    plan = None
    try:
        plan = None if tiles == "always" else Deconvolver(shape_of(image), psf, **method, **how)
    except MemoryError:
        if tiles == "never":
            raise
    if plan is None:
        arguments = (
            lend(image),
            lend(psf),
            method_options(method),
            sizes(overlap),
            execution(**how),
            progress,
        )
        result = like(image, _core.deconvolve_tiles(*arguments))
    else:
        result = plan(image, progress=progress)
    return result if shear is None else deskew(result, shear, threads=threads)
