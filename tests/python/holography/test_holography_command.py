"""The holo commands and their files."""

import struct
from pathlib import Path
from xml.etree import ElementTree

import holography_reference as reference
import imagecodecs
import numpy as np
import pytest
import tifffile
from holography_checks import assert_close, random_field

from wavefold import holography as holo

OPTICS = ("--pitch=3um,4um", "--wavelength=532nm")
IN_MICROMETERS = {"pitch": (3, 4), "wavelength": 0.532}
CARRIER = (-0.27, 0.23)


def write_config(name="in.xml", **elements):
    elements = {
        "pixel_number_x": 5,
        "pixel_number_y": 7,
        "height": 15e-6,
        "width": 28e-6,
        "wavelength": 532e-9,
    } | elements
    Path(name).write_text(
        "<any>"
        + "".join(f"<{key}> {value} </{key}>" for key, value in elements.items() if value is not None)
        + "</any>"
    )
    return f"--config={name}"


def ohc_bytes(samples, shape=(1, 5, 7), coding=2, arrangement=2, kind=10, storage=1, wavelength=(532, 5)):
    channels, data = shape[0], np.asarray(samples, "<f8" if kind == 10 else "<f4").tobytes()
    header = struct.pack(
        "<3I2dBI7B2dQB",
        65 + 8 * channels,
        *shape[1:],
        3,
        4,
        4,
        channels,
        2,
        arrangement,
        wavelength[1],
        kind,
        storage,
        coding,
        0,
        -1,
        1,
        len(data),
        0,
    )
    body = header + struct.pack(f"<{channels}d", *[wavelength[0]] * channels) + data
    return struct.pack("<2sQ2B3I", b"OH", 24 + len(body), 0, 4, 0, 0, 89 + 8 * channels) + body


def converted(command, name, *options):
    command.run("holo", "convert", name, *options, "-oout.npy", "--overwrite")
    return np.load("out.npy")


def words_in(picture):
    return " ".join(ElementTree.parse(picture).getroot().itertext())


@pytest.mark.parametrize("arrangement", [1, 2])
@pytest.mark.parametrize("kind", [9, 10])
@pytest.mark.parametrize("coding", [1, 2, 3, 4])
def test_reading_ohc(command, arrangement, kind, coding):
    Path("a.OHC").write_bytes(
        ohc_bytes(
            random_field((210,)).real[: 210 if coding < 3 else 105], (3, 5, 7), coding, arrangement, kind
        )
    )
    assert_close(
        converted(command, "a.OHC"),
        reference.read_ohc("a.OHC")[0],
        np.complex128 if kind == 10 else np.complex64,
    )


@pytest.mark.parametrize("wavelength", [(532, 5), (532e-9, 5), (0.532, 4)])
def test_ohc_keeps_its_optics(command, wavelength):
    field = random_field((5, 7))
    Path("a.ohc").write_bytes(ohc_bytes([field.real, field.imag], wavelength=wavelength))
    command.run("holo", "propagate", "a.ohc", "--z=20um", "-ob.ohc")
    result, pitch, wavelengths = reference.read_ohc("b.ohc")
    assert_close(result[0], holo.propagate(field, 20, **IN_MICROMETERS), np.complex128)
    assert [*pitch, *wavelengths] == pytest.approx([3e-6, 4e-6, 532e-9])
    assert command.json("info", "b.ohc")["voxel_size"] == pytest.approx([3, 4])


@pytest.mark.parametrize("shape", [(5, 7), (3, 5, 7)])
def test_bin_pairs(command, shape):
    field = random_field(shape)
    np.save("in.npy", field)
    colours = "--wavelength=" + ",".join(["532nm"] * (len(field) if len(shape) == 3 else 1))
    command.run("holo", "convert", "in.npy", "--pitch=3um,4um", colours, "-oa_re.bin")
    name, plane = ("a_im_B.bin", field[2]) if len(shape) == 3 else ("a_im.bin", field)
    assert np.fromfile(name).tolist() == plane.imag.ravel("F").tolist()
    for given in ("a_re.bin", name):
        assert converted(command, given).tolist() == field.tolist()
    assert command.json("holo", "convert", name, "-ob.npy")["pitch"] == pytest.approx([3, 4])
    plane.real.tofile("alone.bin")
    assert converted(command, "alone.bin", write_config()).tolist() == plane.real.tolist()


