"""The command, Python and C++ are fronts of the same workflows."""

import functools
import inspect
import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import reference

import wavefold as wf
from wavefold import _core

WEDGE = {"tilt_range": (-60, 60)}
PICKS = {"tomogram": "../in/tomogram.mrc"}
JOBS = {
    "demo": (["offsets"], {}),
    "devices": ([], {}),
    "info": (["../in/blurred.tif"], {}),
    "psf": (
        [],
        {
            "output": "out.tif",
            "na": 1.2,
            "wavelength": "520nm",
            "immersion_index": 1.33,
            "voxel_size": ("300nm", "130nm", "130nm"),
        },
    ),
    "convolve": (["../in/truth.tif"], {"kernel": "../in/psf.tif", "output": "out.tif"}),
    "deconvolve": (["../in/blurred.tif"], {"psf": "../in/psf.tif", "output": "out.ome.tif", "iterations": 4}),
    "multiview": (
        ["../in/blurred.tif", "../in/truth.tif"],
        {"psfs": ["../in/psf.tif"] * 2, "output": "out.npy", "iterations": 2},
    ),
    "deskew": (["../in/blurred.tif"], {"output": "out.tif", "angle": 30, "step": "0.3um"}),
    "offsets": (["../in/reference.npy", "../in/secondary.npy"], {"output": "out", "skip": 96, "snr_box": 15}),
    "compare": (["../in/half1.mrc", "../in/half2.mrc"], {}),
    "fsc": (["../in/half1.mrc", "../in/half2.mrc"], {"mask": "auto", "sharpen": "out.mrc"}),
    "align": (
        ["../in/picks.star"],
        {
            "reference": "../in/template.mrc",
            "output": "out.star",
            "max_angle": 15,
            "no_refine": True,
            **PICKS,
            **WEDGE,
        },
    ),
    "average": (["../in/picks.star"], {"output": "out.mrc", "box": 32, **PICKS}),
    "match": (
        ["../in/tomogram.mrc"],
        {
            "template": "../in/template.mrc",
            "output": "out.star",
            "step": 60,
            "cutoff": 0.1,
            "limit": 3,
            **WEDGE,
        },
    ),
    "holo reconstruct": (
        ["../in/frame.png"],
        {"output": "out.npy", "pitch": "0.2um", "wavelength": "633nm", "background": "../in/background.png"},
    ),
    "holo focus": (["../in/field.ohc"], {"interval": ("10um", "100um")}),
    "holo particles": (
        ["../in/particles.png"],
        {"output": "out.csv", "pitch": "0.4um", "wavelength": "633nm", "interval": ("5um", "35um")},
    ),
    "holo propagate": (["../in/field.ohc"], {"output": "out.npy", "depth": "40um"}),
    "holo convert": (["../in/field.ohc"], {"output": "out.npy", "to": "fft"}),
}
"""tests/cpp/workflow_calls.cpp has the same jobs."""


def workflow(name):
    return functools.reduce(getattr, name.split(), wf.workflows)


def flags(keywords):
    for name, value in keywords.items():
        flag = "--" + name.replace("_", "-")
        if value is True or isinstance(value, list):
            yield from (flag, *([] if value is True else value))
        else:
            yield f"{flag}={','.join(map(str, value)) if isinstance(value, tuple) else value}"


@pytest.fixture(scope="session")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos")
    for name in ("deconvolve", "offsets", "fsc", "hologram"):
        wf.workflows.demo(name, output=folder, device="cpu")
    return folder


@pytest.fixture
def enter(demo_files, tmp_path, monkeypatch):
    """Goes into a new folder, beside which the demos' files lie as ../in."""
    (tmp_path / "in").symlink_to(demo_files)

    def change(name):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)

    return change


def settled(value):
    """A report without its times, as a flat list of keys and values."""
    if isinstance(value, dict):
        kept = (pair for pair in value.items() if "second" not in pair[0] or pair[0].startswith("secondary"))
        return [part for key, one in kept for part in (key, *settled(one))]
    return [part for one in value for part in settled(one)] if isinstance(value, list) else [value]


def nearly(values, tolerance):
    return [
        pytest.approx(one, rel=tolerance, abs=tolerance) if isinstance(one, float) else one for one in values
    ]


def as_lists(block):
    return {label: column.tolist() for label, column in block.items()}


def assert_same_file(path, other, device):
    """A GPU's atomic sums come in any order, so there the numbers may differ by rounding."""
    if device == "cpu" or path.read_bytes() == other.read_bytes():
        assert path.read_bytes() == other.read_bytes(), path
    elif path.suffix == ".star":
        for block, same in zip(wf.io.read_star(path).values(), wf.io.read_star(other).values(), strict=True):
            assert settled(as_lists(block)) == nearly(settled(as_lists(same)), 1e-4)
    elif path.suffix == ".csv":
        first, second = (np.loadtxt(each, delimiter=",", skiprows=1) for each in (path, other))
        np.testing.assert_allclose(first, second, rtol=1e-4)
    else:
        first, second = np.asarray(wf.io.open(path)), np.asarray(wf.io.open(other))
        np.testing.assert_allclose(first, second, rtol=0, atol=1e-5 * np.nanmax(abs(second)))


