"""What the tests of files share."""

import sys
from pathlib import Path

import pytest
from vendor_mocks import counts

IMAGE = counts((3, 2, 4, 10, 14))
ONE_THREAD = ("--threads", 1)
OFFSETS = ("--window", 32, "--search", 6, "--skip", 32, *ONE_THREAD)
PIP_COMMAND = (sys.executable, "-m", "wavefold")
OPTICS_KEYS = {"modality", "na", "immersion_index", "wavelength", "excitation", "pinhole"}


def _roughly(value):
    if isinstance(value, list):
        return [_roughly(one) for one in value]
    return pytest.approx(value, rel=2e-3) if isinstance(value, int | float) else value


def same_optics(got, right):
    assert set(got) <= OPTICS_KEYS
    for key, value in right.items():
        assert got[key] == _roughly(value), key


def snapshot(folder):
    return {
        str(file.relative_to(folder)): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()
    }


def refused(done, *causes):
    """Tell whether the command stopped with a message that has one of these words."""
    return done.returncode in (1, 2) and any(cause.lower() in done.stderr.lower() for cause in causes)