@pytest.mark.parametrize("shape", [(5, 7), (3, 5, 7)])
def test_bmp_pairs(command, shape):
    field = random_field(shape)
    np.save("in.npy", field)
    command.run(
        "holo",
        "convert",
        "in.npy",
        "--wavelength=" + ("532nm" if len(shape) == 2 else "633nm,532nm,473nm"),
        "-oa_re.bmp",
    )

    def stretched(part):
        return np.rint(
            255 * (part - part.min((-2, -1), keepdims=True)) / np.ptp(part, (-2, -1), keepdims=True)
        )

    expected = stretched(field.real) + 1j * stretched(field.imag)
    stored = imagecodecs.imread("a_im.bmp")
    assert (stored if len(shape) == 2 else np.moveaxis(stored, -1, 0)).tolist() == expected.imag.tolist()
    assert converted(command, "a_re.bmp", "--keep-mean").tolist() == expected.tolist()
    assert_close(
        converted(command, "a_im.bmp"), expected - expected.mean((-2, -1), keepdims=True), np.complex64
    )


@pytest.mark.parametrize(
    ("name", "dtype"), [("a.png", np.uint8), ("a.png", np.uint16), ("a.bmp", np.uint8), ("a.tif", np.uint16)]
)
def test_camera_frames(command, name, dtype):
    colours = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (5, 7, 3), dtype)
    write = (
        (lambda path, pixels: tifffile.imwrite(path, pixels)) if name.endswith("tif") else imagecodecs.imwrite
    )
    write(name, colours[..., 0].copy())
    assert converted(command, name).tolist() == colours[..., 0].tolist()
    write(name, colours)
    assert converted(command, name, "--channel=1").tolist() == colours[..., 1].tolist()
    assert "--channel" in command.error("holo", "focus", name, *OPTICS, status=2)
    if not name.endswith("tif"):
        write(name, colours[..., [0, 0, 0]].copy())
        assert converted(command, name).tolist() == colours[..., 0].tolist()


def test_xml(command):
    np.save("in.npy", random_field((5, 7)))
    arguments = ("holo", "propagate", "in.npy", "--z=1um", "-oout.npy")
    for missing in ("height", "wavelength"):
        assert f"no element <{missing}>" in command.error(*arguments, write_config(**{missing: None}))
    assert "<width> is 0" in command.error(*arguments, write_config(width=0))
    assert '"1,5"' in command.error(*arguments, write_config(width="1,5"))
    assert "<focal_length_R>" in command.error(
        "holo", "convert", "in.npy", "--to=color", "-oout.npy", write_config()
    )
    report = command.json(
        *arguments, write_config(pixel_number_x=None, pixel_number_y=None, rows=9, Cols=7, other="?")
    )
    assert report["pitch"] == pytest.approx([3, 4])
    assert "9 rows" in report["warnings"][0]


