"""Files as people save and name them give the clean file's result."""

import os
import shutil
from pathlib import Path

import handmade_files as made
import numpy as np
import pytest
import reference
import tifffile

IMAGE = np.random.default_rng(0).uniform(10, 100, (3, 4, 5)).astype(np.float32)
FOLDER = Path("données du 3 août")


def as_saved(text):
    yield "\ufeff" + text.replace("\n", "\r\n")
    yield text.replace("  ", "\t").replace("\n", " \n\n")


@pytest.mark.parametrize("extension", ["tif", "ome.tiff", "npy", "mrc", "em"])
def test_paths_and_extensions(command, extension):
    FOLDER.mkdir()
    np.save("in.npy", IMAGE)
    np.save("one.npy", np.ones((1, 1, 1)))
    clean, odd = Path(f"a.{extension}"), FOLDER / f"Zelle ü 1.{extension.upper()}"
    for name in (clean, odd):
        command.run("convolve", "in.npy", "--kernel=one.npy", "-o", name)
    assert odd.read_bytes() == clean.read_bytes()
    assert command.json("convolve", odd, "--kernel=one.npy", "-o", FOLDER / "é.NPY")["output"].endswith(
        "é.NPY"
    )
    np.testing.assert_allclose(np.load(FOLDER / "é.NPY"), IMAGE, rtol=1e-5)


def test_a_folder_of_planes(command):
    FOLDER.mkdir()
    for z, plane in enumerate(IMAGE):
        tifffile.imwrite(FOLDER / f"Coupe é Z{z}.TIF", plane)
    assert command.json("info", FOLDER)["mean"] == pytest.approx(IMAGE.mean())


def test_openholo_xml(command):
    np.save("field.npy", IMAGE[0] * 1j)
    results = set()
    for text in (
        made.openholo_xml(),
        *as_saved(made.openholo_xml()),
        made.openholo_xml().replace("wave", "WAVE"),
    ):
        Path("Réglages 1.XML").write_bytes(text.encode())
        command.run("holo", "propagate", "field.npy", "--config=Réglages 1.XML", "--depth=9um", "-oA.OHC")
        results.add(Path("A.OHC").read_bytes())
        os.remove("A.OHC")
    assert len(results) == 1


def test_bigstitcher_xml(command):
    FOLDER.mkdir()
    tifffile.imwrite("view0.tif", IMAGE, photometric="minisblack")
    shutil.copy("view0.tif", FOLDER / "Vue é 0.TIF")
    np.save("psf.npy", reference.gaussian_psf((3, 3, 3), (1, 1, 1)))

    def result(project, text):
        project.write_bytes(text.encode())
        command.run("multiview", project, "--psfs=psf.npy", "--device=cpu", "-oout.npy", "--overwrite")
        return np.load("out.npy")

    clean = result(Path("dataset.xml"), made.bigstitcher_xml())
    for text in as_saved(made.bigstitcher_xml("Vue é {a}.TIF")):
        assert np.array_equal(result(FOLDER / "DATASET.XML", text), clean)
    Path("lower.xml").write_text(made.bigstitcher_xml().replace("SpimData", "spimdata"))
    assert "not <SpimData>" in command.error("multiview", "lower.xml", "--psfs=psf.npy", "-oother.npy")
