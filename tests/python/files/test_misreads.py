"""Vendors' layouts, and TIFF and MRC files whose samples or units are easily misread."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from file_checks import IMAGE, refused
from scipy.io import netcdf_file
from vendor_mocks import (
    VOXEL_SIZE,
    counts,
    write_byte_mrc,
    write_deltavision,
    write_imaris,
    write_lsm,
    write_ome_zarr,
    write_scanimage,
)

import wavefold as wf


@pytest.mark.parametrize(
    ("name", "write", "image", "library"),
    [
        ("one.lsm", write_lsm, IMAGE[:, :1], "tifffile"),
        ("two.lsm", write_lsm, IMAGE, "tifffile"),
        ("volumes.tif", write_scanimage, IMAGE, "tifffile"),
        ("movie.tif", write_scanimage, IMAGE[:, :, :1], "tifffile"),
        ("flyback.tif", lambda path, image: write_scanimage(path, image, flyback=1), IMAGE, "tifffile"),
        ("interleaved.dv", lambda path, image: write_deltavision(path, image, "TZC"), IMAGE, "mrc"),
        ("deltavision.mrc", write_deltavision, IMAGE, "mrc"),
        ("padded.ims", write_imaris, IMAGE, "h5py"),
        ("cell.ome.zarr", write_ome_zarr, IMAGE, "zarr"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_state_their_axes(report, read, name, write, image, library):
    pytest.importorskip(library)
    write(Path(name), image)
    np.testing.assert_array_equal(read(name), image)
    spatial = 3 if image.shape[2] > 1 else 2
    assert report("info", name)["voxel_size"][-spatial:] == pytest.approx(VOXEL_SIZE[-spatial:], rel=1e-5)


@pytest.mark.parametrize(("per_unit", "unit"), [(1e5, "CENTIMETER"), (10, "NONE")])
def test_imagej_resolution(report, per_unit, unit):
    header = "ImageJ=1.53\nimages=4\nslices=4\nunit=um\nspacing=0.3\n"
    tifffile.imwrite(
        "a.tif",
        IMAGE[0, 0],
        metadata=None,
        photometric="minisblack",
        description=header,
        resolution=(per_unit, per_unit),
        resolutionunit=unit,
    )
    assert report("info", "a.tif")["voxel_size"] == pytest.approx([0.3, 0.1, 0.1])


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_packed_samples(read, bits):
    """Rows of 13 samples end within a byte."""
    pytest.importorskip("imagecodecs")
    image = np.random.default_rng(bits).integers(0, 2**bits, (5, 9, 13), np.uint16)
    tifffile.imwrite(
        "a.tif", image, bitspersample=bits, photometric="minisblack", rowsperstrip=4, metadata=None
    )
    np.testing.assert_array_equal(read("a.tif")[0, 0], image)


def test_a_boolean_mask_keeps_its_sense(run, read):
    """tifffile marks a boolean array as MinIsWhite."""
    mask = np.random.default_rng(0).random((9, 13)) > 0.7
    tifffile.imwrite("mask.tif", mask)
    np.testing.assert_array_equal(read("mask.tif")[0, 0, 0], mask)


def test_min_is_white_is_turned_into_brightness(report, read):
    stored = np.arange(117, dtype=np.uint8).reshape(9, 13)
    tifffile.imwrite("scan.tif", stored, photometric="miniswhite", metadata=None)
    np.testing.assert_array_equal(read("scan.tif")[0, 0, 0], 255 - stored)
    assert "--as-stored" in " ".join(report("info", "scan.tif")["warnings"])
    np.testing.assert_array_equal(read("scan.tif", "--as-stored")[0, 0, 0], stored)


def test_an_inverting_table_of_imagej_changes_no_value(run, read):
    stored = np.arange(117, dtype=np.uint8).reshape(9, 13)
    tifffile.imwrite(
        "cell.tif", stored, photometric="miniswhite", metadata=None, description="ImageJ=1.54f\n"
    )
    np.testing.assert_array_equal(read("cell.tif")[0, 0, 0], stored)


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("uint8", 11, 220), ("int8", -100, 100), ("int8", 0, 100)]
)
def test_mrc_bytes_follow_the_range_in_the_header(run, read, dtype, low, high):
    volume = np.random.default_rng(0).integers(low, high, (6, 10, 14)).astype(dtype)
    write_byte_mrc(Path("bytes.mrc"), volume)
    np.testing.assert_array_equal(read("bytes.mrc")[0, 0], volume)


def test_geotiff_through_python(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    band = counts((10, 14))
    place = {"crs": "EPSG:32607", "transform": rasterio.Affine(15, 0, 500_000, 0, -15, 6_700_000)}
    with rasterio.open(tmp_path / "scene.tif", "w", "GTiff", 14, 10, 1, dtype="uint16", **place) as file:
        file.write(band, 1)
    image = wf.io.open(tmp_path / "scene.tif")
    np.testing.assert_array_equal(image[2:7, 3:9], band[2:7, 3:9])
    assert tuple(image.georeference.transform) == (500_000, 15, 0, 6_700_000, 0, -15)
    assert rasterio.CRS.from_wkt(image.georeference.crs).to_epsg() == 32607


def test_deltavision_counts_that_disagree_are_refused(run):
    write_deltavision(Path("a.dv"), IMAGE)
    content = bytearray(Path("a.dv").read_bytes())
    content[8] -= 1
    Path("a.dv").write_bytes(content)
    assert refused(run("info", "a.dv", check=False), "23 planes")


@pytest.mark.parametrize(
    ("driver", "name", "samples"), [("EHdr", "a.bil", "a.bil"), ("RRASTER", "a.grd", "a.gri")]
)
@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_raw_rasters_that_are_cut_short_are_refused(run, report, gdal, driver, name, samples):
    with pytest.importorskip("rasterio").open(name, "w", driver, 14, 10, 2, dtype="uint16") as file:
        file.write(IMAGE[0, :, 0])
    assert report("info", name)["mean"] == pytest.approx(IMAGE[0, :, 0].mean())
    os.truncate(samples, Path(samples).stat().st_size - 2)
    assert refused(run("info", name, check=False), "truncated")


@pytest.mark.parametrize(("version", "rows"), [(1, 10), (2, 10), (1, None)])
def test_netcdf_that_is_cut_short_is_refused(run, report, gdal, version, rows):
    with netcdf_file("a.nc", "w", version=version) as file:
        file.title = "speed"
        file.createDimension("y", rows)
        file.createDimension("x", 14)
        for name in "ab":
            file.createVariable(name, "f", ("y", "x"))[:10] = IMAGE[0, 0, 0]
    assert report("info", "a.nc", "--dataset", "b")["mean"] == pytest.approx(IMAGE[0, 0, 0].mean())
    os.truncate("a.nc", Path("a.nc").stat().st_size - 1)
    assert refused(run("info", "a.nc", "--dataset", "b", check=False), "truncated")
