"""The weights of a tilt series, a particle's size, and weighted averages, in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass

import compare_reference as reference
import numpy as np
from scipy import fft, ndimage

Array = np.ndarray
Shape = tuple[int, ...]


@dataclass
class TiltSeries:
    """For each image: its tilt, the dose before it in e/Å², and its underfocus in Å."""

    angles: Array
    dose: Array | None = None
    defocus: Array | None = None
    voltage: float = 300.0  # kV
    spherical_aberration: float = 2.7  # mm
    amplitude_contrast: float = 0.08


def frequencies(shape: Shape) -> list[Array]:
    """kz, ky and kx of the half spectrum, in cycles per voxel."""
    return np.meshgrid(fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), fft.rfftfreq(shape[2]), indexing="ij")


def frequency(shape: Shape) -> Array:
    """The length of each frequency of the half spectrum."""
    return np.linalg.norm(frequencies(shape), axis=0)


def ctf(q: Array, defocus: float, series: TiltSeries) -> Array:
    """The contrast transfer at q in 1/Å. It is positive at low q, to keep the template's contrast."""
    volts = 1e3 * series.voltage
    wavelength = 12.2643 / np.sqrt(volts + 0.978466e-6 * volts**2)
    phase = (
        np.pi * wavelength * defocus * q**2
        - np.pi / 2 * 1e7 * series.spherical_aberration * wavelength**3 * q**4
    )
    return np.sin(phase + np.arcsin(series.amplitude_contrast))


def tilt_weight(side: int, series: TiltSeries, pixel_size: float, phase_flipped: bool = True) -> Array:
    """The half-spectrum weight of a cubic box: a tent about each image's plane, times ramp, dose and CTF."""
    kz, _, kx = frequencies((side,) * 3)
    radius = frequency((side,) * 3)
    q = radius / pixel_size
    angles = np.radians(series.angles)
    spacing = np.median(np.diff(np.sort(angles)))
    weight = np.zeros(q.shape)
    for index, angle in enumerate(angles):
        across = kx * np.cos(angle) + kz * np.sin(angle)
        off_plane = kz * np.cos(angle) - kx * np.sin(angle)
        ramp = np.clip(abs(across) * side, 0.25, 1 / spacing) * spacing
        plane = np.maximum(0, 1 - abs(off_plane) * side) * ramp * np.cos(angle)
        if series.dose is not None:
            plane *= np.exp(-series.dose[index] * q**2)
        if series.defocus is not None:
            transfer = ctf(q, series.defocus[index], series)
            plane *= abs(transfer) if phase_flipped else transfer
        weight += plane
    return weight * (radius <= 0.5)


def background(template: Array) -> float:
    """The median outside the largest sphere that fits the box."""
    return float(np.median(template[reference.sphere(template.shape, min(template.shape) / 2 - 1) == 0]))


def core(template: Array) -> Array:
    """Where the particle is: the smoothed template, less its background, passes a fifth of its extreme."""
    smooth = ndimage.gaussian_filter(template - background(template), 1.0)
    return smooth / smooth.flat[abs(smooth).argmax()] > 0.2


def measure_diameter(template: Array) -> float:
    """In voxels: twice the distance from the box's center that holds 95 % of the core."""
    distances = np.linalg.norm(np.argwhere(core(template)) - np.array(template.shape) // 2, axis=1)
    return float(min(2 * np.percentile(distances, 95), min(template.shape) - 2))


@dataclass
class Pick:
    position: Array
    rotation: Array


def cut(volume: Array, center: Array, side: int) -> Array:
    """The cube about the whole voxel (x, y, z), with zeros beyond the faces."""
    corner = np.asarray(center)[::-1] - side // 2
    low = np.maximum(corner, 0)
    high = np.minimum(corner + side, volume.shape)
    box = np.zeros((side,) * 3)
    box[tuple(map(slice, low - corner, high - corner))] = volume[tuple(map(slice, low, high))]
    return box


def turned_back(box: Array, pick: Pick, weight: Array) -> tuple[Array, Array]:
    """A particle's terms W F and W² in the reference's frame, as half spectra."""
    back = pick.rotation.T
    shift = pick.position - np.round(pick.position)
    data = reference.transform(reference.filtered(box - box.mean(), weight), back, -back @ shift, 3)
    whole = fft.fftshift(fft.fftn(fft.irfftn(weight**2, box.shape)).real)
    return fft.rfftn(data), fft.ifftshift(reference.transform(whole, back))[..., : len(box) // 2 + 1]


def combine(data: Array, squares: Array, floor: float = 1.0) -> Array:
    """The average from the sums of the terms of turned_back."""
    shape = (len(data),) * 3
    return fft.irfftn(data / np.maximum(squares, floor) * (frequency(shape) < 0.5), shape)


def terms(tomogram: Array, picks: Sequence[Pick], weight: Array) -> Array:
    """Those of each pick, as an array [pick, 2, kz, ky, kx]."""
    boxes = [cut(tomogram, np.round(pick.position).astype(int), len(weight)) for pick in picks]
    return np.array([turned_back(box, pick, weight) for box, pick in zip(boxes, picks, strict=True)])


def average(tomogram: Array, picks: Sequence[Pick], weight: Array) -> Array:
    """The average of picks in a tomogram."""
    data, squares = terms(tomogram, picks, weight).sum(axis=0)
    return combine(data, squares.real)


def last_shell(half1: Array, half2: Array, level: float = 0.143) -> float:
    """Where the FSC first falls to the level, in shells, interpolated; 0 if it starts below."""
    frequency_of, curve, _ = reference.fsc(half1, half2)
    return len(half1) / reference.resolution(frequency_of, curve, level)[1]
