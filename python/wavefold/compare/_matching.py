"""Template matching in a tomogram."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import Array, like, optional_dlpack, to_dlpack
from .._options import Devices, Progress, Sizes, with_options
from ._poses import Band, Pose
from ._scores import Range
from ._tilts import Ctf, TiltSeries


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


class Pick(Peak):
    """A :class:`Peak` at the voxel nearest to a particle."""

    _fitted: Pose | None = None

    @property
    def pose(self) -> Pose:
        """The particle's pose in a box whose voxel n // 2 is the peak, with the fraction of a voxel."""
        return self._fitted or super().pose

    @property
    def significance(self) -> float:
        """Above 1, the pick is neither noise nor clutter."""
        return self.pose.significance


def _pick_of(position: Sequence[float], rotation: ArrayLike, score: float, significance: float) -> Pick:
    x, y, z = map(round, position)
    pick = Pick((x, y, z), score, np.array(rotation))
    pick._fitted = Pose(np.array(rotation), np.subtract(position, (x, y, z)), score, significance)
    return pick


class Searched(NamedTuple):
    """The arguments of a search, which picking needs again."""

    tomogram: Array
    template: Array
    tomogram_mask: Array | None
    keywords: Mapping[str, Any]

    def pick(self, score: Array, index: Array, **changes: Any) -> tuple[list[Any], str, str, bool]:
        """Give the picks' parts, and the contrast, the form of the CTF and the whitening of the maps."""
        inputs = to_dlpack(self.tomogram), to_dlpack(self.template), to_dlpack(score), to_dlpack(index)
        return _core.pick_particles(
            *inputs, optional_dlpack(self.tomogram_mask), {**self.keywords, **changes}
        )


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
    """The RMS score over all voxels and rotations. In float16 a long search takes it from a sample."""
    voxels: int
    """How many voxels were searched."""
    radius: float
    """The radius at which the mask falls to a half."""
    diameter: float
    """The particle's diameter, as it was given or measured."""
    contrast: str
    """The particles' contrast beside the template's, which the maps are for: "same" or "inverted"."""
    ctf: str
    """What the tomogram was taken to have of the CTF: "flipped", "uncorrected" or "none"."""
    whitened: bool
    """Whether the tomogram and the template were whitened."""
    precision: str | None
    """How the search stored its spectra: "float16" or "float32". Maps from a Zarr store have None."""
    _searched: Searched = field(repr=False)

    def cutoff(self, false_positives: float = 1) -> float:
        """Give the score that Gaussian noise of ``sigma`` passes so many times in the whole search."""
        return _core.score_cutoff(self.sigma, self.voxels * len(self.rotations), false_positives)

    @with_options("MatchOptions")
    def peaks(
        self,
        *,
        radius: float | None = None,
        cutoff: float | None = None,
        false_positives: float = 1,
        limit: int | None = None,
    ) -> list[Pick]:
        """Give the particles, best first: refined, and tested against noise, clutter and each other."""
        changes = {"radius": radius, "cutoff": cutoff, "false_positives": false_positives, "limit": limit}
        parts, *_ = self._searched.pick(self.score, self.index, whiten=self.whitened, **changes)
        return [_pick_of(*one) for one in parts]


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
    tilts: TiltSeries | None = None,
    ctf: Ctf = "auto",
    rotate_mask: bool | None = None,
    tomogram_mask: Array | None = None,
    whiten: bool | Literal["auto"] = "auto",
    precision: Literal["auto", "float32"] = "auto",
    diameter: float | None = None,
    contrast: Literal["auto", "same", "inverted"] = "auto",
    invert: bool = False,
    mirror: bool = False,
    refine: bool = True,
    clutter_check: bool = True,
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
        tomogram_mask: Only voxels where this is above 0.5, or the higher of just two values, are searched.
    """
    searched = Searched(tomogram, template, tomogram_mask, {**locals(), "progress": None})
    score, index, tried, sigma, voxels, radius, width, used_float16, picked = _core.match_template(
        to_dlpack(tomogram), to_dlpack(template), optional_dlpack(tomogram_mask), locals()
    )
    _, found_contrast, form, whitened = picked
    score, index, tried = like(tomogram, score), like(tomogram, index), np.asarray(tried)
    settings = found_contrast, form, whitened, "float16" if used_float16 else "float32"
    return Matches(score, index, tried, sigma, voxels, radius, width, *settings, searched)
