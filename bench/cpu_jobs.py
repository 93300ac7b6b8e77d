"""The jobs on the CPU."""

import statistics
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
from hardware import host_bandwidth
from measure import (
    PLAIN_CIRCULAR,
    Note,
    Timing,
    centered_at_origin,
    iteration_seconds,
    load_peer,
    lopsided_psf,
    random_counts,
    relative_difference,
    resident_bytes,
    shape_text,
)

import wavefold as wf

SWEEPS = 13  # reads and writes of a whole volume in one iteration
MOST_VOLUMES = 7


def cpu_rl_step() -> Iterator[Timing]:
    """One plain circular iteration, against FFTW. The two take turns, so that both meet the same noise."""
    peer, psf, iterations = load_peer("fftw"), lopsided_psf(31), 10
    for threads in (1, 2):
        for shape in ((128, 256, 256), (120, 360, 360)):
            image, placed = random_counts(shape).astype(np.float32), centered_at_origin(psf, shape)
            plan = wf.Deconvolver(
                shape, psf, iterations=iterations, device="cpu", threads=threads, **PLAIN_CIRCULAR
            )
            ours, theirs = [], []
            for _ in range(3):
                result, seconds = iteration_seconds(plan, image)
                expected, peer_seconds = np.full_like(image, image.mean(dtype=float)), np.zeros(iterations)
                arrays = (image.ctypes, placed.ctypes, expected.ctypes)
                peer.fftw_richardson_lucy(*shape, *arrays, threads, iterations, peer_seconds.ctypes)
                ours += seconds
                theirs += peer_seconds[1:].tolist()
            median = statistics.median(ours)
            yield Timing(
                f"{shape_text(shape)}, {threads} thread{'s' * (threads > 1)}",
                median,
                "FFTW MEASURE",
                statistics.median(theirs),
                relative_difference(result, expected),
                SWEEPS * image.nbytes / host_bandwidth(threads),
            )


def cpu_scaling() -> Iterator[Note]:
    """The same iteration at 512x512x512, on ever more threads."""
    image, cores = random_counts((512,) * 3).astype(np.float32), wf.devices()[0].processors
    seconds = {}
    for threads in (1 << power for power in range(cores.bit_length())):
        plan = wf.Deconvolver(
            image.shape, lopsided_psf(31), iterations=6, device="cpu", threads=threads, **PLAIN_CIRCULAR
        )
        seconds[threads] = statistics.median(iteration_seconds(plan, image)[1])
    gains = ", ".join(f"{seconds[1] / own:.1f}x on {threads}" for threads, own in list(seconds.items())[1:])
    yield Note(f"{seconds[1] * 1e3:.0f} ms on 1 thread; {gains}")


def _print_peak_volumes() -> None:
    image, psf = random_counts((128, 512, 512)), lopsided_psf(41)
    before = resident_bytes("VmRSS")
    plan = wf.Deconvolver(image.shape, psf, iterations=3, device="cpu")
    plan(image)
    print((resident_bytes("VmHWM") - before) / (4 * np.prod(plan.padded_shape)))


def cpu_memory() -> Iterator[Note]:
    """The peak resident memory that the default method adds to a fresh process, its result included."""
    volumes = float(subprocess.check_output([sys.executable, __file__]))
    text = f"128x512x512, default method: peak host memory {volumes:.2f} padded float32 volumes"
    yield Note(text, volumes <= MOST_VOLUMES)


if __name__ == "__main__":
    _print_peak_volumes()
