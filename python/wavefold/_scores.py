"""Scores of two images. A voxel counts where a mask is above 0.5."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from . import _core
from ._arrays import Array, integers, lend, lend_optional, lend_output, like
from ._execution import execution

Range: TypeAlias = tuple[float, float]


class Stats(NamedTuple):
    """The mean, and the variance with N - 1."""

    mean: float
    variance: float


def ccc(
    a: Array, b: Array, *, mask: Array | None = None, device: str = "auto", threads: int | None = None
) -> float:
    """Give Pearson's correlation."""
    return _core.ccc(lend(a), lend(b), lend_optional(mask), execution(device, threads))


def dot(
    a: Array,
    b: Array,
    *,
    mask: Array | None = None,
    normalize: bool = False,
    width: int | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> float:
    """Give the mean product, or with ``normalize`` the cosine of the angle between the images.

    Complex arrays are taken as the ``rfftn`` of images whose last axis is ``width`` long, by default even.
    """
    both = (lend(a, "biufc"), lend(b, "biufc"))
    return _core.dot(*both, lend_optional(mask), bool(normalize), width or 0, execution(device, threads))


def stats(
    image: Array, *, mask: Array | None = None, device: str = "auto", threads: int | None = None
) -> Stats:
    """Give the mean and the variance."""
    return Stats(*_core.stats(lend(image), lend_optional(mask), execution(device, threads)))


def normalize(
    image: Array,
    *,
    mean: float | None = None,
    divisor: float | None = None,
    mask: Array | None = None,
    out: Array | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Give ``(image - mean) / divisor``, by default with the mean and standard deviation under the mask.

    ``out`` is a contiguous float32 array for the result. It may be the image itself.
    """
    result = _core.normalize(
        lend(image), mean, divisor, lend_optional(mask), lend_output(out), execution(device, threads)
    )
    return like(image, result) if out is None else out


def value_at_wrap(image: Array, index: Sequence[int]) -> float:
    """Give the value at an index, each part of which is taken modulo its axis."""
    return _core.value_at_wrap(lend(image), integers(index))


def ccc_tomo(
    a: Array,
    b: Array | None = None,
    *,
    mask: Array | None = None,
    normalize: bool = True,
    device: str = "auto",
    threads: int | None = None,
) -> float:
    """Give the circular correlation at no shift; with ``normalize``, as a z-score among all shifts.

    Without ``b``, ``a`` is a ready correlation with no shift at its first voxel.
    """
    if b is None and mask is not None:
        raise ValueError("a mask applies to two images, not to a ready correlation")
    return _core.ccc_tomo(
        lend(a), lend_optional(b), lend_optional(mask), bool(normalize), execution(device, threads)
    )


def fsc_tomo(
    a: Array,
    b: Array,
    *,
    mask: Array | None = None,
    floor_a: float | None = None,
    floor_b: float | None = None,
    tilt_range: Range | None = None,
    tilt_range_b: Range | None = None,
    sigmas: float = 5,
    band: Range = (0, math.inf),
    device: str = "auto",
    threads: int | None = None,
) -> float:
    """Give the correlation of the Fourier coefficients that both images have measured.

    Args:
        a: The first image.
        b: The second.
        mask: Outside it each image is its mean within.
        floor_a: The power ``|rfftn(a)|²`` that a coefficient must exceed; by default from the wedge, or 0.
        floor_b: The same for b. Without a wedge of its own it takes a's.
        tilt_range: Of a. Its floor is ``(mean + sigmas * deviation)²`` of the amplitudes in the wedge.
        tilt_range_b: The same for b.
        sigmas: See ``tilt_range``.
        band: Only frequencies strictly between these count.
        device: "cpu", "cuda", "cuda:N", or "auto": the images' GPU, else any GPU, else the CPU.
        threads: By default every usable core.
    """
    arrays = (lend(a), lend(b), lend_optional(mask))
    return _core.fsc_tomo(
        *arrays, floor_a, floor_b, tilt_range, tilt_range_b, sigmas, *band, execution(device, threads)
    )
