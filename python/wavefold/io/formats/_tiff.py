"""Opens TIFF files with tifffile, which would take one that is cut short for a shorter one."""

import logging
import weakref
from pathlib import Path
from typing import Any

import tifffile

from ..._core import FileError
from ._stack import require_size

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what it would print is raised here


def open_whole(path: Path, owner: object) -> Any:
    """Open a file, which is closed with its owner."""
    file = tifffile.TiffFile(path)
    weakref.finalize(owner, file.close)
    last = file.pages[len(file.pages) - 1]
    require_size(path, max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=True))))
    if (link := file.pages.next_page_offset) is not None:
        file.filehandle.seek(link)
        if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
            raise FileError(f"it is truncated after {len(file.pages)} pages")
    return file
