"""Template matching in a tomogram."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Array, lend, lend_optional, like, shape_of
from ._execution import Devices, Progress, Sizes, execution
from ._poses import Band, Pose, filter_parts, matrices
from ._scores import Range


class Peak(NamedTuple):
    """A voxel that stands out in a score map."""

    position_xyz: tuple[int, int, int]
    score: float
    rotation: NDArray[np.float64] | None = None
    """From the template to the particle, if it comes from :meth:`Matches.peaks`."""

    @property
    def pose(self) -> Pose:
        """That of the particle in a box whose voxel n // 2 is the peak."""
        return Pose(np.eye(3) if self.rotation is None else self.rotation, score=self.score)


def find_peaks(score: Array, *, radius: float, cutoff: float, limit: int | None = None) -> list[Peak]:
    """Take the voxels above a cut-off, best first, more than ``radius`` apart and that far from the faces."""
    found = _core.find_peaks(lend(score), radius, cutoff, sys.maxsize if limit is None else limit)
    return [Peak((x, y, z), value) for (x, y, z), value in found]


@dataclass(frozen=True, eq=False)
class Matches:
    """What :func:`match_template` found. Its maps are on the tomogram's grid and device."""

    score: Array
    """The best over all rotations; 0 where the tomogram is flat or masked out."""
    index: Array
    """Of the best rotation, as int32. The first wins a tie."""
    rotations: NDArray[np.float64]
    sigma: float
    """The RMS score over all voxels and rotations."""
    voxels: int
    """How many were searched."""
    radius: float
    """Of the mask, where it falls to a half."""

    def cutoff(self, false_positives: float = 1) -> float:
        """Give the score that Gaussian noise passes so many times in the whole search."""
        return _core.score_cutoff(self.sigma, self.voxels * len(self.rotations), false_positives)

    def peaks(
        self,
        *,
        radius: float | None = None,
        cutoff: float | None = None,
        false_positives: float = 1,
        limit: int | None = None,
    ) -> list[Peak]:
        """Pick particles, by default with the mask's radius and the cut-off for these false positives."""
        found = find_peaks(
            self.score,
            radius=self.radius if radius is None else radius,
            cutoff=self.cutoff(false_positives) if cutoff is None else cutoff,
            limit=limit,
        )
        axes = len(shape_of(self.index))
        indices = (int(self.index[peak.position_xyz[:axes][::-1]]) for peak in found)
        return [peak._replace(rotation=self.rotations[i]) for peak, i in zip(found, indices, strict=True)]


def match_parts(given: Mapping[str, Any]) -> "_core.MatchParts":
    """Gather the keywords of :func:`match_template` that describe the search."""
    return (
        lend_optional(given["mask"]),
        given["rotate_mask"],
        given["step"],
        matrices(given["rotations"]),
        given["symmetry"],
        filter_parts(given["tilt_range"], given["band"], given["weight"]),
        bool(given["whiten"]),
        bool(given["invert"]),
        bool(given["mirror"]),
    )


def match_template(
    tomogram: Array,
    template: Array,
    *,
    mask: Array | None = None,
    step: float | None = None,
    rotations: ArrayLike | None = None,
    symmetry: str = "C1",
    tilt_range: Range | None = None,
    band: Band | None = None,
    weight: Array | None = None,
    rotate_mask: bool | None = None,
    tomogram_mask: Array | None = None,
    whiten: bool = False,
    invert: bool = False,
    mirror: bool = False,
    block: Sizes | None = None,
    device: Devices = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
    gpu_memory_limit: int | None = None,
    progress: Progress | None = None,
) -> Matches:
    """Find the best local correlation with a template at each voxel, over many rotations.

    Args:
        tomogram: Of any size; it is cut into blocks where the memory needs that.
        template: With the tomogram's pixel size. Its voxel n // 2 is the particle's centre.
        mask: Weights the template's voxels; by default a soft sphere that fills the box.
        step: Between the rotations; by default the band's shortest period over the mask's diameter.
        rotations: In its place, with the shape (n, 3, 3).
        symmetry: The template's; see :func:`symmetry_group`.
        tilt_range: It filters the template, like ``band`` and ``weight``; see :func:`fourier_weights`.
        band: The frequencies that count.
        weight: Further weights, such as the CTF, on the template's grid.
        rotate_mask: By default unless it is spherical. It triples the work.
        tomogram_mask: Only voxels where it is above 0.5 are searched.
        whiten: Divides both spectra by the root of the tomogram's radial power.
        invert: Inverts the template's contrast.
        mirror: Mirrors the template along its first axis, to test the tomogram's handedness.
        block: Forces blocks of at most this shape, halos included. The result is the same.
        device: "cpu", "cuda", "cuda:N", or "auto": the tomogram's GPU, else any GPU, else the CPU.
            A list of them shares the blocks.
        threads: By default every usable core.
        memory_limit: Bytes of host memory besides the arrays and the result; by default what is free.
        gpu_memory_limit: Bytes on each GPU; by default what is free.
        progress: Called as ``progress(done, total)``. An exception cancels the job.
    """
    score, index, tried, sigma, voxels, radius = _core.match_template(
        lend(tomogram),
        lend(template),
        match_parts(locals()),
        lend_optional(tomogram_mask),
        execution(device, threads, memory_limit, gpu_memory_limit, block),
        progress,
    )
    return Matches(like(tomogram, score), like(tomogram, index), np.asarray(tried), sigma, voxels, radius)
