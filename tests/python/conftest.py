"""Fixtures: every device and instruction set, the real data, and the command."""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wavefold as wf

INSTRUCTION_SETS = ["baseline", "avx2", "avx512"]

# Else JAX takes three quarters of the GPU, and the other test processes run out of memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def require_gpu():
    if reason := wf.cuda_unavailable_reason():
        pytest.skip(f"no GPU: {reason}")


@pytest.fixture(params=[*INSTRUCTION_SETS, "cuda"])
def backend(request, monkeypatch):
    """A device name, once for each of the CPU's instruction sets and once for the GPU."""
    if request.param == "cuda":
        require_gpu()
        return "cuda"
    monkeypatch.setenv("WAVEFOLD_ISA", request.param)
    if wf.devices()[0].code != request.param:
        pytest.skip(f"this CPU has no {request.param}")
    return "cpu"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        require_gpu()
    return request.param


@pytest.fixture
def gpu():
    require_gpu()
    return "cuda"


@pytest.fixture
def may_lack_long_passes():
    """Whether the GPU's shared memory is Turing's or capped, so that lengths over 2304 may go to cuFFT."""
    is_turing = any(device.code == "sm_75" for device in wf.devices())
    return is_turing or bool(os.environ.get("WAVEFOLD_SHARED_KIB"))


def real_data(field):
    folder = Path(os.environ.get("WAVEFOLD_TEST_DATA", os.devnull)) / field
    if not folder.is_dir():
        pytest.skip(f"WAVEFOLD_TEST_DATA does not name a folder with real data under {field}/")
    return folder.resolve()


@pytest.fixture(scope="session")
def data():
    return real_data("deconvolution")


@pytest.fixture(scope="session")
def offsets_data():
    return real_data("offsets")


@pytest.fixture(scope="session")
def compare_data():
    return real_data("compare")


@pytest.fixture(scope="session")
def holography_data():
    return real_data("holography")


@pytest.fixture(scope="session")
def files_data():
    return real_data("files")


@pytest.fixture
def gigabyte():
    """Limits a new process's memory, as `preexec_fn`."""
    if "WAVEFOLD_SANITIZER" in os.environ:
        pytest.skip("a sanitizer needs terabytes of address space")
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))


class Command:
    """Runs `wavefold` in a folder of the test's own."""

    def __init__(self, program, folder):
        self.program, self.launcher, self.folder = program, [program], folder

    def run(self, *arguments, status=0, **options):
        done = subprocess.run(
            [*self.launcher, *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def error(self, *arguments, status=1, **options):
        """The message of a run that must fail and leave the folder as it was."""
        before = {path: path.stat().st_mtime_ns for path in self.folder.iterdir()}
        done = self.run(*arguments, status=status, **options)
        assert {path: path.stat().st_mtime_ns for path in self.folder.iterdir()} == before
        assert done.stdout == ""
        return done.stderr


@pytest.fixture
def command(tmp_path, monkeypatch):
    program = shutil.which("wavefold")
    assert program, "the wavefold command is not on the PATH"
    program = os.path.abspath(program)
    monkeypatch.chdir(tmp_path)
    return Command(program, tmp_path)


@pytest.fixture(params=["plug-in", "rasterio"])
def gdal(request, command, monkeypatch):
    """Each way to GDAL's formats. Only the command that pip installs can use rasterio."""
    if request.param == "rasterio":
        pytest.importorskip("rasterio")
        monkeypatch.setenv("WAVEFOLD_GDAL", "rasterio")
        command.launcher = [sys.executable, "-m", "wavefold"]
    elif not any(Path(command.program).resolve().parents[1].glob("lib*/libwavefold_gdal.so")):
        pytest.skip("the GDAL plug-in is not built")
