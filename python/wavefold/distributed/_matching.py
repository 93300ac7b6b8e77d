"""Template matching in a Dask array."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _core, compare
from .._arrays import Array, like, on_host, optional_dlpack, to_dlpack
from ..compare import Peak
from ._graph import Graph, even_chunks, member, places
from ._keywords import allowance, job_for, keywords_of, lazy, preferred_voxels
from ._workers import Job, Share


@dataclass(frozen=True, eq=False)
class Matches:
    """A :class:`wavefold.compare.Matches` that is yet to be computed."""

    score: da.Array
    index: da.Array
    tallies: da.Array
    """For each block, the sum of its squared scores and the voxels that were searched."""
    rotations: NDArray[np.float64]
    radius: float

    @property
    def voxels(self) -> da.Array:
        """How many voxels are searched."""
        return self.tallies[..., 1].sum()

    @property
    def sigma(self) -> da.Array:
        """The RMS score over all voxels and rotations."""
        return da.sqrt(self.tallies[..., 0].sum() / da.maximum(self.voxels * len(self.rotations), 1))

    def compute(self, **options: Any) -> compare.Matches:
        """Run the search once, and bring both maps into this process."""
        score, index, sigma, voxels = dask.compute(self.score, self.index, self.sigma, self.voxels, **options)
        if voxels == 0:
            raise ValueError("the tomogram's mask is empty: none of its voxels is above 0.5")
        return compare.Matches(score, index, self.rotations, float(sigma), int(voxels), self.radius)

    def peaks(self, **options: Any) -> list[Peak]:
        """Compute, and pick particles; see :meth:`wavefold.compare.Matches.peaks`."""
        return self.compute().peaks(**options)


class _Overview(NamedTuple):
    """What all blocks need to know of the whole tomogram."""

    mean: float
    deviation: float
    gains: NDArray[np.float32] | None


@dataclass(frozen=True, eq=False)
class _Search:
    shape: tuple[int, ...]
    template: Array
    keywords: Mapping[str, Any]
    voxels: int
    is_masked: bool

    def layout(self) -> _core.DistributedMatch:
        wish = allowance(self.keywords, self.voxels)
        return _core.DistributedMatch(self.shape, to_dlpack(self.template), {**self.keywords}, wish)

    def study(self, mean: Array, deviation: Array, samples: list[Array]) -> _Overview:
        mean, deviation = float(mean), float(deviation)
        gains = self.layout().study(mean, deviation, [to_dlpack(one) for one in samples])
        return _Overview(mean, deviation, None if gains is None else np.asarray(gains))

    def plan(self, share: Share, overview: _Overview) -> _core.DistributedMatch:
        plan = self.layout()
        mean, deviation, gains = overview
        plan.prepare(mean, deviation, optional_dlpack(gains), self.is_masked, share._asdict())
        return plan


def _match_block(
    job: Job, overview: _Overview, number: int, voxels: Array, mask: Array | None
) -> dict[str, Array]:
    with job.plan(overview) as plan:
        score, index, *tally = plan.run(number, to_dlpack(voxels), optional_dlpack(mask))
    return {
        "score": like(voxels, score),
        "index": like(voxels, index).astype(np.int32),
        "tallies": np.array(tally, float, ndmin=voxels.ndim + 1),
    }


def match_template(tomogram: Array, template: Array, **keywords: Any) -> Matches:
    """Search a Dask array, with the result of :func:`wavefold.compare.match_template` up to rounding.

    ``tomogram_mask`` may be a Dask array too.
    """
    given_mask = keywords.pop("tomogram_mask", None)
    keywords = keywords_of(compare.match_template, keywords)
    tomogram, template = lazy(tomogram, "the tomogram"), on_host(template)
    mask = None if given_mask is None else lazy(given_mask, "the tomogram's mask")
    if mask is not None and mask.shape != tomogram.shape:
        raise ValueError(f"the tomogram's shape is {tomogram.shape}, but its mask's is {mask.shape}")
    search = _Search(tomogram.shape, template, keywords, preferred_voxels(tomogram), mask is not None)
    layout, job = search.layout(), job_for("match", search.plan, keywords, tomogram, template, mask)

    graph = Graph(job.name)
    moments = graph.value(tomogram.mean(dtype=float)), graph.value(tomogram.std(dtype=float))
    overview = graph.add(
        "study", search.study, *moments, [graph.read(tomogram, box) for box in layout.samples()]
    )
    chunks = even_chunks(tomogram.shape, layout.grid.largest_core())
    for number, place in enumerate(places(chunks)):
        inside = None if mask is None else graph.read(mask, layout.grid.core(number))
        graph.add_block(
            place, _match_block, job, overview, number, graph.read(tomogram, layout.source(number)), inside
        )
    blocks = graph.array(chunks, object)
    return Matches(
        score=member(blocks, "score", chunks, np.float32, tomogram),
        index=member(blocks, "index", chunks, np.int32, tomogram),
        tallies=member(blocks, "tallies", (*((1,) * count for count in blocks.numblocks), (2,)), float),
        rotations=np.asarray(layout.rotations()),
        radius=layout.radius,
    )