def test_every_workflow_has_a_job():
    assert [name for name, _, _ in _core.describe_workflows()] == list(JOBS)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", JOBS)
def test_every_front_gives_the_same_files_and_report(name, device, enter):
    inputs, keywords = JOBS[name]
    if "device" in inspect.signature(workflow(name)).parameters:
        keywords = {**keywords, "device": device}
    words = [*name.split(), *inputs, *flags(keywords), "--json"]
    enter("python")
    report = workflow(name)(*inputs, **keywords)
    files = sorted(path for path in Path().rglob("*") if path.is_file())
    assert bool(files) == (name not in ("devices", "info", "compare", "holo focus"))
    for front, call in {
        "native": ["wavefold", *words],
        "pip": [sys.executable, "-m", "wavefold", *words],
        "cpp": ["wavefold_workflow_calls", name, device],
    }.items():
        enter(front)
        other = json.loads(subprocess.run(call, stdout=subprocess.PIPE, check=True).stdout)
        assert settled(other) == nearly(settled(report), 0 if device == "cpu" else 1e-4), front
        assert sorted(path for path in Path().rglob("*") if path.is_file()) == files
        for path in files:
            if path.suffix != ".svg":  # a picture states the time
                assert_same_file(path, "../python" / path, device)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", [name for name, job in JOBS.items() if "output" in job[1]])
def test_without_an_output_the_results_come_in_the_report(name, device, enter):
    inputs, keywords = JOBS[name]
    keywords = keywords if name == "psf" else {**keywords, "device": device}
    enter("python")
    report = workflow(name)(*inputs, **{**keywords, "output": None})
    assert not any(Path().iterdir())
    output = "out.npy" if name == "offsets" else keywords["output"]
    on_disk = workflow(name)(*inputs, **{**keywords, "output": output})
    assert not [key for key in on_disk if isinstance(report.get(key), np.ndarray)], "an array hides a value"
    if output.endswith(".star"):
        kept, stored = (as_lists(one["particles"]) for one in (report["result"], wf.io.read_star(output)))
        assert settled(kept) == nearly(settled(stored), 1e-4)
    elif output.endswith(".csv"):
        np.testing.assert_allclose(report["result"], np.loadtxt(output, delimiter=",", skiprows=1), atol=5e-4)
    elif name == "offsets":
        stored = np.load(output)
        for band in stored.dtype.names:
            np.testing.assert_array_equal(report[band], stored[band])
        np.testing.assert_array_equal(report["result"][..., 0], stored[stored.dtype.names[0]])
    else:
        stored = np.load(output) if output.endswith(".npy") else np.asarray(wf.io.open(output))
        np.testing.assert_allclose(report["result"], stored, rtol=0, atol=1e-5 * np.nanmax(abs(stored)))


class Counted:
    """An array that can only be sliced, and that notes what is asked of it."""

    def __init__(self, values):
        self._values, self.shape, self.dtype = values, values.shape, values.dtype
        self.sizes, self._busy = [], threading.Lock()

    def __getitem__(self, region):
        assert self._busy.acquire(blocking=False), "reads must take turns"
        self.sizes.append(self._values[region].size)
        self._busy.release()
        return self._values[region]


@pytest.fixture
def volume():
    return np.random.default_rng(3).integers(10, 900, (20, 36, 40)).astype(">u2")


PSF = reference.gaussian_psf((5, 5, 5), (1.2, 1, 1))


@pytest.mark.parametrize("kind", ["numpy", "list", "image", "sliceable", "zarr", "h5py", "dask"])
def test_any_sliceable_array_is_an_input(kind, volume, device, tmp_path):
    if kind == "image":
        np.save(tmp_path / "in.npy", volume)
        given = wf.io.open(tmp_path / "in.npy")
    elif kind == "zarr":
        given = pytest.importorskip("zarr").create_array(
            tmp_path / "in.zarr", data=volume, chunks=(7, 16, 16)
        )
    elif kind == "h5py":
        given = pytest.importorskip("h5py").File(tmp_path / "in.h5", "w").create_dataset("image", data=volume)
    elif kind == "dask":
        given = pytest.importorskip("dask.array").from_array(volume, chunks=9)
    else:
        given = {"numpy": volume, "list": volume.tolist(), "sliceable": Counted(volume)}[kind]
    report = wf.workflows.deconvolve(given, psf=PSF, iterations=3, device=device)
    assert (
        reference.peak_error(report["result"], wf.deconvolve(volume, PSF, iterations=3, device=device)) < 1e-6
    )


