"""Scores of two images. A voxel counts where a mask is above 0.5."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._arrays import (
    ANY_NUMBER,
    Array,
    integers,
    joined_mask,
    like,
    optional_dlpack,
    output_dlpack,
    to_dlpack,
)
from .._options import with_options

Range: TypeAlias = tuple[float, float]


class Stats(NamedTuple):
    """The mean, and the variance with N - 1."""

    mean: float
    variance: float


@with_options("Execution")
def ccc(
    a: Array, b: Array, *, mask: Array | None = None, device: str = "auto", threads: int | None = None
) -> float:
    """Give Pearson's correlation of two images.

    Args:
        mask: A voxel counts where this mask is above 0.5.
    """
    mask, a, b = joined_mask(mask, a, b)
    return _core.ccc(to_dlpack(a), to_dlpack(b), optional_dlpack(mask), locals())


@with_options("DotOptions", "Execution")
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
    mask, a, b = joined_mask(mask, a, b)
    both = (to_dlpack(a, ANY_NUMBER), to_dlpack(b, ANY_NUMBER))
    return _core.dot(*both, locals())


@with_options("Execution")
def stats(
    image: Array, *, mask: Array | None = None, device: str = "auto", threads: int | None = None
) -> Stats:
    """Give an image's mean and variance.

    Args:
        mask: A voxel counts where this mask is above 0.5.
    """
    mask, image = joined_mask(mask, image)
    return Stats(*_core.stats(to_dlpack(image), optional_dlpack(mask), locals()))


@with_options("Normalization", "Execution")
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

    Args:
        out: A contiguous float32 array for the result. It may be the image itself.
    """
    mask, plain = joined_mask(mask, image)
    result = _core.normalize(to_dlpack(plain), output_dlpack(out), locals())
    if out is not None:
        return out
    return like(image, result) if plain is image else np.ma.array(np.asarray(result), mask=image.mask)


def value_at_wrap(image: Array, index: Sequence[int]) -> float:
    """Give the value at an index, each part of which is taken modulo its axis."""
    return _core.value_at_wrap(to_dlpack(image), integers(index))


@with_options("CccTomoOptions", "Execution")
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
    return _core.ccc_tomo(to_dlpack(a), optional_dlpack(b), locals())


@with_options("FscTomoOptions", "Execution")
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

    An image's floor is ``(mean + sigmas * deviation)²`` of the amplitudes in its missing wedge.
    """
    return _core.fsc_tomo(to_dlpack(a), to_dlpack(b), locals())
