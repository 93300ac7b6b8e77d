"""The default focus and its verdict."""

import hologram_scenes as scenes
import holography_reference as reference
import numpy as np
import pytest
from reconstruction_support import EMPTY, OPTICS
from scipy import ndimage

from wavefold import holography as holo

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("recording", scenes.RECORDINGS)
@pytest.mark.parametrize("name", scenes.OBJECTS)
def test_the_focus_is_right_or_is_said_to_be_doubtful(reconstruct, name, recording):
    scene = scenes.make_scene(name, recording, 10)
    result = reconstruct(scene.frame, background=scene.background)
    is_hard = recording.startswith("in line") and ("cells" in name or name == "clear tissue")
    if abs(result.depth - scene.depth) > scene.tolerance * (1.6 if name == "smooth cells" else 1):
        assert is_hard, f"{result.depth:.0f} for {scene.depth:.0f}"
        assert result.focus.verdict != "found"


@pytest.mark.parametrize("recording", ["off axis", "in line"])
def test_a_plain_focus_is_reported_as_found(command, recording):
    scene = scenes.make_scene("opaque particles", recording, 10)
    np.save("frame.npy", scene.frame)
    for name in (("focus",), ("reconstruct", "-o", "out.npy")):
        result = command.json("holo", *name, "frame.npy", *OPTICS)
        assert result["focus_verdict"] == "found"
        assert result["depth"] == pytest.approx(scene.depth, abs=scene.tolerance)


@pytest.mark.parametrize("depth", [700, 1300])
def test_an_object_beyond_the_critical_distance(reconstruct, rng, depth):
    wave = scenes.middle(scenes.travel(scenes.dots(5, 6, size=1024), depth))
    assert reconstruct(scenes.expose(wave, rng, None)).depth == pytest.approx(depth, rel=0.02)


@pytest.mark.parametrize("delay", [5, 6])
def test_round_cells_are_not_focused_on_their_caustics(reconstruct, rng, delay):
    balls = np.max([scenes.dome(18, center) for center in ((80, 90), (170, 100), (120, 180))], axis=0)
    result = reconstruct(scenes.expose(scenes.travel(np.exp(1j * delay * balls), 250, 0.11), rng))
    assert result.depth == pytest.approx(250, abs=35)


@pytest.mark.parametrize("carrier", [None, scenes.CARRIER], ids=["in line", "off axis"])
@pytest.mark.parametrize("seed", range(20, 26))
def test_round_cells_are_in_focus_or_are_said_to_be_doubtful(reconstruct, seed, carrier):
    """Off axis, a depth is right within half the depth of field, which is a quarter of a wave."""
    rng = np.random.default_rng(seed)
    balls = np.max([scenes.dome(rng.uniform(14, 26), at) for at in rng.uniform(60, 196, (4, 2))], axis=0)
    depth = rng.uniform(100, 400)
    wave = scenes.travel(np.exp(1j * rng.uniform(2, 6) * balls), depth, 0.11 if carrier else 0.3)
    result = reconstruct(scenes.expose(wave, rng, carrier).clip(0, 12000 if carrier else 5600))
    assert result.focus.verdict != "found" or abs(result.depth - depth) < (69 if carrier else 19)


@pytest.mark.parametrize("seed", [22, 44, 72, 78, 81])
def test_speckle_on_a_dark_ground_has_no_sure_focus_elsewhere(reconstruct, seed):
    rng = np.random.default_rng(seed)
    rough = 3 * (scenes.dome(60) > 0) * np.exp(2j * np.pi * rng.random((256, 256)))
    stray = 1 + 0.2 * ndimage.gaussian_filter(rng.normal(size=(256, 256)), 2)
    result = reconstruct(scenes.expose(scenes.travel(rough, 250, 0.11) * stray, rng))
    assert result.focus.verdict != "found" or abs(abs(result.depth) - 250) < 69


