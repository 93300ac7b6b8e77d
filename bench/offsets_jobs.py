"""Dense offsets on simulated speckle with a known shift."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from file_jobs import run_command
from hardware import bus_bandwidth, core_flops, gpu_flops
from measure import BUILD, Note, Timing, UnavailableError, median_seconds, relative_difference
from numpy.typing import NDArray

import wavefold as wf

OPERATIONS, REFINED_OPERATIONS = 8e6, 20e6  # in the transforms of one window, with two Newton steps
REFINED_ERROR = 0.01  # the largest RMS error of our defaults, in pixels
SHIFT = (2.3, -1.7)
GRID: dict[str, Any] = {"window": 64, "search": 20, "skip": 32}
AMPCOR: dict[str, Any] = {"estimator": "ampcor", "deramp": "magnitude"}


def speckle_pair(side: int) -> list[NDArray[np.complex64]]:
    """Make a pair that fills 0.8 of the band, with a coherence of 0.8. It repeats every 1024 pixels."""
    rows, columns = np.meshgrid(*[np.fft.fftfreq(1024)] * 2, indexing="ij")
    band = (abs(rows) < 0.4) & (abs(columns) < 0.4)
    scene, noise = np.random.default_rng(0).standard_normal((2, 1024, 1024, 2)) @ [1, 1j] * band
    moved = scene * np.exp(-2j * np.pi * (rows * SHIFT[0] + columns * SHIFT[1]))
    periods = (np.fft.ifft2(one).astype(np.complex64) for one in (scene, 0.8 * moved + 0.6 * noise))
    return [np.tile(period, (side // 1024, side // 1024)) for period in periods]


def _rms_error(offsets: NDArray[np.float32]) -> float:
    return float(np.sqrt(np.mean(np.square(offsets - SHIFT))))


def _on_gpu(options: dict[str, Any], operations: float, largest_error: float) -> Iterator[Timing | Note]:
    bus_rate, pair = bus_bandwidth(), speckle_pair(8192)

    def job() -> wf.offsets.Field:
        return wf.offsets.dense(pair[0], pair[1], **GRID, **options, device="cuda")

    field, seconds = job(), median_seconds(job, 7)
    floor = max(2 * pair[0].nbytes / bus_rate, field.snr.size * operations / gpu_flops())
    yield Timing(f"{field.snr.size} windows", seconds, floor=floor)
    error = _rms_error(field.offsets)
    yield Note(f"{field.snr.size / seconds:,.0f} windows/s, RMS error {error:.3f} px", error < largest_error)


def offsets() -> Iterator[Timing | Note]:
    """With the defaults of cuDenseOffsets.py."""
    return _on_gpu(AMPCOR, OPERATIONS, 0.2)


def offsets_refined() -> Iterator[Timing | Note]:
    """With our defaults."""
    return _on_gpu({}, REFINED_OPERATIONS, REFINED_ERROR)


def _isce3(pair: list[NDArray[np.complex64]], count: int, deramp: str) -> tuple[float, NDArray[np.float32]]:
    """Give isce3's time on one core, and its offsets on a square grid of `count` windows a side."""
    if "ISCE3_PYTHON" not in os.environ:
        raise UnavailableError("ISCE3_PYTHON does not name a Python that has isce3")
    script = Path(__file__).resolve().parent / "peers" / "isce3_ampcor.py"
    peer = [os.environ["ISCE3_PYTHON"], str(script), str(len(pair[0])), str(count), deramp]
    alone = os.environ | {"OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        for name, image in zip(("a.slc", "b.slc"), pair, strict=True):
            image.tofile(Path(folder, name))
        seconds = [float(subprocess.check_output(peer, cwd=folder, env=alone).split()[-1]) for _ in range(3)]
        offsets = np.fromfile(Path(folder, "offsets.bip"), np.float32).reshape(count, count, 2)
    return float(np.median(seconds)), offsets


def cpu_offsets() -> Iterator[Timing | Note]:
    """On one core, against isce3 in the Python that ISCE3_PYTHON names."""
    pair = speckle_pair(1024)

    def job(options: dict[str, Any]) -> wf.offsets.Field:
        return wf.offsets.dense(pair[0], pair[1], **GRID, **options, device="cpu", threads=1)

    field, seconds = job(AMPCOR), median_seconds(lambda: job(AMPCOR), 5)
    rates = field.snr.size / np.array([seconds, median_seconds(lambda: job({}), 5)])
    yield Note(f"one core: {rates[0]:.0f} windows/s, and {rates[1]:.0f} with our defaults")
    theirs, expected = _isce3(pair, len(field.snr), "magnitude")
    difference, floor = (
        relative_difference(field.offsets, expected),
        field.snr.size * OPERATIONS / core_flops(),
    )
    yield Timing(f"{field.snr.size} windows, 1 thread", seconds, "isce3", theirs, difference, floor)


def cpu_offsets_default() -> Iterator[Timing | Note]:
    """Our defaults on that grid, against both of isce3's modes. Neither refines, so the truth checks us."""
    pair = speckle_pair(1024)

    def job() -> wf.offsets.Field:
        return wf.offsets.dense(pair[0], pair[1], **GRID, device="cpu", threads=1)

    field, seconds = job(), median_seconds(job, 5)
    case, floor = f"{field.snr.size} windows, 1 thread", field.snr.size * REFINED_OPERATIONS / core_flops()
    error = _rms_error(field.offsets)
    for deramp, name in (("magnitude", "magnitudes"), ("carrier", "complex samples")):
        theirs, offsets = _isce3(pair, len(field.snr), deramp)
        yield Timing(case, seconds, f"isce3 on {name}", theirs, floor=floor)
        text = f"the RMS error is {error:.3f} px, and isce3's on {name} {_rms_error(offsets):.3f} px"
        yield Note(text, error < REFINED_ERROR)


def offsets_files() -> Iterator[Note]:
    """The command on a scene and on one ten times as long. Without a GPU the grid is sparser."""
    period = speckle_pair(1024)
    skip = 128 if wf.cuda_unavailable_reason() else 32
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        for rows in (2048, 20480):
            for name, one in zip(("a.npy", "b.npy"), period, strict=True):
                image = np.lib.format.open_memmap(Path(folder, name), "w+", np.complex64, (rows, 8192))
                image.reshape(-1, 1024, 8192)[:] = np.tile(one, 8)
            seconds, peak = run_command(Path(folder), "offsets", "a.npy", "b.npy", f"--skip={skip}", "-oout")
            errors = np.fromfile(Path(folder, "out.bip"), np.float32).reshape(-1, 2) - SHIFT
            text = f"{rows}x8192, {len(errors)} windows: {seconds:.2f} s, peak {peak / 1e6:.0f} MB"
            yield Note(text, bool(peak < 1e9 and abs(errors).max() < 0.1))
