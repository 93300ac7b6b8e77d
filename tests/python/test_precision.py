"""Spectra in float16: where a GPU takes them, and how near they stay to float32."""

import functools

import numpy as np
import pytest
from reference import relative_error

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SHAPE = (64, 384, 384)  # just large enough
PSF = wf.psf.gibson_lanni(
    (31,) * 3, voxel_size=(0.2, 0.08, 0.08), wavelength=0.52, na=1.2, immersion_index=1.33
)


def skip_if_too_long(gpu, shape, may_lack_long_passes):
    """Every GPU has fused passes up to a length of 2304, and only those store float16."""
    if not may_lack_long_passes or max(shape) <= 2304:
        return
    if wf.Deconvolver(shape, np.ones((1,) * len(shape)), device=gpu).path != "fused":
        pytest.skip("the GPU has too little shared memory for fused passes of this length")


@functools.cache
def specimen(kind):
    truth = np.random.default_rng(0).random(SHAPE, np.float32) < {"beads": 2e-5, "dense": 3e-3}.get(kind, 0)
    truth = truth.astype(np.float32)
    if kind == "lines":
        truth[20, 100] = truth[30, :, 50] = 1
        truth[10:40, 200:300, 200:330] = 0.02
    blurred = wf.convolve(truth, PSF).clip(0)
    return blurred / blurred.max()


@functools.lru_cache(2)
def counts(kind, peak, ground):
    return np.random.default_rng(1).poisson(specimen(kind) * peak + ground).astype(np.float32)


def both_ways(image, device, **options):
    """Gives the precision that the default takes, and its distance from float32."""
    plans = [
        wf.Deconvolver(image.shape, PSF, precision=precision, device=device, **options)
        for precision in ("auto", "float32")
    ]
    error = relative_error(*(plan(image) for plan in plans))
    assert plans[1].precision == "float32"
    return plans[0].precision, error


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"acceleration": "none"},
        {"background": 100},
        {"total_variation": 0.0005},
        {"boundary": "mirror"},
        {"boundary": "circular"},
        {"start": "image"},
        {"mask": np.broadcast_to(np.arange(SHAPE[2]) > 150, SHAPE)},
    ],
    ids=lambda options: "-".join(options),
)
@pytest.mark.parametrize("kind", ["beads", "lines"])
def test_float16_holds_at_the_widest_range_that_takes_it(gpu, kind, options):
    precision, error = both_ways(counts(kind, 12000, 100), gpu, iterations=25, **options)
    assert precision == "float16"
    assert 0 < error < 1e-3


@pytest.mark.parametrize(("kind", "peak", "ground"), [("dense", 3000, 100), ("beads", 300, 5000)])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_float16_holds_in_any_unit(gpu, kind, peak, ground, scale):
    precision, error = both_ways(counts(kind, peak, ground) * scale, gpu, iterations=25)
    assert precision == "float16"
    assert 0 < error < 1e-3


@pytest.mark.parametrize(
    ("peak", "ground", "options"),
    [
        (50000, 2, {}),
        (50000, 100, {}),
        (500, 0, {}),
        (12000, 100, {"iterations": 200}),
        (12000, 100, {"acceleration": "biggs_andrews"}),
        (12000, 100, {"back_projector": "wiener_butterworth", "iterations": 5}),
        (12000, 100, {"total_variation": 0.002}),
        (12000, 100, {"tolerance": 0.02}),
    ],
)
def test_what_float16_would_spoil_stays_in_float32(gpu, peak, ground, options):
    assert both_ways(counts("beads", peak, ground), gpu, **{"iterations": 25, **options}) == ("float32", 0)


