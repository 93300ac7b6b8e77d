"""`wavefold multiview` on registered views, raw views and BigStitcher projects."""

from pathlib import Path

import light_sheet_reference as expected
import numpy as np
import pytest
import reference
import tifffile
from reference import peak_error, relative_error
from scipy import ndimage
from scipy.spatial.transform import Rotation

import wavefold as wf

SIDE, RAW, SPACING, ANGLES = 40, (31, 40, 61), 2.0, (0, 60, 120)
BOX = f"0,0,0,{SIDE - 1},{SIDE - 1},{SIDE - 1}"
PSF = reference.gaussian_psf((11, 7, 7), (1.7, 0.9, 0.9))
CALIBRATION = np.diag([SPACING, 1, 1, 1])


def turn(angle):
    """About y, through the middles of the calibrated view and of the specimen."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("y", angle, degrees=True).as_matrix()
    matrix[:3, 3] = (SIDE - 1) / 2 - matrix[:3, :3] @ CALIBRATION[:3, :3] @ (np.array(RAW) - 1) / 2
    return matrix


@pytest.fixture(scope="module")
def scene():
    """The truth, and raw views of it from three angles."""
    truth = 5000 * reference.make_phantom((SIDE,) * 3, seed=3)
    rng, views = np.random.default_rng(0), []
    for angle in ANGLES:
        seen = ndimage.affine_transform(
            truth, turn(angle) @ CALIBRATION, output_shape=RAW, order=3, mode="nearest"
        )
        views.append(rng.poisson(reference.convolve(seen.clip(0), PSF, "mirror")).astype(np.uint16))
    return truth, views


def xyz(matrix):
    return " ".join(map(str, matrix[np.ix_([2, 1, 0], [2, 1, 0, 3])].ravel()))


def write_project(loader, setups, extra="", times=(0,), name="dataset.xml"):
    """Each setup is (angle's index, channel, shape, its own transform)."""
    described = "".join(
        f"<ViewSetup><id>{i}</id><size>{shape[2]} {shape[1]} {shape[0]}</size><voxelSize><unit>µm</unit>"
        f"<size>0.4 0.4 0.8</size></voxelSize><attributes><channel>{channel}</channel><tile>{i}</tile>"
        f"<angle>{angle}</angle></attributes></ViewSetup>"
        for i, (angle, channel, shape, _) in enumerate(setups)
    )
    angles = "".join(f"<Angle><id>{i}</id><name>{angle}</name></Angle>" for i, angle in enumerate(ANGLES))
    views = [(time, i) for time in times for i in range(len(setups))]
    registrations = "".join(
        f'<ViewRegistration timepoint="{time}" setup="{i}">'
        + "".join(
            f'<ViewTransform type="affine"><affine>{xyz(matrix)}</affine></ViewTransform>'
            for matrix in (turn(ANGLES[setups[i][0]]), CALIBRATION, setups[i][3])
        )
        + "</ViewRegistration>"
        for time, i in views
    )
    psfs = "".join(
        f'<BoundingBoxDefinition timepoint="{time}" setup="{i}"><File>psf.tif</File></BoundingBoxDefinition>'
        for time, i in views
    )
    Path("psf").mkdir(exist_ok=True)
    tifffile.imwrite("psf/psf.tif", PSF.astype(np.float32))
    Path(name).write_text(
        f'<?xml version="1.0" encoding="UTF-8"?><SpimData version="0.2">'
        f'<BasePath type="relative">.</BasePath>'
        f"<SequenceDescription>{loader}<ViewSetups>{described}"
        f'<Attributes name="angle">{angles}</Attributes>'
        f"</ViewSetups></SequenceDescription><ViewRegistrations>{registrations}</ViewRegistrations>"
        f'<BoundingBoxes><BoundingBoxDefinition name="specimen">'
        f"<min>0 0 0</min><max>{f'{SIDE - 1} ' * 3}</max>"
        f"</BoundingBoxDefinition></BoundingBoxes>"
        f"<PointSpreadFunctions>{psfs}</PointSpreadFunctions>{extra}</SpimData>",
        encoding="utf-8",
    )


def by_pattern(pattern):
    return (
        '<ImageLoader format="spimreconstruction.stack.ij"><imagedirectory type="relative">.</imagedirectory>'
        f"<filePattern>{pattern}</filePattern></ImageLoader>"
    )


@pytest.fixture
def project(command, scene):
    for angle, view in zip(ANGLES, scene[1], strict=True):
        tifffile.imwrite(f"TL00_Angle{angle}.tif", view)
    write_project(by_pattern("TL{tt}_Angle{a}.tif"), [(i, 0, RAW, np.eye(4)) for i in range(3)])
    return [f"TL00_Angle{angle}.tif" for angle in ANGLES]


def test_a_project_beats_every_single_view(command, scene, project, device):
    truth, views = scene
    report = command.json(
        "multiview", "dataset.xml", "--iterations", 30, "--device", device, "-o", "out.tif", "--plot", "a.svg"
    )
    assert (report["shape"], report["voxel_size"]) == ([SIDE] * 3, pytest.approx([0.4] * 3))
    singles = [
        wf.register_view(
            wf.deconvolve(view, PSF, iterations=iterations), turn(angle) @ CALIBRATION, truth.shape
        )[0]
        for angle, view in zip(ANGLES, views, strict=True)
        for iterations in (10, 25, 50)
    ]
    assert all((single > 0).all() for single in singles), "each view sees the whole specimen"
    assert relative_error(tifffile.imread("out.tif"), truth) < min(
        relative_error(single, truth) for single in singles
    )


def test_raw_and_registered_views_give_the_projects_result(command, scene, project):
    affines = [turn(angle) @ CALIBRATION for angle in ANGLES]
    views, weights = zip(
        *(wf.register_view(*pair, (SIDE,) * 3) for pair in zip(scene[1], affines, strict=True)), strict=True
    )
    psfs = [expected.transform_psf(PSF, affine[:3, :3]) for affine in affines]
    truth = expected.multiview(views, psfs, weights, 2, "efficient_bayesian", osem="mean", start="average")
    for i, affine in enumerate(affines):
        np.savetxt(
            f"zyx{i}.txt", affine, header="from the registration", newline="\r\n", encoding="utf-8-sig"
        )
        for name, array in (("v", views[i]), ("w", weights[i]), ("p", psfs[i])):
            np.save(f"{name}{i}.npy", array)
    Path("xyz.csv").write_text("\n".join(xyz(affine).replace(" ", ",") for affine in affines))

    def each(pattern):
        return [pattern.format(i) for i in range(3)]

    raw = (*project, "--psf", "psf/psf.tif", "--bounding-box", BOX)
    method = ("--iterations", 2, "--mode", "efficient-bayesian", "--osem", "mean", "--start", "average")
    for inputs in [
        ("dataset.xml",),
        (*raw, "--affine", *each("zyx{}.txt")),
        (*raw, "--affine-xyz", "xyz.csv"),
        (*raw, *(f"--affine-xyz={xyz(affine)}" for affine in affines)),
        (*each("v{}.npy"), "--psfs", *each("p{}.npy"), "--weights", *each("w{}.npy")),
    ]:
        command.run("multiview", *inputs, *method, "-o", "out.npy", "--overwrite")
        assert peak_error(np.load("out.npy"), truth) < 1e-4, inputs


def test_tiles_are_fused_and_channels_and_times_kept_apart(command, scene, project):
    command.run("multiview", "dataset.xml", "--iterations", 2, "--blend-border", -50, "-o", "whole.npy")
    setups, mappings = [], ""
    for angle, view in enumerate(scene[1]):
        for first, last in ((0, 35), (25, 61)):
            shift = np.eye(4)
            shift[2, 3] = first
            tile = view[..., first:last]
            for time in (1, 3):
                both = np.stack([tile, 2 * tile], 1) * np.uint16(time)
                tifffile.imwrite(f"{time}-{angle}-{first}.tif", both, imagej=True, metadata={"axes": "ZCYX"})
                mappings += "".join(
                    f'<FileMapping view_setup="{len(setups) + c}" timepoint="{time}" '
                    f'series="0" channel="{c}">'
                    f'<file type="relative">{time}-{angle}-{first}.tif</file></FileMapping>'
                    for c in range(2)
                )
            setups += [(angle, channel, tile.shape, shift) for channel in range(2)]
    loader = f'<ImageLoader format="spimreconstruction.filemap2"><files>{mappings}</files></ImageLoader>'
    write_project(loader, setups, times=(1, 3), name="tiles.xml")
    report = command.json("multiview", "tiles.xml", "--iterations", 2, "--blend-border", -50, "-o", "out.npy")
    assert (report["axes"], report["views"]) == ("TCZYX", 3)
    assert peak_error(np.load("out.npy"), np.multiply.outer([[1, 2], [3, 6]], np.load("whole.npy"))) < 1e-4


@pytest.mark.parametrize(
    "text",
    [
        "{z} {y} {x}\n",
        "\ufeff ,X,Y,Z\r\n1,{x},{y},{z}\r\n\r\n",
        "id\tx\ty\tz\n0\t{x}\t{y}\t{z}",
        "index,axis-0,axis-1,axis-2\n0,{z},{y},{x}\n",
        " ,Label,X,Y,Slice\n1,beads.tif,{x},{y},13\n",
        "X (px),Y (px),Z (px),Mean intensity\n{x},{y},{z},7\n",
        "x y z\n# view 0\n{x} {y} {z}",
        "x,y,z,\npx,px,px,\n{x},{y},{z},5",
        "x\ty\tz\n9,5\t8,25\t12\n",
        "Beads of view 0\nx;y;z\n9,5;8,25;12\n",
    ],
)
def test_bead_lists_as_programs_save_them(command, text):
    image = expected.bead_image((24, 20, 20), [(12, 8.25, 9.5)])
    np.save("beads.npy", image)
    Path("beads.txt").write_bytes(text.format(z=12, y=8.25, x=9.5).encode())
    command.run("psf", "--measured", "beads.npy", "--beads", "beads.txt", "--shape", "9,9,9", "-o", "psf.npy")
    np.testing.assert_array_equal(np.load("psf.npy"), wf.psf.from_beads(image, [(12, 8.25, 9.5)], (9, 9, 9)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("POSITION_X,POSITION_Y,POSITION_Z\n9,8,12", '"z y x" alone, or a heading with those names'),
        ("x (um),y (um),z (um)\n9,8,12", 'the unit "um"'),
        ("l2 8 9\n12 8 9", 'line 1 is "l2 8 9"'),
        ("x,y,z\n9,8", "line 2 has 2 columns"),
    ],
)
def test_doubtful_bead_lists_are_refused(command, text, cause):
    np.save("beads.npy", np.random.default_rng(0).uniform(0, 1, (24, 20, 20)))
    Path("beads.txt").write_text(text)
    assert cause in command.error("psf", "--measured", "beads.npy", "--beads", "beads.txt", "-o", "psf.npy")


def test_likely_slips_are_pointed_out(command, project):
    np.save("faint.npy", np.full((20, 20, 20), 1e-5))
    affines = ("--affine", "1,0,0,0,0,1,0,0,0,0,1,0", "1,0,0,500,0,1,0,0,0,0,1,0")
    arguments = ("faint.npy", "faint.npy", *affines, "--psf", "psf/psf.tif", "--bounding-box", "0,0,0,9,9,9")
    warnings = command.run("multiview", *arguments, "-o", "out.npy").stderr
    assert "outside the bounding box" in warnings
    assert np.load("out.npy") == pytest.approx(1e-5, rel=0.02), "faint views need no scaling"


def test_raw_views_count_against_the_memory_limit(command, project):
    np.save("large.npy", np.ones((100, 200, 200), np.float32))
    arguments = ("large.npy", "--affine", "1,0,0,0,0,1,0,0,0,0,1,0", "--bounding-box", "0,0,0,9,9,9")
    limited = ("--memory-limit", "8MB", "-o", "out.npy")
    assert "a raw one needs 16" in command.error("multiview", *arguments, "--psf", "psf/psf.tif", *limited)
    assert "deskewing needs" in command.error(
        "deskew", "large.npy", "--shear", 1, "--memory-limit", "1kB", "-o", "out.npy"
    )


def test_psfs_from_a_projects_interest_points(command, scene, project):
    Path("interestpoints").mkdir()
    lists = ""
    for i, view in enumerate(scene[1]):
        beaded = view * 1.0
        beaded[:11, 30:37, 2:9] = 1e6 * PSF
        tifffile.imwrite(project[i], beaded.astype(np.float32))
        Path(f"interestpoints/{i}.beads.ip.txt").write_text("id\tx\ty\tz\n0\t5\t33\t5\n")
        lists += f'<ViewInterestPointsFile timepoint="0" setup="{i}" label="beads">'
        lists += f"interestpoints/{i}.beads</ViewInterestPointsFile>"
    setups = [(i, 0, RAW, np.eye(4)) for i in range(3)]
    write_project(
        by_pattern("TL{tt}_Angle{a}.tif"), setups, f"<ViewInterestPoints>{lists}</ViewInterestPoints>"
    )
    np.save("cleaned.npy", wf.psf.prepare(1e6 * PSF, shape=PSF.shape))
    command.run("multiview", "dataset.xml", "--psf", "cleaned.npy", "-o", "given.npy")
    command.run(
        "multiview", "dataset.xml", "--bead-label", "beads", "--psf-shape", "11,7,7", "-o", "found.npy"
    )
    assert peak_error(np.load("found.npy"), np.load("given.npy")) < 1e-3


def test_bad_input(command, project):
    np.save("small.npy", np.ones((5, 6, 7)))
    np.save("dark.npy", np.zeros((5, 6, 7)))
    Path("short.txt").write_text("1 0 0\n0 1 0\n0 0 1\n")
    Path("word.txt").write_text("1 0 0 0\n0 1 O 0\n0 0 1 0\n")
    text = Path("dataset.xml").read_text(encoding="utf-8")
    Path("loader.xml").write_text(
        text.replace("spimreconstruction.stack.ij", "bdv.unknown"), encoding="utf-8"
    )
    Path("cut.xml").write_text(text[:500], encoding="utf-8")
    Path("moved.xml").write_text(text.replace("TL{tt}", "gone{t}"), encoding="utf-8")
    psf = "psf/psf.tif"
    for arguments, cause in [
        ((project[0], "small.npy", "--psfs", psf, psf), "small.npy has shape 5x6x7"),
        ((*project, "--psfs", psf, psf), "3 views, but 2 PSFs"),
        (("dark.npy", "--psf", psf), "no voxel is covered"),
        (
            ("small.npy", "--psf", psf, "--affine", "1,0,0,0,2,0,0,0,0,0,1,0"),
            "small.npy: the affine is singular",
        ),
        (("small.npy", "--psf", psf, "--affine", "short.txt"), "rows of 4 numbers"),
        (("small.npy", "--psf", psf, "--affine", "word.txt"), 'line 2 has "O"'),
        (("dataset.xml", "--bounding-box", "500,500,500,510,510,510"), "no voxel is covered"),
        (("dataset.xml", "--memory-limit", "1MB"), "but the limit is 1 MB"),
        (("loader.xml",), '"bdv.unknown"'),
        (("cut.xml",), "damaged"),
        (("moved.xml",), "gone0_Angle0.tif: cannot open"),
    ]:
        assert cause in command.error("multiview", *arguments, "-o", "out.tif")
    assert "it is an input" in command.error("multiview", "dataset.xml", "-o", project[1], "--overwrite")
