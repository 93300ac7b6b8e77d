"""Convolution and deconvolution of Dask arrays."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .. import _core, deconvolution
from .._arrays import Array, like, on_host, to_dlpack
from .._options import without_warnings
from ..deconvolution import Deconvolver
from ._graph import Box, Graph, even_chunks, places
from ._keywords import allowance, job_for, keywords_of, lazy, preferred_voxels
from ._workers import Job, Share


def _volume_shape(image: da.Array, kernel: Array) -> tuple[int, ...]:
    if image.dtype.kind not in "biuf":
        raise TypeError(f"a real array is needed, not one of dtype {image.dtype}")
    return tuple(image.shape[-kernel.ndim :])


def _in_series(
    run: Callable[..., Array], job: Job, leading: int, detail: Any, voxels: Array, *more: Any
) -> Array:
    """Run a block without its leading axes, which have one item each."""
    with job.plan() as plan:
        return run(plan, detail, voxels[(0,) * leading], *more)[(np.newaxis,) * leading]


def _each_block(
    image: da.Array,
    job: Job,
    grid: _core.BlockGrid,
    run: Callable[..., Array],
    describe: Callable[[int], tuple[Box, Any]],
    scalar: da.Array | None = None,
) -> da.Array:
    """Call ``run(plan, detail, voxels)`` on each block of each volume, whose box and detail are described.

    The first block is also given the value of ``scalar``, so that no other waits for it.
    """
    graph, core = Graph(job.name), grid.largest_core()
    chunks, leading = even_chunks(image.shape, core), image.ndim - len(core)
    for number, place in enumerate(places(chunks)):
        box, detail = describe(number % len(grid))
        voxels = graph.read(image, (*(slice(item, item + 1) for item in place[:leading]), *box))
        more = [graph.value(scalar)] if scalar is not None and number == 0 else []
        graph.add_block(place, _in_series, run, job, leading, detail, voxels, *more)
    return graph.array(chunks, np.float32, image)


def _convolution(
    shape: tuple[int, ...],
    kernel: Array,
    keywords: Mapping[str, Any],
    voxels: int,
    share: Share | None = None,
) -> _core.DistributedConvolution:
    plan = _core.DistributedConvolution(shape, to_dlpack(kernel), {**keywords}, allowance(keywords, voxels))
    if share:
        plan.prepare(share._asdict())
    return plan


def _convolve_block(plan: _core.DistributedConvolution, index: int, voxels: Array) -> Array:
    return like(voxels, plan.run(index, to_dlpack(voxels)))


def convolve(image: Array, kernel: Array, **keywords: Any) -> da.Array:
    """Convolve a Dask array, with the result of :func:`wavefold.convolve` up to rounding.

    Axes before the kernel's, such as time and channel, hold separate volumes.
    """
    keywords = keywords_of(deconvolution.convolve, keywords)
    image, kernel = lazy(image, "the image"), on_host(kernel)
    # The time goes to reading, and a block decodes each chunk that it touches.
    voxels = 8 * preferred_voxels(image)
    make_plan = partial(_convolution, _volume_shape(image, kernel), kernel, keywords, voxels)
    layout, job = make_plan(), job_for("convolve", make_plan, keywords, image, kernel)
    return _each_block(image, job, layout.grid, _convolve_block, lambda index: (layout.source(index), index))


def _deconvolver(shape: tuple[int, ...], psf: Array, method: Mapping[str, Any], share: Share) -> Deconvolver:
    with without_warnings():  # the client has had those about the PSF and the options
        return Deconvolver(shape, psf, **method, device=share.device, threads=share.threads)


def _deconvolve_volume(plan: Deconvolver, core: Box, voxels: Array) -> Array:
    return plan(voxels)[core].copy()


def _deconvolve_tile(background: float, plan: Deconvolver, core: Box, voxels: Array, *mean: Array) -> Array:
    """Only the whole image's mean can be held against the background. One tile is given it."""
    if mean:
        _core.warn_of_background({"background": background}, float(mean[0]))
    with without_warnings():
        return _deconvolve_volume(plan, core, voxels)


def deconvolve(image: Array, psf: Array, **keywords: Any) -> da.Array:
    """Deconvolve a Dask array; see :func:`wavefold.deconvolve`, whose ``shear`` is not taken.

    Axes before the PSF's, such as time and channel, hold separate volumes. A volume that fits one task gives
    the single machine's result. A larger one is cut into overlapping tiles, with a warning, unless ``tiles``
    is "never": then each volume is one task, in which ``block`` and the limits act as on one machine.
    """
    keywords = keywords_of(deconvolution.deconvolve, keywords, without=("shear",), tiles="auto")
    image, psf = lazy(image, "the image"), on_host(psf)
    shape = _volume_shape(image, psf)
    wish = allowance({**keywords, "block": shape} if keywords["tiles"] == "never" else keywords, math.inf)
    grid = _core.deconvolution_tiles(shape, to_dlpack(psf), keywords, wish)
    limits = ("block", "memory_limit", "gpu_memory_limit") if keywords["tiles"] == "never" else ()
    names = (*(row["name"] for row in _core.describe_table("DeconvolveOptions")), *limits)
    method = {name: keywords[name] for name in names}
    make_plan = partial(_deconvolver, tuple(grid.largest_window()), psf, method)

    def describe(index: int) -> tuple[Box, Box]:
        window = grid.window(index)
        spans = zip(grid.core(index), window, strict=True)
        return window, tuple(
            slice(core.start - whole.start, core.stop - whole.start) for core, whole in spans
        )

    job = job_for("deconvolve", make_plan, keywords, image, psf)
    if len(grid) == 1:
        return _each_block(image, job, grid, _deconvolve_volume, describe)
    mean = da.maximum(image, 0).mean(dtype=float) if keywords["background"] else None
    return _each_block(image, job, grid, partial(_deconvolve_tile, keywords["background"]), describe, mean)
