"""A float64 reference for moving a secondary onto its reference by a field of offsets."""

import numpy as np
from numpy.typing import NDArray
from scipy import interpolate, ndimage, special
from verdict_reference import Field, scene_carrier


def smooth_field(offsets: NDArray) -> NDArray:
    """Gaps are bridged by relaxing toward the mean around them; then [1 2 1] / 4 keeps the edges' slopes."""
    gaps = np.isnan(offsets[..., 0])
    nearest = ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
    filled = offsets[tuple(nearest)]
    for _ in range(50):
        filled[gaps] = ndimage.uniform_filter(filled, (3, 3, 1), mode="nearest")[gaps]
    filled = np.pad(filled, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    for axis in (0, 1):
        filled = ndimage.convolve1d(filled, [0.25, 0.5, 0.25], axis)
    return filled[1:-1, 1:-1]


def at_pixels(offsets: NDArray, centers: NDArray, shape: tuple[int, ...]) -> NDArray:
    """A bicubic spline through the middles of even windows, with slopes continued outside."""
    extra = 4
    padded = np.pad(offsets, ((extra, extra), (extra, extra), (0, 0)), "reflect", reflect_type="odd")
    lines = (centers[:, 0, 0], centers[0, :, 1])
    knots = [np.pad(line - 0.5, extra, "reflect", reflect_type="odd") for line in lines]
    splines = [interpolate.RectBivariateSpline(*knots, padded[..., axis]) for axis in (0, 1)]
    return np.array([spline(*map(np.arange, shape)) for spline in splines])


def sample(image: NDArray, positions: NDArray) -> NDArray:
    """An 8-tap Kaiser sinc on the image's carrier. NaN where a tap has no data."""
    is_complex = np.iscomplexobj(image)
    whole = np.floor(positions).astype(int)
    taps = np.arange(-3, 5)
    distance = (positions - whole) - taps[:, None, None, None]
    weights = np.sinc(distance) * special.i0((2.5 if is_complex else 5) * np.sqrt(1 - (distance / 4) ** 2))
    weights = weights / weights.sum(0)
    if is_complex:
        weights = weights * np.exp(1j * scene_carrier(image)[:, None, None] * distance)
    padded = np.pad(image, 1, constant_values=np.nan)
    result = np.zeros(positions.shape[1:], weights.dtype)
    for down, across in np.ndindex(8, 8):
        rows = np.clip(whole[0] + taps[down] + 1, 0, padded.shape[0] - 1)
        columns = np.clip(whole[1] + taps[across] + 1, 0, padded.shape[1] - 1)
        result += weights[down, 0] * weights[across, 1] * padded[rows, columns]
    return result


def resample(secondary: NDArray, result: Field) -> NDArray:
    """The secondary on the grid of a reference of the same shape."""
    motion = at_pixels(smooth_field(result.offsets), result.centers, secondary.shape)
    return sample(secondary, np.indices(secondary.shape) + motion)
