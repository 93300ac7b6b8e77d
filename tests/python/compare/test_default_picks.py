"""What match picks by default."""

from pathlib import Path

import compare_reference as reference
import mrcfile
import numpy as np
import pytest
import tomogram_scenes as scenes
import tomography_reference as tomography
from picking_support import (
    ANGLES,
    CLUTTER,
    COORDINATES,
    LUMPS,
    ORIGINS,
    PLACES,
    SHAPE,
    TEMPLATE,
    WEDGE,
    assert_exactly,
    four_particles,
    likeness,
    noise,
    numbers,
    positions,
    star_texts,
    write,
)
from scipy import ndimage
from scipy.spatial.transform import Rotation

import wavefold as wf


def precision_and_recall(match, cases):
    found = picked = planted = 0
    for scene in cases:
        write("TS_01.mrc", scene.tomogram, scene.pixel_size)
        write("template.mrc", scene.template, scene.pixel_size)
        result = match(*WEDGE, step=20)
        found += scenes.count_found(positions(result), scene.positions)
        picked += result["picks"]
        planted += len(scene.positions)
    return found / max(picked, 1), found / planted


def with_background(kind):
    """Writes the four particles under a slow background that is several times as strong as they are."""
    four_particles()
    slow = np.indices(SHAPE)[2] if kind == "gradient" else ndimage.gaussian_filter(noise(SHAPE, seed=1), 5)
    write("TS_01.mrc", mrcfile.read("TS_01.mrc") + (12 if kind == "gradient" else 3) * slow / slow.std())


@pytest.mark.parametrize("kind", ["gradient", "clouds"])
def test_a_slow_background_does_not_hide_particles(match, kind):
    with_background(kind)
    assert match("--no-whiten", step=90)["picks"] < 3
    result = match("--save-score", "score.mrc", "--save-index", "index.mrc", step=90)
    assert result["whitened"]
    assert_exactly(result, PLACES)
    assert_exactly(match("--reuse-score", "score.mrc", "--reuse-index", "index.mrc", step=90), PLACES)


def test_a_block_for_the_plain_search_serves_the_whitened_one(match):
    with_background("clouds")
    block = f"--block={2 * len(TEMPLATE) - 2}"
    result = match(block, step=90)
    assert result["whitened"]
    assert result["blocks"] <= match(block, "--no-whiten", step=90)["blocks"]
    assert_exactly(result, PLACES)


def test_scores_stay_plain_unless_whitening_finds_more(match):
    four_particles()
    assert not match()["whitened"]
    write("TS_01.mrc", mrcfile.read("TS_01.mrc") + 0.03 * np.indices(SHAPE)[2])
    result = match()
    assert not result["whitened"]
    assert_exactly(result, PLACES)
    with_background("gradient")
    assert not match("--cutoff", 0.5)["whitened"]


@pytest.mark.parametrize("sigma", [0, 1e-4])
def test_a_simulation_without_noise_gives_only_its_particles(match, sigma):
    four_particles(sigma=0)
    write("TS_01.mrc", ndimage.gaussian_filter(mrcfile.read("TS_01.mrc"), 1.5) + sigma * noise(SHAPE, seed=1))
    write("template.mrc", ndimage.gaussian_filter(mrcfile.read("template.mrc"), 1.5))
    result = match(step=90)
    assert not result["whitened"]
    assert_exactly(result, PLACES)


@pytest.mark.parametrize("width", [1, 2])
def test_smoothed_noise_is_not_whitened_into_particles(match, width):
    write("TS_01.mrc", ndimage.gaussian_filter(noise(SHAPE, seed=1), width))
    write("template.mrc", ndimage.gaussian_filter(TEMPLATE, 1.5))
    result = match(step=90)
    assert not result["whitened"]
    assert result["picks"] <= 2


def test_picks_among_gold_membrane_and_carbon(match):
    cases = [scenes.make_scene(201, 12, CLUTTER, noise=4), scenes.make_scene(202, 12, CLUTTER, noise=3)]
    precision, recall = precision_and_recall(match, cases)
    assert precision >= 0.8
    assert recall >= 0.75


def test_a_smoothed_tomogram_keeps_its_particles(match):
    four_particles(sigma=0.3)
    write("TS_01.mrc", ndimage.gaussian_filter(mrcfile.read("TS_01.mrc"), 1.5))
    result = match(step=30)
    assert result["cutoff"] < 1
    assert_exactly(result, PLACES)