def test_one_plan_decides_for_each_image(gpu):
    plan = wf.Deconvolver(SHAPE, PSF, iterations=5, device=gpu)
    dark = plan(counts("beads", 50000, 2))
    plan(counts("beads", 12000, 100))
    assert plan.precision == "float16"
    np.testing.assert_array_equal(plan(counts("beads", 50000, 2)), dark)
    assert plan.precision == "float32"


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((16, 2048, 2048), {}),
        ((1, 4096, 4096), {"boundary": "circular"}),
        ((16, 2048, 2048), {"mask": np.broadcast_to(np.arange(2048) % 256 > 40, (16, 2048, 2048))}),
    ],
)
def test_float16_holds_for_faint_noise_in_wide_planes(gpu, may_lack_long_passes, shape, options):
    """The bins of the residual are then at their smallest."""
    skip_if_too_long(gpu, shape, may_lack_long_passes)
    image = np.random.default_rng(0).normal(400, 20, shape).astype(np.float32)
    psf = PSF[15:16] if shape[0] == 1 else PSF
    plan = wf.Deconvolver(shape, psf, iterations=25, device=gpu, **options)
    exact = wf.deconvolve(image, psf, iterations=25, precision="float32", device=gpu, **options)
    assert 0 < relative_error(plan(image), exact) < 1e-3


def test_float16_holds_for_wide_views(gpu):
    views = list(np.random.default_rng(0).normal(400, 20, (2, 16, 2048, 2048)).astype(np.float32))
    run = functools.partial(wf.deconvolve_multiview, views, [PSF, PSF], device=gpu)
    assert 0 < relative_error(run(), run(precision="float32")) < 1e-3
    for more in ({"iterations": 25}, {"osem": 2}):
        np.testing.assert_array_equal(run(**more), run(**more, precision="float32"))


def test_views_of_still_wider_planes_stay_in_float32(gpu):
    views = list(np.random.default_rng(0).normal(400, 20, (2, 4096, 4096)).astype(np.float32))
    run = functools.partial(wf.deconvolve_multiview, views, [PSF[15], PSF[15]], iterations=2, device=gpu)
    np.testing.assert_array_equal(run(), run(precision="float32"))


def test_a_stack_much_thinner_than_its_psf_stays_in_float32(gpu):
    image = np.random.default_rng(0).normal(400, 20, (2, 1024, 1024)).astype(np.float32)
    assert both_ways(image, gpu, iterations=25) == ("float32", 0)
    plan = wf.Deconvolver(image.shape, np.array([PSF, PSF]), psf_planes=(0, 1), iterations=2, device=gpu)
    plan(image)
    assert plan.precision == "float32"


def test_float16_holds_for_a_psf_that_varies(gpu):
    image, options = counts("beads", 12000, 100), {"psf_planes": (10, 50), "iterations": 25, "device": gpu}
    run = functools.partial(wf.deconvolve, image, np.array([PSF, PSF[::-1]]), **options)
    assert 0 < relative_error(run(), run(precision="float32")) < 1e-3


@pytest.mark.parametrize("limit", [None, 130e6])
def test_a_model_that_collapses_sends_the_run_back_to_float32(gpu, limit):
    """Beside a bright plane, the momentum empties a slab that is thicker than the PSF."""
    image, psf, calls = np.ones((66, 350, 350), np.float32), np.ones((9, 9, 1)), []
    image[0] = 249
    options = {"iterations": 25, "defects": "none", "prepare_psf": False, "device": gpu}
    plan = wf.Deconvolver(image.shape, psf, gpu_memory_limit=limit, **options)
    result = plan(image, progress=lambda done, _: calls.append(done))
    assert plan.precision == "float32"
    assert calls == list(range(1, 26))
    np.testing.assert_array_equal(result, wf.deconvolve(image, psf, precision="float32", **options))
    plan(image + 5000)
    assert plan.precision == "float16"


def test_a_large_plane(gpu):
    image, psf = counts("dense", 3000, 100).reshape(3072, 3072), PSF[15]
    plan = wf.Deconvolver(image.shape, psf, iterations=25, device=gpu)
    exact = wf.deconvolve(image, psf, iterations=25, precision="float32", device=gpu)
    assert 0 < relative_error(plan(image), exact) < 1e-3


