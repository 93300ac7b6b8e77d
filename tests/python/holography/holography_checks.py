"""What the holography tests share."""

import numpy as np
import pytest

PITCH, WAVELENGTH = (3.1e-6, 4.3e-6), 532e-9
OPTICS = {"pitch": PITCH, "wavelength": WAVELENGTH}
SHAPES = [(64, 96), (67, 101), (45, 30), (2, 3), (130, 17)]

every_shape = pytest.mark.parametrize("shape", SHAPES)
both_precisions = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])


def random_field(shape, dtype=np.complex128):
    return (1 + np.random.default_rng(0).standard_normal((*shape, 2)) @ [1, 1j]).astype(dtype)


def real_type(dtype):
    return np.finfo(dtype).dtype


def assert_close(result, expected, dtype):
    """In that precision, and as close as it allows."""
    assert result.dtype == (dtype if np.iscomplexobj(expected) else real_type(dtype))
    assert result.shape == expected.shape
    assert np.linalg.norm(result - expected) <= (1e-10 if dtype == np.complex128 else 1e-5) * np.linalg.norm(
        expected
    )
