"""The C interface, through ctypes and through a real Java client."""

import ctypes
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import reference
from reference import relative_error

import wavefold as wf

NAMES = ["libFourierConvolutionCUDALib.so", "libConvolution3D_fftCUDAlib.so"]
JNA = Path("/usr/share/java/jna.jar")
unsanitized = pytest.mark.skipif(
    "WAVEFOLD_SANITIZER" in os.environ, reason="the library needs a sanitizer's runtime"
)
SHAPES = [
    ((36, 40, 46), (7, 5, 3)),
    ((16, 32, 64), (4, 6, 2)),
    ((13, 17, 19), (5, 4, 7)),
    ((1, 23, 1), (1, 3, 1)),
    ((3, 4, 5), (9, 8, 11)),
]


@pytest.fixture(scope="module")
def folder():
    return Path(shutil.which("wavefold")).resolve().parents[1] / "lib"


@pytest.fixture(scope="module")
def library(folder):
    library = ctypes.CDLL(str(folder / NAMES[0]))
    library.wavefold_last_error.restype = ctypes.c_char_p
    for name in ("convolution3DfftCUDA", "convolution3DfftCUDA_test"):
        getattr(library, name).restype = ctypes.POINTER(ctypes.c_float)
    for name in ("getMemDeviceCUDA", "getFreeMemDeviceCUDA", "wavefold_cached_bytes"):
        getattr(library, name).restype = ctypes.c_longlong
    return library


@pytest.fixture
def number(device):
    return 0 if device == "cuda" else -1


def noise(shape, seed=0):
    return np.random.default_rng(seed).uniform(0, 1, shape).astype(np.float32)


def sized(array):
    return array.ctypes, (ctypes.c_int * 3)(*array.shape)


def taken(pointer, shape):
    result = np.ctypeslib.as_array(pointer, shape).copy()
    ctypes.CDLL(None).free(pointer)
    return result


def check_in_place(library, shape, kernel, number):
    image = noise(shape)
    expected = reference.convolve(image, kernel, "circular")
    library.convolution3DfftCUDAInPlace(*sized(image), *sized(kernel), number)
    assert library.wavefold_last_error() == b""
    assert relative_error(image, expected) < 1e-5


@pytest.mark.parametrize(("shape", "kernel_shape"), SHAPES)
def test_every_convolution(library, number, shape, kernel_shape, capfd):
    image, kernel, periodic = noise(shape), noise(kernel_shape, 1), noise(shape, 2)
    check_in_place(library, shape, kernel, number)
    result = taken(library.convolution3DfftCUDA(*sized(image), *sized(kernel), number), shape)
    assert relative_error(result, reference.convolve(image, kernel, "circular")) < 1e-5
    result = taken(library.convolution3DfftCUDA_test(*sized(image), periodic.ctypes, number), shape)
    assert relative_error(result, np.fft.ifftn(np.fft.fftn(image) * np.fft.fftn(periodic)).real) < 1e-5
    assert np.array_equal(image, noise(shape))
    assert np.array_equal(kernel, noise(kernel_shape, 1))
    assert capfd.readouterr().err == "", "nothing fell back to another device"


def test_a_kernel_is_known_by_its_content(library, number):
    library.wavefold_clear_cache()
    kernel, cached = noise((3, 4, 5)), []
    for seed in (1, 2, 1, 2):
        kernel[...] = noise(kernel.shape, seed)
        check_in_place(library, (16, 16, 16), kernel, number)
        cached.append(library.wavefold_cached_bytes(number))
    assert 0 < cached[0] < cached[1] == cached[2] == cached[3]
    check_in_place(library, (16, 16, 16), kernel.reshape(5, 4, 3), number)
    library.wavefold_clear_cache()
    assert library.wavefold_cached_bytes(number) == 0


def test_the_cache_is_bounded(folder, number):
    script = f"""
import ctypes, test_fiji
library = ctypes.CDLL({str(folder / NAMES[1])!r})
library.wavefold_last_error.restype = ctypes.c_char_p
for i in range(30):
    test_fiji.check_in_place(library, (32, 32, 32 + 8 * (i // 10)), test_fiji.noise((3, 3, 3), i), {number})
    assert 0 < library.wavefold_cached_bytes({number}) <= 2e6
"""
    environment = {**os.environ, "WAVEFOLD_CACHE_MB": "2"}
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=Path(__file__).parent, check=True)


