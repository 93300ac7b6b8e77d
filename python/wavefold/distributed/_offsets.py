"""Dense offsets between Dask arrays."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.task_spec import Task
from dask.tokenize import tokenize

from .. import _core, offsets
from .._arrays import Array, optional_dlpack
from ..offsets._field import ARRAYS, Placement, arrays_of
from ..offsets._images import coordinates_and_origin, image_parts, unlabelled, window_keywords
from ._graph import Box, Chunks, Graph, even_chunks, member, places
from ._keywords import job_for, keywords_of, lazy, preferred_voxels, task_bytes
from ._workers import Job, Share

_BYTES_PER_PIXEL = 80  # of both images, their masks and their prepared copies


@dataclass(frozen=True, eq=False)
class Field(offsets.Field):
    """A :class:`wavefold.offsets.Field` of Dask arrays. Its ``settings`` are delayed."""

    _first_pass: da.Array
    """Each window's findings before any verdict, which is what a store can resume from."""
    _resume: Callable[[da.Array], "Field"]

    def compute(self, **options: Any) -> offsets.Field:
        """Match the windows once, and bring all arrays into this process."""
        (found,) = dask.compute({name: getattr(self, name) for name in (*ARRAYS, "settings")}, **options)
        _core.warn_of_failures(np.bincount(np.ravel(found["reason"]), minlength=6).tolist())
        return offsets.Field(**found, estimator=self.estimator, placement=self.placement)


class _Plan(NamedTuple):
    rounds: _core.DistributedOffsets
    keywords: dict[str, Any]


class _Piece(NamedTuple):
    """A box of an image. Its samples and mask are read when it is used."""

    box: Box
    samples: Callable[[], Array]
    mask: Callable[[], Array] | None

    def parts(self, plan: _Plan) -> tuple[Any, ...]:
        image = image_parts(self.samples(), self.mask() if self.mask else None, plan.keywords["nodata"])
        return image, [span.start for span in self.box]


def _rounds_of(outlines: tuple[Any, ...], keywords: Mapping[str, Any]) -> _core.DistributedOffsets:
    reference, secondary, stable_mask = outlines
    return _core.DistributedOffsets(reference, secondary, stable_mask, {**keywords})


def _make_plan(outlines: tuple[Any, ...], keywords: Mapping[str, Any], share: Share) -> _Plan:
    return _Plan(_rounds_of(outlines, keywords), {**keywords, **share._asdict()})


def _sample_parts(plan: _Plan, *sample: list[_Piece]) -> list[list[tuple[Any, ...]]]:
    return [[piece.parts(plan) for piece in side] for side in sample]


def _survey(job: Job, core: Box, piece: _Piece) -> bytes:
    with job.plan() as plan:
        return bytes(plan.rounds.survey(piece.parts(plan), core))


def _decide(job: Job, here: list[bytes], there: list[bytes], *sample: list[_Piece]) -> bytes:
    with job.plan() as plan:
        return bytes(plan.rounds.decide([here, there], _sample_parts(plan, *sample), plan.keywords))


def _match(job: Job, number: int, state: bytes, block: Box, stable: Array | None, *pieces: _Piece) -> Array:
    with job.plan() as plan:
        images = (piece.parts(plan) for piece in pieces)
        return np.asarray(
            plan.rounds.match(number, state, block, *images, optional_dlpack(stable), plan.keywords)
        )


def _conclude(job: Job, number: int, state: bytes, cells: Array, *sample: list[_Piece]) -> bytes:
    with job.plan() as plan:
        return bytes(plan.rounds.conclude(number, state, cells, _sample_parts(plan, *sample), plan.keywords))


def _assembled(columns: int, blocks: list[Array]) -> Array:
    rows = (np.concatenate(blocks[first : first + columns], 1) for first in range(0, len(blocks), columns))
    return np.concatenate(list(rows))


