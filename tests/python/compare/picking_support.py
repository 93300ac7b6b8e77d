"""What the tests of default picks and their files share."""

from pathlib import Path

import compare_reference as reference
import mrcfile
import numpy as np
import tomogram_scenes as scenes

LUMPS = scenes.make_lumps(0)
TEMPLATE = scenes.paint((20, 20, 20), LUMPS + 10)
PLACES = np.array([(16, 16, 16), (46, 20, 18), (20, 44, 14), (48, 46, 20)])
SERIES = scenes.dose_symmetric(-39, 60, 3, 50000)
SHAPE = (34, 62, 64)
CLUTTER = ("gold", "membrane", "carbon")
WEDGE = ("--tilt-range", "-60,60")
COORDINATES = ["rlnCoordinateX", "rlnCoordinateY", "rlnCoordinateZ"]
CENTERED = [f"rlnCenteredCoordinate{axis}Angst" for axis in "XYZ"]
ANGLES = ["rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi"]
ORIGINS = [f"rlnOrigin{axis}Angst" for axis in "XYZ"]


def write(name, volume, pixel_size=10.0):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    mrcfile.write(name, np.asarray(volume, np.float32), voxel_size=pixel_size, overwrite=True)


def noise(shape, sigma=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, shape)


def four_particles(name="TS_01.mrc", sigma=0.3):
    """Writes a tomogram with unrotated particles at PLACES, and template.mrc."""
    write(name, scenes.plant(SHAPE, LUMPS, PLACES) + noise(SHAPE, sigma))
    write("template.mrc", TEMPLATE)


def block(name, **columns):
    """A STAR table. A single value fills its column."""
    rows = zip(*np.broadcast_arrays(*map(np.atleast_1d, columns.values())), strict=True)
    labels = "".join(f"_{label} #{number}\n" for number, label in enumerate(columns, 1))
    return f"\ndata_{name}\n\nloop_\n{labels}" + "".join(" ".join(map(str, row)) + "\n" for row in rows)


def named(labels, values):
    return dict(zip(labels, np.transpose(values), strict=True))


def particles(positions, angles=(0, 0, 0), **columns):
    return block("particles", **named(COORDINATES, positions), **named(ANGLES, angles), **columns)


def star_texts(name):
    """Blocks of loops, as {block: {label: strings}}."""
    blocks = {}
    for words in map(str.split, Path(name).read_text().splitlines()):
        if not words or words[0].startswith(("#", "loop_")):
            continue
        if len(words) == 1 and words[0].startswith("data_"):
            table = blocks.setdefault(words[0][5:], {})
        elif words[0].startswith("_"):
            table[words[0][1:]] = []
        else:
            for column, word in zip(table.values(), words, strict=True):
                column.append(word)
    return blocks


def numbers(table, labels):
    return np.array([table[label] for label in labels], float).T


def positions(result):
    return np.array([peak["position_xyz"] for peak in result["peaks"]]).reshape(-1, 3)


def assert_exactly(result, truth, tolerance=1.0):
    assert (scenes.count_found(positions(result), truth, tolerance), result["picks"]) == (
        len(truth),
        len(truth),
    )


def likeness(name="average.mrc"):
    return reference.ccc(mrcfile.read(name), TEMPLATE)
