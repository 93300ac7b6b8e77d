"""The panel that deconvolves a layer, or the part of it that is in view."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from magicgui import widgets
from napari import Viewer
from napari.layers import Image

from ..io._extensions import Region
from ..workflows._calls import Report
from .job import Input, Job, axes_of, origin_of, require_image, source_of, voxel_size_of, voxels_of
from .panel import Panel, Show, placed_like

_PREVIEW_SIDE = 256


def _lengths_text(sizes: Sequence[float | None] | None) -> str:
    return ",".join(f"{size or 0:g}um" for size in sizes or ())


def _known_of(layer: Image) -> dict[str, str]:
    """Give the fields that a layer's file and its scale fill."""
    origin = origin_of(layer)
    optics = origin.optics if origin else {}
    known: dict[str, str] = {
        name: f"{optics[name]:g}" for name in ("na", "immersion_index") if name in optics
    }
    if "wavelength" in optics:
        known["wavelength"] = f"{1000 * optics['wavelength']:g}nm"
    if layer.ndim <= 4 and (sizes := voxel_size_of(layer)):
        known["voxel_size"] = _lengths_text(sizes)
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
        """Follow the layer and its scale. What was typed for this layer stays."""
        layer, (last_layer, last) = self.image.value, self._filled
        self._filled = layer, {} if layer is None else _known_of(layer)
        for name in ("voxel_size", "na", "wavelength", "immersion_index"):
            if layer is not last_layer or self.fields[name].value == last.get(name, ""):
                self.fields[name].value = self._filled[1].get(name, "")

    def _job(self) -> tuple[Image, Job]:
        layer = require_image(self.image.value, "image", (2, 3, 4))
        self._fill()
        origin = origin_of(layer)
        from_file = (
            {**self._filled[1], "voxel_size": _lengths_text(origin.image.voxel_size)} if origin else {}
        )
        options = {name: text for name, text in self.typed().items() if text != from_file.get(name)}
        if self.psf.value is not None:
            model = ("na", "wavelength", "immersion_index", "psf_model")
            options = {name: text for name, text in options.items() if name not in model}
            options["psf"] = Input.of(require_image(self.psf.value, "PSF", (2, 3)))
        if not origin:
            options["axes"] = axes_of(layer)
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
        box = self._in_view(layer)
        options = {name: value for name, value in job.options.items() if name not in ("channel", "axes")}
        part = dataclasses.replace(job, inputs=[Input(source_of(layer, box), "")], options=options)
        return part, self._showing(layer, "preview", box)

    def _in_view(self, layer: Image) -> Region:
        """Give all planes of the current time point, in the middle of the view."""
        dims = self.viewer.dims
        point = list(dims.point)
        for axis, place in zip(dims.displayed[::-1], self.viewer.scene.camera.center[::-1], strict=False):
            point[axis] = place
        box = []
        for axis, size, place in zip(
            axes_of(layer), voxels_of(layer).shape, layer.world_to_data(point), strict=True
        ):
            side = min(size, {"T": 1, "Z": size}.get(axis, _PREVIEW_SIDE))
            first = int(np.clip(round(place) - side // 2, 0, size - side))
            box.append(slice(first, first + side))
        return tuple(box)

    def _showing(self, layer: Image, suffix: str, box: Region) -> Show:
        placed = placed_like(layer, [span.start for span in box])

        def show(report: Report) -> str:
            result = report["result"].reshape([span.stop - span.start for span in box])
            self.put(
                Image(result, name=f"{layer.name} {suffix}", colormap=layer.colormap, rgb=False, **placed)
            )
            return f"{report['iterations']} iterations took {report['seconds']:.1f} s on {report['device']}."

        return show
