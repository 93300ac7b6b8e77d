"""Making a template for a tomogram's pixel size."""

import os

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays import Array, on_host, to_dlpack


def resample_template(template: Array, pixel_size: float, wanted: float) -> NDArray[np.float32]:
    """Give a template, less its background, at another pixel size. Its voxel n // 2 stays in place."""
    return np.asarray(_core.resample_template(to_dlpack(on_host(template)), pixel_size, wanted))


def template_from_model(path: str | os.PathLike[str], pixel_size: float) -> NDArray[np.float32]:
    """Give the density of the first assembly in a PDB or mmCIF file, at a pixel size in Å."""
    return np.asarray(_core.template_from_model(path, pixel_size))
