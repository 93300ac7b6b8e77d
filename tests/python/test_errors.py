"""Bad input, warnings, progress and cancellation in the Python module."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wavefold as wf

IMAGE = np.random.default_rng(0).uniform(10, 100, (8, 60, 70))
PSF = wf.psf.gaussian((5, 5, 5), sigma=(1, 1, 1))


def with_value(array, index, value):
    changed = array.copy()
    changed[index] = value
    return changed


@pytest.mark.parametrize(
    ("image", "psf", "message"),
    [
        (IMAGE, np.ones((0, 3, 3)), "the PSF is empty"),
        (IMAGE, with_value(PSF, (1, 2, 3), np.nan), r"the PSF has 1 non-finite value .* at \(1, 2, 3\)"),
        (IMAGE, np.zeros((3, 3, 3)), "the PSF sums to 0"),
        (IMAGE, np.array([[[1, -2, 1]]]), "the PSF sums to 0"),
        (IMAGE, -PSF, "the PSF sums to -1"),
        (IMAGE, PSF[2], "the PSF has 2 axes .* but the image has 3"),
        (
            with_value(IMAGE, (7, 59, 69), np.inf),
            PSF,
            r"the image has 1 non-finite value .* at \(7, 59, 69\)",
        ),
        (with_value(IMAGE, (2, 5), np.nan), PSF, r"70 non-finite values .* at \(2, 5, 0\)"),
        (with_value(IMAGE, (0, 0, 1), -1e300), PSF, "beyond float32"),
        (IMAGE[None], PSF[None], "the image has 4 axes"),
        (IMAGE[:0], PSF, "the image is empty"),
    ],
)
def test_bad_arrays(device, image, psf, message):
    with pytest.raises(ValueError, match=message):
        wf.deconvolve(image, psf, device=device)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"iterations": 0}, "iterations must be at least 1"),
        ({"boundary": "zero"}, 'boundary must be free, mirror or circular, not "zero"'),
        ({"acceleration": "fast"}, "acceleration must be"),
        ({"background": -1}, "background must be"),
        ({"tolerance": np.nan}, "tolerance must be"),
        ({"voxel_size": (1, 1)}, "voxel size has 2 values"),
        ({"back_projector": "wiener_butterworth", "wiener_alpha": 0}, "alpha must be positive"),
        ({"device": "gpu"}, "device must be"),
        ({"threads": -1}, "threads must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        wf.deconvolve(IMAGE, PSF, **options)


def test_convolution_refuses_non_finite_voxels(device):
    with pytest.raises(ValueError, match="non-finite"):
        wf.convolve(with_value(IMAGE, (1, 1, 1), np.nan), PSF, device=device)


@pytest.mark.parametrize("function", [wf.convolve, wf.deconvolve])
@pytest.mark.parametrize("side", [4000, 100000])
def test_a_job_too_large_is_refused_and_the_next_one_works(device, function, side):
    with pytest.raises(MemoryError, match=r"needs .*B of memory on .* but only .* is free"):
        function(np.broadcast_to(np.uint8(1), (side,) * 3), PSF, device=device)
    assert function(np.ones((5, 5, 5)), PSF, device=device) == pytest.approx(1, abs=0.1)


def test_a_missing_gpu_is_an_error_with_its_reason():
    with pytest.raises(wf.DeviceError, match=r"cannot use cuda:99: ."):
        wf.convolve(IMAGE, PSF, device="cuda:99")


def test_an_off_centre_psf_warns():
    with pytest.warns(UserWarning, match=r"peak is \(0, 2, 0\) voxels from its centre"):
        wf.deconvolve(IMAGE, np.roll(PSF, 2, 1), iterations=1)


def test_progress_counts_and_can_cancel(device):
    plan, calls = wf.Deconvolver(IMAGE.shape, PSF, iterations=3, device=device), []
    expected = plan(IMAGE, progress=lambda *call: calls.append(call))
    assert calls == [(1, 3), (2, 3), (3, 3)]
    with pytest.raises(ZeroDivisionError):
        plan(IMAGE, progress=lambda done, _: 1 / (done - 2))
    assert np.array_equal(plan(IMAGE), expected)


def test_a_signal_ends_an_endless_job(device):
    plan = wf.Deconvolver(IMAGE.shape, PSF, iterations=10**9, device=device)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        plan(IMAGE)
    signal.signal(signal.SIGALRM, previous)


def test_threads_share_plans_and_the_pool(device):
    plan = wf.Deconvolver(IMAGE.shape, PSF, iterations=4, device=device, threads=3)
    expected = plan(IMAGE)
    jobs = [plan, lambda image: wf.deconvolve(image, PSF, iterations=4, device=device, threads=2)] * 6
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(result, expected) for result in pool.map(lambda job: job(IMAGE), jobs))
