"""What was released keeps working: its files open whole, and no name, parameter, flag or key has gone.

Each folder of tests/released holds one release's files, and its README says how they were made.
Never rewrite them.
"""

import dataclasses
import importlib
import inspect
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wavefold as wf

RELEASES = sorted(path for path in (Path(__file__).parents[1] / "released").iterdir() if path.is_dir())
ONE_THREAD = ("--threads", 1)


def each(file, section):
    """Run a case for each entry of one section, in every release."""
    cases = [
        pytest.param(release, name, entry, id=f"{release.name}-{name}")
        for release in RELEASES
        for name, entry in json.loads((release / file).read_text())[section].items()
    ]
    return pytest.mark.parametrize(("release", "name", "entry"), cases, indirect=["release"])


@pytest.fixture
def release(request, command):
    """Copies a release's files into the current folder."""
    shutil.copytree(request.param, command.folder, dirs_exist_ok=True)


def attempt(command, *arguments):
    """Run the command, whatever its exit status."""
    words = [*command.launcher, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)


def reach_gdal(command, raster):
    """Without the plug-in, only the command that pip installs has GDAL's formats."""
    if attempt(command, "info", raster).returncode:
        pytest.importorskip("rasterio")
        command.launcher = [sys.executable, "-m", "wavefold"]


def values_of(entry):
    return np.load(entry["values"])


def assert_close(got, entry):
    right = values_of(entry)
    assert got.shape == right.shape
    np.testing.assert_allclose(got, right, atol=1e-5 * np.abs(right).max())


@each("expected.json", "images")
def test_images(command, release, name, entry):
    if entry["needs_rasters"]:
        reach_gdal(command, name)
    described = command.json("info", name)
    for key in ("shape", "axes", "dtype"):
        assert described[key] == entry[key]
    assert described["voxel_size"] == (entry["voxel_size"] and pytest.approx(entry["voxel_size"], rel=1e-5))
    np.save("identity.npy", np.ones((1, 1, 1) if "Z" in entry["axes"] else (1, 1)))
    command.run("convolve", name, "--kernel", "identity.npy", "-o", "copy.npy", *ONE_THREAD)
    assert_close(np.load("copy.npy"), entry)


@each("expected.json", "holograms")
def test_holograms(command, release, name, entry):
    described = command.json("holo", "convert", name, *entry["options"], "-o", "copy.npy")
    assert_close(np.load("copy.npy"), entry)
    assert described["pitch"] == pytest.approx(entry["pitch"], rel=1e-5)
    assert described["wavelength"] == pytest.approx(entry["wavelength"], rel=1e-5)


@each("expected.json", "poses")
def test_picks_and_poses(command, release, name, entry):
    """Only the right places, angles and shifts add the tomogram's particles up to the template."""
    arguments = ("--tomogram", "inputs/tomogram.mrc", "--box", 16, "-o", "average.npy", *ONE_THREAD)
    assert command.json("average", name, *arguments)["particles"] == entry["particles"]
    assert (
        np.corrcoef(np.load("average.npy").ravel(), values_of(entry).ravel())[0, 1]
        > entry["least_correlation"]
    )


@each("expected.json", "offsets")
def test_offsets_keep_their_layout(command, release, name, entry):
    """The job that wrote a set still writes each of its files, bands and notes."""
    Path("again").mkdir()
    if name.endswith(".tif"):
        reach_gdal(command, "offsets/set.bip")
    command.run(*entry["arguments"], "-o", f"again/{Path(name).name}")
    for member in entry["members"]:
        old, new = Path("offsets", member), Path("again", member)
        if member.endswith(".bip"):
            assert new.stat().st_size == old.stat().st_size
        elif member.endswith(".npy"):
            for band in np.load(old).dtype.names:
                assert np.load(new)[band].shape == np.load(old)[band].shape
            for band in ("offset_row", "offset_column"):
                np.testing.assert_allclose(np.load(new)[band], np.load(old)[band], atol=0.02)
        elif member.endswith(".json"):
            assert keys_of(json.loads(new.read_text())) >= keys_of(json.loads(old.read_text()))
        else:
            names = r'(?:role="description">|<Description>|<property name=")([^<"]+)'
            in_new, in_old = (re.findall(names, file.read_text("latin-1")) for file in (new, old))
            if member.endswith(".tif"):  # GDAL may leave an earlier list of the first bands in the file
                in_new, in_old = (list(dict.fromkeys(bands)) for bands in (in_new, in_old))
            assert [band for band in in_new if band in in_old] == in_old


