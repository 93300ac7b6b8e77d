"""Template matching in a Dask array."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _core, compare
from .._arrays import Array, like, on_host, optional_dlpack, to_dlpack
from .._options import without_warnings
from ..compare._matching import Pick, Searched
from ._graph import Box, Graph, even_chunks, member, places
from ._keywords import allowance, job_for, keywords_of, lazy, preferred_voxels
from ._workers import Job, Share, share_of

_PILOT_VOXELS = 4e6
_CLEAR_EVIDENCE = 0.2  # the sum of the picks' significance beyond 1


@dataclass(frozen=True, eq=False)
class Matches:
    """A :class:`wavefold.compare.Matches` that is yet to be computed."""

    score: da.Array
    index: da.Array
    tallies: da.Array
    """For each block, the sum of its squared scores and the voxels that were searched."""
    rotations: NDArray[np.float64]
    radius: float
    _used_float16: da.Array | None = field(repr=False)  # a store does not keep it
    _diameter: float = field(repr=False)
    _searched: Searched = field(repr=False)

    @property
    def voxels(self) -> da.Array:
        """How many voxels are searched."""
        return self.tallies[..., 1].sum()

    @property
    def sigma(self) -> da.Array:
        """The RMS score over all voxels and rotations."""
        return da.sqrt(self.tallies[..., 0].sum() / da.maximum(self.voxels * len(self.rotations), 1))

    def compute(self, **options: Any) -> compare.Matches:
        """Run the search once, bring the tomogram and both maps into this process, and pick there."""
        tomogram, template, mask, keywords = self._searched
        score, index, sigma, voxels, used_float16, tomogram, mask = dask.compute(
            self.score,
            self.index,
            self.sigma,
            self.voxels,
            self._used_float16,
            tomogram,
            mask,
            **options,
        )
        if voxels == 0:
            raise ValueError("the tomogram's mask is empty: none of its voxels is above 0.5")
        device = "cpu" if keywords["device"] == "cpu" else "auto"  # the workers' GPUs may not be here
        searched = Searched(tomogram, template, mask, {**keywords, "device": device, "block": None})
        with without_warnings():  # until the picks are asked for
            _, contrast, ctf, whitened = searched.pick(score, index)
        figures = float(sigma), int(voxels), self.radius, self._diameter
        precision = None if used_float16 is None else "float16" if used_float16.any() else "float32"
        settings = contrast, ctf, whitened, precision
        return compare.Matches(score, index, self.rotations, *figures, *settings, searched)

    def peaks(self, **options: Any) -> list[Pick]:
        """Compute, and pick particles; see :meth:`wavefold.compare.Matches.peaks`."""
        return self.compute().peaks(**options)


class _Overview(NamedTuple):
    """What all blocks need to know of the whole tomogram."""

    mean: float
    deviation: float
    gains: NDArray[np.float32] | None
    decisions: Mapping[str, Any]
    """The keywords that a trial has settled."""


@dataclass(frozen=True, eq=False)
class _Search:
    shape: tuple[int, ...]
    template: Array
    keywords: Mapping[str, Any]
    voxels: int
    is_masked: bool

    def layout(self, **decisions: Any) -> _core.DistributedMatch:
        wish = allowance(self.keywords, self.voxels)
        return _core.DistributedMatch(
            self.shape, to_dlpack(self.template), {**self.keywords, **decisions}, wish
        )

    def pilot(self) -> Box:
        """Give the middle of the tomogram."""
        side = max(round(_PILOT_VOXELS ** (1 / len(self.shape))), 2 * max(self.template.shape))
        return tuple(slice(max(0, (size - side) // 2), min(size, (size + side) // 2)) for size in self.shape)

    def on_worker(self) -> dict[str, Any]:
        share = share_of(self.keywords["device"], self.keywords["threads"])
        return {**self.keywords, **share._asdict(), "block": None}

    def whitens(self, voxels: Array, inside: Array | None) -> bool:
        """Learn from the pilot whether a slow background hides particles."""
        mask = optional_dlpack(inside if inside is not None and inside.any() else None)
        is_large = math.prod(self.shape) > _PILOT_VOXELS
        return _core.DistributedMatch.needs_whitening(
            to_dlpack(voxels), mask, is_large, to_dlpack(self.template), self.on_worker()
        )

    def decide(self, voxels: Array, inside: Array | None, whiten: bool) -> dict[str, Any]:
        """Search the pilot, to learn the contrast and the form of the CTF."""
        decisions, evidence = {"contrast": "same", "invert": False, "ctf": "flipped"}, 0.0
        if voxels.min() < voxels.max() and (inside is None or inside.any()):
            keywords = {**self.on_worker(), "whiten": whiten}
            with without_warnings():
                found = compare.match_template(voxels, self.template, tomogram_mask=inside, **keywords)
                evidence = sum(pick.significance - 1 for pick in found.peaks())
            decisions |= {"contrast": found.contrast, "ctf": found.ctf}
        if evidence < _CLEAR_EVIDENCE and voxels.shape != self.shape:
            raise ValueError(
                "the middle of the tomogram has no particle to learn from, so name the contrast, "
                "and the ctf if the tilts have defoci"
            )
        return decisions

    def study(self, mean: Array, deviation: Array, samples: list[Array], pilot: list[Any]) -> _Overview:
        mean, deviation = float(mean), float(deviation)
        voxels, mask, level = pilot
        inside = None if mask is None else mask > level
        layout, whiten = self.layout(), self.keywords["whiten"]
        whiten = self.whitens(voxels, inside) if whiten == "auto" else bool(whiten)
        gains = layout.study(mean, deviation, [to_dlpack(one) for one in samples], whiten)
        return _Overview(
            mean,
            deviation,
            None if gains is None else np.asarray(gains),
            {} if layout.is_settled else self.decide(voxels, inside, whiten),
        )

    def plan(self, share: Share, overview: _Overview) -> _core.DistributedMatch:
        mean, deviation, gains, decisions = overview
        plan = self.layout(**decisions)
        plan.prepare(mean, deviation, optional_dlpack(gains), self.is_masked, share._asdict())
        return plan


def _level_of(mask: da.Array) -> da.Array:
    """Give the value above which a mask is inside: 0.5, unless it has just two values."""
    low, high = mask.min().astype(float), mask.max().astype(float)
    mean, variance = mask.mean(dtype=float), mask.var(dtype=float)
    # Only then is the variance as great as the mean and the extremes allow, and that takes one pass.
    has_two = (low < high) & (variance >= (1 - 1e-9) * (high - mean) * (mean - low))
    return da.where(has_two, (low + high) / 2, 0.5)


def _match_block(
    job: Job, overview: _Overview, number: int, voxels: Array, mask: Array | None, level: float
) -> dict[str, Array]:
    inside = None if mask is None else mask > level
    with job.plan(overview) as plan:
        score, index, *tally, used_float16 = plan.run(number, to_dlpack(voxels), optional_dlpack(inside))
    return {
        "score": like(voxels, score),
        "index": like(voxels, index).astype(np.int32),
        "tallies": np.array(tally, float, ndmin=voxels.ndim + 1),
        "used_float16": np.array(used_float16, ndmin=voxels.ndim),
    }


def match_template(tomogram: Array, template: Array, **keywords: Any) -> Matches:
    """Search a Dask array, with the result of :func:`wavefold.compare.match_template` up to rounding.

    ``tomogram_mask`` may be a Dask array too. Unless ``contrast``, ``ctf`` and ``whiten`` are named, a
    search of the tomogram's middle decides them.
    """
    given_mask = keywords.pop("tomogram_mask", None)
    keywords = keywords_of(compare.match_template, keywords, without=("tomogram_mask",))
    tomogram, template = lazy(tomogram, "the tomogram"), on_host(template)
    mask = None if given_mask is None else lazy(given_mask, "the tomogram's mask")
    if mask is not None and mask.shape != tomogram.shape:
        raise ValueError(f"the tomogram's shape is {tomogram.shape}, but its mask's is {mask.shape}")
    search = _Search(tomogram.shape, template, keywords, preferred_voxels(tomogram), mask is not None)
    layout, job = search.layout(), job_for("match", search.plan, keywords, tomogram, template, mask)

    graph = Graph(job.name)
    moments = graph.value(tomogram.mean(dtype=float)), graph.value(tomogram.std(dtype=float))
    level = 0.5 if mask is None else graph.value(_level_of(mask))

    def read(box: Box, mask_box: Box) -> list[Any]:
        return [graph.read(tomogram, box), None if mask is None else graph.read(mask, mask_box), level]

    samples = [graph.read(tomogram, box) for box in layout.samples()]
    needs_pilot = not layout.is_settled or keywords["whiten"] == "auto"
    pilot = read(search.pilot(), search.pilot()) if needs_pilot else [None, None, level]
    overview = graph.add("study", search.study, *moments, samples, pilot)
    chunks = even_chunks(tomogram.shape, layout.grid.largest_core())
    for number, place in enumerate(places(chunks)):
        parts = read(layout.source(number), layout.grid.core(number))
        graph.add_block(place, _match_block, job, overview, number, *parts)
    blocks = graph.array(chunks, object)
    one_each = tuple((1,) * count for count in blocks.numblocks)
    return Matches(
        score=member(blocks, "score", chunks, np.float32, tomogram),
        index=member(blocks, "index", chunks, np.int32, tomogram),
        tallies=member(blocks, "tallies", (*one_each, (2,)), float),
        rotations=np.asarray(layout.rotations()),
        radius=layout.radius,
        _used_float16=member(blocks, "used_float16", one_each, bool),
        _diameter=layout.diameter,
        _searched=Searched(tomogram, template, mask, keywords),
    )
