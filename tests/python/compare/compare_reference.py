"""A slow float64 reference for the comparison of volumes, and synthetic data with a known truth.

Arrays are [z, y, x]. Vectors and matrices act on (x, y, z). Angles are degrees.
Scores are "higher is better"; EMAN2's comparators return their negatives.
"""

from collections.abc import Iterable

import numpy as np
from scipy import fft, ndimage, signal, special
from scipy.spatial.transform import Rotation

Array = np.ndarray
Shape = tuple[int, ...]
Pose = tuple[float, Array, Array]  # score, rotation matrix, shift


def _select(v: Array, mask: Array | None) -> Array:
    v = np.asarray(v, float)
    return v.ravel() if mask is None else v[mask > 0.5]


def _spectrum(v: Array) -> Array:
    return fft.rfftn(np.asarray(v, float))


def _frequencies(shape: Shape) -> list[Array]:
    """Cycles per voxel along each array axis of the half spectrum."""
    axes = [fft.fftfreq(n) for n in shape[:-1]] + [fft.rfftfreq(shape[-1])]
    return np.meshgrid(*axes, indexing="ij")


def _frequency(shape: Shape) -> Array:
    return np.sqrt(sum(f * f for f in _frequencies(shape)))


def _cosine_edge(d: Array, width: float) -> Array:
    return 0.5 + 0.5 * np.cos(np.pi * np.clip(d / max(width, 1e-30), 0, 1))


def dot(a: Array, b: Array, mask: Array | None = None, normalize: bool = False) -> float:
    """Mean product, or the cosine of the angle between the images."""
    p, q = _select(a, mask), _select(b, mask)
    return float(p @ q / (np.sqrt((p @ p) * (q @ q)) if normalize else p.size))


def ccc(a: Array, b: Array, mask: Array | None = None) -> float:
    """Pearson correlation over mask > 0.5; NaN where it is undefined."""
    p, q = _select(a, mask), _select(b, mask)
    if p.size == 0 or np.ptp(p) == 0 or np.ptp(q) == 0:
        return np.nan
    return dot(p - p.mean(), q - q.mean(), normalize=True)


def stats(a: Array) -> tuple[float, float]:
    """Mean and unbiased variance."""
    return float(np.mean(a, dtype=float)), float(np.var(a, ddof=1, dtype=float))


def ccf(a: Array, b: Array) -> Array:
    """Circular c[d] = sum over x of a[x + d] b[x]."""
    return fft.irfftn(_spectrum(a) * _spectrum(b).conj(), a.shape)


def ccc_tomo(a: Array, b: Array) -> float:
    """Zero-lag correlation as a z-score among all lags."""
    c = ccf(a, b)
    return float((c.flat[0] - c.mean()) / c.std(ddof=1))


def fsc_tomo(
    a: Array, b: Array, power_a: float, power_b: float, band: tuple[float, float] = (0, np.inf)
) -> float:
    """Cosine over stored coefficients above both power floors, inside an open band (cycles/voxel)."""
    p, q, f = _spectrum(a), _spectrum(b), _frequency(a.shape)
    keep = (abs(p) ** 2 > power_a) & (abs(q) ** 2 > power_b) & (f > band[0]) & (f < band[1])
    return dot(p[keep].view(float), q[keep].view(float), normalize=True) if keep.any() else np.nan


