"""The jobs on the GPU. PyTorch holds their arrays, and is a peer."""

import ctypes
import functools
import itertools
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from cpu_jobs import MOST_VOLUMES
from hardware import bus_bandwidth, finished, gpu_bandwidth, gpu_torch
from measure import (
    PLAIN_CIRCULAR,
    Note,
    Timing,
    centered_at_origin,
    iteration_seconds,
    load_peer,
    lopsided_psf,
    median_seconds,
    random_counts,
    relative_difference,
    shape_text,
)

import wavefold as wf

SWEEPS = {"float32": 21, "float16": 12}  # reads and writes of a float32 volume in one plain iteration
JOB_SHAPE, JOB_PSF_SIDE, JOB_ITERATIONS = (128, 1024, 1024), 41, 25


def rl_step() -> Iterator[Timing]:
    """One plain circular iteration with the data on the GPU, against cuFFT."""
    torch, peer, psf, iterations = gpu_torch(), load_peer("cufft"), lopsided_psf(31), 25
    precisions: tuple[Any, ...] = ("auto", "float32")
    for shape, precision in itertools.product(((512, 512, 512), (120, 360, 360)), precisions):
        image = torch.from_numpy(random_counts(shape)).cuda().float()
        plan = wf.Deconvolver(
            shape, psf, iterations=iterations, precision=precision, device="cuda", **PLAIN_CIRCULAR
        )
        plan(image)
        result, seconds = iteration_seconds(plan, image)

        placed = torch.from_numpy(centered_at_origin(psf, shape)).cuda()
        transfer = (torch.fft.rfftn(placed) / image.numel()).contiguous()
        expected, peer_seconds = torch.full_like(image, image.mean()), np.zeros(iterations)
        tensors = (image, transfer, expected, placed, transfer.clone())
        pointers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors]
        if peer.cufft_richardson_lucy(*shape, *pointers, iterations, peer_seconds.ctypes) != 0:
            raise RuntimeError("the cuFFT peer failed")
        median = statistics.median(seconds)
        yield Timing(
            f"{shape_text(shape)}, {plan.precision}",
            median,
            "cuFFT",
            statistics.median(peer_seconds),
            relative_difference(result.cpu().numpy(), expected.cpu().numpy()),
            SWEEPS[plan.precision] * image.nbytes / gpu_bandwidth(),
        )


def smooth_lengths(least: int) -> Iterator[int]:
    """Give the lengths from `least` on that have no prime factor above 7."""
    return (length for length in itertools.count(least) if (2**13 * 3**7 * 5**5 * 7**4) % length == 0)


def _best_torch_grid(least: list[int]) -> tuple[int, ...]:
    """Time PyTorch's transforms on the five shortest 7-smooth lengths of each axis."""
    torch = gpu_torch()
    depths, sides = (list(itertools.islice(smooth_lengths(length), 5)) for length in least[:2])

    def seconds(grid: tuple[int, ...]) -> float:
        volume = torch.rand(grid, device="cuda")
        return median_seconds(finished(lambda: torch.fft.irfftn(torch.fft.rfftn(volume), grid)), 3)

    return min(((depth, side, side) for depth in depths for side in sides), key=seconds)


def _damped(y: Any, weight: float, seams: list[int]) -> Any:
    """Divide by 1 - weight div(grad y / |grad y|). Nothing flows on from the seam of an axis."""
    torch, slopes = gpu_torch(), []
    for axis, seam in enumerate(seams):
        place = torch.arange(y.shape[axis], device=y.device).view(-1, *[1] * (y.ndim - 1 - axis))
        slopes.append((y.roll(-1, axis) - y) * (place != seam))
    scale = torch.rsqrt(sum(slope * slope for slope in slopes) + 1e-12)
    curvature: Any = sum(slope * scale - (slope * scale).roll(1, axis) for axis, slope in enumerate(slopes))
    return y / (1 - weight * curvature).clamp(min=0.1)


