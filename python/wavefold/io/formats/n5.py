"""One dataset in N5."""

import json
from pathlib import Path

import tensorstore

from ..._core import FileError
from ._stack import Unnamed


class Image(Unnamed):
    """The array in a folder, with its slowest axis first."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        if "dimensions" not in json.loads((path / "attributes.json").read_bytes()):
            raise FileError(
                "it is a group in N5; name the project's XML file, or a folder such as setup0/timepoint0/s0"
            )
        store = {"driver": "file", "path": f"{path.resolve()}/"}
        array = tensorstore.open({"driver": "n5", "kvstore": store}, read=True).result().T
        chunks = [side or 1 for side in array.chunk_layout.read_chunk.shape or ()]
        super().__init__(array, array.dtype.numpy_dtype, chunks)
