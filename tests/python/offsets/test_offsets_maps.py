"""Ground metres, other projections, and results that open on their map."""

import numpy as np
import offsets_scenes as scenes
import pytest
import tifffile
from offsets_scenes import Scene
from scipy import ndimage
from trust_checks import FLAGS, SHIFT, SIZE, SMALL, STEADY, X, Y, ground, offsets_in, rms, save, write_map
from verdict_reference import Reason

import wavefold as wf

h5py = pytest.importorskip("h5py")
pyproj = pytest.importorskip("pyproj")
rasterio = pytest.importorskip("rasterio")
xr = pytest.importorskip("xarray")

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(("epsg", "place"), [(3413, (-45, 60)), (3857, (10, 60)), (32607, (-141, 60))])
def test_velocities_are_in_ground_meters(command, epsg, place, gdal):
    to_map = pyproj.Transformer.from_crs(4326, epsg, always_xy=True)
    x, y = to_map.transform(*place)
    scene = ground(45, scenes.uniform(3, 4), change=0)
    for name, image in (("a.tif", scene.reference), ("b.tif", scene.secondary)):
        write_map(name, image, epsg, (x - 1480, y + 1480), 10)
    command.run("offsets", "a.tif", "b.tif", *FLAGS, "--time-span", "10d", "-o", "o.npy")
    meters = pyproj.Geod(ellps="WGS84").inv(*place, *to_map.transform(x + 40, y - 30, direction="INVERSE"))[2]
    assert np.nanmedian(np.load("o.npy")["speed"]) == pytest.approx(meters / 10, rel=0.003)
    if epsg == 3857:
        command.run(
            "offsets", "a.tif", "b.tif", *FLAGS, "--time-span", "10d", "--distances", "map", "-o", "map.npy"
        )
        assert np.nanmedian(np.load("map.npy")["speed"]) == pytest.approx(5, rel=0.003)


