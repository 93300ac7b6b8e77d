"""Reading writes no file and opens no address, through the plug-in or through rasterio."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from file_checks import OFFSETS, refused, snapshot
from raster_mocks import caching_raster, listener, vrt, web_map


@pytest.fixture
def rasters(run, gdal):
    tifffile.imwrite("a.tif", np.full((16, 16), 3, np.float32))
    Path("plain.vrt").write_text(vrt("a.tif"))


@pytest.mark.usefixtures("rasters")
def test_local_vrts_are_still_read(report):
    np.full((16, 16), 5, "<f4").tofile("samples.raw")
    Path("raw.vrt").write_text(vrt(Path("samples.raw").resolve(), raw=True))
    Path("outer.vrt").write_text(vrt("plain.vrt"))
    assert (report("info", "outer.vrt")["mean"], report("info", "raw.vrt")["mean"]) == (3, 5)


def open_in_python(name):
    """Read a file in a new interpreter, and give its exit status, which is 3 for a refusal."""
    script = "import sys, numpy, wavefold\nopen_file = wavefold.io.open\n"
    script += "try: numpy.asarray(open_file(sys.argv[1]))\nexcept (OSError, ValueError): sys.exit(3)"
    return subprocess.run([sys.executable, "-c", script, name], timeout=60, check=False).returncode


@pytest.mark.parametrize("front", ["command", "python"])
@pytest.mark.parametrize("kind", ["vsicurl", "address", "raw band", "web map", "web map in a VRT"])
@pytest.mark.usefixtures("rasters")
def test_reading_opens_no_address(run, kind, front):
    with listener() as (address, requests):
        Path("map.xml").write_text(web_map(address))
        texts = {
            "vsicurl": vrt(f"/vsicurl/{address}/a.tif"),
            "address": vrt(f"{address}/a.tif"),
            "raw band": vrt(f"/vsicurl/{address}/a.raw", raw=True),
            "web map": web_map(address),
            "web map in a VRT": vrt("map.xml"),
        }
        Path("cell.tif").write_text(texts[kind])
        if front == "python":
            was_refused = open_in_python("cell.tif") == 3
        else:
            was_refused = refused(run("info", "cell.tif", check=False), "cell.tif")
    assert requests == []
    assert was_refused


@pytest.mark.parametrize("front", ["command", "python"])
@pytest.mark.parametrize("name", ["cell.tif", "outer.vrt"])
@pytest.mark.usefixtures("rasters")
def test_reading_writes_no_file(run, tmp_path, name, front):
    Path("notes.txt").write_text("mine\n")
    Path("cell.tif").write_text(caching_raster(tmp_path / "a.tif", tmp_path / "notes.txt"))
    Path("outer.vrt").write_text(vrt("cell.tif"))
    before = snapshot(".")
    was_refused = (
        open_in_python(name) == 3 if front == "python" else refused(run("info", name, check=False), name)
    )
    assert snapshot(".") == before
    assert was_refused


def test_a_mask_beside_a_geotiff_opens_no_address(run, pair, gdal):
    place = [(33550, 12, 3, (15.0, 15.0, 0.0)), (33922, 12, 6, (0.0, 0.0, 0.0, 5e5, 6e6, 0.0))]
    tifffile.imwrite("scene.tif", np.load("ref.npy"), extratags=place)
    flags = '<Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata><VRTRasterBand dataType="Byte"'
    with listener() as (address, requests):
        mask = vrt(f"{address}/mask.tif", 160).replace('<VRTRasterBand dataType="Float32"', flags)
        Path("scene.tif.msk").write_text(mask)
        run("offsets", "scene.tif", "scene.tif", *OFFSETS, "-o", "out.npy", check=False)
    assert requests == []


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.usefixtures("rasters", "pair")
def test_an_input_behind_vrts_is_never_replaced(run, depth):
    tifffile.imwrite("scene.tif", np.load("ref.npy"))
    Path("1.vrt").write_text(vrt("scene.tif", 160))
    Path("2.vrt").write_text(vrt("1.vrt", 160))
    before = snapshot(".")
    done = run("offsets", f"{depth}.vrt", "sec.npy", *OFFSETS, "-o", "scene.tif", "--overwrite", check=False)
    assert snapshot(".") == before
    assert refused(done, "input")
