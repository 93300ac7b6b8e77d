"""Raw beads as PSFs."""

import numpy as np
import pytest
import reference
import scenes
import tifffile
from default_checks import (
    GAUSSIAN,
    photons,
    save,
)
from reference import relative_error
from scipy import ndimage

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(("microscope", "peak"), [("light_sheet", 500), ("widefield", 3000)])
def test_a_raw_bead_serves_as_the_psf(deconvolve, microscope, peak):
    psf = reference.gaussian_psf((41, 41, 41), (3, 1.35, 1.35))
    if microscope == "widefield":
        psf = scenes.widefield_psf((33, 41, 41), (0.2, 0.08, 0.08), 0.52, 1.4, 1.515)
    truth, blurred = scenes.make_scene("cell", psf, 2000, seed=1012)
    bead = scenes.make_bead(psf, peak, seed=1, shift=(0.4, -0.45, 0.3))
    ideal = relative_error(deconvolve(photons(blurred), psf, iterations=25), truth)
    assert relative_error(deconvolve(photons(blurred), bead, iterations=25), truth) < 1.1 * ideal


@pytest.mark.parametrize("microscope", ["light_sheet", "widefield"])
@pytest.mark.parametrize(
    "others", [[(0.8, (1, -8.4, 3.3))], [(0.4, (-1, 9, 11))], [(0.7, (0, 13, 2)), (0.6, (1, -4, -12))]]
)
def test_a_beads_neighbors_stay_out_of_the_psf(deconvolve, microscope, others):
    psf = reference.gaussian_psf((33, 61, 61), (3, 1.35, 1.35))
    if microscope == "widefield":
        psf = scenes.widefield_psf(psf.shape, (0.2, 0.08, 0.08), 0.52, 1.4, 1.515)
    truth, blurred = scenes.make_scene("cell", psf, 2000, seed=1014)
    beads = psf + sum(share * ndimage.shift(psf, offset) for share, offset in others)
    ideal, crowded = (
        relative_error(deconvolve(photons(blurred), given, iterations=25), truth)
        for given in (psf, scenes.make_bead(beads, 3000, seed=3))
    )
    assert crowded < 1.1 * ideal


@pytest.mark.parametrize("aberration", ["coma", "trefoil", "astigmatism", "cubic"])
def test_an_aberrations_lobes_are_not_taken_for_beads(aberration):
    y, x = np.meshgrid(*[np.fft.fftfreq(96, 0.06) * 0.52 / 1.2] * 2, indexing="ij")
    radial = x * x + y * y
    waves = {
        "coma": 0.4 * (3 * radial - 2) * x,
        "trefoil": 0.4 * x * (x * x - 3 * y * y),
        "astigmatism": 0.7 * x * y,
        "cubic": 0.7 * (x**3 + y**3),
    }
    defocus = (
        np.arange(-16, 17)[:, None, None] * 0.2 / 0.52 * np.sqrt(np.maximum(1.515**2 - 1.44 * radial, 0))
    )
    pupil = (radial <= 1) * np.exp(2j * np.pi * (waves[aberration] + defocus))
    psf = np.fft.fftshift(abs(np.fft.ifft2(pupil)) ** 2, (1, 2))[:, 20:77, 20:77]
    got = wf.psf.prepare(scenes.make_bead(psf, 30000, seed=4), shape=(41, 71, 71))
    # The spectrum's modulus does not depend on where the centre is put.
    ours, true = (abs(np.fft.rfftn(one / one.sum(), got.shape, (0, 1, 2))) for one in (got, psf))
    assert relative_error(ours, true) < 0.05


@pytest.mark.parametrize("shear", [2, 4, 7])
def test_the_planes_of_a_skewed_bead_are_not_taken_for_beads(shear):
    z, y, x = np.ogrid[-12:13, -10:11, -70:71]
    psf = np.exp(-((z / 3) ** 2 + (y / 1.3) ** 2 + ((x - shear * z) / 1.3) ** 2) / 2)
    got = wf.psf.prepare(scenes.make_bead(psf, 3000, seed=6), shape=psf.shape)
    assert got.sum((1, 2))[9:16] == pytest.approx(psf.sum((1, 2))[9:16] / psf.sum(), rel=0.1)


def test_a_field_of_beads_is_refused():
    psf = scenes.widefield_psf((21, 91, 91), (0.2, 0.08, 0.08), 0.52, 1.4, 1.515)
    field = psf + sum(0.7 * np.roll(psf, (y, x), (1, 2)) for y in (11, 22, 33) for x in (-26, -13, 13, 26))
    with pytest.raises(ValueError, match="over 9 beads whose light overlaps"):
        wf.psf.prepare(scenes.make_bead(field, 3000, seed=5))


