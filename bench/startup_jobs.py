"""What a user waits for besides the computation: a command's start and files, and a function's first call."""

import functools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from compare_jobs import blob, half_maps
from gpu_jobs import JOB_ITERATIONS, JOB_PSF_SIDE, JOB_SHAPE
from holography_jobs import OPTICS, PITCH, WAVELENGTH, off_axis_frames
from measure import BUILD, Note, Timing, lopsided_psf, median_seconds, random_counts
from offsets_jobs import GRID, speckle_pair

import wavefold as wf

OPTICS_FLAGS = f"--pitch={PITCH}um --wavelength={WAVELENGTH}um"
COMMANDS = {
    "`psf`, 41x41x41": "psf --na=1.2 --wavelength=520nm --voxel-size=0.2um,0.08um,0.08um "
    "--immersion-index=1.33 --shape=41,41,41 -oout.npy",
    "`convolve`, as `rl-job`": "convolve image.npy --kernel=psf.npy -oout.npy",
    "`deconvolve`, as `rl-job`": "deconvolve image.npy --psf=psf.npy -oout.npy "
    f"--iterations={JOB_ITERATIONS}",
    "`deskew`, as `rl-job`": "deskew image.npy --angle=31.5 --step=0.3um --voxel-size=0.1um,0.1um -oout.npy",
    "`multiview`, 2x256x256x256": "multiview view.npy view.npy --psfs psf.npy psf.npy -oout.npy",
    "`offsets`, 4096x4096": "offsets reference.npy secondary.npy --skip=32 -oout",
    "`compare`, 256x256x256": "compare half1.npy half2.npy",
    "`fsc`, 256x256x256": "fsc half1.npy half2.npy",
    "`match`, 256x256x256, 30 degrees": "match half1.npy --template=template.npy --step=30 -oout.star",
    "`holo reconstruct`, 8x1024x1024": f"holo reconstruct frames.npy {OPTICS_FLAGS} -oout.npy",
    "`holo focus`, 2048x2048": f"holo focus field.npy {OPTICS_FLAGS} --interval=5mm,15mm",
}
CALLS: dict[str, Callable[[Any], object]] = {
    "deconvolve": lambda load: wf.deconvolve(load("image"), load("psf"), iterations=JOB_ITERATIONS),
    "offsets.dense": lambda load: wf.offsets.dense(load("reference"), load("secondary"), **GRID),
    "compare.fsc": lambda load: wf.compare.fsc(load("half1"), load("half2")),
    "compare.match_template": lambda load: wf.compare.match_template(
        load("half1"), load("template"), rotations=wf.compare.sphere_rotations(60)
    ),
    "holography.autofocus": lambda load: wf.holography.autofocus(load("field"), (5e3, 15e3), **OPTICS),
}


def _save_inputs(folder: str) -> None:
    halves, (reference, secondary) = half_maps(256), speckle_pair(4096)
    points = (np.random.default_rng(0).random((2048, 2048)) > 0.99).astype(np.complex64)
    inputs = {
        "image": random_counts(JOB_SHAPE),
        "view": random_counts((256,) * 3),
        "psf": lopsided_psf(JOB_PSF_SIDE),
        "reference": reference,
        "secondary": secondary,
        "half1": halves[0],
        "half2": halves[1],
        "template": blob(48),
        "frames": off_axis_frames(8, 1024),
        "field": wf.holography.propagate(points, 9000, **OPTICS),
    }
    for name, array in inputs.items():
        np.save(Path(folder, f"{name}.npy"), array)


def commands() -> Iterator[Timing]:
    """Each command from file to file on the default device, with the start of its process."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        _save_inputs(folder)
        for case, line in COMMANDS.items():
            program = [BUILD / "bin" / "wavefold", *line.split(), "--overwrite"]
            run = functools.partial(subprocess.run, program, cwd=folder, capture_output=True, check=True)
            yield Timing(case, median_seconds(run, 1))


def first_calls() -> Iterator[Note]:
    """A function's first call in a new process, once the device has started, against its second."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        _save_inputs(folder)
        for name in CALLS:
            printed = subprocess.check_output([sys.executable, __file__, folder, name])
            start, first, second = map(float, printed.split())
            text = f"`{name}`: {first:.2f} s and then {second:.2f} s, after {start:.2f} s to start the device"
            yield Note(text, first - second < 1)


def _print_call_times(folder: str, name: str) -> None:
    inputs = {path.stem: np.load(path) for path in Path(folder).glob("*.npy")}
    call = functools.partial(CALLS[name], inputs.__getitem__)
    start_device = functools.partial(wf.compare.ccc, np.eye(2), np.eye(2), device=str(wf.devices()[-1].name))
    for work in (start_device, call, call):
        start = time.perf_counter()
        work()
        print(time.perf_counter() - start)


if __name__ == "__main__":
    _print_call_times(*sys.argv[1:])
