"""Fourier-domain imaging on CPUs and NVIDIA GPUs.

Arrays come from NumPy, CuPy, PyTorch or JAX, with any real dtype and strides, and are never changed.
A result is the same kind of array, on the same device. It is float32, except in holography.
"""

import importlib
from types import ModuleType

from . import compare, holography, offsets, psf
from ._core import DeviceError
from ._core import version as _version
from ._deconvolution import Convolver, Deconvolver, convolve, deconvolve
from ._devices import DeviceInfo, cuda_unavailable_reason, devices
from ._light_sheet import deconvolve_multiview, deskew, register_view, shear_of

__version__ = _version()
__all__ = [
    "Convolver",
    "Deconvolver",
    "DeviceError",
    "DeviceInfo",
    "compare",
    "convolve",
    "cuda_unavailable_reason",
    "deconvolve",
    "deconvolve_multiview",
    "deskew",
    "devices",
    "holography",
    "offsets",
    "psf",
    "register_view",
    "shear_of",
]


def __getattr__(name: str) -> ModuleType:
    """Import ``distributed`` on first use, as Dask is optional and slow to load."""
    if name == "distributed":
        return importlib.import_module(".distributed", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
