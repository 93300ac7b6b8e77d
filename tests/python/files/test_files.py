"""Files as other programs write them, and ours as tifffile and NumPy read them."""

import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
import tifffile

VOXEL = [0.3, 0.13, 0.13]
IMAGEJ = {"imagej": True, "resolution": (1 / 0.13, 1 / 0.13)}
OME_VOXEL = {"PhysicalSizeZ": 0.3, "PhysicalSizeY": 0.13, "PhysicalSizeX": 0.13}


def counts(*shape, dtype="uint16"):
    return np.random.default_rng(0).integers(1, 120, shape).astype(dtype)


def copy(command, source, target="out.npy", *options, axes=3):
    """Pass an image through the command unchanged."""
    np.save("identity.npy", np.ones((1,) * axes))
    report = command.json(
        "convolve", source, "--kernel", "identity.npy", "-o", target, "--overwrite", *options
    )
    return (np.load if target.endswith(".npy") else tifffile.imread)(target), report


def assert_same(result, expected):
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, atol=1e-3)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
def test_types_and_byte_orders(command, dtype, order):
    image = counts(5, 9, 11, dtype=order + dtype)
    np.save("in.npy", image)
    tifffile.imwrite("in.tif", image, byteorder=order)
    for name in ("in.npy", "in.tif"):
        assert_same(copy(command, name)[0], image)
        assert command.json("info", name)["dtype"] == image.dtype.name


