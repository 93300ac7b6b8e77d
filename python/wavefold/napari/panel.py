"""What the panels share: fields from a workflow's table, running off the interface's thread, and messages."""

import weakref
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np
from magicgui import widgets
from napari import Viewer
from napari.layers import Image, Layer
from numpy.typing import ArrayLike
from qtpy.QtCore import Qt, QTimer

from .. import _core
from ..workflows._calls import Report
from .job import Job, Run

Show: TypeAlias = Callable[[Report], str]
"""Puts a report into the viewer, and gives a summary."""

_POLL_MILLISECONDS = 40


class Panel(widgets.Container):  # type: ignore[misc]
    """A subclass names its workflow, adds its layers and fields, and gives `prepare`."""

    workflow: ClassVar[str]

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.fields: dict[str, widgets.LineEdit] = {}
        self.running: tuple[Run, Show] | None = None
        self._rows = {
            row["name"]: row
            for name, _, rows in _core.describe_workflows()
            if name == self.workflow
            for row in rows
        }
        self._was_docked = False
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._poll)

    def prepare(self) -> tuple[Job, Show]:
        """Give the job that the panel describes. A ``ValueError`` is shown to the user."""
        raise NotImplementedError

    def add_layer_choice(self, label: str, *, is_optional: bool = False) -> widgets.ComboBox:
        """Offer the viewer's images."""

        def images(_: object) -> list[tuple[str, Layer]]:
            return [(layer.name, layer) for layer in self.viewer.layers if isinstance(layer, Image)]

        choice = widgets.ComboBox(label=label, choices=images, nullable=is_optional)
        for event in (self.viewer.layers.events.inserted, self.viewer.layers.events.removed):
            event.connect(choice.reset_choices)
        self.append(choice)
        return choice

    def add_fields(self, **examples: str) -> None:
        """Add a text field for each option, which shows its example while it is empty."""
        for name, example in examples.items():
            field = widgets.LineEdit(
                label=name.replace("_", " "), tooltip=self._rows[name]["description"] + "."
            )
            field.native.setPlaceholderText(example)
            self.fields[name] = field
            self.append(field)

    def add_controls(self, *own: widgets.Widget) -> None:
        """End the panel with its buttons, the progress, the message and the command."""
        self.run_button, self.cancel_button = (widgets.PushButton(text=text) for text in ("Run", "Cancel"))
        self.run_button.clicked.connect(lambda: self.start(self.prepare))
        self.cancel_button.clicked.connect(self.cancel)
        self.cancel_button.enabled = False
        self.progress = widgets.ProgressBar(max=100, label="progress")
        self.message, self.command = widgets.TextEdit(label="result"), widgets.TextEdit(label="command")
        for text in (self.message, self.command):
            text.read_only, text.max_height = True, 90
            text.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.extend([self.run_button, *own, self.cancel_button, self.progress, self.message, self.command])

    def typed(self) -> dict[str, Any]:
        """Give the options whose fields are not empty."""
        return {name: text for name, field in self.fields.items() if (text := field.value.strip())}

    def say(self, text: str) -> None:
        """Show a message as plain text."""
        self.message.native.setPlainText(text)

    def show_command(self, job: Job) -> None:
        """Show how the shell would repeat a job."""
        self.command.native.setPlainText(job.command())

    def start(self, prepare: Callable[[], tuple[Job, Show]]) -> None:
        """Run a job in place of the one that is running."""
        try:
            job, show = prepare()
        except ValueError as error:
            self.say(str(error))
            return
        self.cancel()
        self.running = Run(job), show
        self._was_docked = self.native.parent() is not None
        weakref.finalize(self, self.running[0].stop.set)
        self.say("Running…")
        self.cancel_button.enabled = True
        self._timer.start(_POLL_MILLISECONDS)

    def cancel(self) -> None:
        """Stop the job, and leave the layers as they are."""
        if self.running:
            self.running[0].stop.set()
            self._end("Cancelled.")

    def put(self, layer: Layer) -> Layer:
        """Add a result, in place of the one of that name that an earlier job gave."""
        layer.metadata["wavefold_result"] = layer.name
        self.remove_results(layer.name)
        return self.viewer.add_layer(layer)

    def remove_results(self, *names: str) -> None:
        """Remove those that jobs gave under these names, unless they were renamed."""
        for old in list(self.viewer.layers):
            if old.name in names and old.name == old.metadata.get("wavefold_result"):
                self.viewer.layers.remove(old)

    def _end(self, message: str) -> None:
        self.running = None
        self._timer.stop()
        self.cancel_button.enabled, self.progress.value = False, 0
        self.say(message)

    def _poll(self) -> None:
        if self._was_docked and self.native.parent() is None:  # the panel was closed
            self.cancel()
        if not self.running:
            return
        run, show = self.running
        self.progress.value = round(100 * run.fraction)
        if not run.report.done():
            return
        try:
            report = run.report.result()
            message = "\n".join([show(report), *(f"Warning: {one}" for one in report.get("warnings", ()))])
        except Exception as error:
            message = f"Failed: {error}"
        self._end(message)


def placed_like(layer: Layer, first: ArrayLike = 0) -> dict[str, Any]:
    """Give the keywords that put a new layer on another, with its first voxel at that one's ``first``."""
    corner = layer.affine.inverse(layer.data_to_world(np.broadcast_to(first, layer.ndim)))
    return {"translate": corner} | {
        name: getattr(layer, name) for name in ("scale", "units", "rotate", "shear", "affine")
    }
