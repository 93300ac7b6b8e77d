"""Folders of TIFF planes."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from file_checks import refused


def write_planes(names):
    """Write the folder `planes`. Each plane holds its place in the list."""
    Path("planes").mkdir()
    for place, name in enumerate(names):
        tifffile.imwrite(f"planes/{name}.tif", np.full((4, 4), place, np.uint16))


@pytest.mark.parametrize(
    "names",
    [
        ["z8", "z9", "z10", "z11"],
        ["img_z0", "img_z5", "img_z10"],
        ["z8", "z9", "z010", "z011"],
        ["s_0.25um", "s_0.5um", "s_0.75um", "s_1um"],
        ["z-1um", "z-0.5um", "z0um", "z0.5um"],
        ["img-1", "img-2", "img-3"],
        ["235958_z0", "235959_z1", "000000_z2"],
    ],
    ids=lambda names: ",".join(names),
)
def test_planes_are_ordered_by_value(run, read, names):
    write_planes(names)
    assert read("planes")[0, 0, :, 0, 0].tolist() == list(range(len(names)))


def test_a_stray_file_among_planes_is_named(run):
    write_planes(["img_z1", "img_z2", "img_z3", "MAX_img"])
    assert refused(run("info", "planes", check=False), "MAX_img.tif")


def test_a_gap_among_planes_is_refused(run, read):
    write_planes(["z000", "z001", "z004", "z005"])
    assert refused(run("info", "planes", check=False), "--axes")
    assert read("planes", "--axes", "ZYX")[0, 0, :, 0, 0].tolist() == [0, 1, 2, 3]
