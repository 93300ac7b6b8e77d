from collections.abc import Callable, Sequence
from typing import Any

class DeviceError(RuntimeError): ...

def version() -> str: ...
def devices() -> list[tuple[str, str, str, int, int]]: ...
def cuda_unavailable_reason() -> str: ...

class Execution:
    def __init__(
        self,
        devices: str,
        threads: int,
        memory_limit: int,
        gpu_memory_limit: int,
        block: Sequence[int],
        warn: Callable[[str], None],
        /,
    ) -> None: ...

class PlanInfo:
    device: str
    path: str
    padded_shape: list[int]
    blocks: int
    block: list[int]

class Convolver:
    def __init__(self, shape: Sequence[int], kernel: Any, boundary: str, execution: Execution, /) -> None: ...
    def info(self) -> PlanInfo: ...
    def run(self, image: Any, out: Any | None, progress: Callable[[int, int], object] | None) -> Any: ...

class DeconvolveOptions:
    def __init__(
        self,
        iterations: int | None,
        boundary: str,
        acceleration: str,
        back_projector: str,
        wiener_alpha: float,
        butterworth_beta: float | None,
        butterworth_order: int,
        start: str,
        background: float,
        tolerance: float,
        total_variation: float,
        voxel_size: Sequence[float],
        floor: float | None,
    ) -> None: ...

class Deconvolver:
    def __init__(
        self, shape: Sequence[int], psf: Any, options: DeconvolveOptions, execution: Execution, /
    ) -> None: ...
    def info(self) -> PlanInfo: ...
    def run(
        self, image: Any, out: Any | None, progress: Callable[[int, int], object] | None
    ) -> tuple[Any, int, float | None]: ...

def deconvolve_tiles(
    image: Any,
    psf: Any,
    options: DeconvolveOptions,
    overlap: Sequence[int],
    execution: Execution,
    progress: Callable[[int, int], object] | None,
) -> Any: ...
def deconvolve_multiview(
    views: Sequence[Any],
    psfs: Sequence[Any],
    weights: Sequence[Any],
    iterations: int,
    mode: str,
    tikhonov: float,
    osem: float | str,
    start: Any,
    outside: str,
    execution: Execution,
    progress: Callable[[int, int], object] | None,
) -> Any: ...
def register_view(
    raw: Any,
    affine: Sequence[Sequence[float]],
    origin: Sequence[int],
    shape: Sequence[int],
    border: float,
    range: float,
    threads: int,
    /,
) -> tuple[Any, Any]: ...
def transform_psf(psf: Any, affine: Sequence[Sequence[float]], /) -> Any: ...
def psf_from_beads(
    image: Any, positions: Sequence[Sequence[float]], shape: Sequence[int], execution: Execution, /
) -> Any: ...
def skew_psf(psf: Any, shear: float, /) -> Any: ...
def shear_of(step: float, angle: float, pixel: float, /) -> float: ...
def deskew(
    stack: Any, shear: float, fill: float, rotate: bool, angle: float, execution: Execution, /
) -> Any: ...

class Optics:
    def __init__(
        self,
        wavelength: float,
        na: float,
        immersion_index: float,
        sample_index: float | None = None,
        depth: float = 0.0,
    ) -> None: ...

class Sampling:
    def __init__(
        self,
        voxel_size: Sequence[float],
        shape: Sequence[int],
        image_shape: Sequence[int],
        oversample: int = 0,
        recenter: bool = True,
    ) -> None: ...

def gibson_lanni(optics: Optics, sampling: Sampling, threads: int, /) -> Any: ...
def born_wolf(optics: Optics, sampling: Sampling, threads: int, /) -> Any: ...
def gaussian_from_optics(optics: Optics, sampling: Sampling, /) -> Any: ...
def gaussian(sigma: Sequence[float], shape: Sequence[int], /) -> Any: ...
def prepare_psf(
    measured: Any,
    background: float | None,
    voxel_size: Sequence[float],
    target_voxel_size: Sequence[float],
    shape: Sequence[int],
) -> Any: ...
def wiener_butterworth(psf: Any, alpha: float, beta: float | None, order: int) -> Any: ...

class OffsetOptions:
    def __init__(self, **options: Any) -> None: ...
    def grid_shape(self, reference: Sequence[int], /) -> tuple[int, int]: ...

def dense_offsets(
    reference: tuple[Any, float | None, Any],
    secondary: tuple[Any, float | None, Any],
    options: OffsetOptions,
    execution: Execution,
    progress: Callable[[int, int], object] | None,
) -> tuple[list[int], dict[str, Any]]: ...
def surface_snr(surfaces: Any, box: int, execution: Execution, /) -> Any: ...
def surface_covariance(surfaces: Any, template_size: int, execution: Execution, /) -> Any: ...
def reject_outliers(
    offsets: Any, shape: Sequence[int], threshold: float, noise: float, radius: int, fill: bool, /
) -> tuple[Any, Any]: ...
