"""Jobs on a cluster of real worker processes, against one machine's results."""

import os

import dask.array as da
import numpy as np
import offsets_scenes
import pytest
import reference
import scenes
from cluster_support import PSF, watched
from compare_reference import make_particle
from distributed import Client, LocalCluster
from offsets_reference import speckle_pair
from reference import peak_error, relative_error

import wavefold as wf
from wavefold.distributed import _workers

IMAGE = reference.make_image((40, 62, 75), PSF)[1].astype(np.uint16)
SHIFT = (1.3, -2.6)
PAIR = [image.astype(np.complex64) for image in speckle_pair((300, 340), SHIFT)]
GRID = {"window": 24, "search": 6, "skip": (16, 20)}


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 2,
        "dashboard_address": "127.0.0.1:0",
        "host": "127.0.0.1",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("boundary", ["mirror", "zero", "one", "circular"])
def test_convolve(device, boundary):
    kernel = np.random.default_rng(0).random((6, 9, 4))
    result = wf.distributed.convolve(
        da.from_array(IMAGE, (17, 30, 40)), kernel, boundary=boundary, block=32, device=device
    )
    assert min(result.numblocks) > 1
    assert relative_error(result.compute(), reference.convolve(IMAGE, kernel, boundary)) < 1e-5


@pytest.mark.parametrize("boundary", ["mirror", "circular"])
def test_chunks_smaller_than_the_halo(device, boundary):
    image, kernel = IMAGE[0, :20, :30], np.random.default_rng(0).random((15, 21))
    result = wf.distributed.convolve(
        da.from_array(image, (3, 4)), kernel, boundary=boundary, block=(24, 36), device=device
    )
    assert relative_error(result.compute(), reference.convolve(image, kernel, boundary)) < 1e-5


@pytest.mark.parametrize("chunk", [2000, 5000])
def test_one_axis(chunk):
    signal, kernel = IMAGE.ravel()[:10000], np.hanning(31)
    result = wf.distributed.convolve(da.from_array(signal, chunk), kernel, block=chunk).compute()
    assert relative_error(result, reference.convolve(signal, kernel, "mirror")) < 1e-5


def test_a_wide_psf_makes_tasks_larger():
    psf = wf.psf.gibson_lanni(voxel_size=(0.3, 0.13, 0.13), wavelength=0.52, na=1.2, immersion_index=1.33)
    assert wf.distributed.deconvolve(da.zeros((128, 512, 512)), psf).npartitions == 1


def test_no_plan_outlives_its_input(tmp_path):
    options = {"rotations": np.eye(3)[None], "device": "cpu"}
    noise = np.random.default_rng(0).normal(size=IMAGE.shape).astype(np.float32)
    for tomogram in (noise, 3 * noise[::-1] + 5, noise[:30]):
        stored = wf.distributed.write_ome_zarr(tomogram, tmp_path / "in.zarr", overwrite=True)
        found = wf.distributed.match_template(stored.data, PSF, **options).compute()
        assert abs(found.score - wf.compare.match_template(tomogram, PSF, **options).score).max() < 1e-4


def test_each_volume_of_a_series_is_exact(device):
    series = np.stack([IMAGE[:20], IMAGE[20:]])[:, None]
    options = {"iterations": 8, "background": 3, "device": device}
    result = wf.distributed.deconvolve(da.from_array(series, (2, 1, 3, 40, 40)), PSF, **options).compute()
    assert np.array_equal(result[:, 0], [wf.deconvolve(volume, PSF, **options) for volume in series[:, 0]])


def test_tiles_come_near_the_whole(device):
    with pytest.warns(UserWarning, match="approximate"):
        tiled = wf.distributed.deconvolve(da.from_array(IMAGE, 16), PSF, block=(40, 48, 48), device=device)
    assert tiled.npartitions > 4
    assert peak_error(tiled.compute(), wf.deconvolve(IMAGE, PSF, device=device)) < 0.005


def test_a_killed_worker_changes_nothing(client, device, tmp_path):
    before = set(client.run(os.getpid).values())
    result = wf.distributed.convolve(da.from_array(IMAGE, 20), PSF, block=24, device=device)
    written = wf.distributed.write_ome_zarr(watched(result, tmp_path / "log", (1, 2, 2)), tmp_path / "o.zarr")
    client.wait_for_workers(2, timeout=120)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert relative_error(written.data.compute(), wf.convolve(IMAGE, PSF, device=device)) < 1e-6


