"""The keywords of :func:`wavefold.offsets.dense` that place and describe its windows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import on_host
from ._execution import Sizes, sizes

_PLAIN_KEYWORDS = (
    *("margin", "estimator", "deramp", "deramp_axes", "raw_oversampling", "zoom", "surface_oversampling"),
    *("interpolation", "snr_box", "prefilter_width"),
)


def pair(given: Sizes, name: str) -> tuple[int, int]:
    values = sizes(given)
    if len(values) not in (1, 2) or max(map(abs, values)) >= 2**31:
        raise ValueError(f"{name} must be a size or a pair of sizes, not {given}")
    return values[0], values[-1]


def _whole_pairs(given: ArrayLike, name: str) -> NDArray[np.int32]:
    values = on_host(given)
    if values.shape[-1:] != (2,) or values.size == 0:
        raise ValueError(f"{name} must be (row, column) pairs, but its shape is {values.shape}")
    if not (np.all(abs(values) < 2**31) and np.all(values % 1 == 0)):
        raise ValueError(f"{name} must be whole numbers of pixels")
    return np.ascontiguousarray(values, np.int32)


class Windows(NamedTuple):
    """The options, and the arrays among them."""

    options: _core.OffsetOptions
    gross: NDArray[np.int32]
    centers: NDArray[np.int32] | None


def windows_of(shape: tuple[int, ...], given: Mapping[str, Any]) -> Windows:
    """Check the keywords for a reference of this shape."""
    no_pairs = np.empty((0, 2), np.int32)
    gross = _whole_pairs(given["gross_offset"], "gross_offset")
    centers = None if given["centers"] is None else _whole_pairs(given["centers"], "centers")
    if centers is not None and (given["start"] is not None or given["count"] is not None):
        raise ValueError("centers take the place of start and count")
    pairs: dict[str, Any] = {name: pair(given[name], name) for name in ("window", "search", "skip")}
    for name in ("start", "count", "coarse_search"):
        pairs[name] = None if given[name] is None else pair(given[name], name)
    if centers is not None and centers.ndim == 3:
        pairs["count"] = centers.shape[:2]
    options = _core.OffsetOptions(
        **pairs,
        **{name: given[name] for name in _PLAIN_KEYWORDS},
        centers=no_pairs if centers is None else centers.reshape(-1, 2),
        gross_offset=gross.tolist() if gross.ndim == 1 else (0, 0),
        gross_offsets=no_pairs if gross.ndim == 1 else gross.reshape(-1, 2),
        prefilter=given["prefilter"] or "none",
        max_window=given["max_window"] or 0,
    )
    if gross.ndim > 2 and centers is None and gross.shape[:-1] != (grid := options.lay_out(shape)[0]):
        raise ValueError(f"gross_offset has the shape {gross.shape}, but the grid needs {(*grid, 2)}")
    return Windows(options, gross, centers)
