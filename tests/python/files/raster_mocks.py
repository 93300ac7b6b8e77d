"""Rasters that ask GDAL to connect or to write, and a listener on loopback that shows whether it did."""

import http.server
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def vrt(source: object, side: int = 16, raw: bool = False) -> str:
    """Give a square VRT of one float32 band, which is another raster's first band or else raw samples."""
    name = f'<SourceFilename relativeToVRT="0">{source}</SourceFilename>'
    kind = ' subClass="VRTRawRasterBand"' if raw else ""
    body = name if raw else f"<SimpleSource>{name}<SourceBand>1</SourceBand></SimpleSource>"
    band = f'<VRTRasterBand dataType="Float32" band="1"{kind}>{body}</VRTRasterBand>'
    return f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">{band}</VRTDataset>'


def web_map(address: str) -> str:
    """Give GDAL's description of a web map of 16 by 16 pixels."""
    service = f'<Service name="WMS"><ServerUrl>{address}/map?</ServerUrl><Layers>a</Layers></Service>'
    window = "<DataWindow><SizeX>16</SizeX><SizeY>16</SizeY></DataWindow>"
    return f"<GDAL_WMS>{service}{window}<BandsCount>1</BandsCount></GDAL_WMS>"


def caching_raster(source: Path, cache: Path) -> str:
    """Give an MRF description of 16 by 16 pixels. GDAL appends to `cache` when it reads one."""
    sizes = '<Size x="16" y="16" c="1"/><PageSize x="16" y="16" c="1"/>'
    files = f"<DataFile>{cache}</DataFile><IndexFile>{cache}.idx</IndexFile>"
    raster = f"<Raster>{sizes}<DataType>Float32</DataType><Compression>NONE</Compression>{files}</Raster>"
    return f"<MRF_META><CachedSource><Source>{source}</Source></CachedSource>{raster}</MRF_META>"


@contextmanager
def listener() -> Iterator[tuple[str, list[str]]]:
    """Listen on loopback, and give the address and the list of requests. Proxies are off meanwhile."""
    requests: list[str] = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

        def log_message(self, *arguments: object) -> None:
            pass

    proxies = {key: os.environ.pop(key) for key in list(os.environ) if "proxy" in key.lower()}
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
            os.environ.update(proxies)
