"""Template matching against float64, in one piece and in blocks."""

import compare_reference as reference
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wavefold import compare

ROTATIONS = Rotation.from_quat(np.random.default_rng(0).standard_normal((7, 4))).as_matrix()


@pytest.fixture(scope="module")
def template():
    return reference.make_particle(16, blobs=10, width=1)


@pytest.fixture(scope="module")
def tomogram():
    return np.random.default_rng(1).standard_normal((30, 41, 52)).astype(np.float32)


def assert_same(matches, score, index, sigma):
    assert abs(matches.score - score).max() < 2e-5
    assert (matches.index != index).mean() < 1e-3
    assert matches.sigma == pytest.approx(sigma, rel=1e-5)


@pytest.mark.parametrize("crop", [np.s_[:], np.s_[1:, 2:-1, :]])
@pytest.mark.parametrize("spherical", [True, False])
@pytest.mark.parametrize("tilts", [None, (-60, 60)])
def test_scores(backend, tomogram, template, crop, spherical, tilts):
    template = template[crop]
    mask = reference.sphere(template.shape, 4, 2, None if spherical else (7, 6, 9))
    weight = 1.0 if tilts is None else reference.wedge(template.shape, *tilts)
    matches = compare.match_template(
        tomogram, template, mask=mask, rotations=ROTATIONS, tilt_range=tilts, device=backend
    )
    assert matches.index.dtype == np.int32
    assert_same(
        matches, *reference.match_template(tomogram, template, mask, ROTATIONS, weight, not spherical)
    )


@pytest.mark.parametrize(("level", "unit"), [(1000, 1), (-4.4e11, 2.5e11)])
def test_any_level(device, tomogram, template, level, unit):
    data, mask = (level + unit * tomogram).astype(np.float32), reference.sphere(template.shape, 5, 2)
    matches = compare.match_template(data, unit * template, mask=mask, rotations=ROTATIONS, device=device)
    assert_same(matches, *reference.match_template(data, template, mask, ROTATIONS))


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("shared", [False, True])
def test_blocks_change_nothing(device, tomogram, template, whiten, shared):
    data = np.tile(tomogram, (2, 2, 1))
    options = {"rotations": ROTATIONS[:3], "whiten": whiten}
    whole = compare.match_template(data, template, device=device, **options)
    parts = compare.match_template(
        data, template, block=48, device=[device, "cpu"] if shared else device, **options
    )
    assert_same(parts, whole.score, whole.index, whole.sigma)


def test_flat_and_masked_regions_score_zero(device, tomogram, template):
    data, region = tomogram.copy(), np.zeros(tomogram.shape, np.uint8)
    data[:, :, 26:], region[:, :20] = 0, 1
    whole = compare.match_template(data, template, rotations=ROTATIONS, device=device)
    assert not whole.score[8:-8, 8:-8, 35:-8].any()
    assert not whole.index[8:-8, 8:-8, 35:-8].any()
    for block in (None, 32):
        part = compare.match_template(
            data, template, rotations=ROTATIONS, tomogram_mask=region, block=block, device=device
        )
        assert abs(part.score - region * whole.score)[:, :, :26].max() < 2e-5
        assert part.voxels == region.sum()


def test_inverting_mirroring_and_weights(device, tomogram, template):
    def score(model, **options):
        return compare.match_template(
            tomogram, model, rotations=ROTATIONS[:2], device=device, **options
        ).score

    odd = template[1:]
    assert abs(score(odd, invert=True, mirror=True) - score(-odd[::-1])).max() < 1e-5
    weight = compare.fourier_weights(odd.shape, tilt_range=(-50, 50), band=(0.05, 0.3))
    assert abs(score(odd, weight=weight) - score(odd, tilt_range=(-50, 50), band=(0.05, 0.3))).max() < 1e-5


def test_images(device, tomogram, template):
    image, model = tomogram[0].copy(), template.sum(0)
    image[10:26, 20:36] += 3 * model
    best = compare.match_template(image, model, step=30, device=device).peaks()[0]
    assert best.position_xyz == (28, 18, 0)
    assert best.rotation == pytest.approx(np.eye(3))
    mirrored = compare.match_template(image, np.roll(model[::-1], 1, 0), step=30, mirror=True, device=device)
    assert mirrored.peaks()[0].score == pytest.approx(best.score)


def test_whitening_lifts_particles_out_of_coloured_noise(device, template):
    shape = (48, 64, 64)
    noise = reference.filtered(
        np.random.default_rng(0).standard_normal(shape), 1 / (1 + (reference._frequency(shape) / 0.06) ** 2)
    )
    noise[16:32, 24:40, 30:46] += 0.05 * template

    def height(whiten):
        matches = compare.match_template(noise, template, rotations=np.eye(3), whiten=whiten, device=device)
        return matches.score[24, 32, 38] / matches.sigma

    assert height(True) > 6 > height(False)


def test_planted_particles_are_picked(device, template):
    volume, centres, rotations = reference.make_tomogram(np.pad(template, 2), (1, 2, 2), 0.25)
    matches = compare.match_template(volume, template, step=25, tilt_range=(-60, 60), device=device)
    assert matches.cutoff(2) == pytest.approx(
        reference.score_cutoff(matches.sigma, volume.size * len(matches.rotations), 2)
    )
    peaks = matches.peaks(limit=4)
    assert sorted(peak.position_xyz for peak in peaks) == sorted(map(tuple, centres))
    for peak in peaks:
        assert (
            reference.angle_between(
                peak.pose.rotation, rotations[centres.tolist().index(list(peak.position_xyz))]
            )
            < 25
        )


@pytest.mark.parametrize(("radius", "limit"), [(3, 10**6), (1, 50), (0, 10)])
def test_peaks(tomogram, radius, limit):
    found = compare.find_peaks(tomogram, radius=radius, cutoff=2.2, limit=limit)
    assert [list(peak.position_xyz) for peak in found] == reference.pick_peaks(
        tomogram, radius, 2.2, limit
    ).tolist()


def test_bad_input(device, tomogram, template):
    for options, message in [
        ({"template": np.ones((8, 8, 8))}, "template is constant"),
        ({"tomogram": 0 * tomogram}, "tomogram is constant"),
        ({"tomogram": np.where(tomogram > 3, np.nan, tomogram)}, "not finite"),
        ({"mask": template[1:]}, "16x16x16.*15x16x16"),
        ({"tomogram_mask": 0 * tomogram}, "mask is empty"),
        ({"symmetry": "P1"}, '"P1"'),
        ({"step": 10}, "place of a step"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare.match_template(
                **{"tomogram": tomogram, "template": template} | options, rotations=ROTATIONS, device=device
            )
    with pytest.raises(MemoryError, match="limit"):
        compare.match_template(
            tomogram, template, step=90, device=device, memory_limit=1000, gpu_memory_limit=1000
        )
