"""Voxels that are not data, clean data that must be left alone, and the range of float32."""

import defects_reference
import light_sheet_reference
import numpy as np
import pytest
import reference
import scenes
import tifffile
from default_checks import (
    DEEP_VOXEL,
    GAUSSIAN,
    OIL_KEYWORDS,
    light,
    photons,
    save,
)
from reference import relative_error
from scipy import ndimage

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("flaw", "kind", "peak"),
    [("none", "spots", 2), ("none", "spots", 3000), ("gain", "cell", 10), ("noise_free", "nuclei", 1000)],
)
def test_a_fixed_count_on_clean_data_matches_the_classic_oracle(deconvolve, flaw, kind, peak):
    _, image, psf = scenes.make_trial(flaw, "confocal", kind, peak, seed=1006)
    assert (
        relative_error(
            deconvolve(image, psf, iterations=8), reference.richardson_lucy(image, psf, 8, accel="shb")
        )
        < 1e-3
    )


def test_real_points_in_coarse_pixels_are_not_hot_pixels(deconvolve):
    psf = reference.gaussian_psf((5, 5, 5), (0.5, 0.4, 0.4))
    specimen = np.full((12, 48, 48), 20.0)
    specimen[6, 8::16, 8::16] = 20000
    image = photons(reference.convolve(specimen, psf, "mirror"))
    assert deconvolve(image, psf, iterations=15)[6, 8::16, 8::16].mean() == pytest.approx(20000, rel=0.05)


@pytest.mark.parametrize("name", ["box", "random", "narrow_gaussian", "cropped_widefield", "real_widefield"])
def test_clean_kernels_are_used_as_they_are(deconvolve, data, name):
    kernel = {
        "box": np.ones((10, 10, 10)),
        "random": np.random.default_rng(0).random((11, 12, 11)),
        "narrow_gaussian": reference.gaussian_psf((9, 9, 9), (2, 2, 2)),
        "cropped_widefield": tifffile.imread(data / "dapi_psf.tif")[:, 14:-14, 14:-14],
        "real_widefield": tifffile.imread(data / "bead_psf.tif"),
    }[name]
    image = tifffile.imread(data / "dapi.tif")[10:26, 100:132, 40:72]
    expected = reference.richardson_lucy(image, kernel, 4, accel="shb", boundary="circular")
    assert relative_error(deconvolve(image, kernel, iterations=4, boundary="circular"), expected) < 1e-3


def test_the_guards_can_be_switched_off(deconvolve):
    image = photons(np.full((12, 32, 32), 200.0)) - 190
    image[6, 10, 10] = 5000
    image[:, :, 24:] = 0
    bead = scenes.make_bead(reference.gaussian_psf((15, 15, 15), (1.5, 1, 1)), 2000, seed=0)
    got = deconvolve(image, bead, iterations=5, defects="none", prepare_psf=False)
    assert relative_error(got, reference.richardson_lucy(image, bead, 5, accel="shb")) < 1e-3


def test_hot_pixels_and_a_cosmic_ray_are_left_out(result_of):
    truth, clean, psf = scenes.make_trial("none", "widefield", "cell", 300, seed=1007)
    spoiled = clean.copy()
    spoiled[:, 20, 20] += 1000
    spoiled[12, 30, 9:11] += 10000
    expected, _ = result_of("deconvolve", save("clean.tif", clean), "--psf", save("psf.tif", psf))
    result, told = result_of("deconvolve", save("spoiled.tif", spoiled), "--psf", "psf.tif")
    assert relative_error(result, truth) < 1.1 * relative_error(expected, truth)
    assert 24 <= told["defects"]["outliers"] <= 30


def test_saturated_spots_are_taken_as_at_least_that_bright(deconvolve):
    truth, image, psf = scenes.make_trial("none", "widefield", "spots", 9000, seed=1008)
    assert relative_error(deconvolve(np.minimum(image, 4095).astype(np.uint16), psf), truth) < 0.22


def test_the_zero_fill_of_a_deskewed_stack_makes_no_rim(deconvolve):
    image = light_sheet_reference.deskew(photons(np.full((24, 32, 48), 500.0)), 2.56)
    result = deconvolve(image, GAUSSIAN, iterations=15)
    assert result.mean(1).max() < 1.25 * 500
    assert not result[image == 0].any()


