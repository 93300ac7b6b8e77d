"""Writes a folder of sound inputs for each target of fuzz.cpp, and a dictionary: seeds.py FOLDER."""

import gzip
import struct
import sys
import zlib
from pathlib import Path

import handmade_files as made
from handmade_files import LONG, SHORT
from raster_mocks import vrt


def described(text, pages=1, samples=1, planar=False):
    """The input of fuzz.cpp's described_tiff."""
    return bytes([pages - 1 + 8 * (samples > 1) + 16 * planar]) + text.encode()


MAPS = [made.mrc(), made.mrc(order=">", group=401), made.mrc(mode=101, extended=8), made.mrc((1, 2, 3), 4)]
IMAGEJ = "ImageJ=1.54\nimages=6\nchannels=2\nslices=3\nframes=1\nunit=\\u00B5m\nspacing=0.3\nfinterval=2\n"
PLANE = (
    '<TiffData IFD="{0}" FirstZ="{0}" PlaneCount="1"><UUID FileName="input.tif">urn:uuid:1</UUID></TiffData>'
)
OBJECTIVE = (
    '<Instrument><Objective ID="a" LensNA="1.4" NominalMagnification="60" Immersion="Oil"/></Instrument>'
)
CHANNEL = '<Channel PinholeSize="30" AcquisitionMode="SpinningDiskConfocal" EmissionWavelength="520"/>'
RGB = {258: (SHORT, [8] * 3), 262: (SHORT, [2]), 277: (SHORT, [3])}
STRIPS = {273: (LONG, [8, 28]), 278: (LONG, [2]), 279: (LONG, [20, 20])}
STAR = """# version 30001
data_optics
loop_
_rlnOpticsGroup #1
_rlnTomoTiltSeriesPixelSize #2
1 1.35
2 2.7

data_particles
loop_
_rlnImageName
_rlnOpticsGroup
_rlnAngleRot
_rlnAngleTilt
_rlnAnglePsi
'a b.mrc' 1 30 50 1.1e2
"it's" 2 -1 0 7 # turned
"""
TABLES = [
    STAR,
    "data_\r\n_az 1\r\n_alt 2\r\n_phi 3\r\n_rlnDetectorPixelSize 2",
    "data_ loop_ _phi _the _psi\n1 2 3",
]
FILE_LIST = (
    'format="spimreconstruction.filemap2"><ZGrouped>false</ZGrouped><files>'
    '<FileMapping view_setup="0" timepoint="0" series="0" channel="0">'
    "<file>a\\b.tif</file></FileMapping></files>"
)
PROJECT_EXTRAS = (
    '<PointSpreadFunctions><Psf timepoint="0" setup="0"><File>p.tif</File></Psf></PointSpreadFunctions>'
    '<ViewInterestPoints><File timepoint="0" setup="0" label="beads">b</File></ViewInterestPoints>'
    '<BoundingBoxes><BoundingBoxDefinition name="a"><min>0 0 0</min><max>4 3 5</max>'
    "</BoundingBoxDefinition></BoundingBoxes>"
)
FOOTER = (
    b'{"info": {"pixel_pitch": {"x": 12, "y": 12}, "camera_fps": 500},'
    b'"compute_settings": {"image_rendering": {"lambda": 8e-7}}}'
)

