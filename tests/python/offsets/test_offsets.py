"""Dense offsets against the float64 reference and known shifts."""

import dataclasses

import numpy as np
import offsets_reference as reference
import pytest
import verdict_reference
from offsets_checks import assert_same_matches, keywords_of
from offsets_reference import Params, speckle_pair, texture_pair

import wavefold as wf

SMALL = Params(window=(32, 32), search=(8, 8), skip=(24, 24), deramp=1, surface_osf=16)
CASES = {
    "carrier": {},
    "magnitude": {"deramp": 0},
    "untouched": {"deramp": 2},
    "rows only": {"deramp_axes": (0,)},
    "columns only": {"deramp_axes": (1,)},
    "unequal": {"window": (24, 48), "search": (5, 12), "skip": (17, 29)},
    "unequal the other way": {"window": (48, 20), "search": (13, 4), "skip": (29, 17)},
    "odd": {"window": (33, 27), "search": (7, 9)},
    "prime": {"window": (29, 37), "search": (6, 8)},
    "threefold": {"raw_osf": 3},
    "fourfold": {"raw_osf": 4, "surface_osf": 8, "half_zoom": 3},
    "sinc": {"sinc": True},
    "sinc near the border": {"sinc": True, "search": (4, 5)},
    "search below the zoom": {"search": (3, 4)},
    "small box": {"stat": 6},
}


@pytest.fixture(scope="module")
def speckle():
    return [
        image.astype(np.complex64) for image in speckle_pair((160, 192), (1.3, -2.6), carrier=(0.2, -0.1))
    ]


def expected_field(pair, params, gross=(0, 0)):
    corners = reference.grid(pair[0].shape, params, gross=gross)
    return {"corners": corners, **reference.dense_offsets(*pair, params, corners, gross)}


@pytest.mark.parametrize("case", CASES)
def test_ampcor(case, speckle, backend):
    params = dataclasses.replace(SMALL, **CASES[case])
    field = wf.offsets.dense(*speckle, **keywords_of(params), device=backend)
    assert_same_matches(field, expected_field(speckle, params), params)


@pytest.mark.parametrize(
    ("shape", "shift", "window", "search"),
    [
        ((420, 560), (20.3, -31.6), (200, 256), (40, 50)),
        ((230, 260), (2.3, -1.6), (149, 131), (6, 7)),  # prime lengths
        ((80, 3400), (0.3, -1.6), (8, 3300), (4, 4)),  # not even one line fits
    ],
)
def test_ampcor_beyond_shared_memory(shape, shift, window, search, device):
    pair = speckle_pair(shape, shift)
    params = Params(window=window, search=search, skip=(60, 90), deramp=1)
    field = wf.offsets.dense(*pair, **keywords_of(params), device=device)
    assert_same_matches(field, expected_field(pair, params), params)


@pytest.mark.parametrize("level", [-10, 30000])
def test_real_images_keep_their_sign_and_precision(level, backend):
    pair = [(image + level).astype(np.float32) for image in texture_pair((160, 160), (2.4, -0.7))]
    params = dataclasses.replace(SMALL, signed=True)
    field = wf.offsets.dense(*pair, **keywords_of(params), device=backend)
    expected = expected_field(pair, params)
    np.testing.assert_allclose(field.snr, expected["snr"], rtol=1e-4)
    np.testing.assert_allclose(field.offsets, expected["offsets"], atol=1 / 32)


def test_constant_gross_offset_moves_the_grid(speckle, device):
    pair = speckle[0], np.roll(speckle[1], (11, -14), (0, 1))
    field = wf.offsets.dense(*pair, **keywords_of(SMALL), gross_offset=(11, -14), device=device)
    assert_same_matches(field, expected_field(pair, SMALL, (11, -14)), SMALL)
    assert (field.gross == (11, -14)).all()


