"""The three ways to find a depth."""

import holography_reference as reference
import numpy as np
import pytest
from holography_checks import OPTICS, PITCH, WAVELENGTH, both_precisions, every_shape, random_field

from wavefold import holography as holo

DEPTH = 1.234e-3


def defocused(kind, shape=(127, 160), depth=DEPTH):
    return reference.propagate(reference.make_object(shape, kind), PITCH, WAVELENGTH, depth)


def tolerance(dtype):
    return 1e-10 if dtype == np.complex128 else 1e-5


@both_precisions
@every_shape
@pytest.mark.parametrize("metric", ["tog", "gradient", "tamura", "l1", "peak"])
def test_metrics(device, shape, dtype, metric):
    field = random_field(shape, dtype)
    assert holo.focus_metric(field, metric, device=device) == pytest.approx(
        reference.focus_metric(field.astype(complex), metric), rel=tolerance(dtype)
    )


@both_precisions
@pytest.mark.parametrize(
    ("kind", "metric", "extreme"),
    [
        ("absorbing", "tog", "max"),
        ("phase", "tog", "max"),
        ("absorbing", "gradient", "max"),
        ("phase", "tamura", "min"),
        ("absorbing", "l1", "min"),
    ],
)
def test_autofocus(backend, dtype, kind, metric, extreme):
    field, roi = defocused(kind).astype(dtype), np.s_[10:-5, 20:150]
    focus = holo.autofocus(
        field, (3e-3, 2e-4), **OPTICS, metric=metric, extreme=extreme, roi=roi, samples=21, device=backend
    )
    depth, curve = reference.autofocus(
        field, PITCH, WAVELENGTH, 2e-4, 3e-3, metric, extreme == "max", 21, roi, "edge", band_limit=True
    )
    assert focus.depths == pytest.approx(np.linspace(2e-4, 3e-3, 21))
    assert focus.scores == pytest.approx(curve, rel=10 * tolerance(dtype))
    assert focus.depth == pytest.approx(depth, abs=3e-7 if dtype == np.complex128 else 2e-6)
    assert (focus.depth, focus.at_end) == (pytest.approx(DEPTH, abs=1e-5), False)


def test_each_region_has_its_particle(device):
    def particle(row, column, depth):
        point = np.zeros((96, 128))
        point[row, column] = 1
        return reference.propagate(point, PITCH, WAVELENGTH, depth)

    field = particle(30, 30, 5e-4) + particle(60, 100, -8e-4)
    for roi, depth in [(np.s_[20:40, 20:40], 5e-4), (np.s_[50:70, 90:110], -8e-4)]:
        focus = holo.autofocus(
            field, (-1e-3, 1e-3), **OPTICS, metric="peak", roi=roi, padding="zero", device=device
        )
        assert focus.depth == pytest.approx(depth, abs=5e-6)


def test_a_diverging_beam(device):
    source, depth = 6e-3, 1.5e-3
    magnification = source / (source - depth)
    field = reference.propagate(
        reference.make_object((127, 160), "absorbing"),
        np.divide(PITCH, magnification),
        WAVELENGTH,
        depth / magnification,
    )
    assert holo.autofocus(
        field, (5e-4, 3e-3), **OPTICS, source_distance=source, device=device
    ).depth == pytest.approx(depth, rel=5e-3)


@pytest.mark.parametrize("interval", [(2e-4, 1.1e-3), (1.3e-3, 1.5e-3), (10, 1000)])
def test_a_search_with_no_extreme_ends_and_says_so(device, interval):
    calls = []
    with pytest.warns(UserWarning, match="no maximum inside the interval|critical"):
        focus = holo.autofocus(
            defocused("absorbing"),
            interval,
            **OPTICS,
            metric="gradient",
            device=device,
            progress=lambda *call: calls.append(call),
        )
    assert calls[-1] == (41, 41)
    assert interval[0] <= focus.depth <= interval[1]
    assert focus.at_end or interval == (10, 1000)


