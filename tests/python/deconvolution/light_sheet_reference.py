"""Float64 references for multi-view deconvolution and deskewing."""

from itertools import product

import numpy as np
from reference import convolve, make_phantom, prepare_psf
from scipy import ndimage


def back_projectors(psfs, mode):
    psfs, projectors = [prepare_psf(psf) for psf in psfs], []
    for view, psf in enumerate(psfs):
        kernel = np.flip(psf) ** (len(psfs) if mode == "optimization_2" else 1)
        for other in (
            psfs[:view] + psfs[view + 1 :] if mode in ("efficient_bayesian", "optimization_1") else []
        ):
            factor = convolve(np.flip(psf), other, "zero")
            kernel = kernel * (
                convolve(factor, np.flip(other), "zero") if mode == "efficient_bayesian" else factor
            )
        projectors.append(kernel / kernel.sum())
    return projectors


def blend_weight(shape, border=-8.0, ramp=12.0):
    """The cosine edge weight of one view on its own grid."""
    weight = np.ones(())
    for n in shape:
        t = np.clip((np.minimum(np.arange(n), np.arange(n)[::-1]) - border) / ramp, 0, 1)
        weight = np.multiply.outer(weight, np.sin(np.pi * t / 2) ** 2)
    return weight


def multiview(
    views,
    psfs,
    weights=None,
    iterations=10,
    mode="optimization_1",
    tikhonov=0.006,
    osem=1,
    start="fused",
    outside="one",
):
    d = np.asarray(views, float)
    given = np.minimum(d > 0 if weights is None else np.asarray(weights, float), 1.0)
    overlaps = (given > 0).sum(0)
    if isinstance(osem, str):
        osem = getattr(overlaps[overlaps > 0], osem)()
    weights = np.minimum(1.0, osem * given / np.maximum(1.0, given.sum(0)))
    if not isinstance(start, str):
        x = start
    elif start == "average":
        seen = (d > 0).sum(0)
        x = np.full(d.shape[1:], np.mean(np.maximum(d, 0).sum(0)[seen > 0] / seen[seen > 0]))
    else:
        w = weights * (d > 0)
        x = ndimage.gaussian_filter(
            (w * d).sum(0) / np.maximum(w.sum(0), 1e-300), 5.0, mode="mirror", radius=15
        )
    x = np.maximum(x, 1e-4)
    steps = list(zip(d, map(prepare_psf, psfs), back_projectors(psfs, mode), weights, strict=True))
    for _, (view, psf, back, weight) in product(range(iterations), steps):
        ratio = np.where(view > 0, view / convolve(x, psf, "mirror"), 1.0)
        u = np.maximum(x * convolve(ratio, back, outside), 0.0)
        u = 2 * u / (1 + np.sqrt(1 + 2 * tikhonov * u / view.max()))
        x = x + weight * (np.maximum(u, 1e-4) - x)
    return x


def bead_image(shape, beads):
    """Gaussian beads on a camera's offset."""
    places = np.moveaxis(np.indices(shape), 0, -1)
    return 100 + sum(
        1000 * np.exp(-0.5 * (((places - bead) / (1.4, 1.2, 1.3)) ** 2).sum(-1)) for bead in beads
    )


def extract_psf(image, beads, shape):
    grid = np.indices(shape) - (np.array(shape) // 2).reshape(3, 1, 1, 1)
    total = sum(
        ndimage.map_coordinates(image * 1.0, grid + np.reshape(b, (3, 1, 1, 1)), order=1) for b in beads
    )
    return prepare_psf(total - total.min())


def transform_psf(psf, linear):
    size = (np.abs(linear) @ (np.array(psf.shape) - 1)).astype(int) + 1
    size += 1 - size % 2
    inverse = np.linalg.inv(linear)
    offset = np.array(psf.shape) // 2 - inverse @ (size // 2)
    return prepare_psf(
        ndimage.affine_transform(psf * 1.0, inverse, offset, tuple(size), order=1, mode="grid-constant")
    )


def deskew(stack, shear, fill=0.0):
    nz, _, nx = stack.shape
    width = nx + int(np.ceil(abs(shear) * nz))
    source = np.arange(width) - width / 2 + nx / 2 - shear * (np.arange(nz)[:, None] - nz / 2)
    planes = zip(source, stack, strict=True)
    return np.array([[np.interp(s, np.arange(nx), row, fill, fill) for row in plane] for s, plane in planes])


def make_views(shape, psfs, photons=2000):
    """The truth, and one Poisson image for each PSF."""
    scene = photons * make_phantom((1,) * (3 - len(shape)) + shape).reshape(shape)
    rng = np.random.default_rng(1)
    return scene, [rng.poisson(convolve(scene, prepare_psf(psf), "mirror")).astype(float) for psf in psfs]
