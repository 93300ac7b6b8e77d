"""Whether the default offsets can be believed, on simulated scenes that are hard on purpose."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from measure import Note, peer_module
from numpy.typing import NDArray

import wavefold as wf

SIDE, SEEDS = 512, 4
GRID: dict[str, Any] = {"window": 32, "search": 16, "skip": 24}
ROWS, COLUMNS = np.indices((SIDE, SIDE), float)
Image = NDArray[Any]
Random = np.random.Generator


class Scene(NamedTuple):
    """The motion is that of each of the reference's pixels, and NaN where nothing corresponds to it."""

    reference: Image
    secondary: Image
    motion: Image


def _noise(random: Random, sigma: float) -> Image:
    noise = peer_module("scipy.ndimage").gaussian_filter(random.normal(size=(SIDE, SIDE)), sigma, mode="wrap")
    return np.asarray(noise / noise.std())


def _steady(random: Random) -> Image:
    return np.asarray(random.uniform(-7, 7, (2, 1, 1)) + 0 * ROWS)


def _rough(random: Random) -> Image:
    detail = _noise(random, 1) + _noise(random, 2.5) + 1.5 * _noise(random, 7)
    return np.asarray(detail * np.exp(0.4 * _noise(random, 20)))


def _optical(random: Random, motion: Image, texture: Image | None = None, change: float = 0.4) -> Scene:
    """Move a texture by quintic splines. Each image also has texture of its own, and white noise."""
    ground = _rough(random) if texture is None else texture
    moved = peer_module("scipy.ndimage").map_coordinates(
        ground, np.add((ROWS, COLUMNS), motion), order=5, mode="grid-wrap"
    )
    first, second = (
        800 + 25 * (one + change * _rough(random)) + random.normal(0, 2, ROWS.shape)
        for one in (moved, ground)
    )
    return Scene(first, second, motion)


def _speckle(random: Random) -> Scene:
    """The coherence rises from 0.2 to 0.9 across the image."""
    motion, frequency = _steady(random), np.fft.fftfreq(SIDE)
    band = np.outer(abs(frequency) < 0.42, abs(frequency) < 0.38)
    shared, own = random.normal(size=(2, SIDE, SIDE, 2)) @ [1, 1j] * band
    turn = np.exp(-2j * np.pi * np.add.outer(frequency * motion[0, 0, 0], frequency * motion[1, 0, 0]))
    coherence = 0.2 + 0.7 * COLUMNS / SIDE
    second = coherence * np.fft.ifft2(shared * turn) + np.sqrt(1 - coherence**2) * np.fft.ifft2(own)
    carrier = np.exp(2j * np.pi * random.uniform(-0.3, 0.3) * ROWS)
    return Scene(np.fft.ifft2(shared) * carrier, second * carrier, motion)


def _cloud(random: Random) -> Scene:
    first, second, motion = _optical(random, _steady(random))
    cover = np.clip(_noise(random, 30), 0, 1)
    return Scene(first, second * (1 - cover) + cover * (1900 + 60 * _noise(random, 5)), motion)


def _shadow(random: Random) -> Scene:
    first, second, motion = _optical(random, _steady(random))
    light = 1 - 0.55 / (1 + np.exp(-40 * (_noise(random, 14) - 0.5)))
    return Scene(first * light, second * np.roll(light, random.integers(8, 14, 2), (0, 1)), motion)


def _gaps(random: Random) -> Scene:
    """Wedges of zeros, as from a scanner whose line corrector has failed."""
    first, second, motion = _optical(random, _steady(random))
    gaps = ((ROWS + 0.2 * COLUMNS + start) % 34 < 10 * COLUMNS / SIDE for start in random.uniform(0, 34, 2))
    return Scene(np.where(next(gaps), 0, first), np.where(next(gaps), 0, second), motion)


def _collar(random: Random) -> Scene:
    first, second, motion = _optical(random, _steady(random))
    away = abs(ROWS - SIDE / 2) + abs(COLUMNS - SIDE / 2)
    fill = random.choice([0, -9999, 65535])
    return Scene(np.where(away > 330, fill, first), np.where(away > 318, fill, second), motion)


