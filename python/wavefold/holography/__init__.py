"""Digital holography: propagation, focusing, and from a camera's frame to an unwrapped phase.

Arrays are ``[y, x]``, and stacks ``[n, y, x]``. Work on float64 or complex128 is done in that precision, and
all other work in float32. Lengths share one unit of your choice. These keywords recur:

- ``pitch``: in the sample's plane, so the camera's over the magnification; one length or (dy, dx).
- ``wavelength``: in vacuum, with the medium's refractive ``index``.
- ``source_distance``: from a point source to the sensor. Without one the beam is collimated.
- ``device``: "cpu", "cuda", "cuda:N", or "auto": the array's GPU, else any GPU, else the CPU.

Waves travel as exp(2 pi i z / wavelength), and that piston is left out. z > 0 is downstream. A depth d > 0
means that the object lies upstream, so it comes into focus at z = -d.
"""

from .._arrays import DeviceArray
from ._focus import AxisDepth, Focus, autofocus, depth_by_axis_transform, depth_by_sharpness, focus_metric
from ._particles import find_particles
from ._propagation import (
    PitchedField,
    SamplingLimits,
    compensate_color,
    fft,
    fresnel_transform,
    ifft,
    propagate,
    sampling_limits,
    to_device,
    to_host,
    to_hpo,
    to_off_axis,
)
from ._reconstruction import Reconstruction, Reconstructor, reconstruct
from ._recording import (
    demodulate,
    divide_background,
    estimate_shifts,
    find_carrier,
    flatten,
    phase_shift,
    remove_twin,
    unwrap,
)

__all__ = [
    "AxisDepth",
    "DeviceArray",
    "Focus",
    "PitchedField",
    "Reconstruction",
    "Reconstructor",
    "SamplingLimits",
    "autofocus",
    "compensate_color",
    "demodulate",
    "depth_by_axis_transform",
    "depth_by_sharpness",
    "divide_background",
    "estimate_shifts",
    "fft",
    "find_carrier",
    "find_particles",
    "flatten",
    "focus_metric",
    "fresnel_transform",
    "ifft",
    "phase_shift",
    "propagate",
    "reconstruct",
    "remove_twin",
    "sampling_limits",
    "to_device",
    "to_host",
    "to_hpo",
    "to_off_axis",
    "unwrap",
]
