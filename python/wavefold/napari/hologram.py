"""The panel that reconstructs a hologram."""

import dataclasses
from functools import partial

import numpy as np
from magicgui import widgets
from napari import Viewer
from napari.layers import Image

from ..workflows._calls import Report
from .job import Input, Job, origin_of, require_image, voxels_of
from .panel import Panel, Show, placed_like


class HologramPanel(Panel):
    """After a run, its slider shows other depths with the same sideband."""

    workflow = "holo reconstruct"

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.frames = self.add_layer_choice("frames")
        self.background = self.add_layer_choice("background", is_optional=True)
        self.add_fields(
            pitch="that of the file, or 3.45um",
            wavelength="that of the file, or 633nm",
            index="1",
            depth="found",
        )
        self.focus = widgets.FloatSlider(label="depth (µm)", tracking=False, enabled=False)
        self.focus.changed.connect(self._refocus)
        self.add_controls(self.focus)
        self._settled: tuple[Image, Job] | None = None

    def prepare(self) -> tuple[Job, Show]:
        """Let the reconstruction decide what the fields leave open."""
        frames, options = require_image(self.frames.value, "hologram", (2, 3)), self.typed()
        if self.background.value is not None:
            options["background"] = Input.of(require_image(self.background.value, "background", (2, 3)))
        origin = origin_of(frames)
        if origin and origin.channel is not None:
            options["channel"] = origin.channel
        job = Job(self.workflow, [Input.of(frames, picks_channel=True)], options, "field.tif")
        self.show_command(job)
        return job, partial(self._settle, frames, job)

    def _settle(self, frames: Image, job: Job, report: Report) -> str:
        self._settled = None
        reach = max(abs(report["depth"]), report["critical_distance"])
        self.focus.range = report["depth"] - reach, report["depth"] + reach
        self.focus.step = 10 ** np.floor(np.log10(reach / 200))
        self.focus.value, self.focus.enabled = report["depth"], True
        sideband = {"conjugate": report["conjugate"]} if report["geometry"] == "off_axis" else {}
        self._settled = frames, dataclasses.replace(job, options=job.options | sideband)
        return self._show(frames, report)

    def _refocus(self, depth: float) -> None:
        if self._settled:
            frames, job = self._settled
            job = dataclasses.replace(job, options=job.options | {"depth": f"{depth:g}um"})
            self.show_command(job)
            self.start(lambda: (job, partial(self._show, frames)))

    def _show(self, frames: Image, report: Report) -> str:
        amplitude, phase = np.moveaxis(report["result"], -3, 0).reshape(2, *voxels_of(frames).shape)
        placed = placed_like(frames)
        self.put(Image(amplitude, name=f"{frames.name} amplitude", rgb=False, **placed))
        self.put(Image(phase, name=f"{frames.name} phase", colormap="viridis", rgb=False, **placed))
        geometry, depth, verdict = (
            report["geometry"].replace("_", " "),
            report["depth"],
            report["focus_verdict"],
        )
        return f"The geometry is {geometry}. The depth is {depth:.4g} µm, with the verdict {verdict}."
