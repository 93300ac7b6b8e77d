"""What the commands compute, and what they all do alike."""

import os
import pty
import resource
import shlex
import signal
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
import reference
import tifffile
from reference import relative_error

import wavefold as wf

OPTICS = ("--na", 1.2, "--immersion-index", 1.33)
JOB = ("deconvolve", "in.npy", "--psf", "psf.npy")


@pytest.fixture
def problem(command):
    psf = reference.gaussian_psf((5, 7, 7), (1, 1.2, 1.2))
    image = reference.make_image((10, 20, 24), psf)[1]
    np.save("in.npy", image)
    np.save("psf.npy", psf)
    return image, psf


def test_demo_and_every_example(command):
    report = command.json("demo")
    assert report["error_after"] < 0.5 * report["error_before"]
    truth, result = (tifffile.imread(f"wavefold-demo/{name}.tif") for name in ("truth", "deconvolved"))
    assert relative_error(result, truth) == pytest.approx(report["error_after"], rel=1e-3)
    assert len(ET.parse(report["plot"]).findall("{*}image")) == 6
    listing = command.run("--help").stdout.partition("Commands:")[2].partition("Example")[0]
    names = [line.split()[0] for line in listing.splitlines() if line.strip()]
    assert {"demo", "devices", "info", "psf", "convolve", "deconvolve"} <= set(names)
    command.run("demo", "offsets")
    command.run("demo", "fsc")
    command.run("demo", "hologram")
    for name in [*names, "holo reconstruct", "holo focus", "holo propagate", "holo convert"]:
        example = shlex.split(command.run(*name.split(), "--help").stdout.strip().splitlines()[-1])
        assert shlex.join(example).startswith(f"wavefold {name} ") or example == ["wavefold", name]
        command.run(*example[1:])


def test_devices_and_info(command, problem):
    assert [device["name"] for device in command.json("devices")["devices"]] == [
        one.name for one in wf.devices()
    ]
    image = problem[0]
    expected = {"shape": [10, 20, 24], "dtype": "float64", "axes": "ZYX", "voxel_size": None, "non_finite": 0}
    statistics = {
        "min": image.min(),
        "max": image.max(),
    }
    report = command.json("info", "in.npy")
    assert {key: report[key] for key in expected | statistics} == expected | statistics
    assert report["mean"] == pytest.approx(image.mean())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {
            "iterations": 7,
            "boundary": "mirror",
            "acceleration": "biggs_andrews",
            "background": 3,
            "floor": 0.5,
        },
        {"tolerance": 0.05, "total_variation": 0.002, "start": "image"},
        {
            "back_projector": "wiener_butterworth",
            "wiener_alpha": 0.01,
            "butterworth_beta": 0.1,
            "butterworth_order": 8,
        },
    ],
    ids=str,
)
def test_options_are_the_python_keywords(command, problem, device, options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    report = command.json(*JOB, *flags, "--device", device, "-o", "out.npy")
    assert np.array_equal(np.load("out.npy"), wf.deconvolve(*problem, device=device, **options))
    assert options.items() <= report.items()


@pytest.mark.parametrize("source", ["files", "hyperstack", "model"])
def test_each_channel_has_its_own_psf(command, device, source):
    voxel_size, wavelengths = (0.2, 0.1, 0.1), (0.45, 0.65)
    optics = {"voxel_size": voxel_size, "na": 1.2, "immersion_index": 1.33}
    psfs = [wf.psf.gibson_lanni((7, 9, 9), wavelength=wavelength, **optics) for wavelength in wavelengths]
    image = np.random.default_rng(0).poisson(200, (3, 6, 2, 14, 15)).astype(np.uint16)
    metadata = {"axes": "TZCYX", "spacing": 0.2, "unit": "um"}
    tifffile.imwrite("in.tif", image, imagej=True, resolution=(10, 10), metadata=metadata)
    model = (*OPTICS, "--wavelength", "450nm,0.65um")
    command.run("psf", *model, "--like", "in.tif", "--shape", "7x9x9", "-o", "both.tif")
    for channel, psf in enumerate(psfs):
        np.save(f"{channel}.npy", psf)
    given = {
        "files": ("--psf", "0.npy", "--psf", "1.npy"),
        "hyperstack": ("--psf", "both.tif"),
        "model": (*model, "--psf-shape", "7,9,9"),
    }[source]
    method = ("--background", "0,50", "--iterations", 25)
    command.run("deconvolve", *given, "in.tif", *method, "--device", device, "-o", "out.tif")
    result = tifffile.imread("out.tif")
    for time, channel in np.ndindex(3, 2):
        volume, options = image[time, :, channel], {"accel": "shb", "background": 50 * channel}
        expected = reference.richardson_lucy(volume, psfs[channel], 25, **options)
        assert relative_error(result[time, :, channel], expected) < 1e-3


def test_a_raw_bead_as_the_psf(command, problem):
    bead = np.pad(1000 * problem[1], ((6, 2), (3, 7), (5, 5))) + 100
    np.save("bead.npy", bead)
    command.run("deconvolve", "in.npy", "--psf", "bead.npy", "--prepare-psf", "-o", "out.npy")
    assert relative_error(np.load("out.npy"), wf.deconvolve(*problem)) < 1e-3
    np.save("shifted.npy", bead - 100)
    assert (
        "from its centre" in command.run("deconvolve", "in.npy", "--psf", "shifted.npy", "-o", "b.npy").stderr
    )


def test_a_psf_with_other_voxels_is_pointed_out(command, problem):
    command.run("psf", "--sigma", "200nm,100nm,100nm", "--voxel-size", "100nm,50nm,50nm", "-o", "fine.tif")
    assert reference.fwhm(tifffile.imread("fine.tif")) == pytest.approx([4.71] * 3, rel=0.02)
    arguments = ("in.npy", "--psf", "fine.tif", "--voxel-size", "200nm,100nm,100nm", "-o", "out.npy")
    assert (
        "has voxels of 0.1 x 0.05 x 0.05 um"
        in command.run("deconvolve", *arguments, "--no-prepare-psf").stderr
    )
    assert "it is resampled" in command.run("deconvolve", *arguments, "--overwrite").stderr


def test_sixteen_bit_output(command, problem):
    report = command.json(*JOB, "--dtype", "uint16", "--scale", 100, "-o", "out.tif")
    expected = 100 * wf.deconvolve(*problem)
    assert np.abs(tifffile.imread("out.tif") - np.minimum(expected, 65535)).max() < 0.51
    assert report["clipped"] == (expected >= 65535.5).sum() > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "a command is needed"),
        (("sharpen",), "sharpen"),
        (JOB, "--output is required"),
        (("deconvolve", "in.npy", "-o", "o.tif"), "either --psf"),
        ((*JOB, "-o", "o.tif", "--na", 1), "either --psf"),
        ((*JOB, "-o", "o.tif", "--iterations", 0), "--iterations: a whole number from 1"),
        ((*JOB, "-o", "o.tif", "--boundary", "zero"), "free, mirror or circular"),
        ((*JOB, "-o", "o.tif", "--device", "gpu"), "auto, cpu, cuda"),
        ((*JOB, "-o", "o.tif", "--plot", "o.png"), ".svg"),
        (("deconvolve", "in.npy", *OPTICS, "--wavelength", 520, "-o", "o.tif"), "with its unit"),
        (("deconvolve", "in.npy", *OPTICS, "--wavelength", "520nm", "-o", "o.tif"), "give --voxel-size"),
        (("psf", "--na", 1.2, "--wavelength", "520nm", "-o", "o.tif"), "--immersion-index"),
    ],
)
def test_wrong_usage(command, problem, arguments, cause):
    assert cause in command.error(*arguments, status=2)


