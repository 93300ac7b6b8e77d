"""A job's outputs are all new or all old, from one version of its inputs, and finite."""

import resource
import shutil
import signal
import subprocess
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
import tifffile
from file_checks import IMAGE, OFFSETS, ONE_THREAD, PIP_COMMAND, refused, snapshot
from vendor_mocks import (
    counts,
    write_byte_mrc,
)

import wavefold as wf

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def start(*arguments, **keywords):
    return subprocess.Popen([*PIP_COMMAND, *map(str, arguments)], **QUIET, **keywords)


def seconds_of(*arguments):
    began = time.monotonic()
    assert start(*arguments).wait() == 0
    return time.monotonic() - began


@pytest.mark.parametrize(
    ("name", "how"), [("series.tif", "renamed"), ("series.tif", "rewritten"), ("series.npy", "rewritten")]
)
def test_an_input_that_changes_gives_one_version_or_an_error(run, name, how):
    """Any moment of the change is allowed, so a right program passes however the processes are scheduled."""
    old = np.random.default_rng(0).poisson(100, (40, 8, 32, 32)).astype(np.uint16)
    other = Path(f"new-{name}")
    for path, series in ((name, old), (other, 2 * old)):
        if name.endswith(".npy"):
            np.save(path, series)
        else:
            tifffile.imwrite(path, series, imagej=True, metadata={"axes": "TZYX"})
    job = ("deconvolve", name, "--axes", "TZYX", "--sigma", "1,1,1", "--iterations", 40, *ONE_THREAD, "-o")
    seconds = seconds_of(*job, "first.npy")
    process = start(*job, "out.npy")
    time.sleep(0.4 * seconds)
    if how == "renamed":
        other.replace(name)
    else:
        with open(name, "r+b") as file:
            file.write(other.read_bytes())
    if process.wait() == 0:
        assert len(set(np.load("out.npy").mean((1, 2, 3)) > 150)) == 1
    else:
        assert process.returncode == 1
        assert not Path("out.npy").exists()


@pytest.mark.usefixtures("pair")
def test_ctrl_c_leaves_the_old_set_or_the_new(run):
    for folder, secondary in (("old", "sec.npy"), ("new", "other.npy")):
        Path(folder).mkdir()
        run("offsets", "ref.npy", secondary, *OFFSETS, "-o", f"{folder}/m")
    for _ in range(12):
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("old", "out")
        first = Path("out/m.bip")
        identity = first.stat().st_ino
        process = start("offsets", "ref.npy", "other.npy", *OFFSETS, "-o", "out/m", "--overwrite")
        try:
            while process.poll() is None and first.stat().st_ino == identity:
                pass
        except FileNotFoundError:
            pass
        process.send_signal(signal.SIGINT)
        process.wait()
        assert snapshot("out") in (snapshot("old"), snapshot("new"))


