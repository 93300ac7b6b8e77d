"""The GPU's jobs on shapes that people have, to find any that is slow."""

import math
import statistics
from collections.abc import Iterable, Iterator
from typing import Any

from compare_jobs import fsc_timings, match_timing
from gpu_jobs import JOB_ITERATIONS, smooth_lengths, torch_job
from hardware import gpu_torch
from holography_jobs import focus_timings
from measure import Note, Timing, lopsided_psf, median_seconds, random_counts, relative_difference, shape_text
from offsets_jobs import AMPCOR, speckle_pair

import wavefold as wf

STACKS = [
    (2048, 2048),
    (37, 1001, 1333),
    (16, 2048, 2048),
    (61, 512, 512),
    (200, 768, 768),
    (101, 600, 1200),
    (301, 401, 503),
]
BOXES = [128, 200, 280, 360, 420, 512]
TOMOGRAMS = [((150, 464, 480), 32), ((300, 928, 960), 64), ((200, 720, 512), 40), ((125, 341, 511), 33)]
FRAMES = [(1024, 1224), (1080, 1920), (2048, 2448), (3000, 4096), (1200, 1600), (1021, 1279)]
WINDOWS = [16, 32, 48, 64, 96, 128, 256]


def _deconvolution(shape: tuple[int, ...]) -> Timing:
    """As `rl-job`, with a smaller PSF and the peer on the shortest smooth grid."""
    image, psf = random_counts(shape), lopsided_psf(15)
    psf = psf if len(shape) == 3 else psf.sum(0)
    peer = torch_job(
        image,
        psf,
        tuple(next(smooth_lengths(size + 14)) for size in shape),
        lambda step: step,
        JOB_ITERATIONS,
    )

    def ours() -> Any:
        return wf.deconvolve(image, psf, iterations=JOB_ITERATIONS, prepare_psf=False, device="cuda")

    difference = relative_difference(ours(), peer())
    return Timing(shape_text(shape), median_seconds(ours, 3), "PyTorch", median_seconds(peer, 2), difference)


def _spread(job: str, costs: dict[str, float]) -> Note:
    worst = max(costs, key=costs.__getitem__)
    factor = costs[worst] / statistics.median(costs.values())
    return Note(f"{job}: {worst} is the slowest for its size, at {factor:.1f}x the median")


def shapes() -> Iterator[Timing | Note]:
    """Thirty shapes. Offsets have no peer here, and their size is that of the search area."""
    sweeps: dict[str, Iterable[tuple[int, Timing]]] = {
        "rl-job": ((math.prod(shape), _deconvolution(shape)) for shape in STACKS),
        "fsc": ((side**3, next(fsc_timings(side))) for side in BOXES),
        "match": (
            (math.prod(shape), match_timing(shape, side, min(1500, 4 * 10**10 // math.prod(shape))))
            for shape, side in TOMOGRAMS
        ),
    }
    frames = [[(math.prod(shape), timing) for timing in focus_timings(shape)] for shape in FRAMES]
    sweeps |= zip(("focus", "focus with a threshold", "autofocus"), zip(*frames, strict=True), strict=True)
    for job, sweep in sweeps.items():
        costs = {}
        for size, timing in sweep:
            costs[timing.case] = timing.seconds / size
            timing.case = f"{job}, {timing.case}"
            yield timing
            gpu_torch().cuda.empty_cache()
        yield _spread(job, costs)

    pair, costs = speckle_pair(4096), {}
    for window in WINDOWS:
        search = max(8, window // 4)

        def dense(window: int = window, search: int = search) -> wf.offsets.Field:
            return wf.offsets.dense(
                pair[0], pair[1], window=window, search=search, skip=window // 2, **AMPCOR, device="cuda"
            )

        rate = dense().snr.size / median_seconds(dense, 2)
        costs[f"a window of {window}"] = 1 / rate / (window + 2 * search) ** 2
        yield Note(f"offsets, a window of {window} and a search of {search}: {rate:,.0f} windows/s")
    yield _spread("offsets", costs)
