"""Pairs of images whose motion is known."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import offsets_reference as classic
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

Motion = Callable[[NDArray, NDArray], tuple[ArrayLike, ArrayLike]]


@dataclass
class Scene:
    reference: NDArray
    secondary: NDArray
    motion: Motion

    def truth(self, centers: NDArray) -> NDArray:
        """At the middles of even windows."""
        rows, columns = np.moveaxis(np.asarray(centers) - 0.5, -1, 0)
        return np.stack(np.broadcast_arrays(*self.motion(rows, columns), rows)[:2], -1)

    def is_right(self, offsets: NDArray, centers: NDArray, window: int) -> NDArray:
        """Within a pixel of the motion of some point in the middle half of the window."""
        steps = np.linspace(-window / 4, window / 4, 17)
        places = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
        truths = self.truth(np.asarray(centers)[..., None, :] + places)
        return np.any(np.linalg.norm(np.asarray(offsets)[..., None, :] - truths, axis=-1) <= 1, -1)


def uniform(rows: float, columns: float) -> Motion:
    return lambda y, x: (rows, columns)


def linear(gradient: ArrayLike, middle: float) -> Motion:
    """A rotation or a strain about (middle, middle)."""
    (a, b), (c, d) = gradient
    return lambda y, x: (
        0.4 + a * (y - middle) + b * (x - middle),
        -0.7 + c * (y - middle) + d * (x - middle),
    )


def glacier(middle: float, width: float, margin: float, speed: float) -> Motion:
    """A trunk that flows down the rows between shear margins; the greatest shear is 1.57 speed / margin."""

    def motion(y: NDArray, x: NDArray) -> tuple[NDArray, float]:
        outside = np.clip((abs(x - middle) - width / 2) / margin, 0, 1)
        return 0.2 + speed * np.cos(np.pi / 2 * outside) ** 2, -0.3

    return motion


def fault(column: float, slip: float) -> Motion:
    return lambda y, x: (np.where(x + 0.3 * y > column, slip, -slip) / 2, 0.4)


def striped(period: float, height: float, slope: float, base: Motion) -> Motion:
    """Adds a scanner's stripes, along lines of constant row + slope column, to the motion across."""

    def motion(y: NDArray, x: NDArray) -> tuple[ArrayLike, NDArray]:
        down, across = base(y, x)
        return down, across + height * np.sin(2 * np.pi * (y + slope * x) / period)

    return motion


def waves(y: NDArray, x: NDArray, seed: int, low: float, high: float, count: int) -> NDArray:
    """A field of variance 1 that is exact at any position: sinusoids between two frequencies."""
    random = np.random.default_rng(seed)
    frequency = 2 * np.pi * low * (high / low) ** random.random(count)
    direction, phase = 2 * np.pi * random.random((2, count))
    terms = np.float32([frequency * np.sin(direction), frequency * np.cos(direction), phase]).T
    y, x = np.float32(y), np.float32(x)
    return sum(np.cos(down * y + across * x + start) for down, across, start in terms) * np.sqrt(2 / count)


def blobs(y: NDArray, x: NDArray, seed: int, widths: tuple[float, ...] = (0.9, 2, 5)) -> NDArray:
    """Lattices of random Gaussian blobs, of variance 1. They are exact at any position and never repeat."""
    random = np.random.default_rng(seed)
    total = np.zeros(y.shape, np.float32)
    for width in widths:
        heights = random.standard_normal(1024 * 1024, np.float32)
        place = np.array([y, x]) / (1.25 * width) + 100
        first = np.floor(place).astype(int) - 2
        weights = [np.exp(-0.5 * (1.25 * np.float32(place - first - tap)) ** 2) for tap in range(6)]
        start = first[0] * 1024 + first[1]
        for down, across in np.ndindex(6, 6):
            total += weights[down][0] * weights[across][1] * heights[down * 1024 + across :].take(start)
    return total / np.sqrt(2 * len(widths))


