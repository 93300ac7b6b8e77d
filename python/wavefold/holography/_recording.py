"""The steps from a camera's frames to a field, and from a field to its phase."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays import ANY_NUMBER, Array, floats, like, to_dlpack, with_gaps
from .._options import Progress, with_options
from ._propagation import Pitch, pair_of

Surface: TypeAlias = Literal["plane", "quadric"]
UnwrapMethod: TypeAlias = Literal["robust", "least_squares"]


def carrier_pair(carrier: Sequence[float] | None) -> list[float] | None:
    """Let one frequency stand for both axes."""
    return None if carrier is None else pair_of(carrier, "the carrier")


@with_options("Background", "Execution")
def divide_background(
    frames: Array,
    background: Array,
    *,
    dark: Array | None = None,
    phase_only: bool = False,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Give ``(frames - dark) / (background - dark)``.

    Where the divisor is under a tenth of its mean, the ratio goes over to its usual level.
    """
    return like(frames, _core.divide_background(to_dlpack(frames, ANY_NUMBER), locals()))


@with_options("Execution")
def find_carrier(
    frame: Array, *, exclude: float = 0.05, device: str = "auto", threads: int | None = None
) -> tuple[float, float]:
    """Give the strongest (fy, fx) beyond ``exclude``, in cycles per pixel, from the half plane where fy < 0.

    It is most exact in a frame with no object.
    """
    return _core.find_carrier(to_dlpack(frame), exclude, locals())


@with_options("Sideband", "Background", "Execution")
def demodulate(
    frames: Array,
    carrier: Sequence[float] | None = None,
    *,
    radius: float | None = None,
    conjugate: bool = False,
    soft: bool = False,
    crop: bool = False,
    periodic: bool = False,
    background: Array | None = None,
    dark: Array | None = None,
    phase_only: bool = False,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Give the field in the sideband of an off-axis frame, or of each of a stack. NaN is left out.

    Args:
        conjugate: Take the opposite sideband, which has the conjugate field.
    """
    keywords = {**locals(), "carrier": carrier_pair(carrier)}
    return like(frames, _core.demodulate(to_dlpack(with_gaps(frames)), keywords))


@with_options("Execution")
def phase_shift(
    frames: Array, shifts: Sequence[float] | None = None, *, device: str = "auto", threads: int | None = None
) -> Array:
    """Give O conj(R) from three or more frames ``|O + R exp(i shift)|²``; by default shifts are even."""
    return like(frames, _core.phase_shift(to_dlpack(frames), floats(shifts), locals()))


@with_options("Execution")
def estimate_shifts(
    frames: Array,
    start: Sequence[float] | None = None,
    *,
    iterations: int = 30,
    device: str = "auto",
    threads: int | None = None,
) -> NDArray[np.float64]:
    """Find shifts that are only roughly known from the frames' own fringes. The first comes back as 0."""
    return np.array(_core.estimate_shifts(to_dlpack(frames), floats(start), iterations, locals()))


@with_options("HologramOptics", "TwinOptions", "Execution")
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
    return like(hologram, _core.remove_twin(to_dlpack(hologram), depth, locals()))


@with_options("Execution")
def unwrap(
    phase: Array,
    *,
    method: UnwrapMethod = "robust",
    congruent: bool = True,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Unwrap a phase in radians, or a complex field's. NaN and masked pixels are left out, and become NaN.

    The result is exact if no true step exceeds pi.

    Args:
        method: "robust" cuts as few turns as it can where the field is dark or noisy. "least_squares" takes
            one solve, from whose residues errors spread; a warning counts them.
        congruent: The result differs from the phase by whole turns. Else it is the least-squares surface.
    """
    return like(
        phase, _core.unwrap(to_dlpack(with_gaps(phase), ANY_NUMBER), bool(congruent), method, locals())
    )


@with_options("FlattenOptions", "Execution")
def flatten(
    phase: Array,
    surface: Surface = "plane",
    *,
    mask: Array | None = None,
    border: int | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Subtract the surface that best fits an unwrapped phase's background."""
    return like(phase, _core.flatten(to_dlpack(with_gaps(phase)), locals()))