def fsc(a: Array, b: Array, counting: str = "full", width: float = 1) -> tuple[Array, Array, Array]:
    """Frequency (cycles/voxel), correlation and summed weight per shell or ring."""
    shape, nx = a.shape, a.shape[-1]
    f = _frequencies(shape)
    weight = np.ones(f[0].shape)
    if counting == "eman":
        last = int(nx // 2 / width + 0.5)
        step = 0.5 / last
        # On kx = 0, drop a coefficient whose first non-zero index is negative (Nyquist is positive).
        lead = np.zeros(weight.shape)
        for g in f[-2::-1]:
            lead = np.where(g == 0, lead, np.where(np.isclose(g, -0.5), 0.5, g))
        weight = np.where((f[-1] == 0) & (lead < 0), 0.0, 2.0)
        f = [g * n / max(2 * (n // 2), 1) for g, n in zip(f, shape, strict=True)]
    else:
        side = min(n for n in shape if n > 1)
        step, last = width / side, int(side // 2 / width)
        if counting == "full":
            weight[..., 1 : (nx + 1) // 2] = 2
    shell = np.floor(np.sqrt(sum(g * g for g in f)) / step + 0.5 + 1e-9).astype(int)

    def total(v: Array) -> Array:
        return np.bincount(shell.ravel(), (weight * v).ravel(), last + 1)[: last + 1]

    p, q = _spectrum(a), _spectrum(b)
    norm = np.sqrt(total(abs(p) ** 2) * total(abs(q) ** 2))
    curve = total((p * q.conj()).real) / np.where(norm > 0, norm, np.inf)
    return np.arange(last + 1) * step, curve, total(np.ones(weight.shape))


def half_bit(count: Array) -> Array:
    """Half-bit threshold for shells holding `count` independent samples."""
    s = 1 / np.sqrt(np.maximum(count, 1))
    return (0.2071 + 1.9102 * s) / (1.2071 + 0.9102 * s)


def resolution(freq: Array, curve: Array, level: float | Array = 0.143) -> tuple[float, float, bool]:
    """Voxels at the last shell before the first crossing, at the crossing, and whether it crosses."""
    gap = curve - level
    below = np.flatnonzero(gap[1:] < 0)
    if below.size == 0:
        return 1 / freq[-1], 1 / freq[-1], False
    i = below[0]
    if i == 0:
        return np.inf, np.inf, True
    return 1 / freq[i], 1 / (freq[i] + freq[1] * gap[i] / (gap[i] - gap[i + 1])), True


def soft_mask(v: Array, threshold: float, extend: float, edge: float) -> Array:
    """Binarise, grow by less than `extend` voxels, add a cosine edge."""
    core = v >= threshold
    core |= ndimage.distance_transform_edt(~core) < extend
    return _cosine_edge(ndimage.distance_transform_edt(~core), edge)


def sphere(shape: Shape, radius: float, edge: float = 0, centre: Shape | None = None) -> Array:
    """Soft ball about an array index (default n // 2)."""
    centre = centre or tuple(n // 2 for n in shape)
    d = np.sqrt(sum((g - c) ** 2 for g, c in zip(np.indices(shape), centre, strict=True)))
    return _cosine_edge(d - radius, edge)


def randomize_phases(v: Array, shell: float, rng: np.random.Generator) -> Array:
    """Keep all amplitudes; scramble phases at radius >= shell with Hermitian symmetry."""
    p, noise = _spectrum(v), _spectrum(rng.standard_normal(v.shape))
    high = _frequency(v.shape) * min(v.shape) >= shell - 1e-9
    return fft.irfftn(np.where(high, abs(p) * noise / abs(noise), p), v.shape)


def corrected_fsc(
    a: Array, b: Array, mask: Array, seed: int = 0, start: int | None = None, counting: str = "relion"
) -> dict[str, Array]:
    """Unmasked, masked, phase-randomised and corrected curves of two half maps."""
    freq, plain, _ = fsc(a, b, counting)
    if start is None:
        low = np.flatnonzero(plain[1:] < 0.8)
        start = low[0] + 1 if low.size else plain.size
    rng = np.random.default_rng(seed)
    masked = fsc(a * mask, b * mask, counting)[1]
    noise = fsc(*(randomize_phases(v, start, rng) * mask for v in (a, b)), counting)[1]
    true, s = masked.copy(), slice(start + 2, None)
    true[s] = (masked[s] - noise[s]) / (1 - noise[s])
    for curve in (plain, masked, noise, true):
        curve[0] = 1
    return {"freq": freq, "unmasked": plain, "masked": masked, "random": noise, "corrected": true}


def sharpen(v: Array, curve: Array, pixel: float, bfactor: float | None = None) -> tuple[Array, float]:
    """FSC-weight a cubic map and apply a B factor (default: Guinier fit from 10 A)."""
    n, f = v.shape[0], _frequency(v.shape)
    shell = np.floor(f * n + 0.5).astype(int)
    c = np.zeros(shell.max() + 1)
    c[: curve.size] = curve * np.logical_and.accumulate(curve >= 1e-4)
    p = _spectrum(v) * np.sqrt(2 * c / (1 + c))[shell]
    if bfactor is None:
        s = np.arange(c.size) / (n * pixel)
        amplitude = np.bincount(shell.ravel(), abs(p).ravel()) / np.bincount(shell.ravel()).clip(1)
        use = (s >= 0.1) & (c > 0)
        bfactor = 4 * np.polyfit(s[use] ** 2, np.log(amplitude[use]), 1)[0]
    return fft.irfftn(p * np.exp(-bfactor * (f / pixel) ** 2 / 4) * (f <= 0.5), v.shape), bfactor


def local_resolution(a: Array, b: Array, pixel: float, sampling: float = 25) -> Array:
    """Windowed corrected FSC on a lattice, blended in frequency; 0 where no window reaches."""
    n = a.shape[0]
    step, radius = int(sampling / pixel + 0.5), int(sampling / pixel / 2 + 0.5)
    top, bottom = np.zeros(a.shape), np.zeros(a.shape)
    for node in np.ndindex((len(range(0, n, step)),) * 3):
        centre = tuple(step * i for i in node)
        if np.linalg.norm(np.subtract(centre, n // 2)) < n // 2 - radius:
            window = sphere(a.shape, radius, step, centre)
            r = corrected_fsc(a, b, window, start=int(n * pixel / 25))
            top += window
            bottom += window / min(50, pixel * resolution(r["freq"], r["corrected"])[0])
    return top / np.where(bottom > 0, bottom, np.inf)


def euler(angles: Array, convention: str) -> Array:
    """Matrices of eman (az, alt, phi), relion (rot, tilt, psi) or tom (phi, theta, psi) triples."""
    axes = {"eman": "ZXZ", "relion": "ZYZ", "tom": "zxz"}[convention]
    r = Rotation.from_euler(axes, angles, degrees=True)
    return (r if convention == "tom" else r.inv()).as_matrix()


def angle_between(p: Array, q: Array) -> float:
    """Size of the rotation that separates two matrices."""
    return float(np.degrees(np.arccos(np.clip((np.trace(p.T @ q) - 1) / 2, -1, 1))))


def transform(v: Array, rotation: Array, shift: Array = (0, 0, 0), order: int = 1) -> Array:
    """Rotate about voxel n // 2, then shift; zero outside the box."""
    centre, back = np.array(v.shape) // 2, rotation.T[::-1, ::-1]
    offset = centre - back @ (centre + np.asarray(shift)[::-1])
    return ndimage.affine_transform(np.asarray(v, float), back, offset, order=order, mode="grid-constant")


def orientations(delta: float, dphi: float, cyclic: int = 1) -> Array:
    """EMAN2's ring sampling of one asymmetric unit of Cn, as (az, alt, phi) rows."""
    span, views = 360 / cyclic, [(0.0, 0.0)]
    for alt in delta * np.arange(1, int(180 / delta + 1e-9) + 1):
        step = delta / max(np.sin(np.radians(alt)), 1e-9)
        step = step if span / step >= 2.8 else span / 2.1
        views += [(step * i, alt) for i in range(int(span / step + 0.75))]
    return np.array([(*view, phi) for view in views for phi in np.arange(0, 360, dphi)])


def wedge(shape: Shape, low: float, high: float) -> Array:
    """Measured half-spectrum region: tilt axis y, the tilt-t image holds kz = kx tan t."""
    kz, _, kx = _frequencies(shape)
    tilt = np.degrees(np.arctan2(kz, kx))
    return ((tilt >= low - 1e-9) & (tilt <= high + 1e-9)).astype(float)


def filtered(v: Array, weight: Array | float) -> Array:
    """Multiply the half spectrum by a weight."""
    return fft.irfftn(_spectrum(v) * weight, v.shape)


def align(
    particle: Array, reference: Array, rotations: Iterable[Array], search: int = 3, best: int = 1,
    score: str = "ccc", weight: Array | float = 1.0,
) -> list[Pose]:  # fmt: skip
    """Best poses taking the reference onto the particle; score is ccc, ccc.tomo or constrained."""
    lags, poses = np.arange(-search, search + 1), []
    data = filtered(particle, weight)
    for rotation in rotations:
        model = filtered(transform(reference, rotation), weight)
        c = ccf(data - data.mean(), model - model.mean())
        window = c[np.ix_(lags, lags, lags)]
        shift = lags[list(np.unravel_index(window.argmax(), window.shape))][::-1]
        if score == "ccc":
            value = ccc(particle, transform(reference, rotation, shift))
        else:
            scale = c.std(ddof=1) if score == "ccc.tomo" else c.size * data.std() * model.std()
            value = float(window.max() / scale)
        poses.append((value, rotation, shift))
    return sorted(poses, key=lambda pose: -pose[0])[:best]


def average(particles: list[Array], poses: list[Pose], weight: Array, floor: float = 1.0) -> Array:
    """Back-rotated sum divided, per Fourier voxel, by the summed sampling weight."""
    shape = particles[0].shape
    full = fft.fftshift(fft.fftn(fft.irfftn(weight, shape)).real)
    total = sum(transform(v, r.T, -r.T @ t, 3) for v, (_, r, t) in zip(particles, poses, strict=True))
    cover = fft.ifftshift(sum(transform(full, r.T) for _, r, _ in poses))[..., : shape[2] // 2 + 1]
    return filtered(total, (_frequency(shape) < 0.5) / np.maximum(cover, floor))


def match_template(
    tomogram: Array, template: Array, mask: Array, rotations: Array, weight: Array | float = 1.0,
    rotate_mask: bool = False,
) -> tuple[Array, Array, float]:  # fmt: skip
    """Best local correlation, its rotation index, and the RMS score over the whole search."""
    v = np.asarray(tomogram, float) - np.mean(tomogram, dtype=float)
    padding = [(n // 2, (n - 1) // 2) for n in template.shape]

    def slide(data: Array, kernel: Array) -> Array:
        return signal.correlate(np.pad(data, padding), kernel, "valid", "fft")

    top, index, power = np.full(v.shape, -np.inf), np.zeros(v.shape, int), 0.0
    for i, rotation in enumerate(rotations):
        if i == 0 or rotate_mask:
            m = transform(mask, rotation) if rotate_mask else np.asarray(mask, float)
            m = m / m.sum()
            variance = slide(v * v, m) - slide(v, m) ** 2
            spread = np.sqrt(np.where(variance > 1e-6 * v.var(), variance, np.inf))
        t = filtered(transform(template, rotation), weight)
        t -= (m * t).sum()
        score = slide(v, m * t / np.sqrt((m * t * t).sum())) / spread
        index[score > top] = i
        top = np.maximum(top, score)
        power += np.mean(score**2) / len(rotations)
    return top, index, float(np.sqrt(power))


def score_cutoff(sigma: float, trials: float, false_positives: float = 1) -> float:
    """Score that Gaussian noise exceeds `false_positives` times in `trials` tries."""
    return float(sigma * np.sqrt(2) * special.erfcinv(2 * false_positives / trials))


def pick_peaks(score: Array, radius: int, cutoff: float, limit: int) -> Array:
    """Greedy maxima as (x, y, z) rows, more than `radius` apart and `radius` clear of the faces."""
    inner = score[tuple(slice(radius, n - radius) for n in score.shape)]
    peaks: list[Array] = []
    for point in np.argwhere(inner > cutoff)[np.argsort(-inner[inner > cutoff], kind="stable")]:
        if len(peaks) < limit and all(np.linalg.norm(point - p) > radius for p in peaks):
            peaks.append(point)
    return np.array(peaks, int).reshape(-1, 3)[:, ::-1] + radius


def make_particle(n: int, seed: int = 0, blobs: int = 24, width: float = 1.5) -> Array:
    """Asymmetric cluster of Gaussian blobs within 0.3 n of the centre."""
    rng, grid = np.random.default_rng(seed), np.moveaxis(np.indices((n,) * 3), 0, -1) - n // 2
    sites = rng.standard_normal((blobs, 3))
    sites *= 0.3 * n * rng.random((blobs, 1)) ** (1 / 3) / np.linalg.norm(sites, axis=1)[:, None]
    return sum(np.exp(-((grid - site) ** 2).sum(-1) / (2 * width**2)) for site in sites)


def make_half_maps(v: Array, sigma: float, seed: int = 0) -> tuple[Array, Array, Array]:
    """Two copies with independent white noise, and their expected unmasked FSC."""
    rng, shell = np.random.default_rng(seed), np.floor(_frequency(v.shape) * len(v) + 0.5)
    power = ndimage.mean(abs(_spectrum(v)) ** 2, shell.astype(int), np.arange(len(v) // 2 + 1))
    a, b = (v + sigma * rng.standard_normal(v.shape) for _ in range(2))
    return a, b, power / (power + sigma**2 * v.size)


def make_tomogram(
    template: Array, cells: Shape, sigma: float, tilt: tuple[float, float] = (-60, 60), seed: int = 0
) -> tuple[Array, Array, Array]:
    """One randomly posed copy per template-sized cell: volume, (x, y, z) centres, rotations."""
    rng, n = np.random.default_rng(seed), len(template)
    v = sigma * rng.standard_normal(tuple(n * c for c in cells))
    rotations, centres = Rotation.from_quat(rng.standard_normal((np.prod(cells), 4))).as_matrix(), []
    for cell, rotation in zip(np.ndindex(cells), rotations, strict=True):
        shift = rng.integers(-2, 3, 3)
        v[tuple(slice(n * c, n * c + n) for c in cell)] += transform(template, rotation, shift, 3)
        centres.append(n * np.array(cell[::-1]) + n // 2 + shift)
    return filtered(v, wedge(v.shape, *tilt)), np.array(centres), rotations
