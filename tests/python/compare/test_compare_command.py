"""The commands compare, fsc, align, average and match."""

from pathlib import Path
from xml.etree import ElementTree

import compare_reference as reference
import mrcfile
import numpy as np
import pytest
from cryo_files import columns_of, read_map, read_star, write_map, write_star
from scipy.spatial.transform import Rotation

from wavefold import compare

HALVES = ("half1.mrc", "half2.mrc")
ANGLES = ("rlnAngle{}", ["Rot", "Tilt", "Psi"])


@pytest.fixture
def halves(command):
    pair = reference.make_half_maps(reference.make_particle(48, width=1.2), 0.15)[:2]
    return [read_map(write_map(name, half)) for name, half in zip(HALVES, pair, strict=True)]


def words_in(picture):
    return " ".join(ElementTree.parse(picture).getroot().itertext())


def test_compare(command, halves):
    report = command.json("compare", *HALVES, "--plot=both.svg")
    assert report["ccc"] == pytest.approx(reference.ccc(*halves))
    assert (report["a"]["mean"], report["a"]["variance"]) == pytest.approx(reference.stats(halves[0]))
    assert "half2.mrc" in words_in("both.svg")
    done = command.run("compare", HALVES[0], write_map("flat.mrc", 0 * halves[0]), "--score=ccc")
    assert "nan" in done.stdout
    assert "second image is constant" in done.stderr


def test_fsc_writes_everything(command, halves, device):
    outputs = (
        "--sharpen=sharp.mrc",
        "--save-mask=mask.mrc",
        "--local-resolution=local.mrc",
        "--local-filter=filtered.map",
    )
    report = command.json(
        "fsc", *HALVES, "--mask=auto", *outputs, "--star=fsc.star", "--plot=fsc.svg", "--device", device
    )
    expected = compare.postprocess(*halves, pixel_size=2, sharpen=True, device=device)
    assert (report["resolution"], report["bfactor"]) == pytest.approx((expected.resolution, expected.bfactor))
    local = compare.local_resolution(
        *halves, pixel_size=2, filter=True, bfactor=expected.bfactor, device=device
    )
    maps = {
        "sharp.mrc": expected.sharpened,
        "sharp_masked.mrc": expected.sharpened_masked,
        "mask.mrc": expected.mask,
    }
    for name, voxels in (maps | {"local.mrc": local.resolution, "filtered.map": local.filtered}).items():
        assert mrcfile.validate(name)
        np.testing.assert_allclose(read_map(name), voxels, atol=1e-4)
    assert read_star("fsc.star")["general"]["rlnBfactorUsedForSharpening"] == pytest.approx(
        [expected.bfactor]
    )
    assert f"{expected.resolution:.2f} Å" in words_in("fsc.svg")


def test_fsc_explains_odd_curves(command, halves):
    assert "4.00 Å, Nyquist-limited" in command.run("fsc", HALVES[0], HALVES[0]).stdout
    assert "no phases are randomised" in command.run("fsc", HALVES[0], HALVES[0], "--mask=auto").stderr
    notch = 1 - 2 * (np.rint(48 * reference._frequency(halves[0].shape)) == 6)
    text = command.run(
        "fsc", HALVES[0], write_map("notched.mrc", reference.filtered(halves[1], notch))
    ).stdout
    assert "19.20 Å" in text
    assert "recovers, and last crosses at" in text
    write_map("corner.mrc", reference.sphere(halves[0].shape, 4, 6, (9, 9, 9)))
    assert "without; the unmasked curve is used" in command.run("fsc", *HALVES, "--mask=corner.mrc").stdout


def test_pixel_sizes(command, halves):
    known = command.json("fsc", *HALVES, "--table=fsc.tsv")
    assert np.genfromtxt("fsc.tsv", names=True)["fsc"] == pytest.approx(known["correlation"])
    assert known["correlation"] == pytest.approx(reference.fsc(*halves)[1], abs=1e-6)
    bare = [write_map(f"bare{i}.mrc", half, 0) for i, half in enumerate(halves)]
    unknown = command.json("fsc", *bare)
    assert (unknown["unit"], 2 * unknown["resolution"]) == ("voxel", pytest.approx(known["resolution"]))
    assert "unknown" in command.error("fsc", *bare, "--xml=fsc.xml")
    other = write_map("other.mrc", halves[1], 2.1)
    assert "2.1 Å, but that of half1.mrc is 2 Å" in command.error("fsc", HALVES[0], other)
    assert command.json("fsc", HALVES[0], other, "--pixel-size=0.4nm")["resolution"] == pytest.approx(
        2 * known["resolution"]
    )
    assert "2A" in command.error("fsc", *HALVES, "--pixel-size=2", status=2)
    flat = write_map("flat.mrc", halves[0], (2, 2, 3))
    assert "3 x 2 x 2 Å" in command.error("fsc", flat, flat)


