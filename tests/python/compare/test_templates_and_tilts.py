"""Templates and tilt series as users have them."""

import shutil
from pathlib import Path

import compare_reference as reference
import mrcfile
import numpy as np
import pytest
import tomogram_scenes as scenes
import tomography_reference as tomography
from picking_support import (
    LUMPS,
    PLACES,
    SERIES,
    SHAPE,
    TEMPLATE,
    assert_exactly,
    block,
    four_particles,
    likeness,
    noise,
    positions,
    write,
)

import wavefold as wf


@pytest.mark.parametrize(("pixel_size", "side"), [(5.0, 40), (3.7, 53)])
def test_template_of_another_pixel_size(match, pixel_size, side):
    four_particles()
    scale = 10 / pixel_size
    write("fine.mrc", scenes.paint((side,) * 3, scale * LUMPS + side // 2, scale), pixel_size)
    result = match("--save-template", "used.mrc", template="fine.mrc")
    assert_exactly(result, PLACES, 0.4)
    used = mrcfile.read("used.mrc")
    assert reference.ccc(used, scenes.paint(used.shape, LUMPS + len(used) // 2)) > 0.98


@pytest.mark.parametrize("name", ["model.pdb", "model.cif"])
def test_template_from_atoms(match, name):
    four_particles()
    cloud = noise((len(LUMPS), 150, 3), 10)
    atoms = (10 * LUMPS[:, None] + cloud - cloud.mean(axis=1, keepdims=True)).reshape(-1, 3) + np.array(
        [210, -35, 90]
    )
    if name.endswith("pdb"):
        line = "ATOM  {0:5d}  CA  ALA A{0:4d}    {1:8.3f}{2:8.3f}{3:8.3f}  1.00 20.00           C\n"
        heading = "HEADER    LUMPS\n"
    else:
        line = "ATOM {0} C CA ALA A {1:.3f} {2:.3f} {3:.3f} 1.00\n"
        labels = "group_PDB id type_symbol label_atom_id label_comp_id label_asym_id"
        labels += " Cartn_x Cartn_y Cartn_z occupancy"
        heading = "data_LUMPS\nloop_\n" + "".join(f"_atom_site.{label}\n" for label in labels.split())
    Path(name).write_text(
        heading + "".join(line.format(number, *atom) for number, atom in enumerate(atoms, 1))
    )
    result = match("--save-template", "used.mrc", template=name)
    assert_exactly(result, PLACES, 0.5)
    used = mrcfile.read("used.mrc")
    assert reference.ccc(used, scenes.paint(used.shape, LUMPS + len(used) // 2)) > 0.9


def write_series(kind):
    """Writes SERIES as one program would, and gives the file's name. The series is named TS_01."""
    rows = list(enumerate(zip(SERIES.angles, SERIES.dose, SERIES.defocus, strict=True), 1))
    if kind == "relion":
        name = "Tomograms/job009/tomograms.star"
        Path("Tomograms/job009/tilt_series").mkdir(parents=True)
        for series, sign in (("TS_00", -1), ("TS_01", 1)):
            tilts = {"rlnTomoNominalStageTiltAngle": -SERIES.angles, "rlnTomoYTilt": sign * SERIES.angles}
            defocus = {"rlnDefocusU": SERIES.defocus + 500, "rlnDefocusV": SERIES.defocus - 500}
            table = block(series, **tilts, **defocus, rlnMicrographPreExposure=SERIES.dose)
            Path(f"Tomograms/job009/tilt_series/{series}.star").write_text(table)
        files = [f"Tomograms/job009/tilt_series/TS_0{number}.star" for number in (0, 1)]
        optics = {
            "rlnVoltage": 300,
            "rlnSphericalAberration": 2.7,
            "rlnAmplitudeContrast": 0.08,
            "rlnTomoHand": -1,
        }
        text = block("global", rlnTomoName=["TS_00", "TS_01"], **optics, rlnTomoTiltSeriesStarFile=files)
    elif kind == "warp":
        name = "TS_01.xml"
        lists = {
            "Angles": [*-SERIES.angles, -63.0],
            "Dose": [*SERIES.dose, 200.0],
            "UseTilt": [True] * len(rows) + [False],
        }
        text = '\ufeff<?xml version="1.0" encoding="utf-8"?>\n<TiltSeries AreAnglesInverted="False">\n'
        text += "".join(
            f"\t<{tag}>" + "\n".join(map(str, values)) + f"</{tag}>\n" for tag, values in lists.items()
        )
        optics = {"PhaseShift": 0, "Amplitude": 0.08, "Defocus": 4.0, "Voltage": 300.0, "Cs": 2.7}
        text += "\t<CTF>\n" + "".join(
            f'\t\t<Param Name="{key}" Value="{value}" />\n' for key, value in optics.items()
        )
        text += f'\t</CTF>\n\t<GridCTF Width="1" Height="1" Depth="{len(rows) + 1}">\n'
        text += "".join(f'\t\t<Node X="0" Y="0" Z="{z}" Value="5.0" />\n' for z in range(len(rows) + 1))
        text += "\t</GridCTF>\n</TiltSeries>\n"
    elif kind == "imod":
        name = "TS_01.defocus"
        text = "1\t0\t0.0\t0.0\t0.0\t3\n"
        text += "".join(f"{i}\t{i}\t{a}\t{a}\t{d / 10 + 50}\t{d / 10 - 50}\t-15.3\n" for i, (a, _, d) in rows)
    elif kind == "aretomo":
        name = "TS_01.aln"
        text = f"# AreTomo Alignment\n# RawSize = 4096 4096 {len(rows)}\n# NumPatches = 0\n"
        text += (
            "# SEC     ROT         GMAG       TX          TY      SMEAN     SFIT    SCALE     BASE     TILT\n"
        )
        text += "".join(
            f"{i - 1:5d} 85.3 1.0 12.5 -7.25 1.00 1.00 1.00 0.00 {a:9.2f}\n" for i, (a, _, _) in rows
        )
    else:
        name = "TS_01.mrc.mdoc"
        text = "PixelSpacing = 2.0\nVoltage = 300\n\n[T = SerialEM]\n"
        for i, (angle, dose, _) in rows:
            text += f"\n[ZValue = {i - 1}]\nTiltAngle = {angle}\nExposureDose = 3\n"
            text += "Defocus = 2.6\nTargetDefocus = -5\n"
            text += f"DateTime = 30-Nov-15  15:{round(dose / 3):02d}:10\n"
    Path(name).write_text(text, encoding="utf-8")
    return name


@pytest.mark.parametrize("kind", ["relion", "warp", "imod", "aretomo", "mdoc"])
def test_tilt_metadata(match, kind):
    four_particles()
    tilts = match("--tilts", write_series(kind))["tilts"]
    order = np.argsort(tilts["angles"])
    assert np.array(tilts["angles"])[order] == pytest.approx(SERIES.angles, abs=0.01)
    if kind in ("relion", "warp", "mdoc"):
        assert np.array(tilts["dose"])[order] == pytest.approx(SERIES.dose, abs=0.01)
    if kind in ("relion", "warp", "imod"):
        assert tilts["defocus"] == pytest.approx(SERIES.defocus, abs=1)
    else:
        assert tilts["defocus"] is None


@pytest.mark.parametrize(
    ("name", "count", "low", "high", "defocus"),
    [
        ("imod_version2.defocus", 35, -50.99, 51.0, 31821.4),
        ("serialem.mdoc", 41, -60.0, 60.0, None),
        ("relion5_tomograms.star", 35, -50.99, 51.0, 30197.9),
    ],
)
def test_real_tilt_metadata(match, compare_data, name, count, low, high, defocus):
    """The values are those of the folder's README."""
    folder = compare_data / "metadata"
    Path("Tomograms/job009/tilt_series").mkdir(parents=True)
    shutil.copy(folder / "relion5_tilt_series.star", "Tomograms/job009/tilt_series/tomo200528_107.star")
    shutil.copy(folder / name, "Tomograms/job009")
    four_particles("rec_tomo200528_107.mrc")
    tilts = match("--tilts", f"Tomograms/job009/{name}", tomogram="rec_tomo200528_107.mrc")["tilts"]
    assert (len(tilts["angles"]), min(tilts["angles"]), max(tilts["angles"])) == pytest.approx(
        (count, low, high), abs=0.01
    )
    if defocus:
        assert np.mean(tilts["defocus"]) == pytest.approx(defocus, abs=1)


@pytest.mark.parametrize("phase_flipped", [True, False])
def test_ctf_from_metadata_raises_the_score(match, phase_flipped):
    """At 6 Å a voxel the CTF changes sign inside the band. Nothing says whether it was corrected."""
    density = scenes.plant(SHAPE, LUMPS, PLACES, width=0.7)
    write("TS_01.mrc", scenes.reconstruct(density, SERIES, 6.0, 0.5, 0, phase_flipped), 6.0)
    write("template.mrc", scenes.paint((20, 20, 20), LUMPS + 10, 0.7), 6.0)
    result = match("--tilts", write_series("relion"))
    assert scenes.count_found(positions(result)[:4], PLACES, 1) == 4
    assert (result["contrast"], result["ctf"]) == ("same", "flipped" if phase_flipped else "uncorrected")
    assert min(peak["score"] for peak in result["peaks"][:4]) > 0.775


@pytest.mark.parametrize("ctf", ["flipped", "uncorrected"])
def test_weights_of_a_series(command, ctf):
    tilts = wf.compare.read_tilts(write_series("relion"), pixel_size=6, series="rec_TS_01.mrc")
    expected = tomography.tilt_weight(24, SERIES, 6, ctf == "flipped")
    assert wf.compare.fourier_weights((24,) * 3, tilts=tilts, ctf=ctf) == pytest.approx(expected, abs=1e-4)


def test_resampling_an_array():
    fine = scenes.paint((40,) * 3, 2 * LUMPS + 20, 2)
    assert reference.ccc(wf.compare.resample_template(fine + 5, 5, 10), TEMPLATE) > 0.999


def test_the_assembly_is_applied(command):
    """A dimer of one atom, about the z axis."""
    text = "REMARK 350 BIOMOLECULE: 1\nREMARK 350 APPLY THE FOLLOWING TO CHAINS: A\n"
    for number, matrix in enumerate((np.eye(3), np.diag([-1.0, -1, 1])), 1):
        for axis, row in enumerate(matrix, 1):
            text += (
                f"REMARK 350   BIOMT{axis} {number:3d}"
                + "".join(f"{v:10.6f}" for v in row)
                + "        0.00000\n"
            )
    text += "ATOM      1  CA  ALA A   1      40.000   0.000   7.000  1.00 20.00           C\n"
    Path("dimer.pdb").write_text(text)
    density = wf.compare.template_from_model("dimer.pdb", 10)
    brightest = np.argwhere(density > 0.6 * density.max()) - len(density) // 2
    assert brightest.tolist() == [[0, 0, -4], [0, 0, 4]]


def test_bad_metadata_names_both_sides(command):
    four_particles("TS_07.mrc")

    def message(*options, template="template.mrc"):
        return command.error("match", "TS_07.mrc", "--template", template, "--step=0", "-op.star", *options)

    text = message("--tilts", write_series("relion"))
    assert all(name in text for name in ("TS_07", "TS_01"))
    Path("few.tlt").write_text("-30\n0\n30\n")
    text = message("--tomogram-name=TS_01", "--tilts=few.tlt", "--tilts", write_series("imod"))
    assert all(word in text for word in ("few.tlt", "3", "TS_01.defocus", "34"))
    Path("empty.pdb").write_text("HEADER    NOTHING\nEND\n")
    assert "empty.pdb: the model has no atoms" in message(template="empty.pdb")


def test_operators_of_several_factors(command):
    """Two shifts along x, times two along y, of one atom. The file starts with many comments."""
    shifts = {"vector[1]": [0, 80, 0, 0], "vector[2]": [0, 0, 0, 40], "vector[3]": 0}
    matrix = {f"matrix[{i}][{j}]": int(i == j) for i in (1, 2, 3) for j in (1, 2, 3)}
    tables = {
        "pdbx_struct_oper_list": {"id": [1, 2, 3, 4], **matrix, **shifts},
        "pdbx_struct_assembly_gen": {"assembly_id": 1, "oper_expression": "(1,2)(3-4)", "asym_id_list": "A"},
        "atom_site": {"label_asym_id": "A", "label_atom_id": "CA", "label_comp_id": "ALA"}
        | {f"Cartn_{axis}": 0 for axis in "xyz"},
    }
    text = "# a comment\n" * 200 + "data_model\n"
    for name, columns in tables.items():
        text += block("", **{f"{name}.{key}": value for key, value in columns.items()}).replace("data_", "")
    Path("four.cif").write_text(text)
    density = wf.compare.template_from_model("four.cif", 10)
    brightest = np.argwhere(density > 0.6 * density.max()) - len(density) // 2
    assert brightest.tolist() == [[0, y, x] for y in (-2, 2) for x in (-4, 4)]


def test_each_series_gets_its_own_tilts(match, command):
    four_particles("TS_01_bin4.mrc")
    two = {"TS_02": [-20, 0, 20], "TS_01": [-30, 0, 30]}
    blocks = [block(name, rlnTomoYTilt=angles, rlnDefocusU=30000) for name, angles in two.items()]
    Path("joined.star").write_text("".join(blocks))
    wedges = block("wedges", tomo_num=[1, 1, 4, 4], tilt_angle=[-30, 30, -20, 20], defocus=3)
    Path("wedges.star").write_text(wedges)
    assert match("--tilts=wedges.star", tomogram="TS_01_bin4.mrc")["tilts"]["angles"] == [-30, 30]
    named = match("--tilts=joined.star", "--tomogram-name=TS_01", tomogram="TS_01_bin4.mrc")
    assert named["tilts"]["angles"] == two["TS_01"]
    four_particles("TS_03.mrc")
    for name in ("joined.star", write_series("warp")):
        files = ("TS_03.mrc", "--template=template.mrc", "-op.star")
        assert all(word in command.error("match", *files, "--tilts", name) for word in (name, "TS_03"))


def test_align_takes_the_template_that_match_took(match, command, average):
    four_particles()
    write("fine.mrc", scenes.paint((40,) * 3, 2 * LUMPS + 20, 2), 5)
    match(template="fine.mrc")
    command.run(
        "align", "picks.star", "--tomogram=TS_01.mrc", "--reference=fine.mrc", "--max-angle=10", "-oa.star"
    )
    average(Path("a.star").read_text())
    assert likeness() > 0.85
    write("TS_01.mrc", noise(SHAPE), 1)
    assert all(
        size in command.error("match", "TS_01.mrc", "--template=fine.mrc", "-op.star")
        for size in ("5 Å", "1 Å")
    )
