import light_sheet_reference as expected
import numpy as np
import pytest
import reference
from reference import peak_error, relative_error
from scipy import ndimage
from scipy.spatial.transform import Rotation

import wavefold as wf

MODES = ["independent", "efficient_bayesian", "optimization_1", "optimization_2"]


def problem(shape=(17, 26, 31)):
    """Three views that each miss a part, with lopsided PSFs of different sizes."""
    rng = np.random.default_rng(0)
    sizes = [size[-len(shape) :] for size in ((7, 3, 3), (3, 4, 7), (5, 5, 5))]
    psfs = [reference.gaussian_psf(size, np.divide(size, 4)) * rng.uniform(0.7, 1.3, size) for size in sizes]
    # On this level the data ends in a cliff, with no rim that looks blended.
    views = [view + 300 for view in expected.make_views(shape, psfs)[1]]
    views[0][..., :16] = views[1][..., 20:] = views[2][:5] = 0
    weights = [
        (view > 0) * expected.blend_weight(shape, -2, 6) * factor
        for view, factor in zip(views, (1, 0.6, 1.5), strict=True)
    ]
    return views, psfs, weights


@pytest.mark.parametrize("block", [None, (18, 16, 22)])
@pytest.mark.parametrize("mode", MODES)
def test_modes(backend, mode, block):
    views, psfs, weights = problem()
    result = wf.deconvolve_multiview(
        views, psfs, weights=weights, mode=mode, iterations=4, block=block, device=backend
    )
    assert peak_error(result, expected.multiview(views, psfs, weights, 4, mode)) < 1e-4


@pytest.mark.parametrize("block", [None, 20])
@pytest.mark.parametrize(
    "options",
    [
        {"start": "average", "tikhonov": 0},
        {"start": np.random.default_rng(0).uniform(0, 300, (17, 26, 31)), "tikhonov": 0.5},
        {"osem": 2.5, "outside": "mirror"},
        {"osem": "mean", "weights": None},
        {"osem": "min", "weights": np.ones((3, 17, 26, 31))},
    ],
    ids=lambda options: ",".join(options),
)
def test_options(device, options, block):
    views, psfs, weights = problem()
    options = {"weights": weights, "iterations": 3, **options}
    result = wf.deconvolve_multiview(views, psfs, block=block, device=device, **options)
    assert peak_error(result, expected.multiview(views, psfs, **options)) < 1e-4


@pytest.mark.parametrize("block", [None, 18])
def test_planes_and_single_views(device, block):
    views, psfs, _ = problem((37, 45))
    for count in (1, 3):
        result = wf.deconvolve_multiview(np.uint16(views[:count]), psfs[:count], block=block, device=device)
        assert peak_error(result, expected.multiview(views[:count], psfs[:count])) < 1e-4


