from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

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
    def rim(self) -> int: ...
    def lay_out(self, reference: Sequence[int], /) -> tuple[tuple[int, int], tuple[int, int]]: ...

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

_Numbers: TypeAlias = Sequence[float]
_Progress: TypeAlias = Callable[[int, int], object] | None
_SharpenParts: TypeAlias = tuple[float | None, float, float | None]
PoseParts: TypeAlias = tuple[Sequence[_Numbers], _Numbers, float]
FilterParts: TypeAlias = tuple[_Numbers | None, _Numbers | None, Any]
MatchParts: TypeAlias = tuple[Any, bool | None, float | None, Any, str, FilterParts, bool, bool, bool]

def ccc(a: Any, b: Any, mask: Any, execution: Execution, /) -> float: ...
def dot(a: Any, b: Any, mask: Any, normalize: bool, width: int, execution: Execution, /) -> float: ...
def stats(image: Any, mask: Any, execution: Execution, /) -> tuple[float, float]: ...
def normalize(
    image: Any, mean: float | None, divisor: float | None, mask: Any, out: Any, execution: Execution, /
) -> Any: ...
def value_at_wrap(image: Any, index: Sequence[int], /) -> float: ...
def ccc_tomo(a: Any, b: Any, mask: Any, normalize: bool, execution: Execution, /) -> float: ...
def fsc_tomo(
    a: Any,
    b: Any,
    mask: Any,
    floor_a: float | None,
    floor_b: float | None,
    tilts_a: _Numbers | None,
    tilts_b: _Numbers | None,
    sigmas: float,
    low: float,
    high: float,
    execution: Execution,
    /,
) -> float: ...
def fsc(a: Any, b: Any, counting: str, width: float, execution: Execution, /) -> Any: ...
def crossing(
    frequency: _Numbers, correlation: _Numbers, levels: _Numbers, /
) -> tuple[int, float, float, bool, float | None]: ...
def half_bit(full_count: _Numbers, symmetry: str, filling: float | None, /) -> list[float]: ...
def sphere(shape: Sequence[int], radius: float, edge: float, /) -> Any: ...
def soft_mask(
    volume: Any, parts: tuple[float | None, float, float, float], execution: Execution, /
) -> Any: ...
def sharpen(
    volume: Any, correlation: _Numbers, pixel_size: float, parts: _SharpenParts, execution: Execution, /
) -> tuple[Any, float]: ...
def postprocess(
    half1: Any,
    half2: Any,
    pixel_size: float,
    mask: Any,
    makes_mask: bool,
    force_mask: bool,
    randomize_from: float | None,
    seed: int,
    sharpening: _SharpenParts | None,
    execution: Execution,
    /,
) -> tuple[Sequence[Any], Sequence[Any], float, float, bool, int | None, float]: ...
def local_resolution(
    half1: Any,
    half2: Any,
    pixel_size: float,
    sampling: float,
    randomize_from: float,
    worst: float,
    seed: int,
    filter: bool,
    bfactor: float,
    execution: Execution,
    progress: _Progress,
    /,
) -> tuple[Any, Any]: ...
def pose_from(angles: _Numbers, shift: _Numbers, convention: str, /) -> list[PoseParts]: ...
def stored_as(pose: PoseParts, convention: str, /) -> tuple[_Numbers, _Numbers]: ...
def symmetry_group(name: str, /) -> Any: ...
def angle_between(a: Sequence[_Numbers], b: Sequence[_Numbers], symmetry: str, /) -> float: ...
def sphere_rotations(step: float, symmetry: str, in_plane: float, /) -> Any: ...
def grid_rotations(az: _Numbers, alt: _Numbers, phi: _Numbers, /) -> Any: ...
def fourier_weights(filter: FilterParts, shape: Sequence[int], /) -> Any: ...
def filtered(volume: Any, filter: FilterParts, execution: Execution, /) -> Any: ...
def transform(volume: Any, pose: PoseParts, execution: Execution, /) -> Any: ...
def align(
    particles: Sequence[Any],
    reference: Any,
    step: float,
    rotations: Any,
    search: Sequence[int],
    symmetry: str,
    filter: FilterParts,
    mask: Any,
    score: str,
    best: int,
    refine: bool,
    separation: float | None,
    initial: Sequence[PoseParts],
    max_angle: float,
    execution: Execution,
    progress: _Progress,
    /,
) -> list[list[PoseParts]]: ...
def average(
    particles: Sequence[Any],
    poses: Sequence[PoseParts],
    filter: FilterParts,
    symmetry: str,
    floor: float,
    execution: Execution,
    progress: _Progress,
    /,
) -> Any: ...
def average_halves(
    particles: Sequence[Any],
    poses: Sequence[PoseParts],
    iterations: int,
    subsets: Sequence[int],
    step: float,
    max_angle: float,
    search: Sequence[int],
    filter: FilterParts,
    mask: Any,
    symmetry: str,
    floor: float,
    execution: Execution,
    progress: _Progress,
    /,
) -> tuple[Any, Any, Any, list[PoseParts]]: ...
def match_template(
    tomogram: Any,
    template: Any,
    options: MatchParts,
    tomogram_mask: Any,
    execution: Execution,
    progress: _Progress,
    /,
) -> tuple[Any, Any, Any, float, int, float]: ...
def score_cutoff(sigma: float, trials: float, false_positives: float, /) -> float: ...
def find_peaks(
    score: Any, radius: float, cutoff: float, limit: int, /
) -> list[tuple[Sequence[int], float]]: ...

