"""MRC, EM, STAR and tilt lists as people have them."""

import gzip
import struct
from pathlib import Path

import compare_reference as reference
import mrcfile
import numpy as np
import pytest
from cryo_files import read_map, read_star, write_map, write_star

VOLUME = np.arange(60).reshape(3, 4, 5)
MODES = {0: "i1", 1: "i2", 2: "f4", 6: "u2", 12: "f2"}


def mrc_bytes(data, shape=(3, 4, 5), mode=2, order="<", axes=(1, 2, 3), extended=0, patches=()):
    """`shape` is in the file's order. The voxels are 1.5 x 2 x 2.5 Å along x, y and z."""
    header = bytearray(1024 + extended)
    struct.pack_into(
        f"{order}10i6f3i", header, 0, *shape[::-1], mode, 1, 2, 3, 5, 4, 3, 7.5, 8, 7.5, 90, 90, 90, *axes
    )
    struct.pack_into(f"{order}2i", header, 88, 1, extended)
    header[208:214] = b"MAP " + (b"\x44\x44" if order == "<" else b"\x11\x11")
    for offset, patch in patches:
        header[offset : offset + len(patch)] = patch
    return bytes(header) + (data if isinstance(data, bytes) else data.astype(order + MODES[mode]).tobytes())


def voxels_of(command, name, content):
    Path(name).write_bytes(content)
    np.save("one.npy", np.ones((1, 1, 1)))
    done = command.run("convolve", name, "--kernel=one.npy", "-oout.npy", "--overwrite")
    return np.load("out.npy").round(2), done.stderr


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", "<>")
def test_modes_and_byte_orders(command, mode, order):
    expected = VOLUME - (0 if mode == 6 else 30)
    voxels, warnings = voxels_of(command, "a.mrc", mrc_bytes(expected, mode=mode, order=order, extended=37))
    assert (voxels.tolist(), warnings) == (expected.tolist(), "")


@pytest.mark.parametrize("axes", [(1, 3, 2), (2, 1, 3), (2, 3, 1), (3, 1, 2), (3, 2, 1)])
def test_permuted_axes_equal_their_twin(command, axes):
    stored = VOLUME.transpose([3 - axis for axis in axes[::-1]])
    assert (
        voxels_of(command, "A.MAP.gz", gzip.compress(mrc_bytes(stored, stored.shape, axes=axes)))[0].tolist()
        == VOLUME.tolist()
    )
    Path("twin.mrc").write_bytes(mrc_bytes(VOLUME))
    assert command.json("compare", "A.MAP.gz", "twin.mrc")["ccc"] == pytest.approx(1)
    info = command.json("info", "A.MAP.gz")
    assert info["voxel_size"] == pytest.approx([2.5e-4, 2e-4, 1.5e-4])
    assert info["start"] == [axes.index(axis) + 1 for axis in (3, 2, 1)]


def test_bytes_nibbles_and_complex(command):
    imod = (152, struct.pack("<2i", 1146047817, 0))
    assert voxels_of(command, "a.rec", mrc_bytes(4 * VOLUME, mode=0, patches=[imod]))[0].max() == 236
    Path("b.rec").write_bytes(mrc_bytes(4 * VOLUME, mode=0))
    assert command.json("compare", "a.rec", "b.rec", "--bytes=unsigned")["ccc"] == pytest.approx(1)
    assert command.json("compare", "a.rec", "b.rec")["b"]["mean"] == pytest.approx(
        (4 * VOLUME).astype("i1").mean()
    )
    padded = np.pad(VOLUME % 16, [(0, 0), (0, 0), (0, 1)])
    packed = (padded[..., ::2] + 16 * padded[..., 1::2]).astype("u1").tobytes()
    assert voxels_of(command, "c.st", mrc_bytes(packed, mode=101))[0].tolist() == (VOLUME % 16).tolist()
    Path("d.mrc").write_bytes(mrc_bytes((VOLUME * (3 + 4j)).astype("<c8").tobytes(), mode=4))
    assert command.json("info", "d.mrc")["max"] == pytest.approx(5 * 59)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("stamp", [b"MAP \x44\x11\0\0", b"MAP \x44   ", bytes(8)])
def test_odd_headers_warn_once(command, order, stamp):
    voxels, warnings = voxels_of(
        command, "a.mrc", mrc_bytes(VOLUME, order=order, axes=(0, 0, 0), patches=[(208, stamp)])
    )
    assert voxels.tolist() == VOLUME.tolist()
    assert warnings.count("warning") == 1
    assert "1 2 3" in warnings


def test_stacks(command):
    with mrcfile.new("volumes.mrc", np.stack([VOLUME, VOLUME + 60]).astype("f4")):
        pass
    assert command.json("info", "volumes.mrc")["shape"] == [2, 3, 4, 5]
    assert "2 volumes" in command.error("fsc", "volumes.mrc", "volumes.mrc")
    with mrcfile.new("images.mrcs", VOLUME.astype("f4")) as images:
        images.set_image_stack()
    Path("images.mrc").write_bytes(Path("images.mrcs").read_bytes())
    assert command.json("info", "images.mrcs")["axes"] == "TYX"
    assert command.json("compare", "images.mrcs", "images.mrc")["shape"] == [3, 4, 5]


