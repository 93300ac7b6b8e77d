"""A float64 reference for holography. Arrays are [y, x], and a pitch is (dy, dx)."""

import struct
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy import fft, optimize

Arr = np.ndarray
Pair = tuple[float, float]
Roi = tuple[slice, slice]
ALL: Roi = (slice(None), slice(None))


def freqs(shape: Sequence[int], pitch: Pair = (1, 1), half_bin: bool = False) -> tuple[Arr, Arr]:
    """Broadcastable (fy, fx) in FFT order. half_bin gives Openholo's displaced grid."""
    fy, fx = (
        np.roll(np.arange(n) - (n - 1) / 2, n // 2) / (n * d) if half_bin else fft.fftfreq(n, d)
        for n, d in zip(shape, pitch, strict=True)
    )
    return fy[:, None], fx[None, :]


def transfer(
    shape: Sequence[int],
    pitch: Pair,
    wl: float,
    z: float,
    fresnel: bool = False,
    band_limit: bool = False,
    half_bin: bool = False,
) -> Arr:
    """Over z (positive downstream), without the piston; wl is the wavelength in the medium."""
    fy, fx = freqs(shape, pitch, half_bin)
    q = fy**2 + fx**2
    cos = np.ones_like(q) if fresnel else np.sqrt(np.maximum(1 - wl**2 * q, 0))
    h = np.exp(-2j * np.pi * wl * z * q / (1 + cos)) * (cos > 0)
    if band_limit:
        for f, n, d in zip((fy, fx), shape, pitch, strict=True):
            h = h * (2 * wl * np.abs(z * f) <= n * d * cos)
    return h


def pad(u: Arr, mode: str) -> Arr:
    """Double both axes, keeping u at the origin. Modes: none, zero, mean (of the outermost pixels), edge."""
    if mode == "none":
        return u
    width = [(n // 2, n - n // 2) for n in u.shape]
    rim = np.concatenate([u[0], u[-1], u[1:-1, 0], u[1:-1, -1]]).mean()
    v = (
        np.pad(u, width, "edge")
        if mode == "edge"
        else np.pad(u, width, constant_values={"zero": 0, "mean": rim}[mode])
    )
    return np.roll(v, [-w[0] for w in width], (0, 1))


def propagator(u: Arr, pitch: Pair, wl: float, padding: str = "none", **kw: bool) -> Callable[[float], Arr]:
    """z -> field at z, from one forward transform. kw goes to transfer()."""
    s = fft.fft2(pad(np.asarray(u, complex), padding))
    return lambda z: fft.ifft2(s * transfer(s.shape, pitch, wl, z, **kw))[: u.shape[0], : u.shape[1]]


def propagate(u: Arr, pitch: Pair, wl: float, z: float, padding: str = "none", **kw: bool) -> Arr:
    """Field at z. An object at depth d comes into focus at z = -d."""
    return propagator(u, pitch, wl, padding, **kw)(z)


def fresnel_transform(u: Arr, pitch: Pair, wl: float, z: float) -> tuple[Arr, Pair]:
    """Single-FFT Fresnel integral and its output pitch; the axis passes through index n // 2."""
    out = (wl * abs(z) / (u.shape[0] * pitch[0]), wl * abs(z) / (u.shape[1] * pitch[1]))
    y, x = np.ogrid[: u.shape[0], : u.shape[1]]
    y, x = y - u.shape[0] // 2, x - u.shape[1] // 2
    c_in, c_out = (np.exp(1j * np.pi * ((y * p[0]) ** 2 + (x * p[1]) ** 2) / (wl * z)) for p in (pitch, out))
    v = fft.ifftshift(u * c_in)
    v = fft.fft2(v) if z > 0 else fft.ifft2(v, norm="forward")
    return fft.fftshift(v) * c_out * pitch[0] * pitch[1] / (1j * wl * z), out


def to_off_axis(u: Arr, pitch: Pair, wl: float, angles: Pair) -> Arr:
    """Real off-axis hologram scaled to [0, 1]; angles = (theta_y, theta_x) in radians."""
    y, x = (
        (np.arange(n) - (n - 1) / 2) * d * np.sin(a) for n, d, a in zip(u.shape, pitch, angles, strict=True)
    )
    h = (u * np.exp(2j * np.pi * (y[:, None] + x) / wl)).real
    return (h - h.min()) / (np.ptp(h) or 1.0)


def to_hpo(u: Arr, pitch: Pair, wl: float, depth: float, na_g: float, half_bin: bool = False) -> Arr:
    """Horizontal-parallax-only hologram: low-pass along y and bring y into focus."""
    fy, _ = freqs(u.shape, pitch, half_bin)
    return fft.ifft2(fft.fft2(u) * np.exp(np.pi * fy**2 * (1j * wl * depth - (wl / na_g) ** 2)))


def compensate_colour(
    u: Arr, pitch: Pair, wls: Sequence[float], focal: Sequence[float], half_bin: bool = False
) -> Arr:
    """Move each channel of u[c, y, x] to the focus of channel 0 (red)."""
    return np.stack(
        [
            propagate(c, pitch, wl, focal[0] - f, fresnel=True, half_bin=half_bin)
            for c, wl, f in zip(u, wls, focal, strict=True)
        ]
    )


def brenner(a: Arr, threshold: float = 0.0) -> float:
    """Openholo's sharpness: the y difference if it reaches the threshold, otherwise the x one."""
    dy, dx = np.abs(a[2:, :-2] - a[:-2, :-2]), np.abs(a[:-2, 2:] - a[:-2, :-2])
    return float(np.where(dy >= threshold, dy**2, np.where(dx >= threshold, dx**2, 0)).sum())


def depth_sf(
    u: Arr, pitch: Pair, wl: float, lo: float, hi: float, steps: int, threshold: float, half_bin: bool = False
) -> tuple[float, Arr]:
    """Sharpness search over steps + 1 depths: (depth, curve). The depth is NaN if every score is zero."""
    at, ds = propagator(u, pitch, wl, fresnel=True, half_bin=half_bin), np.linspace(lo, hi, steps + 1)
    curve = np.array([brenner(at(-d).real, threshold) for d in ds])
    return (float(ds[curve.argmax()]) if curve.any() else np.nan), curve


def depth_at(
    u: Arr, pitch: Pair, wl: float, lo: float, hi: float, na_g: float = 0.025
) -> tuple[float, float]:
    """Axis-transformation depth of a real-valued object in [lo, hi]: (signed depth, coherence in 0..1)."""
    s = fft.fft2(u)
    p = s * np.roll(s[::-1, ::-1], 1, (0, 1))
    fy, fx = freqs(u.shape, pitch)
    q = fy**2 + fx**2
    w = np.exp(-np.pi * (wl / na_g) ** 2 * q) * (q > 0)
    p = w * p / (np.abs(p) + 1e-12 * np.abs(p[q > 0]).max() + 1e-300)
    step = 1 / (4 * wl * max(abs(lo), abs(hi)) * 8)  # bin width on the f^2 axis: phase error below pi/32
    k = np.rint(q / step).astype(int).ravel()
    line = np.bincount(k, p.real.ravel()) + 1j * np.bincount(k, p.imag.ravel())
    n = fft.next_fast_len(4 * line.size)
    ds = fft.fftfreq(n, step * wl)
    d0 = ds[np.where((ds >= lo) & (ds <= hi), np.abs(fft.ifft(line, n)), -1).argmax()]
    r = optimize.minimize_scalar(
        lambda d: -abs((p * np.exp(2j * np.pi * wl * d * q)).sum()),
        method="bounded",
        bounds=(max(lo, d0 - ds[1]), min(hi, d0 + ds[1])),
        options={"xatol": ds[1] * 1e-4},
    )
    return float(r.x), float(-r.fun / w.sum())


def focus_metric(u: Arr, name: str) -> float:
    """Score of a complex field."""
    a = np.abs(u)
    if name in ("tog", "gradient"):
        v = u if name == "tog" else a
        g = np.hypot(np.abs(v[1:, :-1] - v[:-1, :-1]), np.abs(v[:-1, 1:] - v[:-1, :-1]))
        return float(np.sqrt(g.std() / (g.mean() or 1.0)) if name == "tog" else (g**2).mean())
    return float({"tamura": np.sqrt(a.std() / (a.mean() or 1.0)), "l1": a.mean(), "peak": a.max()}[name])


def autofocus(
    u: Arr,
    pitch: Pair,
    wl: float,
    lo: float,
    hi: float,
    metric: str = "tog",
    maximise: bool = True,
    coarse: int = 41,
    roi: Roi = ALL,
    padding: str = "none",
    **kw: bool,
) -> tuple[float, Arr]:
    """A scan, then a bounded search between the best sample's neighbours: (depth, curve)."""
    at, ds, sign = propagator(u, pitch, wl, padding, **kw), np.linspace(lo, hi, coarse), -1 if maximise else 1

    def cost(d: float) -> float:
        return sign * focus_metric(at(-d)[roi], metric)

    c = np.array([cost(d) for d in ds])
    i = int(c.argmin())
    r = optimize.minimize_scalar(
        cost,
        bounds=(ds[max(i - 1, 0)], ds[min(i + 1, coarse - 1)]),
        method="bounded",
        options={"xatol": (ds[1] - ds[0]) * 1e-3},
    )
    return float(r.x if r.fun <= c[i] else ds[i]), sign * c


def find_carrier(h: Arr, exclude: float = 0.05) -> Pair:
    """Sub-bin carrier (cy, cx), cycles per pixel, in the half plane fy < 0 (or fy = 0, fx < 0)."""
    v = (h - h.mean()) * np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2 for n in h.shape))
    fy, fx = freqs(h.shape)
    s = np.abs(fft.fft2(v))
    ok = (np.hypot(fy, fx) > exclude) & ((fy < 0) | ((fy == 0) & (fx < 0)))
    i, j = np.unravel_index((s * ok).argmax(), s.shape)
    out = []
    for line, k, f in ((s[:, j], i, fy[i, 0]), (s[i], j, fx[0, j])):
        a, b, c = line[k - 1], line[k], line[(k + 1) % line.size]
        out.append(
            float(f + 2 * (c - a) / (a + 2 * b + c) / line.size)
        )  # exact for one tone under a Hann window
    return out[0], out[1]


def demodulate(h: Arr, carrier: Pair, radius: float | None = None) -> Arr:
    """Sideband at the carrier, moved to zero frequency; disc of the given radius (default |carrier| / 3)."""
    fy, fx = freqs(h.shape)
    dist = np.hypot((fy - carrier[0] + 0.5) % 1 - 0.5, (fx - carrier[1] + 0.5) % 1 - 0.5)
    side = fft.ifft2(fft.fft2(h - h.mean()) * (dist <= (radius or np.hypot(*carrier) / 3)))
    y, x = np.ogrid[: h.shape[0], : h.shape[1]]
    return side * np.exp(-2j * np.pi * (carrier[0] * y + carrier[1] * x))


def phase_shift(frames: Arr, shifts: Sequence[float]) -> Arr:
    """Least-squares O conj(R) from frames[k] = |O + R exp(i shifts[k])|^2."""
    m = np.stack([np.ones(len(shifts)), 2 * np.cos(shifts), 2 * np.sin(shifts)], 1)
    if np.linalg.matrix_rank(m) < 3:
        raise ValueError("three distinct phase shifts are needed")
    _, re, im = np.tensordot(np.linalg.pinv(m), np.asarray(frames, float), 1)
    return re + 1j * im


def divide_background(a: Arr, bg: Arr, dark: Arr | float = 0.0) -> Arr:
    """(a - dark) / (bg - dark), and 1 where the divisor is below 1e-6 of its mean magnitude."""
    num, den = a * 1.0 - dark, bg * 1.0 - dark
    ok = np.abs(den) > 1e-6 * np.abs(den).mean()
    return np.where(ok, num / np.where(ok, den, 1), 1)


def wrap(p: Arr) -> Arr:
    """Wrap to [-pi, pi]."""
    return p - 2 * np.pi * np.rint(p / (2 * np.pi))


def unwrap(p: Arr, congruent: bool = True) -> Arr:
    """Unweighted least-squares unwrapping by DCT; congruent snaps the result to p + 2 pi k."""
    rho = sum(np.diff(wrap(np.diff(p, axis=a)), axis=a, prepend=0, append=0) for a in (0, 1))
    ey, ex = (2 * np.cos(np.pi * np.arange(n) / n) - 2 for n in p.shape)
    eig = ey[:, None] + ex
    eig[0, 0] = np.inf
    phi = fft.idctn(fft.dctn(rho) / eig)
    phi += np.angle(np.exp(1j * (p - phi)).sum())
    return phi + wrap(p - phi) if congruent else phi


def remove_twin(h: Arr, pitch: Pair, wl: float, depth: float, iterations: int = 50) -> Arr:
    """Object transmission from a background-divided in-line hologram, by forbidding gain (|t| <= 1)."""
    amp, fwd = np.sqrt(np.maximum(h, 0)), transfer(h.shape, pitch, wl, depth)
    u = amp.astype(complex)
    for _ in range(iterations):
        t = fft.ifft2(fft.fft2(u) * fwd.conj())
        u = amp * np.exp(1j * np.angle(fft.ifft2(fft.fft2(np.where(np.abs(t) > 1, 1, t)) * fwd)))
    return fft.ifft2(fft.fft2(u) * fwd.conj())


def read_ohc(path: str | Path) -> tuple[Arr, Pair | None, Arr]:
    """Binary .ohc: (field[c, X, Y], (pitch X, pitch Y) or None, wavelengths), in metres."""
    b = Path(path).read_bytes()
    if b[:2] != b"OH" or (b[2:4] == b"\r\n" and struct.unpack_from("<Q", b, 2)[0] != len(b)):
        raise ValueError("not a binary .ohc file")
    n0, n1, p0, p1, pu, nc, _, order, wu, kind, _, code = struct.unpack_from("<IIddBI6B", b, 28)
    unit = [1, 1, 1e-2, 1e-3, 1e-6, 1e-9]
    wls = np.frombuffer(b, "<f8", nc, 89)
    parts = 2 if code in (1, 2) else 1
    v = np.frombuffer(b, {9: "<f4", 10: "<f8"}[kind], parts * nc * n0 * n1, 89 + 8 * nc).astype(float)
    v = np.moveaxis(v.reshape(parts, n0, n1, nc), 3, 1) if order == 1 else v.reshape(parts, nc, n0, n1)
    u = {1: v[0] * np.exp(1j * v[-1]), 2: v[0] + 1j * v[-1], 3: v[0] + 0j, 4: np.exp(1j * v[0])}[code]
    wls = wls if wu == 5 and wls.max() < 1e-3 else wls * unit[wu]
    return u, ((p0 * unit[pu], p1 * unit[pu]) if min(p0, p1) > 0 else None), wls


def make_object(shape: Sequence[int], kind: str, seed: int = 0, count: int = 12) -> Arr:
    """Soft discs in the central half: bright (on black), absorbing (on 1) or phase (1 rad, on 1)."""
    rng, m = np.random.default_rng(seed), np.zeros(shape)
    y, x = np.ogrid[: shape[0], : shape[1]]
    for _ in range(count):
        cy, cx = rng.uniform(0.25, 0.75, 2) * shape
        m = np.maximum(m, 0.5 - 0.5 * np.tanh(np.hypot(y - cy, x - cx) - rng.uniform(2, 7)))
    return {"bright": m + 0j, "absorbing": 1 - 0.8 * m + 0j, "phase": np.exp(1j * m)}[kind]


def record(
    u: Arr, carrier: Pair | None = None, shift: float = 0.0, photons: float = 0.0, seed: int = 0
) -> Arr:
    """|u|^2, or with a unit reference wave such that the sideband at +carrier is u; Poisson noise."""
    y, x = np.ogrid[: u.shape[0], : u.shape[1]]
    ref = 0 if carrier is None else np.exp(1j * shift - 2j * np.pi * (carrier[0] * y + carrier[1] * x))
    h = np.abs(u + ref) ** 2
    return np.random.default_rng(seed).poisson(h * photons) / photons if photons else h