@pytest.mark.parametrize("density", [4, 10])
def test_dense_beads_that_fit_fairly_are_dropped(match, density):
    shape = (34, 94, 64)
    places = np.vstack([PLACES, np.add(PLACES[2:], (0, 32, 0))])
    beads = np.zeros(shape)
    beads[6:26, 50:70, 24:44] = density * TEMPLATE.max() * reference.sphere((20, 20, 20), 4)
    write("TS_01.mrc", scenes.plant(shape, LUMPS, places) + beads + noise(shape, 0.6 * TEMPLATE.max()))
    write("template.mrc", TEMPLATE)
    assert_exactly(match(step=30), places, 2)


def test_a_template_off_its_centre_draws_a_warning():
    tomogram = scenes.plant(SHAPE, LUMPS, PLACES) + noise(SHAPE, 0.3)
    with pytest.warns(UserWarning, match="voxels from the centre of the template's box"):
        wf.compare.match_template(tomogram, np.pad(TEMPLATE, ((0, 10), (5, 5), (5, 5))), step=120)


@pytest.mark.parametrize(
    ("axes", "words"),
    [((0, 2, 1), "along z and the tilt axis along x"), ((1, 0, 2), "along y and the tilt axis along z")],
)
def test_a_wedge_along_other_axes_is_named(axes, words):
    tomogram = reference.filtered(noise((48, 48, 48)), reference.wedge((48, 48, 48), -60, 60))
    with pytest.warns(UserWarning, match=words):
        wf.compare.match_template(tomogram.transpose(axes), TEMPLATE, step=120, tilt_range=(-60, 60))


def test_picks_in_a_crowd(match):
    precision, recall = precision_and_recall(match, [scenes.make_scene(203, 80, noise=4, apart=12)])
    assert precision >= 0.9
    assert recall >= 0.88


def test_clean_scene_loses_no_particle(match):
    _, recall = precision_and_recall(match, [scenes.make_scene(204, noise=4)])
    assert recall >= 0.85


def test_noise_gives_next_to_no_pick(match):
    write("TS_01.mrc", noise((32, 56, 56)))
    write("template.mrc", TEMPLATE)
    assert match(step=30)["picks"] <= 3


def test_one_clear_particle_has_no_ghosts(match):
    write("TS_01.mrc", scenes.plant((36, 44, 44), LUMPS, [(22, 22, 18)]) + noise((36, 44, 44), 0.2))
    write("template.mrc", TEMPLATE)
    assert_exactly(match(step=30), [(22, 22, 18)])


