"""Optics from the file, chosen channels and times, and what an output keeps of them."""

import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
import tifffile
from file_checks import IMAGE, ONE_THREAD, refused, same_optics, snapshot
from vendor_mocks import (
    VOXEL_SIZE,
    as_tczyx,
    counts,
    write_confocal_ome_tiff,
    write_ome_zarr,
)

import wavefold as wf


def test_optics_of_ome_tiff(report):
    write_confocal_ome_tiff(Path("cell.ome.tif"), IMAGE)
    pinholes = [30 * 1.4 / (60 * 1.22 * wavelength) for wavelength in (0.52, 0.6)]
    right = {"modality": "confocal", "na": 1.4, "immersion_index": 1.515, "wavelength": [0.52, 0.6]}
    right |= {"excitation": [0.488, 0.561], "pinhole": pinholes}
    same_optics(report("info", "cell.ome.tif")["optics"], right)


def test_an_option_replaces_one_of_the_optics(report):
    write_confocal_ome_tiff(Path("cell.ome.tif"), IMAGE)
    used = report("deconvolve", "cell.ome.tif", "--na", 1.2, "--iterations", 1, "-o", "out.npy", *ONE_THREAD)[
        "psf"
    ]
    assert (used["na"], used["wavelength"]) == (pytest.approx(1.2), pytest.approx([0.52, 0.6]))


def test_a_file_without_optics_asks_for_them(run):
    tifffile.imwrite("plain.tif", IMAGE[0, 0], photometric="minisblack")
    assert refused(run("deconvolve", "plain.tif", "-o", "out.tif", check=False), "--psf")


@pytest.mark.parametrize(
    ("options", "times", "channels"),
    [
        (("--channel", 1), [0, 1, 2], [1]),
        (("--channel", "RFP,GFP", "--time", 2), [2], [1, 0]),
        (("--time", "1:3"), [1, 2], [0, 1]),
    ],
)
def test_chosen_channels_and_times(run, read, options, times, channels):
    write_confocal_ome_tiff(Path("cell.ome.tif"), IMAGE)
    np.testing.assert_array_equal(read("cell.ome.tif", *options), IMAGE[times][:, channels])


def test_a_channel_that_is_not_there(run):
    write_confocal_ome_tiff(Path("cell.ome.tif"), IMAGE)
    assert refused(run("info", "cell.ome.tif", "--channel", "DAPI", check=False), "GFP")


@pytest.mark.parametrize("output", ["out.ome.tif", "out.ome.zarr"])
def test_an_output_keeps_the_metadata_of_its_channels(run, report, output):
    pytest.importorskip("zarr")
    write_confocal_ome_tiff(Path("cell.ome.tif"), IMAGE)
    run("deconvolve", "cell.ome.tif", "--channel", 1, "--iterations", 1, "-o", output, *ONE_THREAD)
    described = report("info", output)
    assert described["channel_names"] == ["RFP"]
    assert described["frame_interval"] == pytest.approx(2.5)
    assert described["voxel_size"] == pytest.approx(VOXEL_SIZE)
    right = {"modality": "confocal", "na": 1.4, "wavelength": 0.6, "excitation": 0.561, "pinhole": 0.9563}
    same_optics(described["optics"], right)
    if output.endswith(".tif"):
        with tifffile.TiffFile(output) as tiff:
            root = ET.fromstring(tiff.ome_metadata)
        assert float(root.find(".//{*}Objective").get("LensNA")) == pytest.approx(1.4)
        assert root.find(".//{*}Channel").get("EmissionWavelength")


def test_python_writes_like_an_opened_image(tmp_path):
    write_confocal_ome_tiff(tmp_path / "cell.ome.tif", IMAGE)
    image = wf.io.open(tmp_path / "cell.ome.tif")
    wf.io.write(tmp_path / "out.ome.tif", np.asarray(image) / np.float32(2), like=image)
    written = wf.io.open(tmp_path / "out.ome.tif")
    np.testing.assert_array_equal(as_tczyx(np.asarray(written), written.axes), IMAGE / 2)
    assert list(written.channel_names) == ["GFP", "RFP"]
    assert written.voxel_size == pytest.approx(VOXEL_SIZE)
    same_optics(written.optics, {"na": 1.4, "wavelength": [0.52, 0.6]})


