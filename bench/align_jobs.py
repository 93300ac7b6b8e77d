"""Subtomogram alignment on the GPU."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from compare_jobs import blob, default_mask, half_maps
from hardware import TORCH_PEERS, compiled, gpu_flops, gpu_torch
from measure import Note, Timing, median_seconds, relative_difference
from numpy.typing import NDArray

from wavefold import compare

SIDE, BATCH = 64, 256
STEP, SEARCH = 10, 3  # the defaults of `align`
PEAKS, FINEST_STEP, MOST_ROUNDS = 5, 0.15, 40  # of its refinement


def _floor(rotations: int) -> float:
    """Give the time for the operations of two real transforms a rotation."""
    return float(rotations * 2 * 2.5 * SIDE**3 * np.log2(SIDE**3) / gpu_flops())


def align() -> Iterator[Timing]:
    """The constrained score of one particle on the GPU, in batches of 256 rotations for the peer."""
    torch, side = gpu_torch(), SIDE
    model, rotations = blob(side), compare.sphere_rotations(15)
    noisy = compare.transform(model, compare.Pose(rotations[1000], np.array([1, -2, 0]))) + half_maps(side)[1]
    reference, particle = torch.from_numpy(model).cuda(), torch.from_numpy(noisy).cuda()
    wedge = torch.from_numpy(compare.fourier_weights(model.shape, tilt_range=(-60, 60))).cuda()
    wedge[0, 0, 0] = 0
    counts = torch.tensor([1] + [2] * (side // 2 - 1) + [1], device="cuda")
    along = torch.arange(side, device="cuda") - side // 2
    points = (
        torch.stack(torch.meshgrid(along, along, along, indexing="ij")[::-1], -1).reshape(-1, 3) * 2 / side
    )
    matrices, lags = torch.from_numpy(rotations).float().cuda(), torch.arange(-3, 4, device="cuda")

    def normalized(volumes: Any) -> Any:
        spectra = torch.fft.rfftn(volumes, dim=(-3, -2, -1)) * wedge
        return (
            spectra * (counts * (spectra.real**2 + spectra.imag**2)).sum((-3, -2, -1), keepdim=True).rsqrt()
        )

    def peer() -> Any:
        scores, target = [], normalized(particle)
        for batch in matrices.split(BATCH):
            grid = (points @ batch + 1 / side).reshape(1, -1, side, side, 3)
            turned = torch.nn.functional.grid_sample(reference[None, None], grid, align_corners=False)
            product = target * normalized(turned.reshape(-1, side, side, side)).conj()
            correlation = torch.fft.irfftn(product, dim=(1, 2, 3), norm="forward")
            scores.append(correlation[:, lags[:, None, None], lags[:, None], lags].amax((1, 2, 3)))
        return torch.cat(scores).topk(5).values.cpu().numpy()

    def ours(particles: Any) -> Any:
        options: dict[str, Any] = {
            "rotations": rotations,
            "tilt_range": (-60, 60),
            "refine": False,
            "best": 5,
        }
        return compare.align(particles, reference, mask=torch.ones_like(reference), **options)

    seconds, theirs = median_seconds(lambda: ours(particle), 5), median_seconds(peer, 3)
    difference = relative_difference(np.array([pose.score for pose in ours(particle)], np.float32), peer())
    floor = _floor(len(rotations))
    yield Timing(f"{len(rotations)} rotations of 64x64x64", seconds, "PyTorch", theirs, difference, floor)


def _torch_rotator(reference: Any, compiles: bool) -> Callable[[Any], Any]:
    """Give trilinear rotations. torch.compile does not fuse grid_sample in 3D, so it gets the formula."""
    torch = gpu_torch()
    along = torch.arange(SIDE, device="cuda").float() - SIDE // 2
    points = (
        torch.stack(torch.meshgrid(along, along, along, indexing="ij")[::-1], -1).reshape(-1, 3) * 2 / SIDE
    )
    bordered, pitch = torch.nn.functional.pad(reference, (1, 2) * 3).ravel(), SIDE + 3

    def by_grid_sample(matrices: Any) -> Any:
        grid = (points @ matrices + 1 / SIDE).reshape(1, -1, SIDE, SIDE, 3)
        turned = torch.nn.functional.grid_sample(reference[None, None], grid, align_corners=False)
        return turned.reshape(-1, SIDE, SIDE, SIDE)

    def by_formula(matrices: Any) -> Any:
        m, corner, shares = matrices[..., None, None, None], 0, []
        for axis in (2, 1, 0):
            at = m[:, 0, axis] * along + m[:, 1, axis] * along[:, None] + m[:, 2, axis] * along[:, None, None]
            at = (at + (SIDE // 2 + 1)).clamp(0, SIDE + 1)
            corner = corner * pitch + at.floor().int()
            shares.append((1 - (at - at.floor()), at - at.floor()))
        total = 0
        for z, y, x in itertools.product((0, 1), repeat=3):
            share = shares[0][z] * shares[1][y] * shares[2][x]
            total = total + share * bordered[corner + ((z * pitch + y) * pitch + x)]
        return total

    return compiled(by_formula) if compiles else by_grid_sample


def _torch_scorer(particle: Any, reference: Any, peer: str) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """Score rotations at their best shift, between voxels. Both volumes are prepared beforehand."""
    torch, fuse = gpu_torch(), TORCH_PEERS[peer]
    mask = torch.from_numpy(default_mask(SIDE)).cuda()
    level = ((1 - mask) * reference).sum() / (1 - mask).sum()
    rotated = _torch_rotator((reference - level) * mask, compiles=peer == "torch.compile")
    counts = torch.tensor([1.0] + [2.0] * (SIDE // 2 - 1) + [1.0], device="cuda").repeat(SIDE, SIDE, 1)
    counts[0, 0, 0] = 0
    target = torch.fft.rfftn(particle - particle.mean())
    target = target * (counts * target.abs() ** 2).sum().rsqrt()
    target_re, target_im = target.real.contiguous(), target.imag.contiguous()
    lags = torch.arange(-SEARCH, SEARCH + 1, device="cuda")
    lags = torch.cartesian_prod(lags, lags, lags)
    unit, strides = torch.eye(3, device="cuda").long(), torch.tensor([SIDE**2, SIDE, 1], device="cuda")
    # For each lag: its own voxel, the three before it, and the three after it.
    voxels = (torch.cat([lags[:, None], lags[:, None] - unit, lags[:, None] + unit], 1) % SIDE * strides).sum(
        2
    )

    @fuse
    def product_and_power(spectra: Any) -> Any:
        re, im = spectra.unbind(-1)
        product = torch.stack((target_re * re + target_im * im, target_im * re - target_re * im), -1)
        return product, (counts * (re * re + im * im)).sum((1, 2, 3))

    @fuse
    def peak(correlations: Any, power: Any) -> Any:
        values = correlations.gather(1, voxels[correlations[:, voxels[:, 0]].argmax(1)])
        top, before, after = values[:, :1], values[:, 1:4], values[:, 4:]
        slope, bend = (after - before) / 2, 2 * top - before - after
        offset = torch.where(bend > 0, (slope / bend).clamp(-0.5, 0.5), 0)
        return (top[:, 0] + (offset * (slope - bend * offset / 2)).sum(1)) * power.rsqrt()

    def scores(rotations: NDArray[Any]) -> NDArray[Any]:
        count, found = len(rotations), []
        if count > BATCH:  # whole batches spare the compiler a shape
            rotations = np.resize(rotations, (count + -count % BATCH, 3, 3))
        for batch in torch.from_numpy(rotations.astype(np.float32)).cuda().split(BATCH):
            spectra = torch.fft.rfftn(rotated(batch), dim=(1, 2, 3))
            product, power = product_and_power(torch.view_as_real(spectra))
            product = torch.view_as_complex(product.contiguous())
            found.append(peak(torch.fft.irfftn(product, dim=(1, 2, 3), norm="forward").flatten(1), power))
        return np.asarray(torch.cat(found)[:count].cpu())

    return scores


def _best_score(scores: Callable[[NDArray[Any]], NDArray[Any]], rotations: NDArray[Any]) -> float:
    """Search as `align` does: follow the best distinct rotations with ever smaller turns about the axes."""
    left, places, best = scores(rotations), [], np.empty(PEAKS)
    for peak in range(PEAKS):
        places.append(left.argmax())
        best[peak] = left.max()
        cosines = (rotations.reshape(-1, 9) @ rotations[places[-1]].ravel() - 1) / 2
        left[cosines > np.cos(np.radians(1.5 * STEP))] = -np.inf
    peaks, steps = rotations[places], np.full(PEAKS, STEP / 2)
    generators = np.cross(np.concatenate([np.eye(3), -np.eye(3)])[:, None], np.eye(3))
    for _ in range(MOST_ROUNDS):
        if steps.max() < FINEST_STEP:
            break
        angles = np.radians(steps)[:, None, None, None]
        turns = np.eye(3) + np.sin(angles) * generators + (1 - np.cos(angles)) * (generators @ generators)
        tried = turns @ peaks[:, None]
        found = scores(tried.reshape(-1, 3, 3)).reshape(PEAKS, -1)
        is_better = found.max(1) > best
        peaks[is_better] = tried[range(PEAKS), found.argmax(1)][is_better]
        best, steps = np.maximum(best, found.max(1)), np.where(is_better, steps, steps / 2)
    return float(best.max())


def align_default() -> Iterator[Timing]:
    """One particle on the GPU with no option: the whole sphere, a soft mask, and the refinement."""
    torch, model, rotations = gpu_torch(), blob(SIDE), compare.sphere_rotations(STEP)
    pose = compare.Pose.from_angles((33, 71, 124), (1.3, -1.8, 0.4))
    noisy = compare.transform(model, pose) + model.std() * half_maps(SIDE)[1]
    reference, particle = torch.from_numpy(model).cuda(), torch.from_numpy(noisy).cuda()

    def ours() -> Any:
        return compare.align(particle, reference)

    case, seconds = f"{len(rotations)} rotations of {SIDE}x{SIDE}x{SIDE}", median_seconds(ours, 5)
    for name in TORCH_PEERS:
        peer = functools.partial(_best_score, _torch_scorer(particle, reference, name), rotations)
        difference = abs(ours()[0].score / peer() - 1)
        yield Timing(case, seconds, name, median_seconds(peer, 3), difference, _floor(len(rotations)))


def _pruned_scorer(particles: Any, reference: Any, peer: str) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """Give each particle's best score, by three matrix products that yield only the searched shifts."""
    torch, half = gpu_torch(), SIDE // 2 + 1
    mask = torch.from_numpy(default_mask(SIDE)).cuda()
    level = ((1 - mask) * reference).sum() / (1 - mask).sum()
    rotated = _torch_rotator((reference - level) * mask, compiles=peer == "torch.compile")
    wedge = torch.from_numpy(compare.fourier_weights(mask.shape, tilt_range=(-60, 60))).cuda()
    wedge[0, 0, 0] = 0
    counts = torch.tensor([1.0] + [2.0] * (half - 2) + [1.0], device="cuda")
    lags, along = torch.arange(-SEARCH, SEARCH + 1, device="cuda"), torch.arange(SIDE, device="cuda")
    phases = torch.exp(2j * np.pi / SIDE * lags[:, None] * along)

    @TORCH_PEERS[peer]
    def norms(parts: Any) -> Any:
        return (counts * wedge**2 * parts.square().sum(-1)).sum((1, 2, 3)).sqrt()

    targets = torch.fft.rfftn(particles, dim=(1, 2, 3))
    targets = targets * wedge**2 / norms(torch.view_as_real(targets))[:, None, None, None]
    along_z = (
        torch.einsum("pzyx,sz->yxzps", targets, phases).reshape(SIDE * half, SIDE, -1).conj().resolve_conj()
    )

    def scores(rotations: NDArray[Any]) -> NDArray[Any]:
        found, whole = [], np.resize(rotations, (len(rotations) + -len(rotations) % BATCH, 3, 3))
        for batch in torch.from_numpy(whole.astype(np.float32)).cuda().split(BATCH):
            spectra = torch.fft.rfftn(rotated(batch), dim=(1, 2, 3))
            sums = torch.bmm(spectra.reshape(BATCH, SIDE, -1).permute(2, 0, 1).contiguous(), along_z)
            sums = (phases.conj() @ sums.reshape(SIDE, -1)).reshape(len(lags), half, -1)
            sums = ((counts * phases[:, :half].conj()) @ sums).real.reshape(
                len(lags) ** 2, BATCH, len(particles), -1
            )
            found.append(sums.amax((0, 3)) / norms(torch.view_as_real(spectra))[:, None])
        return np.asarray(torch.cat(found).amax(0).cpu())

    return scores


