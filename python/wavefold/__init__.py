"""Fourier-domain imaging on CPUs and NVIDIA GPUs.

Arrays come from NumPy, CuPy, PyTorch or JAX, with any real dtype and strides, and are never changed.
A result is the same kind of array, on the same device. It is float32, except in holography.
``wavefold.workflows`` has the command's jobs on files, and ``wavefold.io`` reads and writes those files.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import compare, holography, io, offsets, psf, workflows
    from . import distributed as distributed
    from ._core import DeviceError, FileError
    from ._devices import DeviceInfo, cuda_unavailable_reason, devices
    from .deconvolution import (
        Convolver,
        Deconvolver,
        choose_iterations,
        convolve,
        deconvolve,
        deconvolve_multiview,
        deskew,
        register_view,
        shear_of,
    )

__version__: str
__all__ = [
    "Convolver",
    "Deconvolver",
    "DeviceError",
    "DeviceInfo",
    "FileError",
    "choose_iterations",
    "compare",
    "convolve",
    "cuda_unavailable_reason",
    "deconvolve",
    "deconvolve_multiview",
    "deskew",
    "devices",
    "holography",
    "io",
    "offsets",
    "psf",
    "register_view",
    "shear_of",
    "workflows",
]
_SUBMODULES = ("compare", "distributed", "holography", "io", "offsets", "psf", "workflows")
_HOMES = {
    **dict.fromkeys(("DeviceError", "FileError", "__version__"), "._core"),
    **dict.fromkeys(("DeviceInfo", "cuda_unavailable_reason", "devices"), "._devices"),
}
"""The modules of the names that are not deconvolution's."""


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import on first use, so that the command starts without NumPy, and Dask stays optional."""
        if name not in (*__all__, *_SUBMODULES, *_HOMES):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # Under conda NumPy brings a newer C++ runtime, which SciPy needs, and the first one loaded stays.
        importlib.import_module("numpy")
        if name in _SUBMODULES:
            return importlib.import_module(f".{name}", __name__)
        home = importlib.import_module(_HOMES.get(name, ".deconvolution"), __name__)
        globals()[name] = home.version() if name == "__version__" else getattr(home, name)
        return globals()[name]
