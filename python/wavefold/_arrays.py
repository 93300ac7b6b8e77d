"""Hands the arrays of any library to the compiled module, and its results back."""

import operator
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

Array: TypeAlias = Any
"""An array of NumPy, CuPy, PyTorch, JAX or another library with DLPack."""

ANY_NUMBER = "biufc"
"""The kinds of dtype for :func:`to_dlpack` where complex arrays are taken too."""

_DLPACK_CUDA_TYPES = (2, 13)  # device memory, managed memory
_LEGACY_DEFAULT_STREAM = 1


class DeviceArray:
    """An array on a GPU, for those with no library to hold one. It speaks DLPack."""

    def __init__(self, shared: Array) -> None:
        self._shared = shared
        shape, dtype = _core.describe(shared.__dlpack__())
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self._shared.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._shared.__dlpack_device__()


def _is_foreign(array: Array) -> bool:
    return hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray)


def gpu_of(array: Array) -> str | None:
    """Name the GPU that holds the array, if one does."""
    if not _is_foreign(array):
        return None
    kind, index = array.__dlpack_device__()
    return f"cuda:{index}" if kind in _DLPACK_CUDA_TYPES else None


def device_for(image: Array, device: Any) -> Any:
    """Let "auto" stand for the GPU that holds the image."""
    return (gpu_of(image) or device) if device == "auto" else device


def _ready_tensor(array: Array) -> Array | None:
    """Give a tensor on a GPU's default stream as a capsule; ``__dlpack__`` takes longer than a score."""
    torch = sys.modules.get("torch")
    if (
        torch is None
        or type(array) is not torch.Tensor
        or not array.is_cuda
        or array.is_conj()
        or array.is_neg()
    ):
        return None
    # This is what Triton asks. `torch.cuda.current_stream` takes fifteen times as long.
    stream_of = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return torch.to_dlpack(array) if stream_of and stream_of(array.get_device()) == 0 else None


def to_dlpack(array: Array, kinds: str = "biuf") -> Array:
    """Give an array in a form that the module reads, without a copy where that is possible."""
    if capsule := _ready_tensor(array):
        return capsule
    if not _is_foreign(array):
        array = _unmasked(array)
        if array.dtype.kind not in kinds:
            wanted = "real or complex" if "c" in kinds else "real"
            raise TypeError(f"a {wanted} array is needed, not one of dtype {array.dtype}")
        widest = np.dtype(np.complex128 if array.dtype.kind == "c" else np.float64)
        dtype = widest if array.itemsize > widest.itemsize else array.dtype.newbyteorder("=")
        return np.require(array, dtype, "A")
    if getattr(array, "requires_grad", False):
        array = array.detach()
    if hasattr(array, "resolve_conj"):
        array = array.resolve_conj().resolve_neg()
    # The producer makes the default stream wait for the array, and the engine waits for that stream.
    stream = {"stream": _LEGACY_DEFAULT_STREAM} if gpu_of(array) else {}
    try:
        return array.__dlpack__(max_version=(1, 0), **stream)  # which can say that an array is read-only
    except TypeError:
        return array.__dlpack__(**stream)


def _is_masked(array: Any) -> bool:
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(array, list | tuple):
        return any(_is_masked(part) for part in array if not isinstance(part, float | int))
    return bool(masked and masked.is_masked(array))


def _unmasked(array: Any) -> NDArray[Any]:
    if _is_masked(array):
        raise ValueError("an array has masked values, which this function cannot leave out; fill them first")
    return np.asarray(array)


def joined_mask(mask: Array | None, *images: Array) -> tuple[Array | None, ...]:
    """Give the mask without what masked arrays hide, and then the images as plain ones."""
    hiding = [image for image in (mask, *images) if isinstance(image, np.ndarray) and _is_masked(image)]
    if not hiding:
        return mask, *images
    if len({shape_of(one) for one in (mask, *images) if one is not None}) > 1:
        raise ValueError("the images and the mask must have one shape")
    hidden = np.logical_or.reduce([np.ma.getmaskarray(image) for image in hiding])
    given, *plain = (np.ma.filled(one, 0) if isinstance(one, np.ndarray) else one for one in (mask, *images))
    return np.where(hidden, 0, 1 if given is None else on_host(given)).astype(np.float32), *plain


