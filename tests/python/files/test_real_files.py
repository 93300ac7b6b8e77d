"""Files from the microscopes' own programs. The truth is what the formats' libraries read from them."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from file_checks import IMAGE, ONE_THREAD, refused, same_optics
from vendor_mocks import (
    as_tczyx,
    order_sum,
)

import wavefold as wf

LIBRARIES = ("nd2", "liffile", "czifile", "mrc", "h5py", "zarr")
EXPECTED = Path(os.environ.get("WAVEFOLD_TEST_DATA", os.devnull), "files/expected.json")
each_real_image = pytest.mark.parametrize(
    "entry",
    json.loads(EXPECTED.read_text()) if EXPECTED.exists() else [],
    ids=lambda entry: (
        f"{entry['file'].split('/')[0]}-{entry.get('series', 0)}" if isinstance(entry, dict) else ""
    ),
)


def voxel_size_of(described):
    """Give the voxel size by the axes' letters."""
    return dict(zip("XYZ", (described["voxel_size"] or [])[::-1], strict=False))


@each_real_image
def test_the_command_reads_real_files(files_data, report, read, entry):
    path = files_data / entry["file"]
    series = ("--series", entry["series"]) if "series" in entry else ()
    described = report("info", path, *series)
    image = read(path, *series)
    assert list(image.shape) == entry["tczyx"]
    assert described["dtype"] == entry["dtype"]
    assert order_sum(image) == entry["order_sum"]
    if entry["voxel_size"] is None:
        assert described["voxel_size"] is None
    for axis, size in (entry["voxel_size"] or {}).items():
        assert voxel_size_of(described)[axis] == pytest.approx(size, rel=1e-4)
    same_optics(described["optics"], entry.get("optics", {}))
    if "channel_names" in entry:
        assert described["channel_names"] == entry["channel_names"]


@each_real_image
def test_python_opens_real_files(files_data, entry):
    image = wf.io.open(files_data / entry["file"], series=entry.get("series", 0))
    whole = np.asarray(image)
    assert (whole.shape, whole.dtype) == (tuple(image.shape), np.dtype(entry["dtype"]))
    assert list(as_tczyx(whole, image.axes).shape) == entry["tczyx"]
    assert int(whole.sum(dtype=np.int64)) == entry["sum"]
    np.testing.assert_array_equal(image[-1, ..., 3:9], whole[-1, ..., 3:9])
    same_optics(image.optics, entry.get("optics", {}))
    assert image.georeference is None


def test_a_file_of_several_images_says_so(files_data, report):
    described = report("info", files_data / "xz.lif")
    assert described["series_count"] == 3
    assert "series" in " ".join(described["warnings"])


@pytest.mark.parametrize("name", ["cluster.nd2", "xz.lif", "two_scenes.czi", "toxo.dv"])
def test_a_vendor_file_that_is_cut_short_is_refused(files_data, run, name):
    content = (files_data / name).read_bytes()
    Path(name).write_bytes(content[: len(content) // 8])
    done = run("info", name, check=False)
    assert refused(done, name)
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("name", "kind"),
    [("cluster.nd2", "ND2"), ("xz.lif", "LIF"), ("two_scenes.czi", "CZI"), ("blobs.ome.zarr", "OME-Zarr")],
)
def test_a_missing_library_is_named_by_its_extra(files_data, run, monkeypatch, tmp_path, name, kind):
    for library in ("nd2", "liffile", "czifile", "zarr", "tensorstore"):
        Path(f"{library}.py").write_text(f"raise ModuleNotFoundError(name={library!r})")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    done = run("info", files_data / name, check=False)
    assert done.returncode == 1
    assert kind in done.stderr
    assert "wavefold[microscopy]" in done.stderr


def test_plain_files_load_no_optional_library(report, monkeypatch, tmp_path):
    tifffile.imwrite("plain.tif", IMAGE[0, 0], photometric="minisblack")
    for library in (*LIBRARIES, "tensorstore", "tifffile", "rasterio", "xarray", "dask"):
        Path(f"{library}.py").write_text("import os; os._exit(77)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert report("info", "plain.tif")["shape"] == [4, 10, 14]


def test_deconvolve_takes_the_optics_from_the_file(files_data, run, report):
    """The result is the one that the same numbers give as options."""
    path = files_data / "toxo.dv"
    quick = ("--iterations", 2, "--psf-shape", "9,15,15", *ONE_THREAD)
    used = report("deconvolve", path, *quick, "-o", "found.npy")["psf"]
    run(
        "deconvolve",
        path,
        *quick,
        "--na",
        1.35,
        "--immersion-index",
        1.515,
        "--wavelength",
        "525nm,632nm",
        "-o",
        "stated.npy",
    )
    assert (used["na"], used["wavelength"]) == (pytest.approx(1.35), pytest.approx([0.525, 0.632]))
    np.testing.assert_allclose(np.load("found.npy"), np.load("stated.npy"), rtol=1e-3, atol=0.1)


def test_a_confocal_nd2_needs_no_option(files_data, run, report, read):
    path = files_data / "cluster.nd2"
    run("deconvolve", path, "-o", "out.ome.tif", *ONE_THREAD)
    before, after = report("info", path), report("info", "out.ome.tif")
    assert dict(zip(after["axes"], after["shape"], strict=True)) == {
        "T": 3,
        "C": 2,
        "Z": 10,
        "Y": 31,
        "X": 38,
    }
    assert after["non_finite"] == 0
    assert 0.5 < np.corrcoef(read(path).ravel(), read("out.ome.tif").ravel())[0, 1] < 0.999
    assert after["voxel_size"] == pytest.approx(before["voxel_size"])
    assert after["channel_names"] == before["channel_names"]
    same_optics(after["optics"], before["optics"])


def test_a_channel_without_emission_is_left_unchanged(files_data, report, read):
    path = files_data / "cerevisiae.nd2"
    assert report("deconvolve", path, "--iterations", 2, "-o", "out.ome.tif", *ONE_THREAD)[
        "unchanged_channels"
    ] == [0]
    before, after = read(path), read("out.ome.tif")
    np.testing.assert_array_equal(after[:, 0], before[:, 0])
    assert not np.array_equal(after[:, 1], before[:, 1])


def test_an_ndtiff_folder(files_data, report):
    described = report("info", files_data / "ndtiff_v3")
    assert dict(zip(described["axes"], described["shape"], strict=True)) == {"T": 5, "C": 2, "Y": 32, "X": 32}
    assert described["channel_names"] == ["0", "1"]


def test_an_ndtiff_file_without_its_index(files_data, run, read):
    name = shutil.copy(next((files_data / "ndtiff_v3").glob("*.tif")), ".")
    if not refused(run("info", name, check=False), "NDTiff.index"):
        assert read(name).shape == (5, 2, 1, 32, 32)


def test_an_xz_scan_needs_no_option(files_data, report):
    assert (
        report("deconvolve", files_data / "xz.lif", "--series", 2, "-o", "out.ome.tif")["psf_shape"][1] == 1
    )