def torch_job(
    image: Any, psf: Any, grid: tuple[int, ...], fuse: Callable[[Any], Any], iterations: int, **options: Any
) -> Callable[[], Any]:
    """Make the same algorithm in PyTorch. Its spectra, gain and pinned result are made beforehand.

    A PSF with fewer axes makes the image a batch. The options are `total_variation` and `acceleration`.
    """
    torch, weight = gpu_torch(), options.get("total_variation", 0)
    inner, period = tuple(slice(size) for size in image.shape), grid[-psf.ndim :]
    seams = [size - taps // 2 - 1 for size, taps in zip(period, psf.shape, strict=True)]
    transfer = torch.fft.rfftn(
        torch.from_numpy(centered_at_origin(psf, period)).cuda(), norm="forward"
    ).contiguous()
    adjoint = transfer.conj().resolve_conj()

    def filtered(volume: Any, spectrum: Any) -> Any:
        return torch.fft.irfftn(torch.fft.rfftn(volume, period).mul_(spectrum), period, norm="forward")

    data = torch.zeros(grid, device="cuda")
    data[inner] = 1
    cover = filtered(data if psf.ndim == image.ndim else data[0], adjoint)
    gain = torch.where(cover > 0.01, 1 / cover, 0)
    momenta = torch.tensor([k / (k + 3) for k in range(iterations)], device="cuda")
    result = torch.empty(image.shape, pin_memory=True)

    @fuse
    def ratio(measured: Any, model: Any) -> Any:
        return torch.div(measured, model.clamp(min=1e-6))

    def ahead(x: Any, new: Any, momentum: Any) -> Any:
        return new, torch.lerp(new, x, -momentum).clamp_(min=1e-6)

    @fuse
    def update(x: Any, y: Any, correction: Any, momentum: Any) -> Any:
        start = _damped(y, weight, seams) if weight else y
        return ahead(x, (start * gain * correction).clamp_(min=1e-6), momentum)

    @fuse
    def biggs_andrews(x: Any, y: Any, correction: Any, last_change: Any) -> Any:
        new = (y * gain * correction).clamp_(min=1e-6)
        momentum = ((new - y) * last_change).sum() / (last_change * last_change).sum()
        return *ahead(x, new, momentum.nan_to_num(0).clamp(0, 1)), new - y

    def job() -> Any:
        data[inner] = torch.from_numpy(image).cuda()
        x = y = data[inner].mean(tuple(range(-psf.ndim, 0)), keepdim=True).expand(grid).contiguous()
        change = torch.zeros_like(x) if options.get("acceleration") == "biggs_andrews" else None
        for momentum in momenta:
            correction = filtered(ratio(data, filtered(y, transfer)), adjoint)
            if change is None:
                x, y = update(x, y.view(grid), correction, momentum.clone())
            else:
                x, y, change = biggs_andrews(x, y.view(grid), correction, change)
        return result.copy_(x[inner]).numpy()

    return job


def job_floor(image: Any, plan: wf.Deconvolver, precision: str, more_sweeps: int = 0) -> float:
    """Give the least time of the iterations and of the transfers."""
    # Per iteration the passes sweep the grid so many times, and the image's planes so many.
    of_grid, of_image = {"float32": (15, 8), "float16": (9, 4.5)}[precision]
    moved = (
        plan.iterations * 4 * ((of_grid + more_sweeps) * np.prod(plan.padded_shape) + of_image * image.size)
    )
    return float(moved / gpu_bandwidth() + (image.nbytes + 4 * image.size) / bus_bandwidth())


def rl_job() -> Iterator[Timing]:
    """25 iterations of the default method from a NumPy array to a new one. Ours includes making its plan."""
    torch, image, psf = gpu_torch(), random_counts(JOB_SHAPE), lopsided_psf(JOB_PSF_SIDE)
    grid = _best_torch_grid([size + JOB_PSF_SIDE - 1 for size in JOB_SHAPE])
    torch.cuda.empty_cache()

    job = functools.partial(wf.deconvolve, image, psf, iterations=JOB_ITERATIONS, device="cuda")
    plan = wf.Deconvolver(JOB_SHAPE, psf, iterations=JOB_ITERATIONS, device="cuda")
    plan(image)
    ways = (
        ("one call", plan.precision, job),
        ("reused plan", plan.precision, functools.partial(plan, image)),
        ("one call", "float32", functools.partial(job, precision="float32")),
    )
    ours = [(case, precision, median_seconds(way, 7), way()) for case, precision, way in ways]
    for name, fuse in (("PyTorch", lambda function: function), ("torch.compile", torch.compile)):
        peer = torch_job(image, psf, grid, fuse, JOB_ITERATIONS)
        peer_seconds, label = median_seconds(peer, 3), f"{name} on {'x'.join(map(str, grid))}"
        expected = peer()
        for case, precision, seconds, result in ours:
            difference, floor = relative_difference(result, expected), job_floor(image, plan, precision)
            yield Timing(f"{case}, {precision}", seconds, label, peer_seconds, difference, floor)


def rl_default() -> Iterator[Timing]:
    """`deconvolve` with no option on that volume, tiled with spots. The peer is told the count."""
    torch, psf = gpu_torch(), lopsided_psf(JOB_PSF_SIDE)
    random = np.random.default_rng(0)
    spots = wf.convolve(2e4 * (random.random((128, 256, 256)) < 2e-4) + 20, psf, boundary="circular")
    image = np.tile(np.asarray(random.poisson(np.maximum(spots, 0)), np.uint16), (1, 4, 4))
    grid = _best_torch_grid([size + JOB_PSF_SIDE - 1 for size in JOB_SHAPE])
    torch.cuda.empty_cache()
    job = functools.partial(wf.deconvolve, image, psf, device="cuda")
    plan = wf.Deconvolver(JOB_SHAPE, psf, device="cuda")
    plan(image)
    ways = {plan.precision: job, "float32": functools.partial(job, precision="float32")}
    ours = [(precision, median_seconds(way, 7), way()) for precision, way in ways.items()]
    for name, fuse in (("PyTorch", lambda function: function), ("torch.compile", torch.compile)):
        peer = torch_job(image, psf, grid, fuse, plan.iterations)
        peer_seconds, label = median_seconds(peer, 3), f"{name} on {shape_text(grid)}"
        expected = peer()
        for precision, seconds, result in ours:
            difference, floor = relative_difference(result, expected), job_floor(image, plan, precision)
            yield Timing(
                f"{plan.iterations} iterations, {precision}", seconds, label, peer_seconds, difference, floor
            )


def gpu_memory() -> Iterator[Note]:
    """The GPU memory that the default method takes in `rl-job`, sampled after every iteration."""
    torch, image, psf = gpu_torch(), random_counts(JOB_SHAPE), lopsided_psf(JOB_PSF_SIDE)
    wf.convolve(image[:1], psf[:1], device="cuda")  # it takes the place of what earlier jobs left
    before, free = torch.cuda.mem_get_info()[0], []
    plan = wf.Deconvolver(JOB_SHAPE, psf, iterations=JOB_ITERATIONS, device="cuda")
    plan(image, progress=lambda *_: free.append(torch.cuda.mem_get_info()[0]))
    volumes = (before - min(free)) / (4 * np.prod(plan.padded_shape))
    text = f"128x1024x1024, default method: peak GPU memory {volumes:.2f} padded float32 volumes"
    yield Note(text, volumes <= MOST_VOLUMES)


def gpu_blocks() -> Iterator[Note]:
    """`rl-job` on a GPU that has too little memory for it, and a convolution shared with the CPU."""
    gpu_torch()
    image, psf = random_counts(JOB_SHAPE), lopsided_psf(JOB_PSF_SIDE)
    job = functools.partial(wf.deconvolve, image, psf, iterations=JOB_ITERATIONS, device="cuda")
    small: dict[str, Any] = {"gpu_memory_limit": 2 * 10**9, "precision": "float32"}
    whole = job(precision="float32")
    for name, tiles in (("the exact iteration", "never"), ("tiles", "always")):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            start, result = time.perf_counter(), job(**{**small, "tiles": tiles})
        seconds, difference = time.perf_counter() - start, relative_difference(result, whole)
        text = f"`rl-job` in 2 GB as {name}: {seconds:.2f} s, {difference:.0e} from the whole"
        yield Note(text, difference < (1e-4 if tiles == "never" else 5e-3))

    out, times = np.empty(JOB_SHAPE, np.float32), []
    for devices in ("cuda", "cuda,cpu", "cpu"):
        plan = wf.Convolver(JOB_SHAPE, psf, device=devices, block=(200, 320, 320))
        times.append(
            f"{1e3 * median_seconds(functools.partial(plan, image, out=out), 5):.0f} ms on `{devices}`"
        )
    yield Note(f"a convolution of that size as {plan.blocks} blocks: {', '.join(times)}")
