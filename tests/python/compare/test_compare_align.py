"""Poses, symmetries, alignment and averaging."""

import compare_reference as reference
import numpy as np
import pytest
from reference import peak_error
from scipy.spatial.transform import Rotation

from wavefold import compare
from wavefold.compare import Pose

CONVENTIONS = ["eman", "relion", "tom"]
TILTS = (-60, 60)
ORDERS = {
    "C1": 1,
    "c7": 7,
    "D2": 4,
    "D7": 14,
    "T": 12,
    "tet": 12,
    "O": 24,
    "I": 60,
    "I1": 60,
    "I3": 60,
    "icos": 60,
}


def random_rotations(count, seed=0):
    return Rotation.from_quat(np.random.default_rng(seed).standard_normal((count, 4))).as_matrix()


def observed(model, count, sigma, tilts=TILTS):
    """Noisy copies with a missing wedge, and their poses."""
    random = np.random.default_rng(1)
    poses = [Pose(rotation, random.uniform(-2, 2, 3)) for rotation in random_rotations(count)]
    copies = (reference.transform(model, pose.rotation, pose.shift_xyz, 3) for pose in poses)
    wedge = reference.wedge(model.shape, *tilts)
    return np.array(
        [reference.filtered(one + sigma * random.standard_normal(model.shape), wedge) for one in copies]
    ), poses


@pytest.fixture(scope="module")
def model():
    return reference.make_particle(24, width=1.2)


def test_what_each_program_stores():
    angles, shift = (30, 50, 110), np.array([2.0, -1, 3])
    eman, relion, tom = (Pose.from_angles(angles, shift, convention=name) for name in CONVENTIONS)
    assert eman.inverse().rotation[0] == pytest.approx([-0.5982, 0.3521, 0.7198], abs=1e-4)
    for pose, name, stored_shift in [
        (eman.inverse(), "eman", shift),
        (relion, "relion", -shift),
        (tom, "tom", shift),
    ]:
        assert pose.rotation == pytest.approx(reference.euler(angles, name))
        assert pose.shift_xyz == pytest.approx(stored_shift)


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_angles_come_back(convention):
    poles = [reference.euler((20, tilt, 50), convention) for tilt in (0, 180, 1e-6)]
    for rotation in [*random_rotations(20), *poles]:
        pose = Pose(rotation, (1, -2, 3))
        back = Pose.from_angles(pose.angles(convention), pose.stored_shift(convention), convention=convention)
        assert back.rotation == pytest.approx(rotation, abs=1e-7)
        assert back.shift_xyz == pytest.approx([1, -2, 3], abs=1e-6)


@pytest.mark.parametrize(("name", "order"), ORDERS.items())
def test_searches_cover_each_symmetry(name, order):
    group, tried = compare.symmetry_group(name), compare.sphere_rotations(15, symmetry=name)
    assert len(group) == order
    assert np.einsum("aij,bjk,cik->abc", group, group, group).max(-1) == pytest.approx(3)
    traces = np.einsum("aij,bik,skj->abs", random_rotations(100), tried, group, optimize=True).max((1, 2))
    assert np.degrees(np.arccos((traces.min() - 1) / 2)) < 15
    assert len(tried) < 2 * len(compare.sphere_rotations(15)) / order
    assert compare.angle_between(tried[-1], tried[-1] @ group[-1], symmetry=name) < 1e-5


@pytest.mark.parametrize(("fold", "views"), [(1, 419), (2, 211), (6, 75)])
def test_sphere_search_is_emans(fold, views):
    rotations = compare.sphere_rotations(10, symmetry=f"C{fold}", in_plane=90)
    assert len(rotations) == 4 * views
    assert rotations == pytest.approx(reference.euler(reference.orientations(10, 90, fold), "eman"))


def test_grid_search_is_emans():
    assert len(compare.grid_rotations()) == 24624
    only = compare.grid_rotations(az=(30, 31, 5), alt=(50, 50, 5), phi=(110, 111, 5))
    assert pytest.approx(reference.euler((30, 50, 110), "eman")) == only[0].T


