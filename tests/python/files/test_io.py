"""wavefold.io, against other libraries' readers and writers."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wavefold as wf
from wavefold import _formats

tifffile = pytest.importorskip("tifffile")
mrcfile = pytest.importorskip("mrcfile")

pytestmark = pytest.mark.usefixtures("command")
VALUES = np.random.default_rng(0).integers(0, 60000, (3, 4, 2, 10, 12), np.uint16)


@pytest.fixture
def movie():
    metadata = {"axes": "TZCYX", "spacing": 0.5, "unit": "um", "finterval": 2}
    tifffile.imwrite("movie.tif", VALUES, imagej=True, resolution=(4, 5), metadata=metadata)
    return wf.io.open("movie.tif", series=0)


def test_an_image_knows_its_metadata(movie):
    assert (movie.shape, movie.dtype, movie.axes) == (VALUES.shape, np.uint16, "TZCYX")
    assert movie.voxel_size == pytest.approx((0.5, 0.2, 0.25))
    assert (movie.frame_interval, movie.georeference, movie.optics) == (2, None, {})
    assert movie.files == [Path("movie.tif")]
    np.testing.assert_array_equal(np.asarray(movie), VALUES)


@pytest.mark.parametrize("most", [2**24, 30])
def test_indexing_is_numpys(movie, most, monkeypatch):
    monkeypatch.setattr(wf.io._image, "_MOST_READ_TO_SKIP", most)
    random = np.random.default_rng(1)

    def part(size):
        ends = (random.choice([None, *range(-size - 1, size + 2)]) for _ in range(2))
        return (
            random.integers(-size, size)
            if random.random() < 0.3
            else slice(*ends, random.choice([1, 1, 2, -1, -3]))
        )

    keys = [tuple(map(part, VALUES.shape[: random.integers(1, 6)])) for _ in range(300)]
    for key in [
        *keys,
        np.s_[-1, ..., 3:9],
        np.s_[..., None, 1],
        np.s_[::2, ::-1, :, ::3, ::5],
        1,
        (0,) * 5,
        (),
    ]:
        np.testing.assert_array_equal(movie[key], VALUES[key], strict=True)


@pytest.mark.parametrize(
    ("key", "kind"), [(3, IndexError), ((0,) * 6, IndexError), ([0, 1], TypeError), (1.0, TypeError)]
)
def test_a_bad_index_is_refused(movie, key, kind):
    with pytest.raises(kind):
        movie[key]


def test_an_image_reads_only_what_is_asked():
    np.lib.format.open_memmap("huge.npy", "w+", np.uint8, (4000, 4000, 4000))[-1, -1, -2:] = 5, 7
    assert wf.io.open("huge.npy")[-1, -1, -3:].tolist() == [0, 5, 7]
    os.remove("huge.npy")


def test_an_image_travels_to_other_processes(movie, monkeypatch):
    kept = pickle.dumps(wf.io.open("movie.tif", axes="CZTYX"))
    monkeypatch.chdir("/")
    again = pickle.loads(kept)
    assert again.axes == "CZTYX"
    np.testing.assert_array_equal(again[1], VALUES[1])


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_a_result_is_written_like_its_input(movie, name):
    wf.io.write(name, VALUES / np.float32(2), like=movie)
    again = wf.io.open(name)
    assert (again.voxel_size, again.frame_interval) == (pytest.approx(movie.voxel_size), 2)
    with tifffile.TiffFile(name) as file:
        order = [file.series[0].axes.index(axis) for axis in "TZCYX"]
        np.testing.assert_array_equal(file.asarray().transpose(order), VALUES / 2)


def test_a_part_takes_what_holds_for_it(movie):
    wf.io.write("plane.tif", movie[0, 0, 0], like="movie.tif")
    assert wf.io.open("plane.tif").voxel_size == pytest.approx((0.2, 0.25))
    with pytest.raises(ValueError, match=r"does not tell which of TZCYX.*give axes"):
        wf.io.write("stack.mrc", movie[0, :, 0], like=movie)
    wf.io.write("stack.mrc", movie[0, :, 0], like=movie, axes="zyx")
    with mrcfile.open("stack.mrc") as file:
        np.testing.assert_array_equal(file.data, VALUES[0, :, 0])
        assert file.voxel_size.item() == pytest.approx((2500, 2000, 5000))


def test_a_map_keeps_its_origin():
    with mrcfile.new("in.mrc", VALUES[0, :, 0].astype(np.float32)) as file:
        file.voxel_size, file.header.origin = 2, (10, 20, 30)
    wf.io.write("out.mrc", wf.io.open("in.mrc"))
    with mrcfile.open("out.mrc") as file:
        assert file.header.origin.item() == pytest.approx((10, 20, 30))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("a.npy", np.complex128),
        ("a.tif", np.uint16),
        ("a.ome.tif", np.float32),
        ("a.mrc", np.float32),
        ("a.em", np.float32),
        ("a.png", np.uint8),
        ("a.bmp", np.uint8),
        ("a.ohc", np.complex64),
    ],
)
def test_every_format_reads_back(name, dtype):
    plane = np.arange(256).reshape(8, 32).astype(dtype)
    wf.io.write(
        name, plane, like=wf.io.ImageInfo(plane.shape, plane.dtype, "YX", (2, 2), optics={"wavelength": 0.5})
    )
    np.testing.assert_array_equal(np.asarray(wf.io.open(name)).squeeze(), plane)


def test_a_hologram_has_its_optics():
    wf.io.write("a.ohc", np.ones((4, 6), np.complex64), voxel_size=(2, 3), optics={"wavelength": 0.633})
    image = wf.io.open("a.ohc")
    assert (image.voxel_size, image.optics) == (pytest.approx((2, 3)), {"wavelength": pytest.approx(0.633)})


def test_a_raster_keeps_its_place(offsets_data, gdal):
    image = wf.io.open(next(offsets_data.glob("yahtse*.tif")))
    with tifffile.TiffFile(image.files[0]) as file:
        scale, corner = (file.geotiff_metadata[key] for key in ("ModelPixelScale", "ModelTiepoint"))
    x, y = corner[3] - scale[0] / 2, corner[4] + scale[1] / 2  # this file's point is the pixel's centre
    assert image.georeference.transform == pytest.approx((x, scale[0], 0, y, 0, -scale[1]))
    wf.io.write("out.tif", np.asarray(image, np.float32), like=image)
    assert wf.io.open("out.tif").georeference == image.georeference
    with pytest.raises(ValueError, match="georeference is for the shape"):
        wf.io.write("part.tif", image[10:], like=image, axes="YX")


def test_nothing_is_replaced_unasked(movie):
    wf.io.write("out.npy", [1, 2])
    with pytest.raises(wf.FileError, match="the file exists; overwrite=True replaces it"):
        wf.io.write("out.npy", [3])
    mapped = np.load("out.npy", mmap_mode="r")
    for name, source in (("movie.tif", movie), ("out.npy", mapped)):
        with pytest.raises(OSError, match="it is an input"):
            wf.io.write(name, source, overwrite=True)
    with pytest.raises(ValueError, match="2 names, but the image has 3 channels"):
        wf.io.write("named.tif", np.ones((3, 4, 4), np.uint8), axes="CYX", channel_names=["a", "b"])
    with pytest.raises(ValueError, match="one size for each of YX"):
        wf.io.write("sized.tif", np.ones((4, 4), np.uint8), voxel_size=(1, 1, 1))
    assert sorted(os.listdir()) == ["movie.tif", "out.npy"]


def test_a_field_that_the_format_cannot_keep_is_named():
    with pytest.warns(UserWarning, match="a.tif: its format does not keep nodata$"):
        wf.io.write("a.tif", np.ones((4, 4), np.uint8), voxel_size=(1, 2), nodata=0)


def test_star_files():
    Path("in.star").write_text(
        "data_general\n_rlnNrClasses 3\n_rlnNote 'two words'\n\n"
        "data_particles\nloop_\n_rlnTomoName #1\n_rlnCoordinateX #2\n_rlnClass #3\n_id #4\n"
        "12 1.50 1 001\n1.10 -2e3 2 002\n"
    )
    blocks = wf.io.read_star("in.star")
    assert blocks["general"] == {"rlnNrClasses": 3, "rlnNote": "two words"}
    expected = {
        "rlnTomoName": ["12", "1.10"],
        "rlnCoordinateX": [1.5, -2000],
        "rlnClass": [1, 2],
        "id": ["001", "002"],
    }
    assert {label: column.tolist() for label, column in blocks["particles"].items()} == expected
    blocks["particles"] |= {"rlnScore": np.array([1 / 3, 1e-20]), "rlnImageName": "#a b.mrc"}
    wf.io.write_star("out.star", blocks)
    again = wf.io.read_star("out.star")
    expected |= {"rlnScore": [1 / 3, 1e-20], "rlnImageName": ["#a b.mrc"] * 2}
    assert {label: column.tolist() for label, column in again["particles"].items()} == expected
    assert again["general"] == blocks["general"]
    with pytest.raises(ValueError, match="one axis and one length"):
        wf.io.write_star("bad.star", {"particles": {"a": [1, 2], "b": [1]}})
    with pytest.raises(ValueError, match="two words"):
        wf.io.write_star("bad.star", {"particles": {"two words": [1, 2]}})


FORMAT = """
import numpy as np
import wavefold as wf


