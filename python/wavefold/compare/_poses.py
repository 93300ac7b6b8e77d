"""Poses, symmetries, sets of rotations, and weights in Fourier space."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import Array, floats, integers, like, on_host, to_dlpack
from .._options import with_options
from ._scores import Range
from ._tilts import Ctf, TiltSeries

Convention: TypeAlias = Literal["relion", "eman", "tom"]
PoseParts: TypeAlias = tuple[Sequence[Sequence[float]], Sequence[float], float, float]
Band: TypeAlias = Range | tuple[float, float, float, float]
"""The lowest and highest frequency, and optionally the widths of the cosine edges outside them."""


def _checked(values: ArrayLike, shape: tuple[int, ...], name: str) -> NDArray[np.float64]:
    array = np.array(on_host(values), float)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array


@dataclass(frozen=True, eq=False)
class Pose:
    """Takes a reference onto a particle: it rotates about the voxel n // 2, and then shifts by voxels."""

    rotation: NDArray[np.float64] = field(default_factory=lambda: np.eye(3))
    shift_xyz: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))
    score: float = 0
    """It is 0 unless the pose was fitted to a reference."""
    significance: float = math.inf
    """That of the pick which the pose started from. Above 1, it is neither noise nor clutter."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rotation", _checked(self.rotation, (3, 3), "a rotation"))
        object.__setattr__(self, "shift_xyz", _checked(self.shift_xyz, (3,), "a shift"))

    @staticmethod
    def from_angles(
        angles: ArrayLike, shift_xyz: ArrayLike = (0, 0, 0), *, convention: Convention = "relion"
    ) -> "Pose":
        """Read a pose as a program stores it, with the shift in voxels.

        RELION has (rot, tilt, psi) and the origin, EMAN2 (az, alt, phi) and the shift of the inverse
        pose, and TOM (phi, theta, psi).
        """
        stored = (
            _checked(angles, (3,), "the angles").tolist(),
            _checked(shift_xyz, (3,), "a shift").tolist(),
        )
        return poses_of(_core.pose_from(*stored, convention))[0]

    def angles(self, convention: Convention = "relion") -> NDArray[np.float64]:
        """Give the angles that a program stores for this pose."""
        return np.array(_core.stored_as(parts_of(self), convention)[0])

    def stored_shift(self, convention: Convention = "relion") -> NDArray[np.float64]:
        """Give the shift, in voxels, that goes with those angles."""
        return np.array(_core.stored_as(parts_of(self), convention)[1])

    def inverse(self) -> "Pose":
        """Give the pose that takes the particle onto the reference."""
        return Pose(self.rotation.T, -self.rotation.T @ self.shift_xyz, self.score, self.significance)


def parts_of(pose: Pose) -> PoseParts:
    """Give a pose as the module takes it."""
    if not isinstance(pose, Pose):
        raise TypeError(f"a Pose is needed, not a {type(pose).__name__}")
    return pose.rotation.tolist(), pose.shift_xyz.tolist(), pose.score, pose.significance


def poses_of(parts: Sequence[PoseParts]) -> list[Pose]:
    """Wrap the module's poses."""
    return [Pose(np.array(rotation), np.array(shift), *scores) for rotation, shift, *scores in parts]


@with_options("Filter")
def fourier_weights(
    shape: Sequence[int],
    *,
    tilt_range: Range | None = None,
    band: Band | None = None,
    weight: Array | None = None,
    tilts: TiltSeries | None = None,
    ctf: Ctf = "auto",
) -> NDArray[np.float32]:
    """Give the weights that these keywords stand for in the other functions, on the grid of ``rfftn``.

    Tilt t measures the plane kz = kx tan t.

    Args:
        shape: The shape of the volume.
    """
    return np.asarray(_core.fourier_weights(integers(shape), locals()))


@with_options("Filter", "Execution")
def filtered(
    volume: Array,
    *,
    tilt_range: Range | None = None,
    band: Band | None = None,
    weight: Array | None = None,
    tilts: TiltSeries | None = None,
    ctf: Ctf = "auto",
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Multiply a volume's spectrum by :func:`fourier_weights`."""
    return like(volume, _core.filtered(to_dlpack(volume), locals()))


def symmetry_group(name: str) -> NDArray[np.float64]:
    """Give the rotations of Cn, Dn, T, O, I or I1 to I4 on RELION's axes, or of EMAN2's tet, oct or icos."""
    return np.asarray(_core.symmetry_group(name))


def angle_between(a: ArrayLike, b: ArrayLike, *, symmetry: str = "C1") -> float:
    """Give the angle between two rotations of a reference with this symmetry."""
    first, second = (_checked(one, (3, 3), "a rotation").tolist() for one in (a, b))
    return _core.angle_between(first, second, symmetry)


def sphere_rotations(
    step: float, *, symmetry: str = "C1", in_plane: float | None = None
) -> NDArray[np.float64]:
    """Cover an asymmetric unit with views ``step`` apart, each turned by that or by ``in_plane``."""
    return np.asarray(_core.sphere_rotations(step, symmetry, in_plane or 0))


def grid_rotations(
    *,
    az: Sequence[float] = (0, 360, 10),
    alt: Sequence[float] = (0, 180, 10),
    phi: Sequence[float] = (0, 360, 10),
) -> NDArray[np.float64]:
    """Give the rotations of EMAN2's grid aligner. A range is (first, end, step); alt includes its end."""
    return np.asarray(_core.grid_rotations(floats(az), floats(alt), floats(phi)))


@with_options("Execution")
def transform(volume: Array, pose: Pose, *, device: str = "auto", threads: int | None = None) -> Array:
    """Move a volume into a pose: trilinear, with zeros from outside."""
    return like(volume, _core.transform(to_dlpack(volume), parts_of(pose), locals()))