@both_precisions
@pytest.mark.parametrize("shape", [(64, 96), (67, 101), (45, 30)])
@pytest.mark.parametrize(("steps", "threshold"), [(20, 0), (300, 0), (33, 0.1)])
def test_sharpness(backend, shape, dtype, steps, threshold):
    field = defocused("bright", shape).astype(dtype)
    focus = holo.depth_by_sharpness(
        field, (0, 2e-3), **OPTICS, steps=steps, threshold=threshold, device=backend
    )
    depth, curve = reference.depth_sf(field, PITCH, WAVELENGTH, 0, 2e-3, steps, threshold)
    assert focus.scores == pytest.approx(curve, rel=1e-10 if dtype == np.complex128 else 1e-3)
    assert focus.depth == pytest.approx(depth)


@both_precisions
@pytest.mark.filterwarnings("ignore:the score has no maximum")
@pytest.mark.parametrize("kind", ["ramp", "faint", "strong", "bright edge", "mostly imaginary", "tiny"])
def test_sharpness_of_awkward_fields(device, dtype, kind):
    field = random_field((200, 150))
    field = {
        "ramp": 1e-3 * field + np.linspace(0, 1, 200)[:, None],  # the periodic plane has a step
        "faint": 1e-25 * field,
        "strong": 1e25 * field,
        "bright edge": field * np.r_[np.ones(149), 100],
        "mostly imaginary": 1e-3 * field.real + 1j * field.imag,
        "tiny": field[:3, :3],
    }[kind].astype(dtype)
    focus = holo.depth_by_sharpness(field, (0, 1e-4), **OPTICS, steps=10, device=device)
    _, curve = reference.depth_sf(field.astype(complex), PITCH, WAVELENGTH, 0, 1e-4, 10, 0)
    assert focus.scores == pytest.approx(curve, rel=1e-10 if dtype == np.complex128 else 2e-4, abs=0)


def test_no_sharpness_is_no_depth(device):
    with pytest.warns(UserWarning, match="no focus.*threshold of 9"):
        assert np.isnan(
            holo.depth_by_sharpness(
                defocused("bright"), (0, 2e-3), **OPTICS, threshold=9, device=device
            ).depth
        )


@both_precisions
@pytest.mark.parametrize("shape", [(64, 96), (67, 101)])
@pytest.mark.parametrize("depth", [0.0123, -0.004])
def test_axis_transform(device, shape, dtype, depth):
    field = reference.propagate(
        np.random.default_rng(0).random(shape), PITCH, WAVELENGTH, depth, fresnel=True
    ) * np.exp(0.7j)
    field = (field + 0.1 * random_field(shape)).astype(dtype)
    found = holo.depth_by_axis_transform(field, (-0.03, 0.02), **OPTICS, device=device)
    expected = reference.depth_at(field.astype(complex), PITCH, WAVELENGTH, -0.03, 0.02)
    assert found == (pytest.approx(expected[0], abs=1e-8), pytest.approx(expected[1], abs=1e-6), False)
    assert found.depth == pytest.approx(depth, rel=0.01)


def test_noise_has_no_axis_depth(device):
    with pytest.warns(UserWarning, match="coherence is only 0.0"):
        holo.depth_by_axis_transform(random_field((240, 320)), (-0.1, 0.1), **OPTICS, device=device)


def test_bad_input():
    field = random_field((20, 30))
    for options, message in [
        ({"interval": (1e-4, 1e-4)}, "two different, finite ends"),
        ({"roi": np.s_[25:40, :]}, "at least 2x2"),
        ({"roi": (0, 5, 0, 5)}, "two slices"),
        ({"samples": 2}, "3 to"),
        ({"metric": "sharp"}, "tog, gradient, tamura, l1 or peak"),
    ]:
        with pytest.raises(ValueError, match=message):
            holo.autofocus(field, **{"interval": (0, 1e-4)} | OPTICS | options)
    with pytest.raises(ValueError, match="check the units"):
        holo.depth_by_axis_transform(field, (0, 1e5), **OPTICS)
