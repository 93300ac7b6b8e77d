import itertools

import numpy as np
import pytest
import reference
from reference import relative_error

import wavefold as wf

BOUNDARIES = ["free", "mirror", "circular"]
ACCELERATIONS = {"none": "none", "heavy_ball": "shb", "biggs_andrews": "biggs"}
SHAPES = [
    ((16, 24, 32), (7, 5, 5)),
    ((15, 21, 27), (6, 4, 8)),
    ((13, 17, 19), (5, 7, 3)),
    ((1, 23, 30), (1, 7, 7)),
    ((1, 12, 14), (3, 5, 5)),
    ((12, 1, 34), (5, 1, 5)),
    ((14, 18, 1), (5, 5, 1)),
    ((4, 9, 10), (11, 11, 13)),
    ((37, 48), (7, 6)),
]


def problem(shape, psf_shape, photons=2000):
    """An image and a lopsided PSF, so that a missing flip shows."""
    psf = reference.gaussian_psf(psf_shape, [0.3 + size / 6 for size in psf_shape])
    psf *= np.random.default_rng(1).uniform(0.7, 1.3, psf_shape)
    return reference.make_image(shape, psf, photons)[1], psf


def check(device, image, psf, options, expected_options, iterations=25):
    plan = wf.Deconvolver(image.shape, psf, iterations=iterations, device=device, **options)
    expected = reference.richardson_lucy(image, psf, iterations, grid=plan.padded_shape, **expected_options)
    assert relative_error(plan(image), expected) < 1e-3
    assert plan.iterations == iterations


@pytest.mark.parametrize("acceleration", ACCELERATIONS)
@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(("shape", "psf_shape"), SHAPES)
def test_edges_and_acceleration(backend, shape, psf_shape, boundary, acceleration):
    options = {"boundary": boundary, "acceleration": acceleration}
    check(
        backend,
        *problem(shape, psf_shape),
        options,
        {"boundary": boundary, "accel": ACCELERATIONS[acceleration]},
    )


@pytest.mark.parametrize(("shape", "psf_shape"), [((70, 60, 56), (57, 55, 51)), ((600, 580), (551, 541))])
def test_the_edges_of_a_large_psf_are_tabulated_in_pieces(device, shape, psf_shape):
    check(
        device, *problem(shape, psf_shape), {"acceleration": "none"}, {"boundary": "free", "accel": "none"}, 2
    )


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(("shape", "psf_shape"), SHAPES)
def test_background_start_and_floor(backend, shape, psf_shape, boundary):
    image, psf = problem(shape, psf_shape)
    options = {"boundary": boundary, "background": 100, "start": "image", "floor": 0.01}
    check(backend, image + 100, psf, options, {**options, "accel": "shb"})


@pytest.mark.parametrize("acceleration", ACCELERATIONS)
@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(("shape", "psf_shape"), SHAPES)
def test_total_variation(backend, shape, psf_shape, boundary, acceleration):
    image, psf = problem(shape, psf_shape)
    spacing = (2.5, 1.2, 1)[-len(shape) :]
    options = {
        "acceleration": acceleration,
        "total_variation": 0.002,
        "voxel_size": np.multiply(spacing, 0.1),
    }
    expected = {"accel": ACCELERATIONS[acceleration], "tv": 0.002, "spacing": spacing}
    check(backend, image, psf, {"boundary": boundary, **options}, {"boundary": boundary, **expected})


@pytest.mark.parametrize("boundary", ["free", "circular"])
def test_total_variation_in_a_deep_stack(device, boundary):
    """Only with so many planes does a GPU's thread walk through several."""
    image, psf = problem((6200, 2, 66), (7, 1, 3))
    options = {"boundary": boundary, "total_variation": 0.002}
    check(device, image, psf, options, {"boundary": boundary, "accel": "shb", "tv": 0.002}, 10)


@pytest.mark.parametrize("iterations", [5, 25])
@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(("shape", "psf_shape"), SHAPES)
@pytest.mark.filterwarnings("ignore:.*amplifies noise")
def test_wiener_butterworth(backend, shape, psf_shape, boundary, iterations):
    image, psf = problem(shape, psf_shape)
    is_volume = len(shape) == 3 and min(psf_shape) > 1  # the reference's projector is for these alone
    back = reference.wiener_butterworth(psf) if is_volume else wf.psf.wiener_butterworth(psf)
    options = {"boundary": boundary, "back_projector": "wiener_butterworth"}
    check(backend, image, psf, options, {"boundary": boundary, "back": back, "start": "image"}, iterations)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(("shape", "psf_shape"), SHAPES)
