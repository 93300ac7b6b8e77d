"""The scores and the shell correlation against float64."""

import compare_reference as reference
import numpy as np
import pytest

from wavefold import compare

SHAPES = [(32, 32, 32), (64, 48), (17, 23, 31), (20, 24, 36), (1, 9, 7), (101,), (3, 130, 67)]


def pair(shape, level=0.0, unit=1.0):
    common, first, second = np.random.default_rng(0).standard_normal((3, *shape))
    return [(level + unit * (0.6 * common + own)).astype(np.float32) for own in (first, second)]


def random_mask(shape):
    return np.random.default_rng(1).random(shape, np.float32)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("level", "unit"), [(0, 1), (1000, 1), (-4.4e11, 2.5e11), (0, 1e-20)])
@pytest.mark.parametrize("masked", [False, True])
def test_sums(device, shape, level, unit, masked):
    a, b = pair(shape, level, unit)
    mask = random_mask(shape) if masked else None
    options = {"mask": mask, "device": device}
    assert compare.ccc(a, b, **options) == pytest.approx(reference.ccc(a, b, mask), abs=1e-12)
    for normalize in (False, True):
        expected = reference.dot(a, b, mask, normalize)
        assert compare.dot(a, b, normalize=normalize, **options) == pytest.approx(expected, rel=1e-10, abs=0)
    expected = reference.stats(a[mask > 0.5] if masked else a)
    assert compare.stats(a, **options) == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("level", "unit"), [(0, 1), (1000, 1), (-4.4e11, 2.5e11)])
def test_tomographic_scores(backend, shape, level, unit):
    a, b = pair(shape, level, unit)
    assert compare.ccc_tomo(a, b, device=backend) == pytest.approx(reference.ccc_tomo(a, b), rel=1e-6)
    plain = compare.ccc_tomo(a, b, normalize=False, device=backend)
    assert plain == pytest.approx(reference.ccf(a, b).flat[0], rel=1e-10)
    assert compare.ccc_tomo(reference.ccf(a, b), device=backend) == pytest.approx(
        reference.ccc_tomo(a, b), rel=1e-6
    )
    assert compare.fsc_tomo(a, b, device=backend) == pytest.approx(reference.fsc_tomo(a, b, 0, 0), abs=1e-6)
    floors, band = np.array([0.3, 0.5]) * a.size * unit**2, (0.11, 0.37)
    banded = compare.fsc_tomo(a, b, floor_a=floors[0], floor_b=floors[1], band=band, device=backend)
    assert banded == pytest.approx(reference.fsc_tomo(a, b, *floors, band), abs=1e-6)


def test_tomographic_scores_see_the_mean_outside_a_mask(device):
    a, b = pair((20, 24, 36), 50)
    mask = reference.sphere(a.shape, 9) > 0.5
    filled = [np.where(mask, one, one[mask].mean(dtype=float)) for one in (a, b)]
    a[0, 0, 0] = np.nan
    assert compare.ccc_tomo(a, b, mask=mask, device=device) == pytest.approx(
        reference.ccc_tomo(*filled), rel=1e-6
    )
    assert compare.fsc_tomo(a, b, mask=mask, device=device) == pytest.approx(
        reference.fsc_tomo(*filled, 0, 0), abs=1e-6
    )


def test_floor_from_the_wedge(device):
    shape = (32, 32, 32)
    measured, leak = reference.wedge(shape, -50, 50), np.random.default_rng(2).standard_normal((2, *shape))
    a, b = (reference.filtered(one, measured) + 0.2 * own for one, own in zip(pair(shape), leak, strict=True))
    frequency = reference._frequency(shape)
    amplitudes = abs(np.fft.rfftn(a))[(measured == 0) & (frequency >= 0.05) & (frequency <= 0.25)]
    floor = (amplitudes.mean() + 5 * amplitudes.std(ddof=1)) ** 2
    expected = reference.fsc_tomo(a, b, floor, floor)
    assert compare.fsc_tomo(a, b, tilt_range=(-50, 50), device=device) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("shape", [(12, 10, 8), (9, 7), (5, 6, 11)])
def test_dot_of_spectra(device, shape):
    a, b = pair(shape, 3)
    spectra = [np.fft.rfftn(one.astype(float)) for one in (a, b)]
    for normalize in (False, True):
        value = compare.dot(*spectra, width=shape[-1], normalize=normalize, device=device)
        assert value == pytest.approx(reference.dot(a, b, normalize=normalize), rel=1e-10)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16, np.float64, ">f4"])
