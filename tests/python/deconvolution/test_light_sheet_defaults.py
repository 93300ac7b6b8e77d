"""Views with true zeros, a background and unequal gains; and a skew along y."""

import light_sheet_reference
import numpy as np
import pytest
import reference
import scenes
from default_checks import (
    GAUSSIAN,
    light,
    photons,
    save,
)
from reference import relative_error
from scipy import ndimage

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("kind", ["registered", "raw"])
def test_true_zeros_in_views_are_data(result_of, kind):
    truth, views, psfs = scenes.make_view_pair(0.5, seed=1017)
    files = [save(f"view{i}.tif", view) for i, view in enumerate(views)]
    files += ["--psfs", *(save(f"psf{i}.tif", psf) for i, psf in enumerate(psfs))]
    affines = ["--affine", *2 * ["1,0,0,0,0,1,0,0,0,0,1,0"]] if kind == "raw" else []
    result, _ = result_of("multiview", *files, *affines)
    assert light(result, truth) == pytest.approx(1, abs=0.07)


def test_a_view_that_ends_is_still_told_from_true_zeros(device):
    truth, views, psfs = scenes.make_view_pair(2, seed=1018)
    views[1][:, :, 18:] = 0
    result = wf.deconvolve_multiview(views, psfs, device=device)
    assert light(result[:, :, 18:], truth[:, :, 18:]) == pytest.approx(1, abs=0.07)
    assert light(result[:, :, :18], truth[:, :, :18]) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("gains", [(1, 0.5), (0.5, 1)])
def test_views_of_unequal_brightness(device, gains):
    truth, views, psfs = scenes.make_view_pair(50, seed=1019, gains=gains)
    result = wf.deconvolve_multiview(views, psfs, device=device)
    assert light(result, truth) == pytest.approx(1, abs=0.04)
    assert relative_error(result, truth) < 0.35


def test_views_with_a_camera_offset(device):
    truth, views, psfs = scenes.make_view_pair(20, seed=1020, gains=(1, 0.6), offset=100)
    result = wf.deconvolve_multiview(views, psfs, background=100, device=device)
    assert light(result, truth) == pytest.approx(1, abs=0.07)
    assert relative_error(result, truth) < 0.4


def two_views(truth, gains=(1, 1), offsets=(0, 0)):
    psfs = [reference.gaussian_psf((19, 7, 7), (3, 1, 1)), reference.gaussian_psf((7, 7, 19), (1, 1, 3))]
    views = [
        photons(gain * reference.convolve(truth, psf, "mirror").clip(0)) + offset
        for psf, gain, offset in zip(psfs, gains, offsets, strict=True)
    ]
    return views, psfs


@pytest.mark.parametrize(
    ("gains", "offsets"), [((1, 0.5), (100, 100)), ((1, 1), (100, 400)), ((0.6, 1), (400, 100))]
)
def test_offsets_that_are_not_stated_do_not_falsify_the_gains(result_of, gains, offsets):
    truth = np.pad(
        np.random.default_rng(5).gamma(8, 25, (4, 4, 4)).repeat(5, 0).repeat(5, 1).repeat(5, 2), 10
    )
    views, psfs = two_views(truth, gains, offsets)
    files = [save(f"view{i}.tif", view) for i, view in enumerate(views)]
    result, told = result_of("multiview", *files, "--psfs", *(save(f"psf{i}.tif", psfs[i]) for i in (0, 1)))
    assert told["gains"] == pytest.approx(gains, rel=0.03)
    assert relative_error(result - 100, truth) < 0.3


def specimen(kind):
    rng = np.random.default_rng(8)
    if kind == "dense":
        return 300 * ndimage.gaussian_filter(rng.normal(size=(40, 56, 56)), 2).clip(0) / 0.05
    spots = np.zeros((40, 56, 56))
    spots[tuple(rng.integers(6, n - 6, 16) for n in spots.shape)] = 8000
    return ndimage.gaussian_filter(spots, 0.8)


def noisy(views):
    return [view + np.random.default_rng(i).normal(0, 2, view.shape) for i, view in enumerate(views)]


