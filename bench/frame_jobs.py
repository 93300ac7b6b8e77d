"""Streams of off-axis frames on the GPU."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from hardware import TORCH_PEERS, bus_bandwidth, gpu_torch
from holography_jobs import OPTICS, PITCH, WAVELENGTH, edge_padding, off_axis_frames, squared_frequencies
from measure import Note, Timing, median_seconds, relative_difference
from numpy.typing import NDArray

from wavefold import holography as holo

COUNT, SIDE, PADDED = 512, 1024, 1080


def defocused_frames(count: int, side: int, drift: float = 0, aperture: float = 1) -> NDArray[np.uint8]:
    """Record a phase bump with small cells on it, out of focus. The carrier lies between bins."""
    random, (y, x) = np.random.default_rng(0), np.ogrid[:side, :side]
    phase = 12 * np.exp(-((y - side / 2) ** 2 + (x - side / 2) ** 2) / (side / 5) ** 2)
    for row, column in random.uniform(side / 4, 3 * side / 4, (20, 2)):
        phase += np.exp(-((y - row) ** 2 + (x - column) ** 2) / 4**2)
    lit = np.hypot(y - side / 2, x - side / 2) < aperture * side
    field = lit * holo.propagate(np.exp(1j * phase), 2000 + drift * np.arange(8), **OPTICS)
    fringes = (field * np.exp(-2j * np.pi * (0.2437 * y + 0.2561 * x))).real
    noise = random.standard_normal((8, side, side))
    return np.tile((120 + 60 * fringes + noise).astype(np.uint8), (count // 8, 1, 1))


def frames() -> Iterator[Timing | Note]:
    """From 8-bit frames in a NumPy array to amplitudes and unwrapped phases. A plan reuses their memory."""
    torch, side, depth = gpu_torch(), SIDE, 2000
    stack, rates = off_axis_frames(COUNT, side), []
    for crop in (False, True):
        options: dict[str, Any] = {**OPTICS, "carrier": (-0.25, -0.25), "depth": depth, "crop": crop}
        plan = holo.Reconstructor(stack, **options, device="cuda")
        size = plan(stack[0]).phase.shape[0]
        peer, room = _torch_plan(torch, side, size, plan), np.empty((2, COUNT, size, size), np.float32)
        seconds, theirs = (
            median_seconds(partial(plan, stack), 5),
            median_seconds(partial(peer, stack, room), 3),
        )
        difference = _difference(plan(stack[:16]), peer(stack[:16]))
        floor = max(stack.nbytes, 8 * len(stack) * size**2) / bus_bandwidth()
        yield Timing(f"{len(stack)} frames to {size}x{size}", seconds, "PyTorch", theirs, difference, floor)
        if not crop:
            once = median_seconds(partial(holo.reconstruct, stack, **options, device="cuda"), 3)
            case = f"{len(stack)} frames to {size}x{size}, one call"
            yield Timing(case, once, "PyTorch", median_seconds(partial(peer, stack), 3), difference, floor)
        rates.append(
            f"{len(stack) / seconds:,.0f} frames/s at {size}x{size} (PyTorch {len(stack) / theirs:,.0f})"
        )
    yield Note(", and ".join(rates))


def frames_default() -> Iterator[Timing]:
    """`reconstruct` with no option, which finds the carrier and the depth. The peers are told both."""
    torch, stack = gpu_torch(), defocused_frames(COUNT, SIDE)
    seconds, found = (
        median_seconds(lambda: holo.reconstruct(stack, **OPTICS), 3),
        holo.reconstruct(stack[:16], **OPTICS),
    )
    floor = 8 * stack.size / bus_bandwidth()
    for name, fuse in TORCH_PEERS.items():
        peer = _torch_plan(torch, SIDE, SIDE, found, fuse)
        difference = _difference(found, peer(stack[:16]))
        theirs = median_seconds(partial(peer, stack), 3)
        yield Timing(f"{COUNT} frames of {SIDE}x{SIDE}", seconds, name, theirs, difference, floor)


def frames_hard() -> Iterator[Timing | Note]:
    """Streams whose focus moves with every frame, or whose dark surround needs robust unwrapping."""
    gpu_torch()
    drifting, framed = defocused_frames(COUNT, SIDE, drift=400), defocused_frames(COUNT, SIDE, aperture=0.45)
    jobs = {
        "refocused": partial(holo.reconstruct, drifting, **OPTICS),
        "in an aperture": partial(holo.reconstruct, framed, depth=2000, **OPTICS),
    }
    for name, job in jobs.items():
        yield Timing(f"{COUNT} frames of {SIDE}x{SIDE}, {name}", median_seconds(job, 1))
    error = abs(holo.reconstruct(drifting[:8], **OPTICS).frame_depths - 2000 - 400 * np.arange(8)).max()
    yield Note(f"the depths follow steps of 400 within {error:.0f}", bool(error < 200))


def _demodulator(torch: Any, side: int, size: int, setting: Any) -> Callable[[Any], Any]:
    """With the reference wave that wavefold found, and the same padding."""
    fft, carrier, (_, _, yy, xy, xx) = torch.fft, setting.carrier, setting.aberration
    block, pixels = PADDED * size // side, torch.arange(side, device="cuda").double()
    y, x = pixels[:, None] - (side - 1) / 2, pixels - (side - 1) / 2
    phase = (
        2 * np.pi * (carrier[0] * pixels[:, None] + carrier[1] * pixels)
        + yy * y * y
        + xy * y * x
        + xx * x * x
    )
    wave, offsets = torch.exp(-1j * phase).cfloat(), fft.fftfreq(block, 1 / block, device="cuda").round()
    disc = (offsets[:, None] ** 2 + offsets**2 <= PADDED**2 * (carrier[0] ** 2 + carrier[1] ** 2) / 9).float()
    bins = offsets.long() % PADDED

    def low_pass(planes: Any) -> Any:
        spectra = fft.fft2(planes, (PADDED, PADDED))
        return fft.ifft2((spectra if size == side else spectra[:, bins[:, None], bins]) * disc)[
            :, :size, :size
        ]

    support = low_pass(torch.ones(1, side, side, device="cuda").cfloat()).real
    gain = 1 / support.clamp(min=0.2 * (side / size) ** 2)

    def demodulate(some: Any) -> Any:
        frames = some.float()
        return low_pass((frames - frames.mean((1, 2), keepdim=True)) * wave) * gain

    return demodulate


def _difference(ours: Any, theirs: NDArray[np.float32]) -> float:
    """The peer leaves the phase's level as it comes."""
    both = [
        np.array([amplitude, phase - phase.mean((1, 2), keepdims=True)])
        for amplitude, phase in (ours[:2], theirs)
    ]
    return relative_difference(*both)


