"""Sweeps over lengths, for every fused step and for the transforms of exact sizes."""

import functools

import compare_reference
import holography_reference
import light_sheet_reference
import numpy as np
import pytest
import reconstruction_reference
import reference
from reference import relative_error
from scipy import signal

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PSF = np.random.default_rng(1).uniform(0.2, 1, (3, 3, 3))
# Every length up to 140, and beyond it primes, prime powers, and lengths with one large factor.
EXACT_LENGTHS = [*range(2, 141), 169, 243, 251, 289, 343, 361, 509, 625, 1001, 1021, 1024, 1080, 2018, 4099]


@functools.cache
def padded_lengths(axis):
    """Those that plans pad to, which covers every fused kernel and then cuFFT."""
    lengths = [7]
    while lengths[-1] < 4700:
        plan = wf.Convolver(shape_with(axis, lengths[-1] + 1), [[[1]]], boundary="zero", device="cpu")
        lengths.append(plan.padded_shape[axis])
    return lengths[1:]


def shape_with(axis, length, others=(4, 4, 8)):
    return (*others[:axis], length, *others[axis + 1 :])


def counts(shape):
    return np.random.default_rng(0).uniform(50, 500, shape).astype(np.float32)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"boundary": "circular", "acceleration": "none"}, {"boundary": "circular", "accel": "none"}),
        ({}, {"boundary": "free", "accel": "shb"}),
        ({"boundary": "mirror", "acceleration": "biggs_andrews"}, {"boundary": "mirror", "accel": "biggs"}),
        ({"total_variation": 0.002}, {"boundary": "free", "accel": "shb", "tv": 0.002}),
        ({"tolerance": 1e-9}, {"boundary": "free", "accel": "shb"}),
    ],
    ids=["plain", "default", "biggs_andrews", "total_variation", "tolerance"],
)
def test_deconvolution(device, axis, options, expected):
    grids = set()
    for length in padded_lengths(axis):
        image = counts(shape_with(axis, length if options.get("boundary") == "circular" else length - 2))
        plan = wf.Deconvolver(image.shape, PSF, iterations=3, defects="none", device=device, **options)
        truth = reference.richardson_lucy(image, PSF, 3, grid=plan.padded_shape, **expected)
        assert relative_error(plan(image), truth) < 1e-5, image.shape
        grids.add(plan.padded_shape)
    assert len(grids) > 60


@pytest.mark.parametrize("kibibytes", [64, 99])
@pytest.mark.parametrize("axis", range(3))
def test_little_shared_memory_keeps_the_fused_passes(gpu, monkeypatch, axis, kibibytes):
    monkeypatch.setenv("WAVEFOLD_SHARED_KIB", str(kibibytes))
    for length in (length for length in padded_lengths(axis) if length > 500):
        image = counts(shape_with(axis, length - 2))
        plan = wf.Deconvolver(image.shape, PSF, iterations=3, defects="none", device=gpu)
        assert plan.path == "fused" or length > 2304
        truth = reference.richardson_lucy(image, PSF, 3, grid=plan.padded_shape, boundary="free", accel="shb")
        assert relative_error(plan(image), truth) < 1e-5, image.shape


@pytest.mark.parametrize("axis", range(3))
def test_float16(gpu, may_lack_long_passes, axis):
    """The other axes make the grid just large enough, and end within a tile."""
    noise = counts(1 << 24)
    for length in (length for length in padded_lengths(axis) if 16 <= length <= 4320):
        side = int(np.sqrt(2**23 / length)) | 1
        shape = shape_with(axis, length - 2, (side,) * 3)
        image = noise[: np.prod(shape)].reshape(shape)
        ours, exact = (
            wf.Deconvolver(shape, PSF, iterations=2, defects="none", precision=precision, device=gpu)
            for precision in ("auto", "float32")
        )
        if may_lack_long_passes and length > 2304 and ours.path != "fused":
            continue
        assert 0 < abs(ours(image) - exact(image)).max() < 2, shape


