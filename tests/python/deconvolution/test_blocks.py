"""Jobs that are cut up: exact blocks, approximate tiles, several workers and memory limits."""

import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import reference
import tifffile
from reference import peak_error, relative_error

import wavefold as wf


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(1, 100, shape).astype(np.float32)


def limit_for(device, size):
    return {"gpu_memory_limit" if device == "cuda" else "memory_limit": size}


@pytest.mark.parametrize("boundary", ["mirror", "circular", "zero", "one"])
def test_any_block_gives_the_whole_convolution(device, boundary):
    rng = np.random.default_rng(0)
    for _ in range(40):
        axes = rng.integers(1, 4)
        shape, sizes = rng.integers(1, 14, axes), rng.integers(1, 9, axes)
        image, kernel, block = noise(*shape), noise(*sizes, seed=1), sizes + rng.integers(0, 7, axes)
        plan = wf.Convolver(shape, kernel, boundary=boundary, block=block, device=device)
        assert plan.blocks == np.prod(-(-shape // (block - sizes + 1)))
        assert relative_error(plan(image), reference.convolve(image, kernel, boundary)) < 1e-5, (
            shape,
            sizes,
            block,
        )


def test_the_block_is_chosen_from_the_limit(device):
    image, kernel = noise(60, 130, 150), noise(5, 8, 7)
    plan = wf.Convolver(image.shape, kernel, device=device, **limit_for(device, 4e6))
    assert plan.blocks > 4
    assert relative_error(plan(image), reference.convolve(image, kernel, "mirror")) < 1e-5
    assert wf.Convolver(image.shape, kernel, device=device).blocks == 1


@pytest.mark.filterwarnings("ignore:.*so little memory")
@pytest.mark.parametrize("job", [wf.convolve, wf.deconvolve])
def test_a_limit_below_one_block_says_what_is_needed(device, job):
    image, kernel = noise(30, 40, 50), noise(9, 9, 9)
    with pytest.raises(MemoryError, match="the limit is 1 kB") as error:
        job(image, kernel, device=device, **limit_for(device, 1000))
    number, unit = re.search(r"needs ([\d.]+) (\w)B", str(error.value)).groups()
    enough = limit_for(device, float(number) * {"k": 1e3, "M": 1e6}[unit])
    options = {"iterations": 1} if job is wf.deconvolve else {}
    assert (
        relative_error(job(image, kernel, device=device, **enough, **options), job(image, kernel, **options))
        < 1e-5
    )


def test_a_block_without_a_core_is_refused():
    with pytest.raises(ValueError, match="a block of 8x8 has no room inside its halo of 4x8"):
        wf.convolve(noise(20, 20), noise(5, 9), block=8)


def test_blocks_in_place(device):
    image, kernel = noise(12, 20, 20), noise(3, 3, 3)
    expected = reference.convolve(image, kernel, "mirror")
    assert (
        relative_error(wf.Convolver(image.shape, kernel, block=8, device=device)(image, out=image), expected)
        < 1e-5
    )


@pytest.mark.parametrize("boundary", ["free", "mirror", "circular"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"acceleration": "biggs_andrews", "background": 5},
        {"acceleration": "none", "total_variation": 0.002, "tolerance": 0.05},
        {"back_projector": "wiener_butterworth"},
    ],
    ids=str,
)
def test_blockwise_iteration_equals_the_whole(device, boundary, options):
    psf = reference.gaussian_psf((5, 6, 7), (1, 1.1, 1.2)) * noise(5, 6, 7).clip(60)
    image = reference.make_image((13, 30, 41), psf)[1]
    plan = wf.Deconvolver(image.shape, psf, boundary=boundary, block=(12, 24, 28), device=device, **options)
    assert plan.blocks >= 8
    assert (
        relative_error(plan(image), wf.deconvolve(image, psf, boundary=boundary, device=device, **options))
        < 1e-4
    )


@pytest.mark.parametrize(
    "options", [{}, {"boundary": "mirror", "acceleration": "biggs_andrews", "total_variation": 0.002}]
)
def test_a_small_gpu_reaches_volumes_on_the_host_and_then_iterates_in_blocks(gpu, options):
    image, psf = noise(40, 100, 120), reference.gaussian_psf((7, 7, 7), (1.2,) * 3)
    whole = wf.deconvolve(image, psf, iterations=8, device=gpu, **options)
    for limit in (15e6, 12e6, 9.5e6, 6e6):
        plan = wf.Deconvolver(image.shape, psf, iterations=8, device=gpu, gpu_memory_limit=limit, **options)
        assert (plan.device, plan.blocks > 1) == ("cuda:0", limit == 6e6)
        assert relative_error(plan(image), whole) <= (1e-4 if limit == 6e6 else 0)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"boundary": "mirror", "iterations": 4},
        {"acceleration": "none", "start": "image"},
        {"total_variation": 0.0005},
        {"mask": np.broadcast_to(np.arange(350) > 40, (66, 350, 350))},
    ],
)
@pytest.mark.parametrize("limit", [90e6, 130e6, 155e6])
def test_a_small_gpu_changes_between_precisions(gpu, options, limit):
    """In float16 a volume leaves the host for the transfer function's room, which float32 needs back."""
    bright, psf = noise(66, 350, 350) + 100, reference.gaussian_psf((7, 7, 7), (1.2,) * 3)
    dark = bright * (np.arange(350) % 7 > 0)
    options = {"iterations": 5, "defects": "none", "device": gpu, **options}
    whole = wf.Deconvolver(bright.shape, psf, **options)
    plan = wf.Deconvolver(bright.shape, psf, gpu_memory_limit=limit, **options)
    assert plan.blocks == 1
    with pytest.raises(ZeroDivisionError):
        plan(bright, progress=lambda done, _: 1 / (done - 3))
    for image, precision in [
        (bright, "float16"),
        (dark, "float32"),
        (bright + 9, "float16"),
        (bright, "float16"),
    ]:
        assert np.array_equal(plan(image), whole(image))
        assert plan.precision == precision


