"""An open image, which reads only what is asked of it."""

import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from ._info import ImageInfo, info_from

_MOST_READ_TO_SKIP = 2**24  # voxels of a box from which a step keeps only some


class Image(ImageInfo):
    """An open image, as :func:`open` gives it.

    Indexing it with integers, slices, ``...`` and None reads that part as a NumPy array, and
    ``np.asarray(image)`` reads it all. Threads may share it, and it can be pickled.
    """

    def __init__(self, opened: _core.OpenImage, reopen: Callable[[], "Image"]) -> None:
        super().__init__(**vars(info_from(opened.info())))
        self._opened, self._reopen = opened, reopen

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of voxels."""
        return math.prod(self.shape)

    @property
    def files(self) -> list[Path]:
        """Every file that holds a part of the image."""
        return self._opened.files()

    def __repr__(self) -> str:
        return f"<wavefold.io.Image {self._opened.name()}: {self.axes} {self.shape} {self.dtype}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an image must be read, so it cannot become an array without a copy")
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        parts = _with_every_axis(key, self.ndim)
        indices = [part for part in parts if part is not None]
        ranges = [_range_of(*both) for both in zip(indices, self.shape, strict=True)]
        kept = (part if part is None else slice(None) if isinstance(part, slice) else 0 for part in parts)
        return self._read(ranges)[tuple(kept)]

    def _read(self, ranges: list[range]) -> NDArray[Any]:
        if not all(ranges):
            return np.empty([len(one) for one in ranges], self.dtype)
        origin = [min(one[0], one[-1]) for one in ranges]
        box = [abs(one[-1] - one[0]) + 1 for one in ranges]
        stepped = [axis for axis, one in enumerate(ranges) if len(one) < box[axis]]
        if stepped and math.prod(box) > _MOST_READ_TO_SKIP:
            axis = next(axis for axis, one in enumerate(ranges) if len(one) > 1)
            middle = len(ranges[axis]) // 2
            halves = (ranges[axis][:middle], ranges[axis][middle:])
            return np.concatenate(
                [self._read([*ranges[:axis], half, *ranges[axis + 1 :]]) for half in halves], axis
            )
        values = np.asarray(self._opened.read(origin, box))
        return np.ascontiguousarray(values[tuple(slice(None, None, one.step) for one in ranges)])


def _with_every_axis(key: Any, ndim: int) -> list[Any]:
    """Put slices in the place of ``...``, and of the axes that are left out."""
    parts = list(key) if isinstance(key, tuple) else [key]
    gaps = [place for place, part in enumerate(parts) if part is Ellipsis]
    named = sum(part is not None for part in parts) - len(gaps)
    if len(gaps) > 1 or named > ndim:
        raise IndexError(f"too many indices for an image with {ndim} axes")
    place = gaps[0] if gaps else len(parts)
    return [*parts[:place], *[slice(None)] * (ndim - named), *parts[place + 1 :]]


def _range_of(index: Any, size: int) -> range:
    if isinstance(index, slice):
        return range(size)[index]
    if isinstance(index, bool) or np.ndim(index) > 0 or not hasattr(index, "__index__"):
        raise TypeError(
            f"an image takes integers and slices, not {type(index).__name__}; np.asarray reads it all"
        )
    place = operator.index(index)
    if not -size <= place < size:
        raise IndexError(f"the index {place} is outside an axis of {size}")
    return range(place % size, place % size + 1)