def _finish(job: Job, shape: tuple[int, ...], state: bytes) -> dict[str, Any]:
    with job.plan() as plan:
        tables, settings = plan.rounds.finish(state, plan.keywords)
    return {**arrays_of(tables, shape), "settings": settings}


def _cut(block: Box, whole: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value[block].copy() if name in ARRAYS else value for name, value in whole.items()}


def _with_mask(image: Array, mask: Array | None, name: str) -> tuple[da.Array, da.Array | None]:
    """Give both as plain arrays, as joining chunks would drop the masks of NumPy's masked ones."""
    image = lazy(unlabelled(image), f"the {name}")
    if mask is not None:
        mask = _plain_mask(mask, f"the {name}'s mask")
        if mask.shape not in (image.shape, image.shape[-2:]):
            raise ValueError(f"the {name}'s shape is {image.shape}, but its mask's is {mask.shape}")
    if not np.ma.isMaskedArray(image._meta):
        return image, mask
    shown = ~da.ma.getmaskarray(image)
    return da.ma.getdata(image), shown if mask is None else da.where(shown, mask, 0)


def _plain_mask(mask: Array, name: str) -> da.Array:
    mask = lazy(unlabelled(mask), name)
    return da.ma.filled(mask, 0) if np.ma.isMaskedArray(mask._meta) else mask


