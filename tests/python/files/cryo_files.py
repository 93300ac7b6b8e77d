"""Reads and writes cryo-EM files without the product."""

import shlex
from pathlib import Path

import mrcfile
import numpy as np


def read_map(path):
    if str(path).endswith(".em"):
        shape = np.fromfile(path, "<i4", 3, offset=4)[::-1]
        return np.fromfile(path, "<f4", offset=512).reshape(shape)
    return mrcfile.read(path)


def write_map(path, voxels, pixel_size=2.0):
    mrcfile.write(path, np.asarray(voxels, np.float32), overwrite=True, voxel_size=pixel_size)
    return path


def read_star(path):
    """Blocks by name, each with its columns by label: numbers where they all are."""
    blocks, block, in_loop = {}, {}, False
    for words in filter(
        None, (shlex.split(line, comments=True) for line in Path(path).read_text().splitlines())
    ):
        if words[0].startswith("data_"):
            block, in_loop = blocks.setdefault(words[0][5:], {}), False
        elif words[0] == "loop_":
            in_loop = True
        elif words[0].startswith("_"):
            block[words[0][1:]] = [] if in_loop else words[1:]
        else:
            for column, word in zip(block.values(), words, strict=True):
                column.append(word)
    return {name: {label: _typed(words) for label, words in own.items()} for name, own in blocks.items()}


def _typed(words):
    try:
        return np.array(words, float)
    except ValueError:
        return words


def write_star(path, **columns):
    rows = (" ".join(map(str, row)) for row in zip(*columns.values(), strict=True))
    Path(path).write_text(
        "\n".join(["data_particles", "loop_", *(f"_{label}" for label in columns), *rows, ""])
    )
    return path


def columns_of(table, pattern, parts="XYZ"):
    return np.stack([table[pattern.format(part)] for part in parts], axis=1)