def test_the_empty_corner_of_a_mosaic_is_not_data(deconvolve):
    truth, image, psf = scenes.make_trial("none", "widefield", "nuclei", 1000, seed=1009)
    kept = np.ones(image.shape, bool)
    kept[:, 22:, 22:] = False
    assert relative_error(deconvolve(image * kept, psf)[kept], truth[kept]) < 1.3 * relative_error(
        deconvolve(image, psf)[kept], truth[kept]
    )


@pytest.mark.parametrize("masked", [np.s_[:, 5:9, 5:9], np.s_[:, :, 26:]], ids=["dust", "most_of_the_fill"])
def test_fill_is_found_beside_a_mask(deconvolve, masked):
    image = photons(np.full((16, 32, 40), 500.0))
    image[:, :, 24:] = 0
    mask = np.ones(image.shape, bool)
    mask[masked] = False
    result = deconvolve(image, GAUSSIAN, mask=mask, iterations=15)
    assert result[:, 12:, :24].mean((0, 1)) == pytest.approx(500, rel=0.1)


@pytest.mark.parametrize("planes", [1, 16])
@pytest.mark.parametrize(
    "seam", [np.s_[..., 101:103], np.s_[:, 17], np.s_[-1, :1], np.s_[:, 21:24, 60:]], ids=str
)
def test_thin_seams_are_fill(deconvolve, planes, seam):
    image = photons(np.full((planes, 104, 208), 500.0))
    image[seam] = 0
    psf = GAUSSIAN if planes > 1 else GAUSSIAN.sum(0, keepdims=True)
    assert np.array_equal(deconvolve(image, psf, iterations=5) == 0, image == 0)


@pytest.mark.parametrize("kind", ["padded", "drifted", "rotated"])
def test_zero_fill_does_not_hide_a_beads_offset(kind):
    psf = reference.gaussian_psf((25, 25, 25), (2, 1.2, 1.2))
    bead = scenes.make_bead(psf, 2000, seed=0).astype(np.float32)
    expected = wf.psf.prepare(bead, shape=(17, 17, 17))
    if kind == "padded":
        bead = np.pad(bead, 3)
    elif kind == "drifted":
        bead[..., :2] = 0
    else:
        bead *= ndimage.rotate(np.ones(bead.shape), 30, (0, 2), reshape=False, order=1, mode="grid-constant")
    assert relative_error(wf.psf.prepare(bead, shape=(17, 17, 17)), expected) < 0.02
    assert wf.workflows.deconvolve(np.ones((8, 8, 8)), psf=bead, iterations=1)["psf_prepared"]


def test_a_mask_that_covers_the_fill_is_taken_as_it_is():
    image = photons(np.full((16, 32, 40), 500.0))
    image[:, :, 23] //= 2
    image[:, :, 24:] = 0
    assert not wf.deconvolve(image, GAUSSIAN, iterations=3)[:, :, 23].any(), "a blended rim is fill"
    assert wf.deconvolve(image, GAUSSIAN, mask=image > 0, iterations=3)[:, :, 23].all()


@pytest.mark.parametrize("way", ["keyword", "masked_array", "file", "float_limit"])
def test_masked_voxels_may_hold_anything(deconvolve, result_of, way):
    truth, image, psf = scenes.make_trial("none", "confocal", "cell", 1000, seed=1010)
    kept = np.ones(image.shape, bool)
    kept[:, 18:24] = False
    spoiled = np.where(kept, image, np.finfo(np.float32).min if way == "float_limit" else 60000)
    if way == "file":
        mask = save("mask.tif", kept.astype(np.uint16))
        result, _ = result_of(
            "deconvolve", save("in.tif", spoiled), "--psf", save("psf.tif", psf), "--mask", mask
        )
    elif way == "keyword":
        result = deconvolve(np.where(kept, image, np.nan), psf, mask=kept)
    else:
        result = deconvolve(np.ma.array(spoiled, mask=~kept) if way == "masked_array" else spoiled, psf)
    assert relative_error(np.asarray(result)[kept], truth[kept]) < 0.55 * relative_error(
        image[kept], truth[kept]
    )


