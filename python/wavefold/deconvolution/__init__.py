"""Convolution, deconvolution and light-sheet geometry. The package itself has these names too."""

from ._light_sheet import deconvolve_multiview, deskew, register_view, shear_of
from ._single_view import Convolver, Deconvolver, choose_iterations, convolve, deconvolve

__all__ = [
    "Convolver",
    "Deconvolver",
    "choose_iterations",
    "convolve",
    "deconvolve",
    "deconvolve_multiview",
    "deskew",
    "register_view",
    "shear_of",
]
