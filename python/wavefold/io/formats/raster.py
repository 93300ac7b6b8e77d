"""Radar and map rasters through rasterio's GDAL, where our plug-in is not built.

The library has checked every file that GDAL may open before it comes here.
"""

import math
import posixpath
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.warp
from numpy.typing import NDArray
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.io import DatasetReader, MemoryFile
from rasterio.session import DummySession
from rasterio.windows import Window

from ... import _core
from ..._arrays import Array
from ..._core import FileError
from .._extensions import Reader, Region, StartedWriter, Writer
from .._info import Georeference, ImageInfo, info_from
from ._stack import require_size

_DRIVERS, _SETTINGS = _core.gdal_rules()
_MASK_DATASET, _NISAR_GROUPS = _core.raster_names()
_CACHE_BYTES = 64 << 20  # else decoded blocks pile up, to a twentieth of the machine's memory
_USUAL_IMAGES = ("swaths/frequencyA/HH", "swaths/frequencyA/VV", "grids/frequencyA/HH", "grids/frequencyA/VV")


@contextmanager
def _session() -> Iterator[None]:
    with rasterio.Env(session=DummySession(), GDAL_CACHEMAX=_CACHE_BYTES, **dict(_SETTINGS)):
        try:
            yield
        except RasterioIOError as error:
            raise FileError(str(error.__cause__ or error)) from error


