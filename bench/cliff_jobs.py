"""Jobs beside the usual ones, where a slow path would show."""

import dataclasses
import functools
import itertools
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from file_jobs import run_command
from gpu_jobs import JOB_ITERATIONS, JOB_PSF_SIDE, JOB_SHAPE, job_floor, smooth_lengths, torch_job
from hardware import bus_bandwidth, compiled, gpu_torch
from measure import (
    BUILD,
    Timing,
    lopsided_psf,
    median_seconds,
    random_counts,
    relative_difference,
    shape_text,
)
from offsets_jobs import offsets_refined

import wavefold as wf


def _planned(image: Any, psf: Any, **options: Any) -> wf.Deconvolver:
    """Give a plan that has run, and so knows its precision."""
    plan = wf.Deconvolver(image.shape, psf, iterations=JOB_ITERATIONS, **options)
    plan(image)
    return plan


def _write_seconds(path: Path, piece: Any, count: int) -> float:
    start = time.perf_counter()
    with path.open("wb", buffering=0) as file:
        for _ in range(count):
            file.write(piece)
    seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def _series(image: Any, count: int, psf: Any, dtype: str, precision: str = "auto") -> tuple[Timing, Any]:
    """Time the command on repeats of an image, and give its last result. The floor is a plain write."""
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder, axes = Path(name), "T" + "ZYX"[-image.ndim :]
        wf.io.write(folder / "in.tif", np.broadcast_to(image, (count, *image.shape)), axes=axes)
        np.save(folder / "psf.npy", psf)
        line = f"deconvolve in.tif --psf=psf.npy --iterations={JOB_ITERATIONS} -oout.tif"
        seconds = []
        for _ in range(2):
            seconds.append(
                run_command(folder, *line.split(), f"--dtype={dtype}", f"--precision={precision}")[0]
            )
            last = np.array(wf.io.open(folder / "out.tif")[-1])
            (folder / "out.tif").unlink()  # replacing it would count the old file's removal
        floor = min(_write_seconds(folder / "plain", last, count) for _ in range(2))
    return Timing(dtype, min(seconds), floor=floor), last


def movie() -> Iterator[Timing]:
    """The command on a movie of planes, for each plane. The peer takes batches, and has no files."""
    has_gpu, batch = not wf.cuda_unavailable_reason(), 250
    image, psf, planes = (
        random_counts((512, 512)),
        wf.psf.gaussian(sigma=(1.5, 1.5)),
        2000 if has_gpu else 200,
    )
    whole, last = _series(image, planes, psf, "float32")
    timing = Timing("one plane of 512x512", whole.seconds / planes, floor=whole.floor / planes)
    if has_gpu:
        lengths = smooth_lengths(len(image) + len(psf) - 1)
        grids = [(batch, side, side) for side in itertools.islice(lengths, 4) if side % 2 == 0]
        peers = {
            grid: torch_job(np.tile(image, (batch, 1, 1)), psf, grid, compiled, JOB_ITERATIONS)
            for grid in grids
        }
        seconds, grid = min((median_seconds(peer, 3), grid) for grid, peer in peers.items())
        timing.peer, timing.peer_seconds = f"torch.compile on {shape_text(grid[1:])}", seconds / batch
        timing.difference = relative_difference(last, peers[grid]()[-1])
    yield timing


def series() -> Iterator[Timing]:
    """The command on ten volumes of `rl-job`, with both types of output. The peer has no files."""
    gpu_torch()
    image, psf, count = random_counts(JOB_SHAPE), lopsided_psf(JOB_PSF_SIDE), 10
    plan = _planned(image, psf)
    peer = torch_job(image, psf, plan.padded_shape, compiled, JOB_ITERATIONS)
    seconds, label = count * median_seconds(peer, 3), f"torch.compile on {shape_text(plan.padded_shape)}"
    for precision, dtype in itertools.product(("auto", "float32"), ("float32", "uint16")):
        timing, last = _series(image, count, psf, dtype, precision)
        used = plan.precision if precision == "auto" else precision
        difference = relative_difference(last, peer()) if dtype == "float32" else None
        floor = max(timing.floor, count * job_floor(image, plan, used))
        yield Timing(f"to {dtype} files, {used}", timing.seconds, label, seconds, difference, floor)