def test_gross_offset_for_each_window(speckle, device):
    corners = reference.grid(speckle[0].shape, SMALL)
    gross = np.random.default_rng(0).integers(-4, 5, corners.shape)
    field = wf.offsets.dense(*speckle, **keywords_of(SMALL), gross_offset=gross, device=device)
    expected = {"corners": corners, **reference.dense_offsets(*speckle, SMALL, corners, gross)}
    assert not field.valid.all()  # some leave the image
    assert_same_matches(field, expected, SMALL)


def test_centers_stay_put_when_the_window_changes(speckle, device):
    centers = [(50, 60), (80, 41), (111, 140)]
    for window in (16, (33, 48)):
        field = wf.offsets.dense(
            *speckle, centers=centers, window=window, search=6, validate=False, device=device
        )
        np.testing.assert_array_equal(field.centers, centers)
        np.testing.assert_array_equal(field.corners, np.subtract(centers, np.floor_divide(window, 2)))
        np.testing.assert_allclose(field.offsets, [(1.3, -2.6)] * 3, atol=0.1)


@pytest.mark.parametrize("window", [(32, 32), (25, 38), (64, 64), (144, 100)])
@pytest.mark.parametrize("kind", ["complex", "real"])
def test_refined(kind, window, backend):
    shape, shift = np.add(window, 100), (1.3, -2.6)
    pair = speckle_pair(shape, shift, carrier=(0.2, 0)) if kind == "complex" else texture_pair(shape, shift)
    options = {"window": window, "search": 6, "skip": 20, "margin": 8, "device": backend}
    start = wf.offsets.dense(*pair, estimator="ampcor", **options)
    field = wf.offsets.dense(*pair, **options, prefilter="none")
    assert field.estimator == "refined"
    np.testing.assert_allclose(field.snr, start.snr, rtol=1e-4)
    carrier = 2 * np.pi * np.array([0.2, 0]) if kind == "complex" else None
    prepared = [tuple(verdict_reference.Prepared(image, image, carrier) for image in pair)]
    for at in np.ndindex(field.snr.shape):
        peak = verdict_reference.Match(offset=np.rint(start.offsets[at]))
        expected = verdict_reference.refine(prepared, field.corners[at], np.array(window), peak)
        np.testing.assert_allclose(field.offsets[at], expected.offset, atol=3e-4)
        np.testing.assert_allclose(
            field.covariance[at], expected.covariance, atol=0.01 * expected.covariance.max()
        )


@pytest.mark.parametrize("estimator", ["ampcor", "refined"])
@pytest.mark.parametrize("axis", range(2))
def test_every_window_length_gives_the_cpus_result(gpu, estimator, axis):
    pair = texture_pair((130, 130), (1.3, -2.6))
    for length in range(12, 80):
        options = {"window": np.roll((length, 25), axis), "search": 6, "skip": 20, "estimator": estimator}
        ours, theirs = (wf.offsets.dense(*pair, **options, device=device).offsets for device in (gpu, "cpu"))
        np.testing.assert_allclose(ours, theirs, atol=0.02, err_msg=str(length))


@pytest.mark.parametrize("kibibytes", ["64", "99"])
@pytest.mark.parametrize("window", [40, 64])
@pytest.mark.parametrize("make_pair", [speckle_pair, texture_pair])
def test_little_shared_memory_gives_the_cpus_result(gpu, monkeypatch, make_pair, window, kibibytes):
    monkeypatch.setenv("WAVEFOLD_SHARED_KIB", kibibytes)
    pair = make_pair((300, 300), (1.3, -2.6))
    pair[0][100:104, 120:150] = np.nan
    ours, theirs = (
        wf.offsets.dense(*pair, window=window, search=20, device=device) for device in (gpu, "cpu")
    )
    assert ours.valid.mean() > 0.9
    np.testing.assert_allclose(ours.offsets, theirs.offsets, atol=2e-3)
    np.testing.assert_allclose(ours.snr, theirs.snr, rtol=1e-3)