@pytest.mark.parametrize(
    ("ground", "scale", "is_exact"), [(100, 1e-4, False), (100, 1e4, False), (2, 1, True)]
)
def test_several_views(gpu, ground, scale, is_exact):
    views = [counts("beads", 12000, ground) * scale] * 2
    results = (
        wf.deconvolve_multiview(views, [PSF, PSF], precision=precision, device=gpu)
        for precision in ("auto", "float32")
    )
    error = relative_error(*results)
    assert error < 1e-3
    assert (error == 0) == is_exact


@pytest.mark.parametrize("has_quiet_part", [False, True])
def test_matching_gives_the_same_picks(gpu, has_quiet_part):
    rng = np.random.default_rng(2)
    tomogram, template = rng.standard_normal((100, 300, 300), np.float32), np.zeros((24,) * 3, np.float32)
    template[7:17, 7:17, 7:17] = rng.normal(size=(10,) * 3)
    tomogram[40:46, 40:46, 40:46] += 100
    for start in (80, 140, 200):
        tomogram[30:54, start : start + 24, 100:124] += template
    if has_quiet_part:
        tomogram[:, :, 250:] *= 0.01
    options = {"contrast": "same", "whiten": False, "device": gpu}
    ours, exact = (
        wf.compare.match_template(
            tomogram, template, rotations=[np.eye(3), np.diag([1.0, -1, -1])], precision=precision, **options
        )
        for precision in ("auto", "float32")
    )
    error = abs(ours.score - exact.score).max() / exact.sigma
    assert error < 0.05
    assert (error == 0) == has_quiet_part == (ours.precision == "float32")
    assert exact.precision == "float32"
    assert len(exact.peaks()) >= 3
    assert [pick.position_xyz for pick in ours.peaks()] == [pick.position_xyz for pick in exact.peaks()]


@pytest.mark.parametrize("shape", [(100, 300, 300), (4200, 2100)])
@pytest.mark.parametrize("contrast", ["auto", "inverted"])
def test_a_long_search_keeps_its_sigma(gpu, may_lack_long_passes, shape, contrast):
    """Stripes fall on the bands of rows that are sampled."""
    skip_if_too_long(gpu, shape, may_lack_long_passes)
    rng = np.random.default_rng(3)
    tomogram, template = rng.standard_normal(shape, np.float32), rng.normal(size=(12,) * len(shape))
    tomogram += np.float32(2) * (np.arange(shape[-2]) % 64 < 8)[:, None]
    options = {"step": 0.35 if len(shape) == 2 else 20, "contrast": contrast, "whiten": False, "device": gpu}
    ours, exact = (
        wf.compare.match_template(tomogram, template, precision=precision, **options)
        for precision in ("auto", "float32")
    )
    assert ours.precision == "float16"
    assert len(ours.rotations) > 1000
    assert ours.sigma == pytest.approx(exact.sigma, rel=1e-3)
    assert abs(ours.score - exact.score).max() < 0.05 * exact.sigma
    assert (ours.index == exact.index).mean() > (0.95 if len(shape) == 2 else 0.998)  # 0.35 degrees often tie


def test_a_small_region_takes_all_its_scores_for_sigma(gpu):
    rng = np.random.default_rng(3)
    tomogram, searched = rng.standard_normal((100, 300, 300), np.float32), np.zeros((100, 300, 300), bool)
    searched[50, 96:104, 100:200] = True
    options = {"step": 50, "tomogram_mask": searched, "contrast": "same", "whiten": False, "device": gpu}
    template = rng.normal(size=(12,) * 3)
    ours, exact = (
        wf.compare.match_template(tomogram, template, precision=precision, **options)
        for precision in ("auto", "float32")
    )
    assert ours.precision == "float16"
    assert ours.sigma == pytest.approx(exact.sigma, rel=3e-4)


def test_the_report_says_what_was_used(device):
    image = counts("dense", 3000, 100)
    for part, on_gpu in ((image, "float16"), (image[:8, :64, :64], "float32")):
        report = wf.workflows.deconvolve(part, psf=PSF, iterations=1, device=device)
        assert report["precision"] == (on_gpu if device == "cuda" else "float32")
