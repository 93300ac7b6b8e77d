"""What the tests of wavefold.distributed run in other processes."""

import os
import signal
import sys
from pathlib import Path

import dask
import reference

import wavefold as wf

PSF = reference.gaussian_psf((7, 9, 9), (1, 1.2, 1.2))


def noted(block, log, victim=None, block_id=None):
    """Passes a block on, and logs it. The first process that meets the block `victim` is killed."""
    if block_id == victim and not Path(f"{log}.killed").exists():
        Path(f"{log}.killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    with open(log, "a") as file:
        print(block_id, file=file)
    return block


def watched(array, log, victim=None):
    return array.map_blocks(noted, str(log), victim, meta=array._meta)


def convolve_folder(folder, kernel=PSF, **options):
    """From in.zarr to out.zarr in 27 blocks, with a kill at the middle one."""
    image = wf.distributed.read_ome_zarr(folder / "in.zarr")
    result = wf.distributed.convolve(image.data, kernel, block=(16, 24, 24), device="cpu")
    with dask.config.set(scheduler="synchronous"):
        return wf.distributed.write_ome_zarr(
            watched(result, folder / "log", (1, 1, 1)), folder / "out.zarr", like=image, **options
        )


if __name__ == "__main__":
    import cluster_support  # by its name, as the test that resumes this job knows it

    cluster_support.convolve_folder(Path(sys.argv[1]))
