"""Holograms with a known truth, whose pitch is 1, and files of cameras."""

import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import holography_reference as reference
import numpy as np
from scipy import fft, ndimage

Array = np.ndarray
Pair = tuple[float, float]


def radial_frequency(shape: Sequence[int]) -> Array:
    return np.hypot(fft.fftfreq(shape[0])[:, None], fft.fftfreq(shape[1]))


def write_holo(path: str | Path, frames: Array, footer: dict | None = None, big_endian: bool = False) -> None:
    """Holovibes' stream, version 7, of uint8 or uint16 frames."""
    count, height, width = frames.shape
    bits = 8 * frames.itemsize
    header = struct.pack("<4sHHIIIQBB", b"HOLO", 7, bits, width, height, count, frames.nbytes, big_endian, 0)
    samples = frames.astype(frames.dtype.newbyteorder(">" if big_endian else "<")).tobytes()
    Path(path).write_bytes(
        header.ljust(64, b"\0") + samples + (json.dumps(footer).encode() if footer else b"")
    )


def read_cine(path: str | Path) -> tuple[Array, float, int]:
    """A gray Phantom file that is not packed: its frames, its pitch in meters, and its frames per second."""
    content = Path(path).read_bytes()
    count, bitmap, setup, table = struct.unpack_from("<4I", content, 20)
    width, height, _, bits, _, _, per_meter = struct.unpack_from("<iiHHIIi", content, bitmap + 4)
    frames = []
    for start in struct.unpack_from(f"<{count}q", content, table):
        (skipped,) = struct.unpack_from("<I", content, start)
        frames.append(
            np.frombuffer(content, f"<u{bits // 8}", width * height, start + skipped).reshape(height, width)
        )
    return np.stack(frames)[:, ::-1], 1 / per_meter, struct.unpack_from("<I", content, setup + 768)[0]


def write_ohc(path: str | Path, wave: Array, pitch: Pair, version: tuple[int, int], x_is_width: bool) -> None:
    """One channel at 532 nm with the pitch (dy, dx) in meters. Openholo's generators count the width as X."""
    order = slice(None, None, -1 if x_is_width else 1)
    samples = np.stack([wave.real, wave.imag]).astype("<f8").tobytes()
    header = struct.pack("<2sQBBIII", b"OH", 97 + len(samples), *version, 0, 0, 97)
    header += struct.pack("<IIIddB", 73, *wave.shape[order], *pitch[order], 1)
    header += struct.pack("<I7BddQBd", 1, 2, 2, 1, 10, 1, 2, 0, -1, 1, len(samples), 0, 532e-9)
    Path(path).write_bytes(header + samples)


OBJECTS = (
    "opaque particles",
    "amplitude bars",
    "phase bars",
    "clear beads",
    "cells",
    "smooth cells",
    "stained cells",
    "clear tissue",
    "absorbing tissue",
)
RECORDINGS = ("off axis", "off axis, dirty", "in line", "in line, dirty")
WAVELENGTH = 0.6  # of all scenes, whose pitch is 1
CARRIER = (-0.2713, -0.2531)


def travel(wave: Array, distance: float, band: float = 1) -> Array:
    """Periodic propagation in the scenes' optics, through an aperture of `band` cycles per pixel."""
    transfer = reference.transfer(wave.shape, (1, 1), WAVELENGTH, distance) * (
        radial_frequency(wave.shape) < band
    )
    return fft.ifft2(fft.fft2(wave) * transfer)


def expose(
    wave: Array, rng: np.random.Generator, carrier: Pair | None = CARRIER, photons: float = 2000
) -> Array:
    """A frame with shot noise, whose sideband at `carrier` is the wave; in line without a carrier."""
    return rng.poisson(photons * reference.record(wave, carrier)).astype(np.float32)


