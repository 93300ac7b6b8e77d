"""A float64 reference for the default estimator, with its decisions and its verdict.

Pairs are (row, column). A feature at p in the reference lies at p + offset in the secondary.
NaN means no data.
"""

from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
import offsets_reference as classic
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft, ndimage, signal, special

PAD = 8
TILES = 8
LEAST_OVERLAP = 0.3
LARGEST_FALSE_MATCH = 1e-4
LEAST_LEAD = 2.5
LADDER = ((0, 5), (1, 11), (4, 21))  # (smoothing passes, width) of the automatic prefilter


class Reason(IntEnum):
    VALID = 0
    NO_DATA = 1
    AT_BORDER = 2
    NOT_REFINED = 3
    WEAK = 4
    AMBIGUOUS = 5


@dataclass
class Match:
    """One window, before its neighbors are asked."""

    reason: Reason = Reason.NO_DATA
    offset: NDArray = field(default_factory=lambda: np.full(2, np.nan))
    covariance: NDArray = field(default_factory=lambda: 99 * np.eye(2))
    chance: float = 1.0  # that unrelated images give such a peak
    ambiguous: bool = False


@dataclass
class Field:
    centers: NDArray
    raw_offsets: NDArray
    covariance: NDArray
    false_match: NDArray
    reason: NDArray
    settings: dict
    correction: NDArray | float = 0.0

    @property
    def valid(self) -> NDArray:
        return self.reason == Reason.VALID

    @property
    def offsets(self) -> NDArray:
        return np.where(self.valid[..., None], self.raw_offsets - self.correction, np.nan)


# What is decided once for an image


def fill_values(image: NDArray) -> list[float]:
    """Those of zero, the minimum and the maximum that form patches, and not a ground between particles."""
    values = abs(image) if np.iscomplexobj(image) else image
    finite = np.isfinite(values)
    found = []
    for value in sorted({0.0, float(values[finite].min()), float(values[finite].max())}):
        same = values == value
        has_patch = ndimage.minimum_filter(same, 3, mode="constant").any()
        others_stand_clear = np.sum(~ndimage.maximum_filter(same, 9)) > 0.5 * np.sum(~same)
        if has_patch and others_stand_clear:
            found.append(value)
    return found


def without_fill(image: NDArray) -> NDArray:
    """The image at a typical size of 1, with NaN where it has no data."""
    image = image * np.float64(1)
    values = abs(image) if np.iscomplexobj(image) else image
    image = np.where(np.isin(values, fill_values(image)) | ~np.isfinite(values), np.nan, image)
    return image / np.nanmean(abs(image))


def local_mean(image: NDArray, width: int) -> NDArray:
    """Over the samples of a box that exist."""
    present = np.isfinite(image)
    total = ndimage.uniform_filter(np.where(present, image, 0), width, mode="constant")
    count = ndimage.uniform_filter(present * 1.0, width, mode="constant")
    return np.where(present, total / np.maximum(count, 1e-9), np.nan)


def smoothed(image: NDArray, passes: int) -> NDArray:
    """Each pass is [1 2 1] / 4 on both axes, over the samples that exist."""
    present = np.isfinite(image)
    parts = np.stack([np.where(present, image, 0), present])
    for axis in (1, 2) * passes:
        parts = ndimage.convolve1d(parts, [0.25, 0.5, 0.25], axis, mode="constant")
    return np.where(present, parts[0] / np.maximum(parts[1], 1e-9), np.nan)


def high_pass(image: NDArray, passes: int, width: int) -> NDArray:
    image = smoothed(image, passes)
    return image - local_mean(image, width)


def equalized(detail: NDArray, width: int) -> NDArray:
    """A high-passed image over its local RMS."""
    power = np.maximum(local_mean(detail**2, width), 0)
    return detail / np.sqrt(power + 1e-4 * np.nanmean(power) + 1e-30)