class NpzReader(wf.io.Reader):
    @classmethod
    def accepts(cls, path):
        return path.suffix == ".npz"

    def __init__(self, path):
        with np.load(path) as file:
            self.values, self.axes, self.voxel_size = file["values"], str(file["axes"]), file["size"]
        self.shape, self.dtype = self.values.shape, self.values.dtype

    def read(self, region):
        if self.values[region].min() < 0:
            raise ArithmeticError("a damaged block")
        return self.values[region]


class NpzWriter(wf.io.Writer):
    @classmethod
    def accepts(cls, path):
        return path.suffix == ".npz"

    def __init__(self, path, info):
        self.path, self.info, self.values = path, info, np.zeros(info.shape, info.dtype)
        path.touch()

    def write(self, region, values):
        self.values[region] = values

    def close(self):
        np.savez(self.path, values=self.values, axes=self.info.axes, size=self.info.voxel_size)
"""
STACK = VALUES[0].astype(np.float32)


@pytest.fixture
def npz(monkeypatch):
    monkeypatch.setattr(_formats, "_registered", [])
    np.savez("in.npz", values=STACK, axes="ZCYX", size=(3, 2, 1))
    np.savez("damaged.npz", values=-STACK, axes="ZCYX", size=(3, 2, 1))
    np.save("double.npy", np.full((1, 1, 1), 2.0))


def assert_doubled():
    with np.load("out.npz") as file:
        np.testing.assert_allclose(file["values"], 2 * STACK, atol=0.1)
        assert (file["axes"], file["size"].tolist()) == ("ZCYX", [3, 2, 1])
    assert sorted(os.listdir()) == ["damaged.npz", "double.npy", "in.npz", "out.npz"]


def test_formats_that_are_written_in_python(npz):
    classes = {}
    exec(FORMAT, classes)
    wf.io.register(classes["NpzReader"])
    wf.io.register(classes["NpzWriter"])
    np.testing.assert_array_equal(wf.io.open("in.npz")[1:, 1], STACK[1:, 1])
    wf.workflows.convolve("in.npz", kernel="double.npy", output="out.npz")
    with pytest.raises(wf.FileError, match=r"damaged\.npz: a damaged block") as raised:
        wf.workflows.convolve("damaged.npz", kernel="double.npy", output="out.npz", overwrite=True)
    assert isinstance(raised.value.__cause__, ArithmeticError)
    with pytest.raises(wf.FileError, match="it is an input"):
        wf.workflows.convolve("in.npz", kernel="double.npy", output="in.npz", overwrite=True)
    with pytest.raises(TypeError, match="subclass"):
        wf.io.register(dict)
    assert_doubled()


def test_a_format_that_is_a_folder_replaces_only_itself(npz):
    @wf.io.register
    class Rows(wf.io.Writer):
        accepts = staticmethod(lambda path: path.suffix == ".rows")

        def __init__(self, path, info):
            self.path = path
            path.mkdir()

        def write(self, region, values):
            np.save(self.path / f"{values.max()}.npy", values)

        def close(self):
            pass

    wf.io.write("out.rows", [[1]])
    with pytest.raises(wf.FileError, match="the folder exists"):
        wf.io.write("out.rows", [[2]])
    with pytest.raises(wf.FileError, match="it holds the input"):
        wf.workflows.convolve("out.rows/1.npy", kernel=np.ones((1, 1)), output="out.rows", overwrite=True)
    wf.io.write("out.rows", [[3]], overwrite=True)
    assert os.listdir("out.rows") == ["3.npy"]
    assert sorted(os.listdir()) == ["damaged.npz", "double.npy", "in.npz", "out.rows"]


def test_the_command_of_pip_uses_installed_formats(npz, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "npz_format.py").write_text(FORMAT)
    (site / "npz_format-1.dist-info").mkdir()
    (site / "npz_format-1.dist-info/METADATA").write_text("Name: npz_format\nVersion: 1\n")
    (site / "npz_format-1.dist-info/entry_points.txt").write_text(
        "[wavefold.formats]\nread = npz_format:NpzReader\nwrite = npz_format:NpzWriter\n"
        "broken = absent:Reader\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *sys.path])}

    def run(image, *more):
        words = ["convolve", image, "--kernel", "double.npy", "-o", "out.npz", "--json", *more]
        return subprocess.run(
            [sys.executable, "-m", "wavefold", *words],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )

    done = run("in.npz")
    assert json.loads(done.stdout)["voxel_size"] == [3, 2, 1]
    assert "the format broken (absent:Reader) cannot be loaded" in done.stderr
    failed = run("damaged.npz", "--overwrite")
    assert failed.returncode == 1
    assert failed.stderr.splitlines()[-1] == "wavefold: damaged.npz: a damaged block (ArithmeticError)"
    assert_doubled()
