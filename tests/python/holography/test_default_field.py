"""From a frame to the field on the sensor, by default."""

import hologram_scenes as scenes
import holography_reference as reference
import numpy as np
import pytest
from reconstruction_support import CELLS, EMPTY, INSIDE, OPTICS, RADIUS, X, Y, rms

from wavefold import holography as holo

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("pattern", ["none", "ruling", "odd rows", "Bayer", "faint fringes"])
def test_a_pattern_does_not_make_a_frame_off_axis(reconstruct, rng, pattern):
    wave = scenes.travel(scenes.dots(1), 200)
    if pattern == "ruling":
        wave = scenes.travel(wave * (1 - 0.5 * (X % 10 < 5)), 30)
    gain = {
        "odd rows": 1 + 0.05 * (Y % 2),
        "Bayer": np.array([[1, 0.3], [0.3, 0.1]])[Y % 2, X % 2],
        "faint fringes": 1 + 0.03 * np.cos(0.5 * X + 0.3 * Y),
    }.get(pattern, 1)
    result = reconstruct(scenes.expose(wave, rng, None, 2000 * gain))
    assert result.geometry == "in_line"
    assert pattern == "ruling" or result.depth == pytest.approx(200, abs=5)


@pytest.mark.parametrize("kind", ["plain", "saturated", "four pixels", "Bayer", "dim", "low"])
def test_the_carrier_is_found(reconstruct, rng, kind):
    carrier = {"four pixels": (-0.25, 0.0), "low": (-0.03, -0.02)}.get(kind, scenes.CARRIER)
    photons = {"Bayer": 2000 * np.array([[0.1, 1], [1, 0.1]])[Y % 2, X % 2], "dim": 0.1}.get(kind, 2000)
    frame = scenes.expose(np.exp(0.5j * scenes.bump(25)), rng, carrier, photons)
    result = reconstruct(np.minimum(frame, 5000) if kind == "saturated" else frame, depth=0)
    assert result.geometry == "off_axis"
    assert result.carrier == pytest.approx(carrier, abs=0.25 / 256)


def test_a_background_without_fringes_is_named(reconstruct, rng):
    with pytest.warns(UserWarning, match="the frame has fringes but the background has none"):
        reconstruct(
            scenes.expose(np.exp(1j * CELLS), rng), background=scenes.expose(EMPTY, rng, None), depth=0
        )


def test_a_real_low_carrier(reconstruct, picture):
    result = reconstruct(picture("low_carrier.jpg")[256:768, :512], depth=0)
    assert result.geometry == "off_axis"
    assert np.hypot(*result.carrier) == pytest.approx(0.0435, abs=0.003)


# Demodulation and backgrounds


@pytest.mark.parametrize("bins", [(61, 29), (61.5, 29.5)])
def test_the_rim_has_no_spikes(reconstruct, bins):
    needle = 1 - 0.7 / (1 + np.exp((np.hypot(Y - 128, np.maximum(110 - X, 0)) - 25) / 1.5))
    wave = needle * np.exp(0.15j * X / 256 * (Y - 128))
    carrier = (-bins[0] / 256, -bins[1] / 256)
    result = reconstruct(
        reference.record(wave, carrier), background=reference.record(EMPTY, carrier), depth=0
    )
    assert result.amplitude.max() < 1.35


def test_periodic_demodulation_is_kept(rng, device):
    frame = scenes.expose(np.exp(1j * CELLS), rng).astype(float)
    wave = holo.demodulate(frame, scenes.CARRIER, periodic=True, device=device)
    np.testing.assert_allclose(wave, reference.demodulate(frame, scenes.CARRIER), atol=1e-6)