def is_aliased(image: NDArray) -> bool:
    """No negative sample, and nearly as much power at the sampling limit as at low frequencies."""
    ratios = []
    for lines in (image, image.T):
        steps = np.nan_to_num(np.diff(lines))
        frequency = fft.rfftfreq(steps.shape[1])[1:]
        power = np.mean(abs(fft.rfft(steps)[:, 1:]) ** 2, 0) / np.sin(np.pi * frequency) ** 2
        ratios.append(power[frequency > 0.45].mean() / power[abs(frequency - 0.15) < 0.05].mean())
    return bool(np.nanmin(image) >= 0 and max(ratios) > 0.4)


def is_sparse(image: NDArray) -> bool:
    """Bright points on a dark ground, which equalising would drown in noise: the detail is skewed."""
    detail = high_pass(image, 0, 11)
    return bool(np.nanmean(detail**3) > 2 * np.nanmean(detail**2) ** 1.5)


def lag_one(image: NDArray) -> NDArray:
    """The complex correlation of neighboring samples, for each axis. Its phase is the carrier."""
    image = np.nan_to_num(image)
    sums = np.array([np.vdot(image[:-1], image[1:]), np.vdot(image[:, :-1], image[:, 1:])])
    return sums / max(np.vdot(image, image).real, 1e-300)


def scene_carrier(image: NDArray) -> NDArray:
    """In radians per pixel; 0 where the spectrum shows no center."""
    correlation = lag_one(image)
    return np.where(abs(correlation) * np.sqrt(image.size) > 4, np.angle(correlation), 0)


def carrier_drift(image: NDArray) -> float:
    """In radians per row squared; 0 unless the drift is steady, and over 0.001 cycles a pixel per row."""
    image = np.nan_to_num(image)
    rows = np.sum(image[1:] * image[:-1].conj(), 1)
    turns = rows[16:] * rows[:-16].conj()
    drift = np.angle(turns.sum()) / 16
    steady = abs(turns.sum()) > 0.5 * abs(turns).sum()
    return float(drift) if steady and abs(drift) > 2 * np.pi * 0.001 else 0.0


def ramp(shape: tuple[int, ...], carrier: NDArray) -> NDArray:
    return np.exp(1j * np.tensordot(carrier, np.indices(shape), 1))


@dataclass
class Prepared:
    """An image as the whole-pixel search sees it, and as refining does."""

    coarse: NDArray
    fine: NDArray
    carrier: NDArray | None = None


@dataclass(frozen=True)
class Prefilter:
    """For real images."""

    passes: int = 0
    width: int = 5
    aliased: bool = False
    sparse: bool = False


def prepare(image: NDArray, prefilter: Prefilter) -> Prepared:
    if np.iscomplexobj(image):
        rows = np.arange(len(image))[:, None]
        steady = image * np.exp(-0.5j * carrier_drift(image) * rows**2)
        return Prepared(abs(image), steady, scene_carrier(steady))
    coarse = high_pass(image, prefilter.passes, prefilter.width)
    fine = high_pass(image, max(prefilter.passes, 2), 21) if prefilter.aliased else coarse
    if prefilter.sparse:
        return Prepared(coarse, fine)
    fine_width = 21 if prefilter.aliased else prefilter.width
    return Prepared(equalized(coarse, prefilter.width), equalized(fine, 2 * fine_width + 1))


# One window


def cut(image: NDArray, corner: NDArray, size: ArrayLike) -> NDArray:
    """A chip, NaN outside the image."""
    rows, columns = (start + np.arange(n) for start, n in zip(corner, np.broadcast_to(size, 2), strict=True))
    inside = np.outer((rows >= 0) & (rows < image.shape[0]), (columns >= 0) & (columns < image.shape[1]))
    return np.where(inside, image.take(rows, 0, mode="clip").take(columns, 1, mode="clip"), np.nan)


