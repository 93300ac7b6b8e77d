"""Whether the default focus can be believed, on simulated holograms whose depth is known."""

import itertools
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from file_jobs import run_command
from measure import BUILD, Note, peer_module
from numpy.typing import NDArray

from wavefold import holography as holo

SIDE, SEEDS = 768, 10  # the sensor sees the middle of the simulated plane; lengths are in pixels
ROWS, COLUMNS = np.ogrid[:SIDE, :SIDE]
FREQUENCY = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIDE)] * 2))
Image = NDArray[Any]
Random = np.random.Generator


def _blurred(image: Image, sigma: float) -> Image:
    return np.asarray(peer_module("scipy.ndimage").gaussian_filter(image, sigma))


def _grain(random: Random, sigma: float) -> Image:
    noise = _blurred(random.normal(size=(SIDE, SIDE)), sigma)
    return np.asarray(noise / noise.std())


def _ellipsoids(random: Random, count: int, radius: float, elongation: float = 1) -> Image:
    """Give the thickness, from 0 to 1, of bodies at random places and angles."""
    thickness = np.zeros((SIDE, SIDE))
    for row, column in SIDE / 2 + random.uniform(-105, 105, (count, 2)):
        turned = (COLUMNS - column + 1j * (ROWS - row)) * np.exp(1j * random.uniform(0, np.pi))
        inside = (
            1 - ((turned.real / elongation) ** 2 + turned.imag**2) / (radius * random.uniform(0.7, 1.3)) ** 2
        )
        thickness = np.maximum(thickness, np.sqrt(inside.clip(0)))
    return thickness


def _etched(random: Random) -> Image:
    return np.asarray((_grain(random, 5) > 1) & (np.hypot(ROWS - SIDE / 2, COLUMNS - SIDE / 2) < 110))


OBJECTS: dict[str, Callable[[Random], Image]] = {
    "Dust": lambda random: 1 - 0.85 * (_ellipsoids(random, 14, 3) > 0),
    "Fibres": lambda random: 1 - 0.8 * (_ellipsoids(random, 4, 2.5, 25) > 0),
    "Etched glass": lambda random: np.exp(1j * random.uniform(0.6, 1.4) * _etched(random)),
    "Bacteria": lambda random: np.exp(0.8j * _ellipsoids(random, 20, 3, 3)),
    "Clear cells": lambda random: np.exp(
        1j * _blurred(_ellipsoids(random, 5, 17, 1.5), 1.5) * (2.8 + 0.2 * _grain(random, 2))
    ),
    "Algae": lambda random: np.exp((1.5j - 0.7) * _ellipsoids(random, 8, 9, 2)),
    "Stained tissue": lambda random: np.exp((0.2 - 0.1j) * _grain(random, 2) - 0.5),
    "Clear tissue": lambda random: np.exp(0.4j * _grain(random, 3)),
    "Round cells": lambda random: np.exp(1j * random.uniform(2, 6) * _ellipsoids(random, 4, 20)),
}


class Scene(NamedTuple):
    """The depth of field is that of the band in which the object is recorded."""

    frame: Image
    background: Image | None
    wavelength: float
    depth: float
    depth_of_field: float


