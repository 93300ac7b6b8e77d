"""Small files made byte by byte, so that their headers can say anything. Only the standard library is used.

By default each is sound, and holds planes of 4x5 pixels.
"""

import struct
import zlib

SHORT, LONG, DOUBLE, TEXT = 3, 4, 12, 2


def npy(shape=(3, 4, 5), kind="<u2", fortran=False, version=1, length=None):
    header = f"{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    size = struct.pack("<H" if version == 1 else "<I", length or len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + size + header + bytes(120)


def mrc(shape=(3, 4, 5), mode=1, order="<", extended=0, group=1, data=bytes(120)):
    header = bytearray(1024)
    fields = (*shape[::-1], mode, 0, 0, 0, 5, 4, 1, 5, 4, 1, 90, 90, 90, 1, 2, 3, 0, 0, 0, group, extended)
    struct.pack_into(f"{order}10i6f3i3f2i", header, 0, *fields)
    header[208:214] = b"MAP " + (b"\x44\x44" if order == "<" else b"\x11\x11")
    return bytes(header) + data


def em(shape=(3, 4, 5), order="<"):
    return struct.pack(f"{order}4B3i", 6 if order == "<" else 5, 0, 0, 2, *shape[::-1]).ljust(632, b"\0")


def ohc(shape=(1, 4, 5), coding=2, arrangement=2):
    channels, rows, columns = shape
    sizes = struct.pack("<2I2dBI", rows, columns, 3, 4, 4, channels)
    kinds = struct.pack("<7B2dQB", 2, arrangement, 5, 9, 1, coding, 0, -1, 1, 0, 0)
    return b"OH".ljust(28, b"\0") + sizes + kinds + struct.pack("<d", 532) + bytes(500)


def holo(shape=(3, 4, 5), bits=16, kind=0, footer=b""):
    header = struct.pack("<4s2H3IQ2B", b"HOLO", 7, bits, *shape[::-1], 120, 0, kind)
    return header.ljust(64, b"\0") + bytes(120) + footer


def cine(shape=(3, 4, 5), bits=16, compression=0, packing=0):
    """The pitch is 20 um, and the rate 1000 frames a second. The stored samples count up from 0."""
    header = struct.pack("<2s3HiIi4I", b"CI", 44, compression, 1, 0, 3, 0, shape[0], 44, 84, 856).ljust(
        44, b"\0"
    )
    bitmap = struct.pack("<I2i2H2I2i", 40, *shape[:0:-1], 1, bits, packing, 40, 50000, 50000).ljust(40, b"\0")
    table = struct.pack("<3q", 880, 928, 976)
    frames = (struct.pack("<2I20H", 8, 40, *range(first, first + 20)) for first in (0, 20, 40))
    return header + bitmap + bytes(768) + struct.pack("<I", 1000) + table + b"".join(frames)


def png_chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(shape=(4, 5), bits=8, color=0, interlaced=0, deflated=None):
    header = png_chunk(b"IHDR", struct.pack(">2I5B", *shape[::-1], bits, color, 0, 0, interlaced))
    palette = png_chunk(b"PLTE", bytes(12)) + png_chunk(b"tRNS", bytes(2)) if color == 3 else b""
    pixels = png_chunk(b"IDAT", deflated or zlib.compress(bytes(200)))
    return b"\x89PNG\r\n\x1a\n" + header + palette + pixels + png_chunk(b"IEND", b"")


def bmp(shape=(4, 5), bits=24):
    palette = bytes(16) if bits <= 8 else b""
    header = struct.pack("<2s4I2i2H", b"BM", 0, 0, 54 + len(palette), 40, *shape[::-1], 1, bits)
    return header.ljust(54, b"\0") + palette + bytes(80)