def held_out_errors(image, count):
    """Each plain iteration's mean squared error of the hidden and the fitted voxels, over the variance."""
    bits = np.arange(image.size, dtype=np.uint64).reshape(image.shape)
    for shift, factor in ((16, 0x9E3779B97F4A7C15), (29, 0xBF58476D1CE4E5B9)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    fitted, psf = (bits >> np.uint64(32)) % 5 != 0, PSF / PSF.sum()
    cover = signal.correlate(fitted.astype(float), psf)
    estimate, errors = np.full(cover.shape, image.mean(dtype=float)), []
    for _ in range(count):
        model = signal.convolve(estimate, psf, "valid")
        errors.append([((model - image)[part] ** 2).mean() for part in (~fitted, fitted)])
        back = signal.correlate(fitted * image / model, psf)
        estimate *= np.where(cover > 0.01, back / np.maximum(cover, 0.01), 0)
    return np.transpose(errors) / image.var(dtype=float)


def test_held_out_loss(device):
    """The step runs in the kernels along x. A volume that is long on another axis is only sampled."""
    for length in padded_lengths(2)[2:]:
        image = counts((4, 6, length - 2))
        report = wf.workflows.deconvolve(image, psf=PSF, acceleration="none", defects="none", device=device)
        losses = np.array(report["held_out_loss"][0][:4])
        hidden, fitted = held_out_errors(image, 4)
        leak = (losses[-1] - hidden[-1]) / (hidden[-1] - fitted[-1])
        assert losses == pytest.approx(hidden + leak * (hidden - fitted), rel=1e-5), image.shape


@pytest.mark.parametrize("axis", range(3))
def test_several_views(device, axis):
    for length in padded_lengths(axis):
        views = list(counts((2, *shape_with(axis, length - 4))))
        psfs, weights = [PSF, PSF.T], [np.full(views[0].shape, share) for share in (0.4, 0.6)]
        result = wf.deconvolve_multiview(views, psfs, weights=weights, iterations=1, gains=1, device=device)
        truth = light_sheet_reference.multiview(views, psfs, weights, 1)
        assert relative_error(result, truth) < 1e-5, views[0].shape


@pytest.mark.parametrize("axis", range(3))
def test_matching(device, axis):
    template = np.random.default_rng(2).normal(size=(6, 6, 6))
    mask, rotations = compare_reference.sphere(template.shape, 2, 1), [np.eye(3), np.diag([1.0, -1, -1])]
    for length in padded_lengths(axis)[4:]:
        tomogram = counts(shape_with(axis, length - 5, (7, 7, 7)))
        found = wf.compare.match_template(
            tomogram, template, mask=mask, rotations=rotations, contrast="same", device=device
        )
        score, _, _ = compare_reference.match_template(tomogram, template, mask, rotations)
        assert abs(found.score - score).max() < 2e-5, tomogram.shape


@pytest.mark.parametrize("axis", range(2))
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.complex64, 1e-6), (np.complex128, 1e-14)])
def test_complex_transforms(backend, axis, dtype, tolerance):
    for length in EXACT_LENGTHS:
        field = (
            np.random.default_rng(length).normal(size=(*shape_with(axis, length, (5, 5)), 2)) @ [1, 1j]
        ).astype(dtype)
        for ours, theirs in ((wf.holography.fft, np.fft.fft2), (wf.holography.ifft, np.fft.ifft2)):
            truth = theirs(field.astype(complex))
            assert np.linalg.norm(ours(field, device=backend) - truth) < tolerance * np.linalg.norm(truth), (
                length
            )


@pytest.mark.parametrize("axis", range(3))
def test_real_transforms(backend, axis):
    for length in EXACT_LENGTHS:
        first, noise = np.random.default_rng(length).normal(size=(2, *shape_with(axis, length, (5, 6, 7))))
        maps = first.astype(np.float32), (first + noise).astype(np.float32)
        assert wf.compare.ccc_tomo(*maps, device=backend) == pytest.approx(
            compare_reference.ccc_tomo(*maps), rel=1e-6
        ), length


# Every radix in every stage, one and several tiles to a block, and lengths that are left to cuFFT.
HOOKED_LENGTHS = [
    *range(3, 18),
    22,
    26,
    49,
    81,
    121,
    143,
    196,
    225,
    256,
    343,
    1001,
    1080,
    1331,
    2048,
    2197,
    4096,
]
OPTICS = {"pitch": 2.0, "wavelength": 0.5}


def noise_field(shape):
    return (np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j]).astype(np.complex64)


@pytest.fixture(params=["", "64"], ids=["whole", "64KiB"])
def any_card(request, device, monkeypatch):
    if request.param and device == "cpu":
        pytest.skip("only a GPU has shared memory")
    monkeypatch.setenv("WAVEFOLD_SHARED_KIB", request.param)
    return device