@pytest.mark.parametrize(("epsg", "pixel"), [(32608, 15), (32607, 10)], ids=["next zone", "finer pixels"])
def test_a_secondary_on_another_map(command, epsg, pixel, gdal):
    left, top = 660000, 6700000
    write_map("a.tif", scenes.blobs(Y + SHIFT[0], X + SHIFT[1], 46, (1.2, 3)), origin=(left, top))
    to_other = pyproj.Transformer.from_crs(32607, epsg, always_xy=True)
    origin = np.add(to_other.transform(left, top), (-607, 607))
    rows, columns = np.indices((5700 // pixel,) * 2) + 0.5
    x, y = to_other.transform(origin[0] + pixel * columns, origin[1] - pixel * rows, direction="INVERSE")
    write_map(
        "b.tif", scenes.blobs((top - y) / 15 - 0.5, (x - left) / 15 - 0.5, 46, (1.2, 3)), epsg, origin, pixel
    )
    assert command.json("offsets", "a.tif", "b.tif", *FLAGS, "-o", "o.npy")["reprojected"]
    assert rms(offsets_in("o.npy") - SHIFT) < 0.02


def test_radar_files_with_different_spacings_are_refused(command, offsets_data, gdal):
    files = [offsets_data / f"sanandreas_{band}mhz.h5" for band in (20, 40)]
    done = command.run("offsets", *files, *FLAGS, "-o", "o.npy", status=1)
    assert all(word in done.stderr for word in ("6.2", "3.1", "--ignore-spacing"))
    command.run("offsets", *files, *FLAGS, "--ignore-spacing", "-o", "o.npy")


def test_clean_nearly_equal_spacings_are_accepted(command, offsets_data, gdal):
    """6.005808 m and 6.005856 m along the track."""
    command.run(
        "offsets",
        offsets_data / "sanandreas_20mhz.h5",
        offsets_data / "winnipeg_ref.h5",
        *FLAGS,
        "-o",
        "o.npy",
    )


def test_a_polarization_is_an_image_and_not_a_calibration_table(command, gdal):
    with h5py.File("r.h5", "w") as file:
        product = file.create_group("science/LSAR/RSLC")
        for band, name, width in (("A", "HH", 256), ("B", "VV", 128)):
            product[f"swaths/frequency{band}/{name}"] = np.ones((300, width), "c8")
            table = f"metadata/calibrationInformation/frequency{band}/elevationAntennaPattern/{name}"
            product[table] = np.ones((90, 100), "c8")
    assert command.json("info", "r.h5", "--dataset", "VV")["shape"] == [300, 128]


def test_bip_files_are_on_the_map(command, gdal):
    scene = ground(47)
    write_map("a.tif", scene.reference)
    write_map("b.tif", scene.secondary)
    command.run("offsets", "a.tif", "b.tif", *FLAGS, "-o", "offset")
    with rasterio.open("offset.bip") as raw, rasterio.open("offset.bip.vrt") as described:
        for file in (raw, described):
            assert file.xy(0, 0) == pytest.approx((500000 + 15 * 32, 6700000 - 15 * 32), abs=0.01)
            assert file.crs.to_epsg() == 32607
        assert np.isnan(described.nodata)


def test_netcdf_follows_cf(command, gdal):
    scene = ground(48, change=0.1)
    write_map("a.tif", scene.reference)
    write_map("b.tif", scene.secondary)
    command.run("offsets", "a.tif", "b.tif", *FLAGS, "--time-span", "15d", "-o", "o.nc")
    with xr.open_dataset("o.nc", engine="scipy") as result:
        assert result.attrs["Conventions"].startswith("CF-")
        assert result.x.attrs["standard_name"] == "projection_x_coordinate"
        assert np.allclose(result.x, 500000 + 15 * (32 + 24 * np.arange(9)), rtol=0, atol=0.01)
        assert np.allclose(result.y, 6700000 - 15 * (32 + 24 * np.arange(9)), rtol=0, atol=0.01)
        assert pyproj.CRS.from_cf(result[result.speed.attrs["grid_mapping"]].attrs).to_epsg() == 32607
        assert result.velocity_y.dims == ("y", "x")
        assert result.velocity_y.attrs["units"] == "m day-1"
        assert np.allclose(result.velocity_y, -SHIFT[0], atol=0.15)
        assert result.reason.attrs["flag_meanings"].split() == [reason.name.lower() for reason in Reason]


def labeled(image, step=15.0):
    rows, columns = (step * np.arange(size) for size in image.shape)
    return xr.DataArray(image, dims=("y", "x"), coords={"y": 9000 - rows, "x": 2000 + columns})


def test_xarray_crops_of_the_same_ground_show_only_its_motion(dense):
    scene = ground(49, change=0.1)
    crops = Scene(labeled(scene.reference)[3:, :280], labeled(scene.secondary)[:, 5:285], STEADY)
    field = dense(crops, **SMALL)
    assert np.allclose(np.nanmedian(field.offsets, (0, 1)), SHIFT, atol=0.03)
    result = field.to_xarray(time_span=15)
    assert result.x[0] == 2000 + 15 * 31.5
    assert result.y[0] == 9000 - 15 * (3 + 31.5)
    assert float(result.velocity_x.median()) == pytest.approx(SHIFT[1], abs=0.03)
    assert float(result.velocity_y.median()) == pytest.approx(-SHIFT[0], abs=0.03)


def test_xarray_steps_that_differ_are_refused(dense):
    image = ground(50).reference
    with pytest.raises(ValueError, match=r"15.*30"):
        dense(Scene(labeled(image), labeled(ndimage.zoom(image, 0.5), 30.0), STEADY), **SMALL)


def test_velocities_from_degrees_and_from_a_skewed_projection(command, gdal):
    scene = ground(62, scenes.uniform(3, 4), change=0)
    for epsg, place, pixel in ((4326, (10, 60), 1e-4), (6933, (100, 70), 10), (3035, (60, 75), 10)):
        to_map = pyproj.Transformer.from_crs(4326, epsg, always_xy=True)
        x, y = to_map.transform(*place)
        for name, image in (("a.tif", scene.reference), ("b.tif", scene.secondary)):
            write_map(name, image, epsg, (x - 148 * pixel, y + 148 * pixel), pixel)
        command.run("offsets", "a.tif", "b.tif", *FLAGS, "--time-span", "1d", "-o", "o.npy", "--overwrite")
        end = to_map.transform(x + 4 * pixel, y - 3 * pixel, direction="INVERSE")
        assert np.median(np.load("o.npy")["speed"]) == pytest.approx(
            pyproj.Geod(ellps="WGS84").inv(*place, *end)[2], rel=0.003
        )


def test_a_reprojected_secondary_leaves_its_fill_out(command, gdal):
    write_map("a.tif", scenes.blobs(Y + SHIFT[0], X + SHIFT[1], 63, (1.2, 3)))
    rows, columns = (np.indices((3 * SIZE,) * 2) + 0.5) / 3 - 0.5
    noise = np.random.default_rng(0).normal(0, 0.5, rows.shape)
    write_map(
        "b.tif",
        np.float32(np.where(columns < 130, -9999, scenes.blobs(rows, columns, 63, (1.2, 3)) + noise)),
        pixel=5,
    )
    command.run("offsets", "a.tif", "b.tif", *FLAGS, "-o", "o.npy")
    assert (np.load("o.npy")["reason"][:, :3] == Reason.NO_DATA).all()
    assert rms(offsets_in("o.npy")[:, 5:] - SHIFT) < 0.04


def test_the_map_of_an_older_set_does_not_stay(command, gdal):
    scene = ground(64)
    save(scene)
    write_map("a.tif", scene.reference)
    command.run("offsets", "a.tif", "b.npy", *FLAGS, "-o", "out")
    command.run("offsets", "a.npy", "b.npy", *FLAGS, "-o", "out", "--overwrite")
    assert not list(command.folder.glob("*.aux.xml"))


def test_a_complex_secondary_is_resampled_into_a_geotiff(command, gdal):
    scene = scenes.speckle(SIZE, SHIFT, 1, 65)
    save(scene)
    command.run(
        "offsets",
        "a.npy",
        "b.npy",
        *FLAGS,
        "-o",
        "o.nc",
        "--resampled",
        "moved.tif",
        "--memory-limit",
        "2MB",
        "--threads",
        1,
    )
    assert rms(abs(tifffile.imread("moved.tif") - scene.reference)[8:-8, 12:-8]) < 0.1 * scene.reference.std()


def test_xarray_netcdf_and_the_workflow_agree(command, dense):
    scene = ground(66, change=0.1)
    crs = {"spatial_ref": ((), 0, {"crs_wkt": pyproj.CRS.from_epsg(3857).to_wkt()})}
    images = (labeled(image).assign_coords(crs) for image in (scene.reference, scene.secondary))
    first, second = (
        image.assign_coords(y=image.y + 8.4e6)[top:] for image, top in zip(images, (0, 4), strict=True)
    )
    wf.workflows.offsets(first, second, **SMALL, time_span=15, output="o.nc", device="cpu")
    field = dense(Scene(first, second, STEADY), **SMALL)
    result = field.to_xarray(time_span="15d")
    assert float(result.speed.median()) == pytest.approx(np.hypot(*SHIFT) / 2, rel=0.01)
    with xr.open_dataset("o.nc", engine="scipy") as stored:
        xr.testing.assert_allclose(stored.set_coords("spatial_ref"), result, atol=1e-3, rtol=1e-3)
    moved = wf.offsets.resample(second, field)
    xr.testing.assert_allclose(moved.y, first.y)
    assert float(abs(moved - first).mean()) < 0.25 * float(first.std())


@pytest.mark.parametrize("name", ["reference_mask", "secondary_mask", "stable_mask"])
@pytest.mark.parametrize("front", [wf.offsets.dense, wf.workflows.offsets])
def test_a_mask_with_other_coordinates_is_refused(front, name):
    image, mask = labeled(ground(74).reference), labeled(Y < 200)
    for moved in (mask[::-1], mask.T, mask.assign_coords(x=mask.x + 30)):
        with pytest.raises((ValueError, OSError), match=r"steps of|axes|column 2 of|elsewhere on the map"):
            front(image, image, **SMALL, **{name: moved})


def test_crops_with_rounded_coordinates_are_placed(dense):
    scene = ground(75, change=0, noise=0)
    north = np.float32(6.7e6 - 3.1 * np.arange(SIZE))
    first, second = (labeled(image).assign_coords(y=north) for image in (scene.reference, scene.secondary))
    field = dense(Scene(first, second[10:], STEADY), **SMALL)
    assert np.allclose(np.nanmedian(field.offsets, (0, 1)), SHIFT, atol=0.1)
    moved = wf.offsets.resample(second[50:, 30:], field)
    assert np.nanstd(moved.data - scene.reference) < 0.1 * scene.reference.std()
