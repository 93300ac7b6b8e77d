"""Post-processing of two half maps, against the same steps in PyTorch."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from compare_jobs import blob, compiled_fsc, half_maps, shells_of
from hardware import compiled, finished, gpu_bandwidth, gpu_torch
from measure import Timing, median_seconds, relative_difference, shape_text

import wavefold as wf
from wavefold import compare

SIDE, PIXEL_SIZE = 256, 1.5
SWEEPS = 12 * 6 + 6 * 2  # twelve transforms, and the six passes of two distance transforms


def _cosine_edge(distance: Any, width: float) -> Any:
    return (1 + (np.pi * (distance / width).clamp(0, 1)).cos()) / 2


def _nearest_along(squares: Any, axis: int, reach: int) -> Any:
    torch = gpu_torch()
    padded = torch.nn.functional.pad(squares, (0, 0) * (2 - axis) + (reach, reach), value=np.inf)
    moved = [padded.narrow(axis, reach + k, SIDE) + k * k for k in range(-reach, reach + 1)]
    return functools.reduce(torch.minimum, moved)


def _torch_mask(radii: Any) -> Callable[[Any], Any]:
    """Make the default mask: low-passed to 15 Å, cut by Otsu's rule, grown by 3, with an edge of 6."""
    torch, nearest = gpu_torch(), compiled(_nearest_along)
    low_pass = _cosine_edge(radii + 1 - SIDE * PIXEL_SIZE / 15, 2)
    counts = torch.arange(1, 1 << 18, device="cuda")
    drawn = torch.arange(1 << 18, device="cuda") * 2654435761 % SIDE**3

    def distances(seeds: Any, reach: int) -> Any:
        squares = torch.where(seeds, 0, np.inf)
        for axis in range(3):
            squares = nearest(squares, axis, reach)
        return squares

    soften = compiled(lambda squares: _cosine_edge(squares.sqrt(), 6))

    def mask(volume: Any) -> Any:
        smooth = torch.fft.irfftn(torch.fft.rfftn(volume).mul_(low_pass), volume.shape)
        sample = smooth.ravel()[drawn].sort().values.double()
        solvent, excess = sample[len(sample) // 2], (sample - sample.mean()).cumsum(0)[:-1]
        contrast = sample[1:].take((excess**2 / (counts * (len(sample) - counts))).argmax()) - solvent
        noise = 1.4826 * (sample - solvent).abs().sort().values[len(sample) // 2]
        level = solvent + (4 * noise).clamp(contrast / 2, contrast)
        return soften(distances(distances(smooth >= level, 2) < 9, 5))

    return mask


def _torch_postprocess(halves: Any) -> Callable[[], Any]:
    """Give the masked curve, and the sharpened map with and without the mask. Its tables are ready."""
    torch, (radii, _) = gpu_torch(), shells_of(SIDE)
    shells, count, axes = (radii + 0.5).long(), SIDE // 2 + 1, (1, 2, 3)
    curve, make_mask = compiled_fsc(shells.ravel(), torch.ones_like(radii)), _torch_mask(radii)
    inside = torch.where(radii > SIDE / 2, count, shells).ravel()
    members = torch.bincount(inside)[:count]
    numbers = torch.arange(count, device="cuda")
    squares = (numbers / (SIDE * PIXEL_SIZE)) ** 2

    @compiled
    def randomized(spectra: Any, first: Any) -> Any:
        re, im = spectra.unbind(-1)
        angle = torch.where(radii >= first, 2 * np.pi * torch.rand_like(re), 0)
        return torch.stack([re * angle.cos() - im * angle.sin(), re * angle.sin() + im * angle.cos()], -1)

    def job() -> Any:
        mask = make_mask(halves.mean(0))
        spectra = torch.fft.rfftn(halves, dim=axes)
        masked, plain = curve(*torch.fft.rfftn(halves * mask, dim=axes)), curve(*spectra)
        first = (plain[1:] < 0.8).int().argmax() + 1
        noise = torch.view_as_complex(randomized(torch.view_as_real(spectra), first))
        chance = curve(*torch.fft.rfftn(torch.fft.irfftn(noise, mask.shape).mul_(mask), dim=axes))
        corrected = torch.where(numbers >= first + 2, (masked - chance) / (1 - chance), masked).clamp(min=0)
        weights = (2 * corrected / (1 + corrected)).sqrt() * (corrected >= 1e-4).cumprod(0)
        mean = spectra.mean(0)
        amplitudes = weights * torch.bincount(inside, mean.abs().ravel())[:count] / members
        fitted = (squares >= 0.01) & (amplitudes > 0)
        x, y = squares[fitted], amplitudes[fitted].log()
        slope = ((x - x.mean()) * y).sum() / ((x - x.mean()) ** 2).sum()
        gains = torch.nn.functional.pad(weights * (-slope * squares).exp(), (0, 1))
        sharp = torch.fft.irfftn(mean.mul_(gains[inside].view(mean.shape)), mask.shape)
        return masked.cpu().numpy(), sharp, sharp * mask

    return job


def postprocess() -> Iterator[Timing]:
    """Half maps on the default device, with an automatic mask and sharpening."""
    particle, has_gpu = abs(blob(SIDE)), not wf.cuda_unavailable_reason()
    halves = particle + particle.std() * half_maps(SIDE)
    if has_gpu:
        halves = gpu_torch().from_numpy(halves).cuda()
    work = functools.partial(compare.postprocess, *halves, pixel_size=PIXEL_SIZE, mask="auto", sharpen=True)
    timing = Timing(shape_text(particle.shape), median_seconds(work, 25 if has_gpu else 5))
    if has_gpu:
        peer = _torch_postprocess(halves)
        timing.peer, timing.peer_seconds = "torch.compile", median_seconds(finished(peer), 9)
        timing.difference = relative_difference(work().masked.correlation.astype(np.float32), peer()[0])
        timing.floor = SWEEPS * particle.nbytes / gpu_bandwidth()
    yield timing
