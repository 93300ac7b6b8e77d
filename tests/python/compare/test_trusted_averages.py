"""Averages, and halves whose resolution can be believed."""

from pathlib import Path

import compare_reference as reference
import mrcfile
import numpy as np
import pytest
import tomogram_scenes as scenes
import tomography_reference as tomography
from picking_support import (
    ANGLES,
    LUMPS,
    PLACES,
    SERIES,
    SHAPE,
    TEMPLATE,
    WEDGE,
    block,
    named,
    noise,
    particles,
    write,
)
from scipy.spatial.transform import Rotation

import wavefold as wf


def test_each_particle_has_its_own_ctf(command):
    particle = scenes.paint((24, 24, 24), LUMPS + 12, 0.9)
    for number, defocus in enumerate(np.linspace(30000, 60000, 8)):
        transfer = tomography.ctf(tomography.frequency(particle.shape) / 6, defocus, SERIES)
        write(f"{number}.mrc", reference.filtered(particle, transfer), 6)
        write(f"{number}_ctf.mrc", transfer, 6)
    files = {
        "rlnImageName": [f"{i}.mrc" for i in range(8)],
        "rlnCtfImage": [f"{i}_ctf.mrc" for i in range(8)],
    }
    Path("p.star").write_text(block("particles", **files, **named(ANGLES, (0, 0, 0))))
    command.run("average", "p.star", "-o", "average.mrc")
    assert reference.fsc(mrcfile.read("average.mrc"), particle)[1][1:11].min() > 0.95


def shells_claimed(result):
    """How far the FSC of the written halves reaches, in shells, or 0 if there are none."""
    if not Path("average_half1.mrc").exists():
        assert result["fsc"] is None
        return 0
    return tomography.last_shell(mrcfile.read("average_half1.mrc"), mrcfile.read("average_half2.mrc"))


def test_noise_has_no_resolution(match, command, average):
    write("TS_01.mrc", reference.filtered(noise((40, 88, 88)), reference.wedge((40, 88, 88), -60, 60)))
    write("template.mrc", TEMPLATE)
    assert match(*WEDGE, "--cutoff", 0, "--limit", 80, step=45)["picks"] == 80
    files = ("picks.star", "--tomogram", "TS_01.mrc", "--reference", "template.mrc", "-o", "aligned.star")
    command.run("align", *files, *WEDGE, "--max-angle", 20)
    assert shells_claimed(average(Path("aligned.star").read_text(), *WEDGE, "--halves")) < 2.5


def lattice_of_particles(seed, count, finest, sigma):
    """Writes particles with no detail beyond a frequency, and a sharper template. Gives their true poses."""
    tomogram, places, rotations = scenes.make_lattice(seed, LUMPS, count, finest, sigma)
    write("TS_01.mrc", tomogram)
    write("template.mrc", scenes.paint((20, 20, 20), LUMPS + 10, 0.8))
    truth = [tomography.Pick(place, rotation) for place, rotation in zip(places, rotations, strict=True)]
    wedge = reference.wedge((20, 20, 20), -60, 60)
    shells = tomography.last_shell(*(tomography.average(tomogram, truth[half::2], wedge) for half in (0, 1)))
    angles = Rotation.from_matrix(rotations.transpose(0, 2, 1)).as_euler("ZYZ", degrees=True)
    Path("truth.star").write_text(particles(places, angles))
    return shells


@pytest.mark.parametrize(
    ("count", "finest", "sigma"), [(128, 0.15, 1.2), (50, 0.5, 1.5)], ids=["blurred", "sharp"]
)
def test_the_template_adds_no_resolution(command, average, count, finest, sigma):
    right = lattice_of_particles(2, count, finest, sigma)
    files = ("truth.star", "--tomogram", "TS_01.mrc", "--reference", "template.mrc", "-o", "aligned.star")
    command.run("align", *files, *WEDGE, "--max-angle", 40)
    claimed = shells_claimed(average(Path("aligned.star").read_text(), *WEDGE, "--halves"))
    assert claimed == pytest.approx(right, abs=1.25)


def test_poses_that_saw_no_template_are_left_alone(average):
    right = lattice_of_particles(2, 32, 0.5, 1.5)
    assert shells_claimed(average(Path("truth.star").read_text(), *WEDGE, "--halves")) == pytest.approx(
        right, abs=0.4
    )