def jpeg(shape=(4, 5), progressive=False):
    """One flat block. Each Huffman table has one code."""

    def segment(marker, data):
        return struct.pack(">2BH", 0xFF, marker, len(data) + 2) + data

    tables = segment(0xDB, b"\0" + b"\1" * 64)
    tables += b"".join(segment(0xC4, bytes([kind, 1]) + bytes(16)) for kind in (0x00, 0x10))
    frame = segment(0xC2 if progressive else 0xC0, struct.pack(">B2H4B", 8, *shape, 1, 1, 0x11, 0))
    scan = segment(0xDA, bytes([1, 1, 0, 0, 0 if progressive else 63, 0]))
    return b"\xff\xd8" + tables + frame + scan + b"\x3f\xff\xd9"


def tiff(shape=(4, 5), pages=1, description="", tags=None, data=bytes(40), tile=None):
    """Of uint16, with one strip or tile on each page. `tags` maps a code to a type and its values."""
    content = bytearray(b"II*\0" + bytes(4) + data * pages)
    link = 4
    for page in range(pages):
        start, size = (LONG, [8 + page * len(data)]), (LONG, [len(data)])
        own = {256: (LONG, [shape[1]]), 257: (LONG, [shape[0]]), 258: (SHORT, [16]), 262: (SHORT, [1])}
        own |= {322: (LONG, [tile]), 323: (LONG, [tile]), 324: start, 325: size} if tile else {}
        own |= {} if tile else {273: start, 279: size}
        own |= {270: (TEXT, description.encode() + b"\0")} if description and page == 0 else {}
        entries = []
        for code, (kind, values) in sorted((own | (tags or {})).items()):
            letter = {TEXT: "B", SHORT: "H", LONG: "I", DOUBLE: "d"}[kind]
            field = struct.pack(f"<{len(values)}{letter}", *values)
            if len(field) > 4:
                field, content = struct.pack("<I", len(content)), content + field
            entries.append(struct.pack("<2HI4s", code, kind, len(values), field))
        struct.pack_into("<I", content, link, len(content))
        content += struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
        link = len(content) - 4
    return bytes(content)


def ome_xml(x=5, y=4, z=2, c=1, t=1, inside="<TiffData/>"):
    sizes = f'SizeX="{x}" SizeY="{y}" SizeZ="{z}" SizeC="{c}" SizeT="{t}"'
    units = 'PhysicalSizeX="130" PhysicalSizeXUnit="nm" TimeIncrement="2"'
    pixels = f'<Pixels DimensionOrder="XYZCT" Type="uint16" {sizes} {units}>{inside}</Pixels>'
    return f'<OME UUID="urn:uuid:1"><Image>{pixels}</Image></OME>'


def openholo_xml(rows=4, columns=5):
    numbers = {"pixel_number_x": rows, "pixel_number_y": columns, "height": 12e-6, "width": 2e-5}
    numbers |= {"wavelength": 532e-9} | {f"focal_length_{color}": 0.1 for color in "RGB"}
    lines = "".join(f"  <{name}>{value}</{name}>\n" for name, value in numbers.items())
    return f'<?xml version="1.0"?>\n<holoParam>\n{lines}</holoParam>\n'


def bigstitcher_xml(pattern="view{a}.tif", angle="0", loader=None, extra=""):
    by_pattern = f'format="spimreconstruction.stack.ij"><filePattern>{pattern}</filePattern>'
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<SpimData version="0.2">
  <BasePath type="relative">.</BasePath>
  <SequenceDescription>
    <ImageLoader {loader or by_pattern}</ImageLoader>
    <ViewSetups>
      <ViewSetup>
        <id>0</id>
        <size>5 4 3</size>
        <voxelSize><unit>µm</unit><size>0.4 0.4 0.8</size></voxelSize>
        <attributes><channel>0</channel><angle>0</angle></attributes>
      </ViewSetup>
      <Attributes name="angle"><Angle><id>0</id><name>{angle}</name></Angle></Attributes>
    </ViewSetups>
    <MissingViews><MissingView timepoint="1" setup="0"/></MissingViews>
  </SequenceDescription>
  <ViewRegistrations>
    <ViewRegistration timepoint="0" setup="0">
      <ViewTransform type="affine"><affine>1 0 0 0 0 1 0 0 0 0 2 0</affine></ViewTransform>
    </ViewRegistration>
  </ViewRegistrations>{extra}
</SpimData>
"""