def test_many_short_lived_threads(library, number):
    for turn in range(5):
        with ThreadPoolExecutor(8) as pool:
            jobs = [(shape, noise(size, turn % 2), on) for shape, size in SHAPES for on in (number, -1)]
            list(pool.map(lambda job: check_in_place(library, *job), jobs))


def test_bad_arguments_leave_the_image_untouched(library, number, capfd):
    image, kernel = noise((4, 5, 6)), noise((3, 3, 3))
    good = [*sized(image), *sized(kernel)]
    cases = [(at, None, b"null pointer") for at in range(4)]
    cases += [(1, (ctypes.c_int * 3)(4, 0, 6), b"4x0x6"), (3, (ctypes.c_int * 3)(-3, 3, 3), b"-3x3x3")]
    cases += [(2, np.full_like(kernel, np.nan).ctypes, b"non-finite")]
    for at, value, cause in cases:
        arguments = [*good[:at], value, *good[at + 1 :], number]
        library.convolution3DfftCUDAInPlace(*arguments)
        assert cause in library.wavefold_last_error()
        assert cause.decode() in capfd.readouterr().err
        assert not library.convolution3DfftCUDA(*arguments)
        assert np.array_equal(image, noise((4, 5, 6)))
    with ThreadPoolExecutor(1) as other:
        assert other.submit(library.wavefold_last_error).result() == b""
    check_in_place(library, (4, 5, 6), kernel, number)


def test_the_cpu_stands_in_for_a_missing_gpu(library, capfd):
    for _ in range(2):
        check_in_place(library, (4, 5, 6), noise((3, 3, 3)), 77)
    assert capfd.readouterr().err.count("the CPU stands in for GPU 77") == 1


def test_device_queries(library, number):
    gpus, described = wf.devices()[1:], wf.devices()[number + 1]
    assert library.getNumDevicesCUDA() == len(gpus)
    assert library.selectDeviceWithHighestComputeCapability() == (0 if gpus else -1)
    name = ctypes.create_string_buffer(b"x" * 257, 257)
    library.getNameDeviceCUDA(number, name)
    assert name.raw == described.model.encode().ljust(256, b"\0") + b"x"
    assert 0 < library.getFreeMemDeviceCUDA(number) <= library.getMemDeviceCUDA(number) == described.memory
    assert 3 * 512 <= library.gpu_mem_needed_mb((ctypes.c_int * 3)(512, 512, 512), 3) < 4 * 512
    assert library.getMemDeviceCUDA(77) == library.getCUDAcomputeCapabilityMajorVersion(77) == -1
    assert library.cuda_version() == 0 or library.cuda_version() >= 12040
    if number == 0:
        major, minor = (
            library.getCUDAcomputeCapabilityMajorVersion(0),
            library.getCUDAcomputeCapabilityMinorVersion(0),
        )
        assert f"sm_{major}{minor}" == described.code


@unsanitized
def test_the_library_stands_alone(folder):
    needed = subprocess.check_output(["readelf", "-d", folder / NAMES[0]], text=True)
    libraries = [line.split("[")[1] for line in needed.splitlines() if "NEEDED" in line]
    assert all(
        name.startswith(("libc.", "libm.", "libdl.", "librt.", "libpthread.", "ld-")) for name in libraries
    )
    assert " _Z" not in subprocess.check_output(["nm", "-D", "--defined-only", folder / NAMES[0]], text=True)


@unsanitized
@pytest.mark.parametrize("name", NAMES)
def test_a_java_client(folder, number, name, tmp_path):
    if not (shutil.which("java") and JNA.exists()):
        pytest.skip("Java or JNA is not installed")
    shutil.copy(folder / name, tmp_path)
    client = Path(__file__).parents[2] / "java" / "FijiClient.java"
    lines = subprocess.check_output(
        ["java", "-cp", JNA, client, tmp_path / name, str(number)], text=True
    ).splitlines()
    assert lines == [
        "the image is a null pointer",
        f"12 of 12 right; {len(wf.devices()) - 1} GPUs; described: true",
    ]
