"""What is decided before matching: missing data, the prefilter and the carrier; and the stated error."""

from dataclasses import replace

import numpy as np
import offsets_reference as classic
import offsets_scenes as scenes
import pytest
from offsets_scenes import Scene
from scipy import ndimage
from trust_checks import (
    FLAGS,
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
LARGE = (4096, 4096)


def lakes(move):
    return (np.hypot(Y - 90 - move, X - 100) < 55) | (np.hypot(Y - 230 - move, X - 210) < 45)


def test_a_hidden_true_lag_does_not_promote_another(dense):
    """The masks differ, so in some windows the true lag has too little overlap."""
    scene = ground(22, change=0.1)
    field = dense(scene, reference_mask=~lakes(0), secondary_mask=~lakes(-14), window=32, search=16, skip=16)
    check_trust(scene, field, 0.65)


@pytest.mark.parametrize(
    ("first", "second", "value", "share"),
    [
        (lakes(0), lakes(-14), -9999, 0.62),
        (lakes(0), lakes(-14), np.finfo("f4").min, 0.62),
        (abs(Y - 140) < 10, abs(Y - 140) < 10, 0, 0.8),
        ((Y + 0.17 * X) % 64 < 10, (Y + 0.17 * X) % 64 < 10, np.nan, 0.85),
    ],
    ids=["-9999", "lowest float", "zero rows", "NaN stripes"],
)
def test_fill_is_found(dense, first, second, value, share):
    scene = scenes.with_fill(ground(23), first, second, value)
    check_trust(scene, dense(scene, **SMALL), share)


def test_fill_in_radar_is_found_reported_and_can_be_kept(dense):
    scene = scenes.with_fill(scenes.speckle(SIZE, SHIFT, 0.8, 24), X > 200, X > 190, 0)
    field = dense(scene, **SMALL)
    check_trust(scene, field, 0.65)
    assert field.settings["nodata"] == [[0], [0]]
    assert dense(scene, nodata="none", **SMALL).settings["nodata"] == [[], []]


@pytest.mark.parametrize(
    ("rows", "nodata", "more"),
    [
        (np.s_[:0], [], {}),
        (np.s_[:300], [0], {}),
        (np.s_[400:700], [0], {}),
        (
            np.s_[400:700],
            [0],
            {"coarse_search": 12, "deform": 1, "stable_mask": np.broadcast_to(True, LARGE)},
        ),
    ],
    ids=["no fill", "sampled", "missed", "missed in several rounds"],
)
def test_a_gpu_starts_again_if_its_sample_missed_the_fill(gpu, rows, nodata, more):
    """Under a memory limit the whole is looked at first. One image is complex, which draws a warning."""
    first = np.random.default_rng(0).uniform(1, 2, LARGE).astype("f4")
    second = np.roll(first, (2, -3), (0, 1)).astype("c8")
    second[rows, 1000:2000] = 0
    options, told = {"window": 32, "search": 5, "skip": 100, "device": gpu, **more}, []
    with pytest.warns(UserWarning, match="one image is real") as warned:
        field = wf.offsets.dense(first, second, progress=lambda done, _: told.append(done), **options)
    assert len(warned) == 1
    assert told == sorted(told)
    assert field.settings["nodata"] == [[], nodata]
    assert np.median(field.raw_offsets[field.valid], 0) == pytest.approx((2, -3), abs=0.05)
    limited = wf.offsets.dense(first, second, memory_limit=10**10, **options)
    np.testing.assert_array_equal(field.offsets, limited.offsets)


def test_particles_get_no_advice_to_drop_zeros(command):
    save(scenes.particles(SIZE, SHIFT, 25))
    assert "--nodata" not in command.run("offsets", "a.npy", "b.npy", *FLAGS, "-o", "o.npy").stderr


@pytest.mark.parametrize("kind", ["alpha", "mask", "second band"])
def test_a_file_says_where_it_has_data(command, tmp_path, kind, gdal):
    """What lies under a mask is textured and does not move; a band's no-data value is in mid-range."""
    scene = ground(26)
    hidden = X < 150
    for name, image in (("a", scene.reference), ("b", scene.secondary)):
        image = np.uint16(np.where(hidden, scene.reference, image)) | 1
        if kind == "alpha":
            write_map(f"{name}.tif", np.stack([image, np.uint16(65535) * ~hidden]), alpha="yes")
        elif kind == "mask":
            write_map(f"{name}.tif", image, mask=~hidden)
        else:
            np.where(hidden & ((X + Y) % 7 > 0), np.uint16(1000), image).tofile(f"{name}.raw")
            bands = "".join(
                f'<VRTRasterBand dataType="UInt16" band="{band}" subClass="VRTRawRasterBand">'
                f"<NoDataValue>{value}</NoDataValue>"
                f'<SourceFilename relativeToVRT="1">{name}.raw</SourceFilename>'
                "</VRTRasterBand>"
                for band, value in ((1, 0), (2, 1000))
            )
            text = f'<VRTDataset rasterXSize="{SIZE}" rasterYSize="{SIZE}">{bands}</VRTDataset>'
            (tmp_path / f"{name}.vrt").write_text(text)
    inputs = ("a.vrt", "b.vrt", "--band", 2) if kind == "second band" else ("a.tif", "b.tif")
    command.run("offsets", *inputs, *FLAGS, "-o", "o.npy")
    offsets = offsets_in("o.npy")
    assert np.isnan(offsets[:, :4]).all()
    assert abs(offsets[:, 6:] - SHIFT).max() < 0.3


@pytest.mark.parametrize("scale", [1e-30, 1e18])
def test_the_unit_of_brightness_does_not_matter(dense, scale):
    scene = ground(27)
    scaled = replace(scene, reference=scene.reference * scale, secondary=scene.secondary * scale)
    check_trust(scaled, dense(scaled, **SMALL), 1)


def test_cloud(dense):
    scene = scenes.with_cloud(ground(28), 29)
    check_trust(scene, dense(scene, **SMALL), 0.75, false_count=1)


def test_shadows_that_move_are_not_motion(dense):
    scene = scenes.with_shadows(ground(30), 31)
    field = dense(scene, **SMALL)
    check_trust(scene, field, 0.9, false_count=2)
    assert field.settings["prefilter"] == "wallis"
    assert dense(scene, prefilter="none", **SMALL).settings["prefilter"] == "none"


def test_smooth_noisy_snow(dense):
    scene = ground(32, change=0.1, noise=0.3, widths=(4, 8))
    field = dense(scene, **SMALL)
    check_trust(scene, field, 0.85, false_count=2)
    assert error_over_sigma(scene, field) < 1.6


@pytest.mark.parametrize("options", [{}, {"prefilter": "none"}], ids=["default", "no prefilter"])
def test_oblique_ridges(dense, options):
    scene = scenes.ridges(SIZE, SHIFT, 33, unique=0.25, noise=0.05)
    field = dense(scene, skip=32, **options)
    check_trust(scene, field, 0.95)
    assert rms(errors(scene, field)) < 0.03
    assert field.peak.max() <= 1.001


@pytest.mark.parametrize("options", [{}, {"prefilter": "none"}], ids=["default", "no prefilter"])
def test_a_slope_in_brightness_gives_no_bias(dense, options):
    first, second = classic.texture_pair(Y.shape, SHIFT, seed=34)
    scene = Scene(first + 0.3 * X, second + 0.3 * X, STEADY)
    field = dense(scene, skip=32, **options)
    check_trust(scene, field, 1)
    assert abs(errors(scene, field).mean(0)).max() < 0.01


@pytest.mark.parametrize(
    ("making", "options", "limit"),
    [
        ({"band": 0.97}, {}, 0.012),
        ({"band": 0.96, "carrier": (0.2, -0.1)}, {}, 0.012),
        ({"band": 0.67, "drift": 0.0075}, {}, 0.016),
        ({}, {"prefilter": "high_pass"}, 0.012),
    ],
    ids=["wide band", "wide band on a carrier", "TOPS", "prefilter"],
)
def test_complex_images_give_no_bias(dense, making, options, limit):
    scene = scenes.speckle(552, SHIFT, 0.8, 35, **making)
    field = dense(scene, **options)
    check_trust(scene, field, 1)
    assert rms(errors(scene, field)) < limit
    assert error_over_sigma(scene, field) < 1.6


def test_detected_amplitudes_are_not_pulled_to_whole_pixels(dense):
    scene = scenes.speckle(552, (2.25, -1.25), 0.8, 36)
    scene = replace(scene, reference=abs(scene.reference), secondary=abs(scene.secondary))
    field = dense(scene)
    check_trust(scene, field, 1)
    assert abs(errors(scene, field).mean(0)).max() < 0.05
    assert rms(errors(scene, field)) < 0.08
    assert error_over_sigma(scene, field) < 1.5


ROTATION = scenes.linear([[0, 0.04], [-0.04, 0]], SIZE / 2)
STRETCH = scenes.linear([[0.07, 0], [0, -0.03]], SIZE / 2)


@pytest.mark.parametrize("motion", [ROTATION, STRETCH], ids=["rotation", "stretch"])
def test_sigma_covers_strain(dense, motion):
    scene = ground(37, motion, change=0.15)
    field = dense(scene, **SMALL)
    check_trust(scene, field, 0.97)
    assert 0.4 < error_over_sigma(scene, field) < 1.4


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("first", [0, 94, 95, 191, 1197])
def test_a_narrow_gap_is_found_wherever_it_lies(axis, first):
    image = np.random.default_rng(0).normal(100, 5, (1200, 1200))
    np.moveaxis(image, axis, 0)[first : first + 3] = -1
    field = wf.offsets.dense(image, image + 1, centers=[(600, 600)], memory_limit=8_000_000)
    assert field.settings["nodata"] == [[-1], [0]]


@pytest.mark.parametrize("width", [1, 2, 14])
def test_scan_line_gaps_of_any_width_are_fill(dense, width):
    scene = ground(58)
    kept = np.mod(Y + 0.15 * X, 32) >= width
    scene = replace(scene, reference=scene.reference * kept, secondary=scene.secondary * kept)
    field = dense(scene)
    assert field.settings["nodata"] == [[0], [0]]
    check_trust(scene, field, 0.9)


def test_black_dots_on_a_bright_ground_are_no_fill():
    rng = np.random.default_rng(1)
    dots = ndimage.distance_transform_edt(rng.random((300, 300)) > 0.04) < 2.2
    image = np.where(dots, 0, rng.normal(200, 3, dots.shape))
    assert wf.offsets.dense(image, image).settings["nodata"] == [[], []]


def test_clipped_shadows_are_no_fill():
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(300, 300)), 1.5)
    image = (image - np.quantile(image, 0.008)).clip(0)
    # A block of 3 by 3 zeros would be fill by another rule.
    image[ndimage.binary_dilation(ndimage.binary_erosion(image == 0, np.ones((3, 3))), iterations=3)] += 1e-3
    assert wf.offsets.dense(image, image).settings["nodata"] == [[], []]