def test_any_type_and_strides(device, dtype):
    a, b = (one.astype(dtype)[::-1, 1::2].T for one in pair((14, 30, 9), 100, 10))
    assert compare.ccc(a, b, device=device) == pytest.approx(reference.ccc(a, b), abs=1e-12)
    assert compare.fsc(a, b, device=device).correlation == pytest.approx(reference.fsc(a, b)[1], abs=1e-6)


def test_scores_repeat_to_the_bit(device):
    a, b = pair((70, 81, 92), 5)
    for score in (compare.ccc, compare.dot, compare.ccc_tomo, compare.fsc_tomo):
        assert len({score(a, b, device=device, threads=threads) for threads in (1, 2, 2, 5)}) == 1
    assert (
        len(
            {compare.fsc(a, b, device=device, threads=threads).correlation.tobytes() for threads in (1, 2, 5)}
        )
        == 1
    )


def test_normalize(device):
    a, mask = pair((9, 20, 21), 1000)[0], random_mask((9, 20, 21))
    exact = a.astype(float)
    assert compare.normalize(a, device=device) == pytest.approx(
        (exact - exact.mean()) / exact.std(ddof=1), abs=1e-6
    )
    inside = compare.normalize(a, mask=mask, device=device)[mask > 0.5]
    assert reference.stats(inside) == pytest.approx((0, 1), abs=1e-6)
    assert compare.normalize(a, mean=999, divisor=4, out=a, device=device) is a
    assert a == pytest.approx((exact - 999) / 4, abs=1e-6)


def test_value_at_wrap():
    a = np.arange(60).reshape(3, 4, 5)
    for index in [(0, 0, 0), (-1, -9, 23), (-31, 400, -5)]:
        assert compare.value_at_wrap(a, index) == a[tuple(np.mod(index, a.shape))]


def test_undefined_scores_say_why(device):
    a, b = pair((8, 9, 10))
    flat, spoiled = np.full_like(a, 0.1), np.where(a > 2, np.inf, a)
    for score, reason in [
        (lambda: compare.ccc(a, flat, device=device), "second image is constant"),
        (lambda: compare.ccc_tomo(flat, b, device=device), "first image is constant"),
        (lambda: compare.ccc(a, b, mask=flat, device=device), "no voxel of the mask"),
        (lambda: compare.dot(spoiled, b, device=device), "not finite"),
        (lambda: compare.dot(0 * a, b, normalize=True, device=device), "all zeros"),
        (lambda: compare.fsc_tomo(a, b, floor_a=1e9, device=device), "no coefficient"),
    ]:
        with pytest.warns(UserWarning, match=reason):
            assert np.isnan(score())


