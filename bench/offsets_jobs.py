"""Dense offsets on simulated speckle with a known shift."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from measure import Note, UnavailableError, median_seconds
from numpy.typing import NDArray

import wavefold as wf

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


def _on_gpu(options: dict[str, Any], largest_error: float) -> Iterator[Note]:
    if reason := wf.cuda_unavailable_reason():
        raise UnavailableError(reason)
    pair = speckle_pair(8192)

    def job() -> wf.offsets.Field:
        return wf.offsets.dense(*pair, **GRID, **options, device="cuda")

    field, seconds = job(), median_seconds(job, 7)
    error = np.sqrt(np.mean(np.square(field.offsets - SHIFT)))
    text = f"{field.snr.size} windows in {seconds * 1e3:.1f} ms: {field.snr.size / seconds:,.0f} windows/s"
    yield Note(f"{text}, RMS error {error:.3f} px", error < largest_error)


def offsets() -> Iterator[Note]:
    """With the defaults of cuDenseOffsets.py."""
    return _on_gpu(AMPCOR, 0.2)


def offsets_refined() -> Iterator[Note]:
    """With our defaults."""
    return _on_gpu({}, 0.01)
