"""One call of a workflow on layers, and the command that repeats it."""

import dataclasses
import functools
import shlex
import threading
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from typing import Any

from napari.layers import Image, Layer

from .. import workflows
from .._arrays import Array
from .._options import without_warnings
from ..io._extensions import Region
from ..io._sources import Sliceable
from ..workflows._calls import Report
from .reader import Origin


def origin_of(layer: Layer) -> Origin | None:
    """Give the file that a layer shows as it is, if there is one."""
    origin = layer.metadata.get("wavefold")
    return origin if isinstance(origin, Origin) and layer.data is origin.data else None


def voxels_of(layer: Layer) -> Array:
    """Give a layer's finest level."""
    return layer.data[0] if layer.multiscale else layer.data


def axes_of(layer: Layer) -> str:
    """Give the file's axes, or else the last of TZYX. A third axis that is measured in time is T."""
    if origin := origin_of(layer):
        return origin.axes
    return "TYX" if layer.ndim == 3 and layer.units[0].is_compatible_with("s") else "TZYX"[-layer.ndim :]


def voxel_size_of(layer: Layer, usual_unit: str = "um") -> tuple[float, ...] | None:
    """Give a layer's scale along its axes of space in µm, unless that was never set."""
    each = zip(axes_of(layer), abs(layer.scale), layer.units, strict=True)
    steps = [size * unit for axis, size, unit in each if axis != "T"]
    if all(str(step.units) == "pixel" for step in steps) and any(step.magnitude != 1 for step in steps):
        steps = [type(step)(step.magnitude, usual_unit) for step in steps]
    are_lengths = all(step.is_compatible_with("um") for step in steps)
    return tuple(step.m_as("um") for step in steps) if are_lengths else None


def source_of(layer: Layer, box: Region = (), usual_unit: str = "um") -> Sliceable:
    """Give a layer's voxels, or a box of them, with its scale and its file's optics."""
    origin, source = origin_of(layer), Sliceable.of_array(voxels_of(layer)[box], layer.name)
    known: dict[str, Any] = {"axes": axes_of(layer), "voxel_size": voxel_size_of(layer, usual_unit)}
    source.info = dataclasses.replace(source.info, optics=origin.optics if origin else {}, **known)
    return source


def require_image(layer: Layer | None, role: str, axes: tuple[int, ...]) -> Image:
    """Raise unless the layer is a grey image with one of these counts of axes."""
    if layer is None:
        raise ValueError(f"The {role} is missing; open an image and choose it.")
    if not isinstance(layer, Image) or layer.rgb:
        kind = "a colour image" if isinstance(layer, Image) else f"a layer of {type(layer).__name__.lower()}"
        raise ValueError(f"The {role} must be a grey image, but {layer.name} is {kind}.")
    if layer.ndim not in axes:
        counts = " or ".join(map(str, axes))
        raise ValueError(f"The {role} must have {counts} axes, but {layer.name} has {layer.ndim}.")
    return layer


@dataclass(frozen=True)
class Input:
    """An image as a workflow takes it, and as the command names it."""

    source: Any
    word: str
    is_saved: bool = True

    @staticmethod
    def of(layer: Image, *, picks_channel: bool = False, usual_unit: str = "um") -> "Input":
        """Give a layer's file if that says which channel it is, or the workflow will, and else its voxels."""
        origin = origin_of(layer)
        if origin and (origin.channel is None or picks_channel):
            return Input(origin.path, str(origin.path))
        return Input(source_of(layer, (), usual_unit), f"{layer.name}.tif", is_saved=False)


@dataclass(frozen=True)
class Job:
    """Options are inputs, flags, or texts as on the command line."""

    workflow: str
    inputs: list[Input]
    options: dict[str, Any]
    output: str
    """The name that the command suggests."""

    def command(self) -> str:
        """Give a line for the shell, after a comment if a layer must be saved first."""
        words = ["wavefold", *self.workflow.split(), *(one.word for one in self.inputs)]
        for name, value in self.options.items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words.append(f"--{flag}={value.word if isinstance(value, Input) else value}")
        images = [*self.inputs, *(value for value in self.options.values() if isinstance(value, Input))]
        unsaved = " and ".join(" ".join(one.word.split()) for one in images if not one.is_saved)
        comment = f"# Save {unsaved} from the layers first.\n" if unsaved else ""
        return comment + shlex.join([*words, "-o", self.output])


@dataclass
class Run:
    """A job on a thread of its own. The interface's thread only looks at it."""

    job: Job
    fraction: float = 0
    stop: threading.Event = field(default_factory=threading.Event)
    report: Future[Report] = field(default_factory=Future)

    def __post_init__(self) -> None:
        threading.Thread(target=self._work, daemon=True).start()

    def _note(self, done: int, total: int) -> None:
        if self.stop.is_set():
            raise CancelledError
        self.fraction = done / total

    def _work(self) -> None:
        function: Any = functools.reduce(getattr, self.job.workflow.split(), workflows)
        options = {
            name: one.source if isinstance(one, Input) else one for name, one in self.job.options.items()
        }
        try:
            with without_warnings():  # the report has them
                report = function(*(one.source for one in self.job.inputs), progress=self._note, **options)
        except Exception as error:
            self.report.set_exception(error)
        else:
            self.report.set_result(report)
