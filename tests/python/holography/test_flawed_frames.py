"""Flaws of the sensor, the set-up and a series' first frames, which must not mislead the defaults."""

import hologram_scenes as scenes
import numpy as np
import pytest
from reconstruction_support import EMPTY, OPTICS, RADIUS, rms

from wavefold import holography as holo

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BEADS = np.exp(1.2j * (1 - scenes.dots(3, 6).real))
OTHER_SIDEBAND = tuple(-np.array(scenes.CARRIER))


def behind(depth, thing=BEADS):
    return scenes.travel(thing, depth, 0.12)


@pytest.mark.parametrize("fill", [np.nan, 0])
@pytest.mark.parametrize("count", [1, 3])
def test_a_dark_or_missing_surround_is_not_the_object(reconstruct, rng, fill, count):
    frames = np.stack([np.where(RADIUS > 120, fill, scenes.expose(behind(300), rng)) for _ in range(count)])
    result = reconstruct(frames)
    assert result.frame_depths == pytest.approx(300, abs=20)
    assert result.frame_verdicts == ["found"] * count


def test_a_wide_gap_casts_no_fringes(reconstruct, rng):
    result = reconstruct(np.where(RADIUS > 120, np.nan, scenes.expose(EMPTY, rng)), depth=300)
    assert np.isnan(result.phase[RADIUS > 125]).all()
    assert abs(result.phase[RADIUS < 110]).max() < 0.1


def test_hot_pixels_are_not_the_object(reconstruct, rng):
    frame = scenes.expose(behind(400, BEADS**0.5), rng, photons=200)
    clean = reconstruct(frame)
    frame[tuple(rng.integers(0, 256, (2, 5)))] = 16383
    result = reconstruct(frame)
    assert result.depth == pytest.approx(400, abs=20)
    assert rms(result.phase - clean.phase) < 0.02


@pytest.mark.parametrize("carrier", [(-0.43, -0.43), (-0.44, 0.02)])
def test_a_carrier_near_nyquist_keeps_clear_of_its_conjugate(reconstruct, rng, carrier):
    truth = 1.5 * scenes.bump(14)
    result = reconstruct(scenes.expose(np.exp(1j * truth), rng, carrier), depth=0)
    assert rms(result.phase - truth) < 0.05


def test_a_smooth_lens_does_not_outvote_the_details_on_it(reconstruct, rng):
    lens = np.exp(8j * scenes.bump(70, (256, 256), 512)) * scenes.dots(2, 3, 12, 512) ** 0.2
    result = reconstruct(scenes.expose(behind(150, lens), rng))
    assert result.focus.verdict == "uncertain" or result.depth == pytest.approx(150, abs=25)


@pytest.mark.parametrize(
    "options", [{}, {"depth": 300}, {"interval": (100, 600)}, {"refocus": False}], ids=str
)
@pytest.mark.parametrize("start", ["empty", "dark"])
def test_the_first_object_settles_a_series(reconstruct, rng, start, options):
    first = scenes.expose(EMPTY, rng, OTHER_SIDEBAND) if start == "empty" else rng.poisson(3, EMPTY.shape)
    frames = [first] * 3 + [scenes.expose(behind(300), rng, OTHER_SIDEBAND)] * 7
    result = reconstruct(np.array(frames, np.float32), **options)
    assert (result.geometry, result.conjugate) == ("off_axis", True)
    assert result.frame_depths[3:] == pytest.approx(300, abs=20)
    assert np.median(result.phase[-1][np.angle(BEADS) > 0]) == pytest.approx(1.08, abs=0.25)


def test_a_first_frame_of_one_beam_does_not_make_a_series_in_line(reconstruct, rng):
    frames = [rng.poisson(2000, EMPTY.shape)] + [scenes.expose(behind(300), rng)] * 4
    result = reconstruct(np.array(frames, np.float32))
    assert result.geometry == "off_axis"
    assert result.frame_depths[1:] == pytest.approx(300, abs=20)


def test_frames_that_lose_the_focus_say_so(reconstruct, rng):
    waves = [scenes.travel(scenes.dots(1), 300, 0.35), EMPTY, scenes.travel(scenes.dots(1), 200, 0.35)]
    with pytest.warns(UserWarning, match="no sure focus was found in 1 of 3 frames"):
        result = reconstruct(np.stack([scenes.expose(wave, rng, None) for wave in waves]))
    assert result.frame_verdicts == ["found", "none", "found"]
    assert result.frame_depths == pytest.approx([300, 300, 200], abs=5)


@pytest.mark.parametrize("noise", [0, 3])
def test_a_black_frame_does_not_break_the_phase(reconstruct, rng, noise):
    pistons = 1.5 * np.array([0, 1, 2, 3, 4, 4, 5, 6])
    frames = np.stack([scenes.expose(EMPTY * np.exp(1j * piston), rng) for piston in pistons])
    frames[5] = rng.poisson(noise, EMPTY.shape)
    levels = np.median(reconstruct(frames, depth=0).phase, (1, 2))
    assert np.delete(levels, 5) == pytest.approx(np.delete(pistons, 5), abs=0.05)


def test_a_gap_at_any_height_is_marked(reconstruct, rng):
    frames = np.stack([scenes.expose(behind(height), rng, None) for height in (200, 260, 350)])
    frames[1, 100:160] = np.nan
    assert np.isnan(reconstruct(frames, heights=(200, 260, 350)).phase).all(1).nonzero()[0].tolist() == list(
        range(100, 160)
    )


@pytest.mark.parametrize("depth", [0, 400])
def test_a_field_with_no_phase(command, rng, device, depth):
    np.save("frame.npy", scenes.expose(scenes.travel(scenes.dots(1), depth, 0.35), rng, None))
    command.run("holo", "convert", "frame.npy", "--to=field", *OPTICS, "-ofield.ohc")
    assert command.json("holo", "focus", "field.ohc", "--device", device)["depth"] == pytest.approx(
        depth, abs=5
    )


def test_particles_in_an_uneven_beam(rng, device):
    wave, truth = scenes.particle_scene(1)
    frame = scenes.expose(wave, rng, None, 3000 * scenes.bump(120))
    found = holo.find_particles(frame, (80, 420), pitch=1, wavelength=0.6, device=device)
    assert len(found) == len(truth)
    assert np.sort(found.z) == pytest.approx(np.sort(truth[:, 2]), abs=6)


def test_a_wide_particle_is_not_taken_for_its_spot(rng, device):
    wave = scenes.middle(scenes.travel(1 - 0.9 * (scenes.dome(12, (256, 256), 512) > 0), 400, 0.35))
    found = holo.find_particles(
        scenes.expose(wave, rng, None), (100, 600), pitch=1, wavelength=0.6, device=device
    )
    assert [(one.z, one.diameter) for one in found] == [
        (pytest.approx(400, abs=15), pytest.approx(24, abs=3))
    ]


def test_a_particle_that_hides_in_its_twin_is_said_to_be_uncertain(rng, device):
    frame = scenes.expose(scenes.travel(1 - 0.9 * (scenes.dome(14) > 0), 60), rng, None)
    with pytest.warns(UserWarning, match="the depth of 1 particle is uncertain"):
        holo.find_particles(frame, (30, 100), pitch=1, wavelength=scenes.WAVELENGTH, device=device)


def test_particles_need_in_line_frames(rng):
    with pytest.raises(ValueError, match="these have a carrier"):
        holo.find_particles(scenes.expose(behind(300), rng), (100, 600), pitch=1, wavelength=0.6)
