"""OME-Zarr in and out, and jobs that resume."""

import json
import os
import resource
import signal
import subprocess
import sys
from functools import partial

import cluster_support
import dask
import dask.array as da
import numpy as np
import pytest
import reference
import zarr
from cluster_support import PSF, convolve_folder
from dask.callbacks import Callback
from offsets_reference import speckle_pair
from reference import relative_error

import wavefold as wf
from wavefold.distributed import _store, read_ome_zarr, write_ome_zarr

VOLUME = np.random.default_rng(0).integers(0, 4000, (30, 48, 48), np.uint16)
AXES = [{"name": "c", "type": "channel"}, *({"name": n, "type": "space", "unit": "nanometer"} for n in "zyx")]
OMERO = {"channels": [{"label": "DAPI", "color": "0000FF"}]}


def scaled(*sizes):
    return {"type": "scale", "scale": list(sizes)}


def foreign_image(path, version, **changes):
    """Two levels, as the specification shows them."""
    shift = {"type": "translation", "translation": [0, 10, 20, 30]}
    image = {
        "axes": AXES,
        "datasets": [
            {"path": "s0", "coordinateTransformations": [scaled(1, 150, 65, 65), shift]},
            {"path": "s1", "coordinateTransformations": [scaled(1, 150, 130, 130)]},
        ],
        "coordinateTransformations": [scaled(1, 2, 2, 2)],
    } | changes
    group = zarr.open_group(path, mode="w", zarr_format=3 if version == "0.5" else 2)
    if version == "0.5":
        group.attrs["ome"] = {"version": version, "multiscales": [image], "omero": OMERO}
    else:
        group.attrs.update(multiscales=[{"version": version, **image}], omero=OMERO)
    group.create_array("s0", data=VOLUME[None], chunks=(1, 7, 20, 20))
    group.create_array("s1", data=VOLUME[None, :, ::2, ::2])
    return path


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_reading_and_passing_on(tmp_path, version):
    path = foreign_image(tmp_path / "cellule été.ome.zarr", version)
    image = read_ome_zarr(path)
    assert np.array_equal(image.data.compute(), VOLUME[None])
    assert (image.axes, image.translation) == (tuple("czyx"), (0, 20, 40, 60))
    assert image.voxel_size == pytest.approx((0.3, 0.13, 0.13))
    assert read_ome_zarr(path, level=1).voxel_size == pytest.approx((0.3, 0.26, 0.26))

    blurred = wf.distributed.convolve(image.data, PSF, block=32, boundary="circular")
    written = write_ome_zarr(blurred, tmp_path / "out.zarr", like=image, version=version)
    assert relative_error(zarr.open_array(tmp_path / "out.zarr/0")[0], reference.convolve(VOLUME, PSF)) < 1e-5
    for name in ("axes", "types", "units", "scale", "translation"):
        assert getattr(written, name) == getattr(image, name)
    assert written.omero == OMERO
    with pytest.raises(ValueError, match="the folder above it"):
        read_ome_zarr(path / "s0")


def test_the_written_metadata(tmp_path):
    axes = [
        {"name": "t", "type": "time"},
        *({"name": n, "type": "space", "unit": "micrometer"} for n in "yx"),
    ]
    expected = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": [scaled(1, 0.2, 0.1)]}]}
    uneven = da.from_array(VOLUME, ((4, 20, 6), 48, (1, 47)))
    for version in ("0.4", "0.5"):
        written = write_ome_zarr(
            uneven, tmp_path / version, axes="TYX", voxel_size=(0.2, 0.1), version=version
        )
        assert np.array_equal(written.data.compute(), VOLUME)

    def content(name):
        return json.loads((tmp_path / name).read_text())

    assert content("0.4/.zattrs")["multiscales"] == [{"version": "0.4", **expected}]
    assert content("0.4/0/.zarray")["dimension_separator"] == "/"
    assert content("0.5/zarr.json")["attributes"]["ome"] == {"version": "0.5", "multiscales": [expected]}
    assert content("0.5/0/zarr.json")["dimension_names"] == list("tyx")


@pytest.mark.parametrize(
    ("version", "changes", "message"),
    [
        ("0.3", {}, "its version is 0.3"),
        ("0.4", {"axes": AXES[1:]}, "names 3 axes"),
        ("0.5", {"datasets": [{"path": "s0"}]}, "lack 'coordinateTransformations'"),
    ],
)
def test_bad_images(tmp_path, version, changes, message):
    with pytest.raises(ValueError, match=rf"bad\.zarr: .*{message}"):
        read_ome_zarr(foreign_image(tmp_path / "bad.zarr", version, **changes))


