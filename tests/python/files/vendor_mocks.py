"""Makers of small files in the microscopes' formats. Arrays are TCZYX, and lengths are in micrometres.

A mock shows a layout. It does not replace a file from the vendor's own program.
"""

import gzip
import json
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray

VOXEL_SIZE = (0.4, 0.125, 0.125)


def counts(shape: Sequence[int], seed: int = 0) -> NDArray:
    """Give uint16 noise whose level rises from plane to plane, so that any change of order shows."""
    levels = 100 + 40 * np.arange(np.prod(shape[:-2], dtype=int)).reshape(*shape[:-2], 1, 1)
    return (levels + np.random.default_rng(seed).integers(0, 20, shape)).astype(np.uint16)


def as_tczyx(array: NDArray, axes: str) -> NDArray:
    """Put the axes in the order TCZYX, with length 1 for those that are absent."""
    absent = "".join(letter for letter in "TCZYX" if letter not in axes)
    whole = np.reshape(array, (1,) * len(absent) + np.shape(array))
    return whole.transpose([(absent + axes).index(letter) for letter in "TCZYX"])


def order_sum(image: NDArray) -> int:
    """Sum a TCZYX image with weights that vary along every axis, so that any change of order shows."""
    weights = np.arange(image.size).reshape(image.shape) % 251 + 1
    return int((np.rint(image).astype(np.int64) * weights).sum())


def write_lsm(path: Path, image: NDArray) -> None:
    """Write a Zeiss LSM: a page holds all channels of one plane, and a thumbnail follows it.

    With two channels, LSM puts an offset where TIFF wants the two values of BitsPerSample.
    """
    times, channels, planes, rows, columns = image.shape
    meters = [size * 1e-6 for size in VOXEL_SIZE[::-1]]
    record = bytearray(512)
    struct.pack_into(
        "<I9i3d", record, 0, 0x0400494C, 512, columns, rows, planes, channels, times, 2, 8, 8, *meters
    )
    struct.pack_into("<H", record, 88, 6)  # the scan type "time series of stacks"
    tags = [(34412, 1, len(record), bytes(record), False)]
    layout = "separate" if channels > 1 else None
    with tifffile.TiffWriter(path) as tiff:
        for time, plane in np.ndindex(times, planes):
            page = np.squeeze(image[time, :, plane])
            tiff.write(page, metadata=None, photometric="minisblack", planarconfig=layout, extratags=tags)
            tiff.write(np.zeros((8, 8, 3), np.uint8), metadata=None, subfiletype=1, photometric="rgb")
            tags = []
    content = path.read_bytes()
    entry = struct.pack("<2HI", 258, 3, 2)
    bits = struct.pack("<2H", 16, 16)
    path.write_bytes(content.replace(entry + bits, entry + struct.pack("<I", len(content))) + bits)


def write_scanimage(path: Path, image: NDArray, flyback: int = 0) -> None:
    """Write ScanImage's fast stacks: channels vary first, then planes and flyback frames, then volumes."""
    times, channels, planes, rows, columns = image.shape
    down = rows * VOXEL_SIZE[1] / 2
    across = columns * VOXEL_SIZE[2] / 2
    saved = ";".join(str(channel + 1) for channel in range(channels))
    settings = {
        "hChannels.channelSave": f"[{saved}]" if channels > 1 else saved,
        "hRoiManager.imagingFovUm": f"[{-across} {-down};{across} {-down};{across} {down};{-across} {down}]",
        "hScan2D.logAverageFactor": 1,
        "hStackManager.actualNumSlices": planes,
        "hStackManager.actualNumVolumes": times,
        "hStackManager.actualStackZStepSize": VOXEL_SIZE[0],
        "hStackManager.enable": "true" if planes > 1 else "false",
        "hStackManager.framesPerSlice": 1 if planes > 1 else times,
        "hStackManager.numFramesPerVolume": planes,
        "hStackManager.numFramesPerVolumeWithFlyback": planes + flyback,
        "hStackManager.numSlices": planes,
        "hStackManager.stackMode": "'fast'",
    }
    text = "".join(f"SI.{key} = {value}\n" for key, value in settings.items())
    block = text.encode() + b"\0" * (2 - len(text) % 2)
    frames = np.pad(image, [(0, 0), (0, 0), (0, flyback), (0, 0), (0, 0)]).transpose(0, 2, 1, 3, 4)
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        tiff.filehandle.write(struct.pack("<4I", 0x07030301, 4, len(block), 0) + block)
        for number, page in enumerate(frames.reshape(-1, rows, columns).astype(np.int16)):
            tiff.write(
                page, metadata=None, software=text, description=f"frameNumbers = {number // channels + 1}\n"
            )


