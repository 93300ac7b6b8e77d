"""The formats that are written in Python. The library asks here before it tries its own.

This module does not import NumPy, so that the command starts quickly.
"""

import functools
import importlib
import warnings
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from .io._extensions import Reader, StartedWriter, Writer
    from .io._sources import Sliceable

Format = TypeVar("Format", bound="type[Reader] | type[Writer]")

_registered: list[Any] = []


def register(format: Format) -> Format:
    """Make a ``Reader`` or ``Writer`` subclass known to :func:`open`, :func:`write` and all workflows.

    It can decorate the class. The latest one is tried first, and all before the built-in formats. A package
    that lists the class among its entry points, in the group ``wavefold.formats``, need not call this, and
    the command then has the format too.
    """
    _registered.insert(0, _checked(format))
    return format


def _checked(format: Any) -> Any:
    from .io._extensions import Reader, Writer

    if not (isinstance(format, type) and issubclass(format, Reader | Writer)):
        raise TypeError(f"a subclass of wavefold.io.Reader or Writer is needed, not {format!r}")
    return format


@functools.cache
def _installed() -> list[Any]:
    formats = []
    for entry in metadata.entry_points(group="wavefold.formats"):
        try:
            formats.append(_checked(entry.load()))
        except Exception as error:  # another package's fault must not stop files of other formats
            warnings.warn(f"the format {entry.name} ({entry.value}) cannot be loaded: {error}", stacklevel=1)
    return formats


def _accepting(path: Path, method: str) -> Any:
    return next(
        (one for one in (*_registered, *_installed()) if hasattr(one, method) and one.accepts(path)), None
    )


def open_reader(path: Path, series: int | None, dataset: str) -> "Sliceable | None":
    """Open a file if a reader accepts it."""
    if (reader := _accepting(path, "read")) is None:
        return None
    from .io._sources import Sliceable

    choices = {name: value for name, value in (("series", series), ("dataset", dataset)) if value}
    return Sliceable.of_reader(reader(path, **choices), path)


def writer_for(path: Path) -> "type[Writer] | None":
    """Give the writer that accepts a path, if there is one."""
    writer: type[Writer] | None = _accepting(path, "write")
    return writer


def start_writer(path: Path, fields: dict[str, Any]) -> "StartedWriter":
    """Start a file that a writer accepts."""
    from .io._extensions import StartedWriter

    return StartedWriter(functools.partial(_accepting(path, "write"), path), fields)


def extra(module: str) -> ModuleType:
    """Import the module of one of the extras' formats."""
    return importlib.import_module(f"wavefold.io.formats.{module}")


def load_extra(module: str) -> str:
    """Import it, and give the cause if a library is missing."""
    try:
        extra(module)
    except ImportError as error:
        return f"{error.name} is not installed" if isinstance(error, ModuleNotFoundError) else str(error)
    return ""


def open_extra(module: str, format: str, path: Path, series: int, dataset: str) -> "Sliceable":
    """Open a file that the library has recognised."""
    from .io.formats._opening import Opened

    return Opened(functools.partial(extra(module).Image, path.absolute(), series, dataset), path, format)


def start_ome_zarr(path: Path, fields: dict[str, Any], levels: int | None, version: str) -> "StartedWriter":
    """Start a Zarr group."""
    from .io._extensions import StartedWriter
    from .io.formats.ome_zarr_writer import Pyramid

    return StartedWriter(functools.partial(Pyramid, path, levels=levels, version=version), fields)
