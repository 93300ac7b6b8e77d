"""Real maps against the results of EMAN2, RELION and cryoCAT."""

import json
from xml.etree import ElementTree

import compare_reference as reference
import numpy as np
import pytest
from cryo_files import columns_of, read_map, read_star, write_map
from reference import peak_error

from wavefold import compare

CURVE = "rlnFourierShellCorrelation{}"


def half_maps(data, name):
    return [data / "halfmaps" / f"{name}_{part}" for part in ("half1.mrc", "half2.mrc", "mask.mrc.gz")]


@pytest.mark.parametrize("name", ["ribo", "mt"])
def test_eman2(command, compare_data, device, name):
    expected = json.loads((compare_data / "halfmaps" / "eman2_scores.json").read_text())[name]
    a, b, mask = half_maps(compare_data, name)
    plain = command.json("compare", a, b, "--device", device)
    masked = command.json("compare", a, b, "--mask", mask, "--device", device)
    ours = {
        "ccc": plain["ccc"],
        "dot": plain["dot"],
        "ccc.tomo": plain["ccc_tomo"],
        "fsc.tomo_zero_floor": plain["fsc_tomo"],
        "ccc_masked": masked["ccc"],
        "dot_masked": masked["dot"],
        "dot_normalized": command.json("compare", a, b, "--score=dot", "--normalize", "--device", device)[
            "dot"
        ],
    }
    assert ours == pytest.approx({key: -expected[key] for key in ours}, rel=1e-6)
    curve = command.json("fsc", a, b, "--counting=eman", "--device", device)
    for key, values in expected["fsc"].items():
        assert curve[key] == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "unmasked", "final"),
    [
        ("ribo", [8.727, 8.504, 12.8, 12.008, 9.143, 9.122], 6.4),
        ("mt", [24.046, 23.143, 37.404, 34.487, 30.604, 29.277], 24.046),
    ],
)
def test_relion_curves(command, compare_data, device, name, unmasked, final):
    a, b, mask = half_maps(compare_data, name)
    report = command.json("fsc", a, b, "--mask", mask, "--star=out.star", "--xml=out.xml", "--device", device)
    found = [
        level[key] for level in report["unmasked_levels"].values() for key in ("resolution", "interpolated")
    ]
    assert found == pytest.approx(unmasked, abs=1e-3)
    assert report["resolution"] == pytest.approx(final, abs=1e-3)
    assert report["uses_mask"] == (name == "ribo")
    ours, theirs = (
        read_star("out.star"),
        read_star(compare_data / "halfmaps" / f"{name}_relion_postprocess.star"),
    )
    assert list(ours["fsc"]) == list(theirs["fsc"])
    for label in (
        "rlnResolution",
        *map(CURVE.format, ["UnmaskedMaps", "MaskedMaps", "ParticleMaskFraction"]),
    ):
        assert ours["fsc"][label] == pytest.approx(theirs["fsc"][label], abs=1e-5)
    corrected = CURVE.format("Corrected")
    assert ours["fsc"][corrected] == pytest.approx(theirs["fsc"][corrected], abs=0.08)
    for label in ("rlnFinalResolution", "rlnParticleBoxFractionSolventMask", "rlnRandomiseFrom"):
        assert ours["general"][label] == pytest.approx(theirs["general"][label], rel=1e-5)
    root = ElementTree.parse("out.xml").getroot()
    assert set(root.attrib) == {"title", "xaxis", "yaxis"}
    assert [float(point.findtext("y")) for point in root] == pytest.approx(report["correlation"], abs=1e-6)
    assert [float(point.findtext("x")) for point in root][1:] == pytest.approx(
        theirs["fsc"]["rlnResolution"][1:], abs=1e-6
    )


def test_relion_mask_and_sharpening(compare_data, device):
    a, b, mask = (read_map(path).astype(float) for path in half_maps(compare_data, "ribo"))
    assert abs(compare.soft_mask(a, threshold=1300, device=device) - mask).max() < 1e-6
    curve = read_star(compare_data / "halfmaps" / "ribo_relion_postprocess.star")["fsc"][
        CURVE.format("Corrected")
    ]
    sharpened, bfactor = compare.sharpen((a + b) / 2, curve, pixel_size=3, device=device)
    assert bfactor == pytest.approx(-245.124, abs=2e-3)
    assert peak_error(sharpened, read_map(compare_data / "halfmaps" / "ribo_relion_sharpened.mrc.gz")) < 1e-5


def test_relion_local_resolution(command, compare_data, device):
    a, b, mask = half_maps(compare_data, "ribo")
    command.run("fsc", a, b, "--local-resolution=local.mrc", "--device", device)
    ours, inside, x = read_map("local.mrc"), read_map(mask) > 0.5, np.arange(64)
    assert (
        np.median(abs(ours - read_map(compare_data / "halfmaps" / "ribo_relion_locres.mrc.gz"))[inside]) < 0.2
    )
    core = read_map(mask) == 1
    assert [np.median(ours[core & side]) for side in (x < 24, x > 40)] == pytest.approx([6.7, 8.7], abs=0.35)


