"""The steps from a camera's frames to a field, and from a field to its phase."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Array, floats, lend, lend_optional, like
from ._execution import Progress, execution
from ._propagation import ANY_NUMBER, Pitch, optics_parts, pair_of

Surface: TypeAlias = Literal["plane", "quadric"]


def background_parts(
    background: Array | None, dark: Array | None, phase_only: bool
) -> "_core.BackgroundParts":
    """Gather the keywords that describe the background."""
    return lend_optional(background, ANY_NUMBER), lend_optional(dark, ANY_NUMBER), bool(phase_only)


def sideband_parts(
    carrier: Sequence[float] | None, conjugate: bool, radius: float | None, soft: bool, crop: bool
) -> "_core.SidebandParts":
    """Gather the keywords that describe the sideband."""
    return (
        None if carrier is None else pair_of(carrier, "the carrier"),
        bool(conjugate),
        radius,
        bool(soft),
        bool(crop),
    )


def divide_background(
    frames: Array,
    background: Array,
    *,
    dark: Array | None = None,
    phase_only: bool = False,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Give ``(frames - dark) / (background - dark)``, and 1 where the divisor vanishes.

    The background and the dark frame may be stacks, whose means are taken. ``phase_only`` takes only the
    background's phase from a complex field, as suits a speckled one.
    """
    parts = background_parts(background, dark, phase_only)
    return like(frames, _core.divide_background(lend(frames, ANY_NUMBER), parts, execution(device, threads)))


def find_carrier(
    frame: Array, *, exclude: float = 0.05, device: str = "auto", threads: int | None = None
) -> tuple[float, float]:
    """Give the strongest (fy, fx) beyond ``exclude``, in cycles per pixel, from the half plane where fy < 0.

    It is most exact in a frame with no object.
    """
    return _core.find_carrier(lend(frame), exclude, execution(device, threads))


def demodulate(
    frames: Array,
    carrier: Sequence[float] | None = None,
    *,
    radius: float | None = None,
    conjugate: bool = False,
    soft: bool = False,
    crop: bool = False,
    background: Array | None = None,
    dark: Array | None = None,
    phase_only: bool = False,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Give the field in the sideband of an off-axis frame, or of each of a stack.

    Args:
        frames: One, or a stack.
        carrier: In cycles per pixel; by default it is found, in the background if there is one.
        radius: Of the disc that is kept; by default a third of the carrier.
        conjugate: Takes the opposite sideband, which negates the phase and the depth.
        soft: Blurs the disc's edge by a fifth of its radius.
        crop: Inverts only the block around the disc. The field has fewer pixels over the same extent.
        background: Its field divides the result. For it and the next two see :func:`divide_background`.
        dark: It is taken from the frames and the background.
        phase_only: Divides by the background's phase alone.
        device: "cpu", "cuda", "cuda:N", or "auto": the frames' GPU, else any GPU, else the CPU.
        threads: By default every usable core.
    """
    parts = (
        sideband_parts(carrier, conjugate, radius, soft, crop),
        background_parts(background, dark, phase_only),
    )
    return like(frames, _core.demodulate(lend(frames), *parts, execution(device, threads)))


def phase_shift(
    frames: Array, shifts: Sequence[float] | None = None, *, device: str = "auto", threads: int | None = None
) -> Array:
    """Give O conj(R) from three or more frames ``|O + R exp(i shift)|²``; by default shifts are even."""
    return like(frames, _core.phase_shift(lend(frames), floats(shifts), execution(device, threads)))


def estimate_shifts(
    frames: Array,
    start: Sequence[float] | None = None,
    *,
    iterations: int = 30,
    device: str = "auto",
    threads: int | None = None,
) -> NDArray[np.float64]:
    """Find shifts that are only roughly known from the frames' own fringes. The first comes back as 0."""
    return np.array(
        _core.estimate_shifts(lend(frames), floats(start), iterations, execution(device, threads))
    )


def remove_twin(
    hologram: Array,
    depth: float,
    *,
    pitch: Pitch,
    wavelength: float,
    index: float = 1,
    iterations: int = 50,
    support: Array | None = None,
    source_distance: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Give the transmission of a sparse, absorbing object from its in-line hologram over the background.

    Each iteration forbids the object any gain, and anything where ``support`` is not above 0.5.
    """
    settings = (
        depth,
        optics_parts(pitch, wavelength, index, source_distance),
        iterations,
        lend_optional(support),
    )
    return like(hologram, _core.remove_twin(lend(hologram), *settings, execution(device, threads), progress))


def unwrap(
    phase: Array, *, congruent: bool = True, device: str = "auto", threads: int | None = None
) -> Array:
    """Unwrap a phase in radians, or a complex field's, by least squares.

    If it is ``congruent``, the result differs from that phase by whole turns. It is exact if no true step
    exceeds pi. Otherwise a warning counts the residues, from which errors may spread.
    """
    return like(phase, _core.unwrap(lend(phase, ANY_NUMBER), bool(congruent), execution(device, threads))[0])


def flatten(
    phase: Array,
    surface: Surface = "plane",
    *,
    mask: Array | None = None,
    border: int | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Subtract the surface that best fits an unwrapped phase's background.

    That is where ``mask`` is above 0.5, or else ``border`` pixels along each side: a tenth of the shorter
    one.
    """
    return like(
        phase, _core.flatten(lend(phase), (surface, lend_optional(mask), border), execution(device, threads))
    )
