"""The arrays that the Python module takes and returns."""

import numpy as np
import pytest
import reference
from reference import relative_error

import wavefold as wf

IMAGE = np.random.default_rng(0).integers(0, 120, (6, 11, 14))
KERNEL = np.random.default_rng(1).random((3, 2, 5))
EXPECTED = reference.convolve(IMAGE, KERNEL, "mirror")


@pytest.mark.parametrize(
    "dtype", ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "g", ">u2", ">f4", "?"]
)
def test_every_real_dtype(device, dtype):
    image = (IMAGE - (60 if np.dtype(dtype).kind in "if" else 0)).astype(dtype)
    assert (
        relative_error(wf.convolve(image, KERNEL, device=device), reference.convolve(image, KERNEL, "mirror"))
        < 1e-5
    )


def test_any_strides_and_inputs_stay_unchanged(device):
    unaligned = np.zeros(IMAGE.shape, [("pad", "u1"), ("value", "f4")])["value"]
    unaligned[...] = IMAGE
    views = [IMAGE[::-1, :, ::-2], IMAGE.T, np.broadcast_to(IMAGE[0], IMAGE.shape), unaligned]
    for view in views:
        before = view.copy()
        view.flags.writeable = False
        result = wf.convolve(view, KERNEL[::-1], device=device)
        assert relative_error(result, reference.convolve(view, KERNEL[::-1], "mirror")) < 1e-5
        assert np.array_equal(view, before)
        assert type(result) is np.ndarray
        assert result.flags.writeable


@pytest.mark.parametrize("image", [IMAGE.astype(complex), IMAGE.astype(str), None])
def test_other_dtypes_are_refused(image):
    with pytest.raises(TypeError, match="real array"):
        wf.Convolver(IMAGE.shape, KERNEL, device="cpu")(image)


def test_out_must_fit():
    plan = wf.Convolver(IMAGE.shape, KERNEL, device="cpu")
    for out in (np.empty(IMAGE.shape), np.empty(IMAGE.shape[::-1], np.float32).T):
        with pytest.raises(TypeError, match="C-contiguous float32"):
            plan(IMAGE, out=out)
    with pytest.raises(ValueError, match="output has shape 2x3"):
        plan(IMAGE, out=np.empty((2, 3), np.float32))
    with pytest.raises(ValueError, match="plan is for 6x11x14"):
        plan(IMAGE[1:])


@pytest.mark.parametrize("dtype", ["int16", "float16", "bfloat16", "float64"])
@pytest.mark.parametrize("compute", ["auto", "cpu"])
def test_torch(device, compute, dtype):
    torch = pytest.importorskip("torch")
    image = torch.tensor(IMAGE.T, dtype=getattr(torch, dtype), device=device).permute(2, 1, 0)
    kernel = torch.tensor(KERNEL, device=device, requires_grad=True)
    result = wf.convolve(image, kernel, device=compute)
    assert (type(result), result.device) == (torch.Tensor, image.device)
    assert relative_error(result.cpu().numpy(), EXPECTED) < 1e-5
    assert wf.psf.wiener_butterworth(kernel).device == image.device


def test_torch_on_its_own_stream(gpu):
    torch = pytest.importorskip("torch")
    plan = wf.Convolver(IMAGE.shape, KERNEL, device=gpu)
    source = torch.tensor(IMAGE, device=gpu)
    image, busy = torch.zeros_like(source), torch.rand(8192, 8192, device=gpu)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        busy = busy @ busy @ busy
        image += source
        result = plan(image)
    assert relative_error(result.cpu().numpy(), EXPECTED) < 1e-5


def test_cupy(gpu):
    cupy = pytest.importorskip("cupy")
    result = wf.convolve(cupy.asarray(IMAGE[:, ::-1])[:, ::-1], cupy.asarray(KERNEL), device=gpu)
    assert isinstance(result, cupy.ndarray)
    assert relative_error(result.get(), EXPECTED) < 1e-5
    assert isinstance(wf.psf.wiener_butterworth(cupy.asarray(KERNEL)), cupy.ndarray)


def test_cupy_on_its_own_stream(gpu):
    cupy = pytest.importorskip("cupy")
    plan = wf.Convolver(IMAGE.shape, KERNEL, device=gpu)
    source = cupy.asarray(IMAGE)
    image, busy = cupy.zeros_like(source), cupy.ones((8192, 8192), "float32")
    image += image  # compiles the kernel, which would give the stream time to finish
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        busy = busy @ busy @ busy
        image += source
        result = plan(image).get()
    assert relative_error(result, EXPECTED) < 1e-5


