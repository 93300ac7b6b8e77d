"""Image files and STAR files, in every format that the command reads and writes.

An image has up to five axes, named by the letters T, C, Z, Y and X. Lengths are in micrometres.
"""

from .._formats import register
from ._extensions import Reader, Writer
from ._files import open, write
from ._image import Image
from ._info import Cell, Georeference, ImageInfo
from ._star import read_star, write_star

__all__ = [
    "Cell",
    "Georeference",
    "Image",
    "ImageInfo",
    "Reader",
    "Writer",
    "open",
    "read_star",
    "register",
    "write",
    "write_star",
]
