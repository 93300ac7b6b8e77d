"""Aligning subtomograms to a reference, and averaging them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike

from .. import _core
from .._arrays import Array, like, shape_of, to_dlpack
from .._options import Progress, Sizes, with_options
from ._poses import Band, Pose, PoseParts, parts_of, poses_of
from ._resolution import Curve, curve_of
from ._scores import Range
from ._tilts import Ctf, TiltSeries


def _lent(volumes: Sequence[Array] | Array | None) -> list[Any]:
    return [] if volumes is None else [to_dlpack(one) for one in volumes]


@with_options("AlignOptions", "Execution")
def align(
    particle: Sequence[Array] | Array,
    reference: Array,
    *,
    step: float = 10,
    search: Sizes = 3,
    symmetry: str = "C1",
    tilt_range: Range | None = None,
    best: int = 1,
    band: Band | None = None,
    weight: Array | None = None,
    weights: Sequence[Array] | Array | None = None,
    tilts: TiltSeries | None = None,
    ctf: Ctf = "auto",
    mask: Array | None = None,
    score: Literal["constrained", "ccc", "dot", "ccc_tomo", "fsc_tomo"] = "constrained",
    rotations: ArrayLike | None = None,
    refine: bool = True,
    separation: float | None = None,
    initial: Pose | Sequence[Pose] | None = None,
    max_angle: float = 180,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Any:
    """Find the poses that take a reference onto a particle.

    Args:
        particle: One volume, or many as a list or along a further first axis.
        reference: The reference, which has a particle's shape.
        weights: Each particle's own weights in Fourier space, such as its CTF, laid out as ``weight``.
        initial: A pose for all particles, or one each. Rotations are tried after it, and shifts around it.

    Returns:
        A list of :class:`Pose`, best first; for many particles, one such list each.
    """
    is_many = isinstance(particle, list | tuple) or len(shape_of(particle)) == len(shape_of(reference)) + 1
    starts = [initial] if isinstance(initial, Pose) else initial or []
    found = _core.align(
        _lent(particle if is_many else [particle]),
        _lent(weights),
        to_dlpack(reference),
        [parts_of(pose) for pose in starts],
        locals(),
    )
    return [poses_of(own) for own in found] if is_many else poses_of(found[0])


def _best_of(poses: Sequence[Pose | Sequence[Pose]]) -> list[PoseParts]:
    return [parts_of(own[0] if isinstance(own, Sequence) else own) for own in poses]


@with_options("AverageOptions", "Execution")
def average(
    particles: Sequence[Array] | Array,
    poses: Sequence[Pose | Sequence[Pose]],
    *,
    tilt_range: Range | None = None,
    band: Band | None = None,
    weight: Array | None = None,
    weights: Sequence[Array] | Array | None = None,
    tilts: TiltSeries | None = None,
    ctf: Ctf = "auto",
    symmetry: str = "C1",
    floor: float = 1,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Take each particle back from its pose, and divide the spectrum of the sum by the sum of the weights.

    The weights, as :func:`fourier_weights` gives them, say what the particles have measured.

    Args:
        particles: The particles' volumes, as a list or along a first axis.
        poses: One pose for each particle, or what :func:`align` gave.
        weights: Each particle's own weights in Fourier space, such as its CTF, laid out as ``weight``.
    """
    result = _core.average(_lent(particles), _lent(weights), _best_of(poses), locals())
    return like(particles[0], result)


class Halves(NamedTuple):
    """The averages of two halves of the particles, their unmasked FSC, and all particles' poses."""

    half1: Array
    half2: Array
    curve: Curve
    poses: list[Pose]


@with_options("HalvesOptions", "Execution")
def average_halves(
    particles: Sequence[Array] | Array,
    poses: Sequence[Pose | Sequence[Pose]],
    *,
    iterations: int = 0,
    validate: bool = True,
    subsets: Sequence[int] | None = None,
    step: float = 10,
    max_angle: float = 15,
    search: Sizes = 3,
    mask: Array | None = None,
    tilt_range: Range | None = None,
    band: Band | None = None,
    weight: Array | None = None,
    weights: Sequence[Array] | Array | None = None,
    tilts: TiltSeries | None = None,
    ctf: Ctf = "auto",
    symmetry: str = "C1",
    floor: float = 1,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Halves:
    """Average two halves of the particles that never see each other.

    Args:
        particles: The particles' volumes, as a list or along a first axis.
        poses: One pose for each particle, or what :func:`align` gave.
        weights: Each particle's own weights in Fourier space, such as its CTF, laid out as ``weight``.
    """
    half1, half2, curve, refined = _core.average_halves(
        _lent(particles), _lent(weights), _best_of(poses), locals()
    )
    return Halves(like(particles[0], half1), like(particles[0], half2), curve_of(curve), poses_of(refined))
