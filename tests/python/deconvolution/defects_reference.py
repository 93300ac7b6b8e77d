"""Richardson-Lucy with masks and a PSF that varies, and the finding of defects, in NumPy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
import reference
from scipy import fft, ndimage

Array = np.ndarray
Shape = tuple[int, ...]
LEAST_COVER = 0.01


class Blur:
    """The operator H and its adjoint.

    Several PSFs, each valid at one of `planes`, are blended linearly along z.
    """

    def __init__(self, shape: Shape, psfs: Sequence[Array], planes: Sequence[float] = (0,)) -> None:
        sizes = psfs[0].shape
        self.grid = tuple(fft.next_fast_len(n + k - 1, real=True) for n, k in zip(shape, sizes, strict=True))
        self.inside = tuple(slice(0, n) for n in shape)
        self.spectra = [reference.otf(psf / psf.sum(), self.grid).astype(np.complex64) for psf in psfs]
        z = np.arange(self.grid[0])
        z[z >= (self.grid[0] + shape[0]) / 2] = (
            0  # the second half of the padding lies before the first plane
        )
        self.tents = [
            np.interp(z, planes, row).astype(np.float32)[:, None, None] for row in np.eye(len(psfs))
        ]

    def forward(self, estimate: Array) -> Array:
        total = sum(fft.rfftn(tent * estimate) * h for tent, h in zip(self.tents, self.spectra, strict=True))
        return fft.irfftn(total, self.grid)[self.inside]

    def adjoint(self, image: Array) -> Array:
        spectrum = fft.rfftn(image.astype(np.float32), self.grid)
        pairs = zip(self.tents, self.spectra, strict=True)
        return sum(tent * fft.irfftn(spectrum * h.conj(), self.grid) for tent, h in pairs)


@dataclass
class Measurement:
    """An image with what is known of its voxels. `background` includes any lift of negative values."""

    values: Array
    measured: Array
    saturated: Array
    background: float


def iterates(blur: Blur, data: Measurement) -> Iterator[tuple[Array, Array]]:
    """Yields each estimate, and the model of the data from which that estimate was made."""
    values = np.where(data.measured, data.values, 0)
    mean = float(values[data.measured].mean())
    floor = np.float32(min(1e-6, 1e-3 * mean))
    least_model = max(floor, np.float32(1e-7) * values.max())
    cover = blur.adjoint(data.measured)
    gain = np.where(cover > LEAST_COVER, 1 / np.maximum(cover, LEAST_COVER), 0)
    estimate = np.full(blur.grid, mean, np.float32)
    previous = estimate
    for k in count():
        momentum = np.float32(max(0, (k - 1) / (k + 2)))
        ahead = np.maximum(estimate + momentum * (estimate - previous), floor)
        model = np.maximum(blur.forward(ahead) + np.float32(data.background), least_model)
        ratio = values / model
        ratio = np.where(data.saturated, np.maximum(ratio, 1), ratio)
        previous = estimate
        estimate = np.maximum(ahead * gain * (cover + blur.adjoint(data.measured * (ratio - 1))), floor)
        yield estimate[blur.inside], model


def estimate_after(iterations: int, blur: Blur, data: Measurement) -> Array:
    return next(islice(iterates(blur, data), iterations - 1, None))[0]


def find_zero_fill(image: Array) -> Array:
    """Regions of exact zeros that reach a face and end in a cliff, which no blur can make."""
    zeros = image == 0
    labels, _ = ndimage.label(ndimage.binary_opening(zeros, np.ones((1, 5, 5))))
    faces = np.concatenate([labels.take(end, axis).ravel() for axis in range(3) for end in (0, -1)])
    sizes = np.bincount(labels.ravel())
    fill = np.isin(labels, [label for label in np.unique(faces) if label and sizes[label] >= 200])
    nothing = np.zeros(image.shape, bool)
    if not fill.any():
        return nothing
    distance = ndimage.distance_transform_cdt(~fill, "taxicab")
    near = image[(distance == 2) | (distance == 3)]
    far = image[(distance == 4) | (distance == 5)]
    if far.size <= near.size / 2:  # what is left are islands in sparse counts
        return nothing
    if np.mean(near != 0) < 0.45 or np.abs(near).mean() < 0.75 * np.abs(far).mean():
        return nothing
    if zeros[~fill].mean() < 0.2:  # true zeros are too few to join up, so thin tips belong to the fill
        fill = ndimage.binary_propagation(fill, mask=zeros)
    rim = ndimage.binary_dilation(fill) & ~fill
    is_blended = np.abs(image[rim]).mean() < 0.9 * np.abs(near).mean()
    return fill | rim if is_blended else fill


def _ring_median(image: Array, radius: int) -> Array:
    ring = np.ones((1, 2 * radius + 1, 2 * radius + 1), bool)
    ring[0, 1:-1, 1:-1] = False
    return ndimage.median_filter(image, footprint=ring, mode="mirror")


def find_outliers(image: Array, psf: Array, measured: Array) -> Array:
    """Hot pixels and cosmic rays: voxels far above the noise,
    whose neighbors lack the light that the PSF spreads.
    """
    plane = np.pad(psf, ((0, 0), (2, 2), (2, 2)))
    peak = np.unravel_index(plane.argmax(), plane.shape)
    height = plane[peak] - _ring_median(plane, 2)[peak]
    spread = (_ring_median(plane, 1)[peak] - _ring_median(plane, 2)[peak]) / height if height > 0 else 0
    inner = _ring_median(image, 1)
    excess = image - inner
    lit = measured & (image != 0)
    if spread < 0.15 or not lit.any():  # so coarsely sampled that a real point fills one voxel
        return np.zeros(image.shape, bool)
    outer = _ring_median(image, 2)
    is_high = excess > 3 * np.percentile(np.abs(excess[lit]), 99)
    is_alone = inner - outer < spread / 3 * (image - outer)
    suspects = measured & is_high & is_alone
    padded = np.pad(image, ((0, 0), (2, 2), (2, 2)), mode="reflect")
    for z, y, x in np.argwhere(suspects):
        around = padded[z, y : y + 5, x : x + 5]
        suspects[z, y, x] = excess[z, y, x] > max(8 * _scatter(around), 0.5 * abs(inner[z, y, x]))
    return suspects


def find_saturation(values: Array) -> float:
    """The largest value if voxels pile up there, else infinity."""
    levels, counts = np.unique(values, return_counts=True)
    piles_up = len(levels) >= 16 and counts[-1] >= 8 and counts[-1] > 2 * counts[-4:-1].sum()
    return float(levels[-1]) if piles_up else np.inf


def inspect(
    image: Array, psf: Array, background: float = 0, mask: Array | None = None
) -> tuple[Measurement, Array]:
    """The measurement without its defects, and the voxels that hold no data."""
    image = np.asarray(image, np.float32)
    present = np.abs(image) < 3e38 if mask is None else (mask != 0) & (np.abs(image) < 3e38)
    image = np.where(present, image, 0)
    if background > 0 and background >= image.max() > image[present].min():
        raise ValueError(f"background is {background}, but no voxel is above {image.max()}")
    empty = ~present if mask is not None else ~present | find_zero_fill(image)
    filled = image[tuple(ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True))]
    measured = ~empty & ~find_outliers(filled, psf, ~empty)
    saturated = measured & (image >= find_saturation(image[measured]))
    lift = max(0.0, -float(np.percentile(image[measured], 0.1)))
    return Measurement(np.maximum(image + lift, 0), measured, saturated, background + lift), empty


def _scatter(values: Array) -> float:
    return float(1.4826 * np.median(np.abs(values - np.median(values))))


def errors_by_iteration(truth: Array, image: Array, psf: Array, most: int = 70) -> Array:
    """The error after 1, 2, ... iterations. The least of them is the best that any count can give."""
    data, _ = inspect(image, psf)
    return np.array(
        [
            reference.relative_error(estimate, truth)
            for estimate, _ in islice(iterates(Blur(image.shape, [psf]), data), most)
        ]
    )
