"""Lists of tilts, centres, beads and affines, as people write them."""

import json
from pathlib import Path

import numpy as np
import pytest
from file_checks import ONE_THREAD, refused
from scipy import ndimage
from vendor_mocks import (
    counts,
)

TILTS = [-60.5, 57.5]
CENTERS = [[1000, 30], [1200, 28]]
AFFINE_ROWS = "1 0 0 -2\n0 1 0 0\n0 0 1 0\n"


@pytest.fixture
def parse(run):
    """Hands a text to the option that takes such a list. Gives the finished command, and if it read well."""

    def tilts():
        np.save("map.npy", np.random.default_rng(0).normal(size=(16, 16, 16)))
        done = run("compare", "map.npy", "map.npy", "--tilts", "list.txt", "--json", *ONE_THREAD, check=False)
        return done, done.returncode == 0 and json.loads(done.stdout)["tilt_range"] == TILTS

    def centers():
        np.save("long.npy", np.random.default_rng(0).normal(size=(1300, 60)).astype(np.float32))
        done = run(
            "offsets",
            "long.npy",
            "long.npy",
            "--window",
            16,
            "--search",
            4,
            "--centers",
            "list.txt",
            "-o",
            "out.npy",
            *ONE_THREAD,
            check=False,
        )
        found = np.load("out.npy").ravel() if done.returncode == 0 else []
        return done, [[cell["center_row"], cell["center_column"]] for cell in found] == CENTERS

    def beads():
        spot = np.zeros((20, 20, 20))
        spot[5, 8, 14] = 1000
        np.save("beads.npy", ndimage.gaussian_filter(spot, 1))
        done = run(
            "psf",
            "--measured",
            "beads.npy",
            "--shape",
            "5,5,5",
            "--beads",
            "list.txt",
            "-o",
            "out.npy",
            check=False,
        )
        return done, done.returncode == 0 and np.load("out.npy").argmax() == 62

    def affine():
        np.save("view.npy", counts((8, 10, 10)))
        np.save("psf.npy", np.pad(np.ones((1, 1, 1)), 1))
        job = (
            "multiview",
            "view.npy",
            "--psfs",
            "psf.npy",
            "--iterations",
            1,
            "--bounding-box",
            "0,0,0,5,9,9",
        )
        run(*job, "--affine", ",".join(AFFINE_ROWS.split()), "-o", "right.npy", *ONE_THREAD)
        done = run(*job, "--affine", "list.txt", "-o", "out.npy", *ONE_THREAD, check=False)
        return done, done.returncode == 0 and np.allclose(np.load("out.npy"), np.load("right.npy"), rtol=1e-4)

    def given(kind, text):
        Path("list.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return {"tilts": tilts, "centers": centers, "beads": beads, "affine": affine}[kind]()

    return given


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("tilts", "-60.5\n0\n57.5\n"),
        ("tilts", "tilt\n-60,5\n-30,2\n0\n57,5\n"),
        ("tilts", "tilt\n\u221260.5\n\u221230.5\n0\n57.5\n"),
        ("tilts", "Tilt angle (deg)\n-60.5\n57.5\n"),
        ("tilts", "# tilt series 7\n-60.5\n57.5\n"),
        ("tilts", "-60.5\r\n57.5\r\n".encode("utf-16")),
        ("centers", "1000 30 # camp\n# 5 5\n1200 28\n"),
        ("centers", "row,column,note\n1000,30,ok; checked\n1200,28,fine\n"),
        ("centers", "site,row,column\nStake #1,1000,30\nb,1200,28\n"),
        ("centers", 'site,row,column\n"Camp, north",1000,30\nb,1200,28\n'),
        ("centers", '"row" "column"\n"1" 1000 30\n"2" 1200 28\n'),
        ("centers", "x\ty\r\n30\t1000\r\n28\t1200\r\n".encode("utf-16")),
        ("beads", "Beads of view 0\nx;y;z\n14,0;8,0;5,0\n"),
        ("beads", "# z y x (voxels)\n5 8 14\n"),
        ("beads", "# columns: x y z\n14 8 5\n"),
        ("centers", "2 points\nrow,column\n1000,30\n1200,28\n"),
        ("tilts", "Tilt series 7\ntilt\n-60.5\n57.5\n"),
        ("beads", "# picked by hand\n5 8 14\n"),
        ("affine", "[[1, 0, 0, -2],\n [0, 1, 0, 0],\n [0, 0, 1, 0]]\n"),
        ("affine", AFFINE_ROWS + "1e-17 0 0 0.9999999999999999\n"),
    ],
    ids=lambda value: "UTF-16" if isinstance(value, bytes) else value[:30],
)
def test_ordinary_lists_are_read(parse, kind, text):
    done, is_right = parse(kind, text)
    assert is_right, done.stderr


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("tilts", "tilt\n(60.5)\n0\n57.5\n", "(60.5)"),
        ("tilts", "tilt\nn/a\n-60.5\n57.5\n", "line 2"),
        ("centers", 'row,column\n"1,000",30\n"1,200",28\n', "1,000"),
        ("centers", "row\tcolumn\n1,000\t30\n1,000\t28\n", "1,000"),
        ("centers", "0,1\n1000,30\n1200,28\n", "heading"),
        ("centers", "row,column\n1000,30\n1,200,28\n", "line 3"),
        ("beads", "# pos_x pos_y pos_z\n14 8 5\n", "line 1"),
        ("centers", "# (x, y)\n30 1000\n", "line 1"),
        ("centers", "# pos_x;pos_y\n30;1000\n", "line 1"),
        ("centers", "# x: column, y: row\n30 1000\n", "line 1"),
        ("centers", "x (m),y (m)\n30,1000\n", '"m"'),
        ("tilts", "tilt (rad)\n-1\n1\n", '"rad"'),
        ("tilts", "-60\n#DIV/0!\n60\n", "#DIV/0!"),
        ("affine", AFFINE_ROWS.replace("-2", "(2)"), "(2)"),
    ],
    ids=lambda value: value[:30],
)
def test_ambiguous_lists_are_refused_with_the_cause(parse, kind, text, cause):
    done, _ = parse(kind, text)
    assert refused(done, cause), done.stderr
    assert "list.txt" in done.stderr