@pytest.mark.parametrize("kind", ["sparse", "dense"])
@pytest.mark.parametrize(("gains", "offsets"), [((1, 0.5), (400, 800)), ((1, 1), (400, 0))])
def test_gains_are_found_where_no_flat_ground_shows(kind, gains, offsets):
    views, psfs = two_views(specimen(kind), gains, offsets)
    told = wf.workflows.multiview(*noisy(views), psfs=psfs, iterations=1)
    assert told["gains"] == pytest.approx(gains, rel=0.1)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_a_dark_view_is_refused_without_its_offset(kind):
    views, psfs = two_views(specimen(kind), (1, 0), (100, 100))
    with pytest.raises(ValueError, match="view 1 has under a fiftieth"):
        wf.deconvolve_multiview(noisy(views), psfs)


@pytest.mark.parametrize("flaw", ["none", "one is cut", "both are cut", "a cosmic ray"])
def test_spots_on_a_black_ground_keep_their_light(device, flaw):
    truth = specimen("sparse") / 4
    views, psfs = two_views(truth)
    if flaw.endswith("cut"):
        views[0][:, :20] = 0
    if flaw == "both are cut":
        views[1][:, 36:] = 0
    if flaw == "a cosmic ray":
        views[1][5, 2, 2] = 1500
    assert light(wf.deconvolve_multiview(views, psfs, device=device), truth) == pytest.approx(1, abs=0.07)


def test_a_ground_that_bleaches_is_found_again_at_each_time(result_of):
    truth = np.pad(np.full((16, 16, 16), 200.0), 12)
    views, psfs = two_views(truth, offsets=(20, 200))
    files = [save(f"{i}.tif", np.stack([view, 0.3 * view]), axes="TZYX") for i, view in enumerate(views)]
    result, _ = result_of("multiview", *files, "--psfs", *map(save, ("a.tif", "b.tif"), psfs))
    assert relative_error(result[1], 0.3 * result[0]) < 0.01


def test_a_seam_between_the_sampled_columns_of_a_large_view_is_fill():
    views = [photons(np.full((1500, 1500), 500.0), seed) for seed in (0, 1)]
    views[0][:, 101:103] = 0
    result = wf.deconvolve_multiview(views, [GAUSSIAN.sum(0)] * 2, iterations=2)
    assert result[:, 98:106].mean(0) == pytest.approx(500, rel=0.02)


@pytest.mark.parametrize("kind", ["registered", "raw"])
def test_a_views_hot_pixels_are_left_out(result_of, kind):
    _, views, psfs = scenes.make_view_pair(50, seed=6)
    job = ["--psfs", *map(save, ("a.tif", "b.tif"), psfs)]
    job += ["--affine", *2 * ["1,0,0,0,0,1,0,0.5,0,0,1,0.5"]] if kind == "raw" else []
    expected, _ = result_of("multiview", *map(save, ("0.tif", "1.tif"), views), *job)
    views[1][:, [3, 16], [4, 15]] = 4000
    files = ["0.tif", save("hot.tif", views[1])]
    assert relative_error(result_of("multiview", *files, *job)[0], expected) < 0.05
    assert relative_error(result_of("multiview", *files, *job, "--defects", "none")[0], expected) > 0.2


@pytest.mark.parametrize("period", [12, 20, 32, 48])
def test_the_troughs_of_layers_are_no_ground(period):
    layers = 100 + 90 * np.sin(2 * np.pi * np.arange(96) / period)
    views, psfs = two_views(np.broadcast_to(layers[:, None, None], (96, 24, 24)))
    assert np.array_equal(
        wf.deconvolve_multiview(views, psfs, iterations=1),
        wf.deconvolve_multiview(views, psfs, iterations=1, gains=1),
    )


def test_views_of_equal_brightness_keep_the_golden_result(data, device):
    golden = np.load(data / "multiview_golden.npz")
    result = wf.deconvolve_multiview(
        golden["views"], golden["psfs"], weights=golden["weights"], start="average", device=device
    )
    assert relative_error(result, golden["result_optimization_1"]) < 1e-4


def test_a_stack_that_is_skewed_along_y(deconvolve, result_of, device):
    """The reference is the same job along x, with the last two axes exchanged."""
    stack = photons(scenes.make_scene("mixture", GAUSSIAN, 500, 1021, (12, 32, 24))[1])
    psf = reference.gaussian_psf((9, 11, 7), (1.5, 1.4, 1))
    expected = light_sheet_reference.deskew(stack.swapaxes(1, 2), 1.7).swapaxes(1, 2)
    assert relative_error(wf.deskew(stack, 1.7, skew_axis="y", device=device), expected) < 1e-5
    assert (
        relative_error(
            result_of("deskew", save("in.tif", stack), "--shear", 1.7, "--skew-axis", "y")[0], expected
        )
        < 1e-5
    )
    along_x = deconvolve(stack.swapaxes(1, 2), psf.swapaxes(1, 2), shear=1.7, iterations=8)
    assert (
        relative_error(deconvolve(stack, psf, shear=1.7, skew_axis="y", iterations=8), along_x.swapaxes(1, 2))
        < 1e-3
    )