@pytest.mark.parametrize("side", [20, 40])
def test_the_box_does_not_decide_the_picks(match, side):
    truth = 12 + 17 * np.array(list(np.ndindex(3, 3, 2)))
    write("TS_01.mrc", scenes.plant((42, 58, 58), LUMPS, truth) + noise((42, 58, 58), 0.5))
    write("template.mrc", scenes.paint((side,) * 3, LUMPS + side // 2))
    result = match()
    assert scenes.count_found(positions(result), truth, 1) == len(truth)
    assert result["picks"] <= len(truth) + 2


def test_the_diameter_is_measured_or_given(match):
    four_particles()
    assert match()["diameter"] == pytest.approx(10 * tomography.measure_diameter(TEMPLATE), rel=0.1)
    result = match("--diameter", "160A")
    assert result["diameter"] == pytest.approx(160)
    assert_exactly(result, PLACES)


def test_empty_space_does_not_lower_the_cutoff(match):
    slab = np.zeros((96, 56, 56))
    slab[36:60] = noise((24, 56, 56))
    write("TS_01.mrc", slab)
    write("template.mrc", TEMPLATE)
    assert match(step=60)["picks"] <= 3


def test_dark_particles_are_found_and_aligned(match, command, average):
    write("TS_01.mrc", noise(SHAPE, 0.3) - scenes.plant(SHAPE, LUMPS, PLACES))
    write("template.mrc", TEMPLATE)
    result = match(step=30)
    assert_exactly(result, PLACES)
    assert result["contrast"] == "inverted"
    files = ("picks.star", "--tomogram", "TS_01.mrc", "--reference", "template.mrc", "-o", "a.star")
    command.run("align", *files, "--max-angle", 20)
    average(Path("a.star").read_text())
    assert likeness() < -0.85


def test_a_named_contrast_is_kept(match):
    four_particles()
    assert scenes.count_found(positions(match("--invert")), PLACES, 1) == 0


def test_a_named_inverted_contrast_picks_dark_particles(match):
    write("TS_01.mrc", noise(SHAPE, 0.3) - scenes.plant(SHAPE, LUMPS, PLACES))
    write("template.mrc", TEMPLATE)
    assert_exactly(match("--invert", "--save-score=score.mrc", "--save-index=index.mrc", step=90), PLACES)
    assert_exactly(match("--invert", "--reuse-score=score.mrc", "--reuse-index=index.mrc", step=90), PLACES)


def test_default_search_is_coarse_and_then_refined(match):
    truth = np.array([(12.3, 12.6, 12.0), (29.5, 13.2, 11.6)])
    rotations = Rotation.random(2, random_state=3).as_matrix()
    write("TS_01.mrc", scenes.plant((24, 26, 42), LUMPS, truth, rotations) + noise((24, 26, 42), 0.3))
    write("template.mrc", TEMPLATE)
    result = match(step=None)
    assert result["rotations"] <= 5000
    table = star_texts("picks.star")["particles"]
    assert len(table["rlnAngleRot"]) == 2
    origins = numbers(table, ORIGINS) / 10 if ORIGINS[0] in table else 0
    for place, angles in zip(numbers(table, COORDINATES) - origins, numbers(table, ANGLES), strict=True):
        nearest = np.linalg.norm(truth - place, axis=1).argmin()
        assert np.linalg.norm(truth[nearest] - place) < 0.35
        assert reference.angle_between(reference.euler(angles, "relion"), rotations[nearest]) < 5


def test_named_mask_and_rotations_keep_the_plain_scores(device):
    tomogram = scenes.plant(SHAPE, LUMPS, PLACES) + noise(SHAPE, 0.5)
    mask = reference.sphere(TEMPLATE.shape, 8, 2)
    rotations = np.array([np.eye(3), reference.euler((30, 50, 110), "relion")])
    found = wf.compare.match_template(tomogram, TEMPLATE, mask=mask, rotations=rotations, device=device)
    score, _, sigma = reference.match_template(tomogram, TEMPLATE, mask, rotations)
    assert abs(np.asarray(found.score) - score).max() < 1e-4
    assert found.sigma == pytest.approx(sigma, rel=1e-3)


def test_named_cutoff_keeps_the_real_microtubule(match, compare_data):
    tomogram = mrcfile.read(compare_data / "subtomogram/microtubule_tomogram.mrc.gz")
    write("TS_01.mrc", tomogram, 10.52)
    write("template.mrc", tomogram[2:34, 49:81, 48:80], 10.52)
    write("mask.mrc", reference.sphere((32, 32, 32), 12, 3), 10.52)
    assert match("--mask", "mask.mrc", "--radius", 3, "--cutoff", 0.28)["picks"] == 53


def test_picking_again_uses_the_saved_maps(match):
    """Half of the saved map is wiped, which a new search would not notice."""
    four_particles()
    first = match("--save-score", "score.mrc", "--save-index", "index.mrc", step=30)
    saved = ("--reuse-score", "score.mrc", "--reuse-index", "index.mrc")
    assert positions(match(*saved, step=30)) == pytest.approx(positions(first), abs=0.01)
    score = mrcfile.read("score.mrc").copy()
    score[:, :, 32:] = 0
    write("score.mrc", score)
    assert_exactly(match(*saved, step=30), PLACES[PLACES[:, 0] < 32])


def test_mask_of_two_signed_byte_values(match):
    four_particles()
    mask = np.full(SHAPE, -128, np.int8)
    mask[:, :, :32] = -127
    mrcfile.write("mask.mrc", mask, voxel_size=10)
    assert_exactly(match("--tomogram-mask", "mask.mrc", "--cutoff", 0.6), PLACES[PLACES[:, 0] < 32])


def test_arrays_give_the_picks_of_the_command(match, device):
    scene = scenes.make_scene(205, 6, ("gold",), shape=(30, 56, 56))
    write("TS_01.mrc", -scene.tomogram)
    write("template.mrc", scene.template)
    told = match(*WEDGE, step=30)
    found = wf.compare.match_template(
        -scene.tomogram, scene.template, step=30, tilt_range=(-60, 60), device=device
    )
    picks = found.peaks()
    assert (found.contrast, 10 * found.diameter) == ("inverted", pytest.approx(told["diameter"]))
    places = np.array([pick.position_xyz + pick.pose.shift_xyz for pick in picks])
    assert places == pytest.approx(positions(told), abs=0.02)
    assert scenes.count_found(places, scene.positions, 1) == len(scene.positions)
    assert min(pick.significance for pick in picks) > 1
    assert [pick.position_xyz for pick in found.peaks(limit=2)] == [place for place, _, _ in picks[:2]]


@pytest.mark.parametrize(("faint", "clutter", "kept"), [(0.26, 1, 9), (0.7, 1, 12), (0.26, 0, 12)])
def test_faint_picks_are_doubted_only_among_clutter(match, faint, clutter, kept):
    truth = 12 + 20 * np.array(list(np.ndindex(4, 3, 1)))
    shape = (24, 90, 84)
    density = scenes.plant(shape, LUMPS, truth[:9]) + faint * scenes.plant(shape, LUMPS, truth[9:])
    gold = 20 * scenes.paint(shape, [(x, 76, 12) for x in (12, 32, 52, 72)], 1.5)
    write("TS_01.mrc", density + clutter * gold + noise(shape, 0.7))
    write("template.mrc", TEMPLATE)
    assert scenes.count_found(positions(match("--no-clutter-check")), truth) >= 11
    assert scenes.count_found(positions(match()), truth) == kept


@pytest.mark.parametrize("particles", [6, 0])
def test_a_filament_is_picked_only_if_it_is_all_there_is(match, particles):
    def rod(start, length):
        return [(start[0] + along, *start[1:]) for along in range(length)]

    shape, truth = (24, 70, 90), np.array([(x, y, 12) for y in (14, 32) for x in (17, 45, 73)])[:particles]
    sites = [site for x, y, z in truth for site in rod((x - 6, y, z), 13)] + rod((0, 54, 12), 90)
    write("TS_01.mrc", scenes.paint(shape, sites, 1.5) + noise(shape, 2.5))
    write("template.mrc", scenes.paint((22,) * 3, rod((5, 11, 11), 13), 1.5))
    unchecked, picks = (positions(match(*options)) for options in (["--no-clutter-check"], []))
    assert sum(abs(unchecked[:, 1] - 54) < 2) >= 3
    if particles:
        assert scenes.count_found(picks, truth) == len(picks) == particles
    else:
        assert sum(abs(picks[:, 1] - 54) < 2) >= 3


def test_more_false_positives_are_no_more_significant(match):
    write("TS_01.mrc", noise((32, 56, 56)))
    write("template.mrc", TEMPLATE)
    peaks = match("--false-positives=10000", step=45)["peaks"]
    assert len(peaks) > 20
    assert sum(peak["significance"] > 1 for peak in peaks) <= 3


def test_maps_of_another_search_are_refused(match, command):
    four_particles()
    match("--save-score", "score.mrc", "--save-index", "index.mrc", step=40)
    write("other.mrc", scenes.paint((20, 20, 20), scenes.make_lumps(1) + 10))
    saved = ("--reuse-score=score.mrc", "--reuse-index=index.mrc", "--step=40", "-oagain.star")
    assert "another" in command.error("match", "TS_01.mrc", "--template=other.mrc", *saved)


def test_several_tomograms_in_one_call(match, average):
    four_particles()
    write("TS_02.mrc", scenes.plant(SHAPE, LUMPS, PLACES[:2]) + noise(SHAPE, 0.3, 1))
    result = match("TS_02.mrc", "--plot=picks.svg")
    for number, truth in enumerate((PLACES, PLACES[:2])):
        own = [peak["position_xyz"] for peak in result["peaks"] if peak["tomogram"] == number]
        assert scenes.count_found(own, truth, 0.5) == len(truth) == result["tomograms"][number]["picks"]
    assert average(None, "--tomogram=TS_02.mrc")["particles"] == 6
    assert likeness() > 0.9
    assert all(word in Path("picks.svg").read_text() for word in ("TS_02.mrc", "Cut-off"))