def test_bad_input(command):
    whole = ohc_bytes(np.ones(70))
    picture = bytes(imagecodecs.bmp_encode(np.ones((20, 30), np.uint8)))
    png = bytes(imagecodecs.png_encode(np.eye(30, dtype=np.uint8)))
    for name, content, words in [
        ("short.ohc", whole[:-10], ["647", "657"]),
        ("header.ohc", whole[:40], ["40", "89"]),
        ("text.ohc", b"OH\r\n123\r\n" * 20, ["text form"]),
        ("integers.ohc", ohc_bytes(np.ones(70), kind=3), ["sample type is 3"]),
        ("linked.ohc", ohc_bytes(np.ones(70), storage=2), ["linked"]),
        ("short.bmp", picture[:-100], ["truncated"]),
        ("short.png", png[:-30], ["truncated", str(len(png) - 30), str(len(png) - 12)]),
        ("lone_re.bmp", picture, ["lone_im.bmp"]),
        ("bare_re.bin", bytes(80), ["XML"]),
    ]:
        Path(name).write_bytes(content)
        message = command.error("holo", "convert", name, "-oout.npy")
        assert all(word in message for word in words), message
    np.save("in.npy", np.ones((2, 5, 7)))
    np.save("nan.npy", np.full((5, 7), np.nan))
    reconstruct = ("holo", "reconstruct", "in.npy", "-oout.npy")
    assert "--pitch: a length with its unit" in command.error(
        *reconstruct, "--pitch=6.9", "--wavelength=633nm", status=2
    )
    assert "--wavelength: a positive length" in command.error(
        *reconstruct, "--pitch=6.9um", "--wavelength=-1nm", status=2
    )
    assert "--pitch is needed" in command.error(*reconstruct, "--wavelength=633nm", status=2)
    assert "at least 3 frames, not 2" in command.error(*reconstruct, *OPTICS, "--geometry=phase_shift")
    assert "nan.npy: the frame has pixels that are not finite" in command.error(
        "holo", "focus", "nan.npy", *OPTICS
    )
    assert "one complex field" in command.error("holo", "propagate", "in.npy", *OPTICS, "--z=0", "-oout.ohc")
    assert "an input" in command.error("holo", "convert", "in.npy", "-oin.npy", "--overwrite")
    assert "reconstruct" in command.error("holo", status=2)


def test_propagate(command, device):
    fields = random_field((2, 20, 31), np.complex64)
    np.save("in.npy", fields)
    done = command.run(
        "holo",
        "propagate",
        "in.npy",
        *OPTICS,
        "--depth=-10um,50um",
        "--samples=4",
        "-oout.npy",
        "--plot=out.svg",
        "--device",
        device,
    )
    expected = holo.propagate(fields, [10, -10, -30, -50], **IN_MICROMETERS)
    assert_close(np.load("out.npy"), expected, np.complex64)
    assert "critical distance of 338.3 µm" in done.stdout
    assert "Phase" in words_in("out.svg")
    command.run(
        "holo",
        "propagate",
        "in.npy",
        "--pitch=30um,40um",
        "--magnification=10",
        OPTICS[1],
        "--z=10um,-10um",
        "-oout.tif",
    )
    assert_close(tifffile.imread("out.tif"), abs(expected[:2]).swapaxes(0, 1), np.complex64)
    assert (
        "check the units"
        in command.run("holo", "propagate", "in.npy", *OPTICS, "--z=10m", "-ofar.npy").stderr
    )


def test_convert(command, device):
    field = random_field((3, 5, 7))
    np.save("one.npy", field[0])
    np.save("three.npy", field)
    config = write_config(
        z=1e-4, NA=-0.5, reduction_rate=0.1, focal_length_R=3e-4, focal_length_G=2e-4, focal_length_B=1e-4
    )
    for name, options, expected in [
        ("one.npy", ["--to=fft"], np.fft.fft2(field[0])),
        ("one.npy", ["--to=ifft", "--form=phase"], np.angle(np.fft.ifft2(field[0]))),
        ("one.npy", ["--to=unwrapped"], reference.unwrap(np.angle(field[0]))),
        ("one.npy", ["--to=hpo", config], reference.to_hpo(field[0], (3, 4), 0.532, 100, 0.05)),
        (
            "one.npy",
            ["--to=off-axis", "--angles=1,-2", config],
            reference.to_off_axis(field[0], (3, 4), 0.532, np.radians([1, -2])),
        ),
        (
            "three.npy",
            ["--to=color", "--wavelength=633nm,532nm,473nm", config],
            reference.compensate_colour(field, (3, 4), [0.633, 0.532, 0.473], [300, 200, 100]),
        ),
    ]:
        assert_close(converted(command, name, *options, "--device", device), expected, np.complex128)
    np.save("steps.npy", [reference.record(field[0], (0, 0), shift) for shift in np.radians([0, 80, 200])])
    assert_close(converted(command, "steps.npy", "--to=field", "--shifts=0,80,200"), field[0], np.complex128)


