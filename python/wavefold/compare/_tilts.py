"""What a tilt series has measured."""

import os
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from .. import _core

Ctf: TypeAlias = Literal["auto", "flipped", "uncorrected", "none"]


class TiltSeries(NamedTuple):
    """The images behind a tomogram. Doses and defoci are one for each image."""

    angles: Sequence[float]
    """The image at tilt t measures the plane kz = kx tan t."""
    dose: Sequence[float] | None = None
    """The dose before each image, in electrons per Å²."""
    defocus: Sequence[float] | None = None
    """The defocus in Å, where underfocus is positive."""
    pixel_size: float | None = None
    """The tomogram's pixel size in Å, which doses and defoci need."""
    voltage: float = 300
    """The voltage in kV."""
    spherical_aberration: float = 2.7
    """The spherical aberration in mm."""
    amplitude_contrast: float = 0.08


def read_tilts(path: str | os.PathLike[str], *, pixel_size: float, series: str = "") -> TiltSeries:
    """Read the tilts of RELION 5, Warp, IMOD, AreTomo, SerialEM or STOPGAP, or a plain list of angles.

    Optics that the file does not state keep the defaults of :class:`TiltSeries`.

    Args:
        path: The file, which is known by its content.
        pixel_size: The tomogram's pixel size in Å.
        series: The name of the series or of its tomogram, if the file has several.
    """
    angles, dose, defocus, optics = _core.read_tilts(path, series)
    names = TiltSeries._fields[-len(optics) :]
    stated = {name: value for name, value in zip(names, optics, strict=True) if value is not None}
    return TiltSeries(angles, dose or None, defocus or None, pixel_size, **stated)
