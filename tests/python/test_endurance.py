"""Kills, exhausted memory, fork and long use leave no trace."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import reference
from reference import relative_error

import wavefold as wf

PSF = reference.gaussian_psf((5, 5, 5), (1, 1, 1))
IMAGE = np.random.default_rng(0).uniform(10, 100, (32, 60, 70)).astype(np.float32)


def bytes_written(job):
    return int(Path(f"/proc/{job.pid}/io").read_text().split("wchar:")[1].split()[0])


def test_a_kill_in_mid_write(command):
    np.save("in.npy", np.tile(IMAGE, (100, 1, 1, 1)))
    np.save("psf.npy", PSF)
    Path("out.npy").write_text("the last result")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    arguments = ("in.npy", "--axes=TZYX", "--psf=psf.npy", "--iterations=500", "-oout.npy", "--overwrite")
    with subprocess.Popen([command.program, "deconvolve", *arguments, "--device=cpu"]) as job:
        while job.poll() is None and bytes_written(job) < IMAGE.nbytes:
            time.sleep(0.01)
        job.kill()
    assert job.returncode == -signal.SIGKILL
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def one_call(seed, device):
    """A job of one of the fields, on a shape of its own."""
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, *rng.integers((5, 28, 28), (12, 48, 48))), np.float32)
    on = {"device": device, "threads": 2}
    return (
        lambda: wf.convolve(a, PSF, block=24, **on),
        lambda: wf.deconvolve(a, PSF, iterations=2, **on),
        lambda: wf.offsets.dense(a[0], a[0], window=3 + len(a), search=3, skip=8, **on).offsets,
        lambda: wf.compare.fsc(a, b, **on).correlation,
        lambda: wf.compare.match_template(a, b[:5, :5, :5], rotations=np.eye(3)[None], **on).score,
        lambda: wf.holography.propagate(a[0], 1e-3, pitch=5e-6, wavelength=5e-7, **on),
    )[seed % 6]()


def test_a_thousand_calls_from_several_threads_repeat(device):
    expected = [one_call(seed, device) for seed in range(500)]
    open_files = len(os.listdir("/proc/self/fd"))
    with ThreadPoolExecutor(4) as pool:
        for result, first in zip(pool.map(one_call, range(500), [device] * 500), expected, strict=True):
            np.testing.assert_array_equal(result, first)
    assert len(os.listdir("/proc/self/fd")) <= open_files


def in_a_fork(function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, arguments).get(120)


def each_field(device):
    return [one_call(seed, device) for seed in range(6)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_cpu_works_after_fork(device):
    each_field(device)
    for result, expected in zip(in_a_fork(each_field, "cpu"), each_field("cpu"), strict=True):
        np.testing.assert_array_equal(result, expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_cuda_after_fork_names_spawn(gpu):
    each_field(gpu)
    for seed in range(6):
        with pytest.raises(wf.DeviceError, match="spawn"):
            in_a_fork(one_call, seed, gpu)


def test_the_gpu_works_after_its_memory_ran_out(gpu):
    cupy = pytest.importorskip("cupy")
    large = np.tile(IMAGE, (8, 8, 8))
    jobs = (
        lambda: wf.Deconvolver(large.shape, PSF, device=gpu)(large),
        lambda: wf.compare.fsc(large, large, device=gpu),
        lambda: wf.holography.propagate(
            large.reshape(7680, -1), 1e-3, pitch=5e-6, wavelength=5e-7, device=gpu
        ),
    )
    expected, hoard = each_field(gpu), []
    for size in (2**34, 2**30, 2**26, 2**22):
        with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError):
            while True:
                hoard.append(cupy.cuda.Memory(size))
    try:
        for job in jobs:
            with pytest.raises(MemoryError, match=r"cuda|GPU"):
                job()
    finally:
        hoard.clear()
    for result, first in zip(each_field(gpu), expected, strict=True):
        np.testing.assert_array_equal(result, first)
    assert (
        relative_error(wf.convolve(IMAGE, PSF, device=gpu), reference.convolve(IMAGE, PSF, "mirror")) < 1e-5
    )
