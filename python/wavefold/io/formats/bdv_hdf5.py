"""One view of a BigDataViewer project in HDF5."""

from pathlib import Path

import h5py
import numpy as np

from ..._core import FileError
from ._stack import Unnamed


class Image(Unnamed):
    """The array at a path such as t00000/s00/0/cells."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        file = h5py.File(path, "r", locking=False)
        if (cells := file.get(dataset)) is None:
            raise FileError(f"it has no {dataset}")
        # Unless a setup states its type, uint16 is stored as int16.
        setup = file.get(dataset.split("/")[1])
        stated = None if setup is None else setup.attrs.get("dataType")
        is_unsigned = (
            cells.dtype.kind == "i"
            and "'int" not in repr(stated)
            and (cells.dtype.itemsize == 2 or stated is not None)
        )
        dtype = np.dtype(cells.dtype.str.replace("i", "u")) if is_unsigned else cells.dtype
        super().__init__(
            cells, dtype, cells.chunks, [Path(cells.file.filename)]
        )  # a link may lead to another
