"""Prints the Python reference from the docstrings: python scripts/reference.py > docs/reference.md."""

import ast
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import wavefold as wf

MODULES = [
    wf,
    wf.io,
    wf.workflows,
    wf.workflows.holo,
    wf.psf,
    wf.offsets,
    wf.compare,
    wf.holography,
    wf.distributed,
]


def call_text(name: str, function: Any) -> str:
    """Give a signature without its types."""
    signature = inspect.signature(function)
    kept = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    bare = signature.replace(parameters=kept, return_annotation=signature.empty)
    return textwrap.fill(f"{name}{bare}", 110, subsequent_indent="    ")


def markdown(item: Any) -> str:
    """Give a docstring, with its sections as lists."""
    text = re.sub(r":\w+:`~?([^`]+)`", r"`\1`", inspect.getdoc(item) or "").replace("``", "`")
    text = re.sub(r"^    ([\w, *]+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^    +", "  ", text, flags=re.MULTILINE)


def attribute_notes(kind: Any) -> Iterator[str]:
    """Give the strings that follow attributes in the class and its bases; Python does not keep them."""
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("wavefold") and not base.__module__.endswith("_core"):
            (definition,) = ast.parse(inspect.getsource(base)).body
            for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
                match pair:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(
                        value=ast.Constant(value=str(note))
                    ):
                        yield f"- `{name}`: {' '.join(note.replace('``', '`').split())}"


def class_entries(kind: Any) -> Iterator[str]:
    """Give a result's fields or a plan's constructor, and then the members."""
    if fields := getattr(kind, "_fields", None) or getattr(kind, "__dataclass_fields__", None):
        yield f"Fields: {', '.join(f'`{name}`' for name in fields if not name.startswith('_'))}."
    elif inspect.isfunction(kind.__init__):
        yield f"```text\n{call_text(kind.__name__, kind.__init__)}\n```"
    yield markdown(kind)
    yield "\n".join(attribute_notes(kind))
    for name, member in inspect.getmembers(kind):
        is_public = name == "__call__" or not name.startswith("_")
        if is_public and isinstance(member, property):
            yield f"`.{name}`: {markdown(member)}"
        elif is_public and inspect.isfunction(member):
            yield f"`{call_text('plan' if name == '__call__' else f'.{name}', member)}`: {markdown(member)}"


def paragraphs() -> Iterator[str]:
    """Give the page."""
    yield "# Python reference"
    yield "Made from the docstrings by `scripts/reference.py`. [Python and C++](api.md) has the basics."
    for module in MODULES:
        yield from (f"## {module.__name__}", markdown(module))
        for name in module.__all__:
            item = getattr(module, name)
            if inspect.isclass(item):
                yield from (f"### {name}", *class_entries(item))
            elif inspect.isfunction(item):
                yield from (f"### {name}", f"```text\n{call_text(name, item)}\n```", markdown(item))


if __name__ == "__main__":
    print("\n\n".join(filter(None, paragraphs())))