@pytest.mark.parametrize("coherence", [0.5, 0.7, 0.85, 0.95])
def test_default_is_unbiased_and_calibrated(coherence, device):
    ratios = []
    for seed, shift in enumerate([(0.1, -0.4), (1.2, 2.3), (-0.3, 0.75)]):
        pair = speckle_pair((1024, 1024), shift, coherence, carrier=(0.17, 0), seed=seed)
        field = wf.offsets.dense(*pair, search=4, device=device)
        errors = field.offsets - shift
        assert abs(errors.mean((0, 1))).max() < 0.005
        ratios.append(errors / np.sqrt(field.covariance.diagonal(axis1=2, axis2=3)))
    assert 0.8 < np.sqrt(np.mean(np.square(ratios))) < 1.25


@pytest.mark.parametrize("estimator", ["refined", "ampcor"])
def test_cross_term_has_the_errors_sign(estimator, device):
    pair = speckle_pair((768, 768), (0.3, 0.6), band=0.5, shear=0.8)
    field = wf.offsets.dense(*pair, window=32, skip=32, search=4, estimator=estimator, device=device)
    assert np.corrcoef(field.offsets.reshape(-1, 2).T)[0, 1] < -0.4
    assert np.median(field.covariance[..., 0, 1]) < 0


@pytest.mark.parametrize(
    ("estimator", "flaw"), [("refined", "flat"), ("ampcor", "flat"), ("ampcor", np.nan), ("ampcor", np.inf)]
)
@pytest.mark.parametrize("side", [0, 1])
def test_a_bad_window_harms_no_other(side, flaw, estimator, speckle, device):
    options = {"window": 24, "search": 4, "skip": 48, "estimator": estimator, "device": device}
    clean = wf.offsets.dense(*speckle, **options)
    pair = [image.copy() for image in speckle]
    y, x = clean.corners[1, 1]
    if flaw == "flat":
        pair[side][y - 4 : y + 28, x - 4 : x + 28] = 0
    else:
        pair[side][y + 5, x + 7] = flaw
    field = wf.offsets.dense(*pair, **options)
    assert np.argwhere(~field.valid).tolist() == [[1, 1]]
    assert np.isnan(field.offsets[1, 1]).all()
    assert (field.snr[1, 1], field.peak[1, 1], field.covariance[1, 1].tolist()) == (0, 0, [[99, 0], [0, 99]])
    np.testing.assert_array_equal(field.offsets[field.valid], clean.offsets[field.valid])


@pytest.mark.parametrize("flaw", [np.nan, np.inf])
def test_a_sample_that_is_not_finite_is_only_left_out(flaw, speckle, device):
    pair = [image.copy() for image in speckle]
    pair[0][20::31, 20::29] = pair[1][11::37, 9::33] = flaw
    field = wf.offsets.dense(*pair, window=32, search=4, skip=32, device=device)
    assert abs(field.offsets - (1.3, -2.6)).max() < 0.1


def test_touching_the_edge_is_legal_and_leaving_is_not(speckle, device):
    centers = [(24, 24), (136, 168), (23, 24), (136, 169), (-500, 10**6)]
    field = wf.offsets.dense(*speckle, centers=centers, window=40, search=4, device=device)
    assert field.valid.tolist() == [True, True, False, False, False]
    np.testing.assert_allclose(field.offsets[:2], [(1.3, -2.6)] * 2, atol=0.06)


def test_a_peak_on_the_border_is_marked(speckle, device):
    field = wf.offsets.dense(*speckle, window=32, search=(8, 3), validate=False, device=device)
    assert field.at_border.all()
    assert wf.offsets.reject_outliers(field).outliers.all()
    assert (field.covariance == 99 * np.eye(2)).all()


def test_zero_margins_give_no_wild_offsets(speckle, device):
    pair = [image.copy() for image in speckle]
    pair[0][:, :70] = pair[1][:60] = 0
    field = wf.offsets.dense(*pair, window=16, search=5, skip=5, device=device)
    assert 0.3 < field.valid.mean() < 0.7
    assert abs(field.offsets[field.valid]).max() <= 5
    assert np.isfinite(field.covariance).all()