@pytest.mark.parametrize("axis", range(2))
@pytest.mark.parametrize("padding", ["none", "edge"])
def test_propagation_and_focus(any_card, axis, padding):
    for length in HOOKED_LENGTHS:
        field, roi = noise_field(shape_with(axis, length, (12, 12))), np.s_[1:, 1:]
        options = {**OPTICS, "padding": padding, "band_limit": False, "device": any_card}
        at = holography_reference.propagator(field.astype(complex), (2, 2), 0.5, padding)
        truth = np.array([at(-depth) for depth in (10, 20, 30)])
        result = wf.holography.propagate(field, [-10, -20, -30], **options)
        assert np.linalg.norm(result - truth) < 2e-6 * np.linalg.norm(truth), length
        for metric in ("tog", "gradient"):
            focus = wf.holography.autofocus(field, (10, 30), metric=metric, samples=3, roi=roi, **options)
            scores = [holography_reference.focus_metric(plane[roi], metric) for plane in truth]
            assert focus.scores == pytest.approx(scores, rel=2e-5), length


@pytest.mark.parametrize("axis", range(2))
def test_sharpness_with_a_threshold(any_card, axis):
    for length in HOOKED_LENGTHS:
        field = noise_field(shape_with(axis, length, (12, 12)))
        focus = wf.holography.depth_by_sharpness(
            field, (10, 30), **OPTICS, steps=2, threshold=1e-4, device=any_card
        )
        _, scores = holography_reference.depth_sf(field.astype(complex), (2, 2), 0.5, 10, 30, 2, 1e-4)
        assert focus.scores == pytest.approx(scores, rel=2e-5), length


@pytest.mark.parametrize("axis", range(2))
def test_demodulation(any_card, axis):
    """The margin of 4 / radius brings each frame to a length that plans pad to."""
    for length in (length for length in padded_lengths(1) if 80 <= length <= 4320):
        padded = shape_with(axis, length, (96, 96))
        frame = counts(np.subtract(padded, 40))
        truth = reconstruction_reference.demodulate(frame.astype(float), (0.2, 0.3), 0.1, padded)
        result = wf.holography.demodulate(frame, (0.2, 0.3), radius=0.1, device=any_card)
        assert np.linalg.norm(result - truth) < 2e-6 * np.linalg.norm(truth), length


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("counting", ["full", "eman"])
def test_shell_correlation(any_card, axis, counting):
    """EMAN's shells follow the last axis, so a long one would leave each a single coefficient."""
    for length in (length for length in HOOKED_LENGTHS if length < 300 or (axis, counting) != (2, "eman")):
        first, noise = np.random.default_rng(length).normal(size=(2, *shape_with(axis, length, (9, 10, 15))))
        maps = (first + 50).astype(np.float32), (first + noise - 3).astype(np.float32)
        curve = wf.compare.fsc(*maps, counting=counting, device=any_card)
        assert curve.correlation == pytest.approx(compare_reference.fsc(*maps, counting)[1], abs=2e-6), length


@pytest.mark.parametrize(("shape", "width"), [((96, 80, 72), 1), ((200, 200, 200), 0.1), ((520, 40, 44), 1)])
def test_shells_in_the_last_pass(any_card, shape, width):
    """Blocks take several tiles each. The narrow shells outgrow a small card, and get a loop of their own."""
    first, noise = np.random.default_rng(0).normal(size=(2, *shape))
    maps = first.astype(np.float32), (first + noise).astype(np.float32)
    curve = wf.compare.fsc(*maps, width=width, device=any_card)
    spectra = [np.fft.fftn(one.astype(float)).ravel() for one in maps]
    radius = np.sqrt(
        sum(np.meshgrid(*(np.fft.fftfreq(side) ** 2 for side in shape), indexing="ij", sparse=True))
    )
    shells, count = (radius.ravel() * min(shape) / width + 0.5 + 1e-9).astype(int), len(curve.correlation)
    ab, aa, bb = (
        np.bincount(shells, (spectra[i] * spectra[j].conj()).real)[:count]
        for i, j in ((0, 1), (0, 0), (1, 1))
    )
    np.testing.assert_array_equal(curve.count, np.bincount(shells)[:count])
    assert curve.correlation == pytest.approx(ab / np.sqrt(aa * bb).clip(1e-30), abs=1e-5)


def test_outliers_where_the_level_is_taken(device):
    """Two of the three voxels whose median stands for the level are a million deviations high."""
    first, noise = np.random.default_rng(0).normal(size=(2, 32, 32, 32))
    maps = first.astype(np.float32), (first + noise).astype(np.float32)
    maps[0].flat[int(0.2763932 * first.size) * np.array([1, 2])] = 1e6
    curve = wf.compare.fsc(*maps, device=device)
    assert curve.correlation == pytest.approx(compare_reference.fsc(*maps, "full")[1], abs=1e-4)