_Two: TypeAlias = tuple[float, float]
_PropagationParts: TypeAlias = tuple[str, str, bool | None]
_FocusParts: TypeAlias = tuple[str, str, tuple[list[int], list[int]] | None, int, _PropagationParts]
_FlattenParts: TypeAlias = tuple[str, Any, int | None]
OpticsParts: TypeAlias = tuple[_Numbers, float, float, float | None]
BackgroundParts: TypeAlias = tuple[Any, Any, bool]
SidebandParts: TypeAlias = tuple[_Numbers | None, bool, float | None, bool, bool]
FocusResult: TypeAlias = tuple[float, _Numbers, _Numbers, bool]

def describe(array: Any, /) -> tuple[list[int], str]: ...
def copy_to(array: Any, device: str, /) -> Any: ...
def fft(field: Any, inverse: bool, execution: Execution, /) -> Any: ...
def sampling_limits(shape: Sequence[int], optics: OpticsParts, /) -> _Two: ...
def propagate(
    field: Any,
    z: _Numbers,
    is_stack: bool,
    optics: OpticsParts,
    wavelengths: _Numbers,
    propagation: _PropagationParts,
    form: str,
    execution: Execution,
    progress: _Progress,
    /,
) -> Any: ...
def fresnel_transform(
    field: Any, z: float, optics: OpticsParts, execution: Execution, /
) -> tuple[Any, _Two]: ...
def to_off_axis(field: Any, angles: _Numbers, optics: OpticsParts, execution: Execution, /) -> Any: ...
def to_hpo(
    field: Any, depth: float, optics: OpticsParts, rate: float, na: float | None, execution: Execution, /
) -> Any: ...
def compensate_color(
    field: Any, pitch: _Numbers, wavelengths: _Numbers, focal_lengths: _Numbers, execution: Execution, /
) -> Any: ...
def focus_metric(field: Any, metric: str, execution: Execution, /) -> float: ...
def autofocus(
    field: Any,
    interval: _Numbers,
    optics: OpticsParts,
    options: _FocusParts,
    execution: Execution,
    progress: _Progress,
    /,
) -> FocusResult: ...
def depth_by_sharpness(
    field: Any,
    interval: _Numbers,
    optics: OpticsParts,
    steps: int,
    threshold: float,
    execution: Execution,
    progress: _Progress,
    /,
) -> FocusResult: ...
def depth_by_axis_transform(
    field: Any, interval: _Numbers, optics: OpticsParts, na: float, execution: Execution, /
) -> tuple[float, float, bool]: ...
def divide_background(frames: Any, background: BackgroundParts, execution: Execution, /) -> Any: ...
def find_carrier(frame: Any, exclude: float, execution: Execution, /) -> _Two: ...
def demodulate(
    frames: Any, sideband: SidebandParts, background: BackgroundParts, execution: Execution, /
) -> Any: ...
def phase_shift(frames: Any, shifts: _Numbers, execution: Execution, /) -> Any: ...
def estimate_shifts(
    frames: Any, start: _Numbers, iterations: int, execution: Execution, /
) -> list[float]: ...
def remove_twin(
    hologram: Any,
    depth: float,
    optics: OpticsParts,
    iterations: int,
    support: Any,
    execution: Execution,
    progress: _Progress,
    /,
) -> Any: ...
def unwrap(phase: Any, congruent: bool, execution: Execution, /) -> tuple[Any, int]: ...
def flatten(phase: Any, options: _FlattenParts, execution: Execution, /) -> Any: ...

class Reconstructor:
    def __init__(
        self,
        frames: Any,
        optics: OpticsParts,
        geometry: str,
        background: BackgroundParts,
        sideband: SidebandParts,
        depth: float | None,
        interval: _Numbers | None,
        focus: _FocusParts,
        twin_iterations: int,
        unwrap: bool,
        flatten: _FlattenParts | None,
        execution: Execution,
        progress: _Progress,
        /,
    ) -> None: ...
    def setting(self) -> tuple[str, _Two | None, FocusResult, _Two]: ...
    def run(self, frames: Any, progress: _Progress, /) -> tuple[Any, Any, int]: ...

Box: TypeAlias = tuple[slice, ...]

class Allowance:
    bytes_per_voxel: float
    def __init__(self, block: Sequence[int], limit: float, preferred_voxels: float, /) -> None: ...

class BlockGrid:
    def __init__(self, shape: Sequence[int], block: Sequence[int], kernel: Sequence[int], /) -> None: ...
    def __len__(self) -> int: ...
    def largest_core(self) -> list[int]: ...
    def largest_window(self) -> list[int]: ...
    def core(self, index: int, /) -> Box: ...
    def window(self, index: int, /) -> Box: ...

def scattered_tiles(
    shape: Sequence[int],
    psf: Any,
    options: DeconvolveOptions,
    overlap: Sequence[int],
    allowance: Allowance,
    execution: Execution,
    /,
) -> BlockGrid: ...

class ScatteredConvolution:
    grid: BlockGrid
    def __init__(self, shape: Sequence[int], kernel: Any, boundary: str, allowance: Allowance, /) -> None: ...
    def source(self, index: int, /) -> Box: ...
    def prepare(self, execution: Execution, /) -> None: ...
    def run(self, index: int, voxels: Any, /) -> Any: ...

class ScatteredMatch:
    grid: BlockGrid
    radius: float
    def __init__(
        self, shape: Sequence[int], template: Any, options: MatchParts, allowance: Allowance, /
    ) -> None: ...
    def rotations(self) -> Any: ...
    def source(self, index: int, /) -> Box: ...
    def samples(self) -> list[Box]: ...
    def study(
        self, mean: float, deviation: float, samples: Sequence[Any], execution: Execution, /
    ) -> Any: ...
    def prepare(
        self, mean: float, deviation: float, gains: Any, is_masked: bool, execution: Execution, /
    ) -> None: ...
    def run(self, index: int, voxels: Any, mask: Any, /) -> tuple[Any, Any, float, int]: ...
