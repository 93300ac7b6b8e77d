"""The panel that picks particles in a tomogram."""

import dataclasses

import numpy as np
from magicgui import widgets
from napari import Viewer
from napari.layers import Image, Points

from ..workflows._calls import Report
from .job import Input, Job, require_image
from .panel import Panel, Show, placed_like


class MatchPanel(Panel):
    """Its slider raises the cut-off from the one that the search has found."""

    workflow = "match"

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.tomogram, self.template = (self.add_layer_choice(name) for name in ("tomogram", "template"))
        self.add_fields(
            tilt_range="-60,60",
            tilts="or a file of tilts",
            pixel_size="that of the file",
            symmetry="C1",
            step="from the particle's size",
        )
        self.cutoff = widgets.FloatSlider(label="cut-off", step=0.001, enabled=False)
        self.cutoff.changed.connect(self._cut)
        self.add_controls(self.cutoff)
        self._picked: tuple[Job, Points] | None = None

    def prepare(self) -> tuple[Job, Show]:
        """Search the tomogram."""
        tomogram = require_image(self.tomogram.value, "tomogram", (3,))
        template = require_image(self.template.value, "template", (3,))
        if tomogram is template:
            raise ValueError(f"The tomogram and the template are both {tomogram.name}; choose two layers.")
        volume, particle = (Input.of(layer, usual_unit="angstrom") for layer in (tomogram, template))
        job = Job(
            self.workflow,
            [volume],
            {"template": particle, **self.typed()},
            "picks.star",
        )
        self.show_command(job)
        return job, lambda report: self._show(job, tomogram, report)

    def _show(self, job: Job, tomogram: Image, report: Report) -> str:
        places = np.reshape([peak["position_xyz"][::-1] for peak in report["peaks"]], (-1, 3))
        scores = np.array([peak["score"] for peak in report["peaks"]])
        # The margin at the faces is a third of the particle's diameter.
        style = {"size": 3 * report["radius"], "face_color": "transparent", "border_color": "yellow"}
        points = Points(places, name="picks", features={"score": scores}, **style, **placed_like(tomogram))
        points.projection_mode = "rescale_spherical"
        self._picked = None
        self.cutoff.enabled = scores.size > 0
        self.cutoff.range = (
            np.floor(1000 * scores.min(initial=report["cutoff"])) / 1000,
            scores.max(initial=report["cutoff"]) + 0.001,
        )
        self.cutoff.value = self.cutoff.min
        self._picked = job, self.put(points)
        return f"{scores.size} picks pass the cut-off of {report['cutoff']:.3f}."

    def _cut(self, cutoff: float) -> None:
        if not self._picked:
            return
        job, points = self._picked
        points.shown = points.features["score"].to_numpy() >= cutoff
        count = int(points.shown.sum())
        # Unlike --cutoff, a limit keeps the test for clutter.
        limit = {"limit": count} if 0 < count < len(points.data) else {}
        self.show_command(dataclasses.replace(job, options=job.options | limit))
        self.say(f"{count} of {len(points.data)} picks score {cutoff:.3f} or more.")