def test_bad_arguments(device):
    a, b = pair((8, 9, 10))
    for call, message in [
        (lambda: compare.ccc(a, b[1:], device=device), "8x9x10.*7x9x10"),
        (lambda: compare.ccc(a, b, mask=a[0], device=device), "8x9x10.*9x10"),
        (lambda: compare.fsc(a, b[:, 1:], device=device), "8x9x10.*8x8x10"),
        (lambda: compare.fsc(a, b, counting="mine", device=device), "full, relion or eman"),
        (lambda: compare.fsc(a, b * np.nan, device=device), "second map.*not finite"),
        (lambda: compare.stats(a[:0], device=device), "0x9x10"),
        (lambda: compare.normalize(0 * a, device=device), "constant"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="real"):
        compare.ccc(a + 0j, b)


@pytest.mark.parametrize("shape", [*SHAPES[:-1], (5, 130, 67), (33, 33, 33), (47, 47), (40, 70, 134)])
@pytest.mark.parametrize(
    ("counting", "width"), [("full", 1), ("relion", 1), ("eman", 1), ("full", 1.5), ("eman", 2)]
)
def test_fsc(backend, shape, counting, width):
    a, b = pair(shape, 0.1)
    curve = compare.fsc(a, b, counting=counting, width=width, device=backend)
    frequency, correlation, count = reference.fsc(a, b, counting, width)
    assert curve.frequency == pytest.approx(frequency, abs=1e-12)
    assert curve.count.tolist() == count.tolist()
    assert curve.correlation == pytest.approx(correlation, abs=2e-6)


@pytest.mark.parametrize(("level", "unit"), [(1000, 1), (-4.4e11, 2.5e11), (0, 1e-30), (0, 1e35)])
def test_fsc_at_any_level(device, level, unit):
    a, b = pair((30, 30, 30), level, unit)
    assert compare.fsc(a, b, device=device).correlation == pytest.approx(reference.fsc(a, b)[1], abs=1e-6)


@pytest.mark.parametrize(
    ("dtype", "level"), [(np.int16, 30000), (np.int32, 2e9), (np.float64, 0), (np.float64, 1e12)]
)
def test_fsc_keeps_the_digits_of_any_type(device, dtype, level):
    """Float32 would round the detail on the two highest levels away."""
    a, b = (one.astype(float) for one in pair((30, 30, 30), 0, 50))
    a, b = (a + level).astype(dtype), b.astype(np.float32)
    expected = reference.fsc(a.astype(float) - level, b)[1]
    for maps in ((a, b), (b, a)):
        assert compare.fsc(*maps, device=device).correlation[1:] == pytest.approx(expected[1:], abs=1e-6)


def test_a_converted_map_keeps_its_level_in_a_wide_first_shell(device):
    a, b = pair((30, 30, 30), 0.2)
    converted = compare.fsc(a.astype(float), b.astype(float), width=4, device=device).correlation
    assert converted == pytest.approx(compare.fsc(a, b, width=4, device=device).correlation, abs=1e-6)
    assert converted[0] > compare.fsc(a - 0.2, b - 0.2, width=4, device=device).correlation[0] + 0.1


def test_shells_without_power_keep_their_rows(device):
    curve = compare.fsc(np.ones((16, 16, 16)), pair((16, 16, 16), 1)[0], device=device)
    assert curve.correlation.tolist() == pytest.approx([1] + [0] * 8)


def test_resolutions(device):
    a, b, expected = reference.make_half_maps(reference.make_particle(48), 0.3)
    curve = compare.fsc(a, b, device=device)
    assert curve.correlation[2:] == pytest.approx(expected[2:], abs=0.08)
    for level, levels in [(0.143, 0.143), (0.5, 0.5), ("half_bit", reference.half_bit(curve.count / 2))]:
        at_shell, interpolated, _ = reference.resolution(curve.frequency, curve.correlation, levels)
        assert curve.resolution(level) == pytest.approx(at_shell)
        assert curve.resolution(level, pixel_size=2, interpolate=True) == pytest.approx(2 * interpolated)
    levels = reference.half_bit(curve.count / 2 / 14 * (1.5 * 0.6) ** 2)
    assert curve.half_bit(symmetry="D7", filling=0.6) == pytest.approx(levels)
    assert curve.resolution("half_bit") <= curve.resolution(curve.half_bit(symmetry="I")) < np.inf


def test_curves_that_never_cross_or_recover():
    def crossing(*values):
        ones = np.ones(len(values))
        return compare.Curve(np.arange(len(values)) / 10, np.array(values), ones, ones).crossing()

    assert crossing(-1, 1, 1, 1, 1, 1) == (5, 2, 2, False, None)
    assert crossing(1, 0.1, 0, 0, 0, 0)[:4] == (0, np.inf, np.inf, True)
    dipping = crossing(1, 0.9, 0.1, 0.4, 0.2, 0)
    assert (dipping.at_shell, dipping.last_crossing) == (10, 2.5)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arrays_on_the_gpu(gpu, library):
    module = pytest.importorskip(library)
    to_gpu = module.asarray if library == "cupy" else lambda array: module.from_numpy(array).cuda()
    a, b = pair((24, 24, 24))
    first, second, mask = to_gpu(a), to_gpu(b), random_mask(a.shape)
    assert compare.ccc(first, second, mask=to_gpu(mask)) == pytest.approx(
        reference.ccc(a, b, mask), abs=1e-12
    )
    assert compare.ccc(first[1:, ::2], b[1:, ::2], device="cpu") == pytest.approx(
        reference.ccc(a[1:, ::2], b[1:, ::2])
    )
    assert compare.value_at_wrap(first, (-1, 25, 3)) == a[-1, 1, 3]
    matches = compare.match_template(first, second[8:16, 8:16, 8:16], step=90)
    assert matches.peaks(limit=1, cutoff=0)[0].score == float(matches.score[4:-4, 4:-4, 4:-4].max())
    results = (
        compare.normalize(first),
        compare.soft_mask(first, threshold=2),
        matches.score,
        matches.index,
        compare.postprocess(first, second, pixel_size=1, mask=None, bfactor=0).sharpened,
        compare.average([first, second], [compare.Pose()] * 2),
    )
    assert all(type(result) is type(first) and result.device == first.device for result in results)