@each("expected.json", "ome_zarr")
def test_ome_zarr(release, name, entry):
    pytest.importorskip("zarr")
    pytest.importorskip("distributed")
    image = wf.distributed.read_ome_zarr(name)
    assert "".join(image.axes) == entry["axes"]
    assert image.voxel_size == pytest.approx(entry["voxel_size"])
    assert_close(image.data.compute(), entry)


def write_planes(values, path, computed, stop_at=None):
    """The job of the unfinished store: one block for each plane. It notes the planes that it computes."""
    import dask
    import dask.array as da

    def plane(block_id):
        if len(computed) == stop_at:
            raise KeyboardInterrupt
        computed.append(block_id[0])
        return values[block_id[0]][None]

    chunks = ((1,) * len(values), *values.shape[1:])
    planes = da.map_blocks(plane, chunks=chunks, meta=values[:0, :0, :0], dtype=values.dtype)
    layer = {("released-planes", *key[1:]): key for key in dask.core.flatten(planes.__dask_keys__())}
    named = da.Array({**planes.dask, **layer}, "released-planes", planes.chunks, values.dtype)
    with dask.config.set(scheduler="synchronous"):
        return wf.distributed.write_ome_zarr(named, path, axes="zyx", voxel_size=(0.3, 0.1, 0.1))


@each("expected.json", "unfinished")
def test_an_interrupted_store_resumes(release, name, entry):
    pytest.importorskip("zarr")
    distributed = pytest.importorskip("distributed")
    computed = []
    try:
        image = write_planes(values_of(entry), name, computed)
    except ValueError as error:
        if "cannot resume" in str(error) and distributed.__version__ != entry["dask"]:
            pytest.skip("this Dask names jobs in another way")
        raise
    assert sorted(computed) == entry["missing_planes"]
    assert_close(image.data.compute(), entry)


def resolve(name):
    """Find an object by its dotted name."""
    if name.startswith("wavefold.distributed"):
        pytest.importorskip("zarr")
        pytest.importorskip("distributed")
    found = importlib.import_module("wavefold")
    for part in name.split(".")[1:]:
        found = getattr(found, part)
    return found


def parameters_of(function):
    """Give the names that may be passed by position, in order, the keyword-only ones, and the required."""
    named = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    return {
        "positional": [parameter.name for parameter in named if parameter.kind != parameter.KEYWORD_ONLY],
        "keywords": [parameter.name for parameter in named if parameter.kind == parameter.KEYWORD_ONLY],
        "required": [parameter.name for parameter in named if parameter.default is parameter.empty],
    }


def members_of(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return {
        name for name in (*fields, *dir(kind), *inspect.get_annotations(kind)) if not name.startswith("_")
    }


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
@pytest.mark.parametrize("module", ["", ".psf", ".offsets", ".compare", ".holography", ".distributed"])
def test_python_names(folder, module):
    for name, entry in json.loads((folder / "interface.json").read_text())["python"][
        f"wavefold{module}"
    ].items():
        found = resolve(f"wavefold{module}.{name}")
        if "members" in entry:
            assert members_of(found) >= set(entry["members"]), name
        if "positional" in entry:
            now = parameters_of(found)
            assert now["positional"][: len(entry["positional"])] == entry["positional"], name
            assert {*now["positional"], *now["keywords"]} >= set(entry["keywords"]), name
            assert set(now["required"]) <= set(entry["required"]), name


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


@each("interface.json", "flags")
def test_flags(command, release, name, entry):
    """A flag may leave the help, but the command must not answer it as it answers an unknown one."""
    words = name.split()[1:]
    unknown = attempt(command, *words, "--no-such-flag").stderr
    for flag in set(entry) - flags_in(command.run(*words, "--help").stdout):
        assert attempt(command, *words, flag).stderr != unknown.replace("--no-such-flag", flag), flag


def keys_of(value, path=""):
    """Give the dotted paths of all keys. Those in a list's objects count as the list's."""
    if isinstance(value, list):
        return set().union(*(keys_of(item, path) for item in value))
    if isinstance(value, dict):
        return set().union(*({path + key} | keys_of(item, f"{path}{key}.") for key, item in value.items()))
    return set()


@each("interface.json", "reports")
def test_report_keys(command, release, name, entry):
    assert set(entry["keys"]) - keys_of(command.json(*entry["arguments"])) == set()
