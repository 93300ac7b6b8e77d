"""Finding the depth of an object."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays import ANY_NUMBER, Array, shape_of, to_dlpack
from .._options import Progress, with_options
from ._propagation import Model, Padding, Pitch, pair_of

Metric: TypeAlias = Literal["auto", "tog", "gradient", "tamura", "l1", "peak"]
Extreme: TypeAlias = Literal["max", "min"]
Region: TypeAlias = tuple[slice, slice]


class _FocusFields(NamedTuple):
    depth: float
    depths: NDArray[np.float64]
    scores: NDArray[np.float64]
    at_end: bool


class Focus(_FocusFields):
    """The best depth, and the curve that led to it. ``at_end`` marks an end of the interval."""

    verdict: str = "given"
    """It is "found", "uncertain", "none" or "given". With "none" the depth is 0. The middle two warn."""


def focus_of(parts: tuple[float, list[float], list[float], bool, str]) -> Focus:
    """Wrap the module's result."""
    depth, depths, scores, at_end, verdict = parts
    focus = Focus(depth, np.array(depths), np.array(scores), at_end)
    focus.verdict = verdict
    return focus


def region_text(roi: Region | None, field: Array) -> str | None:
    """Write a region as "Y0:Y1,X0:X1", with its open and negative ends settled."""
    if roi is None:
        return None
    if len(roi) != 2 or not all(isinstance(part, slice) and part.step in (None, 1) for part in roi):
        raise ValueError(f"a region is two slices, as in np.s_[10:90, 20:100], not {roi}")
    ranges = [range(size)[part] for part, size in zip(roi, shape_of(field)[-2:], strict=False)]
    return ",".join(f"{one.start}:{one.start + len(one)}" for one in ranges)


@with_options("FocusOptions", "Execution")
def focus_metric(
    field: Array, metric: Metric = "tog", *, device: str = "auto", threads: int | None = None
) -> float:
    """Score one field as :func:`autofocus` does."""
    return _core.focus_metric(to_dlpack(field, ANY_NUMBER), locals())


@with_options("HologramOptics", "FocusOptions", "Execution")
def autofocus(
    field: Array,
    interval: Sequence[float] | None = None,
    *,
    pitch: Pitch,
    wavelength: float,
    index: float = 1,
    metric: Metric = "auto",
    extreme: Extreme | None = None,
    padding: Padding = "edge",
    roi: Region | None = None,
    samples: int | None = None,
    model: Model = "angular_spectrum",
    band_limit: bool | None = None,
    source_distance: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Focus:
    """Find the depth of a field's object, within an interval if one is given.

    By default it comes from the spectrum, with a verdict. A real array is then an in-line hologram.

    A named metric, ``extreme``, ``roi`` or ``samples`` selects a scan, whose best depth is refined to a
    thousandth of a step. With T(v) = sqrt(deviation / mean), the metrics and their extremes are:

    - "tog": T of the magnitude of the complex field's gradient; the maximum, for any object.
    - "gradient", the amplitude's mean squared gradient, and "tamura", its T: the maximum for an absorbing
      object, and the minimum for a clear one.
    - "l1": the mean amplitude; the other way round.
    - "peak": the largest amplitude, for particles on a dark field.

    The whole field is propagated (see :func:`propagate`), and scored within ``roi``, such as
    ``np.s_[10:90, 20:100]``. An in-line hologram is the same on both sides: search one, clear of 0.
    """
    keywords = {**locals(), "roi": region_text(roi, field)}
    ends = None if interval is None else pair_of(interval, "the interval")
    return focus_of(_core.autofocus(to_dlpack(field, ANY_NUMBER), ends, keywords))


@with_options("HologramOptics", "SharpnessOptions", "Execution")
def depth_by_sharpness(
    field: Array,
    interval: Sequence[float],
    *,
    pitch: Pitch,
    wavelength: float,
    steps: int = 100,
    threshold: float = 0,
    index: float = 1,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Focus:
    """Search ``steps + 1`` depths as Openholo does: by Brenner's gradient of the real part.

    It needs an object that is real in focus. Differences under ``threshold`` do not count, and if none does,
    the depth is NaN.
    """
    ends = pair_of(interval, "the interval")
    return focus_of(_core.depth_by_sharpness(to_dlpack(field, ANY_NUMBER), ends, locals()))


class AxisDepth(NamedTuple):
    """A depth, and how well one plane explains the hologram."""

    depth: float
    coherence: float
    """1 for an ideal hologram. Under 0.1 there is no such object, and a warning says so."""
    at_end: bool


@with_options("HologramOptics", "Execution")
def depth_by_axis_transform(
    field: Array,
    interval: Sequence[float],
    *,
    pitch: Pitch,
    wavelength: float,
    index: float = 1,
    na: float = 0.025,
    device: str = "auto",
    threads: int | None = None,
) -> AxisDepth:
    """Find the signed depth of a real object in one plane, with no scan.

    Args:
        na: The numerical aperture of the Gaussian that weights the frequencies.
    """
    ends = pair_of(interval, "the interval")
    return AxisDepth(*_core.depth_by_axis_transform(to_dlpack(field, ANY_NUMBER), ends, na, locals()))
