"""`wavefold offsets` on .npy files: its options, ISCE's flags and its outputs."""

import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from offsets_checks import read_isce
from offsets_reference import speckle_pair

import wavefold as wf

SHIFT = (1.3, -2.6)
SMALL = ("a.npy", "b.npy", "--window", 32, "--search", 6, "--skip", 24)


@pytest.fixture
def pair(command):
    images = [image.astype(np.complex64) for image in speckle_pair((160, 200), SHIFT)]
    np.save("a.npy", images[0])
    np.save("b.npy", images[1].astype(">c16"))
    return images


@pytest.mark.parametrize(("estimator", "sign"), [("refined", 1), ("ampcor", -1)])
def test_isce_set(estimator, sign, command, pair, device):
    options = ("--gross-offset", "1,-2", "--estimator", estimator, "--device", device)
    report = command.json("offsets", *SMALL, *options, "-o", "a&b offsets")
    field = wf.offsets.dense(
        *pair, window=32, search=6, skip=24, gross_offset=(1, -2), estimator=estimator, device=device
    )
    np.testing.assert_allclose(read_isce("a&b offsets.bip"), field.offsets - (1, -2), atol=1e-6)
    np.testing.assert_array_equal(read_isce("a&b offsets_gross.bip"), field.gross)
    np.testing.assert_array_equal(read_isce("a&b offsets_snr.bip")[..., 0], field.snr)
    np.testing.assert_array_equal(read_isce("a&b offsets_peak.bip")[..., 0], field.peak)
    triple = field.covariance[..., [0, 1, 0], [0, 1, 1]] * (1, 1, sign)
    np.testing.assert_array_equal(read_isce("a&b offsets_cov.bip"), triple)
    vrt = ElementTree.parse("a&b offsets_cov.bip.vrt")
    assert vrt.findtext(".//SourceFilename") == "a&b offsets_cov.bip"
    assert vrt.findtext(".//MDI[@key='estimator']") == report["estimator"] == estimator
    assert vrt.findtext(".//MDI[@key='first_center']") == "24,24"
    assert report["median_offset"] == pytest.approx(SHIFT, abs=0.02)


def test_isce_flags(command, pair):
    gross = np.random.default_rng(0).integers(-2, 3, (3, 4, 2), dtype=np.int32)
    gross.tofile("gross.bin")
    flags = shlex.split(
        "-r a.npy -s b.npy --op out/dense --os _offsets --wh 24 --ww 40 --sh 6 --sw 9 --kh 20 --kw 30 --mm 3 "
        "--startpixeldw 15 --startpixelac -1 --nwd 3 --nwa 4 -g 1 --gf gross.bin --mg 1 --drmp 2 --raw-osf 3 "
        "--corr-srch-size 3 --corr-stat-size 7 --oo 8 --corr-osm 1 --alg 0 --gpuid 5 --nstreams 2 "
        "--usemmap 1 --mmapsize 8 --nwac 10 --nwdc 1 --estimator ampcor"
    )
    command.run("offsets", *flags)
    grid = {"window": (24, 40), "search": (6, 9), "skip": (20, 30), "start": (15, 12), "count": (3, 4)}
    method = {
        "raw_oversampling": 3,
        "zoom": 3,
        "snr_box": 7,
        "surface_oversampling": 8,
        "interpolation": "sinc",
    }
    field = wf.offsets.dense(*pair, **grid, **method, gross_offset=gross, deramp="none", estimator="ampcor")
    np.testing.assert_array_equal(read_isce("out/dense_offsets.bip"), field.offsets)
    np.testing.assert_array_equal(read_isce("out/dense_offsets_snr.bip")[..., 0], field.snr)
    assert "exists" in command.error("offsets", *flags)
    command.run("offsets", *flags, "--redo", "--aa", "-1", "--rr", 2)
    np.testing.assert_array_equal(read_isce("out/dense_offsets_gross.bip"), np.add(gross, (-1, 2)))


@pytest.mark.parametrize("text", ["40 50\n90 121\n", "\ufeffname,X,Y\r\ncamp,50,40\r\n\r\nfront,121,90\r\n"])
def test_listed_centers(text, command, pair):
    Path("centers.csv").write_bytes(text.encode())
    command.run("offsets", *SMALL, "--centers", "centers.csv", "-o", "out.npy", "--plot", "out.svg")
    field = np.load("out.npy")[:, 0]
    assert field[["center_row", "center_column"]].tolist() == [(40, 50), (90, 121)]
    np.testing.assert_allclose(field[["offset_row", "offset_column"]].tolist(), [SHIFT] * 2, atol=0.06)


