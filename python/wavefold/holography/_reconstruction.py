"""From recorded frames to the focused amplitude and the unwrapped phase."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from .. import _core
from .._arrays import ANY_NUMBER, Array, like, to_dlpack
from .._options import Progress, with_options
from ._focus import Extreme, Focus, Metric, Region, focus_of, region_text
from ._propagation import Model, Padding, Pitch
from ._recording import Surface, carrier_pair


class Reconstruction(NamedTuple):
    """The result for one frame or a stack, and what was settled for it."""

    amplitude: Array
    phase: Array
    residues: int
    """The residues of all frames' phases; see :func:`unwrap`."""
    depth: float
    focus: Focus
    """The search for the focus. It has no scan if the depth was given."""
    pitch: tuple[float, float]
    """The result's pixel size as (dy, dx)."""
    geometry: str
    carrier: tuple[float, float] | None


@with_options("ReconstructOptions", "Execution")
class Reconstructor:
    """A plan for frames of one shape and set-up. Call it with a frame or a stack.

    The first of ``frames`` settles the geometry, the carrier, the depth and the precision. On a GPU a stack's
    transfers overlap its work.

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
        carrier: Sequence[float] | None = None,
        conjugate: bool = False,
        radius: float | None = None,
        soft: bool = False,
        crop: bool = False,
        depth: float | None = None,
        interval: Sequence[float] | None = None,
        metric: Metric = "tog",
        extreme: Extreme = "max",
        roi: Region | None = None,
        samples: int = 41,
        model: Model = "angular_spectrum",
        padding: Padding = "edge",
        band_limit: bool | None = None,
        twin_iterations: int = 0,
        unwrap: bool = True,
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
        flattening = None if flatten is None else {"surface": flatten, "mask": flatten_mask, "border": border}
        self._plan = _core.Reconstructor(to_dlpack(frames, ANY_NUMBER), keywords, flattening)
        self.geometry, self.carrier, focus, self.pitch = self._plan.setting()
        self.focus = focus_of(focus)
        self.depth = self.focus.depth

    def __call__(self, frames: Array, *, progress: Progress | None = None) -> Reconstruction:
        """Reconstruct a frame or a stack."""
        amplitude, phase, residues = self._plan.run(to_dlpack(frames, ANY_NUMBER), locals())
        setting = (self.depth, self.focus, self.pitch, self.geometry, self.carrier)
        return Reconstruction(like(frames, amplitude), like(frames, phase), residues, *setting)


def reconstruct(
    frames: Array, *, pitch: Pitch, wavelength: float, progress: Progress | None = None, **options: Any
) -> Reconstruction:
    """Go from frames to the focused amplitude and the unwrapped phase. See :class:`Reconstructor`."""
    return Reconstructor(frames, pitch=pitch, wavelength=wavelength, **options)(frames, progress=progress)
