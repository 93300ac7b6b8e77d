import numpy as np
import pytest
import reference
from reference import relative_error

import wavefold as wf

BOUNDARIES = ["mirror", "circular", "zero", "one"]
SHAPES = [
    ((16, 32, 64), (5, 7, 3)),
    ((9, 21, 35), (4, 6, 2)),
    ((13, 31, 37), (3, 4, 5)),
    ((1, 17, 23), (1, 5, 5)),
    ((11, 1, 19), (3, 1, 4)),
    ((7, 10, 1), (3, 3, 1)),
    ((1, 1, 1), (3, 2, 5)),
    ((4, 2, 8), (9, 7, 20)),
    ((5, 3, 6), (12, 9, 15)),
    ((45, 67), (8, 9)),
    ((64, 128), (7, 7)),
    ((101,), (10,)),
]


def random(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(("shape", "kernel_shape"), SHAPES)
def test_matches_the_reference(backend, boundary, shape, kernel_shape):
    image, kernel = random(shape), random(kernel_shape, 1)
    result = wf.convolve(image, kernel, boundary=boundary, device=backend)
    assert result.dtype == np.float32
    assert relative_error(result, reference.convolve(image, kernel, boundary)) < 1e-5


def test_is_convolution_and_not_correlation(device):
    result = wf.convolve([1, 2, 3, 4, 5], [1, 10, 100, 1000], boundary="circular", device=device)
    np.testing.assert_allclose(result, [5123, 1234, 2345, 3451, 4512], rtol=1e-5)


@pytest.mark.parametrize("axis", range(3))
def test_every_padded_length(backend, axis):
    """Walks up the lengths that plans pad to, which covers every fused kernel and then cuFFT."""
    kernel, paths, length = random((3, 3, 3), 1), [], 1
    while length < 5000:
        shape = [4, 6, 12]
        shape[axis] = length
        plan = wf.Convolver(shape, kernel[:1, :1, :1], boundary="zero", device=backend)
        assert length < 128 or plan.padded_shape[axis] <= 1.17 * length
        shape[axis] = length = plan.padded_shape[axis]
        plan, image = wf.Convolver(shape, kernel, boundary="circular", device=backend), random(shape)
        assert plan.padded_shape == tuple(shape)
        assert relative_error(plan(image), reference.convolve(image, kernel)) < 1e-5, shape
        paths.append(plan.path)
        length += 1
    if backend == "cuda":
        assert paths.count("fused") > 60
        assert paths[-1] == "cufft"


def test_random_shapes(device):
    rng = np.random.default_rng(5)
    for seed in range(60):
        axes = rng.integers(2, 4)
        image, kernel = random(rng.integers(1, 70, axes), seed), random(rng.integers(1, 12, axes), seed + 1)
        boundary = BOUNDARIES[seed % 4]
        result = wf.convolve(image, kernel, boundary=boundary, device=device, threads=seed % 3 + 1)
        assert relative_error(result, reference.convolve(image, kernel, boundary)) < 1e-5, (
            image.shape,
            kernel.shape,
        )


@pytest.mark.parametrize("shape", [(40, 300, 500), (2500, 2100)])
def test_images_larger_than_a_transfer_chunk(device, shape):
    image = np.random.default_rng(0).integers(0, 65536, shape, dtype=np.uint16)
    kernel = random((3,) * len(shape))
    result = wf.convolve(image, kernel, device=device, threads=3)
    assert relative_error(result, reference.convolve(image, kernel, "mirror")) < 1e-5


def test_a_plan_serves_a_series_and_works_in_place(device):
    kernel = random((3, 5, 4), 9)
    plan = wf.Convolver((10, 21, 30), kernel, device=device)
    for seed in range(3):
        image = random((10, 21, 30), seed)
        expected = reference.convolve(image, kernel, "mirror")
        assert plan(image, out=image) is image
        assert relative_error(image, expected) < 1e-5
