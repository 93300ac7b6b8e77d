"""A valid window is a match that can be trusted, and the checks leave good matches alone."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import offsets_reference as classic
import offsets_scenes as scenes
import pytest
import tifffile
import verdict_reference
from offsets_scenes import Scene
from scipy import ndimage, special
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
    rms,
    save,
)
from verdict_reference import Reason

import wavefold as wf

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("kind", ["speckle", "ground", "short search", "scattered"])
def test_unrelated_images_do_not_match(dense, kind):
    scene = Scene(ground(1).reference, ground(2).secondary, NOTHING)
    options = SMALL
    if kind == "speckle":
        scene = replace(scenes.speckle(552, SHIFT, 0, 3), motion=NOTHING)
        options = {}
    if kind == "short search":
        options = SMALL | {"search": 4}
    if kind == "scattered":
        options = {"window": 32, "centers": np.random.default_rng(0).integers(40, SIZE - 40, (60, 2))}
    check_trust(scene, dense(scene, **options), 0)


@pytest.mark.parametrize("window", [4, 6, 8, 12, 16])
@pytest.mark.parametrize("blur", [0, 1.5, 4])
def test_small_windows_do_not_match_unrelated_images(dense, window, blur):
    first, second = ndimage.gaussian_filter(
        np.random.default_rng(window).normal(size=(2, 400, 400)), (0, blur, blur)
    )
    assert dense(Scene(first, second, NOTHING), window=window, search=8, skip=8).valid.mean() < 0.002


@pytest.mark.parametrize("window", [8, 12, 16])
def test_clean_small_windows_match(dense, window):
    scene = Scene(*classic.texture_pair((200, 200), SHIFT, 1, seed=window), STEADY)
    check_trust(scene, dense(scene, window=window, search=6, skip=8), 0.97)


def test_a_window_does_not_follow_the_edge_of_a_shadow(dense):
    scene = ground(22)
    blots = ndimage.gaussian_filter(np.random.default_rng(23).normal(size=Y.shape), 14, mode="wrap")
    light = 1 - 0.55 * special.expit(40 * (blots / blots.std() - 0.5))
    first, second = (image + 30 * image.std() for image in (scene.reference, scene.secondary))
    scene = Scene(first * light, second * np.roll(light, (10, 12), (0, 1)), scene.motion)
    field = dense(scene, **SMALL)
    follows = np.linalg.norm(field.raw_offsets - (10, 12), axis=-1) < 1
    assert (field.false_match[follows] < 1e-4).any()
    assert not field.valid[follows].any()
    assert field.valid.mean() > 0.9


def test_clean_slide_of_one_window(dense):
    """No neighbor agrees with it, but all of it moves."""
    scene = ground(24)
    scene.secondary[121:153, 103:135] = scene.reference[112:144, 112:144]
    field = dense(scene, window=32, search=16, skip=32)
    assert abs(field.offsets[3, 3] - (9, -9)).max() < 0.2


def test_larger_windows_find_nothing_in_noise(dense):
    scene = replace(scenes.speckle(424, SHIFT, 0, 4), motion=NOTHING)
    assert dense(scene, window=32, skip=32, max_window=128).valid.sum() <= 1


def test_the_command_says_that_nothing_matched(command):
    save(scenes.speckle(424, SHIFT, 0, 5))
    done = command.run("offsets", "a.npy", "b.npy", "-o", "o.npy", "--json")
    assert json.loads(done.stdout)["matched"] == 0
    assert "weak" in done.stderr


def test_weak_matches_are_kept_where_neighbors_agree(dense):
    """Half of the peaks are right, but none is significant by itself."""
    scene = scenes.speckle(680, SHIFT, 0.32, 6, carrier=(0.17, 0))
    check_trust(scene, dense(scene), 0.45, false_count=1)


def test_motion_beyond_the_search_is_not_valid(dense):
    scene = ground(7, scenes.uniform(17.6, 2))
    check_trust(scene, dense(scene, **SMALL), 0)


def test_raw_values_and_reasons_are_kept(dense):
    scene = ground(8)
    scene.secondary[:, 150:] = ground(9).secondary[:, 150:]
    scene.reference[:60, :60] = np.nan
    field = dense(scene, **SMALL)
    assert np.array_equal(field.valid, field.reason == Reason.VALID)
    assert np.isnan(field.offsets[~field.valid]).all()
    assert (field.covariance[~field.valid] == 99 * np.eye(2)).all()
    assert np.array_equal(field.offsets[field.valid], field.raw_offsets[field.valid])
    assert field.reason[0, 0] == Reason.NO_DATA
    assert np.isfinite(field.raw_offsets[:, 6:]).all()
    assert np.mean(field.reason[:, 6:] == Reason.WEAK) > 0.6
    assert field.false_match[field.valid].max() < 1e-4 < np.median(field.false_match[:, 6:])
    unchecked = dense(scene, validate=False, **SMALL)
    weak = field.reason == Reason.WEAK
    assert np.array_equal(unchecked.offsets[weak], field.raw_offsets[weak])


def test_a_peak_on_the_border_is_not_valid(dense):
    field = dense(ground(10, scenes.uniform(16.2, 2)), **SMALL)
    assert field.at_border.mean() > 0.9
    assert not field.valid[field.at_border].any()
    assert (field.reason[field.at_border] == Reason.AT_BORDER).all()


def test_filling_gives_no_speed_to_decorrelated_ground(command):
    scene = ground(11)
    scene.secondary[:, 150:] = ground(12).secondary[:, 150:]
    save(scene)
    command.run(
        "offsets",
        "a.npy",
        "b.npy",
        *FLAGS,
        "--fill",
        "--time-span",
        "16d",
        "--pixel-size",
        "15m",
        "-o",
        "o.npy",
    )
    records = np.load("o.npy")
    assert np.isnan(records["speed"][:, 7:]).all()
    assert np.allclose(records["speed"][:, :4], np.hypot(*SHIFT) * 15 / 16, atol=0.2)
    assert (records["reason"][:, 7:] != 0).all()
    assert np.isfinite(records["raw_row"] + records["raw_column"] + records["false_match"]).all()


def test_truly_repeating_ridges_are_not_guessed(dense):
    scene = scenes.ridges(SIZE, SHIFT, 13, unique=0.1, noise=0.3)
    check_trust(scene, dense(scene, **SMALL), 0, false_count=1)


@pytest.mark.parametrize("periods", [(8.1, 9.3), (12.2, 14.6), (17.3, 7.8)])
def test_the_repeat_nearest_to_a_whole_lag_is_not_taken_for_the_match(device, periods):
    rng = np.random.default_rng(0)
    y, x = np.indices((300, 300))
    images = [
        np.sin(2 * np.pi * (y - down) / periods[0]) + np.sin(2 * np.pi * (x - across) / periods[1])
        for down, across in ((0, 0), (3.3, -5.6))
    ]
    with pytest.warns(UserWarning, match="ambiguous"):
        field = wf.offsets.dense(*(image + rng.normal(0, 0.02, y.shape) for image in images), device=device)
    assert not field.valid.any()


@pytest.mark.parametrize("centers", [[(150, 150)], [(60, 70), (61, 72), (200, 110), (120, 240)]])
def test_clean_points_need_no_neighbors(dense, centers):
    for scene in (ground(14), scenes.speckle(SIZE, SHIFT, 0.6, 15)):
        check_trust(scene, dense(scene, centers=centers), 1)


def test_clean_grid_of_two_by_two(dense):
    scene = scenes.terrain(240, STEADY, 16)
    check_trust(scene, dense(scene), 1)


def test_clean_trunk_one_window_wide(dense):
    """No neighbor across the flow agrees with it, and the margins shear by up to 0.4."""
    scene = ground(17, scenes.glacier(middle=128, width=36, margin=40, speed=10))
    field = dense(scene, window=32, search=16, skip=32)
    assert (field.centers[:, 3, 1] == 128).all()
    assert abs(field.offsets[:, 3] - (10.2, -0.3)).max() < 0.3
    check_trust(scene, field, 0.65, false_count=2)


def test_clean_step_of_a_fault(dense):
    scene = ground(18, scenes.fault(column=190, slip=6))
    check_trust(scene, dense(scene, **SMALL), 0.92, false_count=2)


@pytest.mark.parametrize(("blur", "limit"), [(1.5, 0.007), (4, 0.028)])
def test_clean_smooth_texture_keeps_its_precision(dense, blur, limit):
    scene = Scene(*classic.texture_pair((488, 488), SHIFT, blur, seed=19), STEADY)
    field = dense(scene)
    check_trust(scene, field, 1)
    assert rms(errors(scene, field)) < limit
    assert 0.65 < error_over_sigma(scene, field) < 1.5


@pytest.mark.parametrize(("density", "pattern", "share"), [(0.012, 0, 0.97), (0.006, 3, 0.85)])
def test_clean_particles_on_a_dark_ground(dense, density, pattern, share):
    """The ground is not fill, and the camera's faint fixed pattern must not be raised above the particles."""
    scene = scenes.particles(SIZE, SHIFT, 20, density, pattern)
    check_trust(scene, dense(scene, **SMALL), share, false_count=1)