@pytest.mark.usefixtures("pair")
def test_a_plot_that_cannot_be_written_keeps_the_old_data(run):
    """A limit on the size of files stands for a full disk: the offsets fit, but their plot does not."""
    Path("out").mkdir()
    outputs = ("-o", "out/m", "--plot", "out/m.svg", "--overwrite")
    run("offsets", "ref.npy", "sec.npy", *OFFSETS, *outputs)
    before = snapshot("out")
    limit = (len(before["m.svg"]) // 2,) * 2
    process = start(
        "offsets",
        "ref.npy",
        "other.npy",
        *OFFSETS,
        *outputs,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert process.wait() == 1
    assert snapshot("out") == before


@pytest.mark.usefixtures("pair")
def test_a_member_that_appears_meanwhile_stops_the_whole_set(run):
    """As when two runs without --overwrite have one name. Any moment is allowed."""
    Path("out").mkdir()
    job = ("offsets", "ref.npy", "sec.npy", "--window", 32, "--search", 6, "--skip", 2, *ONE_THREAD, "-o")
    seconds = seconds_of(*job, "first")
    process = start(*job, "out/m")
    time.sleep(0.4 * seconds)
    try:
        with open("out/m_snr.bip", "x") as file:
            file.write("of the other run")
    except FileExistsError:
        assert process.wait() == 0
    else:
        assert process.wait() == 1
        assert snapshot("out") == {"m_snr.bip": b"of the other run"}


def test_a_pair_of_three_colors_replaces_a_pair_of_one(run):
    np.save("old.npy", np.full((8, 8), 1, np.complex64))
    np.save("new.npy", np.full((3, 8, 8), 7, np.complex64))
    run("holo", "convert", "old.npy", "--pitch", "1um", "--wavelength", "500nm", "-o", "p_re.bin")
    run(
        "holo",
        "convert",
        "new.npy",
        "--pitch",
        "2um",
        "--wavelength",
        "600nm,500nm,400nm",
        "-o",
        "p_re.bin",
        "--overwrite",
    )
    run("holo", "convert", "p_re.bin", "--channel", 0, "-o", "back.npy")
    np.testing.assert_allclose(np.load("back.npy"), 7)


@pytest.mark.usefixtures("pair")
def test_overwriting_a_set_removes_its_stale_members(run):
    Path("out").mkdir()
    Path("fresh").mkdir()
    run("offsets", "ref.npy", "sec.npy", *OFFSETS, "--reject-outliers", "-o", "out/m")
    for folder in ("out", "fresh"):
        Path(folder, "m_notes.txt").write_text("mine")
        run("offsets", "ref.npy", "other.npy", *OFFSETS, "-o", f"{folder}/m", "--overwrite")
    assert set(snapshot("out")) == set(snapshot("fresh"))


def test_stale_half_maps_go_only_if_wavefold_wrote_them(run):
    for index in range(2):
        np.save(f"{index}.npy", np.random.default_rng(index).normal(size=(12, 12, 12)))
    job = ("average", "0.npy", "1.npy", "--pixel-size", "2A", "--overwrite", *ONE_THREAD, "-o")
    write_byte_mrc(Path("theirs_half1.mrc"), np.ones((4, 4, 4), np.int8))
    run(*job, "theirs.mrc")
    assert Path("theirs_half1.mrc").exists()
    run(*job, "ours.mrc", "--halves")
    run(*job, "ours.mrc")
    assert [path.name for path in Path().glob("ours*")] == ["ours.mrc"]


@pytest.mark.parametrize(("mine", "overwrite"), [("notes.txt", False), ("drafts/notes.txt", True)])
def test_a_users_file_in_an_unfinished_folder_is_kept(tmp_path, mine, overwrite):
    pytest.importorskip("zarr")
    pytest.importorskip("distributed")
    notes = tmp_path / "out.zarr.unfinished" / mine
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    stored = wf.distributed.write_ome_zarr(IMAGE, tmp_path / "out.zarr", overwrite=overwrite)
    np.testing.assert_array_equal(stored.data.compute(), IMAGE)
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("name", ["a & <b> é", "caf\udce9", "tab\there", " leading"], ids=ascii)
@pytest.mark.usefixtures("pair")
def test_sidecars_are_well_formed_or_the_name_is_refused(run, name):
    Path("out").mkdir()
    done = run("offsets", "ref.npy", "sec.npy", *OFFSETS, "-o", f"out/{name}", check=False)
    if done.returncode and name != "a & <b> é":
        assert refused(done, "name")
        assert snapshot("out") == {}
        return
    ET.parse(f"out/{name}.bip.xml")
    assert ET.parse(f"out/{name}.bip.vrt").findtext(".//SourceFilename").lstrip("./") == f"{name}.bip"
    if run("info", f"out/{name}.bip.vrt", check=False).returncode:
        pytest.importorskip("rasterio")
        pytest.fail("the VRT does not find its samples")


@pytest.mark.parametrize(
    "job",
    [
        "deconvolve volume.npy --sigma 1,1,1 --iterations 3 --floor 1e38",
        "average volume.npy --tilt-range -30,30 --floor 1e-300",
        "holo propagate filled.npy --pitch 1um --wavelength 500nm --z 5um",
        "holo propagate field.npy --pitch 1e-300um --wavelength 500nm --z 5um",
        "convolve filled.npy --kernel kernel.npy",
    ],
    ids=lambda job: " ".join(job.split()[:3]),
)
def test_finite_inputs_give_a_finite_file_or_none(run, job):
    np.save("volume.npy", counts((12, 12, 12)))
    np.save("kernel.npy", np.full((3, 3), 1 / 9))
    np.save("field.npy", counts((32, 32)).astype(np.complex64))
    np.save(
        "filled.npy", np.pad(np.full((1, 2), np.finfo(np.float32).min), ((0, 63), (0, 62)), constant_values=1)
    )
    done = run(*job.split(), "-o", "out.npy", *ONE_THREAD, check=False)
    if done.returncode == 0:
        assert np.isfinite(np.load("out.npy")).all()
    else:
        assert done.returncode in (1, 2)
        assert not Path("out.npy").exists()
