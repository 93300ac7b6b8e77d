"""The command on a cluster gives the single machine's files and decisions, and resumes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import reference
from distributed import Client, LocalCluster
from reference import relative_error

import wavefold as wf

DECISIONS = (
    "iterations_run",
    "defects",
    "coverslip",
    "blocks",
    "reasons",
    "prefilter",
    "picks",
    "contrast",
    "ctf",
)


def local_cluster(workers=2):
    return LocalCluster(
        n_workers=workers, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


@pytest.fixture(scope="module")
def cluster():
    """Its workers stand in another folder than any test."""
    with local_cluster() as own:
        yield own


@pytest.fixture
def command(command):
    command.launcher = [sys.executable, "-m", "wavefold"]
    return command


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos")
    for name in ("offsets", "fsc"):
        wf.workflows.demo(name, output=folder, device="cpu")
    return folder


@pytest.fixture
def series(command):
    """Three time points of a bright and a dim channel, with a hot pixel."""
    psf = reference.gaussian_psf((7, 7, 7), (1.5, 1, 1))
    volumes = [
        [reference.make_image((16, 40, 48), psf, photons, t)[1] for photons in (3000, 40)] for t in range(3)
    ]
    volumes = np.array(volumes, np.uint16) + 20
    volumes[..., 5, 7] = 60000
    wf.io.write("in.ome.tif", volumes, axes="TCZYX", voxel_size=(0.3, 0.1, 0.1))
    np.save("wide.npy", psf)
    np.save("narrow.npy", psf**2)


@pytest.fixture
def both(command, cluster, device):
    """Runs a job alone and on the cluster, compares the decisions, and gives the outputs' names."""

    def run(*arguments, suffix):
        names = f"alone{suffix}", f"shared{suffix}"
        alone = command.json(*arguments, "--device", device, "-o", names[0])
        shared = command.json(
            *arguments, "--device", device, "-o", names[1], "--scheduler", cluster.scheduler_address
        )
        for key in (*DECISIONS, "warnings", "device", "shape"):
            assert shared.get(key) == alone.get(key), key
        assert not list(Path().glob("*.unfinished"))
        return names

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        "convolve --kernel wide.npy --kernel narrow.npy",
        "convolve --kernel wide.npy --memory-limit 700kB --block 16,30,30 "
        "--boundary circular --time 1 --channel 0",
        "deconvolve --psf wide.npy --psf narrow.npy --background 20,18",
        "deconvolve --na 1.2 --wavelength 460nm,600nm --immersion-index 1.5 --sample-index 1.33 --depth 9um "
        "--psf-model gibson_lanni --psf-shape 9,11,11 --time 0:2",
        "deconvolve --sigma 0.4um,0.1um,0.1um --tiles always --block 16,32,32 --overlap 4 "
        "--dtype uint16 --time 2",
        "deconvolve --psf wide.npy --deskew --shear 1.5 --rotate --iterations 3",
        "deconvolve --psf wide.npy --deskew --shear 1.5 --iterations 3 "
        "--tiles always --block 16,30,48 --overlap 4",
    ],
    ids=["convolve", "blocks", "channels", "depth", "tiles", "rotated", "deskewed tiles"],
)
@pytest.mark.usefixtures("series")
def test_images(both, arguments):
    name, *options = arguments.split()
    alone, shared = map(wf.io.open, both(name, "in.ome.tif", *options, suffix=".ome.zarr"))
    assert (shared.axes, shared.dtype, shared.voxel_size) == (alone.axes, alone.dtype, alone.voxel_size)
    assert relative_error(np.asarray(shared, float), np.asarray(alone, float)) < 1e-6


@pytest.mark.parametrize(
    "options",
    [
        "--skip 32 --time-span 12d --pixel-size 10m",
        "--window 32 --search 4 --coarse-search 16 --max-window 64 --skip 40 --deform 1",
        "--ww 32 --kh 48 --aa 1 --startpixelac 40 --estimator ampcor --nodata none",
        "--centers centers.txt",
    ],
)
def test_offsets(both, demos, options):
    Path("centers.txt").write_text("100 100\n200 220\n300 150\n")
    images = demos / "reference.npy", demos / "secondary.npy"
    alone, shared = map(np.load, both("offsets", *images, *options.split(), suffix=".npy"))
    for band in alone.dtype.names:
        np.testing.assert_allclose(shared[band], alone[band], rtol=1e-5, atol=1e-6, err_msg=band)


