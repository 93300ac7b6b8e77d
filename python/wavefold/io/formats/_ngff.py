"""The metadata of OME-Zarr 0.4 and 0.5, for files and for clusters."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numcodecs
import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec

ZARR_FORMATS: dict[str, Literal[2, 3]] = {"0.4": 2, "0.5": 3}
AXIS_TYPES = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}
MICROMETERS = {
    "picometer": 1e-6,
    "angstrom": 1e-4,
    "nanometer": 1e-3,
    "micrometer": 1,
    "millimeter": 1e3,
    "centimeter": 1e4,
    "meter": 1e6,
    "kilometer": 1e9,
}


@dataclass(frozen=True)
class Level:
    """One resolution level. The tuples have an entry for each axis."""

    path: str
    axes: tuple[str, ...]
    types: tuple[str | None, ...]
    units: tuple[str | None, ...]
    scale: tuple[float, ...]
    translation: tuple[float, ...]


def ome_part(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """Give OME's part of a group's attributes."""
    part: Mapping[str, Any] = attributes.get("ome", attributes)
    return part


def _placement(transforms: Sequence[Mapping[str, Any]], axes: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Compose scales and translations, in their order."""
    scale, translation = np.ones(axes), np.zeros(axes)
    for transform in transforms:
        factor = np.asarray(transform.get("scale", 1))
        scale, translation = scale * factor, translation * factor + transform.get("translation", 0)
    return scale, translation


def level_of(ome: Mapping[str, Any], number: int) -> Level:
    """Describe a level of an image."""
    image = ome["multiscales"][0]
    if (version := ome.get("version", image.get("version", "0.4"))) not in ZARR_FORMATS:
        raise ValueError(f"its version is {version}, but 0.4 or 0.5 is needed")
    if not 0 <= number < len(image["datasets"]):
        raise ValueError(f"its levels are 0 to {len(image['datasets']) - 1}, not {number}")
    dataset, axes = image["datasets"][number], image["axes"]
    transforms = dataset["coordinateTransformations"] + image.get("coordinateTransformations", [])
    for values in (one[key] for one in transforms for key in ("scale", "translation") if key in one):
        if len(values) != len(axes):
            raise ValueError(f"it names {len(axes)} axes, but places {len(values)}")
    scale, translation = _placement(transforms, len(axes))
    return Level(
        inner_path(dataset["path"]),
        axes=tuple(axis["name"] for axis in axes),
        types=tuple(axis.get("type", AXIS_TYPES.get(axis["name"].lower())) for axis in axes),
        units=tuple(axis.get("unit") for axis in axes),
        scale=tuple(scale.tolist()),
        translation=tuple(translation.tolist()),
    )


def inner_path(path: str) -> str:
    """Check a path that the metadata gives."""
    if "://" in path or ".." in Path(path).parts:
        raise ValueError(f"it names {path}, which does not lie in its folder")
    return path.lstrip("/")


def open_array(folder: Path) -> "zarr.Array[Any]":
    """Open an array for reading."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Found an empty list of filters")  # as MoBIE writes them
        array = zarr.open_array(folder, mode="r")
    if "pickle" in str({**array.metadata.to_dict(), "attributes": None}).lower():
        raise ValueError("its chunks are pickled, and reading those could run any code")
    return array


def array_settings(zarr_format: int, axes: Sequence[str] | None, compress: bool = True) -> dict[str, Any]:
    """Give the keywords of a new array: nested chunks, compressed with Blosc's LZ4."""
    if zarr_format == 2:
        codec = numcodecs.Blosc("lz4", 5, numcodecs.Blosc.SHUFFLE)
        settings: dict[str, Any] = {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
    else:
        codec, settings = BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"), {"dimension_names": axes}
    return settings | {"compressors": codec if compress else None}


def attributes_of(levels: Sequence[Level], omero: Mapping[str, Any] | None, version: str) -> dict[str, Any]:
    """Give the attributes of an image's group."""
    axes = [
        {key: value for key, value in zip(("name", "type", "unit"), axis, strict=True) if value}
        for axis in zip(levels[0].axes, levels[0].types, levels[0].units, strict=True)
    ]
    datasets = []
    for level in levels:
        transforms = [{"type": "scale", "scale": list(level.scale)}]
        if any(level.translation):
            transforms.append({"type": "translation", "translation": list(level.translation)})
        datasets.append({"path": level.path, "coordinateTransformations": transforms})
    scales, channels = {"axes": axes, "datasets": datasets}, {"omero": omero} if omero else {}
    if version == "0.4":
        return {"multiscales": [{"version": version, **scales}], **channels}
    return {"ome": {"version": version, "multiscales": [scales], **channels}}
