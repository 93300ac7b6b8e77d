"""Small particles in three dimensions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Array, to_dlpack, with_gaps
from .._options import Progress, with_options
from ._propagation import Pitch, pair_of

_FIELDS = [("frame", int), *((name, float) for name in ("y", "x", "z", "diameter", "score"))]


@with_options("HologramOptics", "ParticleOptions", "Execution")
def find_particles(
    frames: Array,
    interval: Sequence[float],
    *,
    pitch: Pitch,
    wavelength: float,
    index: float = 1,
    source_distance: float | None = None,
    background: Array | None = None,
    dark: Array | None = None,
    moving_background: int = 0,
    threshold: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> np.recarray[Any, Any]:
    """Find opaque particles between two depths, in one in-line frame or a stack.

    Returns:
        A record for each: its ``frame``, ``y``, ``x``, depth ``z`` and ``diameter``, in the pitch's unit and
        from the centre of the first pixel, and the ``score``, which is its shadow's contrast.
    """
    rows = _core.find_particles(to_dlpack(with_gaps(frames)), pair_of(interval, "the interval"), locals())
    return np.array(rows, _FIELDS).view(np.recarray)
