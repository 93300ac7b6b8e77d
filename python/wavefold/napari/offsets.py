"""The panel that tracks a pair of images."""

import numpy as np
from napari import Viewer
from napari.layers import Image, Points, Vectors

from ..workflows._calls import Report
from .job import Input, Job, require_image
from .panel import Panel, Show, placed_like

_USUAL_SHARE = 98  # the percentile that sets the scales, so that a few wild windows do not


class OffsetsPanel(Panel):
    """It shows the speed, the vectors and the rejected windows on the reference."""

    workflow = "offsets"

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.reference, self.secondary = (self.add_layer_choice(name) for name in ("reference", "secondary"))
        self.add_fields(
            window="64", search="20", skip="64", time_span="12d, for a speed", pixel_size="that of the file"
        )
        self.add_controls()

    def prepare(self) -> tuple[Job, Show]:
        """Match the two layers."""
        reference = require_image(self.reference.value, "reference", (2,))
        secondary = require_image(self.secondary.value, "secondary", (2,))
        if reference is secondary:
            raise ValueError(f"The reference and the secondary are both {reference.name}; choose two layers.")
        job = Job(self.workflow, [Input.of(reference), Input.of(secondary)], self.typed(), "motion.tif")
        self.show_command(job)
        return job, lambda report: self._show(reference, report)

    def _show(self, reference: Image, report: Report) -> str:
        offsets, skip, placed = report["result"], np.array(report["skip"]), placed_like(reference)
        first = np.array(report["first_center"]) - 0.5  # napari counts from a pixel's centre
        centers = first + skip * np.moveaxis(np.indices(offsets.shape[:2]), 0, -1)
        is_valid = report["reason"] == 0
        summary = f"{is_valid.sum()} of {is_valid.size} windows are valid."
        self.remove_results("speed (m/day)", "offset (px)", "vectors")
        if is_valid.any():
            lengths = np.hypot(*np.moveaxis(offsets, -1, 0))
            name, values = (
                ("speed (m/day)", report["speed"]) if "speed" in report else ("offset (px)", lengths)
            )
            limits = 0, np.nanpercentile(values, _USUAL_SHARE) or 1
            grid = {**placed_like(reference, first), "scale": placed["scale"] * skip}
            self.put(
                Image(values, name=name, colormap="viridis", contrast_limits=limits, opacity=0.6, **grid)
            )
            stretch = skip.min() / (np.nanpercentile(lengths, _USUAL_SHARE) or 1)
            arrows = np.stack([centers[is_valid], offsets[is_valid]], axis=1)
            style = {"length": stretch, "edge_width": skip.min() / 10, "edge_color": "white"}
            self.put(Vectors(arrows, name="vectors", vector_style="arrow", **style, **placed))
            summary += f" Vectors are {stretch:.3g} times their length."
        reasons = np.array(list(report["reasons"]))[report["reason"][~is_valid].astype(int)]
        style = {"size": skip.min() / 2, "symbol": "x", "face_color": "red", "border_width": 0}
        self.put(
            Points(
                centers[~is_valid], name="rejected windows", features={"reason": reasons}, **style, **placed
            )
        )
        counts = zip(*np.unique(reasons, return_counts=True), strict=True)
        return summary + "".join(f"\nRejected as {why.replace('_', ' ')}: {count}" for why, count in counts)
