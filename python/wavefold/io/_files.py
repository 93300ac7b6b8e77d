"""Opens and writes images."""

import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .. import _core
from .._formats import writer_for
from .._options import Progress, warn, with_options, without_warnings
from ._image import Image
from ._info import Georeference, ImageInfo, channel_count
from ._sources import PathLike, Source, as_sliceable


@with_options("OpenOptions")
def open(
    path: PathLike,
    *,
    series: int | None = None,
    dataset: str | None = None,
    axes: str | None = None,
    bytes: Literal["signed", "unsigned"] | None = None,
    as_stored: bool = False,
) -> Image:
    """Open an image without reading its voxels.

    Args:
        path: The file, or a folder such as one of TIFF planes or of OME-Zarr.
    """
    choices = locals().copy()
    del choices["path"]
    reopen = functools.partial(open, os.path.abspath(path), **choices)
    return Image(_core.open_path(path, choices), reopen)


@with_options("WriteOptions")
def write(
    path: PathLike,
    array: Source,
    *,
    like: ImageInfo | PathLike | None = None,
    axes: str | None = None,
    voxel_size: Sequence[float | None] | None = None,
    frame_interval: float | None = None,
    channel_names: Sequence[str] | None = None,
    optics: Mapping[str, Any] | None = None,
    nodata: float | None = None,
    georeference: Georeference | None = None,
    levels: int | None = None,
    zarr_version: Literal["0.4", "0.5"] = "0.5",
    overwrite: bool = False,
    progress: Progress | None = None,
) -> None:
    """Write an image, a slab at a time. The file appears whole or not at all.

    The keywords from ``axes`` to ``georeference`` are fields of :class:`ImageInfo`, and replace the model's.
    A warning names those that the format does not keep.

    Args:
        path: The new file, whose extension names its format.
        array: The voxels: any array that can be sliced, an open image, or a path.
        like: The model whose metadata the file gets. By default an image keeps its own. An array with fewer
            axes is taken to have the model's last ones.
        overwrite: Replace the file if it exists.
        progress: Called as ``progress(done, total)``, counting volumes. An exception cancels the job.
    """
    keywords, names = locals().copy(), {field.name for field in dataclasses.fields(ImageInfo)}
    given = {name: value for name, value in keywords.items() if name in names and value is not None}
    path = os.fspath(path)
    if not isinstance(like, ImageInfo | str | os.PathLike | None):
        raise TypeError(f"like must be an open image, an ImageInfo or a path, not {type(like).__name__}")
    image = open(array) if isinstance(array, str | os.PathLike) else array
    model = open(like) if isinstance(like, str | os.PathLike) else like
    if model is None and isinstance(image, Image):
        model = image
    source = as_sliceable(image, "the array")
    own = source.info
    inherited = {} if model is None else _inherited(model, own.shape, axes or "", georeference is None)
    fields = {name: getattr(own, name) for name in names} | inherited | given
    source.info = ImageInfo(**fields)
    channels = channel_count(source.info)
    if channel_names is not None and len(channel_names) != channels:
        raise ValueError(
            f"channel_names has {len(channel_names)} names, but the image has {channels} channels"
        )
    _core.write_image(path, _core.open_sliceable(source, {}), bool(overwrite), keywords)
    _warn_of_lost(path, [name for name, value in given.items() if name != "axes"])


def _warn_of_lost(path: str, asked: list[str]) -> None:
    """Say which of the fields that were asked for the file has no place for."""
    if asked and writer_for(Path(path)) is None:
        with without_warnings():
            stored = open(path)
        if lost := [name for name in asked if getattr(stored, name) in (None, (), {})]:
            warn(f"{path}: its format does not keep {' or '.join(lost)}")


def _inherited(model: ImageInfo, shape: tuple[int, ...], axes: str, keeps_place: bool) -> dict[str, Any]:
    """Give the model's metadata, as far as it holds for an array of this shape."""
    extra = len(model.shape) - len(shape)
    if not axes and (extra < 0 or (extra > 0 and shape != model.shape[extra:])):
        raise ValueError(
            f"the shape {shape} does not tell which of {model.axes} {model.shape} it has; give axes"
        )
    axes = axes.upper() or model.axes[extra:]
    old, new = dict(zip(model.axes, model.shape, strict=True)), dict(zip(axes, shape, strict=False))
    sizes = dict(zip((axis for axis in "ZYX" if axis in old), model.voxel_size or (), strict=False))

    def unchanged(letters: str) -> bool:
        return all(old.get(axis, 1) == new.get(axis, 1) for axis in letters)

    if model.georeference and keeps_place and not unchanged("YX"):
        raise ValueError(
            f"the model's georeference is for the shape {model.shape}, not {shape}; give georeference"
        )
    return {
        "axes": axes,
        "voxel_size": [sizes.get(axis) for axis in "ZYX" if axis in axes],
        "frame_interval": model.frame_interval if "T" in axes else None,
        "channel_names": model.channel_names if unchanged("C") else (),
        "optics": {key: value for key, value in model.optics.items() if unchanged("C") or not np.ndim(value)},
        "nodata": model.nodata,
        "georeference": model.georeference,
        "cell": model.cell if unchanged("ZYX") else None,
    }
