"""Headers that claim more than their files hold, or than the limits allow, with 1 GB of memory."""

import gzip
import zlib
from pathlib import Path

import handmade_files as made
import numpy as np
import pytest
import tifffile
from handmade_files import LONG, SHORT

LARGE, HUGE = (900, 1000, 1000), (2**31 - 1,) * 3
DEFLATED = {"tags": {259: (SHORT, [8])}, "data": zlib.compress(bytes(40))}
CASES = {
    "large.npy": (made.npy(LARGE), "truncated"),
    "huge.npy": (made.npy(HUGE), "at most 2^48"),
    "long.npy": (made.npy((2**31,)), "less than 2^31"),
    "header.npy": (made.npy(version=2, length=2**32 - 1), "truncated"),
    "padded.npy": (made.npy(version=2, length=70000) + bytes(70000), "64 KiB"),
    "large.mrc": (made.mrc(LARGE), "truncated"),
    "huge.mrc": (made.mrc(HUGE), "not an MRC file"),
    "nibbles.mrc": (made.mrc((1, 1, 2**31 - 1), mode=101), "truncated"),
    "extended.mrc": (made.mrc(extended=2**31 - 1), "truncated"),
    "large.map.gz": (gzip.compress(made.mrc(LARGE, data=bytes(10**6))), "cannot unpack to"),
    "large.em": (made.em(LARGE), "truncated"),
    "large.ohc": (made.ohc((3, 30000, 30000)), "truncated"),
    "wide.ohc": (made.ohc((1, 4, 2**31)), "1 to 524288"),
    "large.png": (made.png((16000, 16000)), "truncated"),
    "huge.png": (made.png((20000, 20000)), "at most 2^28"),
    "chunk.png": (made.png()[:33] + b"\x3f\0\0\0IDAT" + bytes(40), "truncated"),
    "large.bmp": (made.bmp((16000, 16000)), "truncated"),
    "large.jpg": (made.jpeg((16000, 16000)), "truncated"),
    "large.tif": (made.tiff((40000, 40000)), "truncated"),
    "strips.tif": (made.tiff((2**30, 5), tags={278: (LONG, [4])}), "truncated"),
    "deflated.tif": (made.tiff((40000, 40000), **DEFLATED), "cannot hold"),
    **{
        f"{codec}.tif": (
            made.tiff((40000, 40000), tags={259: (SHORT, [code])}, data=bytes(4000)),
            "cannot hold",
        )
        for codec, code in (("lzw", 5), ("packbits", 32773), ("lzma", 34925), ("zstd", 50000))
    },
    "tile.tif": (made.tiff(tile=40000, **DEFLATED), "cannot hold"),
    "imagej.tif": (made.tiff(description="ImageJ=1\nimages=2000000000"), "truncated"),
    "hyper.tif": (made.tiff(description="ImageJ=1\nframes=2000000000\nchannels=2000000000"), "at most 2^48"),
    "shaped.tif": (made.tiff(description='{"shape": [2000000000, 4, 5]}'), "truncated"),
    "large.ome.tif": (made.tiff(description=made.ome_xml(z=2 * 10**9)), "truncated"),
    "huge.ome.tif": (made.tiff(description=made.ome_xml(z=10**9, c=10**9, t=10**9)), "at most 2^48"),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused(command, gigabyte, name):
    content, cause = CASES[name]
    Path(name).write_bytes(content)
    message = command.error("info", name, preexec_fn=gigabyte)
    assert name in message
    assert cause in message


@pytest.mark.parametrize("codec", ["packbits", "zlib", "lzw", "lzma", "zstd"])
def test_an_empty_image_is_no_lie(command, codec):
    tifffile.imwrite("dark.tif", np.zeros((4000, 4000), np.uint16), compression=codec, rowsperstrip=4000)
    assert command.json("info", "dark.tif")["shape"] == [4000, 4000]


def test_a_raster_that_its_sidecar_inflates(command, gigabyte):
    Path("a.slc").write_bytes(bytes(160))
    Path("a.hdr").write_text("ENVI\nsamples = 40000\nlines = 40000\nbands = 1\ndata type = 6\n")
    assert "a.slc" in command.error("info", "a.slc", preexec_fn=gigabyte)


def test_a_text_beyond_the_limit(command, gigabyte):
    with open("a.star", "w") as file:
        file.truncate(2**31)
    assert "at most 2 GB" in command.error("average", "a.star", "-oout.mrc", preexec_fn=gigabyte)
