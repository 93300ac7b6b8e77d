"""Focusing, and streams of off-axis frames."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from hardware import bus_bandwidth, gpu_bandwidth, gpu_flops, gpu_torch
from measure import Note, Timing, median_seconds, relative_difference, shape_text
from numpy.typing import NDArray

from wavefold import holography as holo

PITCH, WAVELENGTH, THRESHOLD = 3.45, 0.532, 0.05
OPTICS: dict[str, Any] = {"pitch": PITCH, "wavelength": WAVELENGTH}


def squared_frequencies(torch: Any, shape: tuple[int, ...], pitch: float) -> Any:
    """Give f² on the GPU."""
    rows, columns = (torch.fft.fftfreq(side, pitch, device="cuda") for side in shape)
    return rows[:, None] ** 2 + columns**2


def _sharpness(planes: Any) -> Any:
    return (planes[:, 2:, :-2, 0] - planes[:, :-2, :-2, 0]).square().sum((1, 2))


def _thresholded(planes: Any) -> Any:
    inner = planes[:, :-2, :-2, 0]
    down, across = (planes[:, 2:, :-2, 0] - inner).square(), (planes[:, :-2, 2:, 0] - inner).square()
    return down.where(down >= THRESHOLD**2, across * (across >= THRESHOLD**2)).sum((1, 2))


def _tog(planes: Any) -> Any:
    inner = planes[:, :-1, :-1]
    squares = (planes[:, 1:, :-1] - inner).square() + (planes[:, :-1, 1:] - inner).square()
    slope = (squares[..., 0] + squares[..., 1]).sqrt()
    return (slope.std((1, 2)) / slope.mean((1, 2))).sqrt()


def _product_of_parts(stack: Any, spectrum: Any, rows: Any, columns: Any) -> Any:
    """Multiply on a last axis of real and imaginary parts, as torch.compile fuses no complex numbers."""
    re, im = spectrum.unbind(-1)
    for c, s in (rows[:, :, None].unbind(-1), columns[:, None].unbind(-1)):
        re, im = re * c - im * s, re * s + im * c
    return stack((re, im), -1)


def focus_timings(shape: tuple[int, ...], compiles: bool = False) -> Iterator[Timing]:
    """Openholo's sharpness without and with a threshold, and our default score, at 100 depths on the GPU."""
    torch, depths = gpu_torch(), np.linspace(5000, 15000, 100)
    points = (np.random.default_rng(0).random(shape) > 0.99).astype(np.complex64)
    field = torch.from_numpy(
        holo.propagate(points, depths[40], **OPTICS, model="fresnel", padding="none")
    ).cuda()
    slopes = [np.pi * WAVELENGTH * torch.fft.fftfreq(side, PITCH, device="cuda") ** 2 for side in shape]
    chirps = [torch.exp(1j * torch.from_numpy(depths).cuda()[:, None] * one).cfloat() for one in slopes]
    fused_product = torch.compile(_product_of_parts) if compiles else None

    def scan(score: Any, product: Any) -> Any:
        """Four depths at a time, with the transfer function as a product of two ready chirps."""
        spectrum, scores = torch.fft.fft2(field, norm="forward"), []
        for rows, columns in zip(*(one.split(4) for one in chirps), strict=True):
            if product:
                some = torch.view_as_complex(
                    product(torch.stack, *map(torch.view_as_real, (spectrum, rows, columns)))
                )
            else:
                some = spectrum * (rows[:, :, None] * columns[:, None])
            scores.append(score(torch.view_as_real(torch.fft.ifft2(some, norm="forward"))))
        return torch.cat(scores).cpu().numpy()

    def sharpness(threshold: float = 0) -> holo.Focus:
        return holo.depth_by_sharpness(
            field, (depths[0], depths[-1]), **OPTICS, steps=99, threshold=threshold
        )

    def autofocus() -> holo.Focus:
        return holo.autofocus(
            field, (depths[0], depths[-1]), **OPTICS, samples=100, model="fresnel", padding="none"
        )

    # Without a threshold, five matrices of half a plane meet each depth's chirp. Else each image is
    # written and read once, and two real ones share a plane.
    sweep = field.nbytes / gpu_bandwidth()
    cases: tuple[tuple[str, Callable[[], holo.Focus], Any, float], ...] = (
        ("sharpness", sharpness, _sharpness, len(depths) * 5 * 8 * points.size / 2 / gpu_flops()),
        ("with a threshold", partial(sharpness, THRESHOLD), _thresholded, len(depths) * sweep),
        ("tog", autofocus, _tog, 2 * len(depths) * sweep),
    )
    for name, ours, score, floor in cases:
        seconds, peers = median_seconds(ours, 15), {"PyTorch": partial(scan, score, None)}
        if compiles:
            peers["torch.compile"] = partial(scan, torch.compile(score), fused_product)
        for label, peer in peers.items():
            difference = relative_difference(ours().scores.astype(np.float32), peer())
            yield Timing(
                f"{shape_text(shape)}, {name}", seconds, label, median_seconds(peer, 5), difference, floor
            )


def focus() -> Iterator[Timing | Note]:
    """A large field, and the memory of a long search."""
    torch = gpu_torch()
    yield from focus_timings((2048, 2048), compiles=True)
    large, used = torch.randn(2048, 2048, dtype=torch.complex64, device="cuda"), []
    free: list[int] = []

    def note_memory(*_: int) -> None:
        free.append(torch.cuda.mem_get_info()[0])

    for steps in (99, 9999):
        free.clear()
        holo.depth_by_sharpness(large, (-1e4, 1.1e4), **OPTICS, steps=steps, progress=note_memory)
        used.append(min(free))
    yield Note(f"10000 depths take {(used[0] - used[1]) / 1e6:.0f} MB more than 100", used[0] - used[1] < 3e8)


