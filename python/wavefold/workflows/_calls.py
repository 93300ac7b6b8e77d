"""Makes a function for each of the library's workflows, from its table of options."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._options import PROGRESS_ENTRY, Progress, argument_entry
from ..io._star import blocks_from

Report: TypeAlias = dict[str, Any]
Row: TypeAlias = Mapping[str, Any]


def _parameter(row: Row) -> Parameter:
    if row["is_positional"] and row["takes_several"]:
        return Parameter(row["name"], Parameter.VAR_POSITIONAL, annotation=row["annotation"])
    kind = Parameter.POSITIONAL_OR_KEYWORD if row["is_positional"] else Parameter.KEYWORD_ONLY
    if row["is_required"]:
        return Parameter(row["name"], kind, annotation=row["annotation"])
    annotation = row["annotation"] + (" | None" if row["default"] is None else "")
    return Parameter(row["name"], kind, default=row["default"], annotation=annotation)


def _named_inputs(name: str, rows: Sequence[Row], inputs: Sequence[Any]) -> dict[str, Any]:
    """Several inputs may come one by one, as on a command line, or in a list."""
    positional = [row for row in rows if row["is_positional"]]
    if inputs and positional and positional[0]["takes_several"]:
        return {positional[0]["name"]: inputs[0] if len(inputs) == 1 else inputs}
    if len(inputs) > len(positional):
        raise TypeError(f"{name} takes {len(positional)} positional arguments, but {len(inputs)} were given")
    return {row["name"]: one for row, one in zip(positional, inputs, strict=False)}


def _function(name: str, summary: str, rows: Sequence[Row]) -> Callable[..., Report]:
    def workflow(*inputs: Any, progress: Progress | None = None, **keywords: Any) -> Report:
        named = _named_inputs(name, rows, inputs)
        if twice := named.keys() & keywords.keys():
            raise TypeError(f"{name} got {twice.pop()} twice")
        text, arrays, tables = _core.run_workflow(name, named | keywords, {"progress": progress})
        report: Report = json.loads(text)
        report |= {key: np.asarray(array) for key, array in arrays.items()}
        return report | {key: blocks_from(blocks, key) for key, blocks in tables.items()}

    ordered = sorted(rows, key=lambda row: not row["is_positional"])
    progress = Parameter("progress", Parameter.KEYWORD_ONLY, default=None, annotation="Progress | None")
    signature = inspect.Signature([*map(_parameter, ordered), progress], return_annotation="Report")
    vars(workflow)["__signature__"] = signature
    workflow.__name__ = workflow.__qualname__ = name.split()[-1]
    workflow.__module__ = ".".join(["wavefold.workflows", *name.split()[:-1]])
    entries = (argument_entry(row, in_workflow=True) for row in ordered)
    workflow.__doc__ = "\n".join([f"{summary}.", "", "Args:", *entries, PROGRESS_ENTRY])
    return workflow


def functions_of(module: str) -> dict[str, Callable[..., Report]]:
    """Give the workflows that belong in a module, by name."""
    functions = (_function(*described) for described in _core.describe_workflows())
    return {function.__name__: function for function in functions if function.__module__ == module}