def measured_voxels(image: Array, mask: Array | None) -> tuple[Array, Array | None]:
    """Give the image as a plain array, and the mask without what a masked array hides."""
    mask, image = joined_mask(mask, image)
    return image, mask


def with_gaps(array: Array) -> Array:
    """Give a masked array with NaN where it is masked, and any other as it is."""
    if not (isinstance(array, np.ndarray) and _is_masked(array)):
        return array
    return np.ma.filled(array if array.dtype.kind in "fc" else array.astype(np.float32), np.nan)


def optional_dlpack(array: Array | None) -> Array | None:
    """Lend an array that may be left out."""
    return None if array is None else to_dlpack(array)


def output_dlpack(out: Array | None) -> Array | None:
    """Give the array that receives a result, never a copy of it."""
    if out is None:
        return None
    if _is_foreign(out):
        is_lazy = hasattr(out, "resolve_conj") and (out.is_conj() or out.is_neg())
        # JAX's arrays never change, but their capsules do not say so.
        if is_lazy or type(out).__module__.startswith("jax"):
            raise TypeError("out must be a writable, C-contiguous float32 array")
        return to_dlpack(out)
    if not (isinstance(out, np.ndarray) and out.dtype == np.float32 and out.flags.carray):
        raise TypeError("out must be a writable, C-contiguous float32 array")
    return out


def like(model: Array, result: Array) -> Array:
    """Wrap a result as the kind of array that ``model`` is."""
    if not _is_foreign(model):
        return np.asarray(result)
    if isinstance(model, DeviceArray):
        return DeviceArray(result)
    if hasattr(model, "__array_namespace__"):
        return model.__array_namespace__().from_dlpack(result)
    libraries = (sys.modules.get(kind.__module__.partition(".")[0]) for kind in type(model).__mro__)
    library: Any = next((library for library in libraries if hasattr(library, "from_dlpack")), np)
    return library.from_dlpack(result)


def host_result_like(model: Array, result: Array) -> Array:
    """Wrap a small result made on the host as the kind of array that ``model`` is, on its device."""
    if not gpu_of(model):
        return like(model, result)
    values = np.asarray(result)
    if hasattr(model, "new_tensor"):
        return sys.modules["torch"].from_numpy(values).to(model.device)
    if hasattr(model, "__array_namespace__"):
        return model.__array_namespace__().asarray(values, device=model.device)
    with model.device:
        return sys.modules[type(model).__module__.partition(".")[0]].asarray(values)


def on_host(array: Array) -> NDArray[Any]:
    """Give a small array as NumPy's."""
    if hasattr(array, "detach"):
        array = array.detach().cpu()
    return _unmasked(array.get() if gpu_of(array) and hasattr(array, "get") else array)


def shape_of(array: Array) -> tuple[int, ...]:
    """Give the shape of an array or of nested lists."""
    return tuple(array.shape) if _is_foreign(array) else np.shape(array)


def integers(values: Iterable[int] | None) -> list[int]:
    """Give a shape as the module takes it; None becomes empty."""
    return [] if values is None else [operator.index(value) for value in values]


def affine_rows(matrix: Any) -> list[list[float]]:
    """Give a 3x3, 3x4 or 4x4 matrix on (z, y, x, 1) as three rows of four."""
    rows = np.asarray(matrix, float)
    if rows.shape == (4, 4) and np.array_equal(rows[3], [0, 0, 0, 1]):
        rows = rows[:3]
    if rows.shape not in ((3, 3), (3, 4)):
        raise ValueError(f"an affine is 3x3, 3x4, or 4x4 with the last row 0 0 0 1, not {rows.tolist()}")
    return [[*row, 0.0][:4] for row in rows.tolist()]


def floats(values: Iterable[float] | None) -> list[float]:
    """Give lengths as the module takes them; None becomes empty."""
    return [] if values is None else [float(value) for value in values]
