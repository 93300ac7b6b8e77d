"""Deformation, stacks, stable ground and resampling."""

import numpy as np
import offsets_scenes as scenes
import pytest
import resampling_reference
from offsets_scenes import Scene
from trust_checks import (
    FLAGS,
    NOTHING,
    SHIFT,
    SIZE,
    SMALL,
    STEADY,
    X,
    Y,
    check_trust,
    error_over_sigma,
    errors,
    ground,
    offsets_in,
    rms,
    save,
    write_map,
)

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore")

ROTATION = scenes.linear([[0, 0.04], [-0.04, 0]], SIZE / 2)
STRETCH = scenes.linear([[0.07, 0], [0, -0.03]], SIZE / 2)
MARGINS = scenes.glacier(middle=SIZE / 2, width=40, margin=60, speed=10)


@pytest.mark.parametrize(("motion", "limit"), [(STRETCH, 0.05), (MARGINS, 0.12)], ids=["stretch", "margins"])
def test_deformation(dense, motion, limit):
    scene = ground(38, motion)
    field = dense(scene, window=32, search=16, skip=16, deform=3)
    check_trust(scene, field, 0.97)
    assert np.median(np.linalg.norm(errors(scene, field), axis=-1)) < limit


def test_deformation_invents_nothing(dense):
    scene = ground(39, ROTATION)
    scene.secondary[:, 150:] = ground(40).secondary[:, 150:]
    field = dense(scene, deform=2, **SMALL)
    assert field.valid[:, :4].all()
    assert field.valid[:, 7:].sum() == 0


def test_a_stack_finds_what_no_pair_shows(dense):
    pairs = [scenes.speckle(240, SHIFT, 0.28, seed) for seed in range(16)]
    scene = Scene(
        np.stack([pair.reference for pair in pairs]), np.stack([pair.secondary for pair in pairs]), STEADY
    )
    field = dense(scene, stack=True, window=32, search=12, skip=32)
    check_trust(scene, field, 0.85)
    assert rms(errors(scene, field)) < 0.07
    assert 0.6 < error_over_sigma(scene, field) < 1.5


def test_stable_ground_removes_misregistration_and_sets_the_errors(command, gdal):
    """Registration is out by (0.6, -0.4) px and wobbles by 0.12 px. The ice moves 7.5 m a day south."""

    def motion(y, x):
        wobble = [0.12 * scenes.waves(y, x, seed, 0.004, 0.01, 30) for seed in (1, 2)]
        return 0.6 + wobble[0] + 5 * (x > 260), -0.4 + wobble[1]

    scene = scenes.terrain(400, motion, 41, change=0.1)
    write_map("a.tif", scene.reference)
    write_map("b.tif", scene.secondary)
    write_map("rock.tif", np.uint8(np.indices((400, 400))[1] < 250))
    said = command.json(
        "offsets", "a.tif", "b.tif", *FLAGS, "--stable-mask", "rock.tif", "--time-span", "10d", "-o", "o.npy"
    )
    assert np.allclose(said["stable_shift"], (0.6, -0.4), atol=0.08)
    assert said["stable_count"] > 80
    ice = np.load("o.npy")[:, 11:]
    assert abs(np.median(ice["raw_row"]) - 5.6) < 0.12
    for axis, truth in (("x", 0), ("y", -7.5)):
        error = ice[f"velocity_{axis}"] - truth
        assert abs(np.median(error)) < 0.15
        assert 0.6 < rms(error / ice[f"velocity_{axis}_error"]) < 1.6


def test_too_little_stable_ground_is_refused(dense):
    with pytest.raises(ValueError, match="stable"):
        dense(ground(42), stable_mask=X < 10, **SMALL)


def test_destriping_spares_the_glacier(dense):
    flow = scenes.glacier(middle=200, width=60, margin=20, speed=3)
    scene = scenes.terrain(400, scenes.striped(96, 0.25, 0.2, flow), 43, change=0.1)
    rock = abs(np.indices((400, 400))[1] - 200) > 50
    field = dense(scene, window=32, search=8, skip=16, stable_mask=rock, destripe=True)
    assert abs(field.settings["stripe_angle"] - np.degrees(np.arctan(0.2))) < 1.5
    assert rms(field.offsets[field.valid][:, 1]) < 0.05
    assert abs(np.nanmedian(field.offsets[abs(field.centers[..., 1] - 200) < 14][:, 0]) - 3) < 0.05


def test_resampling_restores_coherence(dense, offsets_data):
    """Real radar on a carrier, stretched and sheared by an exact Fourier sum."""
    secondary = np.fromfile(offsets_data / "envisat_ref.slc", "c8").reshape(384, 384)[64:320, 64:320]
    steps = np.arange(256)
    frequency = np.fft.fftfreq(256)
    rows = np.exp(2j * np.pi * np.outer(steps + 1.5 + np.sin(steps / 50), (frequency + 0.327) % 1 - 0.327))
    columns = np.exp(2j * np.pi * np.outer(steps - 1 + 0.006 * steps, frequency))
    reference = np.complex64(rows @ np.fft.fft2(secondary) @ columns.T / 256**2)
    field = dense(Scene(reference, secondary, NOTHING), window=32, search=8, skip=16)
    moved = wf.offsets.resample(secondary, field)
    assert moved.shape == reference.shape
    first, second = reference[24:-40, 24:-40], moved[24:-40, 24:-40]
    assert np.vdot(first, second).real / np.linalg.norm(first) / np.linalg.norm(second) > 0.993


