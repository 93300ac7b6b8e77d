"""Connects the keywords of Python's functions to the library's tables of options.

A function hands its ``locals()`` to the compiled module, which picks out the keywords that the tables name.
"""

import numbers
import operator
import os
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, TypeAlias, TypeVar

from . import _core

Devices: TypeAlias = str | Sequence[str]
Sizes: TypeAlias = int | Sequence[int]
Progress: TypeAlias = Callable[[int, int], object]
Documented = TypeVar("Documented", bound=Callable[..., Any])

_UNIT_NAMES = {"um": "micrometres", "A": "ångströms", "m": "metres", "d": "days"}
PROGRESS_ENTRY = "    progress: Called as ``progress(done, total)``. An exception from it cancels the job."

TABLES_OF: dict[Callable[..., Any], tuple[str, ...]] = {}
"""The tables behind each function or class."""

_receiver: ContextVar[Callable[[str], object] | None] = ContextVar("receiver", default=None)


@contextmanager
def warnings_to(receiver: Callable[[str], object] | None) -> Iterator[None]:
    """Hand this thread's warnings to a function in place of ``warnings``, unless it is None."""
    token = _receiver.set(receiver)
    try:
        yield
    finally:
        _receiver.reset(token)


def without_warnings() -> AbstractContextManager[None]:
    """Drop this thread's warnings."""
    return warnings_to(lambda message: None)


def warn(message: str) -> None:
    """Raise a warning that points at the first caller outside the package."""
    if receiver := _receiver.get():
        receiver(message)
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and (frame.f_globals.get("__package__") or "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def as_plain(value: Any) -> Any:
    """Turn a path, slice, dtype, array or another library's number into built-in types, or give None."""
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, slice):
        return f"{value.start or 0}:{value.stop}" if value.step in (None, 1) else None
    if isinstance(value, (type, getattr(sys.modules.get("numpy"), "dtype", type))):
        return getattr(value, "__name__", str(value))
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, numbers.Integral):
        return operator.index(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return list(value)
    return float(value) if hasattr(value, "__float__") and not isinstance(value, complex) else None


def argument_entry(row: Mapping[str, Any], in_workflow: bool = False) -> str:
    """Give a table's row as an entry under "Args:"."""
    text = f"{row['name']}: {row['description'].replace('`', '``')}."
    if in_workflow and row["unit"]:
        text += f" A number is in {_UNIT_NAMES[row['unit']]}."
    if in_workflow and row["name"] == "output":
        text += " Without it, the report holds the results."
    if row["is_image"]:
        text += " Open images and arrays may stand for files."
    return textwrap.fill(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False)


def with_options(*tables: str) -> Callable[[Documented], Documented]:
    """Describe under "Args:" each parameter that one of the tables has and the docstring does not."""

    def document(function: Documented) -> Documented:
        TABLES_OF[function] = tables
        code = vars(function)["__init__"].__code__ if isinstance(function, type) else function.__code__
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        rows = {row["name"]: row for table in reversed(tables) for row in _core.describe_table(table)}
        summary, _, rest = (function.__doc__ or "").partition("\n")
        text = f"{summary}\n{textwrap.dedent(rest)}".rstrip()
        before, _, after = text.partition("\n\nArgs:\n")
        own, gap, later = after.partition("\n\n")
        entries = {"progress": PROGRESS_ENTRY} | _entries_of(own)
        lines = [
            entries.get(name) or argument_entry(rows[name]) for name in parameters if name in entries | rows
        ]
        function.__doc__ = f"{before}\n\nArgs:\n" + "\n".join(lines) + gap + later
        return function

    return document


def _entries_of(section: str) -> dict[str, str]:
    """Part the lines under "Args:" by parameter."""
    entries = section.replace("\n" + " " * 8, "\0").splitlines()
    return {entry.partition(":")[0].strip(): entry.replace("\0", "\n" + " " * 8) for entry in entries}
