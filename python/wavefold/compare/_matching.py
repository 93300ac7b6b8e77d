"""Template matching in a tomogram."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import Array, like, optional_dlpack, shape_of, to_dlpack
from .._options import Devices, Progress, Sizes, with_options
from ._poses import Band, Pose
from ._scores import Range


class Peak(NamedTuple):
    """A voxel that stands out in a score map."""

    position_xyz: tuple[int, int, int]
    score: float
    rotation: NDArray[np.float64] | None = None
    """The rotation from the template to the particle, if the peak comes from :meth:`Matches.peaks`."""

    @property
    def pose(self) -> Pose:
        """The particle's pose in a box whose voxel n // 2 is the peak."""
        return Pose(np.eye(3) if self.rotation is None else self.rotation, score=self.score)


@with_options("PeakOptions")
def find_peaks(score: Array, *, radius: float, cutoff: float, limit: int | None = None) -> list[Peak]:
    """Take the local maxima of a score map that pass a cut-off, best first."""
    found = _core.find_peaks(to_dlpack(score), locals())
    return [Peak((x, y, z), value) for (x, y, z), value in found]


@dataclass(frozen=True, eq=False)
class Matches:
    """What :func:`match_template` found. Its maps are on the tomogram's grid and device."""

    score: Array
    """The best score over all rotations; 0 where the tomogram is flat or masked out."""
    index: Array
    """The best rotation's index, as int32. The first wins a tie."""
    rotations: NDArray[np.float64]
    sigma: float
    """The RMS score over all voxels and rotations."""
    voxels: int
    """How many voxels were searched."""
    radius: float
    """The radius at which the mask falls to a half."""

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


@with_options("MatchOptions", "Execution")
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
        tomogram: The volume to search, of any size. It is cut into blocks where the memory needs that.
        template: The particle, with the tomogram's pixel size. Its voxel n // 2 is the particle's centre.
        tomogram_mask: Only the voxels where this mask is above 0.5 are searched.
    """
    score, index, tried, sigma, voxels, radius = _core.match_template(
        to_dlpack(tomogram), to_dlpack(template), optional_dlpack(tomogram_mask), locals()
    )
    return Matches(like(tomogram, score), like(tomogram, index), np.asarray(tried), sigma, voxels, radius)
