"""Convolution of Dask arrays."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .. import _core, deconvolution
from .._arrays import Array, like, on_host, to_dlpack
from ._graph import Graph, even_chunks, places
from ._keywords import allowance, job_for, keywords_of, lazy, preferred_voxels
from ._workers import Job, Share


def volume_shape(image: da.Array, axes: int) -> tuple[int, ...]:
    """Give the sizes of the last axes of an image, which must be real."""
    if image.dtype.kind not in "biuf":
        raise TypeError(f"a real array is needed, not one of dtype {image.dtype}")
    return tuple(image.shape[-axes:])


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


def _convolve_block(job: Job, leading: int, index: int, voxels: Array) -> Array:
    """Run a block without its leading axes, which have one item each."""
    with job.plan() as plan:
        return like(voxels, plan.run(index, to_dlpack(voxels[(0,) * leading])))[(np.newaxis,) * leading]


def convolve(image: Array, kernel: Array, **keywords: Any) -> da.Array:
    """Convolve a Dask array, with the result of :func:`wavefold.convolve` up to rounding.

    Axes before the kernel's, such as time and channel, hold separate volumes.
    """
    keywords = keywords_of(deconvolution.convolve, keywords)
    image, kernel = lazy(image, "the image"), on_host(kernel)
    # The time goes to reading, and a block decodes each chunk that it touches.
    voxels = 8 * preferred_voxels(image)
    make_plan = partial(_convolution, volume_shape(image, kernel.ndim), kernel, keywords, voxels)
    layout, job = make_plan(), job_for("convolve", make_plan, keywords, image, kernel)
    graph, leading = Graph(job.name), image.ndim - kernel.ndim
    chunks = even_chunks(image.shape, layout.grid.largest_core())
    for number, place in enumerate(places(chunks)):
        index = number % len(layout.grid)
        box = (*(slice(item, item + 1) for item in place[:leading]), *layout.source(index))
        graph.add_block(place, _convolve_block, job, leading, index, graph.read(image, box))
    return graph.array(chunks, np.float32, image)
