"""Arrays that are lazy, read-only or masked, and values that overflow."""

import contextlib

import numpy as np
import pytest

import wavefold as wf


def counts(shape, seed=0):
    return np.random.default_rng(seed).integers(100, 120, shape)


def with_fill_values():
    image = np.ones((64, 64), np.float32)
    image[0, :2] = np.finfo(np.float32).min
    return image


OVERFLOWS = {
    "reconstruct": lambda image, device: (
        wf.holography.reconstruct(image + 0j, pitch=1, wavelength=0.5, depth=5, device=device).amplitude
    ),
    "convolve": lambda image, device: wf.convolve(image, np.full((3, 3), 1 / 9), device=device),
    "fft": lambda image, device: wf.holography.fft(image, device=device),
    "propagate": lambda image, device: wf.holography.propagate(
        image, 5, pitch=1, wavelength=0.5, device=device
    ),
}


@pytest.mark.parametrize("name", OVERFLOWS)
def test_a_result_that_overflows_is_an_error(name, device):
    with pytest.raises(ValueError, match="overflow"):
        OVERFLOWS[name](with_fill_values(), device)


@pytest.mark.parametrize("name", OVERFLOWS)
def test_a_result_that_overflows_on_the_gpu_is_an_error(name, gpu):
    cupy = pytest.importorskip("cupy")
    assert cupy.isfinite(OVERFLOWS[name](cupy.ones((64, 64), "float32"), gpu)).all()
    with pytest.raises(ValueError, match="overflow"):
        OVERFLOWS[name](cupy.asarray(with_fill_values()), gpu)


def test_a_faint_background_gives_a_finite_quotient_or_an_error(device):
    faint = np.full((8, 8), 1e-20 + 1e-20j, np.complex64)
    with contextlib.suppress(ValueError):
        assert np.isfinite(wf.holography.divide_background(faint, faint, device=device)).all()


def test_the_negative_bit_of_a_tensor():
    torch = pytest.importorskip("torch")
    negated = torch.complex(torch.rand(8, 8), torch.rand(8, 8) + 1).conj().imag
    assert negated.is_neg()
    assert torch.allclose(wf.convolve(negated, np.ones((1, 1)), threads=1), negated.resolve_neg(), atol=1e-5)


class Foreign:
    """An array of another library, which offers nothing but DLPack."""

    def __init__(self, array):
        self._array = array
        self.shape, self.ndim, self.dtype = array.shape, array.ndim, array.dtype

    def __dlpack__(self, **keywords):
        return self._array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy lacks DLPack 1.0")
def test_a_read_only_array_of_another_library():
    image = counts((8, 8)).astype(np.float32)
    image.flags.writeable = False
    np.testing.assert_allclose(wf.convolve(Foreign(image), np.ones((1, 1)), threads=1), image, atol=1e-3)
    with pytest.raises((TypeError, ValueError)):
        wf.Convolver((8, 8), np.ones((1, 1)), threads=1)(2 * image, out=Foreign(image))


def test_an_immutable_array_is_no_output():
    jnp = pytest.importorskip("jax.numpy")
    zeros = jnp.zeros((8, 8))
    with pytest.raises((TypeError, ValueError)):
        wf.Convolver((8, 8), np.ones((1, 1)), threads=1)(jnp.ones((8, 8)), out=zeros)
    assert float(zeros.sum()) == 0


def test_statistics_leave_masked_values_out():
    image = np.ma.masked_equal([[1.0, 2], [3, -9999]], -9999)
    assert wf.compare.stats(image).mean == pytest.approx(2)


def test_scores_leave_masked_values_out():
    first, second = counts((16, 16)).astype(float), counts((16, 16), 1).astype(float)
    first[5:8, 5:8] = 9999
    masked, kept = np.ma.masked_equal(first, 9999), first != 9999
    assert wf.compare.ccc(masked, second) == pytest.approx(np.corrcoef(first[kept], second[kept])[0, 1], 1e-4)
    normalized = wf.compare.normalize(masked)
    np.testing.assert_array_equal(normalized.mask, ~kept)
    assert (normalized.mean(), normalized.std(ddof=1)) == pytest.approx((0, 1), abs=1e-4)


@pytest.mark.parametrize(
    "call",
    [
        lambda image: wf.convolve(image, np.full((3, 3), 1 / 9), threads=1),
        lambda image: wf.holography.propagate(image, 5, pitch=1, wavelength=0.5, threads=1),
    ],
    ids=["convolve", "propagate"],
)
def test_masked_values_are_refused_where_they_cannot_be_left_out(call):
    clean = counts((16, 16)).astype(float)
    np.testing.assert_allclose(call(np.ma.array(clean, mask=clean < 0)), call(clean), rtol=1e-4)
    with pytest.raises(ValueError, match="masked"):
        call(np.ma.array(clean, mask=clean > 110))


def test_an_overflow_at_the_end_of_a_large_volume_leaves_no_file(tmp_path):
    image = np.ones((5, 1024, 1024), np.float32)
    image[-1, -1, -2:] = 3e38, -3e38
    with pytest.raises(ValueError, match=r"out\.tif would hold NaN"):
        wf.workflows.deskew(image, output=tmp_path / "out.tif", shear=0.3, threads=2)
    assert not list(tmp_path.iterdir())