def test_first_center_stays_put(command, pair):
    for window in (16, 41):
        options = ("--window", window, "--search", 4, "--first-center", "40,50", "--overwrite")
        assert command.json("offsets", "a.npy", "b.npy", *options, "-o", "out")["first_center"] == [40, 50]


def test_outliers_are_filled_beside_the_raw_values(command, pair):
    pair[1][48:92, 72:116] = np.roll(pair[0], (-3, 3), (0, 1))[48:92, 72:116]
    np.save("b.npy", pair[1])
    options = ("--window", 20, "--search", 6, "--skip", 40, "--start", "20,4", "--count", "3,4", "--fill")
    report = command.json("offsets", "a.npy", "b.npy", *options, "-o", "out")
    assert report["outliers"] == 1
    assert read_isce("out_outliers.bip")[1, 2] == 2
    np.testing.assert_allclose(read_isce("out.bip")[1, 2], (-3, 3), atol=0.05)
    np.testing.assert_allclose(read_isce("out_filtered.bip")[1, 2], SHIFT, atol=0.1)


def test_masks_and_bands(command, pair):
    mask = np.indices(pair[0].shape)[1] > 90
    np.save("mask.npy", mask)
    np.save("stack.npy", [pair[0], pair[1]])
    command.run(
        "offsets",
        "stack.npy",
        "stack.npy",
        *SMALL[2:],
        "--band",
        "1,2",
        "--reference-mask",
        "mask.npy",
        "-o",
        "out",
    )
    field = wf.offsets.dense(*pair, window=32, search=6, skip=24, reference_mask=mask)
    assert not field.valid.all()
    np.testing.assert_array_equal(read_isce("out.bip"), field.offsets)


def test_border_peaks_give_no_velocity(command, pair):
    options = ("--window", 32, "--search", "6,3", "--time-span", "1d", "--pixel-size", "1m")
    command.run("offsets", "a.npy", "b.npy", *options, "-o", "out")
    assert np.isfinite(read_isce("out_raw.bip")).all()
    assert np.isnan(read_isce("out_velocity.bip")).all()
    command.run("offsets", *SMALL, "-o", "out", "--redo")
    assert not Path("out_velocity.bip").exists()


def test_ampcor_points_out_undeclared_fill(command, pair):
    pair[0][:, :40] = 0
    np.save("a.npy", pair[0])
    assert "give --nodata 0" in command.run("offsets", *SMALL, "--estimator", "ampcor", "-o", "plain").stderr
    assert (
        command.run("offsets", *SMALL, "--estimator", "ampcor", "--nodata", 0, "-o", "declared").stderr == ""
    )


def test_bad_input(command, pair):
    np.zeros(10, np.int32).tofile("gross.bin")
    Path("centers.csv").write_text("row,column\n#N/A,#N/A\n50,50\n")
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:5000])
    for arguments, cause in [
        (("a.npy", "b.npy", "--window", 128), "at least 232x232, but it is 160x200"),
        ((*SMALL, "--gf", "gross.bin"), "it has 40 bytes, but a grid of 4x6 needs 192"),
        (("cut.npy", "b.npy"), "it has 5000 bytes, but needs at least 256128"),
        ((*SMALL, "--start", 1000), "reference of 160x200 pixels"),
        ((*SMALL, "--centers", "centers.csv"), 'line 2 has "#N/A"'),
        ((*SMALL, "--band", 2), "no band 2"),
        ((*SMALL, "--memory-limit", "10kB"), "needs"),
    ]:
        assert cause in command.error("offsets", *arguments, "-o", "out")
    for arguments, cause in [
        (("a.npy",), "SEC is required: give the secondary image"),
        ((*SMALL, "--time-span", 12), "with its unit"),
        ((*SMALL, "--time-span", "12d"), "needs --pixel-size"),
        ((*SMALL, "-g", 1), "needs --gross-file"),
    ]:
        assert cause in command.error("offsets", *arguments, "-o", "out", status=2)
    assert "it is an input" in command.error("offsets", *SMALL, "-o", "a.npy", "--overwrite")


def test_demo(command, device):
    report = command.json("demo", "offsets", "--device", device)
    assert report["error"] < 0.03 < 0.06 < report["ampcor_error"]
    assert 0.8 < report["error_over_sigma"] < 1.25
    texts = [text.text for text in ElementTree.parse(report["plot"]).iterfind(".//{*}text")]
    assert {"Down (px)", "Across (px)", "Peak correlation", "Standard error (px)"} <= set(texts)
