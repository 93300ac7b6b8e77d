"""The base classes of formats that are written in Python."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._arrays import Array
from ._info import ImageInfo, info_from

Region: TypeAlias = tuple[slice, ...]


def region_of(origin: Sequence[int], shape: Sequence[int]) -> Region:
    """Give a box as slices."""
    return tuple(slice(first, first + size) for first, size in zip(origin, shape, strict=True))


class Reader(ABC):
    """The base of a format's reader. :func:`register` makes it known.

    It is called as ``reader(path)``, and also with the keywords ``series`` and ``dataset`` if the user chose
    one. It must then set ``shape`` and ``dtype``, and may set any other field of :class:`ImageInfo`.
    """

    shape: tuple[int, ...]
    dtype: DTypeLike
    axes: str = ""
    chunks: Sequence[int] | None = None
    """The shape of the blocks that are decoded together, which a read then does not split."""
    files: Sequence[Path] = ()
    """Further files that hold parts of the image. No output may replace them."""

    @classmethod
    def accepts(cls, path: Path) -> bool:
        """Say whether a file or folder is of this format. Every input is offered, so this must be quick."""
        raise NotImplementedError(f"{cls.__name__} must define accepts before it is registered")

    @abstractmethod
    def read(self, region: Region) -> ArrayLike:
        """Give the values of a box, which has a slice for each axis. Calls take turns, from any thread."""


class Writer(ABC):
    """The base of a format's writer. :func:`register` makes it known.

    It is called as ``writer(path, info)`` with an :class:`ImageInfo`, and makes one file or folder. The path
    is a hidden one with the output's name, and gets its place only after ``close``.
    """

    @classmethod
    def accepts(cls, path: Path) -> bool:
        """Say whether an output's name asks for this format."""
        raise NotImplementedError(f"{cls.__name__} must define accepts before it is registered")

    @abstractmethod
    def write(self, region: Region, values: NDArray[Any]) -> None:
        """Store a box, which has a slice for each axis. Boxes come in any order, and calls take turns."""

    @abstractmethod
    def close(self) -> None:
        """Finish the file. This is not called if the job fails."""


class StartedWriter:
    """A writer as the compiled module calls it."""

    def __init__(self, start: Callable[[ImageInfo], Writer], fields: Mapping[str, Any]) -> None:
        self._writer = start(info_from(fields))
        self.close = self._writer.close

    def write(self, origin: Sequence[int], shared: Array) -> None:
        values = np.asarray(shared)
        self._writer.write(region_of(origin, values.shape), values)
