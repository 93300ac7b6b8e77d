"""The default phase: its turns and its sign."""

import hologram_scenes as scenes
import holography_reference as reference
import numpy as np
import pytest
from reconstruction_support import CELLS, EMPTY, INSIDE

from wavefold import holography as holo

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("name", ["clean", "noise", "aperture", "opaque half", "dust", "cliff"])
def test_dark_and_noisy_parts_do_not_spoil_the_rest(device, name):
    _, wave, truth, counted = next(scene for scene in scenes.phase_scenes(3) if scene[0] == name)
    limit = {"clean": 0, "noise": 0.015}.get(name, 0.003)
    assert scenes.share_off_by_turns(holo.unwrap(wave, device=device), truth, counted) <= limit


def test_unwrapping_does_not_stop_early_on_a_large_frame(device):
    _, wave, truth, counted = next(scene for scene in scenes.phase_scenes(3, 1024) if scene[0] == "cliff")
    assert scenes.share_off_by_turns(holo.unwrap(wave, device=device), truth, counted) < 0.003


@pytest.mark.parametrize("form", ["NaN", "masked array"])
def test_missing_phases_are_left_out(device, form):
    _, wave, truth, counted = next(scene for scene in scenes.phase_scenes(3) if scene[0] == "aperture")
    wrapped = np.ma.array(np.angle(wave), mask=~counted)
    phase = np.ma.filled(
        holo.unwrap(wrapped.filled(np.nan) if form == "NaN" else wrapped, device=device), np.nan
    )
    assert scenes.share_off_by_turns(phase, truth, counted) == 0
    assert np.isnan(phase[~counted]).all()


def test_least_squares_unwrapping_is_kept(device):
    _, wave, _, _ = next(scene for scene in scenes.phase_scenes(3) if scene[0] == "dust")
    wrapped = np.angle(wave).astype(float)
    phase = holo.unwrap(wrapped, method="least_squares", device=device)
    np.testing.assert_allclose(phase, reference.unwrap(wrapped), atol=1e-6)


def test_the_background_stays_at_zero_as_a_cell_grows(reconstruct, rng):
    heights = [24, 8, 16, 20]
    frames = np.stack([scenes.expose(np.exp(1j * height * scenes.dome(110) ** 4), rng) for height in heights])
    result = reconstruct(frames, background=scenes.expose(EMPTY, rng), depth=0)
    assert result.phase[:, 128, 128] == pytest.approx(heights, abs=0.2)


def test_the_phase_is_continuous_in_time(reconstruct, rng):
    drift = 1.2 * np.arange(7)
    frames = np.stack([scenes.expose(np.exp(1j * (CELLS + level)), rng) for level in drift])
    result = reconstruct(frames, background=scenes.expose(EMPTY, rng), depth=0)
    assert result.phase[:, 20:40, 200:220].mean((1, 2)) == pytest.approx(drift, abs=0.05)


# The sideband's sign, and the twin image


@pytest.mark.parametrize("carrier", [(-0.27, -0.25), (0.27, 0.25), (0.0025, -0.3), (-0.0025, -0.3)])
def test_cells_are_positive_with_any_tilt(reconstruct, rng, carrier):
    frame = scenes.expose(np.exp(1j * CELLS), rng, carrier)
    result = reconstruct(frame, background=scenes.expose(EMPTY, rng, carrier), depth=0)
    assert result.phase[100, 90] == pytest.approx(2, abs=0.1)
    assert result.carrier == pytest.approx(carrier, abs=0.001)


@pytest.mark.parametrize(("height", "aperture"), [(0.2, 1000), (1, 115)], ids=["faint", "in an aperture"])
def test_faint_or_framed_cells_are_positive(reconstruct, rng, height, aperture):
    wave = np.exp(1j * height * CELLS) * (scenes.dome(aperture) > 0)
    result = reconstruct(scenes.expose(wave, rng, (0.27, 0.25), 20000), depth=0)
    assert result.phase[100, 90] == pytest.approx(2 * height, rel=0.2)


def test_a_named_sideband_keeps_holes_negative(reconstruct, rng):
    frame = scenes.expose(np.exp(-1j * CELLS), rng)
    result = reconstruct(frame, background=scenes.expose(EMPTY, rng), depth=0, conjugate=False)
    assert result.phase[100, 90] == pytest.approx(-2, abs=0.1)


@pytest.mark.parametrize("name", ["red_cells.jpg", "phase_target.jpg"])
def test_real_objects_stand_on_a_flat_background(reconstruct, picture, name):
    low, middle, high = np.percentile(reconstruct(picture(name), depth=0).phase[INSIDE], [1, 50, 99])
    assert low > -1
    assert abs(middle) < 0.4
    assert high > 1.5


@pytest.mark.parametrize("brightness", [1, 0.9])
def test_twin_removal_does_not_depend_on_the_lasers_power(reconstruct, rng, brightness):
    frame = scenes.expose(scenes.travel(scenes.dots(5), 200), rng, None, 20000 * brightness)
    result = reconstruct(
        frame, background=scenes.expose(EMPTY, rng, None, 20000), depth=200, twin_iterations=50
    )
    assert scenes.field_error(result.amplitude * np.exp(1j * result.phase), scenes.dots(5)) < 0.2


# The ends of float32. The truth is the result at a scale of 1.


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_scale_of_the_samples_does_not_matter(device, scale):
    wave = np.full((8, 8), (1 + 1j) * scale, np.complex64)
    np.testing.assert_allclose(holo.divide_background(2 * wave, wave, device=device), 2, rtol=1e-5)
    shifts = (0, 1.4, 3.3, 4.6)
    frames = np.float32([reference.record(np.exp(1j * CELLS), (0.05, 0.1), shift) for shift in shifts])
    expected = holo.estimate_shifts(frames, device=device)
    np.testing.assert_allclose(
        holo.estimate_shifts(frames * np.float32(scale), device=device), expected, atol=1e-3
    )


def test_fill_values_are_refused(device):
    frame = np.ones((64, 64), np.float32)
    frame[3, 3:5] = -3.4e38
    with pytest.raises(ValueError, match=r"3\.4"):
        holo.propagate(frame, 5, pitch=1, wavelength=0.5, device=device)