@pytest.mark.parametrize("shape", [(16, 16, 16), (13, 18, 21)])
def test_transform_and_filter(backend, shape):
    volume, pose = (
        np.random.default_rng(0).standard_normal(shape),
        Pose(random_rotations(1)[0], (1.5, -2, 0.25)),
    )
    assert (
        peak_error(
            compare.transform(volume, pose, device=backend),
            reference.transform(volume, pose.rotation, pose.shift_xyz),
        )
        < 1e-5
    )
    expected = reference.filtered(volume + 3, reference.wedge(shape, -40, 60))
    assert peak_error(compare.filtered(volume + 3, tilt_range=(-40, 60), device=backend), expected) < 1e-5


@pytest.mark.parametrize("score", ["ccc", "ccc_tomo", "constrained"])
@pytest.mark.parametrize("crop", [np.s_[:], np.s_[1:, 3:, :]])
def test_grid_scores(backend, model, score, crop):
    particle, template = observed(model, 1, 0.3)[0][0][crop] + 7, model[crop]
    rotations, tilts = random_rotations(40), None if score == "ccc" else TILTS
    weight = 1.0 if tilts is None else compare.fourier_weights(template.shape, tilt_range=tilts)
    options = {"rotations": rotations, "best": 40, "refine": False, "mask": np.ones_like(template)}
    poses = compare.align(particle, template, score=score, tilt_range=tilts, device=backend, **options)
    expected = reference.align(particle, template, rotations, 3, 40, score.replace("_", "."), weight)
    for pose, (value, rotation, shift) in zip(poses, expected, strict=True):
        assert pose.score == pytest.approx(value, rel=1e-5)
        assert (pose.rotation.tolist(), pose.shift_xyz.tolist()) == (rotation.tolist(), shift.tolist())