def off_axis_frames(count: int, side: int) -> NDArray[np.uint8]:
    """Record a phase bump. The carrier is a whole number of bins."""
    y, x = np.ogrid[:side, :side]
    phase = 12 * np.exp(-((y - side / 2) ** 2 + (x - side / 2) ** 2) / (side / 5) ** 2)
    noise = np.random.default_rng(0).standard_normal((8, side, side))
    return np.tile(
        np.uint8(120 + 90 * np.cos(phase - 2 * np.pi * (y + x) / 4) + 2 * noise), (count // 8, 1, 1)
    )


def frames() -> Iterator[Timing | Note]:
    """From 8-bit frames in a NumPy array to amplitudes and unwrapped phases in new ones."""
    torch, side, depth = gpu_torch(), 1024, 2000
    stack, rates = off_axis_frames(512, side), []
    for crop in (False, True):
        plan = holo.Reconstructor(
            stack, **OPTICS, carrier=(-0.25, -0.25), depth=depth, crop=crop, device="cuda"
        )
        size = plan(stack[0]).phase.shape[0]
        peer = _torch_plan(torch, side, size, depth)
        seconds, theirs = (median_seconds(lambda job=job: job(stack), 3) for job in (plan, peer))  # type: ignore[misc]
        difference = relative_difference(np.array(plan(stack[:16])[:2]), peer(stack[:16]))
        floor = max(stack.nbytes, 8 * len(stack) * size**2) / bus_bandwidth()
        yield Timing(f"{len(stack)} frames to {size}x{size}", seconds, "PyTorch", theirs, difference, floor)
        rates.append(
            f"{len(stack) / seconds:,.0f} frames/s at {size}x{size} (PyTorch {len(stack) / theirs:,.0f})"
        )
    yield Note(", and ".join(rates))


def _torch_plan(torch: Any, side: int, size: int, depth: float) -> Any:
    """The same steps, with all tables made beforehand, pinned staging, and batches on three streams."""
    batch, pitch, fft = 8, PITCH * side / size, torch.fft
    offsets = fft.fftfreq(size, 1 / size, device="cuda")
    bins = (offsets.long() - side // 4) % side
    disc = (offsets[:, None] ** 2 + offsets**2 <= (side / 4) ** 2 * 2 / 9) * (size / side) ** 2
    squared = squared_frequencies(torch, (2 * size,) * 2, pitch).double()
    cosine, along = (1 - WAVELENGTH**2 * squared).sqrt(), fft.fftfreq(2 * size, pitch, device="cuda").abs()
    passes = WAVELENGTH * depth * torch.maximum(along[:, None], along) <= size * pitch * cosine
    transfer = torch.polar(passes.double(), 2 * np.pi * WAVELENGTH * depth * squared / (1 + cosine)).cfloat()
    edges = (torch.arange(2 * size, device="cuda") - size // 2).clamp(0, size - 1).roll(-(size // 2))
    # The DCT as two products with its matrix.
    index = torch.arange(size, device="cuda").double()
    cosines = torch.cos(np.pi * index[:, None] * (index + 0.5) / size)
    cosines = (cosines / cosines.norm(dim=1, keepdim=True)).float()
    curvature = 2 * torch.cos(np.pi * index / size) - 2
    inverse = (1 / (curvature[:, None] + curvature)).nan_to_num(posinf=0, neginf=0).float()

    def wrap(phase: Any) -> Any:
        return phase - 2 * np.pi * torch.round(phase / (2 * np.pi))

    def reconstruct(some: Any) -> Any:
        field = fft.ifft2(fft.fft2(some.float())[:, bins[:, None], bins] * disc)
        field = fft.ifft2(fft.fft2(field[:, edges[:, None], edges]) * transfer)[:, :size, :size]
        phase, pad = field.angle(), torch.nn.functional.pad
        divergence = (
            pad(wrap(phase.diff(dim=1)), (0, 0, 1, 1)).diff(dim=1) + pad(wrap(phase.diff()), (1, 1)).diff()
        )
        smooth = cosines.T @ (cosines @ divergence @ cosines.T * inverse) @ cosines
        smooth += torch.exp(1j * (phase - smooth)).sum((1, 2), keepdim=True).angle()
        return torch.stack([field.abs(), smooth + wrap(phase - smooth)])

    lanes = [
        (
            torch.cuda.Stream(),
            torch.empty(batch, side, side, dtype=torch.uint8).pin_memory(),
            torch.empty(2, batch, size, size).pin_memory(),
        )
        for _ in range(3)
    ]

    def run(stack: NDArray[np.uint8]) -> NDArray[np.float32]:
        result, batches = np.empty((2, len(stack), size, size), np.float32), len(stack) // batch
        for turn in range(batches + len(lanes)):
            stream, up, down = lanes[turn % len(lanes)]
            stream.synchronize()
            if (done := turn - len(lanes)) >= 0:
                torch.from_numpy(result)[:, done * batch : (done + 1) * batch].copy_(down)
            if turn < batches:
                up.copy_(torch.from_numpy(stack[turn * batch : (turn + 1) * batch]))
                with torch.cuda.stream(stream):
                    down.copy_(reconstruct(up.cuda(non_blocking=True)), non_blocking=True)
        return result

    return run
