"""Radar and map rasters, which go through the GDAL plug-in."""

from pathlib import Path

import numpy as np
import pytest
from offsets_checks import read_isce
from offsets_reference import speckle_pair, texture_pair

h5py = pytest.importorskip("h5py")
tifffile = pytest.importorskip("tifffile")

SHIFT = (1.3, -2.6)
GRID = ("--window", 32, "--search", 6, "--skip", 24)


@pytest.fixture
def image(command, gdal):
    """Whole numbers that every type holds. Its offsets from b.npy are in expected.bip."""
    first, second = speckle_pair((150, 170), SHIFT)
    np.save("a.npy", first := np.round(200 * first).astype(np.complex64))
    np.save("b.npy", second)
    command.run("offsets", "a.npy", "b.npy", *GRID, "-o", "expected")
    return first


def write_isce(name, bands, data_type="CFLOAT", order="l"):
    """Interleaved by line."""
    np.stack(bands, 1).astype(bands[0].dtype.newbyteorder("<" if order == "l" else ">")).tofile(name)
    rows, columns = bands[0].shape
    header = {"WIDTH": columns, "LENGTH": rows, "NUMBER_BANDS": len(bands), "SCHEME": "BIL"}
    header |= {"BYTE_ORDER": order, "DATA_TYPE": data_type}
    lines = (f'<property name="{key}"><value>{value}</value></property>' for key, value in header.items())
    Path(f"{name}.xml").write_text(f"<imageFile>{''.join(lines)}</imageFile>")


def write_envi(name, image):
    Path(name).write_bytes(bytes(64) + image.astype("<c8").tobytes())
    sizes = f"samples = {image.shape[1]}\r\nlines = {image.shape[0]}\r\nbands = 1\r\nheader offset = 64\r\n"
    Path(name).with_suffix(".hdr").write_text(
        f"ENVI\r\n{sizes}data type = 6\r\ninterleave = bsq\r\nbyte order = 0\r\n"
    )


def vrt(shape, attributes, inside):
    band = f'<VRTRasterBand dataType="CFloat32" band="1" {attributes}>{inside}</VRTRasterBand>'
    return f'<VRTDataset rasterXSize="{shape[1]}" rasterYSize="{shape[0]}">{band}</VRTDataset>'


def write_raw_vrt(name, image):
    image.tofile(name)
    layout = f"<PixelOffset>8</PixelOffset><LineOffset>{8 * image.shape[1]}</LineOffset>"
    source = f'<SourceFilename relativeToVRT="1">{name}</SourceFilename>'
    Path(f"{name}.vrt").write_text(vrt(image.shape, 'subClass="VRTRawRasterBand"', source + layout))


def write_mosaic(name, image):
    """As ISCE merges Sentinel-1's bursts: the image's own file does not exist."""
    sources = ""
    for top in (0, 75):
        write_raw_vrt(f"burst{top}.slc", image[top : top + 75])
        size = f'xOff="0" xSize="{image.shape[1]}" ySize="75"'
        sources += f'<SimpleSource><SourceFilename relativeToVRT="1">burst{top}.slc.vrt</SourceFilename>'
        sources += f'<SrcRect yOff="0" {size}/><DstRect yOff="{top}" {size}/></SimpleSource>'
    Path(f"{name}.vrt").write_text(vrt(image.shape, "", sources))


def write_complex_int16(name, image):
    parts = np.stack([image.real, image.imag], -1).astype("<i2")
    tifffile.imwrite(name, parts.view("<i4")[..., 0], rowsperstrip=7, metadata=None)
    with tifffile.TiffFile(name, mode="r+") as file:
        file.pages[0].tags["SampleFormat"].overwrite(5)


