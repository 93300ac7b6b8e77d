"""Writes the type stubs of what the package makes at run time: python scripts/stubs.py.

It needs the freshly built package on the path.
"""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

from nanobind.stubgen import StubGen

import wavefold as wf
from wavefold import _core

PACKAGE = Path(__file__).resolve().parent.parent / "python" / "wavefold"
HEADER = "# Made by scripts/stubs.py.\n"
BARE_TYPES = {
    "list": "list[Any]",
    "tuple": "tuple[Any, ...]",
    "dict": "dict[str, Any]",
    "PathLike": "PathLike[str]",
}
CORE_IMPORTS = """
import os
import pathlib
from collections.abc import Sequence
from typing import Any, Final
"""
WORKFLOW_IMPORTS = """
from collections.abc import Sequence
from typing import Any, Literal

from .._options import Progress
from ..io._sources import PathLike, Source
{submodules}from ._calls import Report
"""


class _Annotation(str):
    """A type that a signature shows without quotes."""

    __repr__ = str.__str__


def core_stub() -> str:
    """Give the compiled module's stub. Arrays are of any library, so they are left untyped."""
    generator = StubGen(_core, include_docstrings=False)
    generator.put(_core)
    text: str = generator.get()
    text = text[text.index("\ndef ") :]
    text = re.sub(r"Annotated\[NDArray.*?\)\]|\bobject\b", "Any", text)
    for bare, typed in BARE_TYPES.items():
        text = re.sub(rf"\b{bare}\b(?!\[)", typed, text)
    return HEADER + CORE_IMPORTS + text


def workflow_stub(module: ModuleType) -> str:
    """Give the signatures that the tables of options make, for editors and type checkers."""
    members = {name: getattr(module, name) for name in module.__all__}
    submodules = [
        f"from . import {name} as {name}\n" for name, one in members.items() if inspect.ismodule(one)
    ]
    lines = [HEADER + WORKFLOW_IMPORTS.format(submodules="".join(submodules))]
    for name, function in members.items():
        if inspect.ismodule(function):
            continue
        signature = inspect.signature(function)
        parameters = [
            one.replace(annotation=_Annotation(one.annotation)) for one in signature.parameters.values()
        ]
        typed = signature.replace(parameters=parameters, return_annotation=_Annotation("Report"))
        lines.append(f"def {name}{typed}: ...")
    lines.append(f"__all__ = {sorted(members)}")
    return "\n".join(lines) + "\n"


def stubs() -> dict[Path, str]:
    """Give each stub's text by its path."""
    return {
        PACKAGE / "_core.pyi": core_stub(),
        PACKAGE / "workflows" / "__init__.pyi": workflow_stub(wf.workflows),
        PACKAGE / "workflows" / "holo.pyi": workflow_stub(wf.workflows.holo),
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text)
        subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)