def test_random_blocks(device):
    rng = np.random.default_rng(0)
    for _ in range(12):
        shape, sizes = tuple(rng.integers(1, 20, 3)), rng.integers(1, 6, (2, 3))
        views, psfs = rng.uniform(50, 100, (2, *shape)), [rng.uniform(0.5, 1, size) for size in sizes]
        options = {"iterations": 1, "start": "average", "outside": rng.choice(["one", "mirror"])}
        block = 4 * (sizes.max(0) // 2) + rng.integers(1, 6, 3)
        result = wf.deconvolve_multiview(views, psfs, block=block, device=device, **options)
        assert peak_error(result, expected.multiview(views, psfs, **options)) < 1e-5, (shape, sizes, block)


@pytest.mark.parametrize("block", [None, (22, 24, 28)])
@pytest.mark.parametrize("mode", MODES)
def test_agrees_with_fiji(data, device, mode, block):
    golden = np.load(data / "multiview_golden.npz")
    options = {
        "weights": golden["weights"],
        "mode": mode,
        "start": "average",
        "block": block,
        "device": device,
    }
    result = wf.deconvolve_multiview(golden["views"], golden["psfs"], **options)
    assert peak_error(result, golden[f"result_{mode}"]) < 1e-4


def test_mixed_workers_and_limits(device):
    views, psfs, weights = problem((40, 60, 70))
    options, seen = {"weights": weights, "iterations": 2}, []
    single = wf.deconvolve_multiview(
        views, psfs, device="cpu", progress=lambda *counts: seen.append(counts), **options
    )
    assert seen == [(done, 6) for done in range(1, 7)]
    for how in ({"block": 32}, {"memory_limit": 8e6, "gpu_memory_limit": 6e6}):
        assert (
            peak_error(wf.deconvolve_multiview(views, psfs, device=[device, "cpu"], **how, **options), single)
            < 1e-5
        )


@pytest.mark.filterwarnings("ignore:.*so little memory")
def test_a_psf_too_large_for_any_block_is_trimmed():
    psf = reference.gaussian_psf((61, 61, 61), (1.2, 1.2, 1.2))
    view = expected.make_views((40, 50, 50), [psf])[1]
    with pytest.warns(UserWarning, match="trimmed.*% of their energy"):
        result = wf.deconvolve_multiview(view, [psf], iterations=2, memory_limit=4e6, device="cpu")
    assert peak_error(result, expected.multiview(view, [psf], iterations=2)) < 1e-3


@pytest.mark.parametrize("block", [None, 20])
def test_bad_input(device, block):
    views, psfs, weights = problem()
    spoiled = views[1].copy()
    spoiled[16, 20, 3] = np.nan
    cases = [
        ({"views": [*views[:2], views[2][1:]]}, "view 2 has shape 16x26x31, but view 0 has 17x26x31"),
        ({"psfs": psfs[:2]}, "3 views, but 2 PSFs"),
        ({"weights": weights[:1]}, "3 views, but 1 weights"),
        ({"views": [], "psfs": []}, "no views"),
        ({"views": np.zeros_like(views)}, "no voxel is covered"),
        ({"weights": np.zeros_like(views)}, "no voxel is covered"),
        ({"weights": -np.ones_like(views)}, "negative"),
        ({"views": [views[0], spoiled, views[2]]}, r"view 1 has .*non-finite.*\(16, 20, 3\)"),
        ({"start": spoiled}, "the start image has"),
        ({"psfs": [*psfs[:2], 0 * psfs[2]]}, "the PSF of view 2 sums to 0"),
        ({"mode": "best"}, "optimization_1 or optimization_2"),
        ({"block": 12}, "no room inside its halo"),
    ]
    for changes, message in cases:
        with pytest.raises(ValueError, match=message):
            wf.deconvolve_multiview(
                **{"views": views, "psfs": psfs, "block": block, "device": device, **changes}
            )
    with pytest.raises(MemoryError, match=r"needs .* but the limit is 1 kB"):
        wf.deconvolve_multiview(views, psfs, device=device, memory_limit=1000, gpu_memory_limit=1000)


LINEAR = Rotation.from_rotvec([0.3, 0.9, -0.2]).as_matrix() @ np.diag([2.5, 1, 1])


def test_a_view_is_sampled_trilinearly(device):
    raw = np.random.default_rng(0).integers(1, 1000, (9, 20, 22)).astype(np.uint16)
    shift, origin, shape = np.array([3.3, -2, 7.5]), np.array([-5, -6, -2]), (30, 31, 32)
    voxels, weights = wf.register_view(
        raw, np.column_stack([LINEAR, shift]), shape, origin=origin, device=device
    )
    inverse = np.linalg.inv(LINEAR)
    sampled = ndimage.affine_transform(raw * 1.0, inverse, inverse @ (origin - shift), shape, order=1)
    assert (sampled > 0).mean() > 0.1
    assert peak_error(voxels, sampled) < 1e-5
    assert np.array_equal(weights > 0, sampled > 0)


def test_blending_is_measured_on_the_common_grid():
    voxels, weights = wf.register_view(
        np.zeros((11, 20, 22), int), np.diag([2, 1, 1]), (21, 20, 22), blend_border=1, blend_range=5
    )
    assert peak_error(weights, expected.blend_weight((21, 20, 22), 1, 5)) < 1e-6
    assert 0 < voxels.min() <= voxels.max() < 1e-20, "0 would mean no data, and more would be light"


def test_a_long_view_is_sampled_to_its_last_voxel():
    raw = np.arange(1, 20001, dtype=np.float32).reshape(1, 1, -1) % 7 + 1
    voxels, _ = wf.register_view(raw, np.diag([1, 1, 3]), (1, 1, 59999))
    assert peak_error(voxels[0, 0, :-1], np.interp(np.arange(59998) / 3, np.arange(20000), raw[0, 0])) < 1e-5
    assert voxels[0, 0, -1] == 0


def test_a_view_that_cannot_be_sampled_is_refused():
    raw = np.ones((4, 5, 6))
    with pytest.raises(ValueError, match=r"1e\+09 voxels from the volume"):
        wf.register_view(raw, np.eye(3), (4, 4, 4), origin=(0, 0, 10**9))
    raw[1, 2, 3] = np.nan
    with pytest.raises(ValueError, match=r"1 non-finite value .* at \(1, 2, 3\)"):
        wf.register_view(raw, np.eye(3), (4, 4, 4))


def test_a_singular_affine_is_refused():
    for job in (lambda *given: wf.register_view(*given, (4, 4, 4)), wf.psf.transform):
        with pytest.raises(ValueError, match="singular"):
            job(np.ones((4, 4, 4)), [[1, 2, 3], [2, 4, 6], [0, 0, 1]])


@pytest.mark.parametrize("shape", [(9, 7, 7), (6, 7, 8)])
def test_psf_transform(shape):
    psf = np.random.default_rng(0).uniform(0, 1, shape)
    assert peak_error(wf.psf.transform(psf, LINEAR), expected.transform_psf(psf, LINEAR)) < 1e-5


def test_psf_from_beads():
    beads = [(8.2, 10.5, 20.9), (11, 21.3, 7.7)]
    image = expected.bead_image((20, 30, 30), beads)
    with pytest.warns(UserWarning, match="1 of 3 beads"):
        psf = wf.psf.from_beads(image, [*beads, (1, 15, 15)], (13, 13, 13))
    assert relative_error(psf, expected.extract_psf(image, beads, (13, 13, 13))) < 0.02  # it is centred anew
    with pytest.raises(ValueError, match="no peak"):
        wf.psf.from_beads(np.random.default_rng(0).normal(100, 5, image.shape), beads, (13, 13, 13))
    with pytest.raises(ValueError, match="none of the 2 beads"):
        wf.psf.from_beads(image, beads)
