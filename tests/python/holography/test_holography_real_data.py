"""Recorded holograms and Openholo's samples, against published values and other programs."""

import zipfile

import holography_reference as reference
import numpy as np
import pytest
import tifffile
from reference import relative_error

from wavefold import holography as holo


@pytest.fixture(scope="module")
def samples(holography_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("openholo")
    with zipfile.ZipFile(holography_data / "openholo_samples.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize(
    ("name", "depth", "coherence", "by_tog"), [("0.05", -50001, 0.82, -49950), ("0.1", -100000, 0.89, -99998)]
)
def test_openholos_points(command, samples, device, name, depth, coherence, by_tog):
    config = samples / ("TestSpecHoloParam.xml" if name == "0.1" else "holoParam_old.xml")
    arguments = ("holo", "focus", samples / f"{name}point_re.bmp", "--config", config, "--device", device)
    report = command.json(*arguments, "--metric=axis_transform", "--interval=-0.2m,0.2m")
    assert (report["depth"], report["coherence"]) == (
        pytest.approx(depth, abs=1),
        pytest.approx(coherence, abs=0.006),
    )
    report = command.json(
        *arguments, "--interval=-0.13m,-0.03m", "--metric=tog", "--model=fresnel", "--padding=none"
    )
    assert report["depth"] == pytest.approx(by_tog, abs=10)
    assert command.json(*arguments)["depth"] == pytest.approx(depth, abs=70)  # a tenth of the depth of field


def test_points_at_several_depths_have_no_sure_focus(command, samples, device):
    """They lie from 0.58 to 0.75 m away, give or take 0.05."""
    optics = ("--config", samples / "TestSpecHoloParam.xml", "--device", device)
    report = command.json("holo", "focus", samples / "3_point_re.bmp", *optics)
    assert report["focus_verdict"] == "uncertain"
    assert 0.53e6 < report["depth"] < 0.8e6


def test_openholos_other_samples(command, samples, device):
    box = (
        "holo",
        "focus",
        samples / "sampleComplexH_im.bmp",
        "--config",
        samples / "TestSpecCH.xml",
        "--device",
        device,
    )
    assert command.json(*box, "--interval=40mm,80mm", "--metric=tog", "--model=fresnel", "--padding=none")[
        "depth"
    ] == pytest.approx(57200, abs=100)
    command.run("holo", "convert", samples / "3_point_re.bmp", "-opoints.npy")
    binned = np.load("points.npy").reshape(256, 4, 256, 4).mean((1, 3))
    optics = {
        "pitch": 0.01 / 256,
        "wavelength": 532e-9,
        "model": "fresnel",
        "padding": "none",
        "device": device,
    }
    for (row, column), depth in {(590, 305): 0.75, (455, 710): 0.61, (738, 712): 0.58}.items():
        roi = np.s_[row // 4 - 10 : row // 4 + 10, column // 4 - 10 : column // 4 + 10]
        assert holo.autofocus(binned, (0.3, 1), metric="peak", roi=roi, **optics).depth == pytest.approx(
            depth, abs=0.05
        )


def test_ohc_files(command, samples, holography_data):
    assert command.json("holo", "convert", samples / "mesh_test.ohc", "-omesh.npy")["pitch"] == pytest.approx(
        [8, 8]
    )
    mesh = np.load("mesh.npy")
    assert (mesh[0, 1], (abs(mesh) ** 2).sum()) == pytest.approx(
        (1.77848e-11 - 2.29876e-10j, 3.156224e-6), rel=1e-5
    )
    command.run("holo", "convert", holography_data / "ramp_rgb.ohc", "-oramp.ohc")
    field, pitch, wavelengths = reference.read_ohc("ramp.ohc")
    assert field.tolist() == (np.arange(72).reshape(3, 4, 6)[::-1] * (1 + 0.5j)).tolist()
    assert (pitch, wavelengths) == (None, pytest.approx([633e-9, 532e-9, 473e-9]))


def test_openholos_results(holography_data, device):
    """Its frequencies are half a bin off, which a tilt of the field before and after imitates."""
    golden, pitch = np.load(holography_data / "openholo_golden.npz"), np.array([10e-6, 8e-6])
    field, optics = golden["field"], {"wavelength": 532e-9, "device": device}
    y, x = np.ogrid[:64, :96]
    stretched = pitch * field.shape / np.subtract(field.shape, 1)
    assert (
        relative_error(holo.to_off_axis(field, (0.01, 0.02), pitch=stretched, **optics), golden["off_axis"])
        < 3e-6
    )
    assert holo.depth_by_sharpness(
        field, (0, 0.012), pitch=pitch, steps=24, threshold=0.1, **optics
    ).depth == pytest.approx(0.006)
    ours = holo.propagate(field, -0.006, pitch=pitch, model="fresnel", padding="none", **optics)
    assert np.linalg.norm(ours - golden["propagated"]) / np.linalg.norm(ours) == pytest.approx(0.1, abs=0.02)
    # On twice the extent a tilt by half a bin is periodic.
    tilt = np.exp(1j * np.pi * (np.arange(128)[:, None] / 64 + np.arange(192) / 96))
    tilted = np.tile(field, (2, 2)) * tilt
    for key, result in {
        "propagated": holo.propagate(tilted, -0.006, pitch=pitch, model="fresnel", padding="none", **optics),
        "hpo": holo.to_hpo(tilted, 0.006, pitch=pitch, na=0.016, **optics),
        "cac_rgb": holo.compensate_color(
            np.array([tilted] * 3),
            pitch=(1e-3 / 64, 1e-3 / 96),
            wavelengths=[633e-9, 532e-9, 473e-9],
            focal_lengths=[0.0259, 0.0256, 0.0254],
            device=device,
        ),
    }.items():
        assert np.linalg.norm((result / tilt)[..., y, x] - golden[key]) < 3e-6 * np.linalg.norm(
            golden[key]
        ), key


def test_the_sphere(command, holography_data, device):
    data = np.load(holography_data / "sphere_inline.npz")
    np.save("sphere.npy", data["hologram"])
    np.save("backgrounds.npy", data["backgrounds"])
    arguments = (
        "sphere.npy",
        "--background=backgrounds.npy",
        "--pitch=0.0851um",
        "--wavelength=660nm",
        "--index=1.33",
        "--device",
        device,
    )
    report = command.json("holo", "focus", *arguments, "--interval=5um,30um", "--padding=none")
    assert (report["geometry"], report["depth"]) == ("in_line", pytest.approx(17.17, abs=0.05))
    assert command.json("holo", "reconstruct", *arguments, "-oout.npy")["depth"] == pytest.approx(
        17.17, abs=0.2
    )
    amplitude = np.load("out.npy")[0]
    assert np.unravel_index(abs(amplitude - 1).argmax(), amplitude.shape) == pytest.approx((284, 257), abs=1)
    divided = holo.divide_background(data["hologram"], data["backgrounds"], device=device)
    theirs = data["holopy_amplitude_17um"].astype(float)
    ours = holo.propagate(
        divided,
        -17,
        pitch=0.0851,
        wavelength=0.66,
        index=1.33,
        padding="none",
        form="amplitude",
        device=device,
    )
    assert relative_error(ours[156:412, 128:384], theirs) < 0.02


def test_the_cell(holography_data, device):
    data = np.load(holography_data / "cell_field.npz")
    optics = {"pitch": 0.139, "wavelength": 0.647, "index": 1.3333, "device": device}
    for model, key in [("angular_spectrum", "nrefocus_asm_3um"), ("fresnel", "nrefocus_fresnel_3um")]:
        assert (
            abs(holo.propagate(data["field"], 3, model=model, padding="none", **optics) - data[key]).max()
            < 1e-5
        )
    for metric, depth in [("gradient", 0.85), ("tamura", 1.0)]:
        assert holo.autofocus(
            data["field"], (-5, 5), metric=metric, extreme="min", **optics
        ).depth == pytest.approx(depth, abs=0.01)


def test_the_cell_off_axis(holography_data, device):
    data = np.load(holography_data / "cell_off_axis.npz")
    result = holo.reconstruct(
        data["hologram"],
        background=data["background"],
        pitch=1,
        wavelength=0.5,
        depth=0,
        periodic=True,
        device=device,
    )
    assert result.carrier == pytest.approx((-0.2014, -0.1220), abs=1e-4)
    assert result.phase[90:110, 95:115].mean() - np.median(result.phase[:20]) == pytest.approx(3.83, abs=0.01)
    assert np.angle(np.exp(1j * result.phase) / data["qpretrieve_field"])[16:-16, 16:-16].std() < 0.034


@pytest.mark.parametrize(("metric", "depth"), [("tog", -28900), ("gradient", -28200), ("tamura", -27900)])
def test_the_resolution_target(command, holography_data, device, metric, depth):
    arguments = (
        holography_data / "usaf_off_axis.tif",
        "--pitch=6.9um",
        "--wavelength=633nm",
        "--device",
        device,
    )
    report = command.json(
        "holo",
        "focus",
        *arguments,
        "--metric",
        metric,
        "--periodic",
        "--padding=none",
        "--interval=-60mm,0mm",
    )
    assert report["carrier"] == pytest.approx([-0.2332, -0.2523], abs=1e-4)
    assert report["depth"] == pytest.approx(depth, abs=100)


def test_the_resolution_target_in_one_command(command, holography_data, device):
    arguments = (
        holography_data / "usaf_off_axis.tif",
        "--pitch=6.9um",
        "--wavelength=633nm",
        "--device",
        device,
    )
    assert command.json("holo", "reconstruct", *arguments, "-oout.tif")["depth"] == pytest.approx(
        -28800,
        abs=2200,  # the metrics range from -27 900 to -28 900, and the depth of field is 5700
    )
    assert tifffile.imread("out.tif").shape == (2, 1024, 1224)


def test_the_horse(command, holography_data, device):
    path, optics = (
        holography_data / "horse_fresnel.tif",
        ("--pitch=5um", "--wavelength=633nm", "--device", device),
    )
    command.run(
        "holo", "propagate", path, *optics, "--z=-0.65m", "--model=single_fft", "--subtract-mean", "-oout.tif"
    )
    frame = tifffile.imread(path)
    expected = abs(reference.fresnel_transform(frame - frame.mean(), (5, 5), 0.633, -650000)[0])
    assert relative_error(tifffile.imread("out.tif"), expected) < 1e-5


def test_the_lens(holography_data, device):
    def peaks(field):
        spectrum = abs(np.fft.fft2(field - field.mean()))
        at = np.unravel_index(spectrum.argmax(), spectrum.shape)
        return np.fft.fftfreq(256)[list(at)], spectrum[-at[0], -at[1]] / spectrum.max()

    frames = np.load(holography_data / "lens_phase_shift.npz")["frames"]
    frequency, ratio = peaks(holo.phase_shift(frames, device=device))
    assert [*frequency, ratio] == pytest.approx([-0.043, 0.012, 0.26], abs=0.006)
    shifts = holo.estimate_shifts(frames, device=device)
    assert np.degrees(shifts) == pytest.approx([0, 52, 112, 173], abs=2)
    assert peaks(holo.phase_shift(frames, shifts, device=device))[1] == pytest.approx(0.12, abs=0.01)
