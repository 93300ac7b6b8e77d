"""Picks for other programs, and theirs."""

import shutil
import subprocess
from pathlib import Path

import compare_reference as reference
import mrcfile
import numpy as np
import pytest
import tomogram_scenes as scenes
from picking_support import (
    ANGLES,
    CENTERED,
    COORDINATES,
    LUMPS,
    ORIGINS,
    PLACES,
    SHAPE,
    TEMPLATE,
    block,
    four_particles,
    likeness,
    named,
    noise,
    numbers,
    particles,
    star_texts,
    write,
)


def test_default_picks_have_an_optics_group(match):
    four_particles()
    match()
    star = star_texts("picks.star")
    assert set(star["particles"]["rlnOpticsGroup"]) == set(star["optics"]["rlnOpticsGroup"])
    assert numbers(star["optics"], ["rlnImagePixelSize", "rlnImageDimensionality"]).tolist() == [[10, 3]]


@pytest.mark.skipif(not shutil.which("relion_star_handler"), reason="RELION is not installed")
def test_relion_loads_default_picks(match):
    four_particles()
    result = match()
    selection = "relion_star_handler --i picks.star --o kept.star --select rlnAngleRot --minval -999"
    assert subprocess.run(selection.split(), capture_output=True, check=False).returncode == 0
    assert len(star_texts("kept.star")["particles"]["rlnAngleRot"]) == result["picks"]


def test_relion5_picks_name_the_series(match):
    four_particles("rec_TS_01.mrc")
    match("--relion", 5, tomogram="rec_TS_01.mrc")
    table = star_texts("picks.star")["particles"]
    assert set(table["rlnTomoName"]) == {"TS_01"}
    assert scenes.count_found(numbers(table, CENTERED) / 10 + np.array(SHAPE[::-1]) / 2, PLACES, 0.4) == 4


def test_relion4_picks_are_in_unbinned_pixels(match, average):
    four_particles()
    match("--picks-for", "relion4", "--coordinate-size", "2A", "--tomogram-name", "TS_01")
    table = star_texts("picks.star")["particles"]
    assert set(table["rlnTomoName"]) == {"TS_01"}
    assert scenes.count_found(numbers(table, COORDINATES) / 5, PLACES, 0.4) == 4
    average()
    assert likeness() > 0.85


def test_warp_picks(match, average):
    four_particles("TS_01_10.00Apx.mrc")
    match("--picks-for", "warp", tomogram="TS_01_10.00Apx.mrc")
    table = star_texts("picks.star")["particles"]
    assert set(table["rlnMicrographName"]) == {"TS_01.tomostar"}
    assert set(map(float, table["rlnPixelSize"])) == {10}
    assert scenes.count_found(numbers(table, COORDINATES), PLACES, 0.4) == 4
    average(tomogram="TS_01_10.00Apx.mrc")
    assert likeness() > 0.85


