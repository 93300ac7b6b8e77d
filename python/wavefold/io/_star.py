"""STAR files as dictionaries."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ._sources import PathLike

Blocks: TypeAlias = dict[str, dict[str, Any]]

# Leading zeros, and more digits than the type holds, mark a name.
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_REAL = re.compile(r"[-+]?(((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|inf|nan)", re.IGNORECASE)


def _column(label: str, texts: Sequence[str]) -> NDArray[Any]:
    for pattern, kind in () if label.endswith("Name") else ((_WHOLE, int), (_REAL, float)):
        if all(map(pattern.fullmatch, texts)):
            return np.array([kind(text) for text in texts], kind)
    return np.array(texts, object)


def blocks_from(parts: Iterable[Any], source: PathLike) -> Blocks:
    """Read the compiled module's blocks."""
    blocks: Blocks = {}
    for name, labels, rows, is_table in parts:
        if name in blocks:
            raise _core.FileError(f"{source}: it has two blocks named data_{name}")
        columns = {label: _column(label, [row[place] for row in rows]) for place, label in enumerate(labels)}
        blocks[name] = columns if is_table else {label: values.item() for label, values in columns.items()}
    return blocks


def read_star(path: PathLike) -> Blocks:
    """Read a STAR file as ``blocks[name][label]``, where names lack "data_" and labels their underscore.

    A table's column is an array of integers, of floats or of strings. Labels that end in "Name" are always
    text. A block without a table holds single values.
    """
    return blocks_from(_core.read_star(path), path)


def write_star(path: PathLike, blocks: Mapping[str, Mapping[str, Any]], *, overwrite: bool = False) -> None:
    """Write blocks as :func:`read_star` gives them. A pandas table may stand for a block.

    A single value beside columns is repeated in every row. The file appears whole or not at all.
    """
    parts = []
    for name, block in blocks.items():
        if not hasattr(block, "items"):
            raise TypeError(f"the block {name} must be a dictionary of columns, not {type(block).__name__}")
        columns = {str(label): np.asarray(values) for label, values in block.items()}
        shapes = {values.shape for values in columns.values()} - {()}
        if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
            raise ValueError(f"the columns of data_{name} need one axis and one length, not {sorted(shapes)}")
        shape = next(iter(shapes), (1,))
        texts = (
            np.broadcast_to(values.astype(int) if values.dtype == bool else values, shape)
            for values in columns.values()
        )
        parts.append((name, list(columns), list(zip(*texts, strict=True)), bool(shapes)))
    _core.write_star(path, parts, bool(overwrite))
