"""Finds offsets that disagree with their neighbours."""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._arrays import Array, host_result_like, on_host
from .._options import with_options
from ._field import Field


@dataclass(frozen=True, eq=False)
class Filtered:
    """The result of :func:`reject_outliers`."""

    offsets: Array
    """Outliers are NaN, or filled."""
    outliers: Array
    """True where an offset was rejected."""
    filled: Array
    """True where a rejected offset was replaced by its neighbours' median."""


@with_options("OutlierOptions")
def reject_outliers(
    offsets: Field | Array, *, threshold: float = 2, noise: float = 0.1, radius: int = 1, fill: bool = False
) -> Filtered:
    """Apply the normalised-median test (Westerweel and Scarano, 2005). The input is not changed.

    With m the median of a cell's neighbours and r their median distance from it, u is an outlier if
    ``|u - m| / (r + noise) > threshold`` on either axis. A cell with fewer than three neighbours is kept.

    Args:
        offsets: A field, or an array of shape (rows, columns, 2) with NaN where there is no offset.
            Infinite offsets, and a field's valid peaks on the search border, are always rejected.
    """
    given = offsets.offsets if isinstance(offsets, Field) else offsets
    values = np.ascontiguousarray(on_host(given), np.float32)
    if isinstance(offsets, Field):
        on_border = on_host(offsets.at_border) & on_host(offsets.valid)
        values = np.where(on_border[..., None], np.float32(np.inf), values)
    if values.ndim != 3 or values.shape[2] != 2:
        raise ValueError(f"offsets must have the shape (rows, columns, 2), not {values.shape}")
    kept, flags = _core.reject_outliers(values, locals())
    outliers, filled = flags.T.reshape(2, *values.shape[:2]).copy()
    return Filtered(*(host_result_like(given, one) for one in (kept.reshape(values.shape), outliers, filled)))