def write_nisar(name, image, part="f2"):
    with h5py.File(name, "w") as file:
        for path, values in {
            "frequencyA/HV": image[::-1],
            "frequencyA/HH": image,
            "frequencyB/HH": image[:9],
        }.items():
            samples = np.rec.fromarrays([values.real, values.imag], [("r", part), ("i", part)])
            file.create_dataset(
                f"science/LSAR/RSLC/swaths/{path}", data=samples, chunks=(8, 64), compression="gzip"
            )


def write_geotiff(name, image, corner=(500000, 6700000), pixel=15, epsg=32607, nodata=None):
    tags = [(33550, "d", 3, (pixel, pixel, 0)), (33922, "d", 6, (0, 0, 0, *corner, 0))]
    tags.append((34735, "H", 16, (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, epsg)))
    tags += [] if nodata is None else [(42113, "s", 0, str(nodata))]
    tifffile.imwrite(name, image, tile=(32, 32), compression="zlib", extratags=tags, metadata=None)


WRITERS = {
    "isce.slc": lambda name, image: write_isce(name, [image]),
    "big endian.slc": lambda name, image: write_isce(name, [image, 0 * image], order="b"),
    "envi.img": write_envi,
    "raw.slc": write_raw_vrt,
    "merged.slc.full": write_mosaic,
    "sentinel.TIFF": write_complex_int16,
    "tiled.tif": write_geotiff,
    "half.h5": write_nisar,
    "single.h5": lambda name, image: write_nisar(name, image, "f4"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_give_the_same_offsets(name, command, image):
    WRITERS[name](name, image)
    command.run("offsets", name, "b.npy", *GRID, "--memory-limit", "1500kB", "--threads", 2, "-o", "out")
    np.testing.assert_array_equal(read_isce("out.bip"), read_isce("expected.bip"))
    assert command.json("info", name)["max"] == pytest.approx(abs(image).max())


@pytest.mark.parametrize("name", ["isce.slc", "envi.img", "raw.slc", "merged.slc.full", "sentinel.TIFF"])
def test_short_rasters_are_refused_with_the_numbers(name, command, image):
    WRITERS[name](name, image)
    samples = Path("burst75.slc" if name.startswith("merged") else name)
    whole = samples.read_bytes()
    samples.write_bytes(whole[:-1000])
    message = command.error("offsets", name, "b.npy", *GRID, "-o", "out")
    assert f"it has {len(whole) - 1000} bytes, but needs {len(whole)}" in message


def test_choosing_a_dataset(command, image):
    write_nisar("scene.h5", image)
    assert command.json("info", "scene.h5", "--dataset", "frequencyB/HH")["shape"] == [9, 170]
    np.save("b.npy", image[::-1])
    assert command.json("offsets", "scene.h5", "b.npy", *GRID, "--dataset", "HV", "-o", "out")[
        "median_offset"
    ] == pytest.approx([0, 0], abs=1e-4)
    assert "swaths/frequencyA/HV" in command.error("info", "scene.h5", "--dataset", "VV")


def test_sidecars_open_in_gdal_and_are_never_replaced(command, image):
    covariance = read_isce("expected_cov.bip")
    for name in ("expected_cov.bip.xml", "expected_cov.bip.vrt"):
        info = command.json("info", name)
        assert info["shape"] == [3, *covariance.shape[:2]]
        assert info["mean"] == pytest.approx(covariance.mean())
    write_isce("out.bip", [image])
    assert "it is an input" in command.error("offsets", "out.bip.xml", "b.npy", *GRID, "-o", "out", "--redo")


def read_geotiff(name):
    with tifffile.TiffFile(name) as file:
        notes = file.pages[0].tags[42112].value
        names = [part.split("<")[0] for part in notes.split('role="description">')[1:]]
        return dict(zip(names, file.asarray(), strict=True)), file.geotiff_metadata, notes


def test_geotiff_with_velocities_from_scenes_of_different_extent(command, image):
    first, second = (one.astype(np.float32) for one in texture_pair((200, 220), SHIFT))
    first[:, 140:] = second[:, 140:] = -9999
    write_geotiff("a.tif", first[30:, 10:], (500150, 6699550), nodata=-9999)
    write_geotiff("b.tif", second, (500003, 6700000), nodata=-9999)  # a fifth of a pixel further east
    command.run("offsets", "a.tif", "b.tif", *GRID, "--time-span", "48h", "-o", "out.tif")
    bands, place, notes = read_geotiff("out.tif")
    assert place["ProjectedCSTypeGeoKey"] == 32607
    assert place["ModelPixelScale"][:2] == [24 * 15, 24 * 15]
    assert place["ModelTiepoint"][3:5] == [500150 + (6 + 16 - 12) * 15, 6699550 - (6 + 16 - 12) * 15]
    assert '"estimator">refined' in notes
    assert np.isnan(bands["speed"][:, 5:]).all()
    for name, truth in {
        "offset_row": 1.3,
        "offset_column": -2.4,
        "velocity_x": -18,
        "velocity_y": -9.75,
    }.items():
        np.testing.assert_allclose(bands[name][:, :5], truth, rtol=0.08)


@pytest.mark.parametrize("polarizations", [["HH"], ["HH", "HV"]])
def test_geocoded_nisar_scenes_are_aligned(polarizations, command, image):
    for name, samples, left in (("a.h5", image[:, 5:], 5), ("b.h5", np.load("b.npy"), 0)):
        with h5py.File(name, "w") as file:
            group = file.create_group("science/LSAR/GSLC/grids/frequencyA")
            group.update(dict.fromkeys(polarizations, samples), projection=np.uint32(32611))
            group["xCoordinates"] = 400005.0 + 10 * (left + np.arange(samples.shape[1]))
            group["yCoordinates"] = 3800002.5 - 5 * np.arange(samples.shape[0])
    report = command.json("offsets", "a.h5", "b.h5", *GRID, "-o", "out")
    assert report["median_offset"] == pytest.approx(SHIFT, abs=0.02)
    assert "<GeoTransform>400150, 240, 0, 3799955, 0, -120<" in Path("out.bip.vrt").read_text()


def test_a_masks_no_data_value_hides(command, image):
    write_geotiff("a.tif", image)
    mask = np.where(np.indices(image.shape)[1] < 80, 255, 1).astype(np.uint8)
    write_geotiff("mask.tif", mask, nodata=255)
    arguments = ("offsets", "a.tif", "b.npy", *GRID, "--reference-mask", "mask.tif", "-o", "out", "--redo")
    assert command.json(*arguments)["invalid"] == 3 * 4
    write_geotiff("mask.tif", mask, epsg=3413)
    assert "elsewhere on the map" in command.error(*arguments)


@pytest.mark.parametrize("options", [{"epsg": 32608}, {"corner": (0, 0)}])
def test_scenes_that_do_not_overlap_are_refused(options, command, image):
    write_geotiff("a.tif", abs(image))
    write_geotiff("b.tif", abs(image), **options)
    assert "does not overlap" in command.error("offsets", "a.tif", "b.tif", *GRID, "-o", "out.tif")


def test_geometry_is_sampled_at_the_centers(command, image):
    Path("geom").mkdir()
    rows, columns = np.indices(image.shape)
    latitude = 60 + rows * 1e-7 + columns * 1e-10
    write_isce("geom/lat.rdr.full", [latitude], "DOUBLE")
    write_isce("geom/los.rdr", [rows.astype("f4"), columns.astype("f4")], "FLOAT")
    command.run("offsets", "a.npy", "b.npy", *GRID, "--full-geom", "geom", "--out-geom", "small", "-o", "out")
    centers = np.s_[22 : 22 + 4 * 24 : 24, 22 : 22 + 5 * 24 : 24]
    np.testing.assert_array_equal(read_isce("small/lat.rdr")[..., 0], latitude[centers])
    np.testing.assert_array_equal(read_isce("small/los.rdr"), np.stack([rows, columns], -1)[centers])