def test_a_real_bead_keeps_its_width_and_loses_its_noise(data):
    psf = wf.psf.prepare(tifffile.imread(data / "lattice_bead.tif"))
    _, y, x = np.array(psf.shape) // 2
    assert psf[:, max(y - 10, 0) : y + 11, max(x - 10, 0) : x + 11].sum() > 0.94
    assert reference.fwhm(psf) == pytest.approx([6.95, 3.16, 3.10], rel=0.05)


def test_several_beads_leave_no_pedestal():
    psf = reference.gaussian_psf((25, 19, 57), (2, 1.2, 1.2))
    image = scenes.make_bead(sum(np.roll(psf, step, 2) for step in (-18, 0, 18)), 600, seed=2)
    got = wf.psf.from_beads(np.pad(image, 2, mode="reflect"), [(14, 11, 12), (14, 11, 30), (14, 11, 48)])
    assert relative_error(got, reference.gaussian_psf((25, 19, 19), (2, 1.2, 1.2))) < 0.1


@pytest.mark.parametrize("source", ["bead", "even_model"])
def test_the_psfs_center_does_not_shift_the_result(deconvolve, source):
    sigma = (1.5, 1.3, 1.3)
    spot = reference.gaussian_psf((25, 33, 33), sigma)
    if source == "bead":
        psf = wf.psf.prepare(
            scenes.make_bead(reference.gaussian_psf((21, 21, 21), sigma), 9000, 0, shift=(0.45,) * 3)
        )
    else:
        psf = np.exp(
            -0.5 * sum(((axis - 7.5) / s) ** 2 for axis, s in zip(np.indices((16,) * 3), sigma, strict=True))
        )
    result = deconvolve(1e5 * spot, psf, iterations=15)
    assert ndimage.center_of_mass(result) == pytest.approx((12, 16, 16), abs=0.08)


def test_a_psf_with_other_voxels_is_resampled(result_of):
    psf = reference.gaussian_psf((11, 11, 11), (0.35 / 0.3, 1.2, 1.2))
    truth, blurred = scenes.make_scene("cell", psf, 2000, seed=1013)
    image = save("in.tif", photons(blurred), (0.3, 0.1, 0.1))
    ideal, _ = result_of("deconvolve", image, "--psf", save("right.tif", psf, (0.3, 0.1, 0.1)))
    result, _ = result_of(
        "deconvolve", image, "--psf", save("fine.tif", reference.gaussian_psf((31, 11, 11), (3.5, 1.2, 1.2)))
    )
    assert relative_error(result, truth) < 1.1 * relative_error(ideal, truth)


def test_a_raw_bead_is_cleaned_before_it_is_skewed(deconvolve):
    bead = scenes.make_bead(reference.gaussian_psf((21, 21, 21), (1.5, 1.2, 1.2)), 3000, seed=0)
    stack = photons(scenes.make_scene("spots", GAUSSIAN, 500, 0, (12, 24, 32))[1])
    results = [deconvolve(stack, psf, shear=1.3, iterations=5) for psf in (bead, wf.psf.prepare(bead))]
    assert relative_error(*results) < 1e-5


@pytest.mark.parametrize("shape", [(7, 31, 31), (9, 9, 9), (15, 15)])
def test_a_tightly_cropped_bead_is_recognised(deconvolve, shape):
    psf = reference.gaussian_psf(shape, (1.3,) * len(shape))
    truth = np.full((16, 48, 48)[-len(shape) :], 5.0)
    truth[..., 20:23, 10:30] = 2000
    image = photons(reference.convolve(truth, psf, "mirror"))
    with pytest.warns(UserWarning, match="raw bead"):
        result = deconvolve(image, scenes.make_bead(psf, 2000, seed=3, shift=0), iterations=15)
    assert relative_error(result, truth) < 1.25 * relative_error(deconvolve(image, psf, iterations=15), truth)


@pytest.mark.parametrize(("place", "height"), [(np.s_[:, 5, 6], 3000), (np.s_[3, 5, 6], 30000)])
def test_a_hot_pixel_in_a_bead_is_left_out(place, height):
    psf = reference.gaussian_psf((25, 31, 31), (2, 1.3, 1.3))
    bead = scenes.make_bead(psf, 2000, seed=4)
    bead[place] += height
    assert relative_error(wf.psf.prepare(bead, shape=psf.shape), psf) < 0.08


def test_a_bead_in_large_pixels_is_not_a_hot_pixel():
    psf = reference.gaussian_psf((15, 15, 15), (0.8, 0.42, 0.42))
    prepared = wf.psf.prepare(scenes.make_bead(psf, 9000, seed=5), shape=psf.shape)
    assert prepared.max() == pytest.approx(psf.max(), rel=0.15)
