"""Aligning subtomograms to a reference, and averaging them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, integers, lend, lend_optional, like, shape_of
from ._execution import Progress, Sizes, execution, sizes
from ._poses import Band, Pose, filter_parts, matrices, parts_of, poses_of
from ._resolution import Curve, curve_of
from ._scores import Range


def _reach(search: Sizes) -> list[int]:
    reach = sizes(search)
    if not 1 <= len(reach) <= 3:
        raise ValueError(f"the search range is one number, or one for each axis, not {search}")
    return (reach[:1] * 2 + reach)[-3:]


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
        particle: One volume; or many, as a list or on a further first axis.
        reference: Of a particle's shape.
        step: Between the rotations that are tried.
        search: The largest shift along each axis.
        symmetry: The reference's; see :func:`symmetry_group`.
        tilt_range: Of the particles. For it, ``band`` and ``weight`` see :func:`fourier_weights`.
        best: How many poses to give.
        band: The frequencies that count.
        weight: Further weights, such as the CTF.
        mask: Multiplies the reference, less its mean outside. "constrained" has a soft sphere by default.
        score: "constrained" correlates both volumes after the weights, so lining up wedges gains nothing.
        rotations: In place of those that ``step`` gives, such as :func:`grid_rotations`.
        refine: Follows the best peaks with ever smaller turns, and finds shifts to a fraction of a voxel.
        separation: The least angle between a particle's poses; by default a step if they are refined.
        initial: A pose for all particles, or one each. Rotations are tried after it, and shifts around it.
        max_angle: The largest of those rotations.
        device: "cpu", "cuda", "cuda:N", or "auto": the particles' GPU, else any GPU, else the CPU.
        threads: By default every usable core.
        progress: Called as ``progress(done, total)``. An exception cancels the job.

    Returns:
        A list of :class:`Pose`, best first; for many particles, one such list each.
    """
    is_many = isinstance(particle, list | tuple) or len(shape_of(particle)) == len(shape_of(reference)) + 1
    starts = [initial] if isinstance(initial, Pose) else initial or []
    found = _core.align(
        [lend(one) for one in (particle if is_many else [particle])],
        lend(reference),
        step,
        matrices(rotations),
        _reach(search),
        symmetry,
        filter_parts(tilt_range, band, weight),
        lend_optional(mask),
        score,
        best,
        bool(refine),
        separation,
        [parts_of(pose) for pose in starts],
        max_angle,
        execution(device, threads),
        progress,
    )
    return [poses_of(own) for own in found] if is_many else poses_of(found[0])


def _best_of(poses: Sequence[Pose | Sequence[Pose]]) -> list["_core.PoseParts"]:
    return [parts_of(own[0] if isinstance(own, Sequence) else own) for own in poses]


def average(
    particles: Sequence[Array] | Array,
    poses: Sequence[Pose | Sequence[Pose]],
    *,
    tilt_range: Range | None = None,
    band: Band | None = None,
    weight: Array | None = None,
    symmetry: str = "C1",
    floor: float = 1,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Take each particle back from its pose, and divide the spectrum of the sum by the sum of the weights.

    ``poses`` has one for each particle, or is what :func:`align` gave. The weights (see
    :func:`fourier_weights`) say what the particles have measured, and their sum counts as at least ``floor``.
    """
    result = _core.average(
        [lend(one) for one in particles],
        _best_of(poses),
        filter_parts(tilt_range, band, weight),
        symmetry,
        floor,
        execution(device, threads),
        progress,
    )
    return like(particles[0], result)


class Halves(NamedTuple):
    """The averages of two halves of the particles, their unmasked FSC, and all particles' poses."""

    half1: Array
    half2: Array
    curve: Curve
    poses: list[Pose]


def average_halves(
    particles: Sequence[Array] | Array,
    poses: Sequence[Pose | Sequence[Pose]],
    *,
    iterations: int = 0,
    subsets: Sequence[int] | None = None,
    step: float = 10,
    max_angle: float = 15,
    search: Sizes = 3,
    mask: Array | None = None,
    tilt_range: Range | None = None,
    band: Band | None = None,
    weight: Array | None = None,
    symmetry: str = "C1",
    floor: float = 1,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Halves:
    """Average two halves of the particles that never see each other.

    ``subsets`` has 0 or 1 for each particle; by default they alternate. Each iteration aligns a half to
    its own average, up to the frequency where the halves' FSC is 0.143. See
    :func:`align` and :func:`average`.
    """
    half1, half2, curve, refined = _core.average_halves(
        [lend(one) for one in particles],
        _best_of(poses),
        iterations,
        integers(subsets),
        step,
        max_angle,
        _reach(search),
        filter_parts(tilt_range, band, weight),
        lend_optional(mask),
        symmetry,
        floor,
        execution(device, threads),
        progress,
    )
    return Halves(like(particles[0], half1), like(particles[0], half2), curve_of(curve), poses_of(refined))
