"""Point spread functions: float32, of sum 1, with the centre at ``K // 2``.

All lengths share one unit of the caller's choice. A ``voxel_size`` is (z, y, x), or (y, x) for the
focal plane alone. Without a ``shape`` a model holds the PSF's useful part, and at most ``2 N - 1``
voxels on each axis of ``image_shape``. The work is small, and is done on the CPU.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Array, affine_rows, floats, host_result_like, integers, to_dlpack
from ._options import with_options

__all__ = [
    "born_wolf",
    "confocal",
    "from_beads",
    "gaussian",
    "gibson_lanni",
    "light_sheet",
    "prepare",
    "skew",
    "transform",
    "two_photon",
    "wiener_butterworth",
]


@with_options("PsfOptics", "PsfSampling", "Execution")
def gibson_lanni(
    shape: Sequence[int] | None = None,
    *,
    voxel_size: Sequence[float],
    wavelength: float,
    na: float,
    immersion_index: float,
    sample_index: float | None = None,
    depth: float = 0,
    coverslip: Literal["first", "last"] | None = None,
    recenter: bool = True,
    oversample: int | None = None,
    image_shape: Sequence[int] | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """Compute the scalar widefield PSF, with a mismatch between the sample's and the immersion's index."""
    return np.asarray(_core.gibson_lanni(locals()))


@with_options("PsfOptics", "PsfSampling", "Execution")
def born_wolf(
    shape: Sequence[int] | None = None,
    *,
    voxel_size: Sequence[float],
    wavelength: float,
    na: float,
    immersion_index: float,
    oversample: int | None = None,
    image_shape: Sequence[int] | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """Compute the paraxial widefield PSF."""
    return np.asarray(_core.born_wolf(locals()))


@with_options("PsfOptics", "PsfSectioning", "PsfSampling", "Execution")
def confocal(
    shape: Sequence[int] | None = None,
    *,
    voxel_size: Sequence[float],
    wavelength: float,
    na: float,
    immersion_index: float,
    excitation: float | None = None,
    pinhole: float = 1,
    sample_index: float | None = None,
    depth: float = 0,
    coverslip: Literal["first", "last"] | None = None,
    recenter: bool = True,
    oversample: int | None = None,
    image_shape: Sequence[int] | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """Compute a confocal PSF: the excitation's times the emission's, which the pinhole blurs."""
    return np.asarray(_core.confocal(locals()))


@with_options("PsfOptics", "PsfSectioning", "PsfSampling", "Execution")
def two_photon(
    shape: Sequence[int] | None = None,
    *,
    voxel_size: Sequence[float],
    excitation: float,
    na: float,
    immersion_index: float,
    sample_index: float | None = None,
    depth: float = 0,
    coverslip: Literal["first", "last"] | None = None,
    recenter: bool = True,
    oversample: int | None = None,
    image_shape: Sequence[int] | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """Compute a two-photon PSF: the square of the excitation's."""
    return np.asarray(_core.two_photon(locals()))


@with_options("PsfOptics", "PsfSectioning", "PsfSampling", "Execution")
def light_sheet(
    shape: Sequence[int] | None = None,
    *,
    voxel_size: Sequence[float],
    wavelength: float,
    na: float,
    immersion_index: float,
    sheet_thickness: float,
    sample_index: float | None = None,
    depth: float = 0,
    coverslip: Literal["first", "last"] | None = None,
    recenter: bool = True,
    oversample: int | None = None,
    image_shape: Sequence[int] | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """Compute a light sheet's PSF: the emission's times a Gaussian along z."""
    return np.asarray(_core.light_sheet(locals()))


@with_options("PsfOptics", "PsfSampling")
def gaussian(
    shape: Sequence[int] | None = None,
    *,
    sigma: Sequence[float] | None = None,
    voxel_size: Sequence[float] | None = None,
    wavelength: float | None = None,
    na: float | None = None,
    immersion_index: float | None = None,
    image_shape: Sequence[int] | None = None,
) -> NDArray[np.float32]:
    """Sample a Gaussian at voxel centres, out to 4 sigma by default.

    Give ``sigma`` for each axis: in voxels, or as lengths if there is a ``voxel_size``. Or give the
    optics, for a sigma of ``0.21 wavelength / na`` across and ``0.75 wavelength n / na**2`` along z.

    Args:
        sigma: The Gaussian's standard deviation along each axis.
    """
    if sigma is not None and (wavelength, na, immersion_index) == (None, None, None):
        if voxel_size is not None:
            if len(voxel_size) != len(sigma) or min(voxel_size) <= 0:
                raise ValueError(f"voxel_size needs {len(sigma)} positive values, not {voxel_size}")
            sigma = [width / size for width, size in zip(sigma, voxel_size, strict=True)]
        return np.asarray(_core.gaussian(floats(sigma), integers(shape)))
    if sigma is not None or voxel_size is None or wavelength is None or na is None or immersion_index is None:
        raise TypeError("give either sigma, or voxel_size, wavelength, na and immersion_index")
    return np.asarray(_core.gaussian_from_optics(locals()))


@with_options("PrepareOptions")
def prepare(
    measured: Array,
    *,
    background: float | None = None,
    voxel_size: Sequence[float] | None = None,
    target_voxel_size: Sequence[float] | None = None,
    shape: Sequence[int] | None = None,
) -> Array:
    """Clean up an image of one bead: remove the background and the noise, centre it, resample and crop.

    Args:
        measured: The image of the bead.
    """
    return host_result_like(measured, _core.prepare_psf(to_dlpack(measured), locals()))


def from_beads(image: Array, positions: ArrayLike, shape: Sequence[int] = (25, 19, 19)) -> Array:
    """Sum trilinear patches around beads, and clean the sum up as :func:`prepare` does.

    Args:
        image: A raw view with beads in it.
        positions: One row (z, y, x) for each bead, in voxels. Those too near a face are left out.
        shape: The PSF's size in voxels.
    """
    points = np.atleast_2d(np.asarray(positions, float))
    if points.ndim != 2 or points.shape[1] != 3:
        raise ValueError(f"positions must have one row (z, y, x) for each bead, not the shape {points.shape}")
    return host_result_like(image, _core.psf_from_beads(to_dlpack(image), points.tolist(), integers(shape)))


def transform(psf: Array, affine: ArrayLike) -> Array:
    """Resample a raw view's PSF by the linear part of its affine; see :func:`wavefold.register_view`."""
    return host_result_like(psf, _core.transform_psf(to_dlpack(psf), affine_rows(affine)))


def skew(psf: Array, shear: float, *, skew_axis: Literal["x", "y"] = "x") -> Array:
    """Give an upright PSF as a raw light-sheet stack sees it; see :func:`wavefold.deskew`."""
    return host_result_like(psf, _core.skew_psf(to_dlpack(psf), locals()))


@with_options("WienerButterworthOptions")
def wiener_butterworth(
    psf: Array, *, alpha: float = 0.05, beta: float | None = None, order: int = 10
) -> Array:
    """Compute the unmatched back projector of Guo et al. (2020), on the PSF's grid made odd.

    Args:
        psf: The forward PSF.
    """
    return host_result_like(psf, _core.wiener_butterworth(to_dlpack(psf), locals()))
