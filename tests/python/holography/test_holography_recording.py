"""From frames to fields and phases: each step, and all of them together."""

import holography_reference as reference
import numpy as np
import pytest
import reconstruction_reference as practice
from holography_checks import (
    OPTICS,
    PITCH,
    WAVELENGTH,
    assert_close,
    both_precisions,
    every_shape,
    random_field,
    real_type,
)

from wavefold import holography as holo

CARRIER = (-0.2712, 0.2338)
DEPTH_OF_TWIN = 1.234e-3


def bump(shape, height=12):
    y, x = np.ogrid[: shape[0], : shape[1]]
    return height * np.exp(-((y / shape[0] - 0.5) ** 2 + (x / shape[1] - 0.45) ** 2) / 0.04)


def off_axis(shape, photons=1e4, seed=0):
    return reference.record(np.exp(1j * bump(shape, 3)), CARRIER, photons=photons, seed=seed)


@both_precisions
def test_background_division(device, dtype):
    frames, backgrounds = (100 + 20 * random_field((count, 21, 34)).real for count in (2, 3))
    dark = np.full((21, 34), 7, np.uint8)
    expected = reference.divide_background(frames, backgrounds.mean(0), dark)
    assert_close(
        holo.divide_background(frames.astype(real_type(dtype)), backgrounds, dark=dark, device=device),
        expected,
        dtype,
    )
    field, speckle = random_field((2, 21, 34), dtype)
    assert_close(
        holo.divide_background(field, speckle, device=device), practice.divide(field, speckle), dtype
    )
    assert_close(
        holo.divide_background(field, speckle, phase_only=True, device=device),
        field / speckle * abs(speckle),
        dtype,
    )
    assert holo.divide_background(dark - 4, 2 * dark, dark=dark, device=device) == pytest.approx(-4 / 7)


@both_precisions
@pytest.mark.parametrize("shape", [(128, 96), (67, 101)])
def test_carrier_and_sideband(backend, shape, dtype):
    frame = off_axis(shape).astype(real_type(dtype))
    exact = frame.astype(float)
    carrier = holo.find_carrier(frame, device=backend)
    assert carrier == pytest.approx(
        reference.find_carrier(exact), abs=1e-12 if dtype == np.complex128 else 1e-7
    )
    assert holo.find_carrier(reference.record(np.ones(shape), CARRIER), device=backend) == pytest.approx(
        CARRIER, abs=1e-5
    )
    assert_close(
        holo.demodulate(frame, periodic=True, device=backend), reference.demodulate(exact, carrier), dtype
    )
    assert_close(
        holo.demodulate(frame, (0.45, -0.1), radius=0.48, periodic=True, device=backend),
        reference.demodulate(exact, (0.45, -0.1), 0.48),
        dtype,
    )
    assert_close(
        holo.demodulate(frame, conjugate=True, periodic=True, device=backend),
        reference.demodulate(exact, carrier).conj(),
        dtype,
    )


@pytest.mark.parametrize("soft", [False, True])
def test_a_cropped_sideband_samples_the_whole_one(device, soft):
    shape, carrier = (135, 160), (-37 / 135, 0.25)
    frame = off_axis(shape)
    whole, small = (
        holo.demodulate(frame, carrier, soft=soft, crop=crop, periodic=True, device=device)
        for crop in (False, True)
    )
    assert small.size < 0.25 * whole.size
    rows, columns = (
        np.exp(2j * np.pi * np.outer(np.arange(m) / m, np.fft.fftfreq(n, 1 / n))) / n
        for m, n in zip(small.shape, shape, strict=True)
    )
    assert abs(small - rows @ np.fft.fft2(whole) @ columns.T).max() < (1e-3 if soft else 1e-10)
    background = reference.record(np.ones(shape), CARRIER)
    divided = holo.demodulate(frame, background=background, soft=soft, crop=True, device=device)
    assert np.angle(divided * np.exp(-1j * bump(divided.shape, 3)))[4:-4, 4:-4].std() < 0.02