class _Job:
    """Builds the graphs of one call."""

    def __init__(self, reference: Array, secondary: Array, keywords: dict[str, Any]) -> None:
        coordinates, origin = coordinates_and_origin(reference, secondary, keywords)
        self._sides = [
            _with_mask(image, keywords.pop(f"{name}_mask", None), name)
            for name, image in (("reference", reference), ("secondary", secondary))
        ]
        stable = keywords.pop("stable_mask", None)
        self._stable = None if stable is None else _plain_mask(stable, "stable_mask")
        self._keywords = keywords = window_keywords(
            self._sides[0][0].shape, keywords_of(offsets.dense, keywords, block=None)
        )
        outlines = (
            *(
                (image.shape, image.dtype.kind == "c", at)
                for (image, _), at in zip(self._sides, ((0, 0), origin), strict=True)
            ),
            None if self._stable is None else self._stable.shape,
        )
        shared = {name: value for name, value in keywords.items() if name != "block"}
        self._job = job_for(
            "offsets", partial(_make_plan, outlines, shared), keywords, self._sides, self._stable, origin
        )
        self._rounds = _rounds_of(outlines, shared)
        self._rounds.warn_of_layout()
        self._placement = Placement._make((*self._rounds.placement, coordinates))
        self._size = self._block_size()
        self._chunks = self._block_chunks()
        self._blocks = da.core.slices_from_chunks(self._chunks)

    def _block_size(self) -> Array:
        """Give the pixels that a task reads along each axis."""
        image, block = self._sides[0][0], _core.task_limits(self._keywords)[0]
        layers, span = math.prod(image.shape[:-2]), np.array(self._rounds.span)
        pixels = min(preferred_voxels(image), int(task_bytes(self._keywords) / _BYTES_PER_PIXEL)) // layers
        if len(block) > 2:
            raise ValueError(f"block must be a size or a pair of sizes, not {block}")
        size = np.broadcast_to(block, 2) if block else np.maximum(math.isqrt(pixels), 2 * span)
        if any(size < span):
            raise ValueError(f"a block must be at least {span.tolist()} for one window, not {block}")
        return size

    def _block_chunks(self) -> Chunks:
        shape, steps = self._placement.shape, self._placement.skip
        if steps is None:
            centers = self._keywords["centers"].astype(int).reshape(*shape, 2)
            jumps = [abs(np.diff(centers, axis=axis)).max(axis=-1) for axis in (0, 1)]
            steps = (
                max(1, jumps[0].mean()) if jumps[0].size else 1,
                max(1, jumps[1].mean()) if jumps[1].size else 1,
            )
        counts = ((self._size - self._rounds.span) // steps + 1).astype(int)
        return even_chunks(shape, _core.BlockGrid(shape, counts.tolist(), [1, 1]).largest_core())

    def _piece(self, graph: Graph, side: int, box: Box) -> Task:
        readers = (
            None if one is None else graph.reader(one, (*(slice(0, size) for size in one.shape[:-2]), *box))
            for one in self._sides[side]
        )
        return Task(None, _Piece, box, *readers)

    def _sample(self, graph: Graph) -> list[list[Task]]:
        return [[self._piece(graph, side, box) for box in self._rounds.sample(side)] for side in (0, 1)]

    def _matching(self, graph: Graph, number: int, state: Any, block: Box) -> tuple[Any, ...]:
        """Give a task's function and arguments."""
        boxes = [self._rounds.source(side, block) for side in (0, 1)]
        stable = graph.read(self._stable, boxes[0]) if number == 0 and self._stable is not None else None
        pieces = (self._piece(graph, side, box) for side, box in enumerate(boxes))
        return (_match, self._job, number, state, block, stable, *pieces)

    def start(self) -> Field:
        """Decide for the whole scene, and match every window once."""
        graph = Graph(f"decided-{self._job.name}")
        surveys = [
            [
                graph.add("survey", _survey, self._job, core, self._piece(graph, side, box))
                for core, box in self._rounds.surveyed(side, self._size.tolist())
                if self._keywords["nodata"] != "none"
            ]
            for side in (0, 1)
        ]
        graph.add_block((), _decide, self._job, *surveys, *self._sample(graph))
        decided = graph.array((), object)
        graph = Graph(f"matched-{self._job.name}")
        for place, block in zip(places(self._chunks), self._blocks, strict=True):
            graph.add_block((*place, 0), *self._matching(graph, 0, graph.value(decided), block))
        return self._field(decided, graph.array((*self._chunks, (self._rounds.cell_bytes(),)), np.uint8))

    def _field(self, decided: da.Array, first_pass: da.Array) -> Field:
        """Judge the first pass, and make the further ones."""
        graph = Graph(f"{self._job.name}-{tokenize(first_pass.name)}")
        state = graph.value(decided)
        cells: Any = graph.read(first_pass, tuple(slice(0, size) for size in first_pass.shape))
        for number in range(self._rounds.rounds):
            if number > 0:
                blocks = [
                    graph.add("match", *self._matching(graph, number, state, block)) for block in self._blocks
                ]
                cells = graph.add("assemble", _assembled, len(self._chunks[1]), blocks)
            sample = self._sample(graph) if self._keywords["deform"] else [[], []]
            state = graph.add("judge", _conclude, self._job, number, state, cells, *sample)
        whole = graph.add("finish", _finish, self._job, self._placement.shape, state)
        for place, block in zip(places(self._chunks), self._blocks, strict=True):
            graph.add_block(place, _cut, block, whole)
        found = graph.array(self._chunks, object)
        centers = self._keywords["centers"]
        axes = self._placement.shape if centers is None else centers.shape[:-1]
        arrays = {
            name: member(found, name, (*self._chunks, *((size,) for size in more)), dtype).reshape(
                *axes, *more
            )
            for name, (dtype, more) in ARRAYS.items()
        }
        return Field(
            **arrays,
            estimator=self._keywords["estimator"],
            settings=found.to_delayed(optimize_graph=False)[0, 0]["settings"],
            placement=self._placement,
            _first_pass=first_pass,
            _resume=partial(self._field, decided),
        )


def dense_offsets(reference: Array, secondary: Array, **keywords: Any) -> Field:
    """Match windows between Dask arrays, with the result of :func:`wavefold.offsets.dense` up to rounding.

    The masks may be Dask arrays too. With ``coarse_search`` each block finds its own gross offsets, so the
    result agrees only within its error.
    """
    return _Job(reference, secondary, keywords).start()
