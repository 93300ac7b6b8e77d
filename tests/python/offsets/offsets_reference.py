"""Dense offsets in float64, written plainly, and simulated pairs with a known shift.

Pairs are (row, col) = (azimuth, range). A feature at p in the reference
lies at p + gross + offset in the secondary.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft, signal

Pair = tuple[int, int]
NO_COV = (99.0, 99.0, 0.0)


@dataclass(frozen=True)
class Params:
    """Matching parameters; the defaults are those of cuDenseOffsets.py."""

    window: Pair = (64, 64)
    search: Pair = (20, 20)  # half range
    skip: Pair = (64, 64)
    deramp: int = 0  # 0 detect first, 1 remove the carrier, 2 complex as it is
    deramp_axes: tuple[int, ...] = (0, 1)
    raw_osf: int = 2
    half_zoom: int = 4
    surface_osf: int = 32
    sinc: bool = False
    stat: int = 21
    signed: bool = False  # real input keeps its sign


def grid(shape: Pair, p: Params, margin: int = 0, gross: Pair = (0, 0)) -> NDArray:
    """Top-left corners of the reference windows, shape (down, across, 2)."""
    first = max(margin, *map(abs, gross)) + np.array(p.search)
    count = (np.array(shape) - 2 * first - p.window) // p.skip
    return first + np.moveaxis(np.indices(np.maximum(count, 0)), 0, -1) * p.skip


def ncc(template: NDArray, area: NDArray) -> NDArray:
    """Pearson correlation at every full overlap; 0 where either side is flat."""
    t, s = template - template.mean(), area - area.mean()

    def box(x: NDArray) -> NDArray:
        x = sliding_window_view(x, t.shape[0], axis=0).sum(-1)
        return sliding_window_view(x, t.shape[1], axis=1).sum(-1)

    et, es = (t * t).sum(), box(s * s) - box(s) ** 2 / t.size
    ok = (es > 1e-12 * (s * s).sum()) & (np.ptp(template) > 0)
    top = signal.correlate(s, t, "valid", "fft")
    return np.where(ok, top / np.sqrt(np.where(ok, et * es, 1.0)), 0.0)


def argmax(c: NDArray) -> NDArray:
    """Index of the first largest value in row-major order."""
    return np.array(np.unravel_index(np.argmax(c), c.shape))


def snr(c: NDArray, at: NDArray, stat: int = 21) -> float:
    """Squared peak over the mean square of the other lags in a box around it."""
    size = np.minimum(stat, c.shape)
    lo = at - size // 2
    box = c[max(lo[0], 0) : lo[0] + size[0], max(lo[1], 0) : lo[1] + size[1]]
    top = c[tuple(at)] ** 2
    return float(top * (box.size - 1) / ((box**2).sum() - top))


def classic_covariance(c: NDArray, at: NDArray, n: int) -> NDArray:
    """Ampcor's (row, col, cross) figure for n template pixels, with its cross sign."""
    if (at < 1).any() or (at > np.array(c.shape) - 2).any():
        return np.array(NO_COV)
    q = c[at[0] - 1 : at[0] + 2, at[1] - 1 : at[1] + 2]
    second, first = np.array([-1.0, 2.0, -1.0]), np.array([-0.5, 0.0, 0.5])
    mixed = -first @ q @ first
    curv = np.array([[second @ q[:, 1], mixed], [mixed, second @ q[1]]])
    if abs(np.linalg.det(curv)) * n * n < 0.01:
        return np.array(NO_COV)
    inv, loss = np.linalg.inv(curv), max(1 - q[1, 1], 0.0)
    cov = (2 * loss * inv + loss**2 / 2 * inv @ inv) / n
    return np.array([cov[0, 0], cov[1, 1], -cov[0, 1]])


def remove_carrier(z: NDArray, axes: tuple[int, ...] = (0, 1)) -> NDArray:
    """Move the spectral centroid (lag-one phase) of each given axis to zero."""
    for axis in axes:
        v = np.moveaxis(z, axis, -1)
        step = np.angle(np.vdot(v[:, :-1], v[:, 1:]))
        z = np.moveaxis(v * np.exp(-1j * step * np.arange(v.shape[1])), -1, axis)
    return z


def interpolator(n: int, at: NDArray) -> NDArray:
    """Matrix of periodic interpolation at positions `at`; Nyquist counts as +n/2."""
    k = np.arange(n) - (n - 1) // 2
    dft = np.exp(-2j * np.pi * np.outer(k, np.arange(n)) / n)
    return np.exp(2j * np.pi * np.outer(at, k) / n) @ dft / n


def oversample(z: NDArray, factor: int) -> NDArray:
    """Spectral zero padding; sample (0, 0) stays in place."""
    a, b = (interpolator(n, np.arange(n * factor) / factor) for n in z.shape)
    return a @ z @ b.T


def sinc_interpolator(n: int, at: NDArray) -> NDArray:
    """Matrix of periodic 8-tap Hann-tapered sinc weights (band 0.75), unit sum."""
    t = (at[:, None] - np.arange(n) + n / 2) % n - n / 2
    w = np.sinc(0.75 * t) * np.cos(np.pi * t / 8) ** 2 * (abs(t) < 4)
    return w / w.sum(1, keepdims=True)


