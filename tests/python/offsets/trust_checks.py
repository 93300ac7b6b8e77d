"""What the tests of the default settings share."""

import numpy as np
import offsets_scenes as scenes
import pytest

SIZE = 296
SHIFT = (2.3, -4.6)
STEADY = scenes.uniform(*SHIFT)
NOTHING = scenes.uniform(1000, 1000)
SMALL = {"window": 32, "search": 16, "skip": 24}
FLAGS = ("--window", 32, "--search", 16, "--skip", 24)
Y, X = np.indices((SIZE, SIZE))


def ground(seed, motion=STEADY, **options):
    return scenes.terrain(SIZE, motion, seed, **options)


def check_trust(scene, field, right_share, false_count=0):
    """Few valid windows are false, and enough of all windows are valid and right."""
    right = scene.is_right(field.offsets, field.centers, int(field.window.max()))
    assert np.sum(field.valid & ~right) <= false_count, (
        f"of {field.valid.sum()} valid windows, too many are false"
    )
    assert np.mean(field.valid & right) >= right_share, "too few windows are valid and right"


def errors(scene, field):
    return (field.offsets - scene.truth(field.centers))[field.valid]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def error_over_sigma(scene, field):
    """On the worse axis."""
    variance = np.diagonal(field.covariance, axis1=-2, axis2=-1)[field.valid]
    return np.sqrt(np.mean(errors(scene, field) ** 2 / variance, 0)).max()


def save(scene):
    np.save("a.npy", scene.reference)
    np.save("b.npy", scene.secondary)


def write_map(name, image, epsg=32607, origin=(500000, 6700000), pixel=15, mask=None, **options):
    rasterio = pytest.importorskip("rasterio")
    bands = image.reshape(-1, *image.shape[-2:])
    transform = rasterio.Affine(pixel, 0, origin[0], 0, -pixel, origin[1])
    layout = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2], "dtype": bands.dtype}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(
            name, "w", "GTiff", crs=f"EPSG:{epsg}", transform=transform, **layout, **options
        ) as file,
    ):
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)


def offsets_in(name):
    records = np.load(name)
    return np.stack([records["offset_row"], records["offset_column"]], -1)
