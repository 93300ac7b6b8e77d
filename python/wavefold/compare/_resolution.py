"""Fourier shell correlation, and from two half maps to a resolution and a sharpened map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import Array, host_result_like, integers, like, on_host, to_dlpack
from .._options import Progress, with_options

Level: TypeAlias = float | Literal["half_bit"] | ArrayLike


class Crossing(NamedTuple):
    """Where a curve first falls below a level. Lengths are in voxels, and infinite if shell 1 is below."""

    shell: int
    """The last shell before the crossing."""
    at_shell: float
    """The resolution of that shell."""
    interpolated: float
    """The resolution of the crossing itself, between two shells."""
    crosses: bool
    """False if the curve stays above the level, so that the Nyquist frequency limits the resolution."""
    last_crossing: float | None
    """If the curve recovers: the resolution of the last shell above the level."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A correlation by shell, in NumPy arrays."""

    frequency: NDArray[np.float64]
    correlation: NDArray[np.float64]
    count: NDArray[np.float64]
    """The sum of each shell's weights."""
    full_count: NDArray[np.float64]
    """The sum of each shell's weights over the whole sphere."""
    pixel_size: float = 1

    def resolution(
        self, level: Level = 0.143, *, pixel_size: float | None = None, interpolate: bool = False
    ) -> float:
        """Give the resolution of the last shell above the level, as RELION does, or of the crossing itself.

        It is in voxels, unless a pixel size is given here or the curve comes from :func:`postprocess`.
        """
        if pixel_size is not None and not pixel_size > 0:
            raise ValueError(f"the pixel size must be positive, not {pixel_size}")
        found = self.crossing(level)
        return (found.interpolated if interpolate else found.at_shell) * (pixel_size or self.pixel_size)

    def crossing(self, level: Level = 0.143) -> Crossing:
        """Find where the curve falls below a level: a number, one for each shell, or "half_bit"."""
        if isinstance(level, str):
            if level.replace("-", "_") != "half_bit":
                raise ValueError(f'a level is a number or "half_bit", not "{level}"')
            level = self.half_bit()
        levels = np.broadcast_to(np.asarray(level, float), self.frequency.shape)
        return Crossing(*_core.crossing(self.frequency.tolist(), self.correlation.tolist(), levels.tolist()))

    def half_bit(self, *, symmetry: str = "C1", filling: float | None = None) -> NDArray[np.float64]:
        """Give the half-bit levels, for a particle whose diameter is the share ``filling`` of the box."""
        return np.array(_core.half_bit(self.full_count.tolist(), symmetry, filling))


def curve_of(rows: Array, pixel_size: float = 1) -> Curve:
    """Wrap the module's rows."""
    frequency, correlation, count, full_count = np.asarray(rows)
    return Curve(frequency, correlation, count, full_count, pixel_size)


@with_options("FscOptions", "Execution")
def fsc(
    a: Array,
    b: Array,
    *,
    counting: Literal["full", "relion", "eman"] = "full",
    width: float = 1,
    device: str = "auto",
    threads: int | None = None,
) -> Curve:
    """Correlate two maps shell by shell, or two images ring by ring."""
    return curve_of(_core.fsc(to_dlpack(a), to_dlpack(b), locals()))


def sphere(shape: Sequence[int], radius: float, edge: float = 0) -> NDArray[np.float32]:
    """Make a mask that is 1 out to ``radius`` from the voxel n // 2, and then has a cosine edge."""
    return np.asarray(_core.sphere(integers(shape), radius, edge))


@with_options("MaskOptions", "Execution")
def soft_mask(
    volume: Array,
    *,
    threshold: float | None = None,
    low_pass: float = 0,
    extend: float = 3,
    edge: float = 6,
    device: str = "auto",
    threads: int | None = None,
) -> Array:
    """Make a mask from the voxels above a threshold, grown and given a cosine edge."""
    return host_result_like(volume, _core.soft_mask(to_dlpack(volume), locals()))


class Sharpened(NamedTuple):
    """A sharpened map, and the B factor in Å² that was applied."""

    map: Array
    bfactor: float


@with_options("SharpenOptions", "Execution")
def sharpen(
    volume: Array,
    correlation: Curve | ArrayLike,
    *,
    pixel_size: float,
    bfactor: float | None = None,
    fit_from: float = 10,
    low_pass: float | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Sharpened:
    """Weight a map by its half maps' correlation, and apply a B factor.

    Args:
        volume: The map.
        correlation: The half maps' correlation, with one value for each shell.
        pixel_size: The map's pixel size in Å.
    """
    values = correlation.correlation if isinstance(correlation, Curve) else on_host(correlation)
    result, applied = _core.sharpen(to_dlpack(volume), values.tolist(), pixel_size, locals())
    return Sharpened(like(volume, result), applied)


@dataclass(frozen=True, eq=False)
class Postprocessed:
    """What :func:`postprocess` found. Curves are in RELION's counting, and resolutions in Å."""

    resolution: float
    """Where the corrected curve falls below 0.143."""
    corrected: Curve
    """The curve to report. It is the unmasked one if the mask lowers the resolution."""
    unmasked: Curve
    masked: Curve
    randomized: Curve | None
    randomized_from: int | None
    """The first shell with random phases."""
    masked_resolution: float
    """The resolution that the mask gives, whether or not it is used."""
    uses_mask: bool
    mask: Array | None
    sharpened: Array | None
    sharpened_masked: Array | None
    bfactor: float | None


@with_options("PostprocessOptions", "SharpenOptions", "Execution")
def postprocess(
    half1: Array,
    half2: Array,
    *,
    pixel_size: float,
    mask: Array | Literal["auto"] | None = "auto",
    force_mask: bool = False,
    randomize_from: float | None = None,
    seed: int = 0,
    sharpen: bool = False,
    bfactor: float | None = None,
    fit_from: float = 10,
    low_pass: float | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Postprocessed:
    """Find the resolution of two half maps, corrected for the mask by phase randomisation, as RELION does.

    Args:
        half1: One half map.
        half2: The other half map.
        sharpen: Also give the sharpened mean map. A ``bfactor`` or ``low_pass`` implies it.
    """
    sharpen = bool(sharpen) or bfactor is not None or low_pass is not None
    curves, maps, resolution, masked_resolution, uses_mask, randomized_from, applied = _core.postprocess(
        to_dlpack(half1), to_dlpack(half2), sharpen, locals()
    )
    unmasked, masked, randomized, corrected = (curve_of(parts, pixel_size) for parts in curves)
    used_mask, sharpened, sharpened_masked = (None if one is None else like(half1, one) for one in maps)
    return Postprocessed(
        resolution,
        corrected,
        unmasked,
        masked,
        None if randomized_from is None else randomized,
        randomized_from,
        masked_resolution,
        uses_mask,
        used_mask,
        sharpened,
        sharpened_masked,
        applied if sharpen else None,
    )


class LocalResolution(NamedTuple):
    """The resolution in Å, which is 0 where no window reaches, and the locally filtered map."""

    resolution: Array
    filtered: Array | None


@with_options("LocalOptions", "Execution")
def local_resolution(
    half1: Array,
    half2: Array,
    *,
    pixel_size: float,
    sampling: float | None = None,
    randomize_from: float = 25,
    worst: float = 50,
    seed: int = 0,
    filter: bool = False,
    bfactor: float = 0,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> LocalResolution:
    """Find the resolution of two half maps in a grid of soft windows."""
    resolution, filtered = _core.local_resolution(to_dlpack(half1), to_dlpack(half2), locals())
    return LocalResolution(like(half1, resolution), None if filtered is None else like(half1, filtered))