@pytest.mark.parametrize(("options", "zarr_format"), [((), 3), (("--zarr-version", "0.4"), 2)])
def test_ome_zarr_is_written_with_a_pyramid(run, options, zarr_format):
    zarr = pytest.importorskip("zarr")
    image = counts((1, 2, 6, 600, 301))
    write_ome_zarr(Path("in.ome.zarr"), image, ["GFP", "RFP"])
    np.save("identity.npy", np.ones((1, 1, 1)))
    run("convolve", "in.ome.zarr", "--kernel", "identity.npy", "-o", "out.ome.zarr", *options, *ONE_THREAD)
    group = zarr.open_group("out.ome.zarr", mode="r")
    assert group.metadata.zarr_format == zarr_format
    ome = group.attrs.get("ome", group.attrs)
    assert [channel["label"] for channel in ome["omero"]["channels"]] == ["GFP", "RFP"]
    levels = ome["multiscales"][0]["datasets"]
    arrays = [np.squeeze(group[level["path"]][:]) for level in levels]
    assert [array.shape for array in arrays] == [(2, 6, 600, 301), (2, 6, 300, 150), (2, 3, 150, 75)]
    np.testing.assert_allclose(arrays[0], image[0], atol=0.01)
    np.testing.assert_allclose(
        arrays[1], image[0, ..., :300].reshape(2, 6, 300, 2, 150, 2).mean((3, 5)), atol=0.01
    )
    scale, translation = levels[2]["coordinateTransformations"]
    assert scale["scale"][-3:] == pytest.approx([0.8, 0.5, 0.5])
    assert translation["translation"][-3:] == pytest.approx([0.2, 0.1875, 0.1875])


def test_an_ome_zarr_output_replaces_only_a_zarr_group(run):
    pytest.importorskip("zarr")
    write_ome_zarr(Path("in.ome.zarr"), IMAGE)
    np.save("identity.npy", np.ones((1, 1, 1)))
    job = ("convolve", "in.ome.zarr", "--kernel", "identity.npy", "--overwrite", *ONE_THREAD, "-o")
    run(*job, "out.ome.zarr")
    run(*job, "out.ome.zarr", "--levels", 1)
    Path("mine.zarr").mkdir()
    Path("mine.zarr/notes.txt").write_text("mine")
    before = snapshot(".")
    for output in ("mine.zarr", "in.ome.zarr", "in.ome.zarr/inner.zarr"):
        assert refused(run(*job, output, check=False), output)
    assert snapshot(".") == before


def test_a_number_that_names_another_channel_is_refused(run, report):
    write_ome_zarr(Path("a.zarr"), IMAGE, ["1", "2"])
    assert refused(run("info", "a.zarr", "--channel", 1, check=False), "#0")
    assert [report("info", "a.zarr", "--channel", one)["channel_names"] for one in ("#1", 2)] == [["2"]] * 2


def test_a_psf_file_follows_the_chosen_channels(run):
    write_confocal_ome_tiff(Path("cell.ome.tif"), IMAGE)
    run("psf", "--like", "cell.ome.tif", "-o", "both.ome.tif")
    run("psf", "--like", "cell.ome.tif", "--channel", "RFP", "-o", "red.npy")
    np.testing.assert_allclose(np.load("red.npy"), wf.io.open("both.ome.tif")[1], rtol=1e-5)
    job = ("deconvolve", "cell.ome.tif", "--psf", "both.ome.tif", "--iterations", 2, *ONE_THREAD)
    run(*job, "-o", "all.npy")
    run(*job, "--channel", "1,0", "-o", "swapped.npy")
    np.testing.assert_array_equal(np.load("swapped.npy")[:, ::-1], np.load("all.npy"))


def test_two_photon_channels_are_copied_by_their_emission(run, report):
    optics = {
        "modality": "two_photon",
        "na": 1,
        "immersion_index": 1.33,
        "wavelength": [None, 0.6],
        "excitation": 0.9,
    }
    wf.io.write("a.ome.tif", IMAGE, axes="TCZYX", voxel_size=VOXEL_SIZE, optics=optics)
    told = report("deconvolve", "a.ome.tif", "--na", 0.8, "--iterations", 1, "-o", "out.ome.tif", *ONE_THREAD)
    assert told["unchanged_channels"] == [0]
    same_optics(wf.io.open("out.ome.tif").optics, optics | {"na": 0.8})


def test_raw_views_take_their_psf_from_the_file(run):
    write_confocal_ome_tiff(Path("a.ome.tif"), IMAGE)
    job = ("multiview", "a.ome.tif", "--affine", "1,0,0,0,0,1,0,0,0,0,1,0", "--iterations", 1, *ONE_THREAD)
    run(*job, "-o", "found.npy")
    run(*job, "--psf-model", "confocal", "-o", "named.npy")
    np.testing.assert_array_equal(np.load("found.npy"), np.load("named.npy"))