def rl_options() -> Iterator[Timing]:
    """`rl-job` with the options that add sweeps, and a volume beyond a small card."""
    torch = gpu_torch()
    run = functools.partial(wf.deconvolve, iterations=JOB_ITERATIONS)
    image, psf = random_counts(JOB_SHAPE), lopsided_psf(JOB_PSF_SIDE)
    cases: dict[str, dict[str, Any]] = {
        "total variation": {"total_variation": 0.002},
        "Biggs-Andrews": {"acceleration": "biggs_andrews"},
    }
    for case, options in cases.items():
        job = functools.partial(run, image, psf, **options)
        seconds, plan = median_seconds(job, 7), _planned(image, psf, **options)
        peer = torch_job(image, psf, plan.padded_shape, compiled, JOB_ITERATIONS, **options)
        yield Timing(
            f"{case}, {plan.precision}",
            seconds,
            f"torch.compile on {shape_text(plan.padded_shape)}",
            median_seconds(peer, 3),
            relative_difference(job(), peer()),
            job_floor(image, plan, plan.precision, more_sweeps=3),
        )
        del plan, peer
        torch.cuda.empty_cache()

    image, psf = random_counts((64, 2048, 2048)), lopsided_psf(135)[41:94]
    job = functools.partial(run, image, psf, gpu_memory_limit=8 * 10**9)
    plan = _planned(image, psf, gpu_memory_limit=8 * 10**9)
    ways = {plan.precision: job, "float32": functools.partial(job, precision="float32")}
    ours = [(precision, median_seconds(way, 1), way()) for precision, way in ways.items()]
    peer = torch_job(image, psf / psf.sum(), plan.padded_shape, compiled, JOB_ITERATIONS)
    peer_seconds, expected = median_seconds(peer, 1), peer()
    for precision, seconds, result in ours:
        # The data crosses the bus in each iteration, and in float32 one estimate too.
        far = image.size + (np.prod(plan.padded_shape) if precision == "float32" else 0)
        yield Timing(
            f"{shape_text(image.shape)} in 8 GB, {precision}",
            seconds,
            "torch.compile with no limit",
            peer_seconds,
            relative_difference(result, expected),
            job_floor(image, plan, precision) + JOB_ITERATIONS * 4 * far / bus_bandwidth(),
        )


def _shared_memory_jobs() -> Iterator[Timing]:
    timing = next(iter(offsets_refined()))
    assert isinstance(timing, Timing)
    yield dataclasses.replace(timing, case="`offsets-refined`")
    image, psf = random_counts(JOB_SHAPE), lopsided_psf(JOB_PSF_SIDE)
    job = functools.partial(wf.deconvolve, image, psf, iterations=JOB_ITERATIONS, device="cuda")
    seconds, plan = median_seconds(job, 5), _planned(image, psf)
    yield Timing("`rl-job`", seconds, floor=job_floor(image, plan, plan.precision))


def small_cards() -> Iterator[Timing]:
    """Jobs with the shared memory of an RTX card and of a Turing card, which emulates only that limit."""
    uncapped = list(_shared_memory_jobs())
    for kibibytes in (99, 64):
        with mock.patch.dict(os.environ, WAVEFOLD_SHARED_KIB=str(kibibytes)):
            for own, full in zip(_shared_memory_jobs(), uncapped, strict=True):
                case = f"{own.case} in {kibibytes} KiB"
                yield Timing(case, own.seconds, "wavefold with no cap", full.seconds, floor=own.floor)


def resampling() -> Iterator[Timing]:
    """Rotating a deskewed stack, and registering a view, from NumPy arrays to new ones."""
    stack, view = random_counts((500, 256, 1024)), random_counts((128, 512, 512))
    affine = np.array([[0, 0, 1], [0, 1, 0], [4, 0, 0]]) + 0.01
    for device in ("auto", "cpu"):
        rotate = functools.partial(wf.deskew, stack, 1.7, rotate=True, device=device)
        register = functools.partial(wf.register_view, view, affine, (512,) * 3, device=device)
        on_gpu = device == "auto" and not wf.cuda_unavailable_reason()
        for case, job, arrays in (
            (f"rotating {shape_text(stack.shape)}", rotate, (stack, rotate())),
            ("a view to 512x512x512", register, (view, *register())),
        ):
            moved = sum(array.nbytes for array in arrays)
            floor = moved / bus_bandwidth() if on_gpu else 0
            yield Timing(f"{case}, `{device}`", median_seconds(job, 2), floor=floor)