def test_a_long_movie_gives_each_plane_its_own_result(device):
    movie, psf = noise(35, 2, 30, 40), reference.gaussian_psf((5, 5), (1, 1))
    movie[20, 1] *= 50
    options = {"psf": psf, "axes": "TCYX", "iterations": 30, "tolerance": 0.01, "device": device}
    report = wf.workflows.deconvolve(movie, threads=4, **options)
    plan = wf.Deconvolver((30, 40), psf, iterations=30, tolerance=0.01, device=device)
    for number, (channel, moment) in enumerate(np.ndindex(2, 35)):
        assert relative_error(report["result"][moment, channel], plan(movie[moment, channel])) < 1e-6
        assert report["iterations_run"][number] == plan.iterations
    movie[27, 0, 3, 4] = np.nan
    with pytest.raises(Exception, match=r"time point 27 of channel 0.*non-finite"):
        wf.workflows.deconvolve(movie, threads=4, **options)


def test_mixed_workers_give_the_single_workers_result(device):
    image, psf = noise(30, 64, 70), reference.gaussian_psf((5, 5, 5), (1, 1, 1))
    for job, options in ((wf.convolve, {}), (wf.deconvolve, {"iterations": 4})):
        mixed = job(image, psf, block=20, device=[device, "cpu", device], **options)
        assert relative_error(mixed, job(image, psf, device="cpu", **options)) < 1e-5


def test_arrays_on_a_gpu_can_be_cut_too(gpu):
    torch = pytest.importorskip("torch")
    image, psf = noise(12, 30, 30), reference.gaussian_psf((3, 3, 3), (1, 1, 1))
    resident = torch.from_numpy(image).to(gpu)
    for job in (
        wf.convolve,
        wf.deconvolve,
        lambda one, psf, **how: wf.deconvolve_multiview([one], [psf], **how),
    ):
        for result in (job(resident, psf, block=14), job(resident, psf)):
            assert result.device == resident.device
            assert relative_error(result.cpu().numpy(), job(image, psf, device="cpu")) < 1e-4
    for rotate in (False, True):
        assert np.allclose(
            wf.deskew(resident, 1.3, rotate=rotate).cpu(), wf.deskew(image, 1.3, rotate=rotate), atol=1e-3
        )


def test_a_workers_failure_ends_the_job(device):
    image = noise(20, 30, 40)
    image[15, 22, 33] = np.nan
    with pytest.raises(ValueError, match=r"non-finite.* at \(15, 22, 33\)"):
        wf.convolve(image, noise(3, 3, 3), block=10, device=[device, "cpu"])


def test_ctrl_c_stops_a_pass():
    script = (
        "import numpy, signal, wavefold;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"  # a background job inherits SIG_IGN
        "wavefold.deconvolve(numpy.ones((40, 60, 60)), numpy.ones((3, 3, 3)),"
        "iterations=10**9, tiles='always', block=32)"
    )
    job = subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    try:
        while "approximate" not in job.stderr.readline():
            assert job.poll() is None
        time.sleep(0.2)
        job.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in job.communicate(timeout=60)[1]
    finally:
        job.kill()


