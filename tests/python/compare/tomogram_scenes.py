"""Tomograms with a known truth. Positions are (x, y, z) in voxels."""

from collections.abc import Sequence
from dataclasses import dataclass

import compare_reference as reference
import numpy as np
from scipy import fft, ndimage, sparse
from scipy.spatial.transform import Rotation
from tomography_reference import TiltSeries, ctf, frequency

Array = np.ndarray
Shape = tuple[int, ...]


@dataclass
class Scene:
    """A tomogram, its template and the truth. Positions are (x, y, z) in voxels."""

    tomogram: Array
    template: Array
    positions: Array
    rotations: Array
    series: TiltSeries
    pixel_size: float


def make_lumps(seed: int, radius: float = 5.5, count: int = 30) -> Array:
    """Centres (x, y, z) of the lumps of an asymmetric, roughly round particle."""
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    sites = directions * radius * rng.uniform(0.1, 1, (count, 1)) ** (1 / 3)
    return sites - sites.mean(axis=0)


def paint(shape: Shape, sites: Array, width: float = 1.0) -> Array:
    """The sum of unit Gaussians at (x, y, z) sites."""
    volume = np.zeros(shape)
    reach = int(4 * width) + 1
    for site in np.asarray(sites)[:, ::-1]:
        region = tuple(
            slice(max(0, int(c) - reach), max(0, min(n, int(c) + reach + 1)))
            for c, n in zip(site, shape, strict=True)
        )
        squared = sum((axis - c) ** 2 for axis, c in zip(np.ogrid[region], site, strict=True))
        volume[region] += np.exp(-squared / (2 * width**2))
    return volume


def plant(
    shape: Shape, lumps: Array, positions: Array, rotations: Array | None = None, width: float = 1.0
) -> Array:
    """Copies of a particle of lumps, in the given poses."""
    if rotations is None:
        rotations = [np.eye(3)] * len(positions)
    sites = [lumps @ rotation.T + position for position, rotation in zip(positions, rotations, strict=True)]
    return paint(shape, np.concatenate(sites), width)


def dose_symmetric(low: float = -60, high: float = 60, step: float = 3, defocus: float = 35000) -> TiltSeries:
    """A series that starts at the least tilt and adds 3 e/Å² with each image."""
    angles = np.arange(low, high + step / 2, step)
    order = np.argsort(np.argsort(np.abs(angles) - 1e-3 * np.sign(angles)))
    return TiltSeries(angles, 3.0 * order, np.full(angles.size, float(defocus)))