def make_scene(random: Random, name: str, is_off_axis: bool, is_dirty: bool) -> Scene:
    """Record 8 bits. A dirty set-up has no background frame, but an uneven beam, stray light and dust."""
    wavelength, band = random.uniform(0.2, 0.9), 0.11 if is_off_axis else 0.3
    depth = random.uniform(40, 250) / wavelength * (random.choice([-1, 1]) if is_off_axis else 1)
    cosine = np.sqrt(1 - (wavelength * FREQUENCY) ** 2)
    transfer = np.exp(2j * np.pi * depth / wavelength * (cosine - 1)) * (band > FREQUENCY)
    wave = np.fft.ifft2(np.fft.fft2(OBJECTS[name](random)) * transfer)
    beam, reference = np.ones((SIDE, SIDE)), np.zeros((SIDE, SIDE), complex)
    squared = ((ROWS - SIDE / 2 + 20) ** 2 + (COLUMNS - SIDE / 2) ** 2) / 200**2
    if is_off_axis:
        carrier = random.uniform(0.34, 0.4) * np.exp(-1j * random.uniform(0.2, 0.8) * np.pi)
        bowl = random.uniform(-12, 12) * squared * is_dirty
        reference = np.exp(-2j * np.pi * (carrier.imag * ROWS + carrier.real * COLUMNS) + 1j * bowl)
    if is_dirty:
        wave *= 1 + 0.03 * (_grain(random, 5) + 1j * _grain(random, 5))
        beam = np.exp(-squared / 3) * (1 - 0.4 * _ellipsoids(random, 4, 2))
    sensor = tuple(slice(SIDE // 2 - half, SIDE // 2 + half) for half in random.integers(128, 200, 2))
    photons = 10 ** random.uniform(2.5, 3.7)

    def record(field: Image) -> Image:
        counts = random.poisson(photons * (beam * abs(field + reference) ** 2)[sensor]) / photons
        return np.asarray((counts * (45 if is_off_axis else 90)).round().clip(0, 255).astype(np.uint8))

    frame, background = record(wave), None if is_dirty else record(np.ones(1))
    return Scene(frame, background, wavelength, depth, 1 / (wavelength * band**2))


def _outcome(scene: Scene, is_off_axis: bool) -> str:
    """Count a depth as right within a quarter of the depth of field off axis, and within one in line."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = holo.reconstruct(
            scene.frame, background=scene.background, pitch=1, wavelength=scene.wavelength
        )
    if abs(result.depth - scene.depth) < scene.depth_of_field * (0.25 if is_off_axis else 1):
        return "right"
    return "silently wrong" if result.focus.verdict == "found" else "said to be doubtful"


def focus_quality() -> Iterator[Note]:
    """Reconstruct every kind of object off axis and in line, clean and dirty, with only the optics given."""
    total: Counter[str] = Counter()
    for number, name in enumerate(OBJECTS):
        for is_off_axis in (True, False):
            own: Counter[str] = Counter()
            for is_dirty, seed in itertools.product((False, True), range(SEEDS)):
                random = np.random.default_rng([number, is_off_axis, is_dirty, seed])
                own[_outcome(make_scene(random, name, is_off_axis, is_dirty), is_off_axis)] += 1
            total += own
            yield Note(f"{name}, {'off axis' if is_off_axis else 'in line'}: {dict(own)}")
    count = total.total()
    passed = total["right"] >= 0.8 * count and total["silently wrong"] <= 0.03 * count
    yield Note(f"all {count}: {dict(total)}", passed)


def frames_memory() -> Iterator[Note]:
    """Give the commands' peak memory for a series, and for one ten times as long."""
    jobs = {
        "reconstruct": ("reconstruct", "-oout.tif"),
        "a moving background": ("reconstruct", "--moving-background=15", "-oout.tif"),
        "particles": ("particles", "--interval=100um,120um", "-oout.csv"),
        "convert": ("convert", "--to=field", "-oout.npy"),
    }
    scene = make_scene(np.random.default_rng(0), "Dust", is_off_axis=False, is_dirty=False)
    optics = ("--pitch=1um", f"--wavelength={scene.wavelength}um", "--device=cpu")
    frames = np.stack([np.roll(scene.frame[:256, :256], 9 * step, 1) for step in range(20)])
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        for count in (200, 2000):
            np.save(Path(name, f"{count}.npy"), np.tile(frames, (count // len(frames), 1, 1)))
        for label, job in jobs.items():
            few, many = (
                run_command(Path(name), "holo", *job, f"{count}.npy", *optics)[1] for count in (200, 2000)
            )
            yield Note(
                f"{label}: {few / 1e6:.0f} MB for 200 frames, {many / 1e6:.0f} MB for 2000", many < few + 1e7
            )
