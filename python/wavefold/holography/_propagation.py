"""Propagating fields, and Openholo's conversions."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import ANY_NUMBER, Array, DeviceArray, floats, gpu_of, integers, like, on_host, to_dlpack
from .._options import Progress, with_options

Pitch: TypeAlias = float | Sequence[float]
Model: TypeAlias = Literal["angular_spectrum", "fresnel"]
Padding: TypeAlias = Literal["edge", "mean", "zero", "none"]


def pair_of(values: ArrayLike, name: str) -> list[float]:
    """Give two numbers; one serves for both."""
    both = np.asarray(values, float)
    if both.shape not in ((), (2,)):
        raise ValueError(f"{name} must be one number or two, not {values!r}")
    return floats(np.broadcast_to(both, 2))


def to_device(field: Array, device: str = "cuda") -> Array:
    """Copy an array to a device, bit for bit. On a GPU it becomes a :class:`DeviceArray`."""
    copy = _core.copy_to(to_dlpack(field, ANY_NUMBER), device)
    return DeviceArray(copy) if gpu_of(copy) else np.asarray(copy)


def to_host(field: Array) -> NDArray[Any]:
    """Copy any array to NumPy, bit for bit."""
    return np.asarray(to_device(field, "cpu"))


@with_options("Execution")
def fft(field: Array, *, device: str = "auto", threads: int | None = None) -> Array:
    """Give the unscaled DFT over the last two axes, in NumPy's order."""
    return like(field, _core.fft(to_dlpack(field, ANY_NUMBER), False, locals()))


@with_options("Execution")
def ifft(spectrum: Array, *, device: str = "auto", threads: int | None = None) -> Array:
    """Give the inverse of :func:`fft`."""
    return like(spectrum, _core.fft(to_dlpack(spectrum, ANY_NUMBER), True, locals()))


class SamplingLimits(NamedTuple):
    """What a sensor's sampling allows."""

    critical_distance: float
    """Beyond this distance the transfer function of an unpadded field aliases."""
    depth_of_field: float
    """The depth of field at the largest aperture that the pitch samples."""


@with_options("HologramOptics")
def sampling_limits(
    shape: Sequence[int], *, pitch: Pitch, wavelength: float, index: float = 1
) -> SamplingLimits:
    """Give the lengths that say how far a field can be propagated, and how finely it must be searched."""
    return SamplingLimits(*_core.sampling_limits(integers(shape), locals()))


@with_options("HologramOptics", "PropagateOptions", "Execution")
def propagate(
    field: Array,
    z: ArrayLike,
    *,
    pitch: Pitch,
    wavelength: float | Sequence[float],
    index: float = 1,
    model: Model = "angular_spectrum",
    padding: Padding = "edge",
    band_limit: bool | None = None,
    form: Literal["complex", "amplitude", "intensity", "phase", "real"] = "complex",
    source_distance: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Give the field at z. Evanescent waves become 0.

    Args:
        field: One field, or a stack of them.
        z: One distance, or several, which give a new first axis and share one forward transform.
        wavelength: The light's wavelength in vacuum, or one for each field of a stack.
        source_distance: The distance from a point source to the field. The result's pitch is then
            ``pitch * (source_distance + z) / source_distance``.
    """
    distances, wavelengths = on_host(z), np.asarray(wavelength, float)
    if distances.ndim > 1 or wavelengths.ndim > 1 or wavelengths.size == 0:
        raise ValueError("z and the wavelength must each be a number or a list of them")
    result = _core.propagate(
        to_dlpack(field, ANY_NUMBER),
        floats(distances.flat),
        distances.ndim == 1,
        floats(wavelengths) if wavelengths.ndim else [],
        {**locals(), "wavelength": wavelengths.flat[0]},
    )
    return like(field, result)


class PitchedField(NamedTuple):
    """A field with its (dy, dx)."""

    field: Array
    pitch: tuple[float, float]


@with_options("HologramOptics", "Execution")
def fresnel_transform(
    field: Array,
    z: float,
    *,
    pitch: Pitch,
    wavelength: float,
    index: float = 1,
    device: str = "auto",
    threads: int | None = None,
) -> PitchedField:
    """Give the Fresnel integral by one transform, for objects larger than the sensor and far from it.

    The axis passes through the pixel n // 2, and the new pitch is ``wavelength * abs(z) / (n * pitch)``.
    """
    result, new_pitch = _core.fresnel_transform(to_dlpack(field, ANY_NUMBER), z, locals())
    return PitchedField(like(field, result), new_pitch)


@with_options("HologramOptics", "Execution")
def to_off_axis(
    field: Array,
    angles: Sequence[float],
    *,
    pitch: Pitch,
    wavelength: float,
    index: float = 1,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Give the real part after a tilt by ``angles`` (along y and x, in radians), scaled to [0, 1]."""
    return like(
        field,
        _core.to_off_axis(to_dlpack(field, ANY_NUMBER), pair_of(angles, "the angles"), locals()),
    )


@with_options("HologramOptics", "HpoOptions", "Execution")
def to_hpo(
    field: Array,
    depth: float,
    *,
    pitch: Pitch,
    wavelength: float,
    index: float = 1,
    reduction_rate: float = 1,
    na: float | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Give a hologram with horizontal parallax only: y is low-passed, and brought into focus at ``depth``.

    The low-pass has the aperture ``reduction_rate * na``; by default ``na`` is the width over twice the
    depth.
    """
    return like(
        field,
        _core.to_hpo(to_dlpack(field, ANY_NUMBER), depth, locals()),
    )


@with_options("HologramOptics", "Execution")
def compensate_color(
    channels: Array,
    *,
    pitch: Pitch,
    wavelengths: Sequence[float],
    focal_lengths: Sequence[float],
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Move each channel of ``[c, y, x]`` to the focus of the first, for a lens with these focal lengths."""
    lengths = (floats(wavelengths), floats(focal_lengths))
    return like(channels, _core.compensate_color(to_dlpack(channels, ANY_NUMBER), *lengths, locals()))
