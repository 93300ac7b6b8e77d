"""Poses, symmetries, sets of rotations, and weights in Fourier space."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Array, floats, integers, lend, lend_optional, like, on_host
from ._execution import execution
from ._scores import Range

Convention: TypeAlias = Literal["relion", "eman", "tom"]
Band: TypeAlias = Range | tuple[float, float, float, float]
"""The lowest and highest frequency, and optionally the widths of the cosine edges outside them."""

_BAND_EDGES = (0.03, 0.05)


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
        return Pose(self.rotation.T, -self.rotation.T @ self.shift_xyz, self.score)


def parts_of(pose: Pose) -> "_core.PoseParts":
    """Give a pose as the module takes it."""
    if not isinstance(pose, Pose):
        raise TypeError(f"a Pose is needed, not a {type(pose).__name__}")
    return pose.rotation.tolist(), pose.shift_xyz.tolist(), pose.score


def poses_of(parts: Sequence["_core.PoseParts"]) -> list[Pose]:
    """Wrap the module's poses."""
    return [Pose(np.array(rotation), np.array(shift), score) for rotation, shift, score in parts]


def matrices(rotations: ArrayLike | None) -> NDArray[np.float64] | None:
    """Give one or more rotations as the module takes them."""
    if rotations is None:
        return None
    stack = np.array(on_host(rotations), float, order="C", ndmin=3)
    if stack.shape[1:] != (3, 3) or len(stack) == 0:
        raise ValueError(f"rotations must have the shape (n, 3, 3) with n at least 1, not {stack.shape}")
    return stack


def filter_parts(tilt_range: Range | None, band: Band | None, weight: Array | None) -> "_core.FilterParts":
    """Gather the keywords that describe weights in Fourier space."""
    if tilt_range is not None and len(tilt_range) != 2:
        raise ValueError(f"a tilt range is the lowest and the highest angle, not {tilt_range}")
    if band is not None and len(band) not in (2, 4):
        raise ValueError(f"a band is two frequencies, and optionally their two edges, not {band}")
    return (
        floats(tilt_range) or None,
        None if band is None else [*floats(band), *_BAND_EDGES][:4],
        lend_optional(weight),
    )


def fourier_weights(
    shape: Sequence[int],
    *,
    tilt_range: Range | None = None,
    band: Band | None = None,
    weight: Array | None = None,
) -> NDArray[np.float32]:
    """Give the weights that these keywords stand for in the other functions, on the grid of ``rfftn``.

    Args:
        shape: Of the volume.
        tilt_range: The beam runs along z and the tilt axis along y. Tilt t measures the plane kz = kx tan t.
        band: In cycles per voxel. The edges are 0.03 and 0.05 wide unless they are given too.
        weight: With the zero frequency at index 0: all of the spectrum, or its stored half.
    """
    return np.asarray(_core.fourier_weights(filter_parts(tilt_range, band, weight), integers(shape)))


def filtered(
    volume: Array,
    *,
    tilt_range: Range | None = None,
    band: Band | None = None,
    weight: Array | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Multiply a volume's spectrum by :func:`fourier_weights`."""
    weights = filter_parts(tilt_range, band, weight)
    return like(volume, _core.filtered(lend(volume), weights, execution(device, threads)))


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


def transform(volume: Array, pose: Pose, *, device: str = "auto", threads: int | None = None) -> Array:
    """Move a volume into a pose: trilinear, with zeros from outside."""
    return like(volume, _core.transform(lend(volume), parts_of(pose), execution(device, threads)))
