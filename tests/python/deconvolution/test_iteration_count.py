"""The count of iterations that is chosen from the data."""

from pathlib import Path

import numpy as np
import pytest
import reference
import scenes
from default_checks import (
    photons,
    save,
)
from defects_reference import errors_by_iteration
from reference import relative_error
from scipy import ndimage

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("flaw", "microscope", "kind", "peak"),
    [
        ("none", "confocal", "nuclei", 20),
        ("none", "widefield", "cell", 10),
        ("none", "widefield", "cell", 50000),
        ("none", "light_sheet", "mixture", 100),
        ("gain", "confocal", "cell", 30),
        ("interpolated", "confocal", "nuclei", 30),
        ("registered", "widefield", "nuclei", 30),
        ("noise_free", "widefield", "cell", 1000),
    ],
)
def test_the_default_count_is_near_the_best(deconvolve, flaw, microscope, kind, peak):
    truth, image, psf = scenes.make_trial(flaw, microscope, kind, peak, seed=1000)
    best = errors_by_iteration(truth, image, psf, most=55).min()
    assert relative_error(deconvolve(image, psf), truth) < 1.2 * best


@pytest.mark.parametrize("kind", ["spots", "cell"])
def test_a_psf_that_is_too_wide_does_not_run_long(deconvolve, kind):
    truth, image, psf = scenes.make_trial("wide_psf", "confocal", kind, 10000, seed=1001)
    got = relative_error(deconvolve(image, psf), truth)
    assert got < 0.9 * relative_error(image, truth)
    assert got < 1.15 * relative_error(deconvolve(image, psf, iterations=25), truth)


def test_the_count_can_be_asked_for_and_repeats(deconvolve, device):
    _, image, psf = scenes.make_trial("none", "confocal", "nuclei", 20, seed=1002)
    chosen = wf.choose_iterations(image, psf, device=device)
    assert 3 <= chosen <= 10
    assert np.array_equal(deconvolve(image, psf), deconvolve(image, psf, iterations=chosen))


def test_a_wide_field_with_an_empty_middle_is_sampled_where_the_specimen_is(deconvolve):
    psf = scenes.make_psf("confocal")
    truth, image = scenes.make_mosaic(psf, 60, seed=1003)
    best = min(relative_error(deconvolve(image, psf, iterations=count), truth) for count in (5, 8, 11, 15))
    assert relative_error(deconvolve(image, psf), truth) < 1.15 * best


def test_tiles_share_the_count_of_the_whole(deconvolve):
    """A count for each tile would smooth the empty ones and leave seams."""
    psf = scenes.make_psf("confocal")
    truth, image = scenes.make_mosaic(psf, 30, seed=1004)
    tiled = deconvolve(image, psf, tiles="always", block=(48, 128, 128))
    assert relative_error(tiled, truth) < relative_error(image, truth)
    assert relative_error(tiled, deconvolve(image, psf)) < 0.01


def test_each_channel_has_its_own_count_for_all_time_points(result_of):
    psf = scenes.make_psf("confocal")
    truth, blurred = scenes.make_scene("cell", psf, 1, seed=1005)
    series = np.array([[photons(blurred * peak * fading, 1) for peak in (15, 5000)] for fading in (1, 0.6)])
    save("series.tif", series.transpose(0, 2, 1, 3, 4), axes="TZCYX")
    result, told = result_of("deconvolve", "series.tif", "--psf", save("psf.tif", psf))
    dim, bright = sorted(set(told["iterations_run"]))
    assert sorted(told["iterations_run"]) == [dim, dim, bright, bright]
    assert relative_error(result[0, :, 0], 15 * truth) < 0.8 * relative_error(series[0, 0], 15 * truth)
    assert relative_error(result[0, :, 1], 5000 * truth) < 0.5 * relative_error(series[0, 1], 5000 * truth)


@pytest.mark.parametrize("shape", [(200, 300), (5000,)])
def test_planes_and_lines_get_a_count_too(deconvolve, shape):
    rng = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(rng.random(shape) ** 40, 1.5)
    truth *= 30 / truth.mean()
    psf = reference.gaussian_psf((15,) * len(shape), (2,) * len(shape))
    image = photons(reference.convolve(truth, psf, "mirror"))
    best = min(
        relative_error(deconvolve(image, psf, iterations=count), truth) for count in (3, 5, 8, 12, 20, 30)
    )
    assert relative_error(deconvolve(image, psf), truth) < 1.2 * best


def test_without_acceleration_the_count_is_larger(device):
    _, image, psf = scenes.make_trial("none", "confocal", "cell", 1000, seed=1)
    assert wf.choose_iterations(image, psf, acceleration="none", device=device) > 2 * wf.choose_iterations(
        image, psf, device=device
    )


def test_the_plot_and_the_report_show_the_choice(result_of):
    _, image, psf = scenes.make_trial("none", "confocal", "nuclei", 20, seed=2)
    _, told = result_of("deconvolve", save("in.tif", image), "--psf", save("psf.tif", psf), "--plot", "a.svg")
    (count,), (losses,) = told["iterations_run"], told["held_out_loss"]
    assert (np.argmin(losses) + 1, len(losses)) == (count, count + 4)
    assert all(words in Path("a.svg").read_text() for words in (f"{count} chosen", "Held-out loss", "PSF"))


@pytest.mark.parametrize(("sigma", "spots"), [((0.8, 0.7, 0.7), 20), ((0.7, 0.6, 0.6), 200)])
def test_sharp_spots_do_not_pass_for_interpolated_noise(deconvolve, sigma, spots):
    psf, truth = reference.gaussian_psf((7, 7, 7), sigma), np.full((20, 64, 64), 10.0)
    truth[tuple(np.random.default_rng(3).integers(3, (17, 61, 61), (spots, 3)).T)] = 1e4
    image = photons(reference.convolve(truth, psf, "mirror"))
    assert relative_error(deconvolve(image, psf), truth) < 0.3 * relative_error(image, truth)


def test_an_offset_that_is_not_stated_does_not_end_the_trial(deconvolve):
    psf = scenes.widefield_psf((47, 81, 81), (0.2, 0.08, 0.08), 0.52, 1.4, 1.515)
    truth, blurred = scenes.make_scene("cell", psf, 300, seed=7)
    image = photons(blurred) + 2000
    own, fixed = (relative_error(deconvolve(image, psf, iterations=n) - 2000, truth) for n in (None, 25))
    assert own < min(1.1 * fixed, relative_error(image - 2000, truth))


@pytest.mark.parametrize("level", [0, 100])
def test_a_blank_image_with_a_background_gives_darkness(deconvolve, level):
    assert deconvolve(np.full((8, 16, 16), level, np.uint16), np.ones((3, 3, 3)), background=100).max() < 1