@both_precisions
@pytest.mark.parametrize("shifts", [None, [0.1, 1.3, 2.9, 4, 5.5]])
def test_phase_shifting(device, dtype, shifts):
    field, steps = random_field((21, 34)), shifts or 2 * np.pi * np.arange(3) / 3
    frames = np.array([reference.record(field, (0, 0), shift) for shift in steps], real_type(dtype))
    assert_close(holo.phase_shift(frames, shifts, device=device), field, dtype)


def test_unknown_shifts(device):
    field, shifts = np.exp(1j * bump((60, 70), 25)), np.radians([0, 70, 165, 250])
    frames = np.array([reference.record(field, (0.05, 0), shift) for shift in shifts])
    assert holo.estimate_shifts(frames, device=device) == pytest.approx(shifts, abs=1e-4)


@both_precisions
@every_shape
@pytest.mark.parametrize("congruent", [True, False])
@pytest.mark.filterwarnings("ignore:the phase has")
def test_unwrapping(backend, shape, dtype, congruent):
    phase = reference.wrap(bump(shape) + 0.5 * random_field(shape).real).astype(real_type(dtype))
    assert_close(
        holo.unwrap(phase, method="least_squares", congruent=congruent, device=backend),
        reference.unwrap(phase.astype(float), congruent),
        dtype,
    )


def test_unwrapping_is_exact_without_residues(device):
    phase = bump((700, 901), 300)
    error = holo.unwrap(np.exp(1j * phase).astype(np.complex64), device=device) - phase
    assert np.ptp(error) < 1e-4
    y, x = np.ogrid[:20, :30]
    with pytest.warns(UserWarning, match="has 2 residues"):
        holo.unwrap(
            (x - 8.5 + 1j * (y - 9.5)) / (x - 20.5 + 1j * (y - 9.5)), method="least_squares", device=device
        )


@both_precisions
def test_flattening(device, dtype):
    y, x = np.ogrid[:41, :64]
    cell = np.maximum(0, 3 - np.hypot(y - 20, x - 30) / 4)
    tilted = (cell + 2 + 0.1 * y - 0.03 * x).astype(real_type(dtype))
    assert_close(holo.flatten(tilted, device=device), cell, dtype)
    curved = np.array([tilted + 1e-3 * (x * y - x * x + 2 * y * y), tilted], real_type(dtype))
    assert_close(
        holo.flatten(curved, "quadric", mask=cell == 0, device=device), np.array([cell, cell]), dtype
    )


@both_precisions
def test_twin_removal(device, dtype):
    hologram = reference.record(
        reference.propagate(reference.make_object((67, 90), "absorbing", count=4), PITCH, WAVELENGTH, 1e-3)
    )
    # In float32 rounding decides whether a clear pixel gains, which later rounds amplify.
    for iterations in (0, 50 if dtype == np.complex128 else 1):
        result = holo.remove_twin(
            hologram.astype(real_type(dtype)), 1e-3, **OPTICS, iterations=iterations, device=device
        )
        assert_close(result, reference.remove_twin(hologram, PITCH, WAVELENGTH, 1e-3, iterations), dtype)


def test_the_twin_fades(device):
    truth, optics = reference.make_object((240, 320), "absorbing"), {"pitch": 2e-6, "wavelength": WAVELENGTH}
    hologram = reference.record(reference.propagate(truth, (2e-6, 2e-6), WAVELENGTH, DEPTH_OF_TWIN))

    def error(iterations, **options):
        found = holo.remove_twin(
            hologram,
            DEPTH_OF_TWIN,
            **optics,
            iterations=iterations,
            device=device,
            **options,
        )
        return np.linalg.norm(found - truth) / np.linalg.norm(1 - truth)

    errors = [error(iterations) for iterations in (0, 10, 50, 200)]
    assert (np.array(errors) < [0.685, 0.385, 0.0875, 0.0075]).all(), errors
    assert error(10, support=abs(1 - truth) > 1e-3) < 0.5 * errors[1]


