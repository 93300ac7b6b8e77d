"""BigStitcher projects in each store, and their channels and time points."""

import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from file_checks import IMAGE, ONE_THREAD, refused
from project_mocks import write_project
from raster_mocks import listener
from scipy import ndimage
from vendor_mocks import (
    counts,
)

LOCI = "spimreconstruction.stack.loci"
FILE_MAP = "spimreconstruction.filemap2"
STORES = {"bdv.hdf5": "h5py", "bdv.n5": "tensorstore", "bdv.multimg.zarr": "zarr"}


@pytest.mark.parametrize(
    ("loader", "choice", "times"),
    [
        (LOCI, {"times": (0, 1, 2), "channels": (0, 1, 2)}, (0, 1, 2)),
        (LOCI, {"channels": (1,)}, (0,)),
        (LOCI, {"channels": (0, 2)}, (0,)),
        (LOCI, {"times": (1, 2)}, (1, 2)),
        (FILE_MAP, {"times": (0, 1, 2), "missing": (0,)}, (1, 2)),
        (FILE_MAP, {"times": (0, 1, 2), "unlisted": (1,)}, (0, 2)),
        *((loader, {"times": (1, 2), "channels": (0, 2)}, (1, 2)) for loader in STORES),
    ],
    ids=str,
)
def test_a_project_reads_the_volumes_that_it_names(run, loader, choice, times):
    """Each volume is flat, at a level of its own that a signed 16-bit integer cannot hold."""
    pytest.importorskip(STORES.get(loader, "tifffile"))
    levels = 33000 + 9000 * np.arange(3)[:, None] + 3000 * np.arange(3)
    image = (levels[..., None, None, None] * np.ones((12, 16, 18))).astype(np.uint16)
    project = write_project(Path("project"), image, loader, **choice)
    np.save("psf.npy", np.pad(np.ones((1, 1, 1)), 1))
    run(
        "multiview",
        project,
        "--psfs",
        "psf.npy",
        "--iterations",
        3,
        "--tikhonov",
        0,
        "-o",
        "out.npy",
        *ONE_THREAD,
    )
    right = levels[np.ix_(times, choice.get("channels", (0,)))]
    np.testing.assert_allclose(np.load("out.npy")[..., 6, 8, 8].ravel(), right.ravel(), rtol=0.01)


@pytest.mark.parametrize("loader", STORES)
def test_a_project_opens_as_an_image(report, read, loader):
    pytest.importorskip(STORES[loader])
    image = counts((2, 2, 7, 10, 14)) + np.uint16(32000)
    project = write_project(Path("project"), image, loader, times=(0, 1), channels=(0, 1))
    np.testing.assert_array_equal(read(project), image)
    assert report("info", project)["voxel_size"] == pytest.approx([0.5, 0.5, 0.5])


def test_interest_points_in_n5_equal_those_in_text(run):
    pytest.importorskip("tensorstore")
    beads = np.array([[8, 12, 30], [15, 27, 11]])
    spots = np.zeros((24, 40, 44))
    spots[tuple(beads.T)] = 1e6
    image = (10 + ndimage.gaussian_filter(spots, (1.5, 1, 1))).astype(np.uint16)[None, None]
    for name in ("text", "n5"):
        project = write_project(Path(name), image, FILE_MAP, beads_zyx=beads, beads_in_n5=name == "n5")
        run(
            "multiview",
            project,
            "--bead-label",
            "beads",
            "--psf-shape",
            "9,7,7",
            "--iterations",
            2,
            "-o",
            f"{name}.npy",
            *ONE_THREAD,
        )
    np.testing.assert_allclose(np.load("n5.npy"), np.load("text.npy"), rtol=1e-4)


def test_a_project_in_an_object_store_is_refused(run):
    project = write_project(Path("project"), IMAGE, "bdv.n5")
    with listener() as (address, requests):
        remote = f'<n5 type="absolute">{address}/views.n5</n5>'
        project.write_text(project.read_text().replace('<n5 type="relative">views.n5</n5>', remote))
        done = run("multiview", project, "--sigma", "1,1,1", "-o", "out.npy", check=False)
    assert requests == []
    assert refused(done, "dataset.xml", "views.n5")


def test_a_channel_name_in_another_encoding(run):
    project = write_project(Path("project"), IMAGE, FILE_MAP)
    text = project.read_text().replace("UTF-8", "windows-1252").replace("<name>0<", "<name>Grün<")
    project.write_bytes(text.encode("cp1252"))
    run("multiview", project, "--sigma", "1,1,1", "--iterations", 1, "-o", "out.ome.tif", *ONE_THREAD)
    content = Path("out.ome.tif").read_bytes()
    root = ET.fromstring(content[content.index(b"<?xml") : content.index(b"</OME>") + 6])
    assert root.find(".//{*}Channel").get("Name") == "Grün"