def align_many() -> Iterator[Timing | Note]:
    """32 particles in a call, with a wedge and the default mask, against the pruned inverse in PyTorch."""
    torch, model, rotations = gpu_torch(), blob(SIDE), compare.sphere_rotations(15)
    noise = np.random.default_rng(0).standard_normal((32, *model.shape), np.float32)
    reference, particles = torch.from_numpy(model).cuda(), torch.from_numpy(model + noise).cuda()

    def ours() -> Any:
        return compare.align(particles, reference, rotations=rotations, tilt_range=(-60, 60), refine=False)

    seconds, found = median_seconds(ours, 5), np.array([poses[0].score for poses in ours()], np.float32)
    case = f"{len(particles)} particles, {len(rotations)} rotations"
    # One transform for each rotation, and 22 operations for each pair and coefficient in the sums along z.
    sums = len(particles) * len(rotations) * 22 * SIDE**2 * (SIDE // 2 + 1)
    floor = _floor(len(rotations)) / 2 + sums / gpu_flops()
    for name in TORCH_PEERS:
        peer = functools.partial(_pruned_scorer(particles, reference, name), rotations)
        yield Timing(
            case,
            seconds,
            f"{name}, pruned",
            median_seconds(peer, 3),
            relative_difference(found, peer()),
            floor,
        )
    yield Note(f"{len(particles) * len(rotations) / seconds:,.0f} pairs/s")
