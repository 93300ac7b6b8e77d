"""Opens a file of an extra's format for the library."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..._core import FileError
from .._extensions import Reader, Region
from .._sources import Sliceable


class Opened(Sliceable):
    """An image that a forked child opens again, as the libraries' handles cannot be shared."""

    def __init__(self, make: Callable[[], Reader], path: Path, format: str) -> None:
        self._make, self._process = make, os.getpid()
        try:
            self._reader = make()
        except (FileError, MemoryError):
            raise
        except Exception as error:  # each library has its own ways to fail on a bad file
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
            raise FileError(f"cannot read it as {format}; it may be truncated or damaged: {cause}") from error
        like = Sliceable.of_reader(self._reader, path)
        super().__init__(like.name, like.info, self._read_here, like.chunks or None, like.files)
        self.warnings = [f"{path}: {message}" for message in getattr(self._reader, "warnings", ())]

    def _read_here(self, region: Region) -> Any:
        return self._reader.read(region)

    def read(self, origin: Any, shape: Any) -> Any:
        """Give a box as the compiled module takes it."""
        if self._process != os.getpid():
            self._reader, self._turn, self._process = self._make(), threading.Lock(), os.getpid()
        return super().read(origin, shape)
