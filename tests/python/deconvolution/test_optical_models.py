"""Models that the data contradicts, the direction of depth, and a PSF that varies with it."""

import defects_reference
import numpy as np
import pytest
import reference
import scenes
import tifffile
from default_checks import (
    CONFOCAL_VOXEL,
    DEEP_VOXEL,
    GAUSSIAN,
    OIL,
    OIL_INTO_WATER,
    OIL_KEYWORDS,
    photons,
    save,
)
from reference import relative_error

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore")


def confocal_stack(kind, offset=0, peak=500):
    psf = reference.confocal_psf((21, 21, 21), 0.15, 0.06, 0.52, 1.4, 1.515, 0.488, pinhole=1.5)
    truth, blurred = scenes.make_scene(kind, psf, peak, seed=1014)
    return truth, photons(blurred) + offset


def test_the_command_deconvolves_with_a_confocal_model(result_of):
    truth, image = confocal_stack("spots")
    model = ("--psf-model", "confocal", "--excitation", "488nm", "--pinhole", 1.5)
    result, _ = result_of("deconvolve", save("in.tif", image, CONFOCAL_VOXEL), *OIL, *model)
    assert relative_error(result, truth) < 0.3 * relative_error(image, truth)


@pytest.mark.parametrize("source", ["cell", "cell_with_offset", "real"])
def test_confocal_data_is_not_taken_for_widefield(command, data, source, tmp_path):
    if source == "real":
        arguments = (
            data / "confocal.tif",
            "--na",
            1.3,
            "--wavelength",
            "520nm",
            "--immersion-index",
            1.46,
        )
    else:
        arguments = (
            save("in.tif", confocal_stack("cell", 300 * ("offset" in source))[1], CONFOCAL_VOXEL),
            *OIL,
        )
    done = command.run("deconvolve", *arguments, "-o", "out.tif", status=1)
    assert "--psf-model" in done.stderr
    assert "confocal" in done.stderr
    assert not (tmp_path / "out.tif").exists()
    command.run("deconvolve", *arguments, "--psf-model", "gibson_lanni", "--iterations", 1, "-o", "out.tif")


@pytest.mark.parametrize("name", ["dapi", "bead", "noise"])
def test_widefield_data_passes_with_flicker_and_bleaching(command, data, name):
    image, voxel = photons(np.full((24, 48, 48), 50.0)), (0.2, 0.08, 0.08)
    if name == "dapi":
        image, voxel = tifffile.imread(data / "dapi.tif")[4:36, 100:164, 20:84], (0.3, 0.13, 0.13)
    if name == "bead":
        image, voxel = tifffile.imread(data / "bead.tif")[12:44], (0.64, 0.258, 0.258)
    lamp = np.random.default_rng(0).normal(1, 0.05, len(image)) * np.linspace(1, 0.6, len(image))
    command.run(
        "deconvolve",
        save("in.tif", image * lamp[:, None, None], voxel),
        *OIL,
        "--iterations",
        1,
        "-o",
        "out.tif",
    )


def test_the_model_can_be_made_for_either_direction():
    expected = scenes.deep_psf((31, 25, 25), DEEP_VOXEL, 0.52, 1.4, 1.515, 1.33, 10)
    optics = {"voxel_size": DEEP_VOXEL, "wavelength": 0.52, "sample_index": 1.33, "depth": 10, **OIL_KEYWORDS}
    assert relative_error(wf.psf.gibson_lanni((31, 25, 25), **optics, coverslip="first"), expected) < 0.03
    assert (
        relative_error(wf.psf.gibson_lanni((31, 25, 25), **optics, coverslip="last"), expected[::-1]) < 0.03
    )


