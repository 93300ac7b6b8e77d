"""The manual's examples. A `bash` block is not run: it installs, or needs the reader's own files."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


def pages_with(*languages):
    pages = [page for page in PAGES if any(examples(page, language) for language in languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("sh", "python")
def test_examples_run(command, page):
    Path("examples.py").write_text(examples(page, "python"))
    python = shlex.join([sys.executable, str(Path("examples.py").resolve())])
    done = subprocess.run(
        ["bash", "-ec", examples(page, "sh") + python], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    for output in re.findall(r" (?:-o|--plot) (\S+)", examples(page, "sh")):
        assert any(Path().rglob(f"{output}*")), output


@pages_with("cpp")
def test_cpp_examples_are_quoted_from_code_that_runs(page):
    sources = [ROOT / "tests/package/manual.cpp", *ROOT.glob("src/deconvolution/**/*.?pp")]
    sources += [ROOT / "include/wavefold/offsets.hpp", ROOT / "src/offsets/options.cpp"]
    code = re.sub(r"\s", "", "".join(source.read_text() for source in sources))
    for line in examples(page, "cpp").splitlines():
        assert re.sub(r"//.*|\s", "", line) in code, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        content = (page.parent / (file or page.name)).read_bytes()
        headings = re.findall(r"^#+ (.*)", content.decode() if anchor else "", re.MULTILINE)
        assert not anchor or anchor in {
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        }


@pytest.mark.parametrize(
    ("script", "file"),
    [("scripts/reference.py", "docs/reference.md"), ("bench/chart.py", "docs/pictures/speed.svg")],
)
def test_what_scripts_make_is_current(script, file):
    assert (ROOT / file).read_text() == subprocess.check_output([sys.executable, ROOT / script], text=True)


def test_the_readme_states_the_whole_range_of_the_chart():
    summary = subprocess.check_output(
        [sys.executable, ROOT / "bench/chart.py", "--summary"], text=True
    ).strip()
    section = " ".join((ROOT / "README.md").read_text().split("\n## Speed\n")[1].split("\n## ")[0].split())
    alt_text, prose = section.split("](docs/pictures/speed.svg)")
    assert summary in alt_text
    assert summary in prose