@pytest.mark.parametrize(("code", "kind"), [(1, "i1"), (2, "i2"), (4, "i4"), (5, "f4"), (9, "f8")])
def test_em(command, code, kind):
    header = struct.pack("<4B3i", 6, 0, 0, code, 5, 4, 3).ljust(512, b"\0")
    assert voxels_of(command, "a.em", header + VOLUME.astype(kind).tobytes())[0].tolist() == VOLUME.tolist()
    command.run("convolve", "a.em", "--kernel=one.npy", "-oout.em")
    assert read_map("out.em") == pytest.approx(VOLUME, abs=1e-4)


def test_broken_files(command):
    whole = mrc_bytes(VOLUME)
    for name, content, words in [
        ("short.mrc", whole[:-10], ["1254", "1264"]),
        ("short.map.gz", gzip.compress(whole)[:-30], ["short.map.gz"]),
        ("header.mrc", whole[:500], ["500", "1024"]),
        ("rgb.mrc", mrc_bytes(bytes(180), mode=16), ["16 (RGB)"]),
        ("axes.mrc", mrc_bytes(VOLUME, axes=(1, 1, 3)), ["1 1 3"]),
        ("huge.mrc", mrc_bytes(VOLUME, shape=(9000, 9000, 9000)), ["1264"]),
        ("short.em", struct.pack("<4B3i", 6, 0, 0, 5, 5, 4, 3).ljust(600, b"\0"), ["600", "752"]),
    ]:
        Path(name).write_bytes(content)
        message = command.error("info", name)
        assert all(word in message for word in words), message


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_written_maps_are_valid_and_keep_their_place(command, dtype):
    particle = reference.make_particle(24) * np.logspace(-9, 2, 24)
    for name in ("a.mrc", "b.mrc"):
        with mrcfile.open(write_map(name, particle, 1.06), "r+") as half:
            half.header.origin, half.nstart = (-3, 4, 12.5), (1, 2, -3)
    command.run("fsc", "a.mrc", "b.mrc", "--sharpen=plain.npy", "--bfactor=0")
    command.run("fsc", "a.mrc", "b.mrc", "--sharpen=out.mrc", "--bfactor=0", "--dtype", dtype)
    assert mrcfile.validate("out.mrc")
    with mrcfile.open("out.mrc") as out:
        assert out.data.dtype == dtype
        assert out.data.tolist() == np.load("plain.npy").astype(dtype).tolist()
        assert (out.header.origin.item(), out.nstart.item()) == ((-3, 4, 12.5), (1, 2, -3))
        assert out.voxel_size.item() == pytest.approx([1.06] * 3)


def test_star_files_as_people_save_them(command):
    write_map("a b#1.mrc", reference.make_particle(16))
    rows = "'a b#1.mrc'\t30 50 1.1e2 \"it's 7\" # turned\n"
    clean = (
        "data_optics\n_rlnVoltage 300\ndata_particles\nloop_\n"
        "_rlnImageName #1\n_rlnAngleRot\n_rlnAngleTilt\n_rlnAnglePsi\n_note\n" + rows
    )
    results = []
    for text in (
        clean,
        "\ufeff# made by me\n\n" + clean.replace("\n", " \r\n\r\n"),
        clean.replace("rln", "RLN").replace("data_particles", "DATA_"),
    ):
        Path("in.star").write_text(text, newline="")
        command.run(
            "align",
            "in.star",
            "--reference=a b#1.mrc",
            "--max-angle=0",
            "--no-refine",
            "-oout.star",
            "--overwrite",
        )
        optics, table = read_star("out.star").values()
        results.append([table[f"rlnAngle{name}"][0] for name in ("Rot", "Tilt", "Psi")])
        assert (table["note"], *optics.values()) == (["it's 7"], [300])
    assert results == [[30, 50, 110]] * 3


def test_broken_star_files(command):
    write_map("a.mrc", reference.make_particle(16))
    names = {"rlnImageName": ["a.mrc"]}
    for columns, message in [
        (names | {"rlnAngleRot": [1], "rlnAngleTilt": [2]}, "not rlnAnglePsi"),
        (names | {"az": [1], "alt": ["x"], "phi": [3]}, 'alt of particle 1 is "x"'),
        (names | {"rlnAngleRot": [""]}, "line 5 has 1 value"),
        ({"rlnImageName": ["3@a.mrc"]}, "1 volume"),
        ({"rlnImageName": []}, "no particles"),
        ({"rlnCoordinateX": [1]}, "--tomogram"),
    ]:
        assert message in command.error("average", write_star("in.star", **columns), "-oout.mrc")


@pytest.mark.parametrize(
    "text", ["-48.0\n0.01\n60\n", "\ufeff  60.00\r\n\t0\r\n\r\n -48\r\n", "Tilt\n-48\n+60"]
)
def test_tilt_lists(command, text):
    write_map("a.mrc", reference.make_particle(16))
    Path("a.tlt").write_text(text, newline="")
    assert command.json("compare", "a.mrc", "a.mrc", "--tilts=a.tlt")["tilt_range"] == [-48, 60]
    assert command.json("compare", "a.mrc", "a.mrc", "--tilts=a.tlt", "--flip-tilts")["tilt_range"] == [
        -60,
        48,
    ]
    Path("a.tlt").write_text("1 -48\n2 60\n")
    assert "first column counts from 1" in command.error("compare", "a.mrc", "a.mrc", "--tilts=a.tlt")
