"""Cameras' streams, and the files of Openholo's generators."""

import struct
import subprocess

import handmade_files as made
import hologram_scenes as scenes
import numpy as np
import pytest
from reconstruction_support import OPTICS

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("version", "x_is_width", "options"),
    [((3, 0), True, ()), ((0, 2), True, ()), ((0, 4), False, ()), ((0, 4), True, ("--ohc-x", "columns"))],
    ids=["generator 3.0", "generator 0.2", "written by wavefold", "generator 0.4"],
)
def test_a_non_square_ohc_file(command, version, x_is_width, options):
    wave = scenes.travel(scenes.dots(1), 200)[70:178, 30:222]
    scenes.write_ohc("in.ohc", wave, (8e-6, 6e-6), version, x_is_width)
    assert (
        not command.run("holo", "convert", "in.ohc", "-o", "out.npy", *options)
        .stderr.lower()
        .count("warning")
    )
    np.testing.assert_array_equal(np.load("out.npy").squeeze(), wave)
    result = command.json("holo", "propagate", "in.ohc", "--depth", "1mm", "-o", "moved.npy", *options)
    assert result["pitch"] == pytest.approx([8, 6])


def test_an_ambiguous_ohc_file_names_the_option(command):
    scenes.write_ohc("in.ohc", scenes.travel(scenes.dots(1), 200)[70:178, 30:222], (8e-6, 8e-6), (0, 4), True)
    assert "--ohc-x" in command.run("holo", "convert", "in.ohc", "-o", "out.npy").stderr


def test_an_ohc_file_for_openholos_generators(command, tmp_path):
    wave = scenes.travel(scenes.dots(1), 200)[70:178, 30:222]
    np.save("in.npy", wave)
    command.run("holo", "convert", "in.npy", *OPTICS, "--ohc-x", "columns", "-o", "out.ohc")
    assert struct.unpack_from("<II", (tmp_path / "out.ohc").read_bytes(), 28) == (192, 108)
    command.run("holo", "convert", "out.ohc", "-o", "back.npy")
    np.testing.assert_array_equal(np.load("back.npy").squeeze(), wave)


def test_a_real_cine_file(command, holography_data):
    path = holography_data / "phantom_8bit.cine"
    frames, pitch, _ = scenes.read_cine(path)
    assert command.json("info", path)["voxel_size"][-1] == pytest.approx(pitch * 1e6, rel=1e-4)
    command.run("holo", "convert", path, "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), frames)


def test_a_cine_file_is_stored_from_the_bottom_up(tmp_path):
    (tmp_path / "in.cine").write_bytes(made.cine())
    image = wf.io.open(tmp_path / "in.cine")
    expected = np.arange(60).reshape(3, 4, 5)[:, ::-1]
    np.testing.assert_array_equal(np.asarray(image), expected)
    np.testing.assert_array_equal(image[1, 1:3, 2:], expected[1, 1:3, 2:])
    assert image.voxel_size[-1] == pytest.approx(20)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.cine", made.cine(packing=256), "packed"),
        ("in.cine", made.cine(compression=2), "colour"),
        ("in.cine", made.cine(bits=48), "colour"),
        ("in.cine", made.cine(compression=1), "JPEG"),
        ("in.cine", made.cine()[:-3], "truncated"),
        ("in.cine", made.cine()[:900], "cut short"),
        ("in.holo", made.holo()[:-3], "truncated"),
        ("in.holo", made.holo(kind=2), "moments"),
        ("in.holo", made.holo(bits=12), "12 bits"),
        ("in.holo", made.holo((0, 4, 5)), "0 frames"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stream_that_cannot_be_read_names_its_cause(command, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    message = command.error("holo", "reconstruct", name, *OPTICS, "-o", "out.npy")
    assert name in message
    assert cause in message


def test_a_broken_footer_is_no_error(command, tmp_path):
    (tmp_path / "in.holo").write_bytes(made.holo(footer=b'{"info": {"pixel_p'))
    assert command.json("info", "in.holo")["shape"] == [3, 4, 5]


@pytest.fixture
def series(rng):
    wave = scenes.travel(scenes.dots(1, 5), 150, 0.12)[16:240]
    return np.stack([scenes.expose(wave, rng) for _ in range(3)]).astype(np.uint16)


@pytest.mark.parametrize("big_endian", [False, True])
def test_a_holo_file_brings_its_optics(command, series, big_endian):
    footer = {
        "info": {"pixel_pitch": {"x": 1.0, "y": 1.0}, "camera_fps": 500},
        "compute_settings": {"image_rendering": {"lambda": 6e-7}},
    }
    scenes.write_holo("in.holo", series, footer, big_endian)
    assert command.json("holo", "reconstruct", "in.holo", "-o", "out.npy")["depth"] == pytest.approx(
        150, abs=15
    )
    command.run("holo", "convert", "in.holo", "-o", "frames.npy")
    np.testing.assert_array_equal(np.load("frames.npy"), series)


def test_raw_frames_on_standard_input(command, series, tmp_path):
    """The truth is the result from a file."""
    np.save("in.npy", series)
    command.run("holo", "reconstruct", "in.npy", *OPTICS, "-o", "file.npy")
    line = [
        "wavefold",
        "holo",
        "reconstruct",
        "-",
        "--raw-shape",
        "224,256",
        "--raw-dtype",
        "uint16",
        *OPTICS,
    ]
    whole = subprocess.run(
        [*line, "-o", "pipe.npy"], input=series.tobytes(), capture_output=True, check=False
    )
    assert whole.returncode == 0, whole.stderr
    np.testing.assert_allclose(np.load("pipe.npy"), np.load("file.npy"), atol=1e-4)
    cut = subprocess.run(
        [*line, "-o", "cut.npy"], input=series.tobytes()[:-100], capture_output=True, check=False
    )
    assert cut.returncode == 1
    assert not (tmp_path / "cut.npy").exists()


def test_a_plans_later_results_leave_the_kept_ones_alone(device):
    """The results are large enough for the plan to reuse the memory of those that were dropped."""
    frames = np.random.default_rng(0).uniform(1, 2, (3, 17, 512, 512)).astype("c8")
    plan = wf.holography.Reconstructor(frames[0], pitch=1, wavelength=0.6, depth=0, device=device)
    view = plan(frames[0]).amplitude[5]
    plan(frames[1])
    last = plan(frames[2]).amplitude
    del plan
    np.testing.assert_allclose(view, frames[0, 5].real, rtol=1e-5)
    np.testing.assert_allclose(last, frames[2].real, rtol=1e-5)