def test_noise_about_zero_is_not_turned_into_light(deconvolve):
    psf = scenes.make_psf("confocal")
    truth, blurred = scenes.make_scene("spots", psf, 40, seed=1011)
    image = photons(blurred) + np.random.default_rng(1).normal(0, 3, blurred.shape)
    assert light(deconvolve(image, psf), truth) == pytest.approx(1, abs=0.35)


def test_a_background_above_every_voxel_is_refused(deconvolve, command):
    image = photons(np.full((8, 24, 24), 100.0))
    with pytest.raises(ValueError, match="background"):
        deconvolve(image, GAUSSIAN, background=1000)
    done = command.run(
        "deconvolve", save("in.tif", image), "--sigma", "1,1,1", "--background", 1000, "-o", "o.tif", status=1
    )
    assert "--background" in done.stderr


@pytest.mark.parametrize("seed", [0, 2])
def test_no_bright_spots_are_invented_beside_a_bright_body(deconvolve, seed):
    image, psf, unlit = scenes.make_bright_body(60000, seed)
    assert deconvolve(image, psf, iterations=25)[unlit].max() < 20


def test_one_huge_voxel_does_not_spoil_the_rest(deconvolve):
    image = photons(np.full((16, 48, 48), 2.0)).astype(np.uint32)
    image[8, 5, 5] = 10**9
    assert deconvolve(image, GAUSSIAN, iterations=25)[:, 30:, 30:].mean() == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    ("scale", "options"),
    [(1e-30, {}), (1e20, {"acceleration": "biggs_andrews"}), (1e20, {"total_variation": 0.002})],
)
def test_the_result_scales_with_the_image(deconvolve, scale, options):
    image = np.random.default_rng(0).random((8, 16, 16)) + 0.1
    scaled = deconvolve(image * scale, GAUSSIAN, iterations=10, **options).astype(float)
    assert relative_error(scaled / scale, deconvolve(image, GAUSSIAN, iterations=10, **options)) < 2e-3


def test_what_would_overflow_is_refused(device):
    image = np.ones((32, 32), np.float32)
    with pytest.raises(ValueError, match="floor"):
        wf.deconvolve(image, np.ones((3, 3)), floor=1e38, device=device)
    image[0, :2] = np.finfo(np.float32).min
    with pytest.raises(ValueError, match="image"):
        wf.convolve(image, np.ones((3, 3)) / 9, device=device)


def flawed_stack():
    """It has zero fill, hot pixels, saturation and negative noise, and is larger than a sample."""
    psf = scenes.make_psf("confocal")
    _, image = scenes.make_mosaic(psf, 3000, seed=3)
    image = np.minimum(image + np.random.default_rng(0).normal(3, 3, image.shape), 1500).astype(np.float32)
    image[:, 70, 95] += 600
    image[:, 150:, 120:] = 0
    return image, psf


def test_all_defects_together_match_the_reference(device):
    image, psf = flawed_stack()
    plan = wf.Deconvolver(image.shape, psf, iterations=6, device=device)
    result = plan(image)
    data, empty = defects_reference.inspect(image, psf)
    counts = {
        "zero_fill": empty.sum(),
        "outliers": (~data.measured & ~empty).sum(),
        "saturated": data.saturated.sum(),
    }
    assert min(counts.values()) > 0
    assert plan.defects == {**counts, "lift": pytest.approx(data.background, rel=0.05)}
    expected = defects_reference.estimate_after(6, defects_reference.Blur(image.shape, [psf]), data)
    assert relative_error(result, np.where(empty, 0, expected)) < 2e-3


@pytest.mark.parametrize(
    "limits", [("--tiles", "always", "--block", "24,128,128"), ("--memory-limit", "40MB")]
)
def test_tiles_decide_as_the_whole_does(result_of, limits):
    image, psf = flawed_stack()
    job = ("deconvolve", save("in.tif", image), "--psf", save("psf.tif", psf))
    (whole, told), (tiled, told_of_tiles) = result_of(*job), result_of(*job, *limits)
    assert (told_of_tiles["defects"], told_of_tiles["iterations_run"]) == (
        told["defects"],
        told["iterations_run"],
    )
    assert relative_error(tiled, whole) < 0.01


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"boundary": "mirror"},
        {"boundary": "circular"},
        {"start": "image"},
        {"back_projector": "wiener_butterworth"},
        {"block": (16, 30, 30)},
        {"tolerance": 0.01},
        {"total_variation": 0.002},
    ],
    ids=str,
)
def test_a_flat_image_stays_flat_around_its_gaps(deconvolve, options):
    image, mask = np.full((12, 40, 44), 50.0), np.ones((12, 40, 44), bool)
    mask[:, 10:22, 30:] = False
    image[~mask], image[5, 30, 8] = np.nan, 5000
    result = deconvolve(
        image + np.random.default_rng(0).normal(0, 0.01, image.shape),
        GAUSSIAN,
        mask=mask,
        iterations=5,
        **options,
    )
    whole = deconvolve(np.full(image.shape, 50.0), GAUSSIAN, iterations=5, **options)
    np.testing.assert_allclose(result, whole * mask, rtol=0.04)  # a gap's rim is as a face is


