"""Jobs from Zarr to Zarr on a LocalCluster, beside one process that has the same cores."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster
from measure import BUILD, Note, lopsided_psf, median_seconds, relative_difference, resident_bytes, shape_text

import wavefold as wf

PSF = lopsided_psf(9)
CHUNKS, TILE = (64, 128, 128), (128, 320, 320)
MALLOC = {"MALLOC_TRIM_THRESHOLD_": 16 << 20, "MALLOC_MMAP_THRESHOLD_": 4 << 20}  # as the manual advises
LARGEST_OVERHEAD, LARGEST_GROWTH = 1.15, 1.2


@contextmanager
def _cluster(workers: int) -> Iterator[tuple[Any, Path]]:
    """Give a client of worker processes on loopback, and an empty folder."""
    options: dict[str, Any] = {
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",
        "host": "127.0.0.1",
    }
    with (
        warnings.catch_warnings(),
        dask.config.set(
            {f"distributed.nanny.pre-spawn-environ.{name}": size for name, size in MALLOC.items()}
        ),
        tempfile.TemporaryDirectory(dir=BUILD) as folder,
        LocalCluster(n_workers=workers, **options) as cluster,
        Client(cluster) as client,
    ):
        warnings.filterwarnings("ignore", ".*approximate")
        yield client, Path(folder)


def _write_counts(folder: Path, shape: tuple[int, ...]) -> None:
    chunks = (1,) * (len(shape) - 3) + CHUNKS
    counts = da.random.default_rng(0).integers(100, 4000, shape, np.uint16, chunks=chunks)
    wf.distributed.write_ome_zarr(counts, folder / "in.zarr", axes="tzyx"[-len(shape) :], overwrite=True)


def _on_cluster(folder: Path, function: str, **options: Any) -> None:
    image = wf.distributed.read_ome_zarr(folder / "in.zarr")
    result = getattr(wf.distributed, function)(image.data, PSF, device="cpu", **options)
    wf.distributed.write_ome_zarr(result, folder / "out.zarr", like=image, overwrite=True)


def _in_process(folder: Path, make_plan: Callable[..., Callable[..., Any]]) -> None:
    """Read each volume whole, and write it with the chunks and the codec of the cluster's result."""
    source, model = (zarr.open_array(folder / name / "0", mode="r") for name in ("in.zarr", "out.zarr"))
    layout: dict[str, Any] = {"shape": model.shape, "chunks": model.chunks, "compressors": model.compressors}
    target = zarr.create_array(folder / "native.zarr", dtype=np.float32, overwrite=True, **layout)
    plan = make_plan(source.shape[-3:])
    for volume in np.ndindex(source.shape[:-3]):
        target[volume] = plan(source[volume])


def cluster() -> Iterator[Note]:
    """A series, one volume in tiles, and a convolution, with a worker for each core."""
    cores = wf.devices()[0].processors
    fixed: dict[str, Any] = {"iterations": 25}
    tiles: dict[str, Any] = {"block": TILE, "tiles": "always", "overlap": 16, **fixed}
    cases: list[tuple[str, tuple[int, ...], dict[str, Any], Callable[..., Callable[..., Any]]]] = [
        (
            "deconvolve",
            (4 * cores, 64, 256, 256),
            fixed,
            partial(wf.Deconvolver, psf=PSF, device="cpu", **fixed),
        ),
        (
            "deconvolve",
            (128, 288 * cores, 576),
            tiles,
            lambda _: partial(wf.deconvolve, psf=PSF, device="cpu", **tiles),
        ),
        ("convolve", (256, 512 * cores, 1024), {}, partial(wf.Convolver, kernel=PSF, device="cpu")),
    ]
    with _cluster(cores) as (_, folder):
        for function, shape, options, make_plan in cases:
            _write_counts(folder, shape)
            rivals = (
                partial(_on_cluster, folder, function, **options),
                partial(_in_process, folder, make_plan),
            )
            # In turns, so that both meet the same state of the disk and of the page cache.
            ours, native = np.median([[median_seconds(one, 1) for one in rivals] for _ in range(5)], axis=0)
            results = (np.asarray(zarr.open_array(folder / name)) for name in ("out.zarr/0", "native.zarr"))
            difference = relative_difference(*results)
            text = (
                f"{function} {shape_text(shape)}{' in tiles' if options is tiles else ''} on {cores} cores: "
                f"{ours:.2f} s, and {native:.2f} s in one process ({ours / native - 1:+.0%}); "
                f"difference {difference:.0e}"
            )
            yield Note(text, ours < LARGEST_OVERHEAD * native and difference < (1e-2 if options else 1e-5))


def cluster_memory() -> Iterator[Note]:
    """The peak of two new workers, as a volume grows tenfold."""
    peaks = []
    for shape in ((256, 576, 576), (256, 576, 5760)):
        with _cluster(2) as (client, folder):
            _write_counts(folder, shape)
            client.restart()
            _on_cluster(folder, "deconvolve", block=TILE, overlap=16, iterations=2)
            peaks.append(max(client.run(resident_bytes, "VmHWM").values()))
        text = f"deconvolve {shape_text(shape)}: a worker's peak is {peaks[-1] / 1e6:.0f} MB"
        yield Note(text, peaks[-1] < LARGEST_GROWTH * peaks[0])
