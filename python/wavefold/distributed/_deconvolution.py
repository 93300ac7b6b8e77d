"""Deconvolution of Dask arrays."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from .. import _core, deconvolution
from .._arrays import Array, like, measured_voxels, on_host, optional_dlpack, to_dlpack
from .._options import without_warnings
from ..deconvolution import Deconvolver
from ._convolution import volume_shape
from ._graph import Box, Graph, even_chunks, places
from ._keywords import allowance, job_for, keywords_of, lazy
from ._workers import Job, Share

Volume: TypeAlias = tuple[int, ...]
"""A place on the leading axes."""
Window: TypeAlias = tuple[Array, Array | None]
"""Voxels without leading axes, and their mask."""
Part: TypeAlias = tuple[int, Box, Window]
"""The number of one of a sample's windows, and a box of it."""


def _tiles(
    shape: Sequence[int], psf: Array, keywords: Mapping[str, Any], share: Share | None = None
) -> _core.DistributedDeconvolution:
    wish = allowance({**keywords, "block": shape} if keywords["tiles"] == "never" else keywords, math.inf)
    if share is None:
        return _core.DistributedDeconvolution(shape, to_dlpack(psf), {**keywords}, wish)
    own = {**keywords, **share._asdict(), "memory_limit": None, "gpu_memory_limit": None}
    with without_warnings():  # the client has had those about the PSF and the options
        return _core.DistributedDeconvolution(shape, to_dlpack(psf), own, wish)


def _deconvolver(
    shape: Sequence[int], psf: Array, method: Mapping[str, Any], share: Share, iterations: int | None
) -> Deconvolver:
    with without_warnings():
        return Deconvolver(shape, psf, **{**method, "iterations": iterations}, **share._asdict())


def _window(leading: int, voxels: Callable[[], Array], mask: Callable[[], Array] | None) -> Window:
    return measured_voxels(voxels()[(0,) * leading], mask()[(0,) * leading] if mask else None)


def _lent(window: Window) -> Window:
    return to_dlpack(window[0]), optional_dlpack(window[1])


def _look(job: Job, method: str, index: int, read: Callable[[], Window], *more: Any) -> Any:
    window = _lent(read())
    with job.plan() as plan:
        return getattr(plan, method)(index, window, *more)


def _conclude(job: Job, method: str, *notes: Any) -> Any:
    with job.plan() as plan:
        return getattr(plan, method)(*notes)


def _moved(box: Box, origin: Box) -> Box:
    return tuple(
        slice(one.start - own.start, one.stop - own.start) for one, own in zip(box, origin, strict=True)
    )


def _parts(
    sample: Sequence[tuple[int, Box]], volume: int, core: Box, whole: Box, read: Callable[[], Window]
) -> list[Part]:
    """Give what a tile's core holds of the sample. Most tiles hold none of it, and are not read."""
    wanted = {}
    for number, (own, box) in enumerate(sample):
        shared = tuple(
            slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, core, strict=True)
        )
        if own == volume and all(span.start < span.stop for span in shared):
            wanted[number] = (_moved(shared, box), _moved(shared, whole))
    if not wanted:
        return []
    voxels, mask = read()
    return [
        (number, to, (on_host(voxels[at]).copy(), None if mask is None else on_host(mask[at]) != 0))
        for number, (to, at) in wanted.items()
    ]


def _choose(
    job: Job, findings: list[bytes], sample: Sequence[tuple[int, Box]], parts: list[list[Part]]
) -> int:
    shapes = [[span.stop - span.start for span in box] for _, box in sample]
    windows = [(np.empty(shape, np.float32), np.ones(shape, bool)) for shape in shapes]
    for number, box, (voxels, mask) in itertools.chain(*parts):
        windows[number][0][box], windows[number][1][box] = voxels, True if mask is None else mask
    return int(_conclude(job, "choose_iterations", findings, [_lent(window) for window in windows]))


def _run_tile(
    job: Job, leading: int, index: int, read: Callable[[], Window], findings: bytes, iterations: int
) -> Array:
    window = read()
    with job.plan() as plan:
        core = plan.run(index, _lent(window), findings, iterations, {"threads": job.threads})
    return like(window[0], core)[(np.newaxis,) * leading]


def _run_volume(job: Job, leading: int, read: Callable[[], Window], iterations: int | None) -> Array:
    voxels, mask = read()
    with job.plan(iterations) as plan:
        return plan(voxels, mask=mask)[(np.newaxis,) * leading]