def _mrc_header(size: Sequence[int], mode: int, sampling: Sequence[int], cell: Sequence[float]) -> bytearray:
    header = bytearray(1024)
    struct.pack_into("<10i6f3i", header, 0, *size, mode, 0, 0, 0, *sampling, *cell, 90, 90, 90, 1, 2, 3)
    return header


def write_deltavision(path: Path, image: NDArray, order: str = "CTZ") -> None:
    """Write a DeltaVision file whose planes are stored in the order CTZ, TZC or TCZ, slowest first."""
    times, channels, planes, rows, columns = image.shape
    header = _mrc_header((columns, rows, times * channels * planes), 6, (1, 1, 1), VOXEL_SIZE[::-1])
    struct.pack_into("<h", header, 96, -16224)
    struct.pack_into("<2h", header, 180, times, ("CTZ", "TZC", "TCZ").index(order))
    struct.pack_into(f"<{channels + 1}h", header, 196, channels, *(525, 632, 457)[:channels])
    stored = image.transpose(["TCZYX".index(letter) for letter in order + "YX"])
    path.write_bytes(header + stored.astype("<u2").tobytes())


def write_byte_mrc(path: Path, volume: NDArray) -> None:
    """Write int8 or uint8 voxels in mode 0, with true statistics and without IMOD's stamp."""
    size = volume.shape[::-1]
    header = _mrc_header(size, 0, size, size)
    struct.pack_into("<3f", header, 76, volume.min(), volume.max(), volume.mean())
    header[208:216] = b"MAP DA\0\0"
    path.write_bytes(header + volume.tobytes())


def write_imaris(path: Path, image: NDArray, unit: str = "um") -> None:
    """Write an Imaris file: arrays are padded to whole chunks, and attributes are arrays of letters."""
    import h5py

    def describe(group: h5py.Group, **values: object) -> None:
        for key, value in values.items():
            group.attrs[key] = np.frombuffer(str(value).encode(), "S1")

    planes, rows, columns = image.shape[2:]
    extents = np.multiply(image.shape[2:], VOXEL_SIZE)[::-1] * {"um": 1, "nm": 1e3, "mm": 1e-3}[unit]
    with h5py.File(path, "w") as file:
        describe(file, ImarisDataSet="ImarisDataSet", ImarisVersion="5.5.0")
        notes = file.create_group("DataSetInfo/Image")
        describe(notes, X=columns, Y=rows, Z=planes, Unit=unit)
        for axis, extent in enumerate(extents):
            describe(notes, **{f"ExtMin{axis}": 3, f"ExtMax{axis}": 3 + extent})
        for time, channel in np.ndindex(image.shape[:2]):
            group = file.create_group(f"DataSet/ResolutionLevel 0/TimePoint {time}/Channel {channel}")
            describe(group, ImageSizeX=columns, ImageSizeY=rows, ImageSizeZ=planes)
            padded = np.pad(image[time, channel], [(0, -length % 8) for length in image.shape[2:]])
            group.create_dataset("Data", data=padded, chunks=(8, 8, 8), compression="gzip")


