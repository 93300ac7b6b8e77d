"""The devices that jobs can run on."""

from typing import NamedTuple

from . import _core


class DeviceInfo(NamedTuple):
    """A device that this build can use."""

    name: str
    """What to pass as ``device``: "cpu" or "cuda:N"."""
    model: str
    code: str
    """The CPU's vector instructions ("avx2") or the GPU's architecture ("sm_90")."""
    processors: int
    """Usable cores, or a GPU's multiprocessors."""
    memory: int
    """Total bytes."""


def devices() -> list[DeviceInfo]:
    """List the CPU, then every usable GPU."""
    return [DeviceInfo(*fields) for fields in _core.devices()]


def cuda_unavailable_reason() -> str | None:
    """Say why no GPU can be used, or return None if one can."""
    return _core.cuda_unavailable_reason() or None
