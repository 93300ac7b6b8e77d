"""The panel that deconvolves a layer, or the part of it that is in view."""

import dataclasses
from typing import Any

import numpy as np
from magicgui import widgets
from napari import Viewer
from napari.layers import Image

from .. import io
from .._arrays import Array
from ..io._extensions import Region
from ..workflows._calls import Report
from .job import Input, Job, origin_of, require_image, voxels_of
from .panel import Panel, Show, placed_like

_PREVIEW_SIDE = 256


class _Part(io.Reader):
    """A box of a layer, with the optics of its file."""

    def __init__(self, layer: Image, box: Region, axes: str) -> None:
        self._voxels = voxels_of(layer)[box]
        self.shape, self.dtype, self.axes = self._voxels.shape, self._voxels.dtype, axes
        if origin := origin_of(layer):
            self.voxel_size, self.optics = origin.image.voxel_size, origin.optics

    def read(self, region: Region) -> Array:
        """Give a box of the part."""
        return np.asarray(self._voxels[region])


def _axes_of(layer: Image) -> str:
    origin = origin_of(layer)
    return origin.axes if origin else "TZYX"[-layer.ndim :]


def _known_of(layer: Image) -> dict[str, str]:
    """Give the fields that a layer's file fills, or else its scale."""
    origin = origin_of(layer)
    optics = origin.optics if origin else {}
    known = {name: f"{optics[name]:g}" for name in ("na", "immersion_index") if name in optics}
    if "wavelength" in optics:
        known["wavelength"] = f"{1000 * optics['wavelength']:g}nm"
    sizes = origin.image.voxel_size if origin else None
    if not origin and any(layer.scale[-3:] != 1):
        units = (str(unit).replace("pixel", "um") for unit in layer.units[-3:])
        quantity = type(1 * layer.units[-1])
        sizes = [quantity(size, unit).m_as("um") for size, unit in zip(layer.scale[-3:], units, strict=True)]
    if sizes and all(sizes):
        known["voxel_size"] = ",".join(f"{size:g}um" for size in sizes)
    return known


class DeconvolvePanel(Panel):
    """The optics come from the layer's file, and the fields override them."""

    workflow = "deconvolve"

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.image = self.add_layer_choice("image")
        self.psf = self.add_layer_choice("measured PSF", is_optional=True)
        self.add_fields(
            voxel_size="300nm,130nm,130nm",
            na="1.4",
            wavelength="520nm",
            immersion_index="1.515",
            psf_model="that of the file",
            background="0",
            iterations="chosen from the data",
        )
        self.preview_button = widgets.PushButton(text="Preview what is in view")
        self.preview_button.clicked.connect(lambda: self.start(self._prepare_preview))
        self.add_controls(self.preview_button)
        self._filled: tuple[Image | None, dict[str, str]] = None, {}
        self.image.changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        layer = self.image.value
        if layer is self._filled[0]:
            return
        self._filled = layer, {} if layer is None else _known_of(layer)
        for name in ("voxel_size", "na", "wavelength", "immersion_index"):
            self.fields[name].value = self._filled[1].get(name, "")

    def _job(self) -> tuple[Image, Job]:
        layer = require_image(self.image.value, "image", (2, 3, 4))
        origin = origin_of(layer)
        from_file = self._filled[1] if origin else {}
        options = {name: text for name, text in self.typed().items() if text != from_file.get(name)}
        if self.psf.value is not None:
            model = ("na", "wavelength", "immersion_index", "psf_model")
            options = {name: text for name, text in options.items() if name not in model}
            options["psf"] = Input.of(require_image(self.psf.value, "PSF", (2, 3)))
        if not origin:
            options["axes"] = _axes_of(layer)
        elif origin.channel is not None:
            options["channel"] = f"#{origin.channel}"
        job = Job(self.workflow, [Input.of(layer, picks_channel=True)], options, "sharp.ome.tif")
        self.show_command(job)
        return layer, job

    def prepare(self) -> tuple[Job, Show]:
        """Deconvolve the whole layer."""
        layer, job = self._job()
        return job, self._showing(layer, "deconvolved", tuple(slice(0, n) for n in voxels_of(layer).shape))

    def _prepare_preview(self) -> tuple[Job, Show]:
        layer, job = self._job()
        box, axes = self._in_view(layer), _axes_of(layer)
        options = {name: value for name, value in job.options.items() if name not in ("channel", "axes")}
        part = dataclasses.replace(job, inputs=[Input(_Part(layer, box, axes), "")], options=options)
        return part, self._showing(layer, "preview", box)

    def _in_view(self, layer: Image) -> Region:
        """Give all planes of the current time point, in the middle of the view."""
        dims = self.viewer.dims
        point = list(dims.point)
        for axis, place in zip(dims.displayed[::-1], self.viewer.scene.camera.center[::-1], strict=False):
            point[axis] = place
        box = []
        for axis, size, place in zip(
            _axes_of(layer), voxels_of(layer).shape, layer.world_to_data(point), strict=True
        ):
            side = min(size, {"T": 1, "Z": size}.get(axis, _PREVIEW_SIDE))
            first = int(np.clip(round(place) - side // 2, 0, size - side))
            box.append(slice(first, first + side))
        return tuple(box)

    def _showing(self, layer: Image, suffix: str, box: Region) -> Show:
        placed: dict[str, Any] = placed_like(layer)
        placed["translate"] = layer.data_to_world([span.start for span in box])

        def show(report: Report) -> str:
            result = report["result"].reshape([span.stop - span.start for span in box])
            self.put(
                Image(result, name=f"{layer.name} {suffix}", colormap=layer.colormap, rgb=False, **placed)
            )
            return f"{report['iterations']} iterations took {report['seconds']:.1f} s on {report['device']}."

        return show