def test_clean_real_radar(dense, offsets_data):
    rasterio, h5py = map(pytest.importorskip, ("rasterio", "h5py"))
    envisat = np.fromfile(offsets_data / "envisat_ref.slc", "c8").reshape(384, 384)
    with rasterio.open(offsets_data / "envisat_sec.tif") as file:
        scene = Scene(envisat, file.read(1), scenes.uniform(2.3, -1.7))
    field = dense(scene, window=32, search=12, skip=32)
    check_trust(scene, field, 0.98)
    assert rms(errors(scene, field)) < 0.03
    with h5py.File(offsets_data / "winnipeg_ref.h5") as file:
        winnipeg = file["science/LSAR/SLC/swaths/frequencyA/HH"][()]
    resampled = np.fromfile(offsets_data / "winnipeg_sec.slc", "c8").reshape(250, 250)
    scene = Scene(winnipeg, resampled, scenes.uniform(0, 0))
    check_trust(scene, dense(scene, window=32, search=12, skip=32), 0.97)


def test_clean_ampcor_stays_raw(dense):
    scene = scenes.speckle(SIZE, SHIFT, 0, 21)
    settings = classic.Params(deramp=1)
    expected = classic.dense_offsets(
        scene.reference, scene.secondary, settings, classic.grid(Y.shape, settings)
    )
    field = dense(scene, estimator="ampcor")
    assert field.valid.all()
    assert abs(field.offsets - expected["offsets"]).max() < 1.01 / 64


