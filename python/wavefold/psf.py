"""Point spread functions: float32, of sum 1, with the centre at ``K // 2``.

All lengths share one unit of the caller's choice. A ``voxel_size`` is (z, y, x), or (y, x) for the
focal plane alone. Without a ``shape`` a model holds the PSF's useful part, and at most ``2 N - 1``
voxels on each axis of ``image_shape``. The work is small, and is done on the CPU.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Array, affine_rows, floats, host_result_like, integers, lend
from ._execution import execution

__all__ = [
    "born_wolf",
    "from_beads",
    "gaussian",
    "gibson_lanni",
    "prepare",
    "skew",
    "transform",
    "wiener_butterworth",
]


def gibson_lanni(
    shape: Sequence[int] | None = None,
    *,
    voxel_size: Sequence[float],
    wavelength: float,
    na: float,
    immersion_index: float,
    sample_index: float | None = None,
    depth: float = 0,
    recenter: bool = True,
    oversample: int | None = None,
    image_shape: Sequence[int] | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """Compute the scalar widefield PSF, with a mismatch between the sample's and the immersion's index.

    Args:
        shape: Of the result.
        voxel_size: Of the image.
        wavelength: Of the emission, in vacuum.
        na: The objective's numerical aperture.
        immersion_index: The immersion medium's refractive index.
        sample_index: By default the immersion's.
        depth: The emitter's distance from the coverslip.
        recenter: Put the focus, which a mismatch moves, on the central plane.
        oversample: Samples per pixel side; by default 5, and more for coarse pixels.
        image_shape: Limits the default shape.
        threads: By default every usable core.
    """
    optics = _core.Optics(wavelength, na, immersion_index, sample_index, depth)
    sampling = _core.Sampling(
        floats(voxel_size), integers(shape), integers(image_shape), oversample or 0, recenter
    )
    return np.asarray(_core.gibson_lanni(optics, sampling, threads or 0))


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
    """Compute the paraxial widefield PSF; see :func:`gibson_lanni` for the arguments."""
    optics = _core.Optics(wavelength, na, immersion_index)
    sampling = _core.Sampling(floats(voxel_size), integers(shape), integers(image_shape), oversample or 0)
    return np.asarray(_core.born_wolf(optics, sampling, threads or 0))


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
    """
    if sigma is not None and (wavelength, na, immersion_index) == (None, None, None):
        if voxel_size is not None:
            if len(voxel_size) != len(sigma) or min(voxel_size) <= 0:
                raise ValueError(f"voxel_size needs {len(sigma)} positive values, not {voxel_size}")
            sigma = [width / size for width, size in zip(sigma, voxel_size, strict=True)]
        return np.asarray(_core.gaussian(floats(sigma), integers(shape)))
    if sigma is not None or voxel_size is None or wavelength is None or na is None or immersion_index is None:
        raise TypeError("give either sigma, or voxel_size, wavelength, na and immersion_index")
    sampling = _core.Sampling(floats(voxel_size), integers(shape), integers(image_shape))
    return np.asarray(_core.gaussian_from_optics(_core.Optics(wavelength, na, immersion_index), sampling))


def prepare(
    measured: Array,
    *,
    background: float | None = None,
    voxel_size: Sequence[float] | None = None,
    target_voxel_size: Sequence[float] | None = None,
    shape: Sequence[int] | None = None,
) -> Array:
    """Clean up an image of one bead: subtract the background, clip at 0, centre on the peak, resample, crop.

    Args:
        measured: The bead.
        background: By default the median.
        voxel_size: Of the measurement.
        target_voxel_size: Of the image; give both to resample.
        shape: By default the largest that is measured all round the peak.
    """
    psf = _core.prepare_psf(
        lend(measured), background, floats(voxel_size), floats(target_voxel_size), integers(shape)
    )
    return host_result_like(measured, psf)


def from_beads(image: Array, positions: ArrayLike, shape: Sequence[int] = (25, 19, 19)) -> Array:
    """Sum trilinear patches around beads, and subtract the least value.

    Args:
        image: A raw view with beads in it.
        positions: One row (z, y, x) for each bead, in voxels. Those too near a face are left out.
        shape: Of the result.
    """
    points = np.atleast_2d(np.asarray(positions, float))
    if points.ndim != 2 or points.shape[1] != 3:
        raise ValueError(f"positions must have one row (z, y, x) for each bead, not the shape {points.shape}")
    return host_result_like(
        image, _core.psf_from_beads(lend(image), points.tolist(), integers(shape), execution())
    )


def transform(psf: Array, affine: ArrayLike) -> Array:
    """Resample a raw view's PSF by the linear part of its affine; see :func:`wavefold.register_view`."""
    return host_result_like(psf, _core.transform_psf(lend(psf), affine_rows(affine)))


def skew(psf: Array, shear: float) -> Array:
    """Give an upright PSF as a raw light-sheet stack sees it; see :func:`wavefold.deskew`."""
    return host_result_like(psf, _core.skew_psf(lend(psf), shear))


def wiener_butterworth(
    psf: Array, *, alpha: float = 0.05, beta: float | None = None, order: int = 10
) -> Array:
    """Compute the unmatched back projector of Guo et al. (2020), on the PSF's grid made odd.

    Args:
        psf: The forward PSF.
        alpha: Regularises the Wiener filter: smaller is sharper and noisier.
        beta: The gain at the resolution limit; by default the PSF's own there.
        order: Of the Butterworth filter.
    """
    return host_result_like(psf, _core.wiener_butterworth(lend(psf), alpha, beta, order))