@both_precisions
def test_reconstruction_is_its_steps(device, dtype):
    shape, depth = (150, 201), 3e-3
    phase = bump(shape)
    frame = reference.record(
        reference.propagate(np.exp(1j * phase), PITCH, WAVELENGTH, depth), CARRIER, photons=1e4
    ).astype(real_type(dtype))
    background = reference.record(np.ones(shape), CARRIER)
    result = holo.reconstruct(
        frame, **OPTICS, background=background, depth=depth, periodic=True, device=device
    )
    carrier = reference.find_carrier(background)
    field = reference.demodulate(frame.astype(float), carrier) / reference.demodulate(background, carrier)
    focused = reference.propagate(field, PITCH, WAVELENGTH, -depth, "edge", band_limit=True)
    assert (result.geometry, result.residues, result.pitch) == ("off_axis", 0, PITCH)
    assert_close(result.amplitude, abs(focused), dtype)
    unwrapped = reference.unwrap(np.angle(focused))
    assert_close(result.phase, unwrapped - 2 * np.pi * np.rint(unwrapped[0, 0] / (2 * np.pi)), dtype)
    flat = holo.reconstruct(
        frame, **OPTICS, background=background, depth=depth, flatten="plane", device=device
    ).phase
    assert (flat - phase)[15:-15, 15:-15].std() < 0.02


@pytest.mark.parametrize("crop", [False, True])
def test_reconstruction_finds_the_depth(device, crop):
    smooth = reference.demodulate(
        reference.record(reference.make_object((256, 300), "absorbing"), CARRIER), CARRIER
    )
    frame = reference.record(reference.propagate(smooth, PITCH, WAVELENGTH, -2.5e-3), CARRIER, photons=1e4)
    result = holo.reconstruct(
        frame, **OPTICS, crop=crop, metric="tamura", roi=np.s_[40:220, 40:260], unwrap=False, device=device
    )
    assert result.depth == pytest.approx(-2.5e-3, abs=1.5e-4)
    assert np.multiply(result.pitch, result.phase.shape) == pytest.approx(np.multiply(PITCH, frame.shape))


def test_in_line_frames_point_to_twin_removal(device):
    truth = reference.make_object((200, 256), "absorbing")
    frame = 900 * reference.record(reference.propagate(truth, PITCH, WAVELENGTH, 2e-3))
    with (
        pytest.warns(UserWarning, match="a lesser peak"),
        pytest.warns(UserWarning, match="left wrapped; twin"),
    ):
        plain = holo.reconstruct(frame, **OPTICS, metric="tog", device=device)
    assert (plain.geometry, plain.depth) == ("in_line", pytest.approx(2e-3, abs=3e-5))
    clean = holo.reconstruct(
        frame, **OPTICS, background=np.full(frame.shape, 900), depth=2e-3, twin_iterations=100, device=device
    )
    assert abs(clean.amplitude - truth).std() < 0.4 * abs(plain.amplitude - truth).std()