def _torch_plan(
    torch: Any,
    side: int,
    size: int,
    setting: Any,
    fuse: Callable[[Any], Any] = TORCH_PEERS["PyTorch"],
) -> Any:
    """The same steps, with all tables made beforehand, pinned staging, and batches on three streams."""
    batch, pitch, fft = 8, PITCH * side / size, torch.fft
    demodulate, depth = _demodulator(torch, side, size, setting), setting.depth
    squared = squared_frequencies(torch, (2 * size,) * 2, pitch).double()
    cosine, along = (1 - WAVELENGTH**2 * squared).sqrt(), fft.fftfreq(2 * size, pitch, device="cuda").abs()
    passes = WAVELENGTH * abs(depth) * torch.maximum(along[:, None], along) <= size * pitch * cosine
    transfer = torch.polar(passes.double(), 2 * np.pi * WAVELENGTH * depth * squared / (1 + cosine)).cfloat()
    edges = edge_padding(torch, size)
    # The DCT as two products with its matrix.
    index = torch.arange(size, device="cuda").double()
    cosines = torch.cos(np.pi * index[:, None] * (index + 0.5) / size)
    cosines = (cosines / cosines.norm(dim=1, keepdim=True)).float()
    curvature = 2 * torch.cos(np.pi * index / size) - 2
    inverse = (1 / (curvature[:, None] + curvature)).nan_to_num(posinf=0, neginf=0).float()

    def wrap(phase: Any) -> Any:
        return phase - 2 * np.pi * torch.round(phase / (2 * np.pi))

    @fuse
    def phase_and_divergence(parts: Any) -> Any:
        phase, pad = torch.atan2(parts[..., 1], parts[..., 0]), torch.nn.functional.pad
        down, across = pad(wrap(phase.diff(dim=1)), (0, 0, 1, 1)), pad(wrap(phase.diff()), (1, 1))
        return phase, down.diff(dim=1) + across.diff()

    @fuse
    def amplitude_and_unwrapped(parts: Any, phase: Any, smooth: Any) -> Any:
        rest = phase - smooth
        level = torch.atan2(rest.sin().sum((1, 2), keepdim=True), rest.cos().sum((1, 2), keepdim=True))
        return torch.stack([torch.hypot(parts[..., 0], parts[..., 1]), smooth + level + wrap(rest - level)])

    def reconstruct(some: Any) -> Any:
        field = fft.ifft2(fft.fft2(demodulate(some)[:, edges[:, None], edges]) * transfer)
        parts = torch.view_as_real(field)[:, :size, :size]
        phase, divergence = phase_and_divergence(parts)
        smooth = cosines.T @ (cosines @ divergence @ cosines.T * inverse) @ cosines
        return amplitude_and_unwrapped(parts, phase, smooth)

    lanes = [
        (
            torch.cuda.Stream(),
            torch.empty(batch, side, side, dtype=torch.uint8).pin_memory(),
            torch.empty(2, batch, size, size).pin_memory(),
        )
        for _ in range(3)
    ]

    torch.cuda.synchronize()  # the lanes' streams do not wait for the tables

    def run(stack: NDArray[np.uint8], room: NDArray[np.float32] | None = None) -> NDArray[np.float32]:
        result = np.empty((2, len(stack), size, size), np.float32) if room is None else room
        batches = len(stack) // batch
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
