"""From half maps to a resolution, a sharpened map and a local resolution."""

import compare_reference as reference
import numpy as np
import pytest
from reference import peak_error

from wavefold import compare

PIXEL = 2.5


@pytest.fixture(scope="module")
def particle():
    return reference.make_particle(48, width=1.2)


@pytest.fixture(scope="module")
def halves(particle):
    return reference.make_half_maps(particle, 0.15)[:2]


@pytest.mark.parametrize("shape", [(20, 31, 26), (40, 33), (3, 5, 130)])
@pytest.mark.parametrize(("extend", "edge"), [(3, 6), (0, 0), (1.5, 20)])
def test_soft_mask(backend, shape, extend, edge):
    volume = np.random.default_rng(0).standard_normal(shape).astype(np.float32)
    mask = compare.soft_mask(volume, threshold=2.8, extend=extend, edge=edge, device=backend)
    assert mask == pytest.approx(reference.soft_mask(volume, 2.8, extend, edge), abs=1e-7)
    assert compare.sphere(shape, 7.5, edge) == pytest.approx(reference.sphere(shape, 7.5, edge), abs=1e-7)


def test_corrected_curve(backend, halves):
    mask = reference.sphere(halves[0].shape, 16, 5)
    result = compare.postprocess(*halves, pixel_size=PIXEL, mask=mask, device=backend)
    expected = [reference.corrected_fsc(*halves, mask, seed) for seed in range(4)]
    assert result.unmasked.correlation == pytest.approx(expected[0]["unmasked"], abs=1e-6)
    assert result.masked.correlation == pytest.approx(expected[0]["masked"], abs=1e-6)
    start = result.randomized_from
    assert start == np.flatnonzero(expected[0]["unmasked"] < 0.8)[0]
    masked, random = result.masked.correlation, result.randomized.correlation
    assert random[: start - 2] == pytest.approx(masked[: start - 2], abs=0.02)
    assert abs(random[start + 3 :]).max() < 0.15
    assert result.corrected.correlation == pytest.approx(
        [*masked[: start + 2], *((masked - random)[start + 2 :] / (1 - random[start + 2 :]))]
    )
    assert result.corrected.correlation == pytest.approx(
        np.mean([one["corrected"] for one in expected], 0), abs=0.12
    )
    assert result.resolution == result.corrected.resolution() < result.unmasked.resolution()


def test_random_phases_follow_the_seed(device, halves):
    def curve(seed, where):
        return compare.postprocess(*halves, pixel_size=PIXEL, seed=seed, device=where).randomized.correlation

    assert curve(1, device).tolist() == curve(1, device).tolist()
    assert curve(1, device) == pytest.approx(curve(1, "cpu"), abs=1e-4)
    assert abs(curve(1, device) - curve(2, device)).max() > 0.01


@pytest.mark.filterwarnings("ignore:with random phases")
@pytest.mark.parametrize(("contrast", "level"), [(1, 0), (-1e11, 4e11)])
def test_automatic_mask_holds_the_particle(device, particle, halves, contrast, level):
    mask = compare.postprocess(
        *(level + contrast * half for half in halves), pixel_size=PIXEL, device=device
    ).mask
    assert (mask * particle**2).sum() > 0.99 * (particle**2).sum()
    assert mask.mean() < 0.35


def test_identical_halves_are_limited_by_nyquist(device, halves):
    with pytest.warns(UserWarning, match="never falls below 0.8"):
        result = compare.postprocess(halves[0], halves[0], pixel_size=PIXEL, device=device)
    assert (result.resolution, result.randomized, result.corrected.crossing().crosses) == (
        2 * PIXEL,
        None,
        False,
    )


def test_a_mask_that_lowers_the_resolution(device, halves):
    options = {"pixel_size": PIXEL, "mask": reference.sphere((48,) * 3, 4, 6, (9, 9, 9)), "device": device}
    with pytest.warns(UserWarning, match="lowers the resolution from .* the unmasked curve is used"):
        result = compare.postprocess(*halves, **options)
    assert result.resolution == result.unmasked.resolution() < result.masked_resolution
    with pytest.warns(UserWarning, match="the masked curve is used|too sharp"):
        assert compare.postprocess(*halves, force_mask=True, **options).resolution == result.masked_resolution


def test_a_sharp_mask_is_noticed(device, halves):
    mask = reference.sphere((48,) * 3, 9)
    with pytest.warns(UserWarning, match="too sharp"):
        compare.postprocess(
            *(half + 1 for half in halves), pixel_size=PIXEL, mask=mask, force_mask=True, device=device
        )


@pytest.mark.parametrize("bfactor", [None, -80])
def test_sharpening(device, halves, bfactor):
    result = compare.postprocess(*halves, pixel_size=PIXEL, sharpen=True, bfactor=bfactor, device=device)
    expected, applied = reference.sharpen(sum(halves) / 2, result.corrected.correlation, PIXEL, bfactor)
    assert result.bfactor == pytest.approx(applied, rel=1e-5)
    assert peak_error(result.sharpened, expected) < 1e-5
    assert peak_error(result.sharpened_masked, expected * result.mask) < 1e-5


def test_low_pass(device, halves):
    cut = compare.sharpen(halves[0], np.ones(25), pixel_size=PIXEL, bfactor=0, low_pass=12, device=device).map
    edge = reference._cosine_edge(48 * reference._frequency(cut.shape) - 9, 2)
    assert peak_error(cut, reference.filtered(halves[0], edge)) < 1e-5


def test_local_resolution_follows_a_blur(device):
    random, shape = np.random.default_rng(0), (64, 64, 64)
    signal, frequency = random.standard_normal(shape), reference._frequency(shape)
    sharp, blurred = (reference.filtered(signal, frequency < limit) for limit in (0.35, 0.15))
    truth = np.where(np.arange(64) < 32, sharp, blurred)
    halves = truth + 0.5 * random.standard_normal((2, *shape))
    resolution, filtered = compare.local_resolution(*halves, pixel_size=PIXEL, filter=True, device=device)
    assert np.median(resolution[24:40, 24:40, 8:14]) == pytest.approx(PIXEL / 0.35, rel=0.12)
    assert np.median(resolution[24:40, 24:40, 52:58]) == pytest.approx(PIXEL / 0.15, rel=0.2)
    assert resolution[0, 0, 0] == 0
    inner = np.s_[24:40, 24:40, 10:56]
    assert (filtered - truth)[inner].std() < 0.6 * (halves.mean(0) - truth)[inner].std()


def test_bad_input(device, halves):
    sphere = reference.sphere(halves[0].shape, 10)
    for options, message in [
        ({"mask": 2 * sphere}, "between 0 and 1.* 0 to 2"),
        ({"mask": sphere - 0.5}, "-0.5 to 0.5"),
        ({"mask": 0 * sphere}, "empty"),
        ({"mask": sphere[1:]}, "48x48x48.*47x48x48"),
        ({"mask": "sphere"}, "auto"),
        ({"pixel_size": 0}, "pixel size"),
        ({"randomize_from": 3}, "3 Å.*5 Å"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare.postprocess(*halves, **{"pixel_size": PIXEL, "device": device} | options)