def test_picks_listed_twice_give_no_resolution(average):
    write("TS_01.mrc", noise((40, 80, 80)))
    places = np.repeat(10 + 20 * np.array(list(np.ndindex(4, 4, 2))), 2, axis=0)
    assert shells_claimed(average(particles(places), "--halves")) < 2.5


def test_a_shared_level_does_not_change_the_resolution(compare_data):
    halves = [mrcfile.read(compare_data / f"halfmaps/ribo_half{i}.mrc").astype(np.float32) for i in (1, 2)]
    mask = mrcfile.read(compare_data / "halfmaps/ribo_mask.mrc.gz")
    raised = [half + 100 * halves[0].std() for half in halves]
    assert wf.compare.postprocess(*raised, pixel_size=3, mask=mask).resolution == pytest.approx(6.4, abs=0.25)


def test_local_resolution_of_coarse_voxels(command):
    """The halves agree out to Nyquist, 26 Å."""
    signal = noise((32, 32, 32))
    for half in (1, 2):
        write(f"half{half}.mrc", signal + noise(signal.shape, 0.3, half), 13)
    command.run("fsc", "half1.mrc", "half2.mrc", "--local-resolution", "local.mrc")
    assert 26 <= mrcfile.read("local.mrc")[16, 16, 16] + 0.01 < 35


def test_masked_arrays_leave_their_masked_values_out():
    values = np.ma.masked_equal([[1.0, 2], [3, -9999]], -9999)
    assert wf.compare.stats(values).mean == pytest.approx(2)
    assert wf.compare.ccc(values, np.array([[2.0, 4], [6, 5]])) == pytest.approx(1)


def test_a_fine_local_search_is_possible(command):
    rotation = reference.euler((30, 50, 110), "relion")
    write("TS_01.mrc", scenes.plant(SHAPE, LUMPS, PLACES[:1], [rotation]))
    write("template.mrc", TEMPLATE)
    Path("p.star").write_text(particles(PLACES[:1], (30, 50.9, 110)))
    files = ("p.star", "--tomogram", "TS_01.mrc", "--reference", "template.mrc")
    result = command.json("align", *files, "--step", 0.5, "--max-angle", 1, "--no-refine")
    assert reference.angle_between(np.array(result["poses"][0]["rotation"]), rotation) < 0.8


def test_own_weights_of_arrays(device):
    particle = scenes.paint((24, 24, 24), LUMPS + 12, 0.9)
    frequency = tomography.frequency(particle.shape) / 6
    weights = [tomography.ctf(frequency, defocus, SERIES) for defocus in np.linspace(30000, 60000, 8)]
    boxes = [reference.filtered(particle, weight) for weight in weights]
    found = wf.compare.align(boxes, particle, weights=weights, max_angle=0, device=device)
    alone = wf.compare.align(boxes[5], particle, weight=weights[5], max_angle=0, device=device)
    assert found[5][0].score == pytest.approx(alone[0].score, abs=1e-4)
    mean = wf.compare.average(boxes, found, weights=weights, device=device)
    assert reference.fsc(mean, particle)[1][1:11].min() > 0.95


def test_halves_of_insignificant_picks_are_refused(device):
    boxes, poses = noise((8, 16, 16, 16)), [wf.compare.Pose(score=0.1, significance=0.8)] * 8
    with pytest.raises(ValueError, match="stand out from noise"):
        wf.compare.average_halves(boxes, poses, device=device)
    assert wf.compare.average_halves(boxes, poses, validate=False, device=device).half1.shape == (16,) * 3


def test_tomograms_of_unlike_grey_scales_weigh_alike(average):
    volumes = [scenes.plant(SHAPE, LUMPS, PLACES) + noise(SHAPE, 1, seed) for seed in (0, 1)]
    picks = particles(np.vstack([PLACES, PLACES]), rlnMicrographName=["A"] * 4 + ["B"] * 4)
    write("A.mrc", volumes[0])
    results = []
    for scale, level, options in [(1, 0, []), (50, 100, []), (50, 100, ["--no-rescale"])]:
        write("B.mrc", scale * volumes[1] + level)
        told = average(picks, "--tomogram", "B.mrc", *options, tomogram="A.mrc")
        results.append((told["scales"], mrcfile.read("average.mrc")))
    (unscaled, expected), (scales, mean), (_, plain) = results
    assert unscaled is None
    assert scales == pytest.approx([1, 1 / 50], rel=0.05)
    assert np.linalg.norm(mean - expected) < 0.05 * np.linalg.norm(expected)
    assert plain.mean() > 40