@pytest.mark.parametrize("more", [{}, {"deform": 1}, {"max_window": 64}])
@pytest.mark.parametrize("kind", ["cloud", "drift"])
def test_decisions_do_not_depend_on_strips(dense, kind, more):
    scene = (
        scenes.speckle(SIZE, SHIFT, 0.6, 55, band=0.67, drift=0.0075)
        if kind == "drift"
        else scenes.with_cloud(ground(56), 57)
    )
    scene = scenes.with_fill(scene, X + Y < 130, X + Y < 120, 0)
    whole = dense(scene, **SMALL, **more, threads=1)
    cut = dense(scene, **SMALL, **more, threads=1, memory_limit=3_000_000, gpu_memory_limit=6_000_000)
    assert cut.settings == whole.settings
    for name in ("raw_offsets", "covariance", "false_match", "reason"):
        np.testing.assert_array_equal(getattr(cut, name), getattr(whole, name), name)


@pytest.mark.parametrize("value", [0, -9999])
@pytest.mark.parametrize("where", ["pixels", "lines"])
def test_fill_too_thin_for_a_patch_is_found(dense, where, value):
    dead = (
        np.random.default_rng(0).random(Y.shape) < 1e-3
        if where == "pixels"
        else (X % 40 == 0) | (Y % 40 == 0)
    )
    scene = scenes.with_fill(
        Scene(*(1000 + 20 * one for one in classic.texture_pair(Y.shape, SHIFT)), STEADY), dead, dead, value
    )
    field = dense(scene, **SMALL)
    assert field.settings["nodata"] == [[value], [value]]
    check_trust(scene, field, 1)


@pytest.mark.parametrize("share", [0.03, 0.1])
def test_the_error_holds_where_few_samples_are_clear_of_holes(dense, share):
    scene = scenes.with_fill(
        ground(73, change=0.1), *np.random.default_rng(0).random((2, SIZE, SIZE)) < share, np.nan
    )
    field = dense(scene, **SMALL)
    assert share > 0.05 or field.valid.mean() > 0.9
    assert (
        abs(errors(scene, field)) < 6 * np.sqrt(field.covariance.diagonal(axis1=2, axis2=3))[field.valid]
    ).all()
