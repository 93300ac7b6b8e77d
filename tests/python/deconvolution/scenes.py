"""Specimens, PSFs and flawed images with a known truth. Lengths are in micrometres."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
import reference
from defects_reference import Blur
from scipy import ndimage, special

Array = np.ndarray
Shape = tuple[int, ...]


def widefield_psf(shape: Shape, voxel: Sequence[float], wavelength: float, na: float, index: float) -> Array:
    return reference.scalar_psf(shape, voxel[0], voxel[1], wavelength, na, index)


def light_sheet_psf(
    shape: Shape, voxel: Sequence[float], wavelength: float, na: float, index: float, sheet_thickness: float
) -> Array:
    """The detection's PSF times a Gaussian sheet of this full width at half maximum."""
    z = (np.arange(shape[0]) - shape[0] // 2) * voxel[0]
    sheet = np.exp(-4 * np.log(2) * (z / sheet_thickness) ** 2)
    psf = widefield_psf(shape, voxel, wavelength, na, index) * sheet[:, None, None]
    return psf / psf.sum()


def focus_travel(depth: float, wavelength: float, na: float, index: float, sample_index: float) -> float:
    """The stage's travel from the coverslip at which an emitter at this depth is brightest."""
    nodes, weights = np.polynomial.legendre.leggauss(200)
    s = (nodes + 1) / 2 * min(na, sample_index)
    travel = np.arange(0.5 * depth - 1, 2 * depth + 1, 0.01)
    path = depth * np.sqrt(sample_index**2 - s**2) - travel[:, None] * np.sqrt(index**2 - s**2)
    return float(travel[np.abs(np.exp(2j * np.pi / wavelength * path) @ (s * weights)).argmax()])


def deep_psf(
    shape: Shape,
    voxel: Sequence[float],
    wavelength: float,
    na: float,
    index: float,
    sample_index: float,
    depth: float,
) -> Array:
    """The PSF of an emitter at `depth`,
    recentered, in a stack whose first plane is the nearest to the coverslip.
    """
    nodes, weights = np.polynomial.legendre.leggauss(200)
    s = (nodes + 1) / 2 * min(na, sample_index)
    travel = (
        focus_travel(depth, wavelength, na, index, sample_index)
        + (np.arange(shape[0]) - shape[0] // 2) * voxel[0]
    )
    path = depth * np.sqrt(sample_index**2 - s**2) - travel[:, None] * np.sqrt(index**2 - s**2)
    y, x = (((np.arange(3 * shape[a]) + 0.5) / 3 - 0.5 - shape[a] // 2) * voxel[a] for a in (1, 2))
    distance = np.hypot(y[:, None], x)
    radii = np.linspace(0, distance.max(), 700)
    k = 2 * np.pi / wavelength
    profiles = np.abs((np.exp(1j * k * path) * s * weights) @ special.j0(k * np.outer(s, radii))) ** 2
    fine = np.array([np.interp(distance, radii, profile) for profile in profiles])
    psf = fine.reshape(shape[0], shape[1], 3, shape[2], 3).sum((2, 4))
    return psf / psf.sum()


def _spots(shape: Shape, rng: np.random.Generator) -> Array:
    specimen = np.zeros(shape)
    for _ in range(specimen.size // 1500):
        specimen[tuple(rng.integers(0, shape))] += rng.uniform(0.3, 1)
    return ndimage.gaussian_filter(specimen, (0.5, 0.8, 0.8))


def _nuclei(shape: Shape, rng: np.random.Generator) -> Array:
    specimen = np.zeros(shape)
    z, y, x = np.ogrid[: shape[0], : shape[1], : shape[2]]
    for _ in range(max(3, specimen.size // 30000)):
        center = rng.uniform(0.2, 0.8, 3) * shape
        distance = np.sqrt((2.5 * (z - center[0])) ** 2 + (y - center[1]) ** 2 + (x - center[2]) ** 2)
        specimen = np.maximum(specimen, (distance < rng.uniform(10, 15)) * rng.uniform(0.6, 1))
    texture = ndimage.gaussian_filter(rng.normal(size=shape), (1, 2.5, 2.5))
    return ndimage.gaussian_filter(
        specimen * np.maximum(1 + 0.25 * texture / texture.std(), 0.1), (0.5, 1, 1)
    )


def _cell(shape: Shape, rng: np.random.Generator) -> Array:
    fibers = np.zeros(shape)
    for _ in range(fibers.size // 15000):
        position = rng.uniform(0.1, 0.9, 3) * shape
        direction = rng.normal(size=3) * (0.15, 1, 1)
        for _ in range(160):
            direction = direction / np.linalg.norm(direction) + rng.normal(size=3) * (0.01, 0.06, 0.06)
            position = position + 0.5 * direction
            if (position >= 0).all() and (position < shape).all():
                fibers[tuple(position.astype(int))] += 6
    axes = np.ogrid[: shape[0], : shape[1], : shape[2]]
    radius = np.sqrt(
        sum(((a / n - 0.5) / r) ** 2 for a, n, r in zip(axes, shape, (0.3, 0.33, 0.45), strict=True))
    )
    membrane = 1.5 * (np.abs(radius - 1) < 0.04)
    return ndimage.gaussian_filter((fibers + 0.4) * (radius < 1) + membrane, (0.5, 0.8, 0.8))


def _mixture(shape: Shape, rng: np.random.Generator) -> Array:
    return reference.make_phantom(shape, int(rng.integers(2**31)))


SPECIMENS = {"spots": _spots, "nuclei": _nuclei, "cell": _cell, "mixture": _mixture}


def make_scene(
    kind: str, psf: Array, peak: float, seed: int, shape: Shape = (24, 48, 48)
) -> tuple[Array, Array]:
    """The truth and its noise-free image,
    whose brightest voxel is `peak`. The specimen goes on beyond the faces.
    """
    margins = [min(k // 2, 8) for k in psf.shape]
    whole = tuple(n + 2 * margin for n, margin in zip(shape, margins, strict=True))
    specimen = SPECIMENS[kind](whole, np.random.default_rng(seed))
    blurred = np.maximum(reference.convolve(specimen, psf / psf.sum(), "zero"), 0)
    inside = tuple(slice(margin, margin + n) for n, margin in zip(shape, margins, strict=True))
    scale = peak / blurred[inside].max()
    return scale * specimen[inside], scale * blurred[inside]


@cache
def make_psf(microscope: str, width: float = 1) -> Array:
    """A small PSF of a "widefield", "confocal" or "light_sheet" microscope,
    `width` times as wide as usual.
    """
    if microscope == "widefield":
        return widefield_psf((17, 17, 17), (0.2, 0.08, 0.08), 0.52 * width, 1.4, 1.515)
    if microscope == "confocal":
        return reference.confocal_psf((13, 13, 13), 0.15, 0.06, 0.52 * width, 1.4, 1.515, 0.488 * width, 1)
    return light_sheet_psf((15, 13, 13), (0.3, 0.1, 0.1), 0.52 * width, 1.1, 1.33, 1.5 * width)


def make_trial(
    flaw: str, microscope: str, kind: str, peak: float, seed: int, shape: Shape = (24, 48, 48)
) -> tuple[Array, Array, Array]:
    """The truth, an image of it, and the PSF that the user gives.

    The flaws are "none", "gain" (16 counts a photon), "read_noise" (offset already subtracted), "noise_free",
    "interpolated" (along y and x), "registered" (along all axes) and "wide_psf" (20 % too wide).
    """
    rng = np.random.default_rng([seed, 1])
    truth, image = make_scene(kind, make_psf(microscope), peak, seed, shape)
    if flaw != "noise_free":
        image = rng.poisson(image).astype(float)
    if flaw == "gain":
        truth, image = 16 * truth, 16 * image
    if flaw == "read_noise":
        image = image + rng.normal(0, 1.5, shape)
    if flaw in ("interpolated", "registered"):
        shift = rng.uniform(0.15, 0.5, 3) * (flaw == "registered", 1, 1)
        image = ndimage.shift(image, shift, order=1, mode="nearest")
        truth = ndimage.shift(truth, shift, order=3, mode="nearest")
    return truth, image.astype(np.float32), make_psf(microscope, 1.2 if flaw == "wide_psf" else 1)


def make_view_pair(
    mean: float, seed: int, gains: Sequence[float] = (1, 1), offset: float = 0
) -> tuple[Array, list[Array], list[Array]]:
    """The truth, two registered uint16 views of it in photon counts,
    and their PSFs. An offset brings read noise.
    """
    rng = np.random.default_rng([seed, 5])
    psfs = [reference.gaussian_psf((19, 7, 7), (3, 1, 1)), reference.gaussian_psf((7, 7, 19), (1, 1, 3))]
    truth = _cell((32, 32, 32), rng) + 0.02
    truth *= mean / truth.mean()
    views = []
    for psf, gain in zip(psfs, gains, strict=True):
        photons = rng.poisson(gain * reference.convolve(truth, psf, "mirror"))
        views.append(np.rint(photons + rng.normal(offset, 1.5 * (offset > 0), truth.shape)).astype(np.uint16))
    return truth, views, psfs


def make_bright_body(peak: float, seed: int) -> tuple[Array, Array, Array]:
    """A uint16 image of a bright body on 0.01 dark counts,
    its PSF, and the voxels that the body does not light.
    """
    psf = reference.gaussian_psf((9, 9, 9), (1.5, 1, 1))
    z, y, x = np.indices((16, 64, 64))
    body = ((z - 8) / 6) ** 2 + ((y - 20) / 18) ** 2 + ((x - 20) / 18) ** 2 < 1
    blurred = np.maximum(reference.convolve(body, psf, "mirror"), 0)
    return np.random.default_rng(seed).poisson(peak * blurred + 0.01).astype(np.uint16), psf, blurred < 1e-9


def make_bead(
    psf: Array, peak: float, seed: int, offset: float = 100, shift: Sequence[float] = (0, 0, 0)
) -> Array:
    """A camera's image of one bead, `peak` counts above the offset:
    2 counts a photon, stray light and read noise.
    """
    rng = np.random.default_rng([seed, 2])
    moved = np.maximum(ndimage.shift(psf / psf.max(), shift, order=3, mode="nearest"), 0)
    counts = 2 * rng.poisson(moved * peak / 2 + 5) + rng.normal(offset, 3, psf.shape)
    return np.rint(np.maximum(counts, 0)).astype(np.uint16)


def make_mosaic(psf: Array, peak: float, seed: int, shape: Shape = (24, 192, 192)) -> tuple[Array, Array]:
    """The truth and a noisy image of a wide field that is empty in the middle and
    unevenly bright elsewhere.
    """
    rng = np.random.default_rng([seed, 3])
    specimen = np.full(shape, 1e-3)
    for y, x in product(range(0, shape[1], 48), range(0, shape[2], 48)):
        is_central = max(abs(y + 24 - shape[1] / 2), abs(x + 24 - shape[2] / 2)) < 48
        if not is_central and rng.random() < 0.6:
            patch = SPECIMENS[rng.choice(["cell", "nuclei", "spots"])]((shape[0], 48, 48), rng)
            specimen[:, y : y + 48, x : x + 48] += patch / patch.max() * rng.uniform(0.2, 1)
    blurred = np.maximum(reference.convolve(specimen, psf / psf.sum(), "mirror"), 0)
    scale = peak / blurred.max()
    return scale * specimen, rng.poisson(scale * blurred).astype(np.float32)


def make_thick_sample(seed: int, shape: Shape = (64, 32, 32)) -> tuple[Array, Array]:
    """The truth and an image of spots in water under oil (NA 1.4,
    520 nm, voxels of 0.25 x 0.1 x 0.1), from depth 0.
    """
    planes = np.linspace(0, shape[0] - 1, 22)
    blur = Blur(shape, thick_sample_psfs(planes), planes)
    specimen = np.zeros(blur.grid, np.float32)
    specimen[blur.inside] = _spots(shape, np.random.default_rng(seed))
    blurred = np.maximum(blur.forward(specimen), 0)
    scale = 3000 / blurred.max()
    return scale * specimen[blur.inside], np.random.default_rng([seed, 4]).poisson(scale * blurred).astype(
        np.float32
    )


def thick_sample_psfs(planes: Sequence[float]) -> list[Array]:
    """The PSFs at these planes of `make_thick_sample`."""
    depth_per_travel = 10 / focus_travel(10, 0.52, 1.4, 1.515, 1.33)
    depths = 0.25 * depth_per_travel * np.asarray(planes)
    return [deep_psf((41, 21, 21), (0.25, 0.1, 0.1), 0.52, 1.4, 1.515, 1.33, depth) for depth in depths]
