"""Multi-view deconvolution on the GPU."""

import functools
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gpu_jobs import smooth_lengths
from hardware import TORCH_PEERS, finished, gpu_bandwidth, gpu_torch
from measure import (
    Timing,
    centered_at_origin,
    lopsided_psf,
    median_seconds,
    random_counts,
    relative_difference,
    shape_text,
)

import wavefold as wf

SHAPE, PSF_SIDE, VIEWS, ITERATIONS, TIKHONOV = (256, 512, 512), 25, 4, 6, 0.006
SWEEPS = {"float32": 23, "float16": 15}  # reads and writes of a float32 volume for one view
GRIDS = [(depth, side, side) for depth, side in itertools.product((280, 288, 320), (540, 560, 576))]
DEFAULT_ITERATIONS, START_SIGMA, START_REACH = 10, 5.0, 15


def _spectrum(kernel: Any, grid: tuple[int, ...]) -> Any:
    torch = gpu_torch()
    return torch.fft.rfftn(torch.from_numpy(centered_at_origin(kernel, grid)).cuda(), norm="forward")


def _torch_iteration(
    views: Any,
    weights: Any,
    psfs: list[Any],
    grid: tuple[int, ...],
    fuse: Callable[[Any], Any],
    projectors: list[Any] | None = None,
) -> Callable[[Any], Any]:
    """Make the same iteration in PyTorch, with its spectra and normalised weights made beforehand."""
    torch, reach = gpu_torch(), PSF_SIDE // 2
    inner = tuple(slice(reach, reach + size) for size in SHAPE)
    padding = [
        side
        for size, padded in zip(SHAPE[::-1], grid[::-1], strict=True)
        for side in (reach, padded - size - reach)
    ]
    transfers = [_spectrum(psf, grid) for psf in psfs]
    adjoints = [_spectrum(kernel, grid) for kernel in projectors or map(np.flip, psfs)]
    shares, stiffness = weights / weights.sum(0).clamp(min=1), 2 * TIKHONOV / views.amax((1, 2, 3))

    def filtered(volume: Any, spectrum: Any) -> Any:
        return torch.fft.irfftn(torch.fft.rfftn(volume).mul_(spectrum), grid, norm="forward")

    @fuse
    def mirrored(x: Any) -> Any:
        return torch.nn.functional.pad(x[None], padding, mode="reflect")[0]

    @fuse
    def ratio(view: Any, blurred: Any) -> Any:
        return torch.nn.functional.pad(torch.where(view > 0, view / blurred[inner], 1), padding, value=1)

    @fuse
    def update(x: Any, correction: Any, share: Any, k: Any) -> Any:
        u = (x * correction[inner]).clamp_(min=0)
        return torch.lerp(x, (2 * u / (1 + torch.sqrt(1 + k * u))).clamp_(min=1e-4), share)

    def iteration(x: Any) -> Any:
        for v in range(VIEWS):
            correction = filtered(ratio(views[v], filtered(mirrored(x), transfers[v])), adjoints[v])
            x = update(x, correction, shares[v], stiffness[v].clone())
        return x

    return iteration


def _views_and_psfs() -> tuple[Any, list[Any]]:
    torch = gpu_torch()
    first = torch.from_numpy(random_counts(SHAPE)).cuda().float()
    views = torch.stack([first.roll(view, 0) for view in range(VIEWS)])
    return views, [np.rot90(lopsided_psf(PSF_SIDE), view, (0, 2)) for view in range(VIEWS)]


def _quickest_grid(views: Any, weights: Any, psfs: list[Any]) -> tuple[int, ...]:
    def seconds(grid: tuple[int, ...]) -> float:
        iteration = _torch_iteration(views, weights, psfs, grid, lambda step: step)
        return median_seconds(finished(lambda: iteration(views[0])), 3)

    return min(GRIDS, key=seconds)