def terrain(
    size: int,
    motion: Motion,
    seed: int,
    change: float = 0.3,
    noise: float = 0.05,
    widths: tuple[float, ...] = (0.9, 2, 5),
) -> Scene:
    """Ground of uneven contrast. Each image has texture of its own (`change`), and white noise."""
    y, x = np.indices((size, size), float)
    down, across = motion(y, x)
    random = np.random.default_rng(seed)
    images = []
    for index, place in enumerate([(y + down, x + across), (y, x)]):
        texture = blobs(*place, seed, widths) + change * blobs(*place, seed + 1000 + index, widths)
        contrast = np.exp(0.5 * waves(*place, seed + 2000, 0.005, 0.03, 20))
        images.append(np.float32(1000 + 40 * (contrast * texture + noise * random.standard_normal(y.shape))))
    return Scene(*images, motion)


def speckle(
    size: int,
    shift: tuple[float, float],
    coherence: float,
    seed: int,
    band: float = 0.8,
    carrier: tuple[float, float] = (0, 0),
    drift: float = 0,
) -> Scene:
    """Complex radar images. `drift` is that of the carrier, in cycles a pixel per row."""
    first, second = classic.speckle_pair((size, size), shift, coherence, band, carrier, seed=seed)
    rows = np.arange(size)[:, None]
    first = first * np.exp(1j * np.pi * drift * rows**2)
    second = second * np.exp(1j * np.pi * drift * (rows - shift[0]) ** 2)
    return Scene(np.complex64(first), np.complex64(second), uniform(*shift))


def ridges(
    size: int, shift: tuple[float, float], seed: int, unique: float, noise: float, period: float = 9
) -> Scene:
    """Oblique crevasses or dunes, with some texture that does not repeat."""
    y, x = np.indices((size, size), float)
    images = []
    for index, (down, across) in enumerate([(y + shift[0], x + shift[1]), (y, x)]):
        phase = 2 * np.pi * (0.8 * down + 0.6 * across) / period + 0.7 * waves(
            down, across, seed, 0.002, 0.008, 20
        )
        own = noise * blobs(y, x, seed + 2 + index, (1,))
        images.append(np.float32(np.cos(phase) + unique * blobs(down, across, seed + 1, (1,)) + own))
    return Scene(*images, uniform(*shift))


def particles(
    size: int, shift: tuple[float, float], seed: int, density: float = 0.012, pattern: float = 0
) -> Scene:
    """Bright particles on a black ground, in 8 bits, with a fixed `pattern` of up to so many counts."""
    random = np.random.default_rng(seed)
    ground = pattern * random.random((size, size))
    places = random.uniform(-10, size + 10, (2, int(density * size**2), 1))
    images = []
    for move in ((0, 0), shift):
        down, across = np.exp(-((np.arange(size) - places - np.reshape(move, (2, 1, 1))) ** 2) / 1.3)
        images.append(np.uint8(np.minimum(200 * down.T @ across + ground, 255)))
    return Scene(*images, uniform(*shift))


def with_cloud(scene: Scene, seed: int) -> Scene:
    """Bright cloud and its shadow over part of the secondary."""
    y, x = np.indices(scene.secondary.shape)
    cover = np.clip(1.2 * waves(y, x, seed, 0.002, 0.012, 40) - 0.3, 0, 1)
    level = np.median(scene.secondary)
    ground = scene.secondary * (1 - 0.5 * np.roll(cover, (-40, -25), (0, 1)))
    cloud = level * (2 + 0.04 * waves(y, x, seed + 1, 0.005, 0.1, 100))
    return replace(scene, secondary=np.float32(ground * (1 - cover) + cloud * cover))


def with_shadows(scene: Scene, seed: int, move: tuple[int, int] = (-9, 4)) -> Scene:
    """Sharp shadows that move otherwise than the ground, as when the sun is lower."""
    y, x = np.indices(scene.secondary.shape)
    shadows = [waves(y - down, x - across, seed, 0.003, 0.015, 40) > 0.6 for down, across in ((0, 0), move)]
    first, second = (np.float32(1 - 0.6 * ndimage.gaussian_filter(shadow * 1.0, 1)) for shadow in shadows)
    return replace(scene, reference=scene.reference * first, secondary=scene.secondary * second)


def with_fill(scene: Scene, first: NDArray, second: NDArray, value: float) -> Scene:
    """`value` wherever the two masks are true."""
    reference = np.where(first, value, scene.reference)
    return replace(scene, reference=reference, secondary=np.where(second, value, scene.secondary))