def test_jax(device):
    jax = pytest.importorskip("jax")
    image = jax.device_put(IMAGE.astype(np.float32), jax.devices(device)[0])
    result = wf.convolve(image, KERNEL)
    assert isinstance(result, jax.Array)
    assert result.device == image.device
    assert relative_error(np.asarray(result), EXPECTED) < 1e-5
    assert wf.psf.wiener_butterworth(image).device == image.device


@pytest.fixture(params=["torch", "jax"])
def foreign(request, device):
    """Copies a NumPy array to PyTorch or JAX, on each device."""
    library = pytest.importorskip(request.param)
    if request.param == "torch":
        return lambda array: library.tensor(array, device=device)
    return lambda array: library.device_put(array, library.devices(device)[0])


VOLUME, OTHER = np.random.default_rng(2).random((2, 16, 16, 16), np.float32) + 1
SCENE = np.random.default_rng(3).standard_normal((64, 128), np.float32).view(np.complex64)
PSF = wf.psf.gaussian(sigma=(0.7, 0.7, 0.7))
OPTICS = {"pitch": 3.45, "wavelength": 0.532}
GRID = {"window": 16, "search": 4, "skip": 16}
TURN = [[0.8, 0, 0.6], [0, 1.1, 0], [-0.6, 0, 0.8]]
MOVED = np.roll(SCENE, (2, -1), (0, 1))

# Each job takes a function that converts its inputs.
ARRAY_JOBS = {
    "deconvolve": lambda to: wf.deconvolve(to(VOLUME), to(PSF), iterations=3),
    "multiview": lambda to: wf.deconvolve_multiview([to(VOLUME), to(OTHER)], [to(PSF)] * 2, iterations=2),
    "deskew": lambda to: wf.deskew(to(VOLUME), 1.3),
    "level": lambda to: wf.deskew(to(VOLUME), 1.3, rotate=True, angle=30),
    "view": lambda to: wf.register_view(to(VOLUME), TURN, (20, 20, 20))[0],
    "weights": lambda to: wf.register_view(to(VOLUME), TURN, (20, 20, 20))[1],
    "offsets": lambda to: wf.offsets.dense(to(SCENE), to(MOVED), **GRID).offsets,
    "snr": lambda to: wf.offsets.snr(to(VOLUME), box=5),
    "normalize": lambda to: wf.compare.normalize(to(VOLUME), mask=to(OTHER - 1)),
    "filtered": lambda to: wf.compare.filtered(to(VOLUME), tilt_range=(-60, 60)),
    "match": lambda to: wf.compare.match_template(to(VOLUME), to(OTHER[:8, :8, :8]), step=90).score,
    "propagate": lambda to: wf.holography.propagate(to(SCENE), 100, **OPTICS),
    "reconstruct": lambda to: (
        wf.holography.reconstruct(to(SCENE), **OPTICS, depth=50, unwrap=False).amplitude
    ),
}
NUMBER_JOBS = {
    "ccc": lambda to: wf.compare.ccc(to(VOLUME), to(VOLUME + OTHER)),
    "fsc": lambda to: wf.compare.fsc(to(VOLUME), to(VOLUME + OTHER)).correlation,
    "align": lambda to: wf.compare.align(to(VOLUME + OTHER), to(VOLUME), step=90, refine=False)[0].score,
    "focus_metric": lambda to: wf.holography.focus_metric(to(SCENE)),
}


@pytest.mark.parametrize("job", ARRAY_JOBS.values(), ids=ARRAY_JOBS)
def test_every_field_returns_the_kind_of_array_it_got(foreign, job):
    result, expected, model = job(foreign), job(np.asarray), foreign(VOLUME)
    assert (type(result), result.device) == (type(model), model.device)
    values = np.asarray(result.cpu() if hasattr(result, "cpu") else result)
    assert (values.shape, values.dtype) == (expected.shape, expected.dtype)
    assert np.linalg.norm(values - expected) < 1e-5 * np.linalg.norm(expected)


@pytest.mark.parametrize("job", NUMBER_JOBS.values(), ids=NUMBER_JOBS)
def test_scores_are_those_of_numpy_arrays(foreign, job):
    assert job(foreign) == pytest.approx(job(np.asarray), rel=1e-5)
