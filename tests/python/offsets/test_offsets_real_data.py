"""Dense offsets against cuAmpcor, isce3 and autoRIFT, and on real radar and optical pairs."""

import json
from pathlib import Path

import numpy as np
import offsets_reference as reference
import pytest
from offsets_checks import assert_same_matches, keywords_of, read_isce
from offsets_reference import Params

import wavefold as wf

PAIRS = {
    "envisat": ("envisat_ref.slc", "envisat_sec.tif"),
    "winnipeg": ("winnipeg_ref.h5", "winnipeg_sec.slc"),
    "yahtse": ("yahtse_20160718.tif", "yahtse_20160803.tif"),
}
GLACIER = ("--window", 32, "--search", 24, "--skip", 16)
ISCE_DEFAULTS = ("--estimator", "ampcor", "--deramp", "magnitude")


def files_of(folder, scene):
    """A machine without GDAL may have .npy copies in their place."""
    paths = [folder / name for name in PAIRS[scene]]
    return [path if path.exists() else path.with_suffix(".npy") for path in paths]


def load(path):
    """Without wavefold or GDAL."""
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".tif":
        return pytest.importorskip("tifffile").imread(path)
    if path.suffix == ".h5":
        with pytest.importorskip("h5py").File(path) as file:
            return file["science/LSAR/SLC/swaths/frequencyA/HH"][:]
    samples = np.fromfile(path, np.complex64)
    return samples.reshape(round(samples.size**0.5), -1)


def golden(path, case):
    archive = np.load(path)
    names = ("corners", "offsets", "snr", "cov", "peak", "gross")
    expected = {name: archive[f"{case}_{name}"] for name in names if f"{case}_{name}" in archive}
    return Params(**json.loads(str(archive["params"]))[case]), expected


@pytest.mark.parametrize(
    "case", ["default", "deramp2", "sinc", "rect", "gross", "raw4", "real", "edge", "border", "small_search"]
)
def test_cuampcor(case, offsets_data, backend):
    params, expected = golden(offsets_data / "cuampcor_golden.npz", case)
    pair = [np.load(offsets_data / "cuampcor_golden.npz")[name] @ [1, 1j] for name in ("ref", "sec")]
    pair = np.abs(pair) if case == "real" else pair
    field = wf.offsets.dense(*pair, **keywords_of(params), gross_offset=expected["gross"], device=backend)
    assert_same_matches(field, expected, params)


@pytest.mark.filterwarnings("ignore:.*same in both images")
@pytest.mark.parametrize(
    "case",
    ["winnipeg", *(f"envisat_{way}" for way in ("detect", "deramp", "noderamp", "nisar", "sinc", "gross"))],
)
def test_isce3(case, offsets_data, device):
    params, expected = golden(offsets_data / "isce3_golden.npz", case)
    corners = expected["corners"]
    field = wf.offsets.dense(
        *map(load, files_of(offsets_data, case.split("_")[0])),
        **keywords_of(params),
        start=corners[0, 0],
        count=corners.shape[:2],
        gross_offset=expected.get("gross", (0, 0)),
        device=device,
    )
    assert_same_matches(field, expected, params)


def test_glacier_agrees_with_the_reference(offsets_data, device):
    pair = [load(path) for path in files_of(offsets_data, "yahtse")]
    params = Params(window=(32, 32), search=(24, 24), skip=(16, 16))
    corners = reference.grid(pair[0].shape, params)
    expected = {"corners": corners, **reference.dense_offsets(*pair, params, corners)}
    field = wf.offsets.dense(*pair, **keywords_of(params), device=device)
    assert_same_matches(field, expected, params, ill_conditioned=0.01)


@pytest.mark.parametrize(
    ("options", "mean"),
    [((), (2.299, -1.700)), (("--estimator", "ampcor"), (2.301, -1.701)), (ISCE_DEFAULTS, (2.246, -1.830))],
)
def test_envisat(gdal, options, mean, command, offsets_data, device):
    grid = ("--search", 8, "--skip", 32, "--device", device)
    command.run("offsets", *files_of(offsets_data, "envisat"), *grid, *options, "-o", "offsets")
    # The reference cannot refine the first column, whose pad leaves the image.
    offsets = read_isce("offsets.bip")[:, 0 if options else 1 :].reshape(-1, 2)
    assert offsets.mean(0) == pytest.approx(mean, abs=1e-3)
    assert options == ISCE_DEFAULTS or offsets.std(0).max() < 0.014


def test_winnipeg(gdal, command, offsets_data, device):
    options = ("--search", 8, "--skip", 32, "--estimator", "ampcor", "--device", device)
    report = command.json("offsets", *files_of(offsets_data, "winnipeg"), *options, "-o", "offsets")
    assert abs(read_isce("offsets.bip")).max() <= 1 / 64
    assert read_isce("offsets_cov.bip").max() < 1e-9
    assert "same in both images" in report["warnings"][0]


def test_yahtse(command, offsets_data, device):
    options = (*GLACIER, "--time-span", "16d", "--pixel-size", "15m", "--device", device)
    files = files_of(offsets_data, "yahtse")
    command.run("offsets", *files, *options, *ISCE_DEFAULTS, "-o", "classic.npy")
    command.run("offsets", *files, *options, "-o", "refined.npy")
    for name, tolerance in (("classic.npy", 0.01), ("refined.npy", 0.15)):
        field = np.load(name)
        offsets = np.stack([field["offset_row"], field["offset_column"]], -1)
        assert offsets[20, 14] == pytest.approx((14.31, -5.34), abs=tolerance)
        assert field["speed"][20, 14] == pytest.approx(14.3, abs=0.05 + tolerance)
        assert np.nanmedian(offsets[:, 23:], (0, 1)) == pytest.approx((0.17, 0.05), abs=tolerance)
        distances = np.linalg.norm(offsets - np.load(offsets_data / "yahtse_autorift.npy"), axis=-1)
        assert np.nanmedian(distances) < 0.11
    assert json.loads(Path("refined.npy.json").read_text())["estimator"] == "refined"
