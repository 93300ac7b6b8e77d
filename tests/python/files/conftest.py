"""Fixtures: the command that pip installs, which has the readers that are written in Python."""

import json
import subprocess

import numpy as np
import pytest
from file_checks import ONE_THREAD, PIP_COMMAND
from scipy import ndimage
from vendor_mocks import (
    as_tczyx,
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in a fresh folder, which is also the current one. With check=False it may fail."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, check=True):
        line = [*PIP_COMMAND, *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, errors="replace", check=False)
        assert not check or done.returncode == 0, done.stderr
        return done

    return command


@pytest.fixture
def report(run):
    return lambda *arguments: json.loads(run(*arguments, "--json").stdout)


@pytest.fixture
def read(report):
    """Gives the voxels that the command reads from a file, as TCZYX."""

    def voxels(path, *options):
        has_planes = "Z" in report("info", path, *options)["axes"]
        np.save("identity.npy", np.ones((1, 1, 1) if has_planes else (1, 1)))
        arguments = ("--kernel", "identity.npy", "-o", "copy.npy", "--overwrite", *ONE_THREAD)
        axes = report("convolve", path, *arguments, *options)["axes"]
        return as_tczyx(np.rint(np.load("copy.npy")), axes)

    return voxels


@pytest.fixture
def pair(run):
    """Writes ref.npy, and sec.npy and other.npy, in which it has moved by (1, 2) and (-3, 1)."""
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(160, 160)), 1, mode="wrap")
    for name, shift in (("ref", (0, 0)), ("sec", (1, 2)), ("other", (-3, 1))):
        np.save(f"{name}.npy", np.roll(texture, shift, (0, 1)).astype(np.float32))
