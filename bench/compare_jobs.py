"""Scores, shell correlation and template matching."""

import itertools
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from file_jobs import run_command
from hardware import compiled, finished, gpu_bandwidth, gpu_torch, host_bandwidth
from measure import BUILD, Note, Timing, UnavailableError, median_seconds, relative_difference, shape_text
from numpy.typing import NDArray

from wavefold import compare

FSC_SWEEPS = 14  # for each map three passes that read and write it, and one read for the shells
# z reads the tomogram's spectrum and writes, y reads and writes, x reads three volumes, or in float16 two
MATCH_SWEEPS = {"float32": 7, "float16": 3.5}


def half_maps(side: int) -> NDArray[np.float32]:
    """Make two maps that share half of their power."""
    common, *own = np.random.default_rng(0).standard_normal((3, side, side, side), np.float32)
    return np.stack([common + one for one in own])


def blob(side: int) -> NDArray[np.float32]:
    """Make a smooth, lopsided particle."""
    smooth = compare.filtered(half_maps(side)[0], band=(0, 0.15), device="cpu")
    return np.asarray(smooth * compare.sphere(smooth.shape, side / 3, 3))


def default_mask(side: int) -> NDArray[np.float32]:
    """Make the soft sphere that `align` takes if it is given no mask."""
    return np.asarray(compare.sphere((side,) * 3, side // 2 - 3, 3))


def ccc() -> Iterator[Timing]:
    """With the maps on the GPU."""
    torch = gpu_torch()
    a, b = torch.from_numpy(half_maps(256)).cuda()

    def peer() -> float:
        p, q = (a - a.mean()).ravel(), (b - b.mean()).ravel()
        return float(p @ q / torch.sqrt((p @ p) * (q @ q)))

    @compiled
    def in_one_pass(p: Any, q: Any) -> Any:
        mean_p, mean_q = p.mean(), q.mean()
        variances = ((p * p).mean() - mean_p**2) * ((q * q).mean() - mean_q**2)
        return ((p * q).mean() - mean_p * mean_q) * variances.rsqrt()

    seconds = median_seconds(lambda: compare.ccc(a, b), 5000)
    floor = 2 * a.nbytes / gpu_bandwidth()
    for name, work in (("PyTorch", peer), ("torch.compile", lambda: float(in_one_pass(a, b)))):
        difference = abs(compare.ccc(a, b) / work() - 1)
        yield Timing("256x256x256", seconds, name, median_seconds(work, 100), difference, floor)


def shells_of(side: int) -> tuple[Any, Any]:
    """Give each stored coefficient's distance from the origin, and the coefficients that it stands for."""
    torch = gpu_torch()
    along = torch.fft.fftfreq(side, 1 / side, device="cuda")
    z, y, x = torch.meshgrid(along, along, along[: side // 2 + 1].abs(), indexing="ij")
    return torch.sqrt(z * z + y * y + x * x), torch.where((x == 0) | (2 * x == side), 1.0, 2.0)


def compiled_fsc(shells: Any, weights: Any) -> Callable[[Any, Any], Any]:
    """Sum two spectra's shells without atomics: the bins are listed beforehand, in rows within one shell."""
    torch, count, row = gpu_torch(), len(weights) // 2 + 1, 1024
    members = [(shells == shell).nonzero()[:, 0] for shell in range(count)]
    padded = [torch.nn.functional.pad(one, (0, -len(one) % row), value=-1).view(-1, row) for one in members]
    bins = torch.cat(padded)
    shares, bins = weights.ravel()[bins] * (bins >= 0), bins.clamp(min=0).int()
    owners = torch.tensor(
        [shell for shell, rows in enumerate(padded) for _ in range(len(rows))], device="cuda"
    )
    belongs = (torch.arange(count, device="cuda")[:, None] == owners).float()

    @compiled
    def curve(p: Any, q: Any) -> Any:
        p, q = p.reshape(-1, 2), q.reshape(-1, 2)
        p_re, p_im, q_re, q_im = p[:, 0][bins], p[:, 1][bins], q[:, 0][bins], q[:, 1][bins]
        products = (p_re * q_re + p_im * q_im, p_re * p_re + p_im * p_im, q_re * q_re + q_im * q_im)
        ab, aa, bb = [(belongs * (shares * one).sum(1)).sum(1) for one in products]
        return ab * aa.rsqrt() * bb.rsqrt()

    return lambda p, q: curve(torch.view_as_real(p), torch.view_as_real(q))


def fsc_timings(side: int, compiles: bool = False, level: float = 0) -> Iterator[Timing]:
    """With the maps on the GPU. The peer's shell numbers and weights are made beforehand."""
    torch = gpu_torch()
    a, b = torch.randn(2, side, side, side, device="cuda") + torch.randn(side, side, side, device="cuda")
    a, b, (radii, weights) = a + level, b + level, shells_of(side)
    shells, case = (radii + 0.5).long().ravel(), shape_text(a.shape) + ", with a mean level" * (level != 0)

    def peer() -> Any:
        p, q = torch.fft.rfftn(a), torch.fft.rfftn(b)
        products = (p.real * q.real + p.imag * q.imag, p.real**2 + p.imag**2, q.real**2 + q.imag**2)
        ab, aa, bb = (torch.bincount(shells, (weights * one).ravel()) for one in products)
        return (ab / torch.sqrt(aa * bb))[: len(a) // 2 + 1].cpu().numpy()

    seconds, floor = median_seconds(lambda: compare.fsc(a, b), 999), FSC_SWEEPS * a.nbytes / gpu_bandwidth()

    def race(name: str, work: Callable[[], Any]) -> Timing:
        difference = relative_difference(compare.fsc(a, b).correlation.astype(np.float32), work())
        return Timing(case, seconds, name, median_seconds(work, 20), difference, floor)

    yield race("PyTorch", peer)
    if compiles:
        curve = compiled_fsc(shells, weights)
        yield race("torch.compile", lambda: curve(torch.fft.rfftn(a), torch.fft.rfftn(b)).cpu().numpy())


def fsc() -> Iterator[Timing]:
    """Two maps of the usual size, without and with a mean of 100. Ours run before the compiler starts."""
    for both in zip(*(fsc_timings(256, compiles=True, level=level) for level in (0, 100)), strict=True):
        yield from both


def match_timing(
    shape: tuple[int, ...], side: int, count: int, case: str = "", precision: str = "auto"
) -> Timing:
    """One of `count` rotations on the GPU, as the progress tells. The peer neither rotates nor pads.

    The `case` is "", "band" or "defaults".
    """
    gpu_torch()
    import cupy

    tomogram = cupy.random.default_rng(0).standard_normal(shape, "float32")
    template, rotations = blob(side), compare.sphere_rotations(20)
    mask = compare.sphere((side,) * 3, side / 2 - 4, 3)
    options: dict[str, Any] = {"mask": mask, "tilt_range": (-60, 60), "contrast": "same"}
    defaults = case == "defaults"
    if case == "band":
        options["band"] = (0, 0.2)
    if defaults:
        diameter = compare.match_template(template, template, rotations=rotations[:1]).diameter
        mask, options = compare.sphere((side,) * 3, diameter / 2, 2), {}

    def ours(count: int, **more: Any) -> compare.Matches:
        more.setdefault("precision", precision)
        return compare.match_template(tomogram, template, rotations=rotations[:count], **options, **more)

    stamps: list[tuple[int, float]] = []
    ours(count, progress=lambda done, _: stamps.append((done, time.perf_counter())))
    tried, times = np.transpose([stamp for stamp in stamps if 0 < stamp[0] < count])
    seconds = np.polyfit(tried, times, 1)[0]

    def placed(kernel: NDArray[np.float32]) -> Any:
        whole = cupy.zeros(shape, "float32")
        whole[:side, :side, :side] = cupy.asarray(kernel)
        return cupy.roll(whole, -(side // 2), (0, 1, 2))

    product = cupy.ElementwiseKernel("complex64 a, complex64 b", "complex64 c", "c = a * conj(b)")
    keep = cupy.ElementwiseKernel(
        "float32 raw_score, float32 scale",
        "float32 best, int32 index",
        "float score = raw_score * scale; if (score > best) { best = score; index = 1; }",
    )

    def slide(spectrum: Any, kernel: Any) -> Any:
        return cupy.fft.irfftn(product(spectrum, cupy.fft.rfftn(kernel)), shape)

    weights = mask / mask.sum()
    wedged = compare.filtered(
        template, tilt_range=options.get("tilt_range"), band=options.get("band"), device="cpu"
    )
    wedged -= (weights * wedged).sum()
    kernel, window = placed(weights * wedged / np.sqrt((weights * wedged**2).sum())), placed(weights)
    spectrum = cupy.fft.rfftn(tomogram)
    scale = (slide(cupy.fft.rfftn(tomogram**2), window) - slide(spectrum, window) ** 2) ** -0.5
    best, index = cupy.full(shape, -1, "float32"), cupy.zeros(shape, "int32")
    peer = median_seconds(
        finished(lambda: [keep(slide(spectrum, kernel), scale, best, index) for _ in range(10)]), 5
    )
    inner = (slice(side, -side),) * 3
    first = ours(1)
    sign = 1 if first.contrast == "same" else -1
    difference = relative_difference(sign * first.score[inner].get(), best[inner].get())
    used = "float32" if (first.score == ours(1, precision="float32").score).all() else "float16"
    return Timing(
        f"{shape_text(shape)}, a template of {side}, {'a band, ' * (case == 'band')}{used}",
        seconds,
        "CuPy",
        peer / 10,
        difference,
        MATCH_SWEEPS[used] * tomogram.nbytes / gpu_bandwidth(),
    )


def match() -> Iterator[Timing]:
    """A binned tomogram."""
    for case, precision in itertools.product(("", "band"), ("auto", "float32")):
        yield match_timing((256, 512, 512), 48, 1500, case, precision)


def match_default() -> Iterator[Timing]:
    """The same with the default mask, both contrasts and no wedge."""
    for precision in ("auto", "float32"):
        yield match_timing((256, 512, 512), 48, 1500, "defaults", precision)


def cpu_fsc() -> Iterator[Timing]:
    """The whole command on one core, against RELION's."""
    relion = shutil.which("relion_image_handler")
    if relion is None:
        raise UnavailableError("relion_image_handler is not on the PATH")
    import mrcfile

    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        for name, half in zip(("a.mrc", "b.mrc"), half_maps(256), strict=True):
            mrcfile.write(Path(folder, name), half, voxel_size=1)

        def run(*arguments: str) -> bytes:
            return subprocess.run(arguments, cwd=folder, capture_output=True, check=True).stdout

        ours = (
            str(BUILD / "bin" / "wavefold"),
            "fsc",
            "a.mrc",
            "b.mrc",
            "--counting=relion",
            "--device=cpu",
            "--threads=1",
            "--json",
        )
        theirs = (relion, "--i", "a.mrc", "--fsc", "b.mrc", "--angpix", "1")
        rows = (line.split() for line in run(*theirs).splitlines())
        expected = np.array([row[3] for row in rows if row and row[0].isdigit()], np.float32)
        difference = relative_difference(
            np.array(json.loads(run(*ours))["correlation"], np.float32)[1:], expected[1:]
        )
        seconds = median_seconds(lambda: run(*ours), 9)
        yield Timing(
            "256x256x256 files, 1 thread",
            seconds,
            "RELION",
            median_seconds(lambda: run(*theirs), 3),
            difference,
            FSC_SWEEPS * 4 * 256**3 / host_bandwidth(1),
        )


def match_memory() -> Iterator[Note]:
    """The command on the CPU with a memory limit: a tomogram, one ten times as large, and many rotations."""
    limit, period = 60 * 10**6, half_maps(128)[0]
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        np.save(folder / "template.npy", period[52:76, 52:76, 52:76])
        for tiles, step in (((1, 2, 4), 90), ((2, 5, 8), 90), ((1, 1, 1), 15)):
            np.save(folder / "in.npy", np.tile(period, tiles))
            options = (
                f"--step={step}",
                "--cutoff=0.9",
                "--device=cpu",
                f"--memory-limit={limit}B",
                "-oout.star",
            )
            seconds, peak = run_command(folder, "match", "in.npy", "--template=template.npy", *options)
            picks = (folder / "out.star").read_text().count(" in ")
            rotations = len(compare.sphere_rotations(step))
            text = f"{period.nbytes * np.prod(tiles) / 1e6:.0f} MB, {rotations} rotations"
            text += f", a limit of {limit / 1e6:.0f} MB: {seconds:.1f} s, peak {peak / 1e6:.0f} MB"
            yield Note(text, bool(peak < 1.2 * limit + 2e7 and picks == np.prod(tiles)))