def write_n5(folder: Path, array: NDArray, block: Sequence[int]) -> None:
    """Write an N5 dataset. N5 lists axes fastest first, is big-endian, and cuts its last blocks short."""
    folder.mkdir(parents=True)
    attributes = {
        "dimensions": array.shape[::-1],
        "blockSize": tuple(block)[::-1],
        "dataType": array.dtype.name,
        "compression": {"type": "gzip"},
    }
    (folder / "attributes.json").write_text(json.dumps(attributes))
    for place in np.ndindex(*(-(-length // side) for length, side in zip(array.shape, block, strict=True))):
        part = array[
            tuple(slice(index * side, (index + 1) * side) for index, side in zip(place, block, strict=True))
        ]
        file = folder.joinpath(*map(str, place[::-1]))
        file.parent.mkdir(parents=True, exist_ok=True)
        header = struct.pack(f">2H{part.ndim}I", 0, part.ndim, *part.shape[::-1])
        file.write_bytes(header + gzip.compress(part.astype(part.dtype.newbyteorder(">")).tobytes()))


def write_ome_zarr(folder: Path, image: NDArray, names: Sequence[str] = ()) -> None:
    """Write OME-Zarr 0.4, with one uncompressed chunk for each volume."""
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": letter, "type": "space", "unit": "micrometer"} for letter in "zyx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, *VOXEL_SIZE]}]}
    attributes: dict[str, object] = {"multiscales": [{"version": "0.4", "axes": axes, "datasets": [level]}]}
    if names:
        attributes["omero"] = {"channels": [{"label": name} for name in names]}
    array = {
        "zarr_format": 2,
        "shape": image.shape,
        "chunks": (1, 1, *image.shape[2:]),
        "dtype": image.dtype.str,
    }
    array |= {"compressor": None, "fill_value": 0, "filters": None, "order": "C", "dimension_separator": "."}
    (folder / "0").mkdir(parents=True)
    (folder / ".zgroup").write_text('{"zarr_format": 2}')
    (folder / ".zattrs").write_text(json.dumps(attributes))
    (folder / "0/.zarray").write_text(json.dumps(array))
    for time, channel in np.ndindex(image.shape[:2]):
        (folder / f"0/{time}.{channel}.0.0.0").write_bytes(image[time, channel].tobytes())


def write_confocal_ome_tiff(path: Path, image: NDArray) -> None:
    """Write two channels: NA 1.4, 60x, index 1.515, 488/520 and 561/600 nm, and a 30 µm pinhole."""
    times, channels, planes, rows, columns = image.shape
    channel_elements = "".join(
        f'<Channel ID="Channel:0:{index}" Name="{name}" SamplesPerPixel="1" PinholeSize="30" '
        f'AcquisitionMode="LaserScanningConfocalMicroscopy" ExcitationWavelength="{excitation}" '
        f'EmissionWavelength="{emission}"/>'
        for index, (name, excitation, emission) in enumerate([("GFP", 488, 520), ("RFP", 561, 600)])
    )
    xml = (
        '<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">'
        '<Instrument ID="Instrument:0"><Objective ID="Objective:0" LensNA="0.3" NominalMagnification="10"/>'
        '<Objective ID="Objective:1" LensNA="1.4" NominalMagnification="60" Immersion="Oil"/></Instrument>'
        '<Image ID="Image:0"><InstrumentRef ID="Instrument:0"/>'
        '<ObjectiveSettings ID="Objective:1" RefractiveIndex="1.515"/>'
        f'<Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" SizeX="{columns}" SizeY="{rows}" '
        f'SizeZ="{planes}" SizeC="{channels}" SizeT="{times}" PhysicalSizeZ="{VOXEL_SIZE[0]}" '
        f'PhysicalSizeY="{VOXEL_SIZE[1]}" PhysicalSizeX="{VOXEL_SIZE[2]}" TimeIncrement="2.5">'
        f"{channel_elements}<TiffData/></Pixels></Image></OME>"
    )
    tifffile.imwrite(
        path, image.reshape(-1, rows, columns), description=xml, metadata=None, photometric="minisblack"
    )