def _open(name: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        return DatasetReader(name, driver=_DRIVERS, sharing=False)


def _choose_subdataset(container: Any, wanted: str) -> str:
    """Give GDAL's name for the image whose path ends as ``wanted`` does; by default NISAR's first."""
    names = [name for key, name in container.tags(ns="SUBDATASETS").items() if key.endswith("_NAME")]
    # NISAR's calibration tables have the names of its images.
    names = [
        name for name in names if re.match("(?!.*/metadata/).*/(swaths|grids)/", name.rpartition(":")[2])
    ] or names
    for end in (f"swaths/frequencyA/{wanted}", wanted) if wanted else _USUAL_IMAGES:
        for name in names:
            if name.endswith(("/" + end.removeprefix("/"), f":{end}")):
                return str(name)
    if not names:
        raise FileError("it holds no image")
    lead = (
        f'it has no dataset "{wanted}", but only'
        if wanted
        else "it holds several images, so `dataset` must name one of"
    )
    raise FileError("\n  ".join([lead, *(name.rpartition(":")[2].lstrip("/") for name in names)]))


def _require_whole(dataset: Any, file: Path) -> None:
    """GDAL would read the missing samples of some formats as zeros."""
    if dataset.driver == "GTiff":
        rows, columns = dataset.block_shapes[-1]
        block = f"{(dataset.width - 1) // columns}_{(dataset.height - 1) // rows}"
        items = (
            dataset.get_tag_item(f"BLOCK_{item}_{block}", "TIFF", bidx=dataset.count)
            for item in ("OFFSET", "SIZE")
        )
        require_size(file, sum(int(item or 0) for item in items))
    elif dataset.driver in ("ENVI", "ISCE", "ROI_PAC", "EHdr", "RRASTER"):
        file = file.with_suffix(".gri") if dataset.driver == "RRASTER" else file
        header = dataset.tags(ns="ENVI")
        size = 4 if dataset.dtypes[0] == "complex_int16" else np.dtype(dataset.dtypes[0]).itemsize
        if header.get("file_compression", "0") == "0":
            require_size(
                file, int(header.get("header_offset", 0)) + dataset.count * math.prod(dataset.shape) * size
            )


def _on_map(crs: Any, transform: Sequence[float]) -> Georeference:
    unit = crs.linear_units_factor[1] if crs and crs.is_projected else 0
    return Georeference(crs.to_wkt() if crs else "", tuple(transform), meters_per_unit=unit)


def _georeference_of(dataset: Any) -> Georeference | None:
    if not dataset.transform.is_identity:
        return _on_map(dataset.crs, dataset.transform.to_gdal())
    points, crs = dataset.gcps
    listed = tuple((point.row, point.col, point.x, point.y, point.z or 0) for point in points)
    return Georeference(crs.to_wkt() if crs else "", control_points=listed) if listed else None


def _nisar_grid(path: Path, name: str, shape: tuple[int, ...]) -> tuple[Georeference | None, list[float]]:
    """Give a geocoded image's map, or a radar image's spacings. NISAR states them beside each."""
    import h5py

    # GDAL does not say where a file's only image lies.
    groups = _NISAR_GROUPS if name == str(path) else [posixpath.dirname(name.rpartition(":/")[2])]
    keys = ("yCoordinates", "xCoordinates", "projection", "sceneCenterAlongTrackSpacing", "slantRangeSpacing")
    with h5py.File(path, "r", locking=False) as file:
        inner = next((group for group in groups if group in file), groups[0])
        y, x, code, *spacings = (np.ravel(file.get(f"{inner}/{key}", [])) for key in keys)
    if min(shape) < 2 or shape != (len(y), len(x)):
        return None, [float(one[0]) if len(one) == 1 else 0 for one in spacings]
    down, across = (float(at[-1] - at[0]) / (len(at) - 1) for at in (y, x))
    transform = (float(x[0]) - across / 2, across, 0, float(y[0]) - down / 2, 0, down)
    return _on_map(CRS.from_epsg(int(code[0])) if len(code) and code[0] > 0 else None, transform), [0, 0]


class Image(Reader):
    """A raster, whose bands are its channels."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        path = path.absolute()  # GDAL takes a prefix such as "WMS:" for an order
        name, self.warnings = str(path), []
        with _session():
            opened = _open(name)
            if opened.count == 0:
                name = _choose_subdataset(opened, dataset)
                opened = _open(name)
            elif dataset and opened.driver == "HDF5Image":
                self.warnings.append(f'it holds only one image, which is taken for "{dataset}"')
            _require_whole(opened, path)
            self._opened, self._is_mask = opened, dataset == _MASK_DATASET
            self._has_mask_band = opened.mask_flag_enums[0] == [MaskFlags.per_dataset]
            has_mask = self._has_mask_band or (
                opened.count > 1 and opened.colorinterp[-1] == ColorInterp.alpha
            )
            self.axes, self.shape, self.dtype = "YX", opened.shape, np.dtype(np.uint8)
            if not self._is_mask:
                self.has_mask = has_mask
                self._describe_bands(opened)
            elif not has_mask:
                raise FileError("it has no mask band")
            self.chunks = (1, *opened.block_shapes[0])[-len(self.shape) :]
            self.georeference = _georeference_of(opened)
            if self.georeference is None and opened.driver == "HDF5Image":
                self.georeference, self.radar_spacing = _nisar_grid(path, name, self.shape)

    def _describe_bands(self, opened: Any) -> None:
        self.dtype = np.dtype("complex64" if opened.dtypes[0] == "complex_int16" else opened.dtypes[0])
        self.nodata = opened.nodata
        if opened.count > 1:
            self.axes, self.shape = "CYX", (opened.count, *opened.shape)
            kinds = zip(opened.colorinterp, opened.descriptions, strict=True)
            self.channel_names = [
                "alpha" if kind == ColorInterp.alpha else text or "" for kind, text in kinds
            ]
            self.channel_nodata = opened.nodatavals if len(set(map(str, opened.nodatavals))) > 1 else ()

    def read(self, region: Region) -> NDArray[Any]:
        """Give a rectangle of some bands, or of the mask."""
        window = Window.from_slices(*region[-2:])
        bands = range(region[0].start, region[0].stop) if len(region) == 3 else range(1)
        with _session():
            if not self._is_mask:
                planes = [self._opened.read(band + 1, window=window) for band in bands]
            elif self._has_mask_band:
                planes = [self._opened.read_masks(1, window=window)]
            else:
                planes = [255 * (self._opened.read(self._opened.count, window=window) != 0)]
        return np.asarray(planes if len(region) == 3 else planes[0], self.dtype)


def transform_points(source: str, target: str, x: Sequence[float], y: Sequence[float]) -> tuple[Any, Any]:
    """Bring points from one coordinate system to another. Each is well-known text, or PROJ's own."""
    with _session():
        systems = (
            CRS.from_proj4(text) if text.startswith("+") else CRS.from_wkt(text) for text in (source, target)
        )
        across, down = rasterio.warp.transform(*systems, x, y)
    return across, down


def is_same_crs(first: str, second: str) -> bool:
    """Compare two coordinate systems in well-known text."""
    with _session():
        return bool(CRS.from_wkt(first) == CRS.from_wkt(second))


def _profile_of(info: ImageInfo) -> dict[str, Any]:
    """Give what makes a GeoTIFF of this description."""
    count, height, width = (1, *info.shape)[-3:]
    profile: dict[str, Any] = {"driver": "GTiff", "interleave": "band", "bigtiff": "if_safer"}
    profile |= {
        "count": count,
        "height": height,
        "width": width,
        "dtype": info.dtype.name,
        "nodata": info.nodata,
    }
    if place := info.georeference:
        profile["crs"] = CRS.from_wkt(place.crs) if place.crs else CRS()
        if place.control_points:
            points = enumerate(place.control_points)
            profile["gcps"] = [GroundControlPoint(*point, id=str(number)) for number, point in points]
        else:
            profile["transform"] = rasterio.Affine.from_gdal(*place.transform)
    return profile


def encode_geotiff(
    fields: Mapping[str, Any], values: Array, units: Sequence[str], notes: Sequence[tuple[str, str]]
) -> bytes:
    """Give the bytes of a file with float32 bands."""
    info = info_from(fields)
    with _session(), MemoryFile() as memory, warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with memory.open(**_profile_of(info)) as file:
            file.update_tags(**dict(notes))
            file.descriptions, file.units = info.channel_names, units
            file.write(np.asarray(values))
        return bytes(memory.read())


class _GeoTiff(Writer):
    """One band, which is written piece by piece."""

    def __init__(self, path: Path, info: ImageInfo) -> None:
        with _session(), warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            self._file = rasterio.open(path, "w", **_profile_of(info))

    def write(self, region: Region, values: NDArray[Any]) -> None:
        with _session():
            self._file.write(values, 1, window=Window.from_slices(*region))

    def close(self) -> None:
        with _session():
            self._file.close()


def start_geotiff(path: Path, fields: Mapping[str, Any]) -> StartedWriter:
    """Start a file of one band."""
    return StartedWriter(lambda info: _GeoTiff(path, info), fields)
