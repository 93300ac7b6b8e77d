"""Real stacks through the command, against results of other programs and of the reference."""

import numpy as np
import pytest
import reference
import tifffile
from reference import peak_error

import wavefold as wf


def peak(array):
    return tuple(map(int, np.unravel_index(array.argmax(), array.shape)))


def test_nucleus(command, data, device):
    arguments = (data / "dapi.tif", "--psf", data / "dapi_psf.tif", "--device", device)
    report = command.json("deconvolve", *arguments, "--iterations", 20, "-o", "out.tif")
    result = tifffile.imread("out.tif")
    assert report["path"] == ("fused" if device == "cuda" else wf.devices()[0].code)
    assert result.mean(dtype=float) == pytest.approx(6817.7, abs=0.1)
    assert result.max() == pytest.approx(46490, rel=2e-4)
    assert peak(result) == (18, 71, 47)
    assert command.json("info", "out.tif")["voxel_size"] == pytest.approx([0.3, 0.13, 0.13])


def test_nucleus_agrees_with_deconwolf(data, backend):
    crop = tifffile.imread(data / "dapi.tif")[:, 100:164, 20:100]
    result = wf.deconvolve(
        crop, tifffile.imread(data / "dapi_psf.tif"), iterations=20, floor=0.01, device=backend
    )
    assert peak_error(result, tifffile.imread(data / "dapi_crop_shb20.tif")) < 2e-4


def test_nucleus_without_a_psf_file(command, data, device):
    optics = ("--na", 1.45, "--wavelength", "461nm", "--immersion-index", 1.512, "--device", device)
    command.run("deconvolve", data / "dapi.tif", *optics, "-o", "model.tif")
    command.run("deconvolve", data / "dapi.tif", "--psf", data / "dapi_psf.tif", "-o", "file.tif")
    image, model, file = (
        tifffile.imread(path).ravel() for path in (data / "dapi.tif", "model.tif", "file.tif")
    )
    assert np.corrcoef(model - image, file - image)[0, 1] > 0.8


def test_born_wolf_agrees_with_deconwolf(data):
    expected = tifffile.imread(data / "dapi_psf.tif").astype(float)
    optics = {"wavelength": 0.461, "na": 1.45, "immersion_index": 1.512}
    psf = wf.psf.born_wolf(expected.shape, voxel_size=(0.3, 0.13, 0.13), oversample=11, **optics)
    assert peak_error(psf, expected / expected.sum()) < 2e-3


def test_back_projector_agrees_with_its_authors(data):
    golden = np.load(data / "peer_golden.npz")
    assert peak_error(wf.psf.wiener_butterworth(golden["wb_psf"]), golden["wb_back"]) < 1e-5


def test_hollow_bead(command, data, device):
    options = ("--iterations", 50, "--acceleration", "none", "--boundary", "circular", "--device", device)
    command.run("deconvolve", data / "bead.tif", "--psf", data / "bead_psf.tif", *options, "-o", "out.npy")
    result = np.load("out.npy")
    assert result.sum(dtype=float) == pytest.approx(88932418, rel=1e-5)
    assert result.max() == pytest.approx(32532.5, rel=2e-4)
    assert peak(result) == (25, 28, 34)
    line = result[25, 31]
    assert line[29:35].min() / line.max() == pytest.approx(0.56, abs=0.01)


def test_light_sheet_bead(command, data, device):
    bead = data / "lattice_bead.tif"
    command.run("psf", "--measured", bead, "--shape", "41,21,21", "-o", "psf.tif")
    options = ("--iterations", 20, "--acceleration", "none", "--background", 142, "--device", device)
    np.save("crop.npy", np.maximum(tifffile.imread(bead)[10:51, 29:50, 22:43] - 142.0, 0))
    plain = ("--defects", "none", "--no-prepare-psf")
    command.run("deconvolve", bead, "--psf", "crop.npy", *options, *plain, "-o", "out.npy")
    assert reference.fwhm(tifffile.imread("psf.tif")) == pytest.approx([6.95, 3.16, 3.10], rel=0.02)
    result = np.load("out.npy")
    assert reference.fwhm(result) == pytest.approx([3.07, 1.42, 1.40], abs=0.01)
    assert peak(result) == (30, 39, 32)


@pytest.mark.parametrize(
    ("name", "axes"),
    [
        ("float_deflate_predictor3.tif", "ZYX"),
        ("lzw_predictor2.tif", "ZYX"),
        ("packbits.tif", "ZYX"),
        ("imagej_big_endian.tif", "TZCYX"),
        ("imagej_single_ifd.tif", "TZCYX"),
        ("ome_bigtiff_tiled_deflate.ome.tif", "TCZYX"),
    ],
)
def test_containers(command, data, name, axes):
    path = data / "formats" / name
    info = command.json("info", path)
    assert info["axes"] == axes
    assert round(info["mean"] * np.prod(info["shape"])) == 140644279
    if len(axes) == 5:
        assert info["voxel_size"] == pytest.approx([0.3, 0.13, 0.13])
    np.save("identity.npy", np.ones((1, 1, 1)))
    command.run("convolve", path, "--kernel", "identity.npy", "-o", "out.npy")
    assert peak_error(np.load("out.npy"), tifffile.imread(path)) < 1e-5