FIRST_RELEASE = {**named(ORIGINS, (0, 0, 0)), "rlnLCCmax": 0.7, "rlnCutOff": 0.14, "rlnSearchStd": 0.03}
LAYOUTS = {
    "plain": particles(PLACES),
    "first release": particles(PLACES, rlnDetectorPixelSize=10, rlnMicrographName="TS_01", **FIRST_RELEASE),
    "first release, relion 5": block(
        "particles",
        **named(CENTERED, 10 * (PLACES - np.array(SHAPE[::-1]) / 2)),
        rlnTomoTiltSeriesPixelSize=10,
        rlnTomoName="TS_01",
        **named(ANGLES, (0, 0, 0)),
        **FIRST_RELEASE,
    ),
    "relion 4": block("optics", rlnOpticsGroup=1, rlnTomoTiltSeriesPixelSize=2, rlnImagePixelSize=8)
    + particles(5 * PLACES, rlnTomoName="TS_01", rlnOpticsGroup=1),
    "relion 3.0": particles(
        PLACES / 2, rlnMagnification=25000, rlnDetectorPixelSize=50, rlnMicrographName="TS_01.mrc"
    ),
    "warp 1": particles(
        PLACES / 2, rlnMagnification=1e4, rlnDetectorPixelSize=20, rlnMicrographName="TS_01.tomostar"
    ),
    "warp export": block("optics", rlnOpticsGroup=1, rlnTomoTiltSeriesPixelSize=1, rlnImagePixelSize=4)
    + particles(2.5 * PLACES, rlnTomoName="TS_01.tomostar", rlnOpticsGroup=1),
    "warp fractions": particles(
        PLACES / SHAPE[::-1], rlnMicrographName="TS_01.tomostar", rlnAutopickFigureOfMerit=6
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_units_of_coordinates(average, layout):
    four_particles()
    average(LAYOUTS[layout])
    assert likeness() > 0.85


def test_unknown_unit_is_asked_for(command, average):
    four_particles()
    optics = block("optics", rlnOpticsGroup=1, rlnImagePixelSize=20)
    Path("picks.star").write_text(
        optics + particles(PLACES / 2, rlnMicrographName="TS_01.mrc", rlnOpticsGroup=1)
    )
    done = command.run(
        "average", "picks.star", "--tomogram", "TS_01.mrc", "--box", 20, "-o", "average.mrc", status=1
    )
    assert "--coordinate-size" in done.stderr
    average(None, "--coordinate-size", "20A")
    assert likeness() > 0.85


def test_real_warp_picks_are_cut_in_their_unit(average, compare_data):
    """The file's unit is 6.896 Å, and the tomogram's voxel 16 times that. A mark lies at each true place."""
    text = (compare_data / "metadata/warp1_particles.star").read_text()
    rows = [line.split() for line in text.splitlines() if "tomostar" in line]
    marks = scenes.paint((40, 64, 64), np.array([row[:3] for row in rows], float) / 16)
    write("tomo200528_100.mrc", marks, 16 * 6.896)
    average(text, tomogram="tomo200528_100.mrc")
    result = mrcfile.read("average.mrc")
    assert result[10, 10, 10] == result.max() > 0.5


def test_subtomogram_angles_of_relion5(average):
    """R = A_subtomogram A_particle, and the origin is in the subtomogram's frame."""
    outer, inner, origin = (30, 40, 50), (100, 70, -20), np.array([20.0, -10, 15])
    frame = reference.euler(outer, "relion")
    rotation = frame @ reference.euler(inner, "relion")
    write("TS_01.mrc", scenes.plant(SHAPE, LUMPS, PLACES, [rotation] * 4) + noise(SHAPE, 0.3))
    centered = 10 * (PLACES - np.array(SHAPE[::-1]) / 2) + frame @ origin
    columns = named(CENTERED, centered) | named(ANGLES, inner) | named(ORIGINS, origin)
    columns |= named([f"rlnTomoSubtomogram{angle}" for angle in ("Rot", "Tilt", "Psi")], outer)
    average(block("particles", rlnTomoName="TS_01", **columns))
    assert likeness() > 0.85


@pytest.mark.parametrize(("file", "name"), [("{}_10.00Apx.mrc", "{}.tomostar"), ("{}_Vol.mrc", "{}")])
def test_tomograms_are_found_by_their_series(average, file, name):
    write(file.format("TS_1"), scenes.plant(SHAPE, LUMPS, PLACES[:2]))
    write(file.format("TS_11"), scenes.plant(SHAPE, LUMPS, PLACES[2:]))
    names = [name.format(series) for series in ("TS_1", "TS_1", "TS_11", "TS_11")]
    average(
        particles(PLACES, rlnMicrographName=names),
        "--tomogram",
        file.format("TS_11"),
        tomogram=file.format("TS_1"),
    )
    assert reference.ccc(mrcfile.read("average.mrc"), TEMPLATE) > 0.95
    assert np.ptp(mrcfile.read("average.mrc")) == pytest.approx(np.ptp(TEMPLATE), rel=0.1)


def test_picks_of_another_series_are_refused(command, average):
    four_particles("TS_02.mrc")
    Path("picks.star").write_text(particles(PLACES, rlnTomoName="TS_01"))
    done = command.run(
        "average", "picks.star", "--tomogram", "TS_02.mrc", "--box", 20, "-o", "average.mrc", status=1
    )
    assert "--tomogram-name" in done.stderr
    average(None, "--tomogram-name", "TS_01", tomogram="TS_02.mrc")
    assert likeness() > 0.85


def test_a_renamed_tomogram_is_accepted(average):
    four_particles("denoised.mrc")
    average(particles(PLACES, rlnTomoName="TS_01"), tomogram="denoised.mrc")
    assert likeness() > 0.85


def test_concatenated_star_files_keep_every_particle(average):
    four_particles()
    second = block("particles", **named(ANGLES, (0, 0, 0)), **named(COORDINATES, PLACES[2:]))
    assert average(particles(PLACES[:2]) + second)["particles"] == 4
    assert likeness() > 0.85


def test_values_that_start_with_data(command):
    for number in range(2):
        write(f"Data_2024/{number}.mrc", TEMPLATE)
    images = ["Data_2024/0.mrc", "Data_2024/1.mrc"]
    Path("p.star").write_text(
        block("particles", rlnTomoName="data_01", rlnImageName=images, **named(ANGLES, (0, 0, 0)))
    )
    assert command.json("average", "p.star", "-o", "average.mrc")["particles"] == 2
