"""Multi-view deconvolution on the GPU."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hardware import finished, gpu_bandwidth, gpu_torch
from measure import (
    Timing,
    centered_at_origin,
    lopsided_psf,
    median_seconds,
    random_counts,
    relative_difference,
)

import wavefold as wf

SHAPE, PSF_SIDE, VIEWS, ITERATIONS, TIKHONOV = (256, 512, 512), 25, 4, 6, 0.006
SWEEPS = 23  # reads and writes of a whole volume for one view


def _torch_iteration(
    views: Any, weights: Any, psfs: list[Any], grid: tuple[int, ...], fuse: Callable[[Any], Any]
) -> Callable[[Any], Any]:
    """Make the same iteration in PyTorch, with its spectra and normalised weights made beforehand."""
    torch, reach = gpu_torch(), PSF_SIDE // 2
    inner = tuple(slice(reach, reach + size) for size in SHAPE)
    padding = [
        side
        for size, padded in zip(SHAPE[::-1], grid[::-1], strict=True)
        for side in (reach, padded - size - reach)
    ]
    transfers = [
        torch.fft.rfftn(torch.from_numpy(centered_at_origin(psf, grid)).cuda(), norm="forward")
        for psf in psfs
    ]
    adjoints = [transfer.conj().resolve_conj() for transfer in transfers]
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


def multiview() -> Iterator[Timing]:
    """One iteration over 4 weighted views with the data on the GPU. The mode does not change its cost."""
    torch = gpu_torch()
    first = torch.from_numpy(random_counts(SHAPE)).cuda().float()
    views = torch.stack([first.roll(view, 0) for view in range(VIEWS)])
    weights, start = views / 4000, torch.full_like(first, 2000)
    psfs = [np.rot90(lopsided_psf(PSF_SIDE), view, (0, 2)) for view in range(VIEWS)]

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
    floor = VIEWS * SWEEPS * first.nbytes / gpu_bandwidth()

    def seconds_of(iteration: Callable[[Any], Any]) -> float:
        return median_seconds(finished(lambda: iteration(start)), 3)

    grids = [(depth, side, side) for depth, side in itertools.product((280, 288, 320), (540, 560, 576))]
    grid = min(
        grids, key=lambda grid: seconds_of(_torch_iteration(views, weights, psfs, grid, lambda step: step))
    )
    for name, fuse in (("PyTorch", lambda step: step), ("torch.compile", torch.compile)):
        iteration, expected = _torch_iteration(views, weights, psfs, grid, fuse), start
        for _ in range(ITERATIONS):
            expected = iteration(expected)
        difference = relative_difference(result.cpu().numpy(), expected.cpu().numpy())
        peer = f"{name} on {'x'.join(map(str, grid))}"
        yield Timing(
            f"4 views of {'x'.join(map(str, SHAPE))}", seconds, peer, seconds_of(iteration), difference, floor
        )