class _Tasks:
    """The graph of one deconvolution."""

    def __init__(
        self, image: da.Array, mask: da.Array | None, job: Job, layout: _core.DistributedDeconvolution
    ) -> None:
        self.graph, self._image, self._mask, self._job = Graph(job.name), image, mask, job
        self._grid, self._fixed = layout.grid, layout.iterations
        self.leading = image.ndim - len(self._grid.largest_core())
        self._findings: dict[Volume, TaskRef] = {}
        self._counts: dict[Volume, TaskRef] = {}

    def reader(self, volume: Volume, index: int) -> Task:
        """Give an argument that becomes a function which reads a tile's window."""
        box = (*(slice(item, item + 1) for item in volume), *self._grid.window(index))
        mask = None if self._mask is None else self.graph.reader(self._mask, box)
        return Task(None, partial, _window, self.leading, self.graph.reader(self._image, box), mask)

    def findings(self, volume: Volume) -> TaskRef:
        """Give what all tiles must know of their volume."""

        def look(method: str, *more: TaskRef) -> list[TaskRef]:
            tiles = range(len(self._grid))
            return [
                self.graph.add(method, _look, self._job, method, i, self.reader(volume, i), *more)
                for i in tiles
            ]

        if volume not in self._findings:
            rules = self.graph.add("rules", _conclude, self._job, "rules", look("evidence"))
            self._findings[volume] = self.graph.add(
                "findings", _conclude, self._job, "findings", rules, look("tally", rules)
            )
        return self._findings[volume]

    def iterations(self, volume: Volume) -> TaskRef | int | None:
        """Give the count of a volume's channel, or None if a lone task can choose it."""
        times = list(np.ndindex(self._image.shape[: max(self.leading - 1, 0)]))
        if self._fixed or len(times) == len(self._grid) == 1:
            return self._fixed
        channel = volume[-1:]
        if channel not in self._counts:
            volumes = [times[time] + channel for time in sorted({0, len(times) // 2, len(times) - 1})]
            findings = [self.findings(one) for one in volumes]
            sample = self.graph.add("sample", _conclude, self._job, "sample", findings)
            parts = [
                self.graph.add(
                    "parts",
                    _parts,
                    sample,
                    number,
                    self._grid.core(i),
                    self._grid.window(i),
                    self.reader(one, i),
                )
                for number, one in enumerate(volumes)
                for i in range(len(self._grid))
            ]
            self._counts[channel] = self.graph.add("count", _choose, self._job, findings, sample, parts)
        return self._counts[channel]


def _mask_for(image: da.Array, shape: tuple[int, ...], mask: Array | None) -> da.Array | None:
    if mask is None:
        return None
    mask = lazy(mask, "mask")
    if mask.shape not in (shape, image.shape):
        raise ValueError(f"mask has shape {mask.shape}, but the image has {image.shape}")
    return da.broadcast_to(mask, image.shape)


def deconvolve(image: Array, psf: Array, **keywords: Any) -> da.Array:
    """Deconvolve a Dask array; see :func:`wavefold.deconvolve`, whose ``shear`` is not taken.

    Axes before the PSF's hold separate volumes. The last of them is the channel, and a channel's volumes
    share one count of iterations. A volume that fits one task gives the single machine's result. A larger one
    is cut into overlapping tiles, with a warning, unless ``tiles`` is "never": then each volume is one task,
    in which ``block`` and the limits act as on one machine.
    """
    mask = keywords.pop("mask", None)
    keywords = keywords_of(
        deconvolution.deconvolve, keywords, without=("shear", "skew_axis", "mask"), tiles="auto"
    )
    image, psf = lazy(image, "the image"), on_host(psf)
    shape = volume_shape(image, psf.ndim - (keywords["psf_planes"] is not None))
    mask, layout = _mask_for(image, shape, mask), _tiles(shape, psf, keywords)
    job = job_for("deconvolve", partial(_tiles, shape, psf, keywords), keywords, image, psf, mask)
    limits = ("block", "memory_limit", "gpu_memory_limit") if keywords["tiles"] == "never" else ()
    names = {*(row["name"] for row in _core.describe_table("DeconvolveOptions")), *limits}
    method = {name: value for name, value in keywords.items() if name in names}
    exact = Job(f"exact-{job.name}", job.device, job.threads, partial(_deconvolver, shape, psf, method))

    tasks, tiles = _Tasks(image, mask, job, layout), len(layout.grid)
    chunks = even_chunks(image.shape, layout.grid.largest_core())
    for number, place in enumerate(places(chunks)):
        volume, index = place[: tasks.leading], number % tiles
        read, iterations = tasks.reader(volume, index), tasks.iterations(volume)
        if tiles == 1:
            tasks.graph.add_block(place, _run_volume, exact, tasks.leading, read, iterations)
        else:
            tasks.graph.add_block(
                place, _run_tile, job, tasks.leading, index, read, tasks.findings(volume), iterations
            )
    return tasks.graph.array(chunks, np.float32, image)