@pytest.mark.parametrize(
    "options", [("--rotate",), ("--tiles", "always", "--block", "12,40,40", "--overlap", 8)]
)
def test_the_command_treats_y_as_it_does_x(result_of, options):
    stack = photons(scenes.make_scene("mixture", GAUSSIAN, 500, 0, (12, 64, 40))[1])
    job = ("--sigma", "1,1,1", "--step", "0.2um", "--iterations", 3, *options)
    along_x, told = result_of("deconvolve", save("x.tif", stack, (1, 0.2, 0.1)), *job)
    along_y, told_of_y = result_of(
        "deconvolve", save("y.tif", stack.swapaxes(1, 2), (1, 0.1, 0.2)), *job, "--skew-axis", "y"
    )
    assert relative_error(along_y.swapaxes(1, 2), along_x) < 1e-4
    assert told_of_y["voxel_size"][0] == pytest.approx(told["voxel_size"][0])


@pytest.mark.parametrize("block", [None, 44])
def test_given_gains_and_backgrounds_are_used(device, block):
    _, views, psfs = scenes.make_view_pair(50, seed=0)
    expected = wf.deconvolve_multiview(views, psfs, device=device)
    scaled = [views[0] * 3.0 + 10, views[1] * 0.5 + 200]
    result = wf.deconvolve_multiview(
        scaled, psfs, gains=(3, 0.5), background=(10, 200), block=block, device=device
    )
    assert relative_error(result, expected) < 1e-4
    with pytest.raises(ValueError, match="background is 5000"):
        wf.deconvolve_multiview(views, psfs, background=5000, device=device)


@pytest.mark.parametrize("filled", [0, 22])
def test_the_other_view_tells_fill_from_a_black_ground(device, filled):
    truth = np.zeros((32, 40, 40))
    truth[12:20, 14:26, 10:30] = 300
    views = [photons(np.maximum(reference.convolve(truth, GAUSSIAN, "mirror"), 0), seed) for seed in (0, 1)]
    views[1][..., :filled] = 0
    result = wf.deconvolve_multiview(views, [GAUSSIAN] * 2, device=device)
    assert light(result[..., :20], truth[..., :20]) == pytest.approx(1, abs=0.07)
    assert light(result, truth) == pytest.approx(1, abs=0.05)


def test_a_view_of_nothing_but_noise_is_refused(device):
    _, views, psfs = scenes.make_view_pair(50, seed=3, gains=(1, 0), offset=100)
    with pytest.raises(ValueError, match="view 1 has under a fiftieth of the light of view 0"):
        wf.deconvolve_multiview(views, psfs, background=100, device=device)


@pytest.mark.parametrize("blank", [[1], [0, 1]], ids=["one view", "all views"])
def test_dropped_frames_at_the_start_do_not_spoil_a_series(result_of, blank):
    truth, views, psfs = scenes.make_view_pair(50, seed=4, gains=(1, 0.5))
    files = [
        save(f"view{i}.tif", np.stack([view * (i not in blank), view]), axes="TZYX")
        for i, view in enumerate(views)
    ]
    result, told = result_of("multiview", *files, "--psfs", *map(save, ("a.tif", "b.tif"), psfs))
    assert told["gains"] == pytest.approx([1, 0.5], abs=0.03)
    assert light(result[0], truth) == pytest.approx(2 - len(blank), abs=0.04)
    assert light(result[1], truth) == pytest.approx(1, abs=0.04)


def test_the_report_says_what_became_of_the_psfs(result_of):
    _, views, psfs = scenes.make_view_pair(50, seed=5)
    job = ("multiview", *map(save, ("0.tif", "1.tif"), views), "--iterations", 1, "--psfs")
    bead = photons(100 + 1e5 * np.pad(GAUSSIAN, 5))
    for second, voxel, expected in [
        (psfs[1], 0.1, (False, False)),
        (psfs[1], 0.08, (False, True)),
        (bead, 0.1, (True, True)),
    ]:
        _, told = result_of(*job, save("a.tif", psfs[0]), save("b.tif", second, (voxel,) * 3))
        assert (told["psf_prepared"], told["psf_resampled"]) == expected
