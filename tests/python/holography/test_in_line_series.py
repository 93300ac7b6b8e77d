"""Moving backgrounds, particles, several heights and the single transform."""

import hologram_scenes as scenes
import holography_reference as reference
import numpy as np
import pytest
from reconstruction_support import EMPTY, OPTICS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_moving_background_removes_what_stands_still(reconstruct, rng):
    dirt = scenes.travel(scenes.dots(99, 4, 25), 90)
    objects = [scenes.dots(seed, 3, 5) for seed in range(9)]
    waves = [scenes.travel(each, 250) * dirt for each in objects]
    frames = np.stack([scenes.expose(wave, rng, None, 2000 + 60 * index) for index, wave in enumerate(waves)])
    result = reconstruct(frames, moving_background=7)
    assert result.depth == pytest.approx(250, abs=5)
    assert result.amplitude[4][abs(objects[4]) < 0.5].mean() < 0.65


def test_particles_in_three_dimensions(command, rng):
    wave, truth = scenes.particle_scene(1)
    np.save("frames.npy", [scenes.expose(wave, rng, None), scenes.expose(EMPTY, rng, None)])
    command.run("holo", "particles", "frames.npy", *OPTICS, "--interval", "80um,420um", "-o", "found.csv")
    table = np.genfromtxt("found.csv", delimiter=",", names=True)
    assert table.dtype.names == ("frame", "y", "x", "z", "diameter", "score")
    assert len(table) == len(truth)
    assert not table["frame"].any()
    distances = np.hypot(table["y"][:, None] - truth[:, 0], table["x"][:, None] - truth[:, 1])
    assert distances.min(0).max() < 1
    assert np.median(abs(table["z"][distances.argmin(0)] - truth[:, 2])) < 1.5
    assert np.median(table["diameter"]) == pytest.approx(5, abs=0.7)


def test_several_heights_give_a_dense_objects_phase(reconstruct, rng):
    tissue = scenes.make_object("clear tissue", rng)
    heights = (200, 260, 350)
    frames = np.stack(
        [scenes.expose(scenes.middle(scenes.travel(tissue, height)), rng, None) for height in heights]
    )
    result = reconstruct(frames, heights=heights)
    assert scenes.field_error(result.amplitude * np.exp(1j * result.phase), scenes.middle(tissue)) < 0.3


def test_heights_must_match_the_frames(reconstruct, rng):
    frames = np.stack([scenes.expose(EMPTY, rng, None) for _ in range(3)])
    with pytest.raises(ValueError, match="2 depths, but there are 3 frames"):
        reconstruct(frames, heights=(200, 260))


def test_the_single_fft_model_in_reconstruct(command, holography_data, picture):
    optics = ("--pitch", "5um", "--wavelength", "633nm", "--model", "single_fft", "--depth", "650mm")
    result = command.json(
        "holo", "reconstruct", holography_data / "horse_fresnel.tif", *optics, "-o", "out.npy"
    )
    frame = picture("horse_fresnel.tif").astype(float)
    expected, pitch = reference.fresnel_transform(frame - frame.mean(), (5, 5), 0.633, -650e3)
    assert result["pitch"] == pytest.approx(pitch)
    assert np.corrcoef(np.load("out.npy")[0].ravel(), abs(expected).ravel())[0, 1] > 0.999
