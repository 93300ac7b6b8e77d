"""Comparing volumes: scores, Fourier shell correlation, alignment, averaging and template matching.

Arrays are ``[z, y, x]`` or ``[y, x]``, while vectors and matrices act on (x, y, z). Angles are in degrees,
frequencies in cycles per voxel, and lengths in voxels unless a pixel size in Å is given. Higher scores are
better. One that is undefined is NaN, and a warning says why.
"""

from ._alignment import Halves, align, average, average_halves
from ._matching import Matches, Peak, Pick, find_peaks, match_template
from ._poses import (
    Pose,
    angle_between,
    filtered,
    fourier_weights,
    grid_rotations,
    sphere_rotations,
    symmetry_group,
    transform,
)
from ._resolution import (
    Crossing,
    Curve,
    LocalResolution,
    Postprocessed,
    Sharpened,
    fsc,
    local_resolution,
    postprocess,
    sharpen,
    soft_mask,
    sphere,
)
from ._scores import Stats, ccc, ccc_tomo, dot, fsc_tomo, normalize, stats, value_at_wrap
from ._templates import resample_template, template_from_model
from ._tilts import TiltSeries, read_tilts

__all__ = [
    "Crossing",
    "Curve",
    "Halves",
    "LocalResolution",
    "Matches",
    "Peak",
    "Pick",
    "Pose",
    "Postprocessed",
    "Sharpened",
    "Stats",
    "TiltSeries",
    "align",
    "angle_between",
    "average",
    "average_halves",
    "ccc",
    "ccc_tomo",
    "dot",
    "filtered",
    "find_peaks",
    "fourier_weights",
    "fsc",
    "fsc_tomo",
    "grid_rotations",
    "local_resolution",
    "match_template",
    "normalize",
    "postprocess",
    "read_tilts",
    "resample_template",
    "sharpen",
    "soft_mask",
    "sphere",
    "sphere_rotations",
    "stats",
    "symmetry_group",
    "template_from_model",
    "transform",
    "value_at_wrap",
]
