"""Simulated tomograms with a known truth: particles among clutter, under a wedge and a CTF."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from measure import peer_module
from numpy.typing import NDArray

PIXEL_SIZE, TILT, DEFOCUS = 12.0, 60, 35000  # in Å, degrees and Å
Volume = NDArray[np.float64]
Random = np.random.Generator


class Scene(NamedTuple):
    """Places are (x, y, z) in voxels."""

    tomogram: NDArray[np.float32]
    template: NDArray[np.float32]
    places: Volume


def _lumps(random: Random, form: str, diameter: float) -> Volume:
    """Give the domains of a globe, a rod or a ring, as (z, y, x) about their centre."""
    sites = random.uniform(-1, 1, (4000, 3))
    z, across = abs(sites[:, 0]), np.hypot(sites[:, 1], sites[:, 2])
    inside = {
        "globe": np.hypot(z, across) < 1,
        "rod": across < 0.45,
        "ring": np.hypot(z, across - 0.65) < 0.4,
    }[form]
    chosen = sites[inside][: round(diameter**3 / 75)] * (diameter / 2 - 1)
    return np.asarray(chosen - chosen.mean(0))


def _painted(shape: Sequence[int], sites: Volume) -> Volume:
    """Give a Gaussian of one voxel and a height of 1 at each site."""
    volume = np.zeros(shape)
    for site in sites:
        box = tuple(
            slice(max(0, round(at) - 4), min(n, round(at) + 5)) for at, n in zip(site, shape, strict=True)
        )
        volume[box] += np.exp(
            -sum((axis - at) ** 2 for axis, at in zip(np.ogrid[box], site, strict=True)) / 2
        )
    return volume


def _clutter(random: Random, shape: Sequence[int], kinds: Sequence[str]) -> Volume:
    grid, size = np.moveaxis(np.indices(shape), 0, -1), np.array(shape)
    density = np.zeros(shape)

    def distance() -> Volume:
        return np.asarray(np.linalg.norm(grid - random.uniform(0.15, 0.85, 3) * size, axis=-1))

    for kind in kinds:
        if kind == "gold":
            density += sum(15 * np.clip(random.uniform(3, 5) - distance(), 0, 1) for _ in range(4))
        elif kind == "ice":
            density += sum(1.5 * np.clip(random.uniform(4, 8) - distance(), 0, 1) for _ in range(2))
        elif kind == "vesicles":
            for depth in (distance() - random.uniform(12, 22) for _ in range(2)):
                density += 1.2 * np.exp(-((abs(depth) - 1.6) ** 2))
        elif kind == "carbon":
            rough = 20 * peer_module("scipy.ndimage").gaussian_filter(random.normal(size=shape), 2.5)
            density += 1.5 * (grid[..., 1] + rough < 0.1 * size[1] + 0.12 * grid[..., 2])
        elif kind == "filaments":
            for turn in random.uniform(0, np.pi, 2):
                z, y, x = np.moveaxis(grid - random.uniform(0.3, 0.7, 3) * size, -1, 0)
                density += 1.2 * np.clip(3.5 - np.hypot(z, y * np.cos(turn) - x * np.sin(turn)), 0, 1)
    return density


def _imaged(random: Random, density: Volume, noise: float) -> NDArray[np.float32]:
    """Apply a flipped CTF at 300 kV and damage, and add the noise that a weighted back-projection has."""
    kz, ky, kx = np.meshgrid(*map(np.fft.fftfreq, density.shape), indexing="ij", sparse=True)
    q = np.sqrt(kz**2 + ky**2 + kx**2) / PIXEL_SIZE
    transfer = abs(np.sin(np.pi * 0.0197 * DEFOCUS * q**2 + 0.08)) * np.exp(-60 * q**2)
    ramp = np.sqrt(np.clip(np.hypot(kz, kx), 0.01, 0.25) / 0.25)
    spectrum = np.fft.fftn(density) * transfer + np.fft.fftn(random.normal(0, noise, density.shape)) * ramp
    measured = abs(kz) <= abs(kx) * np.tan(np.radians(TILT))
    return np.fft.ifftn(spectrum * measured).real.astype(np.float32)


def make_scene(
    seed: int,
    count: int,
    clutter: Sequence[str] = (),
    form: str = "globe",
    diameter: int = 14,
    shape: Sequence[int] = (40, 100, 100),
    noise: float = 0.3,
    contrast: int = 1,
) -> Scene:
    """Plant up to `count` particles that touch neither each other nor the clutter."""
    random = np.random.default_rng([seed, 17])
    lumps, density = _lumps(random, form, diameter), _clutter(random, shape, clutter)
    places = np.zeros((0, 3))
    reach = diameter // 2 + 1
    for place in random.uniform(reach + 1, np.subtract(shape, reach + 2), (20000, 3)):
        near = density[tuple(slice(round(at) - reach + 2, round(at) + reach - 1) for at in place)]
        if (
            len(places) < count
            and near.max() < 0.3
            and (np.linalg.norm(places - place, axis=1) > diameter).all()
        ):
            places = np.vstack([places, place])
    for place in places:
        turn = peer_module("scipy.spatial.transform").Rotation.from_quat(random.normal(size=4))
        density += _painted(shape, turn.apply(lumps) + place)
    if "uneven ice" in clutter:
        clouds = peer_module("scipy.ndimage").gaussian_filter(random.normal(size=shape), 6, mode="wrap")
        density += 2 * clouds / clouds.std()
    side = 2 * round(0.75 * diameter)
    template = _painted((side,) * 3, lumps + side // 2).astype(np.float32)
    return Scene(contrast * _imaged(random, density, noise), template, places[:, ::-1])


def count_found(picks: Volume, places: Volume, within: float = 2.5) -> int:
    """Count the true places that have a pick near them."""
    distances = np.linalg.norm(np.reshape(picks, (-1, 1, 3)) - places, axis=2)
    return int((distances.min(axis=0, initial=np.inf) <= within).sum())