def test_workers_keep_their_plans_and_share_the_cores(client):
    def plans():
        return [id(plan) for state in _workers._states.values() for plan in state.plans.values()]

    result = wf.distributed.convolve(da.from_array(IMAGE, 20), PSF, block=20, device="cpu")
    addresses = list(client.scheduler_info()["workers"])
    result.compute(workers=addresses[0])
    kept = client.run(plans)[addresses[0]]
    result[::-1].compute(workers=addresses[0])
    assert kept
    assert client.run(plans)[addresses[0]] == kept

    shares = [
        client.submit(_workers.share_of, ["a", "b"], None, workers=one, pure=False) for one in addresses
    ]
    threads = max(1, wf.devices()[0].processors // 2)
    assert sorted(client.gather(shares)) == [("a", threads), ("b", threads)]


def assert_same_field(field, expected):
    for name in ("valid", "corners", "centers", "gross", "window", "at_border", "reason"):
        np.testing.assert_array_equal(getattr(field, name), getattr(expected, name), name)
    np.testing.assert_allclose(field.offsets, expected.offsets, atol=1e-3)
    np.testing.assert_allclose(field.peak, expected.peak, atol=1e-4)
    np.testing.assert_allclose(field.false_match, expected.false_match, rtol=1e-3, atol=1e-30)
    assert field.settings == expected.settings
    np.testing.assert_allclose(field.snr, expected.snr, rtol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"estimator": "ampcor", "deramp": "magnitude", "gross_offset": (2, -3), "margin": 5},
        {"start": (0, 3), "count": (21, 18)},
        {"gross_offset": np.random.default_rng(0).integers(-2, 3, (12, 9, 2)), "start": 30, "count": (12, 9)},
        {"centers": np.random.default_rng(0).integers(0, 300, (40, 2))},
        {"reference_mask": np.indices((300, 340)).sum(0) % 200 > 60},
    ],
)
def test_dense_offsets(device, options):
    lazy = [da.from_array(PAIR[0], (70, 90)), da.from_array(PAIR[1], (25, 340))]
    field = wf.distributed.dense_offsets(*lazy, block=150, device=device, **GRID, **options)
    assert field.snr.npartitions > 3
    assert_same_field(field.compute(), wf.offsets.dense(*PAIR, device=device, **GRID, **options))


def test_offsets_of_masked_and_filtered_images(device):
    images = [np.ma.masked_array(abs(one), np.indices(one.shape).sum(0) % 200 < 50) for one in PAIR]
    options = {"prefilter": "wallis", "device": device, **GRID}
    field = wf.distributed.dense_offsets(*(da.from_array(one, 70) for one in images), block=150, **options)
    assert_same_field(field.compute(), wf.offsets.dense(*images, **options))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("more", ["nothing", "deform", "stack", "stable ground"])
def test_offsets_decide_as_one_machine_does(device, more):
    rows, columns = np.indices((420, 420))
    scene = offsets_scenes.with_cloud(
        offsets_scenes.terrain(420, offsets_scenes.linear([[0, 0.02], [-0.02, 0]], 210), 0), 1
    )
    scene = offsets_scenes.with_fill(scene, abs(rows - 192) < 2, rows + columns < 90, -9999)
    images = [
        np.stack([one, one[::-1]]) if more == "stack" else one for one in (scene.reference, scene.secondary)
    ]
    options = {"window": 32, "search": 8, "skip": 16, "device": device} | {
        "deform": {"deform": 2},
        "stack": {"stack": True},
        "stable ground": {"stable_mask": columns < 200, "destripe": True},
    }.get(more, {})
    lazy = wf.distributed.dense_offsets(
        *(da.from_array(one, 100) for one in images), block=420 if more == "deform" else 250, **options
    )
    assert lazy.snr.npartitions > 3
    assert_same_field(lazy.compute(), wf.offsets.dense(*images, **options))


def test_offsets_with_retries_and_a_coarse_search(device):
    first, second = speckle_pair((400, 400), SHIFT, coherence=0.9)
    second[150:250, 150:250] = speckle_pair((400, 400), SHIFT, coherence=0.55)[1][150:250, 150:250]
    options = {"window": 12, "search": 8, "skip": 16, "margin": 24, "max_window": 48, "device": device}
    field = wf.distributed.dense_offsets(first, second, block=280, **options)
    assert field.snr.npartitions > 3
    assert_same_field(field.compute(), wf.offsets.dense(first, second, **options))

    far = speckle_pair((400, 400), (18.4, -17.7))
    options = {"window": 32, "search": 6, "skip": 32, "margin": 24, "coarse_search": 24, "device": device}
    found = wf.distributed.dense_offsets(*far, block=260, **options).offsets.compute()
    assert abs(found - (18.4, -17.7)).max() < 0.1


