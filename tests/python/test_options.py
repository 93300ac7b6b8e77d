"""Each option is declared once, and the fronts stay fronts."""

import ast
import inspect
import math
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import wavefold as wf
from wavefold import _core, _options

ROOT = Path(__file__).parents[2]
MODULES = [wf, wf.psf, wf.offsets, wf.compare, wf.holography, wf.io]
FUNCTIONS = [
    one
    for module in MODULES
    for name in module.__all__
    if callable(one := getattr(module, name)) and one in _options.TABLES_OF
] + [wf.offsets.Field.to_xarray, wf.compare.Matches.peaks]
OWN_DEFAULTS = {
    (wf.deconvolve, "tiles"): "never",  # an array fits in memory, and tiles are approximate
    (wf.compare.postprocess, "mask"): "auto",
    (wf.holography.demodulate, "conjugate"): False,  # only a reconstruction decides
    (wf.holography.focus_metric, "metric"): "tog",  # the default search has no score
}


def rows_of(function):
    return {
        row["name"]: row
        for table in reversed(_options.TABLES_OF[function])
        for row in _core.describe_table(table)
    }


def is_same_default(python, table):
    if python is None or table is None or isinstance(table, str):
        return python is None or python == table or (python, table) == (0, None)
    return bool(np.all(np.asarray(python) == table))


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_signatures_have_the_tables_defaults(function):
    rows = rows_of(function)
    for name, parameter in inspect.signature(function).parameters.items():
        if name in rows and parameter.default is not parameter.empty:
            expected = OWN_DEFAULTS.get((function, name), rows[name]["default"])
            assert is_same_default(parameter.default, expected), name


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_annotations_list_the_tables_choices(function):
    rows = rows_of(function)
    for name, parameter in inspect.signature(function).parameters.items():
        if name in rows and rows[name]["annotation"].startswith("Literal"):
            choices = (
                set(re.findall(r"['\"](\w+)['\"]", str(one)))
                for one in (parameter.annotation, rows[name]["annotation"])
            )
            assert next(choices) == next(choices), name


@pytest.mark.parametrize("table", _core.table_names())
def test_every_option_is_a_keyword_in_python(table):
    users = [function for function in FUNCTIONS if table in _options.TABLES_OF[function]]
    keywords = {name for function in users for name in inspect.signature(function).parameters}
    assert {row["name"] for row in _core.describe_table(table)} <= keywords


def test_a_plan_takes_its_functions_options():
    for plan, function in ((wf.Convolver, wf.convolve), (wf.Deconvolver, wf.deconvolve)):
        own, others = (set(inspect.signature(one).parameters) for one in (plan, function))
        assert own & rows_of(plan).keys() == others & rows_of(plan).keys()


def test_docstrings_come_from_the_tables():
    (row,) = (row for row in _core.describe_table("OffsetOptions") if row["name"] == "snr_box")
    for function in (wf.offsets.dense, wf.workflows.offsets):
        assert f"snr_box: {row['description']}." in " ".join(function.__doc__.split())


def test_help_lines_are_sentences_that_name_real_options():
    for name, summary, rows in _core.describe_workflows():
        names = {row["name"] for row in rows}
        assert summary[0].isupper()
        for row in rows:
            text = row["description"]
            assert text[0].isupper(), (name, text)
            assert len(text.split()) >= 3, (name, text)
            assert set(re.findall(r"`(\w+)[`=]", text)) <= names, (name, text)


def test_keywords_take_numbers_and_sequences_of_any_library():
    image, psf = np.ones((9, 9)), np.ones((3, 3))
    plain = wf.deconvolve(image, psf, iterations=3, background=0.5, device="cpu")
    given = {"iterations": np.int8(3), "background": np.float32(0.5), "block": np.array([64, 64])}
    other = wf.deconvolve(
        image, psf, **given, voxel_size=(x for x in (1, 1)), memory_limit=math.inf, device=["cpu"]
    )
    np.testing.assert_allclose(other, plain, rtol=1e-6)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"iterations": 2.5}, "iterations: a whole number"),
        ({"iterations": 2**40}, "iterations: a whole number below 2\\^31"),
        ({"background": 1j}, "background cannot be a complex"),
        ({"voxel_size": ("1um", "1um")}, "voxel_size must be a number"),
        ({"memory_limit": 0}, "memory_limit: a positive number of bytes"),
    ],
)
def test_a_malformed_keyword_is_named(keywords, message):
    for kind in (TypeError, ValueError):
        with pytest.raises(kind, match=message):
            wf.deconvolve(np.ones((9, 9)), np.ones((3, 3)), **keywords)


def test_stubs_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts/stubs.py"))["stubs"]().items():
        assert ast.dump(ast.parse(path.read_text())) == ast.dump(ast.parse(text)), "run scripts/stubs.py"


@pytest.mark.parametrize("front", ["src/cli", "src/fiji", "python/bindings"])
def test_fronts_include_no_private_header(front):
    sources = list((ROOT / front).rglob("*.?pp"))
    assert sources
    for source in sources:
        for name in re.findall(r'#include "(.*)"', source.read_text()):
            folders = (source.parent, ROOT / front, ROOT / "include", ROOT / "src/cli")
            found = [path.resolve() for folder in folders if (path := folder / name).exists()]
            assert found, (source, name)
            assert any(found[0].is_relative_to(folder) for folder in folders), (source, name)