def test_relion_pose(compare_data, device):
    volume, expected = (
        read_map(compare_data / "subtomogram" / f"pose_{name}.mrc.gz") for name in ("input", "relion")
    )
    pose = compare.Pose.from_angles((30, 50, 110), (2, -1, 3))
    assert (
        reference.ccc(compare.transform(volume, pose, device=device), expected) > 0.9985
    )  # RELION is not trilinear


def test_ribosome_is_aligned_blind(command, compare_data, device):
    folder = compare_data / "subtomogram"
    mask = write_map("mask.mrc", reference.sphere((48,) * 3, 16, 4))
    arguments = (
        folder / "ribosome_particle.em",
        "--reference",
        folder / "ribosome_template.em",
        "--mask",
        mask,
    )
    options = ("--step=20", "--search=4", "--tilt-range=-56,56", "--band=0.02,0.25", "--device", device)
    published = reference.euler((-0.411, 10.596, 7.545), "tom")
    (coarse,) = command.json("align", *arguments, *options, "--no-refine")["poses"]
    assert (coarse["score"], coarse["shift_xyz"]) == (pytest.approx(0.146, abs=2e-3), [0, 0, -2])
    (best,) = command.json("align", *arguments, *options)["poses"]
    assert reference.angle_between(np.array(best["rotation"]), published) < 3
    assert best["score"] > coarse["score"] + 0.02


def test_ribosome_is_matched(compare_data, device):
    names = ("particle.em", "template.em", "particle_filter.mrc.gz", "template_filter.mrc.gz")
    particle, template, own, weight = (
        read_map(compare_data / "subtomogram" / f"ribosome_{name}") for name in names
    )
    published = reference.euler((-0.411, 10.596, 7.545), "tom")
    data, mask = compare.filtered(particle, weight=own, device=device), compare.sphere(particle.shape, 22)
    matches = compare.match_template(
        data, template, mask=mask, rotations=published, weight=weight, device=device
    )
    (best,) = matches.peaks(radius=3, cutoff=0, limit=1)
    assert (best.position_xyz, best.score) == ((25, 25, 20), pytest.approx(0.142, abs=1e-3))


def test_microtubule_repeat(command, compare_data, device):
    path = compare_data / "subtomogram" / "microtubule_tomogram.mrc.gz"
    write_map("template.mrc", read_map(path)[2:34, 49:81, 48:80], 10.52)
    write_map("mask.mrc", reference.sphere((32,) * 3, 12, 3))
    options = ("--step=0", "--radius=3", "--cutoff=0.28", "--device", device)
    command.run("match", path, "--template=template.mrc", "--mask=mask.mrc", *options, "-opicks.star")
    picks = read_star("picks.star")["particles"]
    places = columns_of(picks, "rlnCoordinate{}")
    assert (len(places), places[0].tolist()) == (53, pytest.approx([64, 65, 18], abs=0.01))
    assert picks["rlnLCCmax"][0] == pytest.approx(1, abs=1e-5)
    assert picks["rlnLCCmax"][1] < 0.355
    along = np.sort(places @ np.linalg.svd(places - places.mean(0))[2][0])
    assert 10.52 * np.polyfit(np.arange(53), along, 1)[0] == pytest.approx(40.97, abs=0.05)


def test_archive_maps(command, compare_data):
    def info(name, **expected):
        report = command.json("info", compare_data / "mrc" / name)
        for key, value in expected.items():
            assert report[key] == pytest.approx(value, rel=1e-5), key

    info(
        "EMD-3197.map",
        shape=[20] * 3,
        voxel_size=[11.4e-4] * 3,
        start=[0, 0, -2],
        mean=0.783612,
        max=5.576737,
    )
    info(
        "emd_3001.map.gz",
        shape=[73, 25, 43],
        start=[0, -12, -21],
        max=0.72161,
        voxel_size=[0.45875e-4, 0.3925e-4, 0.44825e-4],
        cell_angles=[90, 94.326, 90],
    )
    info("hand5.mrcs", shape=[5, 64, 64], mean=0.402932)
    skewed = compare_data / "mrc" / "emd_3001.map.gz"
    np.save("twin.npy", read_map(skewed).transpose(2, 0, 1))
    assert command.json("compare", skewed, "twin.npy")["ccc"] == pytest.approx(1)
    assert "94.326" in command.error("fsc", skewed, skewed)


@pytest.mark.parametrize(
    ("name", "scale", "offset"),
    [
        ("mode0_signed", 4, -120),
        ("mode0_imod_unsigned", 4, 0),
        ("mode1_big_endian", 500, -15000),
        ("mode6", 1000, 0),
        ("mode12", 0.25, 0),
        ("axes_321", 1, 0),
        ("extended_origin", 1, 0),
        ("bare_header", 1, 0),
    ],
)
def test_small_files(command, compare_data, name, scale, offset):
    np.save("one.npy", np.ones((1, 1, 1)))
    command.run("convolve", compare_data / "mrc" / f"{name}.mrc", "--kernel=one.npy", "-oout.npy")
    assert peak_error(np.load("out.npy"), offset + scale * np.arange(60).reshape(3, 4, 5)) < 1e-6
