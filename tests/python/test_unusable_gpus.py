"""GPUs that the toolkit or the build cannot use, as mocks."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import wavefold as wf

ROOT = Path(__file__).parents[2]
OLD_DRIVER = """
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int* version) { *version = 11040; return 0; }
"""


def script(path, output):
    path.write_text(f"#!/bin/sh\nprintf '{output}'\n")
    path.chmod(0o755)


@pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not on the PATH")
@pytest.mark.parametrize(
    ("present", "chosen"),
    [
        ("8.6\\n8.6\\n", "86"),
        ("6.1\\n9.0\\n", "90"),
        ("12.0\\n7.5\\n", "100;75"),
        ("5.2\\n", "80"),
        ("", "80"),
    ],
)
def test_a_build_passes_over_gpus_that_nvcc_does_not_know(tmp_path, present, chosen):
    script(tmp_path / "nvidia-smi", present)
    script(tmp_path / "nvcc", "sm_100\\nsm_75\\nsm_80\\nsm_86\\nsm_90\\n")
    words = ["cmake", "--log-level=VERBOSE", "-Dnvcc=nvcc", "-P", ROOT / "cmake/LocalGpus.cmake"]
    printed = subprocess.check_output(
        words, env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, text=True
    )
    assert f"the architectures are {chosen}\n" in printed
    assert ("passed over" in printed) == present.startswith(("5", "6"))


def test_auto_says_once_why_it_takes_the_cpu(command):
    if "without CUDA" in (wf.cuda_unavailable_reason() or "") or not shutil.which("cc"):
        pytest.skip("this needs a build with CUDA, and a C compiler")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-olibcuda.so.1"], input=OLD_DRIVER, text=True, check=True
    )
    np.save("movie.npy", np.ones((3, 9, 9)))
    job = ("deconvolve", "movie.npy", "--axes=TYX", "--sigma=1,1", "-oout.npy", "--overwrite")
    old = {"env": os.environ | {"LD_LIBRARY_PATH": f"{Path.cwd()}:{os.environ.get('LD_LIBRARY_PATH', '')}"}}
    message = "the NVIDIA driver is for CUDA 11.4, but this build needs one for CUDA 1"
    assert command.run(*job, **old).stderr.count(f"the CPU is used, because {message}") == 1
    assert "driver" not in command.run(*job, "--device=cpu", **old).stderr
    assert message in command.run(*job, "--device=cuda", status=1, **old).stderr