@pytest.mark.parametrize("boundary", ["free", "mirror"])
def test_tiles_come_near_the_whole(device, boundary):
    psf = reference.gaussian_psf((13, 11, 11), (1.6, 1.2, 1.2))
    image = reference.make_image((50, 70, 90), psf)[1] + 100
    options = {"boundary": boundary, "background": 100, "device": device}
    whole = wf.deconvolve(image, psf, **options)
    with pytest.warns(UserWarning, match="approximate"):
        tiled = wf.deconvolve(image, psf, tiles="always", block=(40, 48, 48), **options)
    with pytest.warns(UserWarning, match="approximate"):
        seamed = wf.deconvolve(image, psf, tiles="always", block=(40, 48, 48), overlap=0, **options)
    inner = (slice(10, -10),) * 3  # mirrored faces depend on the padded size
    assert peak_error(tiled[inner], whole[inner]) < 0.005 < peak_error(seamed[inner], whole[inner])


def test_tiles_are_a_last_resort():
    image, psf = noise(40, 100, 100), reference.gaussian_psf((5, 5, 5), (1, 1, 1))
    options = {"iterations": 3, "device": "cpu"}
    whole = wf.deconvolve(image, psf, **options)
    assert np.array_equal(wf.deconvolve(image, psf, tiles="auto", **options), whole)
    with pytest.warns(UserWarning, match="approximate"):
        assert peak_error(wf.deconvolve(image, psf, tiles="auto", memory_limit=4e6, **options), whole) < 0.005
    for refused in ({"boundary": "circular"}, {"tolerance": 0.02}):
        with pytest.raises(ValueError, match="tiles need"):
            wf.deconvolve(image, psf, tiles="always", **refused)


def test_tiles_of_the_real_nucleus(command, data, device):
    job = (
        "deconvolve",
        data / "dapi.tif",
        "--psf",
        data / "dapi_psf.tif",
        "--iterations",
        20,
        "--device",
        device,
    )
    command.run(*job, "-o", "whole.tif")
    report = command.json(*job, "--tiles", "always", "--block", "40,150,101", "-o", "tiled.tif")
    assert report["approximate"]
    assert report["blocks"] >= 3
    assert peak_error(tifffile.imread("tiled.tif"), tifffile.imread("whole.tif")) < 0.005


@pytest.mark.parametrize(
    ("source", "target"), [("in.npy", "out.tif"), ("in.tif", "out.npy"), ("tiled.ome.tif", "out.ome.tif")]
)
def test_files_beyond_the_limit_are_streamed(command, device, source, target):
    psf = reference.gaussian_psf((5, 7, 7), (0.9, 1, 1))
    image = np.stack([reference.make_image((40, 90, 100), psf, seed=seed)[1] for seed in range(2)]).astype(
        np.uint16
    )
    np.save("psf.npy", psf)
    np.save("in.npy", image)
    tifffile.imwrite("in.tif", image, metadata={"axes": "TZYX"}, rowsperstrip=16)
    tifffile.imwrite("tiled.ome.tif", image, metadata={"axes": "TZYX"}, tile=(32, 32), compression="zlib")
    read = np.load if target.endswith("npy") else tifffile.imread
    how = (
        "--axes",
        "TZYX",
        "--memory-limit",
        "3MB",
        "--device",
        f"{device},cpu",
        "-o",
        target,
        "--overwrite",
    )

    report = command.json("convolve", source, "--kernel", "psf.npy", "--boundary", "circular", *how)
    assert (report["blocks"] > 1, report["approximate"]) == (True, False)
    assert relative_error(read(target), reference.convolve(image, psf[None], "circular")) < 1e-5

    job = ("deconvolve", source, "--psf", "psf.npy", "--iterations", 8, *how)
    assert "the limit is 3 MB" in command.error(*job, "--tiles", "never")
    assert "approximate" in command.run(*job, "--plot", "plot.svg").stderr
    for volume, result in zip(image, read(target), strict=True):
        assert peak_error(result, wf.deconvolve(volume, psf, iterations=8)) < 0.005


def test_a_streamed_job_that_fails_leaves_nothing(command):
    image = noise(40, 90, 100)
    image[39, 80, 7] = np.inf
    np.save("in.npy", image)
    np.save("psf.npy", noise(3, 3, 3))
    for job in (("convolve", "--kernel"), ("deconvolve", "--psf")):
        arguments = (job[0], "in.npy", job[1], "psf.npy", "-o", "out.tif", "--device=cpu", "--memory-limit")
        assert "(39, 80, 7)" in command.error(*arguments, "1MB")
        assert "but the limit is 1 kB" in command.error(*arguments, "1kB")
        assert "with its unit" in command.error(*arguments, "60", status=2)
    assert sorted(os.listdir()) == ["in.npy", "psf.npy"]