def test_nothing_is_lost_to_an_output(tmp_path):
    image = write_ome_zarr(VOLUME, tmp_path / "in.zarr")
    (tmp_path / "notes").mkdir()
    with pytest.raises(ValueError, match="an input of the job"):
        write_ome_zarr(image.data + 1, tmp_path / "in.zarr", overwrite=True)
    with pytest.raises(FileExistsError, match="not a Zarr group"):
        write_ome_zarr(VOLUME, tmp_path / "notes", overwrite=True)
    with pytest.raises(FileExistsError, match="another job"):
        write_ome_zarr(VOLUME + 1, tmp_path / "in.zarr")
    with pytest.raises(ValueError, match="non-finite"):
        write_ome_zarr(wf.distributed.convolve(VOLUME * np.nan, PSF), tmp_path / "in.zarr", overwrite=True)
    assert np.array_equal(image.data.compute(), VOLUME)
    assert np.array_equal(
        write_ome_zarr(VOLUME + 1, tmp_path / "in.zarr", overwrite=True).data.compute(), VOLUME + 1
    )
    assert sorted(os.listdir(tmp_path)) == ["in.zarr", "notes"]


@pytest.fixture
def killed(tmp_path):
    """A folder with a job whose process was killed half way."""
    write_ome_zarr(da.from_array(VOLUME, 16), tmp_path / "in.zarr", voxel_size=(3, 1, 1))
    job = subprocess.run(
        [sys.executable, cluster_support.__file__, tmp_path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=False,
    )
    assert job.returncode == -signal.SIGKILL
    assert not (tmp_path / "out.zarr").exists()
    return tmp_path


def test_a_job_that_format_1_named_otherwise_is_computed_anew(killed):
    (marker,) = killed.glob("out.zarr.unfinished/*.format2")
    marker.with_suffix("").rename(marker.with_name("0" * 32 + marker.stem[32:]))
    marker.unlink()
    with pytest.warns(UserWarning, match="computed anew"):
        result = convolve_folder(killed)
    assert relative_error(result.data.compute(), reference.convolve(VOLUME, PSF, "mirror")) < 1e-5
    assert not (killed / "out.zarr.unfinished").exists()


def test_a_killed_job_resumes(killed):
    def blocks_done():
        return (killed / "log").read_text().splitlines()

    assert 1 < len(blocks_done()) < 27
    next(killed.glob("out.zarr.unfinished/*/0/c/*/*/*")).write_bytes(b"")  # as a node's crash leaves it
    result = convolve_folder(killed)
    assert (len(set(blocks_done())), len(blocks_done())) == (27, 28)
    assert relative_error(result.data.compute(), reference.convolve(VOLUME, PSF, "mirror")) < 1e-5
    assert not (killed / "out.zarr.unfinished").exists()
    with pytest.warns(UserWarning, match="nothing is computed"):
        assert convolve_folder(killed).voxel_size == (3, 1, 1)
    assert len(blocks_done()) == 28


def test_a_changed_job_does_not_resume(killed):
    with pytest.raises(ValueError, match="cannot resume, as it had other settings"):
        convolve_folder(killed, 2 * PSF)
    zarr.open_array(killed / "in.zarr/0")[:8] = 7
    with pytest.raises(ValueError, match="cannot resume, as its input files have changed"):
        convolve_folder(killed)
    changed = zarr.open_array(killed / "in.zarr/0")[:]
    result = convolve_folder(killed, overwrite=True)
    assert relative_error(result.data.compute(), reference.convolve(changed, PSF, "mirror")) < 1e-5


@pytest.mark.parametrize(
    "wrap", [partial(da.from_zarr, inline_array=True), lambda path: dask.optimize(da.from_zarr(path) + 0)[0]]
)
def test_inputs_are_found_in_any_graph(tmp_path, wrap):
    write_ome_zarr(VOLUME, tmp_path / "in.zarr")
    image = wrap(tmp_path / "in.zarr/0")
    with pytest.raises(ValueError, match="an input of the job"):
        write_ome_zarr(image, tmp_path / "in.zarr", overwrite=True)
    write_ome_zarr(image, tmp_path / "out.zarr")
    zarr.open_array(tmp_path / "in.zarr/0")[0] = 7
    with pytest.raises(FileExistsError, match="another job"):
        write_ome_zarr(image, tmp_path / "out.zarr")
    (tmp_path / "in.zarr").rename(tmp_path / "elsewhere")
    with pytest.raises(FileNotFoundError, match=r"in\.zarr"):
        write_ome_zarr(image, tmp_path / "zeros.zarr")


def test_other_files_as_sources(tmp_path):
    source, output, read = tmp_path / "level", tmp_path / "out.zarr", []

    def plane(block_id=None):
        read.append(block_id)
        if len(read) == 3:
            raise KeyboardInterrupt
        return np.full((1, 4, 4), int(source.read_text()))

    stack = da.map_blocks(plane, chunks=((1,) * 4, 4, 4), meta=np.empty((0, 0, 0), int))
    source.write_text("1")
    with dask.config.set(scheduler="synchronous"):
        with pytest.raises(KeyboardInterrupt):
            write_ome_zarr(stack, output, sources=[source])
        assert not output.exists()
        (tmp_path / "out.zarr.unfinished/.DS_Store").touch()
        source.write_text("19")
        with pytest.raises(ValueError, match="input files have changed"):
            write_ome_zarr(stack, output, sources=[source])
        assert (write_ome_zarr(stack, output, overwrite=True).data == 19).all()


def test_an_input_that_a_worker_does_not_see(tmp_path):
    source, output = tmp_path / "mounted", tmp_path / "out.zarr"
    source.mkdir()

    def unmount(block):
        source.rmdir()
        return block

    stack = da.from_array(VOLUME).map_blocks(unmount, meta=VOLUME)
    with (
        dask.config.set(scheduler="sync"),
        pytest.raises(FileNotFoundError, match="a worker does not see it"),
    ):
        write_ome_zarr(stack, output, sources=[source])
    assert not output.exists()


def stopping(array, calls, at):
    """The same array, whose computation is interrupted when `calls` has that many entries."""

    def count(block):
        calls.append(None)
        if len(calls) == at:
            raise KeyboardInterrupt
        return block

    return array.map_blocks(count, name=f"stopping-{array.name}", meta=array._meta)


@pytest.fixture
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.usefixtures("in_this_thread")
def test_a_relative_input_in_another_working_folder(tmp_path, monkeypatch):
    for name, voxels in (("client", VOLUME), ("worker", VOLUME + 1)):
        write_ome_zarr(voxels, tmp_path / name / "in.zarr")
    monkeypatch.chdir(tmp_path / "client")
    job = wf.distributed.convolve(
        da.from_zarr(zarr.open_array("in.zarr/0", mode="r")), PSF, boundary="circular"
    )
    assert relative_error(job.compute(), reference.convolve(VOLUME, PSF)) < 1e-5
    monkeypatch.chdir(tmp_path / "worker")
    with pytest.raises(FileNotFoundError, match=r"if opened as .*client"):
        job.compute()


def test_a_missing_input_is_never_zeros(tmp_path):
    data = write_ome_zarr(VOLUME, tmp_path / "in.zarr").data
    job = wf.distributed.convolve(data, PSF)
    (tmp_path / "in.zarr").rename(tmp_path / "elsewhere")
    for array in (data, job):
        with pytest.raises(FileNotFoundError, match="a worker does not see it"):
            array.compute()


def test_a_replaced_image_has_another_name(tmp_path):
    old = write_ome_zarr(VOLUME, tmp_path / "a.zarr").data
    assert read_ome_zarr(tmp_path / "a.zarr").data.name == old.name
    old = old.persist()
    new = write_ome_zarr(VOLUME + 1, tmp_path / "a.zarr", overwrite=True).data
    assert (new - old == 1).all()


def test_a_name_that_is_used_for_two_shapes():
    for voxels in (VOLUME, VOLUME[:, :40]):
        job = wf.distributed.convolve(da.from_array(voxels, name="raw"), PSF, boundary="circular")
        assert relative_error(job.compute(), reference.convolve(voxels, PSF)) < 1e-5


@pytest.mark.usefixtures("in_this_thread")
def test_other_chunks_do_not_resume(tmp_path):
    calls = []
    with pytest.raises(KeyboardInterrupt):
        write_ome_zarr(stopping(da.from_array(VOLUME, 24, name="raw"), calls, 3), tmp_path / "out.zarr")
    with pytest.raises(ValueError, match="other settings"):
        write_ome_zarr(stopping(da.from_array(VOLUME, 8, name="raw"), calls, 3), tmp_path / "out.zarr")


@pytest.mark.usefixtures("in_this_thread")
def test_a_replacing_job_resumes(tmp_path):
    write_ome_zarr(VOLUME, tmp_path / "out.zarr")
    calls = []
    job = stopping(da.from_array(VOLUME + 1, 24), calls, 7)
    with pytest.raises(KeyboardInterrupt):
        write_ome_zarr(job, tmp_path / "out.zarr", overwrite=True)
    assert np.array_equal(read_ome_zarr(tmp_path / "out.zarr").data.compute(), VOLUME)
    assert np.array_equal(write_ome_zarr(job, tmp_path / "out.zarr").data.compute(), VOLUME + 1)
    assert len(calls) < 7 + job.npartitions


def test_inputs_in_archives_and_behind_links(tmp_path):
    with zarr.storage.ZipStore(tmp_path / "in.zip", mode="w") as store:
        zarr.create_array(store, data=VOLUME)
    for name in ("in", "kept"):
        (tmp_path / name).mkdir()
    (tmp_path / "in/t0").symlink_to(tmp_path / "kept")
    (tmp_path / "kept/loop").symlink_to(tmp_path / "in")
    (tmp_path / "kept/plane").touch()
    with zarr.storage.ZipStore(tmp_path / "in.zip") as store:
        job = partial(
            write_ome_zarr, da.from_zarr(zarr.open_array(store, mode="r")), sources=[tmp_path / "in"]
        )
        for changed in ("in.zip", "kept/plane"):
            job(tmp_path / "out.zarr", overwrite=True)
            os.utime(tmp_path / changed, (0, 0))
            with pytest.raises(FileExistsError, match="another job"):
                job(tmp_path / "out.zarr")


def test_wrong_arguments(tmp_path):
    image, out = write_ome_zarr(VOLUME, tmp_path / "in.zarr"), tmp_path / "out.zarr"
    for call, message in [
        (partial(write_ome_zarr, image, out), "an Image's data"),
        (partial(write_ome_zarr, VOLUME, out, like=image.data), "like must be an Image"),
        (partial(write_ome_zarr, VOLUME[:0], out), "is empty"),
        (partial(write_ome_zarr, VOLUME, out, sources=tmp_path), "a list of paths"),
        (partial(write_ome_zarr, VOLUME, out, sources=[tmp_path]), "it lies in"),
        (partial(wf.distributed.store, image.data, out), "offsets or matches"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_overwrite_never_resumes(killed):
    before = len((killed / "log").read_text().splitlines())
    convolve_folder(killed, overwrite=True)
    assert len((killed / "log").read_text().splitlines()) == before + 27


def test_a_full_disk(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_ome_zarr(VOLUME, tmp_path / "out.zarr")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not (tmp_path / "out.zarr").exists()
    assert np.array_equal(write_ome_zarr(VOLUME, tmp_path / "out.zarr").data.compute(), VOLUME)


@pytest.mark.parametrize("block", [(839, 839, 839), (200, 683, 998), (64, 512, 3000), (1, 1, 4099)])
def test_stored_chunks_are_small_and_divide_the_blocks(block):
    shape = (3000, 3000, 3000) if block[0] > 1 else (2, 2, 9000)
    chunk = _store._stored_chunk(da.zeros(shape, chunks=block))
    assert 4000 < np.prod(chunk) <= 2**24
    assert all(side == size or side % part == 0 for size, side, part in zip(shape, block, chunk, strict=True))


def test_offsets_are_stored(tmp_path):
    lazy = wf.distributed.dense_offsets(
        *speckle_pair((200, 260), (1.3, -2.6)), window=32, search=5, block=128
    )
    stored = wf.distributed.store(lazy, tmp_path / "offsets.zarr")
    assert abs(zarr.open_group(tmp_path / "offsets.zarr")["offsets"][:] - (1.3, -2.6)).max() < 0.1
    assert np.array_equal(stored.compute().covariance, lazy.compute().covariance)
    assert stored.settings == lazy.settings.compute()


def test_stored_offsets_resume_from_their_blocks(tmp_path, monkeypatch):
    lazy = wf.distributed.dense_offsets(
        *speckle_pair((200, 260), (1.3, -2.6)), window=32, search=5, block=128
    )
    with monkeypatch.context() as patch:
        patch.setattr(_store, "_finished_field", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            wf.distributed.store(lazy, tmp_path / "offsets.zarr")
    ran = []
    with Callback(pretask=lambda key, *_: ran.append(str(key))):
        stored = wf.distributed.store(lazy, tmp_path / "offsets.zarr")
    assert ran
    assert not [key for key in ran if "matched" in key]
    assert np.array_equal(stored.offsets.compute(), lazy.offsets.compute())
    assert "first_pass" not in zarr.open_group(tmp_path / "offsets.zarr")