def test_the_command_writes_the_resampled_secondary(command, gdal):
    scene = ground(44, scenes.linear([[0, 0.01], [-0.01, 0]], SIZE / 2), change=0, noise=0)
    write_map("a.tif", scene.reference)
    write_map("b.tif", scene.secondary)
    command.run("offsets", "a.tif", "b.tif", *FLAGS, "-o", "o.npy", "--resampled", "moved.tif")
    rasterio = pytest.importorskip("rasterio")
    with rasterio.open("moved.tif") as moved, rasterio.open("a.tif") as reference:
        assert moved.transform == reference.transform
        assert rms((moved.read(1) - scene.reference)[30:-50, 30:-50]) < 0.04 * scene.reference.std()


def test_deformation_follows_four_degrees_of_rotation(dense):
    cosine, sine = np.cos(np.radians(4)), np.sin(np.radians(4))
    scene = ground(58, scenes.linear([[cosine - 1, sine], [-sine, cosine - 1]], SIZE / 2))
    field = dense(scene, window=32, search=16, skip=16, deform=3)
    check_trust(scene, field, 0.97)
    assert np.median(np.linalg.norm(errors(scene, field), axis=-1)) < 0.05


@pytest.mark.parametrize("kind", ["real", "complex"])
def test_resampling_matches_the_reference(dense, kind, backend):
    scene = (
        ground(59, ROTATION) if kind == "real" else scenes.speckle(SIZE, SHIFT, 0.9, 60, carrier=(0.2, -0.1))
    )
    scene.secondary[100:104, 90:120] = np.nan
    field = dense(scene, **SMALL)
    moved = wf.offsets.resample(scene.secondary, field, device=backend)
    expected = resampling_reference.resample(scene.secondary, field)
    assert np.mean(np.isnan(moved) != np.isnan(expected)) < 1e-3
    assert np.sqrt(np.nanmean(abs(moved - expected) ** 2)) < 0.01 * np.nanstd(expected)


def test_a_drifting_carrier_can_be_deformed_but_has_no_phase_to_resample(dense):
    scene = scenes.speckle(SIZE, SHIFT, 0.8, 61, band=0.67, drift=0.0075)
    field = dense(scene, skip=32, deform=1)
    assert field.settings["deramp"] == "tops"
    check_trust(scene, field, 1)
    assert rms(errors(scene, field)) < 0.02
    with pytest.raises(ValueError, match="carrier drifts"):
        wf.offsets.resample(scene.secondary, field)


def test_a_stack_of_bands_with_unequal_brightness_and_an_empty_pair(command, device):
    pairs = [scenes.terrain(200, STEADY, seed, change=1.6) for seed in range(6)]
    for name, side in (("a.npy", "reference"), ("b.npy", "secondary")):
        np.save(
            name,
            [getattr(pair, side) * gain for pair, gain in zip(pairs, (1, 3, 0.5, np.nan, 1, 2), strict=True)],
        )
    told = command.json(
        "offsets", "a.npy", "b.npy", *FLAGS, "--stack", "-o", "o.npy", "--plot", "o.svg", "--device", device
    )
    assert told["matched"] == 25
    assert abs(offsets_in("o.npy") - SHIFT).max() < 0.4


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        (((3, 200, 200), (4, 200, 200)), {"stack": True}, "is 3x200x200 and the secondary 4x200x200"),
        (((3, 200, 200), (200, 200)), {"stack": True}, "three axes, but its shape is 200x200"),
        (((3, 200, 200),) * 2, {}, "stack takes its first axis"),
        (((200, 200),) * 2, {"deform": 1, "centers": [(90, 90), (99, 99)]}, "2 scattered centers"),
        (((200, 200),) * 2, {"deform": 1, "estimator": "ampcor"}, "need estimator"),
        (((200, 200),) * 2, {"destripe": True}, "needs stable_mask"),
        (((200, 200),) * 2, {"stable_mask": np.ones((20, 20))}, "is 20x20, but the reference is 200x200"),
        (((200, 200),) * 2, {"stable_mask": np.ones((200, 200))}, "0 of the 0 valid windows .* but 10"),
    ],
)
def test_bad_input(shapes, options, message):
    with pytest.raises(ValueError, match=message):
        wf.offsets.dense(*map(np.random.default_rng(0).random, shapes), **SMALL, **options)


def test_deformation_loses_no_window_to_gaps_or_to_a_step(dense):
    striped = scenes.with_fill(ground(67, change=0.1), Y % 33 < 10, (Y + 14) % 33 < 10, 0)
    for scene in (striped, ground(68, scenes.fault(column=190, slip=14), change=0.1)):
        plain, deformed = (dense(scene, **SMALL, deform=passes) for passes in (0, 2))
        assert plain.valid.mean() > 0.85
        assert deformed.valid[plain.valid].all()
        check_trust(scene, deformed, 0.85, false_count=2)


def test_layers_that_are_alike_count_once(dense):
    random = np.random.default_rng(0)
    images = (ground(seed).reference + random.normal(0, 3, (4, SIZE, SIZE)) for seed in (69, 70))
    assert not dense(Scene(*images, NOTHING), stack=True, **SMALL).valid.any()


def test_the_offsets_are_written_even_if_nothing_can_be_resampled(command):
    save(Scene(ground(71).reference, ground(72).secondary, NOTHING))
    done = command.run("offsets", "a.npy", "b.npy", *FLAGS, "-o", "o.npy", "--resampled", "moved.npy")
    assert "has no data" in done.stderr
    assert np.isnan(np.load("moved.npy")).all()
    assert np.load("o.npy")["reason"].all()