def test_bad_input(command, halves):
    write_map("small.mrc", halves[0][1:])
    write_map("double.mrc", 2 * reference.sphere(halves[0].shape, 9))
    write_map("empty.mrc", 0 * halves[0])
    with mrcfile.open(write_map("skewed.mrc", halves[0]), "r+") as skewed:
        skewed.header.cellb.gamma = 120
    for name in ("compare", "fsc"):
        assert "small.mrc: it is 47x48x48, but half1.mrc is 48x48x48" in command.error(
            name, HALVES[0], "small.mrc"
        )
        assert "double.mrc: the mask must lie between 0 and 1, but it runs from 0 to 2" in command.error(
            name, *HALVES, "--mask=double.mrc"
        )
        assert "empty.mrc: the mask is empty" in command.error(name, *HALVES, "--mask=empty.mrc")
    for arguments in (
        ("fsc", HALVES[0]),
        ("align", "--reference", HALVES[0]),
        ("average", "-oout.mrc"),
        ("match", "-oout.star", "--template", HALVES[0]),
    ):
        assert "90, 90 and 120 degrees" in command.error(*arguments, "skewed.mrc")
        assert '"C0"' in command.error(*arguments, HALVES[1], "--symmetry=C0", status=2)
    assert "an input" in command.error("fsc", *HALVES, "--sharpen", HALVES[0], "--overwrite")
    assert "two outputs" in command.error("fsc", *HALVES, "--star=a", "--xml=./a")
    assert "--mask auto" in command.error("fsc", *HALVES, "--mask-edge=9", status=2)
    write_map("loud.mrc", 1e9 * halves[0])
    assert "65504" in command.error("average", "loud.mrc", "-oout.mrc", "--dtype=float16")


@pytest.mark.parametrize("convention", ["relion", "eman", "tom"])
def test_poses_pass_from_align_to_average(command, device, convention):
    model = reference.make_particle(24)
    rotations, shift = Rotation.from_rotvec([[1, 2, 0.5], [-2, 0.3, 1]]).as_matrix(), (1.5, -2, 1)
    stack = np.float32([reference.transform(model, rotation, shift, 3) for rotation in rotations])
    write_map("stack.mrc", stack)
    options = ("--step=30", "--best=2", "--convention", convention, "--device", device)
    command.run(
        "align",
        "stack.mrc",
        "--reference",
        write_map("model.mrc", model),
        *options,
        "-oposes.star",
        "--plot=pose.svg",
    )
    table = read_star("poses.star")["particles"]
    assert table["rlnImageName"] == ["1@stack.mrc"] * 2 + ["2@stack.mrc"] * 2
    labels = {"relion": ANGLES, "eman": ("{}", ["az", "alt", "phi"]), "tom": ("{}", ["phi", "the", "psi"])}
    stored = reference.euler(columns_of(table, *labels[convention])[0], convention)
    assert reference.angle_between(stored.T if convention == "eman" else stored, rotations[0]) < 2
    if convention == "relion":
        assert columns_of(table, "rlnOrigin{}Angst")[0] == pytest.approx([-3, 4, -2], abs=0.2)
    assert command.json("average", "poses.star", "-omean.mrc", "--device", device)["particles"] == 2
    assert reference.ccc(read_map("mean.mrc"), model) > 0.995


def test_grid_aligner(command):
    model, turn = reference.make_particle(20), reference.euler((30, 50, 110), "eman")
    write_map("particle.mrc", reference.transform(model, turn.T))
    options = (
        "--az=0,60,10",
        "--alt=40,60,10",
        "--phi=90,130,10",
        "--score=ccc",
        "--no-refine",
        "--convention=eman",
    )
    (best,) = command.json("align", "particle.mrc", "--reference", write_map("model.mrc", model), *options)[
        "poses"
    ]
    assert (best["angles"], best["score"]) == (pytest.approx([30, 50, 110]), pytest.approx(1))


