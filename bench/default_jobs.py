"""What a deconvolution's default decisions give, and what they cost."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gpu_jobs import JOB_ITERATIONS, JOB_PSF_SIDE, JOB_SHAPE
from measure import (
    Note,
    UnavailableError,
    lopsided_psf,
    median_seconds,
    peer_module,
    random_counts,
    relative_difference,
)
from numpy.typing import NDArray

import wavefold as wf

SHAPE, MARGIN, PHOTONS = (32, 72, 72), 8, (10, 60, 500, 5000)
COUNTS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18, 21, 25, 30, 36, 43, 50, 60, 75, 100)
Volume = NDArray[Any]


def _smooth_noise(shape: tuple[int, ...], sigma: float, random: np.random.Generator) -> Volume:
    noise = peer_module("scipy.ndimage").gaussian_filter(random.normal(size=shape), (sigma / 2, sigma, sigma))
    return np.asarray(noise / noise.std())


def _puncta(shape: tuple[int, ...], random: np.random.Generator) -> Volume:
    return np.asarray((random.random(shape) < 4e-4) * random.lognormal(0, 0.5, shape) + 1e-4)


def _tubules(shape: tuple[int, ...], random: np.random.Generator) -> Volume:
    """Give the curves on which two smooth fields vanish."""
    return (
        np.asarray(np.hypot(_smooth_noise(shape, 9, random), _smooth_noise(shape, 9, random)) < 0.12) + 0.003
    )


def _membranes(shape: tuple[int, ...], random: np.random.Generator) -> Volume:
    field = _smooth_noise(shape, 10, random)
    return np.asarray((abs(field - 0.5) < 0.08) + 0.1 * (field > 0.5))


def _chromatin(shape: tuple[int, ...], random: np.random.Generator) -> Volume:
    return np.asarray(
        (_smooth_noise(shape, 12, random) > 0.4) * np.exp(0.4 * _smooth_noise(shape, 2.5, random))
    )


SPECIMENS: dict[str, Callable[[tuple[int, ...], np.random.Generator], Volume]] = {
    "puncta": _puncta,
    "tubules": _tubules,
    "membranes": _membranes,
    "chromatin": _chromatin,
}


def _psfs() -> list[Volume]:
    water: dict[str, Any] = {"na": 1.2, "immersion_index": 1.33, "wavelength": 0.6}
    return [
        wf.psf.gibson_lanni((21, 25, 25), voxel_size=(0.25, 0.1, 0.1), **water),
        wf.psf.confocal((15, 15, 15), voxel_size=(0.18, 0.07, 0.07), **water),
        wf.psf.light_sheet((15, 15, 15), voxel_size=(0.25, 0.11, 0.11), sheet_thickness=2, **water),
    ]


def _scene(kind: str, psf: Volume, photons: int, seed: int) -> tuple[Volume, Volume]:
    """Give the truth and its image, whose peak has so many photons. The specimen crosses the faces."""
    random, inside = np.random.default_rng([seed, 15]), (slice(MARGIN, -MARGIN),) * 3
    specimen = SPECIMENS[kind](tuple(size + 2 * MARGIN for size in SHAPE), random)
    truth = wf.convolve(specimen, wf.psf.gaussian(sigma=(0.6, 0.9, 0.9)), device="cpu")
    blurred = np.maximum(wf.convolve(truth, psf, device="cpu")[inside], 0)
    scale = photons / blurred.max()
    return scale * truth[inside], random.poisson(scale * blurred).astype(np.float32)


def count_quality() -> Iterator[Note]:
    """The error of the default count over that of the best, on 48 scenes."""
    psfs, seeds, everything = _psfs(), itertools.count(), []
    for photons in PHOTONS:
        rows = []
        for kind, psf in itertools.product(SPECIMENS, psfs):
            truth, image = _scene(kind, psf, photons, next(seeds))
            errors = {
                count: relative_difference(wf.deconvolve(image, psf, iterations=count), truth)
                for count in COUNTS
            }
            own, best = relative_difference(wf.deconvolve(image, psf), truth), min(errors.values())
            given = relative_difference(image, truth)
            rows.append(
                (
                    wf.choose_iterations(image, psf),
                    own / min(best, own),
                    own / given,
                    errors[25] / best,
                    errors[25] > given,
                )
            )
        counts, ratios, shares, fixed, harmed = np.transpose(rows)
        everything += list(ratios)
        yield Note(
            f"{photons} photons: {counts.min():.0f} to {counts.max():.0f} iterations; {ratios.mean():.2f} "
            f"times the best error, at worst {ratios.max():.2f}; at worst {shares.max():.2f} of the input's. "
            f"25 iterations give {fixed.mean():.2f} times the best, and are worse than the input in "
            f"{harmed.sum():.0f} of {len(rows)}",
            shares.max() < 1,
        )
    yield Note(
        f"all {len(everything)} scenes: {np.mean(everything):.2f} times the best error",
        bool(np.mean(everything) <= 1.18),
    )


def _decisions(device: str, repeats: int) -> Iterator[Note]:
    """Time `choose_iterations`, which makes every decision, against the plain job."""
    psf = lopsided_psf(JOB_PSF_SIDE)
    noise = random_counts(JOB_SHAPE)
    plain: dict[str, Any] = {"iterations": JOB_ITERATIONS, "defects": "none", "prepare_psf": False}
    job = median_seconds(lambda: wf.deconvolve(noise, psf, device=device, **plain), repeats)
    specimen = _scene("puncta", psf, 3000, 0)[1][:, :64, :64].astype(np.uint16) + np.uint16(100)
    flawed = np.tile(specimen, (4, 16, 16))
    flawed[:, ::97, ::101] += 2000
    filled = np.where(np.arange(1024) > 2 * np.arange(128)[:, None, None], flawed, np.uint16(0))
    for name, image in {
        "noise": noise,
        "a specimen with hot pixels": flawed,
        "the same with zero fill": filled,
    }.items():
        seconds = median_seconds(lambda image=image: wf.choose_iterations(image, psf, device=device), 3)  # type: ignore[misc]
        yield Note(
            f"{name}: {1e3 * seconds:.0f} ms, {100 * seconds / job:.1f} % of the job's {1e3 * job:.0f} ms",
            seconds < job / 4 or image is not noise,  # the limit is that of `rl-job` itself
        )


def decisions() -> Iterator[Note]:
    """On a GPU, for the volume of `rl-job`."""
    if reason := wf.cuda_unavailable_reason():
        raise UnavailableError(reason)
    return _decisions("cuda", 5)


def cpu_decisions() -> Iterator[Note]:
    """The same on the CPU."""
    return _decisions("cpu", 1)