@pytest.mark.parametrize(("shape", "count"), [((96, 120), 43), ((500, 600), 31)])
def test_a_stream_equals_its_frames(device, shape, count):
    few = np.array([50 * off_axis(shape, seed=seed) for seed in range(3)], np.uint8)
    order = np.random.default_rng(0).integers(0, 3, count)
    plan = holo.Reconstructor(few, **OPTICS, depth=1e-4, crop=True, flatten="plane", device=device)
    singles, stream = [plan(frame) for frame in few], plan(few[order])
    assert abs(stream.phase - np.array([one.phase for one in singles])[order]).max() < 1e-4
    assert abs(stream.amplitude - np.array([one.amplitude for one in singles])[order]).max() < 1e-3
    spoiled = few[order].astype(np.float32)
    spoiled[count // 2, 5, 5] = np.inf
    with pytest.raises(ValueError, match="not finite"):
        plan(spoiled)


def test_bad_input(device):
    frames = np.array([off_axis((40, 50), seed=seed) for seed in range(3)])
    for call, message in [
        (lambda: holo.phase_shift(frames[:2], device=device), "at least 3 frames, not 2"),
        (lambda: holo.phase_shift(frames, [0, 1], device=device), "3 frames, but 2 phase shifts"),
        (
            lambda: holo.phase_shift(frames, [0, 1, 2 * np.pi], device=device),
            "differ by other than whole turns",
        ),
        (lambda: holo.find_carrier(np.ones((9, 9)), device=device), "no fringes"),
        (lambda: holo.demodulate(frames, background=frames[0, 1:], device=device), "39x50.*40x50"),
        (lambda: holo.divide_background(frames, 0 * frames, device=device), "all zeros"),
        (
            lambda: holo.flatten(frames, mask=np.eye(40, 50), device=device),
            "40 pixels do not determine a plane",
        ),
        (lambda: holo.reconstruct(frames, **OPTICS, twin_iterations=5, device=device), "only an in-line"),
        (
            lambda: holo.reconstruct(frames - 2, **OPTICS, geometry="in_line", device=device),
            "is an intensity",
        ),
        (lambda: holo.Reconstructor(frames, **OPTICS, depth=0, device=device)(frames[:, 1:]), "39x50.*40x50"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.warns(UserWarning, match="no sideband stands out"):
        holo.find_carrier(random_field((64, 64)).real, device=device)


@pytest.mark.parametrize("has_background", [True, False])
def test_the_default_search(device, has_background):
    y, x = np.ogrid[-256:256, -320:320]
    optics, tilt = {"pitch": 3.45, "wavelength": 0.532, "device": device}, np.exp(1.6j * (y + x))
    field = holo.propagate(1 - 0.8 * ((x % 40 < 12) & (y % 40 < 12)), 2000, **optics)
    plan = holo.Reconstructor(
        abs(field + tilt) ** 2, background=abs(1 + tilt) ** 2 if has_background else None, **optics
    )
    assert plan.depth == pytest.approx(2000, abs=150)  # the sideband's depth of field is 1550


def test_doubtful_input_is_named(device):
    field, optics = random_field((20, 30)), {"pitch": 3.45, "wavelength": 0.532, "device": device}
    with pytest.warns(UserWarning, match="the sensor's own plane"):
        holo.Reconstructor(reference.make_object((90, 90), "absorbing"), metric="tog", **optics)
    with pytest.warns(UserWarning, match="spans 154 pixels.*units"):
        holo.propagate(field, 2000, pitch=3.45, wavelength=532)
    with pytest.raises(ValueError, match="colours on the last axis"):
        holo.fft(np.ones((40, 50, 3)))


def test_a_cameras_pattern_is_no_carrier(device):
    frame = reference.record(
        reference.propagate(reference.make_object((200, 256), "absorbing"), PITCH, WAVELENGTH, 2e-3)
    )
    gain = np.broadcast_to(1 + 0.005 * (-1) ** np.arange(256), frame.shape)
    assert (
        holo.Reconstructor(frame * gain, **OPTICS, background=gain, depth=2e-3, device=device).geometry
        == "in_line"
    )


def test_a_mask_of_the_frame_serves_a_cropped_field(device):
    mask = bump((150, 201), 3) < 0.1
    phase = holo.reconstruct(
        off_axis((150, 201)), **OPTICS, depth=0, crop=True, flatten="plane", flatten_mask=mask, device=device
    ).phase
    assert (phase - bump(phase.shape, 3))[4:-4, 4:-4].std() < 0.05


@both_precisions
@pytest.mark.parametrize("has_gaps", [False, True])
def test_padded_demodulation(backend, dtype, has_gaps):
    """The margin of 4 / radius makes this frame 128x160."""
    frame = off_axis((88, 120)).astype(real_type(dtype))
    if has_gaps:
        frame[20:23, 40] = np.nan
    expected = practice.demodulate(frame.astype(float), CARRIER, 0.1, (128, 160))
    assert_close(holo.demodulate(frame, CARRIER, radius=0.1, device=backend), expected, dtype)
