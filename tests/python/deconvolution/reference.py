"""Float64 references for convolution, deconvolution and PSFs. Arrays are [z, y, x]; plain and slow."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from scipy import fft, signal, special

Array = np.ndarray
Shape = tuple[int, ...]
PAD = {
    "mirror": {"mode": "reflect"},
    "zero": {},
    "one": {"constant_values": 1.0},
    "circular": {"mode": "wrap"},
}


def otf(kernel: Array, shape: Shape) -> Array:
    """Half spectrum of the kernel with element K//2 at the origin; taps beyond `shape` wrap and add."""
    placed = np.zeros(shape)
    np.add.at(
        placed,
        np.ix_(*[(np.arange(k) - k // 2) % n for k, n in zip(kernel.shape, shape, strict=True)]),
        kernel,
    )
    return fft.rfftn(placed)


def _filter(image: Array, spectrum: Array) -> Array:
    return fft.irfftn(fft.rfftn(np.asarray(image, float)) * spectrum, image.shape)


def convolve(image: Array, kernel: Array, boundary: str = "circular") -> Array:
    """out[i] = sum_j kernel[j] * image[i + K//2 - j], the image extended by `boundary`."""
    padded = np.pad(np.asarray(image, float), [((k - 1) // 2, k // 2) for k in kernel.shape], **PAD[boundary])
    return signal.fftconvolve(padded, np.asarray(kernel, float), "valid")


def prepare_psf(psf: Array) -> Array:
    """Unit sum and odd sizes (a zero plane is appended, so the centre element stays the centre)."""
    odd = np.pad(np.asarray(psf, float), [(0, 1 - k % 2) for k in psf.shape])
    return odd / odd.sum()


def tv_curvature(x: Array, spacing: Sequence[float] = (1, 1, 1), eps: float = 1e-6) -> Array:
    """div(grad x / |grad x|): forward differences, backward divergence, no flux through the faces."""
    grads = [np.diff(x, axis=a, append=x.take([-1], a)) / spacing[a] for a in range(x.ndim)]
    norm = np.sqrt(sum(g * g for g in grads) + eps**2)
    return sum(np.diff(g / norm, axis=a, prepend=0) / spacing[a] for a, g in enumerate(grads))


def rl_iterates(
    image: Array,
    psf: Array,
    boundary: str = "free",
    accel: str = "none",
    back: Array | None = None,
    background: float = 0.0,
    tv: float = 0.0,
    floor: float = 1e-6,
    start: str = "flat",
    min_cover: float = 0.01,
    grid: Shape | None = None,
    spacing: Sequence[float] = (1, 1, 1),
    divergences: list[float] | None = None,
) -> Iterator[Array]:
    """Yield the estimate after 1, 2, ... iterations. accel is none, biggs or shb (heavy ball).

    `grid` is the padded size (default N + K - 1), the surplus at the high end. Mirror edges and biggs
    depend on it. Each iteration's mean I-divergence is appended to `divergences`.
    """
    psf = prepare_psf(psf)
    pad = [(0, 0) if boundary == "circular" else (k // 2, k // 2) for k in psf.shape]
    if grid and boundary != "circular":
        pad = [(low, g - n - low) for (low, _), g, n in zip(pad, grid, image.shape, strict=True)]
    inner = tuple(slice(p[0], p[0] + n) for p, n in zip(pad, image.shape, strict=True))
    d = np.pad(np.maximum(np.asarray(image, float), 0), pad, mode="reflect")
    mask = np.pad(np.ones(image.shape), pad) if boundary == "free" else np.ones(d.shape)
    h = otf(psf, d.shape)
    b = h.conj() if back is None else otf(prepare_psf(back), d.shape)
    # An unmatched projector diverges with a gain above 1.
    cover = _filter(mask, h.conj()) if back is None else np.ones(d.shape)
    gain = np.where(cover > min_cover, 1 / np.maximum(cover, min_cover), 0.0)
    x = np.maximum(np.full(d.shape, d[inner].mean()) if start == "flat" else d, floor)
    previous, steps = x, []
    for k in range(10**9):
        alpha = max(0.0, (k - 1) / (k + 2)) if accel == "shb" else 0.0
        if accel == "biggs" and len(steps) == 2:
            alpha = np.clip(np.vdot(*steps) / max(np.vdot(steps[0], steps[0]), 1e-300), 0, 1)
        y = np.maximum(x + alpha * (x - previous), floor)
        model = np.maximum(_filter(y, h) + background, 1e-6)
        ratio = d / model
        if divergences is not None:
            divergences.append(special.kl_div(d, model)[inner].mean())
        new = y * gain * (cover + _filter(mask * (ratio - 1), b))
        if tv:
            new /= np.maximum(1 - tv * tv_curvature(y, spacing), 0.1)
        previous, x = x, np.maximum(new, floor)
        steps = [*steps[-1:], x - y]
        yield x[inner]


def richardson_lucy(image: Array, psf: Array, iterations: int, **options) -> Array:
    """The estimate after `iterations` >= 1 steps; options as in `rl_iterates`."""
    return next(islice(rl_iterates(image, psf, **options), iterations - 1, None))


def fwhm(psf: Array) -> Array:
    """Full width at half maximum in voxels, per axis, on the lines through the brightest voxel."""
    peak, out = np.unravel_index(psf.argmax(), psf.shape), []
    for a, c in enumerate(peak):
        line = psf[(*peak[:a], slice(None), *peak[a + 1 :])] / psf.max()
        sides = [(s, np.argmax(s < 0.5)) for s in (line[c:], line[c::-1])]
        out.append(sum(i - (0.5 - s[i]) / (s[i - 1] - s[i]) for s, i in sides))
    return np.array(out)


def wiener_butterworth(psf: Array, alpha: float = 0.05, beta: float | None = None, order: int = 10) -> Array:
    """Unit-sum unmatched back projector on the grid of the (odd-sized) 3D PSF."""
    psf = prepare_psf(psf)
    h, width = fft.fftn(fft.ifftshift(psf)), fwhm(psf)
    cut = np.minimum(np.rint(psf.shape / width).astype(int), np.array(psf.shape) // 2)
    beta = beta or np.mean([np.abs(h).take(cut[a], a).max() for a in range(3)])
    wiener = h.conj() / (np.abs(h) ** 2 + alpha)
    rho2 = sum(f**2 for f in np.ix_(*[fft.fftfreq(n) * w for n, w in zip(psf.shape, width, strict=True)]))
    steep = np.abs(wiener[0, cut[1]]).max() / beta**2 - 1
    back = fft.fftshift(fft.ifftn(wiener / np.sqrt(1 + steep * rho2**order)).real)
    return back / back.sum()


def gaussian_psf(shape: Shape, sigma: Sequence[float]) -> Array:
    """Unit-sum Gaussian sampled at voxel centres, sigma in voxels."""
    psf = np.exp(
        -0.5
        * sum(g**2 for g in np.ix_(*[(np.arange(n) - n // 2) / s for n, s in zip(shape, sigma, strict=True)]))
    )
    return psf / psf.sum()


def scalar_psf(
    shape: Shape,
    dz: float,
    dxy: float,
    wavelength: float,
    na: float,
    ni: float,
    ns: float | None = None,
    depth: float = 0.0,
    oversample: int = 5,
    paraxial: bool = False,
    focus: float = 0.0,
) -> Array:
    """Unit-sum Gibson-Lanni PSF (paraxial: Born-Wolf), averaged over each pixel."""
    ns = ns or ni
    t, w = np.polynomial.legendre.leggauss(256)
    s = (t + 1) / 2 * min(na, ns)
    z = (np.arange(shape[0]) - shape[0] // 2)[:, None] * dz + focus
    path = depth * np.sqrt(ns**2 - s**2) + (z - depth) * np.sqrt(ni**2 - s**2)
    path = -z * s**2 / (2 * ni) if paraxial else path
    axes = [((np.arange(n * oversample) + 0.5) / oversample - 0.5 - n // 2) * dxy for n in shape[1:]]
    radii, index = np.unique(np.hypot(*np.ix_(*axes)).round(9).ravel(), return_inverse=True)
    k = 2 * np.pi / wavelength
    profile = np.abs((np.exp(1j * k * path) * w * s) @ special.j0(k * np.outer(s, radii))) ** 2
    psf = profile[:, index].reshape(shape[0], shape[1], oversample, shape[2], oversample).sum((2, 4))
    return psf / psf.sum()


def confocal_psf(shape, dz, dxy, wavelength, na, index, excitation, pinhole):
    """The excitation's PSF times the emission's, which a disc of this diameter in Airy units blurs."""
    radius = pinhole * 0.61 * wavelength / na / dxy
    reach = int(radius) + 1
    side = 2 * reach + 1
    samples = (np.arange(side * 15) + 0.5) / 15 - 0.5 - reach
    disc = (np.hypot(samples[:, None], samples) <= max(radius, 0.01)).reshape(side, 15, side, 15).mean((1, 3))
    emission = scalar_psf(
        (shape[0], shape[1] + 2 * reach, shape[2] + 2 * reach), dz, dxy, wavelength, na, index
    )
    detection = convolve(emission, disc[None], "zero")[:, reach:-reach, reach:-reach]
    psf = scalar_psf(shape, dz, dxy, excitation, na, index) * detection
    return psf / psf.sum()


def make_phantom(shape: Shape, seed: int = 0) -> Array:
    """Shells, filaments and spots (peak about 1) on a floor of 0.01; objects cross the faces."""
    rng, p, out = np.random.default_rng(seed), np.moveaxis(np.indices(shape), 0, -1), np.zeros(shape)
    for kind in [0, 1, 2, 2, 2, 2] * max(1, out.size // 40000):
        q, axis = p - rng.random(3) * shape, rng.normal(size=3)
        r = np.linalg.norm(np.cross(q, axis / np.linalg.norm(axis)) if kind == 1 else q, axis=-1)
        distance = r - rng.uniform(4, 9) if kind == 0 else r
        out += (0.3, 0.6, 1.0)[kind] * rng.uniform(0.5, 1) * np.exp(-0.5 * (distance / 1.2) ** 2)
    return out + 0.01


def make_image(shape: Shape, psf: Array, photons: float = 2000, seed: int = 0) -> tuple[Array, Array]:
    """Truth and its Poisson image, cut from a larger scene so that light enters from outside."""
    margin = np.array(psf.shape) // 2
    outer = tuple(shape + 2 * margin)
    scene = photons * make_phantom((1,) * (3 - len(shape)) + outer, seed).reshape(outer)
    inner = tuple(slice(m, m + n) for m, n in zip(margin, shape, strict=True))
    blurred = convolve(scene, prepare_psf(psf), "zero")[inner]
    return scene[inner], np.random.default_rng(seed + 1).poisson(blurred).astype(float)


def relative_error(result: Array, expected: Array) -> float:
    """The L2 norm of the difference over that of the expected array."""
    assert result.shape == expected.shape
    return float(np.linalg.norm(result - expected) / np.linalg.norm(expected))


def peak_error(result: Array, expected: Array) -> float:
    """The largest difference over the largest expected value."""
    assert result.shape == expected.shape
    return float(np.abs(result - expected).max() / expected.max())
