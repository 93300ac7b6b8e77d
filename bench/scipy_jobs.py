"""Whole calls on the CPU, against SciPy, scikit-image and FFTW."""

import functools
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np
from compare_jobs import half_maps
from measure import (
    Note,
    Timing,
    centered_at_origin,
    load_peer,
    lopsided_psf,
    median_seconds,
    peer_module,
    random_counts,
    relative_difference,
    shape_text,
)
from numpy.typing import NDArray

import wavefold as wf

SHAPE = (96, 256, 256)
PSF_SIDE = 25
PEER_ITERATIONS = 50  # scikit-image's default
GRIDS = [
    (120, 280, 280),
    (120, 288, 288),
    (128, 288, 288),
]  # quick lengths that hold SHAPE and the PSF's reach


def cpu_convolve() -> Iterator[Timing]:
    """One convolution with zero edges, on one thread."""
    image, psf = random_counts(SHAPE).astype(np.float32), lopsided_psf(PSF_SIDE)
    ours = functools.partial(wf.convolve, image, psf, boundary="zero", device="cpu", threads=1)
    peer = functools.partial(peer_module("scipy.signal").fftconvolve, image, psf, "same")
    difference = relative_difference(ours(), peer())
    case = f"{shape_text(SHAPE)}, 1 thread"
    yield Timing(case, median_seconds(ours, 5), "SciPy", median_seconds(peer, 5), difference)