def reconstruct(
    density: Array, series: TiltSeries, pixel_size: float, noise: float, seed: int, phase_flipped: bool = True
) -> Array:
    """Projects a density, applies CTF, radiation damage and white noise, and back-projects with a ramp."""
    rng = np.random.default_rng(seed)
    nz, ny, nx = density.shape
    width = fft.next_fast_len(int(np.hypot(nx, nz)) + 16)
    across = fft.rfftfreq(width)[:, None]
    q = np.hypot(across, fft.fftfreq(ny)) / pixel_size
    critical_dose = 0.245 * np.maximum(q, 1e-6) ** -1.665 + 2.81
    z, x = np.indices((nz, nx)).reshape(2, -1) - np.array([[nz // 2], [nx // 2]])
    columns = density.transpose(0, 2, 1).reshape(-1, ny)
    volume = np.zeros(columns.shape)
    for index, angle in enumerate(np.radians(series.angles)):
        u = x * np.cos(angle) + z * np.sin(angle) + width // 2
        left = np.floor(u).astype(int)
        entries = (np.r_[left, left + 1], np.tile(np.arange(u.size), 2))
        projector = sparse.csr_array((np.r_[left + 1 - u, u - left], entries), shape=(width, u.size))
        transfer = ctf(q, series.defocus[index], series)
        damage = np.cos(angle) * np.exp(-series.dose[index] / (2 * critical_dose))
        spectrum = fft.rfftn(projector @ columns, axes=(1, 0)) * transfer * damage
        spectrum += fft.rfftn(rng.normal(0, noise, (width, ny)), axes=(1, 0))
        if phase_flipped:
            spectrum *= np.sign(transfer)
        volume += projector.T @ fft.irfftn(
            spectrum * np.maximum(across, 0.25 / width), (ny, width), axes=(1, 0)
        )
    return np.ascontiguousarray(volume.reshape(nz, nx, ny).transpose(0, 2, 1), np.float32)


def make_clutter(shape: Shape, kinds: Sequence[str], rng: np.random.Generator) -> Array:
    """The density of any of: gold (three beads), membrane (a vesicle) and carbon (the edge of a film)."""
    z, y, x = np.indices(shape)
    nz, ny, nx = shape
    density = np.zeros(shape)
    if "membrane" in kinds:
        distance = np.sqrt(
            (x - rng.uniform(0.7, 0.9) * nx) ** 2 + (y - rng.uniform(0.1, 0.9) * ny) ** 2 + (z - nz / 2) ** 2
        )
        radius = rng.uniform(14, 20)
        density += sum(np.exp(-((distance - radius + leaflet) ** 2)) for leaflet in (-1.4, 1.4))
    if "carbon" in kinds:
        roughness = 15 * ndimage.gaussian_filter(rng.normal(size=shape), 3)
        density += 1.5 * (x + roughness < 0.14 * nx + 0.1 * (y - ny / 2)) * (abs(z - nz / 2) < 7)
    if "gold" in kinds:
        for bead in rng.uniform(8, np.array(shape) - 8, (3, 3)):
            distance = np.sqrt((z - bead[0]) ** 2 + (y - bead[1]) ** 2 + (x - bead[2]) ** 2)
            density += 12 * np.clip(rng.uniform(3, 4.5) - distance, 0, 1)
    return density


def make_scene(
    seed: int,
    count: int = 16,
    clutter: Sequence[str] = (),
    noise: float = 2.5,
    apart: float = 17,
    shape: Shape = (32, 80, 80),
    template: Array | None = None,
    series: TiltSeries | None = None,
    pixel_size: float = 13.0,
    phase_flipped: bool = True,
) -> Scene:
    """Up to `count` bright particles, at least `apart` from each other and clear of the clutter."""
    rng = np.random.default_rng(seed)
    series = series or dose_symmetric()
    if template is None:
        template = paint((20, 20, 20), make_lumps(seed) + 10)
    density = make_clutter(shape, clutter, rng)
    clearance = ndimage.distance_transform_edt(density < 0.3) if clutter else np.full(shape, np.inf)
    positions = np.zeros((0, 3))
    for place in rng.uniform(9, np.array(shape[::-1]) - 10, (20000, 3)):
        if len(positions) == count:
            break
        if (
            clearance[tuple(place[::-1].astype(int))] > 8
            and (np.linalg.norm(positions - place, axis=1) > apart).all()
        ):
            positions = np.vstack([positions, place])
    rotations = Rotation.from_quat(rng.normal(size=(max(len(positions), 1), 4))).as_matrix()[: len(positions)]
    side = len(template)
    density = np.pad(density, side)
    for position, rotation in zip(positions, rotations, strict=True):
        corner = position[::-1].astype(int) - side // 2 + side
        density[tuple(slice(c, c + side) for c in corner)] += reference.transform(
            template, rotation, position % 1, 3
        )
    tomogram = reconstruct(
        density[side:-side, side:-side, side:-side], series, pixel_size, noise, seed, phase_flipped
    )
    return Scene(tomogram, template.astype(np.float32), positions, rotations, series, pixel_size)


def make_lattice(
    seed: int, lumps: Array, count: int, finest: float, noise: float
) -> tuple[Array, Array, Array]:
    """Two layers of particles with no detail beyond a frequency: tomogram, positions and rotations."""
    rng = np.random.default_rng(seed)
    rows = int(np.ceil(np.sqrt(count / 2)))
    positions = 12 + 18 * np.array(list(np.ndindex(rows, rows, 2)))[:count] + rng.uniform(-1, 1, (count, 3))
    rotations = Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()
    shape = (42, 18 * rows + 6, 18 * rows + 6)
    density = reference.filtered(plant(shape, lumps, positions, rotations), frequency(shape) <= finest)
    return (
        reference.filtered(density + rng.normal(0, noise, shape), reference.wedge(shape, -60, 60)),
        positions,
        rotations,
    )


def count_found(picks: Array, positions: Array, tolerance: float = 2.5) -> int:
    """How many of the true positions have a pick within the tolerance."""
    if len(picks) == 0 or len(positions) == 0:
        return 0
    distances = np.linalg.norm(np.asarray(picks)[:, None] - positions, axis=2)
    return int((distances.min(axis=0) <= tolerance).sum())