def test_real_glacier_keeps_its_trunk_and_loses_its_false_matches(dense, offsets_data):
    images = (tifffile.imread(offsets_data / f"yahtse_2016{day}.tif") for day in ("0718", "0803"))
    field = dense(Scene(*images, NOTHING), window=32, search=24, skip=16)
    peer = np.load(offsets_data / "yahtse_autorift.npy")
    distance = np.linalg.norm(field.offsets - peer, axis=-1)
    assert np.mean(distance[np.isfinite(distance)] < 1) > 0.985
    assert np.mean(field.offsets[field.valid][:, 0] < -2) < 0.003, "nothing here flows north"
    assert field.valid.mean() > 0.85
    assert field.valid[np.linalg.norm(peer, axis=-1) > 5].mean() > 0.85
    assert abs(field.offsets[20, 14] - (14.3, -5.3)).max() < 0.3


HARD = {
    "weak speckle": lambda: scenes.speckle(200, SHIFT, 0.5, 1, carrier=(0.2, 0)),
    "wide band": lambda: scenes.speckle(200, SHIFT, 0.8, 2, band=0.9),
    "drift": lambda: scenes.speckle(200, SHIFT, 0.8, 3, band=0.67, drift=0.0075),
    "strain": lambda: scenes.terrain(200, scenes.linear([[0.05, 0], [0.02, -0.03]], 100), 4),
    "snow": lambda: scenes.terrain(200, STEADY, 5, change=0.1, noise=0.3, widths=(4, 8)),
    "gaps": lambda: scenes.with_fill(scenes.terrain(200, STEADY, 6), *2 * [(X + Y)[:200, :200] % 90 < 9], 0),
    "particles": lambda: scenes.particles(200, SHIFT, 7),
    "ridges": lambda: scenes.ridges(200, SHIFT, 8, unique=0.15, noise=0.2),
}


@pytest.mark.parametrize("name", HARD)
def test_the_default_matches_the_reference(name, backend):
    scene = HARD[name]()
    options = {"window": 32, "search": 14, "skip": 32}  # so that no pad leaves the image
    expected = verdict_reference.dense(scene.reference, scene.secondary, **options)
    field = wf.offsets.dense(scene.reference, scene.secondary, **options, device=backend)
    np.testing.assert_array_equal(field.reason, expected.reason)
    sigma = np.sqrt(expected.covariance.diagonal(axis1=2, axis2=3))[field.valid]
    assert (abs(field.offsets - expected.offsets)[field.valid] < 0.25 * sigma).all()
    stated = np.sqrt(field.covariance.diagonal(axis1=2, axis2=3))[field.valid]
    assert np.median(abs(stated / sigma - 1)) < 0.02
    is_told = (expected.false_match > 1e-30) & (field.reason != Reason.NOT_REFINED)  # float32 has no less
    np.testing.assert_allclose(
        np.log(field.false_match[is_told]), np.log(expected.false_match[is_told]), rtol=0.02, atol=0.02
    )


def test_a_coarse_search_follows_only_trusted_matches(dense):
    scene = scenes.terrain(420, scenes.uniform(21.3, -18.6), 51)
    scene.secondary[:, 230:] = scenes.terrain(420, STEADY, 52).secondary[:, 230:]
    field = dense(scene, window=32, search=4, skip=32, margin=28, coarse_search=26)
    assert (abs(field.gross - (21, -19)) <= 1).all()
    check_trust(scene, field, 0.5)


def test_the_plot_has_the_speed_and_the_reasons(command):
    scene = ground(53)
    scene.secondary[:, 150:] = ground(54).secondary[:, 150:]
    save(scene)
    options = ("--time-span", "16d", "--pixel-size", "15m", "--plot", "o.svg")
    told = command.json("offsets", "a.npy", "b.npy", *FLAGS, *options, "-o", "o.npy")
    texts = [text.text for text in ElementTree.parse("o.svg").iterfind(".//{*}text")]
    assert f"{told['reasons']['weak']} weak" in texts
    highest = float(texts[texts.index("Speed (m/day)") + 2])
    assert highest == pytest.approx(np.nanmax(np.load("o.npy")["speed"]), rel=0.01)
