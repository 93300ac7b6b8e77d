import light_sheet_reference as expected
import numpy as np
import pytest
import reference
import tifffile
from reference import peak_error, relative_error
from scipy import ndimage

import wavefold as wf

STEP, ANGLE, PIXEL = 0.2, 31.5, 0.1
SHEAR = STEP * np.cos(np.radians(ANGLE)) / PIXEL
SPACING = STEP * np.sin(np.radians(ANGLE))


def save(name, stack, axes="ZYX"):
    metadata = {"axes": axes, "spacing": STEP, "unit": "um"}
    tifffile.imwrite(
        name, stack.astype(np.float32), imagej=True, resolution=(1 / PIXEL,) * 2, metadata=metadata
    )


@pytest.mark.parametrize("shear", [0, 1, -2, 0.25, 2.558, -0.731])
@pytest.mark.parametrize("shape", [(8, 5, 37), (7, 3, 16), (1, 1, 1)])
def test_agrees_with_the_reference(backend, shape, shear):
    stack = np.random.default_rng(0).integers(100, 999, shape).astype(np.uint16)
    assert (
        peak_error(wf.deskew(stack, shear, fill=7, device=backend), expected.deskew(stack, shear, 7)) < 1e-6
    )


def test_a_stack_of_many_slabs(device):
    stack = np.random.default_rng(0).uniform(0, 1, (40, 300, 200))
    assert peak_error(wf.deskew(stack, 1.7, device=device), expected.deskew(stack, 1.7)) < 1e-6


@pytest.mark.parametrize("sign", [1, -1])
def test_rotation_levels_the_coverslip_and_keeps_a_ball_round(device, sign):
    z, y, x = np.indices((60, 21, 50)) - np.reshape([30, 10, 25], (3, 1, 1, 1))
    ball = np.exp(-((z * SPACING / PIXEL) ** 2 + y**2 + (x + sign * SHEAR * z) ** 2) / (2 * 3.0**2))
    level = wf.deskew(ball, sign * SHEAR, rotate=True, angle=ANGLE, device=device)
    assert np.sqrt(
        np.cov(np.indices(level.shape).reshape(3, -1), aweights=level.ravel()).round(0)
    ) == pytest.approx(3 * np.eye(3), abs=0.2)
    # The coverslip is at one raw x in every plane.
    sheet = wf.deskew(np.exp(-(x**2) / 18), sign * SHEAR, rotate=True, angle=ANGLE, device=device)[:, 10]
    heights = [ndimage.center_of_mass(column)[0] for column in sheet.T[45:-45]]
    assert np.ptp(heights) < 0.1


def test_bad_input():
    with pytest.raises(ValueError, match="3 axes"):
        wf.deskew(np.ones((4, 4)), 1)
    with pytest.raises(ValueError, match="shear"):
        wf.deskew(np.ones((4, 4, 4)), np.nan)
    with pytest.raises(ValueError, match="between 0 and 90"):
        wf.shear_of(1, 120, 1)


@pytest.mark.parametrize("limit", [(), ("--memory-limit", "100kB")])
def test_the_command_takes_the_geometry_from_the_file(command, limit):
    stack = np.random.default_rng(0).uniform(0, 1, (20, 2, 30, 40))
    save("in.tif", stack, "ZCYX")
    report = command.json("deskew", "in.tif", "--fill", 3, "--reverse", *limit, "-o", "out.tif")
    assert report["voxel_size"] == pytest.approx([SPACING, PIXEL, PIXEL])
    assert report["shear"] == pytest.approx(wf.shear_of(-STEP, ANGLE, PIXEL))
    assert peak_error(tifffile.imread("out.tif")[:, 1], expected.deskew(stack[:, 1], -SHEAR, 3)) < 1e-6
    report = command.json("deskew", "in.tif", "--rotate", *limit, "-o", "level.tif")
    assert report["voxel_size"] == pytest.approx([PIXEL] * 3)
    assert peak_error(tifffile.imread("level.tif")[:, 0], wf.deskew(stack[:, 0], SHEAR, rotate=True)) < 1e-5
    np.save("in.npy", stack[:, 0])
    assert "give --step" in command.error("deskew", "in.npy", "-o", "other.tif", status=2)


def test_deconvolving_a_raw_stack(command, device):
    psf = reference.gaussian_psf((13, 9, 9), (2.2, 1.3, 1.3))
    width = 60 + int(np.ceil(24 * SHEAR))
    truth, blurred = reference.make_image((24, 50, width), psf, 20000)
    z, y, x = np.indices((24, 50, 60))
    raw = ndimage.map_coordinates(blurred, [z, y, x + (width - 60) / 2 + SHEAR * (z - 12)], order=3)
    save("raw.tif", raw)
    np.save("psf.npy", psf)
    job = ("deconvolve", "raw.tif", "--psf", "psf.npy", "--deskew", "--device", device)
    report = command.json(*job, "-o", "out.npy")
    command.run(*job, "--psf-is-skewed", "-o", "unskewed.npy")
    result, seen = np.load("out.npy"), expected.deskew(np.ones(raw.shape), SHEAR) > 0
    errors = [
        relative_error(image[seen], truth[seen]) for image in (result, np.load("unskewed.npy"), blurred)
    ]
    assert errors[0] < 0.6 * min(errors[1:])
    assert report["voxel_size"] == pytest.approx([SPACING, PIXEL, PIXEL])
    assert peak_error(result, wf.deconvolve(raw, psf, shear=SHEAR, device=device)) < 1e-4
    assert command.json(*job, "--tiles", "always", "--block", "24,36,60", "-o", "tiled.npy")["approximate"]
    assert peak_error(np.load("tiled.npy"), result) < 0.005
