"""From recorded frames to the focused amplitude and the unwrapped phase."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays import ANY_NUMBER, Array, like, to_dlpack, with_gaps
from .._options import Progress, with_options
from ._focus import Extreme, Focus, Metric, Region, focus_of, region_text
from ._propagation import Model, Padding, Pitch
from ._recording import Surface, UnwrapMethod, carrier_pair


class _ReconstructionFields(NamedTuple):
    amplitude: Array
    phase: Array
    residues: int
    depth: float
    focus: Focus
    pitch: tuple[float, float]
    geometry: str
    carrier: tuple[float, float] | None


class Reconstruction(_ReconstructionFields):
    """The result for one frame or a stack, and what was settled for it.

    The amplitude and the phase are NaN where nothing was measured. ``residues`` counts those of all frames,
    and ``pitch`` is the result's as (dy, dx). ``depth`` and ``focus`` are the first that any frame had.
    """

    frame_depths: NDArray[np.float64]
    """The depth at which each frame is shown."""
    frame_verdicts: list[str]
    """The verdict on each frame's own focus. Unless it is "found", the depth before it is held."""
    aberration: NDArray[np.float64] | None = None
    """Off axis, the terms y, x, y², xy and x² that were taken out, in radians and pixels from the middle."""
    conjugate: bool = False
    """Whether the sideband is the opposite of the one that was found or given."""


@with_options("ReconstructOptions", "Sideband", "Execution")
class Reconstructor:
    """A plan for frames of one shape and set-up. Call it with a frame or a stack.

    The first of ``frames`` that is lit settles the geometry, the carrier and the precision, and the first
    with an object the sideband and the depth. Each call is a series, whose depth and phase are continuous.
    On a GPU a stack's transfers overlap its work.

    Args:
        frames: One frame, or a stack of them.
        flatten: The surface that is fitted to the phase's background and subtracted.
        flatten_mask: The phase's background is where this mask is above 0.5.
        border: Without a mask, the phase's background is this many pixels along each side (default: a tenth
            of the shorter side).
    """

    def __init__(
        self,
        frames: Array,
        *,
        pitch: Pitch,
        wavelength: float,
        index: float = 1,
        source_distance: float | None = None,
        geometry: Literal["auto", "off_axis", "in_line", "field"] = "auto",
        background: Array | None = None,
        dark: Array | None = None,
        phase_only: bool = False,
        moving_background: int = 0,
        carrier: Sequence[float] | None = None,
        conjugate: bool | None = None,
        radius: float | None = None,
        soft: bool = False,
        crop: bool = False,
        periodic: bool = False,
        aberration: Literal["auto", "none"] = "auto",
        depth: float | None = None,
        interval: Sequence[float] | None = None,
        refocus: bool = True,
        heights: Sequence[float] | None = None,
        metric: Metric = "auto",
        extreme: Extreme | None = None,
        roi: Region | None = None,
        samples: int | None = None,
        model: Model | Literal["single_fft"] = "angular_spectrum",
        padding: Padding = "edge",
        band_limit: bool | None = None,
        twin_iterations: int = 0,
        unwrap: bool = True,
        unwrap_method: UnwrapMethod = "robust",
        flatten: Surface | None = None,
        flatten_mask: Array | None = None,
        border: int | None = None,
        device: str = "auto",
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        if flatten is None and (flatten_mask is not None or border is not None):
            raise ValueError("flatten_mask and border need a surface to flatten by")
        keywords = {**locals(), "roi": region_text(roi, frames), "carrier": carrier_pair(carrier)}
        keywords["background"] = with_gaps(background)
        flattening = None if flatten is None else {"surface": flatten, "mask": flatten_mask, "border": border}
        self._plan = _core.Reconstructor(to_dlpack(with_gaps(frames), ANY_NUMBER), keywords, flattening)
        self.geometry, self.carrier, focus, self.pitch, terms, self.conjugate = self._plan.setting()
        self.aberration = None if terms is None else np.array(terms)
        self.focus = focus_of(focus)
        self.depth = self.focus.depth

    def __call__(self, frames: Array, *, progress: Progress | None = None) -> Reconstruction:
        """Reconstruct a frame or a stack."""
        amplitude, phase, residues, found, depths, verdicts = self._plan.run(
            to_dlpack(with_gaps(frames), ANY_NUMBER), locals()
        )
        focus = focus_of(found)
        setting = (focus.depth, focus, self.pitch, self.geometry, self.carrier)
        result = Reconstruction(like(frames, amplitude), like(frames, phase), residues, *setting)
        result.frame_depths, result.frame_verdicts = np.array(depths), verdicts
        result.aberration, result.conjugate = self.aberration, self.conjugate
        return result


def reconstruct(
    frames: Array, *, pitch: Pitch, wavelength: float, progress: Progress | None = None, **options: Any
) -> Reconstruction:
    """Go from frames to the focused amplitude and the unwrapped phase. See :class:`Reconstructor`."""
    return Reconstructor(frames, pitch=pitch, wavelength=wavelength, **options)(frames, progress=progress)
