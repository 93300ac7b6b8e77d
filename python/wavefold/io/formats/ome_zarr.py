"""Reads OME-Zarr, and plain Zarr arrays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import zarr

from ..._core import FileError
from .._extensions import Reader
from ._ngff import MICROMETERS, Level, inner_path, level_of, ome_part, open_array
from ._stack import AXES, Chunked, Unnamed, positive

_SECONDS = {"microsecond": 1e-6, "millisecond": 1e-3, "second": 1, "minute": 60, "hour": 3600, "day": 86400}


def _attributes(folder: Path) -> Mapping[str, Any]:
    return zarr.open_group(folder, mode="r", use_consolidated=False).attrs.asdict()


def _images_in(folder: Path) -> list[Path]:
    """Give the group itself, or the fields of a plate or a well, or the series that bioformats2raw wrote."""
    ome = ome_part(_attributes(folder))
    if "multiscales" in ome:
        return [folder]
    if "plate" in ome:
        return [
            one for well in ome["plate"]["wells"] for one in _fields_of(folder / inner_path(well["path"]))
        ]
    if "well" in ome:
        return _fields_of(folder)
    if "bioformats2raw.layout" in ome:
        return sorted(
            (one for one in folder.iterdir() if one.name.isdecimal()), key=lambda one: int(one.name)
        )
    raise FileError(
        "it is a Zarr group, but no OME-Zarr image; name the folder of an image or an array in it"
    )


def _fields_of(well: Path) -> list[Path]:
    return [well / inner_path(field["path"]) for field in ome_part(_attributes(well))["well"]["images"]]


def _letters_of(level: Level) -> str:
    """Name the axes by their types, and those of space by their own names or else by their order."""
    space = [name.upper() for name, kind in zip(level.axes, level.types, strict=True) if kind == "space"]
    in_order = iter(space if set(space) <= set("ZYX") else "ZYX"[-len(space) :])
    letters = "".join(
        next(in_order, "?") if kind == "space" else "T" if kind == "time" else "C" for kind in level.types
    )
    if len(set(letters) & set(AXES)) != len(letters):
        raise FileError(
            f"its axes are {', '.join(level.axes)}, but at most time, channel and three of space are read"
        )
    return letters


class _Multiscale(Chunked):
    def __init__(self, path: Path, series: int) -> None:
        images = _images_in(path)
        self.choose_series(len(images), series)
        attributes = _attributes(images[series])
        level = level_of(ome_part(attributes), 0)
        array, letters = open_array(images[series] / level.path), _letters_of(level)
        if len(letters) != array.ndim:
            raise FileError(f"it names {len(letters)} axes, but its shape is {array.shape}")
        spacing = {
            letter: positive(scale, (_SECONDS if letter == "T" else MICROMETERS).get(unit or "", 0))
            for letter, scale, unit in zip(letters, level.scale, level.units, strict=True)
        }
        self.lay_out_array(array, letters, array.dtype, spacing, array.chunks)
        channels = (ome_part(attributes).get("omero") or {}).get("channels", [])
        self.name_channels([str(one.get("label") or "") for one in channels])
        self.optics = attributes.get("wavefold", {}).get("optics", {})


def Image(path: Path, series: int, dataset: str) -> Reader:
    """Open the finest level of an image, or an array."""
    if isinstance(zarr.open(path, mode="r"), zarr.Group):
        return _Multiscale(path, series)
    array = open_array(path)
    reader = Unnamed(array, array.dtype, array.chunks)
    letters = "".join(name or "?" for name in getattr(array.metadata, "dimension_names", None) or ()).upper()
    if len(letters) == array.ndim and set(letters) <= set(AXES):
        reader.axes = letters
    return reader
