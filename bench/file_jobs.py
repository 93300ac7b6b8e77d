"""The command on files far beyond its memory limit."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from measure import BUILD, Note, lopsided_psf, random_counts, relative_difference

import wavefold as wf

LIMIT, PLANE, PSF_SIDE, ITERATIONS = 60 * 10**6, (512, 512), 9, 5
# A child starts with its parent's peak memory, so a small process launches the command.
LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run_command(
    folder: Path, *arguments: str, program: Sequence[str] = (str(BUILD / "bin" / "wavefold"),)
) -> tuple[float, int]:
    """Give the seconds and the peak resident bytes."""
    command = [sys.executable, "-S", "-c", LAUNCHER, *program, *arguments, "--overwrite", "--json"]
    report, peak = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.splitlines()
    return json.loads(report)["seconds"], int(peak)


def stream() -> Iterator[Note]:
    """Volumes of 10 and 20 times the limit, file to file on the CPU. Their last corner is checked."""
    psf = lopsided_psf(PSF_SIDE)
    slab = wf.convolve(random_counts((64, *PLANE)), psf, device="cpu")
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        np.save(folder / "psf.npy", psf)
        for times in (10, 20):
            slabs = -(-times * LIMIT // slab.nbytes)
            image = np.lib.format.open_memmap(folder / "in.npy", "w+", np.float32, (64 * slabs, *PLANE))
            image.reshape(slabs, *slab.shape)[:] = slab
            corner, kept = np.array(image[-160:, -256:, -256:]), np.s_[32:, 32:, 32:]
            jobs = {
                ("convolve", "in.npy", "--kernel=psf.npy"): wf.convolve(corner, psf, device="cpu"),
                ("deconvolve", "in.npy", "--psf=psf.npy", f"--iterations={ITERATIONS}"): wf.deconvolve(
                    corner, psf, iterations=ITERATIONS, device="cpu"
                ),
            }
            for arguments, expected in jobs.items():
                seconds, peak = run_command(
                    folder, *arguments, "--device=cpu", f"--memory-limit={LIMIT}B", "-oout.npy"
                )
                result = np.load(folder / "out.npy", mmap_mode="r")[-160:, -256:, -256:]
                text = (
                    f"{arguments[0]} {image.nbytes / 1e6:.0f} MB with a limit of {LIMIT / 1e6:.0f} MB: "
                    f"{seconds:.1f} s, peak {peak / 1e6:.0f} MB"
                )
                yield Note(
                    text,
                    peak < 1.2 * LIMIT + 1e8 and relative_difference(result[kept], expected[kept]) < 1e-3,
                )
