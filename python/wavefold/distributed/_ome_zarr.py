"""OME-Zarr 0.4 and 0.5 images."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import dask.array as da
import numpy as np
import zarr
import zarr.errors

from .._arrays import Array
from ..io.formats._ngff import AXIS_TYPES, MICROMETERS, ZARR_FORMATS, Level, attributes_of, level_of, ome_part
from ._keywords import lazy
from ._store import PathLike, read_array, write_group


@dataclass(frozen=True, eq=False)
class Image:
    """One resolution level of an OME-Zarr image. The tuples have an entry for each axis."""

    data: da.Array
    axes: tuple[str, ...]
    types: tuple[str | None, ...]
    """Each is "time", "channel" or "space", as a rule."""
    units: tuple[str | None, ...]
    scale: tuple[float, ...]
    translation: tuple[float, ...]
    omero: Mapping[str, Any] | None = None
    """The channels' names and colours, as the file has them."""

    @property
    def voxel_size(self) -> tuple[float, ...] | None:
        """In µm, along the axes of space; None unless each has a metric unit."""
        axes = zip(self.types, self.units, self.scale, strict=True)
        sizes = tuple(scale * MICROMETERS.get(unit or "", 0) for kind, unit, scale in axes if kind == "space")
        return sizes if sizes and all(sizes) else None


def read_ome_zarr(path: PathLike, *, level: int = 0) -> Image:
    """Open an image of version 0.4 or 0.5 in a folder, without reading its voxels. Level 0 is the finest."""
    folder = Path(path).resolve()
    if not folder.is_dir():
        raise FileNotFoundError(f"{path}: there is no such folder")
    try:
        ome = ome_part(zarr.open_group(folder, mode="r").attrs.asdict())
        if "bioformats2raw.layout" in ome or "plate" in ome:
            raise ValueError("it holds several images; name the folder of one, such as 0 or A/1/0")
        own = level_of(ome, level)
        data = read_array(folder / own.path)
        if len(own.axes) != data.ndim:
            raise ValueError(f"it names {len(own.axes)} axes, but its shape is {data.shape}")
        return Image(data, own.axes, own.types, own.units, own.scale, own.translation, ome.get("omero"))
    except (zarr.errors.ContainsArrayError, zarr.errors.GroupNotFoundError) as error:
        raise ValueError(
            f"{path}: it is not a Zarr group; for an image's array, name the folder above it"
        ) from error
    except KeyError as error:
        raise ValueError(f"{path}: it is not an OME-Zarr image, as its attributes lack {error}") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: cannot read it as an OME-Zarr image: {error}") from error


def _described(data: da.Array, axes: Sequence[str] | None, voxel_size: Sequence[float] | None) -> Image:
    if axes is None and data.ndim == 4:
        raise ValueError('an image with 4 axes needs axes="tzyx", "czyx" or "tcyx"')
    names = "tczyx"[-data.ndim :] if axes is None else "".join(axes).lower()
    if (
        len(names) != data.ndim
        or not names.endswith("yx")
        or names != "".join(n for n in "tczyx" if n in names)
    ):
        raise ValueError(
            f'the axes of {data.shape} must be from "tczyx", in that order and with y and x, not "{names}"'
        )
    spatial = 3 if "z" in names else 2
    sizes = (1.0,) * spatial if voxel_size is None else tuple(map(float, voxel_size))
    if len(sizes) != spatial or not all(0 < size < np.inf for size in sizes):
        raise ValueError(f"the voxel size must be {spatial} positive lengths, not {voxel_size}")
    others = data.ndim - spatial
    return Image(
        data,
        axes=tuple(names),
        types=tuple(AXIS_TYPES[name] for name in names),
        units=(None,) * others + (None if voxel_size is None else "micrometer",) * spatial,
        scale=(1.0,) * others + sizes,
        translation=(0.0,) * data.ndim,
    )


def write_ome_zarr(
    data: Array,
    path: PathLike,
    *,
    like: Image | None = None,
    axes: Sequence[str] | None = None,
    voxel_size: Sequence[float] | None = None,
    version: Literal["0.4", "0.5"] = "0.5",
    sources: Iterable[PathLike] = (),
    compress: bool = True,
    overwrite: bool = False,
) -> Image:
    """Compute an array into an image of one level, and give it back as read from there.

    The image appears only when it is whole. If the job is stopped, the same call resumes it and computes only
    the blocks that were not written. With other settings or inputs it raises ``ValueError``.

    Args:
        data: A Dask array, or any other.
        path: A folder that all workers see under this name.
        like: An image whose axes, units, scale, translation and channels are taken over.
        axes: In its place: letters from "tczyx". By default the last ones.
        voxel_size: With them: in µm, along the axes of space.
        version: 0.4 is stored as Zarr 2, and 0.5 as Zarr 3.
        sources: The files and folders that the data is read from, unless they are Zarr arrays on a file
            system, which are found. A change of any other file goes unnoticed.
        compress: With Blosc's LZ4.
        overwrite: Starts anew, and replaces a finished image at the end. Leave it out to resume such a job.
    """
    data = lazy(data, "the image")
    if version not in ZARR_FORMATS:
        raise ValueError(f'the version must be "0.4" or "0.5", not {version!r}')
    if not isinstance(like, Image | None):
        raise TypeError("like must be an Image, as read_ome_zarr gives it")
    if like is not None and (axes is not None or voxel_size is not None):
        raise ValueError("like takes the place of axes and voxel_size")
    if like is not None and len(like.axes) != data.ndim:
        raise ValueError(f"the image's shape is {data.shape}, but like has the axes {like.axes}")
    image = like or _described(data, axes, voxel_size)
    level = Level("0", image.axes, image.types, image.units, image.scale, image.translation)
    folder = write_group(
        path,
        {"0": data},
        attributes_of([level], image.omero, version),
        zarr_format=ZARR_FORMATS[version],
        axes=image.axes,
        sources=sources,
        compress=compress,
        overwrite=overwrite,
    )
    return read_ome_zarr(folder)