@pytest.mark.parametrize("metric", ["tog", "sharpness", "axis_transform"])
def test_focus(command, device, metric):
    np.save("in.npy", reference.propagate(reference.make_object((96, 128), "bright"), (3, 4), 0.532, 900))
    arguments = ("holo", "focus", "in.npy", *OPTICS, "--metric", metric, "--device", device)
    report = command.json(*arguments, "--interval=2mm,0.1mm", "--plot=focus.svg")
    assert report["depth"] == pytest.approx(900, abs=10)
    assert "Amplitude" in words_in("focus.svg")
    assert "inside the interval" in command.run(*arguments, "--interval=0.92mm,1mm").stderr


def test_a_stack_is_reconstructed(command, device):
    y, x = np.ogrid[:200, :240]
    phases = [height * np.exp(-((y - 100) ** 2 + (x - 110) ** 2) / 1500) for height in np.linspace(2, 9, 11)]
    frames = [
        reference.record(reference.propagate(np.exp(1j * phase), (3, 4), 0.532, 800), CARRIER)
        for phase in [0 * phases[0], *phases]
    ]
    tifffile.imwrite("frames.tif", np.uint16(900 * np.array(frames[1:]) + 100))
    tifffile.imwrite("empty.tif", np.uint16(900 * frames[0] + 100))
    np.save("dark.npy", np.full((200, 240), 100))
    options = (
        "--background=empty.tif",
        "--dark=dark.npy",
        "--depth=0.8mm",
        "--flatten=plane",
        "--device",
        device,
    )
    report = command.json(
        "holo", "reconstruct", "frames.tif", *OPTICS, *options, "-oout.tif", "--plot=out.svg"
    )
    result = tifffile.imread("out.tif")
    assert (result.shape, report["residues"]) == ((11, 2, 200, 240), 0)
    assert abs(result[:, 0] - 1)[:, 20:-20, 20:-20].max() < 0.03
    assert abs(result[:, 1] - phases)[:, 20:-20, 20:-20].max() < 0.06
    assert command.json("info", "out.tif")["voxel_size"] == pytest.approx([3, 4])
    assert "Unwrapped phase" in words_in("out.svg")


def test_demo(command, device):
    report = command.json("demo", "hologram", "--device", device)
    assert report["depth"] == pytest.approx(report["true_depth"], abs=2)  # half its depth of field
    assert report["phase_error"] < 0.03
    assert "Focus: " in words_in("wavefold-demo/hologram.svg")


def test_steps_with_a_file_each(command):
    field = 0.3 * random_field((20, 31))
    frames = np.uint8(
        [20 * reference.record(field, (0, 0), shift) for shift in np.radians([0, 90, 180, 270])]
    )
    names = [f"I{k}.npy" for k in range(4)]
    for name, frame in zip(names, frames, strict=True):
        np.save(name, frame)
    expected = reference.phase_shift(frames, np.radians([0, 90, 180, 270])).conj()
    assert_close(
        converted(command, *names, "--to=field", "--geometry=phase_shift", "--conjugate"),
        expected,
        np.complex64,
    )
    np.save(names[2], frames[2, 1:])
    assert "I2.npy: it is 19x31" in command.error("holo", "convert", *names, "-oother.npy")


def test_conversions_lose_nothing_silently(command):
    colours = np.random.default_rng(0).integers(70, 200, (20, 31, 3), np.uint8)
    np.save("colours.npy", colours)
    command.run("holo", "convert", "colours.npy", "--channel=2", "-oblue.png")
    assert converted(command, "blue.png").tolist() == colours[..., 2].tolist()
    write_config("a.xml", NA=0.5)
    assert (
        "--index" in command.run("holo", "convert", "blue.png", *OPTICS, "--index=1.33", "-oa_re.bin").stderr
    )
    assert "a_im.bmp, a_re.bmp.xml" in command.run("holo", "convert", "a_re.bin", "-oa_re.bmp").stdout
    assert "<NA>" in Path("a.xml").read_text()
    assert "--pitch" in command.error("holo", "focus", "a_re.bin", "--magnification=40", status=2)