def middle(image: Array, size: int = 256) -> Array:
    top, left = ((n - size) // 2 for n in image.shape)
    return image[top : top + size, left : left + size]


def bump(width: float, center: Pair = (128, 128), size: int = 256) -> Array:
    y, x = np.ogrid[:size, :size]
    return np.exp(-((y - center[0]) ** 2 + (x - center[1]) ** 2) / (2 * width**2))


def dome(radius: float, center: Pair = (128, 128), size: int = 256) -> Array:
    """The thickness of a ball, from 0 to 1."""
    y, x = np.ogrid[:size, :size]
    return np.sqrt(np.maximum(1 - ((y - center[0]) ** 2 + (x - center[1]) ** 2) / radius**2, 0))


def make_object(name: str, rng: np.random.Generator, size: int = 512) -> Array:
    """The transmission of one of OBJECTS. All but tissue lie within 100 pixels of the middle."""

    def balls(count: int, least: float, most: float, blur: float = 0) -> Array:
        centers = size / 2 + rng.uniform(-100, 100, (count, 2))
        thickness = np.max([dome(rng.uniform(least, most), center, size) for center in centers], axis=0)
        return ndimage.gaussian_filter(thickness, blur)

    def texture(grain: float) -> Array:
        noise = ndimage.gaussian_filter(rng.normal(size=(size, size)), grain)
        return noise / noise.std()

    def bars() -> Array:
        image = np.zeros((size, size))
        for _ in range(14):
            top, left = size // 2 + rng.integers(-100, 75, 2)
            height, width = rng.permutation(rng.integers(3, 9) * np.array([1, 5]))
            image[top : top + height, left : left + width] = 1
        return image

    makers = {
        "opaque particles": lambda: 1 - 0.9 * (balls(10, 2, 5) > 0),
        "amplitude bars": lambda: 1 - 0.95 * bars(),
        "phase bars": lambda: np.exp(1j * bars()),
        "clear beads": lambda: np.exp(1.5j * balls(8, 5, 9)),
        "cells": lambda: np.exp(1j * balls(5, 18, 28, 1.5) * (2.5 + 0.25 * texture(2))),
        "smooth cells": lambda: np.exp(3j * balls(5, 18, 28, 4)),
        "stained cells": lambda: np.exp((1j - 0.3) * balls(5, 15, 25, 1) * (2 + 0.2 * texture(2))),
        "clear tissue": lambda: np.exp(0.5j * texture(2.5)),
        "absorbing tissue": lambda: np.exp(0.25 * texture(2.5) - 0.5),
    }
    return makers[name]().astype(complex)


@dataclass
class Scene:
    frame: Array
    background: Array | None
    depth: float
    tolerance: float  # a fifth of the depth of field off axis, and about one in line


def make_scene(name: str, recording: str, seed: int) -> Scene:
    """256 x 256. A dirty recording has no background frame, but stray light, an uneven beam and dust."""
    rng = np.random.default_rng([seed, OBJECTS.index(name), RECORDINGS.index(recording)])
    is_off_axis = recording.startswith("off")
    is_dirty = recording.endswith("dirty")
    depth = rng.uniform(60, 380) * (rng.choice([-1, 1]) if is_off_axis else 1)
    wave = make_object(name, rng)
    gain = np.ones((256, 256))
    if is_dirty:
        stray = travel(rng.normal(size=wave.shape) + 1j * rng.normal(size=wave.shape), 0, 0.06)
        wave = wave * (1 + 0.06 * stray / stray.std())
        gain = bump(220, (100, 140))
        for center in rng.uniform(10, 246, (4, 2)):
            gain = gain * (1 - 0.5 * bump(1.5, center))
    wave = middle(travel(wave, depth, 0.12 if is_off_axis else 0.35))
    carrier = CARRIER if is_off_axis else None
    background = None if is_dirty else expose(np.ones_like(wave), rng, carrier, 1000)
    return Scene(expose(wave, rng, carrier, 1000 * gain), background, depth, 25 if is_off_axis else 12)


def dots(seed: int, radius: float = 3, count: int = 8, size: int = 256) -> Array:
    """Nearly opaque discs within 58 pixels of the middle."""
    centers = size / 2 + np.random.default_rng(seed).uniform(-58, 58, (count, 2))
    return 1 - 0.9 * np.any([dome(radius, center, size) > 0 for center in centers], axis=0) + 0j


def particle_scene(seed: int, count: int = 25) -> tuple[Array, Array]:
    """The wave behind discs 5 pixels wide, 100 to 400 upstream, and their rows of y, x and z."""
    rng = np.random.default_rng(seed)
    cells = np.divmod(rng.choice(64, count, replace=False), 8)
    centers = 37 + 26 * np.transpose(cells) + rng.uniform(-7, 7, (count, 2))
    places = np.column_stack([centers, rng.uniform(100, 400, count)])
    scattered = sum(middle(travel(-0.9 * (dome(2.5, (y + 128, x + 128), 512) > 0), z)) for y, x, z in places)
    return 1 + scattered, places


def field_error(wave: Array, truth: Array, margin: int = 32) -> float:
    """Inside a margin, after the best complex factor, relative to the truth's contrast."""
    wave, truth = (np.asarray(each)[margin:-margin, margin:-margin] for each in (wave, truth))
    scaled = wave * np.vdot(wave, truth) / np.vdot(wave, wave)
    return float(np.linalg.norm(scaled - truth) / np.linalg.norm(truth - truth.mean()))


def phase_scenes(seed: int, size: int = 256) -> Iterator[tuple[str, Array, Array, Array]]:
    """For unwrapping: a name, the field, its true phase, and the pixels that count."""
    rng = np.random.default_rng(seed)
    y, x = (np.indices((size, size)) - size / 2) * 256 / size
    radius = np.hypot(y, x)
    everywhere = np.ones((size, size), bool)
    hill = 30 * np.exp(-(radius**2) / (2 * 45**2)) * size / 256
    ramp = (0.25 * x + 0.1 * y) * size / 256 + hill / 2
    cliff = np.where((y > 0) & (abs(x) < 90), 10 * np.cos(np.pi * x / 180) ** 2 * np.exp(-abs(y) / 60), 0)
    dust = np.all(
        [np.hypot(y - a, x - b) > rng.uniform(6, 18) for a, b in rng.uniform(-110, 110, (12, 2))], axis=0
    )
    for name, lit, phase, noise in (
        ("clean", everywhere, hill, 0.1),
        ("noise", everywhere, hill, 1.0),
        ("aperture", radius < 100, ramp, 0.1),
        ("opaque half", x < 30, ramp, 0.1),
        ("dust", dust, ramp, 0.1),
        ("slit", (abs(x) > 5) | (y > 80), ramp, 0.1),
        ("cliff", everywhere, cliff, 0.1),
    ):
        speckle = noise * (rng.normal(size=lit.shape) + 1j * rng.normal(size=lit.shape)) / np.sqrt(2)
        yield name, (lit * np.exp(1j * phase) + speckle).astype(np.complex64), phase, lit


def share_off_by_turns(phase: Array, truth: Array, counted: Array) -> float:
    """Of the counted pixels, those that are NaN or not on the commonest turn."""
    turns = np.rint((np.asarray(phase) - truth)[counted] / (2 * np.pi))
    return 1 - np.unique(turns[np.isfinite(turns)], return_counts=True)[1].max() / turns.size