def multiview() -> Iterator[Timing]:
    """One iteration over 4 weighted views with the data on the GPU. The mode does not change its cost."""
    torch, (views, psfs) = gpu_torch(), _views_and_psfs()
    weights, start = views / 4000, torch.full_like(views[0], 2000)

    stamps: list[float] = []
    options: dict[str, Any] = {
        "weights": weights,
        "mode": "independent",
        "start": start,
        "iterations": ITERATIONS,
    }
    result = wf.deconvolve_multiview(
        views, psfs, progress=lambda *_: stamps.append(time.perf_counter()), **options
    )
    seconds = float(statistics.median(np.diff(stamps[VIEWS + 1 :: VIEWS])))  # the first makes the spectra
    floor = VIEWS * SWEEPS["float32"] * start.nbytes / gpu_bandwidth()

    def seconds_of(iteration: Callable[[Any], Any]) -> float:
        return median_seconds(finished(lambda: iteration(start)), 3)

    grid = _quickest_grid(views, weights, psfs)
    for name, fuse in (("PyTorch", lambda step: step), ("torch.compile", torch.compile)):
        iteration, expected = _torch_iteration(views, weights, psfs, grid, fuse), start
        for _ in range(ITERATIONS):
            expected = iteration(expected)
        difference = relative_difference(result.cpu().numpy(), expected.cpu().numpy())
        peer = f"{name} on {'x'.join(map(str, grid))}"
        yield Timing(
            f"4 views of {'x'.join(map(str, SHAPE))}", seconds, peer, seconds_of(iteration), difference, floor
        )


def _default_projectors(psfs: list[Any]) -> list[Any]:
    """Give the back projectors of the mode "optimization_1"."""
    projectors = []
    for view, psf in enumerate(psfs):
        others = psfs[:view] + psfs[view + 1 :]
        factors = [wf.convolve(np.flip(psf), other, boundary="zero", device="cpu") for other in others]
        kernel = np.flip(psf) * np.prod(factors, 0, dtype=float)
        projectors.append(kernel / kernel.sum())
    return projectors


def multiview_default() -> Iterator[Timing]:
    """The whole call with no option, on the GPU. The peer's spectra and weights are made beforehand."""
    torch, (views, psfs) = gpu_torch(), _views_and_psfs()
    weights, projectors = torch.ones_like(views), _default_projectors(psfs)
    exact = functools.partial(wf.deconvolve_multiview, views, psfs, precision="float32")
    default = functools.partial(wf.deconvolve_multiview, views, psfs)
    ways = {"float32" if (default() == exact()).all() else "float16": default} | {"float32": exact}
    ours = {used: (median_seconds(finished(way), 5), way().cpu().numpy()) for used, way in ways.items()}

    wide = tuple(next(smooth_lengths(size + 2 * START_REACH)) for size in SHAPE)
    blur = _spectrum(wf.psf.gaussian((2 * START_REACH + 1,) * 3, sigma=(START_SIGMA,) * 3), wide)
    inner = tuple(slice(START_REACH, START_REACH + size) for size in SHAPE)

    def job(iteration: Callable[[Any], Any]) -> Any:
        fused = torch.nn.functional.pad(views.mean(0)[None], (START_REACH,) * 6, mode="reflect")[0]
        x = torch.fft.irfftn(torch.fft.rfftn(fused, wide).mul_(blur), wide, norm="forward")[
            inner
        ].contiguous()
        for _ in range(DEFAULT_ITERATIONS):
            x = iteration(x)
        return x

    case, grid = f"{VIEWS} views of {shape_text(SHAPE)}", _quickest_grid(views, weights, psfs)
    for name, fuse in TORCH_PEERS.items():
        peer = functools.partial(job, _torch_iteration(views, weights, psfs, grid, fuse, projectors))
        theirs, label = median_seconds(finished(peer), 3), f"{name} on {shape_text(grid)}"
        for used, (seconds, result) in ours.items():
            difference = relative_difference(result, peer().cpu().numpy())
            floor = DEFAULT_ITERATIONS * VIEWS * SWEEPS[used] * views[0].nbytes / gpu_bandwidth()
            yield Timing(f"{case}, {used}", seconds, label, theirs, difference, floor)