def test_matching_in_two_tomograms(both, demos):
    tomogram = wf.io.open(demos / "tomogram.mrc")
    wf.io.write("first.mrc", tomogram[:40, :72], like=tomogram)
    wf.io.write("second.mrc", -tomogram[32:, 32:, :72], like=tomogram)
    options = ("--template", demos / "template.mrc", "--tilt-range=-60,60", "--step=40", "--block=72")
    alone, shared = (
        wf.io.read_star(name)["particles"]
        for name in both("match", "first.mrc", "second.mrc", *options, suffix=".star")
    )
    assert set(shared["wavefoldContrast"]) == {"same", "inverted"}
    for column in ("rlnCoordinateX", "rlnCoordinateZ", "rlnAngleTilt", "rlnLCCmax"):
        np.testing.assert_allclose(shared[column], alone[column], atol=1e-3)


@pytest.mark.usefixtures("series")
def test_the_plot_and_a_scheduler_file(command, cluster):
    Path("scheduler.json").write_text(json.dumps({"address": cluster.scheduler_address}))
    for name, scheduler in (("alone", None), ("shared", "scheduler.json")):
        keywords = {"output": f"{name}.tif", "plot": f"{name}.svg", "scheduler": scheduler}
        wf.workflows.convolve("in.ome.tif", kernel="wide.npy", device="cpu", **keywords)
    assert Path("shared.svg").read_text() == Path("alone.svg").read_text()


JOB = ("deconvolve", "in.ome.tif", "--psf=wide.npy", "--iterations=400", "--device=cpu", "--defects=none")


def start(command, cluster):
    """Gives the process once one of the six volumes is stored."""
    words = [*command.launcher, *JOB, "-oout.ome.zarr", "--scheduler", cluster.scheduler_address]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    while not volumes_stored():
        assert process.poll() is None
        time.sleep(0.002)
    return process


def volumes_stored():
    return {part: part.stat().st_mtime_ns for part in Path().glob("out.ome.zarr.unfinished/*/2-*")}


def assert_right(command):
    command.run(*JOB, "-oalone.npy")
    np.testing.assert_array_equal(np.asarray(wf.io.open("out.ome.zarr")), np.load("alone.npy"))


@pytest.mark.usefixtures("series")
def test_a_worker_is_killed(command):
    with local_cluster() as cluster, Client(cluster) as client:
        workers = client.run(os.getpid)
        process = start(command, cluster)
        os.kill(min(workers.values()), signal.SIGKILL)
        assert process.wait(120) == 0
    assert_right(command)


@pytest.mark.usefixtures("series")
def test_a_stopped_job_resumes_unless_its_input_has_changed(command, cluster):
    process = start(command, cluster)
    process.kill()
    process.wait()
    assert not Path("out.ome.zarr").exists()
    again = (*JOB, "-oout.ome.zarr", "--scheduler", cluster.scheduler_address)
    assert "other settings" in command.run(*again, "--background=3", status=1).stderr
    before = os.stat("wide.npy")
    os.utime("wide.npy")
    assert "input files have changed; --overwrite" in command.run(*again, status=1).stderr
    os.utime("wide.npy", ns=(before.st_atime_ns, before.st_mtime_ns))

    # Only a job that takes the stored part can find that it is damaged.
    part = min(volumes_stored())
    content = part.read_bytes()
    part.write_bytes(content[:-99])
    assert f"{part.name}: this part is damaged" in command.run(*again, status=1).stderr
    part.write_bytes(content)
    command.run(*again, "--memory-limit=1GB", "--boundary=free")
    assert_right(command)
    assert not Path("out.ome.zarr.unfinished").exists()


@pytest.mark.usefixtures("series")
def test_a_workers_error_names_its_cause(command, cluster):
    np.save("bad.npy", np.where(np.arange(16) == 3, np.nan, np.ones((2, 9, 16, 16), np.float32)))
    job = ("convolve", "bad.npy", "--axes=TZYX", "--kernel=wide.npy", "-oout.npy")
    assert (
        "bad.npy, time point" in command.run(*job, "--scheduler", cluster.scheduler_address, status=1).stderr
    )
    assert not Path("out.npy").exists()


@pytest.mark.usefixtures("series")
def test_a_scheduler_that_is_not_there(command):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        silent.listen()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert f"{address} does not answer" in command.error(*JOB, "-oout.npy", "--scheduler", address)
    assert "nor a scheduler file" in command.error(*JOB, "-oout.npy", "--scheduler=absent.json")
    command.launcher = [command.program]
    assert "wavefold[distributed]" in command.error(*JOB, "-oout.npy", "--scheduler", address, status=2)


def test_arrays_cannot_go_to_a_cluster(cluster, tmp_path):
    with pytest.raises(ValueError, match="image must be a file that the workers see"):
        wf.workflows.convolve(
            np.ones((9, 9)), kernel="k.npy", output=tmp_path / "a.npy", scheduler=cluster.scheduler_address
        )