@pytest.mark.parametrize("more", [{}, {"whiten": True, "tilt_range": (-50, 60)}, {"masked": True}])
def test_match_template(device, more, tmp_path):
    template = make_particle(12, blobs=8, width=1)
    tomogram = np.random.default_rng(0).normal(50, 0.2 * template.std(), (30, 60, 52)).astype(np.float32)
    tomogram[10:22, 24:36, 20:32] += template
    options = {"step": 90, "device": device, **more}
    if options.pop("masked", False):
        options["tomogram_mask"] = np.indices(tomogram.shape)[1] < 40
    lazy = wf.distributed.match_template(da.from_array(tomogram, (5, 31, 20)), template, block=40, **options)
    assert lazy.score.npartitions > 3
    matches = wf.distributed.store(lazy, tmp_path / "matches.zarr").compute()
    expected = wf.compare.match_template(tomogram, template, **options)
    assert abs(matches.score - expected.score).max() < 2e-5
    assert (matches.index != expected.index).mean() < 1e-3
    assert (matches.sigma, matches.voxels) == pytest.approx((expected.sigma, expected.voxels), rel=1e-5)
    assert np.unravel_index(matches.score.argmax(), tomogram.shape) == (16, 30, 26)


@pytest.mark.parametrize("more", [{}, {"contrast": "same", "block": 24}])
def test_matching_under_a_slow_background(device, more):
    template = make_particle(12, blobs=8, width=1)
    tomogram = np.random.default_rng(0).normal(0, 0.5 * template.std(), (30, 60, 52)).astype(np.float32)
    tomogram[10:22, 24:36, 20:32] += template
    tomogram += template.max() * np.arange(52)
    options = {"step": 90, "device": device}
    matches = wf.distributed.match_template(
        da.from_array(tomogram, 30), template, **options, **more
    ).compute()
    expected = wf.compare.match_template(tomogram, template, **options)
    assert (matches.whitened, expected.whitened) == (True, True)
    assert abs(matches.score - expected.score).max() < 1e-3
    assert matches.peaks()[0].position_xyz == (26, 30, 16)


def test_chunks_on_a_gpu_stay_there(gpu):
    cupy = pytest.importorskip("cupy")
    result = wf.distributed.convolve(da.from_array(IMAGE, 20).map_blocks(cupy.asarray), PSF, block=32)
    assert relative_error(result.compute().get(), reference.convolve(IMAGE, PSF, "mirror")) < 1e-5


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: wf.distributed.convolve(x, PSF, progress=print), TypeError, "no keyword 'progress'"),
        (lambda x: wf.distributed.convolve(x.astype(complex), PSF), TypeError, "real array"),
        (
            lambda x: wf.distributed.convolve(x[x[:, 0, 0] > 0], PSF),
            ValueError,
            "shape of the image is unknown",
        ),
        (lambda x: wf.distributed.convolve(x, PSF, memory_limit=1000), MemoryError, "smallest block"),
        (lambda x: wf.distributed.deconvolve(x, PSF, iterations=-1), ValueError, "iterations"),
        (lambda x: wf.distributed.deconvolve(x, PSF, block=40, tolerance=0.1), ValueError, "tiles need"),
        (lambda x: wf.distributed.dense_offsets(x, x), ValueError, "two axes"),
        (lambda x: wf.distributed.match_template(x, PSF, tomogram_mask=x[1:]), ValueError, "mask's is"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(call, error, message):
    with pytest.raises(error, match=message):
        call(da.from_array(IMAGE, 20))


def test_a_bad_voxel_reaches_the_caller():
    image = IMAGE.astype(np.float32)
    image[30, 50, 60] = np.nan
    with pytest.raises(ValueError, match="non-finite"):
        wf.distributed.convolve(da.from_array(image, 20), PSF, block=32).compute()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("has_mask", [False, True])
def test_tiles_decide_as_one_machine_does(has_mask):
    psf = scenes.make_psf("confocal")
    image = scenes.make_mosaic(psf, 300, seed=3)[1] + 5
    image[:, 70, 95] += 600
    image[:, 150:, 120:] = 0
    mask = image > 0 if has_mask else None
    tiled = wf.distributed.deconvolve(
        da.from_array(image, 50), psf, mask=mask, block=(24, 128, 128), device="cpu"
    )
    assert tiled.npartitions > 1
    assert relative_error(tiled.compute(), wf.deconvolve(image, psf, mask=mask, device="cpu")) < 0.01


@pytest.mark.filterwarnings("ignore")
def test_a_channel_has_one_count_for_all_time_points():
    psf = scenes.make_psf("confocal")
    blurred = scenes.make_scene("cell", psf, 1, seed=0)[1]
    series = np.random.default_rng(0).poisson(
        np.multiply.outer(np.outer([1, 0.5, 0.2, 0.1], [30, 5000]), blurred)
    )
    expected = wf.workflows.deconvolve(series, axes="TCZYX", psf=psf, device="cpu")["result"]
    assert relative_error(wf.distributed.deconvolve(series, psf, device="cpu").compute(), expected) < 1e-5
