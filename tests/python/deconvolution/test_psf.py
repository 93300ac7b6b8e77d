import numpy as np
import pytest
import reference
from reference import relative_error

import wavefold as wf

OIL = {"wavelength": 0.52, "na": 1.4, "immersion_index": 1.515}
VOXEL = (0.2, 0.08, 0.08)


@pytest.mark.parametrize("shape", [(15, 21, 21), (8, 12, 10), (7, 13, 20), (1, 9, 1)])
@pytest.mark.parametrize(("sample_index", "depth"), [(None, 0), (1.47, 3.0), (1.33, 1.0)])
def test_gibson_lanni(shape, sample_index, depth):
    psf = wf.psf.gibson_lanni(
        shape, voxel_size=VOXEL, sample_index=sample_index, depth=depth, recenter=False, **OIL
    )
    assert (
        relative_error(psf, reference.scalar_psf(shape, 0.2, 0.08, 0.52, 1.4, 1.515, sample_index, depth))
        < 1e-5
    )


@pytest.mark.parametrize("shape", [(15, 21, 21), (8, 12, 10), (1, 9, 1)])
def test_born_wolf(shape):
    psf = wf.psf.born_wolf(shape, voxel_size=VOXEL, oversample=3, **OIL)
    expected = reference.scalar_psf(shape, 0.2, 0.08, 0.52, 1.4, 1.515, oversample=3, paraxial=True)
    assert relative_error(psf, expected) < 1e-5


@pytest.mark.parametrize(("excitation", "pinhole"), [(0.488, 1), (None, 0.3), (0.405, 2.5), (0.488, 0.01)])
def test_confocal(excitation, pinhole):
    psf = wf.psf.confocal((11, 15, 16), voxel_size=VOXEL, excitation=excitation, pinhole=pinhole, **OIL)
    expected = reference.confocal_psf(
        psf.shape, 0.2, 0.08, 0.52, 1.4, 1.515, excitation or 0.92 * 0.52, pinhole
    )
    assert relative_error(psf, expected) < 1e-4


def test_two_photon():
    psf = wf.psf.two_photon((11, 15, 16), voxel_size=VOXEL, excitation=0.92, na=1.0, immersion_index=1.33)
    expected = reference.scalar_psf(psf.shape, 0.2, 0.08, 0.92, 1.0, 1.33) ** 2
    assert relative_error(psf, expected / expected.sum()) < 1e-5


def test_light_sheet():
    psf = wf.psf.light_sheet((11, 15, 16), voxel_size=VOXEL, sheet_thickness=1.2, **OIL)
    sheet = 0.5 ** (((np.arange(11) - 5) * 0.2 / 0.6) ** 2)
    expected = reference.scalar_psf(psf.shape, 0.2, 0.08, 0.52, 1.4, 1.515) * sheet[:, None, None]
    assert relative_error(psf, expected / expected.sum()) < 1e-5


def test_two_axes_give_the_focal_plane():
    psf = wf.psf.gibson_lanni((11, 14), voxel_size=VOXEL[1:], **OIL)
    assert relative_error(psf, reference.scalar_psf((1, 11, 14), 0.2, 0.08, 0.52, 1.4, 1.515)[0]) < 1e-5


def test_recentring_puts_a_displaced_focus_on_the_central_plane():
    options = {"voxel_size": VOXEL, "sample_index": 1.42, "depth": 15, **OIL}
    assert wf.psf.gibson_lanni((41, 9, 9), recenter=False, **options)[:, 4, 4].argmax() < 15
    assert wf.psf.gibson_lanni((41, 9, 9), **options)[:, 4, 4].argmax() == 20


def test_gaussian():
    expected = reference.gaussian_psf((9, 8, 7), (2, 1.5, 1))
    assert relative_error(wf.psf.gaussian((9, 8, 7), sigma=(2, 1.5, 1)), expected) < 1e-6
    assert (
        relative_error(wf.psf.gaussian((9, 8, 7), sigma=(0.4, 0.12, 0.08), voxel_size=VOXEL), expected) < 1e-6
    )
    sigma = np.array([0.75 * 0.52 * 1.515 / 1.4**2, 0.21 * 0.52 / 1.4, 0.21 * 0.52 / 1.4]) / VOXEL
    psf = wf.psf.gaussian(voxel_size=VOXEL, **OIL)
    assert psf.shape == (15, 9, 9)
    assert relative_error(psf, reference.gaussian_psf(psf.shape, sigma)) < 1e-6


def test_the_default_shape_is_odd_and_limited_by_the_image():
    assert all(size % 2 == 1 and size > 40 for size in wf.psf.born_wolf(voxel_size=VOXEL, **OIL).shape)
    assert wf.psf.born_wolf(voxel_size=VOXEL, image_shape=(5, 12, 1), **OIL).shape == (9, 23, 1)


def bead(shape, center, sigma):
    axes = np.ix_(*[(np.arange(n) - c) / s for n, c, s in zip(shape, center, sigma, strict=True)])
    return 100 + 5000 * np.exp(-0.5 * sum(axis**2 for axis in axes))


def test_prepare_removes_the_background_and_centres():
    psf = wf.psf.prepare(bead((40, 41, 42), (15, 24, 20), (2, 1.5, 1.5)))
    assert relative_error(psf, reference.gaussian_psf((31, 33, 41), (2, 1.5, 1.5))) < 1e-5


@pytest.mark.parametrize("ratio", [0.5, 1.5])
def test_prepare_resamples(ratio):
    measured = bead((61, 60, 60), (28, 33, 30), (6, 5, 5))
    options = {
        "voxel_size": (0.1,) * 3,
        "target_voxel_size": (0.1 * ratio, 0.1, 0.1 * ratio),
        "shape": (25, 26, 25),
    }
    psf = wf.psf.prepare(measured, background=100, **options)
    assert relative_error(psf, reference.gaussian_psf((25, 26, 25), (6 / ratio, 5, 5 / ratio))) < 0.01


@pytest.mark.parametrize("shape", [(15, 13, 11), (16, 17, 38)])
@pytest.mark.parametrize("options", [{}, {"alpha": 0.005, "beta": 0.01, "order": 6}])
def test_wiener_butterworth(shape, options):
    psf = reference.gaussian_psf(shape, (2.2, 1.3, 1.4)) * np.random.default_rng(0).uniform(0.9, 1.1, shape)
    expected = reference.wiener_butterworth(psf, **options)
    assert relative_error(wf.psf.wiener_butterworth(psf, **options), expected) < 1e-5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"na": 1.6}, r"NA \(1.6\) cannot exceed the immersion index \(1.515\)"),
        ({"wavelength": 520}, "cannot be in the same unit"),
        ({"wavelength": float("nan")}, "wavelength must be positive"),
        ({"voxel_size": (0, 0.1, 0.1)}, "voxel size must be positive"),
        ({"voxel_size": (0.1,)}, r"must be \(z, y, x\)"),
        ({"shape": (5, 5)}, "must have 3 axes"),
        ({"shape": (5, 0, 5)}, "empty"),
        ({"depth": 1e6, "sample_index": 1.33}, "check the units"),
    ],
)
def test_bad_optics(change, message):
    with pytest.raises(ValueError, match=message):
        wf.psf.gibson_lanni(**{"voxel_size": VOXEL, **OIL, **change})


def test_prepare_needs_a_bead():
    with pytest.raises(ValueError, match="no peak"):
        wf.psf.prepare(np.full((5, 5, 5), 7))
    with pytest.raises(ValueError, match="on its edge"):
        wf.psf.prepare(bead((9, 9, 9), (0, 4, 4), (1, 1, 1)))