def _ridges(random: Random) -> Scene:
    down, across = random.integers(25, 50, 2)
    waves = 5 * np.sin(2 * np.pi * (down * ROWS + across * COLUMNS) / SIDE + _noise(random, 30))
    return _optical(random, _steady(random), waves + 1.2 * _noise(random, 1.2), 0.15)


def _shear(random: Random) -> Scene:
    """A stream between margins whose shear reaches 0.1."""
    speed = 4 * (1 + np.tanh((110 - abs(COLUMNS - SIDE / 2)) / 40))
    return _optical(random, np.stack([speed, 0.2 * speed]) + random.uniform(-2, 2, (2, 1, 1)), change=0.2)


def _unrelated(random: Random) -> Scene:
    make = _speckle if random.random() < 0.5 else _cloud
    return Scene(make(random).reference, make(random).secondary, np.nan * _steady(random))


KINDS: dict[str, Callable[[Random], Scene]] = {
    "speckle": _speckle,
    "cloud": _cloud,
    "shadow": _shadow,
    "gaps": _gaps,
    "collar": _collar,
    "ridges": _ridges,
    "shear": _shear,
    "unrelated": _unrelated,
}


def _match(scene: Scene, **options: Any) -> tuple[wf.offsets.Field, Image]:
    """Give the field, and the raw offsets' errors at the windows' middles."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        field = wf.offsets.dense(scene.reference, scene.secondary, **GRID | options)
    rows, columns = np.moveaxis(field.centers, -1, 0)
    truth = (scene.motion[:, rows, columns] + scene.motion[:, rows - 1, columns - 1]) / 2
    return field, field.raw_offsets - np.moveaxis(truth, 0, -1)


def offsets_trust() -> Iterator[Note]:
    """A match is false if it is over a pixel from the motion at the window's middle."""
    totals = np.zeros(4)
    for number, (kind, make) in enumerate(KINDS.items()):
        counts, sigmas = np.zeros(6), []
        for seed in range(SEEDS):
            scene = make(np.random.default_rng([number, seed, 16]))
            (field, errors), (raw, raw_errors) = _match(scene), _match(scene, estimator="ampcor")
            right = np.linalg.norm(errors, axis=-1) <= 1
            raw_right = np.linalg.norm(raw_errors, axis=-1) <= 1
            marks = (
                field.valid,
                field.valid & ~right,
                right,
                field.valid & right,
                raw.valid,
                raw.valid & ~raw_right,
            )
            counts += [one.sum() for one in marks]
            sigmas += list((errors**2 / field.covariance.diagonal(axis1=2, axis2=3))[field.valid & right])
        totals += counts[:4]
        valid, false, right_count, kept, raw_valid, raw_false = counts
        text = f"{kind}: {valid:.0f} of {SEEDS * field.valid.size} valid, {false:.0f} false"
        text += f"; ampcor has {100 * raw_false / raw_valid:.0f} % false"
        ratio = np.sqrt(np.mean(sigmas)) if sigmas else 1
        if sigmas:
            text += f"; {100 * kept / right_count:.1f} % of right matches kept; errors of {ratio:.2f} sigma"
        yield Note(text, bool(0.5 <= ratio <= 1.5))
    false_share, kept_share = totals[1] / totals[0], totals[3] / totals[2]
    text = f"all {SEEDS * len(KINDS)} scenes: {100 * false_share:.2f} % of {totals[0]:.0f} valid are false"
    text += f", and {100 * kept_share:.1f} % of right ones kept"
    yield Note(text, bool(false_share < 0.005 and kept_share >= 0.97))

    cosine, sine = np.cos(np.radians(4)), np.sin(np.radians(4))
    turned = np.tensordot([[cosine - 1, sine], [-sine, cosine - 1]], np.stack([ROWS, COLUMNS]) - SIDE / 2, 1)
    medians = []
    for deform, seed in itertools.product((0, 3), range(SEEDS)):
        field, errors = _match(
            _optical(np.random.default_rng([seed, 4]), turned, change=0.2), search=20, skip=16, deform=deform
        )
        medians.append(np.median(np.linalg.norm(errors, axis=-1)[field.valid]))
    plain, deformed = np.reshape(medians, (2, -1)).mean(1)
    yield Note(
        f"4 degrees of rotation: a median error of {plain:.3f} px, and {deformed:.3f} px with deform=3",
        bool(deformed < 0.05),
    )
