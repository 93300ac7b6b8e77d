"""The command that pip installs, from a reader that is written in Python to OME-Zarr."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from file_jobs import LIMIT, PSF_SIDE, run_command
from measure import BUILD, Note, lopsided_psf, peer_module, random_counts, relative_difference
from numpy.typing import NDArray

import wavefold as wf
from wavefold.__main__ import main

VOLUME, ITERATIONS, ALLOWANCE = (16, 256, 320), 25, 300e6


class SlowReader(wf.io.Reader):
    """Stands for a slow disk. A `.slow` file holds the seconds that reading its OME-Zarr namesake waits."""

    def __init__(self, path: Path) -> None:
        self._image, self._seconds = wf.io.open(path.with_suffix(".zarr")), float(path.read_text())
        self.shape, self.dtype, self.axes = self._image.shape, self._image.dtype, self._image.axes
        self.chunks = (1, *VOLUME)

    @classmethod
    def accepts(cls, path: Path) -> bool:
        """Go by the extension."""
        return path.suffix == ".slow"

    def read(self, region: tuple[slice, ...]) -> NDArray[Any]:
        """Wait for the region's share of the time."""
        values = np.asarray(self._image[region])
        time.sleep(self._seconds * values.size / np.prod(self.shape))
        return values


def stream_zarr() -> Iterator[Note]:
    """Series of 10 and 20 times the limit, deconvolved on the CPU. Their last volume is checked."""
    peer_module("zarr")
    psf, volume = lopsided_psf(PSF_SIDE), random_counts(VOLUME)
    expected = wf.deconvolve(volume, psf, iterations=ITERATIONS, device="cpu")
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        np.save(folder / "psf.npy", psf)

        def deconvolve(source: str) -> tuple[float, int]:
            options = (f"--iterations={ITERATIONS}", "--device=cpu", f"--memory-limit={LIMIT}B", "-oout.zarr")
            arguments = ("deconvolve", source, "--psf=psf.npy", *options)
            return run_command(folder, *arguments, program=(sys.executable, str(Path(__file__).resolve())))

        seconds = {}
        for times in (20, 10):
            series = np.broadcast_to(volume, (-(-times * LIMIT // volume.nbytes), *VOLUME))
            wf.io.write(folder / "in.zarr", series, axes="TZYX", levels=1, overwrite=True)
            seconds[times], peak = deconvolve("in.zarr")
            is_right = relative_difference(wf.io.open(folder / "out.zarr")[-1], expected) < 1e-3
            text = f"{series.nbytes / 1e6:.0f} MB with a limit of {LIMIT / 1e6:.0f} MB"
            yield Note(
                f"{text}: {seconds[times]:.1f} s, peak {peak / 1e6:.0f} MB",
                is_right and peak < LIMIT + ALLOWANCE,
            )
        ratio = seconds[20] / seconds[10]
        yield Note(f"twice the series takes {ratio:.2f} times as long", ratio < 2.4)

        wait = seconds[10] / 2
        (folder / "in.slow").write_text(str(wait))
        added = deconvolve("in.slow")[0] - seconds[10]
        yield Note(f"a reader that waits for {wait:.1f} s adds {added:.1f} s", added < wait / 2)


if __name__ == "__main__":
    wf.io.register(SlowReader)
    sys.exit(main())