def test_from_tomogram_to_average(command, device):
    model = reference.make_particle(20, blobs=14, width=1.2)
    volume, centres, rotations = reference.make_tomogram(model, (2, 2, 3), 0.25)
    write_map("tomogram 1.mrc", np.pad(volume, 3, "wrap"))
    common = ("--tilt-range", "-60,60", "--device", device)
    maps = (
        "--save-score=score.mrc",
        "--save-index=index.mrc",
        "--save-rotations=rotations.txt",
        "--plot=picks.svg",
        "--no-refine",
    )
    report = command.json(
        "match",
        "tomogram 1.mrc",
        "--template",
        write_map("model.mrc", model),
        "--step=24",
        *maps,
        *common,
        "-opicks.star",
    )
    picks = read_star("picks.star")["particles"]
    places, angles = columns_of(picks, "rlnCoordinate{}").round().astype(int), columns_of(picks, *ANGLES)
    assert sorted(places[:12].tolist()) == sorted((centres + 3).tolist())
    assert len(places) <= 14
    for place, own in zip(places[:12], angles, strict=False):
        assert (
            reference.angle_between(
                reference.euler(own, "relion"), rotations[centres.tolist().index(list(place - 3))]
            )
            < 24
        )
    assert (picks["rlnMicrographName"][0], picks["rlnDetectorPixelSize"][0]) == ("tomogram 1", 2)
    plain = reference.score_cutoff(picks["rlnSearchStd"][0], read_map("score.mrc").size * report["rotations"])
    assert picks["rlnCutOff"] == pytest.approx(np.sqrt(1 - np.exp(-(plain**2))), abs=1e-5)
    at_picks = tuple(places.T[::-1])
    assert read_map("score.mrc")[at_picks] == pytest.approx(picks["rlnLCCmax"], abs=1e-6)
    assert np.loadtxt("rotations.txt")[read_map("index.mrc")[at_picks].astype(int)] == pytest.approx(
        angles, abs=1e-5
    )
    assert mrcfile.validate("score.mrc")
    assert f"{len(places)} picks" in words_in("picks.svg")

    common += ("--tomogram=tomogram 1.mrc",)
    command.run("average", "picks.star", "--box=20", *common, "-orough.mrc")
    assert reference.ccc(read_map("rough.mrc"), model) > 0.9
    command.run("align", "picks.star", "--reference=model.mrc", "--max-angle=15", *common, "-oaligned.star")
    report = command.json(
        "average", "aligned.star", "--box=20", "--halves", "--iterations=1", *common, "-ofine.mrc"
    )
    assert reference.ccc(read_map("fine.mrc"), model) > reference.ccc(read_map("rough.mrc"), model)
    assert report["fsc"]["correlation"] == pytest.approx(
        reference.fsc(read_map("fine_half1.mrc"), read_map("fine_half2.mrc"))[1], abs=1e-5
    )
    assert read_star("fine.star")["particles"]["rlnRandomSubset"].tolist() == [
        1 + i % 2 for i in range(len(places))
    ]


@pytest.mark.parametrize("shape", [(30, 32, 40), (31, 33, 41)])
@pytest.mark.parametrize("relion", [4, 5])
def test_coordinates_come_back_exactly(command, shape, relion):
    volume = np.random.default_rng(0).standard_normal(shape)
    write_map("tomogram.mrc", volume, 1.37)
    box = write_map("box.mrc", volume[4:20, 9:25, 20:36], 1.37)
    command.run(
        "match",
        "tomogram.mrc",
        "--template",
        box,
        "--step=0",
        "--limit=1",
        "--no-refine",
        "--relion",
        relion,
        "-opicks.star",
    )
    picks = read_star("picks.star")["particles"]
    if relion == 5:
        expected = (np.array([28, 17, 12]) - np.array(shape[::-1]) / 2) * 1.37
        assert columns_of(picks, "rlnCenteredCoordinate{}Angst")[0] == pytest.approx(expected)
        assert (picks["rlnTomoName"], picks["rlnTomoTiltSeriesPixelSize"]) == (["tomogram"], [1.37])
    command.run("average", "picks.star", "--tomogram=tomogram.mrc", "--box=16", "-oout.mrc")
    command.run("average", box, "-oexpected.mrc")
    assert abs(read_map("out.mrc") - read_map("expected.mrc")).max() < 1e-4


def test_picks_in_several_tomograms_and_at_their_faces(command):
    for name, level in (("a.mrc", 1), ("b.mrc", 5)):
        write_map(name, np.full((20, 20, 20), level))
    places = {"rlnCoordinateX": [0, 10.4], "rlnCoordinateY": [19, 10], "rlnCoordinateZ": [3, 10]}
    arguments = (
        "average",
        write_star("picks.star", **places, rlnMicrographName=["b", "Tomograms/a.rec"]),
        "--box=12",
        "-oout.mrc",
    )
    assert '"Tomograms/a.rec"' in command.error(*arguments, "--tomogram=b.mrc")
    command.run(*arguments, "--tomogram=a.mrc", "--tomogram=b.mrc")
    assert read_map("out.mrc") == pytest.approx(3)
    write_star("picks.star", **places | {"rlnCoordinateZ": [3, 40]})
    assert "particle 2 is at" in command.error(*arguments, "--tomogram=a.mrc")


