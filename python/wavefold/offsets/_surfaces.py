"""Measures of correlation surfaces."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Array, host_result_like, integers, shape_of, to_dlpack
from .._options import Sizes, with_options


def _stacked(surfaces: Array) -> tuple[Any, tuple[int, ...]]:
    """Give the surfaces with one leading axis, and the leading axes that they had."""
    shape = shape_of(surfaces)
    if len(shape) < 2:
        raise ValueError(f"surfaces need at least two axes, but their shape is {shape}")
    array = surfaces if hasattr(surfaces, "reshape") else np.asarray(surfaces)
    return to_dlpack(array.reshape((math.prod(shape[:-2]), *shape[-2:]))), shape[:-2]


@with_options("Execution")
def snr(surfaces: Array, *, box: int = 21, device: str = "auto", threads: int | None = None) -> Array:
    """Give each surface's squared peak over the mean square of the other values in a box around it.

    Args:
        surfaces: Correlation surfaces, whose last two axes are the lags. One that is not finite gives 0.
        box: The width of the box around the peak, in lags.
    """
    stack, axes = _stacked(surfaces)
    return host_result_like(surfaces, _core.surface_snr(stack, box, locals()).reshape(axes))


@with_options("Execution")
def covariance(
    surfaces: Array, template_size: Sizes, *, device: str = "auto", threads: int | None = None
) -> Array:
    """Give the classic 2x2 covariance of each surface's peak, in square pixels.

    A peak on the border or without curvature gives 99 times the identity.

    Args:
        surfaces: Correlation surfaces, whose last two axes are the lags.
        template_size: The template's number of pixels, or its shape.
    """
    stack, axes = _stacked(surfaces)
    table = _core.surface_covariance(stack, math.prod(integers(np.ravel(template_size))), locals())
    return host_result_like(surfaces, table.reshape((*axes, 2, 2)))
