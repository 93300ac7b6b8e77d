"""Each remedy for a hard scene finds a known shift, which is missed without it."""

import numpy as np
import pytest
import verdict_reference
from offsets_reference import speckle_pair, texture_pair
from scipy import ndimage

import wavefold as wf

SHIFT = (1.3, -2.6)


def errors(field, truth=SHIFT):
    """Infinite where there is no offset."""
    return np.nan_to_num(abs(field.offsets - truth).max(-1), nan=np.inf)


def test_coarse_search_finds_three_times_the_range(device):
    shift = (18.4, -17.7)
    pair = speckle_pair((400, 400), shift)
    options = {"window": 32, "search": 6, "skip": 32, "margin": 24, "device": device}
    assert errors(wf.offsets.dense(*pair, **options), shift).min() > 5
    assert errors(wf.offsets.dense(*pair, **options, coarse_search=24), shift).max() < 0.1


def test_coarse_search_follows_a_varying_field(device):
    first = texture_pair((400, 640), (0, 0), noise=0)[0]
    y, x = np.indices(first.shape)
    second = ndimage.map_coordinates(first, [y - (x - 320) / 20, x], mode="grid-wrap")
    field = wf.offsets.dense(
        first, second, window=32, search=3, skip=16, margin=24, coarse_search=20, device=device
    )
    truth = np.stack([(field.centers[..., 1] - 320.5) / 20, np.zeros(field.snr.shape)], -1)
    assert errors(field, truth).max() < 0.4


def test_failures_are_tried_again_with_larger_windows(device):
    first, second = speckle_pair((400, 400), SHIFT, coherence=0.9)
    second[150:250, 150:250] = speckle_pair((400, 400), SHIFT, coherence=0.55)[1][150:250, 150:250]
    options = {"window": 12, "search": 8, "skip": 16, "margin": 24, "device": device}
    plain = wf.offsets.dense(first, second, **options)
    retried = wf.offsets.dense(first, second, **options, max_window=48)
    assert (errors(plain) > 1).sum() >= 5
    assert errors(retried).max() < 1
    assert {12, 24} <= set(retried.window.flat)
    np.testing.assert_array_equal(retried.centers, plain.centers)


def test_planted_outliers_are_found_and_filled():
    rng = np.random.default_rng(0)
    truth = np.stack(np.indices((20, 30)), -1) * (0.05, -0.03)
    offsets = truth + rng.normal(0, 0.02, truth.shape)
    planted = np.zeros((20, 30), bool)
    planted[[0, 5, 5, 12, 19], [0, 7, 8, 20, 15]] = True
    offsets[planted] += [(3, 0), (0, -2), (9, 9), (-1, 0), (0, 5)]
    offsets[9, 9] = np.nan
    raw = offsets.copy()
    rejected = wf.offsets.reject_outliers(offsets)
    filled = wf.offsets.reject_outliers(offsets, fill=True)
    np.testing.assert_array_equal(offsets, raw)
    np.testing.assert_array_equal(rejected.outliers, planted)
    np.testing.assert_array_equal(filled.filled, planted)
    assert np.isnan(rejected.offsets[planted]).all()
    assert not rejected.filled.any()
    np.testing.assert_array_equal(filled.offsets[~planted], raw[~planted].astype(np.float32))
    np.testing.assert_allclose(filled.offsets[planted], truth[planted], atol=0.12)


@pytest.mark.parametrize("prefilter", ["high_pass", "wallis"])
def test_prefilters_see_through_a_shadow(prefilter, device):
    y, x = np.indices((256, 256))
    shadow = 0.65 + 0.35 * np.tanh(3 * np.sin(y / 13) * np.sin(x / 11))
    pair = [(image + 20) * shadow for image in texture_pair((256, 256), SHIFT, blur=0.8)]
    options = {"window": 40, "search": 6, "skip": 32, "device": device}
    assert np.median(errors(wf.offsets.dense(*pair, **options, prefilter="none"))) > 1
    assert errors(wf.offsets.dense(*pair, **options, prefilter=prefilter, prefilter_width=5)).max() < 0.25


@pytest.mark.parametrize("prefilter", ["high_pass", "wallis"])
def test_prefilters_follow_their_formulas(prefilter, device):
    pair = texture_pair((160, 160), SHIFT)

    def filtered(image):
        detail = verdict_reference.high_pass(image, 0, 7)
        return (
            detail
            / np.sqrt(
                ndimage.uniform_filter(detail**2, 7) + 1e-4 * verdict_reference.high_pass(image, 0, 11).var()
            )
            if prefilter == "wallis"
            else detail
        )

    options = {"window": 32, "search": 6, "skip": 24, "margin": 12, "device": device}
    field = wf.offsets.dense(*pair, **options, prefilter=prefilter, prefilter_width=7)
    expected = wf.offsets.dense(*map(filtered, pair), **options, prefilter="none")
    np.testing.assert_allclose(field.offsets, expected.offsets, atol=1e-3)
    np.testing.assert_allclose(field.snr, expected.snr, rtol=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("way", ["value", "nan", "mask", "nan mask", "masked array"])
@pytest.mark.parametrize("estimator", ["refined", "ampcor"])
def test_no_data_stripes_do_not_pin_the_match(way, estimator, device):
    y, x = np.indices((200, 200))
    stripes = (y + x // 8) % 33 < 4
    fill = np.nan if way == "nan" else -9999
    pair = [np.where(stripes, fill, image) for image in texture_pair((200, 200), SHIFT)]
    options = {"window": 48, "search": 6, "skip": 32, "estimator": estimator, "device": device}
    assert errors(wf.offsets.dense(*pair, **options | {"estimator": "ampcor"})).min() > 1
    mask = np.where(stripes, np.nan if way == "nan mask" else 0, 1)
    remedy = {"reference_mask": mask, "secondary_mask": mask} if way.endswith("mask") else {"nodata": fill}
    if way == "masked array":
        pair, remedy = [np.ma.array(image, mask=stripes) for image in pair], {}
    assert errors(wf.offsets.dense(*pair, **options, **remedy)).max() < 0.2


def test_windows_in_a_no_data_region_are_invalid(device):
    first, second = speckle_pair((200, 300), SHIFT)
    first[:, :100] = second[:, :100] = 0
    options = {"window": 40, "search": 6, "skip": 10, "device": device}
    field = wf.offsets.dense(first, second, **options, nodata=0)
    share = np.clip((field.corners[..., 1] + 40 - 100) / 40, 0, 1)
    assert not field.valid[share < 0.3].any()
    assert errors(field)[share > 0.5].max() < 0.1


def test_tops_follows_a_drifting_carrier(device):
    chirp = np.exp(1j * np.pi * 0.007 * np.arange(400.0) ** 2)[:, None]
    pair = [image * chirp for image in speckle_pair((400, 400), SHIFT, coherence=0.9)]

    def row_error(deramp):
        field = wf.offsets.dense(*pair, search=6, skip=48, deramp=deramp, device=device)
        return np.sqrt(np.mean((field.offsets[..., 0] - SHIFT[0]) ** 2))

    assert row_error("tops") < 0.01 < 0.02 < row_error("carrier")
