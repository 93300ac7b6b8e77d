"""From recorded frames to the focused amplitude and the unwrapped phase."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from . import _core
from ._arrays import Array, lend, lend_optional, like
from ._execution import Progress, execution
from ._focus import Extreme, Focus, Metric, Region, box_of, focus_of
from ._propagation import ANY_NUMBER, Model, Padding, Pitch, optics_parts, pair_of
from ._recording import Surface, background_parts, sideband_parts


class Reconstruction(NamedTuple):
    """The result for one frame or a stack, and what was settled for it."""

    amplitude: Array
    phase: Array
    residues: int
    """Of all frames; see :func:`unwrap`."""
    depth: float
    focus: Focus
    """Without a scan if the depth was given."""
    pitch: tuple[float, float]
    """Of the result."""
    geometry: str
    carrier: tuple[float, float] | None


class Reconstructor:
    """A plan for frames of one shape and set-up. Call it with a frame or a stack.

    The first of ``frames`` settles the geometry, the carrier, the depth and the precision. On a GPU a stack's
    transfers overlap its work. Keywords not named here are those of :func:`demodulate` and :func:`autofocus`.

    Args:
        frames: One, or a stack.
        geometry: "auto" is "field" for complex frames, "off_axis" if a sideband stands out, and else
            "in_line".
        depth: By default it is found.
        interval: For that; by default as far as the field can be propagated, and in line only upstream.
        roi: In the frame's pixels.
        twin_iterations: See :func:`remove_twin`. Without them an in-line phase is not the object's, and is
            left wrapped.
        unwrap: Whether the phase is unwrapped.
        flatten: A surface to subtract from it; for ``flatten_mask`` and ``border`` see :func:`flatten`.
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
        self._plan = _core.Reconstructor(
            lend(frames, ANY_NUMBER),
            optics_parts(pitch, wavelength, index, source_distance),
            geometry,
            background_parts(background, dark, phase_only),
            sideband_parts(carrier, conjugate, radius, soft, crop),
            depth,
            None if interval is None else pair_of(interval, "the interval"),
            (metric, extreme, box_of(roi, frames), samples, (model, padding, band_limit)),
            twin_iterations,
            bool(unwrap),
            None if flatten is None else (flatten, lend_optional(flatten_mask), border),
            execution(device, threads),
            progress,
        )
        self.geometry, self.carrier, focus, self.pitch = self._plan.setting()
        self.focus = focus_of(focus)
        self.depth = self.focus.depth

    def __call__(self, frames: Array, *, progress: Progress | None = None) -> Reconstruction:
        """Reconstruct a frame or a stack."""
        amplitude, phase, residues = self._plan.run(lend(frames, ANY_NUMBER), progress)
        setting = (self.depth, self.focus, self.pitch, self.geometry, self.carrier)
        return Reconstruction(like(frames, amplitude), like(frames, phase), residues, *setting)


def reconstruct(
    frames: Array, *, pitch: Pitch, wavelength: float, progress: Progress | None = None, **options: Any
) -> Reconstruction:
    """Go from frames to the focused amplitude and the unwrapped phase. See :class:`Reconstructor`."""
    return Reconstructor(frames, pitch=pitch, wavelength=wavelength, **options)(frames, progress=progress)