def test_tolerance(backend, shape, psf_shape, boundary):
    image, psf = problem(shape, psf_shape)
    plan = wf.Deconvolver(shape, psf, boundary=boundary, acceleration="none", tolerance=0.02, device=backend)
    result, divergences = plan(image), []
    for expected in reference.rl_iterates(
        image, psf, boundary, grid=plan.padded_shape, divergences=divergences
    ):
        if len(divergences) > 1 and abs(divergences[-1] - divergences[-2]) < 0.02 * divergences[-1]:
            assert plan.iterations == len(divergences)
            assert plan.divergence == pytest.approx(divergences[-1], rel=1e-3)
            assert relative_error(result, expected) < 1e-3
            return


@pytest.mark.parametrize("model", [wf.psf.gibson_lanni, wf.psf.born_wolf, wf.psf.gaussian])
def test_model_psfs(device, model):
    psf = model((15, 13, 13), voxel_size=(0.2, 0.08, 0.08), wavelength=0.52, na=1.2, immersion_index=1.33)
    check(device, reference.make_image((20, 31, 38), psf)[1], psf, {}, {"accel": "shb"})


@pytest.mark.parametrize("shape", [(3, 17 * 19, 2 * 37), (131, 6, 11 * 13), (2, 3, 1009), (1, 1, 1)])
def test_circular_lengths_with_large_primes(backend, shape):
    image = np.random.default_rng(0).uniform(50, 500, shape)
    psf = problem((3, 3, 3), (3, 5, 5))[1]
    check(backend, image, psf, {"boundary": "circular"}, {"boundary": "circular", "accel": "shb"})


def test_defaults(device):
    image, psf = problem((16, 24, 32), (7, 5, 5))
    count = wf.choose_iterations(image, psf, device=device)
    explicit = {"iterations": count, "boundary": "free", "acceleration": "heavy_ball", "start": "flat"}
    assert np.array_equal(
        wf.deconvolve(image, psf, device=device), wf.deconvolve(image, psf, device=device, **explicit)
    )
    options = {"back_projector": "wiener_butterworth", "device": device}
    explicit = {"iterations": 5, "acceleration": "none", "start": "image"}
    assert np.array_equal(
        wf.deconvolve(image, psf, **options), wf.deconvolve(image, psf, **options, **explicit)
    )


def test_free_edges_come_nearest_to_the_truth(device):
    psf = reference.gaussian_psf((25, 13, 13), (3.5, 1.5, 1.5))
    truth, image = reference.make_image((48, 64, 64), psf, 20000)
    errors = [
        relative_error(wf.deconvolve(image, psf, boundary=edge, device=device), truth) for edge in BOUNDARIES
    ]
    assert errors == sorted(errors)
    assert errors[0] < 0.5 * relative_error(image, truth)


def test_a_faint_image_gives_the_scaled_result(device):
    image, psf = problem((10, 20, 20), (5, 5, 5))
    faint = wf.deconvolve(image * 1e-12, psf, device=device)
    assert relative_error(faint * 1e12, wf.deconvolve(image, psf, device=device)) < 1e-3


def test_dark_and_negative_voxels(device):
    image, psf = problem((10, 20, 20), (5, 5, 5))
    check(device, image - np.median(image), psf, {"acceleration": "none", "defects": "none"}, {})
    assert wf.deconvolve(np.zeros_like(image), psf, device=device).max() < 1e-20


@pytest.mark.parametrize("acceleration", ACCELERATIONS)
@pytest.mark.parametrize("width", [90, 100])
def test_a_plan_repeats_to_the_bit_whatever_the_threads(device, acceleration, width):
    image, psf = problem((21, 70, width), (5, 5, 5))
    options = {"acceleration": acceleration, "iterations": 6, "device": device}
    expected = wf.deconvolve(image, psf, threads=1, **options)
    for threads in (2, 5):
        plan = wf.Deconvolver(image.shape, psf, threads=threads, **options)
        plan(image[::-1] * 7e6)
        assert np.array_equal(plan(image), expected)


def test_the_gpu_takes_its_fused_path_and_the_same_grid(gpu):
    psf = np.ones((5, 5, 5))
    for shape, boundary in itertools.product([(37, 101, 133), (3, 2048, 2048)], ["free", "mirror"]):
        on_gpu, on_cpu = (wf.Deconvolver(shape, psf, boundary=boundary, device=name) for name in (gpu, "cpu"))
        assert (on_gpu.path, on_gpu.padded_shape) == ("fused", on_cpu.padded_shape)
    assert wf.Deconvolver((37, 101, 133), psf, boundary="circular", device=gpu).path == "cufft"