SEEDS = {
    "npy": [made.npy(), made.npy((2, 3, 1, 2), ">c8", fortran=True, version=2)],
    "mrc": MAPS,
    "em": [made.em(), made.em((1, 4, 5), ">")],
    "gzip": [gzip.compress(content, level, mtime=0) for content in MAPS for level in (0, 9)],
    "ohc": [made.ohc(), made.ohc((3, 4, 5), coding=1, arrangement=1)],
    "holo": [made.holo(), made.holo((6, 4, 5), 8, footer=FOOTER)],
    "cine": [made.cine(), made.cine((3, 8, 5), 8)],
    "picture": [
        made.png(),
        made.png(bits=16, color=6),
        made.png(bits=2, color=3, interlaced=1),
        *(made.bmp(bits=bits) for bits in (1, 8, 24, 32)),
        made.jpeg(),
        made.jpeg(progressive=True),
    ],
    "tiff": [
        made.tiff(pages=3, tags=STRIPS),
        made.tiff(tags=RGB, data=bytes(60)),
        made.tiff(tags=STRIPS | {257: (LONG, [2]), 277: (SHORT, [2]), 284: (SHORT, [2])}),
        made.tiff(tile=16, tags={259: (SHORT, [8])}, data=zlib.compress(bytes(512))),
        made.tiff(tags={259: (SHORT, [32773]), 339: (SHORT, [3])}, data=b"\xd9\0"),
        made.tiff(pages=2, tags={254: (LONG, [1]), 296: (SHORT, [3])}, description=made.ome_xml(z=1)),
        made.tiff(tags={33629: (LONG, [0, 0])}, data=bytes(80)),
        made.tiff(tags={258: (SHORT, [12]), 262: (SHORT, [0])}, data=bytes(32)),
        made.tiff(description=IMAGEJ, data=bytes(240)),
        made.tiff(pages=3, description='{"shape": [3, 4, 5], "axes": "YXZ"}'),
    ],
    "imagej": [described(IMAGEJ, 6), described("ImageJ=\nimages=2\nc0=-32768\nc1=1\ntunit=ms", 2, 3)],
    "ome": [
        described(made.ome_xml(z=2, c=2, t=2), 8),
        described(made.ome_xml(inside=PLANE.format(0) + PLANE.format(1)), 2),
        described(made.ome_xml(c=3, inside='<Channel Name="a" SamplesPerPixel="3"/>'), 2, 3, planar=True),
        described(made.ome_xml(z=1, inside=CHANNEL).replace("<Image", OBJECTIVE + "<Image", 1)),
        described('<OME><BinaryOnly MetadataFile="input.tif"/></OME>'),
    ],
    "tifffile": [
        described('{"shape": [2, 3, 4, 5, 1], "axes": "TZYXS"}', 6),
        described('{"shape": [2, 3, 4, 5], "axes": "TZYX"}', 2, 3, planar=True),
        described('{"shape": [2, 4, 5, 3], "truncated": true}', 1, 3),
        described('{"shape": [4, 5], "axes": "XY"}'),
    ],
    "folder": ["z1\nz2\nz10", "a_t0_ch0\na_t0_ch1\na_t1_ch0\na_t1_ch1"],
    "openholo": [made.openholo_xml(), "<a><rows>5</rows><Cols>4</Cols></a>"],
    "star": TABLES,
    "poses": [*TABLES, STAR + STAR],
    "tilts": [
        "-3 1\n0 2\n3 3\n",
        "1 0 0.0 0.0 0.0 3\n1 1 -3 -3 3000 3100 5\n2 2 3 3 3000 3100 5\n",
        "1 1 -3 -3 3000 2\n2 3 0 3 3000\n",
        "# AreTomo Alignment\n# SEC ROT TILT\n0 85 -3\n1 85 3\n# Local Alignment\n1 2",
        "Voltage = 300\n[ZValue = 0]\nTiltAngle = 3\nExposureDose = 3\nDateTime = 30-Nov-15  15:01:10\n"
        "[ZValue = 1]\nTiltAngle = -3\nExposureDose = 3\nDateTime = 30-Nov-2015  15:00:10\n",
        "<TiltSeries><Angles>-3\n3</Angles><Dose>0\n3</Dose><UseTilt>True\nTrue</UseTilt>"
        '<CTF><Param Name="Cs" Value="2.7"/></CTF><GridCTF Width="1" Height="1" Depth="2">'
        '<Node Z="0" Value="5"/><Node Z="1" Value="5"/></GridCTF></TiltSeries>',
        "data_global loop_ _rlnTomoName _rlnVoltage _rlnTomoTiltSeriesStarFile\nTS_01 300 series.star\n",
        "data_a loop_ _rlnTomoYTilt _rlnDefocusU _rlnDefocusV _rlnMicrographPreExposure\n-3 1 2 0\n3 1 2 3\n",
        "data_stopgap_wedgelist loop_ _tomo_num _tilt_angle _defocus _cs\n1 -3 4 2.7\n1 3 4 2.7\n",
    ],
    "atoms": [
        "REMARK 350 BIOMOLECULE: 1\nREMARK 350 APPLY THE FOLLOWING TO CHAINS: A\n"
        + "".join(
            f"REMARK 350   BIOMT{i}   1  1.000000  0.000000  0.000000        0.00000\n" for i in (1, 2, 3)
        )
        + "ATOM      1  CA  ALA A   1       1.000   2.000   3.000  1.00 20.00           C\n",
        "data_a\nloop_\n"
        + "".join(f"_atom_site.{label}\n" for label in ("type_symbol", "Cartn_x", "Cartn_y", "Cartn_z"))
        + "C 1 2 3\n",
    ],
    "numbers": [
        "# a comment\n1 2\n-3.5 4e1\n",
        '\ufeffBeads\r\n"id","Y (px)",Slice,\r\n1,2,3,\r\n',
        "z;y\n1,5;2\rpx\tum",
        "[1 0 0 0; 0 1 0 0]",
        "# at: y z\n\u22121\t2 # one".encode("utf-16"),
    ],
    "bigstitcher": [
        made.bigstitcher_xml("input.tif"),
        made.bigstitcher_xml("TL{tt}_{a}{c}{i}{x}.tif"),
        made.bigstitcher_xml(loader=FILE_LIST, extra=PROJECT_EXTRAS),
    ],
    "vrt": [
        vrt("input.tif"),
        b"CDF\1"
        + struct.pack(">4I4s6I4s2I2I3I", 2, 10, 1, 1, b"t", 0, 0, 0, 11, 1, 1, b"v", 1, 0, 0, 0, 5, 4, 80),
        vrt("input.raw", 4, raw=True),
        '<VRTDataset subClass="VRTWarpedDataset"><SourceDataset relativeToVRT="1">input.vrt</SourceDataset>',
    ],
    "values": ["1:3", "31x41x41", "300nm,0.13um,1.3e-4mm", "1.5GiB", "cuda:1", "+7e2", "min"],
}
# Mutation seldom finds the numbers at which arithmetic overflows.
WORDS = [2**31 - 1, 2**32, 2**53, 2**63 - 1, -(2**31), "1e308", "1e-320", "nan", "inf"]

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for target, inputs in SEEDS.items():
        (folder / target / "corpus").mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(inputs):
            content = seed.encode() if isinstance(seed, str) else seed
            (folder / target / "corpus" / f"seed{index}").write_bytes(content)
    (folder / "words.dict").write_text("".join(f'"{word}"\n' for word in WORDS))
