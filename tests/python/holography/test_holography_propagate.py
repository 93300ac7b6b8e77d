"""Transforms, propagation and Openholo's conversions, against float64 and known beams."""

import holography_reference as reference
import numpy as np
import pytest
from holography_checks import (
    OPTICS,
    PITCH,
    WAVELENGTH,
    assert_close,
    both_precisions,
    every_shape,
    random_field,
)

from wavefold import holography as holo

pytestmark = pytest.mark.filterwarnings("ignore:the distance is")


@both_precisions
def test_a_field_comes_back_bit_for_bit(device, dtype):
    field = np.frombuffer(np.random.default_rng(0).bytes(16 * 35 * 8), dtype).reshape(35, -1)[::-1, 1::2]
    moved = holo.to_device(field, device)
    assert (moved.shape, moved.dtype) == (field.shape, dtype)
    assert holo.to_host(moved).tobytes() == field.tobytes()
    plain = random_field((9, 8), dtype)
    assert_close(
        holo.to_host(holo.fft(holo.to_device(plain, device))), np.fft.fft2(plain.astype(complex)), dtype
    )


@both_precisions
@pytest.mark.parametrize("shape", [(64, 96), (67, 101), (2, 3), (3, 130, 17), (1021, 34)])
def test_transforms(backend, shape, dtype):
    field = random_field(shape, dtype)
    assert_close(holo.fft(field, device=backend), np.fft.fft2(field.astype(complex)), dtype)
    assert_close(holo.ifft(field, device=backend), np.fft.ifft2(field.astype(complex)), dtype)


@both_precisions
@every_shape
@pytest.mark.parametrize("padding", ["none", "edge", "mean", "zero"])
@pytest.mark.parametrize("model", ["angular_spectrum", "fresnel"])
def test_propagation(device, shape, dtype, padding, model):
    field, distances = random_field(shape, dtype), [-0.1, 0, 7.7e-4, 0.1]
    for band_limit in (None, False, True):
        limited = padding != "none" if band_limit is None else band_limit
        at = reference.propagator(
            field, PITCH, WAVELENGTH / 1.33, padding, fresnel=model == "fresnel", band_limit=limited
        )
        stack = holo.propagate(
            field,
            distances,
            **OPTICS,
            index=1.33,
            model=model,
            padding=padding,
            band_limit=band_limit,
            device=device,
        )
        for plane, z in zip(stack, distances, strict=True):
            assert_close(plane, at(z), dtype)


@both_precisions
def test_a_fine_pitch_far_away(backend, dtype):
    field = random_field((67, 90), dtype)
    result = holo.propagate(field, 0.1, pitch=1e-6, wavelength=WAVELENGTH, padding="none", device=backend)
    assert_close(result, reference.propagate(field, (1e-6, 1e-6), WAVELENGTH, 0.1), dtype)


def test_a_gaussian_beam(device):
    y, x = np.ogrid[-127:128, -160:160]
    squared, waist, z = (y * PITCH[0]) ** 2 + (x * PITCH[1]) ** 2, 40e-6, 0.012

    def beam(r2, distance):
        spread = 1 + 1j * distance * WAVELENGTH / (np.pi * waist**2)
        return np.exp(-r2 / (waist**2 * spread)) / spread

    assert_close(
        holo.propagate(
            beam(squared, 0), z, **OPTICS, model="fresnel", padding="zero", band_limit=False, device=device
        ),
        beam(squared, z),
        np.complex128,
    )
    far, pitch = holo.fresnel_transform(beam(squared, 0), z, **OPTICS, device=device)
    assert_close(far, beam((y * pitch[0]) ** 2 + (x * pitch[1]) ** 2, z), np.complex128)


@both_precisions
@every_shape
@pytest.mark.parametrize("z", [0.1, -0.03])
def test_fresnel_transform(device, shape, dtype, z):
    field = random_field(shape, dtype)
    result, pitch = holo.fresnel_transform(field, z, **OPTICS, device=device)
    expected, expected_pitch = reference.fresnel_transform(field, PITCH, WAVELENGTH, z)
    assert_close(result, expected, dtype)
    assert pitch == pytest.approx(expected_pitch)


def test_forms_stacks_and_colours(device):
    fields, wavelengths = random_field((3, 20, 31)), [633e-9, 532e-9, 473e-9]
    expected = np.array(
        [
            [reference.propagate(one, PITCH, own, z) for one, own in zip(fields, wavelengths, strict=True)]
            for z in (1e-4, 2e-4)
        ]
    )
    for form, of in {
        "amplitude": abs,
        "intensity": lambda u: abs(u) ** 2,
        "phase": np.angle,
        "real": np.real,
    }.items():
        result = holo.propagate(
            fields,
            [1e-4, 2e-4],
            pitch=PITCH,
            wavelength=wavelengths,
            padding="none",
            form=form,
            device=device,
        )
        assert_close(result, of(expected), np.complex128)


@pytest.mark.parametrize(
    ("dtype", "precision"), [(np.uint8, np.complex64), (np.float16, np.complex64), (float, np.complex128)]
)
def test_the_precision_follows_the_input(device, dtype, precision):
    field = abs(9 * random_field((20, 31))).astype(dtype)
    assert_close(
        holo.propagate(field, 1e-4, **OPTICS, padding="none", device=device),
        reference.propagate(field, PITCH, WAVELENGTH, 1e-4),
        precision,
    )


