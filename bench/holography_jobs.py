"""Focusing on the GPU, and what the jobs on holograms share."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from hardware import TORCH_PEERS, gpu_bandwidth, gpu_flops, gpu_torch
from measure import Note, Timing, median_seconds, peer_module, relative_difference, shape_text
from numpy.typing import NDArray

from wavefold import holography as holo

PITCH, WAVELENGTH, THRESHOLD = 3.45, 0.532, 0.05
OPTICS: dict[str, Any] = {"pitch": PITCH, "wavelength": WAVELENGTH}


def squared_frequencies(torch: Any, shape: tuple[int, ...], pitch: float) -> Any:
    """Give f² on the GPU."""
    rows, columns = (torch.fft.fftfreq(side, pitch, device="cuda") for side in shape)
    return rows[:, None] ** 2 + columns**2


def edge_padding(torch: Any, side: int) -> Any:
    """Give the indices that double an axis by repeating its ends, with the axis itself first."""
    return (torch.arange(2 * side, device="cuda") - side // 2).clamp(0, side - 1).roll(-(side // 2))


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


def _torch_autofocus(
    field: Any, depths: NDArray[Any], fuse: Callable[[Any], Any]
) -> Callable[[], tuple[float, NDArray[np.float32]]]:
    """Scan four depths at a time and refine with SciPy. Each frequency's phase rate and reach are ready."""
    torch, side, optimize = gpu_torch(), len(field), peer_module("scipy.optimize")
    squared = squared_frequencies(torch, (2 * side,) * 2, PITCH).double()
    cosine, along = (
        (1 - WAVELENGTH**2 * squared).sqrt(),
        torch.fft.fftfreq(2 * side, PITCH, device="cuda").abs(),
    )
    rate = (2 * np.pi * WAVELENGTH * squared / (1 + cosine)).float()
    reach = (side * PITCH * cosine / (WAVELENGTH * torch.maximum(along[:, None], along))).float()
    edges, tog = edge_padding(torch, side), fuse(_tog)

    @fuse
    def refocused(spectrum: Any, some: Any) -> Any:
        (re, im), z = spectrum.unbind(-1), some[:, None, None]
        passes = z.abs() <= reach
        c, s = torch.cos(z * rate) * passes, torch.sin(z * rate) * passes
        return torch.stack((re * c - im * s, re * s + im * c), -1)

    def job() -> tuple[float, NDArray[np.float32]]:
        spectrum = torch.view_as_real(torch.fft.fft2(field[edges[:, None], edges], norm="forward"))

        def scores(some: Any) -> Any:
            spectra = torch.view_as_complex(refocused(spectrum, some).contiguous())
            return tog(torch.view_as_real(torch.fft.ifft2(spectra, norm="forward"))[:, :side, :side])

        batches = torch.from_numpy(depths).float().cuda().split(4)
        curve = torch.cat([scores(some) for some in batches]).cpu().numpy()
        best = int(curve.argmax())
        found = optimize.minimize_scalar(
            lambda depth: -float(scores(torch.tensor([float(depth)], device="cuda"))),
            bounds=(depths[max(best - 1, 0)], depths[min(best + 1, len(depths) - 1)]),
            method="bounded",
            options={"xatol": 1e-3 * (depths[1] - depths[0])},
        )
        return float(found.x), curve

    return job


def focus_default(side: int = 2048) -> Iterator[Timing]:
    """`autofocus` with no option. The peers scan 41 depths of a given interval, and refine the best."""
    torch, depths = gpu_torch(), np.linspace(5000, 15000, 41)
    points = (np.random.default_rng(0).random((side, side)) > 0.99).astype(np.complex64)
    field = torch.from_numpy(holo.propagate(points, 9030, **OPTICS)).cuda()

    def ours() -> holo.Focus:
        return holo.autofocus(field, **OPTICS)

    found, seconds = ours(), median_seconds(ours, 15)
    for name, fuse in TORCH_PEERS.items():
        peer = _torch_autofocus(field, depths, fuse)
        difference = abs(found.depth / peer()[0] - 1)
        yield Timing(shape_text((side, side)), seconds, name, median_seconds(peer, 5), difference)


def off_axis_frames(count: int, side: int) -> NDArray[np.uint8]:
    """Record a phase bump. The carrier is a whole number of bins."""
    y, x = np.ogrid[:side, :side]
    phase = 12 * np.exp(-((y - side / 2) ** 2 + (x - side / 2) ** 2) / (side / 5) ** 2)
    noise = np.random.default_rng(0).standard_normal((8, side, side))
    return np.tile(
        np.uint8(120 + 90 * np.cos(phase - 2 * np.pi * (y + x) / 4) + 2 * noise), (count // 8, 1, 1)
    )