@pytest.mark.parametrize(
    ("psf", "cause"),
    [
        (np.ones((0, 3, 3)), "empty"),
        (np.full((3, 3, 3), np.inf), "non-finite"),
        (np.zeros((3, 3, 3)), "sums to 0"),
        (np.ones((3, 3)), "has 2 axes"),
        (np.ones((2, 3, 3, 3)), "2 PSFs"),
    ],
)
def test_a_bad_psf(command, problem, psf, cause):
    np.save("psf.npy", psf)
    message = command.error(*JOB, "-o", "out.tif")
    assert "psf.npy" in message
    assert cause in message


def test_a_late_failure_keeps_the_old_output(command, problem, device):
    series = np.stack([problem[0]] * 3)
    series[2, 1, 2, 3] = np.nan
    np.save("in.npy", series)
    Path("out.tif").write_text("last week's")
    options = ("--axes", "TZYX", "--overwrite", "--plot", "plot.svg", "--device", device)
    message = command.error(*JOB, *options, "-o", "out.tif")
    assert "time point 2" in message
    assert "(1, 2, 3)" in message


def test_outputs_are_guarded(command, problem):
    Path("old.tif").write_text("last week's")
    Path("link.npy").symlink_to("in.npy")
    assert "--overwrite" in command.error(*JOB, "-o", "old.tif")
    assert "cannot write" in command.error(*JOB, "-o", "absent/out.tif")
    assert "cannot write" in command.error(*JOB, "-o", "out.tif", "--plot", "absent/plot.svg")
    assert ".npy" in command.error(*JOB, "-o", "out.png")
    for name in ("in.npy", "./psf.npy", "link.npy"):
        assert "it is an input" in command.error(*JOB, "-o", name, "--overwrite")
    command.run(*JOB, "-o", "old.tif", "--overwrite")
    assert tifffile.imread("old.tif").shape == (10, 20, 24)


def test_a_full_disk(command, problem):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    assert "out.tif: cannot write" in command.error(*JOB, "-o", "out.tif", preexec_fn=limit)


def test_a_job_beyond_memory(command, problem, gigabyte):
    np.lib.format.open_memmap("in.npy", "w+", np.uint8, (400, 600, 600))
    assert "of memory on cpu" in command.error(
        *JOB, "--device", "cpu", "--tiles", "never", "-o", "out.npy", preexec_fn=gigabyte
    )


def test_a_missing_gpu_is_an_error(command, problem):
    assert "cannot use cuda:99" in command.error(*JOB, "--device", "cuda:99", "-o", "out.npy")


def test_progress_on_a_terminal_and_ctrl_c(command, problem):
    ours, theirs = pty.openpty()
    job = subprocess.Popen(
        [command.program, *JOB, "--iterations", "1000000000", "-o", "out.tif"], stderr=theirs
    )
    os.close(theirs)
    shown = b""
    while b"left" not in shown:
        shown += os.read(ours, 1000)
    job.send_signal(signal.SIGINT)
    assert job.wait(60) == 130
    assert sorted(os.listdir()) == ["in.npy", "psf.npy"]

    quiet, terminal = pty.openpty()
    subprocess.run([command.program, *JOB, "--quiet", "-o", "a.tif"], stderr=terminal, check=True)
    os.write(terminal, b"end")
    assert os.read(quiet, 1000) == b"end"
    assert command.run(*JOB, "-o", "b.tif").stderr == ""
    for descriptor in (ours, quiet, terminal):
        os.close(descriptor)