@pytest.mark.parametrize("coverslip", ["first", "last"])
def test_the_direction_of_depth_is_found(result_of, coverslip):
    psf = scenes.deep_psf((31, 25, 25), DEEP_VOXEL, 0.52, 1.4, 1.515, 1.33, 10)
    truth, blurred = scenes.make_scene(
        "spots", psf[:: 1 if coverslip == "first" else -1], 3000, 1015, (32, 40, 40)
    )
    model = (*OIL_INTO_WATER, "--depth", "10um", "--psf-shape", "31,25,25")
    result, told = result_of("deconvolve", save("in.tif", photons(blurred), DEEP_VOXEL), *model)
    assert relative_error(result, truth) < 0.72
    assert told.get("coverslip") == coverslip


def test_a_psf_that_varies_with_depth(deconvolve, result_of):
    truth, image = scenes.make_thick_sample(seed=1016)
    single = relative_error(deconvolve(image, scenes.thick_sample_psfs([32])[0], iterations=25), truth)
    planes = np.linspace(0, 63, 7)
    result = deconvolve(image, np.array(scenes.thick_sample_psfs(planes)), psf_planes=planes, iterations=25)
    assert relative_error(result, truth) < 0.9 * single
    model = (*OIL_INTO_WATER, "--strata", 7, "--coverslip", "first", "--psf-shape", "41,21,21")
    result, _ = result_of("deconvolve", save("in.tif", image, DEEP_VOXEL), *model, "--iterations", 25)
    assert relative_error(result, truth) < 0.9 * single


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-3),
        ({"block": (40, 30, 30)}, 1e-3),
        ({"tiles": "always", "block": (60, 20, 20), "overlap": 20}, 0.01),
    ],
    ids=str,
)
def test_strata_match_the_reference(deconvolve, options, tolerance):
    planes = [3, 30.5, 70]
    psfs = [reference.gaussian_psf((9, 7, 7), (1 + k / 2, 1, 1 + k / 3)) for k in range(3)]
    image = photons(scenes.make_scene("mixture", GAUSSIAN, 900, 0, (80, 20, 20))[1])
    data, _ = defects_reference.inspect(image, psfs[0])
    expected = defects_reference.estimate_after(6, defects_reference.Blur(image.shape, psfs, planes), data)
    assert (
        relative_error(
            deconvolve(image, np.array(psfs), psf_planes=planes, iterations=6, **options), expected
        )
        < tolerance
    )


def test_strata_come_from_a_file_too(deconvolve, result_of):
    psfs = np.array([reference.gaussian_psf((7, 7, 7), (1 + k, 1, 1)) for k in range(2)])
    image = photons(scenes.make_scene("mixture", GAUSSIAN, 900, 0)[1])
    np.save("psfs.npy", psfs)
    result, _ = result_of("deconvolve", save("in.tif", image), "--psf", "psfs.npy", "--psf-planes", "0,23")
    assert relative_error(result, deconvolve(image, psfs, psf_planes=(0, 23))) < 1e-5
    with pytest.raises(ValueError, match="psf_planes has 3 planes"):
        deconvolve(image, psfs, psf_planes=(0, 9, 23))


@pytest.mark.parametrize(
    ("kind", "offset", "peak"), [("spots", 0, 5), ("spots", 300, 30), ("cell", 2000, 10)]
)
def test_dim_confocal_data_is_not_taken_for_widefield(command, kind, offset, peak):
    stack = save("in.tif", confocal_stack(kind, offset, peak)[1], CONFOCAL_VOXEL)
    assert "looks confocal" in command.error("deconvolve", stack, *OIL, "--iterations", 1, "-o", "out.tif")


@pytest.mark.parametrize(("offset", "level"), [(0, 0.2), (0, 3), (100, 1), (100, 50)])
@pytest.mark.parametrize("voxel", [CONFOCAL_VOXEL, (1, 0.3, 0.3)])
def test_noise_is_not_taken_for_confocal(command, offset, level, voxel):
    stack = save("in.tif", photons(np.full((24, 48, 48), level)) + offset, voxel)
    assert "confocal" not in command.run("deconvolve", stack, *OIL, "--iterations", 1, "-o", "out.tif").stderr