def cpu_convolve_default() -> Iterator[Timing]:
    """The same with mirrored edges. SciPy's transforms need less padding than its fftconvolve takes."""
    image, psf, fft = (
        random_counts(SHAPE).astype(np.float32),
        lopsided_psf(PSF_SIDE),
        peer_module("scipy.fft"),
    )
    ours = functools.partial(wf.convolve, image, psf, device="cpu", threads=1)

    def peer(grid: tuple[int, ...]) -> Any:
        spectrum = fft.rfftn(np.pad(image, PSF_SIDE // 2, "reflect"), grid)
        transfer = fft.rfft(psf, grid[2])
        for axis in (1, 0):  # one axis at a time skips the lines of zeros
            transfer = fft.fft(transfer, grid[axis], axis)
        spectrum *= transfer
        inner = tuple(slice(PSF_SIDE - 1, PSF_SIDE - 1 + size) for size in SHAPE)
        return fft.irfftn(spectrum, grid, overwrite_x=True)[inner]

    theirs, grid = min((median_seconds(functools.partial(peer, grid), 5), grid) for grid in GRIDS)
    case, difference = f"{shape_text(SHAPE)}, 1 thread", relative_difference(ours(), peer(grid))
    yield Timing(case, median_seconds(ours, 5), f"SciPy on {shape_text(grid)}", theirs, difference)


def cpu_fsc_default() -> Iterator[Timing]:
    """Two maps in memory, on one thread. The peer's shell numbers are made beforehand."""
    (a, b), fft = half_maps(256), peer_module("scipy.fft")
    count, along = len(a) // 2 + 1, np.fft.fftfreq(len(a), 1 / len(a))
    shells = (np.sqrt(along[:, None, None] ** 2 + along[:, None] ** 2 + along[:count] ** 2) + 0.5).astype(int)
    # Sorted by shell, each shell's sums are dot products. The two planes that count once are scaled down.
    bins = np.argsort(shells, axis=None, kind="stable")[: (shells < count).sum()]
    ends = 2 * np.cumsum(np.bincount(shells.ravel())[: count - 1])

    def by_shell(volume: Any) -> list[Any]:
        spectrum = fft.rfftn(volume)
        spectrum[..., [0, -1]] *= 0.5**0.5
        return np.split(spectrum.take(bins).view(np.float32), ends)

    def peer() -> Any:
        return np.array(
            [p @ q / np.sqrt(p @ p) / np.sqrt(q @ q) for p, q in zip(by_shell(a), by_shell(b), strict=True)]
        )

    ours = functools.partial(wf.compare.fsc, a, b, device="cpu", threads=1)
    case, difference = (
        f"{shape_text(a.shape)}, 1 thread",
        relative_difference(ours().correlation.astype(np.float32), peer()),
    )
    yield Timing(case, median_seconds(ours, 9), "SciPy", median_seconds(peer, 5), difference)


def _balls() -> NDArray[np.float32]:
    """Make balls that keep away from the faces, beyond which scikit-image assumes darkness."""
    random, truth = np.random.default_rng(0), np.zeros(SHAPE, np.float32)
    for _ in range(300):
        radius = int(random.integers(1, 6))
        corner = random.integers(PSF_SIDE // 2, np.subtract(SHAPE, PSF_SIDE))
        ball = np.square(np.indices((2 * radius + 1,) * 3) - radius).sum(0) <= radius**2
        truth[tuple(slice(at, at + len(ball)) for at in corner)] += ball * random.uniform(2000, 10000)
    return truth


def _scene() -> tuple[NDArray[np.float32], ...]:
    """Give the truth, the PSF, and the blurred image with Poisson noise."""
    truth, psf = _balls(), lopsided_psf(PSF_SIDE)
    blurred = peer_module("scipy.signal").fftconvolve(truth, psf, "same").clip(0)
    return truth, psf, np.random.default_rng(1).poisson(blurred).astype(np.float32)


def cpu_rl_job() -> Iterator[Note]:
    """The time to come as near to the truth as scikit-image, on one thread. The truth says when to stop."""
    richardson_lucy = peer_module("skimage.restoration").richardson_lucy
    truth, psf, image = _scene()
    peer = functools.partial(richardson_lucy, image, psf, PEER_ITERATIONS, clip=False)
    goal, peer_seconds = relative_difference(peer(), truth), median_seconds(peer, 1)
    for iterations in range(1, PEER_ITERATIONS + 1):
        ours = functools.partial(wf.deconvolve, image, psf, iterations=iterations, device="cpu", threads=1)
        if (error := relative_difference(ours(), truth)) <= goal:
            break
    seconds = median_seconds(ours, 3)
    yield Note(
        f"an error of {error:.3f} in {iterations} iterations and {seconds:.2f} s; scikit-image {goal:.3f} in "
        f"{PEER_ITERATIONS} and {peer_seconds:.1f} s: {peer_seconds / seconds:.1f}x",
        error <= goal,
    )


def _fftw_iteration_seconds(grid: tuple[int, ...], psf: NDArray[np.float32]) -> float:
    image, seconds = random_counts(grid).astype(np.float32), np.zeros(10)
    arrays = (image, centered_at_origin(psf, grid), np.full_like(image, image.mean(dtype=float)))
    load_peer("fftw").fftw_richardson_lucy(
        *grid, *(one.ctypes for one in arrays), 1, len(seconds), seconds.ctypes
    )
    return float(statistics.median(seconds[1:]))


def cpu_rl_default() -> Iterator[Timing | Note]:
    """The whole call with no option but one thread, against as many plain iterations of each peer."""
    richardson_lucy = peer_module("skimage.restoration").richardson_lucy
    truth, psf, image = _scene()
    ours = functools.partial(wf.deconvolve, image, psf, device="cpu", threads=1)
    count = wf.choose_iterations(image, psf, device="cpu")
    peer = functools.partial(richardson_lucy, image, psf, count, clip=False)
    case, seconds = f"{shape_text(SHAPE)}, 1 thread", median_seconds(ours, 3)
    error, peer_error = relative_difference(ours(), truth), relative_difference(peer(), truth)
    yield Timing(case, seconds, "scikit-image", median_seconds(peer, 1))
    yield Note(
        f"the chosen {count} iterations leave an error of {error:.3f}, scikit-image {peer_error:.3f}",
        error <= peer_error,
    )
    each, grid = min((_fftw_iteration_seconds(grid, psf), grid) for grid in GRIDS)
    yield Timing(case, seconds, f"FFTW MEASURE on {shape_text(grid)}", count * each)