def test_identical_images(speckle, device):
    field = wf.offsets.dense(speckle[0], speckle[0], window=32, search=4, device=device)
    np.testing.assert_allclose(field.offsets, 0, atol=1e-4)
    assert field.covariance[..., 0, 0].min() > 0
    with pytest.warns(UserWarning, match="same in both images"):
        wf.offsets.dense(speckle[0], speckle[0], window=32, search=4, estimator="ampcor", device=device)


def test_images_may_differ_in_size_scale_and_layout(speckle, device):
    options = {"window": 32, "search": 4, "skip": 32, "device": device}
    plain = wf.offsets.dense(*speckle, **options)
    other = np.asfortranarray(np.pad(speckle[1], ((0, 30), (0, 7))).astype(complex) * 1e6)
    np.testing.assert_allclose(
        wf.offsets.dense(speckle[0], other, **options).offsets, plain.offsets, atol=2e-3
    )


@pytest.mark.parametrize("prefilter", ["auto", "none", "wallis"])
def test_strips_do_not_change_the_result(prefilter, device):
    pair = texture_pair((700, 900), (1.4, 0.3))
    options = {"window": 32, "search": 6, "skip": 40, "prefilter": prefilter, "device": device, "threads": 1}
    whole = wf.offsets.dense(*pair, **options)
    cut = wf.offsets.dense(*pair, **options, memory_limit=3_000_000, gpu_memory_limit=3_000_000)
    np.testing.assert_array_equal(cut.offsets, whole.offsets)
    np.testing.assert_array_equal(cut.covariance, whole.covariance)


def test_gpu_arrays_and_mixed_workers(speckle, gpu):
    cupy = pytest.importorskip("cupy")
    options = {"window": 32, "search": 4, "skip": 8}
    expected = wf.offsets.dense(*speckle, **options, device="cpu").offsets
    resident = wf.offsets.dense(*map(cupy.asarray, speckle), **options)
    np.testing.assert_allclose(resident.offsets.get(), expected, atol=1e-3)
    mixed = wf.offsets.dense(*speckle, **options, device=[gpu, "cpu"], memory_limit=30_000_000, threads=4)
    np.testing.assert_allclose(mixed.offsets, expected, atol=1e-3)


def test_snr_and_covariance_of_surfaces(backend):
    first, second = texture_pair((40, 52), (1.2, -2.1))
    cuts = [(8, 10), (3, 20), (16, 5), (9, 22)]
    surfaces = np.array([reference.ncc(first[y : y + 20, x : x + 24], second) for y, x in cuts], np.float32)
    surfaces[3, 0, 4] = 2
    snr = wf.offsets.snr(surfaces.reshape(2, 2, 21, 29), box=9, device=backend)
    covariance = wf.offsets.covariance(surfaces, (20, 24), device=backend)
    for i, surface in enumerate(surfaces.astype(float)):
        at = reference.argmax(surface)
        rows, columns, flipped = reference.classic_covariance(surface, at, 480)
        assert snr.flat[i] == pytest.approx(reference.snr(surface, at, 9), rel=1e-5)
        np.testing.assert_allclose(covariance[i], [[rows, -flipped], [-flipped, columns]], atol=1e-4 * rows)
    assert wf.offsets.snr(np.full((5, 5), np.nan), device=backend) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 128}, "at least 232x232, but it is 160x192"),
        ({"window": 0}, "window must be from 4 to 4096, not 0"),
        ({"search": (4, -1)}, "search must be"),
        ({"window": 16, "gross_offset": np.zeros((3, 3, 2))}, r"\(3, 3, 2\), but the grid needs \(1, 2, 2\)"),
        ({"gross_offset": (0.5, 0)}, "gross_offset: a whole number"),
        ({"deramp": "linear"}, "deramp must be magnitude, carrier, none, tops or auto"),
        ({"window": 16, "reference_mask": np.ones((5, 5))}, "is 160x192, but its mask is 5x5"),
        ({"prefilter_width": 8}, "odd"),
    ],
)
def test_bad_options(options, message, speckle):
    with pytest.raises(ValueError, match=message):
        wf.offsets.dense(*speckle, **options)
