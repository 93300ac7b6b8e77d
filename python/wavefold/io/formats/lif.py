"""Leica's LIF."""

import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import liffile
from numpy.typing import NDArray

from ._stack import Frames, positive, require_size


def _objective(setting: Element) -> dict[str, Any]:
    return {
        "na": positive(setting.get("NumericalAperture")),
        "immersion_index": positive(setting.get("RefractionIndex")),
    }


def _confocal_channels(main: Element, scan: Element) -> Iterator[tuple[str, dict[str, Any]]]:
    """Give the dye and the optics of each active detector. One for transmitted light has no band."""
    lines = [
        line
        for setting in scan.iter("LaserLineSetting")
        if positive(setting.get("IntensityDev")) and (line := positive(setting.get("LaserLine"), 1e-3))
    ]
    airy_units = positive(scan.get("PinholeAiry", main.get("PinholeAiry")))
    airy_wavelength = positive(main.get("EmissionWavelengthForPinholeAiryCalculation"), 1e-3)
    for detector in scan.iter("Detector"):
        if detector.get("IsActive") != "1":
            continue
        optics, dye = {"modality": "confocal", **_objective(main)}, ""
        bands = [band for owner in (scan, main) for band in owner.iterfind("Spectro/MultiBand")]
        if (
            band := next((b for b in bands if b.get("Channel") == detector.get("Channel")), None)
        ) is not None:
            low, high = (float(band.attrib[end]) / 1e3 for end in ("LeftWorld", "RightWorld"))
            dye, optics["wavelength"] = band.get("DyeName", "").rpartition("/")[2], positive((low + high) / 2)
            optics["excitation"] = max((line for line in lines if line < low), default=None)
            if airy_units and optics["wavelength"]:
                optics["pinhole"] = (
                    airy_units * (airy_wavelength or optics["wavelength"]) / optics["wavelength"]
                )
        yield dye, optics


def _channels(image: Element) -> list[tuple[str, dict[str, Any]]]:
    hardware = "Data/Image/Attachment[@Name='HardwareSetting']/"
    if (main := image.find(hardware + "ATLConfocalSettingDefinition")) is not None:
        scans = image.findall(
            hardware + "LDM_Block_Sequential/LDM_Block_Sequential_List/ATLConfocalSettingDefinition"
        )
        channels = [channel for scan in scans or [main] for channel in _confocal_channels(main, scan)]
        return channels or [("", {"modality": "confocal", **_objective(main)})]
    if (camera := image.find(hardware + "ATLCameraSettingDefinition")) is not None:
        return [
            (
                one.get("UserDefName", ""),
                {**_objective(camera), "wavelength": positive(one.get("EmissionWavelength"), 1e-3)},
            )
            for one in camera.iter("WideFieldChannelInfo")
        ] or [("", _objective(camera))]
    return []


def _places(image: Any) -> int:
    """Count the tiles and other places that are series of their own."""
    count = 1
    for axis, size in image.sizes.items():
        count *= 1 if axis in ("T", "C", "Z", "Y", "X", "S", "λ", "Λ") else size
    return count


class Image(Frames):
    """One image of a file, or one tile of it."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        file = liffile.LifFile(path)
        weakref.finalize(self, file.close)
        images = [image for image in file.images if not image.is_flim]
        every = [(image, place) for image in images for place in range(_places(image))]
        for image in images:
            require_size(path, image.memory_block.offset + image.nbytes)
        self.choose_series(len(every), series)
        self._image, place = every[series]
        sizes, coordinates = self._image.sizes, self._image.coords
        steps = {
            axis: abs(at[-1] - at[0]) / (len(at) - 1)
            for axis, at in coordinates.items()
            if axis in ("T", "Z", "Y", "X") and len(at) > 1
        }
        spacing = {axis: step * (1 if axis == "T" else 1e6) for axis, step in steps.items()}
        self.lay_out_frames(sizes, self._image.frames.frame_dims, self._image.dtype, spacing, place)
        self.series_count = len(every)
        channels = _channels(self._image.xml_element)
        self.name_channels([name for name, _ in channels], [optics for _, optics in channels])

    def frame(self, index: Mapping[str, int]) -> NDArray[Any]:
        """Give the two innermost axes."""
        values: NDArray[Any] = self._image.frame(**index)  # type: ignore[attr-defined]
        return values
