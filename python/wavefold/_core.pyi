from collections.abc import Callable, Sequence
from typing import Any

class DeviceError(RuntimeError): ...

def version() -> str: ...
def devices() -> list[tuple[str, str, str, int, int]]: ...
def cuda_unavailable_reason() -> str: ...

class Convolver:
    def __init__(
        self,
        shape: Sequence[int],
        kernel: Any,
        boundary: str,
        device: str,
        threads: int,
        warn: Callable[[str], None],
        /,
    ) -> None: ...
    def info(self) -> tuple[str, str, list[int]]: ...
    def run(self, image: Any, out: Any | None) -> Any: ...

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
        self,
        shape: Sequence[int],
        psf: Any,
        options: DeconvolveOptions,
        device: str,
        threads: int,
        warn: Callable[[str], None],
        /,
    ) -> None: ...
    def info(self) -> tuple[str, str, list[int]]: ...
    def run(
        self, image: Any, out: Any | None, progress: Callable[[int, int], object] | None
    ) -> tuple[Any, int, float | None]: ...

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
