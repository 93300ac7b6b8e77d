"""Turns whatever users give as an image into something that the library reads."""

import contextlib
import dataclasses
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._arrays import ANY_NUMBER, Array, to_dlpack
from ._coordinates import coordinates_of
from ._extensions import Reader, Region, region_of
from ._image import Image
from ._info import ImageInfo, fields_of

PathLike: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = PathLike | Image | Reader | Array
"""A path, an open image, or any array that can be sliced, such as NumPy's, Zarr's, h5py's or Dask's."""

_PAIR = ("reference", "secondary", "reference_mask", "secondary_mask", "stable_mask")
_MASKED = "it has masked entries, which would be read as data; fill them first"


class Sliceable:
    """An image of Python's that the library reads piece by piece, from any thread."""

    def __init__(
        self,
        name: str,
        info: ImageInfo,
        read: Callable[[Region], Any],
        chunks: Any,
        files: Sequence[Path] = (),
    ) -> None:
        self.name, self.info, self.files = name, info, list(files)
        self.chunks = [] if chunks is None else [int(np.max(size)) for size in chunks]
        self._read = read
        self._turn: contextlib.AbstractContextManager[Any] = threading.Lock()

    @property
    def fields(self) -> dict[str, Any]:
        return fields_of(self.info)

    @staticmethod
    def of_reader(reader: Reader, path: Path | None = None) -> "Sliceable":
        """Take the fields that the reader has set."""
        names = (field.name for field in dataclasses.fields(ImageInfo))
        fields = {name: getattr(reader, name) for name in names if hasattr(reader, name)}
        info = ImageInfo(**{**fields, "shape": reader.shape, "dtype": _stored_type(reader.dtype)})
        files = [*([path] if path else []), *reader.files]
        return Sliceable(str(path or type(reader).__name__), info, reader.read, reader.chunks, files)

    @staticmethod
    def of_array(array: Array, name: str) -> "Sliceable":
        """Take the array's chunks, the axes' names if they are ours, and the file that it maps."""
        if not (hasattr(array, "shape") and hasattr(array, "__getitem__")):
            array = np.asarray(array)
        shape = tuple(array.shape)
        if not all(size == size and size > 0 for size in shape):
            raise ValueError(f"{name} is empty or of unknown size: its shape is {shape}")
        if np.ma.is_masked(array):
            raise ValueError(f"{name}: {_MASKED}")
        letters = [str(axis).upper() for axis in getattr(array, "dims", ())]
        axes = "".join(letters) if set(letters) <= set("TCZYX") else ""
        if isinstance(getattr(array, "dtype", None), np.dtype):
            dtype = _stored_type(array.dtype)
        else:
            dtype = np.dtype(_core.describe(to_dlpack(array[(slice(1),) * len(shape)], ANY_NUMBER))[1])
        chunks = getattr(array, "chunks", None)
        files = [Path(array.filename)] if isinstance(array, np.memmap) and array.filename else []
        # Coordinates need not be a map, unless they name one or place an input of dense offsets.
        is_map = "spatial_ref" in getattr(array, "coords", ()) or name in _PAIR
        place = coordinates_of(array) if is_map else None
        info = ImageInfo(shape, dtype, axes, georeference=place.georeference() if place else None)
        sliceable = Sliceable(name, info, array.__getitem__, chunks, files)
        if isinstance(array, np.ndarray):
            sliceable._turn = contextlib.nullcontext()
        return sliceable

    def read(self, origin: Sequence[int], shape: Sequence[int]) -> Array:
        """Give a box as the compiled module takes it."""
        with self._turn:
            values = self._read(region_of(origin, shape))
            if not hasattr(values, "__dlpack__"):
                values = np.asanyarray(values.compute() if hasattr(values, "compute") else values)
        if np.ma.is_masked(values):
            raise ValueError(_MASKED)
        return to_dlpack(values, ANY_NUMBER)


def _stored_type(dtype: Any) -> np.dtype[Any]:
    """Give the type in which the library sees such values."""
    return np.dtype(_core.describe(to_dlpack(np.zeros(1, dtype), ANY_NUMBER))[1])


def as_source(source: Source, name: str) -> str | _core.OpenImage | Sliceable:
    """Give a path as text, and anything else as the library reads it. Messages call an array ``name``."""
    if isinstance(source, str | bytes | os.PathLike):
        return os.fsdecode(source)
    return source._opened if isinstance(source, Image) else as_sliceable(source, name)


def as_sliceable(source: Image | Reader | Sliceable | Array, name: str) -> Sliceable:
    """Give an image as a description that can still be changed."""
    if isinstance(source, Sliceable):
        return source
    if isinstance(source, Image):
        return Sliceable(source._opened.name(), source, source.__getitem__, None, source.files)
    if isinstance(source, Mapping):
        raise TypeError(f"{name} must be an image or a path; wavefold.io.write_star saves a table as a file")
    if isinstance(source, Reader):
        return Sliceable.of_reader(source)
    try:
        return Sliceable.of_array(source, name)
    except TypeError as error:
        raise TypeError(f"{name} must be a path, an open image or an array of numbers: {error}") from error