@both_precisions
def test_evanescent_waves_vanish(device, dtype):
    field = random_field((40, 50), dtype)
    spectrum = np.fft.fft2(
        holo.propagate(field, -1, pitch=0.1, wavelength=0.5, padding="none", device=device)
    )
    evanescent = np.hypot(*reference.freqs(field.shape, (0.1, 0.1))) >= 2
    assert abs(spectrum[evanescent]).max() < 1e-4
    assert abs(spectrum[~evanescent]) == pytest.approx(abs(np.fft.fft2(field))[~evanescent], rel=1e-4)


def test_the_transpose(device):
    field = random_field((37, 64))
    turned = holo.propagate(field.T, 2e-3, pitch=PITCH[::-1], wavelength=WAVELENGTH, device=device)
    assert_close(turned.T, holo.propagate(field, 2e-3, **OPTICS, device=device), np.complex128)


def test_a_point_source(device):
    field, source, depth = random_field((40, 50)), 5e-3, 4e-3
    magnification = source / (source - depth)
    expected = reference.propagate(field, np.divide(PITCH, magnification), WAVELENGTH, -depth / magnification)
    assert_close(
        holo.propagate(field, -depth, **OPTICS, source_distance=source, padding="none", device=device),
        expected,
        np.complex128,
    )


@both_precisions
@every_shape
def test_openholos_conversions(device, shape, dtype):
    field = random_field(shape, dtype)
    display = holo.to_off_axis(field, (0.01, -0.02), **OPTICS, device=device)
    assert_close(display, reference.to_off_axis(field, PITCH, WAVELENGTH, (0.01, -0.02)), dtype)
    assert (display.min(), display.max()) == (0, 1)
    exact = field.astype(complex)
    for options, aperture in [({}, shape[1] * PITCH[1] / 0.012), ({"na": -0.2, "reduction_rate": 0.1}, 0.02)]:
        assert_close(
            holo.to_hpo(field, -0.006, **OPTICS, **options, device=device),
            reference.to_hpo(exact, PITCH, WAVELENGTH, -0.006, aperture),
            dtype,
        )
    colours, lens = random_field((3, *shape), dtype), ([633e-9, 532e-9, 473e-9], [0.0259, 0.0256, 0.0254])
    compensated = holo.compensate_color(
        colours, pitch=PITCH, wavelengths=lens[0], focal_lengths=lens[1], device=device
    )
    assert_close(compensated, reference.compensate_colour(colours, PITCH, *lens), dtype)


def test_warnings(device):
    field = random_field((40, 50))
    assert holo.sampling_limits(field.shape, **OPTICS) == pytest.approx(
        (40 * PITCH[0] ** 2 / WAVELENGTH, 4 * PITCH[1] ** 2 / WAVELENGTH)
    )
    with pytest.warns(UserWarning, match="138 times the critical one.*units"):
        holo.propagate(field, 0.1, **OPTICS, device=device)
    with pytest.warns(UserWarning, match="aliases; it must stay under 0.5"):
        holo.to_off_axis(field, (0, 0.07), **OPTICS, device=device)
    assert not holo.to_off_axis(np.ones((4, 5)), (0, 0), **OPTICS, device=device).any()


def test_bad_input(device):
    field = random_field((8, 9))
    for options, message in [
        ({"pitch": 0}, "pitch must be positive, not 0"),
        ({"pitch": (1, 2, 3)}, "pitch: .*1 or 2 values"),
        ({"wavelength": -1}, "wavelength must be positive, not -1"),
        ({"wavelength": [1, 2]}, "1 field, but 2 wavelengths"),
        ({"z": np.nan}, "finite"),
        ({"z": -2, "source_distance": 1}, "not before the source"),
        ({"field": np.where(field.real > 2, np.inf, field)}, "pixels that are not finite"),
        ({"field": field[0]}, "2 or 3 axes, not 1"),
        ({"padding": "wrap"}, "edge, mean, zero or none"),
    ]:
        with pytest.raises(ValueError, match=message):
            holo.propagate(**{"field": field, "z": 0} | OPTICS | options, device=device)
    with pytest.raises(ValueError, match="aperture must be given"):
        holo.to_hpo(field, 0, **OPTICS)
    with pytest.raises(ValueError, match="cannot be 0"):
        holo.to_hpo(field, 1e-4, **OPTICS, reduction_rate=0)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arrays_on_the_gpu(gpu, library):
    module = pytest.importorskip(library)
    field = random_field((3, 20, 31))
    given = module.asarray(field) if library == "cupy" else module.from_numpy(field).cuda()
    for where in ("auto", "cpu"):
        result = holo.propagate(given[1, ::2], 1e-4, **OPTICS, padding="none", device=where)
        assert (type(result), result.device) == (type(given), given.device)
        assert_close(
            holo.to_host(result), reference.propagate(field[1, ::2], PITCH, WAVELENGTH, 1e-4), np.complex128
        )
    amplitude = holo.reconstruct(given, **OPTICS, depth=0, unwrap=False).amplitude
    assert_close(holo.to_host(amplitude), abs(field), np.complex128)