@pytest.mark.parametrize(
    ("shape", "search"),
    [
        ((18, 19, 35), 3),
        ((19, 18, 18), 4),
        ((37, 36, 40), 6),
        ((54, 55, 54), 11),
        ((20, 20, 20), 0),
        ((20, 21, 22), 8),
    ],
)
def test_each_particle_is_scored_about_its_own_shift(backend, shape, search):
    random = np.random.default_rng(search)
    template, *particles = random.standard_normal((11, *shape))
    weights = [compare.fourier_weights(shape, tilt_range=(-60, 40 + 5 * (i // 3))) for i in range(10)]
    centers, rotations = random.integers(-30, 30, (10, 3)), random_rotations(3)
    found = compare.align(
        particles,
        template,
        weights=weights,
        initial=[Pose(np.eye(3), center) for center in centers],
        search=search,
        rotations=rotations,
        best=3,
        refine=False,
        mask=np.ones(shape),
        device=backend,
    )
    for poses, particle, weight, center in zip(found, particles, weights, centers, strict=True):
        centered = np.roll(particle, -center[::-1], (0, 1, 2))
        expected = reference.align(centered, template, rotations, search, 3, "constrained", weight)
        for pose, (value, _, shift) in zip(poses, expected, strict=True):
            assert pose.score == pytest.approx(value, abs=1e-7)
            assert pose.shift_xyz.tolist() == (center + shift).tolist()


@pytest.mark.parametrize("shape", [(24, 24, 24), (21, 26, 23)])
def test_a_reference_is_rotated_out_to_its_farthest_voxel(backend, shape):
    random = np.random.default_rng(0)
    template, particle, rotations = np.zeros(shape), random.standard_normal(shape), random_rotations(30)
    template[6, 8, 7], template[12, 11, 13] = 1, -0.5
    options = {"rotations": rotations, "best": 30, "refine": False, "mask": np.ones(shape)}
    found = compare.align(particle, template, search=2, device=backend, **options)
    expected = reference.align(particle, template, rotations, 2, 30, "constrained", 1.0)
    assert [pose.score for pose in found] == pytest.approx([value for value, *_ in expected], abs=1e-6)


def test_narrow_and_wide_searches_refine_alike(device, model):
    particle = observed(model, 1, 0.1)[0][0]
    options = {"rotations": random_rotations(4), "tilt_range": TILTS, "device": device}
    narrow, wide = (compare.align(particle, model, search=search, **options)[0] for search in (3, 9))
    assert narrow.score == pytest.approx(wide.score, rel=1e-5)
    assert narrow.shift_xyz == pytest.approx(wide.shift_xyz, abs=0.01)


@pytest.mark.parametrize("score", ["dot", "fsc_tomo"])
def test_other_scores_are_those_of_the_posed_reference(device, model, score):
    particle = observed(model, 1, 0.3, (-90, 90))[0][0] + 2
    best = compare.align(
        particle, model, rotations=random_rotations(9), score=score, refine=False, device=device
    )[0]
    posed = reference.transform(model, best.rotation, best.shift_xyz)
    assert best.rotation == pytest.approx(random_rotations(1)[0])
    assert best.score == pytest.approx(
        reference.dot(particle, posed) if score == "dot" else reference.fsc_tomo(particle, posed, 0, 0),
        rel=1e-4,
    )


def test_refinement_finds_many_particles(device, model):
    particles, truth = observed(model, 3, 0.1)
    calls = []
    found = compare.align(
        particles,
        model,
        step=25,
        tilt_range=TILTS,
        best=2,
        device=device,
        progress=lambda *call: calls.append(call),
    )
    assert calls[-1][0] == calls[-1][1]
    for (first, second), pose in zip(found, truth, strict=True):
        assert reference.angle_between(first.rotation, pose.rotation) < 2.5
        assert first.shift_xyz == pytest.approx(pose.shift_xyz, abs=0.15)
        assert reference.angle_between(first.rotation, second.rotation) >= 25
        assert first.score > second.score


def test_symmetry_and_local_searches(device, model):
    symmetric = sum(reference.transform(model, turn, order=3) for turn in compare.symmetry_group("D2"))
    particles, truth = observed(symmetric, 2, 0.1)
    options = {"tilt_range": TILTS, "symmetry": "D2", "device": device}
    best = compare.align(particles[0], symmetric, step=20, **options)[0]
    assert compare.angle_between(best.rotation, truth[0].rotation, symmetry="D2") < 3
    nudge = Rotation.from_rotvec([9, -6, 4], degrees=True).as_matrix()
    starts = [Pose(nudge @ pose.rotation, pose.shift_xyz) for pose in truth]
    found = compare.align(list(particles), symmetric, initial=starts, max_angle=15, search=1, **options)
    for (best,), pose in zip(found, truth, strict=True):
        assert reference.angle_between(best.rotation, pose.rotation) < 3
        assert best.shift_xyz == pytest.approx(pose.shift_xyz, abs=0.15)


def test_images_turn_in_their_plane(device, model):
    image, turn = model.sum(0), reference.euler((73, 0, 0), "tom")
    best = compare.align(reference.transform(image[None], turn, (2, -1, 0), 3)[0], image, device=device)[0]
    assert reference.angle_between(best.rotation, turn) < 1
    assert best.shift_xyz == pytest.approx([2, -1, 0], abs=0.1)


def test_an_undefined_score_is_nan(device, model):
    with pytest.warns(UserWarning, match="score of 1 particle is undefined"):
        found = compare.align([0 * model, model], model, step=90, device=device)
    assert np.isnan(found[0][0].score)
    assert found[1][0].score > 0.95


def test_the_sign_of_lopsided_tilts_is_checked(device, model):
    particles, poses = observed(model, 4, 0.3, (-30, 65))
    compare.average(particles, poses, tilt_range=(-30, 65), device=device)
    with pytest.warns(UserWarning, match="sign"):
        compare.average(particles, poses, tilt_range=(-65, 30), device=device)


def test_average_fills_the_wedge(backend, model):
    particles, poses = observed(model, 20, 0.2)
    mean = compare.average(particles + 5, poses, tilt_range=TILTS, device=backend) - 5
    triples = [(0, pose.rotation, pose.shift_xyz) for pose in poses]
    inner = reference.sphere(model.shape, 9) > 0.5
    expected = reference.average(particles, triples, reference.wedge(model.shape, *TILTS))
    assert abs(mean - expected)[inner].max() < 0.02 * model.max()
    assert reference.ccc(mean, model) > 0.96
    assert np.polyfit(model.ravel(), mean.ravel(), 1)[0] == pytest.approx(1, abs=0.03)


def test_average_imposes_symmetry(device, model):
    expected = np.mean(
        [reference.transform(model, turn, order=3) for turn in compare.symmetry_group("C3")], 0
    )
    assert peak_error(compare.average([model], [Pose()], symmetry="C3", device=device), expected) < 0.01


def test_halves_refine_rough_poses(device, model):
    particles, truth = observed(model, 12, 0.15)
    errors = Rotation.from_rotvec(np.random.default_rng(2).normal(0, 8, (12, 3)), degrees=True).as_matrix()
    rough = [
        Pose(error @ pose.rotation, pose.shift_xyz.round()) for error, pose in zip(errors, truth, strict=True)
    ]
    before = compare.average_halves(particles, rough, tilt_range=TILTS, device=device)
    assert (
        before.half2.tolist()
        == compare.average(particles[1::2], rough[1::2], tilt_range=TILTS, device=device).tolist()
    )
    after = compare.average_halves(particles, rough, iterations=2, tilt_range=TILTS, device=device)

    def scatter(poses):
        misses = [own.rotation.T @ pose.rotation for own, pose in zip(poses[::2], truth[::2], strict=True)]
        return np.mean([reference.angle_between(a, b) for a in misses for b in misses])

    assert scatter(after.poses) < 0.5 * scatter(rough)


def test_bad_input(model):
    for options, message in [
        ({"symmetry": "Q5"}, 'Cn or Dn.*"Q5"'),
        ({"tilt_range": (60, -60)}, "60 to -60"),
        ({"step": 0.1}, "larger step"),
        ({"rotations": 2 * np.eye(3)}, "unit vectors"),
        ({"rotations": -np.eye(3)}, "mirror"),
        ({"rotations": np.eye(4)}, r"\(n, 3, 3\)"),
        ({"weight": np.ones((3, 3, 3))}, "3x3x3.*24x24x24"),
        ({"initial": [Pose()] * 2}, "1 particle and 2 initial poses"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare.align(model, model, **options)
    with pytest.raises(ValueError, match=r"23x24x24.*24x24x24"):
        compare.align(model[1:], model)
    with pytest.raises(ValueError, match="2 particles and 1 pose"):
        compare.average([model, model], [Pose()])


def test_a_band_filters_the_average(device, model):
    particles, poses = observed(model, 6, 0.2)
    plain, banded = (
        compare.average(particles, poses, tilt_range=TILTS, band=band, device=device)
        for band in (None, (0, 0.2))
    )
    assert peak_error(banded, compare.filtered(plain, band=(0, 0.2))) < 1e-5


def test_weights_with_a_sign(device, model):
    ctf = -np.sin(0.3 + np.pi * (reference._frequency(model.shape) / 0.17) ** 2)
    particles, poses = observed(model, 12, 0, (-90, 90))
    particles = [reference.filtered(particle, ctf) for particle in particles]
    best = compare.align(particles[0], model, step=30, weight=ctf, device=device)[0]
    assert reference.angle_between(best.rotation, poses[0].rotation) < 3
    assert reference.ccc(compare.average(particles, poses, weight=ctf, device=device), model) > 0.95
    with pytest.raises(ValueError, match="seems to be centred"):
        compare.average(particles, poses, weight=reference.sphere(model.shape, 8))


def test_searches_keep_within_their_limits(device, model):
    turned = reference.transform(model, reference.euler((0, 35, 0), "relion"))
    best = compare.align(turned, model, initial=Pose(), max_angle=5, device=device)[0]
    assert 4 < reference.angle_between(best.rotation, np.eye(3)) < 5.001
    with pytest.warns(UserWarning, match="1 particle lies at the edge of the search range"):
        compare.align(np.roll(model, 3, 0), model, max_angle=0, search=1, device=device)