def test_match_streams_within_a_limit(command, device):
    volume = np.random.default_rng(0).integers(-100, 100, (60, 150, 170), np.int8)
    mrcfile.write("tomogram.rec", volume, voxel_size=2)
    model, region = reference.make_particle(12), reference.sphere(volume.shape, 60)
    Path("rotations.txt").write_text("0 0 0\n30 50 110\n")
    inputs = (
        "tomogram.rec",
        "--template",
        write_map("model.mrc", model),
        "--tomogram-mask",
        write_map("region.mrc", region),
    )
    limits = ("--memory-limit=12MB", "--gpu-memory-limit=40MB", "--device", device)
    report = command.json(
        "match",
        *inputs,
        "--rotations=rotations.txt",
        *limits,
        "--cutoff=0.9",
        "--save-score=score.npy",
        "-opicks.star",
    )
    rotations = reference.euler([(0, 0, 0), (30, 50, 110)], "relion")
    whole = compare.match_template(volume, model, rotations=rotations, tomogram_mask=region, device="cpu")
    assert report["blocks"] > 1
    assert report["sigma"] == pytest.approx(whole.sigma, rel=1e-5)
    assert abs(np.load("score.npy") - whole.score).max() < 2e-5
    assert "no score is above the cut-off" in report["warnings"][0]
    assert len(read_star("picks.star")["particles"]["rlnCoordinateX"]) == 0


def test_demo(command, device):
    report = command.json("demo", "fsc", "--device", device)
    assert report["unmasked_levels"]["0.143"]["interpolated"] == pytest.approx(
        report["expected_unmasked_resolution"], rel=0.05
    )
    assert report["uses_mask"]
    assert "Corrected" in words_in("wavefold-demo/fsc.svg")


def test_tomograms_are_told_apart_by_their_paths(command):
    for level, name in enumerate(["a/t.mrc", "b/t.mrc", "b/rec_TS_1.mrc"]):
        Path(name).parent.mkdir(exist_ok=True)
        write_map(name, np.full((20, 20, 20), level))
    given = ("--tomogram=a/t.mrc", "--tomogram=b/t.mrc", "--tomogram=b/rec_TS_1.mrc", "--box=12", "-oout.mrc")
    place = {f"rlnCoordinate{axis}": [10] for axis in "XYZ"}
    assert "may be a/t.mrc or b/t.mrc" in command.error(
        "average", write_star("in.star", **place, rlnTomoName=["t"]), *given
    )
    for name, level in [("b/t.mrc", 1), ("TS_1", 2)]:
        command.run("average", write_star("in.star", **place, rlnTomoName=[name]), *given, "--overwrite")
        assert read_map("out.mrc") == pytest.approx(level)


def test_pixel_sizes_of_optics_groups(command):
    def with_optics(label, **columns):
        text = Path(write_star("in.star", **columns, rlnOpticsGroup=[2])).read_text()
        Path("in.star").write_text(f"data_optics\nloop_\n_rlnOpticsGroup\n_{label}\n1 9\n2 0.5\n{text}")
        return "in.star"

    model = reference.make_particle(16)
    write_map("tomogram.mrc", np.pad(model, 4))
    picks = with_optics("rlnTomoTiltSeriesPixelSize", **{f"rlnCoordinate{axis}": [48] for axis in "XYZ"})
    assert "0.5 Å" in command.run("average", picks, "--tomogram=tomogram.mrc", "--box=16", "-oout.mrc").stderr
    assert reference.ccc(read_map("out.mrc"), model) > 0.999
    images = with_optics("rlnImagePixelSize", rlnImageName=["out.mrc"])
    assert "0.5 Å, but that of out.mrc is 2 Å" in command.error("average", images, "-oother.mrc")


def test_dark_mirrored_particles_and_thin_tomograms(command):
    model = reference.make_particle(21)
    write_map("model.mrc", model)
    write_map("dark.mrc", -model[::-1])
    options = ("--invert", "--mirror", "--step=90")
    assert command.json("align", "dark.mrc", "--reference=model.mrc", *options)["poses"][0]["score"] > 0.99
    write_map("thin.mrc", np.pad(model[6:-6], [(0, 0), (9, 9), (9, 9)]))
    assert (
        "--radius"
        in command.run("match", "thin.mrc", "--template=model.mrc", "--step=0", "-oout.star").stderr
    )
