"""Whole calls on the CPU, against SciPy and scikit-image."""

import functools
import importlib
from collections.abc import Iterator
from types import ModuleType

import numpy as np
from measure import (
    Note,
    Timing,
    UnavailableError,
    lopsided_psf,
    median_seconds,
    random_counts,
    relative_difference,
    shape_text,
)
from numpy.typing import NDArray

import wavefold as wf

SHAPE = (96, 256, 256)
PSF_SIDE = 25
PEER_ITERATIONS = 50  # scikit-image's default


def _peer(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UnavailableError(str(error)) from error


def cpu_convolve() -> Iterator[Timing]:
    """One convolution with zero edges, on one thread."""
    image, psf = random_counts(SHAPE).astype(np.float32), lopsided_psf(PSF_SIDE)
    ours = functools.partial(wf.convolve, image, psf, boundary="zero", device="cpu", threads=1)
    peer = functools.partial(_peer("scipy.signal").fftconvolve, image, psf, "same")
    difference = relative_difference(ours(), peer())
    case = f"{shape_text(SHAPE)}, 1 thread"
    yield Timing(case, median_seconds(ours, 5), "SciPy", median_seconds(peer, 5), difference)


def _balls() -> NDArray[np.float32]:
    """Make balls that keep away from the faces, beyond which scikit-image assumes darkness."""
    random, truth = np.random.default_rng(0), np.zeros(SHAPE, np.float32)
    for _ in range(300):
        radius = int(random.integers(1, 6))
        corner = random.integers(PSF_SIDE // 2, np.subtract(SHAPE, PSF_SIDE))
        ball = np.square(np.indices((2 * radius + 1,) * 3) - radius).sum(0) <= radius**2
        truth[tuple(slice(at, at + len(ball)) for at in corner)] += ball * random.uniform(2000, 10000)
    return truth


def cpu_rl_job() -> Iterator[Note]:
    """The time our defaults take to come as near to the truth as scikit-image's, on one thread."""
    richardson_lucy = _peer("skimage.restoration").richardson_lucy
    truth, psf = _balls(), lopsided_psf(PSF_SIDE)
    blurred = _peer("scipy.signal").fftconvolve(truth, psf, "same").clip(0)
    image = np.random.default_rng(1).poisson(blurred).astype(np.float32)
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