@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 7},
        {"tile": (16, 32)},
        {"bigtiff": True},
        {"compression": "lzw", "predictor": True},
        {"compression": "zlib", "predictor": True, "tile": (16, 16)},
        {"compression": "packbits", "rowsperstrip": 5},
        {"metadata": None},
        {"truncate": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_tiff_containers(command, options, dtype):
    image = counts(5, 37, 41, dtype=dtype)
    tifffile.imwrite("in.tif", image, **options)
    assert_same(copy(command, "in.tif")[0], image)


@pytest.mark.parametrize("axes", ["ZYX", "CZYX", "ZCYX", "TZYXC", "XYZ"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_npy_axes(command, axes, layout):
    image = layout(counts(*[{"T": 2, "C": 3, "Z": 5, "Y": 6, "X": 7}[axis] for axis in axes]))
    np.save("in.npy", image)
    np.save("shift.npy", np.reshape([0, 0, 1], (3, 1, 1)))
    options = ("--axes", axes.lower(), "--boundary", "circular")
    command.run("convolve", "in.npy", "--kernel", "shift.npy", *options, "-o", "out.npy")
    assert_same(np.load("out.npy"), np.roll(image, 1, axes.index("Z")))


def test_unnamed_axes_are_announced(command):
    np.save("in.npy", counts(2, 5, 6, 7))
    tifffile.imwrite("in.tif", counts(2, 5, 6, 7))
    for name in ("in.npy", "in.tif"):
        assert "taken as CZYX" in command.run("info", name).stderr
        assert "names 3" in command.error("info", name, "--axes", "ZYX")


@pytest.mark.parametrize("source", ["imagej", "ome", "tifffile"])
@pytest.mark.parametrize("target", ["out.tif", "OUT.OME.TIFF"])
def test_axes_and_calibration_reach_the_output(command, source, target):
    image = counts(2, 5, 3, 8, 9)
    options, metadata = {
        "imagej": (IMAGEJ, {"spacing": 0.3, "unit": "um", "finterval": 2.5}),
        "ome": ({"ome": True}, {**OME_VOXEL, "TimeIncrement": 2.5}),
        "tifffile": ({"photometric": "minisblack"}, {}),
    }[source]
    tifffile.imwrite("in.tif", image, metadata={"axes": "TZCYX", **metadata}, **options)
    given = () if metadata else ("--voxel-size", "300nm,0.13um,130nm")
    result, report = copy(command, "in.tif", target, *given)
    assert_same(result, image)
    assert (report["axes"], report["voxel_size"]) == ("TZCYX", VOXEL)
    with tifffile.TiffFile(target) as tiff:
        assert (tiff.series[0].axes, len(tiff.pages), result.dtype) == ("TZCYX", 30, np.float32)
        if target == "out.tif":
            assert (tiff.imagej_metadata["spacing"], tiff.imagej_metadata["unit"]) == (0.3, "um")
            assert tiff.pages[0].resolution == pytest.approx([1 / 0.13] * 2)
            assert tiff.series[0].dataoffset, "ImageJ reads the planes as one run"
            interval = tiff.imagej_metadata.get("finterval")
        else:
            pixels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
            assert {key: pixels[key] for key in OME_VOXEL} == OME_VOXEL
            interval = pixels.get("TimeIncrement")
    assert interval == (2.5 if metadata else None)


def test_ome_order_becomes_imagej_order(command):
    image = counts(3, 2, 5, 8, 9)
    tifffile.imwrite("in.ome.tif", image, metadata={"axes": "CTZYX"})
    assert_same(copy(command, "in.ome.tif", "out.tif")[0], image.transpose(1, 2, 0, 3, 4))
    assert_same(copy(command, "in.ome.tif", "out.ome.tif")[0], image)


@pytest.mark.parametrize(
    ("unit", "size"), [("micron", 1), ("\\u00B5m", 1), ("nm", 1e-3), ("mm", 1e3), ("pixel", None)]
)
def test_imagej_units(command, unit, size):
    tifffile.imwrite(
        "in.tif", counts(5, 6, 7), metadata={"axes": "ZYX", "spacing": 0.3, "unit": "?" * len(unit)}, **IMAGEJ
    )
    Path("in.tif").write_bytes(
        Path("in.tif").read_bytes().replace(b"unit=" + b"?" * len(unit), f"unit={unit}".encode())
    )
    expected = size and pytest.approx(np.multiply(VOXEL, size))
    assert command.json("info", "in.tif")["voxel_size"] == expected


def test_an_unknown_spacing_stays_unknown(command):
    sizes = {"PhysicalSizeY": 130, "PhysicalSizeYUnit": "nm", "PhysicalSizeX": 0.13}
    tifffile.imwrite("in.ome.tif", counts(5, 6, 7), metadata={"axes": "ZYX", **sizes})
    copy(command, "in.ome.tif", "out.tif")
    assert command.json("info", "out.tif")["voxel_size"] == [None, 0.13, 0.13]


@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_rgb_samples_are_channels(command, planes):
    image = counts(5, 8, 9, 3, dtype="uint8")
    stored = image if planes == "contig" else np.moveaxis(image, 3, 1)
    tifffile.imwrite("in.tif", stored, photometric="rgb", planarconfig=planes, metadata=None)
    result, report = copy(command, "in.tif")
    assert report["axes"] == ("ZYXC" if planes == "contig" else "ZCYX")
    assert_same(result, stored)


@pytest.mark.parametrize(("shape", "axes"), [((3, 8, 9), "ZYX"), ((2, 4, 8, 9), "CZYX")])
def test_a_short_stack_that_tifffile_stored_as_colours(command, shape, axes):
    tifffile.imwrite("in.tif", counts(*shape), photometric="rgb", planarconfig="separate")
    result, report = copy(command, "in.tif")
    assert report["axes"] == axes
    assert_same(result, counts(*shape))


def test_thumbnails_are_skipped_and_odd_pages_named(command):
    image = counts(5, 8, 9)
    for name, kind in (("thumbnail.tif", 1), ("mixed.tif", 0)):
        with tifffile.TiffWriter(name) as tiff:
            tiff.write(image, metadata=None)
            tiff.write(counts(2, 2), subfiletype=kind, metadata=None)
    assert_same(copy(command, "thumbnail.tif")[0], image)
    assert "plane of 2x2 uint16, but the first is 8x9" in command.error("info", "mixed.tif")


def test_a_folder_of_planes(command):
    image = counts(12, 8, 9)
    Path("planes é").mkdir()
    for z, plane in enumerate(image):
        tifffile.imwrite(f"planes é/z{z}.TIF", plane)
    Path("planes é/._z0.TIF").write_text("left by macOS")
    assert_same(copy(command, "planes é")[0], image)


def test_ome_planes_in_several_files(command):
    image = counts(2, 5, 8, 9)
    data = "".join(
        f'<TiffData FirstC="{c}" PlaneCount="5"><UUID FileName="c{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    for c in range(2):
        xml = (
            f'<OME UUID="urn:uuid:{c}"><Image><Pixels DimensionOrder="XYZCT" SizeX="9" SizeY="8" SizeZ="5" '
            f'SizeC="2" SizeT="1">{data}</Pixels></Image></OME>'
        )
        tifffile.imwrite(f"c{c}.ome.tif", image[c], description=xml, metadata=None, ome=False)
    shutil.move("c1.ome.tif", "renamed.ome.tif")
    assert_same(copy(command, "renamed.ome.tif")[0], image)
    assert "c1.ome.tif: cannot open" in command.error("info", "c0.ome.tif")
    arguments = ("renamed.ome.tif", "--kernel", "identity.npy", "-o", "c0.ome.tif", "--overwrite")
    assert "it is an input" in command.error("convolve", *arguments)


def test_ome_series(command):
    with tifffile.TiffWriter("in.ome.tif") as tiff:
        for depth in (5, 6):
            tiff.write(counts(depth, 8, 9), metadata={"axes": "ZYX"})
    assert "only series 0" in command.run("info", "in.ome.tif").stderr
    assert_same(copy(command, "in.ome.tif", "out.npy", "--series", 1)[0], counts(6, 8, 9))


def test_users_text_stays_text(command):
    names = ['GFP <5% & "dim">', "µ-tubulin"]
    escaped = [names[0].replace("&", "&amp;").replace("<", "&lt;").replace('"', "&quot;"), names[1]]
    channels = "".join(f'<Channel Name="{name}"/>' for name in escaped)
    sizes = 'DimensionOrder="XYZCT" SizeZ="5" SizeC="2" SizeT="1"'
    xml = f"<OME><Image><Pixels {sizes}>{channels}</Pixels></Image></OME>"
    source = "a <b> & 'c'.tif"
    tifffile.imwrite(source, counts(10, 8, 9), description=xml.encode(), metadata=None)
    _, report = copy(command, source, "out.ome.tif", "--plot", "plot.svg")
    assert report["input"] == source
    with tifffile.TiffFile("out.ome.tif") as tiff:
        assert [
            node.get("Name") for node in ET.fromstring(tiff.ome_metadata).findall(".//{*}Channel")
        ] == names
    assert {source, f"After, {names[0]}"} <= {node.text for node in ET.parse("plot.svg").findall("{*}text")}


@pytest.mark.parametrize(
    "options",
    [
        None,
        {},
        {"metadata": None},
        {"compression": "zlib"},
        {"ome": True},
        IMAGEJ,
        {**IMAGEJ, "truncate": True},
    ],
    ids=str,
)
def test_a_truncated_file_is_refused(command, options):
    image = counts(6, 20, 20)
    name = "in.npy" if options is None else "in.tif"
    np.save(name, image) if options is None else tifffile.imwrite(name, image, **options)
    whole = Path(name).read_bytes()
    for kept in (7, 60, 200, len(whole) // 2, len(whole) * 3 // 4, len(whole) - 200):
        Path(name).write_bytes(whole[:kept])
        message = command.error("deconvolve", name, "--sigma", "1,1,1", "-o", "out.tif")
        assert name in message
        assert "truncated" in message


def test_other_files_are_named(command):
    Path("notes.tif").write_text("Dear colleague")
    Path("empty.npy").touch()
    np.save("complex.npy", np.ones((4, 4), complex))
    expected = {
        "notes.tif": "not a TIFF",
        "empty.npy": "empty",
        "complex.npy": "real numbers",
    }
    for name, cause in {**expected, "absent.tif": "No such file"}.items():
        message = command.error("deconvolve", name, "--sigma", "1,1", "-o", "out.tif")
        assert name in message
        assert cause in message


def test_a_folder_of_channels_and_planes(command):
    image = counts(2, 11, 8, 9)
    for folder, pattern in (("named", "img_channel{:03}_time000_z{}.tif"), ("unnamed", "a{}_b{}.tif")):
        Path(folder).mkdir()
        for index in np.ndindex(2, 11):
            tifffile.imwrite(Path(folder, pattern.format(*index)), image[index])
    result, report = copy(command, "named")
    assert_same(result, image)
    assert report["axes"] == "CZYX"
    assert "name them with --axes" in command.error("info", "unnamed")
    assert_same(copy(command, "unnamed", "out.npy", "--axes", "CZYX")[0], image)
    assert "input folder" in command.error(
        "convolve", "named", "--kernel", "identity.npy", "-o", "named/out.tif"
    )
    Path("named/img_channel001_time000_z4.tif").unlink()
    assert "some planes are missing" in command.error("info", "named")


def test_a_folder_of_stacks_is_refused(command):
    Path("stacks").mkdir()
    for time in range(2):
        tifffile.imwrite(f"stacks/{time}.tif", counts(5, 8, 9), imagej=True, truncate=True)
    assert "it has 5 planes" in command.error("info", "stacks")


@pytest.mark.parametrize(("axes", "shape"), [("YXZ", (8, 9, 5)), ("XYZ", (9, 8, 5)), ("ZYXC", (5, 8, 9, 2))])
def test_tifffile_arrays_whose_pages_are_not_planes(command, axes, shape):
    tifffile.imwrite("named.tif", counts(*shape), metadata={"axes": axes})
    tifffile.imwrite("unnamed.tif", counts(*shape))
    for result, report in (
        copy(command, "named.tif"),
        copy(command, "unnamed.tif", "out.npy", "--axes", axes),
    ):
        assert report["axes"] == axes
        assert_same(result, counts(*shape))


def test_a_last_axis_of_length_one(command):
    tifffile.imwrite("in.tif", counts(5, 8, 9, 1))
    assert_same(copy(command, "in.tif")[0], counts(5, 8, 9))


def test_imagej_signed_voxels(command):
    image = counts(5, 8, 9, dtype="int16") - 60
    metadata = {"axes": "ZYX", "cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite("in.tif", (image.astype(int) + 32768).astype(np.uint16), imagej=True, metadata=metadata)
    assert_same(copy(command, "in.tif")[0], image)


def test_a_metamorph_stack(command):
    image = counts(5, 8, 9)
    tifffile.imwrite(
        "in.stk", image, truncate=True, description="", extratags=[(33629, 5, 5, [1] * 10, True)]
    )
    text = Path("in.stk").read_bytes()
    Path("in.stk").write_bytes(text.replace(b'"shape"', b'"other"'))
    assert_same(copy(command, "in.stk")[0], image)