def surface(template: NDArray, area: NDArray) -> tuple[NDArray, NDArray]:
    """The correlation at each lag over the samples that both have, and their number. NaN drops a lag."""
    has_template = np.isfinite(template) * 1.0
    has_area = np.isfinite(area) * 1.0
    if has_template.all() and has_area.all():
        correlation = classic.ncc(template, area)
        return correlation, np.full(correlation.shape, template.size)

    def slide(small: NDArray, large: NDArray) -> NDArray:
        return signal.correlate(np.nan_to_num(large), np.nan_to_num(small), "valid", "fft")

    count = np.maximum(np.rint(slide(has_template, has_area)), 1)
    template_sum = slide(template, has_area)
    area_sum = slide(has_template, area)
    template_energy = slide(template**2, has_area) - template_sum**2 / count
    area_energy = slide(has_template, area**2) - area_sum**2 / count
    product = slide(template, area) - template_sum * area_sum / count
    correlation = product / np.sqrt(np.maximum(template_energy * area_energy, 1e-12))
    return np.where(count >= LEAST_OVERLAP * template.size, correlation, np.nan), count


def independent_share(template: NDArray, chip: NDArray) -> float:
    """Independent samples per sample: fewer for a coarse grain, and where a few points make the match."""
    present = np.isfinite(template + chip)
    pair = [np.where(present, part - part[present].mean(), 0) for part in (template, chip)]
    pair = [part / max(part[present].std(), 1e-30) for part in pair]
    own = [fft.irfft2(abs(fft.rfft2(part)) ** 2, part.shape) / present.sum() for part in pair]
    near = abs(fft.fftfreq(len(template), 1 / len(template))) <= max(len(template) // 4, 8)
    grain = np.sum((own[0] * own[1])[np.ix_(near, near)])
    products = (pair[0] * pair[1])[present]
    spikiness = np.mean(products**2) / (1 + 2 * products.mean() ** 2)
    return 1 / max(grain, 1) / max(spikiness, 1)


def chance_of(score: float, lags: int) -> float:
    """That the best of so many lags reaches this score in unrelated images."""
    return float(-np.expm1(-lags * special.ndtr(-score)))


def search_window(pairs: list[tuple[Prepared, Prepared]], corner: NDArray, window: int, search: int) -> Match:
    """The whole-pixel peak of the pairs' mean surface, and how far it stands out."""
    templates = [cut(first.coarse, corner, window) for first, _ in pairs]
    areas = [cut(second.coarse, corner - search, window + 2 * search) for _, second in pairs]
    correlation, count = np.mean([surface(*chips) for chips in zip(templates, areas, strict=True)], 0)
    if not np.nan_to_num(correlation).any():
        return Match()
    strength = np.nan_to_num(np.arctanh(np.clip(correlation, -0.9999, 0.9999)), nan=-np.inf)
    row, column = classic.argmax(strength * np.sqrt(count))
    offset = np.array([row, column], float) - search
    if not np.isfinite(cut(strength, np.array([row, column]) - 1, 3)).all():
        return Match(Reason.AT_BORDER, offset)
    chips = [area[row : row + window, column : column + window] for area in areas]
    share = sum(independent_share(*both) for both in zip(templates, chips, strict=True))
    score = strength * np.sqrt(np.maximum(share * count - 3 - max(32 - window, 0) / 3, 0.1))
    summits = score == ndimage.maximum_filter(score, 3)
    summits[row - 1 : row + 2, column - 1 : column + 2] = False
    best = score[row, column]
    rival = score[summits].max(initial=-np.inf)
    ambiguous = best - rival < LEAST_LEAD and chance_of(rival, score.size) < 0.01
    return Match(Reason.VALID, offset, chance=chance_of(best, score.size), ambiguous=bool(ambiguous))


def spectrum_of(chip: NDArray, carrier: NDArray | None) -> NDArray:
    """Of a real chip without its plane, or of a complex one without its carrier."""
    if carrier is not None:
        own = lag_one(chip)
        carrier = np.where(abs(own) > 0.1, np.angle(own), carrier)
        return fft.fft2(np.nan_to_num(chip) / ramp(chip.shape, carrier))
    present = np.isfinite(chip)
    basis = np.stack([np.ones(chip.shape), *np.indices(chip.shape)], -1)
    plane = np.linalg.solve(basis[present].T @ basis[present], basis[present].T @ chip[present])
    return fft.fft2(np.nan_to_num(chip - basis @ plane))


def doubled(spectrum: NDArray, shift: ArrayLike, pad: int, detect: bool) -> tuple[NDArray, NDArray]:
    """The chip's interior at half-pixel steps, moved by -shift and standardized, and its gradient."""
    waves = [2j * np.pi * fft.fftfreq(size) for size in spectrum.shape]
    down, across = (
        np.exp(np.outer(np.arange(pad, len(wave) - pad, 0.5) + part, wave)) / len(wave)
        for wave, part in zip(waves, shift, strict=True)
    )
    half = down @ spectrum
    values = half @ across.T
    gradient = np.array([(down * waves[0]) @ spectrum @ across.T, half @ (across * waves[1]).T])
    if detect:
        magnitude = np.sqrt(abs(values) ** 2 + 1e-9 * np.mean(abs(values) ** 2))
        gradient = values.conj() * gradient / magnitude
        values = magnitude
    scale = max(values.real.std(), 1e-30)
    return (values.real - values.real.mean()) / scale, gradient.real / scale


def tile_sums(values: NDArray) -> NDArray:
    """Sums over 8 x 8 tiles of whole pixels on the last two axes. The tiles become the first axis."""
    rows, columns = (2 * (np.arange(TILES) * (size // 2) // TILES) for size in values.shape[-2:])
    sums = np.add.reduceat(np.add.reduceat(values, columns, -1), rows, -2)
    return np.moveaxis(sums.reshape(*values.shape[:-2], -1), -1, 0)


def covariance_of(scores: NDArray, curvatures: NDArray) -> NDArray:
    """Of the offset, taken as the motion at the center. Motion that is linear across the tiles is fitted.

    One part is the tiles' scatter about that fit. The other is what the fit would add to the offset.
    """
    y, x = np.indices((TILES, TILES)).reshape(2, -1) - (TILES - 1) / 2
    basis = np.array([np.ones_like(y), y, x])
    normal = np.einsum("at,bt,tij->aibj", basis, basis, curvatures).reshape(6, 6)
    terms = np.linalg.lstsq(normal, (basis @ scores).ravel(), rcond=None)[0].reshape(3, 2)
    rest = scores - np.einsum("tij,tj->ti", curvatures, basis.T @ terms)
    kernel = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])[..., None]
    shared = ndimage.convolve(rest.reshape(TILES, TILES, 2), kernel, mode="constant").reshape(-1, 2)
    inverse = np.linalg.inv(curvatures.sum(0))
    return 1.2 * inverse @ rest.T @ shared @ inverse + np.outer(terms[0], terms[0])


def summit(values: NDArray) -> NDArray:
    """Where the largest value lies, by a parabola on each axis that has room for one."""
    index = classic.argmax(values)
    place = index * 1.0
    for axis, line in enumerate((values[:, index[1]], values[index[0]])):
        if 0 < index[axis] < len(line) - 1:
            before, top, after = line[index[axis] - 1 : index[axis] + 2]
            place[axis] += (after - before) / (2 * (2 * top - before - after))
    return place


def refine(pairs: list[tuple[Prepared, Prepared]], corner: NDArray, window: int, match: Match) -> Match:
    """Newton's steps from the best half-pixel lag within a pixel of the whole-pixel peak."""
    detect = pairs[0][0].carrier is not None
    parts = []
    nearby = np.zeros((5, 5))
    for first, second in pairs:
        template = cut(first.fine, corner - PAD, window + 2 * PAD)
        chip = cut(second.fine, corner + match.offset.astype(int) - PAD, window + 2 * PAD)
        usable = ndimage.minimum_filter(np.isfinite(template + chip), 5)[PAD:-PAD, PAD:-PAD]
        weight = np.kron(usable, np.ones((2, 2)))
        values, gradient = doubled(spectrum_of(template, first.carrier), (0, 0), PAD, detect)
        spectrum = spectrum_of(chip, second.carrier)
        views = sliding_window_view(doubled(spectrum, (0, 0), PAD - 1, detect)[0], values.shape)
        energy = np.einsum("ijyx,ijyx,yx->ij", views, views, weight)
        nearby += np.einsum("ijyx,yx->ij", views, values * weight) / np.sqrt(energy + 1e-30)
        parts.append((values * weight, gradient * weight, spectrum))
    shift = summit(nearby) / 2 - 1
    for _ in range(4):
        scores = np.zeros((TILES**2, 2))
        curvatures = np.zeros((TILES**2, 2, 2))
        for values, gradient, spectrum in parts:
            moved, moved_gradient = doubled(spectrum, shift, PAD, detect)
            scores += tile_sums(values * moved_gradient - moved * gradient) / 2
            curvatures += tile_sums(gradient[:, None] * moved_gradient)
        curvatures = (curvatures + curvatures.swapaxes(1, 2)) / 2
        if np.linalg.eigvalsh(curvatures.sum(0))[0] <= 0:
            return replace(match, reason=Reason.NOT_REFINED)
        step = np.linalg.solve(curvatures.sum(0), scores.sum(0))
        shift = shift + np.clip(step, -0.5, 0.5)
    if abs(shift).max() > 1.5 or abs(step).max() > 0.1:
        return replace(match, reason=Reason.NOT_REFINED)
    covariance = covariance_of(scores - curvatures @ step, curvatures)
    return replace(match, offset=match.offset + shift, covariance=covariance + 1e-8 * np.eye(2))


# The whole field


def neighbors(values: NDArray, stride: int) -> tuple[NDArray, NDArray]:
    """The 24 cells at one and two strides around each cell, as a first axis, and each one's ring."""
    reach = 2 * stride
    padded = np.pad(values, ((reach, reach), (reach, reach), (0, 0)), constant_values=np.nan)
    steps = np.array([step for step in np.ndindex(5, 5) if step != (2, 2)])
    rows, columns = values.shape[:2]
    cells = [padded[row : row + rows, column : column + columns] for row, column in steps * stride]
    return np.array(cells), abs(steps - 2).max(1)[:, None, None]


def chance_of_support(offsets: NDArray, voters: NDArray, stride: int, search: int) -> NDArray:
    """That as many voters would agree with each cell if its offset were drawn at random."""
    others, ring = neighbors(np.where(voters[..., None], offsets, np.nan), stride)
    agreeing = np.sum(np.linalg.norm(others - offsets, axis=-1) <= ring, 0)
    expected = np.sum(np.isfinite(others[..., 0]) * np.pi * ring**2, 0) / (2 * search - 1) ** 2
    return np.where(agreeing > 0, special.gammainc(np.maximum(agreeing, 1), expected), 1)


def is_outvoted(offsets: NDArray, voters: NDArray, sure: NDArray, stride: int) -> NDArray:
    """At most one voter agrees, and two thirds of the sure ones share another motion."""
    others, ring = neighbors(np.where(voters[..., None], offsets, np.nan), stride)
    alone = np.sum(np.linalg.norm(others - offsets, axis=-1) <= ring, 0) <= 1
    others, _ = neighbors(np.where(sure[..., None], offsets, np.nan), stride)
    count, usual = np.isfinite(others[..., 0]).sum(0), np.nanmedian(others, 0)
    alike = np.sum(np.linalg.norm(others - usual, axis=-1) <= 1, 0)
    return alone & (count >= 6) & (3 * alike >= 2 * count) & (np.linalg.norm(offsets - usual, axis=-1) > 2)


def judge(matches: list[Match], centers: NDArray, stride: int | None, search: int, settings: dict) -> Field:
    """A match is valid by its own peak, or by that and its neighbors together."""

    def gather(name: str) -> NDArray:
        values = np.array([getattr(match, name) for match in matches])
        return values.reshape(*centers.shape[:-1], *values.shape[1:])

    offsets, reason, false_match, ambiguous = map(gather, ("offset", "reason", "chance", "ambiguous"))
    found = reason == Reason.VALID
    if stride is not None:
        sure = found & ~ambiguous & (false_match < LARGEST_FALSE_MATCH)
        lone = (false_match > 1e-30) & is_outvoted(offsets, found & ~ambiguous, sure, stride)
        false_match = false_match * chance_of_support(offsets, found & ~ambiguous, stride, search)
        ambiguous = ambiguous & (chance_of_support(offsets, sure, stride, search) > LARGEST_FALSE_MATCH)
        ambiguous |= lone
    reason = np.where(found & ambiguous, Reason.AMBIGUOUS, reason)
    reason = np.where(found & (false_match >= LARGEST_FALSE_MATCH), Reason.WEAK, reason)
    covariance = np.where((reason == Reason.VALID)[..., None, None], gather("covariance"), 99 * np.eye(2))
    return Field(centers, offsets, covariance, false_match, reason, settings)


def match_all(
    pairs: list[tuple[Prepared, Prepared]], corners: NDArray, window: int, search: int
) -> list[Match]:
    matches = []
    for corner in corners.reshape(-1, 2):
        match = search_window(pairs, corner, window, search)
        matches.append(refine(pairs, corner, window, match) if match.reason == Reason.VALID else match)
    return matches


def prepare_all(images: list, prefilter: Prefilter) -> list[tuple[Prepared, Prepared]]:
    return [(prepare(first, prefilter), prepare(second, prefilter)) for first, second in images]


def choose_prefilter(images: list, corners: NDArray, window: int, search: int) -> Prefilter:
    """The finest of the ladder, unless a coarser one is clearly better on up to 32 windows."""
    reference = images[0][0]
    chosen = Prefilter()
    if np.iscomplexobj(reference):
        return chosen
    corners = corners.reshape(-1, 2)
    pilot = corners[np.unique(np.linspace(0, len(corners) - 1, 32).astype(int))]
    aliased = is_aliased(reference)
    sparse = is_sparse(reference)
    best = -1.0
    for passes, width in LADDER:
        candidate = Prefilter(passes, width, aliased, sparse)
        matches = match_all(prepare_all(images, candidate), pilot, window, search)
        found = [match for match in matches if match.chance < 0.01 and not match.ambiguous]
        merit = sum(np.trace(match.covariance) ** -0.5 for match in found)
        if merit > 1.25 * best:
            chosen = candidate
            best = merit
    return chosen


def dense(
    reference: NDArray,
    secondary: NDArray,
    *,
    window: int = 64,
    search: int = 20,
    skip: int = 64,
    centers: ArrayLike | None = None,
) -> Field:
    """The default job, for square windows. Images with three axes are a stack of pairs."""
    shape = reference.shape[-2:]
    stacks = [image.reshape(-1, *image.shape[-2:]) for image in (reference, secondary)]
    images = [(without_fill(first), without_fill(second)) for first, second in zip(*stacks, strict=True)]
    stride = -(-max(window, 16) // skip) if centers is None else None
    if centers is None:
        centers = classic.grid(shape, classic.Params((window,) * 2, (search,) * 2, (skip,) * 2)) + window // 2
    centers = np.asarray(centers)
    corners = centers - window // 2

    prefilter = choose_prefilter(images, corners, window, search)
    matches = match_all(prepare_all(images, prefilter), corners, window, search)
    return judge(matches, centers, stride, search, {"prefilter": prefilter})