def match(template: NDArray, area: NDArray, p: Params) -> NDArray:
    """One window: (row, col, snr, 3 covariances, coarse peak, fine peak)."""
    detect = np.real if p.signed else np.abs
    if p.deramp == 0 or not np.iscomplexobj(template):
        template, area = detect(template), detect(area)
    c = ncc(detect(template), detect(area))
    if not c.any():
        return np.array([np.nan, np.nan, 0, *NO_COV, 0, 0])
    at, search = argmax(c), np.array(p.search)
    z = min(p.half_zoom, *p.search)
    lo = np.clip(at - z, 0, 2 * (search - z))
    hi = lo + p.window + 2 * z
    chips = [template, area[lo[0] : hi[0], lo[1] : hi[1]]]
    if p.deramp == 1 and np.iscomplexobj(template):
        chips = [remove_carrier(x, p.deramp_axes) for x in chips]
    zoom = ncc(*(detect(oversample(x, p.raw_osf)) for x in chips))[:-1, :-1]
    pos = [np.arange(len(zoom) * p.surface_osf) / p.surface_osf] * 2
    if p.sinc:
        pos = [x[abs(x - k) <= 2] for x, k in zip(pos, (at - lo) * p.raw_osf, strict=True)]
    a, b = ((sinc_interpolator if p.sinc else interpolator)(len(zoom), x) for x in pos)
    fine = (a @ zoom @ b.T).real
    i, j = argmax(fine)
    offset = lo - search + np.array([pos[0][i], pos[1][j]]) / p.raw_osf
    cov = classic_covariance(c, at, template.size)
    return np.array([*offset, snr(c, at, p.stat), *cov, c.max(), fine.max()])


def cut(image: NDArray, corner: ArrayLike, size: ArrayLike) -> NDArray | None:
    """A float64 or complex128 chip; None if it leaves the image or is not finite."""
    lo, hi = np.asarray(corner), np.add(corner, size)
    if (lo < 0).any() or (hi > image.shape).any():
        return None
    chip = image[lo[0] : hi[0], lo[1] : hi[1]] * np.float64(1)
    return chip if np.isfinite(chip).all() else None


def dense_offsets(
    ref: NDArray, sec: NDArray, p: Params, corners: NDArray, gross: ArrayLike = (0, 0)
) -> dict[str, NDArray]:
    """Match all windows. `gross` is one integer pair or one per window."""
    shifts, search = np.broadcast_to(gross, corners.shape), np.array(p.search)
    out = np.empty((*corners.shape[:-1], 8))
    out[...] = [np.nan, np.nan, 0, *NO_COV, 0, 0]
    for i in np.ndindex(corners.shape[:-1]):
        t = cut(ref, corners[i], p.window)
        s = cut(sec, corners[i] + shifts[i] - search, p.window + 2 * search)
        if t is not None and s is not None:
            out[i] = match(t, s, p)
    names = ("offsets", "snr", "cov", "coarse_peak", "peak")
    parts = (out[..., :2], out[..., 2], out[..., 3:6], out[..., 6], out[..., 7])
    return dict(zip(names, parts, strict=True))


def speckle_pair(
    shape: Pair,
    shift: tuple[float, float],
    coherence: float = 0.8,
    band: float = 0.8,
    carrier: tuple[float, float] = (0.0, 0.0),
    shear: float = 0.0,
    seed: int = 0,
) -> tuple[NDArray, NDArray]:
    """Periodic band-limited SLC pair; carrier in cycles/pixel; shear tilts the band."""
    rng = np.random.default_rng(seed)
    fy, fx = fft.fftfreq(shape[0])[:, None], fft.fftfreq(shape[1])
    keep = (abs(fy) < band / 2) & (abs(fx - shear * fy) < band / 2)
    a, n = rng.standard_normal((2, *shape, 2)) @ [1, 1j] * keep
    b = coherence * a * np.exp(-2j * np.pi * (fy * shift[0] + fx * shift[1]))
    b += np.sqrt(1 - coherence**2) * n
    ramp = np.exp(2j * np.pi * np.tensordot(carrier, np.indices(shape), 1))
    return fft.ifft2(a, norm="ortho") * ramp, fft.ifft2(b, norm="ortho") * ramp


def texture_pair(
    shape: Pair,
    shift: tuple[float, float],
    blur: float = 1.5,
    noise: float = 0.1,
    seed: int = 0,
) -> tuple[NDArray, NDArray]:
    """Periodic real pair: unit-variance Gaussian texture on a level of 10, plus noise."""
    rng = np.random.default_rng(seed)
    fy, fx = fft.fftfreq(shape[0])[:, None], fft.fftfreq(shape[1])
    f = fft.fft2(rng.standard_normal(shape))
    f *= np.exp(-2 * (np.pi * blur) ** 2 * (fy**2 + fx**2))
    move = np.exp(-2j * np.pi * (fy * shift[0] + fx * shift[1]))
    pair = fft.ifft2([f, f * move]).real
    a, b = 10 + pair / pair[0].std() + noise * rng.standard_normal(pair.shape)
    return a, b