def test_a_ceiling_can_be_given(device):
    image = photons(np.full((8, 32, 32), 100.0))
    plan = wf.Deconvolver(image.shape, GAUSSIAN, iterations=1, saturation=120, device=device)
    plan(image)
    assert plan.defects["saturated"] == (image >= 120).sum()


@pytest.mark.parametrize(
    ("mask", "cause"), [(np.ones((8, 9)), "mask has shape 8x9"), (np.zeros((8, 8)), "mask leaves no voxel")]
)
def test_bad_masks(deconvolve, command, mask, cause):
    with pytest.raises(ValueError, match=cause):
        deconvolve(np.ones((8, 8)), np.ones((3, 3)), mask=mask)
    np.save("mask.npy", mask)
    np.save("in.npy", np.ones((8, 8)))
    assert "--mask" in command.error(
        "deconvolve", "in.npy", "--sigma", "1,1", "--mask", "mask.npy", "-o", "out.npy"
    )


@pytest.mark.parametrize("strip", [np.s_[:, :, :1], np.s_[:, :, -3:], np.s_[:, :2], np.s_[:, -1:]])
def test_a_drift_of_a_few_pixels_leaves_no_rim(deconvolve, strip):
    image = np.full((12, 38, 43), 200.0)
    image[strip] = 0
    np.testing.assert_allclose(deconvolve(image, GAUSSIAN, iterations=10), image, rtol=0.06)


def test_a_spot_beyond_an_edge_is_not_a_hot_pixel(device):
    psf = reference.gaussian_psf((5, 9, 9), (1, 1.2, 1.2))
    image = np.random.default_rng(0).poisson(20, (8, 128, 128)).astype(np.float32)
    image[4, 0, 39:42] += [50, 90, 50]
    image[4, 79:82, -1] += [50, 90, 50]
    image[2, [0, 60, -1], [100, 0, -1]] += 300
    report = wf.workflows.deconvolve(image, psf=psf, iterations=1, device=device)
    assert report["defects"]["outliers"] == 3


def test_the_flanks_of_a_sharp_spot_are_not_hot_pixels(device):
    psf, truth = reference.gaussian_psf((7, 5, 5), (1, 0.6, 0.6)), np.full((16, 64, 64), 10.0)
    truth[8, 30, 30] = 3e4
    plan = wf.Deconvolver(truth.shape, psf, iterations=1, device=device)
    plan(photons(reference.convolve(truth, psf, "mirror")))
    assert plan.defects["outliers"] == 0


@pytest.mark.parametrize("how", ["whole", "masked", "tiles"])
def test_an_offset_that_is_not_given_leaves_the_corners_as_they_are(deconvolve, how):
    psf = wf.psf.gibson_lanni((15, 21, 21), voxel_size=DEEP_VOXEL, wavelength=0.52, **OIL_KEYWORDS)
    specimen = np.zeros((16, 48, 48))
    specimen[8, 24, 24] = 20000
    image = photons(np.maximum(reference.convolve(specimen, psf, "zero"), 0)) + 2000
    mask = np.ones(image.shape, bool)
    mask[0, 24, 24] = False
    options = {"masked": {"mask": mask}, "tiles": {"tiles": "always", "block": (16, 40, 48), "overlap": 8}}
    corners = deconvolve(image, psf, iterations=20, **options.get(how, {}))[::15, ::47, ::47]
    assert corners == pytest.approx(2000, rel=0.02)
    assert deconvolve(image, psf, iterations=20, defects="none")[0, 0, 0] > 2400