@pytest.mark.parametrize("radius", [3, 5, 8])
def test_the_focus_follows_opaque_discs_in_line(reconstruct, rng, radius):
    depths = [250, 290, 330, 370]
    waves = [scenes.travel(scenes.dots(1, radius, 6), depth, 0.3) for depth in depths]
    result = reconstruct(np.stack([scenes.expose(wave, rng, None) for wave in waves]))
    assert list(result.frame_depths) == pytest.approx(depths, abs=10)


@pytest.mark.parametrize("radius", [12, 15])
def test_the_rings_of_one_large_disc_do_not_outvote_its_tone(reconstruct, rng, radius):
    wave = scenes.middle(scenes.travel(1 - 0.9 * (scenes.dome(radius, (250, 260), 512) > 0), 330, 0.3), 320)
    assert reconstruct(scenes.expose(wave, rng, None)).depth == pytest.approx(330, abs=12)


def test_a_zero_of_the_sensors_response_is_not_a_focus(reconstruct, rng):
    """A frame that was smoothed, as by demosaicing, has one ring in its spectrum, at high frequencies."""
    frame = scenes.expose(
        scenes.middle(scenes.travel(scenes.dots(5, 8, 12, 1024), 1800), 512), rng, None, 100
    )
    assert reconstruct(ndimage.uniform_filter(frame, 3)).depth == pytest.approx(1800, rel=0.02)


@pytest.mark.parametrize("has_background", [False, True])
@pytest.mark.parametrize("carrier", [None, scenes.CARRIER], ids=["in line", "off axis"])
def test_an_empty_frame_has_no_focus(reconstruct, rng, carrier, has_background):
    background = scenes.expose(EMPTY, rng, carrier) if has_background else None
    result = reconstruct(scenes.expose(EMPTY, rng, carrier), background=background)
    assert result.depth == 0
    assert result.focus.verdict == "none"


@pytest.mark.parametrize("moved", [0, 5])
def test_a_real_cell_needs_no_metric(reconstruct, holography_data, moved):
    cell = np.load(holography_data / "cell_field.npz")["field"]
    cell = reference.propagate(cell, (0.139, 0.139), 0.647 / 1.3333, moved, "edge")
    result = reconstruct(cell, pitch=0.139, wavelength=0.647, index=1.3333)
    assert result.depth - moved == pytest.approx(0.9, abs=0.3)


def test_real_holograms_that_focus_keep_their_depth(reconstruct, holography_data, picture):
    sphere = np.load(holography_data / "sphere_inline.npz")
    optics = {"pitch": 0.0851, "wavelength": 0.66, "index": 1.33}
    result = reconstruct(sphere["hologram"], background=sphere["backgrounds"].mean(0), **optics)
    assert result.depth == pytest.approx(17, abs=0.7)
    result = reconstruct(picture("usaf_off_axis.tif"), pitch=6.9, wavelength=0.633)
    assert abs(result.depth) == pytest.approx(28800, abs=2200)


def test_a_named_metric_is_kept(device):
    wave = scenes.travel(scenes.dots(1), 200)
    found = holo.autofocus(
        wave, (100, 300), pitch=1, wavelength=0.6, metric="tog", padding="none", device=device
    )
    assert found.depth == pytest.approx(reference.autofocus(wave, (1, 1), 0.6, 100, 300)[0], abs=0.05)


def test_the_focus_follows_a_drift_after_an_empty_frame(reconstruct, rng):
    depths = [100, 150, 200, 250, 300]
    waves = [EMPTY] + [scenes.travel(scenes.dots(1, 5), depth, 0.12) for depth in depths]
    result = reconstruct(
        np.stack([scenes.expose(wave, rng) for wave in waves]), background=scenes.expose(EMPTY, rng)
    )
    assert result.amplitude[1:, abs(scenes.dots(1, 5)) < 0.5].mean(1).max() < 0.4
    assert list(result.frame_depths[1:]) == pytest.approx(depths, abs=8)


def test_a_steady_series_keeps_one_depth(reconstruct, rng):
    wave = scenes.travel(scenes.dots(1, 5), 150, 0.12)
    result = reconstruct(
        np.stack([scenes.expose(wave, rng) for _ in range(4)]), background=scenes.expose(EMPTY, rng)
    )
    assert np.ptp(result.frame_depths) == 0
