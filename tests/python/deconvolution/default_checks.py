"""What the tests of the default settings share."""

import numpy as np
import reference
import tifffile

GAUSSIAN = reference.gaussian_psf((9, 9, 9), (1.5, 1, 1))
OIL = ("--na", 1.4, "--wavelength", "520nm", "--immersion-index", 1.515)
OIL_INTO_WATER = (*OIL, "--sample-index", 1.33, "--psf-model", "gibson_lanni")
OIL_KEYWORDS = {"na": 1.4, "immersion_index": 1.515}
CONFOCAL_VOXEL = (0.15, 0.06, 0.06)
DEEP_VOXEL = (0.25, 0.1, 0.1)


def save(name, image, voxel=(0.1, 0.1, 0.1), axes="ZYX"):
    image = image if image.dtype == np.uint16 else image.astype(np.float32)
    metadata = {"axes": axes, "spacing": voxel[0], "unit": "um"}
    tifffile.imwrite(name, image, imagej=True, resolution=(1 / voxel[2], 1 / voxel[1]), metadata=metadata)
    return name


def photons(image, seed=0):
    return np.random.default_rng(seed).poisson(image).astype(np.float32)


def light(result, truth):
    return float(np.sum(result, dtype=float) / truth.sum())