def test_an_array_beyond_the_limit_is_read_in_parts(tmp_path):
    values = np.random.default_rng(4).random((96, 256, 256), np.float32)
    given = Counted(values)
    report = wf.workflows.convolve(
        given, kernel=PSF, output=tmp_path / "out.npy", memory_limit="20MB", device="cpu"
    )
    assert report["blocks"] > 4
    assert 4 * max(given.sizes) < 20e6 / 4
    assert reference.peak_error(np.load(tmp_path / "out.npy"), wf.convolve(values, PSF, device="cpu")) < 1e-5


def test_lengths_are_text_with_a_unit_or_numbers_in_the_reports():
    optics = {"na": 1.2, "immersion_index": 1.33}
    first = wf.workflows.psf(wavelength="520nm", voxel_size="300nm,0.1um,0.1um", **optics)
    second = wf.workflows.psf(wavelength=0.52, voxel_size=first["voxel_size"], **optics)
    np.testing.assert_array_equal(first["result"], second["result"])
    assert first["voxel_size"] == [0.3, 0.1, 0.1]


@pytest.mark.parametrize(
    ("keywords", "kind", "message"),
    [
        ({"iteration": 3}, TypeError, "there is no option iteration"),
        ({"iterations": 0}, ValueError, "iterations: a whole number from 1 on is needed, not 0"),
        ({"iterations": {}}, TypeError, "iterations cannot be a dict"),
        ({"boundary": "wrap"}, ValueError, 'boundary must be free, mirror or circular, not "wrap"'),
        ({"na": 1.2}, ValueError, "give either psf=FILE, or a model: na, wavelength and immersion_index"),
        ({"psf": "absent.tif"}, OSError, "absent.tif"),
        ({"psf": [PSF, PSF]}, ValueError, "psf"),
        ({"psf": object()}, TypeError, "psf must be a path, an open image or an array of numbers"),
        ({"psf": np.ma.masked_less(PSF, 0.01)}, ValueError, "psf: it has masked entries"),
        ({"voxel_size": "1,1,1"}, ValueError, "voxel_size: a length with its unit"),
        ({"output": "out.xyz"}, OSError, "out.xyz"),
    ],
)
def test_bad_input_is_named_by_its_keyword(keywords, kind, message, volume, command):
    with pytest.raises(kind, match=re.escape(message)) as raised:
        wf.workflows.deconvolve(volume, **{"psf": PSF, "device": "cpu", **keywords})
    assert not re.search("--|`", str(raised.value))
    assert not any(Path().iterdir())


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("average", {"step": 10}, "need iterations"),
        ("align", {"search": (1, 2)}, "one number or Z,Y,X"),
        ("fsc", {"mask": None, "mask_edge": 6}, "need mask"),
        ("fsc", {"sampling": "25A"}, "need local_resolution"),
        ("fsc", {"seed": -1}, "from 0 on"),
        ("deconvolve", {"depth": "0um"}, "goes with a model"),
        ("psf", {"na": 0}, "na: a positive number"),
        ("offsets", {"max_window": 0}, "from 1 on"),
        ("holo reconstruct", {"depth": "10um", "metric": "tog"}, "takes the place of the search"),
        ("holo focus", {"steps": 100}, "need metric"),
        ("holo propagate", {"model": "single_fft", "padding": "edge"}, "takes no padding"),
        ("holo convert", {"pitch": "0um"}, "pitch: a positive length"),
    ],
)
def test_a_default_value_is_refused_where_it_cannot_apply(name, keywords, message, enter):
    enter("python")
    inputs, keywords = JOBS[name][0], JOBS[name][1] | keywords
    with pytest.raises(ValueError, match=message):
        workflow(name)(*inputs, **keywords)
    named = flags({key: value for key, value in keywords.items() if value is not None})
    assert subprocess.run(["wavefold", *name.split(), *inputs, *named], check=False).returncode == 2


def test_types_and_regions_are_taken_as_numpy_writes_them(volume, enter):
    enter("python")
    for dtype in (np.uint16, np.dtype("uint16"), "uint16"):
        assert wf.workflows.convolve(volume, kernel=PSF, dtype=dtype)["result"].dtype == np.uint16
    assert wf.workflows.holo.focus("../in/field.ohc", interval=(10, 100), roi=np.s_[:90, 5:99])["roi"]


def test_progress_can_cancel_and_leaves_no_file(volume, command):
    counts = []

    def stop(done, total):
        counts.append(done / total)
        if counts[-1] > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wf.workflows.deconvolve(volume, psf=PSF, output="out.npy", device="cpu", progress=stop)
    assert counts == sorted(counts)
    assert not any(Path().iterdir())


def test_warnings_reach_the_caller_and_the_report():
    with pytest.warns(UserWarning, match="taken as CZYX") as caught:
        report = wf.workflows.info(np.ones((2, 3, 4, 5)))
    assert caught[0].filename == __file__
    assert report["warnings"] == [str(caught[0].message)]


def test_the_command_of_pip_starts_without_numpy(command):
    np.save("in.npy", np.ones((3, 4)))
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "wavefold", "info", "in.npy"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "wavefold._formats" in done.stderr
    assert "numpy" not in done.stderr