@pytest.mark.parametrize("carrier", [None, scenes.CARRIER], ids=["in line", "off axis"])
def test_dark_corners_of_the_background_are_marked_and_do_no_harm(reconstruct, rng, carrier):
    lit = RADIUS < 140
    wave = scenes.travel(scenes.dots(1, 4), 200, 0.12 if carrier else 1)
    frame, empty, dark = (
        scenes.expose(each * lit, rng, carrier, 200) * gain + rng.normal(10, 2, lit.shape)
        for each, gain in ((wave, 1), (EMPTY, 1), (EMPTY, 0))
    )
    result = reconstruct(frame, background=empty, dark=dark)
    assert result.depth == pytest.approx(200, abs=15)
    assert np.isfinite(result.phase[RADIUS < 130]).all()
    assert np.isnan(result.phase[RADIUS > 160]).mean() > 0.9
    assert np.nanmax(result.amplitude) < 4


def test_an_uneven_beam_is_valid_everywhere(reconstruct, rng):
    beam = scenes.bump(110)
    result = reconstruct(
        scenes.expose(beam * np.exp(1j * CELLS), rng), background=scenes.expose(beam + 0j, rng), depth=0
    )
    assert np.isfinite(result.phase).all()
    assert rms((result.phase - CELLS)[INSIDE]) < 0.04


# Aberration


@pytest.mark.parametrize("edge_frequency", [0.02, 0.08])
def test_a_spherical_wave_is_taken_out_before_the_search(reconstruct, rng, edge_frequency):
    bowl = np.pi * edge_frequency / 128 * RADIUS**2
    beads = 1.5 * np.max([scenes.dome(9, center) for center in ((80, 90), (170, 150), (110, 180))], axis=0)
    wave = scenes.travel(np.exp(1j * beads), 0, 0.1)
    result = reconstruct(scenes.expose(scenes.bump(200, (90, 100)) * np.exp(1j * bowl) * wave, rng))
    assert result.depth == pytest.approx(0, abs=25)
    assert rms((result.phase - np.angle(wave))[INSIDE]) < 0.1
    assert result.aberration[2] == pytest.approx(np.pi * edge_frequency / 128, rel=0.03)


LARGE_OBJECTS = {
    "paraboloid": 12 * scenes.dome(100) ** 2,
    "long tails": 12 * scenes.bump(45),
    "over the border": 8 * scenes.dome(90, (128, 215)) ** 4,
}


@pytest.mark.parametrize("bowl", [0, 20])
@pytest.mark.parametrize("name", ["paraboloid", "over the border"])
def test_the_fit_leaves_a_large_object_whole(reconstruct, rng, name, bowl):
    phase = LARGE_OBJECTS[name]
    result = reconstruct(scenes.expose(np.exp(1j * (phase + bowl * (RADIUS / 128) ** 2)), rng), depth=0)
    assert rms((result.phase - phase)[INSIDE]) < 0.15


def test_long_tails_are_not_taken_for_a_bowl(reconstruct, rng):
    phase = LARGE_OBJECTS["long tails"]
    result = reconstruct(scenes.expose(np.exp(1j * phase), rng), depth=0)
    assert np.std((result.phase - phase)[INSIDE]) < 0.1


def test_the_fit_can_be_switched_off(command, rng):
    bowl = 10 * (RADIUS / 128) ** 2
    np.save("lens.npy", scenes.expose(np.exp(1j * bowl), rng))
    carrier = "--carrier={},{}".format(*scenes.CARRIER)
    command.run(
        "holo",
        "reconstruct",
        "lens.npy",
        *OPTICS,
        "--depth",
        "0um",
        carrier,
        "--aberration",
        "none",
        "-o",
        "out.npy",
    )
    assert np.std((np.load("out.npy")[1] - bowl)[INSIDE]) < 0.1


def test_a_real_non_telecentric_hologram(reconstruct, picture):
    result = reconstruct(picture("fly_non_telecentric.png"), pitch=7, wavelength=0.633)
    assert abs(result.depth) < 3000
    assert np.ptp(np.percentile(result.phase, [5, 95])) < 6
