"""Zeiss's CZI."""

import weakref
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import czifile
import numpy as np
from numpy.typing import NDArray

from ..._core import FileError
from ._stack import Box, Stack, modality_in, positive, require_size, span

_ZSTANDARD = (5, 6)


def _channels(root: ElementTree.Element) -> tuple[list[str], list[dict[str, Any]]]:
    image = "Metadata/Information/Image/"
    objectives = root.findall("Metadata/Information/Instrument/Objectives/Objective")
    named = [one.get("Id") for one in root.iterfind(image + "ObjectiveSettings/ObjectiveRef")]
    used = [one for one in objectives if one.get("Id") in named] or objectives
    shared = {
        "na": positive(used[0].findtext("LensNA")) if len(used) == 1 else None,
        "immersion_index": positive(root.findtext(image + "ObjectiveSettings/RefractiveIndex"))
        or (positive(used[0].findtext("ImmersionRefractiveIndex")) if len(used) == 1 else None),
    }
    channels = root.findall(image + "Dimensions/Channels/Channel")
    return [one.get("Name", "") for one in channels], [
        {
            **shared,
            "modality": modality_in(one.findtext("AcquisitionMode")),
            "wavelength": None
            if one.findtext("IlluminationType") == "Transmitted"
            else positive(one.findtext("EmissionWavelength"), 1e-3),
            "excitation": positive(one.findtext("ExcitationWavelength"), 1e-3),
            "pinhole": positive(one.findtext("PinholeSizeAiry")),
        }
        for one in channels
    ]


class _Block:
    """One stored tile. Its axis "0" has a pixel's samples."""

    def __init__(self, entry: Any) -> None:
        self.entry = entry
        self.start = defaultdict(int, zip(entry.axes, map(int, entry.start), strict=True))
        self.size = defaultdict(lambda: 1, zip(entry.axes, map(int, entry.shape), strict=True))
        self.series = tuple(sorted((axis, at) for axis, at in self.start.items() if axis not in "TCZYX0M"))

    def range(self, axis: str) -> range:
        return range(self.start[axis], self.start[axis] + self.size[axis])


class Image(Stack):
    """One scene of a file. A mosaic's tiles lie where they start, with later ones on top."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        file = czifile.CziFile(path, multifile=False)
        weakref.finalize(self, file.close)
        require_size(path, max(file.header.directory_position, file.header.metadata_position))
        entries = [
            one for one in file.filtered_subblock_directory if one.stored_shape == one.shape
        ]  # no pyramid
        if any(one.file_part for one in entries) or file.header.file_part:
            raise FileError("it is split into several files; save it as one")
        if any(one.compression in _ZSTANDARD for one in entries):
            raise FileError(
                "it is compressed with Zstandard, which czifile cannot decode; save it uncompressed"
            )
        every = [_Block(one) for one in entries]
        places = sorted({block.series for block in every})
        self.choose_series(len(places), series)
        blocks = [block for block in every if block.series == places[series]]
        last = max(entries, key=lambda one: one.file_position).data_segment()
        require_size(path, last.data_offset + last.data_size)
        if len({block.entry.dtype for block in blocks}) > 1:
            raise FileError("its channels have different types of pixels")

        self._first = {axis: min(block.start[axis] for block in blocks) for axis in "TCZYX"}
        sizes = {
            axis: max(block.range(axis).stop for block in blocks) - self._first[axis] for axis in "TCZYX"
        }
        self._planes: dict[tuple[int, ...], list[_Block]] = defaultdict(list)
        for block in blocks:
            for place in np.ndindex(*(block.size[axis] for axis in "TCZ")):
                self._planes[
                    tuple(block.start[a] - self._first[a] + at for a, at in zip("TCZ", place, strict=True))
                ].append(block)
        counts = np.bincount([time for time, _, _ in self._planes])
        sizes["T"] = self.whole_times((counts == sizes["C"] * sizes["Z"]).tolist())
        self._samples = blocks[0].size["0"]
        self._last: tuple[_Block, NDArray[Any]] | None = None

        root = ElementTree.fromstring(file.metadata() or "<none/>")
        spacing = {
            one.get("Id", ""): positive(one.findtext("Value"), 1e6)
            for one in root.iterfind("Metadata/Scaling/Items/Distance")
        }
        spacing["T"] = positive(
            root.findtext("Metadata/Information/Image/Dimensions/T/Positions/Interval/Increment")
        )
        chunks = {axis: blocks[0].size[axis] for axis in "YX"}
        self.lay_out(
            {**sizes, "C": sizes["C"] * self._samples}, np.dtype(blocks[0].entry.dtype).base, spacing, chunks
        )
        own = slice(self._first["C"], self._first["C"] + sizes["C"])
        names, optics = _channels(root)
        self.name_channels(names[own], optics[own])

    def read_volume(self, time: int, channel: int, box: Box, out: NDArray[Any]) -> None:
        """Fill ``out`` from the tiles that it meets. Where there is none it is 0."""
        out[...] = 0
        stored, sample = divmod(channel, self._samples)
        for plane, z in zip(out, span(box["Z"]), strict=True):
            for block in self._planes[time, stored, z]:
                index: dict[str, Any] = {
                    a: at + self._first[a] - block.start[a]
                    for a, at in zip("TCZ", (time, stored, z), strict=True)
                }
                target = []
                for axis in "YX":
                    corner = block.start[axis] - self._first[axis]
                    first, end = max(box[axis].start, corner), min(box[axis].stop, corner + block.size[axis])
                    index[axis] = slice(first - corner, end - corner)
                    target.append(slice(first - box[axis].start, end - box[axis].start))
                if all(part.start < part.stop for part in target):
                    index["0"] = sample
                    plane[tuple(target)] = self._decoded(block)[
                        tuple(index.get(axis, 0) for axis in block.entry.axes)
                    ]

    def _decoded(self, block: _Block) -> NDArray[Any]:
        if self._last is None or self._last[0] is not block:
            self._last = block, block.entry.data_segment().data()
        return self._last[1]
