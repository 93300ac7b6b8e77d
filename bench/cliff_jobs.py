"""Jobs beside the usual ones, on the default device, where a slow path would show."""

import functools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from compare_jobs import blob, half_maps
from file_jobs import run_command
from gpu_jobs import JOB_ITERATIONS, JOB_PSF_SIDE, JOB_SHAPE
from hardware import gpu_torch
from measure import BUILD, Timing, lopsided_psf, median_seconds, random_counts, shape_text
from offsets_jobs import offsets_refined

import wavefold as wf
from wavefold import compare


def _resident(array: Any) -> Any:
    return gpu_torch().from_numpy(array).cuda() if _has_gpu() else array


def _has_gpu() -> bool:
    return not wf.cuda_unavailable_reason()


def _series_seconds(shape: tuple[int, ...], axes: str, psf: Any, *flags: str) -> float:
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        wf.io.write(folder / "in.tif", np.broadcast_to(random_counts(shape[1:]), shape), axes=axes)
        np.save(folder / "psf.npy", psf)
        line = f"deconvolve in.tif --psf=psf.npy --iterations={JOB_ITERATIONS} -oout.tif"
        seconds = []
        for _ in range(2):
            seconds.append(run_command(folder, *line.split(), *flags)[0])
            (folder / "out.tif").unlink()  # replacing it would count the old file's removal
        return min(seconds)


def movie() -> Iterator[Timing]:
    """The command on a movie of planes, for each plane."""
    planes = 2000 if _has_gpu() else 200
    seconds = _series_seconds((planes, 512, 512), "TYX", wf.psf.gaussian(sigma=(1.5, 1.5)))
    yield Timing("one plane of 512x512", seconds / planes)


def series() -> Iterator[Timing]:
    """The command on ten volumes of `rl-job`, with both types of output."""
    gpu_torch()
    for dtype in ("float32", "uint16"):
        flags = (f"--dtype={dtype}",)
        yield Timing(dtype, _series_seconds((10, *JOB_SHAPE), "TZYX", lopsided_psf(JOB_PSF_SIDE), *flags))


def rl_options() -> Iterator[Timing]:
    """`rl-job` with the options that add sweeps, and a volume beyond a small card."""
    gpu_torch()
    run = functools.partial(wf.deconvolve, iterations=JOB_ITERATIONS)
    image, psf = random_counts(JOB_SHAPE), lopsided_psf(JOB_PSF_SIDE)
    cases: dict[str, dict[str, Any]] = {
        "total variation": {"total_variation": 0.002},
        "Biggs-Andrews": {"acceleration": "biggs_andrews"},
    }
    for case, options in cases.items():
        yield Timing(case, median_seconds(functools.partial(run, image, psf, **options), 3))
    image, psf = random_counts((64, 2048, 2048)), lopsided_psf(135)[41:94]
    yield Timing(
        "64x2048x2048 in 8 GB", median_seconds(lambda: run(image, psf, gpu_memory_limit=8 * 10**9), 1)
    )


def small_cards() -> Iterator[Timing]:
    """Jobs with the shared memory of an RTX card and of a Turing card, which emulates only that limit."""
    for kibibytes in (99, 64):
        with mock.patch.dict(os.environ, WAVEFOLD_SHARED_KIB=str(kibibytes)):
            for timing in offsets_refined():
                if isinstance(timing, Timing):
                    yield Timing(f"`offsets-refined` in {kibibytes} KiB", timing.seconds)
            image, psf = random_counts(JOB_SHAPE), lopsided_psf(JOB_PSF_SIDE)
            job = functools.partial(wf.deconvolve, image, psf, iterations=JOB_ITERATIONS, device="cuda")
            yield Timing(f"`rl-job` in {kibibytes} KiB", median_seconds(job, 5))


def postprocess() -> Iterator[Timing]:
    """Half maps on the device, with an automatic mask and sharpening. And their plain curve on a level."""
    particle = abs(blob(256))
    first, second = _resident(particle + particle.std() * half_maps(256))
    work = functools.partial(compare.postprocess, first, second, pixel_size=1.5, mask="auto", sharpen=True)
    yield Timing(shape_text(particle.shape), median_seconds(work, 5))
    raised = first + 100, second + 100
    yield Timing("`fsc` with a mean level", median_seconds(lambda: compare.fsc(*raised), 5))


def resampling() -> Iterator[Timing]:
    """Rotating a deskewed stack, and registering a view, from NumPy arrays to new ones."""
    stack, view = random_counts((500, 256, 1024)), random_counts((128, 512, 512))
    affine = np.array([[0, 0, 1], [0, 1, 0], [4, 0, 0]]) + 0.01
    for device in ("auto", "cpu"):
        rotate = functools.partial(wf.deskew, stack, 1.7, rotate=True, device=device)
        register = functools.partial(wf.register_view, view, affine, (512,) * 3, device=device)
        yield Timing(f"rotating {shape_text(stack.shape)}, `{device}`", median_seconds(rotate, 2))
        yield Timing(f"a view to 512x512x512, `{device}`", median_seconds(register, 2))
